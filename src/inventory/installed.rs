//! The table of the files that show a language's package or a runtime to be installed.
//!
//! To add a kind of file, write a file under `installed/` with a constant `READER`, and add it to the
//! table below. A reader gets a stream, because the files of an image are never unpacked.

mod dotnet;
mod gem;
mod jar;
mod node;
mod php;
mod program;
mod python;
mod runtime;
#[cfg(test)]
mod tests;

use std::io::{BufRead, Read};

pub use program::{is_program, may_be_program};
pub use runtime::drop_explained_programs;

use super::{
    InstalledDoubt, InventoryGap, Item,
    component::{ImageLayer, Place},
    error::ReadError,
    limits::{LimitError, MAX_LOCK_FILE_BYTES},
    tree::decode,
};

const READERS: &[Reader] = &[
    python::READER,
    node::READER,
    gem::READER,
    jar::READER,
    dotnet::READER,
    php::READER,
    runtime::READER,
    Reader {
        wants: |file| {
            UNREAD_ENDINGS
                .iter()
                .any(|ending| file.name.ends_with(ending))
        },
        read: |file, _| Ok(vec![file.gap(InstalledDoubt::NotRead)]),
    },
];

/// Applications in these formats bring their dependencies along.
const UNREAD_ENDINGS: [&str; 5] = [".asar", ".egg", ".pex", ".phar", ".AppImage"];

/// One kind of file.
struct Reader {
    wants: fn(&InstalledFile) -> bool,
    /// Returns what the file shows to be installed. The caller gives each component its place.
    read: fn(&InstalledFile, &mut dyn BufRead) -> Result<Vec<Item>, ReadError>,
}

/// The path of a file, with `/` between its parts.
#[derive(Clone, Copy)]
pub struct InstalledFile<'a> {
    pub path: &'a str,
    pub folder: &'a str,
    pub name: &'a str,
}

impl<'a> InstalledFile<'a> {
    pub fn new(path: &'a str) -> Self {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        Self { path, folder, name }
    }

    /// Returns the names of the folders that it is in, the nearest first.
    pub fn folders(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.folder.rsplit('/')
    }

    /// Returns whether the path ends with these whole parts.
    pub fn ends_with(&self, parts: &str) -> bool {
        let before = self.path.strip_suffix(parts);
        before.is_some_and(|before| before.is_empty() || before.ends_with('/'))
    }

    pub fn gap(&self, doubt: InstalledDoubt) -> Item {
        InventoryGap::installed(self.path, doubt).into()
    }

    /// Returns the gap for a file that should have been read and could not be.
    pub fn unreadable(&self, error: impl Into<ReadError>) -> Item {
        self.gap(InstalledDoubt::Unreadable(error.into().to_string()))
    }

    /// Returns whether its name alone makes it worth reading. Any other file may still be a program.
    pub fn is_wanted(&self) -> bool {
        self.reader().is_some() || runtime::is_well_known_program(self)
    }

    fn reader(&self) -> Option<&'static Reader> {
        // macOS keeps a file's attributes in a file that starts with `._`.
        let is_attributes = self.name.starts_with("._");
        READERS
            .iter()
            .find(|reader| !is_attributes && (reader.wants)(self))
    }

    /// Returns what the file shows to be installed, which for most files is nothing. A file that cannot
    /// be read is a gap.
    pub fn read(&self, content: &mut dyn BufRead) -> Vec<Item> {
        let mut items = self
            .try_read(content)
            .unwrap_or_else(|error| vec![self.unreadable(error)]);
        if runtime::is_well_known_program(self) && items.is_empty() {
            items.push(self.gap(InstalledDoubt::UnknownVersion));
        }
        items
    }

    /// Does what [`Self::read`] does, but fails if the file cannot be read.
    pub fn try_read(&self, content: &mut dyn BufRead) -> Result<Vec<Item>, ReadError> {
        match self.reader() {
            Some(reader) => (reader.read)(self, content),
            None => program::read(self, content),
        }
    }

    /// Returns whether it lists packages wherever it is, and not only among installed ones.
    pub fn is_application(&self) -> bool {
        [jar::READER, dotnet::READER, gem::READER]
            .iter()
            .any(|reader| (reader.wants)(self))
            && self.reader().is_some()
    }
}

/// Gives an item that was found in the file at `path` its place.
pub fn placed(mut item: Item, path: &str, layer: Option<&ImageLayer>) -> Item {
    if let Item::Component(component) = &mut item {
        // A reader has put the way into a nested jar there.
        let inner_path = component.place.take().map(|place| place.path);
        component.place = Some(Box::new(Place {
            path: format!("{path}{}", inner_path.unwrap_or_default()),
            layer: layer.cloned(),
        }));
    }
    item
}

/// Reads a whole file that may be as large as a lock file.
pub fn read_bytes(content: &mut dyn BufRead) -> Result<Vec<u8>, ReadError> {
    let mut bytes = Vec::new();
    content
        .take(MAX_LOCK_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > MAX_LOCK_FILE_BYTES {
        return Err(LimitError::LockFileSize.into());
    }
    Ok(bytes)
}

/// Does what [`read_bytes`] does, and decodes the text.
pub fn read_text(content: &mut dyn BufRead) -> Result<String, ReadError> {
    Ok(decode(read_bytes(content)?)?)
}

/// Returns the value of the first line that starts with `key` and then `separator`.
pub fn value_of<'t>(text: &'t str, key: &str, separator: char) -> Option<&'t str> {
    let value_in = |line: &'t str| {
        line.trim_start()
            .strip_prefix(key)?
            .trim_start()
            .strip_prefix(separator)
    };
    text.lines().find_map(value_in).map(str::trim)
}
