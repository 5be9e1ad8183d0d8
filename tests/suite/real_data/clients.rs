//! The official clients and checkers, from `tests/interop/`.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use super::StandIn;
use crate::support::*;

pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[track_caller]
fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success(),
        "{printed}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    printed
}

fn mcp_url(team: &Team) -> String {
    format!("http://{}/v1/mcp", team.address)
}

/// Each script prints the protocol versions that it reached.
#[test]
#[ignore = "needs real data and the official clients"]
fn the_official_clients_use_every_tool_on_an_old_version_and_the_newest_over_stdio_and_http() {
    let nvd = StandIn::shared();
    let setup = nvd.mirrored();
    let (key, team) = (setup.key("clients", &[]), setup.serve(&[]));
    for (program, script, versions) in [
        (
            "node".into(),
            "tests/interop/client.test.mjs",
            "sdk 1\n2025-11-25\n2026-07-28\n",
        ),
        (
            in_checkout("target/interop-venv/bin/python"),
            "tests/interop/client_test.py",
            "2025-11-25\n2026-07-28\n",
        ),
    ] {
        for target in [
            vec![Setup::binary().display().to_string()],
            vec![mcp_url(&team), key.clone()],
        ] {
            assert_eq!(
                printed(
                    setup
                        .command(&program)
                        .arg(in_checkout(script))
                        .args(target)
                ),
                versions
            );
        }
    }
    let mut inspector = setup.command(in_checkout("tests/interop/node_modules/.bin/mcp-inspector"));
    inspector.args([
        "--cli",
        &mcp_url(&team),
        "--transport",
        "http",
        "--header",
        &format!("Authorization: Bearer {key}"),
    ]);
    inspector.args([
        "--method",
        "tools/call",
        "--tool-name",
        "nvd_get_cve",
        "--tool-arg",
        "cveId=CVE-2014-0160",
    ]);
    let result: Value = serde_json::from_str(&printed(&mut inspector)).unwrap();
    assert_eq!(
        result["structuredContent"]["data"]["id"],
        json!("CVE-2014-0160")
    );
}

/// The suite has no way to send a key.
#[test]
#[ignore = "needs the conformance suite, and Node.js 22"]
fn the_conformance_suite_fails_only_where_it_needs_its_own_fixtures() {
    let setup = Setup::new("http://127.0.0.1:1");
    let team = setup.serve(&["--demo", "--no-auth"]);
    for version in ["2025-11-25", "2026-07-28"] {
        let mut suite = setup.command(in_checkout("tests/interop/node_modules/.bin/conformance"));
        suite.args([
            "server",
            "--url",
            &mcp_url(&team),
            "--requirements",
            version,
            "--expected-failures",
        ]);
        assert_mentions(
            printed(suite.arg(in_checkout("tests/interop/expected-failures.yaml"))),
            "✓ tools-list",
        );
    }
}

#[test]
#[ignore = "needs schemathesis and openapi-spec-validator"]
fn the_openapi_document_is_valid_and_true_and_no_request_gets_a_5xx() {
    let setup = Setup::new("http://127.0.0.1:1");
    setup.write(
        "gradle.lockfile",
        "org.apache.logging.log4j:log4j-core:2.14.1=",
    );
    setup.run_to(
        0,
        &[
            "--demo",
            "profile",
            "add",
            "shop",
            "checkout=gradle.lockfile",
        ],
    );
    setup.run_to(0, &["--demo", "profile", "run"]);
    let (key, team) = (
        setup.key("fuzzer", &["--scopes=all"]),
        setup.serve(&["--demo"]),
    );
    std::fs::write(
        setup.path("openapi.json"),
        team.send(Ask::new("GET /v1/openapi.json").key(&key)).body,
    )
    .unwrap();
    let tool = |name: &str| setup.command(in_checkout("target/interop-venv/bin").join(name));
    printed(tool("openapi-spec-validator").arg("openapi.json"));
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";
    let mut fuzzer = tool("schemathesis");
    fuzzer.args([
        "run",
        "openapi.json",
        "--url",
        &format!("http://{}", team.address),
        "--checks",
        checks,
        "--seed=7",
    ]);
    fuzzer.args([
        "--header",
        &format!("Authorization: Bearer {key}"),
        "--max-examples=10",
        "--phases=examples,coverage,fuzzing",
    ]);
    printed(&mut fuzzer);
    assert!(
        setup.json(&["keys", "list", "--json"])[0]["reads"]["today"]
            .as_u64()
            .unwrap()
            > 500
    );
}
