//! `pnpm-lock.yaml`, versions 5 to 9.

use serde_json::Value;

use super::{
    Component, Inventory, LACKS_A_PACKAGE, Read,
    npm::{is_place, split_name},
    text,
};
use crate::packages::Ecosystem::Npm;

const NEEDS: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];
const PROJECT: &str = "";

pub fn read(yaml: &str) -> Read {
    let budget =
        serde_saphyr::budget! { max_events: usize::MAX, max_nodes: usize::MAX, max_total_scalar_bytes: usize::MAX };
    let options = serde_saphyr::options! { budget: budget, with_snippet: false };
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(yaml, options).map_err(|error| {
        format!("its YAML is not valid at line {}", error.location().map_or(1, |place| place.line()))
    })?;
    let mut inventory = Inventory::default();
    inventory.roots.insert(PROJECT.to_owned());
    for document in &documents {
        let version = &document["lockfileVersion"];
        let version: f64 =
            version.as_f64().or_else(|| text(version)?.parse().ok()).ok_or("it has no lockfileVersion")?;
        let has = |key: &str| document[key].is_object();
        let lacks_a_part = version >= 9.0 && (!has("importers") || has("packages") && !has("snapshots"));
        if !add(&mut inventory, document, version < 6.0) || lacks_a_part {
            return Err(LACKS_A_PACKAGE.to_owned());
        }
    }
    Ok(inventory)
}

/// From `/name/1.0.0_peers` in version 5, `/name@1.0.0(peers)` in 6, or `name@1.0.0(peers)`.
fn name_and_version(key: &str, is_old: bool) -> Option<(&str, &str)> {
    let key = key.trim_start_matches('/').split('(').next()?;
    if is_old {
        key.rsplit_once('/').and_then(|(name, version)| Some((name, version.split('_').next()?)))
    } else {
        split_name(key)
    }
}

/// False if a registry's package is needed but not listed.
fn add(inventory: &mut Inventory, document: &Value, is_old: bool) -> bool {
    let members = |key: &str| document[key].as_object().into_iter().flatten();
    let reference =
        |key: &str| name_and_version(key, is_old).map_or(key.to_owned(), |(name, version)| format!("{name}@{version}"));
    for (key, package) in members("packages") {
        let (name, version) =
            name_and_version(key, is_old).map_or(("(no name)", None), |(name, version)| (name, Some(version)));
        let version = text(&package["version"]).or(version).filter(|version| !is_place(version));
        inventory.add(reference(key), Component::package(Npm, text(&package["name"]).unwrap_or(name), version));
    }
    let projects =
        members("importers").map(|(_, project)| project).chain([document]).map(|project| (PROJECT.to_owned(), project));
    for (one, entry) in
        projects.chain(members("packages").chain(members("snapshots")).map(|(key, entry)| (reference(key), entry)))
    {
        for (name, wanted) in NEEDS.iter().filter_map(|key| entry[key].as_object()).flatten() {
            let Some(version) =
                text(wanted).or(text(&wanted["version"])).filter(|version| !version.starts_with("link:"))
            else {
                continue;
            };
            let direct = reference(&format!("{name}{}{version}", if is_old { '/' } else { '@' }));
            // An alias has the real package's whole key in place of a version.
            let other = if inventory.references.contains_key(&direct) { direct } else { reference(version) };
            if version.starts_with(|c: char| c.is_ascii_digit()) && !inventory.references.contains_key(&other) {
                return false;
            }
            inventory.needs(&one, other);
        }
    }
    true
}
