//! The ways in which a typed name can be read.

use crate::matching::Name;

/// A name is split into a vendor and a product at no more than this many places.
const MAX_SPLITS: usize = 8;
/// A longer word is not tried with a separator inside it.
const MAX_WORD_BYTES: usize = 24;

/// Returns every name that `typed` could stand for. An empty vendor stands for any vendor.
pub fn of(typed: &Name) -> Vec<Name> {
    let mut readings = without_respellings(typed);
    for product in respellings(&typed.product) {
        readings.push(Name {
            vendor: typed.vendor.clone(),
            product,
        });
    }
    readings
}

/// Returns the readings that keep the typed words as they are.
pub fn without_respellings(typed: &Name) -> Vec<Name> {
    let mut readings = vec![typed.clone(), typed.shortened()];
    if typed.vendor.is_empty() {
        readings.extend(splits(&typed.product));
    }
    readings
}

/// Reads a key as a vendor followed by a product in each possible way: `apache_http_server` may be
/// the product `http_server` of `apache`.
pub fn splits(key: &str) -> impl Iterator<Item = Name> {
    key.match_indices('_')
        .take(MAX_SPLITS)
        .map(|(separator, _)| Name {
            vendor: key[..separator].to_owned(),
            product: key[separator + 1..].to_owned(),
        })
}

/// Spells a key with one separator more, and with none: `nodejs` may be `node_js`, and the other
/// way round.
fn respellings(key: &str) -> Vec<String> {
    let mut spellings = Vec::new();
    if !key.contains('_') && key.len() <= MAX_WORD_BYTES {
        for (position, _) in key.char_indices().skip(1) {
            let (start, end) = key.split_at(position);
            spellings.push(format!("{start}_{end}"));
        }
    }
    spellings.push(key.replace('_', ""));
    spellings
}
