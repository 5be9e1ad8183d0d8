//! Reads `yarn.lock`. Version 1 has its own syntax, and later ones are YAML of the same layout.

mod entry;

use std::path::Path;

use entry::{LockEntry, YarnError, parse_entries};
use globset::{GlobBuilder, GlobSet};
use serde_json::Value;

use super::{
    Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff, npm_source::Descriptor, pnpm,
};
use crate::{
    inventory::{
        Component, Inventory, Node,
        contents::WorkspaceMember,
        error::ReadError,
        json::{self, items, string},
        limits::Syntax,
        lines::has_line,
        manifests,
        neighbours::{Neighbour, Neighbours},
    },
    model::Ecosystem,
};

const NAME: &str = "yarn.lock";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Npm),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Lines,
        may_be_empty: false,
        manifests: manifests::node::MANIFESTS,
        read,
        upgrade: Some(upgrade),
    }),
};

fn sniff(text: &str) -> bool {
    // The first mark is only a comment, which a file of pnpm may have too.
    (has_line(text, "# yarn lockfile") || has_line(text, "__metadata:")) && !pnpm::sniff(text)
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    vec![
        upgrade.by_hand("package.json, under resolutions if it is not listed there"),
        "yarn install".to_owned(),
    ]
}

fn read(text: &str, neighbours: &mut Neighbours) -> Result<Inventory, ReadError> {
    let mut inventory = Inventory::default();
    let mut entries = parse_entries(text)?;
    match entries.iter().position(LockEntry::is_metadata) {
        // From version 2 on, the file lists at least the project itself.
        Some(_) if entries.len() == 1 => return Err(ReadError::MissingPackage),
        Some(position) => {
            entries.remove(position);
        }
        None => add_version_1_workspaces(&mut inventory, neighbours),
    }

    let mut nodes = Vec::new();
    for entry in &entries {
        nodes.push(add_entry(&mut inventory, entry)?);
    }
    for (entry, node) in entries.iter().zip(nodes) {
        for &dependency in &entry.dependencies {
            if !inventory.other_names.contains(dependency.name) {
                return Err(ReadError::MissingPackage);
            }
            inventory.add_dependency(node, &reference_of(dependency));
        }
    }
    Ok(inventory)
}

/// Returns the reference for a descriptor. Yarn 2 and 3 write `npm:` in the head of an entry, but
/// not where it is depended on.
fn reference_of(Descriptor { name, range }: Descriptor) -> String {
    format!("{name}@{}", range.strip_prefix("npm:").unwrap_or(range))
}

/// Adds a package or a project of the workspace under all its descriptors, and returns its node.
fn add_entry(inventory: &mut Inventory, entry: &LockEntry) -> Result<Node, YarnError> {
    let version = entry
        .version
        .ok_or(YarnError::NoVersion { line: entry.line })?;
    let own_reference = format!("line {}", entry.line);
    let node = match entry.workspace_folder() {
        None => inventory.add(&own_reference, entry.component(version)),
        Some(folder) => {
            let node = inventory.add_root(&own_reference);
            let name = entry.descriptors().next().unwrap_or_default().name;
            let project = Component::package(Ecosystem::Npm, name, None);
            if folder == "." {
                inventory.subjects.push(project);
            } else {
                inventory.members.push(WorkspaceMember { project, node });
            }
            inventory.member_folders.insert(folder.to_owned());
            node
        }
    };
    for descriptor in entry.descriptors() {
        inventory
            .nodes_by_reference
            .insert(reference_of(descriptor), node);
        inventory.other_names.insert(descriptor.name.to_owned());
    }
    Ok(node)
}

/// Adds the names and folders of the workspace's projects. Version 1 writes no entry for them, so
/// only `package.json` tells which there are.
fn add_version_1_workspaces(inventory: &mut Inventory, neighbours: &mut Neighbours) {
    let Ok(Neighbour::Text(manifest)) = neighbours.read(Path::new("package.json")) else {
        return;
    };
    let manifest: Value = json::parse(&manifest).unwrap_or_default();
    let workspaces = &manifest["workspaces"];
    let patterns = items(workspaces.get("packages").unwrap_or(workspaces));
    let (excluded, included): (Vec<&str>, Vec<&str>) = patterns
        .iter()
        .filter_map(string)
        .partition(|pattern| pattern.starts_with('!'));
    if included.is_empty() {
        return;
    }
    let included = glob_set(&included);
    let excluded = glob_set(&excluded);
    let is_member = |folder: &str| included.is_match(folder) && !excluded.is_match(folder);
    for member in neighbours.files_below("package.json", is_member) {
        let manifest: Value = json::parse(&member.text).unwrap_or_default();
        if let Some(name) = string(&manifest["name"]) {
            inventory.other_names.insert(name.to_owned());
        }
        inventory.member_folders.insert(member.folder);
    }
}

/// Compiles patterns of folders. One that is not valid matches nothing, which leaves its projects
/// as gaps.
fn glob_set(patterns: &[&str]) -> GlobSet {
    let globs = patterns.iter().filter_map(|pattern| {
        let pattern = pattern
            .trim_start_matches('!')
            .trim_start_matches("./")
            .trim_end_matches('/');
        GlobBuilder::new(pattern)
            .literal_separator(true)
            .build()
            .ok()
    });
    GlobSet::new(globs).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const VERSION_1: &str = r#"# yarn lockfile v1

"@us/top@^2", "@us/top@^2.0":
  version "2.0.0"
  dependencies:
    alias "npm:leaf@^1"

"alias@npm:leaf@^1":
  version "1.0.0"
"#;
    const VERSION_4: &str = r#"__metadata:
  version: 8

"shop@workspace:.":
  version: 0.0.0-use.local
  resolution: "shop@workspace:."
  dependencies:
    "@us/top": ^2

"@us/top@npm:^2":
  version: 2.0.0
  resolution: "@us/top@npm:2.0.0"

"leaf@patch:leaf@npm%3A1.0.0#./fix.patch":
  version: 1.0.0
  resolution: "leaf@patch:leaf@npm%3A1.0.0#./fix.patch::version=1.0.0"
"#;

    #[test]
    fn aliases_and_patches_are_the_packages_behind_them() {
        for text in [VERSION_1, VERSION_4] {
            check("yarn.lock", text, &["@us/top 2.0.0", "leaf 1.0.0"]);
            check_direct("yarn.lock", text, &["@us/top 2.0.0"]);
            check_sniffed(text, "yarn.lock");
        }
    }

    #[test]
    fn version_1_may_depend_on_a_workspace_that_only_the_manifests_name() {
        let lock = "top@^2:\n  version \"2.0.0\"\n  dependencies:\n    ours \"*\"\n";
        let files = [
            ("web/yarn.lock", lock),
            ("web/package.json", r#"{"workspaces": ["libs/*"]}"#),
            ("web/libs/a/package.json", r#"{"name": "ours"}"#),
        ];
        check_among(&files, &["top 2.0.0"]);
        check_refused("yarn.lock", lock, "it lacks a package");
    }

    #[test]
    fn a_file_that_may_have_lost_packages_is_refused() {
        for (text, message) in [
            ("__metadata:\n  version: 8", "it lacks a package"),
            ("leaf@^1:", "the entry at line 1 has no version"),
            (
                "leaf@^1:\n  version \"1\"\n  version \"2\"",
                "has its version twice",
            ),
            ("  version \"1\"", "line 1 is not part of an entry"),
        ] {
            check_refused("yarn.lock", text, message);
        }
    }
}
