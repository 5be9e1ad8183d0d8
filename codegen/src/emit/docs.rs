//! The generated pages of the manual.

use nvd_mcp_arguments::{Bound, Group, Kind, OnMirror, Rule};
use serde_json::Value;

use super::json_schema::description;
use crate::{
    Spec,
    model::{Field, FieldKind, Params, Presence, Prompt, Resource, Returns, Sends, Setting, Tool},
};

const NOTICE: &str = "Generated from `spec/` by `cargo spec docs`; edit the spec, not this file.";

/// Each file's path in the project, and its text.
pub fn documents(spec: &Spec) -> [(&'static str, String); 3] {
    [
        ("docs/tools.md", tools_page(spec)),
        ("docs/settings.md", settings_page(spec)),
        (".env.example", env_example(spec)),
    ]
}

fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: String = rows
        .map(|cells| {
            format!(
                "| {} |\n",
                cells.map(|cell| cell.replace('|', "\\|")).join(" | ")
            )
        })
        .collect();
    format!("| {} |\n{}|\n{rows}", head.join(" | "), "|---".repeat(N))
}

fn link(name: &str) -> String {
    format!("[{name}](#{})", name.to_lowercase())
}

fn tools_page(spec: &Spec) -> String {
    let overview = table(
        ["Tool", "Toolset", "Scope", "For"],
        spec.tools.iter().map(|tool| {
            [
                link(&tool.name),
                tool.toolset.clone(),
                format!("`{}`", tool.scope),
                tool.title.clone(),
            ]
        }),
    );
    let mut parts = vec![format!(
        "# Tools\n\n{NOTICE}\n[Calls and answers](calls.md) covers value formats, paging and errors.\n\n{overview}"
    )];
    parts.extend(spec.tools.iter().map(|tool| tool_section(tool, spec)));
    let prompt = |prompt: &Prompt| {
        let params = prompt.params.table.params.iter();
        let params = params.map(|param| {
            format!(
                "`{}`{}",
                param.name,
                if param.required { " (required)" } else { "" }
            )
        });
        [
            format!("`{}`", prompt.name),
            Vec::from_iter(params).join(", "),
            prompt.description.clone(),
        ]
    };
    let resource = |Resource {
                        prefix,
                        param,
                        tool,
                        description,
                        ..
                    }: &Resource| {
        [
            format!("`{prefix}{{{param}}}`"),
            link(tool),
            description.clone(),
        ]
    };
    parts.push(format!(
        "## Prompts\n\n{}",
        table(
            ["Prompt", "Arguments", "For"],
            spec.prompts.iter().map(prompt)
        )
    ));
    parts.push(format!(
        "## Resources\n\n{}",
        table(
            ["URI", "Answers as", "Holds"],
            spec.resources.iter().map(resource)
        )
    ));
    parts.push("## Objects in arguments\n".to_owned());
    parts.extend(
        spec.objects
            .iter()
            .map(|(name, params)| format!("### {name}\n\n{}", params_section(params, spec))),
    );
    parts.push("## Records\n".to_owned());
    let fields = |fields: &[Field]| table(["Key", "Type", "Notes"], fields.iter().map(field_row));
    parts.extend(
        spec.records
            .iter()
            .map(|(name, record)| format!("### {name}\n\n{}", fields(&record.fields))),
    );
    parts.push("## Enums\n".to_owned());
    for (name, declared) in &spec.enums {
        let rows = declared
            .values
            .iter()
            .map(|(value, meaning)| [format!("`{value}`"), meaning.clone()]);
        parts.push(format!(
            "### {name}\n\n{}\n\n{}",
            declared.description,
            table(["Value", "Meaning"], rows)
        ));
    }
    parts.join("\n")
}

fn tool_section(tool: &Tool, spec: &Spec) -> String {
    let record = link(&tool.record);
    let returns = match &tool.returns {
        Returns::Plain { header } => header.iter().fold(record, |record, header| {
            format!("{record} with {}", link(header))
        }),
        Returns::One => format!("`data` ({record})"),
        Returns::Batch => format!("`items` ({record}), the keys of {}", link("Batch")),
        Returns::Page { ordering } => {
            format!("`items` ({record}, ordering `{ordering}`), `pagination`")
        }
    };
    let returns = tool.data.iter().fold(returns, |rest, data| {
        format!("`data` ({}), {rest}", link(data))
    });
    let meta = if matches!(tool.returns, Returns::Plain { .. }) {
        ""
    } else {
        " and `meta`"
    };
    let route = tool
        .route
        .iter()
        .map(|(method, path)| format!(" Also at `{method} /v1{path}`."))
        .collect::<String>();
    let origin = tool.endpoint.map_or(String::new(), |(endpoint, ttl)| {
        let (path, ttl) = (&spec.endpoints[endpoint].path, &spec.settings[ttl]);
        format!(
            ", from `{path}`. Fresh for {} s (`{}`)",
            ttl.unset, ttl.name
        )
    });
    let examples: String = tool
        .examples
        .iter()
        .map(|example| format!("{}\n", Value::Object(example.clone())))
        .collect();
    format!(
        "## {}\n\n{}\n\nReturns {returns}{meta}{origin}.{route}\n\n{}\n```json\n{examples}```\n",
        tool.name,
        tool.description,
        params_section(&tool.params, spec),
    )
}

fn limit(bound: Bound, spec: &Spec) -> String {
    let setting = bound
        .setting
        .map(|index| format!(" (`{}`)", spec.settings[index].name));
    format!("{}{}", bound.ceiling, setting.unwrap_or_default())
}

