//! Splits CPE names, and compares them with patterns and with the criteria of a CVE.

use std::cell::LazyCell;

use super::{Name, Version};
use crate::model::nvd::lean::Match;

/// As an attribute, this stands for every value.
pub const ANY: &str = "*";
/// As an attribute, this says that the product has no such thing.
pub const NOT_APPLICABLE: &str = "-";
/// The position of the version among the [`attributes`].
const VERSION: usize = 3;
/// The position of `sw_edition` among the [`attributes`].
pub const SOFTWARE_EDITION: usize = 7;

/// Returns the attributes after `cpe:2.3:`, which are the part, the vendor, the product, the
/// version and so on. They keep their escapes.
pub fn attributes(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(name);
    let pieces = std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some(colon) = first_unescaped_colon(text) else {
            return Some(text);
        };
        rest = Some(&text[colon + 1..]);
        Some(&text[..colon])
    });
    pieces.skip(2)
}

fn first_unescaped_colon(text: &str) -> Option<usize> {
    let mut position = 0;
    loop {
        match text.as_bytes().get(position)? {
            b':' => return Some(position),
            b'\\' => position += 2,
            _ => position += 1,
        }
    }
}

/// Returns the part, the vendor and the product. One that the name lacks is `*`.
pub fn first_attributes(name: &str) -> [&str; 3] {
    let mut attributes = attributes(name);
    std::array::from_fn(|_| attributes.next().unwrap_or(ANY))
}

/// Returns the `cpe:2.3:part:vendor:product:` that a name starts with, if it has that form.
pub fn through_product(name: &str) -> Option<&str> {
    const SCHEME: &str = "cpe:2.3:";
    let length: usize = first_attributes(name)
        .iter()
        .map(|attribute| attribute.len() + ":".len())
        .sum();
    let start = name.get(..SCHEME.len() + length)?;
    start.starts_with(SCHEME).then_some(start)
}

/// Returns the keys of a CPE name's vendor and product.
pub fn name_of(name: &str) -> Name {
    let [_, vendor, product] = first_attributes(name);
    Name::of_cpe(vendor, product)
}

/// Returns what precedes the wildcard at the end of a pattern's attribute, or `None` if it does not
/// end in one.
pub fn stem(pattern: &str) -> Option<&str> {
    pattern
        .strip_suffix(ANY)
        .filter(|stem| !stem.ends_with('\\'))
}

/// Returns whether one attribute of a pattern takes in that of a name, in any case.
pub fn covers(pattern: &str, value: &str) -> bool {
    match stem(pattern) {
        Some(stem) => value
            .get(..stem.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(stem)),
        None => pattern.eq_ignore_ascii_case(value),
    }
}

/// Returns whether one attribute of a pattern fits that of a CVE's criteria. Unlike a name's, the
/// criterion's own `*` stands for every value.
pub fn meets(pattern: &str, criterion: &str) -> bool {
    criterion == ANY || covers(pattern, criterion)
}

/// Returns whether a pattern, given as its attributes, takes in a CPE name.
pub fn covers_name(pattern: &[String], name: &str) -> bool {
    pattern
        .iter()
        .zip(attributes(name))
        .all(|(pattern, value)| covers(pattern, value))
}

/// Returns whether a CVE's CPE match applies to a pattern, as NVD's own filter decides it: the
/// bounds see the version alone, and not its update.
pub fn applies_to(entry: &Match, pattern: &[String]) -> bool {
    let mut pairs = pattern.iter().zip(attributes(&entry.criteria));
    if !pairs.all(|(pattern, criterion)| meets(pattern, criterion)) {
        return false;
    }
    match pattern.get(VERSION) {
        Some(version) if stem(version).is_none() => is_within_bounds(entry, version),
        _ => true,
    }
}

fn is_within_bounds(entry: &Match, version: &str) -> bool {
    // Most matches have no bounds, and then the version need not be parsed.
    let version = LazyCell::new(|| Version::new(version));
    let holds = |bound: Option<&str>, comparison: fn(&Version, &Version) -> bool| {
        bound.is_none_or(|bound| comparison(&version, &Version::new(bound)))
    };
    holds(entry.version_start_including.given(), Version::ge)
        && holds(entry.version_start_excluding.given(), Version::gt)
        && holds(entry.version_end_including.given(), Version::le)
        && holds(entry.version_end_excluding.given(), Version::lt)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unescaped_colon_ends_an_attribute() {
        for (name, expected) in [
            ("cpe:2.3:a:acme:anvil:1.0", ["a", "acme", "anvil"]),
            (
                r"cpe:2.3:a:acme:net\:\:ssh:1.0",
                ["a", "acme", r"net\:\:ssh"],
            ),
            (r"cpe:2.3:a:acme\\:anvil", ["a", r"acme\\", "anvil"]),
            ("cpe:2.3:o", ["o", "*", "*"]),
        ] {
            assert_eq!(first_attributes(name), expected);
        }
    }

    #[test]
    fn a_pattern_applies_if_its_attributes_and_its_version_fit() {
        let json = r#"{
            "criteria": "cpe:2.3:a:acme:anvil:*:*",
            "versionStartIncluding": "1.0",
            "versionEndExcluding": "2.0"
        }"#;
        let entry: Match = serde_json::from_str(json).unwrap();
        for (pattern, expected) in [
            ("a:ACME:anv*", true),
            (r"a:acme:anv\*", false),
            ("a:acme:anvil:1.0:beta", true),
            ("a:acme:anvil:2.0", false),
            ("a:acme:anvil:3.*", true),
            ("o:acme:anvil", false),
        ] {
            let attributes: Vec<String> = pattern.split(':').map(str::to_owned).collect();
            assert_eq!(applies_to(&entry, &attributes), expected, "{pattern}");
        }
    }
}
