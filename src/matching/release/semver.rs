//! SemVer as registries have it: with a `v`, and with fewer or more than three numbers. The
//! `semver` crate refuses all of those.

use std::cmp::Ordering;

use super::number::{Number, compare_padded};

/// One identifier of a pre-release. A number comes before any word.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(Number),
    Word(String),
}

impl Identifier {
    fn parse(text: &str) -> Self {
        match Number::parse(text) {
            Some(number) => Self::Number(number),
            None => Self::Word(text.to_owned()),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Version {
    numbers: Vec<Number>,
    pre_release: Vec<Identifier>,
}

impl Version {
    /// Returns `None` unless the text starts with numbers. What follows a `+` is dropped.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start_matches(['v', 'V']).split('+').next()?;
        let numbers_end = text.find(|c: char| !c.is_ascii_digit() && c != '.');
        let (numbers, rest) = text.split_at(numbers_end.unwrap_or(text.len()));
        let numbers: Vec<Number> = numbers
            .split_terminator('.')
            .map(Number::parse)
            .collect::<Option<_>>()?;
        if numbers.is_empty() {
            return None;
        }
        let rest = rest.strip_prefix('-').unwrap_or(rest);
        let pre_release = rest.split_terminator('.').map(Identifier::parse).collect();
        Some(Self {
            numbers,
            pre_release,
        })
    }

    /// Missing numbers count as zero, and a release comes after its pre-releases.
    pub fn compare(&self, other: &Self) -> Ordering {
        let zero = Number::default();
        let by_numbers = compare_padded(&self.numbers, &other.numbers, |left, right| {
            left.unwrap_or(&zero).cmp(right.unwrap_or(&zero))
        });
        by_numbers
            .then(self.is_release().cmp(&other.is_release()))
            .then_with(|| self.pre_release.cmp(&other.pre_release))
    }

    fn is_release(&self) -> bool {
        self.pre_release.is_empty()
    }
}
