//! A small, correct MCP server of all five versions, and one flaw that is given to it as data.
//!
//! A flaw is `{"on": occasion, ...}`. `set` maps JSON Pointers into the reply to new values, where null removes one.
//! `before` is a line that is sent first. `act` is `ignore`, or what the transport does in place of replying.
//! `batched` sends the reply in one array with a notification.

use serde_json::{Value, json};

const VERSIONS: [&str; 5] = [
    "2024-11-05",
    "2025-03-26",
    "2025-06-18",
    "2025-11-25",
    "2026-07-28",
];

fn result(request: &Value) -> Result<Value, (&'static str, i64)> {
    let tool = |name, is_read_only| {
        json!({
            "name": name, "description": "Adds one to a number.", "annotations": {"readOnlyHint": is_read_only},
            "inputSchema": {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]},
            "outputSchema": {"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"]},
        })
    };
    let (params, capabilities) = (
        &request["params"],
        json!({"tools": {}, "resources": {}, "prompts": {}}),
    );
    Ok(match request["method"].as_str() {
        _ if request.is_null() => return Err(("malformed JSON", -32700)),
        None => return Err(("invalid request", -32600)),
        Some("initialize") => json!({
            "protocolVersion": params["protocolVersion"], "capabilities": capabilities,
            "serverInfo": {"name": "adder", "version": "1"},
        }),
        Some("server/discover") => {
            json!({"supportedVersions": VERSIONS, "capabilities": capabilities})
        }
        Some("ping" | "notifications/initialized") => json!({}),
        Some("tools/list") => json!({"tools": [tool("add", true), tool("store", false)]}),
        Some("resources/list") => {
            json!({"resources": [{"uri": "a:one", "name": "one"}, {"uri": "a:two", "name": "two"}]})
        }
        Some("prompts/list") => {
            json!({"prompts": [{"name": "one", "arguments": [{"name": "a"}]}, {"name": "two"}]})
        }
        Some("tools/call") if params["name"] == "add" || params["name"] == "store" => {
            let sum = json!({"sum": params["arguments"]["number"].as_i64().unwrap_or(0) + 1});
            json!({"content": [{"type": "text", "text": sum.to_string()}], "structuredContent": sum})
        }
        Some("tools/call") => return Err(("unknown tool", -32602)),
        Some(_) => return Err(("unknown method", -32601)),
    })
}

/// The lines to send, and the flaw if this is its occasion.
pub fn answer<'a>(text: &str, flaw: &'a Value) -> (Vec<String>, &'a Value) {
    let request: Value = serde_json::from_str(text).unwrap_or_default();
    let (occasion, mut reply) = match result(&request) {
        Ok(mut result) => {
            if request["params"].get("_meta").is_some() {
                (result["resultType"], result["ttlMs"], result["cacheScope"]) =
                    (json!("complete"), json!(0), json!("public"));
            }
            (
                request["method"].as_str().unwrap(),
                json!({"jsonrpc": "2.0", "id": request["id"], "result": result}),
            )
        }
        Err((what, code)) => (
            what,
            json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": what}}),
        ),
    };
    let occasions = flaw["on"]
        .as_array()
        .map_or(std::slice::from_ref(&flaw["on"]), Vec::as_slice);
    let flaw = if occasions.contains(&json!(occasion)) {
        flaw
    } else {
        &Value::Null
    };
    for (pointer, value) in flaw["set"].as_object().into_iter().flatten() {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let members = reply.pointer_mut(parent).unwrap().as_object_mut().unwrap();
        members.insert(key.to_owned(), value.clone());
        members.retain(|name, value| name != key || !value.is_null());
    }
    let is_silent = occasion.starts_with("notifications/") || flaw["act"] == "ignore";
    let before = flaw
        .get("before")
        .map(|line| line.as_str().map_or(line.to_string(), str::to_owned));
    if flaw["batched"] == true {
        reply = json!([{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}, reply]);
    }
    (
        before
            .into_iter()
            .chain((!is_silent).then(|| reply.to_string()))
            .collect(),
        flaw,
    )
}
