//! Health, metrics, limits on clients, and shutdown.

use super::*;

fn health() -> Ask {
    Ask::new("GET /healthz")
}

#[test]
fn health_needs_no_key_and_metrics_name_keys_only_to_their_scope() {
    let (_nvd, setup, team, key) = team();
    assert_eq!(
        team.send(health().header("Host", "balancer.example"))
            .json(200),
        json!({"status": "ok"})
    );
    team.send(Ask::new("GET /metrics"))
        .error(401, "UNAUTHORIZED");
    [1, 1, 9]
        .into_iter()
        .for_each(|number| _ = team.send(summary(number).key(&key)));
    team.rest(&key, "made_up", &json!({}));
    let [general, full] = [key, setup.key("scraper", &["--scopes=metrics:read"])]
        .map(|key| team.send(Ask::new("GET /metrics").key(&key)).body);
    for line in [
        r#"nvd_mcp_tool_calls_total{outcome="ok",tool="nvd_get_cve_summary",via="rest"} 2"#,
        r#"nvd_mcp_tool_calls_total{outcome="UNKNOWN_TOOL",tool="unknown",via="rest"} 1"#,
        r#"nvd_mcp_tool_call_seconds_count{tool="nvd_get_cve_summary"} 3"#,
        r#"nvd_mcp_http_requests_total{route="metrics",status="401"} 1"#,
        r#"nvd_mcp_mirror_age_seconds{source="cves"} inf"#,
    ] {
        assert_mentions(&general, &format!("\n{line}\n"));
    }
    assert!(!general.contains("first") && !general.contains("made_up"));
    assert_mentions(full, "\nnvd_mcp_key_calls_total{key=\"first\"} 4\n");
}

#[test]
fn a_body_or_head_over_the_limit_is_refused() {
    let (_nvd, _setup, team, key) =
        team_with(|setup| setup.set("HTTP_MAX_BODY_BYTES", "1024"), &[]);
    let status = || Ask::new("POST /v1/tools/nvd_status").key(&key);
    team.send(status().body(" ".repeat(1024))).json(200);
    team.send(status().header("Content-Length", "1025"))
        .error(413, "BODY_TOO_LARGE");
    let mut chunked = team.connect();
    let head = format!(
        "POST /v1/mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\nTransfer-Encoding: chunked"
    );
    chunked.write(format!("{head}\r\n\r\n401\r\n{}", " ".repeat(1025)).as_bytes());
    chunked.read().error(413, "BODY_TOO_LARGE");
    let mut endless = team.connect();
    endless.write(
        &format!("GET /healthz HTTP/1.1\r\nCookie: {}", "x".repeat(1 << 16)).as_bytes()[..1 << 16],
    );
    assert_eq!(endless.read().status, 431);
}

#[test]
fn slow_clients_are_dropped_but_a_slow_call_is_not() {
    let (nvd, _setup, team, key) = team_with(|setup| setup.set("HTTP_READ_TIMEOUT_MS", "300"), &[]);
    nvd.fail_next([Fault::Hold]);
    let mut patient = team.connect().begin(&summary(1).key(&key));
    let (silent, mut halfway) = (team.connect(), team.connect());
    halfway.write(b"POST /v1/mcp HTTP/1.1\r\nHost: local");
    team.send(summary(1).key(&key).header("Content-Length", "500"))
        .error(408, "BODY_TIMEOUT");
    [silent, halfway]
        .into_iter()
        .for_each(Connection::wait_for_close);
    // More answers than a socket holds.
    let mut deaf = team.connect();
    deaf.write(
        &Ask::new("GET /v1/openapi.json")
            .key(&key)
            .bytes("localhost")
            .repeat(200),
    );
    wait_until("only two connections", || {
        team.send(Ask::new("GET /metrics").key(&key))
            .body
            .contains("\nnvd_mcp_http_connections 2\n")
    });
    nvd.release();
    patient.read().json(200);
}

#[cfg(unix)]
#[test]
fn a_shutdown_finishes_calls_or_cancels_them_and_keeps_their_activity() {
    for (grace, outcome) in [("100000", "ok"), ("0", "REQUEST_CANCELLED")] {
        let (nvd, setup, mut team, key) = team_with(
            |setup| {
                setup
                    .set("HTTP_SHUTDOWN_GRACE_MS", grace)
                    .set("HTTP_READ_TIMEOUT_MS", "600000")
            },
            &[],
        );
        nvd.fail_next([Fault::Hold]);
        let (idle, mut busy) = (team.connect(), team.connect().begin(&summary(1).key(&key)));
        nvd.wait_for(1);
        terminate(&team);
        idle.wait_for_close();
        if outcome == "ok" {
            assert!(std::net::TcpStream::connect(&team.address).is_err());
            nvd.release();
        }
        assert_eq!(busy.read().status, if outcome == "ok" { 200 } else { 503 });
        assert!(team.process.exit_status().success());
        assert_eq!(column(&activity(&setup, "first", 0), "outcome"), [outcome]);
    }
}
