//! NVD's allowance, the queue, and leaving it.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::*;

const LIMITED: &str = "UPSTREAM_RATE_LIMITED";

/// The real allowance, and too little time for a call to wait it out.
fn impatient(nvd: &Mock) -> Setup {
    Setup::new(&nvd.url)
        .unset("NVD_MIN_INTERVAL_MS")
        .set("MCP_TOOL_TIMEOUT_MS", "10000")
}

fn begin_search(server: &mut Server, word: impl ToString) -> u64 {
    server.begin("nvd_search_cves", json!({"keyword": word.to_string()}))
}

fn search(server: &mut Server, word: impl ToString) -> Reply {
    let id = begin_search(server, word);
    server.finish(id)
}

#[track_caller]
fn assert_retry_after(error: &Value, seconds: u64) {
    assert!(
        (seconds - 15..=seconds + 1).contains(&error["retryAfterSeconds"].as_u64().unwrap()),
        "{error}"
    );
}

#[test]
fn a_burst_gets_the_allowance_and_the_rest_are_told_when_to_come_back() {
    for (key, allowed) in [("", 5), ("a-key", 50)] {
        let nvd = Mock::start(Vec::new());
        let mut server = impatient(&nvd).set("NVD_API_KEY", key).start();
        let ids: Vec<_> = (0..allowed + 3)
            .map(|word| begin_search(&mut server, word))
            .collect();
        let refused: Vec<_> = ids
            .into_iter()
            .filter_map(|id| server.finish(id).0.err())
            .collect();
        assert_eq!((nvd.count(), refused.len()), (allowed, 3));
        for error in &refused {
            assert_eq!(error["code"], LIMITED);
            assert_retry_after(error, 30);
        }
    }
}

#[test]
fn processes_share_the_allowance_and_a_killed_one_blocks_nobody() {
    let nvd = Mock::start(Vec::new());
    let setup = impatient(&nvd);
    let mut victim = setup.start();
    nvd.fail_next([Fault::Hold]);
    (0..4).for_each(|word| _ = begin_search(&mut victim, word));
    nvd.wait_for(1);
    drop(victim);
    let mut servers = [(); 4].map(|()| setup.start());
    let ids: Vec<_> = (0..12)
        .map(|word| begin_search(&mut servers[word % 4], word))
        .collect();
    let served = ids
        .into_iter()
        .enumerate()
        .filter(|&(word, id)| servers[word % 4].finish(id).0.is_ok())
        .count();
    assert_eq!((served, nvd.count()), (4, 5));
}

#[test]
fn an_interval_replaces_the_allowance() {
    let nvd = Mock::start(Vec::new());
    let mut server = impatient(&nvd).set("NVD_MIN_INTERVAL_MS", "50").start();
    (0..8).for_each(|word| _ = search(&mut server, word).ok());
    let mut server = impatient(&nvd).set("NVD_MIN_INTERVAL_MS", "90000").start();
    search(&mut server, 0).ok();
    assert_retry_after(&search(&mut server, 1).error(LIMITED), 90);
}

#[test]
fn a_throttle_pauses_every_request_of_every_process() {
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(200));
    for (fault, seconds) in [
        (Fault::header(429, "Retry-After", &date), 200),
        (Fault::header(429, "Retry-After", "0"), 30),
        (Fault::status(403, ""), 30),
        (Fault::header(429, "Retry-After", "120"), 120),
    ] {
        let nvd = Mock::start(cves(1));
        let setup = impatient(&nvd).set("NVD_MIN_INTERVAL_MS", "0");
        nvd.fail_next([fault]);
        assert_retry_after(&search(&mut setup.start(), 0).error(LIMITED), seconds);
        assert_retry_after(&setup.start().summary(&id(1)).error(LIMITED), seconds);
        assert_eq!(nvd.count(), 1);
    }
}

#[test]
fn a_short_throttle_is_waited_out() {
    let nvd = Mock::start(cves(1));
    nvd.fail_next([Fault::header(429, "Retry-After", "1")]);
    Setup::new(&nvd.url).start().summary(&id(1)).ok();
    assert!(nvd.seen()[1].at - nvd.seen()[0].at >= Duration::from_secs(1));
}

#[test]
fn waiting_lookups_merge_and_each_gets_its_own_answer() {
    let nvd = Mock::start(cves(140));
    let mut server = Setup::new(&nvd.url).start();
    nvd.fail_next([Fault::Hold]);
    begin_search(&mut server, "blocker");
    nvd.wait_for(1);
    let calls: Vec<_> = (1..=150).map(|number| server.send("tools/call", json!({"name": "nvd_get_cve_summary", "arguments": {"cveId": id(number)}, "_meta": {"progressToken": number}}))).collect();
    for number in 1..=150 {
        while !server
            .others
            .iter()
            .any(|message| message["params"]["progressToken"] == number)
        {
            let message = server.read();
            server.others.push(message);
        }
    }
    nvd.release();
    for (number, call) in (1..).zip(calls) {
        let reply = server.finish(call);
        let named = if number <= 140 {
            reply.ok()["data"]["id"].clone()
        } else {
            reply.error("CVE_NOT_FOUND")["details"]["cveId"].clone()
        };
        assert_eq!(named, id(number));
    }
    let mut sizes: Vec<_> = nvd.seen()[1..]
        .iter()
        .map(|seen| seen.parameters()["cveIds"].split(',').count())
        .collect();
    sizes.sort();
    assert_eq!(sizes, [50, 100]);
}

