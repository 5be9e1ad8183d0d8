//! Records when requests to NVD started, in a file that all processes share.
//!
//! The file is locked only while it is read and written. Nothing is reserved ahead, so a process
//! that dies holds nobody up.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    path::Path,
    sync::Once,
    time::Duration,
};

use nvd_mcp_arguments::Moment;
use serde::{Deserialize, Serialize};

use crate::host::locks::locked_file;

/// NVD counts requests over a rolling window of this length.
pub const QUOTA_WINDOW: Duration = Duration::from_secs(30);
const ALLOWED_WITHOUT_KEY: usize = 5;
const ALLOWED_WITH_KEY: usize = 50;
/// NVD counts a request when it arrives, which is a little after it starts.
const TRAVEL_MS: i64 = 1000;
const MAX_PAUSE: Duration = Duration::from_secs(3600);
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_FILE_BYTES: u64 = 64 << 10;

/// A rate limit, which allows at most `count` starts in any span of `period_ms`.
#[derive(Debug, Clone, Copy)]
pub struct Rule {
    pub count: usize,
    pub period_ms: i64,
}

impl Rule {
    /// Returns NVD's published limit, with or without an API key.
    pub fn allowance(has_key: bool) -> Self {
        Self {
            count: if has_key {
                ALLOWED_WITH_KEY
            } else {
                ALLOWED_WITHOUT_KEY
            },
            period_ms: QUOTA_WINDOW.as_millis() as i64 + TRAVEL_MS,
        }
    }

    /// Returns a rule that keeps a fixed gap between starts.
    pub fn interval(millis: u64) -> Self {
        Self {
            count: 1,
            period_ms: millis as i64,
        }
    }

    /// Returns half of this rule, rounded up, so that one access key leaves room for the others.
    pub fn for_one_key(self) -> Self {
        Self {
            count: self.count.div_ceil(2),
            ..self
        }
    }

    /// Returns a stricter rule, which leaves more than half of the allowance to calls.
    pub fn for_background(self) -> Self {
        match self.count * 2 / 5 {
            0 => Self {
                period_ms: self.period_ms * 3,
                ..self
            },
            count => Self { count, ..self },
        }
    }
}

/// The recent requests to NVD, and how NVD took them. All times are Unix milliseconds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ledger {
    /// The start times in ascending order. No two are the same, so that merging can tell a second
    /// request from a second copy of one.
    starts: Vec<i64>,
    /// No request may start before this time, because NVD is throttling.
    paused_until: i64,
    /// When a request last failed.
    failed_at: i64,
}

/// Returns the wait from `now` to `time`, which is zero if `time` has passed.
fn until(time: i64, now: i64) -> Duration {
    Duration::from_millis(u64::try_from(time - now).unwrap_or(0))
}

/// Returns the later of two times, leaving out any after `limit`, or 0 if both are left out.
fn latest_up_to(limit: i64, times: [i64; 2]) -> i64 {
    times
        .into_iter()
        .filter(|&time| time <= limit)
        .fold(0, i64::max)
}

impl Ledger {
    /// Returns the earliest time from `now` on at which another request may start.
    fn next_start(&self, rule: Rule, now: i64) -> i64 {
        let mut earliest = now.max(self.paused_until);
        if rule.period_ms > 0
            && let Some(oldest_counted) = self.starts.iter().nth_back(rule.count - 1)
        {
            earliest = earliest.max(oldest_counted + rule.period_ms);
        }
        earliest
    }

    /// Records a start and returns zero if `rule` allows one now. Otherwise it returns the time to
    /// wait before asking again.
    pub fn try_start(&mut self, rule: Rule, now: i64) -> Duration {
        let wait = until(self.next_start(rule, now), now);
        if wait.is_zero() {
            let unique_time = self.starts.last().map_or(now, |last| now.max(last + 1));
            self.starts.push(unique_time);
        }
        wait
    }

    /// Returns how many starts count against `rule` at `now`.
    pub fn used(&self, rule: Rule, now: i64) -> usize {
        self.starts
            .iter()
            .filter(|&&start| start + rule.period_ms > now)
            .count()
    }

    /// Estimates the wait of a request that has `ahead` others before it.
    pub fn wait_behind(&self, ahead: usize, rule: Rule, now: i64) -> Duration {
        let mut forecast = self.clone();
        for _ in 0..ahead {
            forecast.starts.push(forecast.next_start(rule, now));
        }
        until(forecast.next_start(rule, now), now)
    }

    /// Holds back all requests for at least `length`, and returns how long the pause now lasts.
    pub fn pause(&mut self, length: Duration, now: i64) -> Duration {
        let end = now + length.min(MAX_PAUSE).as_millis() as i64;
        self.paused_until = self.paused_until.max(end);
        until(self.paused_until, now)
    }

    /// Records that a request has just failed.
    pub fn note_failure(&mut self, now: i64) {
        self.failed_at = now;
    }

    /// Whether NVD is throttling, or has failed a request within the last quota window.
    pub fn is_throttled_or_failing(&self, now: i64) -> bool {
        self.paused_until > now || now - self.failed_at < QUOTA_WINDOW.as_millis() as i64
    }

