//! Merges the lookups of calls that wait at the same time into one request to NVD.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use nvd_mcp_arguments::CveId;

use super::{cache_key, request_for};
use crate::{
    host::{config::Setting, locks::lock},
    model::error::ToolError,
    source::{Source, waiting::SharedRequest},
    upstream::{
        cache::flight::{Flight, Flights},
        limiter::ShareId,
        requests::FetchedPage,
    },
};

/// How long a new request waits for the ids of other calls, as a burst takes a moment to arrive.
const FIRST_LINGER: Duration = Duration::from_millis(10);
/// How much longer it waits each time that more ids have come.
const FURTHER_LINGER: Duration = Duration::from_millis(30);
const MAX_LINGERS: usize = 10;
/// The key, in an error's details, of the number of ids in a request that several calls shared.
const MERGED_IDS: &str = "mergedIds";

/// The requests for CVEs by id that are under way.
#[derive(Default)]
pub struct LookupRequests {
    by_cache_key: Flights<Arc<FetchedPage>>,
    /// The newest request of each team key's share of the quota.
    newest_by_share: HashMap<Option<ShareId>, OpenRequest>,
}

/// A request that takes more ids until it is sent.
struct OpenRequest {
    ids: UnsentIds,
    request: Weak<Flight<Arc<FetchedPage>>>,
}

/// The ids of a request. They are taken out when it is sent, which leaves `None`.
type UnsentIds = Arc<Mutex<Option<Vec<CveId>>>>;

impl OpenRequest {
    /// Adds `new_ids` and returns the request, unless it has been sent or abandoned, or would then
    /// have more than `max_ids`.
    fn try_add(&self, new_ids: &[CveId], max_ids: usize) -> Option<SharedRequest> {
        let request = self
            .request
            .upgrade()
            .filter(|request| request.is_under_way())?;
        let mut unsent_ids = lock(&self.ids);
        let ids = unsent_ids.as_mut()?;
        if ids.len() + new_ids.len() > max_ids {
            return None;
        }
        ids.extend_from_slice(new_ids);
        Some(request)
    }
}

impl Source {
    /// Returns the request that will answer each of `ids`, in their order. The ids that no request
    /// is under way for go into one together, which counts against `share`.
    pub(super) fn request_for_each(
        &self,
        ids: &[&CveId],
        share: Option<ShareId>,
    ) -> Vec<SharedRequest> {
        if ids.is_empty() {
            return Vec::new();
        }
        let mut requests = lock(&self.lookup_requests);
        let mut under_way = Vec::new();
        let mut new_ids = Vec::new();
        for &id in ids {
            let request = requests.by_cache_key.join(&cache_key(id));
            if request.is_none() {
                new_ids.push(id.clone());
            }
            under_way.push(request);
        }
        if new_ids.is_empty() {
            return under_way.into_iter().flatten().collect();
        }

        let max_ids = self.upstream.config.number(Setting::MaxCveIdsPerRequest) as usize;
        let newest = requests.newest_by_share.get(&share);
        let for_new_ids = match newest.and_then(|open| open.try_add(&new_ids, max_ids)) {
            Some(request) => request,
            None => self.start_open_request(&mut requests, new_ids.clone(), share),
        };
        requests
            .by_cache_key
            .announce(new_ids.iter().map(cache_key), &for_new_ids);
        under_way
            .into_iter()
            .map(|request| request.unwrap_or_else(|| for_new_ids.clone()))
            .collect()
    }

    /// Starts a request for `first_ids`, to which other calls may add until the quota lets it go.
    fn start_open_request(
        &self,
        requests: &mut LookupRequests,
        first_ids: Vec<CveId>,
        share: Option<ShareId>,
    ) -> SharedRequest {
        let first_count = first_ids.len();
        let ids: UnsentIds = Arc::new(Mutex::new(Some(first_ids)));
        let ids_of_task = ids.clone();
        let upstream = self.upstream.clone();
        let request = Flight::start(|status| async move {
            let mut count = linger_while_ids_arrive(&ids_of_task, first_count).await;
            let close_request = || {
                let ids = lock(&ids_of_task).take().unwrap_or_default();
                count = ids.len();
                request_for(ids)
            };
            match upstream.fetch(&status, close_request, None, share).await {
                Err(error) if count > first_count => Err(error.with(MERGED_IDS, count)),
                reply => reply,
            }
        });
        let open = OpenRequest {
            ids,
            request: Arc::downgrade(&request),
        };
        requests.newest_by_share.insert(share, open);
        request
    }
}

/// Waits until a pause brings no more ids, and returns how many there then are.
async fn linger_while_ids_arrive(ids: &UnsentIds, first_count: usize) -> usize {
    let mut count = first_count;
    let mut pause = FIRST_LINGER;
    for _ in 0..MAX_LINGERS {
        tokio::time::sleep(pause).await;
        let new_count = lock(ids).as_ref().map_or(0, Vec::len);
        if new_count == count {
            break;
        }
        count = new_count;
        pause = FURTHER_LINGER;
    }
    count
}

/// Returns whether NVD has refused an id in a request that had the ids of several calls.
pub(super) fn may_be_due_to_another_call(error: &ToolError) -> bool {
    error.message.contains("Invalid cveIds") && error.detail(MERGED_IDS).is_some()
}
