//! Adds, replaces and removes advisories. Every function here blocks on the disk.

use rusqlite::{Connection, params};

use super::{PackedAdvisory, StoredAdvisory, address_tag, parse_stored, terms_of};
use crate::{
    host::store::StoreError,
    mirror::{Changes, Origin, State, frame::Unpacker, load::outranks, lookup::damaged_index},
    model::{Advisory, Ecosystem},
};

/// Stores each advisory of the batch, unless the mirror has a newer copy of the same origin.
///
/// The newest `modified` wins, and on a tie the incoming copy does. Nothing else is removed,
/// because OSV withdraws advisories and deletes none.
pub(in crate::mirror) fn store(
    connection: &Connection,
    state: &State,
    origin: Origin,
    batch: &[PackedAdvisory],
) -> Result<Changes, StoreError> {
    let mut changes = Changes::default();
    let mut unpacker = Unpacker::new()?;
    let tag = address_tag(&state.addresses.osv);
    for advisory in batch {
        let tagged_id = format!("{}{tag}", advisory.id);
        let (stored_id, id_of_other_origin) = match origin {
            Origin::Import => (&advisory.id, &tagged_id),
            _ => (&tagged_id, &advisory.id),
        };
        let old_copy = StoredAdvisory::find(connection, stored_id)?;
        let modified = match advisory.modified {
            Some(modified) => modified,
            // An update whose time cannot be read is still an update, so it is given the time of
            // the newest copy, and wins the tie.
            None => {
                let other_copy = StoredAdvisory::find(connection, id_of_other_origin)?;
                let copies = old_copy.iter().chain(&other_copy);
                copies.map(|copy| copy.modified).max().unwrap_or(0)
            }
        };

        if let Some(old_copy) = old_copy {
            if old_copy.frame == advisory.frame || outranks(old_copy.modified, modified) {
                changes.kept += 1;
                continue;
            }
            let old_json = unpacker.unpack(&old_copy.frame)?;
            delete(connection, old_copy.number, &parse_stored(&old_json)?)?;
            changes.replaced += 1;
        } else {
            changes.added += 1;
        }
        insert(connection, stored_id, modified, advisory)?;
    }
    Ok(changes)
}

/// Removes each untagged copy of which the current address has a copy too.
///
/// A download of format 2 of the file has no tag, so it looks imported, and would outrank the
/// current address's copies for ever. A copy stays for as long as some archive without an address
/// relies on it.
pub(in crate::mirror) fn remove_copies_without_address(
    connection: &Connection,
    state: &State,
) -> Result<(), StoreError> {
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

/// Inserts an advisory with its terms.
fn insert(
    connection: &Connection,
    stored_id: &str,
    modified: i64,
    advisory: &PackedAdvisory,
) -> rusqlite::Result<()> {
    let number = connection
        .prepare_cached("INSERT INTO advisories VALUES (NULL, ?, ?, ?)")?
        .insert(params![stored_id, modified, advisory.frame])?;
    for term in &advisory.terms {
        connection
            .prepare_cached("INSERT INTO advisory_terms VALUES (?, ?)")?
            .execute(params![term, number])?;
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
