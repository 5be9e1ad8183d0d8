//! FIRST's EPSS scores, which are one CSV file. It is also read as spreadsheets save it.

use std::io::Read;

use csv::{ByteRecord, ReaderBuilder, Trim};
use nvd_mcp_arguments::{CveId, DAY_MS, Moment, quoted};
use thiserror::Error;

use super::{Dataset, FileFormat, Freshness, Provider};
use crate::{
    feeds::{
        export::Exporter,
        import::{Head, ImportError},
    },
    host::{config::Setting, store::StoreError},
    mirror::{Intake, LoadError, Origin, epss::EpssScores},
};

pub static PROVIDER: Provider = Provider {
    name: "EPSS",
    url_setting: Setting::EpssUrl,
    fallback_setting: None,
    probe_url: str::to_owned,
    format: FileFormat::Own { recognises, load },
    sync: |syncer| syncer.sync_single_file(&PROVIDER, Origin::Epss),
    edition_for_scans: Some(|state| state.epss.as_ref()),
    export,
    is_bundled_whole: true,
    datasets: |state| vec![Dataset::of_edition("epss", state.epss.as_ref())],
    freshness: |state, _| vec![Freshness::of_edition(PROVIDER.name, state.epss.as_ref())],
};

/// FIRST's file has about 10 MB.
const MAX_BYTES: u64 = 64 << 20;
const COLUMN_NAMES: [&str; 3] = ["cve", "epss", "percentile"];

/// Why a file of scores is refused.
#[derive(Debug, Error)]
enum EpssError {
    #[error(
        "its EPSS scores have no date. Keep FIRST's first line, or name it \
         epss_scores-YYYY-MM-DD.csv"
    )]
    NoDate,
    #[error(
        "its EPSS scores are dated {day}, which is in the future or far too early. Check the file \
         and the clock"
    )]
    ImplausibleDate { day: String },
    #[error(
        "line {line} has {}, not a CVE id and two numbers from 0 to 1. Correct or remove it",
        quoted(.cells)
    )]
    InvalidRow { line: u64, cells: String },
    #[error("it has no EPSS scores, or is larger than 64 MiB. Download it again")]
    EmptyOrTooLarge,
    #[error(transparent)]
    Import(#[from] ImportError),
}

fn recognises(head: &Head) -> bool {
    !head.is_json && delimiter(&lower_case_text(head)).is_some()
}

fn load(head: &Head, text: &mut dyn Read, intake: &mut Intake) -> Result<(), LoadError> {
    let scores = read(head, text).map_err(|error| LoadError::Refused(error.to_string()))?;
    intake.epss(scores)
}

fn lower_case_text(head: &Head) -> String {
    String::from_utf8_lossy(head.bytes).to_lowercase()
}

/// Returns the delimiter of the line that names the columns, or `None` if `head` has no such line.
fn delimiter(head: &str) -> Option<u8> {
    let header = head
        .split(['\r', '\n'])
        .find(|line| COLUMN_NAMES.iter().all(|name| line.contains(name)))?;
    let delimiter = header.bytes().find(|byte| b",;\t|".contains(byte));
    Some(delimiter.unwrap_or(b','))
}

/// Reads every score of `text`, which starts with `head`.
fn read(head: &Head, text: &mut dyn Read) -> Result<EpssScores, EpssError> {
    let head_text = lower_case_text(head);
    let delimiter = delimiter(&head_text).ok_or(ImportError::UnknownFormat)?;
    let scored_at = score_date(head).ok_or(EpssError::NoDate)?;
    if !(1..Moment::now().millis() + DAY_MS).contains(&scored_at.millis()) {
        let day = scored_at.day();
        return Err(EpssError::ImplausibleDate { day });
    }
    let mut limited_text = text.take(MAX_BYTES);
    let mut reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(&mut limited_text);
    let mut scores = EpssScores::new(scored_at);
    let mut columns = None;
    let mut row = ByteRecord::new();
    while reader
        .read_byte_record(&mut row)
        .map_err(|error| ImportError::Damaged(error.into()))?
    {
        if let Some(header) = Columns::of_header(&row) {
            columns = Some(header);
        } else if let Some(columns) = &columns
            && !is_blank_or_comment(&row)
        {
            columns.add_row(&row, &mut scores)?;
        }
    }
    if columns.is_none() {
        return Err(ImportError::UnknownFormat.into());
    }
    if scores.is_empty() || limited_text.limit() == 0 {
        return Err(EpssError::EmptyOrTooLarge);
    }
    Ok(scores)
}

fn is_blank_or_comment(row: &ByteRecord) -> bool {
    row.iter().all(<[u8]>::is_empty) || row[0].starts_with(b"#")
}

/// The positions of the three columns in a row.
struct Columns {
    id: usize,
    score: usize,
    percentile: usize,
}

impl Columns {
    /// Returns `None` unless the row names all three columns.
    fn of_header(row: &ByteRecord) -> Option<Self> {
        let position = |name: &[u8]| row.iter().position(|cell| cell.eq_ignore_ascii_case(name));
        Some(Self {
            id: position(b"cve")?,
            score: position(b"epss")?,
            percentile: position(b"percentile")?,
        })
    }

