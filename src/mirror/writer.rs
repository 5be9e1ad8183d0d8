//! The one connection that changes the mirror. All of it blocks.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::mpsc::Receiver,
    thread,
    time::Duration,
};

use nvd_mcp_arguments::{DAY_MS, Moment};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use super::{
    FORMAT, Intake, State, Table,
    index::Entry,
    intake::{self, Delivery, Parcel},
    snapshot::read_state,
    terms::Pending,
};
use crate::{
    config::Config,
    locks::locked_file,
    progress::Progress,
    store::{StoreError, with_suffix},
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
                write!(f, "the mirror is damaged ({error}). Repair it with `nvd-mcp sync --full`")
            }
            Self::Store(error) => write!(f, "the disk failed ({error}). Check its free space, and DATA_DIRECTORY"),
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
}

impl std::ops::AddAssign for Changes {
    fn add_assign(&mut self, more: Self) {
        self.added += more.added;
        self.replaced += more.replaced;
        self.removed += more.removed;
        self.kept += more.kept;
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} new, {} updated, {} unchanged", self.added, self.replaced, self.kept)?;
        if self.removed > 0 { write!(f, ", {} removed", self.removed) } else { Ok(()) }
    }
}

pub struct Writer {
    connection: Connection,
    pub state: State,
    /// With the lock that makes this the only writer.
    file: Option<(PathBuf, File)>,
}

impl Writer {
    /// `None` while another process is writing. With `verify`, a damaged file is set aside.
    pub fn open(config: &Config, verify: bool, notices: &mut Vec<String>) -> Result<Option<Self>, Problem> {
        let nowhere = || io::Error::other("there is no data directory");
        let store = super::store(config).ok_or_else(nowhere)?;
        let lock = match locked_file(&with_suffix(&store.path, ".writer-lock"), Duration::ZERO) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
            lock => lock?,
        };
        let probe = |connection: &Connection| {
            let verdict = || connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0));
            match verify.then(verdict).transpose()? {
                Some(verdict) if verdict != "ok" => Err(StoreError::corrupt("it fails its integrity check")),
                _ => read_state(connection).map(drop),
            }
        };
        let connection = store.open(probe, notices)?.connection;
        connection
            .execute_batch("PRAGMA cache_size = -32768; PRAGMA busy_timeout = 10000; PRAGMA wal_autocheckpoint = 0;")?;
        Ok(Some(Self::new(connection, Some((store.path, lock)))?))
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
        FORMAT.migrations.iter().try_for_each(|sql| connection.execute_batch(sql))?;
        Self::new(connection, None)
    }

    fn new(connection: Connection, file: Option<(PathBuf, File)>) -> Result<Self, StoreError> {
        connection.set_prepared_statement_cache_capacity(64);
        Ok(Self { state: read_state(&connection)?, connection, file })
    }

    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|(path, _)| path.as_path())
    }

    /// Stores all that `produce` hands in, or nothing. `settle` may still refuse it, and records what
    /// it amounts to in the same transaction.
    pub fn load<T: Send>(
        &mut self,
        produce: impl FnOnce(&mut Intake) -> Result<T, Problem> + Send,
        settle: impl FnOnce(&mut State, T) -> Result<(), Problem>,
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
                let changes = store_all(connection, state, deliveries)?;
                settle(state, producer.join().map_err(|_| Problem::Stopped)??).map(|()| changes)
            })
        })
    }

    /// If this fails, the changes are still safe in the log.
    fn empty_large_log(&self) {
        let log = self.connection.path().and_then(|path| with_suffix(Path::new(path), "-wal").metadata().ok());
        if log.is_some_and(|log| log.len() > LARGE_LOG_BYTES) {
            let _ = self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
    }

    pub fn amend(&mut self, change: impl FnOnce(&mut State)) -> Result<(), Problem> {
        self.commit(|_, state| {
            change(state);
            Ok(())
        })
    }

    fn commit<T>(&mut self, work: impl FnOnce(&Connection, &mut State) -> Result<T, Problem>) -> Result<T, Problem> {
        let (transaction, mut state) =
            (self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?, self.state.clone());
        let outcome = work(&transaction, &mut state)?;
        let json = serde_json::to_string(&state).map_err(io::Error::from)?;
        transaction.execute("UPDATE state SET revision = random(), json = ?1", [json])?;
        transaction.commit()?;
        self.state = state;
        Ok(outcome)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // While a server has the file open, nothing else would give the log's space back.
        let _ = self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    }
}

