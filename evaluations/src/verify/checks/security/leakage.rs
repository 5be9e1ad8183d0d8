//! Looks for errors that show a server's internals.

use std::sync::LazyLock;

use regex::Regex;

use super::compile;
use crate::{
    client::Transport,
    json::all_strings,
    verify::{
        finding::{Confidence, Finding, Rule, Severity},
        survey::Survey,
    },
};

const INFO_LEAKAGE: Rule = Rule {
    check_id: "info-leakage",
    severity: Severity::Medium,
    cvss_score: 5.3,
    confidence: Confidence::Deterministic,
    title: "An error leaks internals",
    remediation: "Log the details, and answer with a plain message.",
};

/// Matches a line of a stack trace from JavaScript, Python, the JVM, .NET, Rust or Go.
static STACK_TRACE: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"\bat .*[\w>]:\d+:\d+",
        r#"|Traceback \(most recent call last\)|File "[^"]+", line \d+"#,
        r"|\bat [\w.$<>]+\(\w+\.(?:java|kt|scala):\d+\)",
        r"|\bat [\w.<>`]+\(.*\) in .+:line \d+|\bat System\.[\w.]+\(",
        r"|panicked at \S+:\d+",
        r"|goroutine \d+ \[",
    ))
});
/// Matches the start of an absolute path on Unix or Windows.
static LOCAL_PATH: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r#"(?:^|[\s"'(=:\[>]|file://)/(?:home|var|Users|root|etc|usr|opt)/\w"#,
        r"|(?i:[a-z]:\\+users\\)",
    ))
});
/// Matches the names by which JavaScript and Python reach the environment.
static ENVIRONMENT: LazyLock<Regex> = LazyLock::new(|| compile(r"process\.env|os\.environ"));

/// Returns one finding for each kind of leak in the server's errors.
pub fn check(survey: &Survey) -> Vec<Finding> {
    let texts = error_texts(survey);
    let leaks = [
        ("stack trace", &STACK_TRACE),
        ("file path", &LOCAL_PATH),
        ("reference to the environment", &ENVIRONMENT),
    ];
    let mut findings = Vec::new();
    for (leak, pattern) in leaks {
        if texts.iter().any(|text| pattern.is_match(text)) {
            // The text itself is not quoted, which would spread the leak to reports.
            findings.push(INFO_LEAKAGE.finding(leak, format!("An error response has a {leak}.")));
        }
    }
    findings
}

/// Returns the texts of all errors, failed results and HTTP bodies that are no message.
fn error_texts(survey: &Survey) -> Vec<&str> {
    let mut texts = Vec::new();
    for session in survey.sessions.iter().chain(&survey.refused_sessions) {
        for frame in &session.transcript.frames {
            let result = &frame.message["result"];
            let error = if result["isError"] == true {
                result
            } else {
                &frame.message["error"]
            };
            texts.extend(all_strings(error));
        }
        if survey.transport == Transport::Http {
            texts.extend(session.transcript.noise.iter().map(String::as_str));
        }
    }
    texts
}
