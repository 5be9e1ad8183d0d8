//! How the last try to update a source went, and when the next one is due.

use std::time::Duration;

use nvd_mcp_arguments::Moment;
use serde::{Deserialize, Serialize};

/// A server that has failed to update a source tries again after this, and then ever less often.
const FIRST_SERVER_PAUSE: Duration = Duration::from_secs(15 * 60);
/// The next scan tries again after one failure. After the second, scans pause for this long.
const FIRST_SCAN_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_SCAN_PAUSE: Duration = Duration::from_secs(3600);
/// A failure that took longer than this has held a scan up, so even the first one brings a pause.
const SLOW_FAILURE_MS: i64 = 5000;

/// The last try to update one source.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attempt {
    pub started_at: Moment,
    pub duration_ms: i64,
    /// A sentence for each part that failed.
    pub problems: Vec<String>,
    /// How many tries in a row have failed, up to and including this one.
    pub failures_in_a_row: u32,
}

impl Attempt {
    /// Describes a try that has just ended. `previous` is the one before it.
    pub fn ended_now(started_at: Moment, problems: Vec<String>, previous: Option<&Self>) -> Self {
        let earlier_failures = previous.map_or(0, |previous| previous.failures_in_a_row);
        Self {
            started_at,
            duration_ms: Moment::now().since(started_at),
            failures_in_a_row: if problems.is_empty() {
                0
            } else {
                earlier_failures.saturating_add(1)
            },
            problems,
        }
    }

    /// Whether a server that updates the source at this `interval` is to try again at `now`.
    pub fn is_due_for_server(&self, interval: Duration, now: Moment) -> bool {
        let pause = match self.failures_in_a_row.checked_sub(1) {
            None => interval,
            Some(earlier_failures) => doubled(FIRST_SERVER_PAUSE, earlier_failures).min(interval),
        };
        has_passed(pause, self.started_at, now)
    }

    /// Whether a scan that finds the source older than `max_age` is to try again at `now`.
    pub fn may_scan_retry(&self, max_age: Duration, now: Moment) -> bool {
        let free_failures = u32::from(self.duration_ms < SLOW_FAILURE_MS);
        let Some(doublings) = self.failures_in_a_row.checked_sub(free_failures + 1) else {
            return true;
        };
        let pause = doubled(FIRST_SCAN_PAUSE, doublings).min(LONGEST_SCAN_PAUSE);
        let ended_at = self.started_at.plus(self.duration_ms);
        has_passed(pause.min(max_age), ended_at, now)
    }
}

fn doubled(pause: Duration, times: u32) -> Duration {
    pause.saturating_mul(2_u32.saturating_pow(times))
}

/// Whether `now` is at least `pause` after `start`. A start that lies ahead was stored under a wrong
/// clock, and must not hold anything up.
pub fn has_passed(pause: Duration, start: Moment, now: Moment) -> bool {
    !(0..pause.as_millis() as i64).contains(&now.since(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    /// Returns the first whole minute after an attempt's start at which `is_due` holds.
    fn first_due_minute(
        failures_in_a_row: u32,
        duration_ms: i64,
        is_due: impl Fn(&Attempt, Moment) -> bool,
    ) -> Option<i64> {
        let attempt = Attempt {
            started_at: Moment::default(),
            duration_ms,
            problems: Vec::new(),
            failures_in_a_row,
        };
        (0..1000).find(|minute| is_due(&attempt, Moment::from(minute * 60_000)))
    }

    #[test]
    fn a_server_retries_sooner_than_its_interval_and_then_ever_less_often() {
        let minutes = [0, 1, 2, 3, 4, 500].map(|failures| {
            first_due_minute(failures, 0, |attempt, now| {
                attempt.is_due_for_server(2 * HOUR, now)
            })
        });
        assert_eq!(minutes, [120, 15, 30, 60, 120, 120].map(Some));
    }

    #[test]
    fn scans_pause_after_a_second_failure_or_a_slow_one_and_for_at_most_an_hour() {
        let may_retry = |attempt: &Attempt, now| attempt.may_scan_retry(24 * HOUR, now);
        let minutes = [0, 1, 2, 3, 500].map(|failures| first_due_minute(failures, 0, may_retry));
        assert_eq!(minutes, [0, 0, 1, 2, 60].map(Some));
        // It ended after one minute, and the pause begins then.
        let slow = first_due_minute(1, 60_000, |attempt, now| {
            now.millis() >= 60_000 && may_retry(attempt, now)
        });
        assert_eq!(slow, Some(2));
    }
}
