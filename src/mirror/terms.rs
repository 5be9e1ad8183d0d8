//! The index from each term to the records that have it.
//!
//! FTS5 could hold it, but hands its rows over one by one, which takes a hundred times as long as
//! reading a bitmap.

use foldhash::HashMap;
use roaring::RoaringBitmap;
use rusqlite::{Connection, OptionalExtension, params, types::ValueRef};

use super::{Snapshot, Table, index::term, lookup::Index};
use crate::host::store::StoreError;

/// Record numbers.
pub type Set = RoaringBitmap;

const CURRENT: &str = "";
/// The records that belong to no address. No other term lacks an equals sign.
const IMPORTED: &str = "imported";
/// Bounds the memory of a load.
const MAX_PENDING_BYTES: usize = 24 << 20;
const ENTRY_BYTES: usize = 100;

fn checksum(term: &str, bitmap: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(term.as_bytes());
    crc.update(bitmap);
    crc.sum().to_le_bytes()
}

/// One table's terms in the file.
struct Stored<'a> {
    connection: &'a Connection,
    name: String,
}

impl<'a> Stored<'a> {
    fn of(connection: &'a Connection, table: Table) -> Self {
        Self {
            connection,
            name: table.sql("$_terms"),
        }
    }

    fn index(&self) -> Index<'_> {
        Index {
            connection: self.connection,
            table: &self.name,
            key: "term",
            value: "records",
        }
    }

    fn get(&self, term: &str) -> Result<Set, StoreError> {
        Ok(self
            .index()
            .find(term, |rowid, value| self.decode(term, rowid, value))?
            .unwrap_or_default())
    }

    fn each_starting(
        &self,
        start: &str,
        mut visit: impl FnMut(&str, Set) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let last = format!("{start}{}", char::MAX);
        self.index().each([start, &last], |term, rowid, value| {
            visit(term, self.decode(term, rowid, value)?)
        })
    }

    fn decode(&self, term: &str, rowid: i64, value: ValueRef) -> Result<Set, StoreError> {
        let bytes = value.as_blob().map_err(StoreError::corrupt)?;
        let mut trailer = bytes;
        let records = Set::deserialize_from(&mut trailer).map_err(StoreError::corrupt)?;
        let is_sound = match trailer {
            [] => self.is_sound_without_checksum(rowid, bytes, &records)?,
            _ => trailer == checksum(term, &bytes[..bytes.len() - trailer.len()]),
        };
        if is_sound {
            Ok(records)
        } else {
            Err(StoreError::corrupt(
                "a list of records in an index is damaged",
            ))
        }
    }

    /// For the bitmaps of formats 1 and 2. Their counts and their order show any loss but that of the last few bytes,
    /// and a lost sector that starts there goes on into the row that was written before.
    fn is_sound_without_checksum(
        &self,
        rowid: i64,
        bytes: &[u8],
        records: &Set,
    ) -> Result<bool, StoreError> {
        if bytes.last() == Some(&0) {
            let sql = format!(
                "SELECT term FROM {} WHERE rowid < ?1 ORDER BY rowid DESC LIMIT 1",
                self.name
            );
            self.connection
                .prepare_cached(&sql)?
                .query_row([rowid], |row| row.get::<_, String>(0))
                .optional()?;
        }
        let mut written_again = Vec::with_capacity(bytes.len());
        records.serialize_into(&mut written_again)?;
        Ok(written_again == bytes && !records.contains(0))
    }

    fn put(&self, term: &str, mut records: Set) -> Result<(), StoreError> {
        records.optimize();
        let mut bytes = Vec::with_capacity(records.serialized_size() + size_of::<u32>());
        records.serialize_into(&mut bytes)?;
        bytes.extend(checksum(term, &bytes));
        let sql = format!(
            "INSERT INTO {} VALUES (?1, ?2) ON CONFLICT DO UPDATE SET records = ?2",
            self.name
        );
        Ok(self
            .connection
            .prepare_cached(&sql)?
            .execute(params![term, bytes])
            .map(drop)?)
    }
}

/// Those that are current. Numbers start at 1, so without a gap none up to the last has been replaced.
fn within(records: Set, current: &Set) -> Set {
    let has_no_gap = current
        .max()
        .is_some_and(|last| u64::from(last) == current.len());
    if has_no_gap && records.max() <= current.max() {
        records
    } else {
        records & current
    }
}

pub(super) fn current(connection: &Connection, table: Table) -> Result<Set, StoreError> {
    Stored::of(connection, table).get(CURRENT)
}

