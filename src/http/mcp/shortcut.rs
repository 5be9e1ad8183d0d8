//! Answers a plain `tools/call` without rmcp, whose tasks and channels take as long as a lookup.
//!
//! The shortcut skips no check: it calls the same gateway and builds the same reply as rmcp's
//! handler, and it takes only calls to which none of rmcp's rules for headers apply.

use hyper::{HeaderMap, StatusCode};
use rmcp::model::{CallToolRequestParams, ClientJsonRpcMessage, ProtocolVersion, RequestId};

use super::VERSION_HEADER;
use crate::{
    http::reply::{self, Response},
    mcp::{
        call_reply::{CallReply, ResultTypeField},
        frame,
    },
    model::error::ToolError,
    team::gateway::{Gateway, Principal, ToolCall},
};

/// A `tools/call` that says nothing about the protocol except, at most, a version header from
/// before 2026-07-28.
pub struct PlainCall<'a> {
    id: &'a RequestId,
    params: &'a CallToolRequestParams,
}

/// Returns `None` unless the message, with these headers, is a [`PlainCall`].
pub fn plain_call<'a>(
    headers: &HeaderMap,
    message: &'a ClientJsonRpcMessage,
) -> Option<PlainCall<'a>> {
    let (id, request) = frame::as_tool_call(message)?;
    let has_protocol_fields = frame::protocol_fields_of_call(request).next().is_some();
    if has_protocol_fields || !are_plain(headers) {
        return None;
    }
    Some(PlainCall {
        id,
        params: &request.params,
    })
}

/// Returns whether the only `Mcp-` header, if there is any, is a version before 2026-07-28.
fn are_plain(headers: &HeaderMap) -> bool {
    let mut mcp_headers = headers
        .iter()
        .filter(|(name, _)| name.as_str().starts_with("mcp-"));
    let Some((name, value)) = mcp_headers.next() else {
        return true;
    };
    // Versions are dates, so they sort as text.
    name == VERSION_HEADER
        && value < ProtocolVersion::V_2026_07_28.as_str()
        && mcp_headers.next().is_none()
}

impl PlainCall<'_> {
    pub async fn answer(
        self,
        gateway: &Gateway,
        principal: &Principal,
    ) -> Result<Response, ToolError> {
        let arguments = self.params.arguments.clone().unwrap_or_default();
        let call = ToolCall::new(&self.params.name, Ok(arguments));
        let outcome = gateway.call(principal, call).await;
        let body = CallReply::new(outcome)
            .into_json(self.id, ResultTypeField::Absent)
            .map_err(|_| ToolError::internal())?;
        Ok(reply::json(StatusCode::OK, body))
    }
}

#[cfg(test)]
mod tests {
    use hyper::header::HeaderValue;

    use super::*;

    #[track_caller]
    fn check(sent: &[(&'static str, &'static str)], expected: bool) {
        let mut headers = HeaderMap::new();
        for &(name, value) in sent {
            headers.append(name, HeaderValue::from_static(value));
        }
        assert_eq!(are_plain(&headers), expected, "{sent:?}");
    }

    #[test]
    fn any_mcp_header_but_one_older_version_leaves_the_call_to_rmcp() {
        let older = (VERSION_HEADER, "2025-11-25");
        check(&[("accept", "*/*")], true);
        check(&[older], true);
        check(&[(VERSION_HEADER, "2026-07-28")], false);
        check(&[older, older], false);
        check(&[older, ("mcp-method", "tools/call")], false);
        check(&[("mcp-session-id", "1")], false);
    }
}
