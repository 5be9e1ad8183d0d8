//! The ids of the databases that OSV gathers, and the folders in which OSV files their advisories.

use std::fmt;

const MAX_BYTES: usize = 100;

/// The folders of the package registries, those with the most advisories first.
const REGISTRIES: &[&str] = &[
    "npm",
    "Maven",
    "PyPI",
    "Go",
    "Packagist",
    "crates.io",
    "RubyGems",
    "NuGet",
    "Hex",
    "Pub",
    "SwiftURL",
    "GitHub Actions",
];

/// The prefix of each database's ids, and the folders that may have them.
const DATABASES: &[(&str, &[&str])] = &[
    ("GHSA", REGISTRIES),
    ("MAL", REGISTRIES),
    ("GO", &["Go"]),
    ("RUSTSEC", &["crates.io"]),
    ("PYSEC", &["PyPI"]),
    ("DRUPAL", &["Packagist"]),
    ("EEF", &["Hex", "GIT"]),
    ("HSEC", &["Hackage"]),
    ("RSEC", &["CRAN"]),
    ("JLSEC", &["Julia"]),
    ("OSV", &["OSS-Fuzz", "GIT"]),
    ("PSF", &["GIT"]),
    ("CURL", &["GIT"]),
    ("BIT", &["Bitnami"]),
    ("ASB", &["Android"]),
    ("DSA", &["Debian"]),
    ("DLA", &["Debian"]),
    ("DTSA", &["Debian"]),
    ("DEBIAN", &["Debian"]),
    ("USN", &["Ubuntu"]),
    ("UBUNTU", &["Ubuntu"]),
    ("ALPINE", &["Alpine"]),
    ("RHSA", &["Red Hat"]),
    ("ALSA", &["AlmaLinux"]),
    ("RLSA", &["Rocky Linux"]),
    ("SUSE", &["SUSE"]),
    ("openSUSE", &["openSUSE"]),
    ("AZL", &["Azure Linux"]),
    ("MGASA", &["Mageia"]),
    ("CGA", &["Chainguard", "Wolfi"]),
];
/// These databases write the rest of an id in lower case.
const IN_LOWER_CASE: [&str; 3] = ["GHSA", "CGA", "BIT"];

/// An id such as `GHSA-jfh8-c2jp-5v3q`, in the case that its database writes it in.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct AdvisoryId {
    text: String,
    /// This is empty for a database that is not known, such as a company's own.
    pub folders: &'static [&'static str],
}

fn is_in_id(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | ':' | '_' | '.')
}

impl AdvisoryId {
    /// Reads a prefix, a hyphen and a rest, in any case and with any dashes.
    pub fn parse(typed: &str) -> Option<Self> {
        let text = typed
            .trim()
            .replace(|c| ('\u{2010}'..='\u{2015}').contains(&c), "-");
        let (prefix, rest) = text.split_once('-')?;
        let is_sound = text.len() <= MAX_BYTES
            && text.chars().all(is_in_id)
            && prefix.starts_with(|c: char| c.is_ascii_alphabetic())
            && rest.ends_with(|c: char| c.is_ascii_alphanumeric());
        if !is_sound || prefix.eq_ignore_ascii_case("CVE") {
            return None;
        }
        let known = DATABASES
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(prefix));
        let (prefix, folders) = known.copied().unwrap_or((prefix, &[]));
        let rest = if IN_LOWER_CASE.contains(&prefix) {
            rest.to_lowercase()
        } else {
            rest.to_uppercase()
        };
        Some(Self {
            text: format!("{prefix}-{rest}"),
            folders,
        })
    }

    /// Finds the ids in a text. It is stricter than [`Self::parse`], as words such as `go-1.21` or
    /// `curl-8` are no ids. `UBUNTU-CVE-…` is left to be read as its CVE.
    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        text.split(|c| !is_in_id(c)).filter_map(|word| {
            let word = word.trim_end_matches(['.', ':', '-', '_']);
            let (prefix, rest) = word.split_once('-')?;
            let id = Self::parse(word).filter(|id| !id.folders.is_empty())?;
            let groups: Vec<&str> = rest.split(['-', ':']).collect();
            let is_number = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
            let has_shape = if id.text.starts_with("GHSA-") {
                groups.len() == 3 && groups.iter().all(|group| group.len() == 4)
            } else {
                id.text.starts_with(prefix)
                    && !groups.contains(&"CVE")
                    && groups.len() > 1
                    && groups
                        .iter()
                        .any(|group| group.len() >= 3 && is_number(group))
            };
            has_shape.then_some(id)
        })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for AdvisoryId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn an_id_gets_its_databases_case() {
        for (typed, expected) in [
            (" ghsa\u{2013}JFH8-c2jp-5v3q", Some("GHSA-jfh8-c2jp-5v3q")),
            ("rustsec-2020-0071", Some("RUSTSEC-2020-0071")),
            ("opensuse-su-2024:1-1", Some("openSUSE-SU-2024:1-1")),
            ("CVE-21-1", None),
            ("GO-../../secret", None),
            ("GO-", None),
            ("log4j", None),
        ] {
            let id = AdvisoryId::parse(typed);
            assert_eq!(id.as_ref().map(AdvisoryId::as_str), expected, "{typed}");
        }
    }

    #[test]
    fn ids_are_found_in_a_text_and_other_words_are_not() {
        for (text, expected) in [
            (
                "(RUSTSEC-2020-0071), GO-2022-0969/PYSEC-2021-1.",
                "RUSTSEC-2020-0071 GO-2022-0969 PYSEC-2021-1",
            ),
            (
                "https://github.com/advisories/GHSA-jfh8-c2jp-5v3q",
                "GHSA-jfh8-c2jp-5v3q",
            ),
            ("RHSA-2021:5132: USN-5192-1", "RHSA-2021:5132 USN-5192-1"),
            (
                "GO-AHEAD go-2022-1 curl-8.1.0-1 UBUNTU-CVE-2022-0778 GHSA-id",
                "",
            ),
        ] {
            assert_eq!(AdvisoryId::all_in(text).join(" "), expected, "{text}");
        }
    }
}