pub(super) fn imported(connection: &Connection, table: Table) -> Result<Set, StoreError> {
    Ok(Stored::of(connection, table).get(IMPORTED)? & current(connection, table)?)
}

pub(super) fn mark_all_as_imported(
    connection: &Connection,
    table: Table,
) -> Result<(), StoreError> {
    Stored::of(connection, table).put(IMPORTED, current(connection, table)?)
}

/// Takes every other number out of every term, so that those numbers can be used again.
pub(super) fn keep_only(
    connection: &Connection,
    table: Table,
    kept: &Set,
) -> Result<(), StoreError> {
    let stored = Stored::of(connection, table);
    let mut remaining = Vec::new();
    stored.each_starting("", |term, records| {
        remaining.extend(
            Some(records & kept)
                .filter(|left| !left.is_empty())
                .map(|left| (term.to_owned(), left)),
        );
        Ok(())
    })?;
    connection.execute(&table.sql("DELETE FROM $_terms"), [])?;
    remaining
        .into_iter()
        .try_for_each(|(term, records)| stored.put(&term, records))
}

/// Every term, with all its numbers.
pub(super) fn each(
    connection: &Connection,
    table: Table,
    visit: impl FnMut(&str, Set) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    Stored::of(connection, table).each_starting("", visit)
}

/// Each term that has this start, without its kind, and with those of its records that are current.
pub(super) fn scan(
    connection: &Connection,
    table: Table,
    [kind, start]: [&str; 2],
    current: &Set,
    mut visit: impl FnMut(&str, Set),
) -> Result<(), StoreError> {
    Stored::of(connection, table).each_starting(&term(kind, start), |term, records| {
        let records = within(records, current);
        if !records.is_empty() {
            visit(term.get(kind.len() + 1..).unwrap_or_default(), records);
        }
        Ok(())
    })
}

impl Snapshot<'_> {
    pub(super) fn having(&self, table: Table, kind: &str, value: &str) -> Result<Set, StoreError> {
        Ok(within(
            Stored::of(self.connection, table).get(&term(kind, value))?,
            &*self.all(table)?,
        ))
    }

    /// Each value of this kind that starts so, in lower case.
    pub(super) fn each_value(
        &self,
        table: Table,
        kind: &str,
        start: &str,
        visit: impl FnMut(&str, Set),
    ) -> Result<(), StoreError> {
        scan(
            self.connection,
            table,
            [kind, start],
            &*self.all(table)?,
            visit,
        )
    }
}

/// What a load has yet to write into one table's index.
#[derive(Default)]
pub(super) struct Pending {
    added: HashMap<Box<str>, Vec<u32>>,
    bytes: usize,
    new: Set,
    replaced: Set,
    imported: Set,
}

impl Pending {
    /// `n` is higher than any before it.
    pub fn add(&mut self, n: u32, terms: &str) {
        self.new.insert(n);
        for term in terms.split_ascii_whitespace() {
            match self.added.get_mut(term) {
                Some(numbers) if numbers.last() == Some(&n) => continue,
                Some(numbers) => numbers.push(n),
                None => {
                    self.added.insert(term.into(), vec![n]);
                    self.bytes += ENTRY_BYTES + term.len();
                }
            }
            self.bytes += size_of::<u32>();
        }
    }

    pub fn remove(&mut self, n: u32) {
        self.replaced.insert(n);
    }

    pub fn mark_as_imported(&mut self, n: u32) {
        self.imported.insert(n);
    }

    pub fn is_full(&self) -> bool {
        self.bytes > MAX_PENDING_BYTES
    }

    pub fn write(&mut self, connection: &Connection, table: Table) -> Result<(), StoreError> {
        let Self {
            added,
            new,
            replaced,
            imported,
            ..
        } = std::mem::take(self);
        let stored = Stored::of(connection, table);
        if !imported.is_empty() {
            stored.put(IMPORTED, stored.get(IMPORTED)? | imported)?;
        }
        if new.is_empty() {
            return Ok(());
        }
        let current = (stored.get(CURRENT)? | new) - replaced;
        let mut added = Vec::from_iter(added);
        added.sort_unstable();
        for (term, numbers) in added {
            let mut records = stored.get(&term)?;
            records.append(numbers).map_err(StoreError::corrupt)?;
            stored.put(&term, within(records, &current))?;
        }
        stored.put(CURRENT, current)
    }
}
