//! A version, in the order of its own ecosystem.

mod composer;
mod maven;
mod rubygems;
mod semver;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use crate::model::{Ecosystem, go_release};

const MAX_BYTES: usize = 256;

/// Of any length: the count of its digits, then the digits.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Number(usize, String);

impl Number {
    fn parse(text: &str) -> Option<Self> {
        let digits = text.trim_start_matches('0');
        (!text.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
            .then(|| Self(digits.len(), digits.to_owned()))
    }

    fn is_zero(&self) -> bool {
        self.0 == 0
    }
}

/// Cuts between digits and everything else.
fn runs(text: &str) -> impl Iterator<Item = &str> {
    let runs = text
        .as_bytes()
        .chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit());
    runs.filter_map(|run| str::from_utf8(run).ok())
}

/// Compares part by part, until both have ended.
fn padded<T>(
    one: &[T],
    other: &[T],
    compare: impl Fn(Option<&T>, Option<&T>) -> Ordering,
) -> Ordering {
    let mut orders = (0..one.len().max(other.len())).map(|at| compare(one.get(at), other.get(at)));
    orders
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

#[derive(Debug, Clone)]
enum Parts {
    SemVer(semver::Version),
    Python(pep440_rs::Version),
    /// What PyPI took before PEP 440. These come before all others.
    OldPython(maven::Version),
    Maven(maven::Version),
    Gem(rubygems::Version),
    Composer(composer::Version),
}

/// It is not `Ord`, because Maven's and Composer's orders are not transitive for odd versions.
#[derive(Debug, Clone)]
pub struct Release {
    pub text: String,
    parts: Parts,
}

impl Release {
    /// A version that an advisory names.
    pub fn bound(ecosystem: Ecosystem, text: &str) -> Option<Self> {
        let text = Some(ecosystem.plain_version(text.trim()))
            .filter(|text| (1..=MAX_BYTES).contains(&text.len()))?;
        let parts = match ecosystem {
            Ecosystem::PyPi => text.parse().map_or_else(
                |_| Parts::OldPython(maven::Version::parse(text)),
                Parts::Python,
            ),
            Ecosystem::Maven => Parts::Maven(maven::Version::parse(text)),
            Ecosystem::RubyGems => Parts::Gem(rubygems::Version::parse(text)),
            Ecosystem::Packagist => Parts::Composer(composer::Version::parse(text)),
            Ecosystem::NuGet => Parts::SemVer(semver::Version::parse(&text.to_lowercase())?),
            _ => Parts::SemVer(semver::Version::parse(text)?),
        };
        Some(Self {
            text: text.to_owned(),
            parts,
        })
    }

    /// `None` for what is not one release, such as a range, a branch, a commit or a placeholder.
    pub fn installed(ecosystem: Ecosystem, text: &str) -> Option<Self> {
        let mut release = Self::bound(ecosystem, text)?;
        // `2.0.1+cpu` is a build of 2.0.1, though PEP 440 sorts it higher.
        if let Parts::Python(version) = &mut release.parts {
            *version = version.clone().without_local();
        }
        let text = release.text.trim_start_matches(['v', 'V']);
        let is_plain = text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || ".-_+!".contains(c));
        let is_wildcard = text
            .split(['-', '+'])
            .next()?
            .split('.')
            .any(|part| part.eq_ignore_ascii_case("x"))
            || text.ends_with(".+");
        let is_commit = text.len() >= 7
            && text.bytes().all(|byte| byte.is_ascii_hexdigit())
            && Number::parse(text).is_none();
        // Maven has releases such as `r09`.
        let has_number = match ecosystem {
            Ecosystem::Maven => text.contains(|c: char| c.is_ascii_digit()),
            _ => text.starts_with(|c: char| c.is_ascii_digit()),
        };
        let is_ordered = !matches!(release.parts, Parts::OldPython(_));
        (is_plain && has_number && is_ordered && !is_wildcard && !is_commit).then_some(release)
    }

    /// Like [`Self::installed`]. Besides, a line of Go's own releases, such as `1.20.x`, sorts as its last one.
    pub fn of_package(ecosystem: Ecosystem, name: &str, text: &str) -> Option<Self> {
        match text
            .strip_suffix(go_release::ANY_PATCH)
            .filter(|_| ecosystem.is_go_itself(name))
        {
            Some(line) => {
                let last = Self::installed(ecosystem, &format!("{line}.{}", u32::MAX))?;
                Some(Self {
                    text: text.to_owned(),
                    ..last
                })
            }
            None => Self::installed(ecosystem, text),
        }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        match (&self.parts, &other.parts) {
            (Parts::SemVer(one), Parts::SemVer(other)) => one.compare(other),
            (Parts::Python(one), Parts::Python(other)) => one.cmp(other),
            (Parts::Maven(one), Parts::Maven(other))
            | (Parts::OldPython(one), Parts::OldPython(other)) => one.compare(other),
            (Parts::Gem(one), Parts::Gem(other)) => one.compare(other),
            (Parts::Composer(one), Parts::Composer(other)) => one.compare(other),
            (Parts::OldPython(_), _) => Ordering::Less,
            _ => Ordering::Greater,
        }
    }

    /// Whether an upgrade between the two should be compatible: the first `depth` numbers agree, and
    /// below 1.0 the second one too.
    pub fn shares_line_with(&self, other: &Self, depth: usize) -> bool {
        let [one, other] = [self, other].map(|release| {
            runs(&release.text)
                .filter_map(Number::parse)
                .take(2)
                .collect::<Vec<_>>()
        });
        let depth = if one.first().is_some_and(Number::is_zero) {
            2
        } else {
            depth
        };
        one.iter().take(depth).eq(other.iter().take(depth))
    }
}
