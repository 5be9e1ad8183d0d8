//! The records of a system's files, and the inventory that follows from them.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::{
    ownership::FileKey,
    record::{DATABASES, Record},
};
use crate::{
    inventory::{
        Component, InstalledDoubt, Inventory, InventoryGap, Item,
        component::ImageLayer,
        error::{FormatError, ReadError},
        installed::{InstalledFile, drop_explained_programs, placed},
        limits::{LimitError, MAX_COMPONENTS},
        tarball::link_target,
    },
    model::{Ecosystem, StatedSystem, UnknownSystem},
};

/// The first of these that a system has counts.
pub(super) const OS_RELEASE_PATHS: [&str; 2] = ["etc/os-release", "usr/lib/os-release"];
/// This is Linux's limit too.
const MAX_LINKS_FOLLOWED: usize = 40;

/// The records of a system, by the paths of their files from its top.
#[derive(Default)]
pub struct Root {
    files: BTreeMap<String, RootFile>,
    /// For each name and version that a package database lists, the layer that installed it.
    layers_of_packages: HashMap<(String, Option<String>), usize>,
    /// The layers that have been applied, the lowest first.
    layers: Vec<ImageLayer>,
}

struct RootFile {
    record: Arc<Record>,
    /// The position of its layer.
    layer: usize,
    /// Whether it has replaced a file with other packages, as `npm install --global npm` does with
    /// a distribution's.
    has_replaced: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct DatabaseError(String);

impl FormatError for DatabaseError {}

/// Follows the links on the way to `path`, with `link_at` saying what each has written in it. No link
/// leads out of the system. Returns `None` if they form a circle.
pub(super) fn resolve(path: &str, link_at: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS_FOLLOWED {
        let mut ends = path
            .match_indices('/')
            .map(|(slash, _)| slash)
            .chain([path.len()]);
        let Some((end, written)) = ends.find_map(|end| Some((end, link_at(&path[..end])?))) else {
            return Some(path);
        };
        let target = link_target(&path[..end], &written) + &path[end..];
        path = target.trim_start_matches('/').to_owned();
    }
    None
}

fn name_and_version(component: &Component) -> (String, Option<String>) {
    (component.name.clone(), component.version.clone())
}

fn components_of(record: &Record) -> impl Iterator<Item = &Component> {
    record.items().iter().filter_map(Item::as_component)
}

impl Root {
    /// Adds a file of a system that has no layers.
    pub fn insert(&mut self, path: String, record: Record) {
        let file = RootFile {
            record: Arc::new(record),
            layer: 0,
            has_replaced: false,
        };
        self.files.insert(path, file);
    }

    /// Puts a layer with these `records` on top. `hides` says which paths it removes or replaces.
    pub fn apply_layer(
        &mut self,
        layer: Option<ImageLayer>,
        records: &BTreeMap<String, Arc<Record>>,
        hides: impl Fn(&str) -> bool,
    ) {
        let position = self.layers.len();
        self.layers.extend(layer);
        let mut added = Vec::new();
        for (path, record) in records {
            let mut file = RootFile {
                record: record.clone(),
                layer: position,
                has_replaced: false,
            };
            // A layer that only changes a file's owner has not installed anything.
            if let Some(lower) = self.files.get(path) {
                file.has_replaced = true;
                if components_of(&lower.record).eq(components_of(record)) {
                    file.layer = lower.layer;
                    file.has_replaced = lower.has_replaced;
                }
            }
            added.push((path.clone(), file));
        }
        self.files.retain(|path, _| !hides(path));
        self.files.extend(added);

        let databases = self
            .files
            .values()
            .filter(|file| matches!(*file.record, Record::Database(_)));
        let packages = databases
            .flat_map(|file| components_of(&file.record))
            .map(name_and_version);
        let layer_of = |package| self.layers_of_packages.get(package).copied();
        let listed: Vec<_> = packages.collect();
        let layers = listed
            .iter()
            .map(|package| (package.clone(), layer_of(package).unwrap_or(position)));
        self.layers_of_packages = layers.collect();
    }

    fn real_path(&self, path: &str) -> Option<String> {
        resolve(path, |step| match &*self.files.get(step)?.record {
            Record::Link(written) => Some(written.clone()),
            _ => None,
        })
    }

    /// Returns the system that its `os-release` names, or `None` if it has none.
    fn stated_system(&self) -> Option<&StatedSystem> {
        OS_RELEASE_PATHS.iter().find_map(|path| {
            match &*self.files.get(&self.real_path(path)?)?.record {
                Record::OsRelease(system) => Some(system),
                _ => None,
            }
        })
    }

    /// Returns the files at a database's usual path, or in its usual folder.
    fn databases_at(&self, usual: &str) -> Vec<(&String, &RootFile)> {
        let Some(path) = self.real_path(usual) else {
            return Vec::new();
        };
        let is_there =
            |found: &String| *found == path || usual.ends_with('/') && found.starts_with(&path);
        let files = self
            .files
            .range(path.clone()..)
            .take_while(|(found, _)| is_there(found));
        files
            .filter(|(_, file)| matches!(*file.record, Record::Database(_)))
            .collect()
    }

