//! Downloads what a scan needs, so that a scan works without an earlier `sync`.

use std::sync::Arc;

use super::{RuntimeBridge, SyncOptions, Syncer};
use crate::{
    feeds::providers::{PROVIDERS, osv},
    host::{
        config::{Config, Mode},
        progress::Progress,
    },
    mirror::{DamageCheck, LoadError, Mirror, State, Writer},
    model::Ecosystem,
    upstream::{Upstream, limiter::RequestPriority},
};

/// Downloads the OSV archives of these ecosystems that are missing or old, and with them sources
/// such as KEV and EPSS. Returns a sentence for each download that failed.
///
/// If no archive is due, those other sources are left to `sync`, or their outage would stall every
/// check.
pub fn download_for_scan(
    mirror: &Mirror,
    upstream: &Arc<Upstream>,
    bridge: &RuntimeBridge,
    ecosystems: &[Ecosystem],
    progress: Progress,
) -> Result<Vec<String>, LoadError> {
    let config = &*upstream.config;
    let notices = mirror.read(|snapshot| Ok::<_, LoadError>(snapshot.state.notices_of_unused()))?;
    for notice in notices.unwrap_or_default() {
        progress.say(&notice);
    }
    if !needs_download(mirror, config, ecosystems)? {
        return Ok(Vec::new());
    }
    let mut writer = Writer::wait_for(config, DamageCheck::StateOnly, progress)?;
    // Another process may have downloaded some of them during the wait.
    let due = due_ecosystems(&writer.state, config, ecosystems);
    let options = SyncOptions::update_only(RequestPriority::Call);
    let mut syncer = Syncer::new(&mut writer, upstream, bridge, options, progress);
    osv::sync_archives(&mut syncer, &due)?;
    // If no archive came, the network is down, and further tries would only lengthen the wait.
    if syncer.failure_count() < due.len() {
        for provider in PROVIDERS {
            if provider.is_synced_with_archives {
                (provider.sync)(&mut syncer)?;
            }
        }
    }
    Ok(syncer.failures)
}

/// Whether [`download_for_scan`] would download anything. This reads the mirror, but waits for no writer.
pub fn needs_download(
    mirror: &Mirror,
    config: &Config,
    ecosystems: &[Ecosystem],
) -> Result<bool, LoadError> {
    let state = mirror
        .read(|snapshot| Ok::<_, LoadError>(snapshot.state.clone()))?
        .unwrap_or_default();
    Ok(config.mode == Mode::Online && !due_ecosystems(&state, config, ecosystems).is_empty())
}

/// Returns those of `ecosystems` whose archive is missing or was downloaded too long ago. A scan
/// never replaces an archive that the user imported.
fn due_ecosystems(state: &State, config: &Config, ecosystems: &[Ecosystem]) -> Vec<Ecosystem> {
    let is_due = |ecosystem: &Ecosystem| match state.archives.get(ecosystem.name()) {
        Some(archive) => archive.is_downloaded && config.is_old(archive.as_of),
        None => true,
    };
    ecosystems.iter().copied().filter(is_due).collect()
}
