//! CPE names against patterns and against the criteria of a CVE.

use super::{Name, Version};
use crate::model::nvd::lean::Match;

pub const ANY: &str = "*";
const VERSION: usize = 3;
pub const SOFTWARE_EDITION: usize = 7;

/// Part, vendor, product, version and so on, of a name as NVD writes it. Escapes stay.
pub fn attributes(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(name);
    let next = move || {
        let (text, mut at) = (rest.take()?, 0);
        while let Some(byte) = text.as_bytes().get(at) {
            if *byte == b':' {
                rest = Some(&text[at + 1..]);
                return Some(&text[..at]);
            }
            at += if *byte == b'\\' { 2 } else { 1 };
        }
        Some(text)
    };
    std::iter::from_fn(next).skip(2)
}

/// Part, vendor and product.
pub fn first_attributes(name: &str) -> [&str; 3] {
    let mut attributes = attributes(name);
    [(); 3].map(|()| attributes.next().unwrap_or(ANY))
}

pub fn name_of(name: &str) -> Name {
    let [_, vendor, product] = first_attributes(name);
    Name::of_cpe(vendor, product)
}

/// What a pattern's values start with, if it ends in a wildcard.
pub fn stem(pattern: &str) -> Option<&str> {
    pattern
        .strip_suffix(ANY)
        .filter(|stem| !stem.ends_with('\\'))
}

/// Whether one attribute of a pattern takes in that of a name.
pub fn covers(pattern: &str, value: &str) -> bool {
    match stem(pattern) {
        Some(stem) => value
            .get(..stem.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(stem)),
        None => pattern.eq_ignore_ascii_case(value),
    }
}

/// Like [`covers`], for criteria, whose own `*` stands for every value.
pub fn meets(pattern: &str, criterion: &str) -> bool {
    criterion == ANY || covers(pattern, criterion)
}

pub fn covers_name(pattern: &[String], name: &str) -> bool {
    pattern
        .iter()
        .zip(attributes(name))
        .all(|(pattern, value)| covers(pattern, value))
}

/// As NVD's own filter decides it: the bounds see the version alone, not its update.
pub fn applies_to(entry: &Match, pattern: &[String]) -> bool {
    if !pattern
        .iter()
        .zip(attributes(&entry.criteria))
        .all(|(pattern, criterion)| meets(pattern, criterion))
    {
        return false;
    }
    let Some(version) = pattern
        .get(VERSION)
        .filter(|version| stem(version).is_none())
    else {
        return true;
    };
    let version = std::cell::LazyCell::new(|| Version::new(version));
    let holds = |bound: Option<&str>, test: fn(&Version, &Version) -> bool| {
        bound.is_none_or(|bound| test(&version, &Version::new(bound)))
    };
    holds(entry.version_start_including.given(), Version::ge)
        && holds(entry.version_start_excluding.given(), Version::gt)
        && holds(entry.version_end_including.given(), Version::le)
        && holds(entry.version_end_excluding.given(), Version::lt)
}
