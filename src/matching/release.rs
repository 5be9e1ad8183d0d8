//! A package's version, in the order of its own ecosystem.

mod apk;
mod composer;
mod debian;
mod maven;
mod number;
mod rpm;
mod rubygems;
mod semver;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use number::{Number, split_at_digits};

use crate::model::{
    Ecosystem,
    ecosystem::{VersionOrder, is_floating_tag},
    go_release,
};

const MAX_BYTES: usize = 256;
/// Git abbreviates a commit to no fewer digits than this.
const SHORTEST_COMMIT: usize = 7;

/// A version as one of the orders has read it.
#[derive(Debug, Clone)]
enum Parsed {
    SemVer(semver::Version),
    Pep440(pep440_rs::Version),
    /// A version that PyPI took before PEP 440. These come before all others.
    BeforePep440(maven::Version),
    Maven(maven::Version),
    RubyGems(rubygems::Version),
    Composer(composer::Version),
    Debian(Epoch, debian::Version),
    Rpm(Epoch, rpm::Version),
    Apk(apk::Version),
}

/// The number before the colon, which outranks the rest of a version. `None` is an epoch that is
/// not known, and that is taken to be the other version's.
type Epoch = Option<Number>;

/// Splits off a version's epoch, which is zero unless it is written.
fn split_epoch(text: &str) -> (Epoch, &str) {
    let written = text.split_once(':');
    match written.and_then(|(epoch, rest)| Some((Number::parse(epoch)?, rest))) {
        Some((epoch, rest)) => (Some(epoch), rest),
        None => (Some(Number::default()), text),
    }
}

fn compare_epochs(left: &Epoch, right: &Epoch) -> Ordering {
    match (left, right) {
        (Some(left), Some(right)) => left.cmp(right),
        _ => Ordering::Equal,
    }
}

impl Parsed {
    fn read(order: VersionOrder, text: &str) -> Option<Self> {
        let parsed = match order {
            VersionOrder::SemVer => Self::SemVer(semver::Version::parse(text)?),
            VersionOrder::SemVerIgnoringCase => {
                Self::SemVer(semver::Version::parse(&text.to_lowercase())?)
            }
            VersionOrder::Cran => Self::SemVer(semver::Version::parse(&text.replace('-', "."))?),
            VersionOrder::Pep440 => match text.parse() {
                Ok(version) => Self::Pep440(version),
                Err(_) => Self::BeforePep440(maven::Version::parse(text)),
            },
            VersionOrder::Maven => Self::Maven(maven::Version::parse(text)),
            VersionOrder::RubyGems => Self::RubyGems(rubygems::Version::parse(text)),
            VersionOrder::Composer => Self::Composer(composer::Version::parse(text)),
            VersionOrder::Debian => {
                let (epoch, rest) = split_epoch(text);
                Self::Debian(epoch, debian::Version::parse(rest))
            }
            VersionOrder::Rpm => {
                let (epoch, rest) = split_epoch(text);
                Self::Rpm(epoch, rpm::Version::parse(rest))
            }
            VersionOrder::Apk => Self::Apk(apk::Version::parse(text)),
        };
        Some(parsed)
    }
}

/// One version of a package. It is not `Ord`, because Maven's and Composer's orders are not
/// transitive for odd versions.
#[derive(Debug, Clone)]
pub struct Release {
    /// The version as the ecosystem's advisories write it.
    pub text: String,
    parsed: Parsed,
}

impl Release {
    /// Reads a version that an advisory names, or returns `None` if it cannot be ordered.
    pub fn bound(ecosystem: Ecosystem, text: &str) -> Option<Self> {
        let text = ecosystem.plain_version(text.trim());
        if !(1..=MAX_BYTES).contains(&text.len()) {
            return None;
        }
        let parsed = Parsed::read(ecosystem.definition().version_order, text)?;
        Some(Self {
            text: text.to_owned(),
            parsed,
        })
    }

    /// Reads a version that a user has. Returns `None` for what is not one release, such as a
    /// range, a branch, a commit or a placeholder.
    pub fn installed(ecosystem: Ecosystem, text: &str) -> Option<Self> {
        let mut release = Self::bound(ecosystem, text)?;
        // `2.0.1+cpu` is a build of 2.0.1, though PEP 440 sorts it higher.
        if let Parsed::Pep440(version) = &mut release.parsed {
            *version = version.clone().without_local();
        }
        release.is_single_release().then_some(release)
    }

