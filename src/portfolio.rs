//! Profiles, their runs and what has been decided, in the state file.
//!
//! A [`Portfolio`] lives as long as the process. Each job that it runs gets a [`PortfolioStore`], whose
//! methods read and write the file. They are in the modules of their subjects.

mod changes;
mod checks;
mod frames;
pub mod inventories;
mod journal;
pub mod marks;
pub mod notifications;
pub mod profiles;
mod recording;
mod results;
mod runner;
pub mod runs;
mod sightings;
pub mod sketch;
mod thinning;
pub mod view;
mod watch;

use std::{
    fmt::Display,
    fs::File,
    io,
    path::PathBuf,
    str::FromStr,
    sync::{Arc, Mutex},
    time::Duration,
};

use hashlink::LruCache;
use nvd_mcp_arguments::{Moment, nearest, quoted};
use rusqlite::{Connection, Row, Transaction, TransactionBehavior, types::Type};
use serde_json::json;
use tokio_util::task::TaskTracker;

use self::runs::RunId;
use crate::{
    host::{
        awaited::Awaited,
        config::{Config, Setting},
        disk_queue::{DiskQueue, STALLED_AFTER, THREADS_FOR_A_DATABASE},
        locks::{lock, locked_file},
        state::{self, StateFile},
        store::with_suffix,
    },
    model::error::{Code, ToolError},
    report::Report,
};

const REPORTS_IN_MEMORY: usize = 4;
/// The SQL condition that a row of `profiles` is neither removed nor hidden from the job. It has the first parameter.
const IS_VISIBLE: &str =
    "definition IS NOT NULL AND (?1 IS NULL OR name IN (SELECT value FROM json_each(?1)))";

/// The process's way to its profiles and runs.
pub struct Portfolio {
    config: Arc<Config>,
    /// The connections to the state file that no job is using.
    idle_connections: Mutex<Vec<StateFile>>,
    /// The reports that were used last.
    reports: Mutex<LruCache<ReportKey, Arc<Report>>>,
    /// The runs that this process has under way.
    running: TaskTracker,
    disk: DiskQueue,
}

/// Tells one run's report from another's. A restored state file may use a run's id again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ReportKey {
    run: RunId,
    started_at: Moment,
}

/// The state file, open for one job. Every method blocks on the disk.
pub struct PortfolioStore<'a> {
    connection: &'a Connection,
    portfolio: &'a Portfolio,
    /// The only profiles that the job can see, with their runs and events. `None` means all.
    visible_profiles: Option<&'a [String]>,
}

/// Whoever asks the portfolio for something.
#[derive(Clone)]
pub struct Actor {
    /// A key's name, or `local:` and the user's name.
    pub name: String,
    /// The names of the only profiles that their key is for. `None` means all.
    pub profiles: Option<Vec<String>>,
}

impl Actor {
    /// The name under which the process acts by itself. It has a colon, so that it cannot be a key's.
    pub const WATCH: &str = "nvd-mcp:watch";

    fn watch() -> Self {
        Self {
            name: Self::WATCH.to_owned(),
            profiles: None,
        }
    }
}

/// What a job does with the state file.
#[derive(Clone, Copy, PartialEq)]
pub enum StateAccess {
    /// If there is no state file, the job sees an empty one, and none is made.
    Read,
    /// The file is made if it is missing. Afterwards the change is in the file itself, and not
    /// only in its write-ahead log.
    Write,
}

impl Portfolio {
    /// Opens nothing yet. The state file is opened by the first job that needs it.
    pub fn new(config: Arc<Config>) -> Self {
        // A closed tracker still takes new tasks, and can be waited for whenever it has none.
        let running = TaskTracker::new();
        running.close();
        Self {
            disk: DiskQueue::new(THREADS_FOR_A_DATABASE, &config),
            config,
            idle_connections: Mutex::default(),
            reports: Mutex::new(LruCache::new(REPORTS_IN_MEMORY)),
            running,
        }
    }

    /// Returns the path of the state file, or `None` if there is no data directory.
    fn path(&self) -> Option<&PathBuf> {
        self.config.paths.portfolio.as_ref()
    }

    /// Takes a lock that only one process can hold for the state file, until it is dropped or the process dies.
    fn lock_beside_file(&self, name: &str, timeout: Duration) -> io::Result<File> {
        let state_file = self.path().ok_or(io::ErrorKind::NotFound)?;
        locked_file(&with_suffix(state_file, &format!(".{name}-lock")), timeout)
    }

    /// Whether the state file is known not to exist. One that cannot be looked at is not missing.
    fn is_file_missing(&self) -> bool {
        match self.path() {
            Some(path) => matches!(path.try_exists(), Ok(false)),
            None => true,
        }
    }

