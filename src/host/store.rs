//! Opens a SQLite file and migrates it, without ever altering one that is not ours. All of it blocks.

mod header;

use std::{
    fmt, fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

pub use header::identity;
use nvd_mcp_arguments::Moment;
use rusqlite::{Connection, ErrorCode, TransactionBehavior, config::DbConfig};

use crate::host::{locks::locked_file, secret_file};

const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
const LOCK_SUFFIX: &str = ".nvd-mcp-lock";
const JOURNALS: [&str; 3] = ["-wal", "-shm", "-journal"];
const FILES_TO_TRY: usize = 4;
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub enum StoreError {
    Io(io::Error),
    Sqlite(rusqlite::Error),
}

impl StoreError {
    pub fn is_corruption(&self) -> bool {
        let Self::Sqlite(error) = self else {
            return false;
        };
        let has_wrong_type = matches!(
            error,
            rusqlite::Error::InvalidColumnType(..)
                | rusqlite::Error::FromSqlConversionFailure(..)
                | rusqlite::Error::IntegralValueOutOfRange(..)
                | rusqlite::Error::Utf8Error(..)
                | rusqlite::Error::QueryReturnedNoRows
        );
        // Our statements are fixed, so a plain SQL error means that a table is gone.
        let lacks_table = matches!(error, rusqlite::Error::SqlInputError { .. })
            || error.sqlite_extended_error_code() == Some(rusqlite::ffi::SQLITE_ERROR);
        has_wrong_type
            || lacks_table
            || matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
            )
    }

    /// For damage that SQLite itself does not notice.
    pub fn corrupt(problem: impl ToString) -> Self {
        let code = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT);
        Self::Sqlite(rusqlite::Error::SqliteFailure(
            code,
            Some(problem.to_string()),
        ))
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::Sqlite(error) => error.fmt(f),
        }
    }
}

/// A kind of file.
pub struct Format {
    pub noun: &'static str,
    /// In the header of every such file.
    pub application_id: u32,
    /// Pragmas that must come before the first table.
    pub layout: &'static str,
    /// Append only: a file's `user_version` counts how many it has had.
    pub migrations: &'static [&'static str],
    /// A file that has had this many is read as it is, so that reading needs no right to write.
    pub readable_from: usize,
}

#[derive(Clone)]
pub struct Store {
    pub format: &'static Format,
    pub path: PathBuf,
    /// Whether the user chose the path, so that a file there may be anything.
    pub was_named: bool,
    /// The addresses that the settings name. A file whose `origin` has another is not used.
    pub urls: Vec<String>,
    pub busy_timeout: Duration,
}

pub struct Opened {
    pub connection: Connection,
    /// Where the damaged file is now, if this one has just taken its place.
    pub set_aside: Option<PathBuf>,
}

enum Found {
    Ours(Opened),
    /// Completes "the file ...".
    Theirs(String),
}

impl Store {
    /// `probe` fails on a connection whose file is corrupt; such a file is set aside.
    pub fn open(
        &self,
        probe: impl Fn(&Connection) -> Result<(), StoreError>,
        notices: &mut Vec<String>,
    ) -> Result<Opened, StoreError> {
        let (noun, mut reason) = (self.format.noun, String::new());
        for (attempt, path) in self.names().enumerate() {
            match self.open_at(&path, self.was_named && attempt == 0, &probe, notices)? {
                Found::Ours(opened) => {
                    let notice = || {
                        format!(
                            "{} {reason}, so it was left as it is; the {noun} is in {}.",
                            self.path.display(),
                            path.display()
                        )
                    };
                    notices.extend((attempt > 0).then(notice));
                    return Ok(opened);
                }
                Found::Theirs(why) if attempt == 0 => reason = why,
                Found::Theirs(_) => {}
            }
        }
        Err(io::Error::other(format!("it {reason}, and the names beside it are taken")).into())
    }

    /// Never makes a file, and never sets one aside.
    pub fn open_existing(&self) -> Result<Option<Connection>, StoreError> {
        let mut refusal = None;
        for path in self.names().take_while(|path| path.exists()) {
            let found = match self.foreign_header(&path, false)? {
                Some(reason) => Found::Theirs(reason),
                None => {
                    // Best effort, as the folder may be read-only.
                    let _lock = locked_file(&with_suffix(&path, LOCK_SUFFIX), LOCK_PATIENCE);
                    self.connect(&path, self.format.readable_from)?
                }
            };
            match found {
                Found::Ours(opened) => return Ok(Some(opened.connection)),
                Found::Theirs(reason) => refusal = refusal.or(Some(reason)),
            }
        }
        refusal.map_or(Ok(None), |reason| {
            Err(io::Error::other(format!("its file {reason}")).into())
        })
    }

    /// For what cannot be downloaded again: only its own name is tried, and nothing is set aside.
    pub fn open_irreplaceable(&self) -> Result<Connection, StoreError> {
        let refused = |reason| io::Error::other(format!("it {reason}")).into();
        if let Some(reason) = self.foreign_header(&self.path, true)? {
            return Err(refused(reason));
        }
        let _lock = locked_file(&with_suffix(&self.path, LOCK_SUFFIX), self.busy_timeout)?;
        if !self.path.exists() {
            remove_journals(&self.path);
            secret_file::create_private(&self.path)?;
        }
        match self.connect(&self.path, self.format.migrations.len())? {
            Found::Ours(Opened { connection, .. }) => Ok(connection
                .pragma_update(None, "synchronous", "FULL")
                .map(|()| connection)?),
            Found::Theirs(reason) => Err(refused(reason)),
        }
    }

