//! MCP on stdio, from clients that behave and clients that do not.

use serde_json::{Value, json};

use crate::support::*;

fn modern(params: Value) -> Value {
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    with(&params, json!({"_meta": meta}))
}

#[test]
fn every_version_with_a_handshake_is_spoken() {
    let nvd = Mock::start(cves(1));
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut server = Setup::new(&nvd.url).spawn();
        let result = server.initialize(version)["result"].clone();
        assert_eq!(
            (text(&result["protocolVersion"]), &result["capabilities"]),
            (
                version,
                &json!({"tools": {"listChanged": true}, "prompts": {}, "resources": {}})
            )
        );
        assert_eq!(
            result["serverInfo"],
            json!({"name": "nist-nvd-mcp-server", "version": "0.1.0"})
        );
        server.summary(&id(1)).ok();
        assert_eq!(server.stop(), [] as [String; 0]);
        for line in server.log().lines() {
            let entry: Value = serde_json::from_str(line).unwrap();
            assert!(
                ["time", "level", "event"]
                    .iter()
                    .all(|key| entry[key].is_string()),
                "{line}"
            );
        }
    }
}

#[test]
fn the_2026_version_needs_no_handshake_and_may_still_make_one() {
    let nvd = Mock::start(cves(1));
    for falls_back in [false, true] {
        let mut server = Setup::new(&nvd.url).spawn();
        assert_mentions(
            &server.request("server/discover", modern(json!({})))["result"]["supportedVersions"],
            "2026-07-28",
        );
        let call = json!({"name": "nvd_get_cve_summary", "arguments": {"cveId": id(1)}});
        let params = if falls_back {
            (server.initialize("2025-11-25"), call).1
        } else {
            modern(call)
        };
        let result = server.request("tools/call", params)["result"].clone();
        assert_eq!(
            (
                &result["structuredContent"]["data"]["id"],
                result.get("resultType").is_none()
            ),
            (&json!(id(1)), falls_back)
        );
    }
}

