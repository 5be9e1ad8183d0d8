//! Decides whether the result of a scan or a check passes.
//!
//! A result passes only if nothing crosses the threshold and that is known. So gaps and old data
//! fail it too, unless the user accepts them.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use itertools::Itertools;
use nvd_mcp_arguments::{DAY_MS, Moment};
use strum::VariantArray;

use super::{DataSource, Report, review::is_exception};
use crate::{
    model::{
        Gap, Priority, Severity,
        age::{describe_age_at, is_in_future_at},
        generated::{
            enums::ExploitKind,
            records::{Exploit, Finding},
        },
    },
    text::words::{counted, first_few},
};

/// What makes a result fail.
pub struct Policy {
    /// The mildest severity that fails, from low to critical. With `None`, no severity fails.
    pub threshold: Option<Severity>,
    /// Whether a finding fails that is, or may be, known to be exploited.
    pub fails_on_exploited: bool,
    /// Whether a finding fails whose priority is, or may be, urgent.
    pub fails_on_urgent: bool,
    /// Whether a finding fails that has, or may have, a working public exploit.
    pub fails_on_exploit: bool,
    /// Whether a finding without a severity passes the threshold.
    pub allows_unscored: bool,
    /// The reasons for which something may stay unchecked.
    pub allowed_gaps: Vec<Gap>,
    /// How old the data may be. With `None`, any age passes. `cli::gate` has the default.
    pub max_age_days: Option<u32>,
}

/// A value of `--fail-on`, or of `fail_on` in a policy file.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Severity(Severity),
    KnownExploited,
    Urgent,
    Exploit,
}

impl Level {
    pub const ALL: [Self; 7] = [
        Self::Severity(Severity::Low),
        Self::Severity(Severity::Medium),
        Self::Severity(Severity::High),
        Self::Severity(Severity::Critical),
        Self::KnownExploited,
        Self::Urgent,
        Self::Exploit,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Severity(severity) => severity.into(),
            Self::KnownExploited => "kev",
            Self::Urgent => "urgent",
            Self::Exploit => "exploit",
        }
    }

    pub fn severity(&self) -> Option<Severity> {
        match self {
            Self::Severity(severity) => Some(*severity),
            _ => None,
        }
    }
}

/// The parts of a result that a policy decides by.
#[derive(Default)]
pub struct PolicyFacts {
    /// The findings that count, which are neither suppressed nor informational.
    pub findings: Vec<RatedFinding>,
    /// How many more findings an exception or a baseline lets pass, as long as they are not in KEV.
    pub accepted_count: usize,
    /// For each reason, the names of what was not checked.
    pub unchecked: BTreeMap<Gap, Vec<String>>,
    /// The sources that the result rests on.
    pub sources: Vec<DataSource>,
    /// The time up to which exploitation is known, or `None` if it is not known at all.
    pub kev_as_of: Option<Moment>,
}

/// How serious one finding is.
#[derive(Clone, Copy, Default)]
pub struct RatedFinding {
    pub severity: Severity,
    pub priority: Priority,
    pub is_known_exploited: bool,
    /// Whether an index lists a working exploit, or `None` if that is not known.
    pub has_exploit: Option<bool>,
}

impl RatedFinding {
    /// Returns the value of [`Self::has_exploit`] for the flaw with this main id. The indexes know
    /// flaws only by their CVEs.
    pub fn exploit_among(exploits: Option<&[Exploit]>, id: &str) -> Option<bool> {
        match exploits {
            Some(exploits) => Some(
                exploits
                    .iter()
                    .any(|exploit| exploit.kind == ExploitKind::Exploit),
            ),
            None => (!id.starts_with("CVE-")).then_some(false),
        }
    }
}

impl From<&Finding> for RatedFinding {
    fn from(finding: &Finding) -> Self {
        Self {
            severity: finding.severity,
            priority: finding.priority,
            is_known_exploited: finding.kev,
            has_exploit: Self::exploit_among(finding.exploits.as_deref(), &finding.id),
        }
    }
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

    #[error("Failed on urgent findings: {count}.")]
    Urgent { count: usize },

    #[error("Failed on findings with a public exploit: {count}.")]
    WithExploit { count: usize },

    #[error(
        "Failed on findings that may have a public exploit, as an index of those is not loaded: {count}. Run `nvd-mcp sync`."
    )]
    PossiblyWithExploit { count: usize },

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
        self.judges_findings()
            || self.max_age_days.is_some()
            || Gap::VARIANTS
                .iter()
                .any(|gap| !self.allowed_gaps.contains(gap))
    }

    /// Whether any finding can fail.
    pub fn judges_findings(&self) -> bool {
        self.threshold.is_some() || self.needs_kev()
    }

    /// A finding in KEV is urgent, and has been exploited whatever the indexes list.
    fn needs_kev(&self) -> bool {
        self.fails_on_exploited || self.fails_on_urgent || self.fails_on_exploit
    }

    /// Whether this finding by itself would fail a result. `has_kev` says whether KEV is loaded.
    pub fn fails_on(&self, finding: RatedFinding, has_kev: bool) -> bool {
        let facts = PolicyFacts {
            findings: vec![finding],
            kev_as_of: has_kev.then(Moment::default),
            ..PolicyFacts::default()
        };
        !self.severity_violations(&facts).is_empty()
            || !self.exploitation_violations(&facts).is_empty()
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
        if !self.needs_kev() {
            return violations;
        }
        let count = facts.count(|finding| finding.is_known_exploited);
        if count > 0 {
            violations.push(Violation::Exploited { count });
        }
        let count = facts
            .count(|finding| finding.priority == Priority::Urgent && !finding.is_known_exploited);
        if count > 0 && self.fails_on_urgent {
            violations.push(Violation::Urgent { count });
        }
        let count = facts.count(|finding| finding.has_exploit == Some(true));
        if count > 0 && self.fails_on_exploit {
            violations.push(Violation::WithExploit { count });
        }
        let count = facts.count(|finding| finding.has_exploit.is_none());
        if count > 0 && self.fails_on_exploit {
            violations.push(Violation::PossiblyWithExploit { count });
        }
        let count = facts.findings.len() + facts.accepted_count;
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
        if self.needs_kev()
            && facts.findings.len() + facts.accepted_count > 0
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
    /// Extracts the facts from a report. What an exception or the baseline accepts is left out.
    pub fn of_report(report: &Report) -> Self {
        let mut facts = Self {
            kev_as_of: report.kev_as_of,
            sources: report.sources.clone(),
            ..Self::default()
        };
        for exposure in report.exposures() {
            if exposure.is_in_baseline() || exposure.suppression.is_some_and(is_exception) {
                facts.accepted_count += 1;
            } else if exposure.counts() {
                facts.findings.push((&exposure.flaw.finding).into());
            }
        }
        for gap in report
            .services
            .iter()
            .flat_map(|service| report.unchecked_of(service))
        {
            if gap.excepted.is_none() && gap.in_baseline != Some(true) {
                facts
                    .unchecked
                    .entry(gap.reason)
                    .or_default()
                    .push(gap.package);
            }
        }
        facts
    }

    fn count(&self, test: impl Fn(&RatedFinding) -> bool) -> usize {
        self.findings.iter().filter(|finding| test(finding)).count()
    }
}
