//! OSV's advisories in the file. All of it blocks.
//!
//! An advisory has a row for each address that it was downloaded from, and one if it was imported. A reader sees the
//! newer of the current address's copy and the imported one.

use std::collections::BTreeSet;

use rusqlite::{Connection, OptionalExtension, params};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{
    Changes, Snapshot, State,
    frame::{Packer, Unpacker},
    load::outranks,
    lookup::damaged_index,
};
use crate::{
    host::store::StoreError,
    model::{Advisory, Ecosystem},
};

/// Between an advisory's id and the tag of its address. No id has it.
const TAG_START: char = '\n';

pub(super) struct Prepared {
    id: String,
    /// `None` if it cannot be read.
    modified: Option<i64>,
    terms: BTreeSet<String>,
    frame: Vec<u8>,
}

impl Prepared {
    pub fn new(advisory: &Advisory, json: &str, packer: &mut Packer) -> std::io::Result<Self> {
        let modified = match advisory.modified() {
            Some(modified) => Some(modified.millis()),
            // A withdrawal of unknown age must not end a finding.
            None if advisory.is_withdrawn() || has_placeholder_date(json) => Some(0),
            None => None,
        };
        Ok(Self {
            id: advisory.id.to_owned(),
            modified,
            terms: terms(advisory),
            frame: packer.pack(json)?,
        })
    }
}

/// Some databases write the year 1 where OSV fills in the time.
fn has_placeholder_date(json: &str) -> bool {
    #[derive(Deserialize)]
    struct Dated {
        modified: String,
    }
    serde_json::from_str::<Dated>(json).is_ok_and(|dated| dated.modified.starts_with("0001-"))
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

fn parsed(json: &str) -> Result<Advisory<'_>, StoreError> {
    serde_json::from_str(json).map_err(StoreError::corrupt)
}

/// Fails unless the advisory is one to be found by this term.
pub(super) fn confirm_term(json: &str, term: &str) -> Result<(), StoreError> {
    // Most terms stand in the text as they are, which is much faster to see than to parse it.
    let is_quoted = |part: &str| {
        memchr::memmem::find(json.as_bytes(), format!("\"{part}\"").as_bytes()).is_some()
    };
    if term.splitn(2, ':').all(is_quoted) || terms(&parsed(json)?).contains(term) {
        Ok(())
    } else {
        Err(damaged_index())
    }
}

