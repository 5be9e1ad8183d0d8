//! Keeps an existing mirror fresh while a server runs.

use std::{sync::Arc, time::Duration};

use nvd_mcp_arguments::Moment;
use tokio::{task::spawn_blocking, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{Bridge, Options};
use crate::{
    host::config::{Mode, Setting},
    mirror::{Mirror, Problem, State, Table, Writer},
    upstream::{Upstream, limiter::Priority},
};

/// So that it does not compete with the client's first messages.
const FIRST_LOOK: Duration = Duration::from_millis(500);
const LOOK_EVERY: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(900);

/// Never ends by itself. Dropping it stops a sync at its next request.
pub async fn keep_fresh(mirror: Arc<Mirror>, upstream: Arc<Upstream>) {
    let interval = upstream.config.seconds(Setting::MirrorRefreshSeconds);
    if interval.is_zero() || upstream.config.mode != Mode::Online {
        return std::future::pending().await;
    }
    let stop = CancellationToken::new();
    let (bridge, _stops_when_dropped) = (Bridge::new(stop.clone()), stop.drop_guard());
    sleep(FIRST_LOOK).await;
    loop {
        let mut rest = LOOK_EVERY;
        let (mirror, upstream, bridge) = (mirror.clone(), upstream.clone(), bridge.clone());
        if let Ok(Err(problem)) =
            spawn_blocking(move || refresh(&mirror, &upstream, &bridge, interval)).await
        {
            tracing::warn!(name: "mirror_not_updated", "The mirror was not updated: {problem}.");
            rest = RETRY_AFTER;
        }
        sleep(rest.min(interval)).await;
    }
}

/// A first sync, even one that was interrupted, is left to the user.
fn is_due(state: &State, interval: Duration) -> bool {
    let has_rested = state
        .last_sync
        .as_ref()
        .filter(|last| last.finished)
        .is_none_or(|last| {
            let rest = if last.problems.is_empty() {
                interval
            } else {
                interval.min(RETRY_AFTER)
            };
            !(0..rest.as_millis() as i64).contains(&Moment::now().since(last.started_at))
        });
    has_rested && state.holding(Table::Cves).whole.is_some()
}

fn refresh(
    mirror: &Mirror,
    upstream: &Arc<Upstream>,
    bridge: &Bridge,
    interval: Duration,
) -> Result<(), Problem> {
    if mirror.read(|snapshot| Ok::<_, Problem>(is_due(&snapshot.state, interval)))? != Some(true) {
        return Ok(());
    }
    // Asked again under the lock, as another process may have just finished.
    match Writer::open(&upstream.config, false, &mut Vec::new())?
        .filter(|writer| is_due(&writer.state, interval))
    {
        Some(mut writer) => {
            let options = Options {
                priority: Priority::Background,
                adds_matches: false,
                is_full: false,
                ecosystems: Vec::new(),
            };
            super::run(&mut writer, upstream, bridge, options).map(drop)
        }
        None => Ok(()),
    }
}
