//! MCP's Streamable HTTP transport, without sessions or streams.
//!
//! rmcp applies each protocol version's rules for headers. What it would refuse in plain text, or
//! though stdio takes it, is dealt with here first. So is a call that none of those rules touch,
//! as rmcp's tasks and channels would take as long as a lookup.

use std::sync::Arc;

use futures_util::future::join_all;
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
        CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, ErrorCode, JsonRpcMessage,
        ProtocolVersion, RequestId,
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
    mcp::{
        Server,
        batch::{self, Member},
        call_reply,
        frame::{self, Frame},
    },
    model::error::ToolError,
    team::access::Visitor,
    text::encoding::decoded,
};

const VERSION_HEADER: &str = "mcp-protocol-version";

/// The body of a request.
enum Posted {
    One(Box<ClientJsonRpcMessage>),
    Batch(Vec<Member>),
}

pub async fn answer(
    site: &Site,
    visitor: Visitor,
    head: Parts,
    body: &[u8],
) -> Result<Response, ToolError> {
    match posted(&head.headers, body) {
        Ok(Posted::One(message)) => answer_one(site, visitor, head, &message).await,
        Ok(Posted::Batch(members)) => answer_batch(site, &visitor, head, members).await,
        Err((status, error)) => Ok(error.map_or(reply::empty(status), |error| {
            reply::json(status, error.to_string())
        })),
    }
}

/// The members run at once, each as if it had been posted alone, so scopes, limits and activity apply to each.
async fn answer_batch(
    site: &Site,
    visitor: &Visitor,
    mut head: Parts,
    members: Vec<Member>,
) -> Result<Response, ToolError> {
    // These headers describe one message, and are from a later version.
    head.headers.remove("mcp-method");
    head.headers.remove("mcp-name");
    let replies = join_all(
        members
            .into_iter()
            .map(|member| answer_member(site, visitor, &head, member)),
    )
    .await;
    Ok(
        match batch::join(&Vec::from_iter(replies.into_iter().flatten())) {
            Some(replies) => reply::json(StatusCode::OK, replies),
            None => reply::empty(StatusCode::ACCEPTED),
        },
    )
}

/// `None` for a notification, which has nothing to act on where there are no sessions.
async fn answer_member(
    site: &Site,
    visitor: &Visitor,
    head: &Parts,
    member: Member,
) -> Option<Vec<u8>> {
    let message = match member {
        Member::Message(message) => message,
        Member::Refused(reply) => return Some(reply.to_string().into()),
    };
    let JsonRpcMessage::Request(request) = &*message else {
        return None;
    };
    let (code, problem) = match answer_one(site, visitor.clone(), head.clone(), &message).await {
        Ok(response) => {
            let is_json = media_types(response.headers(), header::CONTENT_TYPE).eq([JSON]);
            let Ok(body) = response.into_body().collect().await;
            let body = body.to_bytes();
            if is_json {
                return Some(body.into());
            }
            (
                ErrorCode::INVALID_REQUEST,
                String::from_utf8_lossy(&body).into_owned(),
            )
        }
        Err(error) => (ErrorCode::INTERNAL_ERROR, error.message),
    };
    Some(
        frame::error(Some(&request.id), code, &problem)
            .to_string()
            .into(),
    )
}

async fn answer_one(
    site: &Site,
    visitor: Visitor,
    mut head: Parts,
    message: &ClientJsonRpcMessage,
) -> Result<Response, ToolError> {
    if let Some((id, call)) = plain_call(&head.headers, message) {
        let outcome = site
            .call(
                &visitor,
                &call.name,
                Ok(call.arguments.clone().unwrap_or_default()),
            )
            .await;
        let body = call_reply::write(id, outcome.map(|payload| payload.text), false);
        return Ok(reply::json(
            StatusCode::OK,
            body.map_err(|_| ToolError::internal())?,
        ));
    }
    let body = Bytes::from(serde_json::to_vec(message).map_err(|_| ToolError::internal())?);
    // No answer is a stream, but rmcp wants clients to accept one.
    head.headers.insert(
        header::ACCEPT,
        HeaderValue::from_static("application/json, text/event-stream"),
    );
    let server = Server::for_request(site.service.clone(), site.shutting_down.clone(), visitor);
    let settings = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(body.len())
        // The guard has checked Host and Origin, as it does for every route.
        .disable_allowed_hosts();
    let transport = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(NeverSessionManager::default()),
        settings,
    );
    let (head, body) = transport
        .handle(Request::from_parts(head, Full::new(body)))
        .await
        .into_parts();
    let Ok(body) = body.collect().await;
    Ok(Response::from_parts(head, Full::new(body.to_bytes())))
}

