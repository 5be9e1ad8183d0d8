//! The order of a feed: newest first by one of a CVE's dates, and among equals by id.

use std::sync::Arc;

use nvd_mcp_arguments::{Moment, Window};

use crate::{
    model::{
        generated::queries::CvesQuery,
        nvd::{Query, Record},
    },
    tools::cursor::FeedKey,
};

/// Which of a CVE's dates a feed goes by.
#[derive(Clone, Copy)]
pub enum FeedOrder {
    Published,
    Modified,
}

/// A record, with what decides its place in a feed.
pub struct DatedRecord {
    pub time: Moment,
    /// The id in upper case. It is empty if the record has none.
    pub id: String,
    pub record: Arc<Record>,
}

impl FeedOrder {
    /// Returns `query`, narrowed to the CVEs that have this date in `window`.
    pub fn query_within(self, query: &CvesQuery, window: Window) -> CvesQuery {
        let mut query = query.clone();
        match self {
            Self::Published => query.pub_window = Some(window),
            Self::Modified => query.last_mod_window = Some(window),
        }
        query
    }

    /// Sorts records from `window` newest first, and those of one instant by id, descending as
    /// text. A record without a usable date goes last.
    pub fn newest_first(self, records: &[Arc<Record>], window: Window) -> Vec<DatedRecord> {
        let date_key = match self {
            Self::Published => "published",
            Self::Modified => "lastModified",
        };
        let mut dated = Vec::with_capacity(records.len());
        for record in records {
            let [id, date] = record.texts([CvesQuery::ENDPOINT.id, date_key]);
            let time = date.as_deref().and_then(Moment::parse);
            dated.push(DatedRecord {
                time: time.unwrap_or(window.start),
                id: id.unwrap_or_default().to_uppercase(),
                record: record.clone(),
            });
        }
        dated.sort_by(|left, right| (right.time, &right.id).cmp(&(left.time, &left.id)));
        dated
    }
}

impl DatedRecord {
    /// Returns the record's place in the form that a cursor can hold. If its id is not that of a
    /// CVE, both numbers are 0.
    pub fn key(&self) -> FeedKey {
        let (year, number) = year_and_number(&self.id).unwrap_or_default();
        FeedKey {
            time: self.time,
            year,
            number: number.into(),
        }
    }
}

fn year_and_number(id: &str) -> Option<(u16, u32)> {
    let (year, number) = id.strip_prefix("CVE-")?.split_once('-')?;
    Some((year.parse().ok()?, number.parse().ok()?))
}

/// Returns a value that is greater for a record that [`FeedOrder::newest_first`] puts earlier.
pub fn recency(key: FeedKey) -> impl Ord {
    (key.time, format!("{:04}-{:04}", key.year, key.number))
}
