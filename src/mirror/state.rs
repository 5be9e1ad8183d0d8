//! What has been loaded, and what follows from it: whether a table is whole, and as of when.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use nvd_mcp_arguments::{DAY_MS, Moment};
use serde::{Deserialize, Serialize};

use super::{Addresses, Table, addresses::TableAddresses, archives::Archive};
use crate::{model::age::is_in_future, text::words::some};

/// Its feed also has the earlier ids.
pub const FIRST_YEAR: u16 = 2002;
/// NVD's `modified` feed has eight days of changes.
const MODIFIED_FEED_MS: i64 = 7 * DAY_MS;
/// A new year's feed may take this long to appear.
const NEW_YEAR_GRACE_MS: i64 = 31 * DAY_MS;
const QUIET_WEEK_MS: i64 = 7 * DAY_MS;

/// Stored as JSON, so a new key needs a default.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// Drawn anew by each commit that changes any data, so it also differs between mirrors. 0 before the first.
    pub generation: u32,
    pub tables: BTreeMap<Table, Holding>,
    /// By the feed's name.
    pub feeds: BTreeMap<String, Mark>,
    pub kev: Option<Edition>,
    pub epss: Option<Edition>,
    /// OSV's, by ecosystem: those in use under the current address.
    pub archives: BTreeMap<String, Archive>,
    /// Those of other addresses, and imported ones that a download stands in front of.
    pub(super) other_archives: Vec<(String, Archive)>,
    /// The ecosystems that `sync` is to download, and has not yet.
    pub wanted_archives: BTreeSet<String>,
    pub(super) table_addresses: BTreeMap<Table, TableAddresses>,
    /// The start of some records that were left out for having no valid id.
    pub left_out: BTreeMap<Table, BTreeSet<String>>,
    pub last_sync: Option<LastSync>,
    /// Set by `sync --matches`, so that a later `sync` finishes what it began.
    pub wants_matches: bool,
    #[serde(skip)]
    pub(super) addresses: Addresses,
    /// For a reader, the notice about NVD's, CISA's and FIRST's data that came from another address.
    #[serde(skip)]
    pub hidden: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Holding {
    pub records: u64,
    /// The latest change among them.
    pub newest: Moment,
    pub whole: Option<Whole>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Whole {
    /// Every record is at least as new as NVD's was then.
    pub as_of: Moment,
    /// Where the next window of changes starts, before its overlap.
    pub watermark: Moment,
    pub reconciled_at: Moment,
}

/// A feed that was loaded to its end.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mark {
    pub as_of: Moment,
    pub sha256: Option<String>,
}

/// The KEV catalog or the EPSS scores.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edition {
    pub records: u64,
    pub released: Moment,
    pub etag: Option<String>,
    /// When its publisher last had nothing newer. An import does not tell.
    #[serde(default)]
    pub confirmed_at: Option<Moment>,
    /// Where it was downloaded from.
    #[serde(default)]
    pub address: Option<String>,
    /// It lacks so many of the CVEs that NVD marks as exploited that it must be an extract.
    #[serde(default)]
    pub is_extract: bool,
}

impl Edition {
    /// CISA adds nothing in some weeks.
    pub fn is_old(&self) -> bool {
        is_in_future(self.released) || Moment::now().since(self.released) > 14 * DAY_MS
    }

    /// The time up to which nothing is missing from it. A publisher that has long had nothing newer is more likely a
    /// copy that nobody updates, so its word counts only while the release is not old.
    pub fn current_until(&self) -> Moment {
        let confirmed = self
            .confirmed_at
            .filter(|time| !self.is_old() && !is_in_future(*time));
        confirmed.map_or(self.released, |time| time.max(self.released))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LastSync {
    pub started_at: Moment,
    pub finished: bool,
    pub problems: Vec<String>,
}

/// One of NVD's bulk files. It displays as the stem of their names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feed {
    Year(u16),
    Modified,
    Cpes,
    Matches,
}

impl Feed {
    pub fn table(self) -> Table {
        match self {
            Self::Year(_) | Self::Modified => Table::Cves,
            Self::Cpes => Table::Cpes,
            Self::Matches => Table::Matches,
        }
    }

