//! Maven's version order as OSV has it: that before 3.8.7, where `1.rc` is not `1-rc`.

use std::cmp::Ordering;

use super::{Number, padded, runs};

/// In their order. Any other word comes after these.
const STAGES: [&str; 7] = ["alpha", "beta", "milestone", "rc", "snapshot", "", "sp"];
const RELEASE: usize = 5;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Word {
    Stage(usize),
    Other(String),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Token {
    DotWord(Word),
    HyphenWord(Word),
    HyphenNumber(Number),
    DotNumber(Number),
}

impl Word {
    fn new(word: &str, is_numbered: bool) -> Self {
        let word = match word {
            "a" if is_numbered => "alpha",
            "b" if is_numbered => "beta",
            "m" if is_numbered => "milestone",
            "cr" => "rc",
            "ga" | "final" | "release" => "",
            word => word,
        };
        STAGES
            .iter()
            .position(|stage| *stage == word)
            .map_or_else(|| Self::Other(word.to_owned()), Self::Stage)
    }
}

impl Token {
    fn beside_nothing(&self) -> Ordering {
        match self {
            Self::HyphenNumber(number) | Self::DotNumber(number) => number.cmp(&Number::default()),
            Self::DotWord(word) | Self::HyphenWord(word) => word.cmp(&Word::Stage(RELEASE)),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Version(Vec<Token>);

impl Version {
    pub fn parse(text: &str) -> Self {
        let (text, mut tokens, mut follows_dot) = (text.to_lowercase(), Vec::<Token>::new(), true);
        let trim = |tokens: &mut Vec<Token>| {
            while tokens.len() > 1
                && tokens
                    .pop_if(|last| last.beside_nothing().is_eq())
                    .is_some()
            {}
        };
        for piece in text.split_inclusive(['.', '-']) {
            let body = Some(piece.trim_end_matches(['.', '-'])).filter(|body| !body.is_empty());
            let mut runs = runs(body.unwrap_or("0")).peekable();
            while let Some(run) = runs.next() {
                let token = match Number::parse(run) {
                    Some(number) if follows_dot => Token::DotNumber(number),
                    Some(number) => Token::HyphenNumber(number),
                    None if follows_dot => Token::DotWord(Word::new(run, runs.peek().is_some())),
                    None => Token::HyphenWord(Word::new(run, runs.peek().is_some())),
                };
                if !follows_dot {
                    trim(&mut tokens);
                }
                tokens.push(token);
                follows_dot = false;
            }
            follows_dot = piece.ends_with('.');
        }
        trim(&mut tokens);
        Self(tokens)
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        padded(&self.0, &other.0, |one, other| match (one, other) {
            (Some(one), None) => one.beside_nothing(),
            (None, Some(other)) => other.beside_nothing().reverse(),
            _ => one.cmp(&other),
        })
    }
}
