//! `package-lock.json`, versions 1 to 3.

use serde_json::{Map, Value};

use super::{Component, Inventory, Read, text};
use crate::packages::Ecosystem::Npm;

const FOLDER: &str = "node_modules/";
const NEEDS: [&str; 5] = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "requires"];

pub fn read(document: &Value) -> Read {
    let mut inventory = Inventory::default();
    inventory
        .subjects
        .extend(text(&document["name"]).map(|name| Component::package(Npm, name, text(&document["version"]))));
    let flattened;
    let packages = match (document["packages"].as_object(), document["lockfileVersion"].as_u64()) {
        (Some(packages), _) => packages,
        (None, None | Some(1)) if document["dependencies"].is_object() || document["lockfileVersion"] == 1 => {
            flattened = Map::from_iter(by_path("", document));
            &flattened
        }
        _ => return Err("it has no list of packages. Run npm install again".to_owned()),
    };
    for (path, package) in packages {
        match path.rsplit_once(FOLDER) {
            // It leads to a workspace, which has an entry of its own.
            _ if package["link"] == true => continue,
            None => drop(inventory.roots.insert(path.clone())),
            Some((_, installed_as)) => {
                let (name, version) = (text(&package["name"]).unwrap_or(installed_as), text(&package["version"]));
                let (name, version) =
                    version.and_then(alias).map_or((name, version), |(name, version)| (name, Some(version)));
                inventory.add(path, Component::package(Npm, name, version.filter(|version| !is_place(version))));
            }
        }
        for name in NEEDS.iter().filter_map(|key| package[key].as_object()).flat_map(Map::keys) {
            // As Node.js looks for it: in each folder on the way up.
            let folders = [path.len()].into_iter().chain(path.rmatch_indices('/').map(|(at, _)| at));
            let mut places =
                folders.map(|end| format!("{}/{FOLDER}{name}", &path[..end])).chain([format!("{FOLDER}{name}")]);
            places
                .find(|place| packages.contains_key(place))
                .into_iter()
                .for_each(|place| inventory.needs(path, place));
        }
    }
    Ok(inventory)
}

/// Version 1 nests what later ones key by path.
fn by_path(folder: &str, package: &Value) -> Vec<(String, Value)> {
    let with_its_own = |(name, inner): (&String, &Value)| {
        let (path, entry) =
            (format!("{folder}{FOLDER}{name}"), ["version", "requires"].map(|key| (key, inner[key].clone())));
        let nested = by_path(&format!("{path}/"), inner);
        [(path, Value::from_iter(entry))].into_iter().chain(nested)
    };
    package["dependencies"].as_object().into_iter().flatten().flat_map(with_its_own).collect()
}

/// `@scope/name@rest`, at the `@` between them.
pub fn split_name(descriptor: &str) -> Option<(&str, &str)> {
    let (at, _) = descriptor.match_indices('@').find(|(at, _)| *at > 0)?;
    Some((&descriptor[..at], &descriptor[at + 1..]))
}

/// The real package behind `npm:name@version`.
pub fn alias(range: &str) -> Option<(&str, &str)> {
    split_name(range.strip_prefix("npm:")?)
}

/// A URL or a path, which may hold a password.
pub fn is_place(version: &str) -> bool {
    version.contains([':', '/'])
}
