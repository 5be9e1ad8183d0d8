//! The downloads that a scan makes for itself.

use std::sync::Arc;

use super::{Bridge, Options, Sync};
use crate::{
    host::{
        config::{Config, Mode},
        progress::Progress,
    },
    mirror::{Mirror, Problem, State, Writer},
    model::Ecosystem,
    upstream::{Upstream, limiter::Priority},
};

/// Downloads the archives that a scan of these ecosystems lacks, or downloaded too long ago, and with them KEV and EPSS.
/// Those two alone are left to `sync`, or their outage would stall every check. Gives what failed, as sentences.
pub fn supply(
    mirror: &Mirror,
    upstream: &Arc<Upstream>,
    bridge: &Bridge,
    ecosystems: &[Ecosystem],
    progress: Progress,
) -> Result<Vec<String>, Problem> {
    let config = &*upstream.config;
    let unused = mirror.read(|snapshot| Ok::<_, Problem>(snapshot.state.notices_of_unused()))?;
    unused
        .iter()
        .flatten()
        .for_each(|notice| progress.say(notice));
    if !needs_download(mirror, config, ecosystems)? {
        return Ok(Vec::new());
    }
    let mut writer = Writer::wait_for(config, false, progress)?;
    let options = Options {
        priority: Priority::Call,
        adds_matches: false,
        is_full: false,
        ecosystems: Vec::new(),
    };
    let mut sync = Sync {
        progress,
        ..Sync::new(&mut writer, upstream, bridge, options)
    };
    let wanted = lacking(&sync.writer.state, config, ecosystems);
    sync.archives(&wanted)?;
    // If no archive came, the network is down, and the wait would only be longer.
    if sync.problems.len() < wanted.len() {
        sync.enrichments()?;
    }
    Ok(sync.problems)
}

/// Whether [`supply`] would download anything. This reads the mirror, but waits for no writer.
pub fn needs_download(
    mirror: &Mirror,
    config: &Config,
    ecosystems: &[Ecosystem],
) -> Result<bool, Problem> {
    let held = mirror
        .read(|snapshot| Ok::<_, Problem>(snapshot.state.clone()))?
        .unwrap_or_default();
    Ok(config.mode == Mode::Online && !lacking(&held, config, ecosystems).is_empty())
}

fn lacking(state: &State, config: &Config, ecosystems: &[Ecosystem]) -> Vec<Ecosystem> {
    let is_due = |ecosystem: &Ecosystem| {
        state
            .archives
            .get(ecosystem.name())
            .is_none_or(|held| held.is_downloaded && config.is_old(held.as_of))
    };
    ecosystems.iter().copied().filter(is_due).collect()
}
