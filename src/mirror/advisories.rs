//! OSV's advisories, and which ecosystems they are whole for.

use std::collections::{BTreeMap, BTreeSet};

use nvd_mcp_arguments::{Moment, quoted};
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::{
    Changes, Problem, Snapshot, State,
    frame::{Packer, Unpacker},
};
use crate::{
    packages::{Advisory, Ecosystem},
    store::StoreError,
    words::distinct,
};

/// An ecosystem's archive that was loaded to its end. Other archives have some of its advisories too.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Archive {
    pub records: u64,
    /// When it was downloaded, or else its newest change.
    pub as_of: Moment,
    /// Ever. Scans keep such a one fresh.
    pub is_downloaded: bool,
    pub etag: Option<String>,
}

/// An account of the advisories in one file.
#[derive(Default)]
pub struct Arrivals {
    pub count: u64,
    newest: Moment,
    withdrawn: u64,
    by_ecosystem: BTreeMap<Ecosystem, u64>,
}

pub(super) struct Prepared {
    id: String,
    modified: i64,
    terms: BTreeSet<String>,
    frame: Vec<u8>,
}

fn package_term(ecosystem: Ecosystem, name: &str) -> String {
    format!("{}:{}", ecosystem.name(), ecosystem.key(name))
}

fn terms(advisory: &Advisory) -> BTreeSet<String> {
    advisory
        .packages()
        .map(|(ecosystem, name)| package_term(ecosystem, name))
        .chain(advisory.ids().map(str::to_uppercase))
        .collect()
}

impl Arrivals {
    /// `None` for one of ecosystems that are not matched here.
    pub(super) fn prepare(&mut self, json: &str, packer: &mut Packer) -> Result<Option<Prepared>, Problem> {
        let Some(advisory) = serde_json::from_str::<Advisory>(json).ok().filter(|advisory| !advisory.id.is_empty())
        else {
            return Err(Problem::Input(format!(
                "an advisory is not in OSV's format: {}. Correct or remove it",
                quoted(json)
            )));
        };
        let (modified, ecosystems) =
            (advisory.modified().unwrap_or_default(), distinct(advisory.packages().map(|(ecosystem, _)| ecosystem)));
        (self.count, self.newest) = (self.count + 1, self.newest.max(modified));
        ecosystems.iter().for_each(|ecosystem| *self.by_ecosystem.entry(*ecosystem).or_default() += 1);
        if ecosystems.is_empty() && !advisory.is_withdrawn() {
            return Ok(None);
        }
        self.withdrawn += u64::from(ecosystems.is_empty());
        Ok(Some(Prepared {
            id: advisory.id.to_owned(),
            modified: modified.millis(),
            terms: terms(&advisory),
            frame: packer.pack(json)?,
        }))
    }

    /// The ecosystem whose archive this is: the one that nine in ten advisories name. If several are, `hint` decides.
    pub fn ecosystem(&self, hint: Option<Ecosystem>) -> Option<Ecosystem> {
        let common = self.by_ecosystem.iter().filter(|(_, count)| **count * 10 >= (self.count - self.withdrawn) * 9);
        match common.map(|(ecosystem, _)| *ecosystem).collect::<Vec<_>>()[..] {
            [only] => Some(only),
            ref several => hint.filter(|hint| several.contains(hint)),
        }
    }

    /// Fails for what must be an extract. `etag` is given for a download.
    pub fn settle(&self, state: &mut State, ecosystem: Ecosystem, etag: Option<Option<String>>) -> Result<(), String> {
        let held = state.archives.get(ecosystem.name());
        if let Some(held) = held.filter(|held| held.records > self.count * 2) {
            return Err(format!("it has {} advisories, where the last one had {}", self.count, held.records));
        }
        let is_downloaded = etag.is_some();
        let as_of = if is_downloaded { Moment::now() } else { self.newest.min(Moment::now()) };
        let as_of = held.map_or(as_of, |held| held.as_of.max(as_of));
        let is_downloaded = is_downloaded || held.is_some_and(|held| held.is_downloaded);
        state.archives.insert(
            ecosystem.name().to_owned(),
            Archive { records: self.count, as_of, is_downloaded, etag: etag.flatten() },
        );
        Ok(())
    }
}

