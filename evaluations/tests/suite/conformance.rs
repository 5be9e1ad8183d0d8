//! Each check, on a server with that one flaw.

use crate::support::*;

const CALLS: &str = "--call=calls.json";

fn flaw(on: &str, pointer: &str, value: Value) -> Value {
    json!({"on": on, "set": {pointer: value}})
}

fn tool_with(pointer: &str, value: Value) -> Value {
    flaw("tools/list", &format!("/result/tools/0/{pointer}"), value)
}

fn strictly(flaw: Value, target: &str, version: &str) -> Value {
    let home = Home::with(flaw);
    home.write("calls.json", json!({"add": {"number": 1}}));
    home.report(&[target, "--strict", CALLS, version])
}

/// A failure takes 15 points from its category and a warning 7, so `score` is 100 less that times the category's weight.
#[track_caller]
fn assert_finds(report: &Value, id: &str, score: f64) {
    assert_eq!(
        each(&report["conformance"]["violations"], "checkId"),
        [id],
        "{report:#}"
    );
    assert_eq!(report["conformance"]["score"].as_f64(), Some(score), "{id}");
}

#[track_caller]
fn check<const N: usize>(cases: [(&str, f64, Value); N]) {
    cases.into_iter().for_each(|(id, score, flaw)| {
        assert_finds(&strictly(flaw, &stdio(), ONE_VERSION), id, score)
    });
}

#[test]
fn a_clean_server_scores_100_on_all_five_versions_over_every_transport() {
    let (json, stream) = (Web::mcp(Value::Null), Web::mcp(json!({"streams": true})));
    for (target, transport) in [
        (&stdio(), "stdio"),
        (&json.url, "http"),
        (&stream.url, "http"),
    ] {
        let report = strictly(Value::Null, target, "--fail-on-severity=low");
        let categories = [
            "initialization",
            "jsonrpc-base",
            "tools",
            "resources",
            "prompts",
            "transport",
        ];
        let breakdown = Value::from_iter(categories.map(|category| (category, 100)));
        assert_eq!(
            report["conformance"],
            json!({"score": 100, "breakdown": breakdown, "violations": []})
        );
        assert_eq!(
            report["security"],
            json!({"findings": [], "suppressed": []})
        );
        let blockers = json!({"critical": 0, "high": 0, "medium": 0, "low": 0});
        assert_eq!(
            report["summary"],
            json!({"pass": true, "exitCode": 0, "blockerCount": blockers})
        );
        let versions = json!([
            "2026-07-28",
            "2025-11-25",
            "2025-06-18",
            "2025-03-26",
            "2024-11-05"
        ]);
        assert_eq!(
            (
                &report["meta"]["protocolVersions"],
                &report["meta"]["transport"]
            ),
            (&versions, &json!(transport))
        );
        assert_eq!(
            (&report["schemaVersion"], &report["meta"]["target"]),
            (&json!("1.0"), &json!(target))
        );
    }
}

#[test]
fn faults_of_json_rpc_are_caught() {
    let before = |line: Value| json!({"on": "tools/list", "before": line});
    check([
        (
            "jsonrpc-version",
            97.0,
            flaw("ping", "/jsonrpc", json!("1.0")),
        ),
        (
            "notification-format",
            97.0,
            before(json!({"jsonrpc": "2.0", "method": "notifications/a", "params": 1})),
        ),
        ("reply-id", 97.0, flaw("initialize", "/id", json!("1"))),
        (
            "unasked-reply",
            97.0,
            before(json!({"jsonrpc": "2.0", "id": null, "result": {}})),
        ),
        (
            "unasked-reply",
            97.0,
            before(json!({"jsonrpc": "2.0", "id": 1, "result": {}})),
        ),
        (
            "notification-format",
            97.0,
            before(json!({"jsonrpc": "2.0", "method": "notifications/progress"})),
        ),
        (
            "notification-format",
            97.0,
            before(json!({"jsonrpc": "2.0", "id": null, "method": "ping"})),
        ),
        (
            "result-or-error",
            97.0,
            flaw("unknown method", "/result", json!({})),
        ),
        (
            "error-object",
            97.0,
            flaw("unknown method", "/error/message", Value::Null),
        ),
        ("stdout-noise", 98.5, before(json!("Listening"))),
    ]);
    let reserved = strictly(
        flaw("unknown method", "/error/code", json!(-32099)),
        &stdio(),
        ONE_VERSION,
    );
    assert_eq!(
        each(&reserved["conformance"]["violations"], "checkId"),
        ["reserved-error-code", "unknown-method"]
    );
    assert_eq!(reserved["conformance"]["score"], 98.6);
}