#[test]
fn each_bad_line_gets_its_error_and_the_server_goes_on() {
    let call = |params: &str| {
        format!(r#"{{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{params}}}"#)
            .into_bytes()
    };
    let nested = format!(
        r#"{{"name":"nvd_search_cves","arguments":{{"keyword":{}{}}}}}"#,
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    let huge = format!(
        r#"{{"name":"nvd_search_cves","arguments":{{"keyword":"{}"}}}}"#,
        "x".repeat(5 << 20)
    );
    let cases: Vec<(Vec<u8>, i64, Value)> = vec![
        (b"{not json".into(), -32700, Value::Null),
        (b"\"\xff\xfe\"".into(), -32700, Value::Null),
        ("[".repeat(100_000).into(), -32700, Value::Null),
        (b"42".into(), -32600, Value::Null),
        (b"[]".into(), -32600, Value::Null),
        (
            br#"[{"jsonrpc":"2.0","id":1,"method":"ping"}]"#.into(),
            -32600,
            Value::Null,
        ),
        (
            br#"{"jsonrpc":"1.0","id":"x","method":"ping"}"#.into(),
            -32600,
            json!("x"),
        ),
        (br#"{"jsonrpc":"2.0","id":"x"}"#.into(), -32600, json!("x")),
        (
            br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#.into(),
            -32600,
            Value::Null,
        ),
        (
            br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#.into(),
            -32600,
            Value::Null,
        ),
        (call(&nested), -32600, json!("x")),
        (call(&huge), -32600, json!("x")),
        (call("{}"), -32602, json!("x")),
        (
            call(r#"{"name":"nvd_get_cve","arguments":[1]}"#),
            -32602,
            json!("x"),
        ),
        (call(r#"{"name":"nvd_get_cev"}"#), -32602, json!("x")),
        (
            br#"{"jsonrpc":"2.0","id":"x","method":"initialize","params":{}}"#.into(),
            -32602,
            json!("x"),
        ),
    ];
    for is_initialized in [false, true] {
        let setup = Setup::new("http://127.0.0.1:1");
        let mut server = if is_initialized {
            setup.start()
        } else {
            setup.spawn()
        };
        for (line, code, id) in &cases {
            server.write_line(line);
            let reply = server.read();
            assert_eq!(
                (&reply["error"]["code"], reply.get("id")),
                (&json!(code), Some(id)),
                "{reply}"
            );
        }
        let mut server = if is_initialized {
            server
        } else {
            server.initialized()
        };
        assert_eq!(
            server.request("no/such", json!({}))["error"]["code"],
            -32601
        );
        assert_eq!(server.stop(), [] as [String; 0]);
    }
}

#[test]
fn what_needs_no_answer_gets_none_and_odd_spellings_pass() {
    let nvd = Mock::start(cves(1));
    let mut server = Setup::new(&nvd.url).spawn();
    for line in [
        "",
        "  \r",
        r#"{"jsonrpc":"2.0","id":9,"result":{}}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/unknown","params":7}"#,
    ] {
        server.write_line(line);
    }
    server.initialize("2025-06-18");
    server.write_line(
        "\u{feff}{\"jsonrpc\":\"2.0\",\"id\":77,\"method\":\"ping\",\"params\":null}\r",
    );
    assert_eq!(server.reply_to(77)["result"], json!({}));
    server.call("nvd_search_cves", Value::Null).ok();
    server
        .call("nvd_get_cve", json!({"cveId": id(1)}).to_string().into())
        .ok();
    assert_eq!((server.stop(), server.others.len()), (Vec::new(), 0));
}

fn with_a_call_in_flight() -> (Mock, Server, u64) {
    let nvd = Mock::start(cves(1));
    nvd.fail_next([Fault::Hold]);
    let mut server = Setup::new(&nvd.url).start();
    let call = server.begin("nvd_get_cve", json!({"cveId": id(1)}));
    nvd.wait_for(1);
    (nvd, server, call)
}

#[test]
fn an_id_that_is_in_use_is_refused_without_losing_the_first_answer() {
    let (nvd, mut server, call) = with_a_call_in_flight();
    server.write_line(json!({"jsonrpc": "2.0", "id": call, "method": "ping"}).to_string());
    assert_eq!(server.read()["error"]["code"], -32600);
    nvd.release();
    server.finish(call).ok();
}

#[test]
fn calls_in_flight_are_answered_long_after_the_end_of_input() {
    let (nvd, mut server, call) = with_a_call_in_flight();
    server.close_input();
    // rmcp alone would give up after 5 s.
    std::thread::sleep(std::time::Duration::from_secs(6));
    nvd.release();
    server.finish(call).ok();
    assert!(server.exit_status().success());
}

#[test]
fn the_end_of_input_before_a_handshake_is_a_clean_exit() {
    let output = Setup::new("http://127.0.0.1:1").run(&[]);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(0), 0));
}

#[cfg(unix)]
#[test]
fn a_signal_answers_what_was_accepted_and_exits_cleanly() {
    for signal in ["TERM", "INT"] {
        let (_nvd, mut busy, call) = with_a_call_in_flight();
        let mut idle = Setup::new("http://127.0.0.1:1").spawn();
        idle.sync();
        for server in [&mut busy, &mut idle] {
            std::process::Command::new("sh")
                .args(["-c", &format!("kill -{signal} {}", server.child.id())])
                .status()
                .unwrap();
            assert_eq!(server.exit_status().code(), Some(0));
        }
        busy.finish(call).error("REQUEST_CANCELLED");
    }
}

#[test]
fn a_closed_stdout_is_a_clean_exit() {
    use std::{io::Write, process::Stdio};

    let setup = Setup::new("http://127.0.0.1:1");
    let mut child = setup
        .command(Setup::binary())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    (child.stdout, child.stderr) = (None, None);
    // Again and again: a process that another test is starting can hold the pipe open for a moment.
    wait_until("the exit", || {
        let _ = child
            .stdin
            .as_ref()
            .unwrap()
            .write_all(b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n");
        child.try_wait().unwrap().is_some()
    });
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[cfg(debug_assertions)]
#[test]
fn a_panic_fails_its_own_call_only() {
    let nvd = Mock::start(cves(1));
    let setup = Setup::new(&nvd.url).set("NVD_MCP_PANIC_IN", "nvd_get_cve");
    let mut server = Server::spawn(setup.command(env!("CARGO_BIN_EXE_nvd-mcp"))).initialized();
    assert!(
        !server
            .call("nvd_get_cve", json!({"cveId": id(1)}))
            .error("INTERNAL_ERROR")
            .to_string()
            .contains(".rs")
    );
    server.summary(&id(1)).ok();
    server.stop();
    assert_mentions(server.log(), r#""event":"panic""#);
}

#[test]
fn a_flood_of_calls_is_answered_in_full() {
    let nvd = Mock::start(cves(1));
    let mut server = Setup::new(&nvd.url).start();
    let calls: Vec<_> = (0..2000)
        .map(|_| server.begin("nvd_get_cve_summary", json!({"cveId": id(1)})))
        .collect();
    let mut answered: Vec<_> = server
        .stop()
        .iter()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|reply| reply["result"]["isError"] == false)
        .map(|reply| reply["id"].as_u64().unwrap())
        .collect();
    answered.sort();
    assert_eq!(answered, calls);
}

/// The first call of a session goes through rmcp, and later ones are answered where they are read.
#[test]
fn a_repeated_lookup_has_the_first_ones_form_under_every_version_from_cache_and_mirror() {
    let nvd = Mock::start(vec![described(1, "A \"quoted\"\n\u{2028} flaw.")]);
    let (cached, mirrored) = (Setup::new(&nvd.url), Setup::offline());
    cached.start().summary(&id(1)).ok();
    import(&mirrored, 0, "records", json_lines(&cves(1)));
    for (setup, version) in [&cached, &mirrored].into_iter().flat_map(|setup| {
        ["2024-11-05", "2025-11-25", "2026-07-28"].map(|version| (setup, version))
    }) {
        let (mut server, mut call) = (
            setup.spawn(),
            json!({"name": "nvd_get_cve_summary", "arguments": {"cveId": id(1)}}),
        );
        let meta = |version| json!({"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}});
        if version == "2026-07-28" {
            call["_meta"] = meta(version);
        } else {
            server.initialize(version);
        }
        let [first, second] = [(); 2].map(|()| {
            let mut result = server.request("tools/call", call.clone())["result"].take();
            assert_eq!(
                serde_json::from_str::<Value>(text(&result["content"][0]["text"].take())).unwrap(),
                result["structuredContent"]
            );
            result["structuredContent"]["meta"]["ageSeconds"].take();
            result
        });
        assert_eq!(first, second, "{version}");
        call["_meta"] = meta("1999-01-01");
        assert_eq!(server.request("tools/call", call)["error"]["code"], -32022);
    }
    assert_eq!(nvd.count(), 1);
}

/// The first call of a session goes through rmcp, and the second is offered to the shortcut first.
#[test]
fn the_shortcut_gives_rmcps_reply_to_every_kind_of_call() {
    let mut setup = Setup::offline();
    import(&setup, 0, "records", json_lines(&cves(1)));
    for (toolsets, tool, cve_id, expected) in [
        ("nvd", "nvd_get_cve", id(1), r#""isError":false"#),
        ("nvd", "nvd_get_cve", "log4j".to_owned(), "INVALID_INPUT"),
        ("nvd", "nvd_get_cve", id(2), r#""isError":true"#),
        ("nvd", "nvd_get_cv", id(1), "Unknown tool"),
        ("triage", "nvd_get_cve", id(1), "is in the toolset nvd"),
    ] {
        setup = setup.set("NVD_MCP_TOOLSETS", toolsets);
        let mut server = setup.start();
        let call = json!({"name": tool, "arguments": {"cveId": cve_id}});
        let through_rmcp = comparable(server.request("tools/call", call.clone()));
        let through_shortcut = comparable(server.request("tools/call", call));
        assert_mentions(&through_rmcp, expected);
        assert_eq!(through_shortcut, through_rmcp);
    }
}

/// Writes a reply without its id and its ages, which differ from one call to the next.
fn comparable(mut reply: Value) -> String {
    reply["id"].take();
    without_ages(&reply.to_string())
}

/// Removes each `ageSeconds` and its number from JSON, and from JSON inside its strings.
pub fn without_ages(json: &str) -> String {
    json.split("ageSeconds")
        .map(|rest| rest.trim_start_matches(|c: char| r#"\":0123456789"#.contains(c)))
        .collect()
}
