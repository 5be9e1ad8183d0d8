//! Reads through an index in a way that damage cannot pass as absence. All of it blocks.
//!
//! SQLite has no checksums. Where a sector of an index is lost, its binary search takes a wrong turn and finds
//! nothing, without an error. But such a search always ends right beside an entry that misled it. So an entry is
//! believed only if the row that it points to has the same key, and that there is no further entry only if the
//! entries on both sides are believed. This needs nothing stored, and so holds for every format of the file.

use rusqlite::{Connection, OptionalExtension, types::ValueRef};

use crate::host::store::StoreError;

pub(super) fn damaged_index() -> StoreError {
    StoreError::corrupt("an index does not agree with its records")
}

/// A table with a `UNIQUE` text column, and the one other column to read.
pub(super) struct Index<'a> {
    pub connection: &'a Connection,
    pub table: &'a str,
    pub key: &'static str,
    pub value: &'static str,
}

/// A key, and the rowid that the index has for it.
type IndexEntry = (String, i64);

impl Index<'_> {
    /// `read` is given the rowid and the value.
    pub fn find<T>(
        &self,
        key: &str,
        read: impl FnOnce(i64, ValueRef) -> Result<T, StoreError>,
    ) -> Result<Option<T>, StoreError> {
        let next: Option<IndexEntry> = self
            .connection
            .prepare_cached(&self.onward_sql())?
            .query_row([key], |row| row.try_into())
            .optional()?;
        match next {
            Some(entry) if entry.0 == key => return self.read(&entry, read).map(Some),
            Some(entry) if entry.0.as_str() < key => return Err(damaged_index()),
            Some(entry) => self.confirm(&entry)?,
            None => {}
        }
        self.confirm_entry_before(key).map(|()| None)
    }

    /// Visits each key from `first` to `last` in order, with its rowid and value.
    pub fn each(
        &self,
        [first, last]: [&str; 2],
        mut visit: impl FnMut(&str, i64, ValueRef) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        self.confirm_entry_before(first)?;
        let mut onward = self.connection.prepare_cached(&self.onward_sql())?;
        let mut select = self.connection.prepare_cached(&self.row_sql(self.value))?;
        let mut previous: Option<String> = None;
        for entry in onward.query_map([first], |row| IndexEntry::try_from(row))? {
            let entry = entry?;
            if entry.0.as_str() < first || previous.is_some_and(|previous| entry.0 <= previous) {
                return Err(damaged_index());
            }
            if entry.0.as_str() > last {
                return self.confirm(&entry);
            }
            read_row(&mut select, &entry, |rowid, value| {
                visit(&entry.0, rowid, value)
            })?;
            previous = Some(entry.0);
        }
        Ok(())
    }

    fn onward_sql(&self) -> String {
        let Self { table, key, .. } = self;
        format!("SELECT {key}, rowid FROM {table} WHERE {key} >= ?1 ORDER BY {key}")
    }

    fn row_sql(&self, value: &str) -> String {
        format!(
            "SELECT {}, {value} FROM {} WHERE rowid = ?1",
            self.key, self.table
        )
    }

    fn read<T>(
        &self,
        entry: &IndexEntry,
        read: impl FnOnce(i64, ValueRef) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        read_row(
            &mut *self.connection.prepare_cached(&self.row_sql(self.value))?,
            entry,
            read,
        )
    }

    fn confirm(&self, entry: &IndexEntry) -> Result<(), StoreError> {
        read_row(
            &mut *self.connection.prepare_cached(&self.row_sql("NULL"))?,
            entry,
            |_, _| Ok(()),
        )
    }

    fn confirm_entry_before(&self, bound: &str) -> Result<(), StoreError> {
        let Self {
            connection,
            table,
            key,
            ..
        } = self;
        let sql = format!(
            "SELECT {key}, rowid FROM {table} WHERE {key} < ?1 ORDER BY {key} DESC LIMIT 1"
        );
        match connection
            .prepare_cached(&sql)?
            .query_row([bound], |row| IndexEntry::try_from(row))
            .optional()?
        {
            Some(entry) if entry.0.as_str() >= bound => Err(damaged_index()),
            Some(entry) => self.confirm(&entry),
            None => Ok(()),
        }
    }
}

fn read_row<T>(
    select: &mut rusqlite::Statement,
    (key, rowid): &IndexEntry,
    read: impl FnOnce(i64, ValueRef) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    let mut rows = select.query([rowid])?;
    let row = rows.next()?.ok_or_else(damaged_index)?;
    if row.get_ref(0)? != ValueRef::Text(key.as_bytes()) {
        return Err(damaged_index());
    }
    read(*rowid, row.get_ref(1)?)
}
