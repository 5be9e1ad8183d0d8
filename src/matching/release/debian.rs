//! dpkg's order of versions, as section 5.6.12 of Debian's policy manual defines it.

use std::cmp::Ordering;

use super::number::Number;

/// A version without its epoch.
#[derive(Debug, Clone)]
pub struct Version {
    upstream: String,
    revision: String,
}

impl Version {
    pub fn parse(text: &str) -> Self {
        let (upstream, revision) = text.rsplit_once('-').unwrap_or((text, ""));
        Self {
            upstream: upstream.to_owned(),
            revision: revision.to_owned(),
        }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        compare_part(&self.upstream, &other.upstream)
            .then_with(|| compare_part(&self.revision, &other.revision))
    }
}

/// Compares, by turns, the runs of other characters and the runs of digits.
fn compare_part(mut left: &str, mut right: &str) -> Ordering {
    while !left.is_empty() || !right.is_empty() {
        let left_weights = weights(take_run(&mut left, false));
        let right_weights = weights(take_run(&mut right, false));
        let left_number = Number::parse(take_run(&mut left, true)).unwrap_or_default();
        let right_number = Number::parse(take_run(&mut right, true)).unwrap_or_default();
        let order = left_weights
            .cmp(right_weights)
            .then(left_number.cmp(&right_number));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

/// Cuts the leading digits, or the leading other characters, off `text`.
fn take_run<'a>(text: &mut &'a str, of_digits: bool) -> &'a str {
    let end = text.find(|c: char| c.is_ascii_digit() != of_digits);
    let (run, rest) = text.split_at(end.unwrap_or(text.len()));
    *text = rest;
    run
}

/// A tilde comes first, then the end of the run, then letters, and then all else.
fn weights(run: &str) -> impl Iterator<Item = i32> {
    let weight = |byte: u8| match byte {
        b'~' => -1,
        _ if byte.is_ascii_alphabetic() => i32::from(byte),
        _ => i32::from(byte) + 256,
    };
    run.bytes().map(weight).chain([0])
}