/// Starts a call, and returns once its progress shows that it is waiting for NVD.
fn begin_waiting(server: &mut Server, tool: &str, arguments: Value) -> u64 {
    let token = format!("{tool} {arguments}");
    let id = server.send(
        "tools/call",
        json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": token}}),
    );
    while server.read()["params"]["progressToken"] != token {}
    id
}

#[test]
fn cancelling_frees_the_slot_and_spares_those_who_share_the_request() {
    let nvd = Mock::start(cves(1));
    let mut server = Setup::new(&nvd.url).start();
    nvd.fail_next([Fault::Hold]);
    let first = server.begin("nvd_get_cve", json!({"cveId": id(1)}));
    nvd.wait_for(1);
    let sharer = begin_waiting(&mut server, "nvd_get_cve_summary", json!({"cveId": id(1)}));
    let queued = begin_search(&mut server, "cancelled");
    for id in [first, queued] {
        server.notify("notifications/cancelled", json!({"requestId": id}));
    }
    server.sync();
    nvd.release();
    server.finish(sharer).ok();
    search(&mut server, "last").ok();
    assert_eq!(
        nvd.seen()
            .iter()
            .filter_map(|seen| seen.parameters().remove("keywordSearch"))
            .collect::<Vec<_>>(),
        ["last"]
    );
    assert_eq!((nvd.count(), server.stop()), (2, Vec::new()));
    assert!(
        server
            .others
            .iter()
            .all(|message| message.get("id").is_none())
    );
}

#[test]
fn cancelling_the_only_caller_ends_a_request_that_hangs() {
    let nvd = Mock::start(cves(1));
    let mut server = Setup::new(&nvd.url)
        .set("NVD_REQUEST_TIMEOUT_MS", "600000")
        .start();
    nvd.fail_next([Fault::Hold]);
    let hanging = begin_search(&mut server, "hangs");
    nvd.wait_for(1);
    server.notify("notifications/cancelled", json!({"requestId": hanging}));
    server.summary(&id(1)).ok();
}

#[test]
fn progress_rises_and_comes_only_when_asked_for() {
    let nvd = Mock::start(cves(2));
    let mut server = Setup::new(&nvd.url)
        .set("NVD_RETRY_BASE_DELAY_MS", "100")
        .start();
    nvd.fail_next([Fault::HangUp, Fault::None, Fault::HangUp]);
    server.summary(&id(1)).ok();
    assert_eq!(server.others, [] as [Value; 0]);
    let call = server.send(
        "tools/call",
        json!({"name": "nvd_get_cve", "arguments": {"cveId": id(2)}, "_meta": {"progressToken": 7}}),
    );
    server.finish(call).ok();
    let steps: Vec<_> = server
        .others
        .iter()
        .inspect(|notice| assert_eq!(notice["params"]["progressToken"], 7))
        .map(|notice| notice["params"]["progress"].as_f64())
        .collect();
    assert!(
        steps.len() >= 2 && steps.is_sorted_by(|one, next| one < next),
        "{steps:?}"
    );
    assert_mentions(json!(server.others), "trying again");
}

#[test]
fn the_queue_holds_200_requests() {
    let nvd = Mock::start(Vec::new());
    let mut server = Setup::new(&nvd.url).start();
    nvd.fail_next([Fault::Hold]);
    begin_search(&mut server, "blocker");
    nvd.wait_for(1);
    (0..201).for_each(|word| _ = begin_search(&mut server, word));
    assert_mentions(server.read(), "200 requests are already waiting");
}

#[test]
fn concurrency_follows_its_setting() {
    let nvd = Mock::start(Vec::new());
    let mut server = Setup::new(&nvd.url).set("NVD_MAX_CONCURRENCY", "3").start();
    nvd.fail_next([Fault::Hold, Fault::Hold]);
    (0..2).for_each(|word| _ = begin_search(&mut server, word));
    nvd.wait_for(2);
    search(&mut server, "third").ok();
}

#[test]
fn one_refused_id_does_not_fail_the_lookups_that_were_merged_with_it() {
    let nvd = Mock::start(cves(1));
    let mut server = Setup::new(&nvd.url).start();
    nvd.fail_next([
        Fault::Hold,
        Fault::header(404, "message", "Invalid cveIds parameter."),
    ]);
    begin_search(&mut server, "blocker");
    nvd.wait_for(1);
    let [good, _] = [1, 2]
        .map(|number| begin_waiting(&mut server, "nvd_get_cve", json!({"cveId": id(number)})));
    nvd.release();
    assert_eq!(server.finish(good).ok()["data"]["id"], id(1));
    assert_eq!(
        nvd.seen()[1].parameters()["cveIds"],
        "CVE-2024-0001,CVE-2024-0002"
    );
}
