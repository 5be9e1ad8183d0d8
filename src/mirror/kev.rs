//! CISA's catalog of Known Exploited Vulnerabilities.

use std::collections::HashMap;

use nvd_mcp_arguments::{CveId, DAY_MS, Moment, quoted};
use rusqlite::{Connection, params, types::ValueRef};
use serde::Deserialize;

use super::{Changes, Edition, Snapshot, State, Table, index::kind, lookup::Index, terms};
use crate::{
    host::store::StoreError,
    model::{
        age::is_in_future,
        generated::records::KevEntry,
        nvd::{Listing, kev_in_force},
    },
};

/// CISA removes an entry now and then. A catalog that lacks more than these, and more than a tenth,
/// is an extract: it adds entries, but its silence removes none.
const FEW_REMOVALS: usize = 20;

fn is_extract(entries: usize, expected: usize) -> bool {
    expected.saturating_sub(entries) > FEW_REMOVALS.max(expected / 10)
}

/// Compares the catalog with NVD's own marks, after either has changed.
pub(super) fn judge(connection: &Connection, state: &mut State) -> Result<(), StoreError> {
    let Some(edition) = &mut state.kev else {
        return Ok(());
    };
    let (all, mut marked) = (terms::current(connection, Table::Cves)?, 0);
    terms::scan(
        connection,
        Table::Cves,
        [kind::KEV, ""],
        &all,
        |_, records| marked += records.len(),
    )?;
    edition.is_extract = is_extract(edition.records as usize, marked as usize);
    Ok(())
}

impl Edition {
    /// The time up to which the catalog outranks a record.
    fn decides_until(&self) -> Moment {
        if self.is_extract || is_in_future(self.released) {
            Moment::MIN
        } else {
            self.released
        }
    }
}

pub struct Catalog {
    released: Moment,
    /// Id, day added, and CISA's JSON.
    entries: Vec<(CveId, Moment, String)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    #[serde(rename = "cveID")]
    id: String,
    date_added: String,
    due_date: Option<String>,
    required_action: Option<String>,
    vulnerability_name: Option<String>,
}

impl Catalog {
    /// A catalog replaces the last one, so a doubtful one is refused.
    pub fn new(
        released: Option<&str>,
        count: Option<u64>,
        entries: Vec<String>,
    ) -> Result<Self, String> {
        // CISA has written "..123Z".
        let released = released.and_then(|text| Moment::parse(&text.replace("..", ".")));
        let released = released.filter(|released| released.since(Moment::now()) < DAY_MS);
        let released =
            released.ok_or("the KEV catalog's dateReleased is unreadable or in the future")?;
        let counted = count.unwrap_or(1).max(1);
        if (entries.len() as u64) < counted {
            return Err(format!(
                "the KEV catalog has {} of its {counted} entries, and a part would hide the others",
                entries.len()
            ));
        }
        let entry = |json: String| {
            let written = serde_json::from_str::<Written>(&json).ok();
            match written.and_then(|written| {
                written
                    .id
                    .parse()
                    .ok()
                    .zip(Moment::parse(&written.date_added))
            }) {
                Some((id, added)) => Ok((id, added, json)),
                None => Err(format!(
                    "an entry of the KEV catalog has no valid cveID or dateAdded: {}",
                    quoted(&json)
                )),
            }
        };
        Ok(Self {
            released: released.min(Moment::now()),
            entries: entries.into_iter().map(entry).collect::<Result<_, _>>()?,
        })
    }

