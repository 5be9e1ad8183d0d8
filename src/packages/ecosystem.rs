//! The ecosystems whose versions can be ordered.

use nvd_mcp_arguments::quoted;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ecosystem {
    Crates,
    Go,
    Hex,
    Maven,
    Npm,
    NuGet,
    Packagist,
    Pub,
    PyPi,
    RubyGems,
}

/// OSV's name, and the purl type.
const NAMES: [(Ecosystem, &str, &str); 10] = [
    (Ecosystem::Crates, "crates.io", "cargo"),
    (Ecosystem::Go, "Go", "golang"),
    (Ecosystem::Hex, "Hex", "hex"),
    (Ecosystem::Maven, "Maven", "maven"),
    (Ecosystem::Npm, "npm", "npm"),
    (Ecosystem::NuGet, "NuGet", "nuget"),
    (Ecosystem::Packagist, "Packagist", "composer"),
    (Ecosystem::Pub, "Pub", "pub"),
    (Ecosystem::PyPi, "PyPI", "pypi"),
    (Ecosystem::RubyGems, "RubyGems", "gem"),
];

impl Ecosystem {
    /// Go's standard library, as OSV names it.
    pub const GO_STDLIB: &str = "stdlib";

    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    pub fn purl_type(self) -> &'static str {
        NAMES[self as usize].2
    }

    /// By OSV's name or the purl type, in any case.
    pub fn named(name: &str) -> Option<Self> {
        let is_it = |(_, osv, purl): &&(Self, &str, &str)| [osv, purl].iter().any(|its| its.eq_ignore_ascii_case(name));
        NAMES.iter().find(is_it).map(|(ecosystem, ..)| *ecosystem)
    }

    /// From a list with commas or spaces.
    pub fn listed(list: &str) -> Result<Vec<Self>, String> {
        let known = NAMES.map(|(_, name, _)| name).join(", ");
        let find = |name| Self::named(name).ok_or_else(|| format!("{} is not one of {known}", quoted(name)));
        let found: Vec<_> =
            list.split([',', ' ']).filter(|name| !name.is_empty()).map(find).collect::<Result<_, _>>()?;
        if found.is_empty() { Err(format!("name some of {known}")) } else { Ok(found) }
    }

    /// The spelling under which a package is looked up. Case never counts, because many tools
    /// lower it in purls.
    pub fn key(self, name: &str) -> String {
        let name = name.to_lowercase();
        match self {
            Self::PyPi => name.split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-"),
            Self::Crates => name.replace('_', "-"),
            _ => name,
        }
    }

    /// As its advisories write it.
    pub fn plain_version(self, version: &str) -> &str {
        match self {
            Self::Go => version.trim_start_matches("go").trim_start_matches('v').split(' ').next().unwrap_or(version),
            _ => version,
        }
    }
}
