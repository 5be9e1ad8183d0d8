//! Finds the phrases about versions in a description, and tells which are the product's.

use super::mentions::{Mention, Part};
use crate::matching::prose::{
    Phrase, Span,
    tokens::{Kind, Token},
};

/// After these words, versions belong to no name in their sentence.
const VERSION_LEADS: [&str; 19] = [
    "application",
    "in",
    "affects",
    "affecting",
    "affected",
    "are",
    "is",
    "was",
    "been",
    "vulnerable",
    "exists",
    "present",
    "issue",
    "vulnerability",
    "to",
    "should",
    "please",
    "and",
    "for",
];
/// A sentence with one of these says which versions are safe, or which fix did not work.
const REVERSALS: [&str; 3] = ["unaffected", "incomplete", "incompletely"];
/// After "not", these words do the same.
const NEGATED: [&str; 7] = [
    "affected",
    "affect",
    "vulnerable",
    "impacted",
    "impact",
    "fixed",
    "present",
];
/// After one of these pairs of words in a sentence, a name and a version stand for a fix.
const FIX_LEADS: [(&[&str], &[&str]); 2] = [
    (
        &["fixed", "patched", "resolved", "addressed"],
        &["in", "with"],
    ),
    (&["upgrade", "upgrading", "update", "updating"], &["to"]),
];

/// Whose versions a phrase gives.
#[derive(PartialEq)]
enum Owner {
    Product,
    /// It follows no name, as in "Versions before 2.0 are affected".
    Unnamed,
    AnotherName,
    Unclear,
}

/// The versions in a description.
#[derive(Default)]
pub struct Versions<'a> {
    pub spans: Vec<Span<'a>>,
    /// The versions that may be the product's, but whose meaning was not understood.
    pub unread: Vec<&'a str>,
    /// The versions in sentences that say what is not affected, or not fixed. Those are not read
    /// either.
    pub disputed: Vec<&'a str>,
}

