//! Remembers which rows the mirror had at each of its recent generations, so that another mirror can
//! be sent only what has changed since. Every function here blocks on the disk.
//!
//! A changed record or advisory gets a higher number than any before it. So a generation is described
//! by the highest number of each table.

use std::{collections::BTreeMap, io};

use rusqlite::{Connection, OptionalExtension, params};

use super::{Snapshot, State, Table, lookup::damaged_index};
use crate::host::store::StoreError;

/// A server that syncs every two hours takes months to go through this many.
const KEPT_GENERATIONS: i64 = 10_000;
const FIRST_FORMAT_WITH_GENERATIONS: u32 = 4;
const ADVISORIES: &str = "advisories";

/// The highest number that each table had at some time. The default is that of an empty mirror.
#[derive(Default)]
pub struct LastNumbers(BTreeMap<String, i64>);

impl LastNumbers {
    pub(super) fn of_records(&self, table: Table) -> i64 {
        self.0.get(table.name()).copied().unwrap_or(0)
    }

    pub(super) fn of_advisories(&self) -> i64 {
        self.0.get(ADVISORIES).copied().unwrap_or(0)
    }
}

/// Notes the state's generation, unless it is known already. This belongs in every commit.
pub(super) fn note(connection: &Connection, state: &State) -> Result<(), StoreError> {
    let mut last_numbers = BTreeMap::new();
    for name in Table::ALL.map(Table::name).into_iter().chain([ADVISORIES]) {
        let number: i64 = connection
            .prepare_cached(&format!("SELECT coalesce(max(n), 0) FROM {name}"))?
            .query_row([], |row| row.get(0))?;
        last_numbers.insert(name, number);
    }
    let json = serde_json::to_string(&last_numbers).map_err(io::Error::from)?;
    connection
        .prepare_cached("INSERT OR IGNORE INTO generations VALUES (NULL, ?, ?)")?
        .execute(params![state.generation, json])?;
    connection
        .prepare_cached("DELETE FROM generations WHERE n <= (SELECT max(n) FROM generations) - ?")?
        .execute([KEPT_GENERATIONS])?;
    Ok(())
}

/// Must be called when rows are deleted without being replaced. Their numbers may then be used again,
/// and this mirror may no longer have all that a team server has sent it.
pub(super) fn forget_all(connection: &Connection, state: &mut State) -> Result<(), StoreError> {
    connection.execute("DELETE FROM generations", [])?;
    state.team_cursors.clear();
    Ok(())
}

impl Snapshot<'_> {
    /// Returns the highest numbers at a generation of this mirror, or `None` if that is too long ago
    /// or was another mirror's.
    pub fn last_numbers_at(&self, generation: u32) -> Result<Option<LastNumbers>, StoreError> {
        let connection = self.connection;
        let format: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if format < FIRST_FORMAT_WITH_GENERATIONS {
            return Ok(None);
        }
        let sql = "SELECT last_numbers FROM generations WHERE generation = ?";
        let json: Option<String> = connection
            .query_row(sql, [generation], |row| row.get(0))
            .optional()?;
        // What cannot be read only makes the next bundle a whole one.
        let numbers = json.and_then(|json| serde_json::from_str(&json).ok());
        Ok(numbers.map(LastNumbers))
    }

    /// Returns the ids of the CVEs that have come or changed `since`.
    pub fn cve_ids_since(&self, since: &LastNumbers) -> Result<Vec<String>, StoreError> {
        self.select_column(
            "SELECT id FROM cves WHERE n > ?",
            [since.of_records(Table::Cves)],
        )
    }

    /// Returns the JSON of each record of the table that has come or changed `since`, in an order
    /// that loading them into another mirror preserves.
    pub fn records_since(
        &self,
        table: Table,
        since: &LastNumbers,
    ) -> Result<impl Iterator<Item = Result<String, StoreError>>, StoreError> {
        let mut numbers = (*self.visible_records(table)?).clone();
        numbers.remove_range(..=u32::try_from(since.of_records(table)).unwrap_or(0));
        let sql = table.sql("SELECT n FROM $_rows WHERE n > ?1 ORDER BY tie");
        let mut ordered: Vec<u32> = self.select_column(&sql, [since.of_records(table)])?;
        ordered.retain(|number| numbers.contains(*number));
        if ordered.len() as u64 != numbers.len() {
            return Err(damaged_index());
        }
        Ok(ordered.into_iter().map(move |number| {
            let (_, json) = self.id_and_json(table, number)?;
            Ok(json)
        }))
    }
}
