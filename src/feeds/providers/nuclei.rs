//! The index of Nuclei's templates, which has a line of JSON for each CVE.

use std::io::{self, Read, Write};

use serde::Deserialize;
use serde_json::json;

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

const CATALOG: Catalog = Catalog::Nuclei;

pub static PROVIDER: Provider = Provider {
    name: CATALOG.title(),
    url_setting: CATALOG.url_setting(),
    fallback_setting: None,
    probe_url: str::to_owned,
    format: FileFormat::Own { recognises, load },
    sync: |syncer| catalog::sync(syncer, &PROVIDER),
    edition_for_scans: None,
    export: |exporter| exploit_index::export(exporter, CATALOG, ["nuclei-cves", "json"], write),
    is_bundled_whole: true,
    datasets: |state| catalog::datasets(state, CATALOG),
    freshness: |state, _| catalog::freshness(state, CATALOG),
};

#[derive(Deserialize)]
struct Template {
    #[serde(rename = "ID")]
    id: String,
    #[serde(rename = "Info")]
    info: Info,
    file_path: String,
}

#[derive(Deserialize)]
struct Info {
    #[serde(rename = "Name")]
    name: String,
}

fn recognises(head: &Head) -> bool {
    matches!(head.first_json_key(), Some(b"ID" | b"Info" | b"file_path"))
}

fn load(head: &Head, text: &mut dyn Read, intake: &mut Intake) -> Result<(), LoadError> {
    let bytes = read_whole(text)?;
    let mut index = ExploitIndex::new(CATALOG);
    for template in serde_json::Deserializer::from_slice(&bytes).into_iter::<Template>() {
        let template = template.map_err(|error| malformed(CATALOG, error))?;
        let entry = IndexEntry {
            name: template.file_path,
            title: template.info.name,
            ..IndexEntry::default()
        };
        index.add(entry, [template.id.as_str()])?;
    }
    index.hand_in(head, intake)
}

fn write(entries: &ListedEntries, out: &mut dyn Write) -> io::Result<()> {
    for (entry, ids) in entries {
        for id in ids {
            let template =
                json!({"ID": id, "Info": {"Name": entry.title}, "file_path": entry.name});
            writeln!(out, "{template}")?;
        }
    }
    Ok(())
}
