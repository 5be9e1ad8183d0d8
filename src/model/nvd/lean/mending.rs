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
    /// A mistyped key, item of a list or metric family costs only itself, and is named in `unread`. The rest is then
    /// read from `mended`. `None` if the record is no JSON object.
    pub fn read(json: &'a str, mended: &'a mut String) -> Option<Self> {
        if let Ok(cve) = serde_json::from_str(json) {
            return Some(cve);
        }
        let mut kept = Vec::new();
        let mut unread = Vec::new();
        for (key, value) in serde_json::from_str::<Members>(json).ok()? {
            if fits(&key, value.get()) {
                kept.push(member(&key, value.get()));
            } else {
                kept.extend(salvage(&key, value.get()).map(|rest| member(&key, &rest)));
                unread.push(key);
            }
        }
        *mended = object(&kept);
        Some(Self {
            unread,
            ..serde_json::from_str(mended).ok()?
        })
    }
}

impl<Links> Cve<'_, Links> {
    /// If so, what was read cannot show that a product is not affected.
    pub fn has_unread_products(&self) -> bool {
        self.unread
            .iter()
            .any(|key| PRODUCT_LISTS.contains(&key.as_str()))
    }

    /// If so, what was read cannot show that the risk is low.
    pub fn has_unread_metrics(&self) -> bool {
        self.unread.iter().any(|key| key == METRICS)
    }
}

fn member(key: &str, json: &str) -> String {
    format!("{}:{json}", Value::from(key))
}

fn object(members: &[String]) -> String {
    format!("{{{}}}", members.join(","))
}

fn fits(key: &str, json: &str) -> bool {
    serde_json::from_str::<Cve>(&object(&[member(key, json)])).is_ok()
}

/// What can be kept of a value that does not fit its key.
fn salvage(key: &str, json: &str) -> Option<String> {
    let rest = match key {
        // Only a CVE in the catalog has this key, however its date is written.
        KEV_DATE if json != "false" => Value::from(json).to_string(),
        METRICS => {
            let families = serde_json::from_str::<Members>(json).ok()?;
            let mut families = Vec::from_iter(
                families
                    .iter()
                    .map(|(name, family)| member(name, family.get())),
            );
            families.retain(|family| fits(key, &format!("{{{family}}}")));
            object(&families)
        }
        _ => {
            let items = serde_json::from_str::<Vec<&RawValue>>(json).ok()?;
            let items = items
                .iter()
                .map(|item| item.get())
                .filter(|item| fits(key, &format!("[{item}]")));
            format!("[{}]", Vec::from_iter(items).join(","))
        }
    };
    fits(key, &rest).then_some(rest)
}
