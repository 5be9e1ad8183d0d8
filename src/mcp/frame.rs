//! Parses a frame, which is a line on stdio or a body over HTTP, into a message for rmcp or into
//! the JSON-RPC error that answers it.

#[cfg(test)]
mod tests;

use std::fmt;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, ErrorCode,
    RequestId, RequestMetaObject,
};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::{Map, Value, json, value::RawValue};

use super::batch::{self, MAX_MEMBERS, Member};

/// The longest line that is read from stdin.
pub const MAX_BYTES: usize = 1 << 20;
/// The keys in a request's `_meta` that start with this belong to MCP itself.
const PROTOCOL_KEY_PREFIX: &str = "io.modelcontextprotocol/";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// What a frame turned out to hold.
pub enum Frame {
    Message(Box<ClientJsonRpcMessage>),
    /// The transport must still check that the version in force allows batches.
    Batch(Vec<Member>),
    /// The frame is not valid, and this is the error to reply with.
    Refused(Value),
    /// The frame holds only white space.
    Blank,
    /// The frame is a response or a broken notification, neither of which is answered.
    Ignored,
}

/// Why well-formed JSON is not a request that the server can take.
#[derive(Debug, thiserror::Error)]
pub(super) enum InvalidRequest {
    #[error("it is over {MAX_BYTES} bytes. Send less at once")]
    TooLong,
    /// It is nested too deeply, or has a number or an escape that is out of range.
    #[error(transparent)]
    BeyondParserLimits(serde_json::Error),
    #[error("a message must be a JSON object")]
    NotAnObject,
    #[error("id must be a string or an integer")]
    BadId,
    #[error("jsonrpc must be \"2.0\"")]
    BadJsonRpcVersion,
    #[error("method must be a string")]
    BadMethod,
    #[error("a call with this id is still running. Use a new id")]
    IdInUse,
    #[error(
        "only protocol {} has batches. Send one message at a time",
        batch::VERSION
    )]
    BatchesUnsupported,
    #[error("the batch is empty. Send at least one message")]
    EmptyBatch,
    #[error("the batch has {0} members, and the limit is {MAX_MEMBERS}. Split it")]
    BatchTooLarge(usize),
    #[error("an earlier member of the batch has this id. Give each its own")]
    IdRepeatedInBatch,
    #[error("initialize cannot be part of a batch. Send it alone")]
    InitializeInBatch,
    #[error("its _meta names a protocol version that has no batches. Send it alone")]
    OtherVersionInBatch,
}

impl InvalidRequest {
    /// Builds the error reply. `id` is `None` if the request's id is not known.
    pub(super) fn reply(&self, id: Option<&RequestId>) -> Value {
        let message = format!("Invalid request: {self}.");
        error_reply(id, ErrorCode::INVALID_REQUEST, &message)
    }

    pub(super) fn into_frame(self, id: Option<&RequestId>) -> Frame {
        Frame::Refused(self.reply(id))
    }
}

/// Builds a JSON-RPC error response. `id` is `None` if the request's id is not known.
pub fn error_reply(id: Option<&RequestId>, code: ErrorCode, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

/// Returns the members of a request's `_meta` that MCP defines, such as the protocol's version.
pub fn protocol_fields(meta: &RequestMetaObject) -> impl Iterator<Item = (&String, &Value)> {
    meta.0
        .iter()
        .filter(|(key, _)| key.starts_with(PROTOCOL_KEY_PREFIX))
}

/// Returns the [`protocol_fields`] of a `tools/call` that has been parsed here.
pub fn protocol_fields_of_call(call: &CallToolRequest) -> impl Iterator<Item = (&String, &Value)> {
    let meta = call.extensions.get::<RequestMetaObject>();
    meta.into_iter().flat_map(protocol_fields)
}

/// Returns the id and the call if `message` is a `tools/call` request.
pub fn as_tool_call(message: &ClientJsonRpcMessage) -> Option<(&RequestId, &CallToolRequest)> {
    let ClientJsonRpcMessage::Request(request) = message else {
        return None;
    };
    let ClientRequest::CallToolRequest(call) = &request.request else {
        return None;
    };
    Some((&request.id, call))
}

/// Parses a frame that holds one message or a batch.
pub fn parse(bytes: &[u8]) -> Frame {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    let bytes = bytes.trim_ascii();
    if bytes.is_empty() {
        return Frame::Blank;
    }
    if bytes.starts_with(b"[")
        && let Ok(items) = serde_json::from_slice::<Vec<&RawValue>>(bytes)
    {
        return batch::parse(&items);
    }
    parse_message(bytes)
}

/// Refuses a line that is over [`MAX_BYTES`], of which `start` is the part that was read.
///
/// If that part holds the request's id, the reply has it too, so that the client stops waiting.
pub fn oversized(start: &[u8]) -> Frame {
    InvalidRequest::TooLong.into_frame(salvage_id(start).as_ref())
}

/// Parses one message. A batch is refused here.
pub(super) fn parse_message(bytes: &[u8]) -> Frame {
    match serde_json::from_slice(bytes) {
        Ok(Value::Object(message)) => parse_object(message),
        Ok(_) => InvalidRequest::NotAnObject.into_frame(None),
        Err(error) if is_well_formed_json(bytes) => {
            InvalidRequest::BeyondParserLimits(error).into_frame(salvage_id(bytes).as_ref())
        }
        Err(error) => {
            let message = format!("Parse error: {error}. Send one JSON message, in UTF-8.");
            Frame::Refused(error_reply(None, ErrorCode::PARSE_ERROR, &message))
        }
    }
}

fn is_well_formed_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(bytes).is_ok() && str::from_utf8(bytes).is_ok()
}

