//! Reads a field of an assigner's list that has words where a version belongs.

use super::versions::{Status, StatusRange};
use crate::matching::{
    inference::RangeInference,
    name_key,
    prose::{
        End, Phrase, Span, is_only_filling,
        tokens::{Kind, Token, tokenize},
    },
    range::Inclusion,
};
use crate::model::nvd::lean::Versions;

/// After more words than this, a version is part of a sentence and not of a name.
const MAX_NAME_WORDS: usize = 6;
/// Before a version, these words turn its meaning round.
const NEGATIONS: [&str; 4] = ["not", "except", "excluding", "unaffected"];

/// Reads a `version` such as "2.3 and earlier". Returns `None` unless all of it is understood.
pub fn read_version(text: &str, product: &str, status: Status) -> Option<Vec<StatusRange>> {
    let mut ranges = Vec::new();
    for span in spans_of(text, product)? {
        let span = match span {
            Span::Fix(version) if status == Status::Affected => {
                let inclusion = Inclusion::Excluded;
                Span::Between(None, Some(End { version, inclusion }))
            }
            _ => span,
        };
        ranges.push(StatusRange {
            range: span.range().ok()?,
            status,
            inference: Some(RangeInference::Words),
        });
    }
    Some(ranges)
}

/// Returns the versions in a limit such as "2.1.3, 1.11.7" or "4.3 or later".
pub fn read_limit<'a>(text: &'a str, product: &str) -> Option<Vec<&'a str>> {
    let versions = spans_of(text, product)?.into_iter().map(|span| match span {
        Span::Single(version) | Span::Fix(version) => Some(version),
        Span::Between(Some(end), None) | Span::Between(None, Some(end)) => Some(end.version),
        Span::Between(..) => None,
    });
    versions.collect()
}

/// Returns the name before a version, as in `Java SE:11.0.32` or the limit `PRA 24.3`. With those,
/// one entry covers several products.
pub fn label_of<'a>(item: &'a Versions) -> Option<&'a str> {
    let limit = item.less_than.given().or(item.less_than_or_equal.given());
    let in_limit = || {
        limit?
            .split_once(' ')
            .filter(|(word, _)| word.chars().all(char::is_uppercase))
    };
    split_label(&item.version)
        .or_else(in_limit)
        .map(|(label, _)| label)
}

fn split_label(version: &str) -> Option<(&str, &str)> {
    let (label, rest) = version.split_once(':')?;
    label
        .starts_with(char::is_alphabetic)
        .then_some((label, rest.trim()))
}

/// Reads a field that is one phrase, perhaps after the product's name.
fn spans_of<'a>(text: &'a str, product: &str) -> Option<Vec<Span<'a>>> {
    let text = split_label(text).map_or(text, |(_, version)| version);
    let tokens = tokenize(text);
    for start in 0..tokens.len().min(MAX_NAME_WORDS) {
        let Some(phrase) = Phrase::at_start_of(&tokens[start..]) else {
            if tokens[start].kind != Kind::Word || tokens[start].is_one_of(&NEGATIONS) {
                return None;
            }
            continue;
        };
        let rest = &tokens[start + phrase.length..];
        // Around a bare version, any other word may make a range of it, as "under" and "all" do. And a
        // name with a number, such as `Snapdragon 820`, is a model.
        let is_of_name = |token: &Token| name_key(product).contains(&name_key(token.text));
        let is_plain_version = tokens[..start].iter().all(is_of_name)
            && (start == 0 || text.contains('.'))
            && !rest.iter().any(|token| token.is("all"));
        let is_understood = is_only_filling(rest) && (is_plain_version || !phrase.is_bare());
        return is_understood.then_some(phrase.spans);
    }
    None
}
