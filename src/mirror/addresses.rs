//! Tracks which address each download came from, so that it is never served as another's.
//!
//! Imported data belongs to no address, and is always used. The same holds for what a mirror of
//! format 1 or 2 has, until its next download. OSV's archives of several addresses lie side by
//! side. The other sources have one address each, and are hidden from a reader whose settings name
//! another.

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{Edition, State, Table, terms};
use crate::{
    host::{
        config::{Config, Setting},
        store::StoreError,
    },
    model::Catalog,
    text::words::distinct,
};

const SYNC_COMMAND: &str = "nvd-mcp sync";
const FULL_SYNC_COMMAND: &str = "nvd-mcp sync --full";

/// The addresses that this process's settings name.
#[derive(Debug, Clone, Default)]
pub struct Addresses {
    pub api: String,
    pub feeds: String,
    pub kev: String,
    pub epss: String,
    pub osv: String,
    /// These are indexed by [`Catalog`].
    catalogs: [String; Catalog::VARIANTS.len()],
}

impl Addresses {
    pub fn of(config: &Config) -> Self {
        Self {
            api: config.url(Setting::NvdBaseUrl).as_str().to_owned(),
            feeds: config.url(Setting::NvdFeedsUrl).as_str().to_owned(),
            kev: config.url(Setting::KevUrl).as_str().to_owned(),
            epss: config.url(Setting::EpssUrl).as_str().to_owned(),
            osv: config.url(Setting::OsvBaseUrl).as_str().to_owned(),
            catalogs: std::array::from_fn(|position| {
                let setting = Catalog::VARIANTS[position].url_setting();
                config.url(setting).as_str().to_owned()
            }),
        }
    }

    pub fn catalog(&self, catalog: Catalog) -> &str {
        &self.catalogs[catalog as usize]
    }
}

/// Where the data of one load comes from. A download may bring only its own kind of data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The data belongs to no address, and may be of any kind.
    Import,
    /// The data is NVD's bulk files for this table.
    Feeds(Table),
    /// The data is pages of NVD's API for this table.
    Api(Table),
    Kev,
    Epss,
    Osv,
    Catalog(Catalog),
}

/// The addresses that a table's downloaded records came from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TableAddresses {
    pub feeds: Option<String>,
    pub api: Option<String>,
}

/// A setting that names another address now than the one that some data came from.
struct Mismatch {
    setting: Setting,
    stored_address: String,
}

impl Mismatch {
    /// Returns the mismatch, if data has a `stored` address and `setting` now has another value.
    fn find(setting: Setting, stored: Option<&str>, current: &str) -> Option<Self> {
        let stored = stored?;
        (stored != current).then(|| Self {
            setting,
            stored_address: stored.to_owned(),
        })
    }
}

/// Returns the notice that some data is not used, or `None` if there are no mismatches. `nouns`
/// name the data, and `command` downloads it from the current addresses.
fn unused_data_notice(nouns: &[String], mismatches: &[Mismatch], command: &str) -> Option<String> {
    if mismatches.is_empty() {
        return None;
    }
    let assignments = mismatches
        .iter()
        .map(|mismatch| format!("{}={}", mismatch.setting.name(), mismatch.stored_address));
    Some(format!(
        "The mirror's {} came from another address than the settings name now, and are not used. \
         To use them, set {}. To download them from the current address, run `{command}`.",
        nouns.join(", "),
        distinct(assignments).join(" and ")
    ))
}

impl State {
    /// Returns the addresses that the settings name, which decide what a reader sees, as one text.
    pub fn addresses_in_use(&self) -> String {
        let Addresses {
            api,
            feeds,
            kev,
            epss,
            osv,
            catalogs,
        } = &self.addresses;
        let of_records = [api, feeds, kev, epss, osv].map(String::as_str).join(" ");
        format!("{of_records} {}", catalogs.join(" "))
    }

    /// Returns whether the table's downloads came from another address than the settings name.
    pub fn is_from_elsewhere(&self, table: Table) -> bool {
        !self.table_mismatches(table).is_empty()
    }

    /// Returns a notice with the remedy, if the table was downloaded from another address.
    pub fn notice_if_from_elsewhere(&self, table: Table) -> Option<String> {
        let nouns = [table.noun().to_owned()];
        unused_data_notice(&nouns, &self.table_mismatches(table), FULL_SYNC_COMMAND)
    }

    /// Returns notices about all the data that a reader does not see because it was downloaded from
    /// another address.
    pub fn notices_of_unused(&self) -> Vec<String> {
        let mut nouns = Vec::new();
        let mut mismatches = Vec::new();
        for (ecosystem, archive) in &self.other_archives {
            if !self.archives.contains_key(ecosystem) {
                nouns.push(format!("{ecosystem} advisories"));
                let stored = archive.address.as_deref();
                mismatches.extend(Mismatch::find(
                    Setting::OsvBaseUrl,
                    stored,
                    &self.addresses.osv,
                ));
            }
        }
        let mut notices = Vec::from_iter(self.hidden_data_notice.clone());
        notices.extend(unused_data_notice(
            &distinct(nouns),
            &mismatches,
            SYNC_COMMAND,
        ));
        notices
    }

    /// Takes the data of other addresses out of the state, and leaves a notice in its place. The
    /// result is a reader's state, which must never be stored.
    pub(super) fn hide_other_addresses(
        &mut self,
        connection: &Connection,
    ) -> Result<(), StoreError> {
        let mut nouns = Vec::new();
        let mut mismatches = Vec::new();
        let mut command = SYNC_COMMAND;
        for table in Table::ALL {
            if self.is_from_elsewhere(table) {
                nouns.push(table.noun().to_owned());
                mismatches.extend(self.table_mismatches(table));
                command = FULL_SYNC_COMMAND;
                self.forget_completeness(table);
                let imported = terms::imported(connection, table)?;
                self.tables.entry(table).or_default().records = imported.len();
            }
        }
        let mut hide = |noun: &str, setting, edition: &mut Option<Edition>, current: &str| {
            let stored = edition
                .as_ref()
                .and_then(|edition| edition.address.as_deref());
            if let Some(mismatch) = Mismatch::find(setting, stored, current) {
                nouns.push(noun.to_owned());
                mismatches.push(mismatch);
                *edition = None;
            }
        };
        let current = &self.addresses;
        hide("KEV entries", Setting::KevUrl, &mut self.kev, &current.kev);
        hide(
            "EPSS scores",
            Setting::EpssUrl,
            &mut self.epss,
            &current.epss,
        );
        for &catalog in Catalog::VARIANTS {
            hide(
                &format!("{} entries", catalog.title()),
                catalog.url_setting(),
                &mut self.catalogs[catalog],
                current.catalog(catalog),
            );
        }
        self.hidden_data_notice = unused_data_notice(&nouns, &mismatches, command);
        Ok(())
    }

    fn table_mismatches(&self, table: Table) -> Vec<Mismatch> {
        let Some(stored) = self.table_addresses.get(&table) else {
            return Vec::new();
        };
        let current = &self.addresses;
        let feeds = Mismatch::find(
            Setting::NvdFeedsUrl,
            stored.feeds.as_deref(),
            &current.feeds,
        );
        let api = Mismatch::find(Setting::NvdBaseUrl, stored.api.as_deref(), &current.api);
        feeds.into_iter().chain(api).collect()
    }
}
