//! The fields that the spec marks `computed`, in a module for each endpoint. The rest of each
//! record is generated.

pub mod cves;
pub mod history;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::model::nvd::{Model, Record, View};

pub fn object(value: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(value) {
        Ok(Value::Object(members)) => members,
        _ => Map::new(),
    }
}

/// A string itself, or any other value as JSON.
pub fn as_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// The view of a record that needs no warnings.
pub fn plain_view<M: Model, R: for<'a> From<&'a M> + Serialize>(record: &Record) -> Option<View> {
    Some(View {
        fields: object(&R::from(&M::read(record.json()).ok()?)),
        notes: Vec::new(),
    })
}