fn params_section(params: &Params, spec: &Spec) -> String {
    if params.params.is_empty() {
        return "It has no parameters.\n".to_owned();
    }
    let rows = params.iter().map(|(table, param)| {
        let type_name = if spec.objects.contains_key(&param.type_name) {
            link(&param.type_name)
        } else {
            param.type_name.clone()
        };
        let bounds = match table.kind {
            Kind::Integer { min, max } => format!(", {min} to {}", limit(max, spec)),
            Kind::Number { min, max } => format!(", {min} to {max}"),
            Kind::Text { min, max, .. } => format!(", {min} to {} characters", limit(max, spec)),
            Kind::List { max, .. } => format!(", up to {}", limit(max, spec)),
            Kind::Choice(choices) => format!(": {}", choices.values.join(", ")),
            _ => String::new(),
        };
        let mut sent: Vec<String> = match &param.sends {
            _ if table.on_mirror == OnMirror::Only => Vec::new(),
            Sends::As(names) => names.iter().map(|name| format!("`{name}`")).collect(),
            Sends::Chosen { names, .. } => names.values().map(|name| format!("`{name}`")).collect(),
            Sends::Nothing | Sends::Members(_) => Vec::new(),
        };
        sent.dedup();
        let required = if table.required { " (required)" } else { "" };
        [
            format!("`{}`{required}", table.name),
            format!("{type_name}{bounds}"),
            sent.join(", "),
            description(table),
        ]
    });
    let rules: String = params
        .table
        .rules
        .iter()
        .map(|rule| format!("- {}\n", rule_sentence(rule, params.table, spec)))
        .collect();
    let gap = if rules.is_empty() { "" } else { "\n" };
    format!(
        "{}{gap}{rules}",
        table(["Parameter", "Type", "Sent to NVD as", "Meaning"], rows)
    )
}

fn rule_sentence(rule: &Rule, group: &Group, spec: &Spec) -> String {
    let name = |index: usize| format!("`{}`", group.params[index].name);
    let names = |indexes: &[usize]| {
        indexes
            .iter()
            .map(|&index| name(index))
            .collect::<Vec<_>>()
            .join(", ")
    };
    match *rule {
        Rule::Needs { param, other } => format!("{} needs {}.", name(param), name(other)),
        Rule::Excludes { param, other } => format!("{} excludes {}.", name(param), name(other)),
        Rule::AtLeastOne(params) => format!("At least one of {}.", names(params)),
        Rule::ExactlyOne(params) => format!("Exactly one of {}.", names(params)),
        Rule::Window {
            start,
            end,
            max_days,
        } => {
            format!(
                "Days from {} to {}: at most {}, except on the mirror.",
                name(start),
                name(end),
                limit(max_days, spec)
            )
        }
        Rule::Cvss {
            version,
            severity,
            vector,
        } => {
            format!(
                "{} and {} must exist in that {}.",
                name(severity),
                name(vector),
                name(version)
            )
        }
    }
}

fn field_row(field: &Field) -> [String; 3] {
    let element = match &field.kind {
        FieldKind::Plain(plain) => (*plain).to_owned(),
        FieldKind::Enum(name) | FieldKind::Record(name) => link(name),
    };
    let presence = match field.presence {
        Presence::Always => "",
        Presence::Nullable => " or null",
        Presence::Optional => ", may be absent",
    };
    let cut = field.cut_at.map(|limit| {
        format!(
            " Cut at {limit} {}.",
            if field.is_list { "items" } else { "characters" }
        )
    });
    let list = if field.is_list { "list of " } else { "" };
    [
        format!("`{}`", field.name),
        format!("{list}{element}{presence}"),
        format!("{}{}", field.description, cut.unwrap_or_default()),
    ]
}

fn range(setting: &Setting) -> Option<String> {
    setting.range.map(|(min, max)| format!("{min} to {max}"))
}

fn settings_page(spec: &Spec) -> String {
    let rows = spec.settings.iter().map(|setting| {
        [
            format!("`{}`", setting.name),
            setting.unset.clone(),
            range(setting).unwrap_or_default(),
            if setting.any_env_file { "yes" } else { "no" }.to_owned(),
            setting.description.clone(),
        ]
    });
    let table = table(
        ["Variable", "Default", "Range", "Found `.env`", "Meaning"],
        rows,
    );
    format!(
        "# Settings\n\n{NOTICE}\nAll are optional. [Configuration](configuration.md) says where they are read \
         from.\nA `.env` that was only found in the working directory sets those with \"yes\". The environment, and a \
         file named by `--env-file`, set all.\n\n{table}"
    )
}

fn env_example(spec: &Spec) -> String {
    let entry = |setting: &Setting| {
        let range = range(setting)
            .map(|range| format!(" From {range}."))
            .unwrap_or_default();
        let (unset, value) = if setting.default.is_some() {
            (String::new(), setting.unset.as_str())
        } else {
            (format!("\n# Unset: {}", setting.unset), "")
        };
        let needs_flag = if setting.any_env_file {
            ""
        } else {
            "\n# Needs --env-file."
        };
        format!(
            "\n# {}{range}{unset}{needs_flag}\n#{}={value}\n",
            setting.description, setting.name
        )
    };
    format!(
        "# {NOTICE}\n# Copy it to .env and uncomment what you need. Real environment variables win.\n\
         # A setting marked \"Needs --env-file\" counts only if you name the file: nvd-mcp --env-file .env\n{}",
        spec.settings.iter().map(entry).collect::<String>()
    )
}
