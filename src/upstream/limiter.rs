//! Keeps all the processes that share a data directory within NVD's allowance.

mod ledger;
mod share;

use std::{
    path::{Path, PathBuf},
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use ledger::{Ledger, QUOTA_WINDOW, Rule};
use nvd_mcp_arguments::Moment;
pub use share::ShareId;
use share::Shares;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{
    host::{
        config::{Config, Setting},
        disk_queue::{DiskQueue, STALLED_AFTER, Unfinished},
        locks::lock,
    },
    model::{
        error::{Code, ToolError, whole_seconds},
        generated::records::Quota,
    },
};

const MAX_QUEUED: usize = 200;
const BACKGROUND_POLL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    Call,
    /// A call by one of several keys.
    Shared(ShareId),
    Background,
}

pub struct Limiter {
    rule: Rule,
    has_key: bool,
    file: Option<PathBuf>,
    disk: DiskQueue,
    /// How long a request waits for the file before this process counts alone.
    disk_patience: Duration,
    /// The shared ledger as last seen, which serves alone while the file cannot be used.
    known: Mutex<Ledger>,
    queued: AtomicUsize,
    /// Fair, so requests start in the order that they came.
    front_of_queue: tokio::sync::Mutex<()>,
    under_way: Semaphore,
    shares: Shares,
}

/// How long a request looks like waiting.
pub struct Forecast {
    pub wait: Duration,
    /// Set while it waits for its own key's earlier requests, which other keys need not do.
    pub held_by: Option<ShareId>,
}

struct PlaceInQueue<'a>(&'a AtomicUsize);

impl Drop for PlaceInQueue<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Limiter {
    pub fn new(config: &Config) -> Self {
        let allowance = Rule::allowance(config.api_key.is_some());
        Self {
            rule: config
                .optional(Setting::NvdMinIntervalMs)
                .map_or(allowance, Rule::interval),
            has_key: config.api_key.is_some(),
            file: config.places.quota.clone(),
            disk: DiskQueue::new(1, config),
            disk_patience: STALLED_AFTER.min(config.millis(Setting::McpToolTimeoutMs) / 8),
            known: Mutex::default(),
            queued: AtomicUsize::new(0),
            shares: Shares::default(),
            front_of_queue: tokio::sync::Mutex::new(()),
            under_way: Semaphore::new(config.number(Setting::NvdMaxConcurrency) as usize),
        }
    }

    /// Waits until a request may start, telling `expect` how long that looks like taking. Dropping
    /// the future gives up its place.
    pub async fn acquire(
        &self,
        priority: Priority,
        expect: impl Fn(Forecast),
    ) -> Result<Option<SemaphorePermit<'_>>, ToolError> {
        let in_common_queue = self.turn(|wait| {
            expect(Forecast {
                wait,
                held_by: None,
            })
        });
        match priority {
            Priority::Call => in_common_queue.await.map(Some),
            Priority::Shared(id) => {
                let held = |wait| {
                    expect(Forecast {
                        wait,
                        held_by: Some(id),
                    })
                };
                self.shares
                    .within(id, self.rule.for_one_key(), held, in_common_queue)
                    .await
                    .map(Some)
            }
            // No permit: a slow page of a sync must not hold up a call.
            Priority::Background => self.spare_turn().await.map(|()| None),
        }
    }

    async fn turn(&self, expect: impl Fn(Duration)) -> Result<SemaphorePermit<'_>, ToolError> {
        let ahead = self.queued.fetch_add(1, Ordering::Relaxed);
        let _place = PlaceInQueue(&self.queued);
        let forecast = lock(&self.known).wait_behind(ahead, self.rule, Moment::now().millis());
        if ahead >= MAX_QUEUED {
            let message = format!(
                "{MAX_QUEUED} requests are already waiting for NVD. Send fewer calls at once."
            );
            return Err(ToolError::new(Code::UpstreamRateLimited, message).retry_after(forecast));
        }
        expect(forecast);
        let _front = self.front_of_queue.lock().await;
        let permit = self
            .under_way
            .acquire()
            .await
            .map_err(|_| ToolError::internal())?;
        let rule = self.rule;
        loop {
            let wait = self
                .update(move |ledger, now| ledger.start(rule, now))
                .await?;
            if wait.is_zero() {
                return Ok(permit);
            }
            expect(wait);
            tokio::time::sleep(wait).await;
        }
    }

    async fn spare_turn(&self) -> Result<(), ToolError> {
        let rule = self.rule.for_background();
        loop {
            let wait = match self.queued.load(Ordering::Relaxed) {
                0 => {
                    self.update(move |ledger, now| ledger.start(rule, now))
                        .await?
                }
                _ => BACKGROUND_POLL,
            };
            if wait.is_zero() {
                return Ok(());
            }
            tokio::time::sleep(wait).await;
        }
    }

    pub async fn quota(&self) -> Result<Quota, ToolError> {
        let (rule, has_api_key) = (self.rule, self.has_key);
        let describe = move |ledger: &mut Ledger, now| Quota {
            limit: rule.count as u64,
            window_seconds: rule.period_ms as f64 / 1000.0,
            used: ledger.used(rule, now) as u64,
            wait_seconds: Some(ledger.wait_behind(0, rule, now))
                .filter(|wait| !wait.is_zero())
                .map_or(0, whole_seconds),
            has_api_key,
        };
        // Only looking must not create the data directory.
        self.update_with(|file| file.exists(), describe).await
    }

    /// Holds back every request after NVD has throttled one, and says for how long.
    pub async fn pause(&self, asked: Option<Duration>) -> Result<Duration, ToolError> {
        self.update(move |ledger, now| ledger.pause(asked.unwrap_or(QUOTA_WINDOW), now))
            .await
    }

    pub async fn note_failure(&self) -> Result<(), ToolError> {
        self.update(Ledger::fail).await
    }

    /// Whether it is throttling, or has just failed any of the processes.
    pub fn is_nvd_in_trouble(&self) -> bool {
        lock(&self.known).shows_trouble(Moment::now().millis())
    }

    async fn update<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Ledger, i64) -> T + Copy + Send + 'static,
    ) -> Result<T, ToolError> {
        self.update_with(|_| true, change).await
    }

    async fn update_with<T: Send + 'static>(
        &self,
        may_use_file: fn(&Path) -> bool,
        change: impl FnOnce(&mut Ledger, i64) -> T + Copy + Send + 'static,
    ) -> Result<T, ToolError> {
        let (file, mut ledger) = (self.file.clone(), lock(&self.known).clone());
        let share = move || {
            (
                ledger.share(file.as_deref().filter(|file| may_use_file(file)), change),
                ledger,
            )
        };
        match self.disk.run(self.disk_patience, share).await {
            Ok((outcome, ledger)) => {
                lock(&self.known).merge(ledger, Moment::now().millis());
                Ok(outcome)
            }
            Err(Unfinished::Stalled) => {
                ledger::report(&std::io::Error::other("its disk did not respond"));
                Ok(lock(&self.known).share(None, change))
            }
            Err(Unfinished::Panicked) => Err(ToolError::internal()),
        }
    }
}
