//! What a record is found and sorted by.

mod cve;
mod others;

pub use cve::{id_of_tie, tie_of_id};
use nvd_mcp_arguments::Moment;
use others::Change;
pub use others::{CpeName, MatchString};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Table, words};
use crate::{
    matching::{Name, cpe::first_attributes},
    model::nvd::lean::Cve,
};

/// The kinds of term.
pub mod kind {
    pub const WORD: &str = "";
    pub const STATUS: &str = "status";
    pub const SOURCE: &str = "source";
    pub const TAG: &str = "tag";
    pub const CWE: &str = "cwe";
    /// The day that NVD says it entered the catalog.
    pub const KEV: &str = "kev";
    /// The major version, a colon, and the band or vector of a Primary score.
    pub const SEVERITY: &str = "severity";
    pub const VECTOR: &str = "vector";
    /// `vendor:product:part`.
    pub const CPE: &str = "cpe";
    pub const VENDOR: &str = "vendor";
    /// `product:vendor:origin`, the last being one of [`super::origin`].
    pub const PRODUCT: &str = "product";
    /// Two `product:vendor` of the dictionary: the old and the new, and the other way round.
    pub const RENAMED_TO: &str = "renamed-to";
    pub const RENAMED_FROM: &str = "renamed-from";
    /// The severity of `primaryCvss`.
    pub const BAND: &str = "band";
    pub const CVE: &str = "cve";
    pub const EVENT: &str = "event";
    /// One of [`super::flag`].
    pub const IS: &str = "is";
}

/// Who names a product in a record.
pub mod origin {
    pub const NVD: &str = "n";
    /// An assigner, in a record that has CPE data, or in one that has none.
    pub const BESIDE_NVD: &str = "b";
    pub const ALONE: &str = "a";
    /// A distribution, for its package; likewise.
    pub const REPACKAGED: &str = "r";
    pub const REPACKAGED_ALONE: &str = "q";
    /// An assigner's longer spelling of one of those.
    pub const SPELLING: &str = "s";
}

pub mod flag {
    /// Only an assigner names a product, or nobody does.
    pub const NO_CPE_DATA: &str = "no-cpe-data";
    pub const NO_PRODUCT: &str = "no-product";
    pub const CERT_ALERT: &str = "cert-alert";
    pub const CERT_NOTE: &str = "cert-note";
    pub const OVAL: &str = "oval";
    pub const DEPRECATED: &str = "deprecated";
    /// Some key did not have the shape that NVD's schema gives it.
    pub const PARTLY_READ: &str = "partly-read";
}

pub fn term(kind: &str, value: &str) -> String {
    let mut term = String::with_capacity(kind.len() + 1 + value.len());
    term.extend([kind, "="]);
    words::push_safe(&mut term, value);
    term
}

#[derive(Default)]
pub struct Entry {
    pub id: String,
    pub created: Moment,
    pub modified: Moment,
    /// Its `lastModified` cannot be read, so `modified` is only the earliest that it can be.
    pub is_undated: bool,
    /// Without one, records of the same time stay in the order in which they first came.
    pub tie: Option<i64>,
    /// In tenths.
    pub score: Option<u8>,
    pub words: String,
    pub terms: String,
}

/// Each ends in a space. They may repeat.
struct Terms(String);

impl Terms {
    fn add(&mut self, kind: &str, value: &str) {
        if !value.is_empty() {
            self.add_joined(kind, &[value]);
        }
    }

    fn add_joined(&mut self, kind: &str, parts: &[&str]) {
        self.0.push_str(kind);
        for (index, part) in parts.iter().enumerate() {
            self.0.push(if index == 0 { '=' } else { ':' });
            words::push_safe(&mut self.0, part);
        }
        self.0.push(' ');
    }

    fn add_product(&mut self, name: &Name, origin: &str) {
        if !name.product.is_empty() {
            self.add_joined(kind::PRODUCT, &[&name.product, &name.vendor, origin]);
        }
    }

    fn add_cpe(&mut self, name: &str) {
        let [part, vendor, product] = first_attributes(name);
        self.add_joined(kind::CPE, &[vendor, product, part]);
    }
}

/// A kind of record, as far as filters read it.
trait Shape {
    type Of<'a>: Deserialize<'a> + Indexed;
}

trait Indexed {
    /// `None` without a usable id.
    fn id(&self) -> Option<String>;
    /// When it was made, and last changed.
    fn dates(&self) -> [&str; 2];
    fn describe(&self, entry: &mut Entry, terms: &mut Terms);
}

macro_rules! shapes {
    ($($name:ident),*) => {$(impl Shape for $name<'static> { type Of<'a> = $name<'a>; })*};
}

shapes!(Cve, CpeName, MatchString, Change);

/// `None` if the record has no usable id.
pub fn entry(table: Table, json: &str) -> Option<Entry> {
    match table {
        Table::Cves => entry_as::<Cve>(json),
        Table::Cpes => entry_as::<CpeName>(json),
        Table::Matches => entry_as::<MatchString>(json),
        Table::History => entry_as::<Change>(json),
    }
}

fn entry_as<S: Shape>(json: &str) -> Option<Entry> {
    if let Ok(record) = serde_json::from_str::<S::Of<'_>>(json) {
        return describe(&record, true);
    }
    // A key of another shape costs that key alone.
    let members: std::collections::BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    let members = members
        .iter()
        .map(|(key, value)| format!("{}:{value}", serde_json::Value::from(key.as_str())));
    let readable: Vec<_> = members
        .filter(|member| serde_json::from_str::<S::Of<'_>>(&format!("{{{member}}}")).is_ok())
        .collect();
    describe(
        &serde_json::from_str::<S::Of<'_>>(&format!("{{{}}}", readable.join(","))).ok()?,
        false,
    )
}

fn describe(record: &impl Indexed, is_whole: bool) -> Option<Entry> {
    let [created, modified] = record.dates().map(Moment::parse);
    let mut entry = Entry {
        id: record.id()?,
        created: created.or(modified).unwrap_or_default(),
        modified: modified.or(created).unwrap_or_default(),
        is_undated: modified.is_none(),
        ..Entry::default()
    };
    let mut terms = Terms(String::with_capacity(512));
    record.describe(&mut entry, &mut terms);
    if !is_whole || created.is_none() || modified.is_none() {
        terms.add(kind::IS, flag::PARTLY_READ);
    }
    entry.terms.push_str(&terms.0);
    Some(entry)
}
