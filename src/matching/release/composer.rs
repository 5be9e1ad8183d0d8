//! Composer's order: that of PHP's `version_compare`, once a version has been filled up to four
//! numbers.

use std::cmp::Ordering;

use super::number::{Number, compare_padded, split_at_digits};

const NUMBERS_IN_A_VERSION: usize = 4;

/// The kinds of part, in their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    UnknownWord,
    Dev,
    Alpha,
    Beta,
    ReleaseCandidate,
    Number,
    Patch,
}

/// PHP knows a word by how it starts, and in this case only. `#` stands for any number.
const STAGE_PREFIXES: [(&str, Stage); 7] = [
    ("dev", Stage::Dev),
    ("a", Stage::Alpha),
    ("b", Stage::Beta),
    ("RC", Stage::ReleaseCandidate),
    ("rc", Stage::ReleaseCandidate),
    ("#", Stage::Number),
    ("p", Stage::Patch),
];

#[derive(Debug, Clone)]
struct Part {
    stage: Stage,
    /// Only a part that is written in digits has a value.
    value: Option<Number>,
}

impl Part {
    fn number(value: Number) -> Self {
        Self {
            stage: Stage::Number,
            value: Some(value),
        }
    }

    fn parse(text: &str) -> Self {
        if let Some(value) = Number::parse(text) {
            return Self::number(value);
        }
        let known = STAGE_PREFIXES
            .iter()
            .find(|(prefix, _)| text.starts_with(prefix));
        Self {
            stage: known.map_or(Stage::UnknownWord, |(_, stage)| *stage),
            value: None,
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        match (&self.value, &other.value) {
            (Some(left), Some(right)) => left.cmp(right),
            _ => self.stage.cmp(&other.stage),
        }
    }

    /// Compares a version that goes on with this part to one that has ended.
    fn compare_to_end(&self) -> Ordering {
        match self.value {
            Some(_) => Ordering::Greater,
            None => self.stage.cmp(&Stage::Number),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Version(Vec<Part>);

impl Version {
    pub fn parse(text: &str) -> Self {
        let mut parts: Vec<Part> = text
            .trim_start_matches(['v', 'V'])
            .split(['.', '-', '_', '+'])
            .flat_map(split_at_digits)
            .map(Part::parse)
            .collect();
        let leading_numbers = parts
            .iter()
            .take_while(|part| part.stage == Stage::Number)
            .count();
        if leading_numbers > 0 {
            for index in leading_numbers..NUMBERS_IN_A_VERSION {
                parts.insert(index, Part::number(Number::default()));
            }
        }
        Self(parts)
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        compare_padded(&self.0, &other.0, |left, right| match (left, right) {
            (Some(left), Some(right)) => left.compare(right),
            (Some(left), None) => left.compare_to_end(),
            (None, Some(right)) => right.compare_to_end().reverse(),
            (None, None) => Ordering::Equal,
        })
    }
}
