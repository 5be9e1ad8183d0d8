//! A reply, split into its records. Each stays NVD's own JSON until something shows it.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use serde_json::{Map, Value, value::RawValue};

use super::{Enrichment, Expected, Request};

/// NVD's largest page.
const MAX_LOOKUP_RECORDS: usize = 2000;

#[derive(Clone, Default)]
pub struct Page {
    /// How many records match in all.
    pub total: u64,
    pub records: Vec<Arc<Record>>,
}

pub struct Record {
    /// On one line.
    json: Box<str>,
    pub enrichment: Enrichment,
    listed: OnceLock<Option<Arc<View>>>,
}

/// A record as a tool shows it.
#[derive(Clone, Default)]
pub struct View {
    pub fields: Map<String, Value>,
    pub notes: Vec<Note>,
}

/// A warning that goes with a field, and is left out with it.
#[derive(Clone)]
pub struct Note {
    pub about: &'static str,
    /// A field that makes the warning needless.
    pub unless: Option<&'static str>,
    pub text: String,
}

impl Note {
    pub fn new(about: &'static str, text: String) -> Self {
        Self {
            about,
            unless: None,
            text,
        }
    }
}

impl Record {
    pub fn new(json: &str) -> Arc<Self> {
        Self::enriched(json, Enrichment::default())
    }

    pub fn enriched(json: &str, enrichment: Enrichment) -> Arc<Self> {
        // JSON has raw line breaks only between tokens.
        let json = if json.contains('\n') {
            json.replace('\n', " ").into()
        } else {
            json.into()
        };
        Arc::new(Self {
            json,
            enrichment,
            listed: OnceLock::new(),
        })
    }

    pub fn json(&self) -> &str {
        &self.json
    }

    /// How lists show it, worked out once. `None` if it cannot be read.
    pub fn listed(&self, show: impl FnOnce(&Self) -> Option<View>) -> Option<Arc<View>> {
        self.listed.get_or_init(|| show(self).map(Arc::new)).clone()
    }

    /// Some strings of the record, even if the rest does not fit its model.
    pub fn texts<const N: usize>(&self, keys: [&str; N]) -> [Option<String>; N] {
        let members = members(&self.json).unwrap_or_default();
        keys.map(|key| serde_json::from_str(members.get(key)?.get()).ok())
    }

    pub fn text(&self, key: &str) -> Option<String> {
        let [text] = self.texts([key]);
        text
    }
}

/// A page fresh from NVD.
pub struct Reply {
    pub page: Page,
    /// For each record, its keys in the cache; `None` if it cannot be read.
    pub keys: Vec<Option<Vec<String>>>,
    /// It starts at another offset than was asked for.
    pub is_misplaced: bool,
}

/// Why a body is no reply: where, and what is wrong there.
pub type Flaw = (&'static str, String);

fn members(json: &str) -> serde_json::Result<HashMap<String, &RawValue>> {
    serde_json::from_str(json)
}

impl Reply {
    pub fn parse(body: &[u8], request: &Request) -> Result<Self, Flaw> {
        let (list, item) = (request.endpoint.list, request.endpoint.item);
        let text = str::from_utf8(body).map_err(|_| ("", "it is not UTF-8".to_owned()))?;
        let envelope = members(text.trim_start_matches('\u{feff}')).map_err(|error| {
            let problem = if error.is_eof() {
                "it ends early"
            } else {
                "it is not a JSON object"
            };
            ("", problem.to_owned())
        })?;
        let total = envelope
            .get("totalResults")
            .and_then(|total| total.get().parse::<u32>().ok());
        let total = u64::from(total.ok_or(("totalResults", "it has no count".to_owned()))?);
        let items: Vec<&RawValue> = match envelope.get(list) {
            // NIST's schema lets an empty history leave its array out.
            None if total == 0
                && envelope
                    .get("format")
                    .is_some_and(|name| name.get() == "\"NVD_CVEHistory\"") =>
            {
                Vec::new()
            }
            items => items
                .and_then(|items| serde_json::from_str(items.get()).ok())
                .ok_or((list, format!("it has no array of {list}")))?,
        };
        let (start, count) = match request.expected {
            Expected::Rows(rows) => (rows.start, rows.count as usize),
            Expected::Records(_) => (0, items.len().min(MAX_LOOKUP_RECORDS)),
        };
        if items.is_empty() && start < total {
            return Err((
                list,
                format!("it counts {total} results but has none from offset {start}"),
            ));
        }
        let its_start = envelope
            .get("startIndex")
            .and_then(|index| index.get().parse::<u64>().ok());
        let unwrapped = |wrapper: &&RawValue| {
            Record::new(
                members(wrapper.get())
                    .ok()
                    .and_then(|mut wrapper| wrapper.remove(item))
                    .map_or("null", RawValue::get),
            )
        };
        let records: Vec<_> = items.iter().take(count).map(unwrapped).collect();
        let keys: Vec<_> = records
            .iter()
            .map(|record| (request.keys_of)(record.json()))
            .collect();
        let total = if records.is_empty() {
            total
        } else {
            total.max(start + records.len() as u64)
        };
        let reply = Self {
            page: Page { total, records },
            keys,
            is_misplaced: its_start.is_some_and(|index| index != start),
        };
        reply
            .flaw(&request.expected)
            .map_or(Ok(reply), |problem| Err((list, problem)))
    }

    /// What would make a record look absent when it may not be.
    fn flaw(&self, expected: &Expected) -> Option<String> {
        let (sent, total) = (self.keys.len() as u64, self.page.total);
        let readable = || self.keys.iter().flatten();
        match expected {
            Expected::Rows(_)
                if readable().next().is_none() && (sent > 1 || total == 1 && sent == 1) =>
            {
                Some("none of its records can be read".to_owned())
            }
            Expected::Rows(rows) => (rows.result_exists && total == 0)
                .then(|| "it has no results where it had some before".to_owned()),
            Expected::Records(asked)
                if asked
                    .iter()
                    .all(|key| readable().any(|keys| keys.contains(key))) =>
            {
                None
            }
            Expected::Records(_) if sent < total => {
                Some(format!("it counts {total} records but has {sent}"))
            }
            Expected::Records(asked) => readable()
                .any(|keys| !keys.iter().any(|key| asked.contains(key)))
                .then(|| "it has records that were not asked for".to_owned()),
        }
    }
}
