//! Reads a root file system that lies in a folder, such as the running host's or a mounted disk.
//!
//! No link is opened. Where one matters, [`Root`] follows it inside the system.

use std::{
    io::{self, BufReader},
    path::Path,
};

use rayon::iter::{IntoParallelIterator, ParallelIterator};

use super::{
    Record, Root, is_wanted_by_name,
    ownership::FileKey,
    record::{DATABASES, UNREAD_DATABASES, is_of_distribution},
    root::{OS_RELEASE_PATHS, resolve},
};
use crate::inventory::{
    InstalledDoubt, Inventory,
    error::ReadError,
    installed::{InstalledFile, may_be_program},
    pattern::{name_of, path_below},
    tree::{EntryKind, FileError, Tree, TreeEntry},
};

/// The kernel makes up what is in these.
const VIRTUAL_FOLDERS: [&str; 4] = ["proc", "sys", "dev", "run"];
/// These hold whole systems, often dozens, and are a gap unless they are empty.
const STORES_OF_SYSTEMS: [&str; 8] = [
    "snap",
    "var/lib/containerd",
    "var/lib/containers",
    "var/lib/docker",
    "var/lib/flatpak",
    "var/lib/lxc",
    "var/lib/machines",
    "var/lib/rancher",
];

/// Returns whether the folder `top`, which has these `entries`, is the root of a system.
pub fn is_root(tree: &dyn Tree, top: &Path, entries: &[TreeEntry]) -> bool {
    let may_lead_to_database =
        |entry: &TreeEntry| matches!(&*name_of(&entry.path), "var" | "usr" | "lib");
    let has = |path: &&str| {
        let link_at = |step: &str| Some(tree.read_link(&top.join(step))?.to_str()?.to_owned());
        resolve(path, link_at).is_some_and(|real_path| tree.contains(&top.join(real_path)))
    };
    let mut databases = DATABASES
        .iter()
        .flat_map(|format| format.paths)
        .chain(&UNREAD_DATABASES);
    // A project may well have an `os-release` for the image that it builds, but no programs beside it.
    let has_programs = || ["bin/sh", "usr/bin/env"].iter().any(has);
    entries.iter().any(may_lead_to_database)
        && (databases.any(has) || OS_RELEASE_PATHS.iter().any(has) && has_programs())
}

/// Lists all that is installed in the system at `top`.
pub fn read(tree: &dyn Tree, top: &Path) -> Result<Inventory, ReadError> {
    let mut root = Root::default();
    let files = list_files(tree, top, &mut root)?;
    let (of_distribution, mut others): (Vec<String>, Vec<String>) =
        (files.into_iter()).partition(|path| is_of_distribution(&InstalledFile::new(path)));
    read_files(tree, top, of_distribution, &mut root);

    // Most programs belong to the distribution, and need not be opened.
    let owned = root.owned_files();
    others.retain(|path| !owned.contains(&FileKey::of_owned(path)));
    read_files(tree, top, others, &mut root);
    root.into_inventory()
}

/// Returns the paths of the files that may say something, and gives `root` the links and the gaps.
fn list_files(tree: &dyn Tree, top: &Path, root: &mut Root) -> Result<Vec<String>, ReadError> {
    let mut files = Vec::new();
    let mut unvisited = tree.list(top).map_err(ReadError::UnlistableFolder)?;
    while let Some(entry) = unvisited.pop() {
        let path = path_below(top, &entry.path);
        let file = InstalledFile::new(&path);
        match entry.kind {
            EntryKind::Link => {
                let written = tree.read_link(&entry.path).unwrap_or_default();
                root.insert(path, Record::Link(written.to_string_lossy().into_owned()));
            }
            EntryKind::Other => {
                if may_be_program(file.name)
                    || is_wanted_by_name(&file)
                    || tree.is_executable(&entry.path)
                {
                    files.push(path);
                }
            }
            EntryKind::Folder if VIRTUAL_FOLDERS.contains(&file.path) || file.name == ".git" => {}
            EntryKind::Folder => {
                let gap = match tree.list(&entry.path) {
                    Ok(entries)
                        if entries.is_empty() || !STORES_OF_SYSTEMS.contains(&file.path) =>
                    {
                        unvisited.extend(entries);
                        continue;
                    }
                    Ok(_) => file.gap(InstalledDoubt::OtherSystem),
                    // A running system removes folders all the time.
                    Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                    Err(error) => file.unreadable(ReadError::UnlistableFolder(error)),
                };
                root.insert(path, Record::Installed(vec![gap]));
            }
        }
    }
    Ok(files)
}

fn read_files(tree: &dyn Tree, top: &Path, paths: Vec<String>, root: &mut Root) {
    let read = |path: String| {
        let file = InstalledFile::new(&path);
        let on_disk = top.join(&path);
        let record = match tree.open(&on_disk) {
            Ok(open) => Record::read(&file, open.size, &mut BufReader::new(open.reader))?,
            Err(FileError::Io(error)) if error.kind() == io::ErrorKind::NotFound => return None,
            Err(error) if is_wanted_by_name(&file) => Record::unreadable(&file, error),
            Err(error @ FileError::Io(_)) if tree.is_executable(&on_disk) => {
                Record::unreadable(&file, error)
            }
            // Files such as `/etc/shadow` are only for the administrator, and are no programs.
            Err(_) => return None,
        };
        Some((path, record))
    };
    let records: Vec<(String, Record)> = paths.into_par_iter().filter_map(read).collect();
    for (path, record) in records {
        root.insert(path, record);
    }
}
