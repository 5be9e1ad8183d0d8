//! Ends the findings of advisories that OSV no longer has for an ecosystem. Every function here
//! blocks on the disk.
//!
//! Such an advisory is not deleted, but replaced with a copy without that ecosystem's packages, which
//! is withdrawn if no others are left. That copy also outranks an imported one, and carries the
//! change through `export` and `sync --from`.

use nvd_mcp_arguments::Moment;
use roaring::RoaringTreemap;
use rusqlite::Connection;
use serde_json::{Map, Value};

use super::{
    AdvisoryPacker, PackedAdvisory, StoredAdvisory, TAG_START, address_tag, parse_stored,
    term_range,
};
use crate::{
    host::store::StoreError,
    mirror::{Load, Writer, frame::Unpacker, load::outranks},
    model::Ecosystem,
};

/// The advisories of an ecosystem that the mirror has, and that a load has not brought.
#[derive(Default)]
pub struct AbsentAdvisories {
    /// The ids of those that were downloaded from the current address.
    pub downloaded: Vec<String>,
    /// Whether some were only imported. They may be the user's own, so absence says nothing of them.
    pub has_imported: bool,
}

impl Load<'_> {
    /// Lists the advisories of an ecosystem that this load has not brought.
    pub fn absent_advisories(&self, ecosystem: Ecosystem) -> Result<AbsentAdvisories, StoreError> {
        let connection = self.connection;
        let tag = &self.advisories.tag;
        let mut absent = AbsentAdvisories::default();
        for number in numbers_of(connection, ecosystem)? - &self.advisories.brought {
            let stored_id = stored_id_of(connection, number)?;
            if let Some(id) = stored_id.strip_suffix(tag) {
                absent.downloaded.push(id.to_owned());
            } else if !stored_id.contains(TAG_START) && !absent.has_imported {
                let download = StoredAdvisory::find(connection, &format!("{stored_id}{tag}"))?;
                absent.has_imported = download.is_none();
            }
        }
        Ok(absent)
    }

    /// Takes the ecosystem's packages out of the advisory with this id, if the mirror has it with
    /// any. `changed_at` is when OSV did so, if that is known; a copy that is newer stays as it is.
    pub fn retire_advisory(
        &mut self,
        id: &str,
        ecosystem: Ecosystem,
        changed_at: Option<Moment>,
    ) -> Result<(), StoreError> {
        let downloaded_id = format!("{id}{}", self.advisories.tag);
        let stored = match StoredAdvisory::find(self.connection, &downloaded_id)? {
            None => StoredAdvisory::find(self.connection, id)?,
            downloaded => downloaded,
        };
        let Some(stored) = stored else {
            return Ok(());
        };
        let json = Unpacker::new()?.unpack(&stored.frame)?;
        let is_newer = changed_at.is_some_and(|time| outranks(stored.modified, time.millis()));
        if is_newer || !parse_stored(&json)?.is_about(ecosystem) {
            return Ok(());
        }
        let modified = changed_at.unwrap_or(stored.modified.into());
        let json = without_ecosystem(&json, ecosystem, modified).map_err(StoreError::corrupt)?;
        let mut packer = AdvisoryPacker::new()?;
        let rest = PackedAdvisory::new(parse_stored(&json)?, Some(modified), &json, &mut packer)?;
        self.advisories.store(vec![rest])?;
        self.advisories.write_terms()?;
        self.changes.removed += 1;
        self.state.begin_generation();
        Ok(())
    }
}

impl Writer {
    /// Whether the mirror has downloaded the advisory with this id for the ecosystem as it was at
    /// `modified`, or has a later copy.
    pub fn has_downloaded_advisory(
        &self,
        id: &str,
        ecosystem: Ecosystem,
        modified: Moment,
    ) -> Result<bool, StoreError> {
        let stored_id = format!("{id}{}", address_tag(&self.state.addresses.osv));
        let Some(stored) = StoredAdvisory::find(&self.connection, &stored_id)? else {
            return Ok(false);
        };
        if stored.modified != modified.millis() {
            return Ok(outranks(stored.modified, modified.millis()));
        }
        // An advisory that was retired can come back with the time that it had before.
        let json = Unpacker::new()?.unpack(&stored.frame)?;
        let advisory = parse_stored(&json)?;
        Ok(advisory.is_about(ecosystem))
    }
}

/// Returns the numbers of all copies of the advisories about the ecosystem's packages.
fn numbers_of(connection: &Connection, ecosystem: Ecosystem) -> rusqlite::Result<RoaringTreemap> {
    let sql = "SELECT n FROM advisory_terms WHERE term BETWEEN ? AND ?";
    let mut select = connection.prepare_cached(sql)?;
    let numbers = select.query_map(term_range(ecosystem), |row| row.get::<_, i64>(0))?;
    numbers.map(|number| Ok(number? as u64)).collect()
}

fn stored_id_of(connection: &Connection, number: u64) -> rusqlite::Result<String> {
    connection
        .prepare_cached("SELECT id FROM advisories WHERE n = ?")?
        .query_row([number as i64], |row| row.get(0))
}

/// Returns the advisory without the ecosystem's packages, as last changed at `modified`.
fn without_ecosystem(
    json: &str,
    ecosystem: Ecosystem,
    modified: Moment,
) -> serde_json::Result<String> {
    let mut advisory: Map<String, Value> = serde_json::from_str(json)?;
    let mut entries = match advisory.get_mut("affected") {
        Some(Value::Array(entries)) => std::mem::take(entries),
        _ => Vec::new(),
    };
    entries.retain(|entry| {
        let named = entry["package"]["ecosystem"].as_str();
        named
            .and_then(Ecosystem::from_osv)
            .is_some_and(|named| named != ecosystem)
    });
    let time = Value::from(modified.to_string());
    if entries.is_empty() {
        advisory.insert("withdrawn".to_owned(), time.clone());
    }
    advisory.insert("modified".to_owned(), time);
    advisory.insert("affected".to_owned(), entries.into());
    serde_json::to_string(&advisory)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const TIME: &str = "2024-05-01T00:00:00.000Z";

    fn retired_from_npm(ecosystems: &[&str]) -> Value {
        let entry = |name| json!({"package": {"ecosystem": name, "name": "anvil"}});
        let entries = Vec::from_iter(ecosystems.iter().map(entry));
        let json = json!({"id": "A-1", "affected": entries}).to_string();
        let rest = without_ecosystem(&json, Ecosystem::Npm, Moment::parse(TIME).unwrap());
        rest.unwrap().parse().unwrap()
    }

    #[test]
    fn an_advisory_that_leaves_one_ecosystem_stays_in_force_for_another() {
        let maven = json!({"package": {"ecosystem": "Maven", "name": "anvil"}});
        assert_eq!(
            retired_from_npm(&["npm", "Maven"]),
            json!({"id": "A-1", "modified": TIME, "affected": [maven]})
        );
        assert_eq!(
            retired_from_npm(&["npm"]),
            json!({"id": "A-1", "modified": TIME, "withdrawn": TIME, "affected": []})
        );
    }
}