impl<'a> Versions<'a> {
    /// Adds the product's versions. If it `owns_unnamed`, those that follow no name are among them.
    pub fn collect(&mut self, tokens: &[Token<'a>], mentions: &[Mention], owns_unnamed: bool) {
        let mut start = 0;
        for sentence in tokens.split_inclusive(Token::ends_sentence) {
            if is_reversed(sentence) {
                let dotted = sentence.iter().filter(|token| is_dotted_version(token));
                self.disputed.extend(dotted.map(|token| token.text));
            } else {
                self.collect_in_sentence(sentence, start, mentions, owns_unnamed);
            }
            start += sentence.len();
        }
    }

    /// `offset` is the sentence's position among all the tokens, by which the mentions count.
    fn collect_in_sentence(
        &mut self,
        sentence: &[Token<'a>],
        offset: usize,
        mentions: &[Mention],
        owns_unnamed: bool,
    ) {
        let Some(last_version) = sentence
            .iter()
            .rposition(|token| token.kind == Kind::Version)
        else {
            return;
        };
        let mut position = 0;
        while position <= last_version {
            let is_in_name = mentions
                .iter()
                .any(|mention| mention.tokens.contains(&(offset + position)));
            let phrase = Phrase::at_start_of(&sentence[position..]).filter(|_| !is_in_name);
            let Some(phrase) = phrase else {
                position += 1;
                continue;
            };
            let before = &sentence[..position];
            let words = &sentence[position..position + phrase.length];
            // Without such words, a number is more often a score, a size or a protocol's version.
            let says_version = words[0].kind == Kind::Word
                || before
                    .last()
                    .is_some_and(|token| token.is_one_of(&["are", "is"]));
            let end = position + phrase.length;
            let owner = owner_named_after(&sentence[end..], offset + end, mentions)
                .unwrap_or_else(|| owner_of(before, offset, mentions));
            match owner {
                Owner::Product if has_real_version(words) => self.add(phrase, before),
                Owner::Unnamed if owns_unnamed && says_version && has_dotted_version(words) => {
                    self.add(phrase, before);
                }
                Owner::AnotherName => {}
                _ => {
                    let dotted = words.iter().filter(|token| is_dotted_version(token));
                    self.unread.extend(dotted.map(|token| token.text));
                }
            }
            position += words.len();
        }
    }

    fn add(&mut self, phrase: Phrase<'a>, before: &[Token]) {
        // This is for "fixed in Safari 17.4 and iOS 17.4", where names interrupt the phrase.
        let is_fix = before.windows(2).any(|pair| {
            let mut leads = FIX_LEADS.iter();
            leads.any(|(verbs, then)| pair[0].is_one_of(verbs) && pair[1].is_one_of(then))
        });
        self.spans
            .extend(phrase.spans.into_iter().map(|span| match span {
                Span::Single(version) if is_fix => Span::Fix(version),
                Span::Between(Some(start), None) if is_fix => Span::Fix(start.version),
                _ => span,
            }));
    }
}

fn is_reversed(sentence: &[Token]) -> bool {
    sentence.iter().any(|token| token.is_one_of(&REVERSALS))
        || sentence
            .windows(2)
            .any(|pair| pair[0].is("not") && pair[1].is_one_of(&NEGATED))
}

fn is_dotted_version(token: &Token) -> bool {
    token.kind == Kind::Version && token.text.contains('.')
}

fn has_dotted_version(words: &[Token]) -> bool {
    words.iter().any(is_dotted_version)
}

/// Returns whether words after a name are more than a number, which may belong to the name.
fn has_real_version(words: &[Token]) -> bool {
    words.len() > 1 || words[0].text.parse::<u32>().is_err()
}

/// Says whose the versions are that "of" and a name follow, as in "before 2.0 of the parser". `after`
/// are the tokens after them, which start at `offset`.
fn owner_named_after(after: &[Token], offset: usize, mentions: &[Mention]) -> Option<Owner> {
    let name_at = match after {
        [of, the, ..] if of.is("of") && the.is("the") => 2,
        [of, ..] if of.is("of") => 1,
        _ => return None,
    };
    let mention = mentions
        .iter()
        .find(|mention| mention.tokens.start == offset + name_at);
    let is_any_product = after.get(name_at)?.is_one_of(&[
        "this", "software", "product", "library", "plugin", "package",
    ]);
    match mention {
        Some(mention) if mention.part >= Part::Alone => Some(Owner::Product),
        None if is_any_product => None,
        _ => Some(Owner::Unclear),
    }
}

/// Says whose versions follow the tokens `before` in a sentence that starts at `offset`.
fn owner_of(before: &[Token], offset: usize, mentions: &[Mention]) -> Owner {
    let mut rest = before;
    loop {
        let end = offset + rest.len();
        if let Some(mention) = mentions.iter().find(|mention| mention.tokens.end == end) {
            return match mention.part {
                Part::Alone | Part::Subject => Owner::Product,
                Part::Unclear => Owner::Unclear,
                Part::Host => Owner::AnotherName,
            };
        }
        match rest {
            [earlier @ .., last] if last.is_one_of(&[":", ",", "(", "in", "affecting"]) => {
                rest = earlier
            }
            _ => break,
        }
    }
    // In "GitLab AI Gateway affecting all versions before 2.0", they are the gateway's.
    if let [.., name, word] = before
        && word.is("affecting")
        && name.text.starts_with(char::is_uppercase)
    {
        return Owner::AnotherName;
    }
    let Some(previous) = before.iter().rfind(|token| token.kind != Kind::Punctuation) else {
        return Owner::Unnamed;
    };
    if previous.is_one_of(&VERSION_LEADS) {
        Owner::Unnamed
    } else if previous.text.bytes().all(|byte| byte.is_ascii_lowercase()) {
        Owner::Unclear
    } else {
        Owner::AnotherName
    }
}
