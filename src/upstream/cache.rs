//! Pages and records that NVD has sent: the busiest in memory, all of them on disk.
//!
//! No fault here fails a call. It becomes a warning, and the call goes on without the disk.

mod disk;
pub mod flight;
mod memory;
mod worker;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use disk::Disk;
use memory::Memory;
use nvd_mcp_arguments::Moment;
use worker::Worker;

use crate::{
    host::{
        config::{Config, Setting},
        locks::lock,
    },
    model::nvd::Page,
};

/// A stuck cache file may take this much of a call, or a quarter of it if that is less.
const MAX_DISK_WAIT: Duration = Duration::from_secs(5);
/// Clocks get corrected by a little; an entry from further in the future has an unknown age.
const CLOCK_SLACK_MS: i64 = 60_000;
const NO_RESPONSE: &str = "The cache on disk did not respond, so this call went on without it. \
    Check the disk, and what else has the file open.";

/// A single record is a page of one.
pub struct Entry {
    pub page: Page,
    pub fetched_at: Moment,
}

impl Entry {
    pub fn expires_at(&self, ttl: Duration) -> Moment {
        self.fetched_at.plus(ttl.as_millis() as i64)
    }

    pub fn is_fresh(&self, ttl: Duration, now: Moment) -> bool {
        now < self.expires_at(ttl) && self.fetched_at.since(now) < CLOCK_SLACK_MS
    }
}

pub struct Put {
    pub key: String,
    pub entry: Arc<Entry>,
    pub ttl: Duration,
    /// False for a record that was only seen in a list, and is not worth memory yet.
    pub was_asked_for: bool,
}

pub struct Cache {
    memory: Mutex<Memory>,
    disk: Option<Worker>,
}

impl Cache {
    pub fn new(config: &Config) -> Self {
        let patience = MAX_DISK_WAIT.min(config.millis(Setting::McpToolTimeoutMs) / 4);
        Self {
            memory: Mutex::default(),
            disk: Disk::new(config).map(|disk| Worker::start(disk, patience)),
        }
    }

    /// The newest copy of each key, fresh or not.
    pub async fn get(
        &self,
        keys: &[String],
        ttl: Duration,
        warnings: &mut Vec<String>,
    ) -> Vec<Option<Arc<Entry>>> {
        let mut found: Vec<_> = keys.iter().map(|key| lock(&self.memory).get(key)).collect();
        let now = Moment::now();
        // Another process may have refreshed what has expired here.
        let lacking: Vec<usize> = (0..keys.len())
            .filter(|&index| {
                !found[index]
                    .as_ref()
                    .is_some_and(|entry| entry.is_fresh(ttl, now))
            })
            .collect();
        if lacking.is_empty() {
            return found;
        }
        let wanted: Vec<String> = lacking.iter().map(|&index| keys[index].clone()).collect();
        let mut stored = self
            .on_disk(move |disk, warnings| disk.read(&wanted, warnings), warnings)
            .await
            .into_iter();
        let mut memory = lock(&self.memory);
        for index in lacking {
            // Memory is asked again because a request may have ended during the read.
            let copies = [
                stored.next().flatten(),
                found[index].take(),
                memory.get(&keys[index]),
            ];
            found[index] = copies
                .into_iter()
                .flatten()
                .max_by_key(|entry| (entry.is_fresh(ttl, now), entry.fetched_at));
            found[index]
                .iter()
                .for_each(|entry| memory.insert(&keys[index], entry.clone()));
        }
        found
    }

    pub fn has_fresh_in_memory(&self, keys: &[String], ttl: Duration) -> bool {
        keys.iter().all(|key| {
            lock(&self.memory)
                .get(key)
                .is_some_and(|entry| entry.is_fresh(ttl, Moment::now()))
        })
    }

    pub async fn get_one(
        &self,
        key: &str,
        ttl: Duration,
        warnings: &mut Vec<String>,
    ) -> Option<Arc<Entry>> {
        self.get(&[key.to_owned()], ttl, warnings)
            .await
            .pop()
            .flatten()
    }

    pub async fn put(&self, puts: Vec<Put>, warnings: &mut Vec<String>) {
        for put in &puts {
            let mut memory = lock(&self.memory);
            if put.was_asked_for || self.disk.is_none() || memory.get(&put.key).is_some() {
                memory.insert(&put.key, put.entry.clone());
            }
        }
        if !puts.is_empty() {
            self.on_disk(move |disk, warnings| disk.write(&puts, warnings), warnings)
                .await;
        }
    }

    async fn on_disk<T: Default + Send + 'static>(
        &self,
        job: impl FnOnce(&mut Disk, &mut Vec<String>) -> T + Send + 'static,
        warnings: &mut Vec<String>,
    ) -> T {
        let Some(worker) = &self.disk else {
            return T::default();
        };
        let with_warnings = move |disk: &mut Disk| {
            let mut warnings = Vec::new();
            (job(disk, &mut warnings), warnings)
        };
        let unanswered = || (T::default(), vec![NO_RESPONSE.to_owned()]);
        let (outcome, new_warnings) = worker.run(with_warnings).await.unwrap_or_else(unanswered);
        warnings.extend(new_warnings);
        outcome
    }
}
