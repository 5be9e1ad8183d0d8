//! The inputs of a walk that are software itself, and no list of it: systems, images, jars and programs.

use std::{
    io::{BufReader, Read},
    path::{Path, PathBuf},
};

use super::{Outcome, Walk};
use crate::inventory::{
    Inventory, Item,
    error::ReadError,
    image::{self, LAYOUT_MARK, ReadImage, SYSTEM_FORMAT},
    installed::{InstalledFile, is_program, may_be_program, placed},
    neighbours::Neighbours,
    pattern::{name_of, path_below},
    system::{self, is_package_database},
    tree::{EntryKind, OpenFile, TreeEntry},
};

pub const APPLICATION_FORMAT: &str = "application";

fn with_slashes(path: &Path) -> String {
    path_below(Path::new(""), path)
}

/// Returns whether a file that starts with these bytes is something else than a lock file or an SBOM.
pub(super) fn is_no_list(file: &Path, start: &[u8]) -> bool {
    let path = with_slashes(file);
    image::is_archive(start)
        || is_program(start) && start.contains(&0)
        || InstalledFile::new(&path).is_application()
        || is_package_database(&path)
}

impl Walk<'_> {
    /// Reads a file that the user has named and for which [`is_no_list`] holds. `opened` is the rest of
    /// it after `start`.
    pub(super) fn read_software(
        &mut self,
        file: &Path,
        real_path: &Path,
        start: &[u8],
        opened: OpenFile,
    ) -> Result<(), ReadError> {
        let path = with_slashes(file);
        if image::is_archive(start) {
            let images = image::read_archive(self.tree, real_path, start, opened, self.platform)?;
            self.report_images(file, images);
        } else if is_package_database(&path) {
            return Err(ReadError::PackageDatabase);
        } else {
            let mut content = BufReader::new(start.chain(opened.reader));
            let items = InstalledFile::new(&path).try_read(&mut content)?;
            if items.is_empty() {
                return Err(ReadError::ListsNothing);
            }
            let items = items.into_iter().map(|item| placed(item, &path, None));
            self.report_items(file, APPLICATION_FORMAT, items.collect());
        }
        Ok(())
    }

    /// Reads a folder with these `entries` if it is a root file system or an OCI layout. Returns whether
    /// that has accounted for all that is in it.
    pub(super) fn read_if_system_or_layout(
        &mut self,
        folder: &Path,
        entries: &[TreeEntry],
    ) -> bool {
        let has = |name: &str| entries.iter().any(|entry| entry.path.ends_with(name));
        if has(LAYOUT_MARK) {
            match image::read_layout(self.tree, folder, self.platform) {
                Ok(images) => self.report_images(folder, images),
                Err(error) => self.report(folder, Outcome::Failed(error)),
            }
        } else if system::folder::is_root(self.tree, folder, entries) {
            let inventory = system::folder::read(self.tree, folder);
            self.report_inventory(folder, SYSTEM_FORMAT, inventory);
        } else {
            return false;
        }
        // No commit may take a repository's lock files out of a scan by making it look like either.
        !has(".git") && !has(".gitignore")
    }

    /// Reads a file of a scanned folder if it is a jar, a program or the like, and returns whether it
    /// is. `holds_dependencies` says that its name alone would make it a gap.
    pub(super) fn read_if_application(
        &mut self,
        entry: &TreeEntry,
        holds_dependencies: bool,
    ) -> bool {
        let path = with_slashes(&entry.path);
        let file = InstalledFile::new(&path);
        // The jars of build tools' wrappers are the only ones that have no role.
        let is_wrapper = !holds_dependencies && file.name.ends_with(".jar");
        let is_wanted = file.is_application() && !is_wrapper
            || !holds_dependencies && !file.is_wanted() && may_be_program(file.name);
        let real_path = match entry.kind {
            _ if !is_wanted => None,
            EntryKind::Link => self.tree.resolve(&entry.path).ok().flatten(),
            _ => Some(entry.path.clone()),
        };
        let Some(Ok(opened)) = real_path.map(|real_path| self.tree.open(&real_path)) else {
            return false;
        };
        let items = file.read(&mut BufReader::new(opened.reader));
        let items: Vec<Item> = items
            .into_iter()
            .map(|item| placed(item, &path, None))
            .collect();
        if items.is_empty() {
            return holds_dependencies;
        }
        self.report_items(&entry.path, APPLICATION_FORMAT, items);
        true
    }

    /// Reports what was found in a file or a folder. With only gaps, it counts as not read.
    pub(super) fn report_items(&mut self, path: &Path, format: &'static str, items: Vec<Item>) {
        if items.iter().all(|item| matches!(item, Item::Gap(_))) {
            return self.report(path, Outcome::Unread(items));
        }
        let inventory = Inventory {
            items,
            ..Inventory::default()
        };
        self.report_inventory(path, format, Ok(inventory));
    }

    fn report_images(&mut self, path: &Path, images: Vec<ReadImage>) {
        for (
            number,
            ReadImage {
                name,
                format,
                inventory,
            },
        ) in (1..).zip(images)
        {
            let labelled = |label: &str| PathBuf::from(format!("{} ({label})", path.display()));
            let path = match name {
                Some(name) if self.reported.contains(&labelled(&name)) => {
                    labelled(&format!("{name}, image {number}"))
                }
                Some(name) => labelled(&name),
                None => path.to_owned(),
            };
            self.report_inventory(&path, format, inventory);
        }
    }

    fn report_inventory(
        &mut self,
        path: &Path,
        format: &'static str,
        inventory: Result<Inventory, ReadError>,
    ) {
        let outcome = inventory.map_or_else(Outcome::Failed, |inventory| Outcome::Read {
            format,
            inventory: Box::new(inventory),
            location: format!(
                "{}/{}",
                Neighbours::of(path, self.tree).location(),
                name_of(path)
            ),
        });
        self.report(path, outcome);
    }
}
