//! Reads records into the generated models.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::model::generated::models::{cpes, cves, history, matches};

/// A CVE with every field of NVD's schema. [`super::lean::Cve`] is faster and has fewer.
pub type Cve = cves::Model;

/// The generated type of one endpoint's records.
pub trait Model: DeserializeOwned {
    /// Parses the JSON of one record.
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
        let cve = match serde_json::from_str(json) {
            Ok(cve) => cve,
            Err(error) => read_around_unfit_metrics(json, error)?,
        };
        for node in cve.nodes() {
            check_nested(node)?;
        }
        Ok(cve)
    }
}

/// Reads a record again after it failed with `first_error`, with the metric families that do not
/// fit their model set aside.
fn read_around_unfit_metrics(
    json: &str,
    first_error: serde_json::Error,
) -> serde_json::Result<Cve> {
    let mut record: Value = serde_json::from_str(json)?;
    let Some(families) = record.get_mut("metrics").and_then(Value::as_object_mut) else {
        return Err(first_error);
    };
    let fits = |family: &(String, Value)| {
        cves::CveItemMetrics::deserialize(Map::from_iter([family.clone()])).is_ok()
    };
    let (fitting, unfit): (Map<_, _>, Map<_, _>) =
        std::mem::take(families).into_iter().partition(fits);
    *families = fitting;
    let mut cve = Cve::deserialize(record)?;
    if let Some(metrics) = &mut cve.metrics {
        metrics.extra.extend(unfit);
    }
    Ok(cve)
}

/// Fails if a node at any depth below this one cannot be parsed.
fn check_nested(node: &cves::Node) -> serde_json::Result<()> {
    node.nested()?.iter().try_for_each(check_nested)
}

impl Cve {
    /// Returns the top-level nodes of all configurations.
    pub fn nodes(&self) -> impl Iterator<Item = &cves::Node> {
        self.configurations
            .iter()
            .flatten()
            .flat_map(|configuration| configuration.nodes.iter().flatten())
    }
}

impl cves::Node {
    /// Parses the node's `children`, which are among the unknown keys because NVD's schema has
    /// none. This cannot fail for a record that [`Model::read`] has accepted.
    pub fn nested(&self) -> serde_json::Result<Vec<Self>> {
        let children = self.extra.get("children").unwrap_or(&Value::Null);
        Ok(Option::deserialize(children)?.unwrap_or_default())
    }
}
