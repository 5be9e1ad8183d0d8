//! What the user has asked the mirror to hold beyond the default, which must outlive a repair.
//! The functions here block on the disk.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use rusqlite::{Connection, OpenFlags};
use serde::{Deserialize, Serialize};

use super::{Addresses, State, Table};
use crate::{host::store::with_suffix, model::Ecosystem};

/// The optional data that `sync` is to keep in the mirror.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct WantedData {
    /// The names of the ecosystems whose advisories are wanted.
    ecosystems: BTreeSet<String>,
    /// Whether NVD's match criteria are wanted.
    matches: bool,
}

impl WantedData {
    /// Returns the optional data that a mirror with this state has, or is yet to download.
    pub fn of(state: &State) -> Self {
        let loaded = state.all_archives().map(|(ecosystem, _)| ecosystem);
        Self {
            ecosystems: loaded.chain(&state.wanted_archives).cloned().collect(),
            matches: state.wants_matches || state.table_summary(Table::Matches).whole.is_some(),
        }
    }

    /// Makes the next `sync` of a mirror with this state download the data.
    pub fn request_in(self, state: &mut State) {
        state.wanted_archives = self.ecosystems;
        state.wants_matches = self.matches;
    }

    /// Writes a spare copy beside the mirror's file. It is only a spare, so a failure is ignored.
    pub fn save_beside(&self, mirror: &Path) {
        if let Ok(json) = serde_json::to_vec(self) {
            let _ = fs::write(spare_copy_path(mirror), json);
        }
    }

    /// Finds out what was wanted of a mirror whose file has been moved from `mirror` to `damaged`.
    /// It tries the damaged file's state, then the spare copy, and then the records that can still
    /// be read.
    pub fn recover(damaged: &Path, mirror: &Path) -> Self {
        let connection = Connection::open_with_flags(damaged, OpenFlags::SQLITE_OPEN_READ_ONLY);
        if let Ok(connection) = &connection
            && let Ok(state) = State::read(connection, &Addresses::default())
        {
            return Self::of(&state);
        }
        if let Ok(json) = fs::read(spare_copy_path(mirror))
            && let Ok(spare_copy) = serde_json::from_slice(&json)
        {
            return spare_copy;
        }
        match connection {
            Ok(connection) => Self::infer_from_records(&connection),
            Err(_) => Self::default(),
        }
    }

    fn infer_from_records(connection: &Connection) -> Self {
        let mut ecosystems = BTreeSet::new();
        let mut bound = String::new();
        while let Some(prefix) = next_term_prefix(connection, &bound) {
            // A semicolon sorts right after a colon, so this skips all terms with the same prefix.
            let next_bound = format!("{prefix};");
            // A damaged index may lead backwards, and the walk would then never end.
            if next_bound <= bound {
                break;
            }
            bound = next_bound;
            if Ecosystem::named(&prefix).is_some_and(|ecosystem| ecosystem.name() == prefix) {
                ecosystems.insert(prefix);
            }
        }
        let any_match_criteria = connection.query_row("SELECT 1 FROM matches", [], |_| Ok(()));
        Self {
            ecosystems,
            matches: any_match_criteria.is_ok(),
        }
    }
}

/// Finds the first advisory term after `bound` that has a colon, and returns what precedes the
/// colon: an ecosystem's name, or the start of an id. Returns `None` if no such term can be read.
fn next_term_prefix(connection: &Connection, bound: &str) -> Option<String> {
    let sql = "SELECT term FROM advisory_terms WHERE term > ? AND instr(term, ':') \
               ORDER BY term LIMIT 1";
    let term: String = connection.query_row(sql, [bound], |row| row.get(0)).ok()?;
    term.split(':').next().map(str::to_owned)
}

fn spare_copy_path(mirror: &Path) -> PathBuf {
    with_suffix(mirror, ".wanted")
}