    /// The path, then those to use if another's file is there.
    fn names(&self) -> impl Iterator<Item = PathBuf> {
        (0..FILES_TO_TRY).map(|attempt| match attempt {
            0 => self.path.clone(),
            1 => with_suffix(&self.path, ".nvd-mcp"),
            _ => with_suffix(&self.path, &format!(".nvd-mcp-{attempt}")),
        })
    }

    fn open_at(
        &self,
        path: &Path,
        may_be_anything: bool,
        probe: impl Fn(&Connection) -> Result<(), StoreError>,
        notices: &mut Vec<String>,
    ) -> Result<Found, StoreError> {
        // The lock file also shows that a file with a ruined header was once ours.
        let lock_path = with_suffix(path, LOCK_SUFFIX);
        if let Some(reason) = self.foreign_header(path, may_be_anything && !lock_path.exists())? {
            return Ok(Found::Theirs(reason));
        }
        let _lock = locked_file(&lock_path, LOCK_PATIENCE)?;
        if !path.exists() {
            remove_journals(path);
        }
        let connect = || self.connect(path, self.format.migrations.len());
        let probed = connect().and_then(|found| match &found {
            Found::Ours(opened) => probe(&opened.connection).map(|()| found),
            Found::Theirs(_) => Ok(found),
        });
        match probed {
            Err(error) if error.is_corruption() => {
                let aside = with_suffix(path, &format!(".corrupt-{}", Moment::now().millis()));
                for journal in JOURNALS {
                    let _ = fs::rename(with_suffix(path, journal), with_suffix(&aside, journal));
                }
                fs::rename(path, &aside)?;
                notices.push(format!(
                    "The {} was corrupt ({error}). It was set aside as {}, which can be deleted, and a new \
                     one was started.",
                    self.format.noun,
                    aside.display()
                ));
                Ok(match connect()? {
                    Found::Ours(opened) => Found::Ours(Opened {
                        set_aside: Some(aside),
                        ..opened
                    }),
                    theirs => theirs,
                })
            }
            other => other,
        }
    }

    /// A file that release 0.1 filled from addresses in a `.env` names them in `origin`, among other words.
    fn foreign_origin(&self, connection: &Connection) -> rusqlite::Result<Option<String>> {
        let origin: String =
            connection.query_row("SELECT mark FROM origin", [], |row| row.get(0))?;
        let is_foreign =
            |word: &&str| word.contains("://") && !self.urls.iter().any(|url| url == word);
        let foreign = origin.split(' ').find(is_foreign);
        Ok(foreign.map(|url| format!("was filled from {url}, which no URL setting names now")))
    }

    /// Migrates a file that has had fewer migrations than `least_version`.
    fn connect(&self, path: &Path, least_version: usize) -> Result<Found, StoreError> {
        let mut connection = Connection::open(path)?;
        connection.busy_timeout(self.busy_timeout)?;
        // Without it, a page whose list of cells is damaged is searched as if nothing were wrong.
        connection.pragma_update(None, "cell_size_check", true)?;
        // Until the file is known to be ours, closing must not write its log into it.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let version = connection
            .pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))?
            as usize;
        if version > self.format.migrations.len() {
            return Ok(Found::Theirs(NEWER.into()));
        }
        if version > 0
            && let Some(reason) = self.foreign_origin(&connection)?
        {
            return Ok(Found::Theirs(reason));
        }
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        if version < least_version {
            self.migrate(&mut connection, version)?;
        }
        // After the first commit, so that the application id is in the file itself and not in its log.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608;",
        )?;
        Ok(Found::Ours(Opened {
            connection,
            set_aside: None,
        }))
    }

    fn migrate(&self, connection: &mut Connection, version: usize) -> rusqlite::Result<()> {
        if version == 0 {
            connection.pragma_update(None, "application_id", self.format.application_id)?;
            connection.execute_batch(&format!("{} VACUUM;", self.format.layout))?;
        }
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if version == 0 {
            transaction.execute("CREATE TABLE origin AS SELECT '' AS mark", [])?;
        }
        self.format.migrations[version..]
            .iter()
            .try_for_each(|sql| transaction.execute_batch(sql))?;
        transaction.pragma_update(None, "user_version", self.format.migrations.len() as u32)?;
        transaction.commit()
    }

    /// Reads the header itself, because SQLite may write to a file just by opening it.
    fn foreign_header(&self, path: &Path, may_be_anything: bool) -> io::Result<Option<String>> {
        let not_ours = || format!("is not a {} of nvd-mcp", self.format.noun);
        match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Ok(metadata) if !metadata.is_file() => return Ok(Some(not_ours())),
            other => other?,
        };
        let header = header::read(path)?;
        let word = |offset: usize| {
            Some(u32::from_be_bytes(
                header.get(offset..offset + 4)?.try_into().ok()?,
            ))
        };
        Ok(
            match (header.starts_with(SQLITE_MAGIC), word(68), word(60)) {
                (true, Some(id), Some(version)) if id == self.format.application_id => {
                    (version as usize > self.format.migrations.len()).then(|| NEWER.into())
                }
                (true, Some(_), _) => Some(not_ours()),
                _ => (may_be_anything && !header.is_empty()).then(not_ours),
            },
        )
    }
}

const NEWER: &str = "is from a newer release of nvd-mcp";

/// A server may still have those of a deleted file open.
fn remove_journals(path: &Path) {
    JOURNALS
        .iter()
        .for_each(|journal| drop(fs::remove_file(with_suffix(path, journal))));
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
