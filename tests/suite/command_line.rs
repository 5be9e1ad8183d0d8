//! `nvd-mcp call`.

use serde_json::{Value, json};

use crate::support::*;

fn call(setup: &Setup, words: &str) -> (i32, Value) {
    let output = setup.run(
        &["call"]
            .into_iter()
            .chain(words.split(' '))
            .collect::<Vec<_>>(),
    );
    (
        output.status.code().unwrap(),
        serde_json::from_slice(&output.stdout).unwrap_or_default(),
    )
}

#[test]
fn flags_and_json_make_the_same_request() {
    let nvd = Mock::start(cves(2));
    let arguments = json!({"cveIds": [id(1), id(2)], "noRejected": true, "cvss": {"version": "3", "severity": "HIGH"}, "pageSize": 5, "fields": ["id", "cwes"]});
    let spellings = [
        format!("--json {arguments}"),
        "--cveIds CVE-2024-0001,CVE-2024-0002 --noRejected --cvss.version 3 --cvss.severity high --pageSize 5 --fields id cwes".to_owned(),
        r#"--cveIds CVE-2024-0001 --cveIds=CVE-2024-0002 --noRejected true --hasOval false --cvss {"version":3} --cvss.severity HIGH --json {"pageSize":5} --fields ["id","cwes"]"#.to_owned(),
    ];
    for flags in spellings {
        let (code, page) = call(&Setup::new(&nvd.url), &format!("nvd_search_cves {flags}"));
        assert_eq!(
            (code, &page["items"]),
            (
                0,
                &json!([{"id": id(1), "cwes": []}, {"id": id(2), "cwes": []}])
            )
        );
    }
    assert!(nvd.seen().iter().all(|seen| seen.target == "/cves/2.0?cveIds=CVE-2024-0001,CVE-2024-0002&cvssV3Severity=HIGH&noRejected&resultsPerPage=5&startIndex=0"));
}

#[test]
fn the_exit_code_tells_a_failed_answer_from_wrong_usage() {
    let nvd = Mock::start(Vec::new());
    let setup = Setup::new(&nvd.url);
    for (words, expected) in [
        ("nvd_get_cve --cveId CVE-2024-0001", "CVE_NOT_FOUND"),
        ("nvd_get_cve --cveId nonsense", "INVALID_INPUT"),
    ] {
        let (code, error) = call(&setup, words);
        assert_eq!((code, text(&error["code"])), (1, expected));
    }
    for words in [
        "nvd_get_cev",
        "nvd_get_cve --json [1]",
        "nvd_get_cve --cveid x",
        "nvd_search_cves --cvss 3 --cvss.severity LOW",
    ] {
        assert_eq!(call(&setup, words), (2, Value::Null));
    }
    assert_mentions(
        String::from_utf8_lossy(&setup.run(&["call", "nvd_get_cve", "--cveid", "x"]).stderr),
        "--cveId",
    );
}

#[test]
fn one_process_can_follow_anothers_cursor() {
    let nvd = Mock::start(cves(2));
    let setup = Setup::new(&nvd.url);
    let (_, first) = call(&setup, "nvd_search_cves --pageSize 1");
    let (_, second) = call(
        &setup,
        &format!(
            "nvd_search_cves --pageSize 1 --cursor {}",
            text(&first["pagination"]["nextCursor"])
        ),
    );
    assert_eq!(second["items"][0]["id"], id(2));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&setup.path("data/cursor.secret").metadata().unwrap())
            & 0o777,
        0o600
    );
}

#[test]
fn outside_text_cannot_steer_the_terminal_or_forge_a_log_line() {
    let hostile = "\u{1b}[2J\u{9b}31m\u{202e}\n{\"level\":\"error\"}'); DROP TABLE entries; --";
    let nvd = Mock::start(vec![with(
        &cve(1),
        json!({"descriptions": [{"lang": "en", "value": hostile}]}),
    )]);
    let setup = Setup::new(&nvd.url).set("LOG_LEVEL", "debug");
    nvd.fail_next([Fault::header(503, "message", "\u{9b}31m")]);
    for status in ["miss", "hit"] {
        let output = setup.run(&["call", "nvd_search_cves", "--sourceIdentifier", hostile]);
        let (stdout, stderr) = (
            String::from_utf8(output.stdout).unwrap(),
            String::from_utf8(output.stderr).unwrap(),
        );
        let page: Value = serde_json::from_str(&stdout).unwrap();
        assert_eq!(
            (
                text(&page["items"][0]["summary"]),
                text(&page["meta"]["cacheStatus"])
            ),
            (hostile, status)
        );
        assert!(!(stdout + &stderr).contains(['\u{1b}', '\u{9b}', '\u{202e}']));
        assert!(stderr.lines().all(|line| line.starts_with("{\"time\"")));
    }
}

