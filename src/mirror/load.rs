//! One load's transaction: stores what is delivered, and notes where it came from. All of it blocks.

use std::{
    collections::{BTreeMap, HashMap},
    sync::mpsc::Receiver,
};

use nvd_mcp_arguments::{DAY_MS, Moment};
use rusqlite::{Connection, OptionalExtension, params};

use super::{
    Changes, FIRST_YEAR, Feed, Holding, Origin, Problem, State, Table,
    addresses::TableAddresses,
    advisories,
    index::{Entry, tie_of_id},
    intake::{Delivery, Parcel},
    kev,
    terms::{self, Pending},
};
use crate::{host::store::StoreError, model::age::is_in_future};

/// The state is read with every change, so it keeps only so many examples.
const MAX_LEFT_OUT_EXAMPLES: usize = 20;

pub struct Load<'a> {
    pub state: &'a mut State,
    pub changes: Changes,
    /// The id, or else the start, of the first record that has no valid id.
    pub first_left_out: Option<String>,
    pub(super) connection: &'a Connection,
    origin: Origin,
}

impl<'a> Load<'a> {
    pub(super) fn store(
        connection: &'a Connection,
        state: &'a mut State,
        origin: Origin,
        deliveries: Receiver<Delivery>,
    ) -> Result<Self, Problem> {
        let mut load = Self {
            state,
            changes: Changes::default(),
            first_left_out: None,
            connection,
            origin,
        };
        let earlier_addresses = load.all_addresses();
        if let Origin::Feeds(table) | Origin::Api(table) = origin {
            load.claim(table)?;
        }
        let mut pending = BTreeMap::<Table, Pending>::new();
        let mut has_catalog = false;
        for delivery in deliveries {
            let parcel = delivery.recv().map_err(|_| Problem::Stopped)??;
            has_catalog |= matches!(parcel, Parcel::Kev(_));
            let changes = load.store_parcel(parcel, &mut pending)?;
            load.changes += changes;
        }
        let mut shows_other_records = false;
        for (&table, terms) in &mut pending {
            terms.write(connection, table)?;
            shows_other_records |=
                load.state.table_addresses.contains_key(&table) && origin == Origin::Import;
            if origin == Origin::Import
                && terms::imported(connection, table)? == terms::current(connection, table)?
            {
                load.state.table_addresses.remove(&table);
            }
        }
        let Changes {
            added,
            replaced,
            removed,
            ..
        } = load.changes;
        let has_changed = added + replaced + removed > 0
            || shows_other_records
            || load.all_addresses() != earlier_addresses;
        if has_changed {
            load.state.generation = fastrand::u32(1..);
        }
        if has_changed || has_catalog {
            kev::judge(connection, load.state)?;
        }
        Ok(load)
    }

    /// `None` for an import.
    pub(super) fn address(&self) -> Option<String> {
        let addresses = &self.state.addresses;
        match self.origin {
            Origin::Import => None,
            Origin::Feeds(_) => Some(addresses.feeds.clone()),
            Origin::Api(_) => Some(addresses.api.clone()),
            Origin::Kev => Some(addresses.kev.clone()),
            Origin::Epss => Some(addresses.epss.clone()),
            Origin::Osv => Some(addresses.osv.clone()),
        }
    }

    /// They decide what a reader sees, so a change of them is a change of the data.
    fn all_addresses(&self) -> (BTreeMap<Table, TableAddresses>, [Option<String>; 2]) {
        let editions =
            [&self.state.kev, &self.state.epss].map(|edition| edition.as_ref()?.address.clone());
        (self.state.table_addresses.clone(), editions)
    }

    /// Makes the table this download's address's. Another address's records go, as they might outrank this one's.
    fn claim(&mut self, table: Table) -> Result<(), StoreError> {
        if self.state.is_from_elsewhere(table) {
            self.remove_downloads(table)?;
        }
        let address = self.address();
        let held = self.state.table_addresses.entry(table).or_default();
        match self.origin {
            Origin::Feeds(_) => held.feeds = address,
            _ => held.api = address,
        }
        Ok(())
    }

