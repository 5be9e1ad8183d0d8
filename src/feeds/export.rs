//! Writes the mirror as files that `import` reads, in their publishers' own formats.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::Path,
};

use flate2::{Compression, GzBuilder};
use itertools::Itertools;

use super::providers::{PROVIDERS, epss};
use crate::{host::store::StoreError, mirror::Snapshot};

const GZIP_LEVEL: u32 = 2;
const BUFFER_BYTES: usize = 1 << 17;

/// Exports every source into `folder`. `on_written` is called with the name and the number of
/// records of each finished file.
pub fn run(
    snapshot: &Snapshot,
    folder: &Path,
    on_written: &dyn Fn(&str, usize),
) -> Result<(), StoreError> {
    // Records that damage has hidden would be missing from files that say that they are whole.
    snapshot.verify_structure()?;
    fs::create_dir_all(folder)?;
    let exporter = Exporter {
        snapshot,
        destination: Destination::Folder { folder, on_written },
    };
    // The sources go in the table's order, except that EPSS, with a file for each day, goes last.
    let providers = PROVIDERS
        .iter()
        .sorted_by_key(|provider| provider.name == epss::PROVIDER.name);
    for provider in providers {
        (provider.export)(&exporter)?;
    }
    Ok(())
}

/// An export in progress, through which each source reads the mirror and writes its files.
pub(super) struct Exporter<'a> {
    pub snapshot: &'a Snapshot<'a>,
    pub destination: Destination<'a>,
}

/// Where the files of an export go.
pub(super) enum Destination<'a> {
    Folder {
        folder: &'a Path,
        on_written: &'a dyn Fn(&str, usize),
    },
    /// The function takes each file's name and content. It compresses them all together.
    Bundle(&'a dyn Fn(&str, &[u8]) -> io::Result<()>),
}

impl Exporter<'_> {
    /// Writes the text that `write` produces. In a folder, it is compressed into `{name}.gz`.
    pub fn write_text(
        &self,
        name: &str,
        records: usize,
        write: impl FnOnce(&mut dyn Write) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        if let Destination::Bundle(_) = self.destination {
            return self.write_file(name, records, write);
        }
        self.write_file(&format!("{name}.gz"), records, |file| {
            let encoder = GzBuilder::new()
                .filename(name)
                .write(file, Compression::new(GZIP_LEVEL));
            let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, encoder);
            write(&mut buffered)?;
            let encoder = buffered
                .into_inner()
                .map_err(io::IntoInnerError::into_error)?;
            encoder.finish()?;
            Ok(())
        })
    }

    /// Lets `write` fill a file, which gets its name only once it is whole and on the disk.
    pub fn write_file(
        &self,
        name: &str,
        records: usize,
        write: impl FnOnce(&mut dyn Write) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        match self.destination {
            Destination::Folder { folder, on_written } => {
                let partial_path = folder.join(format!(".{name}.part"));
                let mut file = File::create(&partial_path)?;
                write(&mut file)?;
                file.sync_all()?;
                fs::rename(partial_path, folder.join(name))?;
                on_written(name, records);
            }
            Destination::Bundle(add_member) => {
                let mut content = Vec::new();
                write(&mut content)?;
                add_member(name, &content)?;
            }
        }
        Ok(())
    }
}
