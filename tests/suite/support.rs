//! A mock NVD, a client for the binary, and made-up records.

mod advisories;
mod catalogs;
mod clock;
mod feeds;
mod fixtures;
mod images;
mod mock;
mod receiver;
mod server;
mod team;

use std::{
    thread,
    time::{Duration, Instant},
};

pub use advisories::*;
pub use catalogs::*;
pub use clock::with_clock_at;
pub use feeds::*;
pub use fixtures::*;
pub use images::*;
pub use mock::{Fault, Mock, Seen};
use proptest::test_runner::{Config, RngSeed};
pub use receiver::Receiver;
use serde_json::Value;
pub use server::{Reply, Server, Setup};
pub use team::{Ask, Connection, Team};

/// Only ends a test that would hang; nothing is timed against it.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// Outlasts a TTL of 1 s. The binary reads the real clock.
pub fn let_the_cache_expire() {
    thread::sleep(Duration::from_millis(1100));
}

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..Config::default()
    }
}

pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not a string: {value}"))
}

pub fn list(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("not a list: {value}"))
}

pub fn column<'a>(items: impl IntoIterator<Item = &'a Value>, key: &str) -> Vec<String> {
    items
        .into_iter()
        .map(|item| text(&item[key]).to_owned())
        .collect()
}

/// Each as its values under these keys, with spaces between.
pub fn rows(items: &Value, keys: &[&str]) -> Vec<String> {
    let word = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    list(items)
        .iter()
        .map(|item| {
            keys.iter()
                .map(|key| word(&item[key]))
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect()
}

/// `base` with the keys of `changes` added or replaced.
pub fn with(base: &Value, changes: Value) -> Value {
    let mut merged = base.clone();
    merged
        .as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    merged
}

/// The feeds' order, as the contract words it.
pub fn newest_first<'a>(
    records: impl IntoIterator<Item = &'a Value>,
    date_key: &str,
) -> Vec<String> {
    let mut keys: Vec<_> = records
        .into_iter()
        .map(|record| (text(&record[date_key]), text(&record["id"])))
        .collect();
    keys.sort();
    keys.iter().rev().map(|(_, id)| (*id).to_owned()).collect()
}

#[track_caller]
pub fn assert_mentions(haystack: impl ToString, needle: &str) {
    let haystack = haystack.to_string();
    // A scan's table breaks its sentences into indented lines.
    let unwrapped = haystack.replace("\n  ", " ");
    assert!(
        haystack.contains(needle) || unwrapped.contains(needle),
        "{needle:?} is not in {haystack}"
    );
}
