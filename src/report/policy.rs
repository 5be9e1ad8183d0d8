//! Decides whether the result of a scan or a check passes.
//!
//! A result passes only if nothing crosses the threshold and that is known. So gaps and old data
//! fail it too, unless the user accepts them.

use std::collections::BTreeMap;

use itertools::Itertools;
use nvd_mcp_arguments::{DAY_MS, Moment};
use strum::VariantArray;

use super::DataSource;
use crate::{
    model::{
        Gap, Severity,
        age::{describe_age_at, is_in_future_at},
    },
    text::words::{counted, first_few},
};

/// What makes a result fail.
pub struct Policy {
    /// The mildest severity that fails, from low to critical. With `None`, no severity fails.
    pub threshold: Option<Severity>,
    /// Whether a finding fails that is, or may be, known to be exploited.
    pub fails_on_exploited: bool,
    /// Whether a finding without a severity passes the threshold.
    pub allows_unscored: bool,
    /// The reasons for which something may stay unchecked.
    pub allowed_gaps: Vec<Gap>,
    /// How old the data may be. With `None`, any age passes. `cli::gate` has the default.
    pub max_age_days: Option<u32>,
}

/// The parts of a result that a policy decides by.
#[derive(Default)]
pub struct PolicyFacts {
    /// The findings that count, which are neither suppressed nor informational.
    pub findings: Vec<RatedFinding>,
    /// For each reason, the names of what was not checked.
    pub unchecked: BTreeMap<Gap, Vec<String>>,
    /// The sources that the result rests on.
    pub sources: Vec<DataSource>,
    /// The time up to which exploitation is known, or `None` if it is not known at all.
    pub kev_as_of: Option<Moment>,
}

/// How serious one finding is.
#[derive(Clone, Copy)]
pub struct RatedFinding {
    pub severity: Severity,
    pub is_known_exploited: bool,
}

/// One reason why a result fails. It displays as sentences for the user.
#[derive(Debug, thiserror::Error)]
pub enum Violation {
    #[error("Failed on findings at or above {threshold}: {count}.")]
    Severe { threshold: Severity, count: usize },

    #[error(
        "Failed on findings without a severity, which --allow-unscored would let pass: {count}."
    )]
    Unscored { count: usize },

    #[error("Failed on findings known to be exploited: {count}.")]
    Exploited { count: usize },

    #[error("Failed on findings that may be exploited, as the KEV catalog is not loaded: {count}.")]
    PossiblyExploited { count: usize },

    #[error(
        "Failed on components that were not checked: {count} ({}). Close those gaps, or accept \
         them with --allow-unchecked={}.",
        .examples.join("; "),
        .reasons.iter().join(",")
    )]
    Unchecked {
        count: usize,
        /// Each reason that is not allowed, with the first names that it applies to.
        examples: Vec<String>,
        /// Every reason in the result, so that the suggested flag can replace the one in use.
        reasons: Vec<Gap>,
    },

    #[error(
        "Failed on data that is older than {}: {}. Run `nvd-mcp sync` or import newer files, or \
         accept it with --max-data-age DAYS or --max-data-age unlimited.",
        counted(*.max_age_days, "day"),
        .sources.join("; ")
    )]
    OldData {
        max_age_days: u32,
        /// Each source that is too old, with its date.
        sources: Vec<String>,
    },
}

impl Policy {
    /// Whether there is any result that fails.
    pub fn can_fail(&self) -> bool {
        self.threshold.is_some()
            || self.fails_on_exploited
            || self.max_age_days.is_some()
            || Gap::VARIANTS
                .iter()
                .any(|gap| !self.allowed_gaps.contains(gap))
    }

    /// Lists the reasons why a result fails at the time `now`. It passes if there are none.
    pub fn violations(&self, facts: &PolicyFacts, now: Moment) -> Vec<Violation> {
        let mut violations = self.severity_violations(facts);
        violations.extend(self.exploitation_violations(facts));
        violations.extend(self.gap_violation(facts));
        violations.extend(self.age_violation(facts, now));
        violations
    }

