//! Checks the media types and the protocol version of a POST to the MCP endpoint, and parses it.

use hyper::{
    HeaderMap, StatusCode,
    header::{self, HeaderName, HeaderValue},
};
use nvd_mcp_arguments::quoted;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, JsonRpcMessage, ProtocolVersion, RequestId};
use serde_json::{Value, json};

use super::VERSION_HEADER;
use crate::{
    http::reply::JSON,
    mcp::{
        batch::{self, Member},
        frame::{self, Frame},
    },
    text::encoding::decoded,
};

/// What a POST turned out to hold.
pub enum Post {
    Message(Box<ClientJsonRpcMessage>),
    Batch(Vec<Member>),
    /// The request is not valid, and is answered with this status and JSON-RPC error.
    Refused {
        status: StatusCode,
        error: Value,
    },
    /// The body is a response or a broken notification, neither of which is answered.
    Ignored,
}

pub fn parse(headers: &HeaderMap, body: &[u8]) -> Post {
    if !has_json_body(headers) {
        return refused(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            ErrorCode::INVALID_REQUEST,
            "Send Content-Type: application/json.",
        );
    }
    if !accepts_json(headers) {
        return refused(
            StatusCode::NOT_ACCEPTABLE,
            ErrorCode::INVALID_REQUEST,
            "Answers are JSON. Send an Accept header that allows application/json.",
        );
    }
    match frame::parse(&decoded(body)) {
        Frame::Message(message) => check_message_version(headers, message),
        Frame::Batch(members) => check_batch_version(headers, members),
        // The request itself was well-formed, so the error is an ordinary answer to it.
        Frame::Refused(error) if error["error"]["code"] == ErrorCode::INVALID_PARAMS.0 => {
            let status = StatusCode::OK;
            Post::Refused { status, error }
        }
        Frame::Refused(error) => bad_request(error),
        Frame::Blank => refused(
            StatusCode::BAD_REQUEST,
            ErrorCode::PARSE_ERROR,
            "Parse error: the body is empty. Send one JSON-RPC message.",
        ),
        Frame::Ignored => Post::Ignored,
    }
}

fn check_message_version(headers: &HeaderMap, message: Box<ClientJsonRpcMessage>) -> Post {
    let Some(version) = unsupported_version(headers) else {
        return Post::Message(message);
    };
    let id = match &*message {
        JsonRpcMessage::Request(request) => Some(&request.id),
        _ => None,
    };
    bad_request(unsupported_version_error(id, version))
}

fn check_batch_version(headers: &HeaderMap, members: Vec<Member>) -> Post {
    if let Some(version) = unsupported_version(headers) {
        return bad_request(unsupported_version_error(None, version));
    }
    // A request without the header passes too. The protocol takes it to be of 2025-03-26, which
    // had no such header.
    let allows_batches = headers
        .get_all(VERSION_HEADER)
        .iter()
        .all(|version| version == batch::VERSION.as_str());
    if !allows_batches {
        return bad_request(batch::unsupported_reply());
    }
    Post::Batch(members)
}

/// Returns the version header's value if that is no version which the server speaks.
fn unsupported_version(headers: &HeaderMap) -> Option<&HeaderValue> {
    let version = headers.get(VERSION_HEADER)?;
    let is_supported = ProtocolVersion::KNOWN_VERSIONS
        .iter()
        .any(|known| version == known.as_str());
    (!is_supported).then_some(version)
}

fn unsupported_version_error(id: Option<&RequestId>, version: &HeaderValue) -> Value {
    let version = String::from_utf8_lossy(version.as_bytes());
    let message = format!(
        "Unsupported MCP-Protocol-Version {}. Use one from data.supported.",
        quoted(&version)
    );
    let mut error = frame::error_reply(id, ErrorCode::UNSUPPORTED_PROTOCOL_VERSION, &message);
    error["error"]["data"] =
        json!({"requested": version, "supported": ProtocolVersion::KNOWN_VERSIONS});
    error
}

fn refused(status: StatusCode, code: ErrorCode, message: &str) -> Post {
    let error = frame::error_reply(None, code, message);
    Post::Refused { status, error }
}

fn bad_request(error: Value) -> Post {
    let status = StatusCode::BAD_REQUEST;
    Post::Refused { status, error }
}

/// Returns whether the `Content-Type` among a request's or a response's headers is JSON.
pub fn has_json_body(headers: &HeaderMap) -> bool {
    media_types(headers, header::CONTENT_TYPE).eq([JSON])
}

fn accepts_json(headers: &HeaderMap) -> bool {
    !headers.contains_key(header::ACCEPT)
        || media_types(headers, header::ACCEPT)
            .any(|media_type| matches!(media_type.as_str(), JSON | "application/*" | "*/*"))
}

/// Returns the media types that a header lists, in lower case and without their parameters.
fn media_types(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = String> {
    headers
        .get_all(name)
        .into_iter()
        .flat_map(|value| value.to_str().unwrap_or_default().split(','))
        .filter_map(|item| item.split(';').next())
        .map(|media_type| media_type.trim().to_ascii_lowercase())
}
