//! MCP's Streamable HTTP transport, without sessions or streams.
//!
//! rmcp applies each protocol version's rules for headers. Before it sees a request, `post` deals
//! with what rmcp would refuse in plain text or although stdio takes it, and `shortcut` answers
//! the calls that none of those rules touch.

mod post;
mod shortcut;

use std::sync::Arc;

use futures_util::future::join_all;
use http_body_util::Full;
use hyper::{
    Request, StatusCode,
    body::Bytes,
    header::{self, HeaderValue},
    http::request::Parts,
};
use post::Post;
use rmcp::{
    model::{ClientJsonRpcMessage, ErrorCode, JsonRpcMessage},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};

use super::reply::{self, Response};
use crate::{
    mcp::{
        McpServer,
        batch::{self, Member},
        frame,
    },
    model::error::ToolError,
    team::gateway::{Gateway, Principal},
};

const VERSION_HEADER: &str = "mcp-protocol-version";

/// Answers a POST to the MCP endpoint, which `principal` has sent.
pub async fn answer(
    gateway: &Gateway,
    principal: &Principal,
    head: Parts,
    body: &[u8],
) -> Result<Response, ToolError> {
    match post::parse(&head.headers, body) {
        Post::Message(message) => answer_message(gateway, principal, head, &message).await,
        Post::Batch(members) => Ok(answer_batch(gateway, principal, head, members).await),
        Post::Refused { status, error } => Ok(reply::json(status, error.to_string())),
        Post::Ignored => Ok(reply::empty(StatusCode::ACCEPTED)),
    }
}

async fn answer_message(
    gateway: &Gateway,
    principal: &Principal,
    head: Parts,
    message: &ClientJsonRpcMessage,
) -> Result<Response, ToolError> {
    match shortcut::plain_call(&head.headers, message) {
        Some(call) => call.answer(gateway, principal).await,
        None => answer_through_rmcp(gateway, principal, head, message).await,
    }
}

/// Hands one message to a server and a transport of rmcp's, which last for only this message.
async fn answer_through_rmcp(
    gateway: &Gateway,
    principal: &Principal,
    mut head: Parts,
    message: &ClientJsonRpcMessage,
) -> Result<Response, ToolError> {
    let body = serde_json::to_vec(message).map_err(|_| ToolError::internal())?;
    // No response is a stream, but rmcp requires clients to accept one.
    head.headers.insert(
        header::ACCEPT,
        HeaderValue::from_static("application/json, text/event-stream"),
    );
    let settings = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(body.len())
        // The guard has checked `Host` and `Origin`, as it does for every route.
        .disable_allowed_hosts();
    let server = McpServer::for_http_request(gateway.clone(), principal.clone());
    let transport = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(NeverSessionManager::default()),
        settings,
    );
    let request = Request::from_parts(head, Full::new(Bytes::from(body)));
    let (head, body) = transport.handle(request).await.into_parts();
    let body = reply::body_bytes(body).await;
    Ok(Response::from_parts(head, Full::new(body)))
}

/// Runs a batch's members concurrently, each as if it had been posted alone, so that scopes, limits
/// and activity apply to each.
async fn answer_batch(
    gateway: &Gateway,
    principal: &Principal,
    mut head: Parts,
    members: Vec<Member>,
) -> Response {
    // These headers describe a single message, and belong to a later version than batches.
    head.headers.remove("mcp-method");
    head.headers.remove("mcp-name");
    let answers = members
        .into_iter()
        .map(|member| answer_member(gateway, principal, &head, member));
    let replies: Vec<_> = join_all(answers).await.into_iter().flatten().collect();
    match batch::join_replies(&replies) {
        Some(replies) => reply::json(StatusCode::OK, replies),
        None => reply::empty(StatusCode::ACCEPTED),
    }
}

/// Returns the JSON of the reply to one member of a batch.
///
/// A notification gives `None` and is dropped, as without sessions it has nothing to act on.
async fn answer_member(
    gateway: &Gateway,
    principal: &Principal,
    head: &Parts,
    member: Member,
) -> Option<Vec<u8>> {
    let message = match member {
        Member::Message(message) => message,
        Member::Refused(error) => return Some(error.to_string().into()),
    };
    let JsonRpcMessage::Request(request) = &*message else {
        return None;
    };
    let id = Some(&request.id);
    let error = match answer_message(gateway, principal, head.clone(), &message).await {
        Ok(response) => {
            let is_json = post::has_json_body(response.headers());
            let body = reply::body_bytes(response.into_body()).await;
            if is_json {
                return Some(body.into());
            }
            // rmcp has refused the request in plain text.
            frame::error_reply(
                id,
                ErrorCode::INVALID_REQUEST,
                &String::from_utf8_lossy(&body),
            )
        }
        Err(error) => frame::error_reply(id, ErrorCode::INTERNAL_ERROR, &error.message),
    };
    Some(error.to_string().into())
}
