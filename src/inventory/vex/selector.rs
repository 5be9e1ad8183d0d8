//! A product or a component as a statement names it, and whether a scanned one is that.

use crate::{
    inventory::Component,
    matching::{Name, Release, letters_of, vers},
    model::Ecosystem,
    text::words::distinct,
};

/// Selects the products or components that a statement is about.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Selector {
    pub subject: Component,
    versions: Versions,
}

/// The versions that a statement is about.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Versions {
    Any,
    One(String),
    Range {
        /// The range in the `vers:` syntax.
        written: String,
        /// Whether the range is taken to include a version when that cannot be told.
        includes_in_doubt: bool,
    },
}

impl Versions {
    /// Returns whether the version of a component is among these.
    pub fn include(&self, component: &Component) -> bool {
        // Maven's order takes any text.
        let order = component.advisory_ecosystem().unwrap_or(Ecosystem::Maven);
        let version = component.version.as_deref();
        match self {
            Self::Any => true,
            Self::One(stated) => {
                version.is_some_and(|actual| is_same_version(order, stated, actual))
            }
            Self::Range {
                written,
                includes_in_doubt,
            } => version
                .and_then(|version| vers::contains(written, order, version))
                .unwrap_or(*includes_in_doubt),
        }
    }
}

/// Returns whether two texts are spellings of one version in the order of an ecosystem.
fn is_same_version(order: Ecosystem, stated: &str, actual: &str) -> bool {
    if stated == actual {
        return true;
    }
    // A PyPI package's local version is left out of its order, but is another build.
    if order == Ecosystem::PyPi && stated.split('+').nth(1) != actual.split('+').nth(1) {
        return false;
    }
    Release::installed(order, stated)
        .zip(Release::installed(order, actual))
        .is_some_and(|(stated, actual)| stated.compare(&actual).is_eq())
}

impl Selector {
    /// Returns a selector for `subject`. Unless `versions` is `Any`, it takes the place of the
    /// subject's own version, tag and digest.
    pub fn new(mut subject: Component, mut versions: Versions) -> Self {
        // The qualifiers that count are in the image and the publisher. The others must not make
        // two scopes of one.
        subject.qualifiers = Box::default();
        if versions != Versions::Any {
            subject.image = None;
        } else if let Some(version) = &subject.version {
            versions = Versions::One(version.clone());
        }
        Self { subject, versions }
    }

    /// Returns whether it selects every version and build of something.
    pub fn is_only_a_name(&self) -> bool {
        let image = self.subject.image.as_ref();
        self.versions == Versions::Any && !image.is_some_and(|image| image.is_one_build())
    }

    /// Returns whether a scanned component is selected. A version, an ecosystem or a publisher
    /// counts only where the statement gives it.
    pub fn matches(&self, scanned: &Component) -> bool {
        let stated = &self.subject;
        match (&stated.image, &scanned.image) {
            (Some(stated_image), Some(scanned_image)) => {
                return stated_image.matches(scanned_image);
            }
            (Some(_), None) if !self.is_only_a_name() => return false,
            _ => {}
        }
        let is_same_software = if stated.products.is_empty() || scanned.products.is_empty() {
            agree_by_name(stated, scanned)
        } else {
            agree_by_cpe(stated, scanned)
        };
        let systems = stated.system().zip(scanned.system());
        is_same_software
            && systems.is_none_or(|(stated, scanned)| stated.is_on_line_of(scanned))
            && (stated.publisher.is_none() || stated.publisher == scanned.publisher)
            && self.versions.include(scanned)
    }
}

fn agree_by_name(stated: &Component, scanned: &Component) -> bool {
    let is_same_kind =
        stated.kind.is_none() || scanned.kind.is_none() || stated.kind == scanned.kind;
    is_same_kind
        && (stated.key() == scanned.key() || stated.label().eq_ignore_ascii_case(&scanned.label()))
}

fn agree_by_cpe(stated: &Component, scanned: &Component) -> bool {
    let is_scanned = |product: &Name| {
        scanned
            .products
            .iter()
            .any(|other| is_same_product(product, other))
    };
    (stated.edition.is_none() || stated.edition == scanned.edition)
        && stated.products.iter().any(is_scanned)
}

fn is_same_product(left: &Name, right: &Name) -> bool {
    left.product == right.product
        && (left.vendor == right.vendor || left.vendor.is_empty() || right.vendor.is_empty())
}

/// Returns the form of a name under which it is indexed.
pub fn index_key(name: &str) -> String {
    letters_of(name).collect()
}

/// Returns the index keys of all the names of a component. If a selector matches a component, the
/// two share a key.
pub fn index_keys(component: &Component) -> Vec<String> {
    let mut keys = vec![index_key(&component.label())];
    for name in &component.products {
        keys.push(index_key(&name.product));
    }
    if let Some(image) = &component.image {
        keys.push(index_key(&image.name));
        keys.extend(image.digest.as_deref().map(index_key));
    }
    distinct(keys)
}
