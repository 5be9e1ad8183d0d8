//! Caches the pages and records that NVD has sent: the busiest in memory, all of them on disk.
//!
//! No fault here fails a call. It becomes a warning, and the call goes on without the disk.

mod database;
mod disk;
pub mod flight;
mod memory;
mod worker;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use disk::Disk;
use itertools::Itertools;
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

/// A cached reply. A single record is cached as a page of one.
pub struct CacheEntry {
    pub page: Page,
    pub fetched_at: Moment,
}

impl CacheEntry {
    /// Returns when the entry stops being fresh, given its time to live.
    pub fn expires_at(&self, ttl: Duration) -> Moment {
        self.fetched_at.plus(ttl.as_millis() as i64)
    }

    /// Whether the entry may be served at `now` without asking NVD again.
    pub fn is_fresh(&self, ttl: Duration, now: Moment) -> bool {
        now < self.expires_at(ttl) && self.fetched_at.since(now) < CLOCK_SLACK_MS
    }
}

/// An entry to be written to the cache.
pub struct CacheWrite {
    pub key: String,
    pub entry: Arc<CacheEntry>,
    pub ttl: Duration,
    /// This is false for a record that was only seen in a list, and is not worth memory yet.
    pub was_asked_for: bool,
}

/// The cache of one process. Its file may be shared with others.
pub struct Cache {
    memory: Mutex<Memory>,
    /// This is `None` if there is no place for a cache file.
    disk: Option<Worker>,
}

impl Cache {
    /// Creates the cache. Its file is not opened before the first use.
    pub fn new(config: &Config) -> Self {
        let time_limit = MAX_DISK_WAIT.min(config.millis(Setting::McpToolTimeoutMs) / 4);
        Self {
            memory: Mutex::default(),
            disk: Disk::new(config).map(|disk| Worker::start(disk, time_limit)),
        }
    }

    /// Returns the newest entry under each key, fresh or not, in the order of `keys`.
    pub async fn get(
        &self,
        keys: &[String],
        ttl: Duration,
        warnings: &mut Vec<String>,
    ) -> Vec<Option<Arc<CacheEntry>>> {
        let mut found: Vec<_> = keys.iter().map(|key| lock(&self.memory).get(key)).collect();
        let now = Moment::now();
        let is_fresh = |entry: &Arc<CacheEntry>| entry.is_fresh(ttl, now);
        // Expired entries are looked up on disk too, as another process may have refreshed them.
        let missed_indices: Vec<usize> = found
            .iter()
            .positions(|entry| !entry.as_ref().is_some_and(is_fresh))
            .collect();
        if missed_indices.is_empty() {
            return found;
        }
        let missed_keys: Vec<String> = missed_indices
            .iter()
            .map(|&index| keys[index].clone())
            .collect();
        let mut from_disk = self
            .on_disk(
                move |disk, warnings| disk.read(&missed_keys, warnings),
                warnings,
            )
            .await
            .into_iter();
        let mut memory = lock(&self.memory);
        for index in missed_indices {
            let key = &keys[index];
            // Memory is asked again because a request may have ended during the read.
            let copies = [
                from_disk.next().flatten(),
                found[index].take(),
                memory.get(key),
            ];
            let best = copies
                .into_iter()
                .flatten()
                .max_by_key(|entry| (is_fresh(entry), entry.fetched_at));
            if let Some(entry) = &best {
                memory.insert(key, entry.clone());
            }
            found[index] = best;
        }
        found
    }

    /// Whether every key has a fresh entry that can be served without the disk.
    pub fn has_fresh_in_memory(&self, keys: &[String], ttl: Duration) -> bool {
        keys.iter().all(|key| {
            let entry = lock(&self.memory).get(key);
            entry.is_some_and(|entry| entry.is_fresh(ttl, Moment::now()))
        })
    }

    /// Returns the newest entry under one key, fresh or not.
    pub async fn get_one(
        &self,
        key: &str,
        ttl: Duration,
        warnings: &mut Vec<String>,
    ) -> Option<Arc<CacheEntry>> {
        self.get(&[key.to_owned()], ttl, warnings)
            .await
            .pop()
            .flatten()
    }

    /// Writes entries to disk. Memory takes those that were asked for or that it already has, and
    /// all of them if there is no disk.
    pub async fn put(&self, puts: Vec<CacheWrite>, warnings: &mut Vec<String>) {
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

    /// Runs `job` on the disk's thread. Returns the default if there is no disk or it is stuck.
    async fn on_disk<T: Default + Send + 'static>(
        &self,
        job: impl FnOnce(&mut Disk, &mut Vec<String>) -> T + Send + 'static,
        warnings: &mut Vec<String>,
    ) -> T {
        let Some(worker) = &self.disk else {
            return T::default();
        };
        let job_with_warnings = move |disk: &mut Disk| {
            let mut job_warnings = Vec::new();
            let outcome = job(disk, &mut job_warnings);
            (outcome, job_warnings)
        };
        let Some((outcome, job_warnings)) = worker.run(job_with_warnings).await else {
            warnings.push(NO_RESPONSE.to_owned());
            return T::default();
        };
        warnings.extend(job_warnings);
        outcome
    }
}