    fn severity_violations(&self, facts: &PolicyFacts) -> Vec<Violation> {
        let mut violations = Vec::new();
        let Some(threshold) = self.threshold else {
            return violations;
        };
        // Severities are ordered from the worst.
        let count = facts.count(|finding| finding.severity <= threshold);
        if count > 0 {
            violations.push(Violation::Severe { threshold, count });
        }
        let count = facts.count(|finding| finding.severity == Severity::Unscored);
        if count > 0 && !self.allows_unscored {
            violations.push(Violation::Unscored { count });
        }
        violations
    }

    fn exploitation_violations(&self, facts: &PolicyFacts) -> Vec<Violation> {
        let mut violations = Vec::new();
        if !self.fails_on_exploited {
            return violations;
        }
        let count = facts.count(|finding| finding.is_known_exploited);
        if count > 0 {
            violations.push(Violation::Exploited { count });
        }
        let count = facts.findings.len();
        if count > 0 && facts.kev_as_of.is_none() {
            violations.push(Violation::PossiblyExploited { count });
        }
        violations
    }

    fn gap_violation(&self, facts: &PolicyFacts) -> Option<Violation> {
        let mut reasons: Vec<Gap> = facts.unchecked.keys().copied().collect();
        reasons.sort_by_key(|reason| <&str>::from(*reason));
        let mut count = 0;
        let mut examples = Vec::new();
        for reason in &reasons {
            if !self.allowed_gaps.contains(reason) {
                let names = &facts.unchecked[reason];
                count += names.len();
                examples.push(format!("{reason}: {}", first_few(names)));
            }
        }
        if examples.is_empty() {
            return None;
        }
        Some(Violation::Unchecked {
            count,
            examples,
            reasons,
        })
    }

    fn age_violation(&self, facts: &PolicyFacts, now: Moment) -> Option<Violation> {
        let max_age_days = self.max_age_days?;
        let mut relevant = facts.sources.clone();
        // With no finding, it does not matter what has been exploited since.
        if self.fails_on_exploited
            && !facts.findings.is_empty()
            && let Some(as_of) = facts.kev_as_of
        {
            let name = "KEV".to_owned();
            relevant.push(DataSource { name, as_of });
        }
        let mut sources = Vec::new();
        for DataSource { name, as_of } in relevant {
            // Data from the future is of unknown age, and so counts as old.
            if is_in_future_at(as_of, now) || now.since(as_of) > i64::from(max_age_days) * DAY_MS {
                sources.push(format!("{name}, {}", describe_age_at(as_of, now)));
            }
        }
        if sources.is_empty() {
            return None;
        }
        Some(Violation::OldData {
            max_age_days,
            sources,
        })
    }
}

impl PolicyFacts {
    fn count(&self, test: impl Fn(&RatedFinding) -> bool) -> usize {
        self.findings.iter().filter(|finding| test(finding)).count()
    }
}

#[cfg(test)]
mod tests {
    use Severity::{Critical, High, Low, Medium, Unscored};

    use super::*;

    const LENIENT: Policy = Policy {
        threshold: None,
        fails_on_exploited: false,
        allows_unscored: false,
        allowed_gaps: Vec::new(),
        max_age_days: None,
    };

    fn time(text: &str) -> Moment {
        Moment::parse(text).unwrap()
    }

    fn with_findings(severities: &[Severity]) -> PolicyFacts {
        let finding = |&severity| RatedFinding {
            severity,
            is_known_exploited: false,
        };
        PolicyFacts {
            findings: severities.iter().map(finding).collect(),
            ..PolicyFacts::default()
        }
    }

    /// Checks that there is one violation for each of `expected`, and that it contains that text.
    #[track_caller]
    fn check(policy: &Policy, facts: &PolicyFacts, expected: &[&str]) {
        let violations = policy.violations(facts, time("2026-03-10T12:00:00Z"));
        assert_eq!(violations.len(), expected.len(), "{violations:?}");
        for (violation, text) in violations.iter().zip(expected) {
            assert!(violation.to_string().contains(text), "{violation}");
        }
    }

