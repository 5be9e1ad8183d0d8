//! One call's time limit, and an account of where its answer came from.

use std::{sync::Arc, time::Duration};

use nvd_mcp_arguments::Moment;
use tokio::{sync::mpsc, time::Instant};

use super::coverage::Coverage;
use crate::{
    host::awaited::Awaited,
    model::{
        error::{Code, ToolError},
        generated::records::Meta,
    },
    text::words::distinct,
    upstream::{cache::Entry, limiter::ShareId},
};

/// Kept back from the time limit, for answering from an expired copy.
const RESERVE: Duration = Duration::from_millis(250);

/// Whether the call as a whole has an older answer, beyond the copies of single pages.
pub enum Fallback {
    None,
    Available,
    /// NVD has failed like this, so only the cache is read.
    InUse(ToolError),
}

pub struct Trace {
    pub ttl: Duration,
    pub fallback: Fallback,
    pub warnings: Vec<String>,
    pub replaced_a_copy: bool,
    /// A lookup then stays pending where it would begin other work.
    pub is_in_a_hurry: bool,
    /// Why the arguments are more than NVD's API can answer.
    pub needs_mirror: Option<ToolError>,
    /// Why the mirror did not answer, and what would change that. For errors, which have no warnings.
    pub mirror_advice: Option<String>,
    pub(super) mirror: Option<Coverage>,
    pub(super) asked_nvd: bool,
    pub(super) share: Option<ShareId>,
    /// When to stop waiting, which is a little before the time limit.
    pub deadline: Instant,
    pub time_limit: Duration,
    /// The call has given up on the mirror's disk.
    pub(super) has_mirror_stalled: bool,
    progress: Option<mpsc::Sender<String>>,
    oldest: Option<Moment>,
    /// Why expired data was served.
    failure: Option<ToolError>,
}

impl Trace {
    pub fn new(
        ttl: Duration,
        time_limit: Duration,
        share: Option<ShareId>,
        progress: Option<mpsc::Sender<String>>,
    ) -> Self {
        Self {
            ttl,
            fallback: Fallback::None,
            warnings: Vec::new(),
            replaced_a_copy: false,
            is_in_a_hurry: false,
            needs_mirror: None,
            mirror_advice: None,
            mirror: None,
            asked_nvd: false,
            share,
            deadline: Instant::now() + time_limit - RESERVE.min(time_limit / 10),
            time_limit,
            has_mirror_stalled: false,
            progress,
            oldest: None,
            failure: None,
        }
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    pub fn report(&self, message: impl FnOnce() -> String) {
        if let Some(progress) = &self.progress {
            let _ = progress.try_send(message());
        }
    }

    pub(super) fn rests_on(&mut self, entry: &Entry) {
        self.rests_on_data_of(entry.fetched_at);
    }

    pub fn rests_on_data_of(&mut self, time: Moment) {
        self.oldest = Some(self.oldest.map_or(time, |oldest| oldest.min(time)));
    }

    /// Serves the expired copy if there is one, and else the error.
    pub fn fall_back(
        &mut self,
        expired: Option<Arc<Entry>>,
        error: ToolError,
    ) -> Result<Arc<Entry>, ToolError> {
        let Some(entry) = expired else {
            return Err(error);
        };
        self.rests_on(&entry);
        self.failure = Some(error);
        Ok(entry)
    }

    /// The demo's sample does not count, as every answer from it says what it is.
    pub fn rests_on_a_partial_mirror(&self) -> bool {
        self.mirror
            .as_ref()
            .is_some_and(|mirror| mirror.holding.whole.is_none() && !mirror.is_sample)
    }

    /// What the mirror's state and the call so far leave uncovered.
    pub fn gaps(&self) -> Vec<String> {
        let of_mirror = self
            .mirror
            .iter()
            .flat_map(|mirror| mirror.warnings(Moment::now()));
        distinct(of_mirror.chain(self.warnings.iter().cloned()))
    }

    /// Refuses a call that only the mirror could have answered.
    pub fn admit_live(&self) -> Result<(), ToolError> {
        let Some(mut error) = self.needs_mirror.clone() else {
            return Ok(());
        };
        error
            .message
            .extend(self.mirror_advice.iter().map(|advice| format!(" {advice}")));
        Err(error)
    }

    pub fn out_of_time(&self, awaited: Awaited) -> ToolError {
        awaited.timed_out(self.time_limit)
    }

    /// Names the mirror's disk if the call went on without the mirror and then failed.
    pub fn with_real_cause(&self, mut error: ToolError) -> ToolError {
        if !self.has_mirror_stalled {
            return error;
        }
        let stalled = self.out_of_time(Awaited::Mirror);
        match error.code {
            // These have a cause of their own, which holds as well.
            Code::CveNotFound
            | Code::CpeNotFound
            | Code::UpstreamRateLimited
            | Code::UpstreamUnavailable
            | Code::UpstreamBadResponse
            | Code::InternalError => {
                error.message = format!("{} {}", error.message, stalled.message);
                error
            }
            _ => stalled,
        }
    }

    /// Fills in the keys that every answer has.
    pub fn describe(&self, meta: Meta) -> Meta {
        let now = Moment::now();
        let mirror = self.mirror.as_ref();
        let fetched_at = self
            .oldest
            .into_iter()
            .chain(mirror.map(|mirror| mirror.holding.as_of()))
            .min()
            .unwrap_or(now);
        let expiry = |fetched_at: Moment| fetched_at.plus(self.ttl.as_millis() as i64);
        let expires_at = self
            .oldest
            .map(expiry)
            .into_iter()
            .chain(mirror.map(Coverage::expires_at))
            .min()
            .unwrap_or(expiry(now));
        let is_stale = self.failure.is_some() || mirror.is_some_and(|mirror| mirror.is_old(now));
        let (source, status) = match (is_stale, self.asked_nvd, self.replaced_a_copy) {
            (true, ..) => ("cache", "stale_fallback"),
            (_, false, _) => ("cache", "hit"),
            (_, true, false) => ("nvd", "miss"),
            (_, true, true) => ("nvd", "refresh"),
        };
        let stale = self.failure.as_ref().map(|error| {
            format!(
                "This is a stale copy from {fetched_at}; anything newer is missing. The refresh failed: {}",
                error.message
            )
        });
        Meta {
            source: source.to_owned(),
            cache_status: status.to_owned(),
            fetched_at: fetched_at.to_string(),
            expires_at: expires_at.to_string(),
            age_seconds: u64::try_from(now.since(fetched_at) / 1000).unwrap_or(0),
            stale: is_stale,
            mirror: mirror.map(Coverage::state),
            warnings: stale.into_iter().chain(self.gaps()).collect(),
            ..meta
        }
    }
}
