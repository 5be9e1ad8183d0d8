//! Makes a component of what an SBOM or a VEX document says about it.

use nvd_mcp_arguments::Cpe;

use super::{
    Component, Image, MAX_NAME_CHARACTERS, MAX_VERSION_CHARACTERS, Nameless, Origin,
    stated_version, truncated,
};
use crate::{
    matching::{Name, cpe},
    model::{Ecosystem, Purl, PurlKind},
    text::words::distinct,
};

/// The kind of a component that is a whole operating system.
pub const OPERATING_SYSTEM: &str = "os";
/// Tools that guess CPEs give up to a few dozen.
const MAX_CPES: usize = 200;

// The positions of the attributes of a CPE name.
const VENDOR: usize = 1;
const PRODUCT: usize = 2;
const VERSION: usize = 3;
const UPDATE: usize = 4;

/// The fields that all SBOM formats have for a component.
#[derive(Default)]
pub struct Description<'a> {
    pub name: Option<&'a str>,
    pub group: Option<&'a str>,
    pub version: Option<&'a str>,
    pub purl: Option<&'a str>,
    pub cpes: Vec<&'a str>,
    /// The component's type or purpose, in the format's own words.
    pub role: &'a str,
}

impl From<Description<'_>> for Component {
    fn from(description: Description) -> Self {
        let role = description.role.to_lowercase().replace(['-', '_'], "");
        let name = description.name.unwrap_or_default();
        let purl = description
            .purl
            .and_then(|purl| Purl::of_component(purl, name).ok());
        let mut component = match purl {
            Some(purl) => description.by_purl(purl),
            None if role == "operatingsystem" => {
                description.by_name(Some(PurlKind::Distribution(OPERATING_SYSTEM.into())))
            }
            None => description.by_name(None),
        };
        // Advisories are filed only under the purls of packages, so for anything else a CPE is all
        // that there is to go by.
        if matches!(component.kind, None | Some(PurlKind::Other(_))) {
            description.apply_cpes(&mut component);
        }
        if role == "container" {
            let reference = description.by_name(None);
            let by_name = Image::of_reference(&reference.label(), description.version);
            let image = match component.image.take() {
                Some(by_purl) => by_purl.completed_by(by_name),
                None => by_name,
            };
            component.image = Some(Box::new(image));
        }
        component.is_group = description.purl.is_none()
            && matches!(&*role, "application" | "operatingsystem" | "container");
        component
    }
}

impl Description<'_> {
    /// Returns the component that the name, group and version describe.
    fn by_name(&self, kind: Option<PurlKind>) -> Component {
        let mut component = Component::new(self.name.unwrap_or_default(), self.version, kind);
        component.publisher = self
            .group
            .map(|group| truncated(group, MAX_NAME_CHARACTERS));
        match self.name {
            Some(_) => component,
            None => component.without_name(Nameless::NotGiven),
        }
    }

    /// Returns the component that `purl` names, with what the purl lacks taken from the fields.
    fn by_purl(&self, purl: Purl) -> Component {
        let lacks_group =
            purl.kind == PurlKind::Package(Ecosystem::Maven) && !purl.name.contains(':');
        let name_in_purl = match self.group {
            Some(group) if lacks_group => format!("{group}:{}", purl.name),
            _ => purl.name.clone(),
        };
        let name = match self.name {
            // A purl may have lost the name's case.
            Some(name) if name.eq_ignore_ascii_case(&name_in_purl) => name,
            _ => &name_in_purl,
        };
        let version = purl.version.as_deref().or(self.version);

        let mut component = Component::of_system_purl(&purl, version).unwrap_or_else(|| {
            Component::new(name, version, Some(purl.kind.clone())).with_origin(origin_of(&purl))
        });
        component.image = Image::of_purl(&purl).map(Box::new);
        if component.image.is_none()
            && let Some(registry) = purl.qualifiers.get("repository_url")
        {
            let registry = registry.trim_end_matches('/');
            component.publisher = Some(truncated(registry, MAX_NAME_CHARACTERS));
        }
        component.qualifiers = purl.qualifiers.into_iter().collect();
        component
    }

    /// Gives the component the products, the edition and the version that the CPEs name.
    fn apply_cpes(&self, component: &mut Component) {
        let written = self.cpes.iter().take(MAX_CPES);
        let cpes: Vec<Cpe> = written.filter_map(|cpe| cpe.parse().ok()).collect();
        component.products = distinct(cpes.iter().filter_map(product_of));
        if component.products.is_empty() {
            return;
        }
        let editions = distinct(cpes.iter().map(|cpe| attribute(cpe, cpe::SOFTWARE_EDITION)));
        if let [edition] = editions.as_slice() {
            component.edition.clone_from(edition);
        }
        // A CPE has the version as NVD writes it, while that of a purl may be a tag such as
        // `openssl-3.0.1`.
        if let Some(version) = cpes.iter().find_map(version_of) {
            component.version = Some(version);
        } else if let Some(version) = stated_version(self.version) {
            component.version = Some(truncated(version, MAX_VERSION_CHARACTERS));
        }
    }
}

