//! Tells where an npm package is from, by what the lock files of npm, Yarn and pnpm write.
//!
//! A *source* here is the URL or the path that a package is installed from.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::{
    inventory::{Component, Origin, component::Nameless},
    model::Ecosystem,
};

const ARCHIVE_ENDINGS: &[&str] = &[".tgz", ".tar.gz", ".tar"];
const FOLDER_PREFIXES: &[&str] = &["workspace:", "link:", "portal:", "file:", "./", "../"];
const GIT_PREFIXES: &[&str] = &[
    "git+",
    "git:",
    "git@",
    "ssh:",
    "github:",
    "gitlab:",
    "bitbucket:",
    "gist:",
];
/// An HTTP URL with one of these leads to a repository, or to a snapshot of one.
const GIT_URL_PARTS: &[&str] = &["codeload.", ".git#", "#commit=", "/archive/", "/tarball/"];

/// A package's name with what follows its `@`: a version, a range or a source.
#[derive(Clone, Copy, Default)]
pub struct Descriptor<'a> {
    pub name: &'a str,
    pub range: &'a str,
}

impl<'a> Descriptor<'a> {
    /// Splits `name@range` or `@scope/name@range`. Returns `None` if there is no range.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (at, _) = text.match_indices('@').find(|(at, _)| *at > 0)?;
        Some(Self {
            name: &text[..at],
            range: &text[at + 1..],
        })
    }

    /// Returns the real package behind a range such as `npm:name@version`.
    pub fn of_alias(range: &'a str) -> Option<Self> {
        Self::parse(range.strip_prefix("npm:")?).filter(|real| !real.name.contains(':'))
    }
}

/// Returns whether the text in a version's place is a URL or a path, which may hold a password.
pub fn is_source(version: &str) -> bool {
    version.contains([':', '/'])
}

/// Returns whether a source is one of the project's own folders.
pub fn is_own_folder(source: &str) -> bool {
    let path = path_of(source);
    FOLDER_PREFIXES
        .iter()
        .any(|prefix| source.starts_with(prefix))
        && !ARCHIVE_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

/// Returns a source without its query, its fragment, and what Yarn adds after `::`.
fn path_of(source: &str) -> &str {
    let source = source.split("::").next().unwrap_or(source);
    source.split(['?', '#']).next().unwrap_or(source)
}

fn decoded_path_of(url: &str) -> Cow<'_, str> {
    percent_decode_str(path_of(url)).decode_utf8_lossy()
}

/// Returns the package in a registry's URL, such as `…/@scope/name/-/name-1.0.0.tgz`. The version
/// that the lock file gives is kept if it is another spelling of the one in the URL.
fn package_in_registry_url(url: &str, locked_version: Option<&str>) -> Option<Component> {
    let path = decoded_path_of(url);
    let (folders, below) = path.rsplit_once("/-/")?;
    let (above, name) = folders.rsplit_once('/')?;
    let file_stem = below.rsplit('/').next()?.strip_suffix(".tgz")?;
    let version_in_url = file_stem.strip_prefix(name)?.strip_prefix('-')?;

    let version = match locked_version {
        Some(locked)
            if locked.trim_start_matches('v').split('+').next() == Some(version_in_url) =>
        {
            locked
        }
        _ => version_in_url,
    };
    let full_name = match above.rsplit('/').next() {
        Some(scope) if scope.starts_with('@') => &format!("{scope}/{name}"),
        _ => name,
    };
    Some(Component::package(Ecosystem::Npm, full_name, Some(version)))
}

/// Returns whether a URL is that of a registry's proxy. Some proxies lay their files out in a way
/// of their own, but all have a folder for the package.
fn is_proxy_url(url: &str, name: Option<&str>, version: Option<&str>) -> bool {
    let Some((name, version)) = name.zip(version) else {
        return false;
    };
    let path = decoded_path_of(url);
    let unscoped = name.rsplit('/').next().unwrap_or(name);
    path.contains(&format!("/{unscoped}/"))
        && path.ends_with(&format!("{version}.tgz"))
        && !path.contains("/releases/")
}

/// Returns the package that a lock file calls `name`, without a version that is really a source.
pub fn as_named(name: Option<&str>, version: Option<&str>) -> Component {
    let version = version.filter(|version| !is_source(version));
    let component = Component::package(Ecosystem::Npm, name.unwrap_or_default(), version);
    match name {
        Some(_) => component,
        None => component.without_name(Nameless::NotGiven),
    }
}

/// Returns the package that is installed for an entry of a lock file. The `source`, if the file
/// gives one, decides which package that is, since `name` may be only what it is installed as.
pub fn component(name: Option<&str>, version: Option<&str>, source: Option<&str>) -> Component {
    let version = version.filter(|version| !is_source(version));
    let origin = match source {
        // JSR serves its own packages to npm under this scope.
        _ if name.is_some_and(|name| name.starts_with("@jsr/")) => Origin::OtherRegistry,
        None => Origin::Registry,
        Some(source) if is_own_folder(source) => Origin::Own,
        Some(source) if GIT_PREFIXES.iter().any(|prefix| source.starts_with(prefix)) => Origin::Git,
        Some(source) if !source.starts_with("http") => Origin::Archive,
        Some(url) => match package_in_registry_url(url, version) {
            Some(package) => return package,
            None if GIT_URL_PARTS.iter().any(|part| url.contains(part)) => Origin::Git,
            None if is_proxy_url(url, name, version) => Origin::Registry,
            None => Origin::Archive,
        },
    };
    as_named(name, version).with_origin(origin)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_source_decides_which_package_it_is_and_whether_it_is_the_published_one() {
        for (source, expected) in [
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
            } = component(Some("leaf"), Some("1.0.0"), Some(source));
            assert_eq!(format!("{name} {} {origin:?}", version.unwrap()), expected);
        }
    }
}
