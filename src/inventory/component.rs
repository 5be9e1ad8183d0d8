//! One thing in an inventory, and what it can be matched by.

use nvd_mcp_arguments::Cpe;

use crate::{
    matching::{Name, cpe},
    packages::{Ecosystem, Kind, Purl, go_release},
    words::distinct,
};

/// More than any registry allows. It keeps answers small whatever a file holds.
const MAX_NAME_CHARACTERS: usize = 220;
const MAX_VERSION_CHARACTERS: usize = 130;
const MAX_KIND_CHARACTERS: usize = 30;
const NO_VERSION: [&str; 5] = ["", "NOASSERTION", "NONE", "UNKNOWN", "unspecified"];
/// Purl types that say too little to overrule a CPE.
const MATCHED_BY_CPE: [&str; 3] = ["generic", "conan", "yocto"];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Component {
    pub name: String,
    pub version: Option<String>,
    /// From its purl or its lock file.
    pub kind: Option<Kind>,
    /// From its CPEs, where those are what it is matched by.
    pub products: Vec<Name>,
    /// An application or system that only holds others.
    pub(super) is_group: bool,
}

/// A product as an inventory or a VEX names it.
pub type Subject = Component;

/// What an SBOM says of a component.
#[derive(Default)]
pub(super) struct Described<'a> {
    pub name: Option<&'a str>,
    pub group: Option<&'a str>,
    pub version: Option<&'a str>,
    pub purl: Option<&'a str>,
    pub cpes: Vec<&'a str>,
    /// Its type or purpose, in the format's own words.
    pub role: &'a str,
}

fn cut(text: &str, characters: usize) -> String {
    text.trim().chars().take(characters).collect()
}

impl Component {
    pub fn new(name: &str, version: Option<&str>, kind: Option<Kind>) -> Self {
        let version =
            version.map(str::trim).filter(|text| !NO_VERSION.iter().any(|none| none.eq_ignore_ascii_case(text)));
        if kind == Some(Kind::Package(Ecosystem::Go))
            && let Some(part) = go_release::part_of_go(name, version.unwrap_or_default())
        {
            let version = version.map(|text| go_release::as_semver(text).unwrap_or_else(|| text.to_owned()));
            let version = version.map(|text| cut(&text, MAX_VERSION_CHARACTERS));
            return Self { name: part.to_owned(), version, kind, products: Vec::new(), is_group: false };
        }
        let (version, kind) = match kind {
            Some(Kind::Package(ecosystem)) => (version.map(|text| ecosystem.plain_version(text)), kind),
            Some(Kind::Other(kind)) => (version, Some(Kind::Other(cut(&kind, MAX_KIND_CHARACTERS)))),
            kind => (version, kind),
        };
        let version = version.map(|text| cut(text, MAX_VERSION_CHARACTERS));
        Self { name: cut(name, MAX_NAME_CHARACTERS), version, kind, products: Vec::new(), is_group: false }
    }

    pub fn package(ecosystem: Ecosystem, name: &str, version: Option<&str>) -> Self {
        Self::new(name, version, Some(Kind::Package(ecosystem)))
    }

    pub fn renamed(self, name: String) -> Self {
        Self { name, ..self }
    }

    pub fn ecosystem(&self) -> Option<Ecosystem> {
        if let Some(Kind::Package(ecosystem)) = self.kind { Some(ecosystem) } else { None }
    }

    /// The same for every spelling of its name.
    pub fn key(&self) -> String {
        self.ecosystem().map_or_else(|| self.name.to_lowercase(), |ecosystem| ecosystem.key(&self.name))
    }
}

impl From<Described<'_>> for Component {
    fn from(described: Described) -> Self {
        let (name, role) =
            (described.name.unwrap_or("(no name)"), described.role.to_lowercase().replace(['-', '_'], ""));
        let purl = described.purl.and_then(|purl| Purl::of_component(purl, name).ok());
        let mut component = match purl {
            Some(Purl { kind, name: its_name, version, .. }) => {
                let lacks_group = kind == Kind::Package(Ecosystem::Maven) && !its_name.contains(':');
                let its_name = described
                    .group
                    .filter(|_| lacks_group)
                    .map_or(its_name.clone(), |group| format!("{group}:{its_name}"));
                // A purl may have lost the name's case.
                let name = if its_name.eq_ignore_ascii_case(name) { name } else { &its_name };
                Self::new(name, version.as_deref().or(described.version), Some(kind))
            }
            None => {
                Self::new(name, described.version, (role == "operatingsystem").then(|| Kind::Distribution("os".into())))
            }
        };
        if component.kind.as_ref().is_none_or(|kind| MATCHED_BY_CPE.contains(&kind.name())) {
            let cpes: Vec<Cpe> = described.cpes.iter().filter_map(|cpe| cpe.parse().ok()).collect();
            let part = |name: &Cpe, index: usize| {
                let value = name.attributes().get(index).filter(|value| ![cpe::ANY, "-"].contains(&value.as_str()));
                value.map(|value| cut(&value.replace('\\', ""), MAX_VERSION_CHARACTERS))
            };
            component.products = distinct(
                cpes.iter().filter_map(|cpe| Some(Name::of_cpe(&part(cpe, 1).unwrap_or_default(), &part(cpe, 2)?))),
            );
            // The CPE has the version as NVD writes it.
            let version = |cpe| {
                Some(part(cpe, 4).into_iter().fold(part(cpe, 3)?, |version, update| format!("{version}-{update}")))
            };
            component.version = cpes.iter().find_map(version).or(component.version);
        }
        component.is_group =
            described.purl.is_none() && matches!(&*role, "application" | "operatingsystem" | "container");
        component
    }
}
