//! Saves what can still be used of an advisory that is not in OSV's format.

use serde_json::{Map, Value, json};

use crate::model::Advisory;

/// Returns the advisory without its unreadable keys, or `None` if it cannot be told which packages
/// the advisory is about.
///
/// A package whose versions cannot be read is left with none, which gives every version of it the
/// verdict "unknown".
pub(super) fn readable_part(json: &str) -> Option<String> {
    let mut advisory: Map<String, Value> = serde_json::from_str(json).ok()?;
    if let Some(affected) = advisory.get_mut("affected") {
        let entries = match affected.take() {
            Value::Array(entries) => entries,
            Value::Null => Vec::new(),
            single_entry => vec![single_entry],
        };
        *affected = entries
            .into_iter()
            .map(readable_part_of_entry)
            .collect::<Option<_>>()?;
    }
    advisory.retain(|key, value| is_readable(&json!({key: value})));
    Some(Value::Object(advisory).to_string())
}

/// Returns an entry of `affected` without its unreadable keys, or `None` if its package is among
/// those.
fn readable_part_of_entry(entry: Value) -> Option<Value> {
    let Value::Object(mut entry) = entry else {
        return None;
    };
    if has_unreadable(&entry, "package") {
        return None;
    }
    // Either of these alone would clear the versions that only the other has.
    let has_lost_versions = has_unreadable(&entry, "ranges") || has_unreadable(&entry, "versions");
    entry.retain(|key, value| {
        let lists_versions = key == "ranges" || key == "versions";
        is_readable_in_entry(key, value) && !(has_lost_versions && lists_versions)
    });
    Some(Value::Object(entry))
}

fn has_unreadable(entry: &Map<String, Value>, key: &str) -> bool {
    entry
        .get(key)
        .is_some_and(|value| !is_readable_in_entry(key, value))
}

/// Returns whether an entry of `affected` may have this value under this key.
fn is_readable_in_entry(key: &str, value: &Value) -> bool {
    is_readable(&json!({"affected": [{key: value}]}))
}

fn is_readable(advisory: &Value) -> bool {
    serde_json::from_str::<Advisory>(&advisory.to_string()).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(advisory: Value, expected: Option<Value>) {
        let part = readable_part(&advisory.to_string());
        assert_eq!(part.map(|json| json.parse::<Value>().unwrap()), expected);
    }

    fn package() -> Value {
        json!({"ecosystem": "npm", "name": "anvil"})
    }

    #[test]
    fn an_unreadable_key_costs_only_itself() {
        check(
            json!({"id": "A-1", "aliases": 7, "affected": {"package": package(), "severity": 7}}),
            Some(json!({"id": "A-1", "affected": [{"package": package()}]})),
        );
    }

    #[test]
    fn half_of_the_versions_never_stand_for_all_of_them() {
        let expected = json!({"affected": [{"package": package()}]});
        for entry in [
            json!({"package": package(), "ranges": 7, "versions": ["1.0.0"]}),
            json!({"package": package(), "ranges": [], "versions": 7}),
        ] {
            check(json!({"affected": [entry]}), Some(expected.clone()));
        }
    }

    #[test]
    fn nothing_is_saved_if_any_package_is_unknown() {
        check(
            json!({"affected": [{"package": package()}, {"package": "anvil"}]}),
            None,
        );
        check(json!({"affected": ["anvil"]}), None);
        check(json!([]), None);
    }
}
