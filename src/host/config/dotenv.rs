//! Reads `.env` files the way that the Node server's `dotenv` does.
//!
//! The `dotenvy` crate cannot serve: it always expands `${VAR}`, which would let the file put the
//! user's key into a URL, and it refuses the backslashes of Windows paths.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read},
    path::Path,
};

use super::ConfigError;

const MAX_BYTES: u64 = 1 << 20;
const LINE_BREAKS: [char; 2] = ['\n', '\r'];

/// Reads a `.env` that may be in the working directory. Anything but a plain file counts as empty,
/// as Python projects often have a folder of that name.
pub fn read_found(path: &Path) -> io::Result<HashMap<String, String>> {
    if path.is_file() {
        read(path)
    } else {
        Ok(HashMap::new())
    }
}

/// Reads the file that `--env-file` names. It may be a pipe, as from a password manager.
pub fn read_named(path: &Path) -> Result<HashMap<String, String>, ConfigError> {
    read(path).map_err(|source| ConfigError::UnreadableEnvFile {
        path: path.to_owned(),
        source,
    })
}

fn read(path: &Path) -> io::Result<HashMap<String, String>> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    // A byte order mark, as Windows tools write it, overrides UTF-8.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(parse(&text))
}

/// Returns the variables that a text assigns. Lines that are not assignments are skipped, and the
/// last assignment of a name wins.
pub fn parse(text: &str) -> HashMap<String, String> {
    let mut variables = HashMap::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (line, later_lines) = rest.split_once(LINE_BREAKS).unwrap_or((rest, ""));
        let assignment = line.split_once('=').filter(|(name, _)| !name.contains('#'));
        let Some((name, value)) = assignment else {
            rest = later_lines;
            continue;
        };
        let value_start = line.len() - value.trim_start().len();
        let (value, after_value) =
            split_quoted(&rest[value_start..]).unwrap_or((without_comment(value), later_lines));
        variables.insert(without_export(name).to_owned(), value.to_owned());
        rest = after_value;
    }
    variables
}

/// Trims a name, and removes the `export` that a shell script puts before it.
fn without_export(name: &str) -> &str {
    let name = name.trim();
    match name.strip_prefix("export") {
        Some(rest) if rest.starts_with(char::is_whitespace) => rest.trim(),
        _ => name,
    }
}

fn without_comment(value: &str) -> &str {
    value.split('#').next().unwrap_or(value).trim()
}

/// Splits text that starts with a value in quotes, which may span lines, into that value and the
/// lines after it. Returns `None` unless there is a closing quote that ends its line.
fn split_quoted(text: &str) -> Option<(&str, &str)> {
    let opening = text.chars().next()?;
    let closing = match opening {
        '"' | '\'' | '`' => opening,
        // Word processors turn plain quotes into these.
        '\u{201c}' => '\u{201d}',
        '\u{2018}' => '\u{2019}',
        _ => return None,
    };
    let inside = &text[opening.len_utf8()..];
    for (index, _) in inside.match_indices(closing) {
        let value = &inside[..index];
        let tail = inside[index + closing.len_utf8()..].trim_start_matches([' ', '\t']);
        if tail.is_empty() || tail.starts_with(['#', '\n', '\r']) {
            let later_lines = tail.split_once(LINE_BREAKS).map_or("", |(_, lines)| lines);
            return Some((value, later_lines));
        }
        let is_escaped = value.ends_with('\\');
        if !is_escaped {
            break;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(text: &str, expected: Option<&str>) {
        assert_eq!(parse(text).get("A").map(String::as_str), expected, "{text}");
    }

    #[test]
    fn the_last_assignment_counts_without_its_comment() {
        check("A=1\r\nexport A = 2 # why", Some("2"));
        check("# A=1", None);
        check("exportA=1", None);
    }

    #[test]
    fn quotes_protect_hashes_and_line_breaks() {
        check("A='x # y' # why", Some("x # y"));
        check("A=\"x\nB=y\"", Some("x\nB=y"));
        check("B=\"x\nA=y\"", None);
    }

    #[test]
    fn nothing_is_expanded_or_unescaped() {
        check("B=1\nA=${B}", Some("${B}"));
        check(r"A=C:\new\data", Some(r"C:\new\data"));
    }
}
