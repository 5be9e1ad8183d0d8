//! Maven's version order as OSV has it: that before Maven 3.8.7, where `1.rc` is not `1-rc`.

use std::cmp::Ordering;

use super::number::{Number, compare_padded, split_at_digits};

/// A word in a version. The variants are in Maven's order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Qualifier {
    Alpha,
    Beta,
    Milestone,
    ReleaseCandidate,
    Snapshot,
    Release,
    ServicePack,
    Other(String),
}

impl Qualifier {
    /// Reads a word in lower case. A single letter names a stage only if a number follows at once.
    fn parse(word: &str, has_number: bool) -> Self {
        match (word, has_number) {
            ("alpha", _) | ("a", true) => Self::Alpha,
            ("beta", _) | ("b", true) => Self::Beta,
            ("milestone", _) | ("m", true) => Self::Milestone,
            ("rc" | "cr", _) => Self::ReleaseCandidate,
            ("snapshot", _) => Self::Snapshot,
            ("ga" | "final" | "release", _) => Self::Release,
            ("sp", _) => Self::ServicePack,
            _ => Self::Other(word.to_owned()),
        }
    }
}

/// A word or a number, with the separator before it. The variants are in Maven's order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Token {
    DotWord(Qualifier),
    HyphenWord(Qualifier),
    HyphenNumber(Number),
    DotNumber(Number),
}

impl Token {
    /// Compares a version that goes on with this token to one that has ended.
    fn compare_to_end(&self) -> Ordering {
        match self {
            Self::HyphenNumber(number) | Self::DotNumber(number) => number.cmp(&Number::default()),
            Self::DotWord(word) | Self::HyphenWord(word) => word.cmp(&Qualifier::Release),
        }
    }
}

/// Drops the zeros and the words such as `final` from the end, but keeps the first token.
fn trim_null_tokens(tokens: &mut Vec<Token>) {
    while tokens.len() > 1
        && tokens
            .last()
            .is_some_and(|last| last.compare_to_end().is_eq())
    {
        tokens.pop();
    }
}

#[derive(Debug, Clone)]
pub struct Version(Vec<Token>);

impl Version {
    pub fn parse(text: &str) -> Self {
        let text = text.to_lowercase();
        let mut tokens = Vec::new();
        let mut follows_dot = true;
        for piece in text.split_inclusive(['.', '-']) {
            let body = match piece.trim_end_matches(['.', '-']) {
                "" => "0",
                body => body,
            };
            let mut runs = split_at_digits(body).peekable();
            while let Some(run) = runs.next() {
                let has_number = runs.peek().is_some();
                let token = match Number::parse(run) {
                    Some(number) if follows_dot => Token::DotNumber(number),
                    Some(number) => Token::HyphenNumber(number),
                    None if follows_dot => Token::DotWord(Qualifier::parse(run, has_number)),
                    None => Token::HyphenWord(Qualifier::parse(run, has_number)),
                };
                if !follows_dot {
                    trim_null_tokens(&mut tokens);
                }
                tokens.push(token);
                // The step between letters and digits counts as a hyphen.
                follows_dot = false;
            }
            follows_dot = piece.ends_with('.');
        }
        trim_null_tokens(&mut tokens);
        Self(tokens)
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        compare_padded(&self.0, &other.0, |left, right| match (left, right) {
            (Some(left), None) => left.compare_to_end(),
            (None, Some(right)) => right.compare_to_end().reverse(),
            _ => left.cmp(&right),
        })
    }
}
