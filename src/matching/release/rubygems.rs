//! The order of `Gem::Version`: any letter makes a pre-release.

use std::cmp::Ordering;

use super::{Number, padded, runs};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Segment {
    Word(String),
    Number(Number),
}

#[derive(Debug, Clone)]
pub struct Version(Vec<Segment>);

impl Version {
    pub fn parse(text: &str) -> Self {
        let (zero, mut segments) = (Segment::Number(Number::default()), Vec::new());
        for run in text.replace('-', ".pre.").split('.').flat_map(runs) {
            let segment =
                Number::parse(run).map_or_else(|| Segment::Word(run.to_owned()), Segment::Number);
            let is_word = |segment: &Segment| matches!(segment, Segment::Word(_));
            // 1.0.0.a is 1.a.
            if is_word(&segment) && !segments.iter().any(is_word) {
                while segments.pop_if(|last| *last == zero).is_some() {}
            }
            segments.push(segment);
        }
        Self(segments)
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let zero = Segment::Number(Number::default());
        padded(&self.0, &other.0, |one, other| {
            one.unwrap_or(&zero).cmp(other.unwrap_or(&zero))
        })
    }
}