    fn remove_downloads(&mut self, table: Table) -> Result<(), StoreError> {
        let imported = terms::imported(self.connection, table)?;
        for n in terms::current(self.connection, table)? - &imported {
            delete(self.connection, table, n)?;
            self.changes.removed += 1;
        }
        terms::keep_only(self.connection, table, &imported)?;
        self.state.forget_wholeness(table);
        self.state.table_addresses.remove(&table);
        self.state.left_out.remove(&table);
        let newest = newest_change(self.connection, table)?;
        self.state.tables.insert(
            table,
            Holding {
                records: imported.len(),
                newest,
                whole: None,
            },
        );
        Ok(())
    }

    fn store_parcel(
        &mut self,
        parcel: Parcel,
        pending: &mut BTreeMap<Table, Pending>,
    ) -> Result<Changes, Problem> {
        let is_import = self.origin == Origin::Import;
        let address = self.address();
        Ok(match parcel {
            Parcel::Records(table, records, left_out)
                if is_import
                    || [Origin::Feeds(table), Origin::Api(table)].contains(&self.origin) =>
            {
                let changes = store_records(
                    self.connection,
                    self.state,
                    table,
                    &records,
                    is_import,
                    pending.entry(table).or_default(),
                )?;
                let changes = Changes {
                    left_out: left_out.len() as u64,
                    ..changes
                };
                for start in left_out {
                    self.first_left_out.get_or_insert_with(|| start.clone());
                    let examples = self.state.left_out.entry(table).or_default();
                    if examples.len() < MAX_LEFT_OUT_EXAMPLES {
                        examples.insert(start);
                    }
                }
                changes
            }
            Parcel::Advisories(batch) if is_import || self.origin == Origin::Osv => {
                advisories::store(self.connection, self.state, !is_import, &batch)?
            }
            Parcel::Kev(catalog) if is_import || self.origin == Origin::Kev => {
                catalog.store(self.connection, self.state, address)?
            }
            Parcel::Epss(scores) if is_import || self.origin == Origin::Epss => {
                scores.store(self.connection, self.state, address)?
            }
            _ => {
                let address = address.unwrap_or_default();
                return Err(Problem::Input(format!(
                    "{address} has something else. Check the URL settings"
                )));
            }
        })
    }

    /// How many of the mirror's records a feed that was made at that time must have, as NVD removes none.
    pub fn records_due_in(&self, feed: Feed, made_at: Moment) -> Result<u64, StoreError> {
        let first_tie = |year: u16| tie_of_id(&format!("CVE-{year}-"));
        let [first, beyond] = match feed {
            Feed::Modified => return Ok(0),
            Feed::Year(FIRST_YEAR) => [i64::MIN, first_tie(FIRST_YEAR + 1)],
            Feed::Year(year) => [first_tie(year), first_tie(year + 1)],
            Feed::Cpes | Feed::Matches => [i64::MIN, i64::MAX],
        };
        let sql = feed
            .table()
            .sql("SELECT count(*) FROM $_rows WHERE tie >= ?1 AND tie < ?2 AND created <= ?3");
        Ok(self
            .connection
            .query_row(&sql, [first, beyond, made_at.millis()], |row| {
                row.get::<_, i64>(0)
            })? as u64)
    }
}

/// Among the table's records, leaving out times in the future.
pub(super) fn newest_change(connection: &Connection, table: Table) -> rusqlite::Result<Moment> {
    let sql = table.sql("SELECT ifnull(max(modified), 0) FROM $_rows WHERE modified <= ?1");
    connection.query_row(&sql, [Moment::now().millis()], |row| {
        row.get::<_, i64>(0).map(Moment::from)
    })
}

/// Whether the held copy stays. A time in the future is a mistake, and must not block every update until then.
pub(super) fn outranks(held_at: i64, incoming_at: i64) -> bool {
    held_at > incoming_at && held_at <= Moment::now().millis() + DAY_MS
}