    /// Returns the packages and gaps of the system's own databases.
    fn distribution_items(&self) -> Result<Vec<Item>, ReadError> {
        let system = self
            .stated_system()
            .unwrap_or(&Err(UnknownSystem::NotStated));
        let mut items = Vec::new();
        for format in &DATABASES {
            let mut found = format.paths.iter().map(|usual| self.databases_at(usual));
            for (path, file) in found.find(|files| !files.is_empty()).unwrap_or_default() {
                if let Record::Database(Err(cause)) = &*file.record {
                    return Err(ReadError::from(DatabaseError(cause.clone())).in_part(path));
                }
                for mut item in file.record.items().iter().cloned() {
                    let mut layer = file.layer;
                    if let Item::Component(component) = &mut item
                        && let package_key = name_and_version(component)
                        && let Some(package) = &mut component.system_package
                    {
                        package.set_system(system);
                        package.states_epoch = true;
                        layer = self
                            .layers_of_packages
                            .get(&package_key)
                            .copied()
                            .unwrap_or(layer);
                    }
                    items.push(placed(item, path, self.layers.get(layer)));
                }
            }
        }
        Ok(items)
    }

    /// Returns the files of the packages that the distribution's advisories judge.
    pub(super) fn owned_files(&self) -> HashSet<FileKey> {
        let items = self.distribution_items().unwrap_or_default();
        let is_judged = |component: &&Component| {
            let package = component.system_package.as_ref();
            component.system().is_some() && package.is_some_and(|package| !package.is_third_party())
        };
        let judged = items
            .iter()
            .filter_map(Item::as_component)
            .filter(is_judged);
        let names: HashSet<&String> = judged.map(|component| &component.name).collect();
        let lists = self.files.values().flat_map(|file| match &*file.record {
            Record::Database(Ok(database)) => &database.files[..],
            Record::FileList(list) => std::slice::from_ref(list),
            _ => &[],
        });
        let lists = lists.filter(|list| names.contains(&list.package));
        lists.flat_map(|list| list.files.iter().copied()).collect()
    }

    /// Returns what is installed beside the distribution's packages.
    fn other_items(&self) -> Vec<Item> {
        let owned = self.owned_files();
        let usual_paths = DATABASES.iter().flat_map(|format| format.paths);
        let own_databases: HashSet<&String> = usual_paths
            .flat_map(|usual| self.databases_at(usual))
            .map(|(path, _)| path)
            .collect();
        let mut items = Vec::new();
        let mut lock_files = Vec::new();
        for (path, file) in &self.files {
            if !file.has_replaced && owned.contains(&FileKey::of_owned(path)) {
                continue;
            }
            let layer = self.layers.get(file.layer);
            let of_file = file
                .record
                .items()
                .iter()
                .map(move |item| placed(item.clone(), path, layer));
            match &*file.record {
                Record::Installed(_) => items.extend(of_file),
                Record::LockFile(ecosystem, _) => lock_files.push((path, *ecosystem, of_file)),
                Record::Database(Ok(_)) if !own_databases.contains(path) => {
                    items.push(InventoryGap::installed(path, InstalledDoubt::OtherSystem).into());
                }
                _ => {}
            }
        }
        drop_explained_programs(&mut items);

        let components = items.iter().filter_map(Item::as_component);
        let places = components.filter_map(|component| {
            let ecosystem = component.ecosystem()?;
            Some((
                ecosystem,
                scope_of(ecosystem, &component.place.as_ref()?.path).to_owned(),
            ))
        });
        let installed_in: HashSet<(Ecosystem, String)> = places.collect();
        for (path, ecosystem, of_file) in lock_files {
            let beside = format!("{}/node_modules/", InstalledFile::new(path).folder);
            if !installed_in.contains(&(ecosystem, scope_of(ecosystem, &beside).to_owned())) {
                items.extend(of_file);
            }
        }
        items
    }

    /// Lists all that is installed. Fails if one of the system's own package databases is damaged.
    pub fn into_inventory(self) -> Result<Inventory, ReadError> {
        let mut items = self.distribution_items()?;
        let is_native = |component: &Component| match self.stated_system() {
            Some(Ok(_)) => component.system().is_some(),
            _ => true,
        };
        let has_packages = items.iter().filter_map(Item::as_component).any(is_native);
        if !has_packages && self.stated_system().is_some() {
            items.push(InventoryGap::installed("/", InstalledDoubt::NoPackageDatabase).into());
        }
        items.extend(self.other_items());
        if items.is_empty() {
            items.push(InventoryGap::installed("/", InstalledDoubt::NothingFound).into());
        }
        if items.len() > MAX_COMPONENTS {
            return Err(ReadError::Limit(LimitError::TooMany {
                limit: MAX_COMPONENTS,
                what: "components",
            }));
        }
        Ok(Inventory {
            items,
            ..Inventory::default()
        })
    }
}

/// Returns the folder for whose lock file a package at `path` stands. npm installs beside the lock
/// file, and the others anywhere.
fn scope_of(ecosystem: Ecosystem, path: &str) -> &str {
    match ecosystem {
        Ecosystem::Npm => path
            .split("node_modules/")
            .next()
            .unwrap_or(path)
            .trim_matches('/'),
        _ => "",
    }
}
