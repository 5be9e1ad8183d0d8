//! One thing in an inventory, and what it can be matched by.

use nvd_mcp_arguments::Cpe;

use super::image::Image;
use crate::{
    matching::{Name, cpe},
    model::{Ecosystem, Kind, Purl, go_release},
    text::words::distinct,
};

/// More than any registry allows. It keeps answers small whatever a file holds.
const MAX_NAME_CHARACTERS: usize = 220;
const MAX_VERSION_CHARACTERS: usize = 130;
const MAX_KIND_CHARACTERS: usize = 30;
/// Tools that guess CPEs give up to a few dozen.
const MAX_CPES: usize = 200;
const NO_VERSION: [&str; 5] = ["", "NOASSERTION", "NONE", "UNKNOWN", "unspecified"];

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Component {
    pub name: String,
    pub version: Option<String>,
    /// From its purl or its lock file.
    pub kind: Option<Kind>,
    pub origin: Origin,
    /// From its CPEs, where those are what it is matched by.
    pub products: Vec<Name>,
    /// The `sw_edition` of those CPEs, if they agree on one. `-` is the plain edition.
    pub edition: Option<String>,
    /// The group or the registry that an SBOM or a VEX gives it, where that is no part of its name.
    pub(super) publisher: Option<String>,
    pub(super) image: Option<Box<Image>>,
    /// An application or system that only holds others.
    pub(super) is_group: bool,
}

/// Where a component's code is from, which decides whether the advisories under its name are about it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The ecosystem's public registry, or a proxy of it.
    #[default]
    Registry,
    /// The project's own workspace or folders.
    Own,
    /// A folder or a fork stands in for this published version, and may or may not have its flaws.
    Copy,
    Git,
    /// A file, or a URL that is no registry's.
    Archive,
    OtherRegistry,
    /// It stands for something that could not be read or is not listed.
    Omitted(Omission),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Omission {
    UnreadFile,
    InstalledPackages,
    LinkedFolder,
    OutOfReach,
    LineNotUnderstood,
    /// The file has only some of the dependencies.
    Unlisted,
    NotLocked,
    UndescribedReference,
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
        let version = version.map(str::trim).filter(|text| {
            !NO_VERSION
                .iter()
                .any(|none| none.eq_ignore_ascii_case(text))
        });
        if kind == Some(Kind::Package(Ecosystem::Go))
            && let Some(part) = go_release::part_of_go(name, version.unwrap_or_default())
        {
            let version =
                version.map(|text| go_release::as_semver(text).unwrap_or_else(|| text.to_owned()));
            let version = version.map(|text| cut(&text, MAX_VERSION_CHARACTERS));
            return Self {
                name: part.to_owned(),
                version,
                kind,
                ..Self::default()
            };
        }
        let (version, kind) = match kind {
            Some(Kind::Package(ecosystem)) => {
                (version.map(|text| ecosystem.plain_version(text)), kind)
            }
            Some(Kind::Other(kind)) => {
                (version, Some(Kind::Other(cut(&kind, MAX_KIND_CHARACTERS))))
            }
            kind => (version, kind),
        };
        let version = version.map(|text| cut(text, MAX_VERSION_CHARACTERS));
        Self {
            name: cut(name, MAX_NAME_CHARACTERS),
            version,
            kind,
            ..Self::default()
        }
    }

    pub fn package(ecosystem: Ecosystem, name: &str, version: Option<&str>) -> Self {
        Self::new(name, version, Some(Kind::Package(ecosystem)))
    }

    pub fn omitted(name: &str, omission: Omission) -> Self {
        Self::new(name, None, None).with_origin(Origin::Omitted(omission))
    }

    /// A package that a manifest or another package asks for, and that the lock file lacks.
    pub fn not_locked(ecosystem: Ecosystem, name: &str) -> Self {
        Self::package(ecosystem, name, None).with_origin(Origin::Omitted(Omission::NotLocked))
    }

    pub fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    pub fn renamed(self, name: String) -> Self {
        Self { name, ..self }
    }

    pub fn ecosystem(&self) -> Option<Ecosystem> {
        if let Some(Kind::Package(ecosystem)) = self.kind {
            Some(ecosystem)
        } else {
            None
        }
    }

    /// The same for every spelling of its name.
    pub fn key(&self) -> String {
        self.ecosystem().map_or_else(
            || self.name.to_lowercase(),
            |ecosystem| ecosystem.key(&self.name),
        )
    }

    /// Whether it has a version, and a purl or CPE that advisories can be looked up by.
    pub fn is_identified(&self) -> bool {
        self.origin == Origin::Registry
            && self.version.is_some()
            && (self.ecosystem().is_some() || !self.products.is_empty())
    }

    fn of_purl(purl: &Purl, described: &Described) -> Self {
        let lacks_group = purl.kind == Kind::Package(Ecosystem::Maven) && !purl.name.contains(':');
        let group = described.group.filter(|_| lacks_group);
        let its_name = group.map_or(purl.name.clone(), |group| format!("{group}:{}", purl.name));
        // A purl may have lost the name's case.
        let name = described
            .name
            .filter(|name| its_name.eq_ignore_ascii_case(name))
            .unwrap_or(&its_name);
        let component = Self::new(
            name,
            purl.version.as_deref().or(described.version),
            Some(purl.kind.clone()),
        );
        let image = Image::of_purl(purl).map(Box::new);
        let registry = purl
            .qualifiers
            .get("repository_url")
            .filter(|_| image.is_none());
        let publisher = registry.map(|url| cut(url.trim_end_matches('/'), MAX_NAME_CHARACTERS));
        Self {
            origin: origin_of(purl),
            publisher,
            image,
            ..component
        }
    }

    /// Takes the products, version and edition that its CPEs name.
    fn match_by(&mut self, described: &Described) {
        let cpes: Vec<Cpe> = described
            .cpes
            .iter()
            .take(MAX_CPES)
            .filter_map(|cpe| cpe.parse().ok())
            .collect();
        let stated = |name: &Cpe, index: usize| {
            let value = name
                .attributes()
                .get(index)
                .filter(|value| *value != cpe::ANY);
            value.map(|value| cut(&value.replace('\\', ""), MAX_VERSION_CHARACTERS))
        };
        let part = |name: &Cpe, index: usize| stated(name, index).filter(|value| value != "-");
        self.products = distinct(cpes.iter().filter_map(|cpe| {
            Some(Name::of_cpe(
                &part(cpe, 1).unwrap_or_default(),
                &part(cpe, 2)?,
            ))
        }));
        if self.products.is_empty() {
            return;
        }
        if let [edition] =
            &distinct(cpes.iter().map(|name| stated(name, cpe::SOFTWARE_EDITION)))[..]
        {
            self.edition.clone_from(edition);
        }
        // The CPE has the version as NVD writes it, while that of a purl may be a tag such as `openssl-3.0.1`.
        let version = |cpe| {
            Some(
                part(cpe, 4)
                    .into_iter()
                    .fold(part(cpe, 3)?, |version, update| {
                        format!("{version}-{update}")
                    }),
            )
        };
        let listed = Self::new("", described.version, None).version;
        self.version = cpes
            .iter()
            .find_map(version)
            .or(listed)
            .or(self.version.take());
    }
}

