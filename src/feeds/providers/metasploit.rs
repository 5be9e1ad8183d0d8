//! The index of Metasploit's modules, which is one JSON object with a member for each.

use std::{
    collections::BTreeMap,
    io::{self, Read, Write},
};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    FileFormat, Provider,
    catalog::{self, malformed, read_whole},
    exploit_index::{self, ExploitIndex, ListedEntries},
};
use crate::{
    feeds::import::Head,
    mirror::{Intake, LoadError},
    model::{Catalog, exploit::IndexEntry},
};

const CATALOG: Catalog = Catalog::Metasploit;

pub static PROVIDER: Provider = Provider {
    name: CATALOG.title(),
    url_setting: CATALOG.url_setting(),
    fallback_setting: None,
    probe_url: str::to_owned,
    format: FileFormat::Own { recognises, load },
    sync: |syncer| catalog::sync(syncer, &PROVIDER),
    edition_for_scans: None,
    export: |exporter| {
        exploit_index::export(exporter, CATALOG, ["modules_metadata_base", "json"], write)
    },
    is_bundled_whole: true,
    datasets: |state| catalog::datasets(state, CATALOG),
    freshness: |state, _| catalog::freshness(state, CATALOG),
};

/// A module's key starts with its type.
const KEY_STARTS: [&str; 7] = [
    "auxiliary_",
    "encoder_",
    "evasion_",
    "exploit_",
    "nop_",
    "payload_",
    "post_",
];

#[derive(Deserialize)]
struct Module {
    name: String,
    fullname: String,
    references: Option<Vec<String>>,
    mod_time: Option<String>,
    /// Its authors put what they like here.
    #[serde(default)]
    notes: Value,
}

fn recognises(head: &Head) -> bool {
    let first_key = head.first_json_key().unwrap_or_default();
    KEY_STARTS
        .iter()
        .any(|start| first_key.starts_with(start.as_bytes()))
}

fn load(head: &Head, text: &mut dyn Read, intake: &mut Intake) -> Result<(), LoadError> {
    let modules: BTreeMap<String, Module> =
        serde_json::from_slice(&read_whole(text)?).map_err(|error| malformed(CATALOG, error))?;
    let mut index = ExploitIndex::new(CATALOG);
    for module in modules.into_values() {
        index.note_day(module.mod_time.as_deref().unwrap_or_default());
        let nicknames = module.notes["AKA"].as_array().into_iter().flatten();
        let entry = IndexEntry {
            name: module.fullname,
            title: module.name,
            category: String::new(),
            nicknames: nicknames
                .filter_map(Value::as_str)
                .map(str::to_owned)
                .collect(),
        };
        index.add(
            entry,
            module.references.iter().flatten().map(String::as_str),
        )?;
    }
    index.hand_in(head, intake)
}

fn write(entries: &ListedEntries, out: &mut dyn Write) -> io::Result<()> {
    let mut modules = Map::new();
    for (entry, ids) in entries {
        let module = json!({
            "name": entry.title,
            "fullname": entry.name,
            "references": ids,
            "notes": {"AKA": entry.nicknames},
        });
        modules.insert(entry.name.replacen('/', "_", 1), module);
    }
    Ok(serde_json::to_writer(out, &modules)?)
}
