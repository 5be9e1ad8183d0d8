//! Keeps cache entries on disk, and turns every fault of that disk into a warning. Every method
//! here blocks.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use nvd_mcp_arguments::Moment;
use zstd::bulk::Decompressor;

use super::{
    CacheEntry, CacheWrite,
    database::{self, Database, Limits, StoredEntry},
};
use crate::{
    host::{
        config::{Config, Setting},
        store::{Store, StoreError},
    },
    model::age::is_in_future,
};

/// After a fault the disk is left alone this long, so that waiting calls do not each sit it out.
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(2);

/// The cache file, which is opened on first use and again after it was found corrupt.
pub struct Disk {
    store: Store,
    /// The address of the API whose replies this process caches.
    base_url: String,
    database: Option<Database>,
    decompressor: Decompressor<'static>,
    limits: Limits,
    /// Reads and writes are paused apart, so that a full disk still serves what it has.
    read_fault: Option<Fault>,
    write_fault: Option<Fault>,
}

/// The latest failure of one kind of access.
struct Fault {
    paused_until: Instant,
    warning: String,
}

#[derive(Clone, Copy)]
enum Access {
    Read,
    Write,
}

/// Whether to check the whole file when it is opened.
#[derive(Clone, Copy)]
enum Integrity {
    Assume,
    Verify,
}

impl Disk {
    /// Returns `None` if the settings give no place for a cache file.
    pub fn new(config: &Config) -> Option<Self> {
        let store = Store {
            format: &database::FORMAT,
            path: config.paths.cache.clone()?,
            was_named: config.paths.cache_was_named,
            urls: config.urls(),
            busy_timeout: config.millis(Setting::SqliteBusyTimeoutMs),
        };
        Some(Self {
            store,
            base_url: config.url(Setting::NvdBaseUrl).as_str().to_owned(),
            database: None,
            decompressor: Decompressor::default(),
            limits: Limits::new(config),
            read_fault: None,
            write_fault: None,
        })
    }

    /// Returns the entry under each key, in the order of `keys`. After a fault the list is empty.
    pub fn read(
        &mut self,
        keys: &[String],
        warnings: &mut Vec<String>,
    ) -> Vec<Option<Arc<CacheEntry>>> {
        let rows: Option<Vec<_>> = self.with_database(Access::Read, warnings, |database| {
            keys.iter().map(|key| database.select(key)).collect()
        });
        rows.unwrap_or_default()
            .into_iter()
            .map(|row| self.decode(row?, warnings))
            .collect()
    }

    fn decode(&mut self, row: StoredEntry, warnings: &mut Vec<String>) -> Option<Arc<CacheEntry>> {
        let Some(page) = database::decompress(&row.body, &mut self.decompressor) else {
            warnings.push("A corrupt entry in the cache was ignored.".to_owned());
            return None;
        };
        // An entry written under a wrong clock has an unknown age, and must not pass for a new one.
        let fetched_at = if is_in_future(row.fetched_at) {
            Moment::default()
        } else {
            row.fetched_at
        };
        Some(Arc::new(CacheEntry { page, fetched_at }))
    }

    /// Writes entries, and warns of any that is too large to keep.
    pub fn write(&mut self, puts: &[CacheWrite], warnings: &mut Vec<String>) {
        let limits = self.limits;
        let written = self.with_database(Access::Write, warnings, |database| {
            database.insert(puts, limits)
        });
        if written.is_some_and(|count| count < puts.len()) {
            warnings.push(format!(
                "Part of this answer is over {} and was not cached on disk.",
                Setting::CacheMaxEntryBytes.name()
            ));
        }
    }

    /// Runs `job`, and once more on a checked or new file if it meets corruption. If it fails, this
    /// adds a warning, pauses that kind of access, and returns `None`.
    fn with_database<T>(
        &mut self,
        access: Access,
        warnings: &mut Vec<String>,
        job: impl Fn(&mut Database) -> Result<T, StoreError>,
    ) -> Option<T> {
        if let Some(fault) = self.fault(access)
            && Instant::now() < fault.paused_until
        {
            warnings.push(fault.warning.clone());
            return None;
        }
        let mut outcome = self.database(Integrity::Assume, warnings).and_then(&job);
        if outcome.as_ref().is_err_and(StoreError::is_corruption) {
            self.database = None;
            // The file is checked under its lock, as another process may have rebuilt it already.
            outcome = self.database(Integrity::Verify, warnings).and_then(&job);
        }
        match outcome {
            Ok(value) => Some(value),
            Err(error) => {
                warnings.push(self.record_fault(access, &error));
                None
            }
        }
    }

    fn fault(&mut self, access: Access) -> &mut Option<Fault> {
        match access {
            Access::Read => &mut self.read_fault,
            Access::Write => &mut self.write_fault,
        }
    }

    /// Pauses one kind of access, logs the error unless it repeats the last, and returns a warning.
    fn record_fault(&mut self, access: Access, error: &StoreError) -> String {
        let warning = format!(
            "The cache at {} cannot be used ({error}), so answers are not being kept. Check its \
             space, permissions and locks.",
            self.store.path.display()
        );
        let earlier = self.fault(access).replace(Fault {
            paused_until: Instant::now() + PAUSE_AFTER_FAULT,
            warning: warning.clone(),
        });
        if earlier.is_none_or(|earlier| earlier.warning != warning) {
            tracing::warn!(name: "cache_fault", "{warning}");
        }
        warning
    }

    /// Returns the open file, and opens it first if need be.
    fn database(
        &mut self,
        integrity: Integrity,
        warnings: &mut Vec<String>,
    ) -> Result<&mut Database, StoreError> {
        let database = match self.database.take() {
            Some(database) => database,
            None => self.open(integrity, warnings)?,
        };
        Ok(self.database.insert(database))
    }

    fn open(
        &self,
        integrity: Integrity,
        warnings: &mut Vec<String>,
    ) -> Result<Database, StoreError> {
        let mut notices = Vec::new();
        let opened = match integrity {
            Integrity::Assume => self.store.open(|_| Ok(()), &mut notices),
            Integrity::Verify => self.store.open(database::verify, &mut notices),
        };
        for notice in notices {
            tracing::warn!(name: "cache_moved", "{notice}");
            warnings.push(notice);
        }
        Ok(Database::new(opened?.connection, &self.base_url)?)
    }
}
