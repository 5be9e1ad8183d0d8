//! The layout that `Cargo.lock`, `poetry.lock` and `uv.lock` share: a TOML list of packages, each
//! with its source and the names of its dependencies.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, de::IgnoredAny};
use toml::Value;

use super::{are_development_groups, is_development_group};
use crate::{
    inventory::{
        self, Component, Inventory, Origin,
        contents::WorkspaceMember,
        error::{FormatError, ReadError},
        limits::{LimitError, MAX_VALUES},
    },
    model::Ecosystem,
};

/// Cargo writes one of these for the public registry, also when it downloads from a mirror.
const CRATES_IO: &[&str] = &[
    "registry+https://github.com/rust-lang/crates.io-index",
    "sparse+https://index.crates.io/",
];
/// The keys under which uv gives the folder of one of the project's own packages.
const UV_FOLDER_KEYS: &[&str] = &["editable", "virtual", "directory"];

#[derive(Debug, thiserror::Error)]
pub enum TomlLockError {
    #[error("it has no list of packages, or is cut short. Make it again")]
    NoPackages,
}

impl FormatError for TomlLockError {}

#[derive(Deserialize)]
pub struct TomlLock {
    #[serde(rename = "package")]
    pub packages: Option<Vec<Package>>,
    pub metadata: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Package {
    name: String,
    version: Option<String>,
    /// Cargo writes a string here, and the others a table.
    source: Option<Value>,
    dependencies: Option<Value>,
    #[serde(default)]
    optional_dependencies: BTreeMap<String, Value>,
    #[serde(default)]
    dev_dependencies: BTreeMap<String, Value>,
    /// Poetry 2 names the groups that need the package.
    #[serde(default)]
    groups: Vec<String>,
    /// Poetry wrote `main` or `dev` here until 1.5.
    category: Option<String>,
}

/// A dependency as a package names it. It has a version only where the name alone would not do.
struct Dependency<'a> {
    name: &'a str,
    version: Option<&'a str>,
    is_for_development: bool,
}

/// An edge between two packages, by their positions in the file.
pub struct PackageEdge {
    pub dependent: usize,
    pub dependency: usize,
    is_for_development: bool,
}

/// What it means if a package depends on one that the file does not list.
#[derive(Clone, Copy, PartialEq)]
pub enum IfUnlisted {
    Refuse,
    Skip,
}

impl TomlLock {
    /// Parses a file. `format` is its name in the message if that fails.
    pub fn parse(text: &str, format: &'static str) -> Result<Self, ReadError> {
        Ok(inventory::toml::parse(text, format)?)
    }

    /// Returns the packages of a format that lists at least the project itself.
    pub fn into_nonempty_packages(self) -> Result<Vec<Package>, TomlLockError> {
        self.packages
            .filter(|packages| !packages.is_empty())
            .ok_or(TomlLockError::NoPackages)
    }
}

impl Package {
    pub fn component(&self, ecosystem: Ecosystem) -> Component {
        let is_for_development =
            are_development_groups(&self.groups) || self.category.as_deref() == Some("dev");
        Component::package(ecosystem, &self.name, self.version.as_deref())
            .for_development_if(is_for_development)
    }

    /// Returns the folder that the package is installed from, if that is one of the project's own.
    pub fn own_folder(&self) -> Option<&str> {
        let source = self.source.as_ref()?;
        let folder = match UV_FOLDER_KEYS.iter().find_map(|key| source.get(key)) {
            Some(folder) => folder,
            None if type_of(source) == Some("directory") => source.get("url")?,
            None => return None,
        };
        Some(
            folder
                .as_str()?
                .trim_start_matches("./")
                .trim_end_matches('/'),
        )
    }

    /// Returns where the package is from, or `None` if it has no source. Python's tools do not tell
    /// another index from a proxy of the public one, so any index counts as the public one.
    pub fn origin(&self) -> Option<Origin> {
        Some(match self.source.as_ref()? {
            Value::String(source) if CRATES_IO.contains(&source.as_str()) => Origin::Registry,
            Value::String(source) if source.starts_with("git+") => Origin::Git,
            Value::String(_) => Origin::OtherRegistry,
            _ if self.own_folder().is_some() => Origin::Own,
            source => match type_of(source) {
                Some("git") => Origin::Git,
                Some("file" | "url") => Origin::Archive,
                Some(_) => Origin::Registry,
                None if source.get("git").is_some() => Origin::Git,
                None if source.get("path").or(source.get("url")).is_some() => Origin::Archive,
                None => Origin::Registry,
            },
        })
    }

