//! Reads `Pipfile.lock`.
//!
//! Besides `_meta`, the file has an object for each category of packages: `default`, `develop`, and
//! any that the project has made up. It does not say what depends on what.

use itertools::Itertools;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value};

use super::{
    Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff, is_development_group, requirements,
};
use crate::{
    inventory::{
        Component, Inventory, Item, Origin,
        error::{FormatError, ReadError},
        json::{self, string},
        limits::Syntax,
        manifests,
        neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "Pipfile.lock";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::PyPi),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Json,
        may_be_empty: false,
        manifests: manifests::python::MANIFESTS,
        read,
        upgrade: Some(upgrade),
    }),
};

const METADATA_KEY: &str = "_meta";
/// The keys under which an entry gives the URL of a repository.
const REPOSITORY_KEYS: &[&str] = &["git", "hg", "svn", "bzr"];

#[derive(Debug, thiserror::Error)]
enum PipenvError {
    #[error("it has no _meta, or no list of packages. Run pipenv lock again")]
    Incomplete,
    #[error("one of its categories is no object of packages. Run pipenv lock again")]
    InvalidCategory,
}

impl FormatError for PipenvError {}

fn sniff(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Outline {
        _meta: Metadata,
    }
    #[derive(Deserialize)]
    struct Metadata {
        #[serde(rename = "pipfile-spec")]
        _version: IgnoredAny,
    }
    text.contains("\"pipfile-spec\"") && json::parse::<Outline>(text).is_ok()
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    vec![upgrade.by_hand("the Pipfile"), "pipenv lock".to_owned()]
}

fn read(text: &str, neighbours: &mut Neighbours) -> Result<Inventory, ReadError> {
    let mut categories: Map<String, Value> = json::parse(text)?;
    let metadata = categories.shift_remove(METADATA_KEY);
    if metadata.is_none() || categories.is_empty() {
        return Err(PipenvError::Incomplete.into());
    }

    let mut inventory = Inventory::default();
    let mut components = Vec::new();
    for (group, category) in &categories {
        let entries = category.as_object().ok_or(PipenvError::InvalidCategory)?;
        for (name, entry) in entries {
            let origin = origin_of(entry, neighbours);
            if origin == Origin::Own
                && let Some(location) = location_of(entry)
            {
                let folder = requirements::own_folder_of(location);
                inventory.member_folders.insert(folder.to_owned());
            }
            let package = Component::package(Ecosystem::PyPi, name, pinned_version(entry));
            components.push(
                package
                    .with_origin(origin)
                    .for_development_if(is_development_group(group)),
            );
        }
    }
    // A package that several categories need is listed in each of them.
    components.sort_by_key(|component| component.is_for_development);
    inventory.items = components
        .into_iter()
        .unique_by(|component| component.as_reported(component.name.clone()))
        .map(Item::from)
        .collect();
    Ok(inventory)
}

/// Returns the version after `==` or `===`. An entry with a range or without a version has none,
/// and so is reported as unchecked.
fn pinned_version(entry: &Value) -> Option<&str> {
    let specifier = string(&entry["version"]).or(string(entry))?;
    specifier
        .strip_prefix("===")
        .or(specifier.strip_prefix("=="))
}

/// Returns the URL or the path of the folder or the archive that an entry is installed from.
fn location_of(entry: &Value) -> Option<&str> {
    string(&entry["path"]).or(string(&entry["file"]))
}

