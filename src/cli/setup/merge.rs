//! Puts the entry into a client's text, and keeps the rest with its comments and layout. No I/O.
//!
//! Of an entry that is there already, such as the Node server's, only the command and its arguments are replaced.

use std::fmt::Display;

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};
use serde::de::IgnoredAny;
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use super::clients::{Client, Syntax};
use crate::host::config::Setting;

const REMOTE_KEYS: [&str; 3] = ["url", "httpUrl", "serverUrl"];

pub struct Entry {
    pub name: String,
    pub command: String,
    pub args: Vec<String>,
    /// Added only where the entry has none.
    pub data_directory: Option<String>,
}

/// The error says why not, and what to do.
pub fn merged(text: &str, client: &Client, entry: &Entry) -> Result<String, String> {
    if client.syntax == Syntax::Toml {
        into_toml(text, client, entry)
    } else {
        into_json(text, client, entry)
    }
}

fn no_table(key: &str) -> String {
    format!("{key} in it is not a table of keys and values. Correct it, and try again")
}

fn require_local(entry: &Entry, has: impl Fn(&str) -> bool) -> Result<(), String> {
    let problem = || {
        format!(
            "its entry {} is for a remote server. Choose another name with --name",
            entry.name
        )
    };
    (!REMOTE_KEYS.into_iter().any(has))
        .then_some(())
        .ok_or_else(problem)
}

fn into_json(text: &str, client: &Client, entry: &Entry) -> Result<String, String> {
    let invalid =
        |error: &dyn Display| format!("it is not valid JSON ({error}). Correct it, and try again");
    if client.syntax == Syntax::Json && !text.trim().is_empty() {
        serde_json::from_str::<IgnoredAny>(text).map_err(|error| invalid(&error))?;
    }
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let root = CstRootNode::parse(text, &options).map_err(|error| invalid(&error))?;
    let inside = |outer: &CstObject, key: &str| {
        // The client would read the last, and this the first.
        match outer
            .properties()
            .iter()
            .filter(|member| member.decoded_name().as_deref() == Some(key))
            .count()
        {
            0 | 1 => outer
                .object_value_or_create(key)
                .ok_or_else(|| no_table(key)),
            _ => Err(format!("it has {key} twice. Join the two, and try again")),
        }
    };
    let own = inside(
        &inside(
            &root
                .object_value_or_create()
                .ok_or_else(|| no_table("the top level"))?,
            client.key,
        )?,
        &entry.name,
    )?;
    require_local(entry, |key| own.get(key).is_some())?;
    let set = |key: &str, value: CstInputValue| match own.get(key) {
        Some(member) => member.set_value(value),
        None => drop(own.append(key, value)),
    };
    client.needs_type.then(|| set("type", "stdio".into()));
    set("command", entry.command.as_str().into());
    set("args", entry.args.clone().into());
    if let Some(folder) = &entry.data_directory {
        let (variables, name) = (inside(&own, "env")?, Setting::DataDirectory.name());
        variables
            .get(name)
            .unwrap_or_else(|| variables.append(name, folder.as_str().into()));
    }
    Ok(root.to_string())
}

fn into_toml(text: &str, client: &Client, entry: &Entry) -> Result<String, String> {
    fn inside<'a>(
        outer: &'a mut dyn TableLike,
        key: &str,
    ) -> Result<&'a mut dyn TableLike, String> {
        if !outer.contains_key(key) {
            let mut table = Table::new();
            table.set_implicit(true);
            outer.insert(key, Item::Table(table));
        }
        outer
            .get_mut(key)
            .and_then(Item::as_table_like_mut)
            .ok_or_else(|| no_table(key))
    }

    // Without the line itself, which may hold a key.
    let invalid = |error: toml_edit::TomlError| {
        let line = text
            .get(..error.span().map_or(0, |span| span.start))
            .unwrap_or_default()
            .matches('\n')
            .count()
            + 1;
        format!(
            "it is not valid TOML ({} on line {line}). Correct it, and try again",
            error.message().trim()
        )
    };
    let mut document: DocumentMut = text.parse().map_err(invalid)?;
    let own = inside(inside(document.as_table_mut(), client.key)?, &entry.name)?;
    require_local(entry, |key| own.contains_key(key))?;
    for (key, mut new) in [
        ("command", value(&entry.command)),
        ("args", value(Array::from_iter(&entry.args))),
    ] {
        match own
            .get_mut(key)
            .and_then(Item::as_value_mut)
            .zip(new.as_value_mut())
        {
            Some((held, new)) => {
                *new.decor_mut() = held.decor().clone();
                std::mem::swap(held, new);
            }
            None => drop(own.insert(key, new)),
        }
    }
    if let Some(folder) = &entry.data_directory {
        inside(own, "env")?
            .entry(Setting::DataDirectory.name())
            .or_insert(value(folder));
    }
    let merged = document.to_string();
    Ok(if text.contains("\r\n") {
        merged.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        merged
    })
}
