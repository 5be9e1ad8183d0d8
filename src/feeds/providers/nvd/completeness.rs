//! Decides whether what was loaded is all of one of NVD's feeds, or only an extract.

use std::collections::BTreeMap;

use nvd_mcp_arguments::{CveId, DAY_MS, Moment};
use thiserror::Error;

use crate::{
    feeds::import::{Contents, Document},
    host::store::StoreError,
    mirror::{FIRST_YEAR, Feed, Load, Table},
};

/// What may follow a feed's stem in a file name: an extension, the ` (1)` that a browser adds, or
/// the number of a chunk.
const AFTER_STEM: [&str; 4] = [".", " (", "(", "-chunk-"];

/// Why some documents do not count as all of a feed.
#[derive(Debug, PartialEq, Error)]
pub enum NotWholeFeed {
    #[error("its records are not those of {0}")]
    OtherRecords(Feed),
    #[error("it is one chunk; import the archive")]
    LoneChunk,
    #[error("it has no totalResults")]
    NoTotal,
    #[error("it has {records} of {total} records")]
    FewerThanStated { records: u64, total: u64 },
    #[error("it has no timestamp")]
    NoTimestamp,
    #[error("its timestamp is in the future, so its age is unknown; check the clock")]
    FutureTimestamp,
    #[error("it has no records, which is true only of a new year's feed in its first days")]
    Empty,
    #[error("only {usable} of its {records} records have a valid id")]
    MostlyInvalidIds { usable: u64, records: u64 },
    #[error("it has {usable} records, where the mirror has {mirrored} that belong in it")]
    FewerThanMirrored { usable: u64, mirrored: u64 },
    #[error("its checksum is not the published one")]
    WrongChecksum,
}

/// Returns the feed that a file is named for. Only NVD's own stems count, as a file of any other
/// name may be an extract.
pub fn feed_named(file_name: &str) -> Option<Feed> {
    let file_name = file_name.to_ascii_lowercase();
    let has_stem_of = |feed: &Feed| match file_name.strip_prefix(&feed.to_string()) {
        Some(rest) => rest.is_empty() || AFTER_STEM.iter().any(|next| rest.starts_with(next)),
        None => false,
    };
    Feed::all(Table::Cves, Moment::now())
        .into_iter()
        .chain([Feed::Modified, Feed::Cpes, Feed::Matches])
        .find(has_stem_of)
}

/// Marks as loaded each feed that an imported file holds in full. Returns a note on every feed that
/// the file or its members are named for.
pub fn mark_whole_feeds(contents: &Contents, load: &mut Load) -> Result<Vec<String>, StoreError> {
    let mut documents_by_feed: BTreeMap<Feed, Vec<&Document>> = BTreeMap::new();
    for document in &contents.documents {
        if let Some(feed) = document.feed {
            documents_by_feed.entry(feed).or_default().push(document);
        }
    }
    let mut notes = Vec::new();
    for (feed, documents) in documents_by_feed {
        let timestamps = documents.iter().map(|document| document.timestamp);
        // `None` sorts first, so one document without a timestamp leaves the feed without one.
        let reason = match timestamps.min().flatten() {
            None => inconsistency(feed, &documents).unwrap_or(NotWholeFeed::NoTimestamp),
            // NVD's timestamps have no time zone, so they may be ahead by some hours.
            Some(made_at) if made_at.since(Moment::now()) > DAY_MS => NotWholeFeed::FutureTimestamp,
            Some(made_at) => match shortfall(feed, &documents, made_at, load)? {
                Some(reason) => reason,
                None => {
                    load.state
                        .record_loaded_feed(feed, made_at, contents.sha256.clone());
                    notes.push(format!("It counts as all of {feed}"));
                    continue;
                }
            },
        };
        notes.push(format!("It does not count as all of {feed}: {reason}"));
    }
    Ok(notes)
}

