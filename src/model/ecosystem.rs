//! The table of package ecosystems.
//!
//! To add an ecosystem, add its row below. If it needs rules that [`Definition`] does not offer,
//! put them into a file beside `ecosystem/go.rs`.

mod definition;
mod distribution;
mod go;
mod rubygems;
mod table;

use std::fmt;

pub use definition::{Definition, PurlNamespace, VersionOrder};
use definition::{join_words_by_hyphens, replace_underscores};
pub use distribution::DistributionRelease;
use itertools::Itertools;
use nvd_mcp_arguments::quoted;
use table::ecosystem_table;

// Ecosystems sort in the order of these rows. A distribution's row starts as
// `Debian(release: DistributionRelease)`, so that two of its releases are never equal.
ecosystem_table! {
    Crates => Definition::new("crates.io", "cargo").normalized_by(replace_underscores),
    Go => go::DEFINITION,
    Hex => Definition::new("Hex", "hex").namespace(PurlNamespace::Ignored),
    Maven => Definition::new("Maven", "maven")
        .namespace(PurlNamespace::Group)
        .ordered_by(VersionOrder::Maven),
    Npm => Definition::new("npm", "npm").namespace(PurlNamespace::Scope),
    NuGet => Definition::new("NuGet", "nuget").ordered_by(VersionOrder::SemVerIgnoringCase),
    Packagist => Definition::new("Packagist", "composer").ordered_by(VersionOrder::Composer),
    Pub => Definition::new("Pub", "pub"),
    PyPi => Definition::new("PyPI", "pypi")
        .normalized_by(join_words_by_hyphens)
        .ordered_by(VersionOrder::Pep440),
    RubyGems => rubygems::DEFINITION,
}

/// Why a list of ecosystems was refused.
#[derive(Debug, thiserror::Error)]
pub enum EcosystemListError {
    #[error("{} is not one of {}", quoted(.0), known_names())]
    Unknown(String),
    #[error("name some of {}", known_names())]
    Empty,
}

fn known_names() -> String {
    TABLE.iter().map(|row| row.definition.osv_name).join(", ")
}

impl Ecosystem {
    /// Returns OSV's name for the ecosystem, without a release. Mirrors store this spelling.
    pub fn name(self) -> &'static str {
        self.definition().osv_name
    }

    /// Returns the type that its package URLs have, such as `cargo`.
    pub fn purl_type(self) -> &'static str {
        self.definition().purl_type
    }

    /// Finds an ecosystem by OSV's name or by its purl type, in any case.
    pub fn named(name: &str) -> Option<Self> {
        Self::with_suffix(name, "")
    }

    /// Reads the `ecosystem` of an OSV record. What follows a colon is the release of a
    /// distribution. In other ecosystems it names another registry of the same kind, and is
    /// ignored.
    pub fn from_osv(text: &str) -> Option<Self> {
        let (name, suffix) = text.split_once(':').unwrap_or((text, ""));
        Self::with_suffix(name, suffix)
    }

    /// Reads a list of names that are separated by commas or spaces.
    pub fn parse_list(list: &str) -> Result<Vec<Self>, EcosystemListError> {
        let mut ecosystems = Vec::new();
        for name in list.split([',', ' ']).filter(|name| !name.is_empty()) {
            match Self::named(name) {
                Some(ecosystem) => ecosystems.push(ecosystem),
                None => return Err(EcosystemListError::Unknown(name.to_owned())),
            }
        }
        if ecosystems.is_empty() {
            return Err(EcosystemListError::Empty);
        }
        Ok(ecosystems)
    }

    /// Returns the spelling under which a package is looked up, which mirrors store. Case never
    /// counts, because many tools lower it in purls.
    pub fn key(self, name: &str) -> String {
        (self.definition().normalize_name)(name.to_lowercase())
    }

    /// Returns a version as the ecosystem's advisories write it, such as `1.2.3` for Go's `v1.2.3`.
    pub fn plain_version(self, version: &str) -> &str {
        (self.definition().plain_version)(version)
    }
}

/// Writes the ecosystem as OSV does, with its release if it has one.
impl fmt::Display for Ecosystem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.release() {
            Some(release) => write!(f, "{}:{release}", self.name()),
            None => f.write_str(self.name()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ecosystems_keep_their_stored_names_and_their_order() {
        let purl_types = "cargo golang hex maven npm nuget composer pub pypi gem";
        let all = Ecosystem::parse_list(purl_types).unwrap();
        assert!(all.is_sorted());
        assert_eq!(
            all.iter().join(" "),
            "crates.io Go Hex Maven npm NuGet Packagist Pub PyPI RubyGems"
        );
    }

    #[test]
    fn every_spelling_of_a_package_has_one_key() {
        for (ecosystem, name, expected) in [
            (Ecosystem::PyPi, "FrIeNdLy-._.-bArD", "friendly-bard"),
            (Ecosystem::Crates, "Serde_JSON", "serde-json"),
            (Ecosystem::Npm, "@Scope/a_b.js", "@scope/a_b.js"),
        ] {
            assert_eq!(ecosystem.key(name), expected);
        }
    }

    #[test]
    fn versions_lose_what_advisories_leave_off() {
        for (ecosystem, version, expected) in [
            (Ecosystem::Go, "v1.2.3", "1.2.3"),
            (Ecosystem::Go, "go1.21.0 X:boringcrypto", "1.21.0"),
            (Ecosystem::RubyGems, "1.13.0-x86_64-linux", "1.13.0"),
            (Ecosystem::RubyGems, "1.0-beta-java", "1.0-beta"),
            (Ecosystem::Npm, "v1.0.0-java", "v1.0.0-java"),
        ] {
            assert_eq!(ecosystem.plain_version(version), expected);
        }
    }

    #[test]
    fn another_registry_of_the_same_kind_is_the_same_ecosystem() {
        let google = Ecosystem::from_osv("Maven:https://maven.google.com");
        assert_eq!(google, Some(Ecosystem::Maven));
    }

    #[test]
    fn a_refused_list_says_which_names_there_are() {
        for (list, start) in [
            ("npm,cobol", "is not one of crates.io, Go"),
            (" ,", "name some of"),
        ] {
            let message = Ecosystem::parse_list(list).unwrap_err().to_string();
            assert!(message.contains(start), "{message}");
        }
    }
}
