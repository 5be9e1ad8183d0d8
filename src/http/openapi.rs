//! The REST routes as an OpenAPI 3.1 document, made from the table of tools.

use serde_json::{Map, Value, json};

use super::{
    reply::JSON,
    rest::{ROOT, TOOLS_PATH, placeholder},
};
use crate::{
    model::catalog::{TOOLS, Tool},
    tools::Service,
};

pub const PATH: &str = "/v1/openapi.json";

const FAILURES: [(&str, &str); 13] = [
    ("400", "The arguments or the cursor are not valid."),
    ("401", "The key is missing, unknown, expired or revoked."),
    (
        "403",
        "The key lacks the scope, or the Host or Origin is not allowed.",
    ),
    (
        "404",
        "What was named does not exist. The code tells that from an unknown route.",
    ),
    ("408", "The body did not arrive in time."),
    (
        "409",
        "The server cannot answer this as things stand, such as offline. Nothing is known.",
    ),
    ("413", "The body is too large."),
    (
        "422",
        "Nothing was checked, as a name fits no product or several; or the answer is too large.",
    ),
    (
        "429",
        "The key's daily limit or NVD's allowance is used up. See Retry-After.",
    ),
    ("500", "A bug."),
    ("502", "NVD failed."),
    (
        "503",
        "The server is full, shutting down, or cannot read its keys.",
    ),
    ("504", "NVD did not answer in time."),
];

pub fn document(service: &Service) -> Value {
    let mut paths = json!({});
    for tool in TOOLS.iter().filter(|tool| service.offers(tool)) {
        paths[format!("{TOOLS_PATH}{}", tool.name)]["post"] = operation(tool);
        if let Some((method, path)) = tool.route {
            paths[format!("{ROOT}{path}")][method.to_lowercase()] =
                at_own_route(tool, method, path);
        }
    }
    let error = json!({"$ref": "#/components/schemas/Error"});
    let failure = |(status, meaning): (&str, &str)| {
        (
            format!("Status{status}"),
            json!({"description": meaning, "content": {JSON: {"schema": error}}}),
        )
    };
    json!({
        "openapi": "3.1.0",
        "info": {"title": "nvd-mcp", "version": env!("CARGO_PKG_VERSION"), "description": crate::model::nvd::NOTICE},
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer", "description": "From `nvd-mcp keys create`."}},
            "responses": Map::from_iter(FAILURES.map(failure)),
            "schemas": {"Error": {
                "type": "object",
                "required": ["code", "message", "retryable"],
                "properties": {
                    "code": {"type": "string"},
                    "message": {"type": "string", "description": "The cause, then the remedy."},
                    "retryable": {"type": "boolean"},
                    "retryAfterSeconds": {"type": "integer"},
                    "details": {"type": "object"},
                },
            }},
        },
    })
}

fn operation(tool: &Tool) -> Value {
    let parsed = |json: &str| serde_json::from_str::<Value>(json).unwrap_or_default();
    let examples: Map<_, _> = tool
        .examples
        .iter()
        .zip(1..)
        .map(|(example, n)| (format!("example{n}"), json!({"value": parsed(example)})))
        .collect();
    let answer = json!({"description": "The tool's answer.", "content": {JSON: {"schema": parsed(tool.output_schema)}}});
    let failures = FAILURES.map(|(status, _)| {
        (
            status,
            json!({"$ref": format!("#/components/responses/Status{status}")}),
        )
    });
    json!({
        "operationId": tool.name,
        "summary": tool.title,
        "description": tool.description,
        "tags": [tool.toolset],
        "security": [{"key": [tool.scope]}],
        "requestBody": {
            "required": tool.params.params.iter().any(|param| param.required),
            "content": {JSON: {"schema": parsed(tool.input_schema), "examples": examples}},
        },
        "responses": Value::from_iter([("200", answer)].into_iter().chain(failures)),
    })
}

/// The arguments move into the path and, for GET, the query.
fn at_own_route(tool: &Tool, method: &str, path: &str) -> Value {
    let (mut operation, in_path) = (
        operation(tool),
        Vec::from_iter(path.split('/').filter_map(placeholder)),
    );
    let mut schema = operation["requestBody"]["content"][JSON]["schema"].take();
    let (mut parameters, mut required) = (Vec::new(), Vec::new());
    for param in tool.params.params {
        let is_in_path = in_path.contains(&param.name);
        if is_in_path || method == "GET" {
            let (place, its) = (
                if is_in_path { "path" } else { "query" },
                schema["properties"]
                    .as_object_mut()
                    .and_then(|all| all.shift_remove(param.name)),
            );
            parameters.push(json!({"name": param.name, "in": place, "required": is_in_path || param.required, "explode": false, "schema": its}));
        } else if param.required {
            required.push(param.name);
        }
    }
    (operation["operationId"], operation["parameters"]) =
        (format!("{}_route", tool.name).into(), parameters.into());
    let schema =
        json!({"type": "object", "properties": schema["properties"], "required": required});
    operation["requestBody"] =
        json!({"required": !required.is_empty(), "content": {JSON: {"schema": schema}}});
    operation
        .as_object_mut()
        .filter(|_| method == "GET")
        .map(|members| members.shift_remove("requestBody"));
    operation
}
