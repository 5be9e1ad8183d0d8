//! What the protocol allows, but real clients refuse or cut. Their limits change between releases.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Notes, features::label};
use crate::{
    text::{items, quoted, string},
    verify::{
        report::Category::{Initialization, Tools},
        survey::Survey,
    },
};

const MAX_SCHEMA_BYTES: usize = 5000;
const MAX_TEXT_CHARACTERS: usize = 2048;
const MAX_NAME_CHARACTERS: usize = 60;
const MAX_TOOLS: usize = 100;
const MAX_RESULT_BYTES: usize = 32_000;
const COMBINATORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];

fn troubles(schema: &Value, is_root: bool, found: &mut BTreeSet<&'static str>) {
    let has = |key: &str| schema.get(key).is_some();
    let is_combined = COMBINATORS.iter().any(|key| has(key));
    let rules = [
        (
            is_combined && is_root,
            "oneOf, anyOf or allOf at its root, which Anthropic's API and VS Code refuse",
        ),
        (
            is_combined && !is_root,
            "a nested oneOf, anyOf or allOf, which some versions of Codex show as a string",
        ),
        (
            has("$ref") || has("$defs"),
            "$ref or $defs, which Gemini refuses and Claude Code sends as a string",
        ),
        (
            !is_root && !is_combined && !has("$ref") && !schema["type"].is_string(),
            "a parameter without exactly one type, which Gemini refuses",
        ),
        (
            schema["type"] == "array" && !has("items"),
            "an array without items, which VS Code refuses",
        ),
    ];
    found.extend(
        rules
            .into_iter()
            .filter(|(breaks, _)| *breaks)
            .map(|(_, trouble)| trouble),
    );
    let members = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|members| members.values());
    members
        .chain(schema.get("items").filter(|items| items.is_object()))
        .for_each(|inner| troubles(inner, false, found));
}

pub fn check(notes: &mut Notes, survey: &Survey) {
    let (session, tools) = (notes.session, notes.session.listed("tools"));
    if let Some(failure) = &survey.discovery_failure {
        notes.advise(
            Initialization,
            "client-discovery",
            format!("Newer clients start with server/discover, which must be answered or refused. {failure}"),
        );
    }
    if string(&session.opening["result"]["instructions"])
        .chars()
        .count()
        > MAX_TEXT_CHARACTERS
    {
        notes.advise(
            Initialization,
            "client-text-size",
            format!("Claude Code cuts the instructions at {MAX_TEXT_CHARACTERS} characters."),
        );
    }
    if tools.len() > MAX_TOOLS {
        notes.advise(
            Tools,
            "client-tool-count",
            format!(
                "There are {} tools. Windsurf takes {MAX_TOOLS} in all, and VS Code 128.",
                tools.len()
            ),
        );
    }
    for tool in tools {
        let (what, name, input, mut found) = (
            label("Tool", tool),
            string(&tool["name"]),
            &tool["inputSchema"],
            BTreeSet::new(),
        );
        troubles(input, true, &mut found);
        found.iter().for_each(|trouble| {
            notes.advise(
                Tools,
                "client-schema",
                format!("{what}: its inputSchema has {trouble}."),
            )
        });
        let is_plain = name.len() <= MAX_NAME_CHARACTERS
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let rules = [
            (
                input.to_string().len() > MAX_SCHEMA_BYTES,
                "client-schema-size",
                format!(
                    "its inputSchema is over {MAX_SCHEMA_BYTES} bytes, so Codex drops every description in it"
                ),
            ),
            (
                !is_plain,
                "client-tool-name",
                format!(
                    "Cursor takes only letters, digits, _ and -, and {MAX_NAME_CHARACTERS} of them with the server's name"
                ),
            ),
            (
                string(&tool["description"]).chars().count() > MAX_TEXT_CHARACTERS,
                "client-text-size",
                format!("Claude Code cuts its description at {MAX_TEXT_CHARACTERS} characters"),
            ),
            (
                tool["outputSchema"]
                    .get("$schema")
                    .is_some_and(|dialect| string(dialect).contains("draft-07")),
                "client-schema",
                "its outputSchema names draft-07, which some builds of Claude refuse".to_owned(),
            ),
        ];
        rules
            .iter()
            .filter(|(breaks, ..)| *breaks)
            .for_each(|(_, id, trouble)| notes.advise(Tools, id, format!("{what}: {trouble}.")));
    }
    for (name, result) in session.calls.iter().filter_map(|called| {
        Some((
            quoted(&called.name),
            called.reply.as_ref().ok()?.get("result")?,
        ))
    }) {
        let bytes: usize = items(&result["content"])
            .iter()
            .map(|block| string(&block["text"]).len())
            .sum();
        if bytes.max(result["structuredContent"].to_string().len()) > MAX_RESULT_BYTES {
            notes.advise(
                Tools,
                "client-result-size",
                format!("The result of {name} is over {MAX_RESULT_BYTES} bytes, which clients cut or move to a file."),
            );
        }
        if bytes == 0 && result.get("structuredContent").is_some() {
            notes.advise(
                Tools,
                "client-result-text",
                format!("The result of {name} has no text, which is all that some clients read."),
            );
        }
    }
}
