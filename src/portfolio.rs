//! Profiles, their runs and what has been decided, in the state file.

pub mod changes;
pub mod marks;
pub mod profiles;
mod runner;
pub mod runs;
pub mod sketch;

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
};

use hashlink::LruCache;
use nvd_mcp_arguments::Moment;
use rusqlite::Connection;
use tokio::task::spawn_blocking;
use tokio_util::task::TaskTracker;

use crate::{
    config::Config,
    error::{Code, ToolError},
    locks::lock,
    scan::Report,
    state::StateFile,
};

const REPORTS_IN_MEMORY: usize = 4;

pub struct Portfolio {
    config: Arc<Config>,
    idle: Mutex<Vec<StateFile>>,
    /// By a run's id and its start, as a restored file may use an id again.
    reports: Mutex<LruCache<(i64, Moment), Arc<Report>>>,
    running: TaskTracker,
}

/// The state file, for one job. All of it blocks.
pub struct Desk<'a> {
    state: &'a Connection,
    portfolio: &'a Portfolio,
}

impl From<rusqlite::Error> for ToolError {
    fn from(error: rusqlite::Error) -> Self {
        unavailable(format!("The state file cannot be used: {error}. Check its disk, or restore a backup."))
    }
}

fn unavailable(message: String) -> ToolError {
    ToolError::new(Code::StateUnavailable, message)
}

fn damaged(error: impl std::fmt::Display) -> ToolError {
    unavailable(format!("The state file is damaged ({error}). Restore a backup, or start a new run."))
}

pub fn not_found<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> ToolError {
    let hint = nvd_mcp_arguments::nearest(name, known).map_or(String::new(), |other| format!(" Did you mean {other}?"));
    ToolError::new(Code::NotFound, format!("There is no {what} {}.{hint}", nvd_mcp_arguments::quoted(name)))
}

impl Portfolio {
    pub fn new(config: Arc<Config>) -> Self {
        let running = TaskTracker::new();
        running.close();
        Self { config, idle: Mutex::default(), reports: Mutex::new(LruCache::new(REPORTS_IN_MEMORY)), running }
    }

    fn path(&self) -> Option<&PathBuf> {
        self.config.places.portfolio.as_ref()
    }

    /// This blocks. Without a state file, a job that does not write sees an empty one.
    pub fn at_desk<T>(&self, writes: bool, job: impl FnOnce(&Desk) -> Result<T, ToolError>) -> Result<T, ToolError> {
        self.config.require_state().map_err(unavailable)?;
        let job = |state: &mut Connection| Ok(job(&Desk { state, portfolio: self }));
        if !writes && self.path().is_none_or(|path| path.try_exists().is_ok_and(|exists| !exists)) {
            return job(&mut crate::state::empty()?)?;
        }
        let mut file = lock(&self.idle).pop().unwrap_or_else(|| StateFile::at(self.path(), &self.config));
        let outcome = if writes { file.write(job) } else { file.run(job) };
        lock(&self.idle).push(file);
        outcome.map_err(unavailable)?
    }

    pub async fn with<T: Send + 'static>(
        self: &Arc<Self>,
        writes: bool,
        job: impl FnOnce(&Desk) -> Result<T, ToolError> + Send + 'static,
    ) -> Result<T, ToolError> {
        let portfolio = self.clone();
        spawn_blocking(move || portfolio.at_desk(writes, job)).await.map_err(|_| ToolError::internal())?
    }

    /// Also if the file cannot be read, so that the tools can say why.
    pub async fn is_in_use(self: &Arc<Self>) -> bool {
        self.path().is_some_and(|path| path.exists())
            && self.with(false, |desk| Ok(!desk.profiles()?.is_empty())).await.unwrap_or(true)
    }

    /// Ends when no run of this process is under way.
    pub async fn settled(&self) {
        self.running.wait().await;
    }
}

impl Desk<'_> {
    /// All of `job` or nothing, with no other writer in between.
    fn atomically<T>(&self, job: impl FnOnce() -> Result<T, ToolError>) -> Result<T, ToolError> {
        let transaction = rusqlite::Transaction::new_unchecked(self.state, rusqlite::TransactionBehavior::Immediate)?;
        let outcome = job()?;
        transaction.commit()?;
        Ok(outcome)
    }

    pub fn config(&self) -> &Config {
        &self.portfolio.config
    }
}
