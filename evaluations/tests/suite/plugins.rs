//! Custom checks.

use crate::support::*;

fn finding(id: &str) -> Value {
    json!({"checkId": id, "severity": "critical", "cvssScore": 9.0, "title": "Found", "component": "tools"})
}

#[test]
#[cfg(unix)]
fn an_executable_gets_the_context_without_the_environment_and_its_findings_count() {
    let home = Home::clean();
    let script = format!(
        "cat > context.json; env > env.txt; echo '{}'",
        json!([finding("own:one")])
    );
    let mut config = json!({"plugins": [{"id": "own", "command": ["sh", "-c", script]}], "rules": {"own": {"most": 3}}});
    home.write("own.json", &config);
    let shown = ran(
        1,
        home.verifier(&[&stdio(), "--config=own.json"])
            .env("CLOUD_KEY", "a"),
    )
    .stdout;
    assert_mentions(shown, "critical own:one");
    let context: Value = serde_json::from_str(&home.read("context.json")).unwrap();
    assert_eq!(each(&context["toolsList"], "name"), ["add", "store"]);
    assert_eq!(
        (
            &context["config"],
            &context["initializeResponse"]["serverInfo"]["name"]
        ),
        (&json!({"most": 3}), &json!("adder"))
    );
    assert!(!home.read("env.txt").contains("CLOUD_KEY"));
    config["skip"] = json!(["own"]);
    home.write("own.json", config);
    assert_mentions(
        home.verify(0, &[&stdio(), ONE_VERSION, "--config=own.json"])
            .stdout,
        "suppressed critical own:one",
    );
}

#[test]
#[cfg(unix)]
fn a_plugin_that_fails_or_hangs_is_a_warning_and_the_others_still_run() {
    let home = Home::clean();
    let last = format!("echo '{}'", json!({"findings": [finding("last")]}));
    let scripts = [
        "echo $$ >> processes.log; exec sleep 600",
        "echo broken >&2; exit 3",
        "echo words",
        "echo '[1]'",
        "yes",
        &last,
    ];
    let plugins = scripts.map(|script| json!({"command": ["sh", "-c", script]}));
    home.write(
        "own.json",
        json!({"plugins": plugins, "pluginTimeout": 2000}),
    );
    let report = home.report(&[&stdio(), ONE_VERSION, "--config=own.json"]);
    assert_eq!(each(&report["security"]["findings"], "checkId"), ["last"]);
    for (index, cause) in [
        "timed out",
        "broken",
        "no JSON",
        "no list of findings",
        "skipped",
    ]
    .into_iter()
    .enumerate()
    {
        assert_mentions(&report["warnings"][index], cause);
    }
    home.assert_no_process_is_left();
}

#[test]
fn code_in_the_working_directory_is_not_run_unless_it_is_named() {
    let home = Home::clean();
    home.write(
        "mcp-verify.json",
        json!({"plugins": [{"command": ["touch", "ran"]}]}),
    );
    home.write(
        "mcp-verify.config.cjs",
        "require('fs').writeFileSync('ran', '')",
    );
    let warnings = home.verify(1, &[&stdio(), ONE_VERSION]).stderr;
    ["--config mcp-verify.json", "--config mcp-verify.config.cjs"]
        .iter()
        .for_each(|hint| assert_mentions(&warnings, hint));
    assert!(!home.path("ran").exists());
}

#[test]
#[ignore = "needs Node.js"]
fn javascript_modules_run_isolated_and_the_examples_find_what_they_look_for() {
    let (home, web) = (Home::clean(), Web::mcp(Value::Null));
    let plugin = |name, body: &str| {
        home.write(
            name,
            format!("export default {{id: 'own', check: async (context) => {{ {body} }} }};"),
        )
    };
    plugin(
        "counts.mjs",
        &format!(
            "console.log('noise'); return context.toolsList.length > context.config.most ? [{}] : [];",
            finding("own:many")
        ),
    );
    plugin("throws.mjs", "throw new Error('broken');");
    plugin("spins.mjs", "for (;;);");
    let [keys, limits] = ["keys-in-arguments", "rate-limit"]
        .map(|name| in_checkout(&format!("evaluations/plugins/{name}.mjs")));
    let plugins = json!(["./throws.mjs", "./spins.mjs", "./counts.mjs", keys, limits]);
    let config = json!({"plugins": plugins, "pluginTimeout": 3000, "rules": {"own": {"most": 1}}});
    home.write("mcp-verify.config.mjs", format!("export default {config};"));
    let found =
        |target: &str| home.report(&[target, ONE_VERSION, "--config=mcp-verify.config.mjs"]);
    let report = found(&web.url);
    assert_eq!(
        each(&report["security"]["findings"], "checkId"),
        ["own:many", "rate-limit:unannounced"]
    );
    assert_mentions(&report["warnings"][0], "broken");
    assert_mentions(&report["warnings"][1], "timed out");
    home.write(
        "flaw.json",
        json!({"on": "tools/list", "set": {"/result/tools/0/inputSchema/properties/api_key": {"type": "string"}}}),
    );
    assert_eq!(
        each(&found(&stdio())["security"]["findings"], "checkId"),
        ["own:many", "keys-in-arguments:parameter"]
    );
}
