//! Keeps each access key of a team server within its share of NVD's allowance. A key has one
//! request at a time in the common queue, so keys take turns there.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use nvd_mcp_arguments::Moment;

use super::{
    PlaceInQueue,
    ledger::{Ledger, Rule},
};
use crate::{
    host::locks::lock,
    model::error::{Code, ToolError},
};

const MAX_QUEUED: usize = 100;

/// The id of the access key whose share a request uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ShareId(pub i64);

/// The shares of all the keys that have made requests.
#[derive(Default)]
pub struct Shares(Mutex<HashMap<ShareId, Arc<Share>>>);

/// One key's own queue, and when its recent requests started.
#[derive(Default)]
struct Share {
    starts: Mutex<Ledger>,
    queued: AtomicUsize,
    front_of_queue: tokio::sync::Mutex<()>,
}

impl Share {
    /// Estimates the wait of a request that has `ahead` requests of the same key before it.
    fn wait_behind(&self, ahead: usize, rule: Rule) -> Duration {
        let mut starts = lock(&self.starts);
        let now = Moment::now().millis();
        starts.prune(now);
        starts.wait_behind(ahead, rule, now)
    }
}

impl Shares {
    /// Runs `common_turn` once the key's earlier requests have started and `rule` allows another.
    /// `on_wait` is told how long each wait for the key's own share is likely to take.
    pub async fn within<T>(
        &self,
        id: ShareId,
        rule: Rule,
        on_wait: impl Fn(Duration),
        common_turn: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, ToolError> {
        let share = lock(&self.0).entry(id).or_default().clone();
        let ahead = share.queued.fetch_add(1, Ordering::Relaxed);
        let _place = PlaceInQueue(&share.queued);
        let forecast = share.wait_behind(ahead, rule);
        if ahead >= MAX_QUEUED {
            let message = format!(
                "This key already has {MAX_QUEUED} requests waiting for NVD. Send fewer calls at \
                 once."
            );
            return Err(ToolError::new(Code::UpstreamRateLimited, message).retry_after(forecast));
        }
        if ahead > 0 {
            on_wait(forecast);
        }
        let _front = share.front_of_queue.lock().await;
        loop {
            let wait = share.wait_behind(0, rule);
            if wait.is_zero() {
                break;
            }
            on_wait(wait);
            tokio::time::sleep(wait).await;
        }
        let turn = common_turn.await?;
        lock(&share.starts).try_start(rule, Moment::now().millis());
        Ok(turn)
    }
}
