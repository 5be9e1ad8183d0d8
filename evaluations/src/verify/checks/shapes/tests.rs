//! Compares the shapes with the schemas that the protocol publishes.

use std::path::PathBuf;

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::Shape;
use crate::{
    client::ProtocolVersion,
    files::read_json,
    json::{items, members},
};

/// Returns values that have every member which the shapes speak of.
fn samples() -> Vec<(Shape, Value)> {
    let initialized = json!({
        "protocolVersion": "a", "capabilities": {"tools": {}},
        "serverInfo": {"name": "a", "version": "1"}, "instructions": "a",
    });
    let discovered = json!({
        "supportedVersions": ["a"], "capabilities": {"prompts": {}},
        "resultType": "complete", "ttlMs": 1, "cacheScope": "public",
    });
    let schema = json!({"type": "object", "properties": {"a": {}}, "required": ["a"]});
    let tool = json!({
        "name": "a", "title": "a", "description": "a",
        "inputSchema": schema, "outputSchema": schema,
        "annotations": {"readOnlyHint": true}, "_meta": {}, "icons": [{"src": "a:b"}],
    });
    let resource = json!({
        "uri": "a:b", "name": "a", "description": "a", "mimeType": "a", "size": 1,
    });
    let prompt = json!({
        "name": "a", "description": "a", "arguments": [{"name": "a", "required": true}],
    });
    let text = json!({"type": "text", "text": "a"});
    let audio = json!({"type": "audio", "data": "a", "mimeType": "a"});
    let link = json!({"type": "resource_link", "uri": "a:b", "name": "a"});
    vec![
        (Shape::InitializeResult, initialized),
        (Shape::DiscoverResult, discovered),
        (Shape::ListToolsResult, page("tools")),
        (Shape::ListResourcesResult, page("resources")),
        (Shape::ListPromptsResult, page("prompts")),
        (Shape::Tool, tool),
        (Shape::Resource, resource),
        (Shape::Prompt, prompt),
        (Shape::CallToolResult, call_result(text)),
        (Shape::CallToolResult, call_result(audio)),
        (Shape::CallToolResult, call_result(link)),
    ]
}

fn page(key: &str) -> Value {
    json!({
        key: [], "nextCursor": "a", "resultType": "complete", "ttlMs": 1, "cacheScope": "public",
    })
}

fn call_result(block: Value) -> Value {
    json!({
        "content": [block], "isError": false, "structuredContent": {}, "resultType": "complete",
    })
}

/// Returns copies of `sample`, each with one part at any depth left out or of a wrong type.
fn mutations(sample: &Value) -> Vec<Value> {
    let mut mutated = Vec::new();
    for (key, member) in members(sample) {
        for replacement in replacements(member) {
            let mut copy = sample.clone();
            copy[key] = replacement;
            mutated.push(copy);
        }
        let mut copy = sample.clone();
        copy.as_object_mut().unwrap().shift_remove(key);
        mutated.push(copy);
    }
    for (index, item) in items(sample).iter().enumerate() {
        for replacement in replacements(item) {
            let mut copy = sample.clone();
            copy[index] = replacement;
            mutated.push(copy);
        }
    }
    mutated
}

/// Returns the mutations of a part, and a value of a type that no part has.
fn replacements(part: &Value) -> Vec<Value> {
    let mut replacements = mutations(part);
    replacements.push(json!(-1.5));
    replacements
}

/// Returns the published schema with `shape` as its root, unless it does not define that shape.
fn published_schema(document: &Value, shape: Shape) -> Option<Value> {
    let pointer = ["definitions", "$defs"]
        .iter()
        .map(|section| format!("/{section}/{shape:?}"))
        .find(|pointer| document.pointer(pointer).is_some())?;
    let mut schema = document.clone();
    schema["$ref"] = format!("#{pointer}").into();
    Some(schema)
}

#[test]
#[ignore = "needs the protocol's own schemas"]
fn the_shapes_judge_as_the_protocols_own_schemas_do() {
    let shared = PathBuf::from(std::env::var_os("NVD_MCP_SHARED").expect("set NVD_MCP_SHARED"));
    let mut compared = 0;
    for version in ProtocolVersion::iter() {
        let document = read_json(&shared.join(format!("mcp/schema-{version}.json"))).unwrap();
        for (shape, sample) in samples() {
            let Some(published) = published_schema(&document, shape) else {
                continue;
            };
            let theirs = jsonschema::validator_for(&published).unwrap();
            let ours = jsonschema::validator_for(&shape.schema(version)).unwrap();
            for value in mutations(&sample).iter().chain([&sample]) {
                assert_eq!(
                    ours.is_valid(value),
                    theirs.is_valid(value),
                    "{shape:?} under {version}: {value}"
                );
                compared += 1;
            }
        }
    }
    assert!(compared > 600, "{compared}");
}
