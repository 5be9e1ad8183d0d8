//! Checks the replies to the probes: a ping, and requests that a server must refuse.

use serde_json::Value;

use super::Recorder;
use crate::verify::{
    survey::{Probe, Session},
    violation::Check,
};

/// The error with which a server must answer a probe.
struct ExpectedError {
    check: Check,
    /// What the probe is called at the start of a description.
    subject: &'static str,
    /// The codes that are accepted. The first is the one that is recommended.
    codes: &'static [i64],
}

const UNKNOWN_METHOD: ExpectedError = ExpectedError {
    check: Check::UnknownMethod,
    subject: "An unknown method",
    codes: &[-32601],
};
const MALFORMED_JSON: ExpectedError = ExpectedError {
    check: Check::MalformedJson,
    subject: "Malformed JSON",
    codes: &[-32700],
};
const INVALID_REQUEST: ExpectedError = ExpectedError {
    check: Check::InvalidRequest,
    subject: "A request whose method is no string",
    codes: &[-32600],
};
const UNKNOWN_TOOL: ExpectedError = ExpectedError {
    check: Check::UnknownTool,
    subject: "A call of an unknown tool",
    codes: &[-32602, -32601],
};

/// Checks the reply to each probe that was sent in a session.
pub fn check(recorder: &mut Recorder, session: &Session) {
    for probed in &session.probes {
        let reply = probed.reply.as_ref();
        let result = reply.map_or(&Value::Null, |reply| &reply["result"]);
        match probed.probe {
            Probe::Ping if result.is_object() => {}
            Probe::Ping => recorder.warn(Check::Ping, "A ping gets no result."),
            // A result that is marked as an error tells a model just as well.
            Probe::UnknownTool if result["isError"] == true => {}
            Probe::UnknownTool => check_error(recorder, reply, &UNKNOWN_TOOL),
            Probe::UnknownMethod => check_error(recorder, reply, &UNKNOWN_METHOD),
            Probe::MalformedJson => check_error(recorder, reply, &MALFORMED_JSON),
            Probe::InvalidRequest => check_error(recorder, reply, &INVALID_REQUEST),
        }
    }
}

fn check_error(recorder: &mut Recorder, reply: Option<&Value>, expected: &ExpectedError) {
    let subject = expected.subject;
    let recommended = expected.codes[0];
    let Some(reply) = reply else {
        recorder.fail(
            expected.check,
            format!(
                "{subject} gets no JSON-RPC reply, so a client may wait for ever. \
                 Answer {recommended}."
            ),
        );
        return;
    };
    match reply["error"]["code"].as_i64() {
        Some(code) if expected.codes.contains(&code) => {}
        Some(code) => recorder.warn(
            expected.check,
            format!("{subject} gets the error {code}, not {recommended}."),
        ),
        None => recorder.fail(
            expected.check,
            format!("{subject} gets a reply that is no error. Answer {recommended}."),
        ),
    }
}
