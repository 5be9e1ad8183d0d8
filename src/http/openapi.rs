//! Describes the REST routes in an OpenAPI 3.1 document, which is made from the table of tools.

use serde_json::{Map, Value, json};

use super::{
    reply::JSON,
    routes::{API_ROOT, INVENTORY_PATTERN, TOOLS_PATH, placeholder_name},
};
use crate::{
    model::{
        catalog::{TOOLS, Tool},
        nvd::NOTICE,
    },
    team::gateway::Operation,
    tools::Service,
};

/// The statuses with which any operation can fail, each with its meaning.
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

/// Builds the document for the tools in the chosen toolsets.
pub fn document(service: &Service) -> Value {
    let mut paths = json!({});
    for tool in TOOLS.iter().filter(|tool| service.offers(tool)) {
        paths[format!("{TOOLS_PATH}{}", tool.name)]["post"] = operation(tool);
        if let Some((method, path)) = tool.route {
            paths[format!("{API_ROOT}{path}")][method.to_lowercase()] =
                operation_at_own_route(tool, method, path);
        }
    }
    paths[format!("{API_ROOT}{INVENTORY_PATTERN}")]["put"] = push_operation();
    json!({
        "openapi": "3.1.0",
        "info": {"title": "nvd-mcp", "version": env!("CARGO_PKG_VERSION"), "description": NOTICE},
        "paths": paths,
        "components": components(),
    })
}

/// Builds the parts that all operations refer to: the key, the failures and the error's schema.
fn components() -> Value {
    let mut responses = json!({});
    for (status, meaning) in FAILURES {
        responses[format!("Status{status}")] = json!({
            "description": meaning,
            "content": {JSON: {"schema": {"$ref": "#/components/schemas/Error"}}},
        });
    }
    json!({
        "securitySchemes": {"key": {
            "type": "http",
            "scheme": "bearer",
            "description": "From `nvd-mcp keys create`.",
        }},
        "responses": responses,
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
    })
}

/// Describes `POST /v1/tools/NAME`, which takes all of a tool's arguments in its body.
fn operation(tool: &Tool) -> Value {
    let mut examples = json!({});
    for (number, example) in (1..).zip(tool.examples) {
        examples[format!("example{number}")] = json!({"value": parse_generated(example)});
    }
    json!({
        "operationId": tool.name,
        "summary": tool.title,
        "description": tool.description,
        "tags": [tool.toolset],
        "security": [{"key": [tool.scope]}],
        "requestBody": {
            "required": tool.params.params.iter().any(|param| param.required),
            "content": {JSON: {"schema": parse_generated(tool.input_schema), "examples": examples}},
        },
        "responses": responses("The tool's answer.", &parse_generated(tool.output_schema)),
    })
}

/// Describes an operation's answer, and the failures that all operations share.
fn responses(description: &str, schema: &Value) -> Value {
    let mut responses =
        json!({"200": {"description": description, "content": {JSON: {"schema": schema}}}});
    for (status, _) in FAILURES {
        responses[status] = json!({"$ref": format!("#/components/responses/Status{status}")});
    }
    responses
}

/// Describes the route that takes a service's inventory, which is no tool's.
fn push_operation() -> Value {
    let parameters = [
        ("profile", "path", "It is made if it is new."),
        ("service", "path", "It is made if it is new."),
        (
            "filename",
            "query",
            "The file's name, which tells the format of most lock files.",
        ),
        ("format", "query", "products, for a plain list of products."),
        ("owner", "query", "Who the service belongs to."),
        ("tags", "query", "Its tags, with commas between."),
    ];
    let parameters = parameters.map(|(name, place, description)| {
        json!({"name": name, "in": place, "required": place == "path", "description": description, "schema": {"type": "string"}})
    });
    json!({
        "operationId": Operation::PUSH.name,
        "summary": "Push a service's inventory",
        "description": "Stores any file that scan reads. One that is refused leaves the last good one in place.",
        "tags": ["portfolio"],
        "security": [{"key": [Operation::PUSH.scope]}],
        "parameters": parameters,
        "requestBody": {"required": true, "content": {"application/octet-stream": {}}},
        "responses": responses("What was stored.", &json!({"type": "object"})),
    })
}

/// Describes the route that the spec gives a tool of its own.
///
/// The arguments that `path` names go in the path. The others go in the query of a GET, or else in
/// the body.
fn operation_at_own_route(tool: &Tool, method: &str, path: &str) -> Value {
    let has_body = method != "GET";
    let names_in_path: Vec<_> = path.split('/').filter_map(placeholder_name).collect();
    let mut body_properties = match parse_generated(tool.input_schema)["properties"].take() {
        Value::Object(properties) => properties,
        _ => Map::new(),
    };
    let mut url_parameters = Vec::new();
    let mut required_in_body = Vec::new();
    for param in tool.params.params {
        let is_in_path = names_in_path.contains(&param.name);
        if is_in_path || !has_body {
            url_parameters.push(json!({
                "name": param.name,
                "in": if is_in_path { "path" } else { "query" },
                "required": is_in_path || param.required,
                "explode": false,
                "schema": body_properties.shift_remove(param.name),
            }));
        } else if param.required {
            required_in_body.push(param.name);
        }
    }

    let mut operation = operation(tool);
    operation["operationId"] = format!("{}_route", tool.name).into();
    operation["parameters"] = url_parameters.into();
    if has_body {
        let schema =
            json!({"type": "object", "properties": body_properties, "required": required_in_body});
        operation["requestBody"] = json!({
            "required": !required_in_body.is_empty(),
            "content": {JSON: {"schema": schema}},
        });
    } else if let Some(members) = operation.as_object_mut() {
        members.shift_remove("requestBody");
    }
    operation
}

/// Parses a schema or an example from the table of tools, where the generator has put valid JSON.
fn parse_generated(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}
