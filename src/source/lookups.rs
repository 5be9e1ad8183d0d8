//! Looks CVEs up by id in the cache, and else at NVD.

mod merging;

use std::sync::Arc;

pub(super) use merging::LookupRequests;
use nvd_mcp_arguments::{CveId, Moment};

use super::{
    Source, Trace,
    waiting::{SharedRequest, wait_for_reply},
};
use crate::{
    model::{
        error::{Code, ToolError},
        generated::queries::CvesQuery,
        nvd::{Query, Record, Request, record_key},
    },
    upstream::{cache::CacheEntry, requests::FetchedPage},
};

/// The result of looking up one CVE.
pub enum Lookup {
    /// Parts of the record may be mistyped. Each tool decides whether it can do without them.
    Found(Arc<Record>),
    /// NVD answered in full, and does not have the CVE.
    Missing,
    /// NVD's reply has a record without a readable id, which may be this CVE.
    Unreadable,
    /// There is no copy of the CVE, and NVD could not be asked.
    Unchecked,
}

impl Lookup {
    /// Returns the error for a CVE whose record cannot be read.
    pub fn unreadable(id: &CveId) -> ToolError {
        let message = format!(
            "NVD's record for {id} cannot be read, which does not mean that there is none. See \
             https://nvd.nist.gov/vuln/detail/{id}, or try again later."
        );
        ToolError::new(Code::UpstreamBadResponse, message)
            .with("endpoint", CvesQuery::ENDPOINT.path)
            .with("cveId", id.as_str())
    }

    /// Returns the record that the cache has under the key of a CVE.
    fn from_cached(entry: &CacheEntry) -> Self {
        match entry.page.records.first() {
            Some(record) => Self::Found(record.clone()),
            None => Self::Unreadable,
        }
    }
}

/// The results of looking up several CVEs.
#[derive(Default)]
pub struct CveLookups {
    /// There is one lookup for each id, in the order of the ids.
    pub lookups: Vec<Lookup>,
    /// The first reason why some lookup is [`Lookup::Unchecked`].
    pub failure: Option<ToolError>,
}

type Reply = Result<Arc<FetchedPage>, ToolError>;

impl Source {
    /// Looks up each of `ids`, which must be distinct, without the mirror. If NVD fails, only the
    /// ids of which the cache has no copy stay unchecked.
    pub(super) async fn live_cves(&self, trace: &mut Trace, ids: &[CveId]) -> CveLookups {
        let keys: Vec<String> = ids.iter().map(cache_key).collect();
        let ttl = trace.ttl;
        if trace.is_immediate_only && !self.cache.has_fresh_in_memory(&keys, ttl) {
            return std::future::pending().await;
        }
        let copies = self.cache.get(&keys, ttl, &mut trace.warnings).await;
        let now = Moment::now();
        let mut ids_to_fetch = Vec::new();
        for (id, copy) in ids.iter().zip(&copies) {
            if !copy.as_ref().is_some_and(|copy| copy.is_fresh(ttl, now)) {
                ids_to_fetch.push(id);
            }
        }
        let mut requests = self
            .request_for_each(&ids_to_fetch, trace.share)
            .into_iter();
        let has_all_copies = copies.iter().all(Option::is_some);
        // A fresh copy counts too, as it does in the Node server.
        trace.replaced_a_copy |= copies.iter().any(Option::is_some);

        let mut outcomes = CveLookups::default();
        // Several ids may be in the same request, which is waited for only once.
        let mut replies: Vec<(SharedRequest, Reply)> = Vec::new();
        for (id, copy) in ids.iter().zip(copies) {
            if let Some(copy) = &copy
                && copy.is_fresh(ttl, now)
            {
                trace.note_use_of(copy);
                outcomes.lookups.push(Lookup::from_cached(copy));
                continue;
            }
            let request = requests.next().expect("each id to fetch has a request");
            let reply = match replies
                .iter()
                .find(|(awaited, _)| Arc::ptr_eq(awaited, &request))
            {
                Some((_, reply)) => reply.clone(),
                None => {
                    let reply = self
                        .wait_or_ask_alone(trace, &request, &ids_to_fetch, has_all_copies)
                        .await;
                    replies.push((request, reply.clone()));
                    reply
                }
            };
            match lookup_from_reply(trace, id, reply, copy) {
                Ok(lookup) => outcomes.lookups.push(lookup),
                Err(error) => {
                    outcomes.lookups.push(Lookup::Unchecked);
                    outcomes.failure.get_or_insert(error);
                }
            }
        }
        outcomes
    }

