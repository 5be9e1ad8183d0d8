//! The REST routes.

use super::*;

#[test]
fn a_failure_never_has_the_status_of_a_success_or_of_a_missing_cve() {
    let (nvd, setup, team, key) = team_with(|setup| setup.set("NVD_MAX_RETRIES", "0"), &[]);
    let send = |request: Ask| team.send(request.key(&key));
    send(summary(9)).error(404, "CVE_NOT_FOUND");
    send(Ask::rest("nvd_get_cve", &json!({"cveId": 7}))).error(400, "INVALID_INPUT");
    assert_mentions(
        send(Ask::rest("nvd_get_cvee", &json!({}))).error(404, "UNKNOWN_TOOL"),
        "Did you mean",
    );
    send(Ask::new("GET /v2/tools")).error(404, "UNKNOWN_ROUTE");
    send(Ask::new("GET /v1/tools/nvd_status")).error(405, "METHOD_NOT_ALLOWED");
    nvd.fail_next([
        Fault::status(503, "down"),
        Fault::header(429, "Retry-After", "90"),
    ]);
    send(summary(1)).error(502, "UPSTREAM_UNAVAILABLE");
    let throttled = send(summary(1));
    assert_eq!(
        throttled.error(429, "UPSTREAM_RATE_LIMITED")["retryAfterSeconds"].to_string(),
        throttled.headers["retry-after"]
    );
    setup
        .serve(&["--offline"])
        .send(summary(1).key(&key))
        .error(409, "NOT_AVAILABLE_OFFLINE");
}

#[test]
fn a_body_is_read_as_people_save_it() {
    let (_nvd, _setup, team, key) = team();
    let send = |body: Vec<u8>| team.send(summary(1).key(&key).body(body));
    let json = format!("\u{feff}{{\r\n\"cveId\": \"{}\"}}\r\n", id(2));
    for body in [
        json.clone().into_bytes(),
        json.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        assert_eq!(send(body).json(200)["data"]["id"], id(2));
    }
    for body in ["[]", "cveId=CVE-2024-0001", "{"] {
        assert_mentions(
            send(body.into()).error(400, "INVALID_INPUT"),
            "one JSON object",
        );
    }
    team.send(Ask::new("POST /v1/tools/nvd_status").key(&key))
        .json(200);
}

#[test]
fn the_openapi_document_has_each_offered_tool_with_its_schemas() {
    let (_nvd, _setup, team, key) = team_with(|setup| setup, &["--toolsets=nvd"]);
    team.send(Ask::new("GET /v1/openapi.json"))
        .error(401, "UNAUTHORIZED");
    let document = team
        .send(Ask::new("GET /v1/openapi.json").key(&key))
        .json(200);
    let listing = team.mcp(&key, "tools/list", json!({})).json(200);
    let (of_tools, others): (Vec<_>, Vec<_>) = (document["paths"].as_object().unwrap().keys())
        .partition(|path| path.starts_with("/v1/tools/"));
    assert_eq!(of_tools.len(), 10);
    assert_eq!(others, ["/v1/profiles/{profile}/services/{service}"]);
    for tool in list(&listing["result"]["tools"]) {
        let operation = &document["paths"][format!("/v1/tools/{}", text(&tool["name"]))]["post"];
        // Only the list of tools leaves out the descriptions that an earlier tool has.
        let schema = &operation["requestBody"]["content"]["application/json"]["schema"];
        let params = schema["properties"].as_object().unwrap();
        let listed = tool["inputSchema"]["properties"].as_object().unwrap();
        assert!(params.keys().eq(listed.keys()), "{schema}");
        assert!(
            params
                .values()
                .all(|param| param["description"].is_string())
        );
        assert_eq!(schema["required"], tool["inputSchema"]["required"]);
        assert_eq!(
            operation["responses"]["200"]["content"]["application/json"]["schema"],
            tool["outputSchema"]
        );
        assert_eq!(operation["security"], json!([{"key": ["nvd:read"]}]));
    }
    assert_mentions(
        team.rest(&key, "nvd_status", &json!({}))
            .error(404, "UNKNOWN_TOOL"),
        "toolset triage",
    );
}

#[test]
fn no_argument_is_dropped_or_changed_silently() {
    let (_nvd, _setup, team, key) = team();
    let send = |target: &str, body: &str| {
        team.send(
            Ask::new(&format!("POST /v1/tools/{target}"))
                .key(&key)
                .body(body),
        )
    };
    assert_eq!(
        send(&format!("nvd_get_cve?cveId={}", id(2)), "").json(200)["data"]["id"],
        id(2)
    );
    assert_mentions(
        send("nvd_search_cves?keyword=a", r#"{"keyword": "b"}"#).error(400, "INVALID_INPUT"),
        "twice",
    );
    assert_mentions(
        send(
            "nvd_check_product",
            r#"{"product": "widget", "version": 5.10}"#,
        )
        .error(400, "INVALID_INPUT"),
        "in quotes",
    );
}
