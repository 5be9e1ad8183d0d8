//! The tools as plain routes.

use hyper::StatusCode;
use serde_json::{Map, Value};

use super::{
    Site,
    reply::{self, Response},
};
use crate::{
    access::Visitor,
    encoding::decoded,
    error::{Code, ToolError},
};

pub const TOOLS_PATH: &str = "/v1/tools/";

/// The body is JSON whatever its `Content-Type` says, so that a bare `curl -d` works.
pub async fn call(site: &Site, visitor: &Visitor, name: &str, body: &[u8]) -> Result<Response, ToolError> {
    tokio::select! {
        outcome = visitor.call(&site.service, name, arguments(body)) => {
            outcome.map(|payload| reply::json(StatusCode::OK, payload.text))
        }
        () = site.shutting_down.cancelled() => Err(ToolError::cancelled("the server is shutting down")),
    }
}

fn arguments(body: &[u8]) -> Result<Map<String, Value>, ToolError> {
    let body = decoded(body);
    let parsed = if body.trim_ascii().is_empty() { Ok(None) } else { serde_json::from_slice(&body) };
    parsed.map(Option::unwrap_or_default).map_err(|problem| {
        ToolError::new(
            Code::InvalidInput,
            format!("The body must be the tool's arguments as one JSON object: {problem}."),
        )
    })
}
