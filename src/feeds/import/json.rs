//! Finds NVD's records, CISA's entries and OSV's advisories in JSON, whether they stand in
//! envelopes, in arrays, or one after another.
//!
//! An envelope is an object with a list of items, such as `{"vulnerabilities": […]}`. A wrapper is
//! an item around one of NVD's records, such as `{"cve": {…}}`. A bare record has neither.

use std::io::Read;

use nvd_mcp_arguments::{CveId, Moment};
use serde_json::Value;

use super::{
    Document, ImportError,
    stream::{ARRAY, JsonStream, OBJECT},
};
use crate::{
    mirror::{Intake, LoadError, MAX_RECORD_BYTES, Table, kev::KevCatalog},
    model::nvd::Record,
};

const KEV_ID_KEY: &str = "cveID";
/// Every advisory has this key. NVD writes `lastModified`.
const OSV_KEY: &str = "modified";
/// These keys mark an advisory that lacks [`OSV_KEY`], unless it has one of [`NON_OSV_KEYS`] too.
const OTHER_OSV_KEYS: [&str; 5] = [
    "schema_version",
    "aliases",
    "summary",
    "details",
    "database_specific",
];
const NON_OSV_KEYS: [&str; 3] = ["lastModified", "descriptions", KEV_ID_KEY];
/// The list in NVD's retired 1.1 feeds.
const LEGACY_LIST_KEY: &str = "CVE_Items";
const MAX_KEV_ENTRIES: usize = 200_000;
const MAX_KEV_BYTES: usize = 256 << 20;

/// What a JSON text turned out to be.
pub enum JsonText {
    /// The KEV catalog, and none of NVD's records.
    KevCatalog,
    Records(Document),
}

/// Hands everything in a JSON text to the mirror. Fails at an object of no known kind.
pub fn read(input: impl Read, intake: &mut Intake) -> Result<JsonText, LoadError> {
    let mut stream = JsonStream::new(input);
    let mut reader = ObjectReader {
        intake,
        document: Document::default(),
        kev_entries: Vec::new(),
        kev_bytes: 0,
        has_objects: false,
        has_kev_catalog: false,
    };
    while let Some(next) = stream.peek()? {
        if next == b'[' {
            stream.for_each_in(ARRAY, |stream| {
                reader.read_object(stream, Nesting::Outermost)
            })?;
        } else {
            reader.read_object(&mut stream, Nesting::Outermost)?;
        }
    }
    if !reader.kev_entries.is_empty() {
        return Err(ImportError::LooseKevEntries.into());
    }
    if !reader.has_objects {
        return Err(ImportError::NoRecords.into());
    }
    if reader.has_kev_catalog && reader.document.table.is_none() {
        return Ok(JsonText::KevCatalog);
    }
    Ok(JsonText::Records(reader.document))
}

fn find_table(predicate: impl Fn(Table) -> bool) -> Option<Table> {
    Table::ALL.into_iter().find(|&table| predicate(table))
}

/// Where an object stands.
#[derive(Clone, Copy, PartialEq)]
enum Nesting {
    /// It is in no other object, so it may be an envelope.
    Outermost,
    InEnvelope,
}

/// What an object is.
#[derive(Debug, PartialEq)]
enum ObjectKind {
    Envelope,
    Wrapper,
    Advisory,
    BareRecord(Table),
    KevEntry,
    Unknown,
}

/// What the keys of an object say about its kind.
#[derive(Default)]
struct KeysSeen {
    has_list: bool,
    has_wrapped_record: bool,
    /// The table whose id key came first. An advisory has the same id key as a CVE.
    table_of_id: Option<Table>,
    has_kev_id: bool,
    has_osv_key: bool,
    has_other_osv_key: bool,
    has_non_osv_key: bool,
}

impl KeysSeen {
    /// Notes a key that holds neither an envelope's list nor a wrapped record.
    fn note(&mut self, key: &str) {
        self.has_kev_id |= key == KEV_ID_KEY;
        self.has_osv_key |= key == OSV_KEY;
        self.has_other_osv_key |= OTHER_OSV_KEYS.contains(&key);
        self.has_non_osv_key |= NON_OSV_KEYS.contains(&key);
        if self.table_of_id.is_none() {
            self.table_of_id = find_table(|table| table.endpoint().id == key);
        }
    }

    fn kind(&self) -> ObjectKind {
        if self.has_list {
            return ObjectKind::Envelope;
        }
        if self.has_wrapped_record {
            return ObjectKind::Wrapper;
        }
        let resembles_advisory = self.has_other_osv_key && !self.has_non_osv_key;
        match self.table_of_id {
            Some(_) if self.has_osv_key => ObjectKind::Advisory,
            Some(Table::Cves) if resembles_advisory => ObjectKind::Advisory,
            Some(table) => ObjectKind::BareRecord(table),
            None if self.has_kev_id => ObjectKind::KevEntry,
            None => ObjectKind::Unknown,
        }
    }
}

/// Reads the objects of one text, and remembers what it has found.
struct ObjectReader<'a> {
    intake: &'a mut Intake,
    document: Document,
    /// KEV entries wait here until their envelope ends, as the catalog is stored whole.
    kev_entries: Vec<String>,
    kev_bytes: usize,
    has_objects: bool,
    has_kev_catalog: bool,
}

