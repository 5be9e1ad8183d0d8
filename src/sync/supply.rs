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

/// Downloads what a scan of these ecosystems lacks, or downloaded too long ago: their archives, KEV and
/// EPSS. Which ecosystems those are is all that the request tells. Gives what failed, as sentences.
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
    let is_downloaded =
        |ecosystem: &Ecosystem| held.archives.get(ecosystem.name()).is_some_and(|held| held.is_downloaded);
    let lacks_enrichment = (held.kev.is_none() || held.epss.is_none()) && ecosystems.iter().any(is_downloaded);
    if config.mode != Mode::Online || lacking(&held).is_empty() && !lacks_enrichment {
        return Ok(Vec::new());
    }
    let mut writer = Writer::wait_for(config, false, progress)?;
    let options = Options { priority: Priority::Call, adds_matches: false, is_full: false, ecosystems: Vec::new() };
    let mut sync = Sync { progress, ..Sync::new(&mut writer, upstream, bridge, options) };
    let wanted = lacking(&sync.writer.state);
    sync.archives(&wanted)?;
    // If no archive came, the network is down, and the wait would only be longer.
    if wanted.is_empty() || sync.problems.len() < wanted.len() {
        sync.enrichments()?;
    }
    Ok(sync.problems)
}