/// A `tools/call` that says nothing of the protocol but, at most, a version before 2026-07-28.
fn plain_call<'a>(
    headers: &HeaderMap,
    message: &'a ClientJsonRpcMessage,
) -> Option<(&'a RequestId, &'a CallToolRequestParams)> {
    let JsonRpcMessage::Request(request) = message else {
        return None;
    };
    let ClientRequest::CallToolRequest(call) = &request.request else {
        return None;
    };
    let mut said = headers
        .iter()
        .filter(|(name, _)| name.as_str().starts_with("mcp-"));
    let is_older = |(name, version): (&HeaderName, &HeaderValue)| {
        name == VERSION_HEADER && version < ProtocolVersion::V_2026_07_28.as_str()
    };
    let mut fields = call
        .extensions
        .get()
        .into_iter()
        .flat_map(frame::protocol_fields);
    (said.next().is_none_or(is_older) && said.next().is_none() && fields.next().is_none())
        .then_some((&request.id, &call.params))
}

/// Otherwise, the status and body to answer with.
fn posted(headers: &HeaderMap, body: &[u8]) -> Result<Posted, (StatusCode, Option<Value>)> {
    let invalid = |status, problem| {
        Err((
            status,
            Some(frame::error(None, ErrorCode::INVALID_REQUEST, problem)),
        ))
    };
    if !media_types(headers, header::CONTENT_TYPE).eq([JSON]) {
        return invalid(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "Send Content-Type: application/json.",
        );
    }
    let accepts_json = media_types(headers, header::ACCEPT)
        .any(|kind| [JSON, "application/*", "*/*"].contains(&&*kind));
    if headers.contains_key(header::ACCEPT) && !accepts_json {
        return invalid(
            StatusCode::NOT_ACCEPTABLE,
            "Answers are JSON. Send an Accept header that allows application/json.",
        );
    }
    let posted = match frame::parse(&decoded(body)) {
        Frame::Message(message) => Posted::One(message),
        Frame::Batch(members) => Posted::Batch(members),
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
    let is_supported =
        |version: &&HeaderValue| supported.iter().any(|known| *version == known.as_str());
    let Some(version) = headers
        .get(VERSION_HEADER)
        .filter(|version| !is_supported(version))
    else {
        // The protocol takes a request without the header to be of 2025-03-26, which had no such header.
        let has_batches = headers
            .get_all(VERSION_HEADER)
            .iter()
            .all(|version| version == batch::VERSION.as_str());
        return match posted {
            Posted::Batch(_) if !has_batches => {
                Err((StatusCode::BAD_REQUEST, Some(batch::refusal())))
            }
            posted => Ok(posted),
        };
    };
    let id = match &posted {
        Posted::One(message) if let JsonRpcMessage::Request(request) = &**message => {
            Some(&request.id)
        }
        _ => None,
    };
    let version = String::from_utf8_lossy(version.as_bytes());
    let problem = format!(
        "Unsupported MCP-Protocol-Version {}. Use one from data.supported.",
        quoted(&version)
    );
    let mut error = frame::error(id, ErrorCode::UNSUPPORTED_PROTOCOL_VERSION, &problem);
    error["error"]["data"] = json!({"requested": version, "supported": supported});
    Err((StatusCode::BAD_REQUEST, Some(error)))
}

/// In lower case, and without their parameters.
fn media_types(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = String> {
    let listed = headers
        .get_all(name)
        .into_iter()
        .flat_map(|value| value.to_str().unwrap_or_default().split(','));
    listed.filter_map(|kind| Some(kind.split(';').next()?.trim().to_ascii_lowercase()))
}
