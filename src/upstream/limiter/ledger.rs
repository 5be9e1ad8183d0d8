//! When requests started, in a file that is locked only while it is read and written. Nothing is
//! reserved ahead, so a process that dies holds nobody up.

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

pub const QUOTA_WINDOW: Duration = Duration::from_secs(30);
const ALLOWED_WITHOUT_KEY: usize = 5;
const ALLOWED_WITH_KEY: usize = 50;
/// NVD counts a request when it arrives, which is a little after it starts.
const TRAVEL_MS: i64 = 1000;
const MAX_PAUSE: Duration = Duration::from_secs(3600);
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
const MAX_FILE_BYTES: u64 = 64 << 10;

/// At most `count` starts in any `period_ms`.
#[derive(Debug, Clone, Copy)]
pub struct Rule {
    pub count: usize,
    pub period_ms: i64,
}

impl Rule {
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

    pub fn interval(millis: u64) -> Self {
        Self {
            count: 1,
            period_ms: millis as i64,
        }
    }

    /// Half, rounded up, so that one key always leaves room for the others.
    pub fn for_one_key(self) -> Self {
        Self {
            count: self.count.div_ceil(2),
            ..self
        }
    }

    /// Stricter, so that work which keeps to it leaves more than half of the allowance to calls.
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

/// Times are Unix milliseconds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ledger {
    /// Oldest first, and no two the same.
    starts: Vec<i64>,
    paused_until: i64,
    failed_at: i64,
}

fn until(time: i64, now: i64) -> Duration {
    Duration::from_millis(u64::try_from(time - now).unwrap_or(0))
}

impl Ledger {
    fn next_start(&self, rule: Rule, now: i64) -> i64 {
        let blocking = self
            .starts
            .iter()
            .rev()
            .nth(rule.count - 1)
            .filter(|_| rule.period_ms > 0);
        blocking
            .map_or(now, |start| start + rule.period_ms)
            .max(self.paused_until)
            .max(now)
    }

    /// Records a start and gives zero, or gives the time to wait before asking again.
    pub fn start(&mut self, rule: Rule, now: i64) -> Duration {
        let wait = until(self.next_start(rule, now), now);
        if wait.is_zero() {
            self.starts
                .push(self.starts.last().map_or(now, |last| now.max(last + 1)));
        }
        wait
    }

    pub fn used(&self, rule: Rule, now: i64) -> usize {
        self.starts
            .iter()
            .filter(|&&start| start + rule.period_ms > now)
            .count()
    }

    pub fn wait_behind(&self, ahead: usize, rule: Rule, now: i64) -> Duration {
        let mut forecast = self.clone();
        for _ in 0..ahead {
            forecast.starts.push(forecast.next_start(rule, now));
        }
        until(forecast.next_start(rule, now), now)
    }

    pub fn pause(&mut self, length: Duration, now: i64) -> Duration {
        self.paused_until = self
            .paused_until
            .max(now + length.min(MAX_PAUSE).as_millis() as i64);
        until(self.paused_until, now)
    }

    pub fn fail(&mut self, now: i64) {
        self.failed_at = now;
    }

    pub fn shows_trouble(&self, now: i64) -> bool {
        self.paused_until > now || now - self.failed_at < QUOTA_WINDOW.as_millis() as i64
    }

    /// Drops times that only a clock set back, or a damaged file, can explain.
    pub fn merge(&mut self, other: Self, now: i64) {
        self.starts.extend(other.starts);
        self.starts
            .retain(|&start| (0..=now + TRAVEL_MS).contains(&start));
        self.starts.sort_unstable();
        self.starts.dedup();
        self.starts
            .drain(..self.starts.len().saturating_sub(ALLOWED_WITH_KEY));
        let latest_up_to = |limit: i64, times: [i64; 2]| {
            times
                .into_iter()
                .filter(|&time| time <= limit)
                .fold(0, i64::max)
        };
        self.paused_until = latest_up_to(
            now + MAX_PAUSE.as_millis() as i64,
            [self.paused_until, other.paused_until],
        );
        self.failed_at = latest_up_to(now, [self.failed_at, other.failed_at]);
    }

    /// Applies a change on top of what other processes have recorded. This blocks.
    pub fn share<T>(&mut self, path: Option<&Path>, change: impl FnOnce(&mut Self, i64) -> T) -> T {
        let mut file =
            path.and_then(|path| locked_file(path, LOCK_PATIENCE).inspect_err(report).ok());
        let theirs = file.as_ref().and_then(|file| {
            serde_json::from_reader(io::BufReader::new(file.take(MAX_FILE_BYTES))).ok()
        });
        let now = Moment::now().millis();
        self.merge(theirs.unwrap_or_default(), now);
        let outcome = change(self, now);
        if let Some(Err(error)) = file.as_mut().map(|file| self.write(file)) {
            report(&error);
        }
        outcome
    }

    fn write(&self, file: &mut File) -> io::Result<()> {
        let json = serde_json::to_vec(self)?;
        file.rewind()?;
        file.write_all(&json)?;
        file.set_len(json.len() as u64)
    }
}

pub fn report(error: &io::Error) {
    static REPORTED: Once = Once::new();
    REPORTED.call_once(|| {
        tracing::warn!(name: "quota_not_shared", "The quota file cannot be used ({error}), so this process counts only its own requests. Check \
         DATA_DIRECTORY.")
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_800_000_000_000;

    fn after_starts(count: usize, rule: Rule) -> Ledger {
        let mut ledger = Ledger::default();
        for _ in 0..count {
            assert_eq!(ledger.start(rule, NOW), Duration::ZERO);
        }
        ledger
    }

    #[test]
    fn a_burst_passes_up_to_the_allowance_and_then_waits_out_the_window() {
        for (has_key, allowed) in [(false, 5), (true, 50)] {
            let rule = Rule::allowance(has_key);
            let mut ledger = after_starts(allowed, rule);
            assert_eq!(ledger.start(rule, NOW + 10_000), Duration::from_secs(21));
            assert_eq!(ledger.start(rule, NOW + 31_000), Duration::ZERO);
        }
    }

    #[test]
    fn background_work_leaves_three_of_five_requests_to_calls() {
        let rule = Rule::allowance(false);
        let mut ledger = after_starts(2, rule.for_background());
        assert_eq!(
            ledger.start(rule.for_background(), NOW),
            Duration::from_secs(31)
        );
        assert_eq!(
            [(); 4].map(|()| ledger.start(rule, NOW).is_zero()),
            [true, true, true, false]
        );
    }

    #[test]
    fn an_interval_replaces_the_allowance() {
        let rule = Rule::interval(6000);
        assert_eq!(
            after_starts(1, rule).start(rule, NOW + 1000),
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
            ledger.start(Rule::interval(0), NOW + 89_000),
            Duration::from_secs(1)
        );
    }

    #[test]
    fn a_clock_set_back_blocks_nobody() {
        let rule = Rule::allowance(false);
        let mut future = after_starts(5, rule);
        future.pause(QUOTA_WINDOW, NOW);
        let (mut ledger, yesterday) = (Ledger::default(), NOW - 86_400_000);
        ledger.merge(future, yesterday);
        assert_eq!(ledger.start(rule, yesterday), Duration::ZERO);
    }
}
