//! The tools as plain routes.

use hyper::StatusCode;
use nvd_mcp_arguments::quoted;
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
pub async fn call(site: &Site, visitor: &Visitor, name: &str, query: &str, body: &[u8]) -> Result<Response, ToolError> {
    tokio::select! {
        outcome = visitor.call(&site.service, name, arguments(query, body)) => {
            outcome.map(|payload| reply::json(StatusCode::OK, payload.text))
        }
        () = site.shutting_down.cancelled() => Err(ToolError::cancelled("the server is shutting down")),
    }
}

fn arguments(query: &str, body: &[u8]) -> Result<Map<String, Value>, ToolError> {
    let mut arguments = in_body(body)?;
    for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
        if arguments.insert(name.to_string(), value.into()).is_some() {
            let message = format!("{} is given twice. Give it once, in the body or in the URL.", quoted(&name));
            return Err(ToolError::new(Code::InvalidInput, message));
        }
    }
    Ok(arguments)
}

fn in_body(body: &[u8]) -> Result<Map<String, Value>, ToolError> {
    let body = decoded(body);
    let parsed = if body.trim_ascii().is_empty() { Ok(None) } else { serde_json::from_slice(&body) };
    parsed.map(Option::unwrap_or_default).map_err(|problem| {
        ToolError::new(
            Code::InvalidInput,
            format!("The body must be the tool's arguments as one JSON object: {problem}."),
        )
    })
}
