//! The numbers in a version, and how lists of a version's parts are compared.

use std::cmp::Ordering;

/// A whole number of any length. The default is zero.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number {
    /// This is compared first, as a longer number is a greater one.
    digit_count: usize,
    /// The digits have no leading zeros, so zero has none at all.
    digits: String,
}

impl Number {
    /// Returns `None` unless the text is one or more digits.
    pub fn parse(text: &str) -> Option<Self> {
        if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let digits = text.trim_start_matches('0');
        Some(Self {
            digit_count: digits.len(),
            digits: digits.to_owned(),
        })
    }

    pub fn is_zero(&self) -> bool {
        self.digit_count == 0
    }
}

/// Cuts a text wherever a digit meets anything else: `1rc2` gives `1`, `rc` and `2`.
pub fn split_at_digits(text: &str) -> impl Iterator<Item = &str> {
    text.as_bytes()
        .chunk_by(|byte, next| byte.is_ascii_digit() == next.is_ascii_digit())
        .filter_map(|run| str::from_utf8(run).ok())
}

/// Compares two lists part by part until both have ended. `compare` gets `None` for the parts that
/// the shorter list lacks.
pub fn compare_padded<T>(
    left: &[T],
    right: &[T],
    compare: impl Fn(Option<&T>, Option<&T>) -> Ordering,
) -> Ordering {
    (0..left.len().max(right.len()))
        .map(|index| compare(left.get(index), right.get(index)))
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}
