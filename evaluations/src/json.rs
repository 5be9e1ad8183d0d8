//! Reads JSON whose shape cannot be trusted, and writes numbers as shell scripts expect them.

use serde::{Serialize, Serializer};
use serde_json::Value;

/// Returns the items of an array, and none for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the keys and values of an object, and none for any other value.
pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Returns the text of a string, and an empty text for any other value.
pub fn str_or_empty(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns the text of a string without its quotes, and any other value as JSON.
pub fn unquoted(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Returns every string in the value, at any depth. The keys of objects are left out.
pub fn all_strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(all_strings).collect(),
        Value::Object(members) => members.values().flat_map(all_strings).collect(),
        _ => Vec::new(),
    }
}

/// Converts a number to JSON, without a fraction if it is whole, so that `-eq 100` works on it.
pub fn plain_number(number: f64) -> Value {
    if number.fract() == 0.0 {
        Value::from(number as i64)
    } else {
        Value::from(number)
    }
}

/// Serializes a field as [`plain_number`] converts it.
pub fn serialize_plain<S: Serializer>(number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    plain_number(*number).serialize(serializer)
}
