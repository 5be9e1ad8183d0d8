//! Reads `pylock.toml`, the lock file of PEP 751.

use serde::{Deserialize, de::IgnoredAny};

use super::{
    Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff, is_development_group, requirements,
};
use crate::{
    inventory::{
        self, Component, Inventory, Origin, error::ReadError, limits::Syntax, lines::has_line,
        manifests, neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "pylock.toml";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::PyPi),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &["pylock.*.toml"],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Toml,
        may_be_empty: false,
        manifests: manifests::python::MANIFESTS,
        read,
        upgrade: Some(upgrade),
    }),
};

#[derive(Deserialize)]
struct Lock {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: Option<String>,
    #[serde(default)]
    marker: String,
    vcs: Option<IgnoredAny>,
    archive: Option<IgnoredAny>,
    directory: Option<Directory>,
}

#[derive(Deserialize)]
struct Directory {
    path: String,
}

fn sniff(text: &str) -> bool {
    has_line(text, "lock-version = ") && has_line(text, "created-by = ")
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let lock: Lock = inventory::toml::parse(text, NAME)?;
    let mut inventory = Inventory::default();
    for package in lock.packages {
        let origin = if let Some(Directory { path }) = &package.directory {
            inventory
                .member_folders
                .insert(requirements::own_folder_of(path).to_owned());
            Origin::Own
        } else if package.vcs.is_some() {
            Origin::Git
        } else if package.archive.is_some() {
            Origin::Archive
        } else {
            Origin::Registry
        };
        let component =
            Component::package(Ecosystem::PyPi, &package.name, package.version.as_deref());
        inventory.push(
            component
                .with_origin(origin)
                .for_development_if(is_for_development(&package.marker)),
        );
    }
    Ok(inventory)
}

/// Returns whether each alternative of a marker asks for a group that is for development.
fn is_for_development(marker: &str) -> bool {
    marker.split(" or ").all(|alternative| {
        let before = alternative
            .split_once(" in dependency_groups")
            .map(|(before, _)| before);
        let quoted = before.and_then(|before| before.strip_suffix(['"', '\'']));
        quoted
            .and_then(|quoted| quoted.rsplit(['"', '\'']).next())
            .is_some_and(is_development_group)
    })
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    vec![
        upgrade.by_hand("pyproject.toml"),
        "# Then write the lock file again, with the tool that it names in created-by.".to_owned(),
    ]
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const LOCK: &str = r#"
lock-version = "1.0"
created-by = "a tool"
packages = [
    {name = "leaf", version = "1.0", marker = "'test' in dependency_groups or 'default' in dependency_groups"},
    {name = "leaf", version = "1.1", marker = "'test' not in dependency_groups"},
    {name = "tool", version = "2", marker = "os_name == 'nt' and 'lint' in dependency_groups"},
    {name = "fork", vcs = {type = "git"}},
    {name = "wheel", version = "3", archive = {path = "a.whl"}},
    {name = "ours", directory = {path = "."}},
]"#;

    #[test]
    fn a_name_may_recur_and_a_marker_tells_what_is_for_development() {
        check(
            "pylock.dev.toml",
            LOCK,
            &[
                "leaf 1.0",
                "leaf 1.1",
                "tool 2",
                "fork Git",
                "wheel 3 Archive",
                "ours Own",
            ],
        );
        check_development("pylock.toml", LOCK, &["tool 2"]);
        check_sniffed(LOCK, "pylock.toml");
        check_refused(
            "pylock.toml",
            "lock-version = \"1.0\"",
            "not a valid pylock.toml",
        );
    }
}
