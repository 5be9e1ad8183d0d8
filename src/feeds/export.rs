//! Writes the mirror as files that `import` reads, in their publishers' own formats.

use std::{
    collections::BTreeSet,
    fs,
    io::{self, BufWriter, Write},
    path::Path,
};

use flate2::{Compression, GzBuilder};
use nvd_mcp_arguments::Moment;
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{
    host::store::StoreError,
    mirror::{Feed, Snapshot, Table},
    model::Ecosystem,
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
pub fn run(
    snapshot: &Snapshot,
    folder: &Path,
    written: &dyn Fn(&str, usize),
) -> Result<(), StoreError> {
    // Records that damage has hidden would be missing from files that say that they are whole.
    snapshot.verify_structure()?;
    fs::create_dir_all(folder)?;
    let export = Export {
        snapshot,
        folder,
        written,
    };
    Table::ALL
        .into_iter()
        .try_for_each(|table| export.table(table))?;
    export.kev()?;
    export.advisories()?;
    // A file has one day's scores.
    snapshot
        .epss_dates()?
        .chunk_by(|one, next| one.day() == next.day())
        .try_for_each(|dates| export.epss(dates))
}

impl Export<'_> {
    /// Only a whole table goes out as feeds, because those say that they are whole.
    fn table(&self, table: Table) -> Result<(), StoreError> {
        let Some(whole) = self.snapshot.state.holding(table).whole else {
            return self.lines(table, ALL_IDS);
        };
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
        let (count, format, endpoint) = (
            records.len(),
            feed.table().format(),
            feed.table().endpoint(),
        );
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
        let Some(edition) = &self.snapshot.state.kev else {
            return Ok(());
        };
        let entries = self.snapshot.kev_entries()?;
        let (released, count, entries) = (edition.released, entries.len(), entries.join(",\n"));
        self.file("known_exploited_vulnerabilities.json", count, |out| {
            Ok(writeln!(
                out,
                "{{\"dateReleased\":\"{released}\",\"count\":{count},\"vulnerabilities\":[\n{entries}]}}"
            )?)
        })
    }

    /// An archive for each whole ecosystem, and the rest as lines.
    fn advisories(&self) -> Result<(), StoreError> {
        let mut rest = BTreeSet::from_iter(self.snapshot.advisory_numbers(None)?);
        for ecosystem in self
            .snapshot
            .state
            .archives
            .keys()
            .filter_map(|name| Ecosystem::named(name))
        {
            let (numbers, name) = (
                self.snapshot.advisory_numbers(Some(ecosystem))?,
                format!("osv-{}.zip", ecosystem.name()),
            );
            self.whole_file(&name, numbers.len(), |file| {
                let mut archive = ZipWriter::new(BufWriter::new(file));
                for n in &numbers {
                    rest.remove(n);
                    archive
                        .start_file(format!("{n}.json"), SimpleFileOptions::default())
                        .map_err(io::Error::from)?;
                    archive.write_all(self.snapshot.advisory(*n)?.as_bytes())?;
                }
                Ok(archive.finish().map_err(io::Error::from)?.flush()?)
            })?;
        }
        let lines = |out: &mut dyn Write| {
            rest.iter()
                .try_for_each(|n| Ok(writeln!(out, "{}", self.snapshot.advisory(*n)?)?))
        };
        if rest.is_empty() {
            Ok(())
        } else {
            self.file("advisories.jsonl", rest.len(), lines)
        }
    }

    fn epss(&self, dates: &[Moment]) -> Result<(), StoreError> {
        let Some(&latest) = dates.last() else {
            return Ok(());
        };
        let rows = dates
            .iter()
            .map(|&date| self.snapshot.epss_of(date))
            .collect::<Result<Vec<_>, _>>()?
            .concat();
        self.file(
            &format!("epss_scores-{}.csv", latest.day()),
            rows.len(),
            |out| {
                writeln!(out, "#score_date:{latest}\ncve,epss,percentile")?;
                Ok(rows.iter().try_for_each(|(id, score, percentile)| {
                    writeln!(out, "{id},{score},{percentile}")
                })?)
            },
        )
    }

    /// Gzipped.
    fn file(
        &self,
        name: &str,
        count: usize,
        fill: impl FnOnce(&mut dyn Write) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        self.whole_file(&format!("{name}.gz"), count, |file| {
            let mut out = BufWriter::with_capacity(
                1 << 17,
                GzBuilder::new()
                    .filename(name)
                    .write(file, Compression::new(LEVEL)),
            );
            fill(&mut out)?;
            Ok(out
                .into_inner()
                .map_err(io::IntoInnerError::into_error)?
                .finish()
                .map(drop)?)
        })
    }

    /// Under its name only once it is whole.
    fn whole_file(
        &self,
        name: &str,
        count: usize,
        fill: impl FnOnce(&fs::File) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let unfinished = self.folder.join(format!(".{name}.part"));
        let file = fs::File::create(&unfinished)?;
        fill(&file)?;
        file.sync_all()?;
        fs::rename(unfinished, self.folder.join(name))?;
        (self.written)(name, count);
        Ok(())
    }
}
