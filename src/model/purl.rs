//! What a package URL names.

use std::collections::BTreeMap;

use packageurl::PackageUrl;

use super::Ecosystem;

const DISTRIBUTIONS: [&str; 8] = [
    "alpine", "alpm", "apk", "deb", "ebuild", "opkg", "qpkg", "rpm",
];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Kind {
    Package(Ecosystem),
    /// Each of these has its purl type.
    Distribution(String),
    Other(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Purl {
    pub kind: Kind,
    /// As OSV writes it: with its scope, group or module path.
    pub name: String,
    pub version: Option<String>,
    pub qualifiers: BTreeMap<String, String>,
}

impl Kind {
    pub fn name(&self) -> &str {
        match self {
            Self::Package(ecosystem) => ecosystem.name(),
            Self::Distribution(name) | Self::Other(name) => name,
        }
    }
}

impl Purl {
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::of_component(text, "")
    }

    /// Some tools put the end of a Go module's path into the subpath, which the component's own name shows.
    pub fn of_component(text: &str, component: &str) -> Result<Self, String> {
        let purl: PackageUrl = text
            .trim()
            .parse()
            .map_err(|error: packageurl::Error| error.to_string())?;
        let kind = match Ecosystem::named(purl.ty()) {
            Some(ecosystem) => Kind::Package(ecosystem),
            None if DISTRIBUTIONS.contains(&purl.ty()) => Kind::Distribution(purl.ty().to_owned()),
            None => Kind::Other(purl.ty().to_owned()),
        };
        let mut name = match (&kind, purl.namespace()) {
            (Kind::Distribution(_) | Kind::Package(Ecosystem::Hex), _) | (_, None) => {
                purl.name().to_owned()
            }
            (Kind::Package(Ecosystem::Maven), Some(group)) => format!("{group}:{}", purl.name()),
            (Kind::Package(Ecosystem::Npm), Some(scope)) => {
                format!("@{}/{}", scope.trim_start_matches('@'), purl.name())
            }
            (_, Some(namespace)) => format!("{namespace}/{}", purl.name()),
        };
        if let (Kind::Package(Ecosystem::Go), Some(rest)) = (&kind, purl.subpath()) {
            let (whole, major) = (
                format!("{name}/{rest}"),
                rest.strip_prefix('v').map(str::parse::<u32>),
            );
            if whole.eq_ignore_ascii_case(component) || major.is_some_and(|major| major.is_ok()) {
                name = whole;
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
            version: purl.version().map(str::to_owned),
            qualifiers,
        })
    }

    pub fn text(ecosystem: Ecosystem, name: &str, version: Option<&str>) -> Option<String> {
        let split = name.rsplit_once(if ecosystem == Ecosystem::Maven {
            ':'
        } else {
            '/'
        });
        let mut purl =
            PackageUrl::new(ecosystem.purl_type(), split.map_or(name, |(_, name)| name)).ok()?;
        if let Some((namespace, _)) = split {
            purl.with_namespace(namespace).ok()?;
        }
        if let Some(version) = version {
            let prefix = if ecosystem == Ecosystem::Go && !ecosystem.is_go_itself(name) {
                "v"
            } else {
                ""
            };
            purl.with_version(format!("{prefix}{version}")).ok()?;
        }
        Some(purl.to_string())
    }
}
