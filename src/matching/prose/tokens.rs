//! Splits a sentence into words, versions and punctuation.

use crate::matching::{Version, range::branch_of, version::starts_with_digit};

/// After a version, these words start its last part, as in `12.8.8 HF1` or `7.4 update 92`.
const VERSION_SUFFIXES: [&str; 14] = [
    "alpha", "beta", "rc", "build", "update", "patch", "hotfix", "hf", "sp", "su", "cu", "u", "p",
    "rel",
];
const OPENING: [char; 7] = ['(', '[', '"', '\'', '`', '“', '‘'];
const CLOSING: [char; 13] = [
    ')', ']', '"', '\'', '`', '”', '’', ',', '.', ';', ':', '!', '?',
];
const SIGNS: [char; 5] = ['<', '>', '=', '≤', '≥'];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    Version,
    /// A comma, a bracket, a dash or a sign of comparison. Quotes are dropped.
    Punctuation,
}

/// One piece of a text.
#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Where it starts in the text.
    offset: usize,
}

impl Token<'_> {
    /// Returns whether the token is this word or mark, in any case.
    pub fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    pub fn is_one_of(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }

    pub fn ends_sentence(&self) -> bool {
        self.text == "."
    }
}

/// Returns the tokens of a text.
pub fn tokenize(text: &str) -> Vec<Token<'_>> {
    let mut tokenizer = Tokenizer {
        text,
        tokens: Vec::with_capacity(text.len() / 5),
    };
    for piece in text.split_whitespace() {
        tokenizer.add_piece(piece.as_ptr().addr() - text.as_ptr().addr(), piece);
    }
    tokenizer.tokens
}

struct Tokenizer<'a> {
    text: &'a str,
    tokens: Vec<Token<'a>>,
}

impl<'a> Tokenizer<'a> {
    fn push(&mut self, kind: Kind, offset: usize, text: &'a str) {
        if !text.is_empty() {
            self.tokens.push(Token { kind, text, offset });
        }
    }

    /// Adds what stands between two spaces: a word or a version, and the marks around it.
    fn add_piece(&mut self, offset: usize, piece: &'a str) {
        // Most pieces are plain words, which need none of the tests below.
        if piece.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            return self.push(Kind::Word, offset, piece);
        }
        let after_opening = piece.trim_start_matches(OPENING);
        let after_signs = after_opening.trim_start_matches(SIGNS);
        let signs_at = piece.len() - after_opening.len();
        let core_at = piece.len() - after_signs.len();
        let core = without_closing_marks(after_signs);
        let closing_at = core_at + core.len();

        self.add_marks(offset, &piece[..signs_at]);
        self.push(
            Kind::Punctuation,
            offset + signs_at,
            &piece[signs_at..core_at],
        );
        self.add_core(offset + core_at, core);
        // The dot of "v. 1.2" ends no sentence.
        if !["v", "ver", "e.g", "i.e"]
            .iter()
            .any(|short| core.eq_ignore_ascii_case(short))
        {
            self.add_marks(offset + closing_at, &piece[closing_at..]);
        }
    }

    fn add_marks(&mut self, offset: usize, marks: &'a str) {
        for (position, mark) in marks.match_indices(['(', ')', ',', '.', ';', ':']) {
            self.push(Kind::Punctuation, offset + position, mark);
        }
    }

    fn add_core(&mut self, offset: usize, core: &'a str) {
        if let Some((first, last)) = split_hyphenated(core) {
            let dash_at = first.len();
            self.push(Kind::Version, offset, first);
            self.push(
                Kind::Punctuation,
                offset + dash_at,
                &core[dash_at..=dash_at],
            );
            self.push(Kind::Version, offset + dash_at + 1, last);
            return;
        }
        // Some lists have no space after their commas.
        if core.contains(',') && core.split(',').all(is_version) {
            let mut position = offset;
            for version in core.split(',') {
                if position > offset {
                    self.push(Kind::Punctuation, position - 1, ",");
                }
                self.push(Kind::Version, position, version);
                position += version.len() + ",".len();
            }
            return;
        }
        if self.continue_version(offset, core) {
            return;
        }
        let kind = if is_version(core) {
            Kind::Version
        } else if core.contains(char::is_alphanumeric) {
            Kind::Word
        } else {
            Kind::Punctuation
        };
        self.push(kind, offset, core);
    }

    /// Joins the `HF1` of `12.8.8 HF1`, or the `update 92` of `7.4 update 92`, to the version
    /// before it. Returns whether `core` was such an ending.
    fn continue_version(&mut self, offset: usize, core: &str) -> bool {
        if !self
            .tokens
            .iter()
            .rev()
            .take(2)
            .any(|token| token.kind == Kind::Version)
        {
            return false;
        }
        let letters = core.trim_end_matches(|c: char| !c.is_ascii_digit());
        let letters = letters.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_suffix = |word: &str| {
            VERSION_SUFFIXES
                .iter()
                .any(|s| s.eq_ignore_ascii_case(word))
        };
        let joined = match self.tokens.as_slice() {
            [.., version] if version.kind == Kind::Version && is_suffix(letters) => 1,
            [.., version, word]
                if version.kind == Kind::Version
                    && is_suffix(word.text)
                    && core.bytes().all(|byte| byte.is_ascii_digit())
                    && !core.is_empty() =>
            {
                2
            }
            _ => return false,
        };
        let first = self.tokens.len() - joined;
        let start = self.tokens[first].offset;
        let whole = &self.text[start..offset + core.len()];
        if Version::parse(whole).is_none() {
            return false;
        }
        self.tokens.truncate(first);
        self.push(Kind::Version, start, whole);
        true
    }
}

