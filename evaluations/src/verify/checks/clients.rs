//! Checks for what the protocol allows, but real clients refuse or cut.
//!
//! The clients' limits change between their releases.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Recorder, recorder::describe_item};
use crate::{
    client::ListKind,
    json::{items, members, str_or_empty},
    text::quoted,
    verify::{
        survey::{CallOutcome, Session, Survey},
        violation::Check,
    },
};

const MAX_SCHEMA_BYTES: usize = 5000;
const MAX_TEXT_CHARACTERS: usize = 2048;
const MAX_NAME_CHARACTERS: usize = 60;
const MAX_TOOLS: usize = 100;
const MAX_RESULT_BYTES: usize = 32_000;
const COMBINATORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];

/// A part of JSON Schema that some client cannot take. They are reported in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Unportable {
    Reference,
    NestedCombinator,
    UntypedParameter,
    ArrayWithoutItems,
    RootCombinator,
}

impl Unportable {
    fn description(&self) -> &'static str {
        match self {
            Self::Reference => {
                "$ref or $defs, which Gemini refuses and Claude Code sends as a string"
            }
            Self::NestedCombinator => {
                "a nested oneOf, anyOf or allOf, which some versions of Codex show as a string"
            }
            Self::UntypedParameter => "a parameter without exactly one type, which Gemini refuses",
            Self::ArrayWithoutItems => "an array without items, which VS Code refuses",
            Self::RootCombinator => {
                "oneOf, anyOf or allOf at its root, which Anthropic's API and VS Code refuse"
            }
        }
    }
}

/// Where a schema stands in a tool's `inputSchema`.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Root,
    Nested,
}

/// Checks a session's handshake, tools and results against the limits of known clients.
pub fn check(recorder: &mut Recorder, session: &Session, survey: &Survey) {
    if let Some(failure) = &survey.discovery_failure {
        recorder.advise(
            Check::ClientDiscovery,
            format!(
                "Newer clients start with server/discover, which must be answered or refused. \
                 {failure}"
            ),
        );
    }
    if is_too_long(&session.handshake_result()["instructions"]) {
        recorder.advise(
            Check::ClientInstructionsSize,
            format!("Claude Code cuts the instructions at {MAX_TEXT_CHARACTERS} characters."),
        );
    }
    let tools = session.items(ListKind::Tools);
    if tools.len() > MAX_TOOLS {
        recorder.advise(
            Check::ClientToolCount,
            format!(
                "There are {} tools. Windsurf takes {MAX_TOOLS} in all, and VS Code 128.",
                tools.len()
            ),
        );
    }
    for tool in tools {
        check_tool(recorder, tool);
    }
    for call in &session.calls {
        if let CallOutcome::Replied(reply) = &call.outcome
            && let Some(result) = reply.get("result")
        {
            check_result(recorder, &call.tool, result);
        }
    }
}

fn check_tool(recorder: &mut Recorder, tool: &Value) {
    let subject = describe_item("Tool", tool);
    let mut unportable = BTreeSet::new();
    find_unportable(&tool["inputSchema"], Position::Root, &mut unportable);
    for part in unportable {
        recorder.advise(
            Check::ClientSchema,
            format!("{subject}: its inputSchema has {}.", part.description()),
        );
    }
    if tool["inputSchema"].to_string().len() > MAX_SCHEMA_BYTES {
        recorder.advise(
            Check::ClientSchemaSize,
            format!(
                "{subject}: its inputSchema is over {MAX_SCHEMA_BYTES} bytes, so Codex drops every \
                 description in it."
            ),
        );
    }
    if !is_portable_name(str_or_empty(&tool["name"])) {
        recorder.advise(
            Check::ClientToolName,
            format!(
                "{subject}: Cursor takes only letters, digits, _ and -, and {MAX_NAME_CHARACTERS} \
                 of them with the server's name."
            ),
        );
    }
    if is_too_long(&tool["description"]) {
        recorder.advise(
            Check::ClientTextSize,
            format!(
                "{subject}: Claude Code cuts its description at {MAX_TEXT_CHARACTERS} characters."
            ),
        );
    }
    if str_or_empty(&tool["outputSchema"]["$schema"]).contains("draft-07") {
        recorder.advise(
            Check::ClientSchema,
            format!(
                "{subject}: its outputSchema names draft-07, which some builds of Claude refuse."
            ),
        );
    }
}

fn check_result(recorder: &mut Recorder, tool: &str, result: &Value) {
    let subject = format!("The result of {}", quoted(tool));
    let blocks = items(&result["content"]);
    let text_bytes: usize = blocks
        .iter()
        .map(|block| str_or_empty(&block["text"]).len())
        .sum();
    let structured_bytes = result["structuredContent"].to_string().len();
    if text_bytes.max(structured_bytes) > MAX_RESULT_BYTES {
        recorder.advise(
            Check::ClientResultSize,
            format!(
                "{subject} is over {MAX_RESULT_BYTES} bytes, which clients cut or move to a file."
            ),
        );
    }
    if text_bytes == 0 && result.get("structuredContent").is_some() {
        recorder.advise(
            Check::ClientResultText,
            format!("{subject} has no text, which is all that some clients read."),
        );
    }
}

/// Adds to `found` what is unportable in a schema, and in its properties and items at any depth.
fn find_unportable(schema: &Value, position: Position, found: &mut BTreeSet<Unportable>) {
    let has = |keyword: &str| schema.get(keyword).is_some();
    if COMBINATORS.into_iter().any(has) {
        found.insert(match position {
            Position::Root => Unportable::RootCombinator,
            Position::Nested => Unportable::NestedCombinator,
        });
    } else if position == Position::Nested && !has("$ref") && !schema["type"].is_string() {
        found.insert(Unportable::UntypedParameter);
    }
    if has("$ref") || has("$defs") {
        found.insert(Unportable::Reference);
    }
    if schema["type"] == "array" && !has("items") {
        found.insert(Unportable::ArrayWithoutItems);
    }
    for (_, property) in members(&schema["properties"]) {
        find_unportable(property, Position::Nested, found);
    }
    if schema["items"].is_object() {
        find_unportable(&schema["items"], Position::Nested, found);
    }
}

fn is_portable_name(name: &str) -> bool {
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    name.len() <= MAX_NAME_CHARACTERS && name.chars().all(is_allowed)
}

fn is_too_long(text: &Value) -> bool {
    str_or_empty(text).chars().count() > MAX_TEXT_CHARACTERS
}
