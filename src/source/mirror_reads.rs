//! Runs reads of the mirror off the async threads, and gives them up if its disk does not respond.

use std::{
    io,
    sync::Mutex,
    time::{Duration, Instant},
};

use super::{Source, Trace};
use crate::{
    host::{
        awaited::Awaited,
        config::{Config, Mode, Setting},
        disk_queue::{DiskQueue, THREADS_FOR_A_DATABASE, UnfinishedJob},
        locks::lock,
        store::StoreError,
    },
    mirror::{LoadError, Snapshot},
    model::error::ToolError,
};

/// How long a mirror that was found absent is not looked for again.
///
/// Looking for the file takes two switches of thread, which is as long as a cached lookup. So a
/// busy server without a mirror looks only this often. No sync is over that soon.
const ABSENCE_HOLDS_FOR: Duration = Duration::from_millis(2);

/// The threads that read the mirror, and what they last found.
pub(super) struct MirrorReads {
    queue: DiskQueue,
    last_seen_absent: Mutex<Option<Instant>>,
}

impl MirrorReads {
    pub fn new(config: &Config) -> Self {
        Self {
            queue: DiskQueue::new(THREADS_FOR_A_DATABASE, config),
            last_seen_absent: Mutex::default(),
        }
    }
}

/// Why the mirror could not be read. Its text is a warning for the answer.
#[derive(Debug, thiserror::Error)]
pub enum MirrorReadError {
    #[error(
        "The mirror was not used: its disk did not respond in time. Check the disk under \
         DATA_DIRECTORY, and what else has the mirror open."
    )]
    Stalled,
    /// The file is damaged. The inner error names the remedy.
    #[error("The mirror was not used: {0}.")]
    Damaged(LoadError),
    #[error("The mirror was not used: {0}. Check DATA_DIRECTORY, or run `nvd-mcp sync`.")]
    Unreadable(StoreError),
}

impl From<StoreError> for MirrorReadError {
    fn from(error: StoreError) -> Self {
        if error.is_corruption() {
            Self::Damaged(LoadError::Store(error))
        } else {
            Self::Unreadable(error)
        }
    }
}

impl Source {
    /// Runs `job` on a snapshot of the mirror, for at most half of a call's time limit. Returns
    /// `None` if there is no mirror.
    pub async fn read_snapshot<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Snapshot) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<Option<T>, MirrorReadError> {
        self.read_snapshot_within(self.half_the_time_limit(), job)
            .await
    }

    /// Runs `job` on a snapshot of the mirror, within the time that the call has left. If NVD could
    /// answer instead, half of the time limit is left for that. Returns `None` if there is no
    /// mirror.
    ///
    /// Once a read has stalled, the call's further reads fail at once.
    pub async fn read_snapshot_for_call<T: Send + 'static>(
        &self,
        trace: &mut Trace,
        job: impl FnOnce(&Snapshot) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<Option<T>, MirrorReadError> {
        if trace.has_mirror_stalled {
            return Err(MirrorReadError::Stalled);
        }
        let can_ask_nvd = self.upstream.config.mode == Mode::Online && trace.needs_mirror.is_none();
        let timeout = if can_ask_nvd {
            trace.time_left().min(self.half_the_time_limit())
        } else {
            trace.time_left()
        };
        let outcome = self.read_snapshot_within(timeout, job).await;
        trace.has_mirror_stalled = matches!(outcome, Err(MirrorReadError::Stalled));
        outcome
    }

    /// Runs blocking work that opens the mirror by itself, and that the call cannot do without.
    pub async fn on_mirrors_disk<T: Send + 'static>(
        &self,
        trace: &Trace,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, ToolError> {
        let outcome = self.mirror_reads.queue.run(trace.time_left(), job).await;
        outcome.map_err(|cause| Awaited::Mirror.failed(cause, trace.time_limit))
    }

    fn half_the_time_limit(&self) -> Duration {
        self.upstream.config.millis(Setting::McpToolTimeoutMs) / 2
    }

    async fn read_snapshot_within<T: Send + 'static>(
        &self,
        timeout: Duration,
        job: impl FnOnce(&Snapshot) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<Option<T>, MirrorReadError> {
        let reads = &self.mirror_reads;
        let start = Instant::now();
        if lock(&reads.last_seen_absent).is_some_and(|seen| start - seen < ABSENCE_HOLDS_FOR) {
            return Ok(None);
        }
        let mirror = self.mirror.clone();
        let read = move || {
            if mirror.may_exist() {
                mirror.read(job)
            } else {
                Ok(None)
            }
        };
        let outcome = match reads.queue.run(timeout, read).await {
            Ok(outcome) => outcome?,
            Err(UnfinishedJob::Stalled) => return Err(MirrorReadError::Stalled),
            Err(UnfinishedJob::Panicked) => {
                let cause = io::Error::other("reading it hit a bug");
                return Err(MirrorReadError::Unreadable(cause.into()));
            }
        };
        if outcome.is_none() {
            *lock(&reads.last_seen_absent) = Some(start);
        }
        Ok(outcome)
    }
}