/// Ends the stored id of each advisory from this address.
fn tag(address: &str) -> String {
    let digits: String = Sha256::digest(address)[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!("{TAG_START}{digits}")
}

struct Held {
    n: i64,
    modified: i64,
    frame: Vec<u8>,
}

fn held(connection: &Connection, stored_id: &str) -> rusqlite::Result<Option<Held>> {
    let mut select =
        connection.prepare_cached("SELECT n, modified, frame FROM advisories WHERE id = ?")?;
    select
        .query_row([stored_id], |row| {
            Ok(Held {
                n: row.get(0)?,
                modified: row.get(1)?,
                frame: row.get(2)?,
            })
        })
        .optional()
}

fn remove(connection: &Connection, n: i64, advisory: &Advisory) -> rusqlite::Result<()> {
    for term in terms(advisory) {
        connection
            .prepare_cached("DELETE FROM advisory_terms WHERE term = ? AND n = ?")?
            .execute(params![term, n])?;
    }
    connection
        .prepare_cached("DELETE FROM advisories WHERE n = ?")?
        .execute([n])
        .map(drop)
}

/// The newest `modified` wins, and on a tie the incoming one. OSV withdraws advisories and deletes none.
pub(super) fn store(
    connection: &Connection,
    state: &State,
    is_download: bool,
    batch: &[Prepared],
) -> Result<Changes, StoreError> {
    let mut changes = Changes::default();
    let mut unpacker = Unpacker::new()?;
    let tag = tag(&state.addresses.osv);
    for Prepared {
        id,
        modified,
        terms,
        frame,
    } in batch
    {
        let tagged_id = format!("{id}{tag}");
        let (stored_id, other_id) = if is_download {
            (&tagged_id, id)
        } else {
            (id, &tagged_id)
        };
        let old = held(connection, stored_id)?;
        let modified = match modified {
            Some(modified) => *modified,
            // An update whose time cannot be read is still an update, so it ties with the newest copy.
            None => old
                .iter()
                .chain(&held(connection, other_id)?)
                .map(|copy| copy.modified)
                .max()
                .unwrap_or(0),
        };
        match old {
            Some(old) if old.frame == *frame || outranks(old.modified, modified) => {
                changes.kept += 1;
                continue;
            }
            Some(old) => {
                remove(connection, old.n, &parsed(&unpacker.unpack(&old.frame)?)?)?;
                changes.replaced += 1;
            }
            None => changes.added += 1,
        }
        let mut insert =
            connection.prepare_cached("INSERT INTO advisories VALUES (NULL, ?, ?, ?)")?;
        let n = insert.insert(params![stored_id, modified, frame])?;
        for term in terms {
            connection
                .prepare_cached("INSERT INTO advisory_terms VALUES (?, ?)")?
                .execute(params![term, n])?;
        }
    }
    Ok(changes)
}

/// Removes those of the rows that `sql` selects, given the current address's tag, that `may_go` agrees to.
fn remove_selected(
    connection: &Connection,
    state: &State,
    sql: &str,
    may_go: impl Fn(&Advisory) -> bool,
) -> Result<(), StoreError> {
    let mut select = connection.prepare(sql)?;
    let ids: Vec<String> = select
        .query_map([tag(&state.addresses.osv)], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    let mut unpacker = Unpacker::new()?;
    for id in ids {
        let row = held(connection, &id)?.ok_or_else(damaged_index)?;
        let json = unpacker.unpack(&row.frame)?;
        let advisory = parsed(&json)?;
        if may_go(&advisory) {
            remove(connection, row.n, &advisory)?;
        }
    }
    Ok(())
}

/// A download of format 2 looks imported, and would outrank the current address's copies for ever. A copy stays for
/// as long as some archive without an address counts on it.
pub(super) fn remove_copies_without_address(
    connection: &Connection,
    state: &State,
) -> Result<(), StoreError> {
    let is_counted_on = |ecosystem: Ecosystem| {
        state
            .all_archives()
            .any(|(name, archive)| name == ecosystem.name() && archive.address.is_none())
    };
    let sql = "SELECT id FROM advisories AS plain WHERE EXISTS (SELECT 1 FROM advisories WHERE id = plain.id || ?1)";
    remove_selected(connection, state, sql, |advisory| {
        !advisory
            .packages()
            .any(|(ecosystem, _)| is_counted_on(ecosystem))
    })
}

pub(super) fn remove_other_addresses(
    connection: &Connection,
    state: &mut State,
) -> Result<(), StoreError> {
    state
        .other_archives
        .retain(|(_, archive)| archive.address.is_none());
    let sql = "SELECT id FROM advisories WHERE instr(id, char(10)) AND NOT instr(id, ?1)";
    remove_selected(connection, state, sql, |_| true)
}

/// A term, and the number of an advisory that has it.
pub(super) type TermEntry = (String, i64);

/// Advisories come as OSV's JSON, withdrawn ones included.
impl Snapshot<'_> {
    pub fn advisories_of(
        &self,
        ecosystem: Ecosystem,
        name: &str,
    ) -> Result<Vec<String>, StoreError> {
        self.advisories_with(&package_term(ecosystem, name))
    }

    /// Whether any group has an advisory for a Maven artifact of this name.
    pub fn has_maven_artifact(&self, artifact: &str) -> Result<bool, StoreError> {
        let ending = format!(":{}", artifact.to_lowercase());
        Ok(self
            .entries_of(Ecosystem::Maven)?
            .iter()
            .any(|(term, _)| term.ends_with(&ending)))
    }

    /// By an id or an alias.
    pub fn advisories_called(&self, id: &str) -> Result<Vec<String>, StoreError> {
        self.advisories_with(&id.to_uppercase())
    }

    fn advisories_with(&self, term: &str) -> Result<Vec<String>, StoreError> {
        let mut found = Vec::new();
        for (_, n) in self.entries_between(term, term)? {
            let json = self.advisory(n)?;
            confirm_term(&json, term)?;
            found.extend(self.id_if_in_use(n)?.map(|id| (id, json)));
        }
        found.sort_unstable();
        Ok(found.into_iter().map(|(_, json)| json).collect())
    }

    fn entries_of(&self, ecosystem: Ecosystem) -> Result<Vec<TermEntry>, StoreError> {
        self.entries_between(
            &format!("{}:", ecosystem.name()),
            &format!("{}:{}", ecosystem.name(), char::MAX),
        )
    }

    /// As in [`super::lookup`], the entries on both sides must agree with their advisories.
    fn entries_between(&self, first: &str, last: &str) -> Result<Vec<TermEntry>, StoreError> {
        let sql =
            "SELECT term, n FROM advisory_terms WHERE term < ? ORDER BY term DESC, n DESC LIMIT 1";
        match self
            .connection
            .prepare_cached(sql)?
            .query_row([first], |row| TermEntry::try_from(row))
            .optional()?
        {
            Some(before) if before.0.as_str() >= first => return Err(damaged_index()),
            Some(before) => self.confirm_entry(before)?,
            None => {}
        }
        let mut onward = self.connection.prepare_cached(
            "SELECT term, n FROM advisory_terms WHERE term >= ? ORDER BY term, n",
        )?;
        let mut entries: Vec<TermEntry> = Vec::new();
        for entry in onward.query_map([first], |row| TermEntry::try_from(row))? {
            let entry = entry?;
            if entry.0.as_str() < first || entries.last().is_some_and(|previous| entry <= *previous)
            {
                return Err(damaged_index());
            }
            if entry.0.as_str() > last {
                self.confirm_entry(entry)?;
                break;
            }
            entries.push(entry);
        }
        Ok(entries)
    }

    fn confirm_entry(&self, entry: TermEntry) -> Result<(), StoreError> {
        if !self.sound_terms.borrow().contains(&entry) {
            confirm_term(&self.advisory(entry.1)?, &entry.0)?;
            self.sound_terms.borrow_mut().insert(entry);
        }
        Ok(())
    }

    /// `None` for another address's copy, and for the older of the two copies that a reader may see.
    fn id_if_in_use(&self, n: i64) -> Result<Option<String>, StoreError> {
        let mut select = self
            .connection
            .prepare_cached("SELECT id, modified FROM advisories WHERE n = ?")?;
        let (stored_id, modified): (String, i64) = select.query_row([n], |row| row.try_into())?;
        let (id, its_tag) =
            stored_id.split_at(stored_id.find(TAG_START).unwrap_or(stored_id.len()));
        let tag = tag(&self.state.addresses.osv);
        let other_id = match its_tag {
            "" => format!("{id}{tag}"),
            _ if its_tag == tag => id.to_owned(),
            _ => return Ok(None),
        };
        let Some(other) = held(self.connection, &other_id)? else {
            return Ok(Some(id.to_owned()));
        };
        // The other copy may hide this one only if it is sound.
        if *parsed(&self.advisory(other.n)?)?.id != *id {
            return Err(damaged_index());
        }
        let is_in_use = if other.n > n {
            outranks(modified, other.modified)
        } else {
            !outranks(other.modified, modified)
        };
        Ok(is_in_use.then(|| id.to_owned()))
    }

    /// Numbers for [`Self::advisory`]: of one ecosystem's, or of all.
    pub fn advisory_numbers(&self, ecosystem: Option<Ecosystem>) -> Result<Vec<i64>, StoreError> {
        let numbers = match ecosystem {
            Some(ecosystem) => {
                BTreeSet::from_iter(self.entries_of(ecosystem)?.into_iter().map(|(_, n)| n))
            }
            None => BTreeSet::from_iter(self.column::<i64>("SELECT n FROM advisories", [])?),
        };
        let mut in_use = Vec::new();
        for n in numbers {
            in_use.extend(self.id_if_in_use(n)?.map(|_| n));
        }
        Ok(in_use)
    }

    pub fn advisory(&self, n: i64) -> Result<String, StoreError> {
        self.connection
            .prepare_cached("SELECT frame FROM advisories WHERE n = ?")?
            .query_row([n], |row| Ok(self.unpack(row, 0)))?
    }
}
