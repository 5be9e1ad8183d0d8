//! Keeps the most recently used entries of the cache in memory, within a fixed size.

use std::sync::Arc;

use hashlink::LinkedHashMap;

use super::CacheEntry;

const CAPACITY_BYTES: usize = 24 << 20;
/// An estimate of what an entry takes besides its key and its records.
const ENTRY_OVERHEAD_BYTES: usize = 256;
/// The view of even a small record was measured to take this much.
const VIEW_BYTES: usize = 6000;

/// A map that evicts its least recently used entries when it grows too large.
#[derive(Default)]
pub struct Memory {
    /// The least recently used entry comes first.
    entries: LinkedHashMap<String, Arc<CacheEntry>>,
    /// The sum of the entries' estimated sizes.
    bytes: usize,
}

/// Estimates an entry's size, including the view that each record keeps once it has been shown.
fn estimated_bytes(key: &str, entry: &CacheEntry) -> usize {
    let records = entry.page.records.iter();
    let record_bytes: usize = records
        .map(|record| VIEW_BYTES + 2 * record.json().len())
        .sum();
    ENTRY_OVERHEAD_BYTES + key.len() + record_bytes
}

impl Memory {
    /// Returns the entry under `key`, and marks it as just used.
    pub fn get(&mut self, key: &str) -> Option<Arc<CacheEntry>> {
        self.entries.to_back(key).cloned()
    }

    /// Adds or replaces an entry. It stays even if it alone is over the capacity.
    pub fn insert(&mut self, key: &str, entry: Arc<CacheEntry>) {
        self.bytes += estimated_bytes(key, &entry);
        if let Some(replaced) = self.entries.insert(key.to_owned(), entry) {
            self.bytes -= estimated_bytes(key, &replaced);
        }
        while self.bytes > CAPACITY_BYTES
            && self.entries.len() > 1
            && let Some((key, oldest)) = self.entries.pop_front()
        {
            self.bytes -= estimated_bytes(&key, &oldest);
        }
    }
}
