//! Writes `docs/tools.md`: the tools, prompts and resources, and the types that they use.

use serde_json::Value;

use super::{NOTICE, link, params, table};
use crate::{
    Spec,
    model::{BATCH, Enum, Field, FieldKind, Presence, Prompt, Resource, Returns, Route, Tool},
};

pub(super) fn page(spec: &Spec) -> String {
    let overview = table(
        ["Tool", "Toolset", "Scope", "For"],
        spec.tools.iter().map(overview_row),
    );
    let mut parts = vec![format!(
        "# Tools\n\n{NOTICE}\n\
         [Calls and answers](calls.md) covers value formats, paging and errors.\n\n{overview}"
    )];
    parts.extend(spec.tools.iter().map(|tool| tool_section(tool, spec)));

    let prompts = table(
        ["Prompt", "Arguments", "For"],
        spec.prompts.iter().map(prompt_row),
    );
    parts.push(format!("## Prompts\n\n{prompts}"));
    let resources = table(
        ["URI", "Answers as", "Holds"],
        spec.resources.iter().map(resource_row),
    );
    parts.push(format!("## Resources\n\n{resources}"));

    parts.push("## Objects in arguments\n".to_owned());
    for (name, object) in &spec.objects {
        parts.push(format!("### {name}\n\n{}", params::section(object, spec)));
    }
    parts.push("## Records\n".to_owned());
    for (name, record) in &spec.records {
        let fields = table(
            ["Key", "Type", "Notes"],
            record.fields.iter().map(field_row),
        );
        parts.push(format!("### {name}\n\n{fields}"));
    }
    parts.push("## Enums\n".to_owned());
    for (name, declared) in &spec.enums {
        parts.push(enum_section(name, declared));
    }
    parts.join("\n")
}

fn overview_row(tool: &Tool) -> [String; 4] {
    [
        link(&tool.name),
        tool.toolset.clone(),
        format!("`{}`", tool.scope),
        tool.title.clone(),
    ]
}

fn tool_section(tool: &Tool, spec: &Spec) -> String {
    let mut summary = format!("Returns {}", what_it_returns(tool));
    if let Some(endpoint) = tool.endpoint {
        let path = &spec.endpoints[endpoint.index].path;
        let ttl = &spec.settings[endpoint.ttl_setting];
        summary += &format!(
            ", from `{path}`. Fresh for {} s (`{}`)",
            ttl.unset, ttl.name
        );
    }
    summary.push('.');
    if let Some(Route { method, path }) = &tool.route {
        summary += &format!(" Also at `{method} /v1{path}`.");
    }
    let params = params::section(&tool.params, spec);
    let examples: String = tool
        .examples
        .iter()
        .map(|example| format!("{}\n", Value::Object(example.clone())))
        .collect();
    let Tool {
        name, description, ..
    } = tool;
    format!("## {name}\n\n{description}\n\n{summary}\n\n{params}\n```json\n{examples}```\n")
}

/// Lists the keys of the tool's answer, with a link to the record that each has.
fn what_it_returns(tool: &Tool) -> String {
    let record = link(&tool.record);
    let results = match &tool.returns {
        Returns::Plain { header: None } => return record,
        Returns::Plain {
            header: Some(header),
        } => return format!("{record} with {}", link(header)),
        Returns::One => format!("`data` ({record})"),
        Returns::Batch => format!("`items` ({record}), the keys of {}", link(BATCH)),
        Returns::Page { ordering } => {
            format!("`items` ({record}, ordering `{ordering}`), `pagination`")
        }
    };
    match &tool.data {
        Some(data) => format!("`data` ({}), {results} and `meta`", link(data)),
        None => format!("{results} and `meta`"),
    }
}

fn prompt_row(prompt: &Prompt) -> [String; 3] {
    let names: Vec<String> = prompt
        .params
        .table
        .params
        .iter()
        .map(params::name)
        .collect();
    [
        format!("`{}`", prompt.name),
        names.join(", "),
        prompt.description.clone(),
    ]
}

fn resource_row(resource: &Resource) -> [String; 3] {
    [
        format!("`{}{{{}}}`", resource.prefix, resource.param),
        link(&resource.tool),
        resource.description.clone(),
    ]
}

fn field_row(field: &Field) -> [String; 3] {
    let list = if field.is_list { "list of " } else { "" };
    let element = match &field.kind {
        FieldKind::Plain(plain) => (*plain).to_owned(),
        FieldKind::Enum(name) | FieldKind::Record(name) => link(name),
    };
    let presence = match field.presence {
        Presence::Always => "",
        Presence::Nullable => " or null",
        Presence::Optional => ", may be absent",
    };
    let mut notes = field.description.clone();
    if let Some(limit) = field.cut_at {
        let unit = if field.is_list { "items" } else { "characters" };
        notes += &format!(" Cut at {limit} {unit}.");
    }
    [
        format!("`{}`", field.name),
        format!("{list}{element}{presence}"),
        notes,
    ]
}

fn enum_section(name: &str, declared: &Enum) -> String {
    let rows = declared
        .values
        .iter()
        .map(|(value, meaning)| [format!("`{value}`"), meaning.clone()]);
    let values = table(["Value", "Meaning"], rows);
    format!("### {name}\n\n{}\n\n{values}", declared.description)
}
