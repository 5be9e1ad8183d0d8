//! Reads a CVE of which some part does not have the type that NVD's schema gives it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::Cve;

const METRICS: &str = "metrics";
const KEV_DATE: &str = "cisaExploitAdd";
const PRODUCT_LISTS: [&str; 2] = ["configurations", "affected"];

/// Values stay raw, so that one which is no valid `Value`, such as 1e999, cannot fail the others.
type Members<'a> = BTreeMap<String, &'a RawValue>;

impl<'a, Links: Deserialize<'a> + Default> Cve<'a, Links> {
    /// Reads a record, or returns `None` if it is no JSON object. A mistyped key, item of a list or
    /// metric family costs only itself, and its key is named in `unread`. The rest is then written
    /// to the buffer `mended`, from which the result borrows.
    pub fn read(json: &'a str, mended: &'a mut String) -> Option<Self> {
        if let Ok(cve) = serde_json::from_str(json) {
            return Some(cve);
        }
        let mut kept = Vec::new();
        let mut unread = Vec::new();
        for (key, value) in serde_json::from_str::<Members>(json).ok()? {
            if fits(&key, value.get()) {
                kept.push(member(&key, value.get()));
                continue;
            }
            if let Some(rest) = salvage(&key, value.get()) {
                kept.push(member(&key, &rest));
            }
            unread.push(key);
        }
        *mended = object(&kept);
        Some(Self {
            unread,
            ..serde_json::from_str(mended).ok()?
        })
    }
}

impl<Links> Cve<'_, Links> {
    /// Returns whether part of a list of products was lost. What was read can then not show that a
    /// product is unaffected.
    pub fn has_unread_products(&self) -> bool {
        self.unread
            .iter()
            .any(|key| PRODUCT_LISTS.contains(&key.as_str()))
    }

    /// Returns whether some scores were lost. What was read can then not show that the risk is low.
    pub fn has_unread_metrics(&self) -> bool {
        self.unread.iter().any(|key| key == METRICS)
    }
}

/// Writes `"key":json`.
fn member(key: &str, json: &str) -> String {
    format!("{}:{json}", Value::from(key))
}

/// Writes a JSON object of members that [`member`] wrote.
fn object(members: &[String]) -> String {
    format!("{{{}}}", members.join(","))
}

/// Returns whether a CVE can have this JSON under this key.
fn fits(key: &str, json: &str) -> bool {
    serde_json::from_str::<Cve>(&object(&[member(key, json)])).is_ok()
}

/// Returns the JSON of what can be kept of a value that does not fit its key.
fn salvage(key: &str, json: &str) -> Option<String> {
    let rest = match key {
        // Only a CVE in the catalog has this key, however its date is written.
        KEV_DATE if json != "false" => Value::from(json).to_string(),
        METRICS => fitting_families(json)?,
        _ => fitting_items(key, json)?,
    };
    fits(key, &rest).then_some(rest)
}

/// Returns the object of metrics without the families that do not fit.
fn fitting_families(json: &str) -> Option<String> {
    let families: Members = serde_json::from_str(json).ok()?;
    let fitting: Vec<String> = families
        .iter()
        .map(|(name, family)| member(name, family.get()))
        .filter(|family| fits(METRICS, &format!("{{{family}}}")))
        .collect();
    Some(object(&fitting))
}

/// Returns the array under `key` without the items that do not fit.
fn fitting_items(key: &str, json: &str) -> Option<String> {
    let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    let fitting: Vec<&str> = items
        .iter()
        .map(|item| item.get())
        .filter(|item| fits(key, &format!("[{item}]")))
        .collect();
    Some(format!("[{}]", fitting.join(",")))
}
