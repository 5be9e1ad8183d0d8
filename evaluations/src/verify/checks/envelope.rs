//! JSON-RPC itself, and the transport under it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Notes;
use crate::{
    text::quoted,
    verify::{
        report::Category::{JsonrpcBase, Transport},
        settings::Mode,
    },
};

/// JSON-RPC's own, and those that some version of MCP defines.
const DEFINED_CODES: [i64; 10] = [
    -32700, -32600, -32601, -32602, -32603, -32002, -32020, -32021, -32022, -32042,
];

const NEEDED_PARAMS: [(&str, [&str; 2]); 2] = [
    ("notifications/progress", ["progressToken", "progress"]),
    ("notifications/message", ["level", "data"]),
];

pub fn check(notes: &mut Notes) {
    let (session, mut answered) = (notes.session, BTreeSet::new());
    for (frame, answers) in &session.transcript.frames {
        if frame["jsonrpc"] != "2.0" {
            notes.fail(
                JsonrpcBase,
                "jsonrpc-version",
                "A message lacks jsonrpc: \"2.0\".",
            );
        }
        match frame.get("method") {
            Some(method)
                if !method.is_string()
                    || frame
                        .get("params")
                        .is_some_and(|params| !params.is_object()) =>
            {
                notes.fail(
                    JsonrpcBase,
                    "notification-format",
                    "A notification or request needs a string as method, and an object as params.",
                );
            }
            Some(method)
                if method
                    .as_str()
                    .is_some_and(|name| name.starts_with("notifications/"))
                    && frame.get("id").is_some() =>
            {
                notes.fail(
                    JsonrpcBase,
                    "notification-format",
                    "A notification has an id.",
                );
            }
            Some(_) if frame.get("id").is_some_and(Value::is_null) => notes.fail(
                JsonrpcBase,
                "notification-format",
                "A request's id is null.",
            ),
            Some(method) => {
                let mut needed = NEEDED_PARAMS
                    .iter()
                    .filter(|(its, _)| method == its)
                    .flat_map(|(_, names)| names);
                if let Some(name) = needed.find(|name| frame["params"].get(name).is_none()) {
                    notes.fail(
                        JsonrpcBase,
                        "notification-format",
                        format!("{method} lacks the parameter {name}."),
                    );
                }
            }
            None if frame["id"].as_u64().is_some_and(|id| !answered.insert(id)) => {
                notes.fail(JsonrpcBase, "unasked-reply", "A request is answered twice.")
            }
            None => reply(notes, frame, *answers),
        }
    }
}

fn reply(notes: &mut Notes, frame: &Value, answers: Option<u64>) {
    let is_probes = notes
        .session
        .probes
        .iter()
        .any(|(_, reply)| reply.as_ref() == Some(frame));
    match answers {
        Some(id) if frame["id"] != id && (notes.session.has_opened() || !frame["id"].is_null()) => {
            notes.fail(
                JsonrpcBase,
                "reply-id",
                "A reply does not repeat its request's id, as the same type.",
            );
        }
        None if !is_probes && frame["id"].is_null() => notes.fail(
            JsonrpcBase,
            "unasked-reply",
            "A reply answers no request. Notifications get none.",
        ),
        _ => {}
    }
    if frame.get("result").is_some() == frame.get("error").is_some() {
        notes.fail(
            JsonrpcBase,
            "result-or-error",
            "A reply must have exactly one of result and error.",
        );
    }
    match frame
        .get("error")
        .filter(|error| !error.is_null())
        .map(|error| (error["code"].as_i64(), error["message"].is_string()))
    {
        Some((Some(code @ -32768..=-32001), true)) if !DEFINED_CODES.contains(&code) => {
            notes.warn(
                JsonrpcBase,
                "reserved-error-code",
                format!(
                    "The error code {code} is in the reserved range, where nothing defines it."
                ),
            );
        }
        Some((None, _) | (_, false)) => notes.fail(
            JsonrpcBase,
            "error-object",
            "An error needs an integer as code, and a string as message.",
        ),
        _ => {}
    }
}

pub fn transport(notes: &mut Notes, is_http: bool) {
    let transcript = &notes.session.transcript;
    if !is_http && !transcript.noise.is_empty() {
        // Without its digits, so that a time in it does not make it another fault in each session.
        let line = quoted(&transcript.noise[0].replace(|c: char| c.is_ascii_digit(), "0"));
        notes.fail(
            Transport,
            "stdout-noise",
            format!("stdout has a line that is not JSON-RPC, like {line}. Log to stderr."),
        );
    }
    let (foreign, own): (Vec<_>, Vec<_>) = transcript
        .heads
        .iter()
        .partition(|head| head.was_from_foreign_origin);
    let is_sse = own.first().is_some_and(|head| head.asked == "GET");
    let (notices, requests): (Vec<&&_>, Vec<&&_>) = own
        .iter()
        .filter(|_| !is_sse)
        .partition(|head| head.asked.starts_with("notifications/"));
    let types: BTreeSet<&str> = requests
        .iter()
        .filter(|head| head.status == 200)
        .map(|head| head.media_type.as_str())
        .collect();
    for wrong in types
        .iter()
        .filter(|kind| !["application/json", "text/event-stream"].contains(kind))
    {
        notes.fail(
            Transport,
            "content-type",
            format!(
                "A reply has the Content-Type {}, not application/json or text/event-stream.",
                quoted(wrong)
            ),
        );
    }
    for head in requests
        .iter()
        .filter(|head| head.had_a_result && head.status != 200)
    {
        notes.fail(
            Transport,
            "reply-status",
            format!(
                "A result came with HTTP {}, which clients take for a failure.",
                head.status
            ),
        );
    }
    for head in notices.iter().filter(|head| head.status != 202) {
        notes.warn(
            Transport,
            "notification-status",
            format!("A notification got HTTP {}, not 202.", head.status),
        );
    }
    if notes.mode == Mode::Strict
        && foreign
            .iter()
            .any(|head| head.asked != "OPTIONS" && head.status < 300)
    {
        notes.warn(
            Transport,
            "origin-check",
            "A request from a foreign Origin was served. Refuse it with 403, against DNS rebinding.",
        );
    }
}
