//! Reads a table of an SQLite file that arrives as a stream, by opening a copy of it in memory.

use std::io::Read;

use rusqlite::{Connection, MAIN_DB, config::DbConfig};

use crate::inventory::error::{FormatError, ReadError};

const HEADER_BYTES: usize = 20;
/// These two bytes of the header are 2 for a write-ahead log, which a file in memory cannot have.
const JOURNAL_MODE: std::ops::Range<usize> = 18..20;

#[derive(Debug, thiserror::Error)]
#[error("it is cut short or damaged ({0})")]
struct SqliteError(rusqlite::Error);

impl FormatError for SqliteError {}

/// Calls `visit` with each value of the column `blob` of the table `Packages`, which is how rpm keeps
/// its headers. The file has `size` bytes.
pub fn for_each_blob(
    content: &mut dyn Read,
    size: usize,
    mut visit: impl FnMut(&[u8]) -> Result<(), ReadError>,
) -> Result<(), ReadError> {
    let mut header = [0; HEADER_BYTES];
    content.read_exact(&mut header)?;
    header[JOURNAL_MODE].fill(1);

    let mut connection = Connection::open_in_memory().map_err(SqliteError)?;
    // The file is a stranger's, so nothing that it defines may run.
    for setting in [
        DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW,
        DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA,
    ] {
        connection
            .set_db_config(setting, false)
            .map_err(SqliteError)?;
    }
    let whole = header.as_slice().chain(content);
    connection
        .deserialize_read_exact(MAIN_DB, whole, size, true)
        .map_err(SqliteError)?;
    let mut select = connection
        .prepare("SELECT blob FROM Packages")
        .map_err(SqliteError)?;
    let mut rows = select.query([]).map_err(SqliteError)?;
    let mut unread = size;
    while let Some(row) = rows.next().map_err(SqliteError)? {
        let blob = row
            .get_ref(0)
            .and_then(|value| Ok(value.as_blob()?))
            .map_err(SqliteError)?;
        // A column that is computed, or pages that form a circle, can give more than the file has.
        unread = unread
            .checked_sub(blob.len())
            .ok_or(SqliteError(rusqlite::Error::InvalidQuery))?;
        visit(blob)?;
    }
    Ok(())
}
