//! Reads CISA's catalog of Known Exploited Vulnerabilities, and weighs it against NVD's own marks.
//! The functions here block on the disk.

mod catalog;

use std::{collections::HashMap, sync::Arc};

pub use catalog::KevCatalog;
use nvd_mcp_arguments::Moment;
use rusqlite::{Connection, types::ValueRef};
use serde::Deserialize;
use serde_json::Value;

use super::{Edition, Snapshot, State, Table, index::kind, lookup::CheckedIndex, terms};
use crate::{
    host::store::StoreError,
    model::{
        age::is_in_future,
        generated::records::KevEntry,
        nvd::{KevListing, kev_in_force},
    },
};

/// CISA removes an entry now and then, so a whole catalog may lack this many.
const PLAUSIBLE_REMOVALS: usize = 20;

/// Returns whether a catalog of this many entries is only an extract: it lacks more than a few of
/// the `expected` entries, and more than a tenth. An extract adds entries, but its silence removes
/// none.
pub(super) fn is_extract(entries: usize, expected: usize) -> bool {
    expected.saturating_sub(entries) > PLAUSIBLE_REMOVALS.max(expected / 10)
}

/// Records in `state` whether the catalog is an extract, by comparing it with the number of CVEs
/// that NVD marks as exploited. This must run whenever either has changed.
pub(super) fn detect_extract(connection: &Connection, state: &mut State) -> Result<(), StoreError> {
    let Some(edition) = &mut state.kev else {
        return Ok(());
    };
    let cves = terms::current(connection, Table::Cves)?;
    let mut marked_by_nvd = 0;
    terms::visit_values(
        connection,
        Table::Cves,
        kind::KEV,
        "",
        &cves,
        |_, records| {
            marked_by_nvd += records.len();
        },
    )?;
    edition.is_extract = is_extract(edition.records as usize, marked_by_nvd as usize);
    Ok(())
}

/// Returns the time up to which the catalog outranks what a CVE's record says. An extract, or a
/// catalog of unknown age, outranks no record.
fn authoritative_until(edition: &Edition) -> Moment {
    if edition.is_extract || is_in_future(edition.released) {
        Moment::MIN
    } else {
        edition.released
    }
}

/// An entry as CISA writes it, as far as the mirror reads it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CisaEntry {
    #[serde(rename = "cveID")]
    id: String,
    date_added: String,
    due_date: Option<String>,
    required_action: Option<String>,
    vulnerability_name: Option<String>,
    /// These two are of any type, as entries were stored before they were read.
    #[serde(default)]
    known_ransomware_campaign_use: Value,
    #[serde(default)]
    short_description: Value,
}

impl CisaEntry {
    fn from_stored(json: ValueRef) -> Result<Self, StoreError> {
        let bytes = json.as_bytes().map_err(StoreError::corrupt)?;
        serde_json::from_slice(bytes).map_err(StoreError::corrupt)
    }

    /// CISA writes `Known` or `Unknown`.
    fn known_ransomware_use(&self) -> Option<bool> {
        let word = self.known_ransomware_campaign_use.as_str()?;
        Some(word.trim().eq_ignore_ascii_case("known"))
    }

    /// Returns the entry as answers show it, with each readable date as a plain day.
    fn into_kev_entry(self) -> KevEntry {
        let as_day = |date: String| Moment::parse(&date).map_or(date, Moment::day);
        KevEntry {
            date_added: as_day(self.date_added),
            due_date: self.due_date.map(as_day),
            required_action: self.required_action,
            vulnerability_name: self.vulnerability_name,
        }
    }
}

/// One of the mirror's CVEs that is known to be exploited.
pub(super) struct ExploitedCve {
    pub number: u32,
    /// The day on which it was added to the catalog.
    pub date_added: Moment,
}

/// When a CVE was added to the catalog, according to each of the two sources.
#[derive(Default)]
struct DatesAdded {
    in_record: Option<Moment>,
    in_catalog: Option<Moment>,
}

fn entries_by_id(connection: &Connection) -> CheckedIndex<'_> {
    CheckedIndex {
        connection,
        table: "kev",
        key_column: "id",
        value_column: "entry",
    }
}

