//! Reads `package-lock.json`, versions 1 to 3.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{
    Extractor, Lists, LockFile, Reads, Sniff,
    npm_source::{self, Descriptor, is_own_folder, is_source},
};
use crate::{
    inventory::{
        Component, Inventory,
        error::{FormatError, ReadError},
        json::{self, non_blank},
        limits::Syntax,
        manifests,
        neighbours::Neighbours,
    },
    model::{Ecosystem, nvd::lean::Text},
};

const NAME: &str = "package-lock.json";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Npm),
        lists: Lists::Resolved,
        file_names: &[NAME, "npm-shrinkwrap.json"],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Json,
        may_be_empty: false,
        manifests: manifests::node::MANIFESTS,
        read,
        upgrade: None,
    }),
};

const NODE_MODULES: &str = "node_modules/";
/// This is far deeper than npm nests. Each level of version 1 parses all that is inside it again.
const MAX_DEPTH: usize = 64;
/// No system has a longer path.
const MAX_PATH_BYTES: usize = 4096;

#[derive(Debug, thiserror::Error)]
enum NpmError {
    #[error("one of its packages is no object, or has a key twice. Run npm install again")]
    InvalidPackage,
    #[error("it is nested too deeply")]
    TooDeep,
    #[error("it has no list of packages. Run npm install again")]
    NoPackages,
}

impl FormatError for NpmError {}

/// The members of the file's outermost object, with their values not yet parsed.
type Document<'a> = BTreeMap<String, &'a RawValue>;
/// The packages by the paths that they are installed at. The project's path is empty.
type Packages<'a> = BTreeMap<String, Package<'a>>;
/// For each folder, the paths of the packages in its `node_modules`, by their names.
type Installed<'a> = HashMap<&'a str, HashMap<&'a str, &'a str>>;

/// The fields of an entry that are used, which are a small part of the file. They are parsed on
/// demand, and a value of an unexpected type counts as absent.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Package<'a> {
    name: Option<&'a RawValue>,
    version: Option<&'a RawValue>,
    resolved: Option<&'a RawValue>,
    link: Option<&'a RawValue>,
    dev: Option<&'a RawValue>,
    extraneous: Option<&'a RawValue>,
    dependencies: Option<&'a RawValue>,
    dev_dependencies: Option<&'a RawValue>,
    optional_dependencies: Option<&'a RawValue>,
    peer_dependencies: Option<&'a RawValue>,
    requires: Option<&'a RawValue>,
}

struct Dependency {
    name: String,
    /// Whether npm must have installed it.
    is_required: bool,
}

fn sniff(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Versioned {
        #[serde(rename = "lockfileVersion")]
        _version: IgnoredAny,
    }
    // Bun's file has the same key, but another layout, with an object of workspaces.
    text.contains("\"lockfileVersion\"")
        && json::parse::<Versioned>(text).is_ok()
        && !text.contains("\"workspaces\": {")
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let document: Document = json::parse(text)?;
    let mut inventory = Inventory::default();
    let name = string_in(document.get("name").copied());
    let version = string_in(document.get("version").copied());
    if let Some(name) = non_blank(&name) {
        let project = Component::package(Ecosystem::Npm, name, non_blank(&version));
        inventory.subjects.push(project);
    }

    let packages = packages_of(&document)?;
    let is_too_deep =
        |path: &String| path.len() > MAX_PATH_BYTES || path.matches('/').count() > 3 * MAX_DEPTH;
    if packages.keys().any(is_too_deep) {
        return Err(NpmError::TooDeep.into());
    }
    let installed = add_packages(&mut inventory, &packages);
    for (path, package) in &packages {
        add_dependencies(&mut inventory, path, package, &installed);
    }
    Ok(inventory)
}

/// Adds every entry to the inventory, and returns where each package is installed.
fn add_packages<'a>(inventory: &mut Inventory, packages: &'a Packages) -> Installed<'a> {
    let mut installed = Installed::default();
    for (path, package) in packages {
        let Some((folder, name)) = path.rsplit_once(NODE_MODULES) else {
            add_folder(inventory, path, package);
            continue;
        };
        let folder = folder.trim_end_matches('/');
        installed.entry(folder).or_default().insert(name, path);
        inventory.other_names.insert(name.to_owned());
        if !is_true(package.link) {
            inventory.add(path, package.component(name));
            continue;
        }
        // A link leads to a folder of the project, which has an entry of its own.
        let target = string_in(package.resolved);
        if non_blank(&target).is_some_and(|target| !packages.contains_key(target)) {
            inventory.push(Component::not_locked(Ecosystem::Npm, name));
        }
    }
    installed
}

