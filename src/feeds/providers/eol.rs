//! The products of endoflife.date with their release lines, which are one reply of its API.

use std::io::{self, Read};

use nvd_mcp_arguments::{DAY_MS, Moment, quoted};
use serde::{Deserialize, Serialize};

use super::{
    FileFormat, Provider,
    catalog::{self, malformed, read_whole},
};
use crate::{
    feeds::{export::Exporter, import::Head},
    host::store::StoreError,
    mirror::{CatalogRows, Intake, LoadError},
    model::{Catalog, lifecycle::Lifecycle},
};

const CATALOG: Catalog = Catalog::Eol;

pub static PROVIDER: Provider = Provider {
    name: CATALOG.title(),
    url_setting: CATALOG.url_setting(),
    fallback_setting: None,
    probe_url: str::to_owned,
    format: FileFormat::Own { recognises, load },
    sync: |syncer| catalog::sync(syncer, &PROVIDER),
    edition_for_scans: None,
    export,
    is_bundled_whole: true,
    datasets: |state| catalog::datasets(state, CATALOG),
    freshness: |state, _| catalog::freshness(state, CATALOG),
};

/// The names of products and lines are shown in answers. Real ones have under 60 bytes.
const MAX_NAME_BYTES: usize = 200;

#[derive(Serialize, Deserialize)]
struct Reply {
    generated_at: String,
    total: usize,
    result: Vec<Lifecycle>,
}

/// OSV's advisories may start with `schema_version` too, and have no `result`.
fn recognises(head: &Head) -> bool {
    let first_key = head.first_json_key().unwrap_or_default();
    let is_own_key = matches!(
        first_key,
        b"schema_version" | b"generated_at" | b"total" | b"result"
    );
    is_own_key && memchr::memmem::find(head.bytes, b"\"result\":").is_some()
}

fn load(_: &Head, text: &mut dyn Read, intake: &mut Intake) -> Result<(), LoadError> {
    let reply: Reply =
        serde_json::from_slice(&read_whole(text)?).map_err(|error| malformed(CATALOG, error))?;
    let generated_at = Moment::parse(&reply.generated_at)
        .filter(|time| time.since(Moment::now()) < DAY_MS)
        .ok_or_else(|| malformed(CATALOG, "generated_at is unreadable or in the future"))?;
    let found = reply.result.len();
    if found < reply.total.max(1) {
        let cause = format!("it has {found} of its {} products", reply.total);
        return Err(malformed(CATALOG, cause));
    }
    if let Some(product) = reply.result.iter().find(|product| !is_sound(product)) {
        let cause = format!(
            "{} has a name or a date that cannot be read",
            quoted(&product.name)
        );
        return Err(malformed(CATALOG, cause));
    }
    intake.catalog(CatalogRows::of_lifecycles(generated_at, &reply.result))
}

/// A date that is not understood would make a line that has ended pass for a supported one.
fn is_sound(product: &Lifecycle) -> bool {
    let lines = || product.releases.iter();
    let mut names = lines()
        .map(|line| &line.name)
        .chain([&product.name, &product.label]);
    let mut dates = lines().flat_map(|line| line.eol_from.iter().chain(&line.eoes_from));
    product.name.starts_with(char::is_alphanumeric)
        && names.all(|name| name.len() <= MAX_NAME_BYTES)
        && dates.all(|date| Moment::parse(date).is_some())
}

fn export(exporter: &Exporter) -> Result<(), StoreError> {
    let Some(as_of) = exporter.snapshot.state.catalogs.as_of(CATALOG) else {
        return Ok(());
    };
    let result = exporter.snapshot.all_lifecycles()?;
    let reply = Reply {
        generated_at: as_of.to_string(),
        total: result.len(),
        result,
    };
    exporter.write_text("endoflife-products.json", reply.total, |out| {
        Ok(serde_json::to_writer(out, &reply).map_err(io::Error::from)?)
    })
}
