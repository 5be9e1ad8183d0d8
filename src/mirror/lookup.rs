//! Reads through a SQLite index in such a way that damage cannot pass as absence. Every function
//! here blocks on the disk.
//!
//! SQLite has no checksums. Where a sector of an index is lost, its binary search takes a wrong
//! turn and finds nothing, without an error. But such a search always ends right beside an entry
//! that misled it. So an entry is believed only if the row that it points to has the same key, and
//! a key counts as absent only if the entries on both sides of it are believed. This needs nothing
//! stored, and so holds for every format of the file.

use rusqlite::{Connection, OptionalExtension, Statement, types::ValueRef};

use crate::host::store::StoreError;

/// Returns the error for an index that contradicts its table.
pub(super) fn damaged_index() -> StoreError {
    StoreError::corrupt("an index does not agree with its records")
}

/// The index of a `UNIQUE` text column, read with checks against its table.
pub(super) struct CheckedIndex<'a> {
    pub connection: &'a Connection,
    pub table: &'a str,
    pub key_column: &'static str,
    /// The other column to read, or `NULL` if the rowid is enough.
    pub value_column: &'static str,
}

/// A key, and the row that the index says has it.
struct IndexEntry {
    key: String,
    rowid: i64,
}

impl IndexEntry {
    fn from_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(Self {
            key: row.get(0)?,
            rowid: row.get(1)?,
        })
    }

    /// Fetches the entry's row with `select_row`, and passes its rowid and value to `read`. Fails
    /// if the row is missing or has another key.
    fn read_row<T>(
        &self,
        select_row: &mut Statement,
        read: impl FnOnce(i64, ValueRef) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let mut rows = select_row.query([self.rowid])?;
        let row = rows.next()?.ok_or_else(damaged_index)?;
        if row.get_ref(0)? != ValueRef::Text(self.key.as_bytes()) {
            return Err(damaged_index());
        }
        read(self.rowid, row.get_ref(1)?)
    }
}

impl CheckedIndex<'_> {
    /// Passes the rowid and the value of the row with `key` to `read`, and returns the result.
    /// Returns `None` if there is certainly no such row.
    pub fn find<T>(
        &self,
        key: &str,
        read: impl FnOnce(i64, ValueRef) -> Result<T, StoreError>,
    ) -> Result<Option<T>, StoreError> {
        let at_or_after = self
            .connection
            .prepare_cached(&self.entries_from_sql())?
            .query_row([key], IndexEntry::from_row)
            .optional()?;
        match at_or_after {
            Some(entry) if entry.key == key => {
                let sql = self.row_sql(self.value_column);
                let mut select_row = self.connection.prepare_cached(&sql)?;
                return entry.read_row(&mut select_row, read).map(Some);
            }
            Some(entry) if entry.key.as_str() < key => return Err(damaged_index()),
            Some(entry) => self.confirm(&entry)?,
            None => {}
        }
        self.confirm_entry_before(key)?;
        Ok(None)
    }

    /// Visits each key from `first` to `last` inclusive, in order, with its rowid and value.
    pub fn visit_range(
        &self,
        first: &str,
        last: &str,
        mut visit: impl FnMut(&str, i64, ValueRef) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        self.confirm_entry_before(first)?;
        let mut select_entries = self.connection.prepare_cached(&self.entries_from_sql())?;
        let mut select_row = self
            .connection
            .prepare_cached(&self.row_sql(self.value_column))?;
        let mut previous_key: Option<String> = None;
        for entry in select_entries.query_map([first], IndexEntry::from_row)? {
            let entry = entry?;
            let is_out_of_order = entry.key.as_str() < first
                || previous_key.is_some_and(|previous| entry.key <= previous);
            if is_out_of_order {
                return Err(damaged_index());
            }
            if entry.key.as_str() > last {
                return self.confirm(&entry);
            }
            entry.read_row(&mut select_row, |rowid, value| {
                visit(&entry.key, rowid, value)
            })?;
            previous_key = Some(entry.key);
        }
        Ok(())
    }

    /// Fails unless the row that the entry points to has the entry's key.
    fn confirm(&self, entry: &IndexEntry) -> Result<(), StoreError> {
        let mut select_row = self.connection.prepare_cached(&self.row_sql("NULL"))?;
        entry.read_row(&mut select_row, |_, _| Ok(()))
    }

    /// Fails if the last entry before `bound` is damaged.
    fn confirm_entry_before(&self, bound: &str) -> Result<(), StoreError> {
        let table = self.table;
        let key = self.key_column;
        let sql = format!(
            "SELECT {key}, rowid FROM {table} WHERE {key} < ?1 ORDER BY {key} DESC LIMIT 1"
        );
        let before = self
            .connection
            .prepare_cached(&sql)?
            .query_row([bound], IndexEntry::from_row)
            .optional()?;
        match before {
            Some(entry) if entry.key.as_str() >= bound => Err(damaged_index()),
            Some(entry) => self.confirm(&entry),
            None => Ok(()),
        }
    }

    /// Returns the SQL that selects the entries from a given key on, out of the index alone.
    fn entries_from_sql(&self) -> String {
        let table = self.table;
        let key = self.key_column;
        format!("SELECT {key}, rowid FROM {table} WHERE {key} >= ?1 ORDER BY {key}")
    }

    /// Returns the SQL that selects the key and `column` of a given row, out of the table itself.
    fn row_sql(&self, column: &str) -> String {
        let table = self.table;
        let key = self.key_column;
        format!("SELECT {key}, {column} FROM {table} WHERE rowid = ?1")
    }
}
