//! How long a profile gives its findings to be fixed, and its services to be pushed again.

use nvd_mcp_arguments::{DAY_MS, Moment};
use serde::{Deserialize, Serialize};

use crate::model::{
    Priority,
    generated::records::{DueDays, Finding},
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub due_days: DueDays,
    pub stale_after_days: u64,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            // A flaw without a score is not known to be a low one.
            due_days: DueDays {
                urgent: 7,
                high: 30,
                medium: 90,
                unscored: 90,
                low: 180,
            },
            stale_after_days: 30,
        }
    }
}

impl DueDays {
    /// Returns the days that a finding of this priority has. A notice is never due.
    pub fn of_priority(&mut self, priority: Priority) -> Option<&mut u64> {
        match priority {
            Priority::Urgent => Some(&mut self.urgent),
            Priority::High => Some(&mut self.high),
            Priority::Medium => Some(&mut self.medium),
            Priority::Unscored => Some(&mut self.unscored),
            Priority::Low => Some(&mut self.low),
            Priority::Informational => None,
        }
    }
}

impl Schedule {
    /// Returns the last moment at which a fix is in time, which is the end of a day in UTC.
    pub fn due(&self, finding: &Finding, first_seen: Moment) -> Option<Moment> {
        let days = *self.due_days.clone().of_priority(finding.priority)?;
        let own = first_seen.plus(days as i64 * DAY_MS);
        let of_cisa = finding.kev_due.as_deref().and_then(Moment::parse);
        Some(end_of_day(of_cisa.map_or(own, |of_cisa| of_cisa.min(own))))
    }

    pub fn is_stale(&self, pushed_at: Moment, now: Moment) -> bool {
        now.since(pushed_at) > self.stale_after_days as i64 * DAY_MS
    }
}

/// Returns the last millisecond of the moment's day in UTC.
pub fn end_of_day(moment: Moment) -> Moment {
    Moment::from_millis((moment.millis().div_euclid(DAY_MS) + 1) * DAY_MS - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_is_due_after_its_priority_s_days_or_on_cisa_s_day_if_that_is_earlier() {
        let first_seen = Moment::parse("2026-03-01T15:00:00Z").unwrap();
        for (priority, kev_due, expected) in [
            (Priority::Urgent, None, Some("2026-03-08")),
            (Priority::Urgent, Some("2026-03-22"), Some("2026-03-08")),
            (Priority::Urgent, Some("2021-12-24"), Some("2021-12-24")),
            (Priority::High, None, Some("2026-03-31")),
            (Priority::Unscored, None, Some("2026-05-30")),
            (Priority::Low, None, Some("2026-08-28")),
            (Priority::Informational, None, None),
        ] {
            let finding = Finding {
                priority,
                kev_due: kev_due.map(str::to_owned),
                ..Finding::default()
            };
            let due = Schedule::default()
                .due(&finding, first_seen)
                .map(|due| due.to_string());
            assert_eq!(
                due,
                expected.map(|day| format!("{day}T23:59:59.999Z")),
                "{priority}"
            );
        }
    }
}
