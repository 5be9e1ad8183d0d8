//! The version of a product that a user asks about, without what a distribution has added to it.

use super::{
    Version,
    range::branch_of,
    version::{Stage, is_patch_level, java_long_form, semver_spelling, starts_with_digit},
    windows,
};

/// Distributions put these words into a package's revision.
const PACKAGERS: [&str; 20] = [
    "ubuntu", "deb", "dfsg", "bpo", "rpt", "pgdg", "el", "fc", "amzn", "suse", "lp", "mga",
    "alpine", "arch", "generic", "aws", "azure", "gcp", "amd", "uek",
];

/// These names follow the version in a server's banner.
const DISTRIBUTIONS: [&str; 7] = [
    "ubuntu", "debian", "raspbian", "centos", "red hat", "fedora", "freebsd",
];

/// One release of a product.
#[derive(Debug, Clone)]
pub struct InstalledVersion {
    /// The version as it is compared, without a distribution's additions.
    pub text: String,
    pub version: Version,
    /// The version without its update, which CPE keeps apart: `7.9` of `7.9p1`, and `2.0` of
    /// `2.0-beta9`.
    pub(super) base: Version,
    /// Whether a distribution's additions were cut off.
    pub is_packaged: bool,
    /// Whether it is a later build of its base, as `1.2.3-1`, `1.2.3+5` and `1.2.3-alpine` are.
    pub is_build: bool,
    /// Whether it is a build or the name of a release of Windows, which have rules of their own.
    pub(super) is_of_windows: bool,
}

impl InstalledVersion {
    /// Reads a version as a user typed it, or returns `None` if it is not one release.
    pub fn parse(typed: &str) -> Option<Self> {
        let upstream = upstream_of(typed);
        let text = upstream.unwrap_or(typed);
        // `2.4.x` is many releases.
        if branch_of(text).is_some() {
            return None;
        }
        let version = Version::parse(text)?;
        let java = java_long_form(text);
        let long_form = java.as_deref().unwrap_or(text);
        let base_text = without_update(long_form);
        let ending = long_form[base_text.len()..].strip_prefix(['-', '+']);
        // A hotfix such as `10.2.9-h1` is a release of its own, and often the one with the fix.
        let has_suffix = ending.is_some_and(|ending| !is_patch_level(ending));
        let base = Version::new(base_text);
        Some(Self {
            text: text.to_owned(),
            is_build: has_suffix && version > base,
            base,
            version,
            is_packaged: upstream.is_some(),
            is_of_windows: windows::is_build(text) || windows::is_release_name(text),
        })
    }

    /// Returns the version as SemVer orders it, or `None` if that makes no difference.
    pub(super) fn under_semver(&self) -> Option<Self> {
        Self::parse(&semver_spelling(&self.text)?)
    }
}

/// Returns the start of a version, up to what CPE would call its update.
fn without_update(text: &str) -> &str {
    let from_numbers = text.strip_prefix(['v', 'V']).unwrap_or(text);
    let after_numbers = from_numbers.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let has_numbers = after_numbers.len() < from_numbers.len();
    // Cisco's `12.2(14)sx2` is one version, whose brackets a CPE name escapes.
    if !has_numbers || after_numbers.starts_with(['(', '\\']) {
        return text;
    }
    let after_letters = after_numbers.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    let letters = &after_numbers[..after_numbers.len() - after_letters.len()];
    // The `p` of `7.9p1` starts an update, but the `k` of `1.0.2k` is part of the version.
    let letters_start_update =
        starts_with_digit(after_letters) || Stage::named(&letters.to_ascii_lowercase()).is_some();
    let update = if letters_start_update {
        after_numbers
    } else {
        after_letters
    };
    &text[..text.len() - update.len()]
}

/// Returns the `1.18.0` of `1:1.18.0+dfsg-6ubuntu14.4`, or `None` if no distribution has added to
/// the version.
fn upstream_of(typed: &str) -> Option<&str> {
    // A banner is such as `8.9p1 Ubuntu-3` or `2.4.41 (Ubuntu)`.
    if let Some((version, remark)) = typed.split_once(' ') {
        let remark = remark.trim_start_matches('(').to_ascii_lowercase();
        let names_distribution = DISTRIBUTIONS.iter().any(|name| remark.starts_with(name));
        return names_distribution.then(|| upstream_of(version).unwrap_or(version));
    }
    // Debian goes back to an older release with a version such as `5.6.1+really5.4.5-1`.
    if let Some((nominal, real)) = typed.rsplit_once("really")
        && nominal.ends_with(['+', '.', '~'])
    {
        return real.trim_start_matches(['.', '-']).split(['-', '+']).next();
    }
    let after_epoch = strip_epoch(typed);
    let (upstream, revision) = split_revision(after_epoch.unwrap_or(typed));
    let is_packaged =
        after_epoch.is_some() || is_alpine_revision(upstream, revision) || names_packager(revision);
    is_packaged.then_some(upstream)
}

/// Returns what follows an epoch such as `1:`, or `None` if there is no epoch.
fn strip_epoch(text: &str) -> Option<&str> {
    let (epoch, rest) = text.split_once(':')?;
    (epoch.len() <= 2 && epoch.parse::<u8>().is_ok()).then_some(rest)
}

/// Splits a version where a package's revision could start. The revision keeps its separator, and
/// is empty if there is none.
fn split_revision(text: &str) -> (&str, &str) {
    for (position, separator) in text.match_indices(['-', '+', '~', '.']) {
        let rest = &text[position + 1..];
        let starts_revision = match separator {
            "-" => starts_with_digit(rest.strip_prefix('r').unwrap_or(rest)),
            "+" => true,
            _ => rest.starts_with("dfsg"),
        };
        if starts_revision {
            return text.split_at(position);
        }
    }
    (text, "")
}

/// Returns whether `revision` is Alpine's addition to the `upstream` version, as in `1.36.1-r15`.
/// After fewer than three numbers, as in `20.4-r3`, such an ending is taken as the vendor's own.
fn is_alpine_revision(upstream: &str, revision: &str) -> bool {
    let number = revision.strip_prefix("-r");
    number.is_some_and(|number| number.parse::<u8>().is_ok()) && upstream.matches('.').count() >= 2
}

fn names_packager(revision: &str) -> bool {
    let mut words = revision.split(|c: char| !c.is_ascii_alphabetic());
    words.any(|word| PACKAGERS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distributions_version_is_compared_by_its_upstream_part() {
        let packaged = [
            ("1.18.0-6ubuntu14.4", "1.18.0"),
            ("1:8.9p1-3", "8.9p1"),
            ("1.1.1k-12.el8_9", "1.1.1k"),
            ("7.74.0-1.3+deb11u7", "7.74.0"),
            ("1.2.13.dfsg-1", "1.2.13"),
            ("1.36.1-r15", "1.36.1"),
            ("8.9p1 Ubuntu-3ubuntu0.10", "8.9p1"),
            ("2.4.6 (Red Hat Enterprise Linux)", "2.4.6"),
            ("5.6.1+really5.4.5-1", "5.4.5"),
            ("5.15.0-91-generic", "5.15.0"),
            ("2.0~rc1+dfsg1-2", "2.0~rc1"),
        ];
        let upstream =
            ["2.0-beta9", "7.1.0-62", "20.4-r3", "1.2.3+build5"].map(|text| (text, text));
        for (typed, expected) in packaged.into_iter().chain(upstream) {
            let installed = InstalledVersion::parse(typed).unwrap();
            assert_eq!(
                (installed.text.as_str(), installed.is_packaged),
                (expected, typed != expected)
            );
        }
    }
}
