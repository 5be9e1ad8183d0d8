//! pip's requirements files. Only `==` gives a version.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
};

use super::{Component, Inventory, Read, bad_line};
use crate::packages::Ecosystem::PyPi;

/// Gives the text of a file, by its path from the first one's folder. Empty if it has been read.
pub type Include<'a> = &'a mut dyn FnMut(&Path) -> Result<String, String>;

pub fn read(text: &str, include: Include) -> Read {
    let (mut inventory, mut files) = (Inventory::default(), VecDeque::from([(PathBuf::new(), text.to_owned())]));
    let mut has_project = false;
    while let Some((file, text)) = files.pop_front() {
        let place = if file.as_os_str().is_empty() { String::new() } else { format!("in {}, ", file.display()) };
        for (number, line) in logical_lines(&text) {
            if let Some(other) = option(&line, ["-r", "--requirement"]) {
                let other = file.parent().unwrap_or(Path::new("")).join(other.trim_matches(['"', '\'']));
                let text = include(&other).map_err(|problem| {
                    format!("{place}the file that line {number} includes cannot be read: {problem}")
                })?;
                files.push_back((other, text));
            } else if let Some(wanted) =
                option(&line, ["-e", "--editable"]).or((!line.starts_with('-')).then_some(&line))
            {
                let component = requirement(wanted, number).map_err(|problem| format!("{place}{problem}"))?;
                has_project |= component.is_none();
                inventory.components.extend(component);
            }
        }
    }
    // Its dependencies are then in a file that is not read.
    if has_project && inventory.components.is_empty() {
        inventory.components.push(Component::package(PyPi, "(the project)", None));
    }
    Ok(inventory)
}

/// Without comments, and joined where they end in a backslash.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let (mut lines, mut goes_on) = (Vec::<(usize, String)>::new(), false);
    for (number, line) in (1..).zip(text.lines()) {
        let comment =
            line.match_indices('#').find(|(at, _)| line[..*at].chars().next_back().is_none_or(char::is_whitespace));
        let line = line[..comment.map_or(line.len(), |(at, _)| at)].trim();
        match lines.last_mut().filter(|_| goes_on) {
            Some((_, earlier)) => earlier.extend([" ", line.trim_end_matches('\\')]),
            None if line.is_empty() => {}
            None => lines.push((number, line.trim_end_matches('\\').to_owned())),
        }
        goes_on = line.ends_with('\\');
    }
    lines
}

fn option<'a>(line: &'a str, [short, long]: [&str; 2]) -> Option<&'a str> {
    line.strip_prefix(long).or(line.strip_prefix(short)).map(|value| value.trim_start_matches('=').trim())
}

/// `None` for the project itself.
fn requirement(line: &str, number: usize) -> Result<Option<Component>, String> {
    let line = line.split(" --").next().unwrap_or(line).split(';').next().unwrap_or(line).trim();
    let (name, rest) =
        line.split_at(line.find(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c)).unwrap_or(line.len()));
    let rest = rest.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(rest, |(_, rest)| rest);
    let rest = rest.trim().trim_start_matches('(').trim_end_matches(')');
    let is_place = rest.starts_with(['+', ':', '/', '\\']) || name.ends_with(".whl") || name.ends_with(".tar.gz");
    if name == "." && rest.is_empty() {
        Ok(None)
    } else if is_place || name.starts_with('.') {
        // Not the URL, which may hold a password.
        let egg = line.split_once("egg=").and_then(|(_, egg)| egg.split(['&', '[']).next());
        Ok(Some(Component::package(PyPi, egg.unwrap_or(&format!("(line {number})")), None)))
    } else if name.starts_with(char::is_alphanumeric)
        && (rest.is_empty() || ["==", "<", ">", "~=", "!=", "@"].iter().any(|sign| rest.starts_with(sign)))
    {
        let pinned =
            rest.split(',').find_map(|clause| clause.trim().strip_prefix("==")).filter(|_| !rest.starts_with('@'));
        Ok(Some(Component::package(PyPi, name, pinned.map(|version| version.trim_start_matches('=')))))
    } else {
        Err(bad_line(number, "a requirement such as name==1.0"))
    }
}
