//! CPE names against patterns and against the criteria of a CVE.

use super::Version;

pub const ANY: &str = "*";
const VERSION: usize = 3;

/// Part, vendor, product, version and so on, of a name as NVD writes it. Escapes stay.
pub fn attributes(name: &str) -> impl Iterator<Item = &str> {
    let mut is_escaped = false;
    let is_separator = move |c| {
        let was_escaped = is_escaped;
        is_escaped = c == '\\' && !was_escaped;
        c == ':' && !was_escaped
    };
    name.split(is_separator).skip(2)
}

/// What a pattern's values start with, if it ends in a wildcard.
pub fn stem(pattern: &str) -> Option<&str> {
    pattern.strip_suffix(ANY).filter(|stem| !stem.ends_with('\\'))
}

/// Whether one attribute of a pattern takes in that of a name.
pub fn covers(pattern: &str, value: &str) -> bool {
    match stem(pattern) {
        Some(stem) => value.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem)),
        None => pattern.eq_ignore_ascii_case(value),
    }
}

/// Like [`covers`], for criteria, whose own `*` stands for every value.
pub fn meets(pattern: &str, criterion: &str) -> bool {
    criterion == ANY || covers(pattern, criterion)
}

pub fn covers_name(pattern: &[String], name: &str) -> bool {
    pattern.iter().zip(attributes(name)).all(|(pattern, value)| covers(pattern, value))
}

/// A CPE pattern with a range of versions.
pub struct Criteria<'a> {
    pub name: &'a str,
    pub start_including: Option<&'a str>,
    pub start_excluding: Option<&'a str>,
    pub end_including: Option<&'a str>,
    pub end_excluding: Option<&'a str>,
}

impl Criteria<'_> {
    /// As NVD's own filter decides it: the bounds see the version alone, not its update.
    pub fn apply_to(&self, pattern: &[String]) -> bool {
        if !pattern.iter().zip(attributes(self.name)).all(|(pattern, criterion)| meets(pattern, criterion)) {
            return false;
        }
        let Some(version) = pattern.get(VERSION).filter(|version| stem(version).is_none()) else { return true };
        let version = std::cell::LazyCell::new(|| Version::new(version));
        let holds = |bound: Option<&str>, test: fn(&Version, &Version) -> bool| {
            bound.is_none_or(|bound| test(&version, &Version::new(bound)))
        };
        holds(self.start_including, Version::ge)
            && holds(self.start_excluding, Version::gt)
            && holds(self.end_including, Version::le)
            && holds(self.end_excluding, Version::lt)
    }
}
