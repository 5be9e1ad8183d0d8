//! Holds "now" still for one TTL, so that a repeat of `days: 7` is the same query and hits the cache.
//!
//! An anchor is a cache entry with no records: the time that it was made is its whole content.

use std::sync::Arc;

use nvd_mcp_arguments::Moment;

use super::{Source, Stored, Trace};
use crate::{
    model::nvd::Page,
    upstream::cache::{Entry, Put},
};

impl Source {
    /// The end of the relative window called `name`.
    pub async fn anchor(&self, trace: &mut Trace, name: &str) -> Arc<Entry> {
        let key = format!("anchor {name}");
        let _one_at_a_time = self.anchoring.lock().await;
        if let Stored::Fresh(anchor) = self.stored(trace, &key).await {
            return anchor;
        }
        let anchor = Arc::new(Entry {
            page: Page::default(),
            fetched_at: Moment::now(),
        });
        trace.rests_on(&anchor);
        self.put_anchor(trace, key, &anchor).await;
        anchor
    }

    /// The newest anchor under which `name` was answered, for use in an outage.
    pub async fn answered_anchor(&self, trace: &mut Trace, name: &str) -> Option<Arc<Entry>> {
        self.cache
            .get_one(&answered_key(name), trace.ttl, &mut trace.warnings)
            .await
    }

    pub async fn mark_answered(&self, trace: &mut Trace, name: &str, anchor: &Arc<Entry>) {
        self.put_anchor(trace, answered_key(name), anchor).await;
    }

    async fn put_anchor(&self, trace: &mut Trace, key: String, anchor: &Arc<Entry>) {
        self.cache
            .put(
                vec![Put {
                    key,
                    entry: anchor.clone(),
                    ttl: trace.ttl,
                    was_asked_for: true,
                }],
                &mut trace.warnings,
            )
            .await;
    }
}

fn answered_key(name: &str) -> String {
    format!("answered {name}")
}
