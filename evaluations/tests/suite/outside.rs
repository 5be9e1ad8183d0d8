//! On nvd-mcp, and on servers that others wrote.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader},
    net::{TcpListener, TcpStream},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use crate::support::*;

const QUESTIONS: &str = include_str!("../../questions.xml");

fn nvd_mcp() -> String {
    std::env::var("NVD_MCP_BINARY").expect("set NVD_MCP_BINARY")
}

/// The tool and the arguments of each reference call that needs no other.
fn reference_calls() -> Vec<Value> {
    let call = regex::Regex::new(r#"<call tool="(\w+)"[^>]*>([^<$]*)</call>"#).unwrap();
    let parsed = |found: regex::Captures| json!({"tool": found[1], "arguments": serde_json::from_str::<Value>(&found[2]).unwrap()});
    call.captures_iter(QUESTIONS).map(parsed).collect()
}

#[test]
#[ignore = "needs the release binary"]
fn nvd_mcp_scores_100_without_a_finding_over_stdio_and_http() {
    let home = Home::clean();
    home.write("calls.json", json!(reference_calls()));
    let product = || {
        let mut command = home.command(&nvd_mcp());
        command.args(["--demo", "--toolsets=nvd,triage,portfolio"]);
        command
    };
    let key = ran(
        0,
        product().args(["keys", "create", "verifier", "--scopes=all"]),
    )
    .stdout;
    let mut server = Running(
        product()
            .args(["serve", "--listen=127.0.0.1:0"])
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let (mut log, url) = (
        BufReader::new(server.0.stderr.take().unwrap()).lines(),
        regex::Regex::new(r"127\.0\.0\.1:\d+").unwrap(),
    );
    let url = log
        .find_map(|line| {
            Some(format!(
                "http://{}/v1/mcp",
                url.find(&line.unwrap())?.as_str()
            ))
        })
        .unwrap();
    let (command, header) = (
        format!(
            "stdio://'{}' --demo --toolsets=nvd,triage,portfolio",
            nvd_mcp()
        ),
        format!("Authorization: Bearer {}", key.trim()),
    );
    for target in [vec![&*command], vec![&url, "--header", &header]] {
        let report = home.report(&[&target[..], &["--strict", "--call=calls.json"]].concat());
        assert_eq!(
            (
                &report["conformance"]["violations"],
                &report["security"]["findings"]
            ),
            (&json!([]), &json!([]))
        );
        assert_eq!(
            (&report["conformance"]["score"], &report["summary"]["pass"]),
            (&json!(100), &json!(true))
        );
        assert_eq!(
            report["meta"]["protocolVersions"].as_array().unwrap().len(),
            5
        );
    }
}

#[test]
#[ignore = "needs the release binary"]
fn the_questions_name_no_tool_use_every_one_and_can_all_be_answered() {
    let home = Home::clean();
    let mut replay = home.command(env!("CARGO_BIN_EXE_mcp-eval"));
    replay.args([
        &in_checkout("evaluations/questions.xml"),
        "--replay",
        "-c",
        &nvd_mcp(),
        "--args=--demo",
    ]);
    let count = QUESTIONS.matches("<qa_pair>").count();
    assert!(count >= 25);
    assert_mentions(ran(0, &mut replay).stdout, &format!("{count}/{count}"));
    assert!(
        QUESTIONS
            .lines()
            .all(|line| !line.contains("nvd_") || line.contains("<call "))
    );
    let named = |text: &str| {
        BTreeSet::from_iter(
            regex::Regex::new(r"\bnvd_\w+")
                .unwrap()
                .find_iter(text)
                .map(|name| name.as_str().to_owned()),
        )
    };
    assert_eq!(
        named(QUESTIONS),
        named(&ran(0, home.command(&nvd_mcp()).args(["call", "--help"])).stdout)
    );
}

/// With its base URL. It gets its port in `PORT`.
fn listening(command: &mut Command) -> (Running, String) {
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let mut server = Running(
        command
            .env("PORT", address.port().to_string())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    while TcpStream::connect(address).is_err() {
        assert_eq!(server.0.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(50));
    }
    (server, format!("http://{address}"))
}

#[test]
#[ignore = "needs the servers in tests/interop/"]
fn servers_on_the_official_sdks_get_reports_that_match_their_known_behaviour() {
    let home = Home::clean();
    home.write(
        "calls.json",
        json!({"get-structured-content": {"location": "Chicago"}}),
    );
    let everything = in_checkout(
        "tests/interop/node_modules/@modelcontextprotocol/server-everything/dist/index.js",
    );
    let report = home.report(&[
        &format!("stdio://{everything}"),
        "--call=calls.json",
        "--timeout=60000",
    ]);
    // The TypeScript SDK 1.x drops a line that is not JSON.
    let violations = each(&report["conformance"]["violations"], "checkId");
    assert!(
        violations.contains(&"malformed-json")
            && !violations.iter().any(|id| id.starts_with("call-")),
        "{report:#}"
    );
    assert_eq!(
        (
            &report["conformance"]["score"],
            &report["meta"]["specVersion"]
        ),
        (&json!(100), &json!("2025-11-25"))
    );

    home.write("calls.json", json!({"greet": {"path": "a"}}));
    let (python, script) = (
        in_checkout("target/interop-venv/bin/python"),
        in_checkout("tests/interop/server_test.py"),
    );
    let (_stream, stream) = listening(home.command(&python).args([&script, "streamable-http"]));
    let (_events, events) = listening(home.command(&python).args([&script, "sse"]));
    for target in [
        format!("stdio://'{python}' '{script}' stdio"),
        format!("{stream}/mcp"),
        format!("{events}/sse"),
    ] {
        let report = home.report(&[&target, "--call=calls.json", "--timeout=60000"]);
        assert_eq!(report["conformance"]["score"], 100, "{report:#}");
        assert_eq!(
            each(&report["security"]["findings"], "component"),
            ["greet.path"]
        );
    }
}
