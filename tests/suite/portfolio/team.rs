//! The portfolio on a team server.

use super::*;

#[test]
fn the_tools_have_the_routes_of_the_api_and_count_against_their_own_limits() {
    let setup = shop();
    let key = setup.key(
        "agent",
        &["--scopes=all", "--writes-per-day=2", "--runs-per-day=1"],
    );
    let team = setup.serve(&[]);
    let send = |line: &str, body: Value| team.send(Ask::new(line).key(&key).body(body.to_string()));
    let get = |path: &str| send(&format!("GET /v1{path}"), json!({})).json(200);
    assert_eq!(
        send("POST /v1/runs", json!({"profile": "shop"})).json(200)["started_by"],
        "agent"
    );
    assert_eq!(
        send("POST /v1/runs", json!({})).error(429, "RATE_LIMITED")["details"]["limit"],
        "runs"
    );
    wait_until("the run's end", || {
        get("/runs/run-1")["status"] == "succeeded"
    });

    let decided = send(
        "POST /v1/runs/run-1/steps/2/decision",
        json!({"option": 2, "rank": 2}),
    )
    .json(200);
    assert_eq!(
        rows(&json!([decided["step"]["decision"]]), &["value", "by"]),
        ["major_upgrade agent"]
    );
    send(
        "POST /v1/runs/run-1/steps/1/status",
        json!({"state": "in_progress"}),
    )
    .json(200);
    assert_eq!(
        send(
            "POST /v1/runs/run-1/steps/1/status",
            json!({"state": "merged"})
        )
        .error(429, "RATE_LIMITED")["details"]["limit"],
        "writes"
    );
    for (path, pointer, expected) in [
        ("/portfolio/summary", "/totals/kev", json!(1)),
        (
            "/portfolio/start-here?limit=1",
            "/steps/0/package",
            json!("exploited"),
        ),
        (
            "/portfolio/service?service=api",
            "/totals/findings",
            json!(2),
        ),
        (
            "/portfolio/advisory?id=GHSA-major",
            "/service_count",
            json!(2),
        ),
        (
            "/portfolio/package?package=pkg%3Anpm%2Fcalm",
            "/found",
            json!(true),
        ),
        (
            "/portfolio/advisories?severity=low,critical",
            "/total",
            json!(2),
        ),
        ("/portfolio/next", "/steps/0/rank", json!(2)),
        ("/portfolio/resolve?query=we", "/services/0", json!("web")),
        ("/portfolio/changes", "/changes", json!([])),
        ("/portfolio/trend", "/points/0/run_id", json!("run-1")),
        ("/profiles", "/profiles/0/latest_run_id", json!("run-1")),
        ("/profiles/shop", "/services/1/name", json!("api")),
        ("/runs", "/runs/0/run_id", json!("run-1")),
        ("/runs/latest?profile=shop", "/run_id", json!("run-1")),
        ("/events", "/events/2/by", json!("agent")),
        ("/runs/latest/plan", "/total_steps", json!(2)),
        ("/runs/run-1/steps", "/total_steps", json!(2)),
        ("/runs/run-1/steps/2", "/step/decision/option", json!(2)),
        (
            "/runs/run-1/sketch?rank=2&sketch_mode=commands",
            "/sketches/0/edits/0/commands/0",
            json!("npm install split@2.0.0"),
        ),
        ("/runs/run-1/logs", "/lines/0/level", json!("info")),
        (
            "/runs/run-1/artifacts/findings.sarif",
            "/media_type",
            json!("application/sarif+json"),
        ),
    ] {
        assert_eq!(get(path).pointer(pointer), Some(&expected), "{path}");
    }
    send("GET /v1/runs/run-9", json!({})).error(404, "NOT_FOUND");
    assert_eq!(
        send("DELETE /v1/runs", json!({})).headers["allow"],
        "GET, POST"
    );
    let reader = setup.key("reader", &["--scopes=findings:read"]);
    team.send(Ask::new("GET /v1/runs/run-1/plan").key(&reader))
        .error(403, "MISSING_SCOPE");
}

#[test]
fn a_large_artifact_has_a_url_that_needs_no_key_and_ends_with_the_key() {
    let setup = size::large();
    let key = setup.key("agent", &["--scopes=artifacts:download"]);
    let team = setup.serve(&[]);
    let artifact = team
        .call(
            &key,
            "download_artifact",
            &json!({"run_id": "latest", "path": "report.html"}),
        )
        .payload();
    let path = text(&artifact["url"])
        .strip_prefix(&format!("http://{}", team.address))
        .unwrap();
    let expires_at: jiff::Timestamp = text(&artifact["expires_at"]).parse().unwrap();
    let seconds_left = expires_at.as_second() - jiff::Timestamp::now().as_second();
    assert!((180..=300).contains(&seconds_left));
    let page = team.send(Ask::new(&format!("GET {path}")));
    assert_eq!(
        (page.status, &artifact["size_bytes"]),
        (200, &json!(page.body.len()))
    );
    assert_mentions(&page.headers["content-security-policy"], "sandbox");
    team.send(Ask::new("GET /v1/downloads/guess/report.html"))
        .error(404, "NOT_FOUND");
    setup.run_to(0, &["keys", "revoke", "agent"]);
    team.send(Ask::new(&format!("GET {path}")))
        .error(401, "UNAUTHORIZED");
}
