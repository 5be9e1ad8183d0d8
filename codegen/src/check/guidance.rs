//! Checks the instructions, prompts and resources, which refer to tools and parameters by name.

use super::{Declared, params::Builder};
use crate::{
    Mistake, Spec,
    mistake::Origin,
    model::{Effect, Line, Param, Prompt, Resource, RustType},
    parse::{self, Name},
};

const AROUND_A_TOOL: [char; 2] = ['`', '`'];
const AROUND_A_PARAMETER: [char; 2] = ['{', '}'];

/// Gives each part of the text that stands between an opening and a closing mark.
fn between(text: &str, marks: [char; 2]) -> impl Iterator<Item = &str> {
    text.split(marks).skip(1).step_by(2)
}

/// Checks that each word in backticks is a tool, and each in braces one of `params`.
pub(super) fn line(
    origin: Origin,
    text: &Name,
    params: &[&str],
    spec: &Spec,
) -> Result<Line, Mistake> {
    let known_tools: Vec<&str> = spec.tools.iter().map(|tool| tool.name.as_str()).collect();
    let mut tools = Vec::new();
    for tool in between(&text.value, AROUND_A_TOOL) {
        if !known_tools.contains(&tool) {
            return Err(origin.unknown(text, "tool", tool, known_tools));
        }
        tools.push(tool.to_owned());
    }
    for param in between(&text.value, AROUND_A_PARAMETER) {
        if !params.contains(&param) {
            return Err(origin.unknown(text, "parameter", param, params.iter().copied()));
        }
    }
    Ok(Line {
        text: text.value.clone(),
        tools,
    })
}

pub(super) fn prompt(
    Declared {
        origin,
        name,
        written,
    }: Declared<parse::Prompt>,
    spec: &Spec,
) -> Result<Prompt, Mistake> {
    for param in written.params.keys() {
        let placeholder = format!("{{{}}}", param.value);
        let is_used = written
            .lines
            .iter()
            .any(|line| line.value.contains(&placeholder));
        origin.require(is_used, param, format!("no line has `{placeholder}`"))?;
    }
    let mut builder = Builder::new(spec);
    builder.add_all(origin, &written.params)?;
    let params = builder.finish(origin, &[])?;
    if !params.params.iter().all(fits_in_a_sentence) {
        return Err(origin.mistake(name, "a prompt's parameters are texts, integers or CVE ids"));
    }

    let param_names: Vec<&str> = params.names().collect();
    let lines = written
        .lines
        .iter()
        .map(|text| line(origin, text, &param_names, spec));
    Ok(Prompt {
        name: name.value.clone(),
        title: written.title.clone(),
        description: written.description.clone(),
        lines: lines.collect::<Result<_, _>>()?,
        params,
    })
}

fn fits_in_a_sentence(param: &Param) -> bool {
    matches!(
        param.rust_type,
        RustType::Text | RustType::Integer | RustType::Defaulted | RustType::Value("CveId")
    )
}

pub(super) fn resource(
    Declared {
        origin,
        name,
        written,
    }: Declared<parse::Resource>,
    spec: &Spec,
) -> Result<Resource, Mistake> {
    let tool_names = spec.tools.iter().map(|tool| tool.name.as_str());
    let tool = &spec.tools[origin.find(&written.tool, "tool", tool_names)?];
    if tool.effect != Effect::Read {
        return Err(origin.mistake(&written.tool, "a resource's tool must only read"));
    }
    let uri = &written.uri;
    let Some((prefix, param)) = uri
        .value
        .strip_suffix('}')
        .and_then(|rest| rest.split_once('{'))
    else {
        return Err(origin.mistake(uri, "`uri` must end in one `{parameter}`"));
    };
    if !tool.params.names().any(|known| known == param) {
        return Err(origin.unknown(uri, "parameter", param, tool.params.names()));
    }
    Ok(Resource {
        name: name.value.clone(),
        title: written.title.clone(),
        description: written.description.clone(),
        prefix: prefix.to_owned(),
        param: param.to_owned(),
        tool: tool.name.clone(),
    })
}
