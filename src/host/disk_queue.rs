//! Blocking work on one file, kept to a few threads so that a hung disk cannot take the threads of other work.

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

/// The threads for the mirror, and again for the state file.
pub const THREADS_FOR_A_DATABASE: usize = 8;
/// The runtime's blocking threads. With every queue hung, and a download and a sync too, eight are left for parsing.
pub const BLOCKING_THREADS: usize = 2 * THREADS_FOR_A_DATABASE + 12;
/// A disk or a download that finishes nothing for this long is taken to be stalled.
pub const STALLED_AFTER: Duration = Duration::from_secs(2);
const MAX_PATIENT_CALLS: u64 = 100;

/// How many calls may go on waiting for one thing that is stalled. Both transports limit the calls that they hold, so
/// any more would keep out the calls that could be answered.
pub fn patient_calls(config: &Config) -> usize {
    (config.number(Setting::HttpMaxConnections) / 5).clamp(1, MAX_PATIENT_CALLS) as usize
}

/// Why a job has no outcome.
pub enum Unfinished {
    /// If it had begun, it may still run to its end.
    Stalled,
    Panicked,
}

pub struct DiskQueue {
    threads: Arc<Semaphore>,
    patient_calls: Semaphore,
    finished_jobs: Arc<AtomicU64>,
    /// The count of finished jobs when the disk was found stalled. It counts as stalled until another job ends.
    stalled_at: Mutex<Option<u64>>,
}

impl DiskQueue {
    pub fn new(threads: usize, config: &Config) -> Self {
        Self {
            threads: Arc::new(Semaphore::new(threads)),
            patient_calls: Semaphore::new(patient_calls(config)),
            finished_jobs: Arc::default(),
            stalled_at: Mutex::default(),
        }
    }

    /// Waits at most `patience`, and less if the disk is stalled. A call that waits for its turn holds no thread.
    pub async fn run<T: Send + 'static>(
        &self,
        patience: Duration,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Unfinished> {
        let is_stalled = *lock(&self.stalled_at) == Some(self.finished_jobs());
        if is_stalled && self.threads.available_permits() == 0 {
            return Err(Unfinished::Stalled);
        }
        let place = self.patient_calls.try_acquire();
        let longest_silence = if is_stalled || place.is_err() {
            STALLED_AFTER
        } else {
            patience
        };
        let deadline = Instant::now() + patience;
        let mut work = pin!(self.take_turn(job));
        loop {
            let finished_before = self.finished_jobs();
            let start = Instant::now();
            if let Ok(outcome) = timeout_at(deadline.min(start + longest_silence), &mut work).await
            {
                return outcome.ok_or(Unfinished::Panicked);
            }
            let was_silent = self.finished_jobs() == finished_before;
            if was_silent && start.elapsed() >= STALLED_AFTER {
                *lock(&self.stalled_at) = Some(finished_before);
            }
            if was_silent || Instant::now() >= deadline {
                return Err(Unfinished::Stalled);
            }
        }
    }

    fn finished_jobs(&self) -> u64 {
        self.finished_jobs.load(Ordering::Relaxed)
    }

    /// `None` if the job panics.
    async fn take_turn<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let thread = self.threads.clone().acquire_owned().await.ok()?;
        let finished_jobs = self.finished_jobs.clone();
        // The permit goes with the job, which keeps its thread even after its call has left.
        let work = move || {
            let outcome = job();
            finished_jobs.fetch_add(1, Ordering::Relaxed);
            drop(thread);
            outcome
        };
        spawn_blocking(work).await.ok()
    }
}