/// Cuts the marks off the end of a word, but not the bracket that closes Cisco's `15.6(3)`.
fn without_closing_marks(text: &str) -> &str {
    let core = text.trim_end_matches(CLOSING);
    if core.contains('(') && !core.contains(')') && text[core.len()..].starts_with(')') {
        return &text[..=core.len()];
    }
    core
}

fn is_version(word: &str) -> bool {
    let prefixes = ["Ver", "ver", "V", "v"];
    let number = prefixes
        .iter()
        .find_map(|prefix| word.strip_prefix(prefix))
        .unwrap_or(word);
    let number = match number.strip_prefix('.') {
        Some(after_dot) if number.len() < word.len() => after_dot,
        _ => number,
    };
    if !starts_with_digit(number) {
        return false;
    }
    // Names such as `7-Zip`, `3CX` and `32-bit` start with a digit too.
    let is_name =
        !number.contains('.') && number.bytes().filter(u8::is_ascii_alphabetic).count() > 1;
    !is_name && (branch_of(word).is_some() || Version::parse(word).is_some())
}

/// Splits a range such as `1.0.0-4.7.1` into its first and its last version.
pub fn split_hyphenated(text: &str) -> Option<(&str, &str)> {
    let is_dotted_number = |text: &str| {
        text.contains('.') && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.'))
    };
    let (first, last) = text.split_once('-')?;
    let first = first.trim();
    let last = last.trim();
    let is_range = is_dotted_number(first)
        && is_dotted_number(last)
        && Version::new(first) < Version::new(last);
    is_range.then_some((first, last))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn versions_are_told_from_words_and_keep_their_endings() {
        for (text, expected) in [
            ("before v2.4.1, and", "before [v2.4.1] , and"),
            ("(<=1.0).", "( <= [1.0] ) ."),
            ("IOS 15.6(3), 7-Zip", "IOS [15.6(3)] , 7-Zip"),
            (
                "12.8.8 HF1 and 7.4 update 92",
                "[12.8.8 HF1] and [7.4 update 92]",
            ),
            ("8.0 U3k; 8u421", "[8.0 U3k] ; [8u421]"),
            ("1.0-2.4 1.2,1.3 4.x", "[1.0] - [2.4] [1.2] , [1.3] [4.x]"),
            ("“index.php” – é", "index.php – é"),
        ] {
            let mut shown = tokenize(text).into_iter().map(|token| match token.kind {
                Kind::Version => format!("[{}]", token.text),
                _ => token.text.to_owned(),
            });
            assert_eq!(shown.join(" "), expected);
        }
    }
}
