//! Reads the `_rows` tables, which have the keys that records are sorted by. Every function here
//! blocks on the disk.

use std::sync::Arc;

use nvd_mcp_arguments::Moment;

use super::{Snapshot, Table, lookup::damaged_index, terms::RecordSet};
use crate::host::store::StoreError;

/// For more records than this, loading the keys of the whole table is worth its time and memory.
const MAX_SINGLE_READS: u64 = 3000;

/// What a record is sorted by. It takes 32 bytes, so those of a whole table fit in memory.
#[derive(Clone, Copy)]
pub(super) struct SortKeys {
    pub number: u32,
    /// The primary CVSS score times ten.
    pub score_tenths: Option<u8>,
    pub created: Moment,
    pub modified: Moment,
    /// This orders the records that are otherwise equal.
    pub tie: i64,
}

impl SortKeys {
    fn from_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(Self {
            number: row.get(0)?,
            created: row.get::<_, i64>(1)?.into(),
            modified: row.get::<_, i64>(2)?.into(),
            tie: row.get(3)?,
            score_tenths: row.get(4)?,
        })
    }
}

impl Snapshot<'_> {
    /// Returns the sort keys of all visible records of the table, in ascending order of number.
    pub(super) fn all_sort_keys(&self, table: Table) -> Result<Arc<Vec<SortKeys>>, StoreError> {
        let cached = &self.cache.sort_keys[table as usize];
        cached.get_or_load(self.generation(), || self.read_all_sort_keys(table))
    }

    /// Returns the sort keys of the given records, in ascending order of number.
    pub(super) fn sort_keys_of(
        &self,
        table: Table,
        numbers: &RecordSet,
    ) -> Result<Vec<SortKeys>, StoreError> {
        let cached = &self.cache.sort_keys[table as usize];
        if numbers.len() <= MAX_SINGLE_READS && !cached.is_ready(self.generation()) {
            return self.read_sort_keys_singly(table, numbers);
        }
        let all = self.all_sort_keys(table)?;
        pick(&all, numbers).ok_or_else(|| StoreError::corrupt("its index names a lost record"))
    }

    /// Reads the whole `_rows` table, and fails unless it has exactly the visible records.
    fn read_all_sort_keys(&self, table: Table) -> Result<Vec<SortKeys>, StoreError> {
        let mut rows = Vec::with_capacity(self.state.table_summary(table).records as usize);
        let mut select = self
            .connection
            .prepare(&table.sql("SELECT * FROM $_rows"))?;
        for row in select.query_map([], SortKeys::from_row)? {
            rows.push(row?);
        }
        let visible = self.visible_records(table)?;
        if self.state.is_from_elsewhere(table) {
            rows.retain(|row| visible.contains(row.number));
        }
        if !rows.iter().map(|row| row.number).eq(visible.iter()) {
            return Err(damaged_index());
        }
        Ok(rows)
    }

    fn read_sort_keys_singly(
        &self,
        table: Table,
        numbers: &RecordSet,
    ) -> Result<Vec<SortKeys>, StoreError> {
        let sql = table.sql("SELECT * FROM $_rows WHERE n <= ?1 ORDER BY n DESC LIMIT 2");
        let mut select = self.connection.prepare_cached(&sql)?;
        let mut found = Vec::with_capacity(numbers.len() as usize);
        for number in numbers {
            let mut rows = select.query_map([number], SortKeys::from_row)?;
            let row = rows.next().transpose()?;
            // A lost sector that starts inside a row only makes its values smaller. But it goes on
            // into the row that was written before, which then cannot be read.
            let _previous_row = rows.next().transpose()?;
            match row {
                Some(row) if row.number == number => found.push(row),
                _ => return Err(damaged_index()),
            }
        }
        Ok(found)
    }
}

/// Returns the rows that have the given numbers, or `None` if one is missing. `rows` must be in
/// ascending order of number.
fn pick(mut rows: &[SortKeys], numbers: &RecordSet) -> Option<Vec<SortKeys>> {
    let mut picked = Vec::with_capacity(numbers.len() as usize);
    for number in numbers {
        // Numbers ascend by at least one a row, which bounds how far ahead this one can be.
        let max_distance = number.saturating_sub(rows.first()?.number) as usize;
        let nearby = &rows[..rows.len().min(max_distance + 1)];
        let position = if nearby.last()?.number == number {
            nearby.len() - 1
        } else {
            nearby
                .binary_search_by_key(&number, |row| row.number)
                .ok()?
        };
        picked.push(rows[position]);
        rows = &rows[position..];
    }
    Some(picked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(wanted: &[u32], expected: Option<&[u32]>) {
        let rows = [2, 3, 4, 8, 9, 20].map(|number| SortKeys {
            number,
            score_tenths: None,
            created: Moment::default(),
            modified: Moment::default(),
            tie: 0,
        });
        let picked = pick(&rows, &RecordSet::from_iter(wanted));
        let numbers = picked.map(|picked| Vec::from_iter(picked.iter().map(|row| row.number)));
        assert_eq!(numbers.as_deref(), expected);
    }

    #[test]
    fn rows_are_found_across_gaps() {
        check(&[2, 4, 8, 20], Some(&[2, 4, 8, 20]));
        check(&[], Some(&[]));
    }

    #[test]
    fn a_missing_row_is_not_passed_over() {
        check(&[1], None);
        check(&[3, 5], None);
        check(&[20, 21], None);
    }
}
