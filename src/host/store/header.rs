//! Looks at a database file without SQLite.

use std::{
    fs::{self, File, Metadata},
    io::{self, Read, Seek},
    path::{Path, PathBuf},
    sync::Mutex,
};

use rusqlite::Connection;

use crate::host::locks::lock;

const HEADER_BYTES: u64 = 100;

/// On Unix, closing any handle of a file drops all the process's locks on it, SQLite's included.
/// Another process would then think itself alone, and delete the log that this one still reads.
static KEPT_OPEN: Mutex<Vec<(PathBuf, File)>> = Mutex::new(Vec::new());

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut kept, now_there) = (lock(&KEPT_OPEN), number(&fs::metadata(path)?));
    let is_replaced = |file: &File| {
        !file
            .metadata()
            .is_ok_and(|metadata| number(&metadata) == now_there)
    };
    kept.retain(|(kept, file)| cfg!(unix) && !(kept == path && is_replaced(file)));
    let index = match kept.iter().position(|(kept, _)| kept == path) {
        Some(index) => index,
        None => {
            kept.push((path.to_owned(), File::open(path)?));
            kept.len() - 1
        }
    };
    let (mut file, mut header) = (&kept[index].1, Vec::new());
    file.rewind()?;
    file.take(HEADER_BYTES).read_to_end(&mut header)?;
    Ok(header)
}

/// Changes when the file is deleted or replaced, which Windows does not allow while it is open.
pub fn identity(connection: &Connection) -> Option<u64> {
    fs::metadata(connection.path()?).ok().as_ref().map(number)
}

fn number(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    return metadata.is_file().into();
}