    /// Those that together are the whole table at that time.
    pub fn all(table: Table, at: Moment) -> Vec<Self> {
        match table {
            Table::Cves => (FIRST_YEAR..=at.year().max(FIRST_YEAR))
                .map(Self::Year)
                .collect(),
            Table::Cpes => vec![Self::Cpes],
            Table::Matches => vec![Self::Matches],
            Table::History => Vec::new(),
        }
    }

    pub(super) fn is_named_for(name: &str, table: Table) -> bool {
        match table {
            Table::Cves => name.starts_with("nvdcve-"),
            _ => Self::all(table, Moment::now())
                .iter()
                .any(|feed| feed.to_string() == name),
        }
    }

    pub fn may_not_exist_yet(self, at: Moment) -> bool {
        matches!(self, Self::Year(year) if year > at.plus(-NEW_YEAR_GRACE_MS).year())
    }
}

impl fmt::Display for Feed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Year(year) => write!(f, "nvdcve-2.0-{year}"),
            Self::Modified => f.write_str("nvdcve-2.0-modified"),
            Self::Cpes => f.write_str("nvdcpe-2.0"),
            Self::Matches => f.write_str("nvdcpematch-2.0"),
        }
    }
}

impl Holding {
    /// It may lie in the future.
    pub fn stored_time(&self) -> Moment {
        self.whole.map_or(self.newest, |whole| whole.as_of)
    }

    /// The start of 1970 if the age is unknown, so that whatever is worked out from it counts as old.
    pub fn as_of(&self) -> Moment {
        if is_in_future(self.stored_time()) {
            Moment::default()
        } else {
            self.stored_time()
        }
    }
}

impl State {
    /// A time in the future was stored under a wrong clock, and would outrank every true one until then. It becomes
    /// the start of 1970, which makes its source due, and which the next download or import replaces.
    pub(super) fn forget_future_times(&mut self) {
        let forget = |time: &mut Moment| {
            if is_in_future(*time) {
                *time = Moment::default();
            }
        };
        for whole in self
            .tables
            .values_mut()
            .filter_map(|holding| holding.whole.as_mut())
        {
            forget(&mut whole.watermark);
            forget(&mut whole.reconciled_at);
            if is_in_future(whole.as_of) {
                whole.as_of = whole.watermark;
            }
        }
        self.feeds
            .values_mut()
            .for_each(|mark| forget(&mut mark.as_of));
        self.archives
            .values_mut()
            .for_each(|archive| forget(&mut archive.as_of));
        self.other_archives
            .iter_mut()
            .for_each(|(_, archive)| forget(&mut archive.as_of));
        for edition in [&mut self.kev, &mut self.epss].into_iter().flatten() {
            if is_in_future(edition.released) {
                edition.released = Moment::default();
                // "Not modified" would not say when it was released.
                edition.etag = None;
            }
        }
    }

    pub fn notice_of_left_out(&self, table: Table) -> Option<String> {
        let starts = Vec::from_iter(self.left_out.get(&table)?.iter().cloned());
        Some(format!(
            "The mirror lacks {} that came without a valid id: {}. Once NVD has corrected them, `nvd-mcp sync \
             --full` ends this warning.",
            table.noun(),
            some(&starts)
        ))
    }

    pub fn holding(&self, table: Table) -> Holding {
        self.tables.get(&table).copied().unwrap_or_default()
    }

    pub fn whole_mut(&mut self, table: Table) -> Option<&mut Whole> {
        self.tables.get_mut(&table)?.whole.as_mut()
    }

