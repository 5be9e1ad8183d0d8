//! Builds small CVE records.

use serde_json::{Value, json};

/// A CPE match for a vulnerable `vendor:product` in the versions below `fixed`.
pub fn below(name: &str, fixed: &str) -> Value {
    json!({
        "vulnerable": true,
        "criteria": format!("cpe:2.3:a:{name}:*:*:*:*:*:*:*:*"),
        "versionEndExcluding": fixed,
    })
}

/// A record in which NVD has these CPE matches, joined by `OR`.
pub fn with_matches(matches: &[Value]) -> Value {
    json!({"configurations": [{"nodes": [{"operator": "OR", "cpeMatch": matches}]}]})
}

/// A record in which NVD has `vendor:product` as vulnerable below 2.0.
pub fn by_nvd(name: &str) -> Value {
    with_matches(&[below(name, "2.0")])
}

/// A record in which an assigner has a product as affected below 3.0.
pub fn by_assigner(vendor: &str, product: &str) -> Value {
    let entry = json!({
        "vendor": vendor,
        "product": product,
        "defaultStatus": "unaffected",
        "versions": [{"version": "0", "lessThan": "3.0", "status": "affected"}],
    });
    json!({"affected": [{"source": "cna@example.com", "affectedData": [entry]}]})
}

/// A record that has only a description.
pub fn described(text: &str) -> Value {
    json!({"descriptions": [{"lang": "en", "value": text}]})
}

/// A record with the keys of both.
pub fn merged(mut record: Value, more: Value) -> Value {
    for (key, value) in more.as_object().unwrap() {
        record[key] = value.clone();
    }
    record
}
