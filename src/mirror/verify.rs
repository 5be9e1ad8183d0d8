//! Reads the whole file to find damage. All of it blocks.

use rusqlite::Connection;

use super::{
    Addresses, Snapshot, State, Table, advisories::confirm_term, epss, frame::Unpacker,
    index::kind, kev, lookup::damaged_index, phrases::confirm_word, snapshot::read_state, terms,
    words::Word,
};
use crate::host::store::StoreError;

impl Snapshot<'_> {
    /// Data of other addresses is checked too.
    pub fn verify(&self) -> Result<(), StoreError> {
        everything(
            self.connection,
            &read_state(self.connection, &Addresses::default())?,
        )
    }

    /// Enough before reading every record, as those have checksums of their own.
    pub fn verify_structure(&self) -> Result<(), StoreError> {
        structure(self.connection)
    }
}

fn structure(connection: &Connection) -> Result<(), StoreError> {
    let verdict: String =
        connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" {
        Ok(())
    } else {
        Err(StoreError::corrupt("it fails its integrity check"))
    }
}

/// SQLite's own check does not look inside values, so each of those is read as well.
pub(super) fn everything(connection: &Connection, state: &State) -> Result<(), StoreError> {
    structure(connection)?;
    for table in Table::ALL {
        each_record(connection, &table.sql("SELECT frame, id FROM $"), |_, _| {
            Ok(())
        })?;
        indexes(connection, state, table)?;
    }
    each_record(
        connection,
        "SELECT frame, term FROM advisory_terms LEFT JOIN advisories USING (n)",
        confirm_term,
    )?;
    kev::listed(connection)?;
    state
        .epss
        .iter()
        .try_for_each(|edition| epss::all_scores(connection, edition).map(drop))
}

/// `sql` selects a frame and a text, and `check` is given the frame's JSON and that text.
fn each_record(
    connection: &Connection,
    sql: &str,
    check: impl Fn(&str, &str) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let mut unpacker = Unpacker::new()?;
    let mut select = connection.prepare(sql)?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let json = unpacker.unpack(row.get_ref(0)?.as_blob().map_err(StoreError::corrupt)?)?;
        check(
            &json,
            row.get_ref(1)?.as_str().map_err(StoreError::corrupt)?,
        )?;
    }
    Ok(())
}

fn indexes(connection: &Connection, state: &State, table: Table) -> Result<(), StoreError> {
    /// FTS5 cuts longer tokens, and no keyword is that long.
    const MAX_WORD_BYTES: usize = 1000;
    let current = terms::current(connection, table)?;
    if current.len() != state.holding(table).records {
        return Err(damaged_index());
    }
    terms::each(connection, table, |term, records| {
        match term.split_once('=') {
            Some((kind::WORD, text)) if text.len() <= MAX_WORD_BYTES => confirm_word(
                connection,
                table,
                Word {
                    text,
                    is_whole: true,
                },
                &(records & &current),
            ),
            _ => Ok(()),
        }
    })
}
