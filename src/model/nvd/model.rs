//! Reads records into the generated models.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::model::generated::models::{cpes, cves, history, matches};

pub type Cve = cves::Model;

pub trait Model: DeserializeOwned {
    fn read(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }
}

impl Model for history::Model {}
impl Model for cpes::Model {}
impl Model for matches::Model {}

impl Model for Cve {
    /// A metric family that does not fit its model costs that family alone: it stays, as JSON,
    /// among the unknown ones.
    fn read(json: &str) -> serde_json::Result<Self> {
        let cve: Self = serde_json::from_str(json).or_else(|error| {
            let mut record: Value = serde_json::from_str(json)?;
            let Some(families) = record.get_mut("metrics").and_then(Value::as_object_mut) else {
                return Err(error);
            };
            let fits = |family: &(String, Value)| {
                cves::CveItemMetrics::deserialize(Map::from_iter([family.clone()])).is_ok()
            };
            let unreadable: Map<String, Value>;
            (*families, unreadable) = std::mem::take(families).into_iter().partition(fits);
            let mut cve = Self::deserialize(record)?;
            cve.metrics
                .iter_mut()
                .for_each(|metrics| metrics.extra.extend(unreadable.clone()));
            Ok(cve)
        })?;
        cve.nodes().try_for_each(check_nested)?;
        Ok(cve)
    }
}

fn check_nested(node: &cves::Node) -> serde_json::Result<()> {
    node.nested()?.iter().try_for_each(check_nested)
}

impl Cve {
    pub fn nodes(&self) -> impl Iterator<Item = &cves::Node> {
        self.configurations
            .iter()
            .flatten()
            .flat_map(|configuration| configuration.nodes.iter().flatten())
    }
}

impl cves::Node {
    /// NVD's schema has none, so they are among the unknown keys. They parse in any record that was read.
    pub fn nested(&self) -> serde_json::Result<Vec<Self>> {
        Option::deserialize(self.extra.get("children").unwrap_or(&Value::Null))
            .map(Option::unwrap_or_default)
    }
}
