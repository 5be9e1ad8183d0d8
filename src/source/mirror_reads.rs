//! Reads of the mirror for a call: off the async threads, and given up if its disk does not respond.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use super::{Source, Trace};
use crate::{
    host::{
        awaited::Awaited,
        config::{Config, Mode, Setting},
        disk_queue::{DiskQueue, THREADS_FOR_A_DATABASE, Unfinished},
        locks::lock,
        store::StoreError,
    },
    mirror::{Problem, Snapshot},
    model::error::ToolError,
};

/// Looking for the file takes two switches of thread, which is as long as a cached lookup. So a busy server without a
/// mirror looks only this often, and no sync is over that soon.
const ABSENCE_HOLDS_FOR: Duration = Duration::from_millis(2);
const NO_RESPONSE: &str = "The mirror was not used: its disk did not respond in time. Check the disk under \
    DATA_DIRECTORY, and what else has the mirror open.";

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

enum ReadFailure {
    Stalled,
    Store(StoreError),
}

impl ReadFailure {
    fn warning(self) -> String {
        match self {
            Self::Stalled => NO_RESPONSE.to_owned(),
            Self::Store(error) if error.is_corruption() => {
                format!("The mirror was not used: {}.", Problem::Store(error))
            }
            Self::Store(error) => {
                format!(
                    "The mirror was not used: {error}. Check DATA_DIRECTORY, or run `nvd-mcp sync`."
                )
            }
        }
    }
}

impl Source {
    /// `None` if there is no mirror. The error is a warning for the answer.
    pub async fn read_mirror<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Snapshot) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<Option<T>, String> {
        self.read_within(self.half_a_call(), job)
            .await
            .map_err(ReadFailure::warning)
    }

    /// The same within a call's time, of which it leaves half to NVD where NVD could answer instead.
    pub(super) async fn read_mirror_for<T: Send + 'static>(
        &self,
        trace: &mut Trace,
        job: impl FnOnce(&Snapshot) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<Option<T>, String> {
        if trace.has_mirror_stalled {
            return Err(ReadFailure::Stalled.warning());
        }
        let can_ask_nvd = self.upstream.config.mode == Mode::Online && trace.needs_mirror.is_none();
        let patience = if can_ask_nvd {
            trace.time_left().min(self.half_a_call())
        } else {
            trace.time_left()
        };
        let read = self.read_within(patience, job).await;
        trace.has_mirror_stalled = matches!(read, Err(ReadFailure::Stalled));
        read.map_err(ReadFailure::warning)
    }

    /// Runs blocking work that opens the mirror by itself, and that the call cannot do without.
    pub async fn on_mirrors_disk<T: Send + 'static>(
        &self,
        trace: &Trace,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, ToolError> {
        let outcome = self.mirror_reads.queue.run(trace.time_left(), job).await;
        outcome.map_err(|why| Awaited::Mirror.failed(why, trace.time_limit))
    }

    fn half_a_call(&self) -> Duration {
        self.upstream.config.millis(Setting::McpToolTimeoutMs) / 2
    }

    async fn read_within<T: Send + 'static>(
        &self,
        patience: Duration,
        job: impl FnOnce(&Snapshot) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<Option<T>, ReadFailure> {
        let MirrorReads {
            queue,
            last_seen_absent,
        } = &self.mirror_reads;
        let start = Instant::now();
        if lock(last_seen_absent).is_some_and(|seen| start - seen < ABSENCE_HOLDS_FOR) {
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
        let outcome = match queue.run(patience, read).await {
            Ok(outcome) => outcome.map_err(ReadFailure::Store)?,
            Err(Unfinished::Stalled) => return Err(ReadFailure::Stalled),
            Err(Unfinished::Panicked) => {
                return Err(ReadFailure::Store(
                    std::io::Error::other("reading it hit a bug").into(),
                ));
            }
        };
        if outcome.is_none() {
            *lock(last_seen_absent) = Some(start);
        }
        Ok(outcome)
    }
}
