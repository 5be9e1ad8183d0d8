//! Reads what the manifests of a Python project ask for.

use std::path::Path;

use toml::{Table, Value};

use super::{Manifest, Requested, has_dependencies, toml_members};
use crate::inventory::{
    lines::is_comment,
    pattern::{folder_of, name_of},
};

/// The manifests that the lock file of any Python package manager accounts for.
pub const MANIFESTS: &[Manifest] = &[
    manifest(&["pyproject.toml"], parse_pyproject),
    manifest(&["setup.py"], parse_setup_script),
    manifest(&["setup.cfg"], parse_setup_settings),
    manifest(&["pipfile"], parse_pipfile),
    manifest(
        &["*requirements*.in", "requirements/*.in"],
        parse_pip_compile_input,
    ),
];

const fn manifest(
    patterns: &'static [&'static str],
    parse: fn(&str) -> Option<Requested>,
) -> Manifest {
    Manifest {
        patterns,
        other_stand_ins: &[],
        parse: Some(parse),
        lock_command: "pip freeze > requirements.txt",
    }
}

/// Returns whether pip-compile makes a requirements file, which ends in `.txt`, from this file.
pub fn is_pip_compile_input(file: &Path) -> bool {
    let name = name_of(file);
    name.ends_with(".in")
        && (name.contains("requirements") || name_of(folder_of(file)) == "requirements")
}

/// Splits a requirement such as `requests[socks]>=2` after the package's name.
pub fn split_after_name(requirement: &str) -> (&str, &str) {
    let end = requirement.find(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    requirement.split_at(end.unwrap_or(requirement.len()))
}

/// Returns the package that a requirement names, unless a lock file may rightly lack it, as when a
/// marker limits it to some platforms.
fn always_required(requirement: &str) -> Option<String> {
    let without_comment = requirement.split('#').next()?.trim();
    let (name, rest) = split_after_name(without_comment);
    let is_name = name.starts_with(char::is_alphanumeric) && !rest.contains([';', '/']);
    // pip-compile leaves these out unless it is told otherwise.
    let is_installer = matches!(name, "pip" | "setuptools");
    (is_name && !is_installer).then(|| name.to_owned())
}

fn parse_pyproject(text: &str) -> Option<Requested> {
    let manifest: Table = text.parse().ok()?;
    let standard_list = manifest
        .get("project")
        .and_then(|project| project.get("dependencies")?.as_array());
    let mut required: Vec<String> = standard_list
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .filter_map(always_required)
        .collect();

    let poetry_table = manifest
        .get("tool")
        .and_then(|tool| tool.get("poetry")?.get("dependencies"));
    for (name, range) in toml_members(poetry_table) {
        if name != "python" && range.is_str() {
            required.push(name.clone());
        }
    }
    Some(Requested {
        is_empty: !has_dependencies(&manifest),
        required,
        ..Requested::default()
    })
}

/// Reads a `Pipfile`, in which every table but a few is a category of packages.
fn parse_pipfile(text: &str) -> Option<Requested> {
    const OTHER_TABLES: [&str; 4] = ["source", "requires", "scripts", "pipenv"];
    let manifest: Table = text.parse().ok()?;
    let mut requested = Requested::default();
    for (category, entries) in &manifest {
        if OTHER_TABLES.contains(&category.as_str()) {
            continue;
        }
        let names = toml_members(Some(entries))
            .filter(|(_, entry)| is_always_locked(entry))
            .filter_map(|(name, _)| always_required(name));
        match category.as_str() {
            "packages" => requested.required.extend(names),
            _ => requested.for_development.extend(names),
        }
    }
    Some(requested)
}

/// Returns whether the lock file has this entry of a `Pipfile` under its name on every platform.
/// Any further key is a marker, or a location whose package may have another name.
fn is_always_locked(entry: &Value) -> bool {
    match entry.as_table() {
        Some(keys) => keys
            .keys()
            .all(|key| matches!(key.as_str(), "version" | "extras" | "index")),
        None => entry.is_str(),
    }
}

/// Reads `setup.py`. The script is not run, so only a list that is written out is understood.
fn parse_setup_script(text: &str) -> Option<Requested> {
    let (_, after_key) = text.split_once("install_requires")?;
    let value = after_key.trim_start().trim_start_matches('=').trim_start();
    let mut rest = value.strip_prefix('[')?;
    let mut required = Vec::new();
    loop {
        rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        let closing = match rest.chars().next() {
            Some(quote @ ('"' | '\'')) => quote,
            Some('#') => '\n',
            _ => break,
        };
        let Some((inside, after)) = rest[1..].split_once(closing) else {
            break;
        };
        if !is_comment(rest) {
            required.extend(always_required(inside));
        }
        rest = after;
    }
    Some(Requested {
        required,
        ..Requested::default()
    })
}

/// Reads `setup.cfg`, which has its requirements on indented lines below their key.
fn parse_setup_settings(text: &str) -> Option<Requested> {
    let required = text
        .lines()
        .skip_while(|line| !line.starts_with("install_requires"))
        .skip(1)
        .take_while(|line| line.starts_with([' ', '\t']))
        .filter_map(always_required)
        .collect();
    Some(Requested {
        required,
        ..Requested::empty_without(&["install_requires", "extras_require"], text)
    })
}

fn parse_pip_compile_input(text: &str) -> Option<Requested> {
    Some(Requested {
        is_empty: text
            .lines()
            .all(|line| line.trim().is_empty() || is_comment(line)),
        required: text.lines().filter_map(always_required).collect(),
        ..Requested::default()
    })
}
