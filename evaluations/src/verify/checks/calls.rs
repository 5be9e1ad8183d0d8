//! Checks the results of the tool calls that `--call` asked for.

use serde_json::Value;

use super::{
    Recorder,
    recorder::describe_error,
    shapes::{self, Shape},
};
use crate::{
    json::str_or_empty,
    text::quoted,
    verify::{
        survey::{Call, CallOutcome, Session},
        violation::Check,
    },
};

/// Checks each call that was made or skipped in a session.
pub fn check(recorder: &mut Recorder, session: &Session) {
    for call in &session.calls {
        check_call(recorder, session, call);
    }
}

fn check_call(recorder: &mut Recorder, session: &Session, call: &Call) {
    let subject = format!("The call of {}", quoted(&call.tool));
    let reply = match &call.outcome {
        CallOutcome::Replied(reply) => reply,
        CallOutcome::Skipped(reason) => {
            recorder.warn(
                Check::CallSkipped,
                format!("{subject} was not made, as {reason}."),
            );
            return;
        }
    };
    let Some(result) = reply.get("result") else {
        recorder.warn(
            Check::CallFailed,
            format!("{subject} gets {}.", describe_error(reply)),
        );
        return;
    };
    recorder.require_shape(
        Check::CallResult,
        Shape::CallToolResult,
        [(subject.clone(), result)],
    );
    if result["isError"] == true {
        let message = quoted(str_or_empty(&result["content"][0]["text"]));
        recorder.warn(Check::CallFailed, format!("{subject} fails: {message}."));
    } else if let Some(tool) = session.tool(&call.tool)
        && let Some(schema) = tool.get("outputSchema")
    {
        check_output(recorder, &subject, result, schema);
    }
}

/// Checks a result's structured content against the tool's `outputSchema`.
fn check_output(recorder: &mut Recorder, subject: &str, result: &Value, schema: &Value) {
    let Some(structured) = result.get("structuredContent") else {
        recorder.fail(
            Check::CallOutput,
            format!("{subject} has no structuredContent, though the tool has an outputSchema."),
        );
        return;
    };
    // A reference to another document is never fetched.
    let Ok(validator) = jsonschema::validator_for(schema) else {
        recorder.warn(
            Check::CallOutput,
            format!("{subject} was not checked, as its outputSchema does not compile by itself."),
        );
        return;
    };
    for fault in shapes::faults(&validator, structured) {
        recorder.fail(
            Check::CallOutput,
            format!("{subject} breaks its outputSchema: {fault}."),
        );
    }
}
