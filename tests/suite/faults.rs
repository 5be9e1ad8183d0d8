//! Every way that NVD fails, by cold, fresh and expired cache. docs/reliability.md has the same table.

use std::io::Write;

use serde_json::{Value, json};

use crate::{caching::status, support::*};

const UNAVAILABLE: &str = "UPSTREAM_UNAVAILABLE";
const BAD: &str = "UPSTREAM_BAD_RESPONSE";
const LIMITED: &str = "UPSTREAM_RATE_LIMITED";

fn calls() -> [(&'static str, Value); 3] {
    [
        ("nvd_get_cve_summary", json!({"cveId": id(1)})),
        ("nvd_get_cves", json!({"cveIds": [id(2), id(3)]})),
        ("nvd_search_cves", json!({"keyword": "Widget"})),
    ]
}

/// `attempts` is how many requests one cold call makes when one retry is allowed.
fn check(fault: Fault, code: &str, phrase: &str, attempts: usize) {
    let nvd = Mock::start(cves(3));
    let setup = || {
        Setup::new(&nvd.url)
            .set("NVD_MAX_RETRIES", "1")
            .set("MCP_TOOL_TIMEOUT_MS", "20000")
            .set(
                "NVD_REQUEST_TIMEOUT_MS",
                if code == "REQUEST_TIMEOUT" {
                    "1000"
                } else {
                    "15000"
                },
            )
    };
    let (mut fresh, mut expired) = (setup().start(), setup().expiring_at_once().start());
    let copies = calls().map(|(tool, arguments)| {
        [&mut fresh, &mut expired].map(|server| server.call(tool, arguments.clone()).ok())
    });
    let_the_cache_expire();
    nvd.fail_always(fault);
    let mut failed = Vec::new();
    for (tool, arguments) in calls() {
        let (cold, before) = (setup(), nvd.count());
        let error = cold.start().call(tool, arguments.clone()).error(code);
        assert_mentions(text(&error["message"]), phrase);
        assert_eq!(
            (error["retryable"] == true, nvd.count() - before),
            (code != BAD, attempts),
            "{tool}"
        );
        failed.push(cold);
    }
    for ((tool, arguments), [_, copy]) in calls().into_iter().zip(copies) {
        assert_eq!(
            status(&fresh.call(tool, arguments.clone()).ok()),
            ("hit", "cache", false)
        );
        let stale = expired.call(tool, arguments).ok();
        assert_eq!(
            (status(&stale), &stale["data"], &stale["items"]),
            (
                ("stale_fallback", "cache", true),
                &copy["data"],
                &copy["items"]
            )
        );
        assert_mentions(&stale["meta"]["warnings"], "stale copy");
    }
    // Nothing of the failure was cached. A throttle is still pausing everything.
    nvd.fail_always(Fault::None);
    for ((tool, arguments), cold) in calls().into_iter().zip(failed).filter(|_| code != LIMITED) {
        assert_eq!(status(&cold.start().call(tool, arguments).ok()).0, "miss");
    }
}

fn gzip_bomb() -> Fault {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&vec![b' '; 33 << 20]).unwrap();
    Fault::Reply(
        200,
        vec![("Content-Encoding", "gzip".into())],
        packed.finish().unwrap(),
    )
}

macro_rules! faults {
    ($($name:ident: $fault:expr => $code:expr, $phrase:expr, $attempts:expr;)*) => {$(
        #[test]
        fn $name() {
            check($fault, $code, $phrase, $attempts);
        }
    )*};
}

