//! MCP's Streamable HTTP transport, without sessions or streams.
//!
//! rmcp applies each protocol version's rules for headers. What it would refuse in plain text, or
//! though stdio takes it, is dealt with here first. So is a call that none of those rules touch,
//! as rmcp's tasks and channels would take as long as a lookup.

use std::sync::Arc;

use http_body_util::{BodyExt, Full};
use hyper::{
    HeaderMap, Request, StatusCode,
    body::Bytes,
    header::{self, HeaderName, HeaderValue},
    http::request::Parts,
};
use nvd_mcp_arguments::quoted;
use rmcp::{
    model::{
        CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, ErrorCode, JsonRpcMessage, ProtocolVersion,
        RequestId,
    },
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::{Value, json};

use super::{
    Site,
    reply::{self, JSON, Response},
};
use crate::{
    access::Visitor,
    encoding::decoded,
    error::ToolError,
    mcp::{
        Server, call_reply,
        frame::{self, Frame},
    },
};

const VERSION_HEADER: &str = "mcp-protocol-version";

pub async fn answer(site: &Site, visitor: Visitor, mut head: Parts, body: &[u8]) -> Result<Response, ToolError> {
    let message = match message(&head.headers, body) {
        Ok(message) => message,
        Err((status, error)) => {
            return Ok(error.map_or(reply::empty(status), |error| reply::json(status, error.to_string())));
        }
    };
    if let Some((id, call)) = plain_call(&head.headers, &message) {
        let outcome = site.call(&visitor, &call.name, Ok(call.arguments.clone().unwrap_or_default())).await;
        let body = call_reply::write(id, outcome.map(|payload| payload.text), false);
        return Ok(reply::json(StatusCode::OK, body.map_err(|_| ToolError::internal())?));
    }
    let body = Bytes::from(serde_json::to_vec(&message).map_err(|_| ToolError::internal())?);
    // No answer is a stream, but rmcp wants clients to accept one.
    head.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    let server = Server::for_request(site.service.clone(), site.shutting_down.clone(), visitor);
    let settings = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(body.len())
        // The guard has checked Host and Origin, as it does for every route.
        .disable_allowed_hosts();
    let transport =
        StreamableHttpService::new(move || Ok(server.clone()), Arc::new(NeverSessionManager::default()), settings);
    let (head, body) = transport.handle(Request::from_parts(head, Full::new(body))).await.into_parts();
    let Ok(body) = body.collect().await;
    Ok(Response::from_parts(head, Full::new(body.to_bytes())))
}

/// A `tools/call` that says nothing of the protocol but, at most, a version before 2026-07-28.
fn plain_call<'a>(
    headers: &HeaderMap,
    message: &'a ClientJsonRpcMessage,
) -> Option<(&'a RequestId, &'a CallToolRequestParams)> {
    let JsonRpcMessage::Request(request) = message else { return None };
    let ClientRequest::CallToolRequest(call) = &request.request else { return None };
    let mut said = headers.iter().filter(|(name, _)| name.as_str().starts_with("mcp-"));
    let is_older = |(name, version): (&HeaderName, &HeaderValue)| {
        name == VERSION_HEADER && version < ProtocolVersion::V_2026_07_28.as_str()
    };
    let mut fields = call.extensions.get().into_iter().flat_map(frame::protocol_fields);
    (said.next().is_none_or(is_older) && said.next().is_none() && fields.next().is_none())
        .then_some((&request.id, &call.params))
}

/// Otherwise, the status and body to answer with.
fn message(headers: &HeaderMap, body: &[u8]) -> Result<Box<ClientJsonRpcMessage>, (StatusCode, Option<Value>)> {
    let invalid = |status, problem| Err((status, Some(frame::error(None, ErrorCode::INVALID_REQUEST, problem))));
    if !media_types(headers, header::CONTENT_TYPE).eq([JSON]) {
        return invalid(StatusCode::UNSUPPORTED_MEDIA_TYPE, "Send Content-Type: application/json.");
    }
    let accepts_json =
        media_types(headers, header::ACCEPT).any(|kind| [JSON, "application/*", "*/*"].contains(&&*kind));
    if headers.contains_key(header::ACCEPT) && !accepts_json {
        return invalid(
            StatusCode::NOT_ACCEPTABLE,
            "Answers are JSON. Send an Accept header that allows application/json.",
        );
    }
    let message = match frame::parse(&decoded(body)) {
        Frame::Message(message) => message,
        // Bad params are an answer to a well-formed request.
        Frame::Refused(error) if error["error"]["code"] == ErrorCode::INVALID_PARAMS.0 => {
            return Err((StatusCode::OK, Some(error)));
        }
        Frame::Refused(error) => return Err((StatusCode::BAD_REQUEST, Some(error))),
        Frame::Blank => {
            let error = frame::error(
                None,
                ErrorCode::PARSE_ERROR,
                "Parse error: the body is empty. Send one JSON-RPC message.",
            );
            return Err((StatusCode::BAD_REQUEST, Some(error)));
        }
        Frame::Ignored => return Err((StatusCode::ACCEPTED, None)),
    };
    let supported = ProtocolVersion::KNOWN_VERSIONS;
    let is_supported = |version: &&HeaderValue| supported.iter().any(|known| *version == known.as_str());
    let Some(version) = headers.get(VERSION_HEADER).filter(|version| !is_supported(version)) else {
        return Ok(message);
    };
    let id = if let JsonRpcMessage::Request(request) = &*message { Some(&request.id) } else { None };
    let version = String::from_utf8_lossy(version.as_bytes());
    let problem = format!("Unsupported MCP-Protocol-Version {}. Use one from data.supported.", quoted(&version));
    let mut error = frame::error(id, ErrorCode::UNSUPPORTED_PROTOCOL_VERSION, &problem);
    error["error"]["data"] = json!({"requested": version, "supported": supported});
    Err((StatusCode::BAD_REQUEST, Some(error)))
}

/// In lower case, and without their parameters.
fn media_types(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = String> {
    let listed = headers.get_all(name).into_iter().flat_map(|value| value.to_str().unwrap_or_default().split(','));
    listed.filter_map(|kind| Some(kind.split(';').next()?.trim().to_ascii_lowercase()))
}
