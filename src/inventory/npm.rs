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

/// Most of the file is what this skips. A value of another type counts as absent.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Package<'a> {
    name: Option<&'a RawValue>,
    version: Option<&'a RawValue>,
    link: Option<&'a RawValue>,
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

fn texts(values: [Option<&RawValue>; 2]) -> [Text<'_>; 2] {
    values.map(|value| value.and_then(|value| json(value.get()).ok()).unwrap_or_default())
}

fn object(value: Option<&RawValue>) -> Option<&str> {
    value.map(RawValue::get).filter(|text| text.starts_with('{'))
}

fn entries(object: &str) -> Result<impl Iterator<Item = (String, Package<'_>)>, String> {
    let entries: BTreeMap<String, Option<Package>> =
        json(object).map_err(|_| "one of its packages is no object, or has a key twice. Run npm install again")?;
    Ok(entries.into_iter().map(|(key, package)| (key, package.unwrap_or_default())))
}

fn given(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

pub fn read(document: &Members) -> Read {
    let (mut inventory, member) = (Inventory::default(), |key| document.get(key).copied());
    let [name, version] = texts(["name", "version"].map(member));
    inventory.subjects.extend(given(&name).map(|name| Component::package(Npm, name, given(&version))));
    let [listed, nested] = ["packages", "dependencies"].map(member).map(object);
    let packages: BTreeMap<String, Package> = match (listed, member("lockfileVersion").map(RawValue::get), nested) {
        (Some(listed), ..) => entries(listed)?.collect(),
        (None, None | Some("1"), Some(nested)) => by_path("", nested, 0)?.into_iter().collect(),
        (None, Some("1"), None) => BTreeMap::new(),
        _ => return Err("it has no list of packages. Run npm install again".to_owned()),
    };
    let (paths, mut place) = (HashSet::from_iter(packages.keys()), String::new());
    for (path, package) in &packages {
        match path.rsplit_once(FOLDER) {
            // It leads to a workspace, which has an entry of its own.
            _ if package.link.is_some_and(|link| link.get() == "true") => continue,
            None => drop(inventory.roots.insert(path.clone())),
            Some((_, installed_as)) => {
                let [name, version] = texts([package.name, package.version]);
                let (name, version) = (given(&name).unwrap_or(installed_as), given(&version));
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
    for (name, mut package) in entries(nested)? {
        let path = format!("{folder}{FOLDER}{name}");
        if let Some(inner) = object(package.dependencies.take()) {
            all.extend(by_path(&format!("{path}/"), inner, depth + 1)?);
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
