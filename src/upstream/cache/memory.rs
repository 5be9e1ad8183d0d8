//! The entries used last, within a fixed size.

use std::sync::Arc;

use hashlink::LinkedHashMap;

use super::Entry;

const CAPACITY_BYTES: usize = 24 << 20;
/// What the view of even a small record takes, measured.
const VIEW_BYTES: usize = 6000;

#[derive(Default)]
pub struct Memory {
    /// Least recently used first.
    entries: LinkedHashMap<String, Arc<Entry>>,
    bytes: usize,
}

/// An estimate that includes the view which each record keeps once it has been shown.
fn weight(key: &str, entry: &Entry) -> usize {
    256 + key.len()
        + entry
            .page
            .records
            .iter()
            .map(|record| VIEW_BYTES + 2 * record.json().len())
            .sum::<usize>()
}

impl Memory {
    pub fn get(&mut self, key: &str) -> Option<Arc<Entry>> {
        self.entries.to_back(key).cloned()
    }

    pub fn insert(&mut self, key: &str, entry: Arc<Entry>) {
        self.bytes += weight(key, &entry);
        if let Some(replaced) = self.entries.insert(key.to_owned(), entry) {
            self.bytes -= weight(key, &replaced);
        }
        while self.bytes > CAPACITY_BYTES
            && self.entries.len() > 1
            && let Some((key, oldest)) = self.entries.pop_front()
        {
            self.bytes -= weight(&key, &oldest);
        }
    }
}
