//! One line of input, as a message for rmcp or as the JSON-RPC error that it deserves.

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, ErrorCode,
    RequestId, RequestMetaObject,
};
use serde::Deserialize;
use serde_json::{Map, Value, json, value::RawValue};

use super::batch::{self, Member};

pub const MAX_BYTES: usize = 1 << 20;
const PROTOCOL_KEYS: &str = "io.modelcontextprotocol/";

pub enum Frame {
    Message(Box<ClientJsonRpcMessage>),
    /// The transport knows whether the version in force allows it.
    Batch(Vec<Member>),
    /// With the reply to send.
    Refused(Value),
    Blank,
    /// A broken notification or a response: neither is answered.
    Ignored,
}

pub fn error(id: Option<&RequestId>, code: ErrorCode, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

pub fn protocol_fields(meta: &RequestMetaObject) -> impl Iterator<Item = (&String, &Value)> {
    meta.0
        .iter()
        .filter(|(key, _)| key.starts_with(PROTOCOL_KEYS))
}

pub(super) fn invalid(id: Option<&RequestId>, problem: &str) -> Frame {
    Frame::Refused(error(
        id,
        ErrorCode::INVALID_REQUEST,
        &format!("Invalid request: {problem}."),
    ))
}

/// `start` is the first [`MAX_BYTES`] of the line. If the id is among them, the caller gets its reply.
pub fn oversized(start: &[u8]) -> Frame {
    invalid(
        id_before_the_break(start).as_ref(),
        &format!("it is over {MAX_BYTES} bytes. Send less at once"),
    )
}

fn id_before_the_break(bytes: &[u8]) -> Option<RequestId> {
    struct Seek<'a>(&'a mut Option<RequestId>);

    impl<'de> serde::de::Visitor<'de> for Seek<'_> {
        type Value = ();

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: serde::de::MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
            while members.next_key::<String>()?.is_some_and(|key| key != "id") {
                members.next_value::<serde::de::IgnoredAny>()?;
            }
            *self.0 = Some(members.next_value()?);
            Ok(())
        }
    }

    let mut id = None;
    let _ = serde::Deserializer::deserialize_map(
        &mut serde_json::Deserializer::from_slice(bytes),
        Seek(&mut id),
    );
    id
}

pub fn parse(line: &[u8]) -> Frame {
    let line = line
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(line)
        .trim_ascii();
    if line.is_empty() {
        return Frame::Blank;
    }
    if line.starts_with(b"[")
        && let Ok(items) = serde_json::from_slice::<Vec<&RawValue>>(line)
    {
        return batch::parse(&items);
    }
    parse_one(line)
}

pub(super) fn parse_one(line: &[u8]) -> Frame {
    match serde_json::from_slice(line) {
        Ok(Value::Object(message)) => from_object(message),
        Ok(_) => invalid(None, "a message must be a JSON object"),
        // Well-formed, but nested too deeply or with a number or escape out of range.
        Err(problem)
            if serde_json::from_slice::<serde::de::IgnoredAny>(line).is_ok()
                && str::from_utf8(line).is_ok() =>
        {
            invalid(id_before_the_break(line).as_ref(), &problem.to_string())
        }
        Err(problem) => Frame::Refused(error(
            None,
            ErrorCode::PARSE_ERROR,
            &format!("Parse error: {problem}. Send one JSON message, in UTF-8."),
        )),
    }
}

fn from_object(mut message: Map<String, Value>) -> Frame {
    if !message.contains_key("method")
        && (message.contains_key("result") || message.contains_key("error"))
    {
        return Frame::Ignored;
    }
    let Ok(id) = message.get("id").map(RequestId::deserialize).transpose() else {
        return invalid(None, "id must be a string or an integer");
    };
    if message
        .get("jsonrpc")
        .is_none_or(|version| version != "2.0")
    {
        return invalid(id.as_ref(), "jsonrpc must be \"2.0\"");
    }
    let Some(method) = message.get("method").and_then(Value::as_str) else {
        return invalid(id.as_ref(), "method must be a string");
    };
    let bad_params = |id: Option<RequestId>, problem| {
        id.map_or(Frame::Ignored, |id| {
            Frame::Refused(error(Some(&id), ErrorCode::INVALID_PARAMS, problem))
        })
    };
    let parsed = match id.clone().filter(|_| method == "tools/call") {
        Some(id) => message
            .swap_remove("params")
            .and_then(tool_call)
            .map(|call| ClientJsonRpcMessage::request(call, id))
            .ok_or("tools/call needs params with a tool's name, and arguments as an object."),
        None => {
            message.retain(|key, value| key != "params" || !value.is_null());
            serde_json::from_value(Value::Object(message))
                .map_err(|_| "params must be an object, as the protocol defines for this method.")
        }
    };
    parsed.map_or_else(
        |problem| bad_params(id, problem),
        |message| Frame::Message(Box::new(message)),
    )
}

/// Built directly: rmcp would try every other kind of request first, and refuse `arguments` that
/// are null or JSON text.
fn tool_call(params: Value) -> Option<ClientRequest> {
    let Value::Object(mut params) = params else {
        return None;
    };
    let mut call = CallToolRequestParams::new(params.get("name")?.as_str()?.to_owned());
    call.arguments = match params.swap_remove("arguments").unwrap_or_default() {
        Value::Object(arguments) => Some(arguments),
        Value::String(text) if !text.trim().is_empty() => serde_json::from_str(&text).ok()?,
        Value::Null | Value::String(_) => None,
        _ => return None,
    };
    let mut request = CallToolRequest::new(call);
    if let Some(meta) = params.swap_remove("_meta").filter(|meta| !meta.is_null()) {
        request
            .extensions
            .insert(RequestMetaObject::deserialize(meta).ok()?);
    }
    Some(ClientRequest::CallToolRequest(request))
}
