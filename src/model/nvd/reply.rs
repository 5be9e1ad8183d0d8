//! Splits NVD's reply into its records, and refuses one that could make a record look absent.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::{
    Page, Record, Request,
    page::{Members, members},
    request::Expected,
};

/// This is the size of NVD's largest page.
const MAX_LOOKUP_RECORDS: usize = 2000;
const TOTAL_KEY: &str = "totalResults";

/// A page fresh from NVD.
pub struct Reply {
    pub page: Page,
    /// The cache keys of each record of the page, or `None` for one that cannot be read.
    pub keys: Vec<Option<Vec<String>>>,
    /// Whether the page starts at another offset than was asked for.
    pub is_misplaced: bool,
}

/// Why a body is no usable reply.
#[derive(Debug, thiserror::Error)]
pub enum ReplyError {
    #[error("it is not UTF-8")]
    NotUtf8,
    #[error("it ends early")]
    Truncated,
    #[error("it is not a JSON object")]
    NotAnObject,
    #[error("it has no count")]
    NoTotal,
    #[error("it has no array of {list}")]
    NoList { list: &'static str },
    #[error("{problem}")]
    Records {
        list: &'static str,
        problem: RecordsError,
    },
}

/// What is wrong with the records of a well-formed reply.
#[derive(Debug, thiserror::Error)]
pub enum RecordsError {
    #[error("it counts {total} results but has none from offset {start}")]
    EmptyPage { total: u64, start: u64 },
    #[error("none of its records can be read")]
    Unreadable,
    #[error("it has no results where it had some before")]
    Vanished,
    #[error("it counts {total} records but has {sent}")]
    Incomplete { total: u64, sent: u64 },
    #[error("it has records that were not asked for")]
    NotAskedFor,
}

impl ReplyError {
    /// Returns the key of the reply at which the fault lies, or an empty text for the whole body.
    pub fn key(&self) -> &'static str {
        match self {
            Self::NotUtf8 | Self::Truncated | Self::NotAnObject => "",
            Self::NoTotal => TOTAL_KEY,
            Self::NoList { list } | Self::Records { list, .. } => list,
        }
    }
}

impl Reply {
    /// Reads the body that NVD sent for `request`.
    pub fn read(body: &[u8], request: &Request) -> Result<Self, ReplyError> {
        let list = request.endpoint.list;
        let envelope = read_envelope(body)?;
        let stated_total: u32 = number(&envelope, TOTAL_KEY).ok_or(ReplyError::NoTotal)?;
        let mut total = u64::from(stated_total);
        let items = read_items(&envelope, list, total).ok_or(ReplyError::NoList { list })?;
        let (start, max_records) = match request.expected {
            Expected::Rows(rows) => (rows.start, rows.count as usize),
            Expected::Records(_) => (0, MAX_LOOKUP_RECORDS),
        };
        if items.is_empty() && start < total {
            let problem = RecordsError::EmptyPage { total, start };
            return Err(ReplyError::Records { list, problem });
        }

        let records: Vec<_> = items
            .iter()
            .take(max_records)
            .map(|item| unwrap_record(item, request.endpoint.item))
            .collect();
        let keys = records
            .iter()
            .map(|record| (request.cache_keys)(record.json()))
            .collect();
        if !records.is_empty() {
            total = total.max(start + records.len() as u64);
        }
        let stated_start: Option<u64> = number(&envelope, "startIndex");
        let reply = Self {
            page: Page { total, records },
            keys,
            is_misplaced: stated_start.is_some_and(|stated| stated != start),
        };
        match reply.check_records(&request.expected) {
            Ok(()) => Ok(reply),
            Err(problem) => Err(ReplyError::Records { list, problem }),
        }
    }

    /// Fails on anything that would make a record look absent when it may not be.
    fn check_records(&self, expected: &Expected) -> Result<(), RecordsError> {
        let sent = self.keys.len() as u64;
        let total = self.page.total;
        let readable = || self.keys.iter().flatten();
        match expected {
            Expected::Rows(rows) => {
                let is_whole_result = total == 1 && sent == 1;
                if readable().next().is_none() && (sent > 1 || is_whole_result) {
                    return Err(RecordsError::Unreadable);
                }
                if rows.result_exists && total == 0 {
                    return Err(RecordsError::Vanished);
                }
            }
            Expected::Records(asked) => {
                let was_sent = |key: &String| readable().any(|keys| keys.contains(key));
                if asked.iter().all(was_sent) {
                    return Ok(());
                }
                if sent < total {
                    return Err(RecordsError::Incomplete { total, sent });
                }
                let was_asked = |keys: &Vec<String>| keys.iter().any(|key| asked.contains(key));
                if !readable().all(was_asked) {
                    return Err(RecordsError::NotAskedFor);
                }
            }
        }
        Ok(())
    }
}

fn read_envelope(body: &[u8]) -> Result<Members<'_>, ReplyError> {
    let text = str::from_utf8(body).map_err(|_| ReplyError::NotUtf8)?;
    match members(text.trim_start_matches('\u{feff}')) {
        Ok(envelope) => Ok(envelope),
        Err(error) if error.is_eof() => Err(ReplyError::Truncated),
        Err(_) => Err(ReplyError::NotAnObject),
    }
}

fn number<T: std::str::FromStr>(envelope: &Members, key: &str) -> Option<T> {
    envelope.get(key)?.get().parse().ok()
}

/// Returns the items of the array under the key `list`, or `None` if there is no such array.
fn read_items<'a>(envelope: &Members<'a>, list: &str, total: u64) -> Option<Vec<&'a RawValue>> {
    if let Some(items) = envelope.get(list) {
        return serde_json::from_str(items.get()).ok();
    }
    // NIST's schema lets an empty history leave its array out.
    let is_history = envelope.get("format")?.get() == "\"NVD_CVEHistory\"";
    (is_history && total == 0).then(Vec::new)
}

/// Takes the record out of an item such as `{"cve": {…}}`. An item without one keeps its place in
/// the page, as a record that cannot be read.
fn unwrap_record(item: &RawValue, key: &str) -> Arc<Record> {
    let record = members(item.get())
        .ok()
        .and_then(|mut wrapper| wrapper.remove(key));
    Record::new(record.map_or("null", RawValue::get))
}
