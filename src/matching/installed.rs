//! The version that a user asks about.

use super::{
    Version,
    range::branch_of,
    version::{long_java, stage},
};

/// What distributions put into a package's revision.
const PACKAGERS: [&str; 20] = [
    "ubuntu", "deb", "dfsg", "bpo", "rpt", "pgdg", "el", "fc", "amzn", "suse", "lp", "mga",
    "alpine", "arch", "generic", "aws", "azure", "gcp", "amd", "uek",
];

const DISTRIBUTIONS: [&str; 7] = [
    "ubuntu", "debian", "raspbian", "centos", "red hat", "fedora", "freebsd",
];

#[derive(Debug, Clone)]
pub struct Installed {
    /// As it is compared: without a distribution's additions.
    pub text: String,
    pub version: Version,
    /// Without its update, which CPE keeps apart: `7.9` of `7.9p1`, and `2.0` of `2.0-beta9`.
    pub(super) base: Version,
    pub is_packaged: bool,
    /// A later build of its base, as `1.2.3-1`, `1.2.3+5` or `1.2.3-alpine`.
    pub is_build: bool,
}

impl Installed {
    pub fn parse(typed: &str) -> Option<Self> {
        let upstream = upstream_of(typed);
        let text = upstream.unwrap_or(typed);
        // `2.4.x` is many releases.
        let version = Version::parse(text).filter(|_| branch_of(text).is_none())?;
        let java = long_java(text);
        let (whole, base) = java
            .as_deref()
            .map_or((text, base_of(text)), |java| (java, base_of(java)));
        let (is_suffixed, base) = (
            whole[base.len()..].starts_with(['-', '+']),
            Version::new(base),
        );
        Some(Self {
            text: text.to_owned(),
            is_build: is_suffixed && version > base,
            base,
            version,
            is_packaged: upstream.is_some(),
        })
    }
}

fn base_of(text: &str) -> &str {
    let start = usize::from(text.starts_with(['v', 'V']));
    let numbers = start
        + text[start..]
            .find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(text.len() - start);
    let letters = numbers
        + text[numbers..]
            .find(|c: char| !c.is_ascii_alphabetic())
            .unwrap_or(text.len() - numbers);
    let is_update = text[letters..].starts_with(|c: char| c.is_ascii_digit())
        || stage(&text[numbers..letters].to_ascii_lowercase(), false).is_some();
    match text[numbers..].starts_with(['(', '\\']) || numbers == start {
        true => text,
        // The `k` of `1.0.2k` is part of the version.
        false => &text[..if is_update { numbers } else { letters }],
    }
}

/// `1.18.0` of `1:1.18.0+dfsg-6ubuntu14.4`. `None` if no distribution has added to it.
fn upstream_of(typed: &str) -> Option<&str> {
    // A banner: `8.9p1 Ubuntu-3`, or `2.4.41 (Ubuntu)`.
    if let Some((version, rest)) = typed.split_once(' ') {
        let rest = rest.trim_start_matches('(').to_ascii_lowercase();
        return DISTRIBUTIONS
            .iter()
            .any(|name| rest.starts_with(name))
            .then(|| upstream_of(version).unwrap_or(version));
    }
    // Debian's way to go back to an older release.
    if let Some((_, real)) = typed
        .rsplit_once("really")
        .filter(|(before, _)| before.ends_with(['+', '.', '~']))
    {
        return real.trim_start_matches(['.', '-']).split(['-', '+']).next();
    }
    let epoch = typed
        .split_once(':')
        .filter(|(epoch, _)| epoch.len() <= 2 && epoch.parse::<u8>().is_ok());
    let text = epoch.map_or(typed, |(_, rest)| rest);
    let starts_revision = |&(at, mark): &(usize, &str)| {
        let rest = &text[at + 1..];
        let is_numbered = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
        match mark {
            "-" => is_numbered(rest) || rest.strip_prefix('r').is_some_and(is_numbered),
            "+" => true,
            _ => rest.starts_with("dfsg"),
        }
    };
    let Some((at, _)) = text
        .match_indices(['-', '+', '~', '.'])
        .find(starts_revision)
    else {
        return epoch.map(|_| text);
    };
    let (upstream, revision) = text.split_at(at);
    let is_alpine = revision
        .strip_prefix("-r")
        .is_some_and(|number| number.parse::<u8>().is_ok())
        && upstream.matches('.').count() >= 2;
    let has_packager = revision
        .split(|c: char| !c.is_ascii_alphabetic())
        .any(|word| PACKAGERS.contains(&word));
    (epoch.is_some() || is_alpine || has_packager).then_some(upstream)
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
            let installed = Installed::parse(typed).unwrap();
            assert_eq!(
                (installed.text.as_str(), installed.is_packaged),
                (expected, typed != expected)
            );
        }
    }
}