    /// Waits for a request that other calls may share, or else asks for `own_ids` alone.
    ///
    /// That is needed in two cases. NVD refuses a whole request for one id that it dislikes, which
    /// may be another call's. And another team key's request may have a long wait ahead.
    async fn wait_or_ask_alone(
        &self,
        trace: &mut Trace,
        request: &SharedRequest,
        own_ids: &[&CveId],
        has_all_copies: bool,
    ) -> Reply {
        match wait_for_reply(&self.upstream, trace, request, has_all_copies).await {
            Ok(Some(fetched)) => return Ok(fetched),
            Ok(None) => {}
            Err(error) if merging::may_be_due_to_another_call(&error) => {}
            Err(error) => return Err(error),
        }
        let own_request = request_for(own_ids.iter().map(|&id| id.clone()).collect());
        self.fetch(trace, own_request, None, has_all_copies).await
    }
}

fn cache_key(id: &CveId) -> String {
    record_key(CvesQuery::ENDPOINT, id.as_str())
}

fn request_for(ids: Vec<CveId>) -> Request {
    let keys = ids.iter().map(cache_key).collect();
    let query = CvesQuery {
        cve_ids: Some(ids),
        ..CvesQuery::default()
    };
    Request::lookup(&query, keys)
}

/// Decides what the reply to a request for `id` means. An `expired_copy` is preferred to a failure,
/// and to a broken record.
fn lookup_from_reply(
    trace: &mut Trace,
    id: &CveId,
    reply: Reply,
    expired_copy: Option<Arc<CacheEntry>>,
) -> Result<Lookup, ToolError> {
    let error = match reply {
        Ok(fetched) => match find_sound_record(id, &fetched) {
            Some(lookup) => return Ok(lookup),
            None if expired_copy.is_none() => return Ok(find_broken_record(id, &fetched)),
            None => Lookup::unreadable(id),
        },
        Err(error) => error,
    };
    let copy = trace.fall_back(expired_copy, error)?;
    Ok(Lookup::from_cached(&copy))
}

/// Finds the CVE in NVD's reply. The reply is whole, so an id that it lacks is missing. Returns
/// `None` if a broken record is, or may be, this CVE.
fn find_sound_record(id: &CveId, fetched: &FetchedPage) -> Option<Lookup> {
    // A broken record has no cache keys.
    let records_with_keys = fetched.entry.page.records.iter().zip(&fetched.keys);
    let wanted_key = cache_key(id);
    for (record, keys) in records_with_keys.clone() {
        if keys.as_ref().is_some_and(|keys| keys.contains(&wanted_key)) {
            return Some(Lookup::Found(record.clone()));
        }
    }
    for (record, keys) in records_with_keys {
        if keys.is_none() && id_of(record).is_none_or(|record_id| record_id == *id) {
            return None;
        }
    }
    Some(Lookup::Missing)
}

/// Returns the broken record that has this id, or else says that the CVE is unreadable.
fn find_broken_record(id: &CveId, fetched: &FetchedPage) -> Lookup {
    let mut records = fetched.entry.page.records.iter();
    match records.find(|record| id_of(record).as_ref() == Some(id)) {
        Some(record) => Lookup::Found(record.clone()),
        None => Lookup::Unreadable,
    }
}

fn id_of(record: &Record) -> Option<CveId> {
    record.text(CvesQuery::ENDPOINT.id)?.parse().ok()
}
