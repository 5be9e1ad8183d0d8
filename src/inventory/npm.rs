//! `package-lock.json`, versions 1 to 3.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Component, Inventory, Members, Read, json};
use crate::{nvd::lean::Text, packages::Ecosystem::Npm};

const FOLDER: &str = "node_modules/";
/// Far more than npm makes. Each level of version 1 reads all that is inside it again.
const MAX_DEPTH: usize = 64;

/// Most of the file is what this skips.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Package<'a> {
    name: Text<'a>,
    version: Text<'a>,
    link: Option<bool>,
    dependencies: Option<&'a RawValue>,
    dev_dependencies: Option<&'a RawValue>,
    optional_dependencies: Option<&'a RawValue>,
    peer_dependencies: Option<&'a RawValue>,
    requires: Option<&'a RawValue>,
}

impl Package<'_> {
    fn needs(&self) -> impl Iterator<Item = String> {
        let lists = [
            self.dependencies,
            self.dev_dependencies,
            self.optional_dependencies,
            self.peer_dependencies,
            self.requires,
        ];
        lists.into_iter().flatten().filter_map(|list| json::<Members>(list.get()).ok()).flat_map(Members::into_keys)
    }
}

fn given(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

pub fn read(document: &Members) -> Read {
    let (mut inventory, member) = (Inventory::default(), |key| document.get(key).map(|value| value.get()));
    let [name, version] =
        ["name", "version"].map(|key| member(key).and_then(|text| json::<Text>(text).ok()).unwrap_or_default());
    inventory.subjects.extend(given(&name).map(|name| Component::package(Npm, name, given(&version))));
    let packages: BTreeMap<String, Package> =
        match (member("packages"), member("lockfileVersion"), member("dependencies")) {
            (Some(packages), ..) => json(packages)?,
            (None, None | Some("1"), Some(nested)) => by_path("", nested, 0)?.into_iter().collect(),
            (None, Some("1"), None) => BTreeMap::new(),
            _ => return Err("it has no list of packages. Run npm install again".to_owned()),
        };
    let (paths, mut place) = (HashSet::from_iter(packages.keys()), String::new());
    for (path, package) in &packages {
        match path.rsplit_once(FOLDER) {
            // It leads to a workspace, which has an entry of its own.
            _ if package.link == Some(true) => continue,
            None => drop(inventory.roots.insert(path.clone())),
            Some((_, installed_as)) => {
                let (name, version) = (given(&package.name).unwrap_or(installed_as), given(&package.version));
                let (name, version) =
                    version.and_then(alias).map_or((name, version), |(name, version)| (name, Some(version)));
                inventory.add(path, Component::package(Npm, name, version.filter(|version| !is_place(version))));
            }
        }
        for name in package.needs() {
            // As Node.js looks for it: in each folder on the way up.
            for end in [path.len()].into_iter().chain(path.rmatch_indices('/').map(|(at, _)| at)).chain([0]) {
                place.clear();
                place.extend([&path[..end], if end == 0 { "" } else { "/" }, FOLDER, &name]);
                if paths.contains(&place) {
                    inventory.needs(path, &place);
                    break;
                }
            }
        }
    }
    Ok(inventory)
}

/// Version 1 nests what later ones key by path.
fn by_path<'a>(folder: &str, nested: &'a str, depth: usize) -> Result<Vec<(String, Package<'a>)>, String> {
    if depth > MAX_DEPTH {
        return Err("it is nested too deeply".to_owned());
    }
    let mut all = Vec::new();
    for (name, mut package) in json::<Option<BTreeMap<String, Package>>>(nested)?.unwrap_or_default() {
        let path = format!("{folder}{FOLDER}{name}");
        if let Some(inner) = package.dependencies.take() {
            all.extend(by_path(&format!("{path}/"), inner.get(), depth + 1)?);
        }
        all.push((path, package));
    }
    Ok(all)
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
