//! Finds advisories by package or by id. Every function here blocks on the disk.
//!
//! Advisories are returned as OSV's JSON, and withdrawn ones are included.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rusqlite::OptionalExtension;

use super::{
    StoredAdvisory, TAG_START, address_tag, confirm_term, package_term, parse_stored, release_term,
    term_range,
};
use crate::{
    host::store::StoreError,
    mirror::{
        LastNumbers, Snapshot,
        load::outranks,
        lookup::{CheckedIndex, damaged_index},
    },
    model::{Advisory, Ecosystem, System},
};

/// An entry of the advisories' index: a term, and the number of an advisory that has it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct TermEntry {
    term: String,
    number: i64,
}

impl TermEntry {
    fn from_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(Self {
            term: row.get(0)?,
            number: row.get(1)?,
        })
    }
}

impl Snapshot<'_> {
    /// Returns the advisories about a package, in the order of their ids.
    pub fn advisories_of(
        &self,
        ecosystem: Ecosystem,
        name: &str,
    ) -> Result<Vec<String>, StoreError> {
        let found = self.advisories_with_term(&package_term(ecosystem, name))?;
        Ok(found.into_values().collect())
    }

    /// Hands each advisory about a package to `visit`, so that only one is in memory at a time. For
    /// a flavour of Ubuntu's kernel, those of the other flavours come too.
    pub fn visit_advisories_of(
        &self,
        ecosystem: Ecosystem,
        name: &str,
        mut visit: impl FnMut(&Advisory),
    ) -> Result<(), StoreError> {
        self.visit_term(&package_term(ecosystem, name), |_, json| {
            visit(&parse_stored(&json)?);
            Ok(())
        })
    }

    /// Returns whether any advisory is about this release of a distribution. Damage to the index
    /// can only make this false, which is a gap.
    pub fn has_advisories_for(&self, system: &System) -> Result<bool, StoreError> {
        let term = release_term(system);
        let sql = "SELECT n FROM advisory_terms WHERE term = ?";
        let mut select = self.connection.prepare_cached(sql)?;
        for number in select.query_map([&term], |row| row.get(0))? {
            let number = number?;
            let json = self.advisory(number)?;
            confirm_term(&json, &term)?;
            if self.id_if_in_use(number)?.is_some() && !parse_stored(&json)?.is_withdrawn() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the advisories that have `id` as their id or as an alias, in the order of their ids.
    pub fn advisories_with_id(&self, id: &str) -> Result<Vec<String>, StoreError> {
        let id = id.to_uppercase();
        let mut found = self.advisories_with_term(&id)?;
        let keys = CheckedIndex {
            connection: self.connection,
            table: "advisories",
            key_column: "id",
            value_column: "NULL",
        };
        let last_key = format!("{id}{TAG_START}{}", char::MAX);
        keys.visit_range(&id, &last_key, |_, number, _| {
            if let Some(id) = self.id_if_in_use(number)? {
                found.insert(id, self.advisory(number)?);
            }
            Ok(())
        })?;
        Ok(found.into_values().collect())
    }

    /// Returns each `group:artifact` that has advisories, in lower case.
    pub fn maven_packages(&self) -> Result<Vec<String>, StoreError> {
        let entries = self.entries_of_ecosystem(Ecosystem::Maven)?;
        let names = entries
            .iter()
            .filter_map(|entry| entry.term.split_once(':'));
        Ok(names
            .map(|(_, name)| name)
            .dedup()
            .map(str::to_owned)
            .collect())
    }

    /// Returns each `group:artifact` with advisories whose artifact has this name.
    pub fn maven_packages_with_artifact(&self, artifact: &str) -> Result<Vec<String>, StoreError> {
        let ending = format!(":{}", artifact.to_lowercase());
        let mut names = self.maven_packages()?;
        names.retain(|name| name.ends_with(&ending));
        Ok(names)
    }

    /// Returns the numbers of one ecosystem's advisories, or of all advisories, to pass to
    /// [`Self::advisory`].
    pub fn advisory_numbers(&self, ecosystem: Option<Ecosystem>) -> Result<Vec<i64>, StoreError> {
        let numbers: BTreeSet<i64> = match ecosystem {
            Some(ecosystem) => {
                let entries = self.entries_of_ecosystem(ecosystem)?;
                entries.into_iter().map(|entry| entry.number).collect()
            }
            None => BTreeSet::from_iter(self.select_column("SELECT n FROM advisories", [])?),
        };
        self.those_in_use(numbers)
    }

    /// Returns the numbers of the advisories that have come or changed `since`.
    pub fn advisory_numbers_since(&self, since: &LastNumbers) -> Result<Vec<i64>, StoreError> {
        let sql = "SELECT n FROM advisories WHERE n > ? ORDER BY n";
        let numbers: Vec<i64> = self.select_column(sql, [since.of_advisories()])?;
        // Damage can hide rows of the table without an error, but not from its index as well.
        let sql = "SELECT count(*) FROM advisories INDEXED BY sqlite_autoindex_advisories_1 \
                   WHERE id >= '' AND +n > ?";
        let indexed: i64 = self
            .connection
            .query_row(sql, [since.of_advisories()], |row| row.get(0))?;
        if indexed != numbers.len() as i64 {
            return Err(damaged_index());
        }
        self.those_in_use(numbers)
    }

    fn those_in_use(&self, numbers: impl IntoIterator<Item = i64>) -> Result<Vec<i64>, StoreError> {
        let mut in_use = Vec::new();
        for number in numbers {
            if self.id_if_in_use(number)?.is_some() {
                in_use.push(number);
            }
        }
        Ok(in_use)
    }

    /// Returns the advisory with this number.
    pub fn advisory(&self, number: i64) -> Result<String, StoreError> {
        self.connection
            .prepare_cached("SELECT frame FROM advisories WHERE n = ?")?
            .query_row([number], |row| Ok(self.unpack_column(row, 0)))?
    }

    /// Returns the advisories that have the term, by their ids.
    fn advisories_with_term(&self, term: &str) -> Result<BTreeMap<String, String>, StoreError> {
        let mut found = BTreeMap::new();
        self.visit_term(term, |id, json| {
            found.insert(id, json);
            Ok(())
        })?;
        Ok(found)
    }

    /// Calls `visit` with the id and the JSON of each advisory that has the term.
    fn visit_term(
        &self,
        term: &str,
        mut visit: impl FnMut(String, String) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        for entry in self.entries_between(term, term)? {
            let json = self.advisory(entry.number)?;
            confirm_term(&json, term)?;
            if let Some(id) = self.id_if_in_use(entry.number)? {
                visit(id, json)?;
            }
        }
        Ok(())
    }

    fn entries_of_ecosystem(&self, ecosystem: Ecosystem) -> Result<Vec<TermEntry>, StoreError> {
        let [first, last] = term_range(ecosystem);
        self.entries_between(&first, &last)
    }

    /// Returns the entries whose terms lie from `first` to `last` inclusive.
    ///
    /// The entries on both sides of the range must agree with their advisories, so that damage
    /// cannot pass as absence. [`crate::mirror::lookup`] explains why that is enough.
    fn entries_between(&self, first: &str, last: &str) -> Result<Vec<TermEntry>, StoreError> {
        self.confirm_entry_before(first)?;
        let sql = "SELECT term, n FROM advisory_terms WHERE term >= ? ORDER BY term, n";
        let mut select = self.connection.prepare_cached(sql)?;
        let mut entries: Vec<TermEntry> = Vec::new();
        for entry in select.query_map([first], TermEntry::from_row)? {
            let entry = entry?;
            let is_out_of_order = entry.term.as_str() < first
                || entries.last().is_some_and(|previous| entry <= *previous);
            if is_out_of_order {
                return Err(damaged_index());
            }
            if entry.term.as_str() > last {
                self.confirm_entry(entry)?;
                break;
            }
            entries.push(entry);
        }
        Ok(entries)
    }

    /// Fails if the last entry before the term `bound` is damaged.
    fn confirm_entry_before(&self, bound: &str) -> Result<(), StoreError> {
        let sql =
            "SELECT term, n FROM advisory_terms WHERE term < ? ORDER BY term DESC, n DESC LIMIT 1";
        let before = self
            .connection
            .prepare_cached(sql)?
            .query_row([bound], TermEntry::from_row)
            .optional()?;
        match before {
            Some(entry) if entry.term.as_str() >= bound => Err(damaged_index()),
            Some(entry) => self.confirm_entry(entry),
            None => Ok(()),
        }
    }

    /// Fails unless the advisory that the entry points to has the entry's term.
    fn confirm_entry(&self, entry: TermEntry) -> Result<(), StoreError> {
        if !self.confirmed_advisory_terms.borrow().contains(&entry) {
            confirm_term(&self.advisory(entry.number)?, &entry.term)?;
            self.confirmed_advisory_terms.borrow_mut().insert(entry);
        }
        Ok(())
    }

    /// Returns the id of the advisory with this number, if this is the copy that readers see.
    /// Returns `None` for another address's copy, and for the loser of the imported copy and the
    /// current address's.
    fn id_if_in_use(&self, number: i64) -> Result<Option<String>, StoreError> {
        let (stored_id, modified): (String, i64) = self
            .connection
            .prepare_cached("SELECT id, modified FROM advisories WHERE n = ?")?
            .query_row([number], |row| row.try_into())?;
        let id_length = stored_id.find(TAG_START).unwrap_or(stored_id.len());
        let (id, tag) = stored_id.split_at(id_length);
        let current_tag = address_tag(&self.state.addresses.osv);
        let rival_id = if tag.is_empty() {
            format!("{id}{current_tag}")
        } else if tag == current_tag {
            id.to_owned()
        } else {
            return Ok(None);
        };
        let Some(rival) = StoredAdvisory::find(self.connection, &rival_id)? else {
            return Ok(Some(id.to_owned()));
        };

        // The rival may hide this copy only if it is sound.
        let rival_json = self.advisory(rival.number)?;
        if *parse_stored(&rival_json)?.id != *id {
            return Err(damaged_index());
        }
        // The copy that was stored later wins, unless the earlier one outranks it.
        let is_in_use = if rival.number > number {
            outranks(modified, rival.modified)
        } else {
            !outranks(rival.modified, modified)
        };
        Ok(is_in_use.then(|| id.to_owned()))
    }
}