    fn add_row(&self, row: &ByteRecord, scores: &mut EpssScores) -> Result<(), EpssError> {
        let cell = |column| String::from_utf8_lossy(row.get(column).unwrap_or_default());
        let id = cell(self.id);
        let score = cell(self.score);
        let percentile = cell(self.percentile);
        if let Ok(id) = id.parse::<CveId>()
            && let Some(score) = parse_probability(&score)
            && let Some(percentile) = parse_probability(&percentile)
        {
            scores.add(&id, score, percentile);
            return Ok(());
        }
        Err(EpssError::InvalidRow {
            line: row.position().map_or(0, csv::Position::line),
            cells: format!("{id}, {score}, {percentile}"),
        })
    }
}

/// Returns the date in FIRST's opening comment, or else the first date in the file's name.
fn score_date(head: &Head) -> Option<Moment> {
    if let Some((_, rest)) = lower_case_text(head).split_once("score_date:")
        && let Some(stated) = rest.split(['\r', '\n', ',', ';', '\t', '"', '|']).next()
        && let Some(date) = Moment::parse(&stated.to_uppercase())
    {
        return Some(date);
    }
    head.day_in_name()
}

/// Parses a number from 0 to 1, which may be written as a percentage. No value reaches a thousand,
/// so a comma can only be the decimal mark.
fn parse_probability(text: &str) -> Option<f64> {
    let text = text.trim().replace(',', ".");
    let number: f64 = match text.strip_suffix('%') {
        // Dividing by 100 would round a second time.
        Some(percent) => format!("{}e-2", percent.trim()).parse().ok()?,
        None => text.parse().ok()?,
    };
    (0.0..=1.0).contains(&number).then_some(number)
}

/// Writes a file for each day that has scores, as FIRST's format has room for only one date.
fn export(exporter: &Exporter) -> Result<(), StoreError> {
    let dates = exporter.snapshot.epss_dates()?;
    for dates_of_day in dates.chunk_by(|date, next| date.day() == next.day()) {
        let Some(latest) = dates_of_day.last() else {
            continue;
        };
        let mut rows = Vec::new();
        for &date in dates_of_day {
            rows.extend(exporter.snapshot.epss_scores_dated(date)?);
        }
        let name = format!("epss_scores-{}.csv", latest.day());
        exporter.write_text(&name, rows.len(), |out| {
            writeln!(out, "#score_date:{latest}\ncve,epss,percentile")?;
            for (id, score, percentile) in &rows {
                writeln!(out, "{id},{score},{percentile}")?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const DATED_NAME: &str = "epss_scores-2024-03-01.csv";

    /// `expected` is a part of the refusal's text, or `None` if the file is to be read.
    fn check(file_name: &str, text: &str, expected: Option<&str>) {
        let head = Head {
            file_name,
            bytes: text.as_bytes(),
            is_json: false,
        };
        assert!(recognises(&head), "{text}");
        match (read(&head, &mut text.as_bytes()), expected) {
            (Ok(_), None) => {}
            (Err(error), Some(part)) => assert!(error.to_string().contains(part), "{error}"),
            (Ok(_), Some(_)) => panic!("{text} was read"),
            (Err(error), None) => panic!("{text}: {error}"),
        }
    }

    #[test]
    fn scores_are_read_as_first_and_as_spreadsheets_write_them() {
        for text in [
            "cve,epss,percentile\nCVE-2020-0001,0.5,0.9\n",
            "CVE;EPSS;Percentile\r\nCVE-2020-0001;0,5;90 %\r\n;;\r\n",
            "percentile\tnote\tcve\tepss\n0.9\tx\tCVE-2020-0001\t1e-5\n# end",
        ] {
            check(DATED_NAME, text, None);
        }
    }

    #[test]
    fn a_file_with_a_flaw_is_refused_with_its_cause() {
        let header = "cve,epss,percentile\n";
        let scores = "cve,epss,percentile\nCVE-2020-0001,0.5,0.9\n";
        check("scores.csv", scores, Some("have no date"));
        let next_week = Moment::now().plus(7 * DAY_MS).day();
        check(&format!("{next_week}.csv"), scores, Some("in the future"));
        check(DATED_NAME, header, Some("no EPSS scores"));
        check(
            DATED_NAME,
            &format!("{scores}CVE-2020-0002,1.5,0.9"),
            Some("line 3"),
        );
        check(
            DATED_NAME,
            &format!("{header}CVE-2020-0002,0.5"),
            Some("line 2"),
        );
        check(
            DATED_NAME,
            "cve,epss,percentiles\n",
            Some("no known format"),
        );
    }

    #[test]
    fn the_stated_date_outranks_the_one_in_the_name() {
        let day = |text: &str| {
            let head = Head {
                file_name: DATED_NAME,
                bytes: text.as_bytes(),
                is_json: false,
            };
            score_date(&head).unwrap().day()
        };
        assert_eq!(
            day("#model_version:v1,score_date:2023-05-06t00:00:00z\n"),
            "2023-05-06"
        );
        assert_eq!(day("cve,epss,percentile\n"), "2024-03-01");
    }

    #[test]
    fn a_probability_lies_between_zero_and_one() {
        for (text, expected) in [
            ("0.00042", Some(0.00042)),
            ("0,5", Some(0.5)),
            ("97,565 %", Some(0.97565)),
            ("1", Some(1.0)),
            ("1.01", None),
            ("-0.1", None),
            ("NaN", None),
            ("", None),
        ] {
            assert_eq!(parse_probability(text), expected, "{text}");
        }
    }
}
