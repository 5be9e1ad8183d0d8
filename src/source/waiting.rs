//! How long one call stays with a request that others may share.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, timeout_at};

use super::Trace;
use crate::{
    host::{awaited::Awaited, config::Setting},
    model::error::{Code, ToolError, whole_seconds},
    upstream::{
        cache::flight::{Flight, Stage, Status},
        requests::{Fetched, Upstream},
    },
};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

pub type Request = Arc<Flight<Arc<Fetched>>>;

/// `None` if the request waits for another key's share of the quota, so the call had better make its own.
pub async fn follow(
    upstream: &Upstream,
    trace: &mut Trace,
    flight: &Request,
    has_copy: bool,
) -> Result<Option<Arc<Fetched>>, ToolError> {
    let mut changes = flight.status.clone();
    let patience = upstream.config.millis(Setting::NvdStaleAfterMs);
    // When NVD last gave reason to go on waiting.
    let (mut due, mut was_sent) = (Instant::now(), false);
    loop {
        let Status {
            stage,
            held_by,
            failure,
            outcome,
        } = changes.borrow_and_update().clone();
        if let Some(outcome) = outcome {
            let fetched = outcome?;
            trace.asked_nvd = true;
            trace.rests_on(&fetched.entry);
            trace.warnings.extend_from_slice(&fetched.warnings);
            return Ok(Some(fetched));
        }
        if held_by.is_some() && held_by != trace.share {
            return Ok(None);
        }
        let now = Instant::now();
        match stage {
            Stage::Waiting(until) => due = due.max(until).max(upstream.last_reply()),
            Stage::Sending if !was_sent => (due, was_sent) = (now, true),
            Stage::Sending => {}
        }
        let wait = if let Stage::Waiting(until) = stage {
            until - now
        } else {
            Duration::ZERO
        };
        let is_hopeless = !wait.is_zero() && now + wait >= trace.deadline;
        let copy_is_better = has_copy
            && (failure.is_some() || wait > patience && upstream.limiter.is_nvd_in_trouble());
        if is_hopeless || copy_is_better {
            return Err(failure
                .unwrap_or_else(|| no_quota(wait, held_by.is_some()))
                .retry_after(wait));
        }
        let gives_up = if has_copy {
            trace.deadline.min(due + patience)
        } else {
            trace.deadline
        };
        if now >= gives_up {
            if has_copy {
                finish_attempt(flight.clone());
            }
            return Err(if now >= trace.deadline {
                trace.out_of_time(Awaited::Nvd)
            } else {
                slow(patience)
            });
        }
        trace.report(|| progress_message(stage, wait, failure.is_some()));
        if let Ok(Err(_)) =
            timeout_at(gives_up.min(now + PROGRESS_INTERVAL), changes.changed()).await
        {
            // The request's task has panicked.
            return Err(ToolError::internal());
        }
    }
}

/// Lets an attempt that is under way end, or a slow NVD would never refresh anything.
fn finish_attempt(flight: Request) {
    tokio::spawn(async move {
        let _ = flight
            .status
            .clone()
            .wait_for(|status| status.stage != Stage::Sending || status.outcome.is_some())
            .await;
    });
}

fn progress_message(stage: Stage, wait: Duration, has_failed: bool) -> String {
    match (stage, has_failed) {
        (Stage::Sending, _) => "Waiting for NVD's reply".to_owned(),
        (_, true) => format!(
            "NVD failed; trying again in about {} s",
            whole_seconds(wait)
        ),
        (_, false) if wait.is_zero() => "Queued for NVD".to_owned(),
        (_, false) => format!(
            "Waiting about {} s for NVD's rate limit",
            whole_seconds(wait)
        ),
    }
}

fn no_quota(wait: Duration, is_own_share: bool) -> ToolError {
    let limit = if is_own_share {
        "This key's half of NVD's rate limit"
    } else {
        "NVD's rate limit"
    };
    let message = format!(
        "{limit} leaves no room for {} s. Try again then; an NVD_API_KEY raises the allowance, and \
         nvd_get_cves asks for many ids at once.",
        whole_seconds(wait)
    );
    ToolError::new(Code::UpstreamRateLimited, message)
}

fn slow(patience: Duration) -> ToolError {
    let message = format!(
        "NVD did not answer within {} ms. A running server keeps the late reply, so ask again in a moment; or \
         raise NVD_STALE_AFTER_MS to wait for it.",
        patience.as_millis()
    );
    ToolError::new(Code::RequestTimeout, message)
}
