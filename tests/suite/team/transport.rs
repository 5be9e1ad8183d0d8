//! MCP over HTTP.

use super::*;
use crate::protocol::without_ages;

const VERSION: &str = "MCP-Protocol-Version";

fn ping() -> Ask {
    Ask::mcp("ping", json!({}))
}

#[test]
fn all_five_protocol_versions_get_json_and_no_session() {
    let (_nvd, _setup, team, key) = team();
    let call = json!({"name": "nvd_get_cve_summary", "arguments": {"cveId": id(1)}, "_meta": {"progressToken": 1}});
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let hello = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "suite", "version": "1"}});
        let answer = team.mcp(&key, "initialize", hello);
        assert_eq!(answer.json(200)["result"]["protocolVersion"], version);
        assert!(!answer.headers.contains_key("mcp-session-id"));
        let answer = team.send(
            Ask::mcp("tools/call", call.clone())
                .key(&key)
                .header(VERSION, version),
        );
        assert_eq!(
            answer.json(200)["result"]["structuredContent"]["data"]["id"],
            id(1)
        );
    }
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let newest = Ask::mcp("tools/call", with(&call, json!({"_meta": meta})))
        .key(&key)
        .header(VERSION, "2026-07-28")
        .header("Mcp-Method", "tools/call");
    let result = team
        .send(newest.clone().header("Mcp-Name", "nvd_get_cve_summary"))
        .json(200)["result"]
        .take();
    assert_eq!(
        (
            &result["resultType"],
            &result["structuredContent"]["data"]["id"]
        ),
        (&json!("complete"), &json!(id(1)))
    );
    assert_eq!(
        team.send(newest.header("Mcp-Name", "nvd_status")).json(400)["error"]["code"],
        -32020
    );
}

#[test]
fn a_plain_call_gets_the_reply_that_rmcp_gives() {
    let (_nvd, setup, team, key) = team_with(|setup| setup.set("NVD_MCP_TOOLSETS", "nvd"), &[]);
    let narrow = setup.key("narrow", &["--scopes", "metrics:read"]);
    let summary = |cve: &str| json!({"name": "nvd_get_cve_summary", "arguments": {"cveId": cve}});
    team.mcp(&key, "tools/call", summary(&id(1)));
    for (key, call, expected) in [
        (&key, summary(&id(1)), r#""isError":false"#),
        (&key, summary("\"log4j\"\n"), r#""isError":true"#),
        (
            &key,
            json!({"name": "nvd_get_cve_summary"}),
            r#""isError":true"#,
        ),
        (&key, json!({"name": "nvd_get_cv"}), "-32602"),
        (
            &key,
            json!({"name": "nvd_count_cves"}),
            "is in the toolset triage",
        ),
        (&narrow, summary(&id(1)), "missing scope"),
    ] {
        let plain = Ask::mcp("tools/call", call)
            .key(key)
            .header(VERSION, "2025-11-25");
        let [direct, by_rmcp] =
            [plain.clone(), plain.header("Mcp-Method", "tools/call")].map(|ask| {
                let answer = team.send(ask);
                (
                    answer.status,
                    answer.headers["content-type"].clone(),
                    without_ages(&answer.body),
                )
            });
        assert!(direct.2.contains(expected), "{direct:?}");
        assert_eq!(direct, by_rmcp);
    }
    let call = |params| Ask::mcp("tools/call", params).key(&key);
    let newest = json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}});
    for against_the_rules in [
        call(summary(&id(1))).header(VERSION, "2026-07-28"),
        call(summary(&id(1)))
            .header(VERSION, "2025-11-25")
            .header("mcp-protocol-version", "2025-06-18"),
        call(with(&summary(&id(1)), newest)).header(VERSION, "2025-11-25"),
    ] {
        assert_eq!(
            team.send(against_the_rules).json(400)["error"]["code"],
            -32020
        );
    }
}

#[test]
fn the_shortcut_rmcp_and_rest_share_one_daily_limit_and_one_activity() {
    let (_nvd, setup, team, _) = team();
    let key = setup.key("limited", &["--reads-per-day", "3"]);
    let call = json!({"name": "nvd_get_cve_summary", "arguments": {"cveId": id(1)}});
    let through_shortcut = Ask::mcp("tools/call", call).header(VERSION, "2025-11-25");
    let through_rmcp = through_shortcut.clone().header("Mcp-Method", "tools/call");
    let ways = [through_shortcut, through_rmcp, summary(1)];
    for expected in [id(1), "RATE_LIMITED".to_owned()] {
        for ask in &ways {
            assert_mentions(team.send(ask.clone().key(&key)).body, &expected);
        }
    }
    let recorded = Value::from(activity(&setup, "limited", 6));
    assert_eq!(
        rows(&recorded, &["via", "outcome"]),
        [
            "mcp ok",
            "mcp ok",
            "rest ok",
            "mcp RATE_LIMITED",
            "mcp RATE_LIMITED",
            "rest RATE_LIMITED"
        ]
    );
}