    /// `address` is given for a download.
    pub(super) fn store(
        self,
        connection: &Connection,
        state: &mut State,
        address: Option<String>,
    ) -> rusqlite::Result<Changes> {
        // Another address's catalog is replaced, however new or large it is.
        state
            .kev
            .take_if(|held| held.is_from_elsewhere(&state.addresses.kev));
        if state
            .kev
            .as_ref()
            .is_some_and(|held| held.released > self.released)
        {
            return Ok(Changes {
                kept: self.entries.len() as u64,
                ..Changes::default()
            });
        }
        let held = state
            .kev
            .take()
            .filter(|held| is_extract(self.entries.len(), held.records as usize));
        let sql = if held.is_some() {
            "SELECT id, entry FROM kev"
        } else {
            "DELETE FROM kev RETURNING id, entry"
        };
        let mut select = connection.prepare(sql)?;
        let mut old: HashMap<String, String> = select
            .query_map([], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        let (mut insert, mut changes) = (
            connection.prepare("INSERT OR REPLACE INTO kev VALUES (?1, ?2, ?3)")?,
            Changes::default(),
        );
        for (id, added, json) in &self.entries {
            insert.execute(params![id.as_str(), added.millis(), json])?;
            match old.remove(id.as_str()) {
                None => changes.added += 1,
                Some(old) if old == *json => changes.kept += 1,
                Some(_) => changes.replaced += 1,
            }
        }
        let edition = match held {
            Some(held) => Edition {
                records: held.records + changes.added,
                address: address.or(held.address),
                ..held
            },
            None => {
                changes.removed = old.len() as u64;
                Edition {
                    records: self.entries.len() as u64,
                    released: self.released,
                    etag: None,
                    confirmed_at: None,
                    address,
                    is_extract: false,
                }
            }
        };
        state.kev = Some(edition);
        Ok(changes)
    }
}

fn entries(connection: &Connection) -> Index<'_> {
    Index {
        connection,
        table: "kev",
        key: "id",
        value: "entry",
    }
}

fn read_entry(json: ValueRef) -> Result<Written, StoreError> {
    serde_json::from_slice(json.as_bytes().map_err(StoreError::corrupt)?)
        .map_err(StoreError::corrupt)
}

/// Each id in the catalog, with the day that it was added.
pub(super) fn listed(connection: &Connection) -> Result<Vec<(String, Moment)>, StoreError> {
    let mut listed = Vec::new();
    entries(connection).each(["", &char::MAX.to_string()], |id, _, json| {
        listed.push((
            id.to_owned(),
            Moment::parse(&read_entry(json)?.date_added).unwrap_or_default(),
        ));
        Ok(())
    })?;
    Ok(listed)
}

impl Snapshot<'_> {
    pub(super) fn listing(&self, id: &str) -> Result<Option<Listing>, StoreError> {
        let Some(edition) = &self.state.kev else {
            return Ok(None);
        };
        let written = entries(self.connection).find(id, |_, json| read_entry(json))?;
        let day = |text: String| Moment::parse(&text).map_or(text, Moment::day);
        let entry = written.map(
            |Written {
                 date_added,
                 due_date,
                 required_action,
                 vulnerability_name,
                 ..
             }| KevEntry {
                date_added: day(date_added),
                due_date: due_date.map(day),
                required_action,
                vulnerability_name,
            },
        );
        Ok(Some(Listing {
            released: edition.decides_until(),
            entry,
        }))
    }

    /// CISA's own JSON, in its order.
    pub fn kev_entries(&self) -> Result<Vec<String>, StoreError> {
        self.column("SELECT entry FROM kev ORDER BY rowid", [])
    }

    /// Each CVE that counts as exploited, with the day that it was added.
    pub(super) fn exploited(&self) -> Result<Vec<(u32, Moment)>, StoreError> {
        let mut days: HashMap<u32, [Option<Moment>; 2]> = HashMap::new();
        self.each_value(Table::Cves, kind::KEV, "", |day, records| {
            let day = Moment::parse(day).unwrap_or_default();
            days.extend(records.iter().map(|n| (n, [Some(day), None])));
        })?;
        for &(n, added) in self.listed_records()?.iter() {
            days.entry(n).or_default()[1] = Some(added);
        }
        let released = self
            .state
            .kev
            .as_ref()
            .map_or(Moment::MIN, Edition::decides_until);
        let numbers = days.keys().copied().collect();
        let in_force = |row: super::snapshot::Row| {
            let [own, listed] = days[&row.n];
            Some((row.n, kev_in_force(own, row.modified, listed, released)?))
        };
        Ok(self
            .rows_of(Table::Cves, &numbers)?
            .into_iter()
            .filter_map(in_force)
            .collect())
    }
}
