//! What `tools/list` shows.

use serde_json::{Value, json};

use crate::support::*;

fn tools() -> Vec<Value> {
    list(
        &Setup::new("http://127.0.0.1:1")
            .start_with("--toolsets=all")
            .request("tools/list", json!({}))["result"]["tools"],
    )
    .to_vec()
}

#[test]
fn the_ten_tools_come_first_in_the_node_servers_order_and_only_three_tools_write() {
    let tools = tools();
    let names = "get_cve get_cve_summary get_cves search_cves get_cve_history get_recent_cves get_modified_cves search_cpes get_cpe search_cpe_matches \
        status check_product triage_cves count_cves";
    assert_eq!(
        column(&tools[..14], "name"),
        names
            .split(' ')
            .map(|name| format!("nvd_{name}"))
            .collect::<Vec<_>>()
    );
    for tool in &tools {
        let (name, writers) = (
            text(&tool["name"]),
            ["record_decision", "set_step_status", "start_run"],
        );
        assert_eq!(
            tool["annotations"],
            json!({"readOnlyHint": !writers.contains(&name), "destructiveHint": false, "idempotentHint": name != "start_run", "openWorldHint": true})
        );
        assert!(tool["title"].is_string() && text(&tool["description"]).len() < 2048);
        assert_eq!(tool["outputSchema"]["type"], "object");
    }
}

fn assert_safe(schema: &Value) {
    assert!(schema["type"].is_string(), "{schema}");
    assert_eq!(
        schema["type"] == "array",
        schema.get("items").is_some(),
        "{schema}"
    );
    for (keyword, value) in schema.as_object().unwrap() {
        match keyword.as_str() {
            "properties" => value.as_object().unwrap().values().for_each(assert_safe),
            "items" => assert_safe(value),
            "enum" => assert!(list(value).iter().all(Value::is_string)),
            "type" | "description" | "required" | "minimum" | "maximum" | "maxItems" => {}
            other => panic!("some clients refuse {other}"),
        }
    }
}

#[test]
fn input_schemas_keep_to_what_every_client_accepts() {
    for tool in tools() {
        assert_safe(&tool["inputSchema"]);
        assert!(tool["inputSchema"].to_string().len() < 5000);
    }
}

#[test]
fn a_change_to_what_clients_see_shows_in_review() {
    // One line for each parameter or result key keeps the snapshots short and their diffs readable.
    let lines = |schema: &Value| {
        schema["properties"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, member)| format!("  {name}: {member}\n"))
            .collect::<String>()
    };
    for tool in tools() {
        let (input, output) = (&tool["inputSchema"], &tool["outputSchema"]);
        let shown = format!(
            "{}\n{}\n\ninput, requires {}\n{}\noutput, requires {}\n{}",
            tool["title"],
            tool["description"],
            input["required"],
            lines(input),
            output["required"],
            lines(output)
        );
        insta::assert_snapshot!(text(&tool["name"]), shown, "tools/list");
    }
}

#[test]
fn a_toolset_that_is_left_out_is_neither_listed_nor_callable() {
    let setup = || Setup::new("http://127.0.0.1:1");
    for mut server in [
        setup().start_with("--toolsets=nvd"),
        setup().set("NVD_MCP_TOOLSETS", " NVD, ").start(),
    ] {
        assert_eq!(
            list(&server.request("tools/list", json!({}))["result"]["tools"]),
            &tools()[..10]
        );
        let refusal = server.request("tools/call", json!({"name": "nvd_status"}))["error"].clone();
        assert_eq!(refusal["code"], -32602);
        assert_mentions(&refusal["message"], "toolset triage");
    }
    assert_mentions(
        setup().run_to(2, &["--toolsets", "nvd,triag"]),
        "some of nvd, triage",
    );
    assert_mentions(
        setup().run_to(2, &["--toolsets", "nvd", "check", "nginx"]),
        "toolset triage",
    );
}

#[test]
fn the_default_tools_take_under_18_kb_of_a_models_context() {
    let listing = Setup::offline().start().request("tools/list", json!({}));
    let tools = list(&listing["result"]["tools"]);
    let read_by_a_model = |tool: &Value| json!({"name": tool["name"], "description": tool["description"], "inputSchema": tool["inputSchema"]});
    let bytes = Value::from_iter(tools.iter().map(read_by_a_model))
        .to_string()
        .len();
    assert!(tools.len() == 16 && bytes < 18_000, "{bytes}");
}
