//! The tools as plain routes.

use hyper::StatusCode;
use nvd_mcp_arguments::quoted;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::{
    Site,
    reply::{self, Response},
};
use crate::{
    model::{
        catalog::{TOOLS, Tool},
        error::{Code, ToolError},
        records::as_text,
    },
    team::access::Visitor,
    text::encoding::decoded,
};

pub const ROOT: &str = "/v1";
pub const TOOLS_PATH: &str = "/v1/tools/";

/// A tool that a path leads to.
pub struct Endpoint {
    pub method: &'static str,
    name: String,
    in_path: Vec<(String, String)>,
}

/// In the spec's order, so `/runs/latest` comes before `/runs/{run_id}`.
pub fn endpoints(path: &str) -> Vec<Endpoint> {
    if let Some(name) = path.strip_prefix(TOOLS_PATH) {
        return vec![Endpoint {
            method: "POST",
            name: name.to_owned(),
            in_path: Vec::new(),
        }];
    }
    let own = |tool: &Tool| {
        let (method, pattern) = tool.route?;
        let (mut parts, mut in_path) = (path.strip_prefix(ROOT)?.split('/'), Vec::new());
        for wanted in pattern.split('/') {
            match (placeholder(wanted), parts.next()?) {
                (Some(name), part) if !part.is_empty() => in_path.push((
                    name.to_owned(),
                    percent_decode_str(part).decode_utf8_lossy().into_owned(),
                )),
                (_, part) => (part == wanted).then_some(())?,
            }
        }
        parts.next().is_none().then(|| Endpoint {
            method,
            name: tool.name.to_owned(),
            in_path,
        })
    };
    TOOLS.iter().filter_map(own).collect()
}

pub fn placeholder(part: &str) -> Option<&str> {
    part.strip_prefix('{')?.strip_suffix('}')
}

/// The body is JSON whatever its `Content-Type` says, so that a bare `curl -d` works.
pub async fn call(
    site: &Site,
    visitor: &Visitor,
    endpoint: &Endpoint,
    query: &str,
    body: &[u8],
) -> Result<Response, ToolError> {
    let payload = site
        .call(visitor, &endpoint.name, arguments(endpoint, query, body))
        .await?;
    Ok(reply::json(StatusCode::OK, payload.text))
}

fn arguments(
    endpoint: &Endpoint,
    query: &str,
    body: &[u8],
) -> Result<Map<String, Value>, ToolError> {
    let mut arguments = in_body(body)?;
    for (name, value) in url::form_urlencoded::parse(query.as_bytes())
        .into_owned()
        .chain(endpoint.in_path.iter().cloned())
    {
        if arguments
            .insert(name.clone(), value.as_str().into())
            .is_some_and(|other| as_text(&other) != value)
        {
            let message = format!(
                "{} is given twice. Give it once, in the body or in the URL.",
                quoted(&name)
            );
            return Err(ToolError::new(Code::InvalidInput, message));
        }
    }
    Ok(arguments)
}

fn in_body(body: &[u8]) -> Result<Map<String, Value>, ToolError> {
    let body = decoded(body);
    let parsed = if body.trim_ascii().is_empty() {
        Ok(None)
    } else {
        serde_json::from_slice(&body)
    };
    parsed.map(Option::unwrap_or_default).map_err(|problem| {
        ToolError::new(
            Code::InvalidInput,
            format!("The body must be the tool's arguments as one JSON object: {problem}."),
        )
    })
}
