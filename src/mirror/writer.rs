//! The one connection that changes the mirror. All of it blocks.

use std::{
    fmt,
    fs::File,
    io,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use rusqlite::{Connection, TransactionBehavior};

use super::{
    Addresses, FORMAT, Intake, Load, Origin, State, Table, advisories, intake, load::newest_change,
    snapshot::read_state, terms, verify, wanted::Wanted,
};
use crate::{
    host::{
        config::Config,
        locks::locked_file,
        progress::Progress,
        store::{Opened, StoreError, with_suffix},
    },
    model::age::is_in_future,
};

const LARGE_LOG_BYTES: u64 = 16 << 20;
const LOCK_POLL: Duration = Duration::from_millis(200);

/// Why a load did not happen. Nothing of it was kept.
#[derive(Debug)]
pub enum Problem {
    /// With what was to be loaded. It completes "it was not loaded:".
    Input(String),
    Store(StoreError),
    /// The process is ending, or another part of the load has failed.
    Stopped,
}

impl<E: Into<StoreError>> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::Store(error.into())
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Input(problem) => f.write_str(problem),
            Self::Store(error) if error.is_corruption() => {
                write!(
                    f,
                    "the mirror is damaged ({error}). Repair it with `nvd-mcp sync --full`"
                )
            }
            Self::Store(error) => write!(
                f,
                "the disk failed ({error}). Check its free space, and DATA_DIRECTORY"
            ),
            Self::Stopped => f.write_str("it was interrupted"),
        }
    }
}

#[derive(Default, Clone, Copy)]
pub struct Changes {
    pub added: u64,
    pub replaced: u64,
    pub removed: u64,
    /// The mirror had the same, or something newer.
    pub kept: u64,
    /// They have no valid id.
    pub left_out: u64,
}

impl std::ops::AddAssign for Changes {
    fn add_assign(&mut self, more: Self) {
        self.added += more.added;
        self.replaced += more.replaced;
        self.removed += more.removed;
        self.kept += more.kept;
        self.left_out += more.left_out;
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} new, {} updated, {} unchanged",
            self.added, self.replaced, self.kept
        )?;
        if self.removed > 0 {
            write!(f, ", {} removed", self.removed)?;
        }
        if self.left_out > 0 {
            write!(f, ", {} left out for having no valid id", self.left_out)?;
        }
        Ok(())
    }
}

pub struct Writer {
    connection: Connection,
    pub state: State,
    /// With the lock that makes this the only writer.
    file: Option<(PathBuf, File)>,
    /// What this writer last noted beside the file.
    noted: Option<Wanted>,
}

