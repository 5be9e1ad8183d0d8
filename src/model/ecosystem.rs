//! The table of package ecosystems.
//!
//! To add an ecosystem, add its row below. If it needs rules that [`Definition`] does not offer,
//! put them into a file beside `ecosystem/go.rs`. A distribution's rules are a [`Distribution`],
//! and one release of it is a [`System`](super::System).

mod apk;
mod deb;
mod definition;
mod distribution;
mod go;
mod repositories;
mod rpm;
mod rubygems;
mod table;

use std::fmt;

pub use definition::{Definition, PurlNamespace, VersionOrder};
use definition::{join_words_by_hyphens, replace_underscores};
pub use distribution::{AdvisoryNames, Distribution, PackageFormat, UpdateStream};
use itertools::Itertools;
use nvd_mcp_arguments::quoted;
pub use repositories::{is_floating_tag, repository_address};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use table::ecosystem_table;

// Ecosystems sort in the order of these rows.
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
    Cran => Definition::new("CRAN", "cran").ordered_by(VersionOrder::Cran),
    GitHubActions => repositories::GITHUB_ACTIONS,
    Hackage => Definition::new("Hackage", "hackage"),
    Swift => repositories::SWIFT,
    AlmaLinux => Definition::of_distribution("AlmaLinux", &rpm::ALMALINUX),
    Alpine => Definition::of_distribution("Alpine", &apk::ALPINE),
    AzureLinux => rpm::AZURE_LINUX_DEFINITION,
    Chainguard => Definition::of_distribution("Chainguard", &apk::CHAINGUARD),
    Debian => Definition::of_distribution("Debian", &deb::DEBIAN),
    OpenSuse => Definition::of_distribution("openSUSE", &rpm::OPENSUSE),
    RedHat => rpm::RED_HAT_DEFINITION,
    RockyLinux => Definition::of_distribution("Rocky Linux", &rpm::ROCKY_LINUX),
    Suse => Definition::of_distribution("SUSE", &rpm::SUSE),
    Ubuntu => Definition::of_distribution("Ubuntu", &deb::UBUNTU),
    Wolfi => Definition::of_distribution("Wolfi", &apk::WOLFI),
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
    Ecosystem::ALL.iter().join(", ")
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

    /// Returns the rules of a distribution, or `None` for a package registry.
    pub fn distribution(self) -> Option<&'static Distribution> {
        self.definition().distribution
    }

    /// Returns a name for it that needs no quotes in a shell.
    pub fn flag_value(self) -> String {
        self.name().replace(' ', "")
    }

    /// Finds an ecosystem by OSV's name, by its purl type or by a distribution's id, in any case.
    pub fn named(name: &str) -> Option<Self> {
        let mut all = Self::ALL.iter().copied();
        all.find(|ecosystem| ecosystem.definition().is_named(name))
    }

    /// Reads the `ecosystem` of an OSV record. What follows a colon is ignored: it is the release
    /// of a distribution, or another registry of the same kind.
    pub fn from_osv(text: &str) -> Option<Self> {
        let name = text.split(':').next().unwrap_or(text);
        // Records nearly always have the exact name, which is much faster to find.
        let mut all = Self::ALL.iter().copied();
        all.find(|ecosystem| ecosystem.name() == name)
            .or_else(|| Self::named(name))
    }

    /// Reads a list of names that are separated by commas or spaces.
    pub fn parse_list(list: &str) -> Result<Vec<Self>, EcosystemListError> {
        let mut ecosystems = Vec::new();
        for part in list.split(',') {
            // Some names have a space, such as `Red Hat`.
            if let Some(ecosystem) = Self::from_osv(part.trim()) {
                ecosystems.push(ecosystem);
                continue;
            }
            for name in part.split_whitespace() {
                let unknown = || EcosystemListError::Unknown(name.to_owned());
                ecosystems.push(Self::from_osv(name).ok_or_else(unknown)?);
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

impl Serialize for Ecosystem {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Ecosystem {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let found = Self::ALL.iter().find(|ecosystem| ecosystem.name() == name);
        found
            .copied()
            .ok_or_else(|| de::Error::custom("unknown ecosystem"))
    }
}

impl fmt::Display for Ecosystem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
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
    fn a_distribution_is_named_as_people_type_it_and_never_by_its_package_format() {
        let typed = "Red Hat, rhel rocky,Debian:12, azure-linux";
        assert_eq!(
            Ecosystem::parse_list(typed).unwrap().iter().join("|"),
            "Red Hat|Red Hat|Rocky Linux|Debian|Azure Linux"
        );
        assert_eq!(Ecosystem::named("deb"), None);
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
