//! Decides whether a run passes, and gives the reasons if it does not.

use serde::Serialize;
use serde_json::{Map, Value};

use super::{Conformance, Security};
use crate::{
    program::Outcome,
    verify::{
        finding::Severity,
        settings::{Mode, Settings},
        survey::Survey,
        violation::{Category, Check, Level},
    },
};

/// The verdict on a run.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub pass: bool,
    pub exit_code: u8,
    /// The number of findings of each severity that can fail a run, by its name.
    pub blocker_count: Map<String, Value>,
    /// A sentence for each reason why the run fails.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
}

impl Summary {
    /// Sums up a run, which passes if there are no `reasons` for it to fail.
    pub fn new(reasons: Vec<String>, security: &Security) -> Self {
        let pass = reasons.is_empty();
        let mut blocker_count = Map::new();
        for severity in Severity::BLOCKING {
            blocker_count.insert(severity.name().to_owned(), security.count(severity).into());
        }
        Self {
            pass,
            exit_code: Outcome::passed_if(pass).exit_code(),
            blocker_count,
            reasons,
        }
    }
}

/// Returns a reason to fail for each part of the server that went unchecked.
pub fn coverage_gaps(
    survey: &Survey,
    settings: &Settings,
    has_missing_checks: bool,
) -> Vec<String> {
    let mut reasons = Vec::new();
    let accepts_partial_list = settings.skip_justification(Check::ToolsList.id()).is_some();
    if survey.has_incomplete_tool_list() && !accepts_partial_list {
        reasons.push("The list of tools could not be read whole, so not all were checked.");
    }
    if has_missing_checks {
        reasons.push("Some configured checks did not run. The warnings say which.");
    }
    if survey.versions().is_empty() {
        reasons.push("No handshake succeeded.");
    }
    reasons.into_iter().map(str::to_owned).collect()
}

/// Returns a reason to fail for each limit in the settings that the results do not meet.
pub fn crossed_thresholds(
    conformance: &Conformance,
    security: &Security,
    settings: &Settings,
) -> Vec<String> {
    let mut reasons = Vec::new();
    if conformance.score < settings.threshold {
        reasons.push(format!("The score is below {}.", settings.threshold));
    }
    if let Some(limit) = settings.fail_on.severity()
        && security
            .findings
            .iter()
            .any(|finding| finding.severity <= limit)
    {
        reasons.push(format!("A finding is {} or worse.", limit.name()));
    }
    let mishandled_errors = conformance.count(Category::ErrorHandling, Level::Failure)
        + conformance.count(Category::ErrorHandling, Level::Warning);
    if settings.mode == Mode::Strict && mishandled_errors > 0 {
        reasons.push("Under --strict, error-handling violations fail the run.".to_owned());
    }
    reasons
}
