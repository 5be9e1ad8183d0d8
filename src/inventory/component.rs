//! One piece of software in an inventory, and what it can be matched by.

mod description;
mod image;
mod system_package;

use std::borrow::Cow;

pub use description::{Description, OPERATING_SYSTEM};
pub use image::Image;
use serde::{Deserialize, Serialize};
pub use system_package::{Binary, SystemPackage};

use super::gap::Line;
use crate::{
    matching::{Name, Release},
    model::{
        Ecosystem, PurlKind, System, ecosystem::is_floating_tag, generated::records::Layer,
        go_release,
    },
};

/// This is more than any registry allows. The limits keep answers small whatever a file holds.
pub const MAX_NAME_CHARACTERS: usize = 220;
pub const MAX_VERSION_CHARACTERS: usize = 130;
const MAX_KIND_CHARACTERS: usize = 30;
/// What tools write where they do not know the version.
const NO_VERSION: &[&str] = &["", "NOASSERTION", "NONE", "UNKNOWN", "unspecified"];

/// A package, an application or an image, as a lock file, an SBOM or a VEX statement names it.
///
/// Pushed inventories are sent and stored with the names of these fields, so none may be renamed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Component {
    /// The name is empty if the file gives none. [`Self::label`] has a text for every component.
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub version: Option<String>,
    /// The ecosystem or purl type, which comes from the component's purl or its lock file.
    #[serde(skip_serializing_if = "is_default")]
    pub kind: Option<PurlKind>,
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    /// The products that its CPEs name, if it is matched by those.
    #[serde(skip_serializing_if = "is_default")]
    pub products: Vec<Name>,
    /// The `sw_edition` of those CPEs, if they agree on one. `-` is the plain edition.
    #[serde(skip_serializing_if = "is_default")]
    pub edition: Option<String>,
    /// The keys and values of its purl's qualifiers, such as `distro` and `debian-12`, by key.
    #[serde(skip_serializing_if = "is_default")]
    pub qualifiers: Box<[(String, String)]>,
    /// What a distribution's package has beyond a name and a version.
    #[serde(skip_serializing_if = "is_default")]
    pub system_package: Option<Box<SystemPackage>>,
    /// For a jar that does not state its Maven group, the Java packages that hint at it.
    #[serde(skip_serializing_if = "is_default")]
    pub group_hints: Box<[String]>,
    /// Where it is installed. A lock file or an SBOM does not say.
    #[serde(skip_serializing_if = "is_default")]
    pub place: Option<Box<Place>>,
    /// Whether its file says that only the project's tests and tools need it.
    #[serde(skip_serializing_if = "is_default")]
    pub is_for_development: bool,
    /// What the user can do if its file gives no single version. It completes "it has no version;".
    #[serde(skip_serializing_if = "is_default")]
    pub how_to_pin: Option<Cow<'static, str>>,
    /// Whether a person has typed its name without a vendor, so that it may be a package's too.
    #[serde(skip_serializing_if = "is_default")]
    pub is_typed: bool,
    /// What it runs on, as a list with commas, if a person has said so.
    #[serde(skip_serializing_if = "is_default")]
    pub platform: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) nameless: Option<Box<Nameless>>,
    /// The group or the registry that an SBOM or a VEX gives, where that is no part of the name.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) publisher: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) image: Option<Box<Image>>,
    /// Whether it is an application or a system that only holds other components.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) is_group: bool,
}

/// The file that shows a component to be installed.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The path inside the system or the scanned folder. `!/` leads into a jar.
    pub path: String,
    pub layer: Option<ImageLayer>,
}

/// One layer of an image.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageLayer {
    /// The lowest layer has the number 1.
    pub number: usize,
    pub digest: String,
    /// The digest of the layer once it is unpacked, if the image states it.
    pub diff_id: Option<String>,
}

impl From<&ImageLayer> for Layer {
    fn from(layer: &ImageLayer) -> Self {
        Self {
            number: layer.number as u64,
            digest: layer.digest.clone(),
            diff_id: layer.diff_id.clone(),
        }
    }
}

/// How a component comes to have no name.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Nameless {
    /// Its entry lacks the name.
    NotGiven,
    /// This line gives only a URL or a path, which is not kept because it may hold a password.
    OnlyLocation(Line),
}

/// Where a component's code is from, which decides whether the advisories under its name are about
/// it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The ecosystem's public registry, or a proxy of it.
    #[default]
    Registry,
    /// The project's own workspace or folders.
    Own,
    /// A folder or a fork stands in for this published version, and may or may not have its flaws.
    Copy,
    /// A repository of Git or of another version control system.
    Git,
    /// A file, or a URL that is not a registry's.
    Archive,
    /// A registry that is not the public one.
    OtherRegistry,
    /// A manifest or another package asks for it, and the lock file has no entry for it.
    NotLocked,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Returns at most the first `characters` of the text, without the spaces around it.
pub fn truncated(text: &str, characters: usize) -> String {
    text.trim().chars().take(characters).collect()
}

/// Returns the version, unless it is one of the words that stand for an unknown version.
fn stated_version(version: Option<&str>) -> Option<&str> {
    let version = version?.trim();
    let is_unknown = NO_VERSION
        .iter()
        .any(|word| word.eq_ignore_ascii_case(version));
    (!is_unknown).then_some(version)
}

