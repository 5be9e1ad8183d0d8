//! Fetches the advisories that the mirror lacks, and remembers them for the next pages of an answer.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use hashlink::LruCache;
use tokio::{
    sync::Semaphore,
    task::spawn_blocking,
    time::{Instant, timeout_at},
};
use tokio_util::sync::CancellationToken;

use crate::{
    feeds::{
        providers::{Fetched, fetch_advisories},
        sync::RuntimeBridge,
    },
    host::locks::lock,
    model::AdvisoryId,
    tools::Call,
};

/// An id can take a dozen requests. The same call again fetches the next ones.
const MAX_FETCHED_IN_ONE_CALL: usize = 100;
const CALLS_AT_ONCE: usize = 2;
const MAX_REMEMBERED: usize = 1000;
const MAX_REMEMBERED_BYTES: usize = 64 << 10;
/// OSV exports its files this often.
const REMEMBERED_FOR: Duration = Duration::from_secs(15 * 60);

/// What OSV has lately answered about single ids.
pub struct FetchedAdvisories {
    answers: Mutex<LruCache<AdvisoryId, (Instant, Fetched)>>,
    turns: Semaphore,
}

impl Default for FetchedAdvisories {
    fn default() -> Self {
        Self {
            answers: Mutex::new(LruCache::new(MAX_REMEMBERED)),
            turns: Semaphore::new(CALLS_AT_ONCE),
        }
    }
}

impl FetchedAdvisories {
    /// Returns what OSV has for each of the ids. It leaves half of the call's time for NVD.
    pub async fn get(&self, call: &Call<'_>, ids: Vec<AdvisoryId>) -> HashMap<AdvisoryId, Fetched> {
        let mut results = HashMap::new();
        let mut wanted = Vec::new();
        for id in ids {
            let mut answers = lock(&self.answers);
            let answer = answers
                .get(&id)
                .filter(|(time, _)| time.elapsed() < REMEMBERED_FOR);
            let result = match answer {
                Some((_, answer)) => answer.clone(),
                None if wanted.len() == MAX_FETCHED_IN_ONE_CALL => Fetched::Failed(format!(
                    "one call fetches only {MAX_FETCHED_IN_ONE_CALL} advisories"
                )),
                None => {
                    wanted.push(id.clone());
                    Fetched::Failed("OSV did not answer in time".to_owned())
                }
            };
            results.insert(id, result);
        }
        if wanted.is_empty() {
            return results;
        }
        let fetched = self.fetch(call, wanted.clone()).await.unwrap_or_default();
        for (id, result) in wanted.into_iter().zip(fetched) {
            let is_worth_keeping = match &result {
                Fetched::Found(json) => json.len() <= MAX_REMEMBERED_BYTES,
                Fetched::Missing | Fetched::OnlyInArchives => true,
                Fetched::Failed(_) => false,
            };
            if is_worth_keeping {
                lock(&self.answers).insert(id.clone(), (Instant::now(), result.clone()));
            }
            results.insert(id, result);
        }
        results
    }

    /// Returns `None` if the call's turn does not come in time.
    async fn fetch(&self, call: &Call<'_>, ids: Vec<AdvisoryId>) -> Option<Vec<Fetched>> {
        let deadline = Instant::now() + call.trace.time_left() / 2;
        let _turn = timeout_at(deadline, self.turns.acquire()).await.ok()?;
        let stop = CancellationToken::new();
        let bridge = RuntimeBridge::new(stop.clone());
        let stop_when_dropped = stop.drop_guard();
        let config = call.service.config.clone();
        let mut work = spawn_blocking(move || fetch_advisories(&config, &bridge, &ids));
        if let Ok(outcome) = timeout_at(deadline, &mut work).await {
            return outcome.ok();
        }
        // The threads now end at once, with what they have so far.
        drop(stop_when_dropped);
        work.await.ok()
    }
}
