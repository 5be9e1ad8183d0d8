//! Puts together what a model is told besides the tools: instructions, prompts and resources. Each
//! text is offered only where the tools that it mentions are.

use std::collections::HashMap;

use itertools::Itertools;
use nvd_mcp_arguments::{Argument, Defaulted, check};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

pub use crate::model::{
    generated::guidance::{PROMPTS, RESOURCES},
    guidance::{Line, Prompt, Resource},
};
use crate::{
    host::config::Config,
    model::{error::ToolError, generated::guidance::INSTRUCTIONS},
};

impl Line {
    /// Whether every tool that the line mentions is offered. `is_offered` takes a tool's name.
    pub fn fits(&self, is_offered: &impl Fn(&str) -> bool) -> bool {
        self.tools.iter().all(|tool| is_offered(tool))
    }
}

/// Returns the server's instructions, without the lines about tools that are not offered.
pub fn instructions(is_offered: impl Fn(&str) -> bool) -> String {
    INSTRUCTIONS
        .iter()
        .filter(|line| line.fits(&is_offered))
        .map(|line| line.text)
        .join("\n")
}

impl Prompt {
    /// Checks `arguments` as a tool's are checked, and fills them into the prompt. A line that
    /// needs an argument which was not given is left out.
    pub fn text(
        &self,
        arguments: Map<String, Value>,
        config: &Config,
    ) -> Result<String, ToolError> {
        let mut checked = check(self.params, arguments, &config.numbers)?.arguments;
        let mut values = HashMap::new();
        for (index, param) in self.params.params.iter().enumerate() {
            if let Some(value) = checked.take(index).and_then(argument_text) {
                values.insert(param.name, value);
            }
        }
        let lines = self.lines.iter();
        Ok(lines.filter_map(|line| fill(line.text, &values)).join("\n"))
    }
}

/// Writes an argument as a prompt shows it. Returns `None` for a kind that no prompt takes.
fn argument_text(argument: Argument) -> Option<String> {
    match argument {
        Argument::CveId(id) => Some(id.to_string()),
        Argument::Integer(Defaulted { value, .. }) => Some(value.to_string()),
        // Text goes in quotes, so that it cannot pass for a line of the prompt.
        Argument::Text(text) => Some(Value::from(text).to_string()),
        _ => None,
    }
}

/// Replaces each `{name}` in `template` with its value. Returns `None` if a name has no value.
fn fill(template: &str, values: &HashMap<&str, String>) -> Option<String> {
    let mut line = String::new();
    for (index, part) in template.split(['{', '}']).enumerate() {
        let is_name = index % 2 == 1;
        line += if is_name { values.get(part)? } else { part };
    }
    Some(line)
}

impl Resource {
    /// Returns the resource's URI template, with its parameter in braces.
    pub fn template(&self) -> String {
        format!("{}{{{}}}", self.prefix, self.param)
    }

    /// Returns the arguments for the resource's tool, or `None` if `uri` is not of this resource.
    pub fn arguments(&self, uri: &str) -> Option<Map<String, Value>> {
        let encoded = uri.trim().strip_prefix(self.prefix)?;
        let value = percent_decode_str(encoded).decode_utf8_lossy();
        Some(Map::from_iter([(self.param.to_owned(), value.into())]))
    }
}
