//! Records revoked keys outside the state file, so that restoring a backup does not bring one back.
//!
//! The record is a folder with a marker file for each key, which is named by the key's hash and
//! holds the time of the revocation. So there is nothing to lock or to parse, and a write that
//! breaks off loses nothing. Every function here blocks on the disk.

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

/// Restoring a backup deletes `state.sqlite*`, which must not match this name.
const FOLDER: &str = "revoked-keys";

/// Marks the key with this name as revoked in the state file. [`reconcile`] then writes its marker.
pub fn revoke(state: &Connection, name: &str) -> rusqlite::Result<()> {
    state.execute(
        "UPDATE keys SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL",
        params![Moment::now().millis(), name],
    )?;
    Ok(())
}

/// Writes a marker for each key that the state file has as revoked, and revokes in the state file
/// each key that has a marker.
pub fn reconcile(state: &Connection, state_file: &Path) -> Result<(), StoreError> {
    let folder = state_file.with_file_name(FOLDER);
    let folder_error = |error: io::Error| {
        io::Error::other(format!(
            "{} cannot be read or written ({error})",
            folder.display()
        ))
    };
    let markers = marker_names(&folder).map_err(folder_error)?;
    let mut select = state.prepare("SELECT id, lower(hex(hash)), revoked_at FROM keys")?;
    let keys: Vec<(i64, String, Option<i64>)> = select
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    for (id, hash, revoked_at) in keys {
        let has_marker = markers.contains(OsStr::new(&hash));
        match revoked_at {
            Some(revoked_at) if !has_marker => {
                write_marker(&folder, &hash, revoked_at.into()).map_err(folder_error)?;
            }
            None if has_marker => {
                // The marker's name is the revocation. The time in it is only for people.
                let text = fs::read_to_string(folder.join(&hash)).unwrap_or_default();
                let revoked_at = Moment::parse(text.trim()).unwrap_or_else(Moment::now);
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

fn marker_names(folder: &Path) -> io::Result<HashSet<OsString>> {
    match fs::read_dir(folder) {
        Ok(entries) => entries.map(|entry| Ok(entry?.file_name())).collect(),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(HashSet::new()),
        Err(error) => Err(error),
    }
}

fn write_marker(folder: &Path, hash: &str, revoked_at: Moment) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = fs::File::create(folder.join(hash))?;
    writeln!(file, "{revoked_at}")?;
    file.sync_all()
}