impl Writer {
    /// `None` while another process is writing. With `verify`, a damaged file is set aside.
    pub fn open(
        config: &Config,
        verify: bool,
        notices: &mut Vec<String>,
    ) -> Result<Option<Self>, Problem> {
        let nowhere = || io::Error::other("there is no data directory");
        let store = super::store(config).ok_or_else(nowhere)?;
        let lock = match locked_file(&with_suffix(&store.path, ".writer-lock"), Duration::ZERO) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
            lock => lock?,
        };
        let addresses = Addresses::of(config);
        let probe = |connection: &Connection| {
            let state = read_state(connection, &addresses)?;
            if verify {
                verify::everything(connection, &state)
            } else {
                Ok(())
            }
        };
        let Opened {
            connection,
            set_aside,
        } = store.open(probe, notices)?;
        connection
            .execute_batch("PRAGMA cache_size = -32768; PRAGMA busy_timeout = 10000; PRAGMA wal_autocheckpoint = 0;")?;
        let wanted = set_aside.map(|damaged| Wanted::recover(&damaged, &store.path));
        let mut writer = Self::new(connection, &addresses, Some((store.path, lock)))?;
        if let Some(wanted) = wanted {
            writer.amend(|state| wanted.ask_for(state))?;
        }
        Ok(Some(writer))
    }

    /// Waits while another process is writing.
    pub fn wait_for(config: &Config, verify: bool, progress: Progress) -> Result<Self, Problem> {
        let (mut notices, mut has_waited) = (Vec::new(), false);
        loop {
            if let Some(writer) = Self::open(config, verify, &mut notices)? {
                notices.iter().for_each(|notice| progress.say(notice));
                return Ok(writer);
            }
            if !std::mem::replace(&mut has_waited, true) {
                progress.say("Waiting for another process that is updating the mirror.");
            }
            thread::sleep(LOCK_POLL);
        }
    }

    pub fn in_memory(connection: Connection) -> Result<Self, StoreError> {
        FORMAT
            .migrations
            .iter()
            .try_for_each(|sql| connection.execute_batch(sql))?;
        Self::new(connection, &Addresses::default(), None)
    }

    fn new(
        connection: Connection,
        addresses: &Addresses,
        file: Option<(PathBuf, File)>,
    ) -> Result<Self, StoreError> {
        connection.set_prepared_statement_cache_capacity(128);
        let mut state = read_state(&connection, addresses)?;
        state.forget_future_times();
        for (table, holding) in state
            .tables
            .iter_mut()
            .filter(|(_, holding)| is_in_future(holding.newest))
        {
            holding.newest = newest_change(&connection, *table)?;
        }
        Ok(Self {
            state,
            connection,
            file,
            noted: None,
        })
    }

    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|(path, _)| path.as_path())
    }

    /// [`Self::load_from`] for data that belongs to no address.
    pub fn load<T: Send>(
        &mut self,
        produce: impl FnOnce(&mut Intake) -> Result<T, Problem> + Send,
        settle: impl FnOnce(&mut Load, T) -> Result<(), Problem>,
    ) -> Result<Changes, Problem> {
        self.load_from(Origin::Import, produce, settle)
    }

    /// Stores all that `produce` hands in, or nothing. `settle` may still refuse it, and records what
    /// it amounts to in the same transaction.
    pub fn load_from<T: Send>(
        &mut self,
        origin: Origin,
        produce: impl FnOnce(&mut Intake) -> Result<T, Problem> + Send,
        settle: impl FnOnce(&mut Load, T) -> Result<(), Problem>,
    ) -> Result<Changes, Problem> {
        let (mut intake, queue, deliveries) = intake::open();
        thread::scope(|scope| {
            intake::start_workers(scope, &queue);
            let producer = scope.spawn(move || {
                intake::give_way_to_the_writer();
                produce(&mut intake).and_then(|produced| intake.flush().map(|()| produced))
            });
            // While the other threads get ahead, and not at the last commit, when they would all wait.
            self.empty_large_log();
            self.commit(|connection, state| {
                let mut load = Load::store(connection, state, origin, deliveries)?;
                settle(&mut load, producer.join().map_err(|_| Problem::Stopped)??)
                    .map(|()| load.changes)
            })
        })
    }

    /// If this fails, the changes are still safe in the log.
    fn empty_large_log(&self) {
        let log = self
            .connection
            .path()
            .and_then(|path| with_suffix(Path::new(path), "-wal").metadata().ok());
        if log.is_some_and(|log| log.len() > LARGE_LOG_BYTES) {
            let _ = self
                .connection
                .execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
    }

    pub fn amend(&mut self, change: impl FnOnce(&mut State)) -> Result<(), Problem> {
        self.commit(|_, state| {
            change(state);
            Ok(())
        })
    }

    /// For a mirror that has never been synced. Formats 1 and 2 did not mark imported records.
    pub fn mark_all_as_imported(&mut self) -> Result<(), Problem> {
        self.commit(|connection, _| {
            Ok(Table::ALL
                .into_iter()
                .try_for_each(|table| terms::mark_all_as_imported(connection, table))?)
        })
    }

    pub fn remove_advisories_of_other_addresses(&mut self) -> Result<(), Problem> {
        self.commit(|connection, state| Ok(advisories::remove_other_addresses(connection, state)?))
    }

    fn commit<T>(
        &mut self,
        work: impl FnOnce(&Connection, &mut State) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let (transaction, mut state) = (
            self.connection
                .transaction_with_behavior(TransactionBehavior::Immediate)?,
            self.state.clone(),
        );
        let outcome = work(&transaction, &mut state)?;
        let json = serde_json::to_string(&state).map_err(io::Error::from)?;
        transaction.execute("UPDATE state SET revision = random(), json = ?1", [json])?;
        transaction.commit()?;
        self.state = state;
        let wanted = Wanted::of(&self.state);
        if let Some(path) = self.path().filter(|_| self.noted.as_ref() != Some(&wanted)) {
            wanted.note_beside(path);
            self.noted = Some(wanted);
        }
        Ok(outcome)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // While a server has the file open, nothing else would give the log's space back.
        let _ = self
            .connection
            .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    }
}
