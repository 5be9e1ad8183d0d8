//! Keeps all the processes that share a data directory within NVD's allowance.

mod ledger;
mod share;

use std::{
    path::PathBuf,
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
        disk_queue::{DiskQueue, STALLED_AFTER, UnfinishedJob},
        locks::lock,
    },
    model::{
        error::{Code, ToolError, whole_seconds},
        generated::records::Quota,
    },
};

const MAX_QUEUED: usize = 200;
const BACKGROUND_POLL: Duration = Duration::from_millis(100);

/// On whose behalf a request is made, which decides how it is queued.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RequestPriority {
    /// A user is waiting for it.
    Call,
    /// A user is waiting for it, who has one of several access keys and so only a share.
    Shared(ShareId),
    /// It starts only while no call is queued.
    Background,
}

/// The queue that every request to NVD's API passes through.
pub struct Limiter {
    rule: Rule,
    has_api_key: bool,
    /// The file of the ledger that processes share.
    file: Option<PathBuf>,
    disk: DiskQueue,
    /// How long a request waits for the file before this process counts alone.
    disk_time_limit: Duration,
    /// The shared ledger as last seen, which serves alone while the file cannot be used.
    ledger: Mutex<Ledger>,
    /// How many calls are waiting in the common queue.
    queued: AtomicUsize,
    /// This mutex is fair, so requests start in the order in which they came.
    front_of_queue: tokio::sync::Mutex<()>,
    /// Each request of a call holds one permit while it is under way.
    concurrency: Semaphore,
    shares: Shares,
}

/// How long a request is likely to wait.
pub struct Forecast {
    pub wait: Duration,
    /// The access key whose own earlier requests cause the wait, which other keys would not have.
    pub held_by: Option<ShareId>,
}

/// Counts down the length of a queue when a request leaves it, even if it is cancelled.
struct PlaceInQueue<'a>(&'a AtomicUsize);

impl Drop for PlaceInQueue<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// What to do if the shared ledger's file does not exist.
#[derive(Clone, Copy, PartialEq)]
enum IfMissing {
    Create,
    Skip,
}

impl Limiter {
    /// Creates a limiter for NVD's allowance, or for `NVD_MIN_INTERVAL_MS` if that is set.
    pub fn new(config: &Config) -> Self {
        let has_api_key = config.api_key.is_some();
        let rule = match config.optional(Setting::NvdMinIntervalMs) {
            Some(millis) => Rule::interval(millis),
            None => Rule::allowance(has_api_key),
        };
        Self {
            rule,
            has_api_key,
            file: config.paths.quota.clone(),
            disk: DiskQueue::new(1, config),
            disk_time_limit: STALLED_AFTER.min(config.millis(Setting::McpToolTimeoutMs) / 8),
            ledger: Mutex::default(),
            queued: AtomicUsize::new(0),
            front_of_queue: tokio::sync::Mutex::new(()),
            concurrency: Semaphore::new(config.number(Setting::NvdMaxConcurrency) as usize),
            shares: Shares::default(),
        }
    }

