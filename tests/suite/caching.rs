//! Hits, refreshes and shared requests.

use serde_json::{Value, json};

use crate::support::*;

/// A mock with data for every tool, and a call of each.
pub fn every_tool() -> (Mock, Vec<(&'static str, Value)>) {
    let nvd = Mock::start(
        (1..=5)
            .map(|number| dated_cve(number, hours_ago(9), hours_ago(2)))
            .collect(),
    );
    nvd.set("cvehistory", vec![change(1)]);
    nvd.set("cpes", vec![cpe(1, false)]);
    nvd.set("cpematch", vec![criteria(1)]);
    let calls = vec![
        ("nvd_get_cve", json!({"cveId": id(1)})),
        ("nvd_get_cve_summary", json!({"cveId": id(2)})),
        ("nvd_get_cves", json!({"cveIds": [id(3), id(4)]})),
        ("nvd_get_cpe", json!({"cpeNameId": uuid(1)})),
        ("nvd_search_cves", json!({"keyword": "Widget"})),
        ("nvd_get_recent_cves", json!({"days": 7})),
        ("nvd_get_modified_cves", json!({})),
        ("nvd_get_cve_history", json!({"cveId": id(1)})),
        ("nvd_search_cpes", json!({"keyword": "widget"})),
        ("nvd_search_cpe_matches", json!({"cveId": id(1)})),
    ];
    (nvd, calls)
}

pub fn status(answer: &Value) -> (&str, &str, bool) {
    (
        text(&answer["meta"]["cacheStatus"]),
        text(&answer["meta"]["source"]),
        answer["meta"]["stale"] == true,
    )
}

#[test]
fn identical_concurrent_calls_make_one_request_and_repeats_none_even_after_a_restart() {
    let (nvd, calls) = every_tool();
    let setup = Setup::new(&nvd.url);
    let mut server = setup.start();
    let mut first_answers = Vec::new();
    for (index, (tool, arguments)) in calls.iter().enumerate() {
        let ids: Vec<_> = (0..25)
            .map(|_| server.begin(tool, arguments.clone()))
            .collect();
        let answers: Vec<_> = ids.into_iter().map(|id| server.finish(id).ok()).collect();
        assert_eq!(nvd.count(), index + 1, "{tool}");
        assert!(
            answers
                .iter()
                .any(|answer| status(answer) == ("miss", "nvd", false)),
            "{tool}"
        );
        first_answers.push(answers[0].clone());
    }
    server.stop();
    let mut server = setup.start();
    for ((tool, arguments), first) in calls.iter().zip(&first_answers) {
        let again = server.call(tool, arguments.clone()).ok();
        assert_eq!(status(&again), ("hit", "cache", false));
        assert_eq!(
            [&again["data"], &again["items"], &again["meta"]["window"]],
            [&first["data"], &first["items"], &first["meta"]["window"]]
        );
    }
    assert_eq!(nvd.count(), calls.len());
}

#[test]
fn each_tool_has_the_contracts_ttl() {
    let (nvd, calls) = every_tool();
    let mut server = Setup::new(&nvd.url).start();
    for ((tool, arguments), seconds) in calls.into_iter().zip([
        86400, 86400, 86400, 604800, 900, 300, 300, 3600, 86400, 86400,
    ]) {
        let meta = server.call(tool, arguments).ok()["meta"].clone();
        let [fetched, expires] = ["fetchedAt", "expiresAt"].map(|key| {
            text(&meta[key])
                .parse::<jiff::Timestamp>()
                .unwrap()
                .as_second()
        });
        assert_eq!(
            (expires - fetched, text(&meta["fetchedAt"]).len()),
            (seconds, "2024-03-01T00:00:00.000Z".len()),
            "{tool}"
        );
    }
}

#[test]
fn every_tool_refreshes_an_expired_copy_and_falls_back_on_it_in_an_outage() {
    let (nvd, calls) = every_tool();
    let setup = Setup::new(&nvd.url).expiring_at_once();
    let round = |expected| {
        let mut server = setup.start();
        let answers = calls
            .iter()
            .map(|(tool, arguments)| server.call(tool, arguments.clone()).ok());
        answers
            .inspect(|answer| assert_eq!(status(answer), expected, "{answer}"))
            .map(|answer| (answer["data"].clone(), answer["items"].clone()))
            .collect::<Vec<_>>()
    };
    let first = round(("miss", "nvd", false));
    let_the_cache_expire();
    assert_eq!(round(("refresh", "nvd", false)), first);
    nvd.fail_always(Fault::status(503, ""));
    for _ in 0..2 {
        let_the_cache_expire();
        assert_eq!(round(("stale_fallback", "cache", true)), first);
    }
}

#[test]
fn records_seen_in_lists_are_hits_and_a_batch_asks_only_for_the_rest() {
    let (nvd, _) = every_tool();
    let mut server = Setup::new(&nvd.url).start();
    server.call("nvd_search_cves", json!({"pageSize": 2})).ok();
    server
        .call("nvd_search_cpes", json!({"keyword": "widget"}))
        .ok();
    assert_eq!(status(&server.summary(&id(2)).ok()).0, "hit");
    assert_eq!(
        status(
            &server
                .call("nvd_get_cpe", json!({"cpeName": cpe(1, false)["cpeName"]}))
                .ok()
        )
        .0,
        "hit"
    );
    assert_eq!(
        status(
            &server
                .call("nvd_get_cves", json!({"cveIds": [id(1), id(4), id(5)]}))
                .ok()
        )
        .0,
        "refresh"
    );
    assert_eq!(
        (nvd.count(), nvd.seen()[2].parameters()["cveIds"].as_str()),
        (3, "CVE-2024-0004,CVE-2024-0005")
    );
}

#[test]
fn not_found_is_neither_cached_nor_hidden_by_an_expired_copy() {
    let nvd = Mock::start(Vec::new());
    let mut server = Setup::new(&nvd.url).expiring_at_once().start();
    let by_id = json!({"cpeNameId": uuid(1)});
    for is_there in [false, true, false] {
        nvd.set("cves", cves(is_there.into()));
        nvd.set("cpes", Vec::from_iter(is_there.then(|| cpe(1, false))));
        if is_there {
            server.summary(&id(1)).ok();
            server.call("nvd_get_cpe", by_id.clone()).ok();
            let_the_cache_expire();
        } else {
            assert_eq!(
                server.summary(&id(1)).error("CVE_NOT_FOUND")["details"],
                json!({"cveId": id(1)})
            );
            server
                .call("nvd_get_cpe", by_id.clone())
                .error("CPE_NOT_FOUND");
        }
    }
}

#[test]
fn a_running_server_sees_what_another_has_fetched() {
    let nvd = Mock::start(cves(2));
    let setup = Setup::new(&nvd.url);
    let (mut one, mut other) = (setup.start(), setup.start());
    other.summary(&id(2)).ok();
    one.summary(&id(1)).ok();
    assert_eq!(
        (status(&other.summary(&id(1)).ok()).0, nvd.count()),
        ("hit", 2)
    );
}
