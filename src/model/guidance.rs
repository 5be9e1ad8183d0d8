//! The rows of the generated tables of instructions, prompts and resources.

use nvd_mcp_arguments::Group;

/// One line of the server's instructions or of a prompt.
pub struct Line {
    pub text: &'static str,
    /// The tools that the line speaks of.
    pub tools: &'static [&'static str],
}

/// An MCP prompt as the spec declares it.
pub struct Prompt {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub params: &'static Group,
    pub lines: &'static [Line],
}

/// A tool's answer as an MCP resource. Its URI is `prefix` followed by the value of `param`.
pub struct Resource {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub prefix: &'static str,
    pub param: &'static str,
    pub tool: &'static str,
}
