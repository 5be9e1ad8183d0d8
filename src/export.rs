//! Writes the mirror as files that `import` reads, in their publishers' own formats.

use std::{
    fs,
    io::{self, BufWriter, Write},
    path::Path,
};

use flate2::{Compression, GzBuilder};
use nvd_mcp_arguments::Moment;

use crate::{
    mirror::{Feed, Snapshot, Table},
    store::StoreError,
};

const LEVEL: u32 = 2;
/// Every id sorts between these.
const ALL_IDS: [&str; 2] = ["", "\u{10ffff}"];

struct Export<'a> {
    snapshot: &'a Snapshot<'a>,
    folder: &'a Path,
    written: &'a dyn Fn(&str, usize),
}

/// `written` is told each file's name and its number of records.
pub fn run(snapshot: &Snapshot, folder: &Path, written: &dyn Fn(&str, usize)) -> Result<(), StoreError> {
    fs::create_dir_all(folder)?;
    let export = Export { snapshot, folder, written };
    Table::ALL.into_iter().try_for_each(|table| export.table(table))?;
    export.kev()?;
    // A file has one day's scores.
    snapshot.epss_dates()?.chunk_by(|one, next| one.day() == next.day()).try_for_each(|dates| export.epss(dates))
}

impl Export<'_> {
    /// Only a whole table goes out as feeds, because those say that they are whole.
    fn table(&self, table: Table) -> Result<(), StoreError> {
        let Some(whole) = self.snapshot.state.holding(table).whole else { return self.lines(table, ALL_IDS) };
        let mut first = String::new();
        for feed in Feed::all(table, whole.as_of) {
            let beyond = match feed {
                Feed::Year(year) => format!("CVE-{}-", year + 1),
                _ => ALL_IDS[1].to_owned(),
            };
            self.feed(feed, whole.as_of, [&first, &beyond])?;
            first = beyond;
        }
        self.lines(table, [&first, ALL_IDS[1]])
    }

    fn feed(&self, feed: Feed, as_of: Moment, ids: [&str; 2]) -> Result<(), StoreError> {
        let records = self.snapshot.records_between(feed.table(), ids)?;
        let (count, format, endpoint) = (records.len(), feed.table().format(), feed.table().endpoint());
        self.file(&format!("{feed}.json"), count, |out| {
            write!(out, r#"{{"resultsPerPage":{count},"startIndex":0,"totalResults":{count},"format":"{format}","#)?;
            write!(out, r#""version":"2.0","timestamp":"{as_of}","{}":["#, endpoint.list)?;
            for (index, json) in records.enumerate() {
                write!(out, "{}\n{{\"{}\":{}}}", if index > 0 { "," } else { "" }, endpoint.item, json?)?;
            }
            Ok(writeln!(out, "]}}")?)
        })
    }

    fn lines(&self, table: Table, ids: [&str; 2]) -> Result<(), StoreError> {
        let mut records = self.snapshot.records_between(table, ids)?;
        match records.len() {
            0 => Ok(()),
            count => self.file(&format!("{}.jsonl", table.name()), count, |out| {
                records.try_for_each(|json| Ok(writeln!(out, "{}", json?)?))
            }),
        }
    }

    fn kev(&self) -> Result<(), StoreError> {
        let Some(edition) = &self.snapshot.state.kev else { return Ok(()) };
        let entries = self.snapshot.kev_entries()?;
        let (released, count, entries) = (edition.released, entries.len(), entries.join(",\n"));
        self.file("known_exploited_vulnerabilities.json", count, |out| {
            Ok(writeln!(
                out,
                "{{\"dateReleased\":\"{released}\",\"count\":{count},\"vulnerabilities\":[\n{entries}]}}"
            )?)
        })
    }

    fn epss(&self, dates: &[Moment]) -> Result<(), StoreError> {
        let Some(&latest) = dates.last() else { return Ok(()) };
        let rows = dates.iter().map(|&date| self.snapshot.epss_of(date)).collect::<Result<Vec<_>, _>>()?.concat();
        self.file(&format!("epss_scores-{}.csv", latest.day()), rows.len(), |out| {
            writeln!(out, "#score_date:{latest}\ncve,epss,percentile")?;
            Ok(rows.iter().try_for_each(|(id, score, percentile)| writeln!(out, "{id},{score},{percentile}"))?)
        })
    }

    /// Gzipped, and under its name only once it is whole.
    fn file(
        &self,
        name: &str,
        count: usize,
        fill: impl FnOnce(&mut dyn Write) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let (packed, unfinished) = (format!("{name}.gz"), self.folder.join(format!(".{name}.part")));
        let gzip = GzBuilder::new().filename(name).write(fs::File::create(&unfinished)?, Compression::new(LEVEL));
        let mut out = BufWriter::with_capacity(1 << 17, gzip);
        fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?.sync_all()?;
        fs::rename(unfinished, self.folder.join(&packed))?;
        (self.written)(&packed, count);
        Ok(())
    }
}