/// The newest `modified` wins, and on a tie the incoming one. OSV withdraws advisories and deletes none.
pub(super) fn store(connection: &Connection, batch: &[Prepared]) -> Result<Changes, StoreError> {
    let mut changes = Changes::default();
    let (statement, mut unpacker) = (|sql| connection.prepare_cached(sql), Unpacker::new()?);
    for Prepared { id, modified, terms: new_terms, frame } in batch {
        let held = statement("SELECT n, modified, frame FROM advisories WHERE id = ?")?
            .query_row([id], |row| <(i64, i64, Vec<u8>)>::try_from(row));
        match held.optional()? {
            Some((_, held_at, held)) if held == *frame || super::writer::outranks(held_at, *modified) => {
                changes.kept += 1;
                continue;
            }
            Some((n, _, held)) => {
                for term in terms(&serde_json::from_str(&unpacker.unpack(&held)?).map_err(StoreError::corrupt)?) {
                    statement("DELETE FROM advisory_terms WHERE term = ? AND n = ?")?.execute(params![term, n])?;
                }
                statement("DELETE FROM advisories WHERE n = ?")?.execute([n])?;
                changes.replaced += 1;
            }
            None => changes.added += 1,
        }
        let n = statement("INSERT INTO advisories VALUES (NULL, ?, ?, ?)")?.insert(params![id, modified, frame])?;
        for term in new_terms {
            statement("INSERT INTO advisory_terms VALUES (?, ?)")?.execute(params![term, n])?;
        }
    }
    Ok(changes)
}

/// Advisories come as OSV's JSON, withdrawn ones included.
impl Snapshot<'_> {
    pub fn advisories_of(&self, ecosystem: Ecosystem, name: &str) -> Result<Vec<String>, StoreError> {
        self.advisories_with(&package_term(ecosystem, name))
    }

    /// Whether any group has an advisory for a Maven artifact of this name.
    pub fn has_maven_artifact(&self, artifact: &str) -> Result<bool, StoreError> {
        let sql = "SELECT 1 FROM advisory_terms WHERE term >= 'Maven:' AND term < 'Maven;' AND substr(term, -length(?1)) = ?1";
        Ok(self.connection.prepare_cached(sql)?.exists([format!(":{}", artifact.to_lowercase())])?)
    }

    /// By an id or an alias.
    pub fn advisories_called(&self, id: &str) -> Result<Vec<String>, StoreError> {
        self.advisories_with(&id.to_uppercase())
    }

    fn advisories_with(&self, term: &str) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT frame FROM advisory_terms JOIN advisories USING (n) WHERE term = ? ORDER BY id";
        let mut select = self.connection.prepare_cached(sql)?;
        select.query_map([term], |row| Ok(self.unpack(row, 0)))?.map(|json| json?).collect()
    }

    /// Numbers for [`Self::advisory`]: of one ecosystem's, or of all.
    pub fn advisory_numbers(&self, ecosystem: Option<Ecosystem>) -> Result<Vec<i64>, StoreError> {
        match ecosystem.map(Ecosystem::name) {
            Some(name) => self.column(
                "SELECT DISTINCT n FROM advisory_terms WHERE term >= ?1 || ':' AND term < ?1 || ';' ORDER BY n",
                [name],
            ),
            None => self.column("SELECT n FROM advisories", []),
        }
    }

    pub fn advisory(&self, n: i64) -> Result<String, StoreError> {
        self.connection
            .prepare_cached("SELECT frame FROM advisories WHERE n = ?")?
            .query_row([n], |row| Ok(self.unpack(row, 0)))?
    }
}