#[test]
fn faults_of_the_handshake_and_the_lists_are_caught() {
    let error = json!({"code": -32603, "message": "no"});
    check([
        (
            "handshake",
            0.0,
            json!({"on": "initialize", "set": {"/result": null, "/error": error}}),
        ),
        (
            "handshake-result",
            96.25,
            flaw("initialize", "/result/serverInfo", Value::Null),
        ),
        (
            "protocol-version",
            98.25,
            flaw("initialize", "/result/protocolVersion", json!("1.0")),
        ),
        ("ping", 98.25, json!({"on": "ping", "act": "ignore"})),
        (
            "tools-list",
            96.25,
            flaw("tools/list", "/result/nextCursor", json!("again")),
        ),
        (
            "resources-list",
            98.5,
            flaw("resources/list", "/result/resources", Value::Null),
        ),
        (
            "prompts-list",
            98.5,
            json!({"on": "prompts/list", "set": {"/result": null, "/error": error}}),
        ),
        (
            "resource-definition",
            98.5,
            flaw("resources/list", "/result/resources/0/name", Value::Null),
        ),
        (
            "resource-duplicate",
            99.3,
            flaw("resources/list", "/result/resources/0/uri", json!("a:two")),
        ),
        (
            "resource-uri",
            98.5,
            flaw("resources/list", "/result/resources/0/uri", json!("no uri")),
        ),
        (
            "prompt-definition",
            98.5,
            flaw(
                "prompts/list",
                "/result/prompts/0/arguments/0/name",
                json!(1),
            ),
        ),
        (
            "prompt-duplicate",
            99.3,
            flaw("prompts/list", "/result/prompts/0/name", json!("two")),
        ),
    ]);
}

#[test]
fn faults_of_tools_and_their_results_are_caught() {
    check([
        (
            "tool-definition",
            96.25,
            tool_with("inputSchema/type", json!("string")),
        ),
        (
            "tool-duplicate",
            98.25,
            flaw("tools/list", "/result/tools/1/name", json!("add")),
        ),
        (
            "tool-schema",
            96.25,
            tool_with("inputSchema/properties/number/type", json!("int")),
        ),
        (
            "tool-schema",
            96.25,
            flaw(
                "tools/list",
                "/result/tools/1/outputSchema/$ref",
                json!("#/$defs/lost"),
            ),
        ),
        (
            "tool-required",
            98.25,
            tool_with("inputSchema/required", json!(["other"])),
        ),
        (
            "tool-description",
            98.25,
            tool_with("description", Value::Null),
        ),
        ("call-skipped", 98.25, tool_with("annotations", Value::Null)),
        (
            "call-failed",
            98.25,
            flaw("tools/call", "/result/isError", json!(true)),
        ),
        (
            "call-result",
            96.25,
            flaw("tools/call", "/result/content/0/type", json!("words")),
        ),
        (
            "call-output",
            96.25,
            flaw("tools/call", "/result/structuredContent/sum", json!("2")),
        ),
        (
            "call-output",
            96.25,
            flaw("tools/call", "/result/structuredContent", Value::Null),
        ),
    ]);
}

