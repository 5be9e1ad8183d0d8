//! What one part of a CVE says about one version, and how such answers combine.

use super::{
    condition::Condition,
    inference::RangeInference,
    range::{Doubt, Range},
    supported::UNFIXED_BUILD,
};
use crate::model::Verdict;

impl Verdict {
    /// Returns whether the version is in an affected range, on every platform or only on some.
    pub fn is_in_range(self) -> bool {
        self >= Self::Conditional
    }
}

/// A verdict, with what it rests on.
#[derive(Clone)]
pub struct Outcome<'a> {
    pub verdict: Verdict,
    /// The range that has the version, or that leaves it in doubt.
    pub range: Option<&'a Range>,
    /// Whether the record speaks of the versions outside `range`.
    is_negated: bool,
    pub doubt: Option<Doubt>,
    /// The platforms that a conditional verdict needs, or those whose lack rules the CVE out.
    pub requirements: Vec<&'a str>,
    /// What the verdict follows from, if the record does not state it.
    pub inference: Option<RangeInference>,
}

/// Of several outcomes, the one with the greatest weight counts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Weight {
    /// A list in commits, or for another release of Windows, says no more than the list in the
    /// user's own numbering, so it weighs least.
    is_about_versions: bool,
    verdict: Verdict,
    is_off_platform: bool,
}

impl<'a> Outcome<'a> {
    /// Makes the outcome of a part that has no range with the version.
    pub fn not_affected() -> Self {
        Self::without_range(Ok(false))
    }

    /// Makes an outcome that rests on no range, such as that of an assigner's `defaultStatus`.
    pub fn without_range(is_affected: Result<bool, Doubt>) -> Self {
        let verdict = match is_affected {
            Ok(true) => Verdict::Affected,
            Ok(false) => Verdict::NotAffected,
            Err(_) => Verdict::Unknown,
        };
        Self {
            verdict,
            range: None,
            is_negated: false,
            doubt: is_affected.err(),
            requirements: Vec::new(),
            inference: None,
        }
    }

    /// Notes that the record does not state the verdict outright.
    pub fn inferred_from(self, inference: RangeInference) -> Self {
        Self {
            inference: Some(inference),
            ..self
        }
    }

    /// Makes the outcome that `range` gives.
    pub fn new(range: &'a Range, is_affected: Result<bool, Doubt>) -> Self {
        Self {
            range: Some(range),
            ..Self::without_range(is_affected)
        }
    }

    /// Applies a condition. An open one makes a version in range conditional, and a refuted one
    /// rules the CVE out.
    pub fn under(mut self, condition: &'a Condition) -> Self {
        match condition {
            Condition::Open(requirement) if self.verdict.is_in_range() => {
                self.verdict = Verdict::Conditional;
                self.requirements.push(requirement);
            }
            Condition::Refuted(requirement) if self.verdict != Verdict::NotAffected => {
                self.verdict = Verdict::NotAffected;
                self.requirements = vec![requirement.as_str()];
            }
            _ => {}
        }
        self
    }

    /// Applies NVD's `negate`. The opposite of anything but a plain yes or no is unknown.
    pub fn negated(self) -> Self {
        let verdict = match self.verdict {
            Verdict::Affected => Verdict::NotAffected,
            Verdict::NotAffected => Verdict::Affected,
            Verdict::Conditional | Verdict::Unknown => {
                let doubt = self.doubt.or(Some(Doubt::NegatedCombination));
                return Self {
                    verdict: Verdict::Unknown,
                    doubt,
                    ..self
                };
            }
        };
        Self {
            verdict,
            is_negated: true,
            requirements: Vec::new(),
            ..self
        }
    }

    /// Returns whether only the user's platform or edition rules the CVE out.
    pub fn is_off_platform(&self) -> bool {
        self.verdict == Verdict::NotAffected && !self.requirements.is_empty()
    }

    /// Returns whether the version is of an affected line, of which the source does not say which
    /// builds are fixed.
    pub fn needs_unfixed_build(&self) -> bool {
        self.requirements.contains(&UNFIXED_BUILD)
    }

    pub fn weight(&self) -> Weight {
        Weight {
            is_about_versions: !matches!(self.doubt, Some(Doubt::Commit | Doubt::OtherBuild)),
            verdict: self.verdict,
            is_off_platform: self.is_off_platform(),
        }
    }

    /// Returns the weightier of two outcomes, or this one if they weigh the same.
    pub fn or(self, other: Self) -> Self {
        if other.weight() > self.weight() {
            other
        } else {
            self
        }
    }

    /// Describes the versions on which the verdict rests, or returns `None` if it rests on none.
    pub fn describe_range(&self) -> Option<String> {
        if self.verdict == Verdict::NotAffected && !self.is_off_platform() {
            return None;
        }
        match self.range {
            Some(range) if self.is_negated => Some(format!("not {range}")),
            Some(range) => Some(range.to_string()),
            None if self.verdict == Verdict::Unknown => None,
            None => Some("all versions that are not listed".to_owned()),
        }
    }
}
