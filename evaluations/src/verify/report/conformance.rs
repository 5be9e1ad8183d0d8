//! Computes the conformance score from the violations.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::{
    json::serialize_plain,
    verify::violation::{Category, Level, Violation},
};

const FULL_SCORE: u32 = 100;
const FAILURE_PENALTY: u32 = 15;
const WARNING_PENALTY: u32 = 7;
const MAX_VIOLATIONS_PER_CATEGORY: usize = 100;

/// How well a server keeps to the protocol.
#[derive(Serialize)]
pub struct Conformance {
    /// The weighted mean of the categories' scores, from 0 to 100.
    #[serde(serialize_with = "serialize_plain")]
    pub score: f64,
    /// The score of each category that counts, by its key.
    pub breakdown: Map<String, Value>,
    pub violations: Vec<Violation>,
}

impl Conformance {
    /// Scores a server with which a handshake succeeded.
    pub fn new(violations: Vec<Violation>) -> Self {
        let violations = limit(violations);
        let mut breakdown = Map::new();
        let mut hundredths = 0;
        for category in Category::scored() {
            let penalty = FAILURE_PENALTY * count(&violations, category, Level::Failure)
                + WARNING_PENALTY * count(&violations, category, Level::Warning);
            let score = FULL_SCORE.saturating_sub(penalty);
            breakdown.insert(category.key().to_owned(), score.into());
            hundredths += score * category.weight_percent();
        }
        Self {
            score: f64::from(hundredths) / 100.0,
            breakdown,
            violations,
        }
    }

    /// Scores 0 in every category, because without a handshake nothing else was seen.
    pub fn without_handshake(violations: Vec<Violation>) -> Self {
        let violations = limit(violations);
        let zeros = Category::scored().map(|category| (category.key().to_owned(), Value::from(0)));
        Self {
            score: 0.0,
            breakdown: zeros.collect(),
            violations,
        }
    }

    /// Counts the violations of one category and level that are not suppressed.
    pub fn count(&self, category: Category, level: Level) -> u32 {
        count(&self.violations, category, level)
    }
}

/// Keeps the first violations of each category, which must be sorted worst first.
///
/// Suppressed violations have a limit of their own, so that they cannot crowd out those that count.
fn limit(mut violations: Vec<Violation>) -> Vec<Violation> {
    let mut counts = HashMap::new();
    violations.retain(|violation| {
        let is_suppressed = violation.justification.is_some();
        let count = counts
            .entry((violation.category, is_suppressed))
            .or_insert(0);
        *count += 1;
        *count <= MAX_VIOLATIONS_PER_CATEGORY
    });
    violations
}

fn count(violations: &[Violation], category: Category, level: Level) -> u32 {
    let counted = violations
        .iter()
        .filter(|violation| violation.category == category && violation.level == level)
        .filter(|violation| violation.justification.is_none());
    counted.count() as u32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{client::ProtocolVersion, verify::violation::Check};

    fn violation(check: Check, level: Level) -> Violation {
        Violation::new(check, level, "", ProtocolVersion::STATELESS)
    }

    #[track_caller]
    fn check(found: &[(Check, Level)], expected: f64) {
        let violations = found.iter().map(|&(check, level)| violation(check, level));
        assert_eq!(Conformance::new(violations.collect()).score, expected);
    }

    #[test]
    fn a_failure_costs_15_and_a_warning_7_of_a_weighted_category() {
        check(&[], 100.0);
        check(&[(Check::ToolSchema, Level::Failure)], 96.25);
        check(&[(Check::ToolDescription, Level::Warning)], 98.25);
        check(&[(Check::ReplyId, Level::Failure)], 97.0);
        check(&[(Check::StdoutNoise, Level::Failure)], 98.5);
    }

    #[test]
    fn a_category_loses_no_more_than_its_weight() {
        check(&[(Check::ResourceUri, Level::Failure); 20], 90.0);
    }

    #[test]
    fn advice_and_error_handling_cost_nothing() {
        check(&[(Check::ClientSchema, Level::Info)], 100.0);
        check(&[(Check::UnknownMethod, Level::Failure)], 100.0);
    }

    #[test]
    fn a_suppressed_violation_costs_nothing() {
        let mut suppressed = violation(Check::ToolSchema, Level::Failure);
        suppressed.justification = Some("Known".to_owned());
        assert_eq!(Conformance::new(vec![suppressed]).score, 100.0);
    }

    #[test]
    fn suppressed_violations_do_not_crowd_out_one_that_counts() {
        let mut violations = Vec::new();
        for _ in 0..150 {
            let mut suppressed = violation(Check::ToolDefinition, Level::Failure);
            suppressed.justification = Some("Known".to_owned());
            violations.push(suppressed);
        }
        violations.push(violation(Check::ToolSchema, Level::Failure));
        let conformance = Conformance::new(violations);
        assert_eq!(conformance.score, 96.25);
        assert_eq!(conformance.violations.len(), 101);
    }
}
