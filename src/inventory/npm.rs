//! `package-lock.json`, versions 1 to 3.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{
    Component, Inventory, Members, Read, json,
    npm_source::{self, alias, is_own_folder, is_place},
};
use crate::model::{Ecosystem::Npm, nvd::lean::Text};

const FOLDER: &str = "node_modules/";
/// Far more than npm makes. Each level of version 1 reads all that is inside it again.
const MAX_DEPTH: usize = 64;
/// No system has a longer path.
const MAX_PATH_BYTES: usize = 4096;

/// Most of the file is what this skips. A value of another type counts as absent.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Package<'a> {
    name: Option<&'a RawValue>,
    version: Option<&'a RawValue>,
    resolved: Option<&'a RawValue>,
    link: Option<&'a RawValue>,
    extraneous: Option<&'a RawValue>,
    dependencies: Option<&'a RawValue>,
    dev_dependencies: Option<&'a RawValue>,
    optional_dependencies: Option<&'a RawValue>,
    peer_dependencies: Option<&'a RawValue>,
    requires: Option<&'a RawValue>,
}

fn names_in(list: Option<&RawValue>) -> impl Iterator<Item = String> + use<> {
    let members = list.and_then(|list| json::<BTreeMap<String, IgnoredAny>>(list.get()).ok());
    members.unwrap_or_default().into_keys()
}

fn is_true(value: Option<&RawValue>) -> bool {
    value.is_some_and(|value| value.get() == "true")
}

impl Package<'_> {
    /// Each name, and whether npm must have installed it. It installs development dependencies only in a workspace.
    fn needs(&self, is_in_workspace: bool) -> impl Iterator<Item = (String, bool)> {
        let optional: HashSet<String> = names_in(self.optional_dependencies).collect();
        let is_installed = !is_true(self.extraneous);
        let lists = [
            (self.dependencies, is_installed),
            (self.requires, is_installed),
            (self.dev_dependencies, is_installed && is_in_workspace),
            (self.optional_dependencies, false),
            (self.peer_dependencies, false),
        ];
        let all = lists
            .into_iter()
            .flat_map(|(list, is_required)| names_in(list).map(move |name| (name, is_required)));
        all.map(move |(name, is_required)| {
            let is_required = is_required && !optional.contains(&name);
            (name, is_required)
        })
    }

    fn component(&self, installed_as: &str) -> Component {
        let [name, version, resolved] = texts([self.name, self.version, self.resolved]);
        let name = given(&name).unwrap_or(installed_as);
        let version = given(&version);
        let (name, version) = version
            .and_then(alias)
            .map_or((name, version), |(name, version)| (name, Some(version)));
        // Version 1 has the place of a package that is not from a registry where the version would be.
        npm_source::component(
            name,
            version,
            version
                .filter(|version| is_place(version))
                .or(given(&resolved)),
        )
    }
}

fn texts<const N: usize>(values: [Option<&RawValue>; N]) -> [Text<'_>; N] {
    values.map(|value| {
        value
            .and_then(|value| json(value.get()).ok())
            .unwrap_or_default()
    })
}

fn object(value: Option<&RawValue>) -> Option<&str> {
    value
        .map(RawValue::get)
        .filter(|text| text.starts_with('{'))
}

fn entries(object: &str) -> Result<impl Iterator<Item = (String, Package<'_>)>, String> {
    let entries: BTreeMap<String, Option<Package>> = json(object).map_err(
        |_| "one of its packages is no object, or has a key twice. Run npm install again",
    )?;
    Ok(entries
        .into_iter()
        .map(|(key, package)| (key, package.unwrap_or_default())))
}

