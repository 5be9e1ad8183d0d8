//! OSV's advisories. Each ecosystem has a zip archive of all of them, a file for each, and a list of
//! when each last changed.
//!
//! The archive is loaded at first, after a long gap, and now and then to reconcile. In between, the
//! list says which single advisories to fetch.

mod archive;
mod change_list;
mod changes;
mod completeness;
mod export;
mod single;

use std::fmt::Display;

use changes::Update;
pub use completeness::mark_whole_archive;
use nvd_mcp_arguments::Moment;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
pub use single::{Fetched, fetch_advisories};

use super::{Dataset, FileFormat, Freshness, Provider};
use crate::{
    feeds::sync::Syncer,
    host::config::{Config, Setting},
    mirror::{Archive, LoadError, State, has_passed},
    model::Ecosystem,
    text::words::distinct,
};

pub static PROVIDER: Provider = Provider {
    name: "OSV",
    url_setting: Setting::OsvBaseUrl,
    fallback_setting: None,
    probe_url: |base_url| file_url(base_url, Ecosystem::Crates.name(), archive::FILE_NAME),
    format: FileFormat::SharedJson,
    sync,
    edition_for_scans: None,
    export: export::write_advisories,
    is_bundled_whole: false,
    datasets,
    freshness,
};

/// OSV moves an advisory to this folder when it no longer names any package.
const EMPTIED_FOLDER: &str = "[EMPTY]";
/// The characters that are escaped in a part of a URL's path. Red Hat's ids have a colon.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b':');

/// Returns the URL of a file in one of OSV's folders. A name from OSV's list stays one name.
fn file_url(base_url: &str, folder: &str, name: &str) -> String {
    let [folder, name] = [folder, name].map(|part| utf8_percent_encode(part, ESCAPED));
    format!("{base_url}/{folder}/{name}")
}

fn configured_url(config: &Config, folder: &str, name: &str) -> String {
    file_url(config.url(PROVIDER.url_setting).as_str(), folder, name)
}

/// Names an ecosystem's advisories in messages.
fn label(ecosystem_name: &str) -> String {
    format!("OSV's {ecosystem_name} advisories")
}

fn datasets(state: &State) -> Vec<Dataset> {
    let archives = state.archives.iter();
    archives
        .map(|(name, archive)| Dataset {
            name: format!("osv:{name}"),
            records: archive.records,
            is_complete: true,
            as_of: Some(archive.as_of),
            missing_years: None,
        })
        .collect()
}

fn freshness(state: &State, config: &Config) -> Vec<Freshness> {
    let archives = state.archives.iter();
    archives
        .map(|(name, archive)| Freshness::Loaded {
            label: label(name),
            as_of: archive.as_of,
            is_old: config.is_old(archive.as_of),
            is_refreshed_by_scans: true,
        })
        .collect()
}

/// Syncs the ecosystems that the mirror has or that the user has asked for.
fn sync(syncer: &mut Syncer) -> Result<(), LoadError> {
    let state = &syncer.writer.state;
    let keeps_imports = syncer.options.keeps_imports;
    let mirrored = state
        .all_archives()
        .filter(|(_, archive)| archive.is_downloaded || !keeps_imports)
        .map(|(name, _)| name);
    let names = mirrored.chain(&state.wanted_archives);
    for ecosystem in distinct(names.filter_map(|name| Ecosystem::named(name))) {
        sync_ecosystem(syncer, ecosystem, |_| true)?;
    }
    Ok(())
}

/// Brings an ecosystem's advisories up to date, and records any failure. If another process is
/// doing so, this waits for it, and then goes on only if `is_still_due` says so.
pub fn sync_ecosystem(
    syncer: &mut Syncer,
    ecosystem: Ecosystem,
    is_still_due: impl FnOnce(&State) -> bool,
) -> Result<(), LoadError> {
    let label = label(ecosystem.name());
    syncer.watch.begin_download(&label);
    let _claim = syncer.claim_download(&download_key(ecosystem))?;
    let outcome = if is_still_due(&syncer.writer.state) {
        update(syncer, ecosystem)
    } else {
        Ok(())
    };
    syncer.watch.end();
    syncer.record_outcome(&label, outcome)
}

/// Names an ecosystem's lock and its partial download.
fn download_key(ecosystem: Ecosystem) -> String {
    format!("osv-{}", ecosystem.name())
}

/// Follows the list of changes if it can, and loads the whole archive if it must.
fn update(syncer: &mut Syncer, ecosystem: Ecosystem) -> Result<(), LoadError> {
    let config = syncer.config;
    let mirrored = syncer.writer.state.archives.get(ecosystem.name()).cloned();
    let mut listed_ids = Vec::new();
    if let Some(mirrored) = mirrored.filter(|_| !syncer.options.is_full) {
        let is_reconciling = is_reconciliation_due(&mirrored, config);
        // Before a reconciliation too, so that the advisories are fresh even if that fails.
        match changes::follow_list(syncer, ecosystem, &mirrored, &mut listed_ids)? {
            Update::Done if !is_reconciling => return Ok(()),
            Update::NeedsArchive if syncer.is_background() && is_recent(&mirrored, config) => {
                return Ok(());
            }
            Update::Done | Update::NeedsArchive => {}
        }
    }
    archive::sync_archive(syncer, ecosystem, &listed_ids)
}

/// Some changes do not show in the list, so the whole archive is compared now and then.
fn is_reconciliation_due(archive: &Archive, config: &Config) -> bool {
    let interval = config.seconds(Setting::MirrorReconcileSeconds);
    archive
        .reconciled_at
        .is_none_or(|time| has_passed(interval, time, Moment::now()))
}

/// Whether the advisories have used less than half of their maximum age. Until then, a server does
/// not download a whole archive for want of a list.
fn is_recent(archive: &Archive, config: &Config) -> bool {
    let half_max_age = config.seconds(Setting::MirrorMaxAgeSeconds) / 2;
    !has_passed(half_max_age, archive.as_of, Moment::now())
}

/// Prints a line about an ecosystem, with the bar out of its way.
fn say(syncer: &Syncer, ecosystem: Ecosystem, what: impl Display) {
    syncer.watch.end();
    let label = label(ecosystem.name());
    syncer.progress.say(&format!("{label}: {what}"));
}
