//! Instructions, prompts and resources.

use super::params::Builder;
use crate::{
    Mistake, Spec,
    mistake::Origin,
    model::{Held, Line, Param, Prompt, Resource},
    parse::{self, Name},
};

fn between(text: &str, marks: [char; 2]) -> impl Iterator<Item = &str> {
    text.split(marks).skip(1).step_by(2)
}

/// `params` are the names that may stand in braces.
pub(super) fn line(
    origin: Origin,
    text: &Name,
    params: &[&str],
    spec: &Spec,
) -> Result<Line, Mistake> {
    let tools = Vec::from_iter(spec.tools.iter().map(|tool| tool.name.as_str()));
    for (what, marks, known) in [
        ("tool", ['`', '`'], &tools[..]),
        ("parameter", ['{', '}'], params),
    ] {
        if let Some(unknown) = between(&text.value, marks).find(|name| !known.contains(name)) {
            return Err(origin.unknown(text, what, unknown, known.iter().copied()));
        }
    }
    Ok(Line {
        text: text.value.clone(),
        tools: between(&text.value, ['`', '`'])
            .map(str::to_owned)
            .collect(),
    })
}

pub(super) fn prompt(
    origin: Origin,
    name: &Name,
    written: &parse::Prompt,
    spec: &Spec,
) -> Result<Prompt, Mistake> {
    let names = Vec::from_iter(written.params.keys().map(|param| param.value.as_str()));
    for param in written.params.keys() {
        let is_used = written
            .lines
            .iter()
            .any(|line| line.value.contains(&format!("{{{}}}", param.value)));
        origin.require(is_used, param, format!("no line has `{{{}}}`", param.value))?;
    }
    let params = Builder::new(origin, spec)
        .declared(&written.params)?
        .finish(&[])?;
    let is_word = |param: &Param| {
        matches!(
            param.held_as,
            Held::Text | Held::Integer | Held::Defaulted | Held::Value("CveId")
        )
    };
    origin.require(
        params.params.iter().all(is_word),
        name,
        "a prompt's parameters are texts, integers or CVE ids",
    )?;
    Ok(Prompt {
        name: name.value.clone(),
        title: written.title.clone(),
        description: written.description.clone(),
        params,
        lines: written
            .lines
            .iter()
            .map(|text| line(origin, text, &names, spec))
            .collect::<Result<_, _>>()?,
    })
}

pub(super) fn resource(
    origin: Origin,
    name: &Name,
    written: &parse::Resource,
    spec: &Spec,
) -> Result<Resource, Mistake> {
    let parse::Resource {
        title,
        description,
        uri,
        tool,
    } = written;
    let tool = &spec.tools[origin.find(
        tool,
        "tool",
        spec.tools.iter().map(|tool| tool.name.as_str()),
    )?];
    origin.require(
        tool.effect == "Read",
        &written.tool,
        "a resource's tool must only read",
    )?;
    let parts = uri
        .value
        .strip_suffix('}')
        .and_then(|rest| rest.split_once('{'));
    let (prefix, param) =
        parts.ok_or_else(|| origin.mistake(uri, "`uri` must end in one `{parameter}`"))?;
    let known = || tool.params.table.params.iter().map(|param| param.name);
    if known().all(|known| known != param) {
        return Err(origin.unknown(uri, "parameter", param, known()));
    }
    Ok(Resource {
        name: name.value.clone(),
        title: title.clone(),
        description: description.clone(),
        prefix: prefix.to_owned(),
        param: param.to_owned(),
        tool: tool.name.clone(),
    })
}
