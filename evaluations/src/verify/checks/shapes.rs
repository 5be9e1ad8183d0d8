//! What each protocol version requires of the results that are checked, as JSON Schema. Lists' items have their own.

use serde_json::{Map, Value, json};

use crate::client::STATELESS;

/// A name that ends in `!` is required.
fn object<'a>(members: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, schema) in members {
        required.extend(name.strip_suffix('!'));
        properties.insert(name.trim_end_matches('!').to_owned(), schema);
    }
    json!({"type": "object", "properties": properties, "required": required})
}

fn of(kind: &str) -> Value {
    json!({"type": kind})
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn texts<const N: usize>(names: [&'static str; N]) -> [(&'static str, Value); N] {
    names.map(|name| (name, of("string")))
}

fn content(version: &str) -> Value {
    let resource =
        json!({"required": ["uri"], "anyOf": [{"required": ["text"]}, {"required": ["blob"]}]});
    let kinds = [
        ("text", "", object(texts(["text!"]))),
        ("image", "", object(texts(["data!", "mimeType!"]))),
        ("audio", "2025-03-26", object(texts(["data!", "mimeType!"]))),
        (
            "resource_link",
            "2025-06-18",
            object(texts(["uri!", "name!"])),
        ),
        ("resource", "", object([("resource!", resource)])),
    ];
    let kinds: Vec<_> = kinds
        .into_iter()
        .filter(|(_, since, _)| version >= *since)
        .collect();
    let mut block = object([(
        "type!",
        json!({"enum": Vec::from_iter(kinds.iter().map(|(kind, ..)| kind))}),
    )]);
    block["allOf"] = kinds
        .iter()
        .map(|(kind, _, shape)| json!({"if": object([("type!", json!({"const": kind}))]), "then": shape}))
        .collect();
    block
}

fn tool(version: &str) -> Value {
    let root = ("type!", json!({"const": "object"}));
    let members = [
        root.clone(),
        (
            "properties",
            json!({"type": "object", "additionalProperties": of("object")}),
        ),
        ("required", list(of("string"))),
    ];
    let (input, output) = if version == STATELESS {
        (object([root]), of("object"))
    } else {
        (object(members.clone()), object(members))
    };
    let hints = object(
        [
            "readOnlyHint",
            "destructiveHint",
            "idempotentHint",
            "openWorldHint",
        ]
        .map(|name| (name, of("boolean"))),
    );
    let later = [
        ("2025-03-26", "annotations", hints),
        ("2025-06-18", "title", of("string")),
        ("2025-06-18", "outputSchema", output),
        ("2025-06-18", "_meta", of("object")),
        ("2025-11-25", "icons", list(object(texts(["src!"])))),
    ];
    let later = later
        .into_iter()
        .filter(|(since, ..)| version >= *since)
        .map(|(_, name, schema)| (name, schema));
    object(
        texts(["name!", "description"])
            .into_iter()
            .chain([("inputSchema!", input)])
            .chain(later),
    )
}

/// `name` is the definition's in the protocol's own schema.
pub fn shape(name: &str, version: &str) -> Value {
    let capabilities = object(
        ["tools", "resources", "prompts", "logging", "experimental"]
            .map(|name| (name, of("object"))),
    );
    let stateless =
        |members: Vec<(&'static str, Value)>| members.into_iter().filter(|_| version == STATELESS);
    let cached = || {
        let scope = json!({"enum": ["public", "private"]});
        stateless(vec![
            ("resultType!", of("string")),
            ("ttlMs!", json!({"type": "integer", "minimum": 0})),
            ("cacheScope!", scope),
        ])
    };
    let page = |key| {
        object(
            [(key, of("array")), ("nextCursor", of("string"))]
                .into_iter()
                .chain(cached()),
        )
    };
    match name {
        "InitializeResult" => {
            let parts = [
                ("capabilities!", capabilities),
                ("serverInfo!", object(texts(["name!", "version!"]))),
            ];
            object(
                texts(["protocolVersion!", "instructions"])
                    .into_iter()
                    .chain(parts),
            )
        }
        "DiscoverResult" => object(
            [
                ("supportedVersions!", list(of("string"))),
                ("capabilities!", capabilities),
            ]
            .into_iter()
            .chain(cached()),
        ),
        "ListToolsResult" => page("tools!"),
        "ListResourcesResult" => page("resources!"),
        "ListPromptsResult" => page("prompts!"),
        "Tool" => tool(version),
        "Resource" => object(
            texts(["uri!", "name!", "description", "mimeType"])
                .into_iter()
                .chain([("size", of("integer"))]),
        ),
        "Prompt" => {
            let argument = object(
                texts(["name!", "description"])
                    .into_iter()
                    .chain([("required", of("boolean"))]),
            );
            object(
                texts(["name!", "description"])
                    .into_iter()
                    .chain([("arguments", list(argument))]),
            )
        }
        _ => {
            let structured = (("2025-06-18"..STATELESS).contains(&version))
                .then(|| ("structuredContent", of("object")));
            let members = [
                ("content!", list(content(version))),
                ("isError", of("boolean")),
            ]
            .into_iter()
            .chain(structured);
            object(members.chain(stateless(vec![("resultType!", of("string"))])))
        }
    }
}

/// Each as a clause, without the values, which may be long.
pub fn faults(validator: &jsonschema::Validator, value: &Value) -> Vec<String> {
    let clause = |error: jsonschema::ValidationError| match error.instance_path().as_str() {
        "" => error.masked().to_string(),
        path => format!("at {path}, {}", error.masked()),
    };
    validator.iter_errors(value).take(5).map(clause).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{client::VERSIONS, text::read_json};

    /// Each member of `sample`, at any depth, left out or of a wrong type.
    fn spoilt(sample: &Value) -> Vec<Value> {
        let keys: Vec<Value> = match sample {
            Value::Object(members) => members.keys().map(|key| json!(key)).collect(),
            Value::Array(items) => (0..items.len()).map(|index| json!(index)).collect(),
            _ => Vec::new(),
        };
        let variants = |key: &Value| {
            let pointer = format!("/{}", key.as_str().map_or(key.to_string(), str::to_owned));
            let replaced = spoilt(sample.pointer(&pointer).unwrap())
                .into_iter()
                .chain([json!(-1.5)])
                .map(|member| {
                    let mut copy = sample.clone();
                    *copy.pointer_mut(&pointer).unwrap() = member;
                    copy
                });
            let without = sample.as_object().map(|members| {
                members
                    .clone()
                    .into_iter()
                    .filter(|(name, _)| name != key)
                    .collect()
            });
            replaced.chain(without).collect::<Vec<_>>()
        };
        keys.iter().flat_map(variants).collect()
    }

    #[test]
    #[ignore = "needs the protocol's own schemas"]
    fn the_shapes_judge_as_the_protocols_own_schemas_do() {
        let page = |key: &str| json!({key: [], "nextCursor": "a", "resultType": "complete", "ttlMs": 1, "cacheScope": "public"});
        let schema = json!({"type": "object", "properties": {"a": {}}, "required": ["a"]});
        let result = |block: Value| json!({"content": [block], "isError": false, "structuredContent": {}, "resultType": "complete"});
        let samples = [
            (
                "InitializeResult",
                json!({"protocolVersion": "a", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}, "instructions": "a"}),
            ),
            (
                "DiscoverResult",
                json!({"supportedVersions": ["a"], "capabilities": {"prompts": {}}, "resultType": "complete", "ttlMs": 1, "cacheScope": "public"}),
            ),
            ("ListToolsResult", page("tools")),
            ("ListResourcesResult", page("resources")),
            ("ListPromptsResult", page("prompts")),
            (
                "Tool",
                json!({"name": "a", "title": "a", "description": "a", "inputSchema": schema, "outputSchema": schema, "annotations": {"readOnlyHint": true}, "_meta": {}, "icons": [{"src": "a:b"}]}),
            ),
            (
                "Resource",
                json!({"uri": "a:b", "name": "a", "description": "a", "mimeType": "a", "size": 1}),
            ),
            (
                "Prompt",
                json!({"name": "a", "description": "a", "arguments": [{"name": "a", "required": true}]}),
            ),
            (
                "CallToolResult",
                result(json!({"type": "text", "text": "a"})),
            ),
            (
                "CallToolResult",
                result(json!({"type": "audio", "data": "a", "mimeType": "a"})),
            ),
            (
                "CallToolResult",
                result(json!({"type": "resource_link", "uri": "a:b", "name": "a"})),
            ),
        ];
        let (shared, mut compared) = (
            std::path::PathBuf::from(
                std::env::var_os("NVD_MCP_SHARED").expect("set NVD_MCP_SHARED"),
            ),
            0,
        );
        for version in VERSIONS {
            let mut official =
                read_json(&shared.join(format!("mcp/schema-{version}.json"))).unwrap();
            let (section, defined) = ["definitions", "$defs"]
                .into_iter()
                .find_map(|key| Some((key, official.get(key)?.clone())))
                .unwrap();
            for (name, sample) in samples
                .iter()
                .filter(|(name, _)| defined.get(name).is_some())
            {
                official["$ref"] = format!("#/{section}/{name}").into();
                let [theirs, ours] = [&official, &shape(name, version)]
                    .map(|schema| jsonschema::validator_for(schema).unwrap());
                for value in spoilt(sample).iter().chain([sample]) {
                    assert_eq!(
                        ours.is_valid(value),
                        theirs.is_valid(value),
                        "{name} under {version}: {value}"
                    );
                    compared += 1;
                }
            }
        }
        assert!(compared > 600, "{compared}");
    }
}