/// Returns an attribute of a CPE without its escapes, or `None` if it stands for any value.
fn attribute(cpe: &Cpe, position: usize) -> Option<String> {
    let value = cpe.attributes().get(position)?;
    (value != cpe::ANY).then(|| truncated(&value.replace('\\', ""), MAX_VERSION_CHARACTERS))
}

/// Returns an attribute of a CPE, or `None` if it stands for any value or does not apply (`-`).
fn applicable_attribute(cpe: &Cpe, position: usize) -> Option<String> {
    attribute(cpe, position).filter(|value| value != "-")
}

fn product_of(cpe: &Cpe) -> Option<Name> {
    let vendor = applicable_attribute(cpe, VENDOR).unwrap_or_default();
    let product = applicable_attribute(cpe, PRODUCT)?;
    Some(Name::of_cpe(&vendor, &product))
}

/// Returns the version of a CPE, followed by its update if it has one.
fn version_of(cpe: &Cpe) -> Option<String> {
    let version = applicable_attribute(cpe, VERSION)?;
    match applicable_attribute(cpe, UPDATE) {
        Some(update) => Some(format!("{version}-{update}")),
        None => Some(version),
    }
}

fn origin_of(purl: &Purl) -> Origin {
    // Yarn gives each project of a workspace this version.
    if purl.kind == PurlKind::Package(Ecosystem::Npm)
        && purl.version.as_deref() == Some("0.0.0-use.local")
    {
        return Origin::Own;
    }
    // Only Cargo's tools keep these qualifiers for what is not from the public registry. Others
    // also put a published package's source repository or proxy there.
    if purl.kind != PurlKind::Package(Ecosystem::Crates) {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn of_purl(purl: &str) -> Component {
        Component::from(Description {
            purl: Some(purl),
            ..Description::default()
        })
    }

    #[test]
    fn a_component_keeps_its_qualifiers_but_they_do_not_make_it_another_package() {
        let qualified = of_purl("pkg:deb/debian/curl@7.88.1?distro=debian-12&arch=amd64");
        let pairs = qualified.qualifiers.iter();
        let written: Vec<String> = pairs.map(|(key, value)| format!("{key}={value}")).collect();
        assert_eq!(written, ["arch=amd64", "distro=debian-12"]);

        let plain = of_purl("pkg:deb/debian/curl@7.88.1?distro=bookworm");
        assert_eq!(
            qualified.as_reported(qualified.key()),
            plain.as_reported(plain.key())
        );
    }

    #[test]
    fn no_name_is_invented_for_a_component_that_has_none() {
        let component = Component::from(Description::default());
        assert_eq!(component.name, "");
        assert_eq!(component.label(), "(no name)");
    }
}
