//! Answers a REST request by calling its tool with the arguments from its body, query and path.

use hyper::StatusCode;
use nvd_mcp_arguments::quoted;
use serde_json::{Map, Value};
use url::form_urlencoded;

use super::{
    reply::{self, Response},
    routes::Endpoint,
};
use crate::{
    model::{
        error::{Code, ToolError},
        records::as_text,
    },
    team::gateway::{Gateway, Principal, ToolCall},
    text::encoding::decoded,
};

/// Calls the endpoint's tool, and answers with its payload.
pub async fn answer(
    gateway: &Gateway,
    principal: &Principal,
    endpoint: &Endpoint,
    query: &str,
    body: &[u8],
) -> Result<Response, ToolError> {
    let arguments = gather_arguments(&endpoint.path_arguments, query, body);
    let call = ToolCall::new(&endpoint.tool_name, arguments);
    let payload = gateway.call(principal, call).await?;
    Ok(reply::json(StatusCode::OK, payload.text))
}

/// Merges the arguments from all three places. One may be given twice only with the same value.
fn gather_arguments(
    path_arguments: &[(String, String)],
    query: &str,
    body: &[u8],
) -> Result<Map<String, Value>, ToolError> {
    let mut arguments = parse_body(body)?;
    let query_arguments = form_urlencoded::parse(query.as_bytes()).into_owned();
    for (name, value) in query_arguments.chain(path_arguments.iter().cloned()) {
        if let Some(earlier) = arguments.get(&name)
            && as_text(earlier) != value
        {
            let message = format!(
                "{} is given twice. Give it once, in the body or in the URL.",
                quoted(&name)
            );
            return Err(ToolError::new(Code::InvalidInput, message));
        }
        arguments.insert(name, value.into());
    }
    Ok(arguments)
}

/// Reads the body as JSON whatever its `Content-Type` says, so that a bare `curl -d` works. An
/// empty body and `null` both mean that it holds no arguments.
fn parse_body(body: &[u8]) -> Result<Map<String, Value>, ToolError> {
    let body = decoded(body);
    if body.trim_ascii().is_empty() {
        return Ok(Map::new());
    }
    match serde_json::from_slice::<Option<Map<String, Value>>>(&body) {
        Ok(arguments) => Ok(arguments.unwrap_or_default()),
        Err(error) => {
            let message =
                format!("The body must be the tool's arguments as one JSON object: {error}.");
            Err(ToolError::new(Code::InvalidInput, message))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Gathers the arguments of a request whose path gives `id` as 7. `None` is a refusal.
    #[track_caller]
    fn check(query: &str, body: &str, expected: Option<Value>) {
        let path_arguments = [("id".to_owned(), "7".to_owned())];
        let arguments = gather_arguments(&path_arguments, query, body.as_bytes());
        assert_eq!(arguments.ok().map(Value::Object), expected);
    }

    #[test]
    fn arguments_come_from_the_body_the_query_and_the_path() {
        check("", " \n", Some(json!({"id": "7"})));
        check("", "null", Some(json!({"id": "7"})));
        check(
            "q=a+b%21",
            r#"{"n":1}"#,
            Some(json!({"n": 1, "q": "a b!", "id": "7"})),
        );
        check("", "[]", None);
    }

    #[test]
    fn an_argument_may_be_repeated_but_not_contradicted() {
        check("id=7", r#"{"id":7}"#, Some(json!({"id": "7"})));
        check("id=8", "", None);
        check("", r#"{"id":8}"#, None);
        check("q=a&q=b", "", None);
    }
}