impl ObjectReader<'_> {
    /// Consumes one object of any kind, and hands what it holds to the mirror.
    fn read_object(
        &mut self,
        stream: &mut JsonStream<impl Read>,
        nesting: Nesting,
    ) -> Result<(), LoadError> {
        self.has_objects = true;
        let mut keys = KeysSeen::default();
        // This collects the object's text, without any list or wrapped record.
        let mut json = String::new();
        let mut quoted_key = String::new();
        stream.for_each_in(OBJECT, |stream| {
            stream.value()?.clone_into(&mut quoted_key);
            stream.consume(b':')?;
            let key = quoted_key.trim_matches('"');
            let value_start = stream.peek()?;
            if nesting == Nesting::Outermost
                && value_start == Some(b'[')
                && find_table(|table| table.endpoint().list == key).is_some()
            {
                keys.has_list = true;
                return stream.for_each_in(ARRAY, |stream| {
                    self.read_object(stream, Nesting::InEnvelope)
                });
            }
            // In an envelope's list, whatever a wrapper holds stands for a record, so that a value
            // which is no object costs only that one record.
            let may_be_record =
                value_start == Some(b'{') || (nesting == Nesting::InEnvelope && json.is_empty());
            if may_be_record && let Some(table) = find_table(|table| table.endpoint().item == key) {
                keys.has_wrapped_record = true;
                return self.add_record(table, stream.value()?);
            }
            if key == LEGACY_LIST_KEY || json.len() > MAX_RECORD_BYTES / 2 {
                return Err(ImportError::OtherNvdFormat.into());
            }
            keys.note(key);
            let separator = if json.is_empty() { "{" } else { "," };
            json.extend([separator, &quoted_key, ":", stream.value()?]);
            Ok(())
        })?;
        json.push_str(if json.is_empty() { "{}" } else { "}" });
        match keys.kind() {
            ObjectKind::Envelope => {
                self.finish_envelope(&serde_json::from_str(&json).unwrap_or_default())
            }
            ObjectKind::Wrapper => Ok(()),
            ObjectKind::Advisory => self.intake.advisory(&json),
            ObjectKind::BareRecord(table) => self.add_record(table, &json),
            ObjectKind::KevEntry if self.has_room_for_kev_entry() => {
                self.kev_bytes += json.len();
                self.kev_entries.push(json);
                Ok(())
            }
            ObjectKind::KevEntry | ObjectKind::Unknown => {
                let line = stream.line();
                Err(ImportError::UnknownObject { line, json }.into())
            }
        }
    }

    fn has_room_for_kev_entry(&self) -> bool {
        self.kev_entries.len() < MAX_KEV_ENTRIES && self.kev_bytes < MAX_KEV_BYTES
    }

    fn add_record(&mut self, table: Table, json: &str) -> Result<(), LoadError> {
        if self.document.records == 0 {
            self.document.table = Some(table);
        }
        if table == Table::Cves && self.document.first_cve_id.is_none() {
            let id = Record::new(json).text("id");
            self.document.first_cve_id = id.and_then(|id| id.parse::<CveId>().ok());
        }
        self.document.records += 1;
        self.intake.record(table, json)
    }

    /// Takes in the members of NVD's or CISA's envelope other than its list, which has been read.
    fn finish_envelope(&mut self, envelope: &Value) -> Result<(), LoadError> {
        let released = envelope["dateReleased"].as_str();
        if !self.kev_entries.is_empty() || released.is_some() {
            self.has_kev_catalog = true;
            let entries = std::mem::take(&mut self.kev_entries);
            return match KevCatalog::new(released, as_count(&envelope["count"]), entries) {
                Ok(catalog) => self.intake.kev(catalog),
                Err(error) => {
                    let reason = error.to_string();
                    Err(ImportError::InvalidKevCatalog { reason }.into())
                }
            };
        }
        let document = &mut self.document;
        if document.table.is_none() {
            document.table = find_table(|table| envelope["format"] == table.format());
        }
        if document.timestamp.is_none() {
            document.timestamp = envelope["timestamp"].as_str().and_then(Moment::parse);
        }
        document.total = document.total.max(as_count(&envelope["totalResults"]));
        Ok(())
    }
}

/// Reads a count, which a tool may have rewritten as a float or a string.
fn as_count(value: &Value) -> Option<u64> {
    let count = match value.as_str() {
        Some(text) => text.trim().parse::<f64>().ok()?,
        None => value.as_f64()?,
    };
    Some(count as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(keys: &[&str], expected: ObjectKind) {
        let mut seen = KeysSeen::default();
        for key in keys {
            seen.note(key);
        }
        assert_eq!(seen.kind(), expected, "{keys:?}");
    }

    #[test]
    fn a_bare_object_is_recognised_by_its_keys() {
        check(&["id", "lastModified"], ObjectKind::BareRecord(Table::Cves));
        check(
            &["cpeName", "cpeNameId"],
            ObjectKind::BareRecord(Table::Cpes),
        );
        check(&["matchCriteriaId"], ObjectKind::BareRecord(Table::Matches));
        check(&["id", "modified"], ObjectKind::Advisory);
        check(&["cveID", "dateAdded"], ObjectKind::KevEntry);
        check(&["name", "modified"], ObjectKind::Unknown);
    }

    #[test]
    fn an_advisory_without_its_date_is_not_taken_for_a_cve() {
        check(&["id", "aliases"], ObjectKind::Advisory);
        check(
            &["id", "summary", "descriptions"],
            ObjectKind::BareRecord(Table::Cves),
        );
    }
}
