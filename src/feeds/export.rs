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
        folder,
        on_written,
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
    folder: &'a Path,
    on_written: &'a dyn Fn(&str, usize),
}

impl Exporter<'_> {
    /// Compresses the text that `write` produces into the file `{name}.gz`.
    pub fn write_gzip(
        &self,
        name: &str,
        records: usize,
        write: impl FnOnce(&mut dyn Write) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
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
        write: impl FnOnce(&File) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let partial_path = self.folder.join(format!(".{name}.part"));
        let file = File::create(&partial_path)?;
        write(&file)?;
        file.sync_all()?;
        fs::rename(partial_path, self.folder.join(name))?;
        (self.on_written)(name, records);
        Ok(())
    }
}
