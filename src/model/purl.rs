//! Reads and writes package URLs, such as `pkg:npm/lodash@4.17.20`.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use packageurl::PackageUrl;
use serde::{Deserialize, Serialize};

use super::{Ecosystem, System, ecosystem::PurlNamespace};

/// The purl types of operating systems' packages.
const DISTRIBUTION_TYPES: [&str; 8] = [
    "alpine", "alpm", "apk", "deb", "ebuild", "opkg", "qpkg", "rpm",
];

/// What sort of thing a purl names, going by its type.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PurlKind {
    /// A package of an ecosystem whose advisories can be matched.
    Package(Ecosystem),
    /// An operating system's package, with its purl type.
    Distribution(String),
    /// Anything else, with its purl type.
    Other(String),
}

/// What a package URL names.
#[derive(Debug, Clone, PartialEq)]
pub struct Purl {
    pub kind: PurlKind,
    /// The name as OSV writes it, with its scope, group or module path.
    pub name: String,
    /// What stands before the name, which for an operating system's package is its vendor.
    pub namespace: Option<String>,
    pub version: Option<String>,
    /// The pairs after the `?`, such as `arch` and `distro`.
    pub qualifiers: BTreeMap<String, String>,
}

impl PurlKind {
    fn of_purl_type(purl_type: &str) -> Self {
        match Ecosystem::named(purl_type).filter(|named| named.distribution().is_none()) {
            Some(ecosystem) => Self::Package(ecosystem),
            None if DISTRIBUTION_TYPES.contains(&purl_type) => {
                Self::Distribution(purl_type.to_owned())
            }
            None => Self::Other(purl_type.to_owned()),
        }
    }

    /// Returns OSV's name for an ecosystem, and the purl type for anything else.
    pub fn name(&self) -> &str {
        match self {
            Self::Package(ecosystem) => ecosystem.name(),
            Self::Distribution(purl_type) | Self::Other(purl_type) => purl_type,
        }
    }

    fn namespace_rule(&self) -> PurlNamespace {
        match self {
            Self::Package(ecosystem) => ecosystem.definition().purl_namespace,
            Self::Distribution(_) => PurlNamespace::Ignored,
            Self::Other(_) => PurlNamespace::Path,
        }
    }
}

impl Purl {
    /// Reads a purl that stands alone.
    pub fn parse(text: &str) -> Result<Self, packageurl::Error> {
        Self::of_component(text, "")
    }

    /// Reads the purl of an SBOM's component. Some tools put the end of a Go module's path into the
    /// subpath, and `component_name` shows when they have.
    pub fn of_component(text: &str, component_name: &str) -> Result<Self, packageurl::Error> {
        let purl: PackageUrl = text.trim().parse()?;
        let kind = PurlKind::of_purl_type(purl.ty());
        let rule = kind.namespace_rule();
        let mut name = qualified_name(rule, purl.namespace(), purl.name());
        if rule == PurlNamespace::ModulePath
            && let Some(subpath) = purl.subpath()
        {
            let whole_path = format!("{name}/{subpath}");
            if whole_path.eq_ignore_ascii_case(component_name) || is_major_version(subpath) {
                name = whole_path;
            }
        }
        let qualifiers = purl
            .qualifiers()
            .iter()
            .map(|(key, value)| (key.to_string(), value.to_string()))
            .collect();
        Ok(Self {
            kind,
            name,
            namespace: purl.namespace().map(str::to_owned),
            version: purl.version().map(str::to_owned),
            qualifiers,
        })
    }

    /// Writes the purl of a package, from its name and version as OSV writes them. Returns `None`
    /// if the purl specification does not allow them.
    pub fn write(ecosystem: Ecosystem, name: &str, version: Option<&str>) -> Option<String> {
        let definition = ecosystem.definition();
        let separator = match definition.purl_namespace {
            PurlNamespace::Group => ':',
            _ => '/',
        };
        let (namespace, short_name) = match name.rsplit_once(separator) {
            Some((namespace, short_name)) => (Some(namespace), short_name),
            None => (None, name),
        };
        let mut purl = PackageUrl::new(ecosystem.purl_type(), short_name).ok()?;
        if let Some(namespace) = namespace {
            purl.with_namespace(namespace).ok()?;
        }
        if let Some(version) = version {
            let prefix = (definition.purl_version_prefix)(name);
            purl.with_version(format!("{prefix}{version}")).ok()?;
        }
        Some(purl.to_string())
    }

    /// Writes the purl of a distribution's source package.
    pub fn write_of_system(system: &System, name: &str, version: &str) -> Option<String> {
        Self::write_in_system(system, name, version, ("arch", "source"))
    }

    /// Writes the purl of an installed package, whose `source` is written as `name@version`.
    pub fn write_of_binary(
        system: &System,
        name: &str,
        version: &str,
        source: &str,
    ) -> Option<String> {
        Self::write_in_system(system, name, version, ("upstream", source))
    }

    fn write_in_system(
        system: &System,
        name: &str,
        version: &str,
        (key, value): (&str, &str),
    ) -> Option<String> {
        let vendor = system.distribution().purl_namespace;
        let release = format!("{vendor}-{}", system.line());
        let mut purl = PackageUrl::new(system.ecosystem().purl_type(), name).ok()?;
        purl.with_namespace(vendor).ok()?;
        purl.with_version(version).ok()?;
        purl.add_qualifier(key, value).ok()?;
        purl.add_qualifier("distro", release.trim_end_matches('-'))
            .ok()?;
        Some(purl.to_string())
    }
}

/// Joins a purl's namespace and name into the name that advisories use.
fn qualified_name(rule: PurlNamespace, namespace: Option<&str>, name: &str) -> String {
    let Some(namespace) = namespace else {
        return name.to_owned();
    };
    match rule {
        PurlNamespace::Path | PurlNamespace::ModulePath => format!("{namespace}/{name}"),
        PurlNamespace::Group => format!("{namespace}:{name}"),
        PurlNamespace::Scope => format!("@{}/{name}", namespace.trim_start_matches('@')),
        PurlNamespace::Ignored => name.to_owned(),
    }
}

/// Returns whether a subpath is such as `v2`, with which a module's path ends after version 1.
fn is_major_version(subpath: &str) -> bool {
    subpath
        .strip_prefix('v')
        .is_some_and(|number| number.parse::<u32>().is_ok())
}
