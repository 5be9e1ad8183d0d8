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

/// A day, and what was used on it.
pub struct Allowances(Mutex<(i64, Usage)>);

impl Allowances {
    pub fn new(usage: Usage, now: Moment) -> Self {
        Self(Mutex::new((day_of(now), usage)))
    }

    pub fn charge(&self, key: &Key, effect: Effect, now: Moment) -> Result<(), ToolError> {
        let (day, usage) = &mut *lock(&self.0);
        // A call from just before midnight may get here after one from just after it.
        if !(*day - 1..=*day).contains(&day_of(now)) {
            (*day, *usage) = (day_of(now), Usage::new());
        }
        let used = &mut usage.entry(key.id).or_default()[effect as usize];
        let Some(limit) = key.terms.limits[effect as usize].filter(|limit| *used >= *limit) else {
            *used = used.saturating_add(1);
            return Ok(());
        };
        let (kind, midnight) = (effect.plural(), Moment::from_millis((*day + 1) * DAY_MS));
        let message = format!(
            "This key has used its {limit} {kind} for today, so the call was not made. The count starts again at \
             {midnight}; `nvd-mcp keys update {} --{kind}-per-day N` raises the limit.",
            key.name
        );
        let wait = Duration::from_millis(midnight.since(now).unsigned_abs());
        Err(ToolError::new(Code::RateLimited, message)
            .with("limit", kind)
            .with("max", limit)
            .retry_after(wait))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::team::keys::Terms;

    fn key(id: i64) -> Key {
        let terms = Terms {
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

    #[test]
    fn each_key_and_kind_has_its_own_count_until_midnight_utc() {
        let [evening, morning] =
            ["2026-03-01T23:00:00Z", "2026-03-02T00:00:00Z"].map(|at| Moment::parse(at).unwrap());
        let allowances = Allowances::new(Usage::new(), evening);
        let allowed = |id, effect, now| {
            (0..5)
                .filter(|_| allowances.charge(&key(id), effect, now).is_ok())
                .count()
        };
        assert_eq!(
            Effect::ALL.map(|effect| allowed(1, effect, evening)),
            [5, 2, 1]
        );
        assert_eq!(allowed(2, Effect::Run, evening), 1);
        let refusal = allowances
            .charge(&key(1), Effect::Run, evening)
            .unwrap_err();
        assert_eq!(refusal.retry_after, Some(Duration::from_secs(3600)));
        assert_eq!(
            [morning, evening, morning].map(|now| allowed(1, Effect::Write, now)),
            [2, 0, 0]
        );
    }
}
