//! A request's whole life: the queue, the attempts, and the cache.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use nvd_mcp_arguments::Moment;
use tokio::{sync::watch, time::Instant};

use crate::{
    host::{
        config::{Config, Setting},
        locks::lock,
        outbound::back_off,
    },
    model::{
        error::ToolError,
        nvd::{Page, Reply, Request},
    },
    upstream::{
        Client, Failure, Retry,
        cache::{
            Cache, Entry, Put,
            flight::{Stage, Status},
        },
        limiter::{Forecast, Limiter, Priority, ShareId},
    },
};

const MISPLACED: &str =
    "NVD sent rows from another offset, so items are missing or repeated. Send the call again.";

pub struct Upstream {
    pub config: Arc<Config>,
    pub limiter: Limiter,
    cache: Arc<Cache>,
    client: Client,
    last_reply: Mutex<Instant>,
}

pub struct Fetched {
    pub entry: Arc<Entry>,
    /// For each record, its keys in the cache; `None` if it cannot be read.
    pub keys: Vec<Option<Vec<String>>>,
    pub warnings: Vec<String>,
}

type Progress = watch::Sender<Status<Arc<Fetched>>>;

impl Upstream {
    pub fn new(config: Arc<Config>, cache: Arc<Cache>) -> Self {
        Self {
            limiter: Limiter::new(&config),
            client: Client::new(&config),
            last_reply: Mutex::new(Instant::now()),
            cache,
            config,
        }
    }

    pub fn last_reply(&self) -> Instant {
        *lock(&self.last_reply)
    }

    /// `request` is called when the turn has come, so that lookups can join until then. The page
    /// itself is cached only given `keep_for`.
    pub async fn fetch(
        &self,
        progress: &Progress,
        request: impl FnOnce() -> Request,
        keep_for: Option<Duration>,
        share: Option<ShareId>,
    ) -> Result<Arc<Fetched>, ToolError> {
        let (request, reply) = self
            .attempts(
                progress,
                request,
                share.map_or(Priority::Call, Priority::Shared),
            )
            .await?;
        Ok(self.keep(&request, reply, keep_for).await)
    }

    /// A reply that the cache neither gives nor gets.
    pub async fn uncached(&self, request: Request, priority: Priority) -> Result<Reply, ToolError> {
        let unwatched = Progress::new(Status::default());
        Ok(self.attempts(&unwatched, || request, priority).await?.1)
    }

    async fn attempts(
        &self,
        progress: &Progress,
        request: impl FnOnce() -> Request,
        priority: Priority,
    ) -> Result<(Request, Reply), ToolError> {
        let expect = |Forecast { wait, held_by }| {
            progress.send_modify(|status| {
                (status.stage, status.held_by) = (Stage::Waiting(Instant::now() + wait), held_by)
            })
        };
        let connection = self.client.connection().await?;
        let mut permit = self.limiter.acquire(priority, expect).await?;
        let (request, mut retries) = (request(), 0);
        loop {
            progress.send_modify(|status| status.stage = Stage::Sending);
            tracing::debug!(name: "nvd_request", target = request.target, attempt = retries + 1);
            let Failure { mut error, retry } = match connection.get(&request).await {
                Ok(reply) => {
                    *lock(&self.last_reply) = Instant::now();
                    return Ok((request, reply));
                }
                Err(failure) => failure,
            };
            tracing::warn!(name: "nvd_request_failed", endpoint = request.endpoint.path, attempt = retries + 1, message = error.message);

            error.retry_after = match retry {
                Retry::Never => return Err(error),
                // Before the permit goes, or the next request would slip out.
                Retry::Throttled(asked) => Some(self.limiter.pause(asked).await?),
                Retry::Later(asked) => self.limiter.note_failure().await.map(|()| asked)?,
            };
            drop(permit);
            if retries == self.config.number(Setting::NvdMaxRetries) {
                return Err(error);
            }
            let wait = error.retry_after.unwrap_or_else(|| {
                back_off(
                    self.config.millis(Setting::NvdRetryBaseDelayMs),
                    retries,
                    fastrand::f64(),
                )
            });
            progress.send_modify(|status| {
                (status.stage, status.failure) =
                    (Stage::Waiting(Instant::now() + wait), Some(error))
            });
            tokio::time::sleep(wait).await;
            permit = self.limiter.acquire(priority, expect).await?;
            retries += 1;
        }
    }

    async fn keep(
        &self,
        request: &Request,
        Reply {
            page,
            keys,
            is_misplaced,
        }: Reply,
        keep_for: Option<Duration>,
    ) -> Arc<Fetched> {
        let entry = Arc::new(Entry {
            page,
            fetched_at: Moment::now(),
        });
        let mut puts = Vec::new();
        if let Some(ttl) = request
            .endpoint
            .kept_for
            .map(|setting| self.config.seconds(setting))
        {
            for (record, keys) in entry.page.records.iter().zip(&keys) {
                let alone = Arc::new(Entry {
                    page: Page {
                        total: 1,
                        records: vec![record.clone()],
                    },
                    fetched_at: entry.fetched_at,
                });
                puts.extend(keys.iter().flatten().map(|key| Put {
                    key: key.clone(),
                    entry: alone.clone(),
                    ttl,
                    was_asked_for: keep_for.is_none(),
                }));
            }
        }
        // A page that has nothing but an unreadable record must not replace a good copy.
        let is_worth_keeping =
            !is_misplaced && (keys.is_empty() || keys.iter().any(Option::is_some));
        puts.extend(keep_for.filter(|_| is_worth_keeping).map(|ttl| Put {
            key: request.target.clone(),
            entry: entry.clone(),
            ttl,
            was_asked_for: true,
        }));
        let mut warnings = Vec::from_iter(is_misplaced.then(|| MISPLACED.to_owned()));
        self.cache.put(puts, &mut warnings).await;
        Arc::new(Fetched {
            entry,
            keys,
            warnings,
        })
    }
}
