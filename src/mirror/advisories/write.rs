//! Adds, replaces and removes advisories. Every function here blocks on the disk.

use std::collections::BTreeSet;

use roaring::RoaringTreemap;
use rusqlite::{Connection, params};

use super::{PackedAdvisory, StoredAdvisory, address_tag, parse_stored, terms_of};
use crate::{
    host::store::StoreError,
    mirror::{
        Changes, Origin, State, frame::Unpacker, generations, load::outranks, lookup::damaged_index,
    },
    model::{Advisory, Ecosystem},
};

/// This many entries of the index are collected before they are written.
const MAX_PENDING_TERMS: usize = 1 << 19;

/// Stores the advisories of one load. [`Self::write_terms`] must follow the last of them.
pub(in crate::mirror) struct AdvisoryWriter<'a> {
    connection: &'a Connection,
    origin: Origin,
    /// The tag of the current address.
    pub(super) tag: String,
    /// The highest number so far. None is used twice, so a higher one means a later copy.
    last_number: i64,
    /// Entries wait here so that they can be inserted in order, which is faster and fills the
    /// index's pages.
    pending_terms: Vec<(String, i64)>,
    /// The entries of the advisories up to this number are in the index.
    last_indexed_number: i64,
    /// The numbers of the advisories that this load has brought, changed or not.
    pub(super) brought: RoaringTreemap,
    /// The names of the ecosystems whose archives have been loaded, and so are wholly indexed.
    loaded_ecosystems: BTreeSet<String>,
}

impl<'a> AdvisoryWriter<'a> {
    pub fn new(
        connection: &'a Connection,
        state: &State,
        origin: Origin,
    ) -> Result<Self, StoreError> {
        let last_number = connection
            .prepare_cached("SELECT coalesce(max(n), 0) FROM advisories")?
            .query_row([], |row| row.get(0))?;
        Ok(Self {
            connection,
            origin,
            tag: address_tag(&state.addresses.osv),
            last_number,
            pending_terms: Vec::new(),
            last_indexed_number: last_number,
            brought: RoaringTreemap::new(),
            loaded_ecosystems: state.archives.keys().cloned().collect(),
        })
    }

    /// Stores each advisory of the batch, unless the mirror has a newer copy of the same origin.
    /// The newest `modified` wins, and on a tie the incoming copy does.
    pub fn store(&mut self, batch: Vec<PackedAdvisory>) -> Result<Changes, StoreError> {
        let connection = self.connection;
        let mut changes = Changes::default();
        let mut unpacker = Unpacker::new()?;
        // A row that is in the way is rare in a first load, so it is looked for only afterwards.
        let mut insert =
            connection.prepare_cached("INSERT OR IGNORE INTO advisories VALUES (?, ?, ?, ?)")?;
        for advisory in batch {
            let stored_id = match self.origin {
                Origin::Import => advisory.id.clone(),
                _ => [advisory.id.as_str(), &self.tag].concat(),
            };
            let modified = match advisory.modified {
                Some(modified) => modified,
                // An update whose time cannot be read is still an update, so it is given the time
                // of the newest copy, and wins the tie.
                None => self.time_of_newest_copy(&advisory.id)?,
            };
            let number = self.last_number + 1;
            let row = params![number, stored_id, modified, advisory.frame];
            if insert.execute(row)? == 1 {
                changes.added += 1;
            } else {
                let old =
                    StoredAdvisory::find(connection, &stored_id)?.ok_or_else(damaged_index)?;
                if old.frame == advisory.frame || outranks(old.modified, modified) {
                    self.complete_terms(&old, &advisory, &mut unpacker)?;
                    self.brought.insert(old.number as u64);
                    changes.kept += 1;
                    continue;
                }
                if old.number > self.last_indexed_number {
                    self.write_terms()?;
                }
                let old_json = unpacker.unpack(&old.frame)?;
                delete(connection, old.number, &parse_stored(&old_json)?)?;
                if insert.execute(row)? != 1 {
                    return Err(damaged_index());
                }
                changes.replaced += 1;
            }
            self.last_number = number;
            self.brought.insert(number as u64);
            let entries = advisory.terms.into_iter().map(|term| (term, number));
            self.pending_terms.extend(entries);
        }
        if self.pending_terms.len() >= MAX_PENDING_TERMS {
            self.write_terms()?;
        }
        Ok(changes)
    }

