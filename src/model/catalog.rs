//! The tools and toolsets that there are.

use nvd_mcp_arguments::{Group, nearest, quoted};

pub use super::generated::tools::TOOLS;
use crate::model::{
    error::{Code, ToolError},
    generated::settings::Setting,
};

/// A tool as the spec declares it. Schemas and examples are JSON text.
pub struct Tool {
    pub name: &'static str,
    pub toolset: &'static str,
    pub scope: &'static str,
    pub effect: Effect,
    /// A REST method and path of its own, under `/v1`.
    pub route: Option<(&'static str, &'static str)>,
    pub title: &'static str,
    pub description: &'static str,
    pub params: &'static Group,
    pub input_schema: &'static str,
    pub output_schema: &'static str,
    pub ordering: Option<&'static str>,
    pub ttl: Option<Setting>,
    pub examples: &'static [&'static str],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// Records something, and doing it twice is the same as once.
    Write,
    /// Starts a job.
    Run,
}

/// The paging arguments of a call.
pub struct Paging<'a> {
    pub size: u64,
    pub cursor: Option<&'a str>,
}

impl Effect {
    pub const ALL: [Self; 3] = [Self::Read, Self::Write, Self::Run];

    pub fn plural(self) -> &'static str {
        ["reads", "writes", "runs"][self as usize]
    }
}

impl Tool {
    pub fn named(name: &str) -> Result<&'static Self, ToolError> {
        TOOLS.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let hint = nearest(name, TOOLS.iter().map(|tool| tool.name)).unwrap_or_default();
            ToolError::new(
                Code::UnknownTool,
                format!("Unknown tool {}. Did you mean {hint}?", quoted(name)),
            )
        })
    }
}

/// Those in a list with commas.
pub fn toolsets(list: &str) -> Result<Vec<&'static str>, String> {
    let known = crate::text::words::distinct(TOOLS.iter().map(|tool| tool.toolset));
    if list.eq_ignore_ascii_case("all") {
        return Ok(known);
    }
    let find = |name: &str| {
        known
            .iter()
            .copied()
            .find(|known| known.eq_ignore_ascii_case(name))
    };
    let found: Option<Vec<_>> = list
        .split([',', ' '])
        .filter(|name| !name.is_empty())
        .map(find)
        .collect();
    found
        .filter(|found| !found.is_empty())
        .ok_or_else(|| format!("must list some of {}", known.join(", ")))
}
