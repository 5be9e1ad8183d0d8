//! The order of `Gem::Version`, in which any letter makes a pre-release.

use std::cmp::Ordering;

use super::number::{Number, compare_padded, split_at_digits};

/// A word comes before any number.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Segment {
    Word(String),
    Number(Number),
}

impl Segment {
    fn is_zero(&self) -> bool {
        matches!(self, Self::Number(number) if number.is_zero())
    }
}

#[derive(Debug, Clone)]
pub struct Version(Vec<Segment>);

impl Version {
    pub fn parse(text: &str) -> Self {
        let text = text.replace('-', ".pre.");
        let mut segments = Vec::new();
        let mut has_word = false;
        for run in text.split('.').flat_map(split_at_digits) {
            if let Some(number) = Number::parse(run) {
                segments.push(Segment::Number(number));
                continue;
            }
            // Zeros before the first word do not count: 1.0.0.a is 1.a.
            while !has_word && segments.last().is_some_and(Segment::is_zero) {
                segments.pop();
            }
            has_word = true;
            segments.push(Segment::Word(run.to_owned()));
        }
        Self(segments)
    }

    /// Missing segments count as zero.
    pub fn compare(&self, other: &Self) -> Ordering {
        let zero = Segment::Number(Number::default());
        compare_padded(&self.0, &other.0, |left, right| {
            left.unwrap_or(&zero).cmp(right.unwrap_or(&zero))
        })
    }
}
