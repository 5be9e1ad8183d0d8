//! The file trees that inventories are read from. All the I/O of this layer is in this module, and
//! every function here may block.

mod archive;
mod disk;
mod memory;
mod reach;
mod sqlite;
mod text;

use std::{
    io::{self, Read},
    path::{Component, Path, PathBuf},
};

pub use archive::SeekableArchive;
pub use disk::{DiskTree, read_bytes, read_text};
pub use memory::MemoryTree;
pub use sqlite::for_each_blob;
pub use text::{decode, read_stream};

use super::limits::{LimitError, MAX_FILE_BYTES, Syntax, check_lock_file};
use crate::text::encoding::decoded;

/// How much of a file is looked at to tell its format.
const SNIFFED_BYTES: u64 = 16 << 10;

/// Why the text of a file cannot be had. It completes the sentence "X cannot be read:".
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("it cannot be opened ({0}). Check the path")]
    Io(#[from] io::Error),
    #[error("it is a folder, a pipe or a device, and not a file. Put the file in its place")]
    NotAFile,
    #[error("it is not text. Unpack it, or save it as UTF-8")]
    NotText,
    #[error(transparent)]
    Limit(#[from] LimitError),
}

/// What a name in a folder stands for, without following a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    Folder,
    Link,
    /// A file, a pipe or a device.
    Other,
}

/// One name in a folder.
pub struct TreeEntry {
    /// The folder's path as it was given, joined with the name.
    pub path: PathBuf,
    pub kind: EntryKind,
}

/// A file that is ready to be read.
pub struct OpenFile<'a> {
    /// The size in bytes, or 0 if that is not known before reading.
    pub size: u64,
    pub reader: Box<dyn Read + 'a>,
}

/// Files and folders that can be listed and read. A path is called real if it has no links.
///
/// The limits on size are enforced by the methods of `dyn Tree`, so an implementation need not
/// know them.
pub trait Tree: Sync {
    /// Opens a file. It fails on anything that could make a reader wait for ever.
    fn open(&self, file: &Path) -> Result<OpenFile<'_>, FileError>;

    /// Lists a folder, in the order of the names.
    fn list(&self, folder: &Path) -> io::Result<Vec<TreeEntry>>;

    /// Returns whether anything has this path, even a link that leads nowhere.
    fn contains(&self, path: &Path) -> bool;

    /// Returns whether the path is a folder, or a link to one.
    fn is_folder(&self, path: &Path) -> bool;

    /// Returns the real path of what `path` leads to.
    fn real_path(&self, path: &Path) -> io::Result<PathBuf>;

    /// Returns whether a scan may open this real path. The path need not exist.
    fn is_in_reach(&self, real_path: &Path) -> bool;

    /// Returns whether the path is a pipe that the user has handed over on purpose.
    fn is_stream(&self, _path: &Path) -> bool {
        false
    }

    /// Returns what a link has written in it, or `None` if the path is no link.
    fn read_link(&self, _path: &Path) -> Option<PathBuf> {
        None
    }

    /// Returns whether a file is marked as one that can be run.
    fn is_executable(&self, _file: &Path) -> bool {
        false
    }

    /// Indexes a tar archive that is not compressed, if the tree can read it in any order.
    fn open_archive(&self, _file: &Path) -> Option<io::Result<SeekableArchive>> {
        None
    }

    /// Returns the folder into which Maven downloads.
    fn maven_repository(&self) -> Option<&Path> {
        None
    }

    /// Returns the top folder of the repository that a real folder is in.
    fn repository_of<'a>(&self, _real_folder: &'a Path) -> Option<&'a Path> {
        None
    }
}

impl dyn Tree + '_ {
    /// Returns the real path of what `path` leads to, or `None` if that is out of reach.
    pub fn resolve(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let real_path = self.real_path(path)?;
        Ok(self.is_in_reach(&real_path).then_some(real_path))
    }

    /// Resolves a path that a file in `real_folder` has written. A path that is written to lead out
    /// of reach is not looked at, so that the answer does not tell whether a file is there.
    pub fn resolve_from(&self, real_folder: &Path, written: &Path) -> io::Result<Option<PathBuf>> {
        let mut without_dots = real_folder.to_owned();
        for part in written.components() {
            match part {
                Component::ParentDir => {
                    without_dots.pop();
                }
                Component::CurDir => {}
                other => without_dots.push(other),
            }
        }
        if !self.is_in_reach(&without_dots) {
            return Ok(None);
        }
        self.resolve(&real_folder.join(written))
    }

    /// Returns enough of a file's text to tell its format.
    pub fn read_start(&self, file: &Path) -> Result<String, FileError> {
        let mut start = Vec::new();
        let reader = self.open(file)?.reader;
        reader.take(SNIFFED_BYTES).read_to_end(&mut start)?;
        Ok(String::from_utf8_lossy(&decoded(&start)).into_owned())
    }

    /// Returns the text of a manifest or an included file, which has a lock file's limits.
    pub fn read_small_text(&self, file: &Path) -> Result<String, FileError> {
        let text = decode(self.open(file)?.into_bytes()?)?;
        let syntax = match file.extension() {
            Some(extension) if extension == "toml" => Syntax::Toml,
            _ if text.trim_start().starts_with('<') => Syntax::Xml,
            _ => Syntax::Lines,
        };
        check_lock_file(&text, syntax)?;
        Ok(text)
    }
}

impl OpenFile<'_> {
    /// Reads the whole file, unless it is larger than any inventory may be.
    pub fn into_bytes(self) -> Result<Vec<u8>, FileError> {
        if self.size > MAX_FILE_BYTES {
            return Err(LimitError::FileSize.into());
        }
        let mut bytes = Vec::with_capacity(self.size as usize);
        let mut reader = self.reader.take(MAX_FILE_BYTES + 1);
        if reader.read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
            return Err(LimitError::FileSize.into());
        }
        Ok(bytes)
    }
}
