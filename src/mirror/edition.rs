//! Which release the mirror has of a source that is one file, and how current it is.

use nvd_mcp_arguments::{DAY_MS, Moment};
use serde::{Deserialize, Serialize};

use crate::model::age::is_in_future;

/// CISA adds nothing in some weeks, so a release counts as old only after this long.
const MAX_AGE_MS: i64 = 14 * DAY_MS;

/// The stored release of a source that is one file, such as the KEV catalog.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edition {
    pub records: u64,
    pub released: Moment,
    pub etag: Option<String>,
    /// When the publisher last confirmed that it had nothing newer. An import confirms nothing.
    #[serde(default)]
    pub confirmed_at: Option<Moment>,
    /// The address that it was downloaded from, or `None` if it was imported.
    #[serde(default)]
    pub address: Option<String>,
    /// Whether the catalog lacks so many of the CVEs that NVD marks as exploited that it must be an
    /// extract.
    #[serde(default)]
    pub is_extract: bool,
}

impl Edition {
    /// Describes a release that has just been stored, and that no download has confirmed yet.
    pub(super) fn new(records: u64, released: Moment, address: Option<String>) -> Self {
        Self {
            records,
            released,
            etag: None,
            confirmed_at: None,
            address,
            is_extract: false,
        }
    }

    /// Returns whether the release is more than two weeks old, or of unknown age.
    pub fn is_old(&self) -> bool {
        is_in_future(self.released) || Moment::now().since(self.released) > MAX_AGE_MS
    }

    /// Returns a warning if the release is old. `name` is what the warning calls the data.
    pub fn notice_if_old(&self, name: &str) -> Option<String> {
        self.is_old().then(|| {
            let day = self.released.day();
            format!(
                "The mirror's {name} data is from {day}, so later changes may be missing. Sync or \
                 import it again."
            )
        })
    }

    /// Returns the time up to which nothing is missing from the release.
    ///
    /// A publisher that has long had nothing newer is more likely a copy that nobody updates, so
    /// its confirmation counts only while the release is not old.
    pub fn current_until(&self) -> Moment {
        match self.confirmed_at {
            Some(confirmed_at) if !self.is_old() && !is_in_future(confirmed_at) => {
                confirmed_at.max(self.released)
            }
            _ => self.released,
        }
    }

    /// Returns whether the release was downloaded from an address other than `current_address`.
    pub fn is_from_elsewhere(&self, current_address: &str) -> bool {
        self.address
            .as_ref()
            .is_some_and(|address| address != current_address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each time is given in days from now.
    #[track_caller]
    fn check(released: i64, confirmed: i64, expected_current_until: i64) {
        let now = Moment::now();
        let day = |days: i64| now.plus(days * DAY_MS);
        let mut edition = Edition::new(1, day(released), None);
        edition.confirmed_at = Some(day(confirmed));
        assert_eq!(edition.current_until(), day(expected_current_until));
    }

    #[test]
    fn a_confirmation_extends_a_recent_release() {
        check(-10, -1, -1);
    }

    #[test]
    fn a_confirmation_counts_neither_for_an_old_release_nor_from_the_future() {
        check(-20, -1, -20);
        check(-10, 5, -10);
    }
}