fn printed(setup: &Setup, arguments: &[&str]) -> String {
    String::from_utf8(setup.run(arguments).stdout).unwrap()
}

#[test]
fn every_command_has_an_example_and_every_shell_completes_a_tools_flags_whatever_the_settings() {
    let setup = Setup::offline().set("NVD_MAX_RETRIES", "many");
    let help = printed(&setup, &["--help"]);
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<&str> = listed.filter(|command| *command != "help").collect();
    assert!(commands.contains(&"doctor"));
    for command in commands {
        assert_mentions(
            printed(&setup, &[command, "--help"])
                .split_once("Example")
                .expect(command)
                .1,
            &format!("nvd-mcp {command}"),
        );
    }
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert_mentions(printed(&setup, &["completions", shell]), "cveId");
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let setup = Setup::offline();
    setup.write(
        "gradle.lockfile",
        "org.apache.logging.log4j:log4j-core:2.14.1=\nempty=",
    );
    let commands = "profile add shop a=gradle.lockfile, profile run, profile artifact report.html, profile list, scan ., scan . --format=sarif, \
        check log4j 2.14.1, call nvd_status, status, keys list, doctor, setup codex, completions bash, --help, --version";
    for words in commands.split(", ") {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = setup.command(Setup::binary());
        command
            .arg("--demo")
            .args(words.split(' '))
            .stderr(writer.try_clone().unwrap())
            .stdout(writer);
        assert_eq!(command.status().unwrap().code(), Some(0), "{words}");
    }
}

#[test]
#[ignore = "needs Python, for a terminal"]
fn there_is_colour_only_on_a_terminal_and_not_under_no_color() {
    let on_terminal = |setup: &Setup, arguments: &[&str]| {
        let mut python = setup.command("python3");
        python
            .args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"])
            .arg(Setup::binary())
            .args(arguments);
        String::from_utf8(python.output().unwrap().stdout).unwrap()
    };
    let setup = || Setup::offline().set("TERM", "xterm");
    for arguments in [
        &["doctor"][..],
        &["--help"],
        &["--demo", "check", "log4j", "2.14.1"],
    ] {
        let shown = [
            on_terminal(&setup(), arguments),
            on_terminal(&setup().set("NO_COLOR", "1"), arguments),
            printed(&setup(), arguments),
        ];
        assert_eq!(
            shown.map(|text| (text.is_empty(), text.contains('\u{1b}'))),
            [(false, true), (false, false), (false, false)],
            "{arguments:?}"
        );
    }
}

#[test]
#[ignore = "needs bash"]
fn bash_completes_commands_their_values_and_a_tools_flags() {
    let setup = Setup::offline();
    setup.write("script", printed(&setup, &["completions", "bash"]));
    let complete = r#"source ./script; COMP_WORDS=(nvd-mcp "$@"); COMP_CWORD=$#
        _nvd__mcp nvd-mcp "${COMP_WORDS[$#]}" "${COMP_WORDS[$#-1]}"; echo "${COMPREPLY[*]}""#;
    for (typed, expected) in [
        ("doc", "doctor"),
        ("setup cu", "cursor"),
        ("call nvd_sta", "nvd_status"),
        ("call nvd_get_cve --cv", "--cveId"),
    ] {
        let output = setup
            .command("bash")
            .args(["-c", complete, "bash"])
            .args(typed.split(' '))
            .output()
            .unwrap();
        assert_eq!(
            String::from_utf8_lossy(&output.stdout).trim(),
            expected,
            "{output:?}"
        );
    }
}
