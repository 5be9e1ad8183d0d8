//! Syncing, importing and exporting the real records.

use std::{process::Stdio, thread, time::Duration};

use serde_json::{Value, json};

use super::{StandIn, shared, table};
use crate::support::*;

fn status(setup: &Setup) -> Value {
    serde_json::from_slice::<Value>(&setup.run(&["status", "--json"]).stdout).unwrap()["data"]["sources"].clone()
}

fn everything(setup: &Setup) -> [Vec<Value>; 2] {
    let mut server = setup.start_with("--offline");
    let fields = [
        "id",
        "lastModified",
        "primaryCvss",
        "kevDueDate",
        "epss",
        "referenceCount",
    ];
    [
        server.walk(
            "nvd_search_cves",
            &json!({"pageSize": 50, "fields": fields}),
        ),
        server.walk(
            "nvd_search_cpes",
            &json!({"pageSize": 100, "cpeMatchString": "cpe:2.3:*", "includeDeprecated": true}),
        ),
    ]
}

#[test]
#[ignore = "needs real data"]
fn a_sync_survives_kills_takes_updates_without_the_feeds_and_exports_whole() {
    let nvd = StandIn::start(&["--shift-to-now"]);
    let (setup, expected) = (
        nvd.setup(),
        column(&table("cves").collect::<Vec<_>>(), "id"),
    );
    let (mut rng, mut held) = (fastrand::Rng::with_seed(9), 0);
    for _ in 0..25 {
        let mut sync = setup
            .command(Setup::binary())
            .arg("sync")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        thread::sleep(Duration::from_millis(rng.u64(1..900)));
        sync.kill().unwrap();
        sync.wait().unwrap();
        let cves = &status(&setup)[0];
        let records = cves["records"].as_u64().unwrap() as usize;
        assert!(
            records >= held && (cves["complete"] == false || records == expected.len()),
            "{cves}"
        );
        held = records;
    }
    setup.run_to(0, &["sync"]);

    let now = stamp(hours_ago(0));
    let old = nvd.records("cves/2.0?cveIds=CVE-2014-0160").remove(0);
    let changed = with(
        &old,
        json!({"lastModified": now, "descriptions": [{"lang": "en", "value": "Zyzzyva."}]}),
    );
    nvd.post(
        "/_put",
        &json!([
            changed,
            with(&changed, json!({"id": "CVE-2014-99999", "published": now}))
        ]),
    );
    nvd.post("/_reset", &json!([]));
    setup.run_to(0, &["sync"]);
    assert!(
        nvd.requests()
            .iter()
            .all(|request| !text(&request["path"]).starts_with("/feeds"))
    );
    let found = setup
        .start_with("--offline")
        .walk("nvd_search_cves", &json!({"keyword": "zyzzyva"}));
    assert_eq!(column(&found, "id"), ["CVE-2014-0160", "CVE-2014-99999"]);

    let original = everything(&setup);
    assert!(column(&original[0], "id")[..expected.len()] == expected);
    assert!(
        column(&original[1], "cpeName") == column(&table("cpes").collect::<Vec<_>>(), "cpeName")
    );
    setup.run_to(0, &["export", "out"]);
    let copy = nvd.setup();
    copy.run_to(0, &["import", setup.path("out").to_str().unwrap()]);
    assert!(everything(&copy) == original);
    assert_eq!(status(&copy)[0]["complete"], true);

    // The index works out each score by itself; it must be the one that the summary shows.
    let by_score = copy.start_with("--offline").walk(
        "nvd_search_cves",
        &json!({"sort": "score", "pageSize": 50, "fields": ["primaryCvss"]}),
    );
    assert!(
        by_score
            .iter()
            .rev()
            .map(|item| item["primaryCvss"]["score"].as_f64())
            .is_sorted()
    );
}

#[test]
#[ignore = "needs real data"]
fn the_publishers_own_files_are_imported() {
    let files = [
        ("nvd/corpus/pages/nvdcve-2.0-2003.json.gz", 1555),
        ("nvd/corpus/pages/nvdcve-2.0-recent.json.gz", 4691),
        ("nvd/corpus/pages/cves-200-2023-07.json.gz", 200),
        ("nvd/corpus/pages/cves-CVE-2024-3094-2026-07.json", 1),
        ("nvd/corpus/pages/cves-empty-2026-07.json", 0),
        ("nvd/corpus/pages/cpes-10000-2023-07.json.gz", 10_000),
        ("nvd/corpus/pages/cpematch-CVE-2022-32223.json.gz", 6),
        ("nvd/corpus/pages/cvehistory-CVE-2019-1010218.json.gz", 4),
        ("nvd/corpus/cves.jsonl.gz", 42_093),
        ("enrichment/known_exploited_vulnerabilities.json", 1674),
        ("enrichment/epss_scores-2024-01-13.csv.gz", 221_346),
    ];
    for (path, count) in files {
        let log =
            Setup::new("http://127.0.0.1:1").run_to(0, &["import", shared(path).to_str().unwrap()]);
        assert!(
            log.contains(&format!(": {count} new, 0 updated, 0 unchanged"))
                && !log.contains("does not count"),
            "{log}"
        );
    }
}
