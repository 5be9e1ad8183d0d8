//! Composer's order: that of PHP's `version_compare`, once a version has been filled up to four numbers.

use std::cmp::Ordering;

use super::{Number, padded, runs};

/// By how they start, and in that case only. Any other word comes before all of these.
const STAGES: [(&str, usize); 7] = [
    ("dev", 1),
    ("a", 2),
    ("b", 3),
    ("RC", 4),
    ("rc", 4),
    ("#", NUMBERS),
    ("p", 6),
];
/// `#` stands for any number.
const NUMBERS: usize = 5;
const NUMBERS_IN_A_VERSION: usize = 4;

/// A stage, with its value if it is a number.
#[derive(Debug, Clone)]
pub struct Version(Vec<(usize, Option<Number>)>);

impl Version {
    pub fn parse(text: &str) -> Self {
        let part = |run: &str| match Number::parse(run) {
            None => (
                STAGES
                    .iter()
                    .find(|(start, _)| run.starts_with(start))
                    .map_or(0, |(_, stage)| *stage),
                None,
            ),
            number => (NUMBERS, number),
        };
        let mut parts: Vec<_> = text
            .trim_start_matches(['v', 'V'])
            .split(['.', '-', '_', '+'])
            .flat_map(runs)
            .map(part)
            .collect();
        let leading_numbers = parts
            .iter()
            .take_while(|(stage, _)| *stage == NUMBERS)
            .count();
        if leading_numbers > 0 {
            let zeros =
                (leading_numbers..NUMBERS_IN_A_VERSION).map(|_| (NUMBERS, Some(Number::default())));
            parts.splice(leading_numbers..leading_numbers, zeros);
        }
        Self(parts)
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let beside_nothing =
            |(stage, number): &(usize, Option<Number>)| stage.cmp(&NUMBERS).then(number.cmp(&None));
        padded(&self.0, &other.0, |one, other| match (one, other) {
            (Some((_, Some(one))), Some((_, Some(other)))) => one.cmp(other),
            (Some((one, _)), Some((other, _))) => one.cmp(other),
            (Some(one), None) => beside_nothing(one),
            (None, other) => other.map_or(Ordering::Equal, beside_nothing).reverse(),
        })
    }
}
