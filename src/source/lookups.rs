//! CVEs by id. Lookups that wait at the same time share one request.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use nvd_mcp_arguments::{CveId, Moment};

use super::{
    Source, Trace,
    waiting::{self, follow},
};
use crate::{
    host::{config::Setting, locks::lock},
    model::{
        error::{Code, ToolError},
        generated::queries::CvesQuery,
        nvd::{Query, Record, Request, record_key},
    },
    upstream::{
        cache::{
            Entry,
            flight::{Flight, Flights},
        },
        limiter::ShareId,
        requests::Fetched,
    },
};

/// A burst of calls takes a moment to arrive, so a request lingers while more keep coming.
const FIRST_LINGER: Duration = Duration::from_millis(10);
const LINGER: Duration = Duration::from_millis(30);
const MAX_LINGERS: usize = 10;
/// In an error's details, how many ids a request had that several calls shared.
const MERGED: &str = "mergedIds";

pub enum Lookup {
    /// Parts of the record may be mistyped. Each tool decides whether it can do without them.
    Found(Arc<Record>),
    /// NVD answered in full, without it.
    Missing,
    /// NVD's reply has a record without a readable id, which may be this one.
    Unreadable,
    /// There is no copy of it, and NVD could not be asked.
    Unchecked,
}

#[derive(Default)]
pub struct Outcomes {
    /// One for each id.
    pub lookups: Vec<Lookup>,
    /// Why some are [`Lookup::Unchecked`].
    pub failure: Option<ToolError>,
}

#[derive(Default)]
pub struct Lookups {
    flights: Flights<Arc<Fetched>>,
    /// Each key's newest request. Its list is taken when it is sent.
    gathering: HashMap<Option<ShareId>, Gathering>,
}

type Gathering = (Ids, Weak<Flight<Arc<Fetched>>>);
type Ids = Arc<Mutex<Option<Vec<CveId>>>>;

fn key(id: &CveId) -> String {
    record_key(CvesQuery::ENDPOINT, id.as_str())
}

fn request(ids: Vec<CveId>) -> Request {
    let keys = ids.iter().map(key).collect();
    Request::lookup(
        &CvesQuery {
            cve_ids: Some(ids),
            ..CvesQuery::default()
        },
        keys,
    )
}

fn found(entry: &Entry) -> Lookup {
    entry
        .page
        .records
        .first()
        .cloned()
        .map_or(Lookup::Unreadable, Lookup::Found)
}

impl Source {
    /// One lookup for each id, which must be distinct. A failure costs only the ids that have no copy.
    pub(super) async fn live_cves(&self, trace: &mut Trace, ids: &[CveId]) -> Outcomes {
        let keys: Vec<String> = ids.iter().map(key).collect();
        if trace.is_in_a_hurry && !self.cache.has_fresh_in_memory(&keys, trace.ttl) {
            return std::future::pending().await;
        }
        let (ttl, stored) = (
            trace.ttl,
            self.cache.get(&keys, trace.ttl, &mut trace.warnings).await,
        );
        let now = Moment::now();
        let is_fresh =
            |copy: &Option<Arc<Entry>>| copy.as_ref().is_some_and(|entry| entry.is_fresh(ttl, now));
        let wanted: Vec<&CveId> = ids
            .iter()
            .zip(&stored)
            .filter(|(_, copy)| !is_fresh(copy))
            .map(|(id, _)| id)
            .collect();
        let flights = self.flights_for(&wanted, trace.share);
        let has_copies = stored.iter().all(Option::is_some);
        // As the Node server has it: a fresh copy counts too.
        trace.replaced_a_copy |= stored.iter().any(Option::is_some);

        let mut outcomes: Vec<(&waiting::Request, Result<Arc<Fetched>, ToolError>)> = Vec::new();
        let (mut lookups, mut flights) = (Vec::new(), flights.iter());
        let mut failure = None;
        for (id, copy) in ids.iter().zip(stored) {
            let Some(flight) = (!is_fresh(&copy)).then(|| flights.next()).flatten() else {
                copy.iter().for_each(|entry| trace.rests_on(entry));
                lookups.extend(copy.as_deref().map(found));
                continue;
            };
            let outcome = match outcomes
                .iter()
                .find(|(followed, _)| Arc::ptr_eq(followed, flight))
            {
                Some((_, outcome)) => outcome.clone(),
                None => {
                    self.follow_or_ask_alone(trace, flight, &wanted, has_copies)
                        .await
                }
            };
            outcomes.push((flight, outcome.clone()));
            let lookup = match outcome {
                Ok(fetched) => match find_whole(id, &fetched) {
                    Some(lookup) => Ok(lookup),
                    None if copy.is_some() => trace
                        .fall_back(copy, Lookup::unreadable(id))
                        .map(|copy| found(&copy)),
                    None => Ok(find_broken(id, &fetched)),
                },
                Err(error) => trace.fall_back(copy, error).map(|copy| found(&copy)),
            };
            lookups.push(lookup.unwrap_or_else(|error| {
                failure.get_or_insert(error);
                Lookup::Unchecked
            }));
        }
        Outcomes { lookups, failure }
    }