    /// Runs `job` on the state file, on the calling thread.
    pub fn with_store_blocking<T>(
        &self,
        access: StateAccess,
        job: impl FnOnce(&PortfolioStore) -> Result<T, ToolError>,
    ) -> Result<T, ToolError> {
        self.config
            .check_state_location()
            .map_err(state_unavailable)?;
        let run_on = |connection: &Connection| {
            job(&PortfolioStore {
                connection,
                portfolio: self,
                visible_profiles: None,
            })
        };
        if access == StateAccess::Read && self.is_file_missing() {
            return run_on(&state::empty()?);
        }

        let idle = lock(&self.idle_connections).pop();
        let mut file = idle.unwrap_or_else(|| StateFile::at(self.path(), &self.config));
        // The outer error is that of opening the file, and the inner one is the job's.
        let outcome = match access {
            StateAccess::Read => file.run(|connection| Ok(run_on(connection))),
            StateAccess::Write => file.write(|connection| Ok(run_on(connection))),
        };
        lock(&self.idle_connections).push(file);
        outcome.map_err(state_unavailable)?
    }

    /// Runs `job` on what `actor` may see of the state file, on one of the disk's threads and within a call's
    /// time limit.
    pub async fn with_store<T: Send + 'static>(
        self: &Arc<Self>,
        actor: &Actor,
        access: StateAccess,
        job: impl FnOnce(&PortfolioStore) -> Result<T, ToolError> + Send + 'static,
    ) -> Result<T, ToolError> {
        let portfolio = self.clone();
        let time_limit = self.config.millis(Setting::McpToolTimeoutMs);
        // The queue gets a little less time than the call has, so that it learns of a stall.
        let queue_limit = time_limit - time_limit / 50;
        let profiles = actor.profiles.clone();
        let queued_job = move || {
            portfolio.with_store_blocking(access, |store| {
                job(&PortfolioStore {
                    visible_profiles: profiles.as_deref(),
                    ..*store
                })
            })
        };
        let outcome = self.disk.run(queue_limit, queued_job).await;
        outcome.map_err(|cause| Awaited::State.failed(cause, time_limit))?
    }

    /// Whether there is any profile. A state file that cannot be read or does not respond counts
    /// as having one, so that the tools are listed and can say what is wrong.
    pub async fn is_in_use(self: &Arc<Self>) -> bool {
        let portfolio = self.clone();
        let has_profile = move || {
            if !portfolio.path().is_some_and(|path| path.exists()) {
                return false;
            }
            match portfolio.with_store_blocking(StateAccess::Read, |store| store.profiles()) {
                Ok(profiles) => !profiles.is_empty(),
                Err(_) => true,
            }
        };
        let answer = self.disk.run(STALLED_AFTER, has_profile).await;
        answer.unwrap_or(true)
    }

    /// Waits until no run of this process is under way.
    pub async fn wait_for_runs(&self) {
        self.running.wait().await;
    }
}

impl PortfolioStore<'_> {
    /// Returns the process's settings.
    pub fn config(&self) -> &Config {
        &self.portfolio.config
    }

    /// Returns the value to bind to [`IS_VISIBLE`].
    fn visible_names(&self) -> Option<String> {
        self.visible_profiles.map(|names| json!(names).to_string())
    }

    /// Makes all of the job's changes or none of them, with no other writer in between.
    fn atomically<T>(&self, job: impl FnOnce() -> Result<T, ToolError>) -> Result<T, ToolError> {
        let transaction =
            Transaction::new_unchecked(self.connection, TransactionBehavior::Immediate)?;
        let outcome = job()?;
        transaction.commit()?;
        Ok(outcome)
    }
}

/// Reads a column that holds one of the words of an enum in spec/enums.yaml.
fn enum_in<T: FromStr<Err = strum::ParseError>>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let word: String = row.get(column)?;
    word.parse().map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, Type::Text, Box::new(error))
    })
}

impl From<rusqlite::Error> for ToolError {
    fn from(error: rusqlite::Error) -> Self {
        state_unavailable(format!(
            "The state file cannot be used: {error}. Check its disk, or restore a backup."
        ))
    }
}

fn state_unavailable(message: impl Display) -> ToolError {
    ToolError::new(Code::StateUnavailable, message.to_string())
}

/// Makes the error for a stored value that cannot be decoded.
fn state_damaged(error: impl Display) -> ToolError {
    state_unavailable(format!(
        "The state file is damaged ({error}). Restore a backup, or start a new run."
    ))
}

/// Makes the error "There is no `noun` `name`", which suggests the nearest of `known_names`.
pub fn not_found<'a>(
    noun: &str,
    name: &str,
    known_names: impl IntoIterator<Item = &'a str>,
) -> ToolError {
    let hint = match nearest(name, known_names) {
        Some(suggestion) => format!(" Did you mean {suggestion}?"),
        None => String::new(),
    };
    let message = format!("There is no {noun} {}.{hint}", quoted(name));
    ToolError::new(Code::NotFound, message)
}