fn given(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

/// For a file under another name than npm's.
pub fn is_lock_file(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Versioned {
        #[serde(rename = "lockfileVersion")]
        _version: IgnoredAny,
    }
    // Bun's file has the same key, and another layout.
    text.contains("\"lockfileVersion\"")
        && json::<Versioned>(text).is_ok()
        && !text.contains("\"workspaces\": {")
}

pub fn read(text: &str) -> Read {
    let document: Members = json(text)?;
    let mut inventory = Inventory::default();
    let [name, version] = texts(["name", "version"].map(|key| document.get(key).copied()));
    inventory
        .subjects
        .extend(given(&name).map(|name| Component::package(Npm, name, given(&version))));
    let packages = by_their_paths(&document)?;
    if packages
        .keys()
        .any(|path| path.len() > MAX_PATH_BYTES || path.matches('/').count() > 3 * MAX_DEPTH)
    {
        return Err("it is nested too deeply".to_owned());
    }
    // For each folder, the paths of the packages that are installed in it, by their names.
    let mut installed: HashMap<&str, HashMap<&str, &str>> = HashMap::default();
    for (path, package) in &packages {
        let [resolved] = texts([package.resolved]);
        let Some((folder, name)) = path.rsplit_once(FOLDER) else {
            add_folder(&mut inventory, path, package);
            continue;
        };
        installed
            .entry(folder.trim_end_matches('/'))
            .or_default()
            .insert(name, path);
        inventory.other_names.insert(name.to_owned());
        match (is_true(package.link), given(&resolved)) {
            // A link leads to a folder of the project, which has an entry of its own.
            (true, Some(folder)) if !packages.contains_key(folder) => {
                inventory.components.push(Component::not_locked(Npm, name))
            }
            (true, _) => {}
            (false, _) => _ = inventory.add(path, package.component(name)),
        }
    }
    for (path, package) in &packages {
        let node = inventory.node(path);
        // As Node.js looks for a package: in each folder on the way up.
        let ends = [path.len()]
            .into_iter()
            .chain(path.rmatch_indices('/').map(|(at, _)| at))
            .chain([0]);
        let in_sight: Vec<_> = ends.filter_map(|end| installed.get(&path[..end])).collect();
        for (name, is_required) in package.needs(!path.contains(FOLDER) && !path.starts_with(".."))
        {
            match in_sight
                .iter()
                .find_map(|packages| packages.get(name.as_str()))
            {
                Some(other) => inventory.needs(node, other),
                None if is_required => inventory.components.push(Component::not_locked(Npm, &name)),
                None => {}
            }
        }
    }
    Ok(inventory)
}

/// For an entry outside `node_modules`: the project or one of its workspaces, unless it was downloaded.
fn add_folder(inventory: &mut Inventory, path: &str, package: &Package) {
    let [resolved] = texts([package.resolved]);
    if given(&resolved).is_some_and(|place| !is_own_folder(place)) {
        inventory.add(
            path,
            package.component(path.rsplit('/').next().unwrap_or(path)),
        );
    } else {
        inventory.add_root(path);
        inventory.member_folders.insert(path.to_owned());
    }
}

fn by_their_paths<'a>(document: &Members<'a>) -> Result<BTreeMap<String, Package<'a>>, String> {
    let [listed, nested] =
        ["packages", "dependencies"].map(|key| object(document.get(key).copied()));
    let mut packages = listed.map(entries).transpose()?.map(BTreeMap::from_iter);
    // Version 2 has both lists, and old releases of npm install from the nested one.
    if let Some(nested) = nested
        && packages
            .as_ref()
            .is_none_or(|packages| !packages.keys().any(|path| path.contains(FOLDER)))
    {
        let is_old = document
            .get("lockfileVersion")
            .is_none_or(|version| version.get() == "1");
        if is_old || packages.is_some() {
            packages
                .get_or_insert_default()
                .extend(by_path("", nested, 0)?);
        }
    }
    // Version 1 has no list at all for a project that needs nothing.
    let needs_nothing = document
        .get("lockfileVersion")
        .is_some_and(|version| version.get() == "1")
        && document
            .values()
            .all(|value| !value.get().starts_with(['{', '[']));
    packages
        .or(needs_nothing.then(BTreeMap::new))
        .ok_or_else(|| "it has no list of packages. Run npm install again".into())
}

/// Version 1 nests what later ones key by path.
fn by_path<'a>(
    folder: &str,
    nested: &'a str,
    depth: usize,
) -> Result<Vec<(String, Package<'a>)>, String> {
    if depth > MAX_DEPTH || folder.len() > MAX_PATH_BYTES {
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
