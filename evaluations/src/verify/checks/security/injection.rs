//! Looks for parameters that take any string and may reach a command or the file system.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{MAX_NAME_CHARACTERS, compile};
use crate::{
    json::{all_strings, items, members, str_or_empty},
    text::truncate,
    verify::{
        finding::{Confidence, Finding, Rule, Severity},
        settings::Mode,
    },
};

const COMMAND_INJECTION: Rule = Rule {
    check_id: "command-injection",
    severity: Severity::High,
    cvss_score: 8.1,
    confidence: Confidence::Heuristic,
    title: "Possible command injection",
    remediation: "Constrain it with pattern or enum, and check it on the server.",
};

/// Matches a name that is just a word for a command or a path.
static RISKY_NAME: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^(?i:command|cmd|exec|shell|script|path|file|dir)$"));
/// Matches a name in snake, kebab or camel case that has such a word in it.
static RISKY_PART_OF_NAME: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?:^|[_-])",
        r"(?i:command|cmd|exec|shell|script|path|file|filename|filepath|dir|directory)",
        r"(?:$|[_-])",
        r"|[a-z](?:Command|Cmd|Script|Path|File|Dir)$",
        r"|^(?:file|dir|command|shell)[A-Z]",
    ))
});
/// Matches a description that speaks of running something.
static EXECUTION: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?i)\b(?:execut(?:e|es|ed|ing|ion)|shell|subprocess",
        r"|(?:run|runs|running) (?:an? |the |any )?(?:command|script|program))\b",
    ))
});

/// Returns a finding for each risky parameter of a schema, at any depth.
///
/// `path` names the schema in findings: the tool's name, and then the parameters that lead to it.
pub fn check(schema: &Value, path: &str, mode: Mode) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, parameter) in members(&schema["properties"]) {
        let path = format!("{path}.{}", truncate(name, MAX_NAME_CHARACTERS));
        // An array is judged by its items.
        let value_schema = parameter.get("items").unwrap_or(parameter);
        if looks_risky(name, parameter, mode) && takes_any_string(value_schema) {
            findings.push(COMMAND_INJECTION.finding(
                &path,
                "This string may reach a command or the file system, and takes any value.",
            ));
        }
        findings.extend(check(value_schema, &path, mode));
    }
    findings
}

fn looks_risky(name: &str, parameter: &Value, mode: Mode) -> bool {
    if RISKY_NAME.is_match(name) {
        return true;
    }
    let description = str_or_empty(&parameter["description"]);
    mode > Mode::Lenient && (RISKY_PART_OF_NAME.is_match(name) || EXECUTION.is_match(description))
}

/// Returns whether the schema, or one of its alternatives, is that of an unconstrained string.
fn takes_any_string(schema: &Value) -> bool {
    std::iter::once(schema)
        .chain(items(&schema["anyOf"]))
        .chain(items(&schema["oneOf"]))
        .any(is_unconstrained_string)
}

fn is_unconstrained_string(schema: &Value) -> bool {
    let is_constrained = ["pattern", "enum", "const"]
        .iter()
        .any(|key| schema.get(key).is_some());
    all_strings(&schema["type"]).contains(&"string") && !is_constrained
}
