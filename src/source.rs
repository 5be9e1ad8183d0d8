//! Answers typed queries from the mirror, or else the cache, or else NVD.

mod anchor;
mod coverage;
mod lookups;
mod mirror_reads;
mod mirrored;
mod trace;
mod waiting;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use lookups::Lookups;
pub use lookups::{Lookup, Outcomes};
use mirror_reads::MirrorReads;
pub use mirrored::no_epss;
use nvd_mcp_arguments::Moment;
pub use trace::{Fallback, Trace};

use crate::{
    host::{config::Config, locks::lock},
    mirror::Mirror,
    model::{
        error::ToolError,
        nvd::{Query, Request, Rows},
    },
    upstream::{
        Upstream,
        cache::{
            Cache, Entry,
            flight::{Flight, Flights},
        },
        requests::Fetched,
    },
};

pub struct Source {
    pub mirror: Arc<Mirror>,
    mirror_reads: MirrorReads,
    cache: Arc<Cache>,
    pub upstream: Arc<Upstream>,
    pages: Mutex<Flights<Arc<Fetched>>>,
    lookups: Mutex<Lookups>,
    anchoring: tokio::sync::Mutex<()>,
}

/// What the cache had.
pub enum Stored {
    Fresh(Arc<Entry>),
    Expired(Option<Arc<Entry>>),
}

impl Source {
    pub fn new(config: &Arc<Config>) -> Self {
        let cache = Arc::new(Cache::new(config));
        let upstream = Arc::new(Upstream::new(config.clone(), cache.clone()));
        Self {
            mirror: Arc::new(Mirror::new(config, crate::feeds::demo::fill)),
            mirror_reads: MirrorReads::new(config),
            cache,
            upstream,
            pages: Mutex::default(),
            lookups: Mutex::default(),
            anchoring: tokio::sync::Mutex::default(),
        }
    }

    /// Some rows of a query's result.
    pub async fn page(
        &self,
        trace: &mut Trace,
        query: &impl Query,
        rows: Rows,
    ) -> Result<Arc<Entry>, ToolError> {
        let request = Request::new(query, rows);
        let is_usable = |entry: &Arc<Entry>| entry.page.total > 0 || !rows.result_exists;
        let expired = match self.stored(trace, &request.target).await {
            Stored::Fresh(entry) if is_usable(&entry) => return Ok(entry),
            Stored::Fresh(_) => None,
            Stored::Expired(expired) => expired.filter(is_usable),
        };
        let ttl = trace.ttl;
        match self
            .fetch(trace, request, Some(ttl), expired.is_some())
            .await
        {
            Ok(fetched) => {
                trace.replaced_a_copy |= expired.is_some();
                Ok(fetched.entry.clone())
            }
            Err(error) => trace.fall_back(expired, error),
        }
    }

    /// Like [`Self::page`], but only the records are kept, so that "not found" is never cached.
    pub async fn scan(
        &self,
        trace: &mut Trace,
        query: &impl Query,
        rows: Rows,
        has_copy: bool,
    ) -> Result<Arc<Entry>, ToolError> {
        Ok(self
            .fetch(trace, Request::new(query, rows), None, has_copy)
            .await?
            .entry
            .clone())
    }

    /// What a read of the cache's file warns of.
    pub async fn cache_troubles(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        self.cache.get_one("", Duration::ZERO, &mut warnings).await;
        warnings
    }

    pub async fn stored(&self, trace: &mut Trace, key: &str) -> Stored {
        match self
            .cache
            .get_one(key, trace.ttl, &mut trace.warnings)
            .await
        {
            Some(entry) if entry.is_fresh(trace.ttl, Moment::now()) => {
                trace.rests_on(&entry);
                Stored::Fresh(entry)
            }
            expired => Stored::Expired(expired),
        }
    }

    async fn fetch(
        &self,
        trace: &mut Trace,
        request: Request,
        keep_for: Option<Duration>,
        has_copy: bool,
    ) -> Result<Arc<Fetched>, ToolError> {
        trace.admit_live()?;
        if let Fallback::InUse(error) = &trace.fallback {
            return Err(error.clone());
        }
        let has_copy = has_copy || matches!(trace.fallback, Fallback::Available);
        let (share, common) = (
            trace.share,
            format!("{}{}", keep_for.map_or("scan ", |_| ""), request.target),
        );
        let own = format!("{share:?} {common}");
        for key in [common, own] {
            let flight = {
                let mut pages = lock(&self.pages);
                pages.join(&key).unwrap_or_else(|| {
                    let (upstream, request) = (self.upstream.clone(), request.clone());
                    let flight = Flight::start(|status| async move {
                        upstream.fetch(&status, || request, keep_for, share).await
                    });
                    pages.announce([key], &flight);
                    flight
                })
            };
            if let Some(fetched) = waiting::follow(&self.upstream, trace, &flight, has_copy).await?
            {
                return Ok(fetched);
            }
        }
        Err(ToolError::internal())
    }
}
