//! Text as tokens for FTS5, and keywords as queries for them. No outside text reaches FTS5's syntax:
//! a token has no quote, and a query has tokens only inside quotes.
//!
//! A word's token carries the punctuation after it, so that `c++` and `use-after-free` are found in
//! the index alone: `log4j-core, or` becomes `log4j|-`, `core|,␣` and `or|`.
//! Each bare word is also a term, `=log4j`. That index has no positions and is much faster to search.

use super::index::kind;
use crate::matching::lower_letter;

const WORD_END: char = '|';

/// After punctuation that does not lead straight into the next word.
const GAP: char = '␣';

fn is_space(c: char) -> bool {
    c.is_whitespace() || c.is_control()
}

/// Letter by letter, as the tokens are.
fn lower(text: &str) -> String {
    if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.chars().map(lower_letter).collect()
    }
}

/// Appends text in lower case, with stand-ins for what would end a token or a quoted string.
pub fn push_safe(tokens: &mut String, text: &str) {
    if text
        .bytes()
        .all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\''))
    {
        let start = tokens.len();
        tokens.push_str(text);
        return tokens[start..].make_ascii_lowercase();
    }
    for c in text.chars() {
        match c {
            '"' => tokens.push('”'),
            '\'' => tokens.push('’'),

            _ if is_space(c) => tokens.push('_'),
            _ => tokens.push(lower_letter(c)),
        }
    }
}

/// Each word with the punctuation that touches its end, and whether another word touches that.
fn words(text: &str) -> impl Iterator<Item = (&str, &str, bool)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = &rest[rest.find(char::is_alphanumeric)?..];
        let (word, after) = rest.split_at(
            rest.find(|c: char| !c.is_alphanumeric())
                .unwrap_or(rest.len()),
        );
        let punctuation;
        (punctuation, rest) = after.split_at(
            after
                .find(|c: char| c.is_alphanumeric() || is_space(c))
                .unwrap_or(after.len()),
        );
        Some((word, punctuation, rest.starts_with(char::is_alphanumeric)))
    })
}

pub fn push_tokens(tokens: &mut String, terms: &mut String, text: &str) {
    tokens.reserve(text.len() * 3 / 2);
    terms.reserve(text.len() * 2);
    for (word, punctuation, is_joined) in words(&lower(text)) {
        tokens.push_str(word);
        tokens.push(WORD_END);
        terms.push_str(kind::WORD);
        terms.push('=');
        terms.push_str(word);
        terms.push(' ');
        if !punctuation.is_empty() {
            push_safe(tokens, punctuation);
            tokens.extend((!is_joined).then_some(GAP));
        }
        tokens.push(' ');
    }
}

/// A word that a text must have, or the start of one.
#[derive(Clone, Copy, PartialEq)]
pub struct Word<'a> {
    pub text: &'a str,
    pub is_whole: bool,
}

impl Word<'_> {
    /// For FTS5. It finds the word whatever follows it.
    pub fn query(self) -> String {
        let mut query = String::from('"');
        push_safe(&mut query, self.text);
        query.extend(self.is_whole.then_some(WORD_END));
        query + "\"*"
    }
}

/// NVD's keyword search: each piece between spaces starts a word of the text or, as a phrase, they
/// are whole words in a row.
pub struct Keywords {
    pieces: Vec<String>,
    is_phrase: bool,
}

impl Keywords {
    pub fn new(keyword: &str, is_phrase: bool) -> Self {
        let pieces = keyword.split(is_space).filter(|piece| !piece.is_empty());
        Self {
            pieces: pieces.map(lower).collect(),
            is_phrase,
        }
    }

    /// The words to look up as terms, and an FTS5 query for the rest, if any. Together they find every
    /// text that matches, and others too unless [`Self::is_exact`].
    pub fn lookups(&self) -> (Vec<&String>, Option<String>) {
        let (bare, others): (Vec<_>, Vec<_>) =
            self.pieces.iter().partition(|piece| self.is_bare(piece));
        (
            crate::text::words::distinct(bare),
            Some(self.token_query(others)).filter(|query| !query.is_empty()),
        )
    }

    fn is_bare(&self, piece: &str) -> bool {
        piece.chars().all(char::is_alphanumeric) && !(self.is_phrase && self.pieces.len() > 1)
    }