impl Component {
    /// Returns a component from the public registry, with its name and version as advisories write
    /// them.
    pub fn new(name: &str, version: Option<&str>, kind: Option<PurlKind>) -> Self {
        let mut name = name;
        let mut version = stated_version(version).map(Cow::Borrowed);
        if let Some(PurlKind::Package(ecosystem)) = kind {
            let written = version.as_deref();
            if ecosystem == Ecosystem::Go
                && let Some(part) = go_release::part_of_go(name, written.unwrap_or_default())
            {
                name = part;
                if let Some(release) = written.and_then(go_release::as_semver) {
                    version = Some(Cow::Owned(release));
                }
            } else if let Some(Cow::Borrowed(written)) = version {
                version = Some(Cow::Borrowed(ecosystem.plain_version(written)));
            }
        }
        let kind = match kind {
            Some(PurlKind::Other(kind)) => {
                Some(PurlKind::Other(truncated(&kind, MAX_KIND_CHARACTERS)))
            }
            kind => kind,
        };
        Self {
            name: truncated(name, MAX_NAME_CHARACTERS),
            version: version.map(|version| truncated(&version, MAX_VERSION_CHARACTERS)),
            kind,
            ..Self::default()
        }
    }

    /// Returns a package from the public registry of an ecosystem.
    pub fn package(ecosystem: Ecosystem, name: &str, version: Option<&str>) -> Self {
        Self::new(name, version, Some(PurlKind::Package(ecosystem)))
    }

    /// Returns a package that a manifest or another package asks for, and that the lock file lacks.
    pub fn not_locked(ecosystem: Ecosystem, name: &str) -> Self {
        Self::package(ecosystem, name, None).with_origin(Origin::NotLocked)
    }

    pub fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    pub(super) fn for_development_if(self, is_for_development: bool) -> Self {
        Self {
            is_for_development,
            ..self
        }
    }

    /// Notes the remedy, unless the version is plainly one release. So the same release is one package
    /// whichever files list it.
    pub(super) fn pinned_by(self, remedy: &'static str) -> Self {
        let is_one_release = match (self.ecosystem(), self.version.as_deref()) {
            (Some(Ecosystem::GitHubActions), Some(tag)) if is_floating_tag(tag) => false,
            (Some(ecosystem), Some(version)) => Release::installed(ecosystem, version).is_some(),
            _ => false,
        };
        Self {
            how_to_pin: (!is_one_release).then_some(remedy.into()),
            ..self
        }
    }

    /// Marks a component as one that its file does not name.
    pub(super) fn without_name(self, reason: Nameless) -> Self {
        Self {
            name: String::new(),
            nameless: Some(Box::new(reason)),
            ..self
        }
    }

    /// Returns a copy that is called `name` and has no qualifiers and no place. Copies of two
    /// components are equal if a report shows them as one package.
    pub fn as_reported(&self, name: String) -> Self {
        Self {
            name,
            version: self.version.clone(),
            kind: self.kind.clone(),
            origin: self.origin,
            products: self.products.clone(),
            edition: self.edition.clone(),
            qualifiers: Box::default(),
            system_package: self.system_package.clone(),
            group_hints: self.group_hints.clone(),
            place: None,
            is_for_development: false,
            how_to_pin: self.how_to_pin.clone(),
            is_typed: self.is_typed,
            platform: self.platform.clone(),
            nameless: None,
            publisher: self.publisher.clone(),
            image: self.image.clone(),
            is_group: self.is_group,
        }
    }

    /// Returns the name, or the text that stands for it in reports and statements if there is none.
    pub fn label(&self) -> Cow<'_, str> {
        match self.nameless.as_deref() {
            None => Cow::Borrowed(&self.name),
            Some(Nameless::NotGiven) => Cow::Borrowed("(no name)"),
            Some(Nameless::OnlyLocation(line)) => {
                Cow::Owned(truncated(&format!("({line})"), MAX_NAME_CHARACTERS))
            }
        }
    }

    /// Returns the system that it is a package of, if that is known.
    pub fn system(&self) -> Option<&System> {
        self.system_package.as_ref()?.system.as_ref().ok()
    }

    /// Returns the registry or the distribution whose advisories are about it.
    pub fn advisory_ecosystem(&self) -> Option<Ecosystem> {
        self.ecosystem().or(self.system().map(System::ecosystem))
    }

    /// Returns the registry that it is a package of.
    pub fn ecosystem(&self) -> Option<Ecosystem> {
        match self.kind {
            Some(PurlKind::Package(ecosystem)) => Some(ecosystem),
            _ => None,
        }
    }

    /// Returns a form of the name that is the same for every spelling of it.
    pub fn key(&self) -> String {
        match self.ecosystem() {
            Some(ecosystem) => ecosystem.key(&self.label()),
            None => self.label().to_lowercase(),
        }
    }

    /// Returns whether it has a version, and a purl or CPE that advisories can be looked up by.
    pub fn is_identified(&self) -> bool {
        self.origin == Origin::Registry
            && self.version.is_some()
            && (self.ecosystem().is_some() || !self.products.is_empty())
    }
}
