//! Outside text, made safe to show, and files as people save them.

use std::path::Path;

use serde_json::Value;

use crate::Fatal;

/// With no character that steers a terminal or reorders a line.
pub fn one_line(text: &str) -> String {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| {
            if is_unsafe(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

pub fn short(text: &str, characters: usize) -> String {
    text.char_indices()
        .nth(characters)
        .map_or(text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}

pub fn quoted(text: &str) -> String {
    format!("{:?}", short(text, 100))
}

/// Markdown that shows just this text: no markup, link, mention or break in a table.
pub fn markdown(text: &str) -> String {
    let escaped = |c: char| match c {
        '@' | '#' | ':' => format!("\\{c}\u{2060}"),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '!' | '$' => {
            format!("\\{c}")
        }
        _ => c.to_string(),
    };
    one_line(text)
        .chars()
        .map(escaped)
        .collect::<String>()
        .replace("www.", "www\u{2060}.")
}

/// UTF-8, or whatever a byte order mark says.
pub fn read(file: &Path) -> Result<String, Fatal> {
    let bytes = std::fs::read(file).map_err(|error| {
        format!(
            "{} cannot be read: {error}. Check the path.",
            file.display()
        )
    })?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub fn read_json(file: &Path) -> Result<Value, Fatal> {
    serde_json::from_str(&read(file)?)
        .map_err(|error| format!("{} is not valid JSON: {error}.", file.display()))
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Every string in it, keys aside.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => members.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}
