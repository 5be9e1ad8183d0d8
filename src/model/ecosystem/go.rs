//! How Go writes its modules and their versions.

use super::{Definition, Ecosystem, PurlNamespace};
use crate::model::go_release::{STDLIB, TOOLCHAIN};

pub(super) const DEFINITION: Definition = Definition {
    plain_version,
    purl_version_prefix,
    ..Definition::new("Go", "golang").namespace(PurlNamespace::ModulePath)
};

impl Ecosystem {
    /// Returns whether the package is Go's library or its toolchain, whose releases are not named
    /// like a module's.
    pub fn is_go_itself(self, name: &str) -> bool {
        self == Self::Go && is_part_of_go(name)
    }
}

fn is_part_of_go(name: &str) -> bool {
    name == STDLIB || name == TOOLCHAIN
}

/// Returns the `1.21.0` of `v1.21.0` or of `go1.21.0 X:boringcrypto`.
fn plain_version(version: &str) -> &str {
    let unprefixed = version.trim_start_matches("go").trim_start_matches('v');
    unprefixed.split(' ').next().unwrap_or(version)
}

fn purl_version_prefix(name: &str) -> &'static str {
    if is_part_of_go(name) { "" } else { "v" }
}