fn parse_object(mut message: Map<String, Value>) -> Frame {
    let is_response = !message.contains_key("method")
        && (message.contains_key("result") || message.contains_key("error"));
    if is_response {
        return Frame::Ignored;
    }
    let Ok(id) = message.get("id").map(RequestId::deserialize).transpose() else {
        return InvalidRequest::BadId.into_frame(None);
    };
    if message.get("jsonrpc").and_then(Value::as_str) != Some("2.0") {
        return InvalidRequest::BadJsonRpcVersion.into_frame(id.as_ref());
    }
    let Some(method) = message.get("method").and_then(Value::as_str) else {
        return InvalidRequest::BadMethod.into_frame(id.as_ref());
    };
    match id {
        Some(id) if method == "tools/call" => parse_tool_call(id, message.swap_remove("params")),
        id => parse_with_rmcp(id, message),
    }
}

/// Parses a request other than `tools/call`, or a notification, which has no `id`.
fn parse_with_rmcp(id: Option<RequestId>, mut message: Map<String, Value>) -> Frame {
    // Some clients send null for a method that has no parameters.
    message.retain(|key, value| key != "params" || !value.is_null());
    match (serde_json::from_value(Value::Object(message)), id) {
        (Ok(message), _) => Frame::Message(Box::new(message)),
        (Err(_), Some(id)) => invalid_params(
            &id,
            "params must be an object, as the protocol defines for this method.",
        ),
        (Err(_), None) => Frame::Ignored,
    }
}

/// Parses a `tools/call` without rmcp, which would try every other kind of request first, and
/// would refuse `arguments` that are null or JSON text.
fn parse_tool_call(id: RequestId, params: Option<Value>) -> Frame {
    let Some(call) = params.and_then(tool_call_from_params) else {
        return invalid_params(
            &id,
            "tools/call needs params with a tool's name, and arguments as an object.",
        );
    };
    let request = ClientRequest::CallToolRequest(call);
    Frame::Message(Box::new(ClientJsonRpcMessage::request(request, id)))
}

/// Returns `None` if the name is missing, or if the arguments or `_meta` are not objects.
fn tool_call_from_params(params: Value) -> Option<CallToolRequest> {
    let Value::Object(mut params) = params else {
        return None;
    };
    let name = params.get("name")?.as_str()?;
    let mut call = CallToolRequestParams::new(name.to_owned());
    call.arguments = match params.swap_remove("arguments").unwrap_or_default() {
        Value::Object(arguments) => Some(arguments),
        Value::Null => None,
        Value::String(text) if text.trim().is_empty() => None,
        Value::String(text) => serde_json::from_str(&text).ok()?,
        _ => return None,
    };
    let mut request = CallToolRequest::new(call);
    if let Some(meta) = params.swap_remove("_meta")
        && !meta.is_null()
    {
        let meta = RequestMetaObject::deserialize(meta).ok()?;
        request.extensions.insert(meta);
    }
    Some(request)
}

fn invalid_params(id: &RequestId, message: &str) -> Frame {
    Frame::Refused(error_reply(Some(id), ErrorCode::INVALID_PARAMS, message))
}

/// Finds the `id` of a message that cannot be parsed whole, if it comes before the fault.
fn salvage_id(bytes: &[u8]) -> Option<RequestId> {
    let mut id = None;
    let mut deserializer = serde_json::Deserializer::from_slice(bytes);
    // The parse fails on what follows the id, so the visitor hands the id over by reference.
    let _ = deserializer.deserialize_map(IdFinder { found: &mut id });
    id
}

/// Skips an object's members until it meets `id`.
struct IdFinder<'a> {
    found: &'a mut Option<RequestId>,
}

impl<'de> Visitor<'de> for IdFinder<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            if key == "id" {
                *self.found = Some(members.next_value()?);
                break;
            }
            members.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
