//! Each key's part of NVD's allowance. A key has one request at a time in the common queue, so keys
//! take turns there.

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ShareId(pub i64);

#[derive(Default)]
pub struct Shares(Mutex<HashMap<ShareId, Arc<Share>>>);

#[derive(Default)]
struct Share {
    starts: Mutex<Ledger>,
    queued: AtomicUsize,
    front_of_queue: tokio::sync::Mutex<()>,
}

impl Share {
    fn wait_behind(&self, ahead: usize, rule: Rule) -> Duration {
        let (mut starts, now) = (lock(&self.starts), Moment::now().millis());
        // This drops old starts, and those from before a clock was set back.
        starts.merge(Ledger::default(), now);
        starts.wait_behind(ahead, rule, now)
    }
}

impl Shares {
    /// Runs `common_turn` once the key's earlier requests have started and `rule` allows another.
    pub async fn within<T>(
        &self,
        id: ShareId,
        rule: Rule,
        expect: impl Fn(Duration),
        common_turn: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, ToolError> {
        let share = lock(&self.0).entry(id).or_default().clone();
        let ahead = share.queued.fetch_add(1, Ordering::Relaxed);
        let (_place, forecast) = (PlaceInQueue(&share.queued), share.wait_behind(ahead, rule));
        if ahead >= MAX_QUEUED {
            let message = format!(
                "This key already has {MAX_QUEUED} requests waiting for NVD. Send fewer calls at once."
            );
            return Err(ToolError::new(Code::UpstreamRateLimited, message).retry_after(forecast));
        }
        if ahead > 0 {
            expect(forecast);
        }
        let _front = share.front_of_queue.lock().await;
        while let wait = share.wait_behind(0, rule)
            && !wait.is_zero()
        {
            expect(wait);
            tokio::time::sleep(wait).await;
        }
        let turn = common_turn.await?;
        lock(&share.starts).start(rule, Moment::now().millis());
        Ok(turn)
    }
}