    #[test]
    fn a_threshold_fails_its_own_severity_and_every_worse_one() {
        let facts = with_findings(&[Low, Medium, Medium, High]);
        for (threshold, expected) in [
            (None, &[][..]),
            (Some(Critical), &[]),
            (Some(High), &["at or above high: 1."]),
            (Some(Medium), &["at or above medium: 3."]),
            (Some(Low), &["at or above low: 4."]),
        ] {
            let policy = Policy {
                threshold,
                ..LENIENT
            };
            check(&policy, &facts, expected);
        }
    }

    #[test]
    fn a_finding_without_a_severity_fails_any_threshold_unless_it_is_allowed() {
        for (threshold, allows_unscored, expected) in [
            (Some(Critical), false, &["without a severity"][..]),
            (Some(Low), true, &[]),
            (None, false, &[]),
        ] {
            let policy = Policy {
                threshold,
                allows_unscored,
                ..LENIENT
            };
            check(&policy, &with_findings(&[Unscored]), expected);
        }
    }

    #[test]
    fn without_the_kev_catalog_any_finding_may_be_exploited() {
        let policy = Policy {
            fails_on_exploited: true,
            ..LENIENT
        };
        let loaded = Some(time("2026-03-10"));
        for (is_known_exploited, kev_as_of, expected) in [
            (false, loaded, &[][..]),
            (true, loaded, &["known to be exploited: 1."]),
            (false, None, &["catalog is not loaded: 2."]),
            (true, None, &["to be exploited: 1.", "is not loaded: 2."]),
        ] {
            let mut facts = with_findings(&[Low, Low]);
            facts.findings[0].is_known_exploited = is_known_exploited;
            facts.kev_as_of = kev_as_of;
            check(&policy, &facts, expected);
        }
        check(&policy, &with_findings(&[]), &[]);
    }

    #[test]
    fn a_gap_fails_unless_its_reason_is_allowed() {
        let facts = PolicyFacts {
            unchecked: BTreeMap::from([
                (Gap::NoVersion, vec!["flask".into(), "six".into()]),
                (Gap::NoIdentifier, vec!["blob".into()]),
            ]),
            ..PolicyFacts::default()
        };
        for (allowed_gaps, expected) in [
            (
                vec![],
                &["3 (no_identifier: blob; no_version: flask, six)"][..],
            ),
            (
                vec![Gap::NoVersion],
                &[
                    "1 (no_identifier: blob). Close those gaps, or accept them with \
                   --allow-unchecked=no_identifier,no_version.",
                ],
            ),
            (vec![Gap::NoVersion, Gap::NoIdentifier], &[]),
        ] {
            let policy = Policy {
                allowed_gaps,
                ..LENIENT
            };
            check(&policy, &facts, expected);
        }
    }

    #[test]
    fn data_fails_if_it_is_too_old_or_from_the_future() {
        for (max_age_days, as_of, expected) in [
            (Some(7), "2026-03-03T12:00:00Z", &[][..]),
            (
                Some(7),
                "2026-03-03T11:59:59Z",
                &["than 7 days: npm, as of 2026-03-03."],
            ),
            (Some(7), "2026-03-10T12:04:00Z", &[]),
            (Some(7), "2026-03-11T12:00:00Z", &["npm, of unknown age"]),
            (None, "2020-01-01T00:00:00Z", &[]),
        ] {
            let policy = Policy {
                max_age_days,
                ..LENIENT
            };
            let source = DataSource {
                name: "npm".to_owned(),
                as_of: time(as_of),
            };
            let facts = PolicyFacts {
                sources: vec![source],
                ..PolicyFacts::default()
            };
            check(&policy, &facts, expected);
        }
    }

    #[test]
    fn an_old_kev_catalog_fails_only_where_it_could_change_the_outcome() {
        for (fails_on_exploited, severities, expected) in [
            (true, &[Low][..], &["KEV, as of 2026-01-01"][..]),
            (true, &[], &[]),
            (false, &[Low], &[]),
        ] {
            let policy = Policy {
                fails_on_exploited,
                max_age_days: Some(7),
                ..LENIENT
            };
            let facts = PolicyFacts {
                kev_as_of: Some(time("2026-01-01")),
                ..with_findings(severities)
            };
            check(&policy, &facts, expected);
        }
    }
}
