//! A tree whose files are in memory.

use std::{
    collections::BTreeMap,
    io,
    path::{Component, Path, PathBuf},
};

use super::{EntryKind, FileError, OpenFile, Tree, TreeEntry};
use crate::inventory::pattern::without_dots;

/// Files under relative paths. It has no links and no empty folders. An absolute path, or one that
/// climbs above the top, is out of reach.
#[derive(Default)]
pub struct MemoryTree {
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl MemoryTree {
    /// Adds a file, and with it the folders that it is in.
    pub fn insert(&mut self, path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) {
        self.files.insert(without_dots(path.as_ref()), bytes.into());
    }
}

impl Tree for MemoryTree {
    fn open(&self, file: &Path) -> Result<OpenFile<'_>, FileError> {
        match self.files.get(&without_dots(file)) {
            Some(bytes) => Ok(OpenFile {
                size: bytes.len() as u64,
                reader: Box::new(bytes.as_slice()),
            }),
            None if self.is_folder(file) => Err(FileError::NotAFile),
            None => Err(FileError::Io(io::ErrorKind::NotFound.into())),
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<TreeEntry>> {
        let real_folder = self.real_path(folder)?;
        let mut entries = Vec::new();
        for file in self.files.keys() {
            let Ok(below) = file.strip_prefix(&real_folder) else {
                continue;
            };
            let mut parts = below.components();
            let path = folder.join(parts.next().ok_or(io::ErrorKind::NotADirectory)?);
            let kind = match parts.next() {
                Some(_) => EntryKind::Folder,
                None => EntryKind::Other,
            };
            entries.push(TreeEntry { path, kind });
        }
        entries.dedup_by(|later, earlier| later.path == earlier.path);
        Ok(entries)
    }

    fn contains(&self, path: &Path) -> bool {
        let path = without_dots(path);
        self.files.keys().any(|file| file.starts_with(&path))
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.contains(path) && !self.files.contains_key(&without_dots(path))
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        let real_path = without_dots(path);
        if self.is_in_reach(&real_path) && !self.contains(&real_path) {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(real_path)
    }

    fn is_in_reach(&self, real_path: &Path) -> bool {
        real_path
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
    }
}
