//! Product checks and counts on the real records.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{shared, table};
use crate::support::*;

fn server() -> Server {
    let setup = Setup::new("http://127.0.0.1:1");
    setup.run_to(
        0,
        &[
            "import",
            shared("nvd/corpus/cves.jsonl.gz").to_str().unwrap(),
        ],
    );
    setup.start_with("--offline")
}

#[test]
#[ignore = "needs real data"]
fn well_known_versions_get_their_verdicts() {
    let mut server = server();
    let log4j = server
        .call(
            "nvd_check_product",
            json!({"product": "log4j", "version": "2.14.1"}),
        )
        .ok();
    let found: BTreeSet<_> = column(list(&log4j["items"]), "id").into_iter().collect();
    assert_eq!(
        Vec::from_iter(found),
        [
            "CVE-2021-44228",
            "CVE-2021-44832",
            "CVE-2021-45046",
            "CVE-2021-45105"
        ]
    );
    assert_eq!(
        (&log4j["data"]["affected"], &log4j["data"]["upgradeTo"]),
        (&json!(4), &json!("2.17.1"))
    );
    let cases = [
        ("OpenSSL", "1.0.1f", "CVE-2014-0160", Some("affected")),
        ("OpenSSL", "1.0.1g", "CVE-2014-0160", None),
        (
            "Spring Framework",
            "5.3.17",
            "CVE-2022-22965",
            Some("conditional"),
        ),
        ("Wireshark", "4.6.7", "CVE-2026-76884", Some("affected")),
        ("Wireshark", "4.6.8", "CVE-2026-76884", None),
        (
            "apache:log4j",
            "2.0-beta9",
            "CVE-2021-45046",
            Some("affected"),
        ),
        ("openssh", "9.7p1", "CVE-2024-6387", Some("affected")),
        (
            "nginx",
            "1.18.0-6ubuntu14.4",
            "CVE-2021-23017",
            Some("affected"),
        ),
        ("Linux kernel", "5.16.10", "CVE-2022-0847", Some("affected")),
    ];
    for (product, version, id, verdict) in cases {
        let arguments = json!({"product": product, "version": version});
        assert!(
            server
                .call("nvd_check_product", arguments.clone())
                .ok()
                .to_string()
                .len()
                < 8000
        );
        let items = server.walk(
            "nvd_check_product",
            &with(&arguments, json!({"pageSize": 1000})),
        );
        assert_eq!(
            items
                .iter()
                .find(|item| item["id"] == id)
                .map(|item| text(&item["verdict"])),
            verdict,
            "{product} {version}"
        );
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A record's keys under one `groupBy`.
fn keys(cve: &Value, by: &str) -> Vec<String> {
    let one = |value: &Value, length: usize| {
        value
            .as_str()
            .map(|text| text.chars().take(length).collect())
            .into_iter()
            .collect()
    };
    match by {
        "year" => one(&cve["published"], 4),
        "month" => one(&cve["published"], 7),
        "status" => one(&cve["vulnStatus"], usize::MAX),
        "source" => one(&cve["sourceIdentifier"], usize::MAX),
        "cwe" => column(
            items(&cve["weaknesses"]).flat_map(|weakness| items(&weakness["description"])),
            "value",
        ),
        "severity" => {
            let family = ["V40", "V31", "V30", "V2"]
                .map(|name| &cve["metrics"][format!("cvssMetric{name}")])
                .into_iter()
                .find(|family| !family[0].is_null());
            let metric = family.map_or(&Value::Null, |family| {
                items(family)
                    .find(|metric| metric["type"] == "Primary")
                    .unwrap_or(&family[0])
            });
            one(
                metric["cvssData"]
                    .get("baseSeverity")
                    .unwrap_or(&metric["baseSeverity"]),
                usize::MAX,
            )
        }
        _ => {
            let entries = items(&cve["configurations"])
                .flat_map(|each| items(&each["nodes"]))
                .flat_map(|node| items(&node["cpeMatch"]));
            let name = |entry: &Value| {
                let parts = text(&entry["criteria"])
                    .replace("\\:", "_")
                    .replace('\\', "");
                let plain = |part: &str| {
                    part.split(|c: char| !c.is_alphanumeric() && !"+#".contains(c))
                        .filter(|word| !word.is_empty())
                        .collect::<Vec<_>>()
                        .join("_")
                };
                parts
                    .split(':')
                    .skip(3)
                    .take(if by == "vendor" { 1 } else { 2 })
                    .map(plain)
                    .collect::<Vec<_>>()
                    .join(":")
            };
            entries
                .filter(|entry| entry["vulnerable"] == true)
                .map(name)
                .collect()
        }
    }
}

#[test]
#[ignore = "needs real data"]
fn counts_equal_a_count_of_the_corpus() {
    let (mut server, all) = (server(), table("cves").collect::<Vec<_>>());
    for by in [
        "year", "month", "severity", "cwe", "source", "status", "vendor", "product",
    ] {
        // Assigners' lists came in 2026, so until then NVD's names are the only ones.
        let is_by_name = matches!(by, "vendor" | "product");
        let filter = if is_by_name {
            json!({"lastModified": {"start": "1990-01-01", "end": "2025-12-31"}})
        } else {
            json!({})
        };
        let mut expected = BTreeMap::<String, u64>::new();
        for cve in all
            .iter()
            .filter(|cve| !is_by_name || text(&cve["lastModified"]) < "2026")
        {
            let keys = Some(BTreeSet::from_iter(keys(cve, by))).filter(|keys| !keys.is_empty());
            keys.unwrap_or(["(none)".to_owned()].into())
                .into_iter()
                .for_each(|key| *expected.entry(key).or_default() += 1);
        }
        let groups = server.walk(
            "nvd_count_cves",
            &with(&filter, json!({"groupBy": by, "pageSize": 1000})),
        );
        let counted: BTreeMap<_, _> = groups
            .iter()
            .map(|group| {
                (
                    text(&group["key"]).to_owned(),
                    group["count"].as_u64().unwrap(),
                )
            })
            .collect();
        let differences: Vec<_> = expected
            .iter()
            .filter(|(key, count)| counted.get(*key) != Some(count))
            .take(9)
            .collect();
        assert!(
            differences.is_empty() && counted.len() == expected.len(),
            "{by}: {differences:?}"
        );
    }
}
