//! A product or a component as a statement names it.

use crate::{
    inventory::{Component, Subject},
    matching::{Name, Release, squashed, vers},
    model::Ecosystem,
};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Named {
    pub subject: Subject,
    versions: Versions,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Versions {
    Any,
    One(String),
    Range {
        written: String,
        /// Whether it is taken to have a version when that cannot be told.
        has_any_in_doubt: bool,
    },
}

impl Versions {
    pub fn include(&self, thing: &Component) -> bool {
        // Maven's order takes any text.
        let order = thing.ecosystem().unwrap_or(Ecosystem::Maven);
        match (self, thing.version.as_deref()) {
            (Self::Any, _) => true,
            (Self::One(one), Some(its)) => {
                let releases = Release::installed(order, one).zip(Release::installed(order, its));
                // A PyPI package's local version is left out of its order, but is another build.
                let is_same_build =
                    order != Ecosystem::PyPi || one.split('+').nth(1) == its.split('+').nth(1);
                one == its
                    || is_same_build && releases.is_some_and(|(one, its)| one.compare(&its).is_eq())
            }
            (Self::One(_), None) => false,
            (
                Self::Range {
                    written,
                    has_any_in_doubt,
                },
                its,
            ) => its
                .and_then(|its| vers::contains(written, order, its))
                .unwrap_or(*has_any_in_doubt),
        }
    }
}

impl Named {
    /// `versions`, unless they are any, take the place of the subject's own.
    pub fn new(mut subject: Subject, versions: Versions) -> Self {
        if versions != Versions::Any {
            subject.image = None;
            return Self { subject, versions };
        }
        let versions = subject.version.clone().map_or(Versions::Any, Versions::One);
        Self { subject, versions }
    }

    /// Whether it is every version and build of something.
    pub fn is_only_a_name(&self) -> bool {
        self.versions == Versions::Any
            && !self
                .subject
                .image
                .as_ref()
                .is_some_and(|image| image.is_one_build())
    }

    /// A version or an ecosystem counts only where it is given.
    pub fn is(&self, thing: &Component) -> bool {
        let named = &self.subject;
        match (&named.image, &thing.image) {
            (Some(image), Some(scanned)) => return image.names(scanned),
            (Some(_), None) if !self.is_only_a_name() => return false,
            _ => {}
        }
        let agree = |one: &Name, other: &Name| {
            one.product == other.product
                && (one.vendor == other.vendor || one.vendor.is_empty() || other.vendor.is_empty())
        };
        // Where both have CPEs, those decide.
        let is_same = if named.products.is_empty() || thing.products.is_empty() {
            let is_same_kind =
                named.kind.is_none() || thing.kind.is_none() || named.kind == thing.kind;
            is_same_kind
                && (named.key() == thing.key() || named.name.eq_ignore_ascii_case(&thing.name))
        } else {
            let is_same_edition = named.edition.is_none() || named.edition == thing.edition;
            is_same_edition
                && named
                    .products
                    .iter()
                    .any(|product| thing.products.iter().any(|its| agree(product, its)))
        };
        is_same
            && (named.publisher.is_none() || named.publisher == thing.publisher)
            && self.versions.include(thing)
    }
}

pub fn index_key(name: &str) -> String {
    squashed(name).collect()
}

/// Two things that are the same share one of these keys.
pub fn index_keys(thing: &Component) -> Vec<String> {
    let of_image = thing
        .image
        .iter()
        .flat_map(|image| [&image.name].into_iter().chain(&image.digest));
    let names = [&thing.name]
        .into_iter()
        .chain(thing.products.iter().map(|name| &name.product))
        .chain(of_image);
    crate::text::words::distinct(names.map(|name| index_key(name)))
}