/// Adds an entry outside `node_modules`, which is the project or one of its workspaces unless it
/// was downloaded.
fn add_folder(inventory: &mut Inventory, path: &str, package: &Package) {
    let source = string_in(package.resolved);
    if non_blank(&source).is_some_and(|source| !is_own_folder(source)) {
        let folder_name = path.rsplit('/').next().unwrap_or(path);
        inventory.add(path, package.component(folder_name));
    } else {
        inventory.add_root(path);
        inventory.member_folders.insert(path.to_owned());
    }
}

/// Finds the dependencies of the package at `path` as Node.js does: in each folder on the way up.
fn add_dependencies(
    inventory: &mut Inventory,
    path: &str,
    package: &Package,
    installed: &Installed,
) {
    let node = inventory.node(path);
    let mut searched = Vec::new();
    searched.extend(installed.get(path));
    for (end, _) in path.rmatch_indices('/') {
        searched.extend(installed.get(&path[..end]));
    }
    searched.extend(installed.get(""));

    for Dependency { name, is_required } in package.dependencies(path) {
        match searched.iter().find_map(|paths| paths.get(name.as_str())) {
            Some(found) => inventory.add_dependency(node, found),
            None if is_required => inventory.push(Component::not_locked(Ecosystem::Npm, &name)),
            None => {}
        }
    }
}

impl Package<'_> {
    /// Returns the dependencies of this package, which is installed at `path`.
    fn dependencies(&self, path: &str) -> impl Iterator<Item = Dependency> {
        let is_installed = !is_true(self.extraneous);
        // npm installs the development dependencies only for the projects of the workspace.
        let is_in_workspace = !path.contains(NODE_MODULES) && !path.starts_with("..");
        let optional: HashSet<String> = keys_of(self.optional_dependencies).collect();
        let lists = [
            (self.dependencies, is_installed),
            (self.requires, is_installed),
            (self.dev_dependencies, is_installed && is_in_workspace),
            (self.optional_dependencies, false),
            (self.peer_dependencies, false),
        ];
        lists
            .into_iter()
            .flat_map(|(list, is_required)| keys_of(list).map(move |name| (name, is_required)))
            .map(move |(name, is_required)| Dependency {
                is_required: is_required && !optional.contains(&name),
                name,
            })
    }

    /// Returns the package that is installed in a folder called `installed_as`.
    fn component(&self, installed_as: &str) -> Component {
        let written_name = string_in(self.name);
        let written_version = string_in(self.version);
        let resolved = string_in(self.resolved);

        let mut name = non_blank(&written_name).unwrap_or(installed_as);
        let mut version = non_blank(&written_version);
        if let Some(real) = version.and_then(Descriptor::of_alias) {
            name = real.name;
            version = Some(real.range);
        }
        // Version 1 has the source of a package that is not from a registry in the version's place.
        let source = version
            .filter(|version| is_source(version))
            .or(non_blank(&resolved));
        npm_source::component(Some(name), version, source).for_development_if(is_true(self.dev))
    }
}

/// Returns the string that a value is, and an empty one for any other value.
fn string_in(value: Option<&RawValue>) -> Text<'_> {
    value
        .and_then(|value| json::parse(value.get()).ok())
        .unwrap_or_default()
}

/// Returns the keys of an object in sorted order, and none for any other value.
fn keys_of(value: Option<&RawValue>) -> impl Iterator<Item = String> + use<> {
    let members: Option<BTreeMap<String, IgnoredAny>> =
        value.and_then(|value| json::parse(value.get()).ok());
    members.unwrap_or_default().into_keys()
}

fn is_true(value: Option<&RawValue>) -> bool {
    value.is_some_and(|value| value.get() == "true")
}

/// Returns the JSON text of a value if it is an object.
fn object_in(value: Option<&RawValue>) -> Option<&str> {
    value
        .map(RawValue::get)
        .filter(|text| text.starts_with('{'))
}