    /// NVD refuses a whole request for one id that it dislikes, which may be another call's. And
    /// another key's request may have a long wait ahead.
    async fn follow_or_ask_alone(
        &self,
        trace: &mut Trace,
        flight: &waiting::Request,
        own: &[&CveId],
        has_copies: bool,
    ) -> Result<Arc<Fetched>, ToolError> {
        match follow(&self.upstream, trace, flight, has_copies).await {
            Ok(Some(fetched)) => Ok(fetched),
            Err(error)
                if !error.message.contains("Invalid cveIds") || error.detail(MERGED).is_none() =>
            {
                Err(error)
            }
            _ => {
                self.fetch(
                    trace,
                    request(own.iter().copied().cloned().collect()),
                    None,
                    has_copies,
                )
                .await
            }
        }
    }

    /// The request for each id. Those that have none yet go into one together.
    fn flights_for(&self, ids: &[&CveId], share: Option<ShareId>) -> Vec<waiting::Request> {
        if ids.is_empty() {
            return Vec::new();
        }
        let mut lookups = lock(&self.lookups);
        let joined: Vec<_> = ids
            .iter()
            .map(|id| lookups.flights.join(&key(id)))
            .collect();
        let new: Vec<CveId> = ids
            .iter()
            .zip(&joined)
            .filter(|(_, flight)| flight.is_none())
            .map(|(id, _)| (*id).clone())
            .collect();
        let shared = (!new.is_empty()).then(|| {
            let flight = self
                .add_to_gathering(&lookups, &new, share)
                .unwrap_or_else(|| self.gather(&mut lookups, new.clone(), share));
            lookups.flights.announce(new.iter().map(key), &flight);
            flight
        });
        joined
            .into_iter()
            .filter_map(|flight| flight.or_else(|| shared.clone()))
            .collect()
    }

    fn add_to_gathering(
        &self,
        lookups: &Lookups,
        new: &[CveId],
        share: Option<ShareId>,
    ) -> Option<waiting::Request> {
        let (ids, flight) = lookups.gathering.get(&share)?;
        let flight = flight.upgrade().filter(|flight| flight.is_under_way())?;
        let max = self.upstream.config.number(Setting::MaxCveIdsPerRequest) as usize;
        lock(ids)
            .as_mut()
            .filter(|ids| ids.len() + new.len() <= max)?
            .extend_from_slice(new);
        Some(flight)
    }

    fn gather(
        &self,
        lookups: &mut Lookups,
        first: Vec<CveId>,
        share: Option<ShareId>,
    ) -> waiting::Request {
        let (own, mut count) = (first.len(), first.len());
        let ids: Ids = Arc::new(Mutex::new(Some(first)));
        let (upstream, gathered) = (self.upstream.clone(), ids.clone());
        let flight = Flight::start(|status| async move {
            for round in 0..MAX_LINGERS {
                tokio::time::sleep(if round == 0 { FIRST_LINGER } else { LINGER }).await;
                if std::mem::replace(&mut count, lock(&gathered).as_ref().map_or(0, Vec::len))
                    == count
                {
                    break;
                }
            }
            let sealed = || {
                let ids = lock(&gathered).take().unwrap_or_default();
                count = ids.len();
                request(ids)
            };
            let outcome = upstream.fetch(&status, sealed, None, share).await;
            outcome.map_err(|error| {
                if count > own {
                    error.with(MERGED, count)
                } else {
                    error
                }
            })
        });
        lookups
            .gathering
            .insert(share, (ids, Arc::downgrade(&flight)));
        flight
    }
}

/// The reply is whole, so an id that it lacks is missing. `None` if a broken record is, or may be, the one.
fn find_whole(id: &CveId, fetched: &Fetched) -> Option<Lookup> {
    let (records, wanted) = (
        || fetched.entry.page.records.iter().zip(&fetched.keys),
        key(id),
    );
    if let Some((record, _)) =
        records().find(|(_, keys)| keys.as_ref().is_some_and(|keys| keys.contains(&wanted)))
    {
        return Some(Lookup::Found(record.clone()));
    }
    let may_be_broken = records()
        .any(|(record, keys)| keys.is_none() && id_of(record).is_none_or(|its| its == *id));
    (!may_be_broken).then_some(Lookup::Missing)
}

fn find_broken(id: &CveId, fetched: &Fetched) -> Lookup {
    let record = fetched
        .entry
        .page
        .records
        .iter()
        .find(|record| id_of(record).as_ref() == Some(id));
    record.cloned().map_or(Lookup::Unreadable, Lookup::Found)
}

fn id_of(record: &Record) -> Option<CveId> {
    record.text(CvesQuery::ENDPOINT.id)?.parse().ok()
}

impl Lookup {
    pub fn unreadable(id: &CveId) -> ToolError {
        let message = format!(
            "NVD's record for {id} cannot be read, which does not mean that there is none. See \
             https://nvd.nist.gov/vuln/detail/{id}, or try again later."
        );
        ToolError::new(Code::UpstreamBadResponse, message)
            .with("endpoint", CvesQuery::ENDPOINT.path)
            .with("cveId", id.as_str())
    }
}
