//! Shortens the input schemas for `tools/list`, which a model reads in every conversation.
//!
//! The list says each thing once. A parameter that an earlier tool has described in the same words
//! goes without them, and `fields` spells out the same keys only for the first tool that has them.
//! The manual, the command line's help and OpenAPI have everything for each tool.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

/// What the tools so far have said.
#[derive(Default)]
pub(super) struct Listing {
    /// Each parameter's name with its description.
    described: HashSet<(String, String)>,
    /// The name of the first tool that lists each set of keys.
    first_with_keys: HashMap<String, String>,
}

impl Listing {
    /// Returns a tool's input schema without what the earlier tools have said.
    pub fn shorten(&mut self, tool: &str, mut schema: Value) -> Value {
        // A client may load one tool alone, and a call must then still be possible.
        let required = schema["required"].clone();
        let is_required = |name: &str| {
            required
                .as_array()
                .is_some_and(|names| names.iter().any(|each| each == name))
        };
        for (name, param) in members(&mut schema) {
            if !is_required(name) {
                self.drop_repeated_descriptions(name, param);
            }
            if name == "fields" {
                self.drop_repeated_keys(tool, param);
            }
        }
        schema
    }

    fn drop_repeated_descriptions(&mut self, name: &str, param: &mut Value) {
        let said = (name.to_owned(), param["description"].to_string());
        if !self.described.insert(said)
            && let Some(keywords) = param.as_object_mut()
        {
            keywords.shift_remove("description");
        }
        for (name, member) in members(param) {
            self.drop_repeated_descriptions(name, member);
        }
    }

    fn drop_repeated_keys(&mut self, tool: &str, fields: &mut Value) {
        let keys = fields["items"]["enum"].to_string();
        let first = self.first_with_keys.entry(keys).or_insert(tool.to_owned());
        if first != tool
            && let Some(items) = fields["items"].as_object_mut()
        {
            items.shift_remove("enum");
            fields["description"] = format!("As in {first}.").into();
        }
    }
}

/// Returns the schemas of an object's members, of which any other value has none.
fn members(schema: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    properties.into_iter().flatten()
}
