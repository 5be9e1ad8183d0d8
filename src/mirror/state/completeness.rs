//! Works out from the loaded feeds whether a table is whole, and as of when.

use nvd_mcp_arguments::{DAY_MS, Moment};
use serde::{Deserialize, Serialize};

use crate::mirror::{FIRST_YEAR, Feed, State, Table};

/// The longest gap that NVD's `modified` feed is trusted to close. It has eight days of changes.
const MODIFIED_FEED_REACH_MS: i64 = 7 * DAY_MS;
/// The watermark stays at a table's newest record only while that is less old than this.
const MAX_WATERMARK_LAG_MS: i64 = 7 * DAY_MS;

/// The times that are known of a table that has every record.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Completeness {
    /// Every record is at least as new as NVD's was at this time.
    pub as_of: Moment,
    /// Where the next window of changes starts, before its overlap is taken off.
    pub watermark: Moment,
    /// When the table was last compared with NVD's feeds.
    pub reconciled_at: Moment,
}

/// How far a window of changes had been read when it broke off.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WindowProgress {
    /// The table's watermark, from which the window starts.
    pub watermark: Moment,
    /// When its first page was asked for. The table is as of this time once the window is read.
    pub started_at: Moment,
    /// How many of its rows have been stored.
    pub rows: u64,
    /// The id of the last of them.
    pub last_id: String,
    /// The latest `lastModified` among them.
    pub newest: Moment,
}

/// A feed that was loaded to its end.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LoadedFeed {
    /// When NVD made the newest edition of the feed that was loaded.
    pub as_of: Moment,
    pub sha256: Option<String>,
}

impl State {
    /// Returns the times of a whole table for a sync to move, or `None` if the table is not whole.
    pub fn whole_mut(&mut self, table: Table) -> Option<&mut Completeness> {
        self.tables.get_mut(&table)?.whole.as_mut()
    }

    /// Returns what is known of the feed, or `None` if it has never been loaded to its end.
    pub fn loaded_feed(&self, feed: Feed) -> Option<&LoadedFeed> {
        self.feeds.get(&feed.to_string())
    }

    /// Returns the years, up to the present one, whose CVE feeds have not been loaded.
    pub fn missing_years(&self) -> Vec<u16> {
        (FIRST_YEAR..=Moment::now().year())
            .filter(|&year| self.loaded_feed(Feed::Year(year)).is_none())
            .collect()
    }

    /// Records that all of a feed, as it was at `as_of`, is in the mirror, which may make its table
    /// whole or newer. Without a checksum, the next reconciliation loads the feed again.
    pub fn record_loaded_feed(&mut self, feed: Feed, as_of: Moment, sha256: Option<String>) {
        let as_of = as_of.min(Moment::now());
        let loaded = self.feeds.entry(feed.to_string()).or_insert(LoadedFeed {
            as_of,
            sha256: None,
        });
        loaded.as_of = loaded.as_of.max(as_of);
        loaded.sha256 = sha256;

        if let Some(covered_until) = self.covered_by_feeds_until(feed.table()) {
            self.mark_whole(feed.table(), covered_until);
        }
        if let Some(modified_feed) = self.loaded_feed(Feed::Modified)
            && let Some(whole) = self.table_summary(Table::Cves).whole
            && modified_feed.as_of.since(whole.watermark) <= MODIFIED_FEED_REACH_MS
        {
            self.mark_whole(Table::Cves, modified_feed.as_of);
        }
    }

    /// Makes the CVEs as new as the `modified` feed, if that reaches back to `whole_until`, a time at
    /// which the mirror had every change. Returns whether it does.
    ///
    /// The watermark stays, so that the API later confirms what only the feeds have vouched for.
    pub fn extend_by_modified_feed(&mut self, whole_until: Moment) -> bool {
        let Some(made_at) = self.loaded_feed(Feed::Modified).map(|feed| feed.as_of) else {
            return false;
        };
        match self.whole_mut(Table::Cves) {
            Some(whole) if made_at.since(whole_until) <= MODIFIED_FEED_REACH_MS => {
                whole.as_of = whole.as_of.max(made_at);
                true
            }
            _ => false,
        }
    }

