//! Writes the activity in batches, on a thread of its own, so that no call waits for the disk.

use std::{
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use nvd_mcp_arguments::Moment;
use tokio::sync::{Semaphore, oneshot};

use crate::{
    host::{
        config::{Config, Setting},
        state::{StateFile, checkpoint_log},
    },
    team::{
        keys::activity::{self, RecordedCall, Retention},
        metrics::Metrics,
    },
};

/// The pause lets `nvd-mcp keys` take the file's lock, and makes each write worth its fsync.
const PAUSE_BETWEEN_WRITES: Duration = Duration::from_millis(50);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// How often calls that are past their retention are deleted.
const SWEEP_INTERVAL: Duration = Duration::from_secs(3600);
/// The most calls that are kept in memory while the file is slow or cannot be written. Later ones
/// are lost.
const MAX_UNWRITTEN_CALLS: usize = 100_000;

/// The handle to the writing thread, which ends when this is dropped.
pub struct Recorder {
    jobs: mpsc::Sender<Job>,
    /// Has a permit for each further call that may wait in memory. It is taken before a call is
    /// queued, because the thread does not look at the queue while a write hangs.
    room: Arc<Semaphore>,
    metrics: Arc<Metrics>,
}

enum Job {
    Add(RecordedCall),
    /// The sender is dropped after the next attempt to write, which wakes its receiver.
    Flush(oneshot::Sender<()>),
}

impl Recorder {
    pub fn start(config: &Config, metrics: Arc<Metrics>) -> Self {
        let room = Arc::new(Semaphore::new(MAX_UNWRITTEN_CALLS));
        let writer = ActivityWriter {
            state: StateFile::new(config),
            retention: Retention {
                days: config.number(Setting::ActivityRetentionDays) as i64,
                calls_per_key: config.number(Setting::ActivityMaxCalls) as i64,
            },
            room: room.clone(),
            unwritten: Vec::new(),
            pending_flushes: Vec::new(),
            next_sweep: Instant::now(),
            is_failing: false,
        };
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || writer.run(&receiver));
        Self {
            jobs: sender,
            room,
            metrics,
        }
    }

    /// Queues a call to be written, or counts it as lost if too many are waiting.
    pub fn add(&self, call: RecordedCall) {
        match self.room.try_acquire() {
            Ok(permit) => {
                permit.forget();
                let _ = self.jobs.send(Job::Add(call));
            }
            Err(_) => self.metrics.activity_lost.inc(),
        }
    }

    /// Waits until the calls that were queued before have been written, or the write has failed.
    pub async fn flush(&self) {
        let (sender, done) = oneshot::channel();
        let _ = self.jobs.send(Job::Flush(sender));
        let _ = done.await;
    }
}

/// The state of the writing thread.
struct ActivityWriter {
    state: StateFile,
    retention: Retention,
    /// Gets a permit back for each call that leaves `unwritten`.
    room: Arc<Semaphore>,
    unwritten: Vec<RecordedCall>,
    pending_flushes: Vec<oneshot::Sender<()>>,
    next_sweep: Instant,
    /// Whether the last write failed. Only the first failure in a row is logged.
    is_failing: bool,
}

impl ActivityWriter {
    fn run(mut self, jobs: &mpsc::Receiver<Job>) {
        loop {
            match jobs.recv_timeout(self.time_until_next_write()) {
                Ok(job) => self.accept(job),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            for job in jobs.try_iter() {
                self.accept(job);
            }
            let waiting = self.unwritten.len();
            self.write();
            self.room.add_permits(waiting - self.unwritten.len());
            self.pending_flushes.clear();
            thread::sleep(PAUSE_BETWEEN_WRITES);
        }
    }

    /// Returns how long the thread may sleep if no job arrives.
    fn time_until_next_write(&self) -> Duration {
        if self.is_failing {
            RETRY_INTERVAL
        } else {
            self.next_sweep.saturating_duration_since(Instant::now())
        }
    }

    fn accept(&mut self, job: Job) {
        match job {
            Job::Add(call) => self.unwritten.push(call),
            Job::Flush(done) => self.pending_flushes.push(done),
        }
    }

    /// Writes the queued calls, and deletes old ones if a sweep is due. If the write fails, the
    /// calls stay queued for the next one.
    fn write(&mut self) {
        let is_sweep_due = Instant::now() >= self.next_sweep;
        // Unlike `write`, `read` does not create a missing file. Once the file is gone, so are the
        // keys that these calls belong to.
        let outcome = self.state.read(|connection| {
            activity::record(connection, &self.unwritten, self.retention)?;
            // They must not be written again if the sweep fails.
            self.unwritten.clear();
            if !self.pending_flushes.is_empty() {
                checkpoint_log(connection);
            }
            if is_sweep_due {
                activity::delete_old(connection, self.retention, Moment::now())?;
            }
            Ok(())
        });
        match outcome {
            Ok(()) => {
                // If the file is gone, the closure did not run, and the calls are dropped here.
                self.unwritten.clear();
                self.is_failing = false;
                if is_sweep_due {
                    self.next_sweep = Instant::now() + SWEEP_INTERVAL;
                }
            }
            Err(error) => {
                if !self.is_failing {
                    tracing::warn!(name: "activity_not_written", "{error}");
                }
                self.is_failing = true;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_writer_that_hangs_costs_the_newest_calls_and_not_all_memory() {
        let (sender, never_read) = mpsc::channel();
        let recorder = Recorder {
            jobs: sender,
            room: Arc::new(Semaphore::new(2)),
            metrics: Arc::new(Metrics::new().unwrap()),
        };
        for key in 1..=5 {
            recorder.add(RecordedCall {
                key,
                at: Moment::default(),
                millis: 0,
                via: "rest".to_owned(),
                tool: "nvd_status".to_owned(),
                outcome: "ok".to_owned(),
                arguments: "{}".to_owned(),
                charged: None,
            });
        }
        assert_eq!(never_read.try_iter().count(), 2);
        assert_eq!(recorder.metrics.activity_lost.get(), 3);
    }
}
