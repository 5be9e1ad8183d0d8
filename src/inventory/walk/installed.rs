//! Reads the packages that a package manager has installed in a project's folder, as far as no lock
//! file lists them.

use std::{
    io::{self, BufReader},
    path::Path,
};

use foldhash::HashSet;

use super::Walk;
use crate::{
    inventory::{
        Component, InventoryGap, Item,
        installed::{InstalledFile, placed},
        pattern::{name_of, path_below},
        tree::{EntryKind, Tree},
    },
    model::Ecosystem,
};

pub const INSTALLED_FORMAT: &str = "installed packages";

/// Every Python environment has these, whatever the project asks for.
const PYTHON_INSTALLERS: &[&str] = &["pip", "setuptools", "wheel", "distribute"];

impl Walk<'_> {
    /// Reads a `node_modules`, a `site-packages` or one `.dist-info` below the scanned folder `top`,
    /// unless the lock files list every package at its top.
    pub(super) fn read_installed(&mut self, folder: &Path, ecosystem: Ecosystem, top: &Path) {
        let is_locked = |name: &str| self.coverage.lists(name, folder, ecosystem, top);
        let Ok(mut unlocked) = package_names(self.tree, folder, ecosystem) else {
            return self.report_gap(folder, InventoryGap::InstalledPackages);
        };
        unlocked.retain(|name| !is_locked(name));
        if unlocked.is_empty() {
            return;
        }
        let (mut items, described_folders) = read_below(self.tree, folder);
        let found: HashSet<String> = items
            .iter()
            .filter_map(Item::as_component)
            .map(Component::key)
            .collect();
        let is_described = |name: &String| {
            found.contains(&ecosystem.key(name)) || described_folders.contains(name)
        };
        items.retain(|item| match item {
            Item::Component(component) => {
                component.ecosystem() != Some(ecosystem) || !is_locked(&component.name)
            }
            Item::Gap(_) => true,
        });
        if !unlocked.iter().all(is_described) {
            items.push(InventoryGap::InstalledPackages(folder.to_owned()).into());
        }
        self.report_items(folder, INSTALLED_FORMAT, items);
    }
}

/// Reads every file below `folder` that describes a package. It also returns the name under which
/// each such file is installed, which for an alias or a damaged file is no component's.
fn read_below(tree: &dyn Tree, folder: &Path) -> (Vec<Item>, HashSet<String>) {
    let mut items = Vec::new();
    let mut described_folders = HashSet::default();
    let mut unlisted = vec![folder.to_owned()];
    while let Some(parent) = unlisted.pop() {
        let Ok(entries) = tree.list(&parent) else {
            items.push(InventoryGap::InstalledPackages(parent).into());
            continue;
        };
        for entry in entries {
            let path = path_below(Path::new(""), &entry.path);
            let file = InstalledFile::new(&path);
            if entry.kind == EntryKind::Folder {
                unlisted.push(entry.path);
            } else if entry.kind == EntryKind::Other && file.is_wanted() {
                let of_file = match tree.open(&entry.path) {
                    Ok(opened) => file.read(&mut BufReader::new(opened.reader)),
                    Err(error) => vec![file.unreadable(error)],
                };
                items.extend(of_file.into_iter().map(|item| placed(item, &path, None)));
                let of_python = python_package_of(&name_of(&parent));
                described_folders.insert(of_python.unwrap_or(path_below(folder, &parent)));
            } else if entry.kind == EntryKind::Link && leads_below(tree, &entry.path, folder) {
                // pnpm links each package to its real folder, which is read under its own name.
                described_folders.insert(path_below(folder, &entry.path));
            }
        }
    }
    (items, described_folders)
}

fn leads_below(tree: &dyn Tree, link: &Path, folder: &Path) -> bool {
    let real_paths = tree.real_path(link).ok().zip(tree.real_path(folder).ok());
    real_paths.is_some_and(|(target, folder)| {
        target.starts_with(folder) && tree.contains(&target.join("package.json"))
    })
}

/// Returns the packages at the top of a `node_modules` or `site-packages` folder, or the one that a
/// `.dist-info` folder describes.
fn package_names(tree: &dyn Tree, folder: &Path, ecosystem: Ecosystem) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    names.extend(python_package_of(&name_of(folder)));
    for entry in tree.list(folder)? {
        let name = name_of(&entry.path);
        if ecosystem == Ecosystem::PyPi {
            names.extend(python_package_of(&name));
        } else if name.starts_with('@') && entry.kind != EntryKind::Link {
            for scoped in tree.list(&entry.path)? {
                names.push(format!("{name}/{}", name_of(&scoped.path)));
            }
        } else if !name.starts_with('.') && tree.is_folder(&entry.path) {
            names.push(name);
        }
    }
    Ok(names)
}

/// Returns the package that a name such as `PyYAML-5.3.dist-info` stands for, unless it is an
/// installer.
fn python_package_of(name: &str) -> Option<String> {
    let stem = [".dist-info", ".egg-info", ".egg"]
        .iter()
        .find_map(|ending| name.strip_suffix(ending))?;
    let package = stem.split('-').next()?;
    (!PYTHON_INSTALLERS.contains(&package)).then(|| package.to_owned())
}