    /// Forgets that the table is whole, and that any of its feeds were loaded.
    pub(in crate::mirror) fn forget_completeness(&mut self, table: Table) {
        self.tables.entry(table).or_default().whole = None;
        self.unfinished_windows.remove(&table);
        self.feeds
            .retain(|name, _| !Feed::is_named_for(name, table));
    }

    /// Returns the time of the table's oldest feed, or `None` if one of its feeds is missing.
    fn covered_by_feeds_until(&self, table: Table) -> Option<Moment> {
        let mut oldest: Option<Moment> = None;
        for feed in Feed::all(table, Moment::now()) {
            if let Some(loaded) = self.loaded_feed(feed) {
                oldest = Some(loaded.as_of.min(oldest.unwrap_or(Moment::MAX)));
                continue;
            }
            let oldest = oldest?;
            return match feed {
                // The ids of the missing year all came after its start, so the earlier feeds are
                // whole up to then.
                Feed::Year(year) if feed.may_not_exist_yet(oldest) => {
                    let new_year = Moment::parse(&format!("{year}-01-01"))?;
                    Some(oldest.min(new_year))
                }
                _ => None,
            };
        }
        oldest
    }

    /// Records that the table is whole as of the given time. Its times never move back.
    fn mark_whole(&mut self, table: Table, as_of: Moment) {
        let summary = self.tables.entry(table).or_default();
        // If a window starts at a record that is known to exist, a faulty empty reply can be told
        // from a time in which nothing changed.
        let watermark = if as_of.since(summary.newest) < MAX_WATERMARK_LAG_MS {
            as_of.min(summary.newest)
        } else {
            as_of
        };
        let whole = summary.whole.get_or_insert(Completeness {
            as_of,
            watermark,
            reconciled_at: as_of,
        });
        whole.as_of = whole.as_of.max(as_of);
        whole.watermark = whole.watermark.max(watermark);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Loads the feeds of all years up to `last_year`, as they were on `years_as_of`, and then the
    /// `later` feeds. The CVEs must then be whole as of `expected`.
    #[track_caller]
    fn check(last_year: u16, years_as_of: &str, later: &[(Feed, &str)], expected: Option<&str>) {
        let mut state = State::default();
        let years = (FIRST_YEAR..=last_year).map(|year| (Feed::Year(year), years_as_of));
        for (feed, day) in years.chain(later.iter().copied()) {
            state.record_loaded_feed(feed, Moment::parse(day).unwrap(), None);
        }
        let whole = state.table_summary(Table::Cves).whole;
        assert_eq!(whole.map(|whole| whole.as_of.day()).as_deref(), expected);
    }

    #[test]
    fn cves_are_whole_only_with_every_year_and_as_old_as_the_oldest() {
        check(2023, "2024-06-01", &[], None);
        check(
            2023,
            "2024-06-01",
            &[(Feed::Year(2024), "2024-09-01")],
            Some("2024-06-01"),
        );
        check(
            2022,
            "2024-06-01",
            &[(Feed::Year(2024), "2024-06-01")],
            None,
        );
    }

    #[test]
    fn without_the_new_years_feed_they_are_whole_up_to_new_year() {
        check(2023, "2024-01-03", &[], Some("2024-01-01"));
    }

    #[test]
    fn the_modified_feed_brings_them_up_to_date_only_if_it_leaves_no_gap() {
        check(
            2024,
            "2024-06-01",
            &[(Feed::Modified, "2024-06-07")],
            Some("2024-06-07"),
        );
        check(
            2024,
            "2024-06-01",
            &[(Feed::Modified, "2024-06-10")],
            Some("2024-06-01"),
        );
        check(2023, "2024-06-01", &[(Feed::Modified, "2024-06-02")], None);
    }

    #[test]
    fn an_older_copy_of_a_feed_does_not_set_them_back() {
        check(
            2024,
            "2024-06-01",
            &[(Feed::Year(2020), "2021-01-01")],
            Some("2024-06-01"),
        );
    }
}