    pub fn mark(&self, feed: Feed) -> Option<&Mark> {
        self.feeds.get(&feed.to_string())
    }

    /// Records that all of a feed, as it was at `as_of`, is in the mirror. Without a checksum, the
    /// next reconciliation loads it again.
    pub fn loaded(&mut self, feed: Feed, as_of: Moment, sha256: Option<String>) {
        let as_of = as_of.min(Moment::now());
        let mark = self.feeds.entry(feed.to_string()).or_insert(Mark {
            as_of,
            sha256: None,
        });
        (mark.as_of, mark.sha256) = (mark.as_of.max(as_of), sha256);
        if let Some(as_of) = self.covered_by_feeds(feed.table()) {
            self.advance(feed.table(), as_of);
        }
        let modified = self.mark(Feed::Modified).map(|mark| mark.as_of);
        if let (Some(modified), Some(whole)) = (modified, self.holding(Table::Cves).whole)
            && modified.since(whole.watermark) <= MODIFIED_FEED_MS
        {
            self.advance(Table::Cves, modified);
        }
    }

    fn covered_by_feeds(&self, table: Table) -> Option<Moment> {
        let mut oldest = None;
        for feed in Feed::all(table, Moment::now()) {
            match (self.mark(feed), feed) {
                (Some(mark), _) => oldest = Some(mark.as_of.min(oldest.unwrap_or(Moment::MAX))),
                // The ids of that year came later than its start.
                (None, Feed::Year(year)) if feed.may_not_exist_yet(oldest?) => {
                    return oldest.min(Moment::parse(&format!("{year}-01-01")));
                }
                (None, _) => return None,
            }
        }
        oldest
    }

    fn advance(&mut self, table: Table, as_of: Moment) {
        let holding = self.tables.entry(table).or_default();
        // Starting at a record that is known to exist lets an empty window be told from a quiet one.
        let watermark = if as_of.since(holding.newest) < QUIET_WEEK_MS {
            as_of.min(holding.newest)
        } else {
            as_of
        };
        let whole = holding.whole.get_or_insert(Whole {
            as_of,
            watermark,
            reconciled_at: as_of,
        });
        (whole.as_of, whole.watermark) = (whole.as_of.max(as_of), whole.watermark.max(watermark));
    }

    pub fn missing_years(&self) -> Vec<u16> {
        (FIRST_YEAR..=Moment::now().year())
            .filter(|&year| self.mark(Feed::Year(year)).is_none())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(text: &str) -> Moment {
        Moment::parse(text).unwrap()
    }

    fn with_years(last: u16, as_of: &str) -> State {
        let mut state = State::default();
        (FIRST_YEAR..=last).for_each(|year| state.loaded(Feed::Year(year), day(as_of), None));
        state
    }

    fn as_of(state: &State) -> Option<String> {
        state
            .holding(Table::Cves)
            .whole
            .map(|whole| whole.as_of.day())
    }

    #[test]
    fn cves_are_whole_only_with_every_year_and_as_old_as_the_oldest() {
        let mut state = with_years(2023, "2024-06-01");
        assert_eq!(as_of(&state), None);
        state.loaded(Feed::Year(2024), day("2024-09-01"), None);
        assert_eq!(as_of(&state).unwrap(), "2024-06-01");
    }

    #[test]
    fn without_the_new_years_feed_they_are_whole_up_to_new_year() {
        assert_eq!(
            as_of(&with_years(2023, "2024-01-03")).unwrap(),
            "2024-01-01"
        );
    }

    #[test]
    fn the_modified_feed_brings_them_up_to_date_only_if_it_leaves_no_gap() {
        for (feed, expected) in [("2024-06-07", "2024-06-07"), ("2024-06-10", "2024-06-01")] {
            let mut state = with_years(2024, "2024-06-01");
            state.loaded(Feed::Modified, day(feed), None);
            assert_eq!(as_of(&state).unwrap(), expected);
        }
    }
}
