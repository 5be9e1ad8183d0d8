//! The rows of the generated tables of instructions, prompts and resources.

use nvd_mcp_arguments::Group;

pub struct Line {
    pub text: &'static str,
    pub tools: &'static [&'static str],
}

pub struct Prompt {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub params: &'static Group,
    pub lines: &'static [Line],
}

/// A tool's answer under a URI, which is `prefix` and then the value of `param`.
pub struct Resource {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub prefix: &'static str,
    pub param: &'static str,
    pub tool: &'static str,
}
