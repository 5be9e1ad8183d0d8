//! Instructions, prompts and resources.

use serde_json::{Value, json};

use crate::support::*;

fn prompt(server: &mut Server, name: &str, arguments: Value) -> Value {
    server.request("prompts/get", json!({"name": name, "arguments": arguments}))
}

#[test]
fn instructions_and_prompts_name_only_tools_that_are_offered() {
    let all = Setup::offline().spawn().initialize("2025-11-25");
    let instructions = text(&all["result"]["instructions"]);
    assert!(instructions.contains("nvd_check_product") && instructions.len() < 2048);
    let mut server = Setup::offline().set("NVD_MCP_TOOLSETS", "nvd").spawn();
    let fewer = server.initialize("2025-11-25")["result"]["instructions"].to_string();
    assert!(
        fewer.contains("nvd_search_cves")
            && !fewer.contains("nvd_check_product")
            && !fewer.contains("portfolio")
    );
    assert_eq!(
        server.request("prompts/list", json!({}))["result"]["prompts"],
        json!([])
    );
    assert_eq!(
        prompt(&mut server, "weekly_briefing", json!({}))["error"]["code"],
        -32602
    );
}

#[test]
fn a_prompt_has_its_checked_arguments_as_text_and_no_line_for_one_that_is_absent() {
    let mut server = Setup::offline().start();
    let listed = server.request("prompts/list", json!({}))["result"]["prompts"].take();
    assert_eq!(
        column(list(&listed), "name"),
        ["triage_cve", "check_product", "weekly_briefing"]
    );
    assert_eq!(
        rows(&listed[1]["arguments"], &["name", "required"]),
        ["product true", "version false", "platform false"]
    );
    let mut said = |name, arguments| {
        text(&prompt(&mut server, name, arguments)["result"]["messages"][0]["content"]["text"])
            .to_owned()
    };
    let plain = said(
        "triage_cve",
        json!({"cveId": " cve-2021-44228", "environment": ""}),
    );
    assert!(
        plain.starts_with("Triage CVE-2021-44228.") && !plain.contains("We run"),
        "{plain}"
    );
    assert_mentions(
        said(
            "check_product",
            json!({"product": "a \"{version}\"", "version": "5.10"}),
        ),
        r#"product "a \"{version}\"" with"#,
    );
    assert_mentions(said("weekly_briefing", json!({})), "last 7 days");
    assert_mentions(
        said("weekly_briefing", json!({"days": "30"})),
        "last 30 days",
    );
    for (name, arguments, named) in [
        ("triage_cve", json!({}), "cveId"),
        ("weekly_briefing", json!({"days": "999"}), "days"),
    ] {
        let error = prompt(&mut server, name, arguments)["error"].take();
        assert_eq!(error["code"], -32602);
        assert_mentions(&error["message"], named);
    }
}

#[test]
fn a_cve_is_a_resource_and_an_outage_is_not_a_missing_one() {
    let nvd = Mock::start(cves(1));
    let mut server = Setup::new(&nvd.url).start();
    let templates =
        server.request("resources/templates/list", json!({}))["result"]["resourceTemplates"].take();
    assert_eq!(
        rows(&templates, &["uriTemplate", "mimeType"]),
        ["nvd://cve/{cveId} application/json"]
    );
    let mut read = |uri: &str| server.request("resources/read", json!({"uri": uri}));
    let found: Value = serde_json::from_str(text(
        &read("nvd://cve/cve%2D2024-0001")["result"]["contents"][0]["text"],
    ))
    .unwrap();
    assert_eq!(
        (text(&found["data"]["id"]), text(&found["meta"]["source"])),
        ("CVE-2024-0001", "nvd")
    );
    for (uri, code) in [
        ("nvd://cve/CVE-2024-0002", -32002),
        ("file:///a", -32002),
        ("nvd://cve/a", -32602),
    ] {
        assert_eq!(read(uri)["error"]["code"], code, "{uri}");
    }
    nvd.fail_always(Fault::status(503, ""));
    let error = read("nvd://cve/CVE-2024-0003")["error"].take();
    assert_eq!(
        (&error["code"], text(&error["data"]["code"])),
        (&json!(-32603), "UPSTREAM_UNAVAILABLE")
    );
}

#[test]
fn a_key_without_the_tools_scope_gets_neither_its_resource_nor_its_prompts() {
    let setup = Setup::offline();
    let (right, wrong) = (
        setup.key("right", &[]),
        setup.key("wrong", &["--scopes=plans:read"]),
    );
    let team = setup.serve(&["--demo"]);
    let ask = |key: &str, method: &str| {
        team.mcp(key, method, json!({"uri": "nvd://cve/CVE-2021-44228"}))
            .json(200)
    };
    assert_mentions(&ask(&right, "resources/read")["result"], "Log4Shell");
    assert_mentions(
        &ask(&wrong, "resources/read")["error"]["message"],
        "missing scope nvd:read",
    );
    assert_eq!(
        [&right, &wrong].map(|key| list(&ask(key, "prompts/list")["result"]["prompts"]).len()),
        [3, 0]
    );
}
