//! The table of downloadable sources, which `sync`, `import`, `export`, `doctor` and `nvd_status`
//! all go through.
//!
//! A new source needs a file like `providers/epss.rs`, a line in [`PROVIDERS`], a setting in the
//! spec whose name ends in `_URL`, and its storage in the mirror.

mod catalog;
mod eol;
pub(super) mod epss;
mod exploit_index;
mod exploitdb;
pub(super) mod kev;
mod metasploit;
mod nuclei;
pub(super) mod nvd;
pub(super) mod osv;

use std::io::Read;

use nvd_mcp_arguments::Moment;
pub use osv::{Fetched, fetch_advisories};
use strum::VariantArray;

use super::{export::Exporter, import::Head, sync::Syncer};
use crate::{
    host::{
        config::{Config, Setting},
        store::StoreError,
    },
    mirror::{Edition, Intake, LoadError, State},
    model::Catalog,
};

/// Every source, in the order in which they are synced and listed.
pub static PROVIDERS: &[&Provider] = &[
    &nvd::PROVIDER,
    &kev::PROVIDER,
    &epss::PROVIDER,
    &osv::PROVIDER,
    &exploitdb::PROVIDER,
    &metasploit::PROVIDER,
    &nuclei::PROVIDER,
    &eol::PROVIDER,
];

/// One source of downloadable data.
pub struct Provider {
    /// The source's name in messages. No two sources have the same one.
    pub name: &'static str,
    /// The setting that says where the source is.
    pub url_setting: Setting,
    /// The setting that says where the publisher keeps another copy of a source that is one file.
    pub(super) fallback_setting: Option<Setting>,
    /// Turns the first setting's value into the URL of a file that `doctor` asks for.
    pub probe_url: fn(&str) -> String,
    /// How `import` and `sync` recognise and load the source's files.
    pub(super) format: FileFormat,
    /// Downloads what has changed. It reports a failure of the source through
    /// [`Syncer::record_outcome`], and fails only if no other source could succeed either.
    pub(super) sync: fn(&mut Syncer) -> Result<(), LoadError>,
    /// For a source that scans download by themselves to rate their findings, this finds its edition.
    pub(super) edition_for_scans: Option<fn(&State) -> Option<&Edition>>,
    /// Writes the mirror's copy as files that `import` reads.
    pub(super) export: fn(&Exporter) -> Result<(), StoreError>,
    /// Whether a team server sends all of that export whenever the source has changed. NVD's records
    /// and OSV's advisories are sent one by one instead.
    pub(super) is_bundled_whole: bool,
    /// Lists what the mirror holds of the source, for `nvd_status`.
    pub datasets: fn(&State) -> Vec<Dataset>,
    /// Says how new the mirror's copy is and whether that is too old, for `doctor`.
    pub freshness: fn(&State, &Config) -> Vec<Freshness>,
}

impl Provider {
    /// Returns the catalog that the source fills, if it is one that answers can do without.
    pub fn catalog(&self) -> Option<Catalog> {
        let mut catalogs = Catalog::VARIANTS.iter().copied();
        catalogs.find(|catalog| catalog.title() == self.name)
    }

    /// Returns whether the user does without this source.
    pub fn is_skipped(&self, config: &Config) -> bool {
        self.catalog()
            .is_some_and(|catalog| config.skipped_catalogs.contains(&catalog))
    }

    /// Returns the URL to turn to when the source's own fails. A user who has named an address has
    /// chosen where requests go, so the default one is then not used.
    pub fn fallback_url<'a>(&self, config: &'a Config) -> Option<&'a str> {
        let setting = self.fallback_setting?;
        self.may_use(setting, |setting| config.is_set(setting))
            .then(|| config.url(setting).as_str())
    }

    fn may_use(&self, fallback_setting: Setting, is_set: impl Fn(Setting) -> bool) -> bool {
        is_set(fallback_setting) || !is_set(self.url_setting)
    }
}

/// How a text is recognised as a source's and loaded, once it has been unpacked and decoded.
pub(super) enum FileFormat {
    /// JSON objects that `import::json` tells apart by their keys. These sources share one pass
    /// over the text, because a file may mix their objects.
    SharedJson,
    /// A format with a reader of its own, which is asked before the shared one.
    Own {
        /// Tells from the start of a text whether it is this source's. It is called for every
        /// member of an archive, so it has to say no quickly.
        recognises: fn(&Head) -> bool,
        /// Reads the whole text, from its first byte, and hands its data to the mirror.
        load: fn(&Head, &mut dyn Read, &mut Intake) -> Result<(), LoadError>,
    },
}

/// One part of a source in the mirror, such as a table or an ecosystem's advisories.
pub struct Dataset {
    /// The name that `nvd_status` lists it under.
    pub name: String,
    pub records: u64,
    /// Whether the mirror has everything that the publisher had at `as_of`.
    pub is_complete: bool,
    /// The time of the data, or `None` if none is loaded.
    pub as_of: Option<Moment>,
    /// The years whose feeds are lacking, if only a part of the CVEs is loaded.
    pub missing_years: Option<Vec<u16>>,
}

impl Dataset {
    /// Describes a source that is published as one file. `edition` is `None` if it is not loaded.
    fn of_edition(name: &str, edition: Option<&Edition>) -> Self {
        Self {
            name: name.to_owned(),
            records: edition.map_or(0, |edition| edition.records),
            is_complete: edition.is_some_and(|edition| !edition.is_extract),
            as_of: edition.map(|edition| edition.released),
            missing_years: None,
        }
    }
}

/// How current one part of a source is.
pub enum Freshness {
    Loaded {
        /// What is loaded, such as "KEV" or "12 CVEs".
        label: String,
        as_of: Moment,
        is_old: bool,
        /// Whether a scan downloads it again by itself once it is old.
        is_refreshed_by_scans: bool,
    },
    NotLoaded,
    /// The mirror has only this many CVEs, which may be none, so it has no date.
    IncompleteCves {
        records: u64,
    },
}

impl Freshness {
    /// Judges a source that is published as one file. `edition` is `None` if it is not loaded.
    fn of_edition(name: &str, edition: Option<&Edition>) -> Self {
        match edition {
            Some(edition) => Self::Loaded {
                label: name.to_owned(),
                as_of: edition.released,
                is_old: edition.is_old(),
                is_refreshed_by_scans: false,
            },
            None => Self::NotLoaded,
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn kevs_default_copy_is_used_only_with_its_default_address() {
        for (set, expected) in [
            (&[][..], true),
            (&["KEV_URL"], false),
            (&["KEV_URL", "KEV_FALLBACK_URL"], true),
        ] {
            let is_set = |setting: Setting| set.contains(&setting.name());
            assert_eq!(
                kev::PROVIDER.may_use(Setting::KevFallbackUrl, is_set),
                expected
            );
        }
    }

    #[test]
    fn each_source_has_a_name_and_a_url_setting_of_its_own() {
        assert!(PROVIDERS.iter().map(|provider| provider.name).all_unique());
        let mut settings = PROVIDERS.iter().map(|provider| provider.url_setting.name());
        assert!(settings.clone().all_unique());
        assert!(settings.all(|name| name.ends_with("_URL")));
    }
}
