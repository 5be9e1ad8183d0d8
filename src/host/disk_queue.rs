//! Runs the blocking work on one file on a few threads, so that a hung disk cannot take the threads
//! of other work.

use std::{
    pin::pin,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use tokio::{
    sync::Semaphore,
    task::spawn_blocking,
    time::{Instant, timeout_at},
};

use crate::host::{
    config::{Config, Setting},
    locks::lock,
};

/// The mirror gets this many threads, and so does the state file.
pub const THREADS_FOR_A_DATABASE: usize = 8;
/// This many ecosystems are downloaded at once for the checks that wait for them.
pub const THREADS_FOR_DOWNLOADS: usize = 4;
/// This many bundles for `sync --from` are written at once, and as many are read.
pub const THREADS_FOR_BUNDLES: usize = 2;
/// The number of the runtime's blocking threads. With every queue hung, and the downloads and a sync
/// too, eight are left for parsing.
pub const BLOCKING_THREADS: usize =
    2 * THREADS_FOR_A_DATABASE + THREADS_FOR_DOWNLOADS + 2 * THREADS_FOR_BUNDLES + 11;
/// A disk or a download that finishes nothing for this long is taken to be stalled.
pub const STALLED_AFTER: Duration = Duration::from_secs(2);
const MAX_PATIENT_CALLS: u64 = 100;

/// Returns how many calls may go on waiting for one thing that is stalled. Both transports limit
/// the calls that they hold, so any more would keep out the calls that could be answered.
pub fn max_waiting_calls(config: &Config) -> usize {
    (config.number(Setting::HttpMaxConnections) / 5).clamp(1, MAX_PATIENT_CALLS) as usize
}

/// Why a job has no outcome.
pub enum UnfinishedJob {
    /// The wait was given up. If the job had begun, it may still run to its end.
    Stalled,
    Panicked,
}

/// The queue of blocking jobs for one file.
pub struct DiskQueue {
    /// Each running job holds one permit.
    threads: Arc<Semaphore>,
    /// A call that holds a permit may wait out its full time, even if no job finishes meanwhile.
    patient_calls: Semaphore,
    finished_jobs: Arc<AtomicU64>,
    /// The number of finished jobs when the disk was found stalled. It counts as stalled until
    /// another job finishes.
    finished_jobs_at_stall: Mutex<Option<u64>>,
}

impl DiskQueue {
    /// Creates a queue that runs at most `threads` jobs at once.
    pub fn new(threads: usize, config: &Config) -> Self {
        Self {
            threads: Arc::new(Semaphore::new(threads)),
            patient_calls: Semaphore::new(max_waiting_calls(config)),
            finished_jobs: Arc::default(),
            finished_jobs_at_stall: Mutex::default(),
        }
    }

    /// Runs `job` on a blocking thread. It waits at most `time_limit` for the outcome, and less if
    /// the disk is stalled. A call that waits for its turn holds no thread.
    pub async fn run<T: Send + 'static>(
        &self,
        time_limit: Duration,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, UnfinishedJob> {
        let is_stalled = *lock(&self.finished_jobs_at_stall) == Some(self.finished_jobs());
        if is_stalled && self.threads.available_permits() == 0 {
            return Err(UnfinishedJob::Stalled);
        }
        let patient_permit = self.patient_calls.try_acquire();
        let longest_silence = if is_stalled || patient_permit.is_err() {
            STALLED_AFTER
        } else {
            time_limit
        };
        let deadline = Instant::now() + time_limit;
        let mut work = pin!(self.take_turn(job));
        loop {
            let finished_before = self.finished_jobs();
            let start = Instant::now();
            let next_check = deadline.min(start + longest_silence);
            if let Ok(outcome) = timeout_at(next_check, &mut work).await {
                return outcome.ok_or(UnfinishedJob::Panicked);
            }
            let was_silent = self.finished_jobs() == finished_before;
            if was_silent && start.elapsed() >= STALLED_AFTER {
                *lock(&self.finished_jobs_at_stall) = Some(finished_before);
            }
            if was_silent || Instant::now() >= deadline {
                return Err(UnfinishedJob::Stalled);
            }
        }
    }

    fn finished_jobs(&self) -> u64 {
        self.finished_jobs.load(Ordering::Relaxed)
    }

    /// Waits for a free thread and runs `job` on it. Returns `None` if the job panics.
    async fn take_turn<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let permit = self.threads.clone().acquire_owned().await.ok()?;
        let finished_jobs = self.finished_jobs.clone();
        // The permit goes with the job, which keeps its thread even after its call has left.
        let work = move || {
            let outcome = job();
            finished_jobs.fetch_add(1, Ordering::Relaxed);
            drop(permit);
            outcome
        };
        spawn_blocking(work).await.ok()
    }
}
