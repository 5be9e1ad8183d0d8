//! A record of revoked keys outside the state file, so that restoring a backup does not bring one back.
//!
//! It is a folder with a file for each key, named by the key's hash. So there is nothing to lock or to parse, and a
//! write that breaks off loses nothing. A file holds the time of the revocation. All of it blocks.

use std::{
    collections::HashSet,
    ffi::{OsStr, OsString},
    fs,
    io::{self, Write},
    path::Path,
};

use nvd_mcp_arguments::Moment;
use rusqlite::{Connection, params};

use crate::host::store::StoreError;

/// Restoring a backup deletes `state.sqlite*`, which must not match this.
const FOLDER: &str = "revoked-keys";

/// Notes the keys that the state file has as revoked, and revokes in it those that were noted earlier.
pub fn reconcile(state: &Connection, state_file: &Path) -> Result<(), StoreError> {
    let folder = state_file.with_file_name(FOLDER);
    let in_folder = |error: io::Error| {
        io::Error::other(format!(
            "{} cannot be read or written ({error})",
            folder.display()
        ))
    };
    let noted = noted(&folder).map_err(in_folder)?;
    let mut select = state.prepare("SELECT id, lower(hex(hash)), revoked_at FROM keys")?;
    let keys: Vec<(i64, String, Option<i64>)> = select
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    for (id, hash, revoked_at) in keys {
        match (revoked_at, noted.contains(OsStr::new(&hash))) {
            (Some(revoked_at), false) => {
                note(&folder, &hash, revoked_at.into()).map_err(in_folder)?
            }
            (None, true) => {
                // The file's name is the revocation. Its time is only for people.
                let written = fs::read_to_string(folder.join(&hash)).unwrap_or_default();
                let revoked_at = Moment::parse(written.trim()).unwrap_or_else(Moment::now);
                state.execute(
                    "UPDATE keys SET revoked_at = ? WHERE id = ?",
                    params![revoked_at.millis(), id],
                )?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn noted(folder: &Path) -> io::Result<HashSet<OsString>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(HashSet::new()),
        entries => entries?.map(|entry| Ok(entry?.file_name())).collect(),
    }
}

fn note(folder: &Path, hash: &str, revoked_at: Moment) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = fs::File::create(folder.join(hash))?;
    writeln!(file, "{revoked_at}")?;
    file.sync_all()
}
