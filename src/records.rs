//! The fields that the spec marks `computed`, in a module for each endpoint. The rest of each
//! record is generated.

pub mod cves;
pub mod history;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::nvd::{Model, View};

pub fn object(value: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(value) {
        Ok(Value::Object(members)) => members,
        _ => Map::new(),
    }
}

/// The view of a record that needs no warnings.
pub fn plain_view<M: Model, R: for<'a> From<&'a M> + Serialize>(json: &str) -> Option<View> {
    Some(View { fields: object(&R::from(&M::read(json).ok()?)), notes: Vec::new() })
}