/// Returns where an entry is installed from. Its `index` is not looked at: the file does not tell a
/// private index from a proxy of the public one, so any index counts as the public one.
fn origin_of(entry: &Value, neighbours: &Neighbours) -> Origin {
    if REPOSITORY_KEYS.iter().any(|key| entry.get(key).is_some()) {
        return Origin::Git;
    }
    match location_of(entry) {
        Some(location) => requirements::origin_of(location, neighbours),
        None => Origin::Registry,
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde_json::json;

    use crate::inventory::{MemoryTree, Outcome, extractors::tests::*, read_tree};

    fn lock_with(entry: &str) -> String {
        format!(r#"{{"_meta": {{"pipfile-spec": 6}}, "default": {{"leaf": {entry}}}}}"#)
    }

    #[test]
    fn every_kind_of_entry_gives_a_component() {
        for (entry, expected) in [
            (
                r#"{"version": "==1.0", "markers": "os_name == 'nt'"}"#,
                "leaf 1.0",
            ),
            (r#"{"version": "===1.0"}"#, "leaf 1.0"),
            (r#"{"version": "==1.0", "index": "private"}"#, "leaf 1.0"),
            (r#""==1.0""#, "leaf 1.0"),
            (r#"{"version": ">=1.0"}"#, "leaf"),
            (r#"{"version": "*"}"#, "leaf"),
            (r#"{"version": "="}"#, "leaf"),
            (r#"{"hashes": []}"#, "leaf"),
            ("null", "leaf"),
            (
                r#"{"git": "https://git.example/a", "version": "==1.0"}"#,
                "leaf 1.0 Git",
            ),
            (
                r#"{"hg": "https://hg.example/a", "editable": true}"#,
                "leaf Git",
            ),
            (r#"{"file": "https://files.example/a"}"#, "leaf Archive"),
            (r#"{"path": "./vendor/leaf-1.0.tar.gz"}"#, "leaf Archive"),
            (r#"{"file": "file:///built/elsewhere"}"#, "leaf Archive"),
            (r#"{"file": "${LEAF_URL}"}"#, "leaf Archive"),
            (r#"{"path": ".", "editable": true}"#, "leaf Own"),
            (r#"{"file": "libs/leaf"}"#, "leaf Own"),
        ] {
            check("Pipfile.lock", &lock_with(entry), &[expected]);
        }
    }

    #[test]
    fn every_category_is_read_and_a_package_in_several_is_listed_once() {
        let lock = json!({
            "_meta": {"pipfile-spec": 6},
            "default": {"leaf": {"version": "==1.0"}},
            "develop": {"leaf": {"version": "==1.0"}, "hashes": {"version": "==2.0"}},
            "docs": {"leaf": {"version": "==1.1"}},
        });
        let text = lock.to_string();
        check(
            "Pipfile.lock",
            &text,
            &["leaf 1.0", "hashes 2.0", "leaf 1.1"],
        );
        check_sniffed(&text, "Pipfile.lock");
    }

    #[test]
    fn a_file_that_may_have_lost_packages_is_refused() {
        for (text, message) in [
            (r#"{"_meta": {}}"#, "no list of packages"),
            (r#"{"default": {}}"#, "it has no _meta"),
            (
                r#"{"_meta": {}, "default": ["leaf"]}"#,
                "is no object of packages",
            ),
            (r#"{"_meta": {}, "default": {"#, "its JSON is cut short"),
        ] {
            check_refused("Pipfile.lock", text, message);
        }
    }

    #[test]
    fn a_pipfile_beside_it_is_a_gap_only_for_what_the_lock_file_lacks() {
        let mut tree = MemoryTree::default();
        tree.insert("api/Pipfile.lock", lock_with(r#"{"version": "==1.0"}"#));
        let pipfile = r#"
            [packages]
            Leaf = "*"
            added = "*"
            extended = {version = "*", extras = ["socks"]}
            windows = {version = "*", sys_platform = "== 'win32'"}
            [dev-packages]
            tester = "*"
            [docs]
            writer = "*"
            [requires]
            python_version = "3.12"
        "#;
        tree.insert("api/Pipfile", pipfile);
        let mut unknown = Vec::new();
        read_tree(&tree, &[Path::new("api")], None, |input| {
            if let Outcome::Unread(items) = input.outcome {
                unknown.extend(items.iter().map(describe));
            }
        });
        unknown.sort();
        assert_eq!(
            unknown,
            [
                "added NotLocked",
                "extended NotLocked",
                "tester NotLocked",
                "writer NotLocked"
            ]
        );
    }
}
