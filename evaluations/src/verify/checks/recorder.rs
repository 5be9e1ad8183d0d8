//! Collects the violations in one session, each at the level that the mode gives it.

use serde_json::Value;

use super::shapes::{self, Shape};
use crate::{
    client::ProtocolVersion,
    json::str_or_empty,
    text::{quoted, truncate},
    verify::{
        settings::Mode,
        violation::{Check, Level, Violation},
    },
};

/// The violations that the checks have found so far in one session.
pub struct Recorder {
    version: ProtocolVersion,
    pub mode: Mode,
    violations: Vec<Violation>,
}

impl Recorder {
    /// Starts an empty record for a session under `version`.
    pub fn new(version: ProtocolVersion, mode: Mode) -> Self {
        Self {
            version,
            mode,
            violations: Vec::new(),
        }
    }

    /// Records a breach of what the protocol requires.
    pub fn fail(&mut self, check: Check, description: impl AsRef<str>) {
        self.record(check, Level::Failure, description.as_ref());
    }

    /// Records a departure from what the protocol recommends.
    pub fn warn(&mut self, check: Check, description: impl AsRef<str>) {
        let level = match self.mode {
            Mode::Lenient => Level::Info,
            Mode::Balanced | Mode::Strict => Level::Warning,
        };
        self.record(check, level, description.as_ref());
    }

    /// Records something that the protocol allows, but that some client does not take.
    pub fn advise(&mut self, check: Check, description: impl AsRef<str>) {
        let level = match self.mode {
            Mode::Lenient => return,
            Mode::Balanced => Level::Info,
            Mode::Strict => Level::Warning,
        };
        self.record(check, level, description.as_ref());
    }

    /// Records a failure for each way in which a value departs from `shape`.
    ///
    /// Each value comes after the words that name it in a description.
    pub fn require_shape<'a>(
        &mut self,
        check: Check,
        shape: Shape,
        values: impl IntoIterator<Item = (String, &'a Value)>,
    ) {
        let Ok(validator) = jsonschema::validator_for(&shape.schema(self.version)) else {
            return;
        };
        for (subject, value) in values {
            for fault in shapes::faults(&validator, value) {
                self.fail(check, format!("{subject}: {fault}."));
            }
        }
    }

    /// Returns the violations in the order in which they were recorded.
    pub fn into_violations(self) -> Vec<Violation> {
        self.violations
    }

    fn record(&mut self, check: Check, level: Level, description: &str) {
        self.violations
            .push(Violation::new(check, level, description, self.version));
    }
}

/// Names an item of a list in a description, as in `Tool "search"`.
pub fn describe_item(noun: &str, item: &Value) -> String {
    match item["name"].as_str().or(item["uri"].as_str()) {
        Some(name) => format!("{noun} {}", quoted(name)),
        None => format!("{noun} without a name"),
    }
}

/// Gives the code and message of a reply's error, for a description.
pub fn describe_error(reply: &Value) -> String {
    let code = truncate(&reply["error"]["code"].to_string(), 20);
    let message = quoted(str_or_empty(&reply["error"]["message"]));
    format!("{code} {message}")
}