/// Returns each CVE id in the catalog, with the day on which it was added.
pub(super) fn read_dates_added(
    connection: &Connection,
) -> Result<Vec<(String, Moment)>, StoreError> {
    let mut dates = Vec::new();
    entries_by_id(connection).visit_range("", &char::MAX.to_string(), |id, _, json| {
        let entry = CisaEntry::from_stored(json)?;
        let date_added = Moment::parse(&entry.date_added).unwrap_or_default();
        dates.push((id.to_owned(), date_added));
        Ok(())
    })?;
    Ok(dates)
}

impl Snapshot<'_> {
    /// Returns CISA's own JSON of each entry, in CISA's order.
    pub fn kev_entries(&self) -> Result<Vec<String>, StoreError> {
        self.select_column("SELECT entry FROM kev ORDER BY rowid", [])
    }

    /// Visits each CVE id in the catalog with its entry's name, and again with its description.
    pub(super) fn visit_kev_texts(
        &self,
        mut visit: impl FnMut(&str, &str),
    ) -> Result<(), StoreError> {
        if self.state.kev.is_none() {
            return Ok(());
        }
        entries_by_id(self.connection).visit_range("", &char::MAX.to_string(), |id, _, json| {
            let entry = CisaEntry::from_stored(json)?;
            let texts = [
                entry.vulnerability_name.as_deref(),
                entry.short_description.as_str(),
            ];
            texts.into_iter().flatten().for_each(|text| visit(id, text));
            Ok(())
        })
    }

    /// Returns what the catalog says about a CVE, which may be that it has no entry. Returns `None`
    /// if the mirror has no catalog.
    pub(super) fn kev_listing(&self, id: &str) -> Result<Option<KevListing>, StoreError> {
        let Some(edition) = &self.state.kev else {
            return Ok(None);
        };
        let entry =
            entries_by_id(self.connection).find(id, |_, json| CisaEntry::from_stored(json))?;
        Ok(Some(KevListing {
            released: authoritative_until(edition),
            known_ransomware_use: entry.as_ref().and_then(CisaEntry::known_ransomware_use),
            entry: entry.map(CisaEntry::into_kev_entry),
        }))
    }

    /// Returns each CVE that counts as exploited, after weighing its record against the catalog.
    pub(super) fn exploited_cves(&self) -> Result<Vec<ExploitedCve>, StoreError> {
        let mut dates_by_number: HashMap<u32, DatesAdded> = HashMap::new();
        self.visit_term_values(Table::Cves, kind::KEV, "", |day, records| {
            let day = Moment::parse(day).unwrap_or_default();
            for number in records {
                dates_by_number.entry(number).or_default().in_record = Some(day);
            }
        })?;
        for cve in self.cves_in_kev_catalog()?.iter() {
            dates_by_number.entry(cve.number).or_default().in_catalog = Some(cve.date_added);
        }

        let catalog_time = self
            .state
            .kev
            .as_ref()
            .map_or(Moment::MIN, authoritative_until);
        let numbers = dates_by_number.keys().copied().collect();
        let mut exploited = Vec::new();
        for row in self.sort_keys_of(Table::Cves, &numbers)? {
            let number = row.number;
            let dates = &dates_by_number[&number];
            let in_force = kev_in_force(
                dates.in_record,
                row.modified,
                dates.in_catalog,
                catalog_time,
            );
            if let Some(date_added) = in_force {
                exploited.push(ExploitedCve { number, date_added });
            }
        }
        Ok(exploited)
    }

    /// Returns those of the mirror's CVEs that the catalog lists.
    fn cves_in_kev_catalog(&self) -> Result<Arc<Vec<ExploitedCve>>, StoreError> {
        self.cache
            .cves_in_kev_catalog
            .get_or_load(self.generation(), || {
                let mut cves = Vec::new();
                if self.state.kev.is_none() {
                    return Ok(cves);
                }
                for (id, date_added) in read_dates_added(self.connection)? {
                    if let Some(number) = self.number_of(Table::Cves, &id)? {
                        cves.push(ExploitedCve { number, date_added });
                    }
                }
                Ok(cves)
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_extract_lacks_more_than_twenty_entries_and_more_than_a_tenth() {
        for (entries, expected, is_only_an_extract) in [
            (80, 100, false),
            (79, 100, true),
            (900, 1000, false),
            (899, 1000, true),
            (1000, 0, false),
        ] {
            assert_eq!(
                is_extract(entries, expected),
                is_only_an_extract,
                "{entries}/{expected}"
            );
        }
    }
}