fn origin_of(purl: &Purl) -> Origin {
    // Yarn gives each project of a workspace this version.
    if purl.kind == Kind::Package(Ecosystem::Npm)
        && purl.version.as_deref() == Some("0.0.0-use.local")
    {
        return Origin::Own;
    }
    // Only Cargo's tools keep these qualifiers for what is not from the public registry. Others also put a
    // published package's source repository or proxy there.
    if purl.kind != Kind::Package(Ecosystem::Crates) {
        return Origin::Registry;
    }
    let qualifier = |key: &str| purl.qualifiers.get(key);
    if qualifier("download_url").is_some_and(|url| url.starts_with("file:")) {
        Origin::Own
    } else if qualifier("vcs_url").is_some_and(|url| url.starts_with("git+")) {
        Origin::Git
    } else if qualifier("repository_url").is_some_and(|url| !url.contains("crates.io")) {
        Origin::OtherRegistry
    } else {
        Origin::Registry
    }
}

impl From<Described<'_>> for Component {
    fn from(described: Described) -> Self {
        let name = described.name.unwrap_or("(no name)");
        let role = described.role.to_lowercase().replace(['-', '_'], "");
        let mut component = match described
            .purl
            .and_then(|purl| Purl::of_component(purl, name).ok())
        {
            Some(purl) => Self::of_purl(&purl, &described),
            None => {
                let kind = (role == "operatingsystem").then(|| Kind::Distribution("os".into()));
                let publisher = described.group.map(|group| cut(group, MAX_NAME_CHARACTERS));
                Self {
                    publisher,
                    ..Self::new(name, described.version, kind)
                }
            }
        };
        // No advisories are filed under other purls than a package's, so a CPE is then all that there is to go by.
        if matches!(component.kind, None | Some(Kind::Other(_))) {
            component.match_by(&described);
        }
        if role == "container" {
            let by_name = Image::referred_to(&cut(name, MAX_NAME_CHARACTERS), described.version);
            let image = component
                .image
                .take()
                .map_or(by_name.clone(), |image| image.completed_by(by_name));
            component.image = Some(Box::new(image));
        }
        component.is_group = described.purl.is_none()
            && matches!(&*role, "application" | "operatingsystem" | "container");
        component
    }
}
