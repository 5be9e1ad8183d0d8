//! Searches through FTS5, checked against the terms. All of it blocks.
//!
//! FTS5 takes a lost sector for the end of a list, and then finds fewer records without an error. The terms know which
//! records have each word, so wherever FTS5 rules out a record that has all the words, it must show that it still
//! knows every record of each of them.

use roaring::MultiOps;
use rusqlite::Connection;

use super::{Snapshot, Table, index::kind, lookup::damaged_index, terms::Set, words::Word};
use crate::host::store::StoreError;

fn matching(connection: &Connection, table: Table, query: &str) -> Result<Set, StoreError> {
    let mut select = connection.prepare_cached(&table.sql("SELECT rowid FROM $_words(?1)"))?;
    Ok(select
        .query_map([query], |row| row.get::<_, u32>(0))?
        .collect::<Result<_, _>>()?)
}

/// Fails unless FTS5 has the word for each of these records.
pub(super) fn confirm_word(
    connection: &Connection,
    table: Table,
    word: Word,
    records: &Set,
) -> Result<(), StoreError> {
    if records.is_subset(&matching(connection, table, &word.query())?) {
        Ok(())
    } else {
        Err(damaged_index())
    }
}

/// FTS5 finds a token's page through this small table. Its pages start at 1, which it stores doubled.
fn confirm_directory(connection: &Connection, table: Table) -> Result<(), StoreError> {
    let sql = table.sql("SELECT 1 FROM $_words_idx WHERE ifnull(pgno, 0) < 2");
    if connection.prepare_cached(&sql)?.exists([])? {
        Err(damaged_index())
    } else {
        Ok(())
    }
}

impl Snapshot<'_> {
    /// The records that match an FTS5 query, which needs all of these words.
    pub(super) fn with_phrases(
        &self,
        table: Table,
        query: &str,
        words: &[Word],
    ) -> Result<Set, StoreError> {
        let records_of_words = words
            .iter()
            .map(|word| self.with_word(table, *word))
            .collect::<Result<Vec<_>, _>>()?;
        let possible = records_of_words.iter().intersection();
        if possible.is_empty() {
            return Ok(possible);
        }
        let found = matching(self.connection, table, query)? & &possible;
        if found != possible {
            confirm_directory(self.connection, table)?;
            for (word, records) in words.iter().zip(&records_of_words) {
                confirm_word(self.connection, table, *word, records)?;
            }
        }
        Ok(found)
    }

    fn with_word(&self, table: Table, word: Word) -> Result<Set, StoreError> {
        if word.is_whole {
            return self.having(table, kind::WORD, word.text);
        }
        let mut sets = Vec::new();
        self.each_value(table, kind::WORD, word.text, |_, records| {
            sets.push(records)
        })?;
        Ok(sets.union())
    }
}
