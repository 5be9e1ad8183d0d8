//! Reads what a `package.json` asks for.

use foldhash::HashSet;
use serde_json::{Map, Value};

use super::{Manifest, Requested};
use crate::inventory::{extractors::npm_source::is_own_folder, json};

/// The manifests that the lock file of any JavaScript package manager accounts for.
pub const MANIFESTS: &[Manifest] = &[Manifest {
    patterns: &["package.json"],
    other_stand_ins: &["bun.lockb", "deno.lock"],
    parse: Some(parse),
    lock_command: "npm install --package-lock-only",
}];

const DEPENDENCY_LISTS: &[&str] = &[
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
];

fn parse(text: &str) -> Option<Requested> {
    let manifest: Map<String, Value> = json::parse(text).ok()?;
    let known_lists = DEPENDENCY_LISTS
        .iter()
        .filter(|list| manifest.contains_key(**list))
        .count();
    // A list under another key, such as `bundleDependencies`, asks for something too.
    let has_other_lists = text.matches("ependencies\"").count() > known_lists;
    let has_published = DEPENDENCY_LISTS
        .iter()
        .any(|list| published_packages(&manifest, list).next().is_some());

    let optional: HashSet<&String> =
        published_packages(&manifest, "optionalDependencies").collect();
    let required_in = |list: &str| {
        published_packages(&manifest, list)
            .filter(|name| !optional.contains(name))
            .cloned()
            .collect()
    };
    Some(Requested {
        is_empty: !has_other_lists && !has_published,
        required: required_in("dependencies"),
        for_development: required_in("devDependencies"),
        project_name: manifest
            .get("name")
            .and_then(Value::as_str)
            .map(str::to_owned),
    })
}

/// Returns the names in one list of dependencies, without the project's own folders.
fn published_packages<'a>(
    manifest: &'a Map<String, Value>,
    list: &str,
) -> impl Iterator<Item = &'a String> + use<'a> {
    json::members(manifest.get(list).unwrap_or(&Value::Null))
        .filter(|(_, range)| !range.as_str().is_some_and(is_own_folder))
        .map(|(name, _)| name)
}
