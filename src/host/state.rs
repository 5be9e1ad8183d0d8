//! The file of what cannot be downloaded again. Unlike the cache and the mirror, it is never set
//! aside or started afresh. All of it blocks.

pub mod revocations;

use std::{path::PathBuf, time::Duration};

use rusqlite::Connection;

use crate::host::{
    config::Config,
    store::{Format, Store, StoreError, identity},
};

const FORMAT: Format = Format {
    noun: "state file",
    application_id: u32::from_be_bytes(*b"NVDs"),
    layout: "",
    migrations: &[
        include_str!("../../migrations/state/001_keys.sql"),
        include_str!("../../migrations/state/002_portfolio.sql"),
    ],
    readable_from: 2,
};
const BUSY_TIMEOUT: Duration = Duration::from_secs(15);

/// A connection that is made on first use, and again if the file is replaced.
pub struct StateFile {
    store: Option<Store>,
    open: Option<(Connection, Option<u64>)>,
}

impl StateFile {
    pub fn new(config: &Config) -> Self {
        Self::at(config.places.state.as_ref(), config)
    }

    pub fn at(path: Option<&PathBuf>, config: &Config) -> Self {
        let store = |path: &PathBuf| Store {
            format: &FORMAT,
            path: path.clone(),
            was_named: true,
            urls: config.urls(),
            busy_timeout: BUSY_TIMEOUT,
        };
        Self {
            store: path.map(store),
            open: None,
        }
    }

    pub fn place(&self) -> String {
        self.store
            .as_ref()
            .map_or("the data directory".to_owned(), |store| {
                store.path.display().to_string()
            })
    }

    /// Gives the default if there is no file yet, and makes none.
    pub fn read<T: Default>(
        &mut self,
        job: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, String> {
        match &self.store {
            Some(store) if store.path.try_exists().is_ok_and(|exists| !exists) => Ok(T::default()),
            _ => self.run(job),
        }
    }

    /// Afterwards the change is in the file itself, so that a copy without its log has it too.
    pub fn write<T>(
        &mut self,
        job: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, String> {
        self.run(|state| job(state).inspect(|_| empty_log(state)))
    }

    /// Ends the key of that name, in the file and in any backup that is restored in its place.
    pub fn revoke_key(&mut self, name: &str) -> Result<(), String> {
        self.write(|state| crate::team::keys::revoke(state, name))?;
        let path = self
            .store
            .as_ref()
            .map(|store| store.path.clone())
            .unwrap_or_default();
        let noted = self.run(|state| Ok(revocations::reconcile(state, &path)))?;
        noted.map_err(|error| {
            format!("{name} is revoked, but restoring a backup would undo that: {error}.")
        })
    }

    pub fn run<T>(
        &mut self,
        job: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, String> {
        let store = self
            .store
            .as_ref()
            .ok_or("There is no data directory to keep this in. Set DATA_DIRECTORY.")?;
        let explain = |error: StoreError| {
            let remedy = match error.is_corruption() {
                true => "Restore it from a backup, or move it away to start with nothing",
                false => "Check DATA_DIRECTORY, its owner and its disk",
            };
            format!(
                "{} cannot be used: {error}. It was left as it is. {remedy}.",
                store.path.display()
            )
        };
        let (connection, _) = match self
            .open
            .take()
            .filter(|(connection, opened)| identity(connection) == *opened)
        {
            Some(current) => self.open.insert(current),
            None => {
                let connection = store.open_irreplaceable().map_err(explain)?;
                revocations::reconcile(&connection, &store.path).map_err(explain)?;
                let opened = identity(&connection);
                self.open.insert((connection, opened))
            }
        };
        job(connection).map_err(|error| explain(error.into()))
    }
}

/// If this fails, the change is still safe in the log.
pub fn empty_log(state: &Connection) {
    let _ = state.execute_batch("PRAGMA wal_checkpoint(FULL)");
}

/// In memory, for reading where there is no file.
pub fn empty() -> rusqlite::Result<Connection> {
    let connection = Connection::open_in_memory()?;
    FORMAT
        .migrations
        .iter()
        .try_for_each(|sql| connection.execute_batch(sql))
        .map(|()| connection)
}
