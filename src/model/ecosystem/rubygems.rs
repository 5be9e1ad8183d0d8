//! How RubyGems writes its versions.

use super::{Definition, VersionOrder};

pub(super) const DEFINITION: Definition = Definition {
    plain_version: without_platform,
    ..Definition::new("RubyGems", "gem").ordered_by(VersionOrder::RubyGems)
};

/// The platform of a prebuilt gem starts with one of these.
const PLATFORMS: [&str; 18] = [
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

/// Returns the `1.13.0` of `1.13.0-x86_64-linux`.
fn without_platform(version: &str) -> &str {
    for (hyphen, _) in version.match_indices('-') {
        let rest = &version[hyphen + 1..];
        if PLATFORMS.iter().any(|platform| rest.starts_with(platform)) {
            return &version[..hyphen];
        }
    }
    version
}
