//! The kinds of record.

use serde::{Deserialize, Serialize};

use crate::model::{
    generated::queries::{CpesQuery, CvesQuery, HistoryQuery, MatchesQuery},
    nvd::{Endpoint, Query},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Table {
    Cves,
    Cpes,
    Matches,
    /// Never whole, as it has no feed.
    History,
}

impl Table {
    pub const ALL: [Self; 4] = [Self::Cves, Self::Cpes, Self::Matches, Self::History];

    pub fn name(self) -> &'static str {
        ["cves", "cpes", "matches", "history"][self as usize]
    }

    pub fn noun(self) -> &'static str {
        ["CVEs", "CPE names", "match criteria", "change events"][self as usize]
    }

    /// The `format` of NVD's envelope.
    pub fn format(self) -> &'static str {
        ["NVD_CVE", "NVD_CPE", "NVD_CPEMatchString", "NVD_CVEHistory"][self as usize]
    }

    pub fn endpoint(self) -> Endpoint {
        [
            CvesQuery::ENDPOINT,
            CpesQuery::ENDPOINT,
            MatchesQuery::ENDPOINT,
            HistoryQuery::ENDPOINT,
        ][self as usize]
    }

    /// The command that makes it whole.
    pub fn sync_command(self) -> Option<&'static str> {
        match self {
            Self::Cves | Self::Cpes => Some("nvd-mcp sync"),
            Self::Matches => Some("nvd-mcp sync --matches"),
            Self::History => None,
        }
    }

    /// Fixed SQL with this table's name in place of each `$`.
    pub(super) fn sql(self, template: &'static str) -> String {
        template.replace('$', self.name())
    }
}
