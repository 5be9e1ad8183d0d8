//! CISA's catalog of Known Exploited Vulnerabilities, which is one JSON file.

use super::{Dataset, FileFormat, Freshness, Provider};
use crate::{
    feeds::export::Exporter,
    host::{config::Setting, store::StoreError},
    mirror::Origin,
};

pub static PROVIDER: Provider = Provider {
    name: "KEV",
    url_setting: Setting::KevUrl,
    fallback_setting: Some(Setting::KevFallbackUrl),
    probe_url: str::to_owned,
    format: FileFormat::SharedJson,
    sync: |syncer| syncer.sync_single_file(&PROVIDER, Origin::Kev),
    edition_for_scans: Some(|state| state.kev.as_ref()),
    export,
    is_bundled_whole: true,
    datasets: |state| vec![Dataset::of_edition("kev", state.kev.as_ref())],
    freshness: |state, _| vec![Freshness::of_edition(PROVIDER.name, state.kev.as_ref())],
};

fn export(exporter: &Exporter) -> Result<(), StoreError> {
    let Some(edition) = &exporter.snapshot.state.kev else {
        return Ok(());
    };
    let entries = exporter.snapshot.kev_entries()?;
    let released = edition.released;
    let count = entries.len();
    exporter.write_text("known_exploited_vulnerabilities.json", count, |out| {
        writeln!(
            out,
            r#"{{"dateReleased":"{released}","count":{count},"vulnerabilities":["#
        )?;
        writeln!(out, "{}]}}", entries.join(",\n"))?;
        Ok(())
    })
}
