//! The error of everything that is kept in a SQLite file.

use std::io;

use rusqlite::{ErrorCode, ffi};
use thiserror::Error;

/// Why a SQLite file could not be opened, read or written.
#[derive(Debug, Error)]
pub enum StoreError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

impl StoreError {
    /// Whether the file's content is damaged, as opposed to a full, locked or failing disk.
    pub fn is_corruption(&self) -> bool {
        let Self::Sqlite(error) = self else {
            return false;
        };
        let has_unexpected_rows = matches!(
            error,
            rusqlite::Error::InvalidColumnType(..)
                | rusqlite::Error::FromSqlConversionFailure(..)
                | rusqlite::Error::IntegralValueOutOfRange(..)
                | rusqlite::Error::Utf8Error(..)
                | rusqlite::Error::QueryReturnedNoRows
        );
        // The program's statements are fixed, so a plain SQL error means that a table is gone.
        let lacks_table = matches!(error, rusqlite::Error::SqlInputError { .. })
            || error.sqlite_extended_error_code() == Some(ffi::SQLITE_ERROR);
        let is_reported_by_sqlite = matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        );
        has_unexpected_rows || lacks_table || is_reported_by_sqlite
    }

    /// Builds the error for damage that SQLite itself does not notice.
    pub fn corrupt(description: impl ToString) -> Self {
        let code = ffi::Error::new(ffi::SQLITE_CORRUPT);
        Self::Sqlite(rusqlite::Error::SqliteFailure(
            code,
            Some(description.to_string()),
        ))
    }
}