/// The newest `lastModified` wins. On a tie the incoming record does, as NVD changes some things
/// without moving that time. So does one whose time cannot be read, which is still an update.
fn store_records(
    connection: &Connection,
    state: &mut State,
    table: Table,
    records: &[(Entry, Vec<u8>)],
    is_import: bool,
    terms: &mut Pending,
) -> Result<Changes, StoreError> {
    let statement = |template| connection.prepare_cached(&table.sql(template));
    let mut winners: HashMap<&str, &Entry> = HashMap::new();
    for (entry, _) in records {
        let winner = winners.entry(&entry.id).or_insert(entry);
        *winner = if entry.is_undated || entry.modified >= winner.modified {
            entry
        } else {
            winner
        };
    }
    let mut n: u32 =
        statement("SELECT coalesce(max(n), 0) FROM $")?.query_row([], |row| row.get(0))?;
    let mut held = statement(
        "SELECT n, modified, tie, frame = ?2 FROM $ JOIN $_rows USING (n) WHERE id = ?1",
    )?;
    let (mut changes, mut fresh) = (Changes::default(), Vec::new());
    // FTS5 writes a segment whenever a rowid goes down, so all deletions come first, and a replaced
    // record gets a new, higher one.
    for (entry, frame) in records
        .iter()
        .filter(|(entry, _)| std::ptr::eq(winners[entry.id.as_str()], entry))
    {
        let old = held
            .query_row(params![entry.id, frame], |row| {
                <(u32, i64, i64, bool)>::try_from(row)
            })
            .optional()?;
        match old {
            Some((old, _, _, true)) => {
                if is_import {
                    terms.mark_as_imported(old);
                }
                continue;
            }
            Some((_, modified, ..))
                if !entry.is_undated && outranks(modified, entry.modified.millis()) =>
            {
                continue;
            }
            Some((old, ..)) => {
                delete(connection, table, old)?;
                terms.remove(old);
                changes.replaced += 1;
            }
            None => changes.added += 1,
        }
        // An undated update keeps the time of the copy that it replaces, so that still older ones lose to it.
        let held_at = old
            .filter(|_| entry.is_undated)
            .map(|(_, modified, ..)| Moment::from(modified));
        let modified = held_at.map_or(entry.modified, |held_at| held_at.max(entry.modified));
        fresh.push((
            entry,
            frame,
            modified,
            entry.tie.or(old.map(|(_, _, tie, _)| tie)),
        ));
    }
    let [mut record, mut row, mut words] = [
        statement("INSERT OR FAIL INTO $ VALUES (?1, ?2, ?3)")?,
        statement("INSERT OR FAIL INTO $_rows VALUES (?1, ?2, ?3, ?4, ?5)")?,
        statement("INSERT INTO $_words (rowid, text) VALUES (?1, ?2)")?,
    ];
    let holding = state.tables.entry(table).or_default();
    for (entry, frame, modified, tie) in &fresh {
        n += 1;
        record.execute(params![n, entry.id, frame])?;
        row.execute(params![
            n,
            entry.created.millis(),
            modified.millis(),
            tie.unwrap_or(n.into()),
            entry.score
        ])?;
        words.execute(params![n, entry.words])?;
        terms.add(n, &entry.terms);
        if is_import {
            terms.mark_as_imported(n);
        }
        if *modified > holding.newest && !is_in_future(*modified) {
            holding.newest = *modified;
        }
    }
    holding.records += changes.added;
    if terms.is_full() {
        terms.write(connection, table)?;
    }
    Ok(Changes {
        kept: (records.len() - fresh.len()) as u64,
        ..changes
    })
}

fn delete(connection: &Connection, table: Table, n: u32) -> rusqlite::Result<()> {
    for template in [
        "DELETE FROM $ WHERE n = ?1",
        "DELETE FROM $_rows WHERE n = ?1",
        "DELETE FROM $_words WHERE rowid = ?1",
    ] {
        connection
            .prepare_cached(&table.sql(template))?
            .execute([n])?;
    }
    Ok(())
}
