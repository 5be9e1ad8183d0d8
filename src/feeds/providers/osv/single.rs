//! Fetches single advisories by their ids, without storing them. Every function here blocks.

use std::thread;

use super::{EMPTIED_FOLDER, change_list, configured_url};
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

/// What asking OSV for one advisory has come to.
#[derive(Clone)]
pub enum Fetched {
    /// This has the advisory's JSON.
    Found(String),
    /// No folder has it.
    Missing,
    /// The address is of a copy that has only the archives, so it may be in one of those.
    OnlyInArchives,
    /// This has the reason.
    Failed(String),
}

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
                return Fetched::Failed("OSV did not answer in time".to_owned());
            }
            Err(error) => return Fetched::Failed(error.to_string()),
        };
        let is_asked_one = |json: &String| {
            serde_json::from_str::<Advisory>(json)
                .is_ok_and(|advisory| *advisory.id == *id.as_str())
        };
        return match String::from_utf8(file.bytes).ok().filter(is_asked_one) {
            Some(json) => Fetched::Found(json),
            None => Fetched::Failed(format!("{url} is not that advisory")),
        };
    }
    // OSV keeps a list of changes beside the single files.
    let folder = id.folders.first().unwrap_or(&EMPTIED_FOLDER);
    let list_url = configured_url(config, folder, change_list::FILE_NAME);
    match downloader.fetch_start(&list_url, 1, patience) {
        Ok(_) => Fetched::Missing,
        Err(DownloadError::NotFound { .. }) => Fetched::OnlyInArchives,
        Err(error) => Fetched::Failed(error.to_string()),
    }
}
