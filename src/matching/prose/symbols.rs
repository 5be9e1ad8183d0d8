//! The words with which people describe ranges of versions.

use super::tokens::{Kind, Token};

/// What one or more tokens mean in a phrase about versions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Symbol<'a> {
    Version(&'a str),
    /// The next version ends a range, and is not in it.
    Below,
    /// The next version ends a range, and is in it.
    Through,
    /// This is [`Self::Through`] after the start of a range, and means nothing elsewhere.
    To,
    /// The next version starts a range, and is in it.
    From,
    /// The next version starts a range, and is not in it.
    After,
    /// The next two versions are the ends of a range.
    Between,
    /// The version before ends a range, and is in it.
    AndEarlier,
    /// The version before starts a range, and is in it.
    AndLater,
    /// The next versions have the fix.
    FixedIn,
    /// The versions before have the fix.
    HasFix,
    /// This joins the members of a list.
    And,
    /// This adds nothing, as the word "version" does.
    Filler,
}

/// The ways to write each symbol. Of several that fit, the longest counts.
const SPELLINGS: [(Symbol, &[&str]); 12] = [
    (
        Symbol::Below,
        &[
            "<",
            "before",
            "below",
            "until",
            "prior to",
            "previous to",
            "earlier than",
            "older than",
            "lower than",
            "less than",
            "up to but not including",
            "up to but excluding",
            "up to and excluding",
            "up to excluding",
        ],
    ),
    (
        Symbol::Through,
        &[
            "<=",
            "=<",
            "≤",
            "through",
            "thru",
            "up to",
            "upto",
            "up through",
            "up to and including",
            "up to including",
            "through and including",
            "before and including",
            "prior to and including",
            "less than or equal to",
        ],
    ),
    (Symbol::To, &["to", "-", "–", "->"]),
    (
        Symbol::From,
        &[
            ">=",
            "≥",
            "from",
            "since",
            "starting in",
            "starting at",
            "starting from",
            "starting with",
            "beginning with",
            "introduced in",
        ],
    ),
    (Symbol::After, &[">", "after", "later than", "greater than"]),
    (Symbol::Between, &["between"]),
    (
        Symbol::AndEarlier,
        &[
            "and earlier",
            "or earlier",
            "and prior",
            "or prior",
            "and below",
            "or below",
            "and lower",
            "or lower",
            "and older",
            "or older",
            "and before",
            "or before",
            "and previous",
            "and all earlier",
            "and all prior",
            "and all previous",
            "and possibly earlier",
        ],
    ),
    (
        Symbol::AndLater,
        &[
            "and later",
            "or later",
            "and above",
            "or above",
            "and higher",
            "or higher",
            "and newer",
            "or newer",
            "onwards",
        ],
    ),
    (
        Symbol::FixedIn,
        &[
            "fixed in",
            "fixed with",
            "patched in",
            "resolved in",
            "addressed in",
            "remediated in",
            "upgrade to",
            "upgrading to",
            "update to",
        ],
    ),
    (
        Symbol::HasFix,
        &[
            "fixes this",
            "fixes the",
            "fix the",
            "fix this",
            "patches this",
            "patches the issue",
            "resolves this",
            "resolves the issue",
            "addresses this",
            "addresses the issue",
            "contains a fix",
            "contain a fix",
            "contains a patch",
            "contain a patch",
            "has a patch",
        ],
    ),
    (Symbol::And, &[",", ";", "&", "and", "or", "but"]),
    (
        Symbol::Filler,
        &[
            "version",
            "versions",
            "version(s)",
            "ver",
            "v",
            "release",
            "releases",
            "build",
            "all",
            "n/a",
            "unsupported",
            "inclusive",
            "lts",
            "esr",
            "=",
        ],
    ),
];

/// Reads the symbol that `tokens` start with, and returns it with its number of tokens.
pub fn first_symbol<'a>(tokens: &[Token<'a>]) -> Option<(Symbol<'a>, usize)> {
    let first = tokens.first()?;
    if first.kind == Kind::Version {
        return Some((Symbol::Version(first.text), 1));
    }
    let (symbol, length) = longest_spelling(tokens)?;
    // In "from 1.0 and prior to 2.0", the "prior" belongs to what follows.
    if symbol == Symbol::AndEarlier && starts_upper_bound(&tokens[1..]) {
        return Some((Symbol::And, 1));
    }
    Some((symbol, length))
}

fn longest_spelling(tokens: &[Token]) -> Option<(Symbol<'static>, usize)> {
    let initial = tokens.first()?.text.bytes().next()?.to_ascii_lowercase();
    let mut longest = None;
    for (symbol, spellings) in SPELLINGS {
        for spelling in spellings
            .iter()
            .filter(|text| text.as_bytes()[0] == initial)
        {
            let length = length_of(spelling, tokens);
            if length > longest.map(|(_, length)| length) {
                longest = length.map(|length| (symbol, length));
            }
        }
    }
    longest
}

/// Returns how many of the first tokens make up `spelling`, or `None` if they do not. Commas and
/// brackets inside it do not count, as in "up to, and including".
fn length_of(spelling: &str, tokens: &[Token]) -> Option<usize> {
    let mut length = 0;
    for word in spelling.split(' ') {
        while length > 0 && tokens.get(length)?.is_one_of(&[",", "("]) {
            length += 1;
        }
        if !tokens.get(length)?.is(word) {
            return None;
        }
        length += 1;
    }
    if spelling.ends_with("cluding") && tokens.get(length).is_some_and(|t| t.is_one_of(&[",", ")"]))
    {
        length += 1;
    }
    Some(length)
}

/// Returns whether the tokens start with such words as "before version 2.0".
fn starts_upper_bound(tokens: &[Token]) -> bool {
    let Some((Symbol::Below, length)) = longest_spelling(tokens) else {
        return false;
    };
    let mut rest = tokens[length..].iter();
    let next = rest.find(|token| !token.is_one_of(&["version", "versions"]));
    next.is_some_and(|token| token.kind == Kind::Version)
}
