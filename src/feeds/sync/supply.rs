//! Downloads what a scan needs, so that a scan works without an earlier `sync`.

use std::sync::Arc;

use nvd_mcp_arguments::Moment;

use super::{DownloadWatch, RuntimeBridge, SyncOptions, Syncer};
use crate::{
    feeds::providers::{PROVIDERS, Provider, osv},
    host::{
        config::{Config, Mode, Setting},
        progress::Progress,
    },
    mirror::{LoadError, Mirror, State, Writer},
    model::Ecosystem,
    upstream::{Upstream, limiter::RequestPriority},
};

/// What the mirror lacks for a scan, from the least to the most that is at stake.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shortage {
    /// Only a source that rates findings, such as KEV, is missing or old.
    Ratings,
    OldAdvisories,
    NoAdvisories,
}

/// What went wrong with the downloads for a scan, in a sentence for each.
#[derive(Clone, Default)]
pub struct Supplied {
    /// Advisories are missing or old, so findings may be missing.
    pub failures: Vec<String>,
    /// The findings are all there, but may be rated by old data or none.
    pub warnings: Vec<String>,
}

/// Downloads or updates the advisories of these ecosystems, and sources such as KEV and EPSS, as far
/// as each is missing or old. It does not wait for a running sync.
pub fn download_for_scan(
    mirror: &Mirror,
    upstream: &Arc<Upstream>,
    bridge: &RuntimeBridge,
    ecosystems: &[Ecosystem],
    progress: Progress,
    watch: DownloadWatch,
) -> Result<Supplied, LoadError> {
    let config = &*upstream.config;
    let notices = mirror.read(|snapshot| Ok::<_, LoadError>(snapshot.state.notices_of_unused()))?;
    for notice in notices.unwrap_or_default() {
        progress.say(&notice);
    }
    let Some(shortage) = shortage(mirror, config, ecosystems)? else {
        return Ok(Supplied::default());
    };
    match download(upstream, bridge, ecosystems, progress, watch) {
        // A mirror that has the advisories can be scanned from a disk that is full or read-only.
        Err(LoadError::Store(error)) if shortage == Shortage::Ratings && !error.is_corruption() => {
            let cause = LoadError::Store(error);
            Ok(Supplied {
                failures: Vec::new(),
                warnings: vec![format!("KEV and EPSS not updated: {cause}.")],
            })
        }
        outcome => outcome,
    }
}

fn download(
    upstream: &Arc<Upstream>,
    bridge: &RuntimeBridge,
    ecosystems: &[Ecosystem],
    progress: Progress,
    watch: DownloadWatch,
) -> Result<Supplied, LoadError> {
    let config = &*upstream.config;
    let mut writer = Writer::beside_other_jobs(config, progress)?;
    let options = SyncOptions::update_only(RequestPriority::Call);
    let mut syncer = Syncer {
        watch,
        is_for_scan: true,
        ..Syncer::new(&mut writer, upstream, bridge, options, progress)
    };
    let is_due = |state: &State, ecosystem| advisory_shortage(state, config, ecosystem).is_some();
    let mut supplied = Supplied::default();
    for &ecosystem in ecosystems {
        if is_due(&syncer.writer.state, ecosystem) {
            osv::sync_ecosystem(&mut syncer, ecosystem, |state| is_due(state, ecosystem))?;
            let has_failed = is_due(&syncer.writer.state, ecosystem);
            let problems = std::mem::take(&mut syncer.failures);
            if has_failed {
                supplied.failures.extend(problems);
            } else {
                supplied.warnings.extend(problems);
            }
        }
    }
    for provider in PROVIDERS {
        if is_rating_due(provider, &syncer.writer.state, config, ecosystems) {
            // Another scan may be downloading it, and then it is no longer due afterwards.
            let _claim = syncer.claim_download(provider.name)?;
            if is_rating_due(provider, &syncer.writer.state, config, ecosystems) {
                syncer.sync_provider(provider)?;
            }
        }
    }
    supplied.warnings.extend(syncer.failures);
    Ok(supplied)
}

/// Returns the worst that [`download_for_scan`] would mend, or `None` if it would download nothing.
/// This reads the mirror, but waits for no writer.
pub fn shortage(
    mirror: &Mirror,
    config: &Config,
    ecosystems: &[Ecosystem],
) -> Result<Option<Shortage>, LoadError> {
    let state = mirror
        .read(|snapshot| Ok::<_, LoadError>(snapshot.state.clone()))?
        .unwrap_or_default();
    if config.mode != Mode::Online {
        return Ok(None);
    }
    let lacks_ratings = PROVIDERS
        .iter()
        .any(|provider| is_rating_due(provider, &state, config, ecosystems));
    let of_advisories = ecosystems
        .iter()
        .filter_map(|&ecosystem| advisory_shortage(&state, config, ecosystem));
    Ok(of_advisories
        .max()
        .or(lacks_ratings.then_some(Shortage::Ratings)))
}

/// A scan never replaces an archive that the user imported, so such an archive is never short.
fn advisory_shortage(state: &State, config: &Config, ecosystem: Ecosystem) -> Option<Shortage> {
    let Some(archive) = state.archives.get(ecosystem.name()) else {
        return Some(Shortage::NoAdvisories);
    };
    (archive.is_downloaded && config.is_old(archive.as_of)).then_some(Shortage::OldAdvisories)
}

/// Whether a scan is to download a source that rates findings. A scan of only imported advisories
/// downloads nothing, as that user gets their data in another way.
fn is_rating_due(
    provider: &Provider,
    state: &State,
    config: &Config,
    ecosystems: &[Ecosystem],
) -> bool {
    let Some(edition_of) = provider.edition_for_scans else {
        return false;
    };
    let is_downloaded = |ecosystem: &Ecosystem| {
        let archive = state.archives.get(ecosystem.name());
        archive.is_some_and(|archive| archive.is_downloaded)
    };
    let url = config.url(provider.url_setting).as_str();
    let confirmed_at = edition_of(state)
        .filter(|edition| !edition.is_from_elsewhere(url))
        .and_then(|edition| edition.confirmed_at);
    let max_age = config.seconds(Setting::MirrorMaxAgeSeconds);
    let attempt = state.attempts.get(provider.name);
    ecosystems.iter().any(is_downloaded)
        && confirmed_at.is_none_or(|time| config.is_old(time))
        && attempt.is_none_or(|attempt| attempt.may_scan_retry(max_age, Moment::now()))
}