faults! {
    overload: Fault::status(503, "<html>Service Unavailable</html>") => UNAVAILABLE, "HTTP 503", 2;
    gateway_timeout: Fault::status(524, "") => UNAVAILABLE, "HTTP 524", 2;
    request_timeout_status: Fault::status(408, "") => UNAVAILABLE, "HTTP 408", 2;
    hang_up: Fault::HangUp => UNAVAILABLE, "connection", 2;
    cut_body: Fault::Cut => UNAVAILABLE, "connection", 2;
    no_reply: Fault::Hold => "REQUEST_TIMEOUT", "NVD_REQUEST_TIMEOUT_MS", 2;
    throttled: Fault::header(429, "Retry-After", "0") => LIMITED, "throttling", 1;
    throttled_the_old_way: Fault::status(403, "Request forbidden by administrative rules") => LIMITED, "throttling", 1;
    firewall: Fault::status(403, "<h1>Sorry, you have been blocked</h1>") => BAD, "firewall", 1;
    refused: Fault::header(404, "message", "Invalid cveIds parameter.") => BAD, "Invalid cveIds parameter.", 1;
    bad_key: Fault::header(404, "message", "Invalid apiKey.") => BAD, "NVD_API_KEY", 1;
    bare_404: Fault::status(404, "<html>Not Found</html>") => BAD, "says nothing about the data", 2;
    redirect: Fault::header(302, "Location", "/cves/2.0?startIndex=0&resultsPerPage=9") => BAD, "redirect", 1;
    no_content: Fault::status(204, "") => BAD, "HTTP 204", 1;
    html_with_200: Fault::status(200, "<html>Sign in to the network</html>") => BAD, "not a JSON object", 2;
    empty_body: Fault::status(200, "") => BAD, "ends early", 2;
    invalid_json: Fault::status(200, r#"{"totalResults":0,"vulnerabilities":["#) => BAD, "ends early", 2;
    other_json: Fault::status(200, r#"{"message":"maintenance"}"#) => BAD, "no count", 2;
    no_array: Fault::status(200, r#"{"totalResults":0,"format":"error"}"#) => BAD, "no array", 2;
    empty_page_before_the_total: Fault::page(3, &[]) => BAD, "counts 3 results", 2;
    endless_body: Fault::Endless => BAD, "32 MiB", 1;
    body_that_unpacks_too_far: gzip_bomb() => BAD, "32 MiB", 1;
}

#[test]
fn nothing_listening_is_an_outage() {
    let nvd = Mock::start(cves(1));
    let setup = Setup::new(&nvd.url).expiring_at_once();
    setup.start().summary(&id(1)).ok();
    let_the_cache_expire();
    // The mock cannot stop listening, so its answers are made those of an address where nothing listens.
    let cache = rusqlite::Connection::open(setup.path("data/nvd.sqlite")).unwrap();
    cache
        .execute("UPDATE first_address SET url = 'http://127.0.0.1:1'", [])
        .unwrap();
    let mut server = setup.set("NVD_BASE_URL", "http://127.0.0.1:1").start();
    assert_eq!(status(&server.summary(&id(1)).ok()).0, "stale_fallback");
    assert_mentions(
        server.summary(&id(2)).error(UNAVAILABLE),
        "could not be reached",
    );
    // One copy does not make the other id missing.
    server
        .call("nvd_get_cves", json!({"cveIds": [id(1), id(2)]}))
        .error(UNAVAILABLE);
}

#[test]
fn a_partial_or_unrelated_reply_makes_no_id_missing() {
    let nvd = Mock::start(Vec::new());
    let mut server = Setup::new(&nvd.url).start();
    for fault in [Fault::page(2, &[cve(1)]), Fault::page(1, &[cve(7)])] {
        nvd.fail_always(fault);
        server
            .call("nvd_get_cves", json!({"cveIds": [id(1), id(2)]}))
            .error(BAD);
    }
    nvd.fail_always(Fault::page(2, &[json!({"id": 1}), json!([])]));
    server.call("nvd_search_cves", json!({})).error(BAD);
}

#[test]
fn passing_faults_are_retried_five_times_in_all() {
    let nvd = Mock::start(cves(2));
    let mut server = Setup::new(&nvd.url).start();
    nvd.fail_next([
        Fault::status(502, ""),
        Fault::Cut,
        Fault::status(200, "<html>"),
        Fault::page(1, &[]),
    ]);
    assert_eq!(
        (
            server.summary(&id(1)).ok()["data"]["id"].clone(),
            nvd.count()
        ),
        (json!(id(1)), 5)
    );
    nvd.fail_always(Fault::status(500, ""));
    server.summary(&id(2)).error(UNAVAILABLE);
    assert_eq!(nvd.count(), 10);
}

#[test]
fn an_expired_copy_is_served_at_the_first_failure_not_after_the_retries() {
    let nvd = Mock::start(cves(1));
    let mut server = Setup::new(&nvd.url)
        .expiring_at_once()
        .set("NVD_RETRY_BASE_DELAY_MS", "2000")
        .start();
    server.summary(&id(1)).ok();
    let_the_cache_expire();
    nvd.fail_always(Fault::status(503, ""));
    assert_eq!(
        (status(&server.summary(&id(1)).ok()).0, nvd.count()),
        ("stale_fallback", 2)
    );
}

#[test]
fn an_expired_copy_is_served_while_nvd_hangs_and_the_late_reply_is_kept() {
    let nvd = Mock::start(cves(1));
    let setup = Setup::new(&nvd.url)
        .expiring_at_once()
        .set("NVD_REQUEST_TIMEOUT_MS", "600000")
        .set("MCP_TOOL_TIMEOUT_MS", "600000");
    let mut server = setup.start();
    server.summary(&id(1)).ok();
    let_the_cache_expire();
    nvd.fail_next([Fault::Hold]);
    assert_eq!(status(&server.summary(&id(1)).ok()).0, "stale_fallback");
    nvd.set(
        "cves",
        vec![with(&cve(1), json!({"vulnStatus": "Analyzed"}))],
    );
    nvd.release();
    let reader = setup.set("CVE_CACHE_TTL_SECONDS", "3600");
    wait_until("the late reply in the cache", || {
        reader.start().summary(&id(1)).ok()["data"]["vulnStatus"] == "Analyzed"
    });
    assert_eq!(nvd.count(), 2);
}

#[test]
fn every_call_ends_at_its_deadline() {
    let nvd = Mock::start(cves(1));
    nvd.fail_always(Fault::Hold);
    let mut server = Setup::new(&nvd.url)
        .set("MCP_TOOL_TIMEOUT_MS", "400")
        .set("NVD_REQUEST_TIMEOUT_MS", "600000")
        .start();
    for id in calls().map(|(tool, arguments)| server.begin(tool, arguments)) {
        assert_eq!(
            server.finish(id).error("REQUEST_TIMEOUT")["details"],
            json!({"scope": "tool", "timeoutMs": 400})
        );
    }
}

#[test]
fn a_retry_that_cannot_come_in_time_is_not_waited_for() {
    let nvd = Mock::start(cves(1));
    nvd.fail_next([Fault::header(503, "Retry-After", "900")]);
    let error = Setup::new(&nvd.url)
        .start()
        .summary(&id(1))
        .error(UNAVAILABLE);
    assert!(
        (890..=900).contains(&error["retryAfterSeconds"].as_u64().unwrap()),
        "{error}"
    );
}

#[test]
fn a_refusal_names_the_parameters_but_not_their_values() {
    let nvd = Mock::start(Vec::new());
    nvd.fail_next([Fault::status(400, "No.")]);
    let error = Setup::new(&nvd.url)
        .start()
        .call(
            "nvd_search_cves",
            json!({"keyword": "x", "noRejected": true}),
        )
        .error(BAD);
    let names = [
        "keywordSearch",
        "noRejected",
        "resultsPerPage",
        "startIndex",
    ];
    assert_eq!(
        error["details"],
        json!({"endpoint": "/cves/2.0", "status": 400, "queryParameters": names, "bodySnippet": "No."})
    );
}

#[test]
fn a_call_with_a_copy_does_not_wait_for_the_quota_during_an_outage_that_another_process_saw() {
    let nvd = Mock::start(cves(1));
    let setup = Setup::new(&nvd.url).expiring_at_once();
    setup.start().summary(&id(1)).ok();
    let_the_cache_expire();
    nvd.fail_always(Fault::status(503, ""));
    setup.start().summary(&id(1)).ok();
    let answer = setup
        .set("NVD_MIN_INTERVAL_MS", "40000")
        .start()
        .summary(&id(1))
        .ok();
    assert_eq!((status(&answer).0, nvd.count()), ("stale_fallback", 2));
}

#[test]
fn how_long_a_copy_waits_for_a_slow_reply_is_a_setting() {
    let nvd = Mock::start(cves(1));
    let setup = Setup::new(&nvd.url)
        .expiring_at_once()
        .set("NVD_STALE_AFTER_MS", "100");
    setup.start().summary(&id(1)).ok();
    let_the_cache_expire();
    nvd.fail_always(Fault::Hold);
    assert_mentions(
        &setup.start().summary(&id(1)).ok()["meta"]["warnings"],
        "within 100 ms",
    );
}
