//! Where an npm package is from, as the lock files of npm, Yarn and pnpm write it.

use percent_encoding::percent_decode_str;

use super::{Component, Origin};
use crate::model::Ecosystem::Npm;

const ARCHIVE_ENDINGS: [&str; 3] = [".tgz", ".tar.gz", ".tar"];
const GIT_STARTS: [&str; 8] = [
    "git+",
    "git:",
    "git@",
    "ssh:",
    "github:",
    "gitlab:",
    "bitbucket:",
    "gist:",
];
const GIT_PARTS: [&str; 5] = ["codeload.", ".git#", "#commit=", "/archive/", "/tarball/"];

/// `@scope/name@rest`, at the `@` between them.
pub fn split_name(descriptor: &str) -> Option<(&str, &str)> {
    let (at, _) = descriptor.match_indices('@').find(|(at, _)| *at > 0)?;
    Some((&descriptor[..at], &descriptor[at + 1..]))
}

/// The real package behind `npm:name@version`.
pub fn alias(range: &str) -> Option<(&str, &str)> {
    split_name(range.strip_prefix("npm:")?).filter(|(name, _)| !name.contains(':'))
}

/// A URL or a path, which may hold a password.
pub fn is_place(version: &str) -> bool {
    version.contains([':', '/'])
}

/// Without a query, a fragment, or what Yarn adds after `::`.
fn path_of(place: &str) -> &str {
    let place = place.split("::").next().unwrap_or(place);
    place.split(['?', '#']).next().unwrap_or(place)
}

fn is_archive(place: &str) -> bool {
    ARCHIVE_ENDINGS
        .iter()
        .any(|ending| path_of(place).ends_with(ending))
}

pub fn is_own_folder(place: &str) -> bool {
    ["workspace:", "link:", "portal:", "file:", "./", "../"]
        .iter()
        .any(|start| place.starts_with(start))
        && !is_archive(place)
}

/// The name and version in a registry's URL, such as `…/@scope/name/-/name-1.0.0.tgz`.
fn in_registry_layout(url: &str) -> Option<(String, String)> {
    let path = percent_decode_str(path_of(url)).decode_utf8_lossy();
    let (folders, file) = path.rsplit_once("/-/")?;
    let (above, name) = folders.rsplit_once('/')?;
    let version = file
        .rsplit('/')
        .next()?
        .strip_suffix(".tgz")?
        .strip_prefix(name)?
        .strip_prefix('-')?;
    let scope = above
        .rsplit('/')
        .next()
        .filter(|scope| scope.starts_with('@'));
    Some((
        scope.map_or(name.to_owned(), |scope| format!("{scope}/{name}")),
        version.to_owned(),
    ))
}

/// Some proxies lay their files out in a way of their own, but all have a folder for the package.
fn is_from_a_proxy(url: &str, name: &str, version: &str) -> bool {
    let path = percent_decode_str(path_of(url)).decode_utf8_lossy();
    let unscoped = name.rsplit('/').next().unwrap_or(name);
    path.contains(&format!("/{unscoped}/"))
        && path.ends_with(&format!("{version}.tgz"))
        && !path.contains("/releases/")
}

/// A package that its lock file calls `name`. `place` is where it is installed from, if the file says so. That
/// decides what it is, since the name may be only what it is installed as.
pub fn component(name: &str, version: Option<&str>, place: Option<&str>) -> Component {
    let version = version.filter(|version| !is_place(version));
    let named = Component::package(Npm, name, version);
    let origin = match place {
        // JSR serves its own packages to npm under this scope.
        _ if name.starts_with("@jsr/") => Origin::OtherRegistry,
        None => Origin::Registry,
        Some(place) if is_own_folder(place) => Origin::Own,
        Some(place) if GIT_STARTS.iter().any(|start| place.starts_with(start)) => Origin::Git,
        Some(place) if !place.starts_with("http") => Origin::Archive,
        Some(url) => match in_registry_layout(url) {
            Some((real_name, real_version)) => {
                let is_same = |version: &&str| {
                    version.trim_start_matches('v').split('+').next() == Some(&real_version)
                };
                return Component::package(
                    Npm,
                    &real_name,
                    version.filter(is_same).or(Some(&real_version)),
                );
            }
            None if GIT_PARTS.iter().any(|part| url.contains(part)) => Origin::Git,
            None if version.is_some_and(|version| is_from_a_proxy(url, name, version)) => {
                Origin::Registry
            }
            None => Origin::Archive,
        },
    };
    named.with_origin(origin)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_place_decides_which_package_it_is_and_whether_it_is_the_published_one() {
        for (place, expected) in [
            (
                "https://registry.example/leaf/-/leaf-1.0.0.tgz#0a",
                "leaf 1.0.0 Registry",
            ),
            (
                "https://proxy.example/api/npm/all/real/-/real-0.9.0.tgz",
                "real 0.9.0 Registry",
            ),
            (
                "https://proxy.example/@a%2freal/-/@a/real-2.0.0-rc.1.tgz",
                "@a/real 2.0.0-rc.1 Registry",
            ),
            (
                "https://proxy.example/leaf/download/leaf-1.0.0.tgz?cache=0",
                "leaf 1.0.0 Registry",
            ),
            (
                "https://git.example/us/leaf/releases/download/v1/leaf-1.0.0.tgz",
                "leaf 1.0.0 Archive",
            ),
            (
                "https://packages.example/download/@us/leaf/1.0.0/0a1b",
                "leaf 1.0.0 Archive",
            ),
            (
                "https://codeload.git.example/us/leaf/tar.gz/0a1b",
                "leaf 1.0.0 Git",
            ),
            (
                "git+ssh://git@git.example/us/leaf.git#0a1b",
                "leaf 1.0.0 Git",
            ),
            ("file:vendor/leaf-1.0.0.tgz", "leaf 1.0.0 Archive"),
            ("file:../leaf", "leaf 1.0.0 Own"),
        ] {
            let Component {
                name,
                version,
                origin,
                ..
            } = component("leaf", Some("1.0.0"), Some(place));
            assert_eq!(format!("{name} {} {origin:?}", version.unwrap()), expected);
        }
    }
}