fn store_all(connection: &Connection, state: &mut State, deliveries: Receiver<Delivery>) -> Result<Changes, Problem> {
    let (mut changes, mut pending, mut has_catalog) = (Changes::default(), BTreeMap::<Table, Pending>::new(), false);
    for delivery in deliveries {
        changes += match delivery.recv().map_err(|_| Problem::Stopped)?? {
            Parcel::Records(table, records) => {
                store_records(connection, state, table, &records, pending.entry(table).or_default())?
            }
            Parcel::Advisories(batch) => super::advisories::store(connection, &batch)?,
            Parcel::Kev(catalog) => catalog.store(connection, state).inspect(|_| has_catalog = true)?,
            Parcel::Epss(scores) => scores.store(connection, state)?,
        };
    }
    pending.iter_mut().try_for_each(|(&table, terms)| terms.write(connection, table))?;
    let has_changed = changes.added + changes.replaced + changes.removed > 0;
    if has_changed {
        state.generation = fastrand::u32(1..);
    }
    if has_changed || has_catalog {
        super::kev::judge(connection, state)?;
    }
    Ok(changes)
}

/// Whether the held copy stays. A time in the future is a mistake, and must not block every update until then.
pub(super) fn outranks(held_at: i64, incoming_at: i64) -> bool {
    held_at > incoming_at && held_at <= Moment::now().millis() + DAY_MS
}

/// The newest `lastModified` wins. On a tie the incoming record does, as NVD changes some things
/// without moving that time.
fn store_records(
    connection: &Connection,
    state: &mut State,
    table: Table,
    records: &[(Entry, Vec<u8>)],
    terms: &mut Pending,
) -> Result<Changes, StoreError> {
    let statement = |template| connection.prepare_cached(&table.sql(template));
    let mut winners: HashMap<&str, &Entry> = HashMap::new();
    for (entry, _) in records {
        let winner = winners.entry(&entry.id).or_insert(entry);
        *winner = if entry.modified >= winner.modified { entry } else { winner };
    }
    let mut n: u32 = statement("SELECT coalesce(max(n), 0) FROM $")?.query_row([], |row| row.get(0))?;
    let mut held = statement("SELECT n, modified, tie, frame = ?2 FROM $ JOIN $_rows USING (n) WHERE id = ?1")?;
    let (mut changes, mut fresh) = (Changes::default(), Vec::new());
    // FTS5 writes a segment whenever a rowid goes down, so all deletions come first, and a replaced
    // record gets a new, higher one.
    for (entry, frame) in records.iter().filter(|(entry, _)| std::ptr::eq(winners[entry.id.as_str()], entry)) {
        let old = held.query_row(params![entry.id, frame], |row| <(u32, i64, i64, bool)>::try_from(row)).optional()?;
        match old {
            Some((_, modified, _, is_same)) if is_same || outranks(modified, entry.modified.millis()) => {
                continue;
            }
            Some((old, ..)) => {
                for delete in DELETE {
                    statement(delete)?.execute([old])?;
                }
                terms.remove(old);
                changes.replaced += 1;
            }
            None => changes.added += 1,
        }
        fresh.push((entry, frame, entry.tie.or(old.map(|(_, _, tie, _)| tie))));
    }
    let [mut record, mut row, mut words] = [
        statement("INSERT OR FAIL INTO $ VALUES (?1, ?2, ?3)")?,
        statement("INSERT OR FAIL INTO $_rows VALUES (?1, ?2, ?3, ?4, ?5)")?,
        statement("INSERT INTO $_words (rowid, text) VALUES (?1, ?2)")?,
    ];
    let holding = state.tables.entry(table).or_default();
    for (entry, frame, tie) in &fresh {
        n += 1;
        record.execute(params![n, entry.id, frame])?;
        row.execute(params![n, entry.created.millis(), entry.modified.millis(), tie.unwrap_or(n.into()), entry.score])?;
        words.execute(params![n, entry.words])?;
        terms.add(n, &entry.terms);
        holding.newest = holding.newest.max(entry.modified);
    }
    holding.records += changes.added;
    if terms.is_full() {
        terms.write(connection, table)?;
    }
    Ok(Changes { kept: (records.len() - fresh.len()) as u64, ..changes })
}

const DELETE: [&str; 3] =
    ["DELETE FROM $ WHERE n = ?1", "DELETE FROM $_rows WHERE n = ?1", "DELETE FROM $_words WHERE rowid = ?1"];
