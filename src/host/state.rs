//! Opens the state file, which holds what cannot be downloaded again. Unlike the cache and the
//! mirror, it is never set aside or started afresh. Every function here blocks on the disk.

mod revocations;

use std::{path::PathBuf, time::Duration};

use rusqlite::Connection;
use thiserror::Error;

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
        include_str!("../../migrations/state/003_watch.sql"),
    ],
    readable_from: 3,
};
const BUSY_TIMEOUT: Duration = Duration::from_secs(15);

/// Why work on the state file failed.
#[derive(Debug, Error)]
pub enum StateFileError {
    #[error("There is no data directory to keep this in. Set DATA_DIRECTORY.")]
    NoDataDirectory,
    #[error(
        "{} cannot be used: {source}. It was left as it is. {}.",
        .path.display(),
        remedy_for(.source)
    )]
    Unusable { path: PathBuf, source: StoreError },
    #[error("{key_name} is revoked, but restoring a backup would undo that: {source}.")]
    RevocationNotRecorded {
        key_name: String,
        source: StoreError,
    },
}

fn remedy_for(error: &StoreError) -> &'static str {
    if error.is_corruption() {
        "Restore it from a backup, or move it away to start with nothing"
    } else {
        "Check DATA_DIRECTORY, its owner and its disk"
    }
}

/// A connection to the state file that is made on first use, and again if the file is replaced.
pub struct StateFile {
    /// This is `None` if there is no data directory.
    store: Option<Store>,
    open: Option<OpenFile>,
}

struct OpenFile {
    connection: Connection,
    /// The file's [`identity`] when it was opened.
    identity: Option<u64>,
}

impl StateFile {
    /// Refers to the state file that the settings name, without opening it.
    pub fn new(config: &Config) -> Self {
        Self::at(config.paths.state.as_ref(), config)
    }

    /// Refers to the state file at `path`, without opening it.
    pub fn at(path: Option<&PathBuf>, config: &Config) -> Self {
        let store = path.map(|path| Store {
            format: &FORMAT,
            path: path.clone(),
            was_named: true,
            urls: config.urls(),
            busy_timeout: BUSY_TIMEOUT,
        });
        Self { store, open: None }
    }

    /// Says where the file is, for use in a message.
    pub fn place(&self) -> String {
        match &self.store {
            Some(store) => store.path.display().to_string(),
            None => "the data directory".to_owned(),
        }
    }

    /// Runs `job` if the file exists. Otherwise it returns the default, and creates no file.
    pub fn read<T: Default>(
        &mut self,
        job: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StateFileError> {
        if let Some(store) = &self.store
            && let Ok(false) = store.path.try_exists()
        {
            return Ok(T::default());
        }
        self.run(job)
    }

    /// Runs `job`, and then moves its changes from the write-ahead log into the file itself, so
    /// that a copy of the file alone has them too.
    pub fn write<T>(
        &mut self,
        job: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StateFileError> {
        self.run(|connection| {
            let value = job(connection)?;
            checkpoint_log(connection);
            Ok(value)
        })
    }

    /// Runs `job` on the file, which is created if it does not exist.
    pub fn run<T>(
        &mut self,
        job: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StateFileError> {
        let store = self.store.as_ref().ok_or(StateFileError::NoDataDirectory)?;
        let unusable = |source| StateFileError::Unusable {
            path: store.path.clone(),
            source,
        };
        // A connection to a file that has since been replaced is closed before the next is made.
        let current = self
            .open
            .take()
            .filter(|file| identity(&file.connection) == file.identity);
        let file = match current {
            Some(file) => file,
            None => open(store).map_err(unusable)?,
        };
        let file = self.open.insert(file);
        job(&mut file.connection).map_err(|error| unusable(error.into()))
    }

    /// Revokes the access key with this name, in the file and in any backup that is later restored
    /// in its place.
    pub fn revoke_key(&mut self, name: &str) -> Result<(), StateFileError> {
        self.write(|connection| revocations::revoke(connection, name))?;
        let store = self.store.as_ref().ok_or(StateFileError::NoDataDirectory)?;
        let path = store.path.clone();
        let recorded = self.run(|connection| Ok(revocations::reconcile(connection, &path)))?;
        recorded.map_err(|source| StateFileError::RevocationNotRecorded {
            key_name: name.to_owned(),
            source,
        })
    }
}

/// Opens the file, and applies the revocations that a restored backup would lack.
fn open(store: &Store) -> Result<OpenFile, StoreError> {
    let connection = store.open_irreplaceable()?;
    revocations::reconcile(&connection, &store.path)?;
    Ok(OpenFile {
        identity: identity(&connection),
        connection,
    })
}

/// Moves the changes in the write-ahead log into the file itself.
pub fn checkpoint_log(connection: &Connection) {
    // If this fails, the changes are still safe in the log.
    let _ = connection.execute_batch("PRAGMA wal_checkpoint(FULL)");
}

/// Returns a database in memory with the state file's tables, to be read where there is no file.
pub fn empty() -> rusqlite::Result<Connection> {
    let connection = Connection::open_in_memory()?;
    for migration in FORMAT.migrations {
        connection.execute_batch(migration)?;
    }
    Ok(connection)
}
