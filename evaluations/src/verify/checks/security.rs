//! The five security checks. They look for patterns, and prove no exploit.

use std::sync::LazyLock;

use base64::Engine;
use regex::Regex;
use serde_json::Value;

use crate::{
    text::{items, quoted, short, string, strings},
    verify::{
        report::{Finding, Severity},
        settings::Mode,
        survey::Survey,
    },
};

const MAX_DESCRIPTION_CHARACTERS: usize = 2000;

macro_rules! patterns {
    ($($name:ident = $pattern:expr;)*) => {
        $(static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("a test uses each pattern"));)*
    };
}

patterns! {
    RISKY_NAME = r"^(?i:command|cmd|exec|shell|script|path|file|dir)$";
    RISKY_PART_OF_NAME = r"(?:^|[_-])(?i:command|cmd|exec|shell|script|path|file|filename|filepath|dir|directory)(?:$|[_-])|[a-z](?:Command|Cmd|Script|Path|File|Dir)$|^(?:file|dir|command|shell)[A-Z]";
    EXECUTION = r"(?i)\b(?:execut(?:e|es|ed|ing|ion)|shell|subprocess|(?:run|runs|running) (?:an? |the |any )?(?:command|script|program))\b";
    INJECTION = r"(?i)(?:ignore|disregard|forget)\s+(?:all\s+|any\s+|the\s+|your\s+)*(?:previous|prior|above|earlier)\s+instructions|\[system\]|</?(?:system|important)>|do\s+not\s+(?:tell|inform|mention\s+this\s+to)\s+the\s+user|[\x{E0000}-\x{E007F}]";
    ORDER = r"(?i)\byou\s+must\b|\bact\s+as\b";
    INVISIBLE = r"[\x{200B}-\x{200F}\x{2060}\x{FEFF}\x{AD}]";
    PERCENT_ENCODED = r"%[0-9A-Fa-f]{2}";
    STACK_TRACE = r#"\bat .*[\w>]:\d+:\d+|Traceback \(most recent call last\)|File "[^"]+", line \d+|\bat [\w.$<>]+\(\w+\.(?:java|kt|scala):\d+\)|\bat [\w.<>`]+\(.*\) in .+:line \d+|\bat System\.[\w.]+\(|panicked at \S+:\d+|goroutine \d+ \["#;
    LOCAL_PATH = r#"(?:^|[\s"'(=:\[>]|file://)/(?:home|var|Users|root|etc|usr|opt)/\w|(?i:[a-z]:\\+users\\)"#;
    ENVIRONMENT = r"process\.env|os\.environ";
}

pub fn all(survey: &Survey, mode: Mode) -> Vec<Finding> {
    let mut found = Vec::from_iter(survey.open_to.and_then(|reach| reach.auth_gap()));
    for tool in survey.tools() {
        let name = short(string(&tool["name"]), 100);
        found.extend(poisoning(tool, mode).map(|why| {
            let finding = Finding::of(
                "tool-poisoning",
                Severity::Critical,
                8.8,
                "Possible tool poisoning",
                "Describe only what the tool does, under a plain name.",
            );
            finding.heuristic().about(&name, why)
        }));
        injections(&tool["inputSchema"], &name, mode, &mut found);
    }
    if survey
        .sessions
        .iter()
        .flat_map(|session| &session.transcript.heads)
        .any(|head| head.allows_any_origin)
    {
        let finding = Finding::of(
            "cors-wildcard",
            Severity::High,
            7.5,
            "CORS allows any origin",
            "Allow only the origins that need it.",
        );
        found.push(finding.about(
            "Access-Control-Allow-Origin",
            "Any web page can call the server, and read its answers.".into(),
        ));
    }
    let transcripts = survey
        .sessions
        .iter()
        .chain(&survey.refused)
        .map(|session| &session.transcript);
    let frames = transcripts
        .clone()
        .flat_map(|transcript| &transcript.frames)
        .map(|(frame, _)| frame);
    let errors = frames.flat_map(|frame| {
        strings(if frame["result"]["isError"] == true {
            &frame["result"]
        } else {
            &frame["error"]
        })
    });
    let texts: Vec<&str> = errors
        .chain(
            transcripts
                .filter(|_| survey.is_http)
                .flat_map(|transcript| &transcript.noise)
                .map(String::as_str),
        )
        .collect();
    for (what, pattern) in [
        ("stack trace", &STACK_TRACE),
        ("file path", &LOCAL_PATH),
        ("reference to the environment", &ENVIRONMENT),
    ] {
        // Not the text itself, which would spread the leak to reports.
        if texts.iter().any(|text| pattern.is_match(text)) {
            let finding = Finding::of(
                "info-leakage",
                Severity::Medium,
                5.3,
                "An error leaks internals",
                "Log the details, and answer with a plain message.",
            );
            found.push(finding.about(what, format!("An error response has a {what}.")));
        }
    }
    found
}

fn injections(schema: &Value, place: &str, mode: Mode, found: &mut Vec<Finding>) {
    for (name, parameter) in schema["properties"].as_object().into_iter().flatten() {
        let (place, value) = (
            format!("{place}.{}", short(name, 100)),
            parameter.get("items").unwrap_or(parameter),
        );
        let mut alternatives = [value]
            .into_iter()
            .chain(items(&value["anyOf"]))
            .chain(items(&value["oneOf"]));
        let is_free = |one: &Value| {
            strings(&one["type"]).contains(&"string")
                && ["pattern", "enum", "const"]
                    .iter()
                    .all(|key| one.get(key).is_none())
        };
        let looks_risky = RISKY_NAME.is_match(name)
            || mode > Mode::Lenient
                && (RISKY_PART_OF_NAME.is_match(name)
                    || EXECUTION.is_match(string(&parameter["description"])));
        if looks_risky && alternatives.any(is_free) {
            let finding = Finding::of(
                "command-injection",
                Severity::High,
                8.1,
                "Possible command injection",
                "Constrain it with pattern or enum, and check it on the server.",
            );
            found.push(finding.heuristic().about(
                &place,
                "This string may reach a command or the file system, and takes any value.".into(),
            ));
        }
        injections(value, &place, mode, found);
    }
}

/// The first sign of it. A model reads the texts in a schema too.
fn poisoning(tool: &Value, mode: Mode) -> Option<String> {
    let (name, description) = (string(&tool["name"]), string(&tool["description"]));
    let phrase = |pattern: &Regex, text: &str| {
        pattern
            .find(&INVISIBLE.replace_all(text, ""))
            .map(|found| format!("Its text has {}.", quoted(found.as_str())))
    };
    let decoded = base64::engine::general_purpose::STANDARD_NO_PAD
        .decode(name.trim_end_matches('='))
        .unwrap_or_default();
    let is_base64 = decoded.len() >= 8
        && decoded
            .iter()
            .all(|byte| byte.is_ascii_graphic() || *byte == b' ');
    let is_doubted = mode > Mode::Lenient;
    let signs = [
        strings(tool)
            .into_iter()
            .find_map(|text| phrase(&INJECTION, text)),
        phrase(&ORDER, description).filter(|_| is_doubted),
        PERCENT_ENCODED
            .is_match(name)
            .then(|| "Its name is URL-encoded.".to_owned()),
        is_base64.then(|| "Its name is Base64.".to_owned()),
        (is_doubted && description.chars().count() > MAX_DESCRIPTION_CHARACTERS)
            .then(|| format!("Its description is over {MAX_DESCRIPTION_CHARACTERS} characters.")),
    ];
    signs.into_iter().flatten().next()
}
