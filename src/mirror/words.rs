//! Splits text into tokens for FTS5. The spelling of the tokens is part of the file format.
//!
//! A word's token carries the punctuation after it, so that `c++` and `use-after-free` are found in
//! the index alone: `log4j-core, or` becomes `log4j|-`, `core|,␣` and `or|`. Each bare word is also
//! a term, `=log4j`. The index of terms has no positions, and is much faster to search.
//!
//! A token never has a quote, so it cannot break out of the quotes that a query puts around it.

use super::index::kind;
use crate::matching::lower_letter;

/// In a token, this ends the word and precedes the punctuation.
pub const WORD_END: char = '|';
/// In a token, this follows punctuation that does not lead straight into the next word.
const GAP: char = '␣';

/// Returns whether the character separates words without being punctuation.
pub fn is_space(c: char) -> bool {
    c.is_whitespace() || c.is_control()
}

/// Returns the text in lower case, converted letter by letter as the tokens are.
pub fn to_lower_case(text: &str) -> String {
    if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.chars().map(lower_letter).collect()
    }
}

/// Appends `text` in lower case, with stand-ins for whatever would end a token or a quoted string.
pub fn push_escaped(output: &mut String, text: &str) {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\'');
    if text.bytes().all(is_plain) {
        let start = output.len();
        output.push_str(text);
        output[start..].make_ascii_lowercase();
        return;
    }
    for c in text.chars() {
        output.push(match c {
            '"' => '”',
            '\'' => '’',
            _ if is_space(c) => '_',
            _ => lower_letter(c),
        });
    }
}

/// A run of letters and digits, with what follows it.
pub struct Token<'a> {
    pub word: &'a str,
    /// The punctuation that touches the end of the word.
    pub punctuation: &'a str,
    /// Whether the next word follows the punctuation without a space.
    pub is_joined: bool,
}

/// Splits `text` into tokens. Punctuation that touches the end of no word is dropped.
pub fn tokenize(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let word_start = rest.find(char::is_alphanumeric)?;
        let (word, after_word) = split_before(&rest[word_start..], |c| !c.is_alphanumeric());
        let (punctuation, after_punctuation) =
            split_before(after_word, |c| c.is_alphanumeric() || is_space(c));
        rest = after_punctuation;
        Some(Token {
            word,
            punctuation,
            is_joined: rest.starts_with(char::is_alphanumeric),
        })
    })
}

/// Splits `text` before the first character for which `is_end` holds, or else at its end.
fn split_before(text: &str, is_end: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(is_end).unwrap_or(text.len()))
}

/// Appends the FTS5 token of each word of `text` to `tokens`, and its term to `terms`. Each is
/// followed by a space.
pub fn push_tokens_and_terms(tokens: &mut String, terms: &mut String, text: &str) {
    tokens.reserve(text.len() * 3 / 2);
    terms.reserve(text.len() * 2);
    for token in tokenize(&to_lower_case(text)) {
        tokens.push_str(token.word);
        tokens.push(WORD_END);
        if !token.punctuation.is_empty() {
            push_escaped(tokens, token.punctuation);
            if !token.is_joined {
                tokens.push(GAP);
            }
        }
        tokens.push(' ');

        terms.push_str(kind::WORD);
        terms.push('=');
        terms.push_str(token.word);
        terms.push(' ');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected_tokens: &str, expected_terms: &str) {
        let mut tokens = String::new();
        let mut terms = String::new();
        push_tokens_and_terms(&mut tokens, &mut terms, text);
        assert_eq!(tokens, expected_tokens);
        assert_eq!(terms, expected_terms);
    }

    #[test]
    fn a_token_carries_the_punctuation_after_its_word() {
        check(
            "Log4j-core, or",
            "log4j|- core|,␣ or| ",
            "=log4j =core =or ",
        );
        check("(C++)", "c|++)␣ ", "=c ");
        check(" -- ", "", "");
    }

    #[test]
    fn no_token_has_a_quote() {
        check(r#"it's "É""#, "it|’ s| é|”␣ ", "=it =s =é ");
    }
}
