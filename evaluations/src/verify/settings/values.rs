//! Takes typed settings out of the JSON that files and flags gave.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::SettingsError;
use crate::json::plain_number;

/// The longest timeout, which is one day.
pub const MAX_MILLISECONDS: u64 = 86_400_000;

/// The settings that have not been taken yet. Those that are left in the end are unknown.
pub struct Values(Map<String, Value>);

impl Values {
    /// Wraps settings under the keys of a configuration file.
    pub fn new(values: Map<String, Value>) -> Self {
        Self(values)
    }

    /// Removes a setting and returns it, or `None` if it is absent or null.
    pub fn take<T: DeserializeOwned>(
        &mut self,
        key: &'static str,
    ) -> Result<Option<T>, SettingsError> {
        let value = self.0.shift_remove(key).unwrap_or_default();
        serde_json::from_value(normalize(value))
            .map_err(|cause| SettingsError::WrongType { key, cause })
    }

    /// Removes a setting in milliseconds and returns it, or `None` if it is absent or null.
    pub fn take_duration(&mut self, key: &'static str) -> Result<Option<Duration>, SettingsError> {
        match self.take::<u64>(key)? {
            None => Ok(None),
            Some(millis @ 1..=MAX_MILLISECONDS) => Ok(Some(Duration::from_millis(millis))),
            Some(_) => Err(SettingsError::DurationOutOfRange { key }),
        }
    }

    /// Returns the keys that are left, except `$schema`, which is there for editors.
    pub fn unknown_keys(&self) -> impl Iterator<Item = &String> {
        self.0.keys().filter(|key| *key != "$schema")
    }
}

/// Makes values usable as people type them: `"High"`, `"15000"` and `15000.0`.
fn normalize(value: Value) -> Value {
    if let Some(number) = value.as_f64() {
        return plain_number(number);
    }
    let Value::String(text) = value else {
        return value;
    };
    match text.trim().parse::<f64>() {
        Ok(number) if number.is_finite() => plain_number(number),
        _ => Value::String(text.trim().to_lowercase()),
    }
}