/// Says why the documents that `load` has just stored are not all of a feed as it was at `made_at`.
/// Returns `None` if they are.
pub fn shortfall(
    feed: Feed,
    documents: &[&Document],
    made_at: Moment,
    load: &Load,
) -> Result<Option<NotWholeFeed>, StoreError> {
    if let Some(reason) = inconsistency(feed, documents) {
        return Ok(Some(reason));
    }
    let records = record_count(documents);
    let usable = records.saturating_sub(load.changes.left_out);
    let mirrored = load.least_records_expected_in(feed, made_at)?;
    Ok(if records == 0 && !feed.may_not_exist_yet(made_at) {
        Some(NotWholeFeed::Empty)
    } else if usable * 2 < records {
        Some(NotWholeFeed::MostlyInvalidIds { usable, records })
    } else if usable * 2 < mirrored {
        Some(NotWholeFeed::FewerThanMirrored { usable, mirrored })
    } else {
        None
    })
}

/// Says why documents are not all of a feed by their own account, without a look at the mirror.
fn inconsistency(feed: Feed, documents: &[&Document]) -> Option<NotWholeFeed> {
    if !documents.iter().all(|document| belongs_to(document, feed)) {
        return Some(NotWholeFeed::OtherRecords(feed));
    }
    if documents.iter().any(|document| document.is_lone_chunk) {
        return Some(NotWholeFeed::LoneChunk);
    }
    let Some(total) = documents.iter().filter_map(|document| document.total).max() else {
        return Some(NotWholeFeed::NoTotal);
    };
    let records = record_count(documents);
    (records < total).then_some(NotWholeFeed::FewerThanStated { records, total })
}

fn record_count(documents: &[&Document]) -> u64 {
    documents.iter().map(|document| document.records).sum()
}

/// Whether a document has the feed's kind of record and, going by its first id, the feed's year.
fn belongs_to(document: &Document, feed: Feed) -> bool {
    if document.table != Some(feed.table()) {
        return false;
    }
    match (feed, &document.first_cve_id) {
        (Feed::Year(year), Some(id)) => feed_year(id) == Some(year),
        _ => true,
    }
}

/// Returns the year of the feed that has this CVE. The first feed also has all earlier ids.
fn feed_year(id: &CveId) -> Option<u16> {
    let year: u16 = id.as_str().get(4..8)?.parse().ok()?;
    Some(year.max(FIRST_YEAR))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nvds_own_stems_name_a_feed() {
        for (name, expected) in [
            ("nvdcve-2.0-2021.json.gz", Some(Feed::Year(2021))),
            ("NVDCVE-2.0-2021 (1).JSON", Some(Feed::Year(2021))),
            ("nvdcve-2.0-modified.json.zip", Some(Feed::Modified)),
            ("nvdcpe-2.0-chunk-00001.json", Some(Feed::Cpes)),
            ("nvdcpematch-2.0.tar.gz", Some(Feed::Matches)),
            ("nvdcve-2.0-2021-critical.json", None),
            ("my-nvdcve-2.0-2021.json", None),
            ("nvdcve-1.1-2021.json", None),
            ("nvdcve-2.0-recent.json", None),
        ] {
            assert_eq!(feed_named(name), expected, "{name}");
        }
    }

    /// Checks a document of ten CVEs against the feed of 2002.
    fn check(first_id: &str, total: Option<u64>, expected: Option<NotWholeFeed>) {
        let document = Document {
            table: Some(Table::Cves),
            first_cve_id: first_id.parse().ok(),
            records: 10,
            total,
            ..Document::default()
        };
        assert_eq!(inconsistency(Feed::Year(2002), &[&document]), expected);
    }

    #[test]
    fn a_feed_is_whole_only_with_its_own_year_and_all_that_it_announces() {
        check("CVE-2002-0001", Some(10), None);
        check("CVE-1999-0001", Some(10), None);
        check(
            "CVE-2003-0001",
            Some(10),
            Some(NotWholeFeed::OtherRecords(Feed::Year(2002))),
        );
        check("CVE-2002-0001", None, Some(NotWholeFeed::NoTotal));
        let cut_short = NotWholeFeed::FewerThanStated {
            records: 10,
            total: 11,
        };
        check("CVE-2002-0001", Some(11), Some(cut_short));
    }
}
