//! Runs all work on the cache file on one thread. A stuck disk then holds up nothing else, and
//! entries are all allocated in one place, which keeps the heap from growing with the number of
//! threads.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
    time::Duration,
};

use tokio::{sync::oneshot, time::timeout};

use super::disk::Disk;

type Job = Box<dyn FnOnce(&mut Disk) + Send>;

/// The handle through which jobs are sent to the thread.
pub struct Worker {
    jobs: mpsc::Sender<Job>,
    time_limit: Duration,
    /// This is set from when a caller gives up until the thread has caught up. No job is queued
    /// meanwhile.
    is_stuck: Arc<AtomicBool>,
}

impl Worker {
    /// Starts the thread. A caller waits at most `time_limit` for each job.
    pub fn start(mut disk: Disk, time_limit: Duration) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        thread::spawn(move || {
            for job in queue {
                // A panic costs only its own job, whose caller sees the channel close.
                let _ = catch_unwind(AssertUnwindSafe(|| job(&mut disk)));
            }
        });
        Self {
            jobs,
            time_limit,
            is_stuck: Arc::default(),
        }
    }

    /// Runs `job` on the thread. Returns `None` if it did not end in time, though it may still run.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Disk) -> T + Send + 'static,
    ) -> Option<T> {
        if self.is_stuck.load(Ordering::Relaxed) {
            return None;
        }
        let (done, outcome) = oneshot::channel();
        let answering_job = move |disk: &mut Disk| {
            // The caller may have stopped waiting.
            let _ = done.send(job(disk));
        };
        self.jobs.send(Box::new(answering_job)).ok()?;
        let Ok(outcome) = timeout(self.time_limit, outcome).await else {
            self.is_stuck.store(true, Ordering::Relaxed);
            let is_stuck = self.is_stuck.clone();
            let mark_caught_up = move |_: &mut Disk| is_stuck.store(false, Ordering::Relaxed);
            self.jobs.send(Box::new(mark_caught_up)).ok()?;
            return None;
        };
        outcome.ok()
    }
}
