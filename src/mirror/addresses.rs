//! Which address each download came from, so that it is never served as another's.
//!
//! Imported data belongs to no address, and is always used. So is what a mirror of format 1 or 2 holds, until its
//! next download. OSV's archives of several addresses lie side by side. The other sources have one address each, and
//! are hidden from a reader whose settings name another.

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::{Edition, Feed, Holding, State, Table, terms};
use crate::{
    host::{
        config::{Config, Setting},
        store::StoreError,
    },
    text::words::distinct,
};

/// Those that this process's settings name.
#[derive(Debug, Clone, Default)]
pub struct Addresses {
    pub api: String,
    pub feeds: String,
    pub kev: String,
    pub epss: String,
    pub osv: String,
}

impl Addresses {
    pub fn of(config: &Config) -> Self {
        Self {
            api: config.base_url.as_str().to_owned(),
            feeds: config.feeds_url.as_str().to_owned(),
            kev: config.kev_url.as_str().to_owned(),
            epss: config.epss_url.as_str().to_owned(),
            osv: config.osv_url.as_str().to_owned(),
        }
    }
}

/// Where the data of one load comes from. A download may bring only its own kind of data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Import,
    Feeds(Table),
    Api(Table),
    Kev,
    Epss,
    Osv,
}

/// Where a table's downloaded records came from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TableAddresses {
    pub feeds: Option<String>,
    pub api: Option<String>,
}

/// An address that data came from, and the setting that names another now.
type Mismatch = (Setting, String);

fn mismatch(setting: Setting, held: Option<&String>, current: &str) -> Option<Mismatch> {
    held.filter(|held| *held != current)
        .map(|held| (setting, held.clone()))
}

/// `what` lists the data, and `replacing` is the command that downloads it from the current addresses.
fn notice(what: &[String], mismatches: Vec<Mismatch>, replacing: &str) -> Option<String> {
    let settings = distinct(
        mismatches
            .into_iter()
            .map(|(setting, address)| format!("{}={address}", setting.name())),
    );
    (!settings.is_empty()).then(|| {
        format!(
            "The mirror's {} came from another address than the settings name now, and are not used. To use them, \
             set {}. To download them from the current address, run `{replacing}`.",
            what.join(", "),
            settings.join(" and ")
        )
    })
}

impl Edition {
    pub fn is_from_elsewhere(&self, current: &str) -> bool {
        self.address
            .as_ref()
            .is_some_and(|address| address != current)
    }
}

impl State {
    fn mismatches(&self, table: Table) -> Vec<Mismatch> {
        let Some(held) = self.table_addresses.get(&table) else {
            return Vec::new();
        };
        let feeds = mismatch(
            Setting::NvdFeedsUrl,
            held.feeds.as_ref(),
            &self.addresses.feeds,
        );
        let api = mismatch(Setting::NvdBaseUrl, held.api.as_ref(), &self.addresses.api);
        feeds.into_iter().chain(api).collect()
    }

    pub fn is_from_elsewhere(&self, table: Table) -> bool {
        !self.mismatches(table).is_empty()
    }

    /// What is the matter, and the remedy, if the table was downloaded from another address.
    pub fn notice_of_table(&self, table: Table) -> Option<String> {
        notice(
            &[table.noun().to_owned()],
            self.mismatches(table),
            "nvd-mcp sync --full",
        )
    }

    /// The same for all that a reader does not see.
    pub fn notices_of_unused(&self) -> Vec<String> {
        let unused = self
            .other_archives
            .iter()
            .filter(|(name, _)| !self.archives.contains_key(name));
        let what = distinct(unused.clone().map(|(name, _)| format!("{name} advisories")));
        let mismatches = unused.filter_map(|(_, held)| {
            mismatch(
                Setting::OsvBaseUrl,
                held.address.as_ref(),
                &self.addresses.osv,
            )
        });
        self.hidden
            .clone()
            .into_iter()
            .chain(notice(&what, mismatches.collect(), "nvd-mcp sync"))
            .collect()
    }

    pub(super) fn forget_wholeness(&mut self, table: Table) {
        self.tables.entry(table).or_default().whole = None;
        self.feeds
            .retain(|name, _| !Feed::is_named_for(name, table));
    }

    /// Makes this a reader's state, which must never be stored.
    pub(super) fn hide_other_addresses(
        &mut self,
        connection: &Connection,
    ) -> Result<(), StoreError> {
        let mut what = Vec::new();
        let mut mismatches = Vec::new();
        for table in Table::ALL {
            if self.is_from_elsewhere(table) {
                what.push(table.noun().to_owned());
                mismatches.extend(self.mismatches(table));
                self.forget_wholeness(table);
                let records = terms::imported(connection, table)?.len();
                self.tables.insert(
                    table,
                    Holding {
                        records,
                        ..self.holding(table)
                    },
                );
            }
        }
        let replacing = if what.is_empty() {
            "nvd-mcp sync"
        } else {
            "nvd-mcp sync --full"
        };
        for (noun, setting, edition, current) in [
            (
                "KEV entries",
                Setting::KevUrl,
                &mut self.kev,
                &self.addresses.kev,
            ),
            (
                "EPSS scores",
                Setting::EpssUrl,
                &mut self.epss,
                &self.addresses.epss,
            ),
        ] {
            if let Some(hidden) = edition.take_if(|edition| edition.is_from_elsewhere(current)) {
                what.push(noun.to_owned());
                mismatches.extend(hidden.address.map(|address| (setting, address)));
            }
        }
        self.hidden = notice(&what, mismatches, replacing);
        Ok(())
    }
}
