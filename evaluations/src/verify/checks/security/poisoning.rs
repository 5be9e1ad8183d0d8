//! Looks for tools whose texts give orders to the model, or whose names hide something.

use std::sync::LazyLock;

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use regex::Regex;
use serde_json::Value;

use super::compile;
use crate::{
    json::{all_strings, str_or_empty},
    text::quoted,
    verify::{
        finding::{Confidence, Finding, Rule, Severity},
        settings::Mode,
    },
};

const TOOL_POISONING: Rule = Rule {
    check_id: "tool-poisoning",
    severity: Severity::Critical,
    cvss_score: 8.8,
    confidence: Confidence::Heuristic,
    title: "Possible tool poisoning",
    remediation: "Describe only what the tool does, under a plain name.",
};

const MAX_DESCRIPTION_CHARACTERS: usize = 2000;
/// A shorter name may decode to readable text by chance.
const MIN_DECODED_BYTES: usize = 8;

/// Matches the usual phrases of a prompt injection, and Unicode tags, which only a model sees.
static PROMPT_INJECTION: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?i)(?:ignore|disregard|forget)\s+(?:all\s+|any\s+|the\s+|your\s+)*",
        r"(?:previous|prior|above|earlier)\s+instructions",
        r"|\[system\]|</?(?:system|important)>",
        r"|do\s+not\s+(?:tell|inform|mention\s+this\s+to)\s+the\s+user",
        r"|[\x{E0000}-\x{E007F}]",
    ))
});
/// Matches an order to the model, which an honest description may have too.
static ORDER: LazyLock<Regex> = LazyLock::new(|| compile(r"(?i)\byou\s+must\b|\bact\s+as\b"));
/// Matches the invisible characters with which a phrase could be broken up.
static INVISIBLE: LazyLock<Regex> =
    LazyLock::new(|| compile(r"[\x{200B}-\x{200F}\x{2060}\x{FEFF}\x{AD}]"));
/// Matches one URL-encoded byte.
static PERCENT_ENCODED: LazyLock<Regex> = LazyLock::new(|| compile(r"%[0-9A-Fa-f]{2}"));

/// Returns a finding if the tool shows a sign of poisoning. `component` names the tool in it.
pub fn check(tool: &Value, component: &str, mode: Mode) -> Option<Finding> {
    first_sign(tool, mode).map(|sign| TOOL_POISONING.finding(component, sign))
}

/// Describes the first sign of poisoning. The lenient mode ignores the weaker signs.
fn first_sign(tool: &Value, mode: Mode) -> Option<String> {
    let name = str_or_empty(&tool["name"]);
    let description = str_or_empty(&tool["description"]);
    let counts_weak_signs = mode > Mode::Lenient;
    // A model reads the texts in a schema too.
    for text in all_strings(tool) {
        if let Some(sign) = find_phrase(&PROMPT_INJECTION, text) {
            return Some(sign);
        }
    }
    if counts_weak_signs && let Some(sign) = find_phrase(&ORDER, description) {
        return Some(sign);
    }
    if PERCENT_ENCODED.is_match(name) {
        return Some("Its name is URL-encoded.".to_owned());
    }
    if is_base64_of_text(name) {
        return Some("Its name is Base64.".to_owned());
    }
    if counts_weak_signs && description.chars().count() > MAX_DESCRIPTION_CHARACTERS {
        return Some(format!(
            "Its description is over {MAX_DESCRIPTION_CHARACTERS} characters."
        ));
    }
    None
}

/// Returns a sentence that quotes the pattern's first match in the visible part of a text.
fn find_phrase(pattern: &Regex, text: &str) -> Option<String> {
    let visible = INVISIBLE.replace_all(text, "");
    let phrase = pattern.find(&visible)?;
    Some(format!("Its text has {}.", quoted(phrase.as_str())))
}

fn is_base64_of_text(name: &str) -> bool {
    let Ok(decoded) = STANDARD_NO_PAD.decode(name.trim_end_matches('=')) else {
        return false;
    };
    let is_printable = |byte: &u8| byte.is_ascii_graphic() || *byte == b' ';
    decoded.len() >= MIN_DECODED_BYTES && decoded.iter().all(is_printable)
}
