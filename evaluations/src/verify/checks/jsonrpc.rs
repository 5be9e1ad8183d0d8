//! Checks that each message is valid JSON-RPC.

use std::{collections::HashSet, ops::RangeInclusive};

use serde_json::Value;

use super::Recorder;
use crate::{
    client::Frame,
    json::str_or_empty,
    verify::{survey::Session, violation::Check},
};

/// The reserved codes, without -32000, which servers commonly use for any error.
const RESERVED_CODES: RangeInclusive<i64> = -32768..=-32001;
/// The codes that JSON-RPC or some version of MCP defines.
const DEFINED_CODES: [i64; 10] = [
    -32700, -32600, -32601, -32602, -32603, -32002, -32020, -32021, -32022, -32042,
];

/// Checks every message that the server sent in a session.
pub fn check(recorder: &mut Recorder, session: &Session) {
    let mut answered_ids = HashSet::new();
    for frame in &session.transcript.frames {
        let message = &frame.message;
        if message["jsonrpc"] != "2.0" {
            recorder.fail(Check::JsonrpcVersion, "A message lacks jsonrpc: \"2.0\".");
        }
        if let Some(method) = message.get("method") {
            if let Some(fault) = request_fault(method, message) {
                recorder.fail(Check::NotificationFormat, fault);
            }
        } else if let Some(id) = message["id"].as_u64()
            && !answered_ids.insert(id)
        {
            recorder.fail(Check::UnaskedReply, "A request is answered twice.");
        } else {
            check_reply_id(recorder, session, frame);
            check_reply_body(recorder, message);
        }
    }
}

/// Describes the first fault in a notification or a request of the server's own.
fn request_fault(method: &Value, message: &Value) -> Option<String> {
    let has_bad_params = message
        .get("params")
        .is_some_and(|params| !params.is_object());
    if !method.is_string() || has_bad_params {
        let fault = "A notification or request needs a string as method, and an object as params.";
        return Some(fault.to_owned());
    }
    let method_name = str_or_empty(method);
    if let Some(id) = message.get("id") {
        if method_name.starts_with("notifications/") {
            return Some("A notification has an id.".to_owned());
        }
        if id.is_null() {
            return Some("A request's id is null.".to_owned());
        }
    }
    let required = required_params(method_name);
    let missing = required
        .iter()
        .find(|name| message["params"].get(name).is_none())?;
    Some(format!("{method} lacks the parameter {missing}."))
}

fn required_params(method: &str) -> &'static [&'static str] {
    match method {
        "notifications/progress" => &["progressToken", "progress"],
        "notifications/message" => &["level", "data"],
        _ => &[],
    }
}

fn check_reply_id(recorder: &mut Recorder, session: &Session, frame: &Frame) {
    let id = &frame.message["id"];
    if let Some(request_id) = frame.answered_request {
        // A server may refuse a handshake before it has read the request's id.
        let is_excused = !session.has_handshake() && id.is_null();
        if *id != request_id && !is_excused {
            recorder.fail(
                Check::ReplyId,
                "A reply does not repeat its request's id, as the same type.",
            );
        }
        return;
    }
    let answers_a_probe = session
        .probes
        .iter()
        .any(|probed| probed.reply.as_ref() == Some(&frame.message));
    if id.is_null() && !answers_a_probe {
        recorder.fail(
            Check::UnaskedReply,
            "A reply answers no request. Notifications get none.",
        );
    }
}

fn check_reply_body(recorder: &mut Recorder, reply: &Value) {
    if reply.get("result").is_some() == reply.get("error").is_some() {
        recorder.fail(
            Check::ResultOrError,
            "A reply must have exactly one of result and error.",
        );
    }
    let error = &reply["error"];
    if error.is_null() {
        return;
    }
    match error["code"].as_i64() {
        Some(code) if error["message"].is_string() => {
            if RESERVED_CODES.contains(&code) && !DEFINED_CODES.contains(&code) {
                recorder.warn(
                    Check::ReservedErrorCode,
                    format!(
                        "The error code {code} is in the reserved range, where nothing defines it."
                    ),
                );
            }
        }
        _ => recorder.fail(
            Check::ErrorObject,
            "An error needs an integer as code, and a string as message.",
        ),
    }
}
