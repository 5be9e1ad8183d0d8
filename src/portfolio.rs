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
use tokio_util::task::TaskTracker;

use crate::{
    host::{
        awaited::Awaited,
        config::{Config, Setting},
        disk_queue::{DiskQueue, STALLED_AFTER, THREADS_FOR_A_DATABASE},
        locks::lock,
        state::StateFile,
    },
    model::error::{Code, ToolError},
    report::Report,
};

const REPORTS_IN_MEMORY: usize = 4;

pub struct Portfolio {
    config: Arc<Config>,
    idle: Mutex<Vec<StateFile>>,
    /// By a run's id and its start, as a restored file may use an id again.
    reports: Mutex<LruCache<(i64, Moment), Arc<Report>>>,
    running: TaskTracker,
    disk: DiskQueue,
}

/// The state file, for one job. All of it blocks.
pub struct Desk<'a> {
    state: &'a Connection,
    portfolio: &'a Portfolio,
}

impl From<rusqlite::Error> for ToolError {
    fn from(error: rusqlite::Error) -> Self {
        unavailable(format!(
            "The state file cannot be used: {error}. Check its disk, or restore a backup."
        ))
    }
}

fn unavailable(message: String) -> ToolError {
    ToolError::new(Code::StateUnavailable, message)
}

fn damaged(error: impl std::fmt::Display) -> ToolError {
    unavailable(format!(
        "The state file is damaged ({error}). Restore a backup, or start a new run."
    ))
}

pub fn not_found<'a>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> ToolError {
    let hint = nvd_mcp_arguments::nearest(name, known)
        .map_or(String::new(), |other| format!(" Did you mean {other}?"));
    ToolError::new(
        Code::NotFound,
        format!(
            "There is no {what} {}.{hint}",
            nvd_mcp_arguments::quoted(name)
        ),
    )
}

impl Portfolio {
    pub fn new(config: Arc<Config>) -> Self {
        let running = TaskTracker::new();
        running.close();
        let disk = DiskQueue::new(THREADS_FOR_A_DATABASE, &config);
        Self {
            config,
            idle: Mutex::default(),
            reports: Mutex::new(LruCache::new(REPORTS_IN_MEMORY)),
            running,
            disk,
        }
    }

    fn path(&self) -> Option<&PathBuf> {
        self.config.places.portfolio.as_ref()
    }

    /// This blocks. Without a state file, a job that does not write sees an empty one.
    pub fn at_desk<T>(
        &self,
        writes: bool,
        job: impl FnOnce(&Desk) -> Result<T, ToolError>,
    ) -> Result<T, ToolError> {
        self.config.require_state().map_err(unavailable)?;
        let job = |state: &mut Connection| {
            Ok(job(&Desk {
                state,
                portfolio: self,
            }))
        };
        if !writes
            && self
                .path()
                .is_none_or(|path| path.try_exists().is_ok_and(|exists| !exists))
        {
            return job(&mut crate::host::state::empty()?)?;
        }
        let mut file = lock(&self.idle)
            .pop()
            .unwrap_or_else(|| StateFile::at(self.path(), &self.config));
        let outcome = if writes {
            file.write(job)
        } else {
            file.run(job)
        };
        lock(&self.idle).push(file);
        outcome.map_err(unavailable)?
    }

    pub async fn with<T: Send + 'static>(
        self: &Arc<Self>,
        writes: bool,
        job: impl FnOnce(&Desk) -> Result<T, ToolError> + Send + 'static,
    ) -> Result<T, ToolError> {
        let portfolio = self.clone();
        let time_limit = self.config.millis(Setting::McpToolTimeoutMs);
        // A little less than the call has, so that the queue learns of a stall.
        let outcome = self
            .disk
            .run(time_limit - time_limit / 50, move || {
                portfolio.at_desk(writes, job)
            })
            .await;
        outcome.map_err(|why| Awaited::State.failed(why, time_limit))?
    }

    /// Also if the file cannot be read or does not respond, so that the tools can say why.
    pub async fn is_in_use(self: &Arc<Self>) -> bool {
        let portfolio = self.clone();
        let look = move || {
            portfolio.path().is_some_and(|path| path.exists())
                && portfolio
                    .at_desk(false, |desk| Ok(!desk.profiles()?.is_empty()))
                    .unwrap_or(true)
        };
        self.disk.run(STALLED_AFTER, look).await.unwrap_or(true)
    }

    /// Ends when no run of this process is under way.
    pub async fn settled(&self) {
        self.running.wait().await;
    }
}

impl Desk<'_> {
    /// All of `job` or nothing, with no other writer in between.
    fn atomically<T>(&self, job: impl FnOnce() -> Result<T, ToolError>) -> Result<T, ToolError> {
        let transaction = rusqlite::Transaction::new_unchecked(
            self.state,
            rusqlite::TransactionBehavior::Immediate,
        )?;
        let outcome = job()?;
        transaction.commit()?;
        Ok(outcome)
    }

    pub fn config(&self) -> &Config {
        &self.portfolio.config
    }
}
