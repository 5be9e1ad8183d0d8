//! Holds "now" still for one TTL, so that a repeat of `days: 7` is the same query and hits the
//! cache.
//!
//! An anchor is a cache entry without records. The time at which it was made is its whole content.

use std::sync::Arc;

use nvd_mcp_arguments::Moment;

use super::{CacheLookup, Source, Trace};
use crate::{
    model::nvd::Page,
    upstream::cache::{CacheEntry, CacheWrite},
};

impl Source {
    /// Returns the anchor at which the relative window called `name` ends. If the cache has no
    /// fresh one, the present time becomes the anchor.
    pub async fn anchor(&self, trace: &mut Trace, name: &str) -> Arc<CacheEntry> {
        let key = format!("anchor {name}");
        let _one_at_a_time = self.anchor_lock.lock().await;
        if let CacheLookup::Fresh(anchor) = self.look_in_cache(trace, &key).await {
            return anchor;
        }
        let anchor = Arc::new(CacheEntry {
            page: Page::default(),
            fetched_at: Moment::now(),
        });
        trace.note_use_of(&anchor);
        self.put_anchor(trace, key, &anchor).await;
        anchor
    }

    /// Returns the newest anchor under which the window called `name` was answered, even if it has
    /// expired. In an outage, it leads to the pages that the cache still has.
    pub async fn answered_anchor(&self, trace: &mut Trace, name: &str) -> Option<Arc<CacheEntry>> {
        self.cache
            .get_one(&answered_key(name), trace.ttl, &mut trace.warnings)
            .await
    }

    /// Records that the window called `name` was answered under `anchor`.
    pub async fn mark_answered(&self, trace: &mut Trace, name: &str, anchor: &Arc<CacheEntry>) {
        self.put_anchor(trace, answered_key(name), anchor).await;
    }

    async fn put_anchor(&self, trace: &mut Trace, key: String, anchor: &Arc<CacheEntry>) {
        let put = CacheWrite {
            key,
            entry: anchor.clone(),
            ttl: trace.ttl,
            was_asked_for: true,
        };
        self.cache.put(vec![put], &mut trace.warnings).await;
    }
}

fn answered_key(name: &str) -> String {
    format!("answered {name}")
}
