//! Checks an incoming KEV catalog, and stores it in place of the last one.

use std::collections::HashMap;

use nvd_mcp_arguments::{CveId, DAY_MS, Moment, quoted};
use rusqlite::{Connection, params};

use super::{CisaEntry, is_extract};
use crate::mirror::{Changes, Edition, State};

/// Why a KEV catalog was refused.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum KevCatalogError {
    #[error("the KEV catalog's dateReleased is unreadable or in the future")]
    InvalidReleaseDate,
    #[error(
        "the KEV catalog has {found} of its {declared} entries, and a part would hide the others"
    )]
    Incomplete { found: u64, declared: u64 },
    #[error("an entry of the KEV catalog has no valid cveID or dateAdded: {excerpt}")]
    InvalidEntry { excerpt: String },
}

/// A KEV catalog that has passed its checks, on its way into the mirror.
pub struct KevCatalog {
    released: Moment,
    entries: Vec<CatalogEntry>,
}

struct CatalogEntry {
    id: CveId,
    date_added: Moment,
    /// The entry as CISA wrote it.
    json: String,
}

impl CatalogEntry {
    fn parse(json: String) -> Result<Self, KevCatalogError> {
        if let Ok(entry) = serde_json::from_str::<CisaEntry>(&json)
            && let Ok(id) = entry.id.parse()
            && let Some(date_added) = Moment::parse(&entry.date_added)
        {
            return Ok(Self {
                id,
                date_added,
                json,
            });
        }
        Err(KevCatalogError::InvalidEntry {
            excerpt: quoted(&json),
        })
    }
}

impl KevCatalog {
    /// Checks a catalog, given its `dateReleased`, its `count`, and the JSON of each entry. A
    /// catalog replaces the last one, so a doubtful one is refused.
    pub fn new(
        date_released: Option<&str>,
        declared_count: Option<u64>,
        entries: Vec<String>,
    ) -> Result<Self, KevCatalogError> {
        let now = Moment::now();
        let released = date_released
            // CISA has written times that end in "..123Z".
            .and_then(|text| Moment::parse(&text.replace("..", ".")))
            .filter(|released| released.since(now) < DAY_MS)
            .ok_or(KevCatalogError::InvalidReleaseDate)?;

        // An empty catalog is refused whatever it declares.
        let declared = declared_count.unwrap_or(1).max(1);
        let found = entries.len() as u64;
        if found < declared {
            return Err(KevCatalogError::Incomplete { found, declared });
        }
        Ok(Self {
            released: released.min(now),
            entries: entries
                .into_iter()
                .map(CatalogEntry::parse)
                .collect::<Result<_, _>>()?,
        })
    }

    /// Replaces the stored catalog with this one, unless that is newer. If this one is only an
    /// extract, it is merged into the stored one instead.
    ///
    /// `address` is where it was downloaded from, or `None` for an import. This blocks on the disk.
    pub(in crate::mirror) fn store(
        self,
        connection: &Connection,
        state: &mut State,
        address: Option<String>,
    ) -> rusqlite::Result<Changes> {
        let entry_count = self.entries.len();
        if let Some(stored) = &state.kev {
            if stored.is_from_elsewhere(&state.addresses.kev) {
                // Another address's catalog is replaced, however new or large it is.
                state.kev = None;
            } else if stored.released > self.released {
                return Ok(Changes {
                    kept: entry_count as u64,
                    ..Changes::default()
                });
            }
        }

        if let Some(stored) = &mut state.kev
            && is_extract(entry_count, stored.records as usize)
        {
            let mut old_entries = query_entries(connection, "SELECT id, entry FROM kev")?;
            let changes = self.insert_entries(connection, &mut old_entries)?;
            stored.records += changes.added;
            if address.is_some() {
                stored.address = address;
            }
            return Ok(changes);
        }

        let mut old_entries = query_entries(connection, "DELETE FROM kev RETURNING id, entry")?;
        let mut changes = self.insert_entries(connection, &mut old_entries)?;
        changes.removed = old_entries.len() as u64;
        state.kev = Some(Edition::new(entry_count as u64, self.released, address));
        Ok(changes)
    }

    /// Writes the entries, and counts how they differ from `old_entries`. Afterwards that map has
    /// only the entries that this catalog lacks.
    fn insert_entries(
        &self,
        connection: &Connection,
        old_entries: &mut HashMap<String, String>,
    ) -> rusqlite::Result<Changes> {
        let mut insert = connection.prepare("INSERT OR REPLACE INTO kev VALUES (?1, ?2, ?3)")?;
        let mut changes = Changes::default();
        for entry in &self.entries {
            insert.execute(params![
                entry.id.as_str(),
                entry.date_added.millis(),
                entry.json
            ])?;
            match old_entries.remove(entry.id.as_str()) {
                None => changes.added += 1,
                Some(old_json) if old_json == entry.json => changes.kept += 1,
                Some(_) => changes.replaced += 1,
            }
        }
        Ok(changes)
    }
}

/// Runs a statement that yields ids and entries, and returns the JSON of each entry by its id.
fn query_entries(connection: &Connection, sql: &str) -> rusqlite::Result<HashMap<String, String>> {
    let mut statement = connection.prepare(sql)?;
    statement.query_map([], |row| row.try_into())?.collect()
}

#[cfg(test)]
mod tests {
    use super::{KevCatalogError::*, *};

    const RELEASED: &str = "2024-06-01T12:00:00.000Z";
    const ENTRY: &str = r#"{"cveID": "CVE-2021-44228", "dateAdded": "2021-12-10"}"#;

    #[track_caller]
    fn check(released: &str, count: u64, entries: &[&str], expected: Option<KevCatalogError>) {
        let entries = entries.iter().map(|entry| entry.to_string()).collect();
        assert_eq!(
            KevCatalog::new(Some(released), Some(count), entries).err(),
            expected
        );
    }

    #[test]
    fn a_whole_catalog_is_accepted_even_with_cisas_doubled_dot() {
        check(RELEASED, 1, &[ENTRY], None);
        check("2024-06-01T12:00:00..123Z", 1, &[ENTRY], None);
    }

    #[test]
    fn a_doubtful_catalog_is_refused() {
        check("soon", 1, &[ENTRY], Some(InvalidReleaseDate));
        check("2999-01-01", 1, &[ENTRY], Some(InvalidReleaseDate));
        check(
            RELEASED,
            2,
            &[ENTRY],
            Some(Incomplete {
                found: 1,
                declared: 2,
            }),
        );
        check(
            RELEASED,
            0,
            &[],
            Some(Incomplete {
                found: 0,
                declared: 1,
            }),
        );
        check(
            RELEASED,
            2,
            &[ENTRY, "{}"],
            Some(InvalidEntry {
                excerpt: quoted("{}"),
            }),
        );
    }
}
