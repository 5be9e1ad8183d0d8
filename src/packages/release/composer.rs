//! The order of PHP's `version_compare`, which Composer uses.

use std::cmp::Ordering;

use super::{Number, padded, runs};

/// By how they start, and in that case only. Any other word comes before all of these.
const STAGES: [(&str, usize); 7] = [("dev", 1), ("a", 2), ("b", 3), ("RC", 4), ("rc", 4), ("#", NUMBERS), ("p", 6)];
/// `#` stands for any number.
const NUMBERS: usize = 5;

/// A stage, with its value if it is a number.
#[derive(Debug, Clone)]
pub struct Version(Vec<(usize, Option<Number>)>);

impl Version {
    pub fn parse(text: &str) -> Self {
        let part = |run: &str| match Number::parse(run) {
            None => (STAGES.iter().find(|(start, _)| run.starts_with(start)).map_or(0, |(_, stage)| *stage), None),
            number => (NUMBERS, number),
        };
        Self(text.trim_start_matches(['v', 'V']).split(['.', '-', '_', '+']).flat_map(runs).map(part).collect())
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let beside_nothing = |(stage, number): &(usize, Option<Number>)| stage.cmp(&NUMBERS).then(number.cmp(&None));
        padded(&self.0, &other.0, |one, other| match (one, other) {
            (Some((_, Some(one))), Some((_, Some(other)))) => one.cmp(other),
            (Some((one, _)), Some((other, _))) => one.cmp(other),
            (Some(one), None) => beside_nothing(one),
            (None, other) => other.map_or(Ordering::Equal, beside_nothing).reverse(),
        })
    }
}