#[test]
fn what_breaks_real_clients_is_reported() {
    let parameter = |schema: Value| tool_with("inputSchema/properties/number", schema);
    let tool = |name: String| json!({"name": name, "description": "a", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
    let many = (0..100)
        .map(|number| format!("add{number}"))
        .chain(["add".into()])
        .map(tool)
        .collect();
    check([
        (
            "client-schema",
            98.25,
            tool_with("inputSchema/oneOf", json!([{"required": ["number"]}])),
        ),
        (
            "client-schema",
            98.25,
            parameter(json!({"anyOf": [{"type": "integer"}, {"type": "null"}]})),
        ),
        ("client-schema", 98.25, parameter(json!({"$ref": "#"}))),
        (
            "client-schema",
            98.25,
            parameter(json!({"type": ["integer", "null"]})),
        ),
        ("client-schema", 98.25, parameter(json!({"type": "array"}))),
        (
            "client-schema",
            98.25,
            tool_with(
                "outputSchema/$schema",
                json!("http://json-schema.org/draft-07/schema#"),
            ),
        ),
        (
            "client-schema-size",
            98.25,
            parameter(json!({"type": "integer", "description": "a".repeat(5000)})),
        ),
        (
            "client-tool-name",
            98.25,
            flaw("tools/list", "/result/tools/1/name", json!("sums.store")),
        ),
        (
            "client-tool-count",
            98.25,
            flaw("tools/list", "/result/tools", many),
        ),
        (
            "client-text-size",
            98.25,
            flaw(
                "initialize",
                "/result/instructions",
                json!("a".repeat(2049)),
            ),
        ),
        (
            "client-result-size",
            98.25,
            flaw(
                "tools/call",
                "/result/content/0/text",
                json!("a".repeat(32_001)),
            ),
        ),
        (
            "client-result-text",
            98.25,
            flaw("tools/call", "/result/content", json!([])),
        ),
    ]);
    let report = strictly(
        json!({"on": "server/discover", "act": "die"}),
        &stdio(),
        "--no-history",
    );
    assert_finds(&report, "client-discovery", 98.25);
}

#[test]
fn faults_of_http_are_caught() {
    for (id, score, flaw) in [
        (
            "content-type",
            98.5,
            json!({"on": "tools/list", "headers": {"content-type": "text/html"}}),
        ),
        (
            "reply-status",
            98.5,
            json!({"on": "tools/list", "status": 500}),
        ),
        (
            "notification-status",
            99.3,
            json!({"on": "notifications/initialized", "status": 200}),
        ),
        ("origin-check", 99.3, json!({"servesAnyOrigin": true})),
    ] {
        assert_finds(
            &strictly(Value::Null, &Web::mcp(flaw).url, ONE_VERSION),
            id,
            score,
        );
    }
}

#[test]
fn bad_error_handling_costs_no_points_and_fails_only_a_strict_run() {
    for (id, flaw) in [
        (
            "malformed-json",
            json!({"on": "malformed JSON", "act": "ignore"}),
        ),
        (
            "unknown-method",
            flaw("unknown method", "/error/code", json!(-32603)),
        ),
        (
            "invalid-request",
            json!({"on": "invalid request", "act": "ignore"}),
        ),
        (
            "unknown-tool",
            json!({"on": "unknown tool", "set": {"/error": null, "/result": {"content": []}}}),
        ),
    ] {
        let report = strictly(flaw.clone(), &stdio(), ONE_VERSION);
        assert_finds(&report, id, 100.0);
        assert_eq!(report["summary"]["exitCode"], 1);
        Home::with(flaw).verify(0, &[&stdio(), ONE_VERSION]);
    }
}

#[test]
fn a_frame_is_held_to_the_version_that_it_was_sent_under() {
    for (flaw, id, score, version) in [
        (
            flaw("tools/list", "/result/ttlMs", Value::Null),
            "tools-list",
            96.25,
            "2026-07-28",
        ),
        (
            tool_with("title", json!(1)),
            "tool-definition",
            96.25,
            "2026-07-28",
        ),
    ] {
        let report = strictly(flaw.clone(), &stdio(), "--no-history");
        assert_finds(&report, id, score);
        assert_eq!(
            report["conformance"]["violations"][0]["specVersion"],
            version
        );
        assert_eq!(
            strictly(flaw, &stdio(), "--protocol-version=2025-03-26")["conformance"]["score"],
            100
        );
    }
}

#[test]
fn a_category_stops_at_zero_and_the_mode_decides_what_advice_costs() {
    let nameless = Home::with(flaw(
        "prompts/list",
        "/result/prompts",
        (0..7).map(|uri| json!({"uri": uri.to_string()})).collect(),
    ));
    assert_eq!(
        nameless.report(&[&stdio(), ONE_VERSION])["conformance"]["score"],
        90
    );
    let home = Home::with(
        json!({"on": "tools/list", "set": {"/result/tools/0/description": null, "/result/tools/0/name": "a.b"}}),
    );
    let scores = ["--lenient", "--no-history", "--strict"].map(|mode| {
        home.report(&[&stdio(), ONE_VERSION, mode])["conformance"]["breakdown"]["tools"].clone()
    });
    assert_eq!(scores, [100, 93, 86]);
}

#[test]
fn only_the_read_only_tools_of_the_file_are_called() {
    let home = Home::clean();
    home.verify(0, &[&stdio()]);
    assert!(!home.read("received.log").contains("tools/call"));
    home.write(
        "calls.json",
        json!({"add": [{"number": 41}, {"number": 42}], "store": {"number": 43}}),
    );
    assert_mentions(
        home.verify(0, &[&stdio(), CALLS]).stdout,
        "\"store\" was not made, as it is not marked read-only",
    );
    let sent = |number| {
        home.read("received.log")
            .matches(&format!("{{\"number\":{number}}}"))
            .count()
    };
    assert_eq!([41, 42, 43].map(sent), [1, 1, 0]);
}
