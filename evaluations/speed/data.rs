//! The data that several benchmarks work on: made-up records, a mirror of them, and the real data.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::suite::support::*;

/// Returns the folder with the real corpus and lock files.
pub fn real_data() -> PathBuf {
    std::env::var_os("NVD_MCP_SHARED")
        .expect("set NVD_MCP_SHARED to the folder of real data")
        .into()
}

/// Returns the CVEs numbered from 0 up to `count`. Each has about 3 kB, and its summary about 2 kB.
pub fn typical_cves(count: usize) -> Vec<Value> {
    (0..count).map(typical_cve).collect()
}

fn typical_cve(number: usize) -> Value {
    let range = json!({
        "vulnerable": true,
        "criteria": WIDGET,
        "versionStartIncluding": "2.0",
        "versionEndExcluding": "2.4.1",
        "matchCriteriaId": uuid(number),
    });
    let references: Vec<Value> = (0..16).map(|index| reference(number, index)).collect();
    let description = "A crafted request makes Widget read past the end of a buffer. ".repeat(4);
    let cvss = score("nvd@nist.gov", "Primary", "3.1", 7.5, Some("HIGH"));
    let weakness = json!({
        "source": "nvd@nist.gov",
        "type": "Primary",
        "description": [{"lang": "en", "value": "CWE-125"}],
    });
    let analysis = json!({
        "vulnStatus": "Analyzed",
        "references": references,
        "descriptions": [{"lang": "en", "value": description}],
        "metrics": {"cvssMetricV31": [cvss]},
        "weaknesses": [weakness],
    });
    with(&configured(number, vec![range]), analysis)
}

fn reference(cve_number: usize, index: usize) -> Value {
    json!({
        "url": format!("https://example.org/advisories/{cve_number}/{index}"),
        "source": "psirt@example.org",
        "tags": ["Third Party Advisory"],
    })
}

/// A whole and fresh mirror, so that answers carry no warnings, and the mock that it came from.
pub struct SyncedMirror {
    pub nvd: Mock,
    pub setup: Setup,
}

impl SyncedMirror {
    /// Publishes these CVEs and the least of every other feed, and syncs them.
    pub fn of(cves: &[Value]) -> Self {
        let nvd = Mock::start(Vec::new());
        nvd.publish(cves, hours_ago(1));
        nvd.publish_chunked("cpe", "cpe", &[cpe(1, false)]);
        nvd.serve("/kev.json", kev_catalog(hours_ago(2), &[id(1)]));
        nvd.serve(
            "/epss_scores-current.csv.gz",
            gzip(&epss_csv("2024-05-01", &[(id(1), 0.25)])),
        );
        let setup = Setup::new(&nvd.url);
        setup.run_to(0, &["sync"]);
        Self { nvd, setup }
    }
}

/// Walks through a search for all CVEs, which leaves each of them in the server's cache on disk.
pub fn fill_cache(server: &mut Server) {
    server.walk(
        "nvd_search_cves",
        &json!({"pageSize": 50, "metaOnly": true}),
    );
}
