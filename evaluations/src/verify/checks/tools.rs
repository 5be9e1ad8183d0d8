//! Checks the schemas and the description of each tool.

use serde_json::Value;

use super::{Recorder, recorder::describe_item};
use crate::{
    client::ListKind,
    json::{items, members, str_or_empty},
    text::quoted,
    verify::{survey::Session, violation::Check},
};

/// Checks each tool that the server lists in a session.
pub fn check(recorder: &mut Recorder, session: &Session) {
    for tool in session.items(ListKind::Tools) {
        let subject = describe_item("Tool", tool);
        for key in ["inputSchema", "outputSchema"] {
            if tool[key].is_object()
                && let Some(fault) = schema_fault(&tool[key])
            {
                recorder.fail(Check::ToolSchema, format!("{subject}: its {key} {fault}."));
            }
        }
        for name in undeclared_requirements(&tool["inputSchema"]) {
            recorder.warn(
                Check::ToolRequired,
                format!(
                    "{subject} requires {}, which it does not declare.",
                    quoted(name)
                ),
            );
        }
        if lacks_description(tool) {
            recorder.warn(
                Check::ToolDescription,
                format!("{subject} has no description."),
            );
        }
    }
}

/// Says what is wrong with a schema, in words that follow its name in a sentence.
fn schema_fault(schema: &Value) -> Option<String> {
    // The dialect was left open until 2025-11-25, and clients take either.
    if let Err(error) = jsonschema::draft7::meta::validate(schema)
        && jsonschema::draft202012::meta::validate(schema).is_err()
    {
        return Some(format!(
            "is no JSON Schema, at {}",
            quoted(error.instance_path().as_str())
        ));
    }
    has_dangling_reference(schema, schema).then(|| "refers to a part that it lacks".to_owned())
}

/// Returns whether a `$ref` in `part`, at any depth, points to nothing in `root`.
///
/// Only plain JSON Pointers are followed. Any other reference is taken to be sound.
fn has_dangling_reference(part: &Value, root: &Value) -> bool {
    if let Some(pointer) = str_or_empty(&part["$ref"]).strip_prefix('#')
        && pointer.starts_with('/')
        && !pointer.contains('%')
        && root.pointer(pointer).is_none()
    {
        return true;
    }
    let mut children = members(part).map(|(_, member)| member).chain(items(part));
    children.any(|child| has_dangling_reference(child, root))
}

/// Returns the names in `required` that `properties` lacks, if the schema has `properties`.
fn undeclared_requirements(schema: &Value) -> Vec<&str> {
    let Some(properties) = schema["properties"].as_object() else {
        return Vec::new();
    };
    items(&schema["required"])
        .iter()
        .filter_map(Value::as_str)
        .filter(|name| !properties.contains_key(*name))
        .collect()
}

fn lacks_description(tool: &Value) -> bool {
    match tool.get("description") {
        None => true,
        Some(Value::String(text)) => text.trim().is_empty(),
        // A description of another type already fails the check of the tool's shape.
        Some(_) => false,
    }
}
