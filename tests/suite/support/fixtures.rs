//! Invented records in NVD's form.

use serde_json::{Value, json};

use super::with;

pub const WIDGET: &str = "cpe:2.3:a:example:widget:*:*:*:*:*:*:*:*";
/// 2024-03-01T00:00:00Z.
pub const MARCH: i64 = 1_709_251_200_000;
pub const HOUR: i64 = 3_600_000;

/// As NVD writes times.
pub fn stamp(millis: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(millis).unwrap()).replace('Z', "")
}

pub fn hours_ago(hours: i64) -> i64 {
    jiff::Timestamp::now().as_millisecond() - hours * HOUR
}

pub fn id(number: usize) -> String {
    format!("CVE-2024-{number:04}")
}

pub fn dated_cve(number: usize, published: i64, modified: i64) -> Value {
    json!({
        "id": id(number), "published": stamp(published), "lastModified": stamp(modified),
        "descriptions": [{"lang": "en", "value": format!("Flaw number {number} in Widget.")}],
    })
}

pub fn cve(number: usize) -> Value {
    dated_cve(number, MARCH + number as i64 * 1000, MARCH + HOUR)
}

pub fn cves(count: usize) -> Vec<Value> {
    (1..=count).map(cve).collect()
}

pub fn score(source: &str, kind: &str, version: &str, value: f64, severity: Option<&str>) -> Value {
    let data = json!({"version": version, "vectorString": format!("CVSS:{version}/AV:N"), "baseScore": value});
    json!({"source": source, "type": kind, "cvssData": severity.map_or(data.clone(), |band| with(&data, json!({"baseSeverity": band})))})
}

pub fn configured(number: usize, matches: Vec<Value>) -> Value {
    with(
        &cve(number),
        json!({"configurations": [{"nodes": [{"operator": "OR", "cpeMatch": matches}]}]}),
    )
}

pub fn uuid(number: usize) -> String {
    format!("ABCDEF00-0000-4000-8000-{number:012}")
}

pub fn cpe(number: usize, deprecated: bool) -> Value {
    json!({"cpeName": format!("cpe:2.3:a:example:widget:{number}:*:*:*:*:*:*:*"), "cpeNameId": uuid(number), "deprecated": deprecated})
}

pub fn change(number: usize) -> Value {
    json!({"cveId": id(1), "eventName": "CVE Modified", "cveChangeId": uuid(number), "sourceIdentifier": "psirt@example.org", "created": stamp(MARCH)})
}

pub fn criteria(number: usize) -> Value {
    json!({"matchCriteriaId": uuid(number), "criteria": WIDGET})
}

pub fn ids(numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
    numbers.into_iter().map(id).collect()
}

pub fn described(number: usize, description: &str) -> Value {
    with(
        &cve(number),
        json!({"descriptions": [{"lang": "en", "value": description}]}),
    )
}
