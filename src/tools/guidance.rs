//! What a model is told besides the tools. Each text is offered only where its tools are.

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
    pub fn fits(&self, offers: &impl Fn(&str) -> bool) -> bool {
        self.tools.iter().all(|tool| offers(tool))
    }
}

pub fn instructions(offers: impl Fn(&str) -> bool) -> String {
    Vec::from_iter(
        INSTRUCTIONS
            .iter()
            .filter(|line| line.fits(&offers))
            .map(|line| line.text),
    )
    .join("\n")
}

impl Prompt {
    pub fn text(
        &self,
        arguments: Map<String, Value>,
        config: &Config,
    ) -> Result<String, ToolError> {
        let mut checked = check(self.params, arguments, &config.numbers)?.arguments;
        let shown = |argument| match argument {
            Argument::CveId(id) => Some(id.to_string()),
            Argument::Integer(Defaulted { value, .. }) => Some(value.to_string()),
            // In quotes, so that it cannot pass for a line of the prompt.
            Argument::Text(text) => Some(Value::from(text).to_string()),
            _ => None,
        };
        let values: Vec<_> = (0..self.params.params.len())
            .map(|index| checked.take(index).and_then(shown))
            .collect();
        let part = |(index, text): (usize, &'static str)| match index % 2 {
            0 => Some(text),
            _ => values[self
                .params
                .params
                .iter()
                .position(|param| param.name == text)?]
            .as_deref(),
        };
        let filled = |line: &Line| {
            line.text
                .split(['{', '}'])
                .enumerate()
                .map(part)
                .collect::<Option<String>>()
        };
        Ok(Vec::from_iter(self.lines.iter().filter_map(filled)).join("\n"))
    }
}

impl Resource {
    pub fn template(&self) -> String {
        format!("{}{{{}}}", self.prefix, self.param)
    }

    /// Its tool's, if the URI is one of its own.
    pub fn arguments(&self, uri: &str) -> Option<Map<String, Value>> {
        let value = percent_decode_str(uri.trim().strip_prefix(self.prefix)?).decode_utf8_lossy();
        Some(Map::from_iter([(self.param.to_owned(), value.into())]))
    }
}
