//! The error codes here are those of JSON-RPC 2.0, section 5.1.

use itertools::Itertools;

use super::*;

fn describe_message(message: &ClientJsonRpcMessage) -> String {
    let json = json!(message);
    format!("{} {}", json["method"].as_str().unwrap(), json["id"])
}

fn describe_refusal(reply: &Value) -> String {
    format!("{} {}", reply["error"]["code"], reply["id"])
}

fn describe_member(member: &Member) -> String {
    match member {
        Member::Message(message) => describe_message(message),
        Member::Refused(reply) => describe_refusal(reply),
    }
}

/// Describes a message by its method and id, and a refusal by its code and id.
fn describe(frame: &Frame) -> String {
    match frame {
        Frame::Message(message) => describe_message(message),
        Frame::Refused(reply) => describe_refusal(reply),
        Frame::Batch(members) => format!("[{}]", members.iter().map(describe_member).join(", ")),
        Frame::Blank => "blank".to_owned(),
        Frame::Ignored => "ignored".to_owned(),
    }
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (input, expected) in cases {
        assert_eq!(describe(&parse(input.as_bytes())), *expected, "{input}");
    }
}

#[test]
fn requests_and_notifications_are_messages() {
    check(&[
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#, "ping 1"),
        (
            r#"{"jsonrpc":"2.0","id":"a","method":"ping","params":null}"#,
            r#"ping "a""#,
        ),
        (
            "\u{feff} {\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\r\n",
            "ping 1",
        ),
        (
            r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
            "notifications/initialized null",
        ),
    ]);
}

#[test]
fn blank_lines_and_responses_get_no_reply() {
    check(&[
        (" \r\n", "blank"),
        (r#"{"jsonrpc":"2.0","id":1,"result":{}}"#, "ignored"),
        (r#"{"jsonrpc":"2.0","id":1,"error":{}}"#, "ignored"),
    ]);
}

#[test]
fn a_refusal_has_the_standard_code_and_the_id_if_that_can_be_read() {
    check(&[
        ("{", "-32700 null"),
        ("7", "-32600 null"),
        (
            r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#,
            "-32600 null",
        ),
        (r#"{"id":1,"method":"ping"}"#, "-32600 1"),
        (r#"{"jsonrpc":"2.0","id":1,"method":7}"#, "-32600 1"),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":1e999}"#,
            "-32600 1",
        ),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call"}"#,
            "-32602 1",
        ),
    ]);
}

#[test]
fn an_oversized_line_is_refused_under_its_id_if_that_was_read() {
    for (start, expected) in [
        (r#"{"jsonrpc":"2.0","id":4,"params":{"a":"xx"#, "-32600 4"),
        (r#"{"params":{"id":4,"a":"xx"#, "-32600 null"),
    ] {
        assert_eq!(describe(&oversized(start.as_bytes())), expected, "{start}");
    }
}

#[test]
fn a_calls_arguments_may_be_an_object_json_text_or_nothing() {
    for (sent, expected) in [
        (json!({"a": 1}), Some(json!({"a": 1}))),
        (json!(r#"{"a":1}"#), Some(json!({"a": 1}))),
        (json!(null), Some(json!(null))),
        (json!(" "), Some(json!(null))),
        (json!([1]), None),
        (json!("[1]"), None),
    ] {
        let call = tool_call_from_params(json!({"name": "tool", "arguments": sent}));
        assert_eq!(
            call.map(|call| json!(call.params.arguments)),
            expected,
            "{sent}"
        );
    }
}

#[test]
fn each_member_of_a_batch_is_judged_alone() {
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
    let cancellation = json!({
        "jsonrpc": "2.0",
        "method": "notifications/cancelled",
        "params": {"requestId": 1},
    });
    check(&[
        ("[]", "-32600 null"),
        (&json!([7, ping]).to_string(), "[-32600 null, ping 1]"),
        (&json!([[ping]]).to_string(), "[-32600 null]"),
        (&json!([ping, ping]).to_string(), "[ping 1, -32600 1]"),
        (
            &json!([ping, cancellation]).to_string(),
            "[notifications/cancelled null]",
        ),
    ]);
}
