//! `.env` files, read the way the Node server's `dotenv` reads them.
//!
//! The `dotenvy` crate cannot serve: it always expands `${VAR}`, which would let the file put the
//! user's key into a URL, and it refuses the backslashes of Windows paths.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read},
    path::Path,
};

const MAX_BYTES: u64 = 1 << 20;

/// Anything but a plain file is no `.env`: Python projects often have a folder of that name.
pub fn read_found(path: &Path) -> io::Result<HashMap<String, String>> {
    if path.is_file() {
        read(path)
    } else {
        Ok(HashMap::new())
    }
}

/// The file of `--env-file`. It may be a pipe, as from a password manager.
pub fn read_named(path: &Path) -> Result<HashMap<String, String>, String> {
    read(path).map_err(|error| {
        format!(
            "--env-file {} cannot be read: {error}. Check the path.",
            path.display()
        )
    })
}

fn read(path: &Path) -> io::Result<HashMap<String, String>> {
    let mut bytes = Vec::new();
    if File::open(path)?
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)? as u64
        > MAX_BYTES
    {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    Ok(parse(&encoding_rs::UTF_8.decode(&bytes).0))
}

/// Lines that are not assignments are skipped, and the last assignment of a name wins.
pub fn parse(text: &str) -> HashMap<String, String> {
    let mut variables = HashMap::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (line, next) = rest.split_once(['\n', '\r']).unwrap_or((rest, ""));
        let Some((name, value)) = line.split_once('=').filter(|(name, _)| !name.contains('#'))
        else {
            rest = next;
            continue;
        };
        let value = value.trim_start();
        let (value, after) =
            quoted(&rest[line.len() - value.len()..]).unwrap_or((without_comment(value), next));
        let name = name.trim();
        let name = name
            .strip_prefix("export")
            .filter(|bare| bare.starts_with(char::is_whitespace))
            .unwrap_or(name);
        variables.insert(name.trim().to_owned(), value.to_owned());
        rest = after;
    }
    variables
}

fn without_comment(value: &str) -> &str {
    value.split('#').next().unwrap_or(value).trim()
}

/// A value in quotes, which may span lines, and the lines after it.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let opening = text.chars().next()?;
    let closing = match opening {
        '"' | '\'' | '`' => opening,
        '\u{201c}' => '\u{201d}',
        '\u{2018}' => '\u{2019}',
        _ => return None,
    };
    let inside = &text[opening.len_utf8()..];
    for (index, _) in inside.match_indices(closing) {
        let after = &inside[index + closing.len_utf8()..];
        let tail = after.trim_start_matches([' ', '\t']);
        if tail.is_empty() || tail.starts_with(['#', '\n', '\r']) {
            return Some((
                &inside[..index],
                tail.split_once(['\n', '\r']).map_or("", |(_, next)| next),
            ));
        }
        if !inside[..index].ends_with('\\') {
            break;
        }
    }
    None
}
