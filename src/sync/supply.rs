//! The downloads that a scan makes for itself.

use std::sync::Arc;

use super::{Bridge, Options, Sync};
use crate::{
    config::Mode,
    limiter::Priority,
    mirror::{Mirror, Problem, State, Writer},
    packages::Ecosystem,
    progress::Progress,
    source::Upstream,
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
    let lacking = |state: &State| {
        let is_due = |ecosystem: &Ecosystem| {
            state.archives.get(ecosystem.name()).is_none_or(|held| held.is_downloaded && config.is_old(held.as_of))
        };
        Vec::from_iter(ecosystems.iter().copied().filter(is_due))
    };
    let held = mirror.read(|snapshot| Ok::<_, Problem>(snapshot.state.clone()))?.unwrap_or_default();
    held.notices_of_unused().iter().for_each(|notice| progress.say(notice));
    if config.mode != Mode::Online || lacking(&held).is_empty() {
        return Ok(Vec::new());
    }
    let mut writer = Writer::wait_for(config, false, progress)?;
    let options = Options { priority: Priority::Call, adds_matches: false, is_full: false, ecosystems: Vec::new() };
    let mut sync = Sync { progress, ..Sync::new(&mut writer, upstream, bridge, options) };
    let wanted = lacking(&sync.writer.state);
    sync.archives(&wanted)?;
    // If no archive came, the network is down, and the wait would only be longer.
    if sync.problems.len() < wanted.len() {
        sync.enrichments()?;
    }
    Ok(sync.problems)
}
