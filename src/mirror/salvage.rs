//! What can still be used of an advisory that is not in OSV's format. No I/O.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::model::Advisory;

fn is_readable(advisory: &Value) -> bool {
    Advisory::deserialize(advisory).is_ok()
}

/// The advisory without its unreadable keys. A package whose versions cannot be read is left with none, which gives
/// every version of it the verdict "unknown". `None` if it cannot be told which packages it is about.
pub(super) fn readable_part(json: &str) -> Option<String> {
    let mut advisory: Map<String, Value> = serde_json::from_str(json).ok()?;
    if let Some(affected) = advisory.get_mut("affected") {
        let entries = match affected.take() {
            Value::Array(entries) => entries,
            Value::Null => Vec::new(),
            only => vec![only],
        };
        *affected = entries
            .into_iter()
            .map(readable_entry)
            .collect::<Option<_>>()?;
    }
    advisory.retain(|key, value| is_readable(&json!({key: value})));
    Some(Value::Object(advisory).to_string())
}

fn readable_entry(entry: Value) -> Option<Value> {
    let Value::Object(mut entry) = entry else {
        return None;
    };
    let fits = |key: &str, value: &Value| is_readable(&json!({"affected": [{key: value}]}));
    let is_unreadable = |key: &str| entry.get(key).is_some_and(|value| !fits(key, value));
    if is_unreadable("package") {
        return None;
    }
    // One of the two alone would clear the versions that only the other has.
    let has_lost_versions = is_unreadable("ranges") || is_unreadable("versions");
    entry.retain(|key, value| {
        fits(key, value) && !(has_lost_versions && matches!(key.as_str(), "ranges" | "versions"))
    });
    Some(Value::Object(entry))
}