    /// The words in the FTS5 query of [`Self::lookups`].
    pub fn words_of_query(&self) -> Vec<Word<'_>> {
        let all = self
            .pieces
            .iter()
            .filter(|piece| !self.is_bare(piece))
            .flat_map(|piece| words(piece));
        crate::text::words::distinct(all.map(|(text, punctuation, _)| Word {
            text,
            is_whole: self.is_phrase || !punctuation.is_empty(),
        }))
    }

    /// The same in the tokens alone, which know how often a word occurs.
    pub fn ranking_query(&self) -> String {
        self.token_query(self.pieces.iter().collect())
    }

    fn token_query(&self, pieces: Vec<&String>) -> String {
        let token = |(word, punctuation, is_joined): (&str, &str, bool)| {
            let mut token = String::from('"');
            push_safe(&mut token, word);
            token.extend((self.is_phrase || !punctuation.is_empty()).then_some(WORD_END));
            push_safe(&mut token, punctuation);
            token + if is_joined { "\"" } else { "\"*" }
        };
        let phrases = pieces
            .iter()
            .map(|piece| words(piece).map(token).collect::<Vec<_>>().join(" + "));
        let phrases: Vec<_> = phrases.filter(|phrase| !phrase.is_empty()).collect();
        if self.is_phrase {
            phrases.join(" + ")
        } else {
            crate::text::words::distinct(phrases).join(" AND ")
        }
    }

    /// The index does not know what stands before a word, or past the punctuation after it.
    pub fn is_exact(&self) -> bool {
        self.pieces.iter().all(|piece| {
            piece.starts_with(char::is_alphanumeric)
                && (!self.is_phrase || piece.ends_with(char::is_alphanumeric))
        })
    }

    pub fn are_in(&self, text: &str) -> bool {
        let text = lower(text);
        let starts = || {
            let before = [' '].into_iter().chain(text.chars());
            text.char_indices()
                .zip(before)
                .filter(|(_, before)| !before.is_alphanumeric())
                .map(|((at, _), _)| &text[at..])
        };
        match self.is_phrase {
            true => starts().any(|rest| opens_with(rest, &self.pieces)),
            false => self
                .pieces
                .iter()
                .all(|piece| starts().any(|rest| rest.starts_with(piece))),
        }
    }
}

/// Between the pieces of a phrase may stand anything but letters and digits.
fn opens_with(text: &str, pieces: &[String]) -> bool {
    let mut places = vec![0];
    for (index, piece) in pieces.iter().enumerate() {
        let ends = places
            .iter()
            .filter(|&&at| text[at..].starts_with(piece))
            .map(|at| at + piece.len());
        let mut ends = ends.filter(|&end| !text[end..].starts_with(char::is_alphanumeric));
        if index + 1 == pieces.len() {
            return ends.next().is_some();
        }
        let past_gap = |end: usize| {
            let gap = text[end..]
                .char_indices()
                .take_while(|(_, c)| !c.is_alphanumeric());
            gap.map(move |(at, c)| end + at + c.len_utf8())
        };
        places = ends.flat_map(past_gap).collect();
        places.sort_unstable();
        places.dedup();
    }
    false
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_index_finds_what_a_scan_of_the_text_finds(text in r#"([abİ]{1,2}[ "*|_-]{0,2}){1,8}"#) {
            let connection = rusqlite::Connection::open_in_memory().unwrap();
            connection.execute_batch(crate::mirror::FORMAT.migrations[0]).unwrap();
            let (mut tokens, characters) = (String::new(), text.chars().collect::<Vec<_>>());
            let mut terms = String::new(); push_tokens(&mut tokens, &mut terms, &text);

            connection.execute("INSERT INTO cves_words (rowid, text) VALUES (1, ?1)", [tokens]).unwrap();
            let mut select = connection.prepare("SELECT 1 FROM cves_words(?1)").unwrap();
        let parts = (1..7).flat_map(|length| characters.windows(length)).map(String::from_iter);
            for part in parts.flat_map(|part| [part.replace(' ', ""), part.replace('-', " "), part]) {
                for is_phrase in [false, true].into_iter().filter(|_| part.contains(char::is_alphanumeric)) {
                    let keywords = Keywords::new(&part, is_phrase);
                    let (bare, query) = keywords.lookups();
                let has_term = |word| terms.contains(&format!("={word}{}", if is_phrase { " " } else { "" }));
                let is_indexed = bare.iter().all(has_term) && query.is_none_or(|query| select.exists([query]).unwrap());
                let is_in = keywords.are_in(&text);
                prop_assert!(is_indexed == is_in || is_indexed && !keywords.is_exact(), "{part:?} {is_phrase}");
                }
            }
        }
    }
}
