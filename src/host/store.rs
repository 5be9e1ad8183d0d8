//! Opens and migrates a SQLite file, without ever altering one that belongs to another program or
//! release. Every function here blocks on the disk.

mod error;
mod header;
mod sharing;

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

pub use error::StoreError;
use header::Header;
pub use header::identity;
use nvd_mcp_arguments::Moment;
use rusqlite::{Connection, TransactionBehavior, config::DbConfig};

use crate::host::{locks::locked_file, secret_file};

const LOCK_SUFFIX: &str = ".nvd-mcp-lock";
/// SQLite keeps files with these suffixes beside a database.
const JOURNAL_SUFFIXES: [&str; 3] = ["-wal", "-shm", "-journal"];
const PATHS_TO_TRY: usize = 4;
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// A kind of database file, such as the cache or the mirror.
pub struct Format {
    /// What messages call such a file.
    pub noun: &'static str,
    /// The number in the header that marks such a file as this program's.
    pub application_id: u32,
    /// The pragmas that must come before the first table.
    pub layout: &'static str,
    /// The SQL that builds the tables. Only append to it: a file's `user_version` counts how many
    /// migrations it has had.
    pub migrations: &'static [&'static str],
    /// A file that has had this many migrations is read as it is, so that reading needs no right to
    /// write.
    pub readable_from: usize,
}

/// A database file that can be opened.
#[derive(Clone)]
pub struct Store {
    pub format: &'static Format,
    pub path: PathBuf,
    /// Whether the user chose the path, so that a file there may be anything.
    pub was_named: bool,
    /// The addresses that the settings name. A file whose `origin` table has another is not used.
    pub urls: Vec<String>,
    /// How long a statement waits for another process's write.
    pub busy_timeout: Duration,
}

/// The result of [`Store::open`].
pub struct OpenedStore {
    pub connection: Connection,
    /// Where the damaged file is now, if a new one has just taken its place.
    pub set_aside: Option<PathBuf>,
}

/// Why a file must be left as it is. Each text completes "The file …".
#[derive(Debug, thiserror::Error)]
enum ForeignFile {
    #[error("is not a {noun} of nvd-mcp")]
    OtherKind { noun: &'static str },
    #[error("is from a newer release of nvd-mcp")]
    NewerRelease,
    #[error("was filled from {url}, which no URL setting names now")]
    OtherAddress { url: String },
}

/// Why the file at one path was not opened.
enum OpenError {
    Foreign(ForeignFile),
    Failed(StoreError),
}

impl<E: Into<StoreError>> From<E> for OpenError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// What to make of a file that has content, but no SQLite header.
#[derive(Clone, Copy, PartialEq)]
enum Unrecognised {
    IsForeign,
    IsOursAndDamaged,
}

impl Store {
    /// Opens or creates the file. If a foreign file is at the path, a name beside it is used.
    ///
    /// A file on which `verify` reports corruption is set aside, and a new one is started. Both
    /// events add a sentence to `notices`.
    pub fn open(
        &self,
        verify: impl Fn(&Connection) -> Result<(), StoreError>,
        notices: &mut Vec<String>,
    ) -> Result<OpenedStore, StoreError> {
        let reason = match self.open_at(&self.path, &verify, notices) {
            Ok(opened) => return Ok(opened),
            Err(OpenError::Failed(error)) => return Err(error),
            Err(OpenError::Foreign(reason)) => reason,
        };
        for path in self.candidate_paths().skip(1) {
            match self.open_at(&path, &verify, notices) {
                Ok(opened) => {
                    notices.push(format!(
                        "{} {reason}, so it was left as it is; the {} is in {}.",
                        self.path.display(),
                        self.format.noun,
                        path.display()
                    ));
                    return Ok(opened);
                }
                Err(OpenError::Failed(error)) => return Err(error),
                Err(OpenError::Foreign(_)) => {}
            }
        }
        Err(io::Error::other(format!("it {reason}, and the names beside it are taken")).into())
    }