    /// Adds what another ledger has recorded. It drops starts that no rule counts any more, and
    /// times that only a clock set back, or a damaged file, can explain.
    pub fn merge(&mut self, other: Self, now: i64) {
        self.starts.extend(other.starts);
        self.starts
            .retain(|start| (0..=now + TRAVEL_MS).contains(start));
        self.starts.sort_unstable();
        self.starts.dedup();
        let surplus = self.starts.len().saturating_sub(ALLOWED_WITH_KEY);
        self.starts.drain(..surplus);
        let latest_pause_end = now + MAX_PAUSE.as_millis() as i64;
        self.paused_until = latest_up_to(latest_pause_end, [self.paused_until, other.paused_until]);
        self.failed_at = latest_up_to(now, [self.failed_at, other.failed_at]);
    }

    /// Drops the times that [`Self::merge`] drops, without adding any.
    pub fn prune(&mut self, now: i64) {
        self.merge(Self::default(), now);
    }

    /// Merges in the file at `path`, applies `change`, and writes the result back. `change` is
    /// given the current time. Without a usable file, only this ledger changes. This blocks.
    pub fn update<T>(
        &mut self,
        path: Option<&Path>,
        change: impl FnOnce(&mut Self, i64) -> T,
    ) -> T {
        let mut file = path.and_then(|path| {
            locked_file(path, LOCK_TIMEOUT)
                .inspect_err(log_unusable_file)
                .ok()
        });
        let stored = file.as_ref().and_then(Self::read).unwrap_or_default();
        let now = Moment::now().millis();
        self.merge(stored, now);
        let outcome = change(self, now);
        if let Some(file) = &mut file
            && let Err(error) = self.write(file)
        {
            log_unusable_file(&error);
        }
        outcome
    }

    /// Returns `None` if the file is new or damaged.
    fn read(file: &File) -> Option<Self> {
        serde_json::from_reader(io::BufReader::new(file.take(MAX_FILE_BYTES))).ok()
    }

    fn write(&self, file: &mut File) -> io::Result<()> {
        let json = serde_json::to_vec(self)?;
        file.rewind()?;
        file.write_all(&json)?;
        file.set_len(json.len() as u64)
    }
}

/// Logs, once in the life of the process, that the shared file cannot be used.
pub fn log_unusable_file(error: &io::Error) {
    static LOGGED: Once = Once::new();
    LOGGED.call_once(|| {
        tracing::warn!(
            name: "quota_not_shared",
            "The quota file cannot be used ({error}), so this process counts only its own \
             requests. Check DATA_DIRECTORY."
        );
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_800_000_000_000;

    fn after_starts(count: usize, rule: Rule) -> Ledger {
        let mut ledger = Ledger::default();
        for _ in 0..count {
            assert_eq!(ledger.try_start(rule, NOW), Duration::ZERO);
        }
        ledger
    }

    #[test]
    fn a_burst_passes_up_to_the_allowance_and_then_waits_out_the_window() {
        for (has_key, allowed) in [(false, 5), (true, 50)] {
            let rule = Rule::allowance(has_key);
            let mut ledger = after_starts(allowed, rule);
            assert_eq!(
                ledger.try_start(rule, NOW + 10_000),
                Duration::from_secs(21)
            );
            assert_eq!(ledger.try_start(rule, NOW + 31_000), Duration::ZERO);
        }
    }

    #[test]
    fn background_work_leaves_three_of_five_requests_to_calls() {
        let rule = Rule::allowance(false);
        let mut ledger = after_starts(2, rule.for_background());
        assert_eq!(
            ledger.try_start(rule.for_background(), NOW),
            Duration::from_secs(31)
        );
        assert_eq!(
            [(); 4].map(|()| ledger.try_start(rule, NOW).is_zero()),
            [true, true, true, false]
        );
    }

    #[test]
    fn an_interval_replaces_the_allowance() {
        let rule = Rule::interval(6000);
        assert_eq!(
            after_starts(1, rule).try_start(rule, NOW + 1000),
            Duration::from_secs(5)
        );
        assert_eq!(
            after_starts(80, Rule::interval(0)).wait_behind(100, Rule::interval(0), NOW),
            Duration::ZERO
        );
    }

    #[test]
    fn the_forecast_counts_the_requests_ahead() {
        let waits = [4, 5, 9, 10].map(|ahead| {
            Ledger::default()
                .wait_behind(ahead, Rule::allowance(false), NOW)
                .as_secs()
        });
        assert_eq!(waits, [0, 31, 31, 62]);
    }

    #[test]
    fn a_short_pause_does_not_end_a_long_one() {
        let mut ledger = Ledger::default();
        ledger.pause(Duration::from_secs(90), NOW);
        assert_eq!(
            ledger.pause(Duration::from_secs(1), NOW),
            Duration::from_secs(90)
        );
        assert_eq!(
            ledger.try_start(Rule::interval(0), NOW + 89_000),
            Duration::from_secs(1)
        );
    }

    #[test]
    fn a_clock_set_back_blocks_nobody() {
        let rule = Rule::allowance(false);
        let mut future = after_starts(5, rule);
        future.pause(QUOTA_WINDOW, NOW);
        let mut ledger = Ledger::default();
        let yesterday = NOW - 86_400_000;
        ledger.merge(future, yesterday);
        assert_eq!(ledger.try_start(rule, yesterday), Duration::ZERO);
    }
}
