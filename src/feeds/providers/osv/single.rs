//! Fetches single advisories by their ids, without storing them. Every function here blocks.

use std::thread;

use super::{EMPTIED_FOLDER, configured_url};
use crate::{
    feeds::sync::{DownloadError, Downloader, Patience, RuntimeBridge},
    host::config::Config,
    mirror::LoadError,
    model::{Advisory, AdvisoryId},
};

const THREADS: usize = 4;
const RETRIES: u64 = 1;
/// The largest real advisories, which list every version, have under 2 MB.
const MAX_BYTES: usize = 8 << 20;

/// The JSON of an advisory, `None` if no folder has it, or the reason why that is not known.
pub type Fetched = Result<Option<String>, String>;

/// Returns what OSV has for each of the ids, in their order. It ends early if the bridge is stopped.
pub fn fetch_advisories(
    config: &Config,
    bridge: &RuntimeBridge,
    ids: &[AdvisoryId],
) -> Vec<Fetched> {
    let downloader = Downloader::new(config, bridge, None);
    let fetch_share = |share: &[AdvisoryId]| -> Vec<Fetched> {
        share
            .iter()
            .map(|id| fetch(config, &downloader, id))
            .collect()
    };
    thread::scope(|scope| {
        let shares = ids.chunks(ids.len().div_ceil(THREADS).max(1));
        let threads: Vec<_> = shares
            .map(|share| scope.spawn(|| fetch_share(share)))
            .collect();
        let joined = threads.into_iter().map(|thread| thread.join());
        joined
            .flat_map(|share| share.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// An id does not always say its ecosystem, so each folder that may have it is asked in turn.
fn fetch(config: &Config, downloader: &Downloader, id: &AdvisoryId) -> Fetched {
    let patience = Patience::of(config).with_retries_up_to(RETRIES);
    for folder in id.folders.iter().chain([&EMPTIED_FOLDER]) {
        let url = configured_url(config, folder, &format!("{id}.json"));
        let file = match downloader.fetch_start(&url, MAX_BYTES, patience) {
            Ok(file) => file,
            Err(DownloadError::NotFound { .. }) => continue,
            Err(DownloadError::Other(LoadError::Interrupted)) => {
                return Err("OSV did not answer in time".to_owned());
            }
            Err(error) => return Err(error.to_string()),
        };
        let is_asked_one = |json: &String| {
            serde_json::from_str::<Advisory>(json)
                .is_ok_and(|advisory| *advisory.id == *id.as_str())
        };
        return match String::from_utf8(file.bytes).ok().filter(is_asked_one) {
            Some(json) => Ok(Some(json)),
            None => Err(format!("{url} is not that advisory")),
        };
    }
    Ok(None)
}
