//! How many requests reach a stand-in that counts and throttles them.

use serde_json::json;

use super::{StandIn, table};
use crate::caching::status;

#[test]
#[ignore = "needs real data"]
fn identical_calls_share_one_request_and_a_relative_window_survives_a_restart() {
    let nvd = StandIn::start(&["--shift-to-now"]);
    let setup = nvd.setup();
    let mut server = setup.start();
    let calls: Vec<_> = (0..25)
        .map(|_| server.begin("nvd_get_cve", json!({"cveId": "CVE-2021-44228"})))
        .collect();
    calls
        .into_iter()
        .for_each(|call| _ = server.finish(call).ok());
    assert_eq!(nvd.requests().len(), 1);
    for tool in ["nvd_get_recent_cves", "nvd_get_modified_cves"] {
        let before = nvd.requests().len();
        let first = server.call(tool, json!({"days": 7})).ok();
        let after = nvd.requests().len();
        assert!(
            first["pagination"]["totalResults"].as_u64() > Some(2000) && after - before <= 3,
            "{} requests",
            after - before
        );
        for again in [
            server.call(tool, json!({"days": 7})).ok(),
            setup.start().call(tool, json!({"days": 7})).ok(),
        ] {
            assert_eq!(
                (status(&again).0, &again["items"], nvd.requests().len()),
                ("hit", &first["items"], after)
            );
        }
    }
}

#[test]
#[ignore = "needs real data"]
fn a_hundred_lookups_take_three_requests_at_most_and_four_processes_draw_no_429() {
    let nvd = StandIn::start(&["--rate", "5/30"]);
    let setup = nvd
        .setup()
        .unset("NVD_MIN_INTERVAL_MS")
        .unset("MCP_TOOL_TIMEOUT_MS");
    let ids: Vec<_> = table("cves")
        .step_by(40)
        .take(100)
        .map(|record| record["id"].clone())
        .collect();
    let mut servers = [(); 4].map(|()| setup.start());
    let calls: Vec<_> = ids
        .iter()
        .map(|id| servers[0].begin("nvd_get_cve_summary", json!({"cveId": id})))
        .collect();
    for (id, call) in ids.iter().zip(calls) {
        assert_eq!(&servers[0].finish(call).ok()["data"]["id"], id);
    }
    assert!(nvd.requests().len() <= 3);

    let calls: Vec<_> = (0..16)
        .map(|cwe| servers[cwe % 4].begin("nvd_search_cves", json!({"cweId": cwe + 1})))
        .collect();
    let refused: Vec<_> = calls
        .into_iter()
        .enumerate()
        .filter_map(|(cwe, call)| servers[cwe % 4].finish(call).0.err())
        .collect();
    assert!(
        refused
            .iter()
            .all(|error| error["code"] == "UPSTREAM_RATE_LIMITED"
                && error["retryAfterSeconds"].is_u64()),
        "{refused:?}"
    );
    // Two windows of five fit into a call's 50 s.
    assert_eq!(
        nvd.requests()
            .iter()
            .map(|request| request["status"].as_u64().unwrap())
            .collect::<Vec<_>>(),
        [200; 10]
    );
}
