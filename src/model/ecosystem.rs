//! The ecosystems whose versions can be ordered.

use nvd_mcp_arguments::quoted;

use super::go_release;

/// How the platform of a prebuilt gem starts, as in `1.13.0-x86_64-linux`.
const GEM_PLATFORMS: [&str; 18] = [
    "aarch64",
    "arm",
    "dalvik",
    "dotnet",
    "i386",
    "i486",
    "i586",
    "i686",
    "java",
    "jruby",
    "mingw",
    "mswin",
    "powerpc",
    "ppc",
    "s390",
    "universal",
    "x64",
    "x86",
];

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
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    pub fn purl_type(self) -> &'static str {
        NAMES[self as usize].2
    }

    /// By OSV's name or the purl type, in any case.
    pub fn named(name: &str) -> Option<Self> {
        let is_it = |(_, osv, purl): &&(Self, &str, &str)| {
            [osv, purl].iter().any(|its| its.eq_ignore_ascii_case(name))
        };
        NAMES.iter().find(is_it).map(|(ecosystem, ..)| *ecosystem)
    }

    /// From a list with commas or spaces.
    pub fn listed(list: &str) -> Result<Vec<Self>, String> {
        let known = NAMES.map(|(_, name, _)| name).join(", ");
        let find = |name| {
            Self::named(name).ok_or_else(|| format!("{} is not one of {known}", quoted(name)))
        };
        let found: Vec<_> = list
            .split([',', ' '])
            .filter(|name| !name.is_empty())
            .map(find)
            .collect::<Result<_, _>>()?;
        if found.is_empty() {
            Err(format!("name some of {known}"))
        } else {
            Ok(found)
        }
    }

    /// The spelling under which a package is looked up. Case never counts, because many tools
    /// lower it in purls.
    pub fn key(self, name: &str) -> String {
        let name = name.to_lowercase();
        match self {
            Self::PyPi => name
                .split(['-', '_', '.'])
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join("-"),
            Self::Crates => name.replace('_', "-"),
            _ => name,
        }
    }

    /// Whether the package is Go's library or its toolchain, whose releases are not a module's.
    pub fn is_go_itself(self, name: &str) -> bool {
        self == Self::Go && [go_release::STDLIB, go_release::TOOLCHAIN].contains(&name)
    }

    /// As its advisories write it.
    pub fn plain_version(self, version: &str) -> &str {
        match self {
            Self::Go => version
                .trim_start_matches("go")
                .trim_start_matches('v')
                .split(' ')
                .next()
                .unwrap_or(version),
            Self::RubyGems => {
                let is_platform = |at: &usize| {
                    GEM_PLATFORMS
                        .iter()
                        .any(|cpu| version[at + 1..].starts_with(cpu))
                };
                let platform = version
                    .match_indices('-')
                    .map(|(at, _)| at)
                    .find(is_platform);
                &version[..platform.unwrap_or(version.len())]
            }
            _ => version,
        }
    }
}
