//! What each version of the protocol requires of the results that are checked, as JSON Schema.

#[cfg(test)]
mod tests;

use jsonschema::Validator;
use serde_json::{Map, Value, json};

use crate::client::ProtocolVersion::{self, V2025_03_26, V2025_06_18, V2025_11_25};

const MAX_FAULTS_PER_VALUE: usize = 5;

/// A kind of value that a server sends. Each has the name that the protocol's own schema gives it.
///
/// The shape of a list's page says nothing about the items, which have shapes of their own.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    InitializeResult,
    DiscoverResult,
    ListToolsResult,
    ListResourcesResult,
    ListPromptsResult,
    Tool,
    Resource,
    Prompt,
    CallToolResult,
}

impl Shape {
    /// Returns the JSON Schema of this shape under a version of the protocol.
    pub fn schema(self, version: ProtocolVersion) -> Value {
        let object = match self {
            Self::InitializeResult => initialize_result(),
            Self::DiscoverResult => discover_result(version),
            Self::ListToolsResult => page("tools", version),
            Self::ListResourcesResult => page("resources", version),
            Self::ListPromptsResult => page("prompts", version),
            Self::Tool => tool(version),
            Self::Resource => resource(),
            Self::Prompt => prompt(),
            Self::CallToolResult => call_result(version),
        };
        object.build()
    }
}

/// Describes the first few ways in which a value breaks a schema, each as a clause.
///
/// The offending values are left out, because they may be long.
pub fn faults(validator: &Validator, value: &Value) -> Vec<String> {
    let mut clauses = Vec::new();
    for error in validator.iter_errors(value).take(MAX_FAULTS_PER_VALUE) {
        clauses.push(match error.instance_path().as_str() {
            "" => error.masked().to_string(),
            path => format!("at {path}, {}", error.masked()),
        });
    }
    clauses
}

/// Builds the schema of an object.
#[derive(Default)]
struct Object {
    properties: Map<String, Value>,
    required: Vec<&'static str>,
}

impl Object {
    fn required(mut self, name: &'static str, schema: Value) -> Self {
        self.required.push(name);
        self.optional(name, schema)
    }

    fn optional(mut self, name: &'static str, schema: Value) -> Self {
        self.properties.insert(name.to_owned(), schema);
        self
    }

    fn build(self) -> Value {
        json!({"type": "object", "properties": self.properties, "required": self.required})
    }
}

fn object() -> Object {
    Object::default()
}

fn any_object() -> Value {
    json!({"type": "object"})
}

fn string() -> Value {
    json!({"type": "string"})
}

fn boolean() -> Value {
    json!({"type": "boolean"})
}

fn array_of(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn initialize_result() -> Object {
    let server_info = object()
        .required("name", string())
        .required("version", string());
    object()
        .required("protocolVersion", string())
        .optional("instructions", string())
        .required("capabilities", capabilities())
        .required("serverInfo", server_info.build())
}

fn discover_result(version: ProtocolVersion) -> Object {
    let result = object()
        .required("supportedVersions", array_of(string()))
        .required("capabilities", capabilities());
    with_caching(result, version)
}

fn capabilities() -> Value {
    let mut capabilities = object();
    for name in ["tools", "resources", "prompts", "logging", "experimental"] {
        capabilities = capabilities.optional(name, any_object());
    }
    capabilities.build()
}

fn page(key: &'static str, version: ProtocolVersion) -> Object {
    let page = object()
        .required(key, json!({"type": "array"}))
        .optional("nextCursor", string());
    with_caching(page, version)
}

/// Adds the members that the stateless version requires of a result which may be cached.
fn with_caching(result: Object, version: ProtocolVersion) -> Object {
    if !version.is_stateless() {
        return result;
    }
    result
        .required("resultType", string())
        .required("ttlMs", json!({"type": "integer", "minimum": 0}))
        .required("cacheScope", json!({"enum": ["public", "private"]}))
}

fn tool(version: ProtocolVersion) -> Object {
    let mut tool = object()
        .required("name", string())
        .optional("description", string())
        .required("inputSchema", input_schema(version));
    if version >= V2025_03_26 {
        tool = tool.optional("annotations", tool_annotations());
    }
    if version >= V2025_06_18 {
        let output_schema = if version.is_stateless() {
            any_object()
        } else {
            input_schema(version)
        };
        tool = tool
            .optional("title", string())
            .optional("outputSchema", output_schema)
            .optional("_meta", any_object());
    }
    if version >= V2025_11_25 {
        let icon = object().required("src", string());
        tool = tool.optional("icons", array_of(icon.build()));
    }
    tool
}

/// Returns the schema that a tool's `inputSchema` must itself satisfy.
fn input_schema(version: ProtocolVersion) -> Value {
    let mut schema = object().required("type", json!({"const": "object"}));
    if !version.is_stateless() {
        let properties = json!({"type": "object", "additionalProperties": any_object()});
        schema = schema
            .optional("properties", properties)
            .optional("required", array_of(string()));
    }
    schema.build()
}

fn tool_annotations() -> Value {
    object()
        .optional("readOnlyHint", boolean())
        .optional("destructiveHint", boolean())
        .optional("idempotentHint", boolean())
        .optional("openWorldHint", boolean())
        .build()
}

fn resource() -> Object {
    object()
        .required("uri", string())
        .required("name", string())
        .optional("description", string())
        .optional("mimeType", string())
        .optional("size", json!({"type": "integer"}))
}

fn prompt() -> Object {
    let argument = object()
        .required("name", string())
        .optional("description", string())
        .optional("required", boolean());
    object()
        .required("name", string())
        .optional("description", string())
        .optional("arguments", array_of(argument.build()))
}

fn call_result(version: ProtocolVersion) -> Object {
    let result = object()
        .required("content", array_of(content_block(version)))
        .optional("isError", boolean());
    if version.is_stateless() {
        // This version allows structured content of any type.
        result.required("resultType", string())
    } else if version >= V2025_06_18 {
        result.optional("structuredContent", any_object())
    } else {
        result
    }
}

/// Returns the schema of a block of content, whose `type` decides which other members it needs.
fn content_block(version: ProtocolVersion) -> Value {
    let media = || {
        object()
            .required("data", string())
            .required("mimeType", string())
    };
    let mut block_types = vec![
        ("text", object().required("text", string())),
        ("image", media()),
    ];
    if version >= V2025_03_26 {
        block_types.push(("audio", media()));
    }
    if version >= V2025_06_18 {
        let link = object()
            .required("uri", string())
            .required("name", string());
        block_types.push(("resource_link", link));
    }
    let embedded = json!({
        "required": ["uri"],
        "anyOf": [{"required": ["text"]}, {"required": ["blob"]}],
    });
    block_types.push(("resource", object().required("resource", embedded)));

    let mut names = Vec::new();
    let mut conditions = Vec::new();
    for (name, members) in block_types {
        let has_this_type = object().required("type", json!({"const": name}));
        names.push(name);
        conditions.push(json!({"if": has_this_type.build(), "then": members.build()}));
    }
    let mut block = object().required("type", json!({"enum": names})).build();
    block["allOf"] = conditions.into();
    block
}
