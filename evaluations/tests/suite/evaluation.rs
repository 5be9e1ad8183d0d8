//! `mcp-eval`, against a scripted endpoint. No model takes part.

use crate::support::{web::reply, *};

fn questions(pairs: &[(&str, &str)]) -> String {
    let pair = |(question, answer): &(&str, &str)| {
        format!("<qa_pair><question>{question}</question><answer>{answer}</answer></qa_pair>")
    };
    format!(
        "<evaluation>{}</evaluation>",
        String::from_iter(pairs.iter().map(pair))
    )
}

/// Does what the question says, and then repeats the tool's reply.
fn scripted() -> Web {
    Web::start(|request| {
        let body: Value = serde_json::from_str(request.body()).unwrap();
        let (messages, call) = (
            body["messages"].as_array().unwrap(),
            |arguments: &str| json!({"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "add", "arguments": arguments}}]}),
        );
        let message = match (messages[1]["content"].as_str().unwrap(), messages.get(3)) {
            ("refuse", _) => {
                return reply(
                    401,
                    format!("{:?} is wrong", request.headers()["authorization"]),
                );
            }
            ("loop", _) => call("{}"),
            (arguments, None) => call(arguments),
            (_, Some(tool)) => {
                json!({"content": format!("<summary>Added</summary><response>{}</response>", tool["content"].as_str().unwrap())})
            }
        };
        reply(
            200,
            json!({"choices": [{"message": message}], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}),
        )
    })
}

#[track_caller]
fn evaluate(code: i32, home: &Home, flags: &[&str]) -> Ran {
    ran(
        code,
        home.command(env!("CARGO_BIN_EXE_mcp-eval"))
            .arg("questions.xml")
            .args(flags)
            .env("OPENAI_API_KEY", "sesame"),
    )
}

#[test]
fn the_report_has_the_score_and_each_calls_arguments_bytes_and_tokens() {
    let (home, model, server) = (Home::clean(), scripted(), Web::mcp(Value::Null));
    let pairs = [
        (r#"{"number": 41}"#, "42"),
        (r#"{"number": 1}"#, "7"),
        ("no JSON", "not a JSON object"),
        ("loop", "1"),
    ];
    home.write("questions.xml", questions(&pairs));
    let common = [
        "-m",
        "script",
        "--base-url",
        &model.url,
        "--max-turns=3",
        "-o",
        "report.md",
    ];
    for target in [
        vec!["-c", &flawed_server()],
        vec!["-t", "http", "-u", &server.url],
    ] {
        evaluate(0, &home, &[&common[..], &target].concat());
        let report = home.read("report.md").replace(['\\', '\u{2060}'], "");
        for part in [
            "Accuracy**: 2/4 (50.0%), of which 0 exact and 2 in a longer reply",
            "| add | {\"number\": 41} | 10 |",
            "900 of prompts, 63 of completions",
            "no answer after 3 turns",
        ] {
            assert_mentions(&report, part);
        }
    }
    let first = &model.bodies()[0];
    assert_eq!(
        (&first["model"], &first["tools"][1]["function"]["name"]),
        (&json!("script"), &json!("store"))
    );
    assert_eq!(
        model.requests.lock().unwrap()[0].headers()["authorization"],
        "Bearer sesame"
    );
    evaluate(
        0,
        &home,
        &[&common[..], &["-c", &flawed_server(), "--strict-match"]].concat(),
    );
    assert_mentions(home.read("report.md"), "0/4");
}

#[test]
fn the_score_tells_exact_answers_from_others() {
    let home = Home::clean();
    let message = json!({"content": "<response>not affected</response>"});
    let model = Web::start(move |_| reply(200, json!({"choices": [{"message": message}]})));
    home.write(
        "questions.xml",
        questions(&[
            ("a", "not affected"),
            ("b", "not_affected"),
            ("c", "affected"),
        ]),
    );
    let report = evaluate(
        0,
        &home,
        &[
            "-m",
            "script",
            "--base-url",
            &model.url,
            "-c",
            &flawed_server(),
        ],
    )
    .stdout;
    assert_mentions(
        report,
        "2/3 (66.7%), of which 1 exact and 1 in a longer reply",
    );
}

#[test]
fn a_failure_of_the_endpoint_or_the_server_is_not_a_wrong_answer() {
    let (home, model) = (
        Home::with(json!({"on": "tools/call", "act": "die"})),
        scripted(),
    );
    home.write(
        "questions.xml",
        questions(&[
            ("refuse", "1"),
            ("{}", "1"),
            ("no JSON", "not a JSON object"),
        ]),
    );
    let Ran { stdout, stderr } = evaluate(
        1,
        &home,
        &[
            "-m",
            "script",
            "--base-url",
            &model.url,
            "-c",
            &flawed_server(),
        ],
    );
    [
        "after an error**: 2",
        "Accuracy**: 1/3",
        "HTTP 401",
        "out of coffee",
    ]
    .iter()
    .for_each(|part| assert_mentions(&stdout, part));
    assert!(!(stdout + &stderr).contains("sesame"));
    home.assert_no_process_is_left();
    home.write(
        "flaw.json",
        json!({"on": "tools/list", "set": {"/result/tools": []}}),
    );
    assert_mentions(
        evaluate(2, &home, &["--replay", "-c", &flawed_server()]).stderr,
        "list of tools",
    );
}

#[test]
fn a_replay_chains_its_calls_and_fails_if_it_misses_the_answer() {
    let home = Home::clean();
    let calls = r#"<call tool="add" finds="/sum">{"number": 1}</call><call tool="add" finds="/sum">{"number": $FOUND}</call>"#;
    for (code, answer) in [(0, "3"), (1, "2")] {
        home.write(
            "questions.xml",
            questions(&[("a &amp; b", answer)]).replace("</answer>", &format!("</answer>{calls}")),
        );
        assert_mentions(
            evaluate(code, &home, &["--replay", "-c", &flawed_server()]).stdout,
            "no model's score",
        );
    }
}

#[test]
fn a_bad_file_of_questions_gives_exit_2() {
    let home = Home::clean();
    for text in [
        "",
        "<evaluation/>",
        &questions(&[("a", " ")]),
        "<evaluation><qa_pair><question>a</question>",
    ] {
        home.write("questions.xml", text);
        assert_mentions(
            evaluate(2, &home, &["--replay", "-c", &flawed_server()]).stderr,
            "questions.xml is not valid",
        );
    }
}
