//! The one thread that uses the cache file. A stuck disk then holds up nothing else, and entries
//! are all allocated in one place, which keeps the heap from growing with the number of threads.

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

pub struct Worker {
    jobs: mpsc::Sender<Job>,
    patience: Duration,
    /// From when a caller gives up until the queue has caught up. No job is queued meanwhile.
    is_stuck: Arc<AtomicBool>,
}

impl Worker {
    pub fn start(mut disk: Disk, patience: Duration) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        thread::spawn(move || {
            for job in queue {
                let _ = catch_unwind(AssertUnwindSafe(|| job(&mut disk)));
            }
        });
        Self {
            jobs,
            patience,
            is_stuck: Arc::default(),
        }
    }

    /// `None` if the job did not end in time. It may still run.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Disk) -> T + Send + 'static,
    ) -> Option<T> {
        if self.is_stuck.load(Ordering::Relaxed) {
            return None;
        }
        let (done, outcome) = oneshot::channel();
        self.jobs
            .send(Box::new(move |disk| drop(done.send(job(disk)))))
            .ok()?;
        let Ok(outcome) = timeout(self.patience, outcome).await else {
            self.is_stuck.store(true, Ordering::Relaxed);
            let is_stuck = self.is_stuck.clone();
            self.jobs
                .send(Box::new(move |_| is_stuck.store(false, Ordering::Relaxed)))
                .ok()?;
            return None;
        };
        outcome.ok()
    }
}