    /// Reads the version of the package `name` as [`Self::installed`] does. Besides, a line of Go's
    /// own releases, such as `1.20.x`, and an action's floating tag, such as `v4`, are accepted and sort
    /// as the last release of their line.
    pub fn of_package(ecosystem: Ecosystem, name: &str, text: &str) -> Option<Self> {
        let line = match ecosystem {
            Ecosystem::GitHubActions => is_floating_tag(text).then_some(text),
            _ if ecosystem.is_go_itself(name) => text.strip_suffix(go_release::ANY_PATCH),
            _ => None,
        };
        if let Some(line) = line {
            let last = Self::installed(ecosystem, &format!("{line}.{}", u32::MAX))?;
            return Some(Self {
                text: text.to_owned(),
                ..last
            });
        }
        Self::installed(ecosystem, text)
    }

    /// Returns the release for a version that was written without its epoch. With an epoch of zero
    /// it would look older than every fix of a package that has one.
    pub fn with_unknown_epoch(mut self) -> Self {
        if let Parsed::Debian(epoch, _) | Parsed::Rpm(epoch, _) = &mut self.parsed {
            *epoch = None;
        }
        self
    }

    fn is_single_release(&self) -> bool {
        let text = self.text.trim_start_matches(['v', 'V']);
        let is_numbered = match self.parsed {
            Parsed::BeforePep440(_) => false,
            Parsed::Debian(..) | Parsed::Rpm(..) | Parsed::Apk(_) => {
                let is_allowed = |c: char| c.is_ascii_alphanumeric() || ".-_+:~^".contains(c);
                return text.contains(|c: char| c.is_ascii_digit())
                    && text.chars().all(is_allowed)
                    && !text.ends_with(".x");
            }
            // Maven has releases such as `r09`.
            Parsed::Maven(_) => text.contains(|c: char| c.is_ascii_digit()),
            _ => text.starts_with(|c: char| c.is_ascii_digit()),
        };
        let is_plain = text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || ".-_+!".contains(c));
        is_numbered && is_plain && !has_wildcard(text) && !is_commit(text)
    }

    /// Compares two releases of one ecosystem.
    pub fn compare(&self, other: &Self) -> Ordering {
        match (&self.parsed, &other.parsed) {
            (Parsed::SemVer(left), Parsed::SemVer(right)) => left.compare(right),
            (Parsed::Pep440(left), Parsed::Pep440(right)) => left.cmp(right),
            (Parsed::Maven(left), Parsed::Maven(right))
            | (Parsed::BeforePep440(left), Parsed::BeforePep440(right)) => left.compare(right),
            (Parsed::RubyGems(left), Parsed::RubyGems(right)) => left.compare(right),
            (Parsed::Composer(left), Parsed::Composer(right)) => left.compare(right),
            (Parsed::Debian(left_epoch, left), Parsed::Debian(right_epoch, right)) => {
                compare_epochs(left_epoch, right_epoch).then_with(|| left.compare(right))
            }
            (Parsed::Rpm(left_epoch, left), Parsed::Rpm(right_epoch, right)) => {
                compare_epochs(left_epoch, right_epoch).then_with(|| left.compare(right))
            }
            (Parsed::Apk(left), Parsed::Apk(right)) => left.compare(right),
            (Parsed::BeforePep440(_), _) => Ordering::Less,
            _ => Ordering::Greater,
        }
    }

    /// Returns whether an upgrade between the two should be compatible: the first `depth` numbers
    /// agree, which is one or two, and below 1.0 the second one too.
    pub fn shares_line_with(&self, other: &Self, depth: usize) -> bool {
        let is_below_one = self.numbers().next().is_some_and(|major| major.is_zero());
        let depth = if is_below_one { 2 } else { depth.min(2) };
        self.numbers().take(depth).eq(other.numbers().take(depth))
    }

    fn numbers(&self) -> impl Iterator<Item = Number> {
        split_at_digits(&self.text).filter_map(Number::parse)
    }
}

/// Returns whether a version is such as `1.x`, or Gradle's `1.+`.
fn has_wildcard(text: &str) -> bool {
    let numbers = text.split(['-', '+']).next().unwrap_or(text);
    numbers
        .split('.')
        .any(|part| part.eq_ignore_ascii_case("x"))
        || text.ends_with(".+")
}

/// Returns whether the text is the hash of a commit.
/// Digits alone are taken as a date or a build number, and not as a commit.
fn is_commit(text: &str) -> bool {
    text.len() >= SHORTEST_COMMIT
        && text.bytes().all(|byte| byte.is_ascii_hexdigit())
        && !text.bytes().all(|byte| byte.is_ascii_digit())
}
