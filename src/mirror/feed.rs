//! NVD's bulk files, and which of them make up each table.

use std::fmt;

use nvd_mcp_arguments::{DAY_MS, Moment};

use super::Table;

/// The year of NVD's first CVE feed, which also has the ids of earlier years.
pub const FIRST_YEAR: u16 = 2002;
/// A new year's feed may take this long to appear.
const NEW_YEAR_GRACE_MS: i64 = 31 * DAY_MS;

/// One of NVD's bulk files. It displays as the stem of the file's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feed {
    /// The CVEs whose ids have this year.
    Year(u16),
    /// The CVEs that have changed in the last eight days.
    Modified,
    Cpes,
    Matches,
}

impl Feed {
    /// Returns the table that the feed's records belong in.
    pub fn table(self) -> Table {
        match self {
            Self::Year(_) | Self::Modified => Table::Cves,
            Self::Cpes => Table::Cpes,
            Self::Matches => Table::Matches,
        }
    }

    /// Returns the feeds that together hold all of `table` at the given time.
    pub fn all(table: Table, at: Moment) -> Vec<Self> {
        match table {
            Table::Cves => {
                let last_year = at.year().max(FIRST_YEAR);
                (FIRST_YEAR..=last_year).map(Self::Year).collect()
            }
            Table::Cpes => vec![Self::Cpes],
            Table::Matches => vec![Self::Matches],
            Table::History => Vec::new(),
        }
    }

    /// Returns whether `name` is the name of a feed of `table`.
    pub(super) fn is_named_for(name: &str, table: Table) -> bool {
        if table == Table::Cves {
            return name.starts_with("nvdcve-");
        }
        let feeds = Self::all(table, Moment::now());
        feeds.iter().any(|feed| feed.to_string() == name)
    }

    /// Returns whether the feed's year is so new at the given time that NVD may not have published
    /// the feed yet.
    pub fn may_not_exist_yet(self, at: Moment) -> bool {
        let last_certain_year = at.plus(-NEW_YEAR_GRACE_MS).year();
        matches!(self, Self::Year(year) if year > last_certain_year)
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
