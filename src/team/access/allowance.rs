//! Counts each key's calls against its daily limits.

use std::{sync::Mutex, time::Duration};

use nvd_mcp_arguments::{DAY_MS, Moment};

use crate::{
    host::locks::lock,
    model::{
        catalog::Effect,
        error::{Code, ToolError},
    },
    team::keys::{
        Key,
        activity::{Usage, day_of},
    },
};

/// The calls that every key has made today. They are kept in memory, so that no call waits for
/// the disk.
pub struct Allowances {
    today: Mutex<DailyUsage>,
}

struct DailyUsage {
    /// The UTC day, as [`day_of`] numbers it.
    day: i64,
    usage: Usage,
}

impl Allowances {
    /// Starts from `usage`, the calls that have already been made on the day of `now`.
    pub fn new(usage: Usage, now: Moment) -> Self {
        let today = DailyUsage {
            day: day_of(now),
            usage,
        };
        Self {
            today: Mutex::new(today),
        }
    }

    /// Counts one call, or refuses it if the key has reached its limit for calls with this effect.
    pub fn charge(&self, key: &Key, effect: Effect, now: Moment) -> Result<(), ToolError> {
        let mut today = lock(&self.today);
        let day = day_of(now);
        // A call from just before midnight may get here after one from just after it, and must not
        // reset the new day's counts.
        if day != today.day && day != today.day - 1 {
            today.day = day;
            today.usage = Usage::new();
        }
        let used = &mut today.usage.entry(key.id).or_default()[effect as usize];
        if let Some(limit) = key.terms.limits[effect as usize]
            && *used >= limit
        {
            let midnight = Moment::from_millis((today.day + 1) * DAY_MS);
            let wait = Duration::from_millis(midnight.since(now).unsigned_abs());
            return Err(limit_reached(key, effect, limit, midnight).retry_after(wait));
        }
        *used = used.saturating_add(1);
        Ok(())
    }
}

fn limit_reached(key: &Key, effect: Effect, limit: u32, resets_at: Moment) -> ToolError {
    let kind = effect.plural();
    let message = format!(
        "This key has used its {limit} {kind} for today, so the call was not made. The count \
         starts again at {resets_at}; `nvd-mcp keys update {} --{kind}-per-day N` raises the \
         limit.",
        key.name
    );
    ToolError::new(Code::RateLimited, message)
        .with("limit", kind)
        .with("max", limit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::team::keys::KeyTerms;

    const EVENING: &str = "2026-03-01T23:00:00Z";
    const MIDNIGHT: &str = "2026-03-02T00:00:00Z";

    fn at(time: &str) -> Moment {
        Moment::parse(time).unwrap()
    }

    /// Makes a key that may read without limit, write twice a day and start one run a day.
    fn key(id: i64) -> Key {
        let terms = KeyTerms {
            profiles: None,
            scopes: Vec::new(),
            limits: [None, Some(2), Some(1)],
            expires_at: None,
        };
        Key {
            id,
            name: "k".into(),
            terms,
            created_at: Moment::MIN,
            revoked_at: None,
        }
    }

    /// Starts in the evening with `usage`. Each step tries five calls by a key, with an effect, at
    /// a time, and says how many of them must be allowed.
    #[track_caller]
    fn check(usage: Usage, steps: &[(i64, Effect, &str, usize)]) {
        let allowances = Allowances::new(usage, at(EVENING));
        for &(id, effect, time, expected) in steps {
            let allowed = (0..5)
                .filter(|_| allowances.charge(&key(id), effect, at(time)).is_ok())
                .count();
            assert_eq!(allowed, expected, "key {id}, {effect:?} at {time}");
        }
    }

    #[test]
    fn each_key_and_effect_has_its_own_count() {
        check(
            Usage::new(),
            &[
                (1, Effect::Read, EVENING, 5),
                (1, Effect::Write, EVENING, 2),
                (1, Effect::Run, EVENING, 1),
                (2, Effect::Run, EVENING, 1),
            ],
        );
    }

    #[test]
    fn counts_start_again_at_midnight_utc_and_a_late_call_does_not_reset_them() {
        check(
            Usage::new(),
            &[
                (1, Effect::Write, EVENING, 2),
                (1, Effect::Write, MIDNIGHT, 2),
                (1, Effect::Write, EVENING, 0),
                (1, Effect::Write, MIDNIGHT, 0),
            ],
        );
    }

    #[test]
    fn calls_from_before_a_restart_count() {
        let usage = Usage::from([(1, [0, 1, 0])]);
        check(usage, &[(1, Effect::Write, EVENING, 1)]);
    }

    #[test]
    fn a_refusal_says_how_long_it_is_until_midnight() {
        let allowances = Allowances::new(Usage::from([(1, [0, 0, 1])]), at(EVENING));
        let refusal = allowances
            .charge(&key(1), Effect::Run, at(EVENING))
            .unwrap_err();
        assert_eq!(refusal.retry_after, Some(Duration::from_secs(3600)));
    }
}
