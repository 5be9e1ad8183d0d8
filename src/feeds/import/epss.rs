//! FIRST's CSV of EPSS scores, also as spreadsheets save it.

use std::io::{Cursor, Read};

use csv::{ByteRecord, ReaderBuilder, Trim};
use nvd_mcp_arguments::{CveId, DAY_MS, Moment, quoted};

use super::unreadable;
use crate::mirror::{Problem, epss::Scores};

/// The column names must come this early.
const HEAD_BYTES: u64 = 4096;
/// FIRST's file has about 10 MB.
const MAX_BYTES: u64 = 64 << 20;
const COLUMNS: [&str; 3] = ["cve", "epss", "percentile"];

/// `None` if it is no such file.
pub fn read(mut input: impl Read, file_name: &str) -> Result<Option<Scores>, Problem> {
    let mut head = Vec::new();
    input
        .by_ref()
        .take(HEAD_BYTES)
        .read_to_end(&mut head)
        .map_err(unreadable)?;
    let text = String::from_utf8_lossy(&head).to_lowercase();
    let is_header = |line: &&str| COLUMNS.iter().all(|name| line.contains(name));
    let Some(header) = text.split(['\r', '\n']).find(is_header) else {
        return Ok(None);
    };
    let delimiter = header
        .bytes()
        .find(|byte| b",;\t|".contains(byte))
        .unwrap_or(b',');
    let scored_at = date(&text, file_name).ok_or_else(|| {
        Problem::Input(
            "its EPSS scores have no date. Keep FIRST's first line, or name it epss_scores-YYYY-MM-DD.csv".into(),
        )
    })?;
    if !(1..Moment::now().millis() + DAY_MS).contains(&scored_at.millis()) {
        let day = scored_at.day();
        return Err(Problem::Input(format!(
            "its EPSS scores are dated {day}, which is in the future or far too early. Check the file and the clock"
        )));
    }
    let mut whole = Cursor::new(&head).chain(input).take(MAX_BYTES);
    let mut reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(&mut whole);
    let (mut scores, mut columns, mut row) = (Scores::new(scored_at), None, ByteRecord::new());
    while reader
        .read_byte_record(&mut row)
        .map_err(|error| unreadable(error.into()))?
    {
        let place = |name: &str| {
            row.iter()
                .position(|cell| cell.eq_ignore_ascii_case(name.as_bytes()))
        };
        match (COLUMNS.map(place), columns) {
            ([Some(id), Some(score), Some(percentile)], _) => {
                columns = Some([id, score, percentile])
            }
            (_, Some(columns))
                if row.iter().any(|cell| !cell.is_empty()) && !row[0].starts_with(b"#") =>
            {
                let cells = columns
                    .map(|column| String::from_utf8_lossy(row.get(column).unwrap_or_default()));
                let (Ok(id), Some(score), Some(percentile)) = (
                    cells[0].parse::<CveId>(),
                    share(&cells[1]),
                    share(&cells[2]),
                ) else {
                    let (line, cells) = (
                        row.position().map_or(0, csv::Position::line),
                        quoted(&cells.join(", ")),
                    );
                    return Err(Problem::Input(format!(
                        "line {line} has {cells}, not a CVE id and two numbers from 0 to 1. Correct or remove it"
                    )));
                };
                scores.add(&id, score, percentile);
            }
            _ => {}
        }
    }
    if columns.is_some() && (scores.is_empty() || whole.limit() == 0) {
        return Err(Problem::Input(
            "it has no EPSS scores, or is larger than 64 MiB. Download it again".into(),
        ));
    }
    Ok(columns.map(|_| scores))
}

fn date(head: &str, file_name: &str) -> Option<Moment> {
    const DAY: usize = "YYYY-MM-DD".len();
    let stated = head
        .split_once("score_date:")
        .and_then(|(_, rest)| rest.split(['\r', '\n', ',', ';', '\t', '"', '|']).next());
    let in_name = || {
        (0..file_name.len())
            .filter_map(|at| file_name.get(at..at + DAY))
            .find_map(Moment::parse)
    };
    stated
        .and_then(|text| Moment::parse(&text.to_uppercase()))
        .or_else(in_name)
}

/// No value reaches a thousand, so a comma can only be the decimal mark.
fn share(text: &str) -> Option<f64> {
    let text = text.trim().replace(',', ".");
    let number = text.strip_suffix('%').map_or_else(
        || text.parse(),
        |percent| format!("{}e-2", percent.trim()).parse(),
    );
    number.ok().filter(|number| (0.0..=1.0).contains(number))
}
