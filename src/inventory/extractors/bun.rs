//! Reads `bun.lock`, which is JSON with trailing commas. A key is the place where a package is
//! installed, and the first item of its list is the package's real name and version.

use serde_json::Value;

use super::{
    Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff,
    npm_source::{self, Descriptor, is_source},
};
use crate::{
    inventory::{
        Component, Inventory, Node,
        error::{FormatError, ReadError},
        json::{items, members, string},
        limits::Syntax,
        manifests,
        neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "bun.lock";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Npm),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Json,
        may_be_empty: false,
        manifests: manifests::node::MANIFESTS,
        read,
        upgrade: Some(upgrade),
    }),
};

const DEPENDENCY_LISTS: [&str; 4] = [
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
];
/// No package manager nests packages nearly as deep.
const MAX_KEY_PARTS: usize = 128;

#[derive(Debug, thiserror::Error)]
#[error("its JSON is cut short or not valid at line {0}. Run bun install again")]
struct InvalidJson(usize);

impl FormatError for InvalidJson {}

fn sniff(text: &str) -> bool {
    text.contains("\"lockfileVersion\"") && text.contains("\"workspaces\": {")
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let lock: Value = jsonc_parser::parse_to_serde_value(text, &Default::default())
        .map_err(|error| InvalidJson(error.line_display()))?;
    let packages = lock["packages"].as_object().ok_or(ReadError::CutShort)?;
    let mut inventory = Inventory::default();
    let mut nodes = Vec::new();
    for (key, entry) in packages {
        let written = items(entry)
            .first()
            .and_then(string)
            .and_then(Descriptor::parse);
        let Descriptor { name, range } = written.ok_or(ReadError::NamelessEntry)?;
        let source = Some(range).filter(|range| is_source(range));
        inventory.other_names.insert(key.clone());
        nodes.push(inventory.add(key, npm_source::component(Some(name), Some(range), source)));
    }
    for ((key, entry), node) in packages.iter().zip(nodes) {
        if let Some(details) = items(entry).iter().find(|item| item.is_object()) {
            add_dependencies(&mut inventory, node, key, details);
        }
    }
    let project = inventory.add_root("");
    for (folder, workspace) in members(&lock["workspaces"]) {
        inventory.member_folders.insert(folder.clone());
        let name = string(&workspace["name"]).filter(|_| !folder.is_empty());
        add_dependencies(&mut inventory, project, name.unwrap_or_default(), workspace);
    }
    Ok(inventory)
}

/// Finds each dependency of the package at `key` below that, or below one of the packages above it.
fn add_dependencies(inventory: &mut Inventory, node: Node, key: &str, details: &Value) {
    let ends = key
        .rmatch_indices('/')
        .map(|(slash, _)| slash)
        .take(MAX_KEY_PARTS);
    let is_scope = |place: &&str| {
        place
            .rsplit('/')
            .next()
            .is_some_and(|last| last.starts_with('@'))
    };
    let above = ends.map(|end| &key[..end]).filter(|place| !is_scope(place));
    let places: Vec<&str> = [key].into_iter().chain(above).collect();
    for list in DEPENDENCY_LISTS {
        for (name, _) in members(&details[list]) {
            let nested = places.iter().map(|place| format!("{place}/{name}"));
            match nested
                .chain([name.clone()])
                .find(|key| inventory.item_called(key).is_some())
            {
                Some(found) => {
                    inventory.add_project_dependency(node, &found, list == "devDependencies")
                }
                None if list == "dependencies" => {
                    inventory.push(Component::not_locked(Ecosystem::Npm, name))
                }
                None => {}
            }
        }
    }
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    if upgrade.is_direct {
        vec![format!("bun add {}@{}", upgrade.name, upgrade.to)]
    } else {
        vec![
            upgrade.by_hand("the overrides of package.json"),
            "bun install".to_owned(),
        ]
    }
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const LOCK: &str = r#"{
        "lockfileVersion": 1,
        "workspaces": {
            "": {"dependencies": {"@us/top": "2", "alias": "npm:real@3",}, "devDependencies": {"tool": "1"}},
        },
        "packages": {
            "@us/top": ["@us/top@2.0.0", "", {"dependencies": {"leaf": "1"}}, "sha512-0a"],
            "@us/top/leaf": ["leaf@1.0.0", "", {}, ""],
            "alias": ["real@3.0.0", "", {}, ""],
            "leaf": ["leaf@1.1.0", "", {}, ""],
            "ours": ["ours@workspace:packages/ours"],
            "tool": ["tool@github:us/tool#0a", {"dependencies": {"leaf": "1"}}, "0a"],
        }
    }"#;

    #[test]
    fn a_package_is_the_one_in_its_entry_and_is_found_where_it_is_nested() {
        check(
            "bun.lock",
            LOCK,
            &[
                "@us/top 2.0.0",
                "leaf 1.0.0",
                "real 3.0.0",
                "leaf 1.1.0",
                "ours Own",
                "tool Git",
            ],
        );
        check_development("bun.lock", LOCK, &["leaf 1.1.0", "tool Git"]);
        check_direct(
            "bun.lock",
            LOCK,
            &["@us/top 2.0.0", "real 3.0.0", "tool Git"],
        );
        check_sniffed(LOCK, "bun.lock");
        check_refused("bun.lock", &LOCK[..300], "cut short");
    }
}
