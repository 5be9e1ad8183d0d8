//! The flags of `nvd-mcp call`, made from the generated parameter tables.
//!
//! Values stay text here. The checks that serve MCP clients read them by their declared type.

use clap::{Arg, ArgAction, ArgMatches, Command, error::ErrorKind};
use nvd_mcp_arguments::{Format, Group, Kind, Literal, Param};
use serde_json::{Map, Value};

use super::ToolCall;
use crate::model::catalog::Tool;

const JSON: &str = "json";

pub fn call_command(tools: &[Tool]) -> Command {
    let json = Arg::new(JSON)
        .long(JSON)
        .value_name("OBJECT")
        .help("The arguments as one JSON object. Flags are applied on top of it");
    let tool_command = |tool: &Tool| {
        let examples: String = tool
            .examples
            .iter()
            .map(|example| format!("\n  nvd-mcp call {} --json '{example}'", tool.name))
            .collect();
        let flags = named_params(tool.params, "")
            .into_iter()
            .map(|(name, param)| flag(name, param));
        Command::new(tool.name)
            .about(tool.title)
            .long_about(tool.description)
            .after_help(format!("Examples:{examples}"))
            .args(flags)
            .arg(&json)
    };
    Command::new("call")
        .about("Call one tool and print its answer as JSON. Exits with 1 if the answer is an error")
        .after_help("Examples:\n  nvd-mcp call nvd_get_cve_summary --cveId CVE-2021-44228\n  nvd-mcp call nvd_search_cves --help")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommand_value_name("TOOL")
        .subcommand_help_heading("Tools")
        .disable_help_subcommand(true)
        .subcommands(tools.iter().map(tool_command))
}

/// Each parameter, and after an object its members, as `cvss.severity`.
fn named_params(group: &'static Group, prefix: &str) -> Vec<(String, &'static Param)> {
    let with_members = |param: &'static Param| {
        let name = format!("{prefix}{}", param.name);
        let members = if let Kind::Group(members) = param.kind {
            named_params(members, &format!("{name}."))
        } else {
            Vec::new()
        };
        [(name, param)].into_iter().chain(members)
    };
    group.params.iter().flat_map(with_members).collect()
}

fn flag(name: String, param: &Param) -> Arg {
    let choices = match param.kind {
        Kind::Choice(choices)
        | Kind::List {
            item: &Kind::Choice(choices),
            ..
        } => {
            format!(" [{}]", choices.values.join(", "))
        }
        Kind::Fields(keys) => format!(" [{}]", keys.join(", ")),
        _ => String::new(),
    };
    let need = match (param.default, name.rsplit_once('.')) {
        (Some(Literal::Boolean(value)), _) => format!(" Default {value}."),
        (Some(Literal::Integer(value)), _) => format!(" Default {value}."),
        (None, Some((object, _))) if param.required => format!(" Needed to filter by {object}."),
        (None, None) if param.required => " Required.".to_owned(),
        (None, _) => String::new(),
    };
    let flag = Arg::new(name.clone())
        .long(name)
        .help(format!("{}{need}{choices}", param.description));
    match param.kind {
        Kind::Boolean => flag
            .value_name("BOOL")
            .num_args(0..=1)
            .default_missing_value("true"),
        Kind::List { .. } | Kind::Fields(_) => flag
            .value_name("A,B")
            .num_args(1..)
            .action(ArgAction::Append),
        Kind::Group(_) => flag.value_name("OBJECT"),
        Kind::Integer { .. } | Kind::Number { .. } => {
            flag.value_name("N").allow_negative_numbers(true)
        }
        Kind::Format(Format::Date | Format::Day) => flag.value_name("DATE"),
        _ => flag.value_name("TEXT"),
    }
}

pub fn tool_call(call: &ArgMatches) -> Result<ToolCall, clap::Error> {
    let usage = |message: String| clap::Error::raw(ErrorKind::InvalidValue, message + "\n");
    let (name, given) = call
        .subcommand()
        .ok_or_else(|| usage("name a tool".to_owned()))?;
    let tool = Tool::named(name).map_err(|error| usage(error.message))?;
    let object = |flag: &str, text: &str| {
        let parsed =
            serde_json::from_str::<Map<String, Value>>(text.trim_start_matches('\u{feff}'));
        parsed.map_err(|error| {
            usage(format!(
                "--{flag} needs a JSON object, such as {} ({error})",
                tool.examples.first().unwrap_or(&"{}")
            ))
        })
    };
    let mut arguments = given
        .get_one::<String>(JSON)
        .map_or_else(|| Ok(Map::new()), |text| object(JSON, text))?;
    for (name, param) in named_params(tool.params, "") {
        let Some(values) = given.get_many::<String>(&name) else {
            continue;
        };
        let text = values.map(String::as_str).collect::<Vec<_>>().join(",");
        let value = if let Kind::Group(_) = param.kind {
            serde_json::from_str(&text).unwrap_or(Value::String(text))
        } else {
            Value::String(text)
        };
        set(&mut arguments, &name, value).ok_or_else(|| {
            usage(format!(
                "--{name} sets a key of something that is not an object"
            ))
        })?;
    }
    Ok((tool, arguments))
}

fn set(object: &mut Map<String, Value>, path: &str, value: Value) -> Option<()> {
    match path.split_once('.') {
        Some((outer, rest)) => set(
            object
                .entry(outer)
                .or_insert_with(|| Map::new().into())
                .as_object_mut()?,
            rest,
            value,
        ),
        None => {
            object.insert(path.to_owned(), value);
            Some(())
        }
    }
}