    /// Opens the file for reading, or returns `None` if there is none. It never creates a file, and
    /// never sets one aside.
    pub fn open_existing(&self) -> Result<Option<Connection>, StoreError> {
        let mut first_reason = None;
        for path in self.candidate_paths().take_while(|path| path.exists()) {
            match self.open_existing_at(&path) {
                Ok(connection) => return Ok(Some(connection)),
                Err(OpenError::Failed(error)) => return Err(error),
                Err(OpenError::Foreign(reason)) => first_reason = first_reason.or(Some(reason)),
            }
        }
        match first_reason {
            Some(reason) => Err(io::Error::other(format!("its file {reason}")).into()),
            None => Ok(None),
        }
    }

    /// Opens or creates a file of data that cannot be downloaded again. Only its own path is tried,
    /// nothing is set aside, and each commit is flushed to the disk.
    pub fn open_irreplaceable(&self) -> Result<Connection, StoreError> {
        self.connect_irreplaceable().map_err(|error| match error {
            OpenError::Foreign(reason) => io::Error::other(format!("it {reason}")).into(),
            OpenError::Failed(error) => error,
        })
    }

    fn connect_irreplaceable(&self) -> Result<Connection, OpenError> {
        self.check_header(&self.path, Unrecognised::IsForeign)?;
        let _lock = locked_file(&with_suffix(&self.path, LOCK_SUFFIX), self.busy_timeout)?;
        if !self.path.exists() {
            remove_journals(&self.path);
            secret_file::create_private(&self.path)?;
        }
        let connection = self.connect(&self.path, self.latest_version())?;
        connection.pragma_update(None, "synchronous", "FULL")?;
        Ok(connection)
    }

    fn latest_version(&self) -> usize {
        self.format.migrations.len()
    }

    /// Returns the store's path, and then the paths to use if a foreign file is there.
    fn candidate_paths(&self) -> impl Iterator<Item = PathBuf> {
        (0..PATHS_TO_TRY).map(|attempt| match attempt {
            0 => self.path.clone(),
            1 => with_suffix(&self.path, ".nvd-mcp"),
            _ => with_suffix(&self.path, &format!(".nvd-mcp-{attempt}")),
        })
    }

    fn open_existing_at(&self, path: &Path) -> Result<Connection, OpenError> {
        self.check_header(path, Unrecognised::IsOursAndDamaged)?;
        // A failure to lock is ignored, as the folder may be read-only.
        let _lock = locked_file(&with_suffix(path, LOCK_SUFFIX), LOCK_TIMEOUT);
        self.connect(path, self.format.readable_from)
    }

    /// Does the work of [`Self::open`] for one of the candidate paths.
    fn open_at(
        &self,
        path: &Path,
        verify: impl Fn(&Connection) -> Result<(), StoreError>,
        notices: &mut Vec<String>,
    ) -> Result<OpenedStore, OpenError> {
        let lock_path = with_suffix(path, LOCK_SUFFIX);
        // A lock file shows that a file with a ruined header was once this program's.
        let unrecognised = if self.was_named && path == self.path && !lock_path.exists() {
            Unrecognised::IsForeign
        } else {
            Unrecognised::IsOursAndDamaged
        };
        self.check_header(path, unrecognised)?;
        let _lock = locked_file(&lock_path, LOCK_TIMEOUT)?;
        if !path.exists() {
            remove_journals(path);
        }
        let verified = self
            .connect(path, self.latest_version())
            .and_then(|connection| {
                verify(&connection)?;
                Ok(connection)
            });
        let corruption = match verified {
            Ok(connection) => {
                return Ok(OpenedStore {
                    connection,
                    set_aside: None,
                });
            }
            Err(OpenError::Failed(error)) if error.is_corruption() => error,
            Err(error) => return Err(error),
        };
        let new_path = set_aside(path)?;
        notices.push(format!(
            "The {} was corrupt ({corruption}). It was set aside as {}, which can be deleted, and \
             a new one was started.",
            self.format.noun,
            new_path.display()
        ));
        Ok(OpenedStore {
            connection: self.connect(path, self.latest_version())?,
            set_aside: Some(new_path),
        })
    }

