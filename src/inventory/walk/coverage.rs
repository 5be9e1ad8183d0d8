//! Decides whether the lock files that were read account for a manifest or for installed packages.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::has_any_beside;
use crate::{
    inventory::{
        Component, Inventory, Item, Origin,
        detection::{Extracted, extract},
        manifests::{ManifestRule, Requested, python::is_pip_compile_input},
        neighbours::Neighbours,
        pattern::{FileName, folder_of, name_of, path_below},
        tree::Tree,
    },
    model::Ecosystem,
};

/// What all the lock files that have been read account for.
#[derive(Default)]
pub struct LockCoverage {
    by_folder: HashMap<(PathBuf, Ecosystem), Locked>,
}

/// What the lock files of one ecosystem in one folder account for.
#[derive(Default)]
struct Locked {
    /// Whether the files mention anything at all, even a gap.
    has_entries: bool,
    package_keys: HashSet<String>,
    member_folders: HashSet<String>,
    /// The names of the packages that are installed from the project's own folders.
    own_names: HashSet<String>,
    /// The versions of each of Maven's packages.
    maven_versions: HashMap<String, HashSet<String>>,
}

impl Locked {
    fn lists(&self, ecosystem: Ecosystem, name: &str) -> bool {
        self.package_keys.contains(&ecosystem.key(name))
    }
}

impl LockCoverage {
    /// Records a lock file of `ecosystem` that was read in `folder`.
    pub fn add(&mut self, folder: &Path, ecosystem: Ecosystem, inventory: &Inventory) {
        let locked = self
            .by_folder
            .entry((folder.to_owned(), ecosystem))
            .or_default();
        let members = inventory.members.iter().map(|member| &member.project);
        for component in inventory
            .components()
            .chain(members)
            .chain(&inventory.subjects)
        {
            locked.package_keys.insert(component.key());
        }
        for name in &inventory.other_names {
            locked.package_keys.insert(ecosystem.key(name));
        }
        for component in inventory.components() {
            if ecosystem == Ecosystem::Maven {
                let versions = locked.maven_versions.entry(component.key()).or_default();
                versions.extend(component.version.clone());
            }
            if matches!(component.origin, Origin::Own | Origin::Copy) {
                locked.own_names.insert(component.label().into_owned());
            }
        }
        locked
            .member_folders
            .extend(inventory.member_folders.iter().cloned());
        locked.has_entries |= !locked.package_keys.is_empty()
            || !inventory.items.is_empty()
            || inventory.installs_nameless_folder;
    }

    /// Returns whether a package that is installed in `folder` is in a lock file between there and the
    /// scanned folder `top`.
    pub fn lists(&self, name: &str, folder: &Path, ecosystem: Ecosystem, top: &Path) -> bool {
        let locks = self.locks_above(folder, ecosystem, top);
        locks
            .iter()
            .any(|(_, locked)| locked.lists(ecosystem, name))
    }

    /// Returns what is unknown about the manifest `file` below the scanned folder `top`: the
    /// packages that its lock file lacks. Returns `None` if nothing accounts for it.
    pub fn gaps_of_manifest(
        &self,
        tree: &dyn Tree,
        file: &Path,
        rule: &ManifestRule,
        top: &Path,
    ) -> Option<Vec<Item>> {
        let requested = read_manifest(tree, file, rule).unwrap_or_default();
        if requested.is_empty {
            return Some(Vec::new());
        }
        let own_folder = folder_of(file);
        let has_stand_in = has_any_beside(tree, file, &rule.stand_ins)
            || is_pip_compile_input(file) && tree.contains(&file.with_extension("txt"));

        if let Some(ecosystem) = rule.ecosystem {
            for (folder, locked) in self.locks_above(file, ecosystem, top) {
                let is_in_workspace = has_stand_in && folder == own_folder
                    || locked
                        .member_folders
                        .contains(&path_below(folder, own_folder));
                let is_local_dependency = requested
                    .project_name
                    .as_ref()
                    .is_some_and(|name| locked.own_names.contains(name));
                if !is_in_workspace && !is_local_dependency {
                    continue;
                }
                let mut required = requested.required;
                if is_in_workspace {
                    required.extend(requested.for_development);
                }
                // The manifest asks for something unknown, which an empty lock file cannot have.
                if required.is_empty() && !locked.has_entries {
                    return None;
                }
                required.retain(|name| !locked.lists(ecosystem, name));
                let not_locked = |name: &String| Component::not_locked(ecosystem, name).into();
                return Some(required.iter().map(not_locked).collect());
            }
        }
        // A stand-in that has failed or is not read is reported by itself.
        has_stand_in.then(Vec::new)
    }

    /// Returns whether the nearest list of Maven's has a package only in other versions than the POM `file`
    /// gives it. Maven never reads a tree that it has written, so nothing keeps that up to date.
    pub fn is_behind_pom(&self, tree: &dyn Tree, file: &Path, top: &Path) -> bool {
        let mut neighbours = Neighbours::of(file, tree);
        neighbours.are_scanned_too = true;
        let text = neighbours
            .text_of(Path::new(&name_of(file)))
            .unwrap_or_default();
        let Ok(Extracted { inventory, .. }) =
            extract(&FileName::of(file), text.into(), &mut neighbours)
        else {
            return true;
        };
        let pinned = inventory.components().filter(|component| {
            component.origin == Origin::Registry && component.how_to_pin.is_none()
        });
        let asked =
            pinned.filter_map(|component| Some((component.key(), component.version.as_ref()?)));
        let locks = self.locks_above(file, Ecosystem::Maven, top);
        asked.into_group_map().iter().any(|(key, versions)| {
            let listed = locks
                .iter()
                .find_map(|(_, locked)| locked.maven_versions.get(key));
            listed.is_some_and(|listed| !versions.iter().any(|version| listed.contains(*version)))
        })
    }

    /// Returns whether a lock file of `ecosystem` has been read in `folder` or below it.
    pub fn has_locks_below(&self, folder: &Path, ecosystem: Option<Ecosystem>) -> bool {
        let mut locks = self.by_folder.keys();
        locks.any(|(locked_in, locked)| Some(*locked) == ecosystem && locked_in.starts_with(folder))
    }

    /// Returns the folders from that of `path` up to `top` that have lock files of `ecosystem`,
    /// nearest first, each with what those account for.
    fn locks_above<'a>(
        &'a self,
        path: &'a Path,
        ecosystem: Ecosystem,
        top: &Path,
    ) -> Vec<(&'a Path, &'a Locked)> {
        let mut locks = Vec::new();
        for folder in path.ancestors().skip(1) {
            if !folder.starts_with(top) {
                break;
            }
            if let Some(locked) = self.by_folder.get(&(folder.to_owned(), ecosystem)) {
                locks.push((folder, locked));
            }
        }
        locks
    }
}

/// Returns what a manifest asks for, or `None` if it cannot be read or is not understood.
fn read_manifest(tree: &dyn Tree, file: &Path, rule: &ManifestRule) -> Option<Requested> {
    let parse = rule.manifest.parse?;
    let real_path = tree.resolve(file).ok()??;
    parse(&tree.read_small_text(&real_path).ok()?)
}
