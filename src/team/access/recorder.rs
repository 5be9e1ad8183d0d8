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
use tokio::sync::oneshot;

use crate::{
    host::{
        config::{Config, Setting},
        state::{StateFile, empty_log},
    },
    team::{
        keys::activity::{self, Entry, Retention},
        metrics::Metrics,
    },
};

/// Between two writes, so that `nvd-mcp keys` gets its turn, and each write is worth its fsync.
const REST: Duration = Duration::from_millis(50);
const RETRY_AFTER: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_secs(3600);
/// What is held for a file that cannot be written.
const MAX_UNWRITTEN: usize = 100_000;

enum Job {
    Add(Entry),
    Flush(oneshot::Sender<()>),
}

pub struct Recorder(mpsc::Sender<Job>);

impl Recorder {
    pub fn start(config: &Config, metrics: Arc<Metrics>) -> Self {
        let number = |setting| config.number(setting) as i64;
        let retention = Retention {
            days: number(Setting::ActivityRetentionDays),
            calls: number(Setting::ActivityMaxCalls),
        };
        let (state, (sender, jobs)) = (StateFile::new(config), mpsc::channel());
        thread::spawn(move || write_all(state, retention, &jobs, &metrics));
        Self(sender)
    }

    pub fn add(&self, entry: Entry) {
        let _ = self.0.send(Job::Add(entry));
    }

    pub async fn flush(&self) {
        let (sender, done) = oneshot::channel();
        let _ = self.0.send(Job::Flush(sender));
        let _ = done.await;
    }
}

fn write_all(
    mut state: StateFile,
    retention: Retention,
    jobs: &mpsc::Receiver<Job>,
    metrics: &Metrics,
) {
    let (mut unwritten, mut sweep_at, mut is_failing) = (Vec::new(), Instant::now(), false);
    loop {
        let patience = if is_failing {
            RETRY_AFTER
        } else {
            sweep_at.saturating_duration_since(Instant::now())
        };
        let first = match jobs.recv_timeout(patience) {
            Err(RecvTimeoutError::Disconnected) => return,
            first => first.ok(),
        };
        let mut flushes = Vec::new();
        for job in first.into_iter().chain(jobs.try_iter()) {
            match job {
                Job::Add(entry) if unwritten.len() < MAX_UNWRITTEN => unwritten.push(entry),
                Job::Add(_) => metrics.activity_lost.inc(),
                Job::Flush(done) => flushes.push(done),
            }
        }
        // Not `write`: once the file is gone, so are the keys that these calls belong to.
        let written = state.read(|state| {
            activity::record(state, &unwritten, retention)?;
            unwritten.clear();
            if !flushes.is_empty() {
                empty_log(state);
            }
            (Instant::now() >= sweep_at)
                .then(|| activity::drop_old(state, retention, Moment::now()))
                .transpose()
        });
        match &written {
            Ok(_) => unwritten.clear(),
            Err(problem) if !is_failing => {
                tracing::warn!(name: "activity_not_written", "{problem}")
            }
            Err(_) => {}
        }
        is_failing = written.is_err();
        if Instant::now() >= sweep_at && written.is_ok() {
            sweep_at = Instant::now() + SWEEP_EVERY;
        }
        drop(flushes);
        thread::sleep(REST);
    }
}
