//! Finds NVD's records, CISA's entries and OSV's advisories in JSON: in envelopes, in arrays, or one after another.

use std::io::Read;

use nvd_mcp_arguments::{CveId, Moment, quoted};
use serde_json::Value;

use super::{Document, stream::Stream, unpack::ACCEPTED};
use crate::mirror::{Intake, MAX_RECORD_BYTES, Problem, Table, kev::Catalog};

const ARRAY: [u8; 2] = *b"[]";
const OBJECT: [u8; 2] = *b"{}";
const KEV_ID: &str = "cveID";
/// Every advisory has it. NVD writes `lastModified`.
const OSV_KEY: &str = "modified";
/// They tell an advisory that has lost that key, unless it has one of NVD's too.
const OTHER_OSV_KEYS: [&str; 5] = [
    "schema_version",
    "aliases",
    "summary",
    "details",
    "database_specific",
];
const NVD_KEYS: [&str; 3] = ["lastModified", "descriptions", KEV_ID];
const MAX_KEV_ENTRIES: usize = 200_000;
const MAX_KEV_BYTES: usize = 256 << 20;

struct Finder<'a> {
    intake: &'a mut Intake,
    document: Document,
    kev_entries: Vec<String>,
    kev_bytes: usize,
    objects: usize,
    has_catalog: bool,
}

/// `None` if it was the KEV catalog and nothing else.
pub fn read(input: impl Read, intake: &mut Intake) -> Result<Option<Document>, Problem> {
    let mut stream = Stream::new(input);
    let mut finder = Finder {
        intake,
        document: Document::default(),
        kev_entries: Vec::new(),
        kev_bytes: 0,
        objects: 0,
        has_catalog: false,
    };
    while let Some(next) = stream.peek()? {
        match next {
            b'[' => stream.each(ARRAY, |stream| finder.object(stream, true))?,
            _ => finder.object(&mut stream, true)?,
        }
    }
    if !finder.kev_entries.is_empty() {
        return Err(Problem::Input(
            "it has KEV entries without their catalog. Use CISA's whole file".into(),
        ));
    }
    if finder.objects == 0 {
        return Err(Problem::Input(format!("it has no records. {ACCEPTED}")));
    }
    Ok(Some(finder.document).filter(|document| document.table.is_some() || !finder.has_catalog))
}

fn table_where(is_it: impl Fn(Table) -> bool) -> Option<Table> {
    Table::ALL.into_iter().find(|&table| is_it(table))
}

impl Finder<'_> {
    /// An envelope, a record in its wrapper, a bare record, or an entry of CISA's.
    fn object(
        &mut self,
        stream: &mut Stream<impl Read>,
        may_be_envelope: bool,
    ) -> Result<(), Problem> {
        let (mut is_envelope, mut is_wrapper, mut is_kev_entry, mut bare) =
            (false, false, false, None);
        let mut is_advisory = false;
        let mut has_other_osv_key = false;
        let mut has_nvd_key = false;
        let (mut members, mut key) = (String::new(), String::new());
        self.objects += 1;
        stream.each(OBJECT, |stream| {
            stream.value()?.clone_into(&mut key);
            stream.take(b':')?;
            let (name, next) = (key.trim_matches('"'), stream.peek()?);
            if may_be_envelope
                && next == Some(b'[')
                && table_where(|table| table.endpoint().list == name).is_some()
            {
                is_envelope = true;
                return stream.each(ARRAY, |stream| self.object(stream, false));
            }
            // In an envelope's list, whatever a wrapper holds stands for a record, and costs only that one.
            let is_record = next == Some(b'{') || !may_be_envelope && members.is_empty();
            if let Some(table) = table_where(|table| is_record && table.endpoint().item == name) {
                is_wrapper = true;
                return self.record(table, stream.value()?);
            }
            if name == "CVE_Items" || members.len() > MAX_RECORD_BYTES / 2 {
                return Err(Problem::Input(format!(
                    "it is not in NVD's 2.0 format. {ACCEPTED}"
                )));
            }
            is_kev_entry |= name == KEV_ID;
            is_advisory |= name == OSV_KEY;
            has_other_osv_key |= OTHER_OSV_KEYS.contains(&name);
            has_nvd_key |= NVD_KEYS.contains(&name);
            bare = bare.or(table_where(|table| table.endpoint().id == name));
            members.extend([
                if members.is_empty() { "{" } else { "," },
                &key,
                ":",
                stream.value()?,
            ]);
            Ok(())
        })?;
        members.push_str(if members.is_empty() { "{}" } else { "}" });
        match bare {
            _ if is_envelope => self.envelope(serde_json::from_str(&members).unwrap_or_default()),
            _ if is_wrapper => Ok(()),
            Some(table)
                if is_advisory || table == Table::Cves && has_other_osv_key && !has_nvd_key =>
            {
                self.intake.advisory(&members)
            }
            Some(table) => self.record(table, &members),
            None if is_kev_entry
                && self.kev_entries.len() < MAX_KEV_ENTRIES
                && self.kev_bytes < MAX_KEV_BYTES =>
            {
                self.kev_bytes += members.len();
                self.kev_entries.push(members);
                Ok(())
            }
            None => {
                let (line, object) = (stream.line(), quoted(&members));
                Err(Problem::Input(format!(
                    "the object that ends at line {line} is no record of NVD's or OSV's: {object}. {ACCEPTED}"
                )))
            }
        }
    }

    fn record(&mut self, table: Table, json: &str) -> Result<(), Problem> {
        if self.document.records == 0 {
            self.document.table = Some(table);
        }
        if table == Table::Cves && self.document.first_id.is_none() {
            self.document.first_id = crate::model::nvd::Record::new(json)
                .text("id")
                .and_then(|id| id.parse::<CveId>().ok());
        }
        self.document.records += 1;
        self.intake.record(table, json)
    }

    /// NVD's or CISA's, without its list.
    fn envelope(&mut self, envelope: Value) -> Result<(), Problem> {
        let text = |key: &str| envelope[key].as_str();
        let count = |key: &str| {
            envelope[key]
                .as_f64()
                .or_else(|| text(key)?.trim().parse().ok())
                .map(|count| count as u64)
        };
        if !self.kev_entries.is_empty() || text("dateReleased").is_some() {
            self.has_catalog = true;
            let entries = std::mem::take(&mut self.kev_entries);
            let catalog = Catalog::new(text("dateReleased"), count("count"), entries);
            return self.intake.kev(
                catalog.map_err(|problem| {
                    Problem::Input(format!("{problem}. Use CISA's whole file"))
                })?,
            );
        }
        let Document {
            table,
            total,
            timestamp,
            ..
        } = &mut self.document;
        *table = table.or(table_where(|table| text("format") == Some(table.format())));
        *total = count("totalResults").max(*total);
        *timestamp = timestamp.or(text("timestamp").and_then(Moment::parse));
        Ok(())
    }
}