    fn dependencies(&self) -> Vec<Dependency<'_>> {
        let ordinary = self
            .dependencies
            .iter()
            .chain(self.optional_dependencies.values());
        let groups = self
            .dev_dependencies
            .iter()
            .map(|(group, list)| (list, is_development_group(group)));
        let mut dependencies = Vec::new();
        for (list, is_for_development) in ordinary.map(|list| (list, false)).chain(groups) {
            match list {
                Value::Table(ranges_by_name) => {
                    for name in ranges_by_name.keys() {
                        let version = None;
                        dependencies.push(Dependency {
                            name,
                            version,
                            is_for_development,
                        });
                    }
                }
                Value::Array(items) => dependencies.extend(
                    items
                        .iter()
                        .filter_map(|item| Dependency::of(item, is_for_development)),
                ),
                _ => {}
            }
        }
        dependencies
    }
}

/// Returns the kind of a source as Poetry writes it.
fn type_of(source: &Value) -> Option<&str> {
    source.get("type")?.as_str()
}

impl<'a> Dependency<'a> {
    /// Reads Cargo's `"name version (source)"`, or uv's table with a name and a version.
    fn of(item: &'a Value, is_for_development: bool) -> Option<Self> {
        if let Some(text) = item.as_str() {
            let mut words = text.split(' ');
            return Some(Self {
                name: words.next()?,
                version: words.next(),
                is_for_development,
            });
        }
        Some(Self {
            name: item.get("name")?.as_str()?,
            version: item.get("version").and_then(Value::as_str),
            is_for_development,
        })
    }
}

/// Finds the packages that each package depends on.
pub fn edges_between(
    packages: &[Package],
    ecosystem: Ecosystem,
    if_unlisted: IfUnlisted,
) -> Result<Vec<PackageEdge>, ReadError> {
    // Each package is found by its name with its version, and by its name alone.
    let mut positions: HashMap<(String, Option<&str>), Vec<usize>> = HashMap::new();
    for (position, package) in packages.iter().enumerate() {
        let key = ecosystem.key(&package.name);
        if let Some(version) = &package.version {
            let with_version = (key.clone(), Some(version.as_str()));
            positions.entry(with_version).or_default().push(position);
        }
        positions.entry((key, None)).or_default().push(position);
    }

    let mut edges = Vec::new();
    for (dependent, package) in packages.iter().enumerate() {
        for Dependency {
            name,
            version,
            is_for_development,
        } in package.dependencies()
        {
            let candidates = match positions.get(&(ecosystem.key(name), version)) {
                Some(candidates) => candidates,
                None if if_unlisted == IfUnlisted::Skip => continue,
                None => return Err(ReadError::MissingPackage),
            };
            for &dependency in candidates {
                edges.push(PackageEdge {
                    dependent,
                    dependency,
                    is_for_development,
                });
            }
            if edges.len() > MAX_VALUES {
                return Err(ReadError::Limit(LimitError::TooMany {
                    limit: MAX_VALUES,
                    what: "dependencies between its packages",
                }));
            }
        }
    }
    Ok(edges)
}

/// Builds the inventory of a file whose packages are known by their positions.
#[derive(Default)]
pub struct InventoryBuilder {
    inventory: Inventory,
}

impl InventoryBuilder {
    pub fn add_package(&mut self, position: usize, component: Component) {
        self.inventory.add(&position.to_string(), component);
    }

    /// Adds the project that the whole file is the lock file of.
    pub fn add_subject(&mut self, position: usize, project: Component) {
        self.inventory.add_root(&position.to_string());
        self.inventory.subjects.push(project);
    }

    /// Adds a project of the workspace.
    pub fn add_member(&mut self, position: usize, project: Component) {
        let node = self.inventory.add_root(&position.to_string());
        self.inventory
            .members
            .push(WorkspaceMember { project, node });
    }

    /// Adds the edges and the packages' own folders, and returns the inventory.
    pub fn finish(self, packages: &[Package], edges: &[PackageEdge]) -> Inventory {
        let mut inventory = self.inventory;
        for folder in packages.iter().filter_map(Package::own_folder) {
            inventory.member_folders.insert(folder.to_owned());
        }
        for edge in edges {
            let dependent = inventory.node(&edge.dependent.to_string());
            inventory.add_project_dependency(
                dependent,
                &edge.dependency.to_string(),
                edge.is_for_development,
            );
        }
        inventory
    }
}
