//! The index from each term to the records that have it.
//!
//! FTS5 could hold it, but hands its rows over one by one, which takes a hundred times as long as
//! reading a bitmap.

use foldhash::HashMap;
use roaring::RoaringBitmap;
use rusqlite::{Connection, OptionalExtension, params};

use super::{Snapshot, Table, index::term};
use crate::store::StoreError;

/// Record numbers.
pub type Set = RoaringBitmap;

const CURRENT: &str = "";
/// Bounds the memory of a load.
const MAX_PENDING_BYTES: usize = 24 << 20;
const ENTRY_BYTES: usize = 100;

fn decode(row: &rusqlite::Row, column: usize) -> Result<Set, StoreError> {
    Set::deserialize_from(row.get_ref(column)?.as_blob().map_err(StoreError::corrupt)?).map_err(StoreError::corrupt)
}

fn stored(connection: &Connection, select: &str, term: &str) -> Result<Set, StoreError> {
    connection.prepare_cached(select)?.query_row([term], |row| Ok(decode(row, 0))).optional()?.unwrap_or(Ok(Set::new()))
}

/// Those that are current. Numbers start at 1, so without a gap none has been replaced.
fn within(records: Set, current: &Set) -> Set {
    if current.max().is_some_and(|last| u64::from(last) == current.len()) { records } else { records & current }
}

const SELECT: &str = "SELECT records FROM $_terms WHERE term = ?1";

pub(super) fn current(connection: &Connection, table: Table) -> Result<Set, StoreError> {
    stored(connection, &table.sql(SELECT), CURRENT)
}

/// Each term that has this start, without its kind, and with those of its records that are current.
pub(super) fn scan(
    connection: &Connection,
    table: Table,
    [kind, start]: [&str; 2],
    current: &Set,
    mut visit: impl FnMut(&str, Set),
) -> Result<(), StoreError> {
    let sql = table.sql("SELECT term, records FROM $_terms WHERE term >= ?1 AND term <= ?2 ORDER BY term");
    let (mut select, first) = (connection.prepare_cached(&sql)?, term(kind, start));
    let mut rows = select.query([&first, &format!("{first}{}", char::MAX)])?;
    while let Some(row) = rows.next()? {
        let (term, records) =
            (row.get_ref(0)?.as_str().map_err(StoreError::corrupt)?, within(decode(row, 1)?, current));
        if !records.is_empty() {
            visit(term.get(kind.len() + 1..).unwrap_or_default(), records);
        }
    }
    Ok(())
}

impl Snapshot<'_> {
    pub(super) fn having(&self, table: Table, kind: &str, value: &str) -> Result<Set, StoreError> {
        Ok(within(stored(self.connection, &table.sql(SELECT), &term(kind, value))?, &*self.all(table)?))
    }

    /// Each value of this kind that starts so, in lower case.
    pub(super) fn each_value(
        &self,
        table: Table,
        kind: &str,
        start: &str,
        visit: impl FnMut(&str, Set),
    ) -> Result<(), StoreError> {
        scan(self.connection, table, [kind, start], &*self.all(table)?, visit)
    }
}

/// What a load has yet to write into one table's index.
#[derive(Default)]
pub(super) struct Pending {
    added: HashMap<Box<str>, Vec<u32>>,
    bytes: usize,
    new: Set,
    replaced: Set,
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

    pub fn is_full(&self) -> bool {
        self.bytes > MAX_PENDING_BYTES
    }

    pub fn write(&mut self, connection: &Connection, table: Table) -> Result<(), StoreError> {
        let Self { added, new, replaced, .. } = std::mem::take(self);
        if new.is_empty() {
            return Ok(());
        }
        let sql = table.sql("INSERT INTO $_terms VALUES (?1, ?2) ON CONFLICT DO UPDATE SET records = ?2");
        let (mut upsert, select, mut bytes) = (connection.prepare_cached(&sql)?, table.sql(SELECT), Vec::new());
        let mut put = |term: &str, mut records: Set| {
            bytes.clear();
            records.optimize();
            records.serialize_into(&mut bytes)?;
            Ok::<_, StoreError>(upsert.execute(params![term, bytes]).map(drop)?)
        };
        let current = (current(connection, table)? | new) - replaced;
        let mut added = Vec::from_iter(added);
        added.sort_unstable();
        for (term, numbers) in added {
            let mut records = stored(connection, &select, &term)?;
            records.append(numbers).map_err(StoreError::corrupt)?;
            put(&term, within(records, &current))?;
        }
        put(CURRENT, current)
    }
}
