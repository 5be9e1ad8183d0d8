//! What a CVE's description says about one product: whether it is about it, and which versions.

mod mentions;

use mentions::{Mention, Part};

use super::{
    assigner::{Status, StatusRange},
    identity::Identity,
    inference::RangeInference,
    prose::{
        Phrase, Span,
        tokens::{Kind, Token, tokenize},
    },
    range::{Bound, Range},
};

/// The rest of a longer description is logs and code.
const MAX_BYTES: usize = 4000;
/// The kernel's descriptions go on with a commit's message, whose versions are not the flaw's.
const BEFORE_COMMIT_MESSAGE: &str = "the following vulnerability has been resolved";
/// After these words, versions belong to no name in their sentence.
const VERSION_LEADS: [&str; 18] = [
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
/// After one of these in a sentence, a name and a version stand for a fix.
const FIX_WORDS: [&str; 6] = [
    "fixed",
    "patched",
    "resolved",
    "upgrade",
    "upgrading",
    "upgraded",
];

/// How much a description has to do with the product. The closest comes last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relevance {
    /// The name is there as a host, a file's ending or a common word, if at all.
    InPassing,
    /// The description may be about the product.
    Mentioned,
}

/// What is already known of whose flaw a record is.
#[derive(Clone, Copy, PartialEq)]
pub enum Known {
    /// NVD or the assigner names the product, and no other.
    OnlyThisProduct,
    /// The record names other products, with or without this one.
    OtherProducts,
    Nothing,
}

/// A description, as it concerns one product.
pub struct Described {
    pub relevance: Relevance,
    /// Whether the name is there in whole words.
    pub has_name: bool,
    /// The product's versions. This is empty if the description gives none.
    pub ranges: Vec<StatusRange>,
}

/// Reads a description. `refers_to_vendor` tells whether the record's references lead to the
/// product's vendor, and is asked only if that matters.
pub fn read(
    text: &str,
    identity: &Identity,
    known: Known,
    refers_to_vendor: impl FnOnce() -> bool,
) -> Described {
    let end = text.find(BEFORE_COMMIT_MESSAGE).unwrap_or(MAX_BYTES);
    let tokens = tokenize(&text[..text.floor_char_boundary(end.min(MAX_BYTES))]);
    let mentions = mentions::find(&tokens, identity);
    let is_subject = mentions.iter().any(|mention| mention.part == Part::Subject);
    let owns_unnamed = match known {
        Known::OnlyThisProduct => true,
        Known::OtherProducts => false,
        Known::Nothing => is_subject,
    };
    let mut found = Versions::default();
    if owns_unnamed || mentions.iter().any(|mention| mention.part >= Part::Alone) {
        found.collect(&tokens, &mentions, owns_unnamed);
    }

    let has_vendor = mentions.iter().any(|mention| mention.follows_vendor);
    let relevance = relevance_of(&mentions, identity, has_vendor || !found.spans.is_empty());
    let is_sure_of_vendor = || {
        known == Known::OnlyThisProduct
            || !identity.is_shared
            || identity.is_self_named()
            || has_vendor
            || refers_to_vendor()
    };
    // A single version in a record about other products is what those ship, or need.
    let is_bare = found
        .spans
        .iter()
        .all(|span| matches!(span, Span::Single(_)));
    let counts = !found.spans.is_empty()
        && !(known == Known::OtherProducts && is_bare)
        && is_sure_of_vendor();
    Described {
        relevance,
        has_name: !mentions.is_empty(),
        ranges: if counts {
            found.into_ranges()
        } else {
            Vec::new()
        },
    }
}

/// `has_more` says whether the vendor or a version goes with the name.
fn relevance_of(mentions: &[Mention], identity: &Identity, has_more: bool) -> Relevance {
    let is_telling = match mentions.iter().map(|mention| mention.part).max() {
        Some(Part::Subject) => true,
        Some(Part::Host) => false,
        Some(Part::Alone | Part::Unclear) => has_more || !identity.is_ordinary,
        // The name is only a part of a word, such as "OpenSSL-based".
        None => !identity.is_ordinary,
    };
    if is_telling {
        Relevance::Mentioned
    } else {
        Relevance::InPassing
    }
}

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
struct Versions<'a> {
    spans: Vec<Span<'a>>,
    /// The versions that may be the product's, but whose meaning was not understood.
    unread: Vec<&'a str>,
}

impl<'a> Versions<'a> {
    fn collect(&mut self, tokens: &[Token<'a>], mentions: &[Mention], owns_unnamed: bool) {
        let mut start = 0;
        for sentence in tokens.split_inclusive(Token::ends_sentence) {
            if !is_reversed(sentence) {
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
            let says_version = words[0].kind == Kind::Word;
            match owner_of(before, offset, mentions) {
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
        let is_fix = before.iter().any(|token| token.is_one_of(&FIX_WORDS));
        self.spans
            .extend(phrase.spans.into_iter().map(|span| match span {
                Span::Single(version) if is_fix => Span::Fix(version),
                Span::Between(Some(start), None) if is_fix => Span::Fix(start.version),
                _ => span,
            }));
    }

    /// Joins what the sentences say into ranges.
    fn into_ranges(self) -> Vec<StatusRange> {
        let mut affected = Vec::new();
        let mut starts = Vec::new();
        let mut fixes = Vec::new();
        for span in self.spans {
            match (span, span.range()) {
                (Span::Fix(_), Ok(range)) => fixes.extend(range.exact().cloned()),
                (
                    _,
                    Ok(Range::Between {
                        lower: Some(start),
                        upper: None,
                    }),
                ) => starts.push(start),
                (_, Ok(range)) => affected.push(range),
                // Half of a list must not clear the versions of its other half.
                (_, Err(_)) => return Vec::new(),
            }
        }
        let has_end = affected.iter().any(|range| range.upper().is_some());
        if !has_end {
            let before = |fix: &Bound| Range::Between {
                lower: None,
                upper: Some(fix.clone().excluded()),
            };
            affected.extend(fixes.iter().map(before));
        }
        for start in starts {
            give_start(&mut affected, start);
        }
        if affected.is_empty() {
            return Vec::new();
        }

        let singles = |text: &str| Span::Single(text).range().ok();
        let fixed = fixes.iter().filter_map(|fix| singles(&fix.text));
        let unread = self.unread.into_iter().filter_map(singles);
        let with_status = |status| {
            move |range| StatusRange {
                range,
                status,
                inference: Some(RangeInference::Description),
            }
        };
        let affected = affected.into_iter().map(with_status(Status::Affected));
        affected
            .chain(fixed.map(with_status(Status::Unaffected)))
            .chain(unread.map(with_status(Status::Unknown)))
            .collect()
    }
}

/// Makes `start`, as of "introduced in 1.2", the start of the first range after it that has none.
fn give_start(ranges: &mut [Range], start: Bound) {
    let open = ranges.iter_mut().filter_map(|range| match range {
        Range::Between {
            lower: lower @ None,
            upper: Some(end),
        } if end.version > start.version => Some((end.version.clone(), lower)),
        _ => None,
    });
    if let Some((_, lower)) = open.min_by(|left, right| left.0.cmp(&right.0)) {
        *lower = Some(start);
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
