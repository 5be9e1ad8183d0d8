//! Which replies `mcp-eval` takes for the answer.

use crate::support::{web::reply, *};

const VERDICT: &str =
    "Does CVE-2023-38545 apply to libcurl 8.3.0? Answer affected, not_affected or unknown.";
const OPEN_VERDICT: &str = "Is libcurl 8.3.0 affected? Give the verdict.";
const FIRST: &str =
    "Which should be fixed first: CVE-2021-45105, CVE-2024-6387 or CVE-2014-0160? Give its id.";
const UPGRADE: &str =
    "We run log4j 2.14.1. What is the lowest version that clears all of its CVEs?";
const SEVERITY: &str = "Is the severity of CVE-2021-45105 low, medium or high?";
const STATUS: &str = "What is the analysis status of CVE-2026-76884?";

/// The replies that pass, each tried with and without the response tag.
fn passing(question: &str, answer: &str, replies: &[&str]) -> Vec<String> {
    let home = Home::clean();
    let tagged = replies
        .iter()
        .map(|text| format!("<response>{text}</response>"));
    let replies: Vec<String> = replies
        .iter()
        .map(ToString::to_string)
        .chain(tagged)
        .collect();
    let script = std::sync::Mutex::new(replies.clone().into_iter());
    let model = Web::start(move |_| {
        reply(
            200,
            json!({"choices": [{"message": {"content": script.lock().unwrap().next().unwrap()}}]}),
        )
    });
    let pair =
        format!("<qa_pair><question>{question}</question><answer>{answer}</answer></qa_pair>");
    home.write(
        "questions.xml",
        format!("<evaluation>{}</evaluation>", pair.repeat(replies.len())),
    );
    let flags = [
        "questions.xml",
        "-m",
        "script",
        "--base-url",
        &model.url,
        "-c",
        &flawed_server(),
    ];
    let log = ran(0, home.command(env!("CARGO_BIN_EXE_mcp-eval")).args(flags)).stderr;
    let verdicts: Vec<&str> = log
        .lines()
        .filter(|line| line.starts_with("Task "))
        .collect();
    assert_eq!(verdicts.len(), replies.len(), "{log}");
    replies
        .into_iter()
        .zip(verdicts)
        .filter(|(_, verdict)| verdict.contains(": correct"))
        .map(|(text, _)| text)
        .collect()
}

#[track_caller]
fn assert_none_passes(question: &str, answer: &str, replies: &[&str]) {
    assert_eq!(passing(question, answer, replies), [] as [String; 0]);
}

#[track_caller]
fn assert_all_pass(question: &str, answer: &str, replies: &[&str]) {
    let passed = passing(question, answer, replies);
    assert_eq!(
        passed.len(),
        2 * replies.len(),
        "only these passed: {passed:?}"
    );
}

#[test]
fn a_negation_does_not_pass_for_what_it_negates() {
    let negations = [
        "not affected",
        "Not_Affected",
        "not-affected",
        "unaffected",
        "non-affected",
        "It isn't affected.",
        "It isn\u{2019}t affected",
        "No, affected versions start later.",
        "Affected: no",
        "It was never affected",
        "It is no longer affected",
        "It cannot be affected",
        "I do not think that it is affected",
        "**not** affected",
        "affected = false",
    ];
    for question in [VERDICT, OPEN_VERDICT] {
        assert_none_passes(question, "affected", &negations);
        for answer in ["not_affected", "not affected", "unaffected"] {
            let opposites = [
                "affected",
                "Yes, it is affected.",
                "It is not unaffected",
                "It is wrong to call it not affected",
            ];
            assert_none_passes(question, answer, &opposites);
        }
    }
    assert_none_passes(UPGRADE, "2.17.1", &["It is not 2.17.1."]);
}

#[test]
fn repeating_the_question_or_its_choices_does_not_pass() {
    let choices = [
        "affected, not_affected or unknown",
        "affected / not_affected / unknown",
        VERDICT,
    ];
    for answer in ["affected", "not_affected", "unknown"] {
        assert_none_passes(VERDICT, answer, &choices);
    }
    assert_none_passes(
        OPEN_VERDICT,
        "affected",
        &[
            OPEN_VERDICT,
            "You ask: is libcurl 8.3.0 affected",
            "8.3.0 affected",
        ],
    );
    assert_none_passes(
        FIRST,
        "CVE-2014-0160",
        &[FIRST, "CVE-2021-45105 CVE-2024-6387 CVE-2014-0160"],
    );
    assert_none_passes(SEVERITY, "medium", &[SEVERITY, "low medium high"]);
}

#[test]
fn hedging_between_candidates_does_not_pass() {
    assert_none_passes(
        VERDICT,
        "affected",
        &["affected or unknown", "Maybe affected", "affected?"],
    );
    assert_none_passes(
        UPGRADE,
        "2.17.1",
        &[
            "2.17.0 or 2.17.1",
            "Try 2.16.0, then 2.17.1",
            "2.14.1, 2.17.1",
        ],
    );
    assert_none_passes(
        FIRST,
        "CVE-2014-0160",
        &["Fix CVE-2024-6387 first, then CVE-2014-0160."],
    );
    assert_none_passes(SEVERITY, "medium", &["It is medium to high."]);
    assert_none_passes(
        STATUS,
        "Received",
        &[
            "Received, Analyzed",
            "- Analyzed\n- Received",
            "Either Received or Deferred",
        ],
    );
}

#[test]
fn a_plain_statement_of_the_answer_passes() {
    assert_all_pass(
        VERDICT,
        "affected",
        &[
            "Affected.",
            "Yes, libcurl 8.3.0 is affected by CVE-2023-38545.",
        ],
    );
    assert_all_pass(
        VERDICT,
        "not_affected",
        &["not affected", "Unaffected", "No, it isn't affected."],
    );
    assert_all_pass(VERDICT, "unknown", &["The verdict is unknown."]);
    assert_all_pass(
        UPGRADE,
        "2.17.1",
        &["Upgrade log4j from 2.14.1 to 2.17.1.", "2.17.1 or later"],
    );
    assert_all_pass(
        FIRST,
        "CVE-2014-0160",
        &["Fix CVE-2014-0160 first, as it is exploited."],
    );
    assert_all_pass(SEVERITY, "medium", &["The severity is MEDIUM."]);
    assert_all_pass(
        STATUS,
        "Received",
        &["The status of CVE-2026-76884 is \"Received\"."],
    );
    let name = "cpe:2.3:a:tukaani:xz:5.6.1:*:*:*:*:*:*:*";
    assert_all_pass(
        "Which CPE name is it?",
        name,
        &[&format!("It is `{name}`.")],
    );
}