    /// Indexes a copy that stays under the ecosystems which the release that stored it did not know. One
    /// advisory can be in the archives of several.
    fn complete_terms(
        &self,
        old: &StoredAdvisory,
        incoming: &PackedAdvisory,
        unpacker: &mut Unpacker,
    ) -> Result<(), StoreError> {
        let may_be_missing = |term: &&String| {
            let ecosystem = term.split_once(':').map(|(ecosystem, _)| ecosystem);
            ecosystem.is_some_and(|name| !self.loaded_ecosystems.contains(name))
        };
        let is_pending = old.number > self.last_indexed_number;
        if is_pending || !incoming.terms.iter().any(|term| may_be_missing(&term)) {
            return Ok(());
        }
        let sql = "INSERT OR IGNORE INTO advisory_terms VALUES (?, ?)";
        let mut insert = self.connection.prepare_cached(sql)?;
        let terms = terms_of(&parse_stored(&unpacker.unpack(&old.frame)?)?);
        for term in terms.iter().filter(may_be_missing) {
            insert.execute(params![term, old.number])?;
        }
        Ok(())
    }

    /// Brings the index into line with the advisories that have been stored.
    pub fn write_terms(&mut self) -> Result<(), StoreError> {
        let sql = "INSERT OR FAIL INTO advisory_terms VALUES (?, ?)";
        let mut insert = self.connection.prepare_cached(sql)?;
        self.pending_terms.sort_unstable();
        for entry in self.pending_terms.drain(..) {
            insert.execute(entry)?;
        }
        self.last_indexed_number = self.last_number;
        Ok(())
    }

    /// Returns the later time of the imported and the downloaded copy, or 0 if there is neither.
    fn time_of_newest_copy(&self, id: &str) -> Result<i64, StoreError> {
        let imported = StoredAdvisory::find(self.connection, id)?;
        let downloaded = StoredAdvisory::find(self.connection, &format!("{id}{}", self.tag))?;
        let copies = imported.iter().chain(&downloaded);
        Ok(copies.map(|copy| copy.modified).max().unwrap_or(0))
    }
}

/// Removes each untagged copy of which the current address has a copy too.
///
/// A download of format 2 of the file has no tag, so it looks imported, and would outrank the
/// current address's copies for ever. A copy stays for as long as some archive without an address
/// relies on it.
pub(in crate::mirror) fn remove_copies_without_address(
    connection: &Connection,
    state: &mut State,
) -> Result<(), StoreError> {
    generations::forget_all(connection, state)?;
    let has_archive_without_address = |ecosystem: Ecosystem| {
        let mut archives = state.all_archives();
        archives.any(|(name, archive)| name == ecosystem.name() && archive.address.is_none())
    };
    let sql = "SELECT id FROM advisories AS plain \
               WHERE EXISTS (SELECT 1 FROM advisories WHERE id = plain.id || ?1)";
    remove_selected(connection, state, sql, |advisory| {
        !advisory
            .packages()
            .any(|(ecosystem, _)| has_archive_without_address(ecosystem))
    })
}

/// Removes the advisories and forgets the archives that came from any address but the current one.
pub(in crate::mirror) fn remove_other_addresses(
    connection: &Connection,
    state: &mut State,
) -> Result<(), StoreError> {
    state
        .other_archives
        .retain(|(_, archive)| archive.address.is_none());
    generations::forget_all(connection, state)?;
    // `char(10)` is the line break that starts a tag.
    let sql = "SELECT id FROM advisories WHERE instr(id, char(10)) AND NOT instr(id, ?1)";
    remove_selected(connection, state, sql, |_| true)
}

/// Removes the advisories whose stored ids `sql` selects, as far as `may_remove` agrees. The one
/// parameter of `sql` is the tag of the current address.
fn remove_selected(
    connection: &Connection,
    state: &State,
    sql: &str,
    may_remove: impl Fn(&Advisory) -> bool,
) -> Result<(), StoreError> {
    let mut select = connection.prepare(sql)?;
    let stored_ids: Vec<String> = select
        .query_map([address_tag(&state.addresses.osv)], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    let mut unpacker = Unpacker::new()?;
    for stored_id in stored_ids {
        let stored = StoredAdvisory::find(connection, &stored_id)?.ok_or_else(damaged_index)?;
        let json = unpacker.unpack(&stored.frame)?;
        let advisory = parse_stored(&json)?;
        if may_remove(&advisory) {
            delete(connection, stored.number, &advisory)?;
        }
    }
    Ok(())
}

/// Deletes the row with this number, and the terms of `advisory`, which is what that row holds.
fn delete(connection: &Connection, number: i64, advisory: &Advisory) -> rusqlite::Result<()> {
    for term in terms_of(advisory) {
        connection
            .prepare_cached("DELETE FROM advisory_terms WHERE term = ? AND n = ?")?
            .execute(params![term, number])?;
    }
    connection
        .prepare_cached("DELETE FROM advisories WHERE n = ?")?
        .execute([number])?;
    Ok(())
}
