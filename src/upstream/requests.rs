//! Takes a request through its whole life: the queue, the attempts, and the cache.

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
            Cache, CacheEntry, CacheWrite,
            flight::{Stage, Status},
        },
        limiter::{Forecast, Limiter, RequestPriority, ShareId},
    },
};

const MISPLACED: &str =
    "NVD sent rows from another offset, so items are missing or repeated. Send the call again.";

/// NVD's API, behind its rate limit and with retries.
pub struct Upstream {
    pub config: Arc<Config>,
    pub limiter: Limiter,
    cache: Arc<Cache>,
    client: Client,
    last_reply: Mutex<Instant>,
}

/// A page that NVD has just sent.
pub struct FetchedPage {
    pub entry: Arc<CacheEntry>,
    /// The cache keys of each record on the page, or `None` for a record that cannot be read.
    pub keys: Vec<Option<Vec<String>>>,
    pub warnings: Vec<String>,
}

/// Tells the calls that wait for a request how it is going.
type StatusSender = watch::Sender<Status<Arc<FetchedPage>>>;

impl Upstream {
    /// Prepares for requests, without opening a connection or a file.
    pub fn new(config: Arc<Config>, cache: Arc<Cache>) -> Self {
        Self {
            limiter: Limiter::new(&config),
            client: Client::new(&config),
            last_reply: Mutex::new(Instant::now()),
            cache,
            config,
        }
    }

    /// Returns when NVD last sent a usable reply, or when this was created if it has sent none.
    pub fn last_reply(&self) -> Instant {
        *lock(&self.last_reply)
    }

    /// Fetches a page and caches its records. The page as a whole is cached only if `page_ttl` is
    /// given. `share` names the access key whose part of the allowance is used.
    ///
    /// `make_request` is called only when the request's turn has come, so that lookups can join it
    /// until then.
    pub async fn fetch(
        &self,
        status: &StatusSender,
        make_request: impl FnOnce() -> Request,
        page_ttl: Option<Duration>,
        share: Option<ShareId>,
    ) -> Result<Arc<FetchedPage>, ToolError> {
        let priority = share.map_or(RequestPriority::Call, RequestPriority::Shared);
        let (request, reply) = self
            .send_with_retries(status, make_request, priority, None)
            .await?;
        Ok(self.cache_reply(&request, reply, page_ttl).await)
    }

    /// Fetches a page without reading or writing the cache.
    pub async fn uncached(
        &self,
        request: Request,
        priority: RequestPriority,
    ) -> Result<Reply, ToolError> {
        let unwatched = StatusSender::new(Status::default());
        let (_, reply) = self
            .send_with_retries(&unwatched, || request, priority, None)
            .await?;
        Ok(reply)
    }

    /// Does what [`Self::uncached`] does for a large page, which may take up to `timeout`. After a
    /// time-out it is not sent again, because the caller had better ask for a smaller one.
    pub async fn large_page(
        &self,
        request: Request,
        priority: RequestPriority,
        timeout: Duration,
    ) -> Result<Reply, ToolError> {
        let unwatched = StatusSender::new(Status::default());
        let (_, reply) = self
            .send_with_retries(&unwatched, || request, priority, Some(timeout))
            .await?;
        Ok(reply)
    }

    /// Sends a request until it succeeds or no retry is left, each time through the limiter.
    /// Returns the request that `make_request` made, and its reply.
    async fn send_with_retries(
        &self,
        status: &StatusSender,
        make_request: impl FnOnce() -> Request,
        priority: RequestPriority,
        large_page_timeout: Option<Duration>,
    ) -> Result<(Request, Reply), ToolError> {
        let announce_wait = |forecast: Forecast| {
            status.send_modify(|status| {
                status.stage = Stage::Waiting(Instant::now() + forecast.wait);
                status.held_by = forecast.held_by;
            });
        };
        let connection = self.client.connection().await?;
        let mut permit = self.limiter.acquire(priority, announce_wait).await?;
        let request = make_request();
        let mut retries = 0;
        loop {
            status.send_modify(|status| status.stage = Stage::Sending);
            tracing::debug!(name: "nvd_request", target = request.target, attempt = retries + 1);
            let Failure { mut error, retry } =
                match connection.get(&request, large_page_timeout).await {
                    Ok(reply) => {
                        *lock(&self.last_reply) = Instant::now();
                        return Ok((request, reply));
                    }
                    Err(failure) => failure,
                };
            tracing::warn!(
                name: "nvd_request_failed",
                endpoint = request.endpoint.path,
                attempt = retries + 1,
                message = error.message
            );
            error.retry_after = match retry {
                Retry::Never => return Err(error),
                // The pause begins before the permit goes, or the next request would slip out.
                Retry::Throttled(retry_after) => Some(self.limiter.pause(retry_after).await?),
                Retry::Later(retry_after) => {
                    self.limiter.note_failure().await?;
                    retry_after
                }
            };
            drop(permit);
            let is_too_slow = large_page_timeout.is_some() && Failure::is_timeout(&error);
            if is_too_slow || retries == self.config.number(Setting::NvdMaxRetries) {
                return Err(error);
            }
            let base_delay = self.config.millis(Setting::NvdRetryBaseDelayMs);
            let wait = error
                .retry_after
                .unwrap_or_else(|| back_off(base_delay, retries, fastrand::f64()));
            status.send_modify(|status| {
                status.stage = Stage::Waiting(Instant::now() + wait);
                status.failure = Some(error);
            });
            tokio::time::sleep(wait).await;
            permit = self.limiter.acquire(priority, announce_wait).await?;
            retries += 1;
        }
    }

    /// Caches each record of a reply under its own keys, and the whole page if `page_ttl` is given.
    async fn cache_reply(
        &self,
        request: &Request,
        reply: Reply,
        page_ttl: Option<Duration>,
    ) -> Arc<FetchedPage> {
        let Reply {
            page,
            keys,
            is_misplaced,
        } = reply;
        let fetched_at = Moment::now();
        let entry = Arc::new(CacheEntry { page, fetched_at });
        let mut puts = Vec::new();
        if let Some(ttl_setting) = request.endpoint.kept_for {
            let ttl = self.config.seconds(ttl_setting);
            for (record, record_keys) in entry.page.records.iter().zip(&keys) {
                let page = Page {
                    total: 1,
                    records: vec![record.clone()],
                };
                let record_entry = Arc::new(CacheEntry { page, fetched_at });
                for key in record_keys.iter().flatten() {
                    puts.push(CacheWrite {
                        key: key.clone(),
                        entry: record_entry.clone(),
                        ttl,
                        // A request whose page is not kept was a lookup of these very records.
                        was_asked_for: page_ttl.is_none(),
                    });
                }
            }
        }
        // A page that has nothing but unreadable records must not replace a good copy.
        let is_readable = keys.is_empty() || keys.iter().any(Option::is_some);
        if let Some(ttl) = page_ttl
            && is_readable
            && !is_misplaced
        {
            puts.push(CacheWrite {
                key: request.target.clone(),
                entry: entry.clone(),
                ttl,
                was_asked_for: true,
            });
        }
        let mut warnings = Vec::new();
        if is_misplaced {
            warnings.push(MISPLACED.to_owned());
        }
        self.cache.put(puts, &mut warnings).await;
        Arc::new(FetchedPage {
            entry,
            keys,
            warnings,
        })
    }
}
