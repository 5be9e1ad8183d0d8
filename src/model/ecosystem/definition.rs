//! What a row in the table of ecosystems can say.

use itertools::Itertools;

use super::{Distribution, PackageFormat};

/// Everything in which one ecosystem differs from another.
#[derive(Clone, Copy)]
pub struct Definition {
    pub(super) osv_name: &'static str,
    pub(super) purl_type: &'static str,
    /// Turns a package's name, already in lower case, into the one spelling that is looked up.
    pub(super) normalize_name: fn(String) -> String,
    /// Cuts off what tools add to a version and advisories do not.
    pub(super) plain_version: fn(&str) -> &str,
    pub purl_namespace: PurlNamespace,
    /// Returns what a purl puts before the plain version of the package with this name.
    pub purl_version_prefix: fn(&str) -> &'static str,
    pub version_order: VersionOrder,
    pub(super) distribution: Option<&'static Distribution>,
}

/// How the namespace of a purl becomes part of a package's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PurlNamespace {
    /// The name is `namespace/name`.
    Path,
    /// The name is `namespace/name`, and the purl's subpath may hold the end of it.
    ModulePath,
    /// The name is `namespace:name`.
    Group,
    /// The name is `@namespace/name`.
    Scope,
    /// Advisories name the package without its namespace.
    Ignored,
}

/// The rules by which versions are ordered. `matching::Release` implements them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VersionOrder {
    SemVer,
    SemVerIgnoringCase,
    Pep440,
    Maven,
    RubyGems,
    Composer,
    /// Only numbers, between which `-` and `.` mean the same.
    Cran,
    Debian,
    Apk,
    Rpm,
}

impl Definition {
    /// Defines an ecosystem with the most common rules: names differ only in case, a namespace is
    /// a path, and versions are SemVer as they are written.
    pub(super) const fn new(osv_name: &'static str, purl_type: &'static str) -> Self {
        Self {
            osv_name,
            purl_type,
            normalize_name: |name| name,
            plain_version: |version| version,
            purl_namespace: PurlNamespace::Path,
            purl_version_prefix: |_| "",
            version_order: VersionOrder::SemVer,
            distribution: None,
        }
    }

    /// Defines a distribution, whose package format decides the purl type and the version order.
    pub(super) const fn of_distribution(
        osv_name: &'static str,
        distribution: &'static Distribution,
    ) -> Self {
        let version_order = match distribution.format {
            PackageFormat::Deb => VersionOrder::Debian,
            PackageFormat::Apk => VersionOrder::Apk,
            PackageFormat::Rpm => VersionOrder::Rpm,
        };
        Self {
            distribution: Some(distribution),
            ..Self::new(osv_name, distribution.format.purl_type()).ordered_by(version_order)
        }
    }

    pub(super) const fn normalized_by(self, normalize_name: fn(String) -> String) -> Self {
        Self {
            normalize_name,
            ..self
        }
    }

    pub(super) const fn namespace(self, purl_namespace: PurlNamespace) -> Self {
        Self {
            purl_namespace,
            ..self
        }
    }

    pub(super) const fn ordered_by(self, version_order: VersionOrder) -> Self {
        Self {
            version_order,
            ..self
        }
    }

    /// Returns whether this is OSV's name for the ecosystem, in any case, or else a registry's purl
    /// type or a distribution's id. Several distributions share each purl type.
    pub(super) fn is_named(&self, name: &str) -> bool {
        self.osv_name.eq_ignore_ascii_case(name)
            || match self.distribution {
                Some(distribution) => distribution.has_id(name),
                None => self.purl_type.eq_ignore_ascii_case(name),
            }
    }
}

/// Normalises a name for a registry that takes `_` and `-` as the same.
pub(super) fn replace_underscores(name: String) -> String {
    name.replace('_', "-")
}

/// Normalises a name as PEP 503 does: any run of `-`, `_` and `.` is one hyphen.
pub(super) fn join_words_by_hyphens(name: String) -> String {
    let words = name.split(['-', '_', '.']);
    words.filter(|word| !word.is_empty()).join("-")
}