    /// Fails if the header shows the file to be foreign. A missing or empty file passes. The header
    /// is read directly, because SQLite may write to a file just by opening it.
    fn check_header(&self, path: &Path, unrecognised: Unrecognised) -> Result<(), OpenError> {
        let other_kind = ForeignFile::OtherKind {
            noun: self.format.noun,
        };
        let metadata = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            outcome => outcome?,
        };
        if !metadata.is_file() {
            return Err(OpenError::Foreign(other_kind));
        }
        let reason = match header::read(path)? {
            Header::Sqlite { application_id, .. }
                if application_id != self.format.application_id =>
            {
                other_kind
            }
            Header::Sqlite { user_version, .. }
                if user_version as usize > self.latest_version() =>
            {
                ForeignFile::NewerRelease
            }
            Header::Unrecognised if unrecognised == Unrecognised::IsForeign => other_kind,
            _ => return Ok(()),
        };
        Err(OpenError::Foreign(reason))
    }

    /// Fails if release 0.1 filled the file from addresses in a `.env` that the settings do not
    /// name now. Such a file lists them in its `origin` table, among other words.
    fn check_origin(&self, connection: &Connection) -> Result<(), OpenError> {
        let origin: String =
            connection.query_row("SELECT mark FROM origin", [], |row| row.get(0))?;
        for word in origin.split(' ') {
            if word.contains("://") && !self.urls.iter().any(|url| url == word) {
                let url = word.to_owned();
                return Err(OpenError::Foreign(ForeignFile::OtherAddress { url }));
            }
        }
        Ok(())
    }

    /// Connects to the file, and migrates it if it has had fewer than `min_version` migrations.
    fn connect(&self, path: &Path, min_version: usize) -> Result<Connection, OpenError> {
        let mut connection = Connection::open(path)?;
        let is_shared = sharing::is_in_shared_folder(path);
        connection.busy_timeout(if is_shared {
            self.busy_timeout.max(sharing::MIN_BUSY_TIMEOUT)
        } else {
            self.busy_timeout
        })?;
        // Without this, a page whose list of cells is damaged is searched as if nothing were wrong.
        connection.pragma_update(None, "cell_size_check", true)?;
        // Until the file is known to be ours, closing must not write its log into it.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let version = version as usize;
        if version > self.latest_version() {
            return Err(OpenError::Foreign(ForeignFile::NewerRelease));
        }
        if version > 0 {
            self.check_origin(&connection)?;
        }
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        if version < min_version {
            self.migrate(&mut connection, version)?;
        }
        // The log is turned on after the first commit, so that the application id is in the file
        // itself and not in its log.
        if is_shared {
            sharing::use_rollback_journal(&connection)?;
        } else {
            connection.execute_batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; \
                 PRAGMA journal_size_limit = 8388608;",
            )?;
        }
        Ok(connection)
    }

    /// Applies in one transaction all the migrations after the first `version`.
    fn migrate(&self, connection: &mut Connection, version: usize) -> rusqlite::Result<()> {
        let is_new = version == 0;
        if is_new {
            connection.pragma_update(None, "application_id", self.format.application_id)?;
            connection.execute_batch(&format!("{} VACUUM;", self.format.layout))?;
        }
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if is_new {
            transaction.execute("CREATE TABLE origin AS SELECT '' AS mark", [])?;
        }
        for migration in &self.format.migrations[version..] {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "user_version", self.latest_version() as u32)?;
        transaction.commit()
    }
}

/// Renames a corrupt file and whichever journals it has, and returns its new path.
fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let new_path = with_suffix(path, &format!(".corrupt-{}", Moment::now().millis()));
    for suffix in JOURNAL_SUFFIXES {
        let _ = fs::rename(with_suffix(path, suffix), with_suffix(&new_path, suffix));
    }
    fs::rename(path, &new_path)?;
    Ok(new_path)
}

/// Removes the journals that a deleted file has left. A server may still have them open, so a new
/// file must not share them.
fn remove_journals(path: &Path) {
    for suffix in JOURNAL_SUFFIXES {
        let _ = fs::remove_file(with_suffix(path, suffix));
    }
}

/// Appends `suffix` to the whole file name, after any extension.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