    /// Waits until a request may start, and tells `on_wait` how long that is likely to take. The
    /// caller keeps the permit until the request ends. Dropping the future gives up its place.
    pub async fn acquire(
        &self,
        priority: RequestPriority,
        on_wait: impl Fn(Forecast),
    ) -> Result<Option<SemaphorePermit<'_>>, ToolError> {
        let common_turn = self.wait_for_turn(|wait| {
            on_wait(Forecast {
                wait,
                held_by: None,
            })
        });
        match priority {
            RequestPriority::Call => Ok(Some(common_turn.await?)),
            RequestPriority::Shared(id) => {
                let on_share_wait = |wait| {
                    on_wait(Forecast {
                        wait,
                        held_by: Some(id),
                    })
                };
                let rule = self.rule.for_one_key();
                let permit = self
                    .shares
                    .within(id, rule, on_share_wait, common_turn)
                    .await?;
                Ok(Some(permit))
            }
            RequestPriority::Background => {
                self.wait_for_spare_turn().await?;
                // It takes no permit, as a slow page of a sync must not hold up a call.
                Ok(None)
            }
        }
    }

    /// Waits in the common queue, and records the request's start. Fails if the queue is full.
    async fn wait_for_turn(
        &self,
        on_wait: impl Fn(Duration),
    ) -> Result<SemaphorePermit<'_>, ToolError> {
        let rule = self.rule;
        let ahead = self.queued.fetch_add(1, Ordering::Relaxed);
        let _place = PlaceInQueue(&self.queued);
        let forecast = lock(&self.ledger).wait_behind(ahead, rule, Moment::now().millis());
        if ahead >= MAX_QUEUED {
            let message = format!(
                "{MAX_QUEUED} requests are already waiting for NVD. Send fewer calls at once."
            );
            return Err(ToolError::new(Code::UpstreamRateLimited, message).retry_after(forecast));
        }
        on_wait(forecast);
        let _front = self.front_of_queue.lock().await;
        let permit = self
            .concurrency
            .acquire()
            .await
            .map_err(|_| ToolError::internal())?;
        loop {
            let wait = self.try_start(rule).await?;
            if wait.is_zero() {
                return Ok(permit);
            }
            on_wait(wait);
            tokio::time::sleep(wait).await;
        }
    }

    /// Waits until no call is queued and the stricter rule for background work allows a request.
    async fn wait_for_spare_turn(&self) -> Result<(), ToolError> {
        loop {
            let wait = match self.queued.load(Ordering::Relaxed) {
                0 => self.try_start(self.rule.for_background()).await?,
                _ => BACKGROUND_POLL,
            };
            if wait.is_zero() {
                return Ok(());
            }
            tokio::time::sleep(wait).await;
        }
    }

    /// Records a start and returns zero if `rule` allows one now, or else returns the time to wait.
    async fn try_start(&self, rule: Rule) -> Result<Duration, ToolError> {
        let start = move |ledger: &mut Ledger, now| ledger.try_start(rule, now);
        self.update_ledger(IfMissing::Create, start).await
    }

    /// Says how much of the allowance all the processes together are using.
    pub async fn quota(&self) -> Result<Quota, ToolError> {
        let rule = self.rule;
        let has_api_key = self.has_api_key;
        let describe = move |ledger: &mut Ledger, now| {
            let wait = ledger.wait_behind(0, rule, now);
            Quota {
                limit: rule.count as u64,
                window_seconds: rule.period_ms as f64 / 1000.0,
                used: ledger.used(rule, now) as u64,
                wait_seconds: if wait.is_zero() {
                    0
                } else {
                    whole_seconds(wait)
                },
                has_api_key,
            }
        };
        // Only looking must not create the data directory.
        self.update_ledger(IfMissing::Skip, describe).await
    }

    /// Holds back every request after NVD has throttled one, and returns for how long.
    /// `retry_after` is the wait that NVD asked for, if any.
    pub async fn pause(&self, retry_after: Option<Duration>) -> Result<Duration, ToolError> {
        let length = retry_after.unwrap_or(QUOTA_WINDOW);
        let pause = move |ledger: &mut Ledger, now| ledger.pause(length, now);
        self.update_ledger(IfMissing::Create, pause).await
    }

    /// Tells all the processes that a request has just failed.
    pub async fn note_failure(&self) -> Result<(), ToolError> {
        self.update_ledger(IfMissing::Create, Ledger::note_failure)
            .await
    }

    /// Whether NVD is throttling, or has just failed a request of any of the processes.
    pub fn is_nvd_throttling_or_failing(&self) -> bool {
        lock(&self.ledger).is_throttled_or_failing(Moment::now().millis())
    }

    /// Applies `change` to the shared ledger, or to this process's copy if the disk is stalled.
    /// `change` is given the current time.
    async fn update_ledger<T: Send + 'static>(
        &self,
        if_missing: IfMissing,
        change: impl FnOnce(&mut Ledger, i64) -> T + Copy + Send + 'static,
    ) -> Result<T, ToolError> {
        let file = self.file.clone();
        let mut ledger = lock(&self.ledger).clone();
        let update_file = move || {
            let file = file.filter(|file| if_missing == IfMissing::Create || file.exists());
            let outcome = ledger.update(file.as_deref(), change);
            (outcome, ledger)
        };
        match self.disk.run(self.disk_time_limit, update_file).await {
            Ok((outcome, ledger)) => {
                lock(&self.ledger).merge(ledger, Moment::now().millis());
                Ok(outcome)
            }
            Err(UnfinishedJob::Stalled) => {
                ledger::log_unusable_file(&std::io::Error::other("its disk did not respond"));
                Ok(lock(&self.ledger).update(None, change))
            }
            Err(UnfinishedJob::Panicked) => Err(ToolError::internal()),
        }
    }
}
