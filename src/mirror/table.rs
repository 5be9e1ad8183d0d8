//! The kinds of record that NVD publishes, each of which has tables of its own in the mirror.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::model::{
    generated::queries::{CpesQuery, CvesQuery, HistoryQuery, MatchesQuery},
    nvd::{Endpoint, Query},
};

/// One kind of NVD's records.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Table {
    Cves,
    /// The names in the CPE dictionary.
    Cpes,
    /// The CPE match criteria.
    Matches,
    /// The change events of CVEs. This table is never whole, because it has no feed.
    History,
}

impl Table {
    pub const ALL: [Self; 4] = [Self::Cves, Self::Cpes, Self::Matches, Self::History];

    /// Returns the table's name in SQL.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Returns what messages call the table's records, in the plural.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Cves => "CVEs",
            Self::Cpes => "CPE names",
            Self::Matches => "match criteria",
            Self::History => "change events",
        }
    }

    /// Returns the value of `format` in the envelope that NVD puts around such records.
    pub fn format(self) -> &'static str {
        match self {
            Self::Cves => "NVD_CVE",
            Self::Cpes => "NVD_CPE",
            Self::Matches => "NVD_CPEMatchString",
            Self::History => "NVD_CVEHistory",
        }
    }

    /// Returns the endpoint of NVD's API that serves such records.
    pub fn endpoint(self) -> Endpoint {
        match self {
            Self::Cves => CvesQuery::ENDPOINT,
            Self::Cpes => CpesQuery::ENDPOINT,
            Self::Matches => MatchesQuery::ENDPOINT,
            Self::History => HistoryQuery::ENDPOINT,
        }
    }

    /// Returns the command that makes the table whole, if there is one.
    pub fn sync_command(self) -> Option<&'static str> {
        match self {
            Self::Cves | Self::Cpes => Some("nvd-mcp sync"),
            Self::Matches => Some("nvd-mcp sync --matches"),
            Self::History => None,
        }
    }

    /// Returns `template` with the table's name in place of each `$`.
    pub(super) fn sql(self, template: &'static str) -> String {
        template.replace('$', self.name())
    }
}
