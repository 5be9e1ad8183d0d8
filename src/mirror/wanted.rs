//! What the user has asked the mirror to hold beyond the default, which must outlive a repair. All of it blocks.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use rusqlite::{Connection, OpenFlags};
use serde::{Deserialize, Serialize};

use super::{Addresses, State, Table, snapshot::read_state};
use crate::{host::store::with_suffix, model::Ecosystem};

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Wanted {
    ecosystems: BTreeSet<String>,
    matches: bool,
}

fn note_path(mirror: &Path) -> PathBuf {
    with_suffix(mirror, ".wanted")
}

impl Wanted {
    pub fn of(state: &State) -> Self {
        Self {
            ecosystems: state
                .all_archives()
                .map(|(name, _)| name)
                .chain(&state.wanted_archives)
                .cloned()
                .collect(),
            matches: state.wants_matches || state.holding(Table::Matches).whole.is_some(),
        }
    }

    /// It is only a spare copy, so failing to write it fails nothing.
    pub fn note_beside(&self, mirror: &Path) {
        let _ = serde_json::to_vec(self).map(|json| fs::write(note_path(mirror), json));
    }

    /// From the damaged file's state, or else the note beside the mirror, or else the records that can still be read.
    pub fn recover(damaged: &Path, mirror: &Path) -> Self {
        let connection =
            Connection::open_with_flags(damaged, OpenFlags::SQLITE_OPEN_READ_ONLY).ok();
        let state = connection
            .as_ref()
            .and_then(|connection| read_state(connection, &Addresses::default()).ok());
        let noted = || serde_json::from_slice(&fs::read(note_path(mirror)).ok()?).ok();
        state
            .as_ref()
            .map(Self::of)
            .or_else(noted)
            .or_else(|| connection.as_ref().map(Self::by_records))
            .unwrap_or_default()
    }

    fn by_records(connection: &Connection) -> Self {
        // The terms are in order, so each step finds the first of the next kind: an ecosystem's name, or an id.
        let next = |bound: &str| {
            let sql = "SELECT term FROM advisory_terms WHERE term > ? AND instr(term, ':') ORDER BY term LIMIT 1";
            let term: String = connection.query_row(sql, [bound], |row| row.get(0)).ok()?;
            Some(term.split(':').next()?.to_owned())
                .filter(|kind| format!("{kind};").as_str() > bound)
        };
        let kinds = std::iter::successors(next(""), |kind| next(&format!("{kind};")));
        Self {
            ecosystems: kinds
                .filter(|kind| Ecosystem::named(kind).is_some_and(|known| known.name() == kind))
                .collect(),
            matches: connection
                .query_row("SELECT 1 FROM matches", [], |_| Ok(()))
                .is_ok(),
        }
    }

    pub fn ask_for(self, state: &mut State) {
        state.wanted_archives = self.ecosystems;
        state.wants_matches = self.matches;
    }
}
