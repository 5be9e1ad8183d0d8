//! Compares a run with an earlier one.

use serde::Serialize;
use strum::Display;

use super::Record;
use crate::json::serialize_plain;

/// Which earlier run another is compared with.
#[derive(Clone, Copy, Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Reference {
    Baseline,
    Previous,
}

/// How a run differs from an earlier one.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub against: Reference,
    #[serde(serialize_with = "serialize_plain")]
    pub previous_score: f64,
    #[serde(serialize_with = "serialize_plain")]
    pub current_score: f64,
    /// The gain in the score, rounded to hundredths.
    #[serde(serialize_with = "serialize_plain")]
    pub delta: f64,
    /// Whether the score has dropped.
    pub regression: bool,
    pub new_findings: Vec<String>,
    pub resolved_findings: Vec<String>,
}

impl Comparison {
    /// Compares `current` with `earlier`, which is the run that `against` names.
    pub fn new(against: Reference, earlier: &Record, current: &Record) -> Self {
        let gain = current.conformance_score - earlier.conformance_score;
        let delta = (gain * 100.0).round() / 100.0;
        Self {
            against,
            previous_score: earlier.conformance_score,
            current_score: current.conformance_score,
            delta,
            regression: delta < 0.0,
            new_findings: difference(&current.findings, &earlier.findings),
            resolved_findings: difference(&earlier.findings, &current.findings),
        }
    }
}

/// Returns those of `findings` that are not among `others`.
fn difference(findings: &[String], others: &[String]) -> Vec<String> {
    findings
        .iter()
        .filter(|finding| !others.contains(finding))
        .cloned()
        .collect()
}