#[test]
fn each_bad_message_gets_its_status_and_a_json_rpc_error() {
    let (_nvd, _setup, team, key) = team();
    for (request, status, code) in [
        (ping().body("{\"jsonrpc\":"), 400, -32700),
        (ping().body(""), 400, -32700),
        (ping().body(*b"\xff{}"), 400, -32700),
        (
            ping()
                .body(r#"[{"jsonrpc":"2.0","id":1,"method":"ping"}]"#)
                .header(VERSION, "2025-06-18"),
            400,
            -32600,
        ),
        (
            ping().body(r#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#),
            400,
            -32600,
        ),
        (ping().header(VERSION, "1999-01-01"), 400, -32022),
        (ping().header("Content-Type", "text/plain"), 415, -32600),
        (ping().header("Accept", "text/html"), 406, -32600),
        (Ask::mcp("no/such", json!({})), 200, -32601),
        (
            Ask::mcp("tools/call", json!({"name": "nvd_get_cv"})),
            200,
            -32602,
        ),
        (Ask::mcp("tools/call", json!({})), 200, -32602),
    ] {
        team.send(request.clone()).error(401, "UNAUTHORIZED");
        assert_eq!(
            team.send(request.key(&key)).json(status)["error"]["code"],
            code
        );
    }
    let invalid = team.call(&key, "nvd_get_cve", &json!({"cveId": "log4j"}));
    assert_eq!(
        (
            &invalid.json(200)["result"]["isError"],
            &invalid.payload()["code"]
        ),
        (&json!(true), &json!("INVALID_INPUT"))
    );
}

#[test]
fn a_notification_is_accepted_and_only_post_is_allowed() {
    let (_nvd, _setup, team, key) = team();
    let answer = team.send(
        ping()
            .key(&key)
            .body(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#),
    );
    assert_eq!((answer.status, &*answer.body), (202, ""));
    for method in ["GET", "DELETE", "OPTIONS"] {
        let answer = team.send(Ask::new(&format!("{method} /v1/mcp")).key(&key));
        assert_eq!((answer.status, &*answer.headers["allow"]), (405, "POST"));
    }
}

#[test]
fn headers_and_arguments_are_taken_as_clients_send_them() {
    let (_nvd, _setup, team, key) = team();
    for (name, value) in [
        ("Accept", "application/json"),
        ("Accept", "*/*"),
        ("Content-Type", "Application/JSON; charset=utf-8"),
        ("Authorization", &format!("bearer  {key} ")),
        ("Host", "LocalHost:1"),
        ("Host", "[::1]:1"),
        ("Origin", &format!("http://{}", team.address)),
    ] {
        assert_eq!(
            team.send(ping().key(&key).header(name, value)).json(200)["result"],
            json!({}),
            "{name}"
        );
    }
    let as_text = json!(json!({"cveId": id(1)}).to_string());
    assert_eq!(
        team.call(&key, "nvd_get_cve", &as_text).payload()["data"]["id"],
        id(1)
    );
    assert_mentions(
        team.mcp("${NVD_MCP_KEY}", "ping", json!({}))
            .error(401, "UNAUTHORIZED"),
        "expands",
    );
}

#[test]
fn a_foreign_host_or_origin_is_refused_on_every_route() {
    let setup = Setup::new("http://127.0.0.1:1");
    let key = setup.key("page", &[]);
    let team = setup.serve(&[
        "--allow-host=NVD.example.org:443",
        "--allow-origin=https://app.example.org/",
    ]);
    for request in [
        ping(),
        Ask::rest("nvd_status", &json!({})),
        Ask::new("GET /metrics"),
        Ask::new("GET /v1/openapi.json"),
    ] {
        let request = request.key(&key);
        for (name, value) in [
            ("Host", "other.example"),
            ("Host", "localhost.other.example"),
            ("Host", "other.example@localhost"),
            ("Host", "192.0.2.1"),
            ("Host", ""),
            ("Origin", "https://other.example"),
            ("Origin", "https://app.example.org.other.example"),
            ("Origin", "http://app.example.org"),
            ("Origin", "http://127.0.0.1:1"),
            ("Origin", "null"),
        ] {
            let answer = team.send(request.clone().header(name, value));
            answer.error(403, "FORBIDDEN");
            assert!(!answer.headers.contains_key("access-control-allow-origin"));
        }
        let allowed = team.send(
            request
                .header("Host", "nvd.example.org")
                .header("Origin", "https://app.example.org"),
        );
        assert_eq!(
            (
                allowed.status,
                &*allowed.headers["access-control-allow-origin"]
            ),
            (200, "https://app.example.org")
        );
    }
    let asked =
        Ask::new("OPTIONS /v1/mcp").header("Access-Control-Request-Headers", "authorization");
    let preflight = team.send(asked.header("Origin", "https://app.example.org"));
    assert_eq!(
        (
            preflight.status,
            &*preflight.headers["access-control-allow-headers"]
        ),
        (204, "authorization")
    );
    for flag in [
        "--allow-origin=*",
        "--allow-origin=https://*.example.org",
        "--allow-host=*",
    ] {
        assert_mentions(
            setup.run_to(2, &["serve", "--listen=0", flag]),
            "no wildcards",
        );
    }
}

#[test]
fn no_auth_is_only_for_loopback_and_is_never_the_default() {
    let setup = Setup::new("http://127.0.0.1:1");
    for address in ["0.0.0.0:0", "[::]:0", "192.0.2.1:80"] {
        assert_mentions(
            setup.run_to(2, &["serve", "--no-auth", "--listen", address]),
            "only for a loopback address",
        );
    }
    assert_mentions(
        setup.run_to(2, &["serve", "--no-auth", "--allow-host=nvd.example.org"]),
        "cannot be used with",
    );
    let open = setup.serve(&["--no-auth"]);
    assert_eq!(
        [ping(), ping().header("Host", "other.example")].map(|request| open.send(request).status),
        [200, 403]
    );
    let team = setup.serve(&[]);
    team.send(ping()).error(401, "UNAUTHORIZED");
    assert_mentions(team.process.log(), "has no active key");
    assert_mentions(
        setup.run_to(1, &["serve", "--listen", &team.address]),
        "Cannot listen",
    );
}
