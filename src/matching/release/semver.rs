//! SemVer as registries have it: with a `v`, and with fewer or more than three numbers. The `semver`
//! crate refuses all of those.

use std::cmp::Ordering;

use super::{Number, padded};

/// A number comes before any word.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Number(Number),
    Word(String),
}

#[derive(Debug, Clone)]
pub struct Version {
    numbers: Vec<Number>,
    pre_release: Vec<Label>,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start_matches(['v', 'V']).split('+').next()?;
        let (numbers, rest) = text.split_at(
            text.find(|c: char| !c.is_ascii_digit() && c != '.')
                .unwrap_or(text.len()),
        );
        let numbers: Vec<_> = numbers
            .split_terminator('.')
            .map(Number::parse)
            .collect::<Option<_>>()?;
        let label = |text: &str| {
            Number::parse(text).map_or_else(|| Label::Word(text.to_owned()), Label::Number)
        };
        let pre_release = rest
            .strip_prefix('-')
            .unwrap_or(rest)
            .split_terminator('.')
            .map(label)
            .collect();
        (!numbers.is_empty()).then_some(Self {
            numbers,
            pre_release,
        })
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let zero = Number::default();
        padded(&self.numbers, &other.numbers, |one, other| {
            one.unwrap_or(&zero).cmp(other.unwrap_or(&zero))
        })
        .then(
            self.pre_release
                .is_empty()
                .cmp(&other.pre_release.is_empty()),
        )
        .then_with(|| self.pre_release.cmp(&other.pre_release))
    }
}
