//! Flags, the configuration file, thresholds and suppressions.

use crate::support::*;

/// Scores 98.25, and has one high finding.
pub fn mediocre() -> Value {
    let set = json!({"/result/tools/0/description": null, "/result/tools/0/inputSchema/properties/shell": {"type": "string"}});
    json!({"on": "tools/list", "set": set})
}

#[test]
fn thresholds_decide_the_exit_code_and_flags_outrank_the_file() {
    let home = Home::with(mediocre());
    let check = |code, flag| drop(home.verify(code, &["verify", &stdio(), ONE_VERSION, flag]));
    check(0, "--no-color");
    check(0, "--conformance-threshold=98.25");
    check(1, "--conformance-threshold=98.26");
    check(1, "--fail-on-severity=high");
    check(1, "--fail-on-severity=low");
    home.write(
        ".mcp-verify.json",
        "\u{feff}{\r\n\"failOnSeverity\": \" High\", \"timeout\": \"15000.0\"}\r\n",
    );
    check(1, "--no-color");
    check(0, "--fail-on-severity=none");
    home.write("other.json", "{}");
    check(0, "--config=other.json");
}

#[test]
fn what_is_suppressed_does_not_count_and_shows_in_every_format() {
    let home = Home::with(mediocre());
    let skip = json!([{"checkId": "command-injection", "justification": "It runs in a sandbox"}, "tool-description"]);
    home.write(
        "mcp-verify.json",
        json!({"failOnSeverity": "low", "conformanceThreshold": 100, "skip": skip}),
    );
    for format in ["terminal", "json", "markdown"] {
        let shown = home
            .verify(0, &[&stdio(), ONE_VERSION, "--format", format])
            .stdout;
        ["suppressed", "It runs in a sandbox", "has no description"]
            .iter()
            .for_each(|part| assert_mentions(&shown, part));
    }
    let security = &home.report(&[&stdio(), ONE_VERSION])["security"];
    assert_eq!(
        (
            each(&security["findings"], "id"),
            each(&security["suppressed"], "component")
        ),
        (vec![], vec!["add.shell"])
    );
}

#[test]
fn a_report_in_a_file_leaves_a_summary_on_stdout() {
    let home = Home::with(mediocre());
    let ran = home.verify(
        0,
        &[
            &flawed_server(),
            "--transport=stdio",
            ONE_VERSION,
            "--format=json",
            "--output=report.json",
        ],
    );
    assert_mentions(ran.stdout, "Conformance Score: 98.25 / 100");
    assert_eq!(
        serde_json::from_str::<Value>(&home.read("report.json")).unwrap()["summary"]["blockerCount"]
            ["high"],
        1
    );
}

#[test]
fn a_bad_setting_gives_exit_2_and_its_name() {
    for (text, named) in [
        ("{", "mcp-verify.json is not valid JSON"),
        ("[]", "one object"),
        (r#"{"timeout": 0}"#, "timeout"),
        (r#"{"conformanceThreshold": 101}"#, "conformanceThreshold"),
        (r#"{"failOnSeverity": "severe"}"#, "failOnSeverity"),
        (r#"{"checkMode": "harsh"}"#, "checkMode"),
        (r#"{"skip": [{}]}"#, "skip"),
    ] {
        let home = Home::clean();
        home.write("mcp-verify.json", text);
        assert_mentions(home.verify(2, &[&stdio()]).stderr, named);
    }
    for flags in [
        ["--strict", "--lenient"],
        ["--config", "missing.json"],
        ["--call", "flaw.json"],
        ["--header", "A: b"],
    ] {
        assert_mentions(
            Home::clean()
                .verify(2, &[&stdio(), flags[0], flags[1]])
                .stderr
                .to_lowercase(),
            "error",
        );
    }
}