/// Parses an object whose values are packages.
fn entries_of(object: &str) -> Result<impl Iterator<Item = (String, Package<'_>)>, NpmError> {
    let entries: BTreeMap<String, Option<Package>> =
        json::parse(object).map_err(|_| NpmError::InvalidPackage)?;
    Ok(entries
        .into_iter()
        .map(|(key, package)| (key, package.unwrap_or_default())))
}

/// Returns the packages of a file of any version. Version 1 nests them under `dependencies`,
/// version 3 lists them by path under `packages`, and version 2 does both.
fn packages_of<'a>(document: &Document<'a>) -> Result<Packages<'a>, NpmError> {
    let version = document.get("lockfileVersion").map(|version| version.get());
    let nested = object_in(document.get("dependencies").copied());
    let mut packages = Packages::new();

    if let Some(by_path) = object_in(document.get("packages").copied()) {
        packages = entries_of(by_path)?.collect();
        // Old releases of npm install from the nested list, so it counts if the other one is bare.
        if let Some(nested) = nested
            && !packages.keys().any(|path| path.contains(NODE_MODULES))
        {
            add_nested(&mut packages, "", nested, 0)?;
        }
        return Ok(packages);
    }
    if let Some(nested) = nested
        && matches!(version, None | Some("1"))
    {
        add_nested(&mut packages, "", nested, 0)?;
        return Ok(packages);
    }
    // Version 1 has no list at all for a project that needs nothing.
    let has_any_list = document
        .values()
        .any(|value| value.get().starts_with(['{', '[']));
    if version == Some("1") && !has_any_list {
        return Ok(packages);
    }
    Err(NpmError::NoPackages)
}

/// Adds the packages of version 1's object `nested` under their paths. `folder` is the path, with a
/// closing slash, of the package that they are nested in, and is empty at `depth` 0.
fn add_nested<'a>(
    packages: &mut Packages<'a>,
    folder: &str,
    nested: &'a str,
    depth: usize,
) -> Result<(), NpmError> {
    if depth > MAX_DEPTH || folder.len() > MAX_PATH_BYTES {
        return Err(NpmError::TooDeep);
    }
    for (name, mut package) in entries_of(nested)? {
        let path = format!("{folder}{NODE_MODULES}{name}");
        if let Some(inner) = object_in(package.dependencies.take()) {
            add_nested(packages, &format!("{path}/"), inner, depth + 1)?;
        }
        packages.insert(path, package);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn packages_by_path_are_resolved_as_node_does() {
        let lock = r#"{"lockfileVersion": 3, "packages": {
            "": {
                "dependencies": {"top": "2", "ours": "*", "lost": "1"},
                "optionalDependencies": {"native": "1"}
            },
            "libs/ours": {"version": "0.1.0"},
            "node_modules/ours": {"link": true, "resolved": "libs/ours"},
            "node_modules/other-name": {"name": "leaf", "version": "2.0.0"},
            "node_modules/top": {"version": "2.0.0", "dependencies": {"leaf": "1"}},
            "node_modules/top/node_modules/leaf": {"version": "1.0.0"}
        }}"#;
        let packages = ["leaf 2.0.0", "top 2.0.0", "leaf 1.0.0", "lost NotLocked"];
        check("package-lock.json", lock, &packages);
        check_direct("npm-shrinkwrap.json", lock, &["top 2.0.0"]);
        check_sniffed(lock, "package-lock.json");
    }

    #[test]
    fn version_1_is_read_from_its_nested_lists() {
        let lock = r#"{"lockfileVersion": 1, "dependencies": {
            "alias": {"version": "npm:real@3.0.0"},
            "fork": {"version": "git+ssh://git.example/fork.git#0a1b"},
            "top": {"version": "2.0.0", "dependencies": {"leaf": {"version": "1.0.0"}}}
        }}"#;
        let packages = ["real 3.0.0", "fork Git", "top 2.0.0", "leaf 1.0.0"];
        check("package-lock.json", lock, &packages);
        check("package-lock.json", r#"{"lockfileVersion": 1}"#, &[]);
    }

    #[test]
    fn a_file_that_may_have_lost_packages_is_refused() {
        for (text, message) in [
            (r#"{"lockfileVersion": 3}"#, "it has no list of packages"),
            (r#"{"packages": {"node_modules/a": 1}}"#, "is no object"),
            (r#"{"packages": {"#, "its JSON is cut short"),
        ] {
            check_refused("package-lock.json", text, message);
        }
    }
}
