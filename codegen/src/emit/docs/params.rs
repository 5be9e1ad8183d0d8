//! Writes the table and the rules of a tool's or an object's parameters.

use nvd_mcp_arguments::{self as arguments, Bound, Group, Kind, OnMirror, Rule};

use super::{link, table};
use crate::{
    Spec,
    emit::json_schema::description,
    model::{Destination, Param, Params},
};

pub(super) fn section(params: &Params, spec: &Spec) -> String {
    if params.params.is_empty() {
        return "It has no parameters.\n".to_owned();
    }
    let rows = params.iter().map(|(row, param)| {
        [
            name(row),
            type_with_bounds(row, param, spec),
            nvd_names(row, param),
            description(row),
        ]
    });
    let mut text = table(["Parameter", "Type", "Sent to NVD as", "Meaning"], rows);
    if !params.table.rules.is_empty() {
        text.push('\n');
    }
    for rule in params.table.rules {
        text += &format!("- {}\n", rule_sentence(rule, params.table, spec));
    }
    text
}

/// Writes a parameter's name, and says if it is required.
pub(super) fn name(row: &arguments::Param) -> String {
    let required = if row.required { " (required)" } else { "" };
    format!("`{}`{required}", row.name)
}

fn type_with_bounds(row: &arguments::Param, param: &Param, spec: &Spec) -> String {
    let type_name = if spec.objects.contains_key(&param.type_name) {
        link(&param.type_name)
    } else {
        param.type_name.clone()
    };
    match row.kind {
        Kind::Integer { min, max } => format!("{type_name}, {min} to {}", limit(max, spec)),
        Kind::Number { min, max } => format!("{type_name}, {min} to {max}"),
        Kind::Text { min, max, .. } => {
            format!("{type_name}, {min} to {} characters", limit(max, spec))
        }
        Kind::List { max, .. } => format!("{type_name}, up to {}", limit(max, spec)),
        Kind::Choice(choices) => format!("{type_name}: {}", choices.values.join(", ")),
        _ => type_name,
    }
}

/// Writes an upper limit, with the setting that can lower it.
fn limit(bound: Bound, spec: &Spec) -> String {
    match bound.setting {
        Some(index) => format!("{} (`{}`)", bound.ceiling, spec.settings[index].name),
        None => bound.ceiling.to_string(),
    }
}

/// Lists the names under which the parameter can be sent to NVD.
fn nvd_names(row: &arguments::Param, param: &Param) -> String {
    if row.on_mirror == OnMirror::Only {
        return String::new();
    }
    let mut names: Vec<&String> = match &param.destination {
        Destination::Filter(names) => names.iter().collect(),
        Destination::ChosenFilter { names, .. } => names.values().collect(),
        Destination::Handler | Destination::Members(_) => Vec::new(),
    };
    names.dedup();
    let quoted: Vec<String> = names.iter().map(|name| format!("`{name}`")).collect();
    quoted.join(", ")
}

fn rule_sentence(rule: &Rule, group: &Group, spec: &Spec) -> String {
    let name = |index: usize| format!("`{}`", group.params[index].name);
    let names = |indexes: &[usize]| Vec::from_iter(indexes.iter().copied().map(name)).join(", ");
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
