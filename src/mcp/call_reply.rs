//! The reply to `tools/call`, written straight from the payload's text. rmcp would serialise the payload again.

use std::io::{self, Write};

use rmcp::model::{ErrorCode, RequestId};

use super::frame;
use crate::model::error::{Code, ToolError};

/// Whether it is a JSON-RPC error, and not a result with `isError`.
pub fn is_refusal(error: &ToolError) -> bool {
    matches!(error.code, Code::UnknownTool | Code::MissingScope)
}

/// `outcome` has the payload's JSON. Only protocol 2026-07-28 has a result type.
pub fn write(
    id: &RequestId,
    outcome: Result<String, ToolError>,
    has_result_type: bool,
) -> io::Result<Vec<u8>> {
    let (text, is_error) = match outcome {
        Ok(text) => (text, false),
        Err(error) if is_refusal(&error) => {
            return Ok(serde_json::to_vec(&frame::error(
                Some(id),
                ErrorCode::INVALID_PARAMS,
                &error.message,
            ))?);
        }
        Err(error) => (error.to_json().to_string(), true),
    };
    let mut reply = Vec::with_capacity(text.len() * 5 / 2 + 200);
    let result_type = if has_result_type {
        r#""resultType":"complete","#
    } else {
        ""
    };
    let id = serde_json::to_string(id)?;
    write!(
        reply,
        r#"{{"jsonrpc":"2.0","id":{id},"result":{{{result_type}"content":[{{"type":"text","text":"#
    )?;
    serde_json::to_writer(&mut reply, &text)?;
    match is_error {
        true => write!(reply, r#"}}],"isError":true}}}}"#)?,
        false => write!(
            reply,
            r#"}}],"structuredContent":{text},"isError":false}}}}"#
        )?,
    }
    Ok(reply)
}
