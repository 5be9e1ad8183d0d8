//! What a manifest asks for, as far as is needed to tell whether its lock file accounts for it. No I/O.

use serde_json::{Map, Value};

use super::{json, npm_source};

const NODE_LISTS: [&str; 4] = [
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
];

#[derive(Default)]
pub struct Declared {
    /// Whether it is known to ask for nothing but the project's own code.
    pub is_empty: bool,
    /// Packages that its lock file must have on every platform.
    pub required: Vec<String>,
    /// Those that it must have besides, unless this project is only a dependency of the one that is locked.
    pub for_development: Vec<String>,
    /// Some lock files know a folder of the project by this alone.
    pub name: Option<String>,
}

/// The default, for a manifest that is not understood, asks for something unknown.
pub fn declared(name: &str, text: &str) -> Declared {
    let lacks = |words: &[&str]| Declared {
        is_empty: !words.iter().any(|word| text.contains(word)),
        ..Declared::default()
    };
    let understood = match &*name.to_lowercase() {
        "package.json" => of_node(text),
        "cargo.toml" => text.parse().ok().as_ref().map(of_cargo),
        "pyproject.toml" => text.parse().ok().as_ref().map(of_python),
        "pipfile" => text.parse().ok().as_ref().map(of_pipfile),
        "setup.py" => Some(of_setup_script(text)),
        "setup.cfg" => Some(Declared {
            required: in_setup_settings(text),
            ..lacks(&["install_requires", "extras_require"])
        }),
        "go.work" => Some(lacks(&["replace", "toolchain"])),
        "go.sum" => Some(lacks(&[" v"])),
        name if name.ends_with(".in") => Some(of_pip_input(text)),
        _ => None,
    };
    understood.unwrap_or_default()
}

fn of_node(text: &str) -> Option<Declared> {
    let manifest: Map<String, Value> = json(text).ok()?;
    // A list under another key, such as `bundleDependencies`, asks for something too.
    let has_other_lists = text.matches("ependencies\"").count()
        > NODE_LISTS
            .iter()
            .filter(|key| manifest.contains_key(**key))
            .count();
    let published = |key: &str| {
        let wanted = manifest
            .get(key)
            .and_then(Value::as_object)
            .into_iter()
            .flatten();
        wanted
            .filter(|(_, range)| !range.as_str().is_some_and(npm_source::is_own_folder))
            .map(|(name, _)| name.clone())
    };
    let optional: foldhash::HashSet<String> = published("optionalDependencies").collect();
    let always = |key: &str| {
        published(key)
            .filter(|name| !optional.contains(name))
            .collect()
    };
    Some(Declared {
        is_empty: !has_other_lists && NODE_LISTS.iter().all(|key| published(key).next().is_none()),
        required: always("dependencies"),
        for_development: always("devDependencies"),
        name: manifest
            .get("name")
            .and_then(Value::as_str)
            .map(str::to_owned),
    })
}

/// Whether any key that speaks of dependencies has some, at any depth.
fn has_dependencies(table: &toml::Table) -> bool {
    table.iter().any(|(key, value)| match value {
        toml::Value::Table(inner) if key.contains("dependenc") => {
            inner.keys().any(|name| name != "python")
        }
        toml::Value::Table(inner) => has_dependencies(inner),
        toml::Value::Array(list) if key == "dynamic" => list.iter().any(|field| {
            field
                .as_str()
                .is_some_and(|field| field.contains("dependenc"))
        }),
        toml::Value::Array(list) => key.contains("dependenc") && !list.is_empty(),
        _ => false,
    })
}

fn of_cargo(manifest: &toml::Table) -> Declared {
    let published = |key: &str| {
        let wanted = manifest
            .get(key)
            .and_then(toml::Value::as_table)
            .into_iter()
            .flatten();
        // The workspace may give the crate another name, and a path leads to the project's own code.
        let published =
            wanted.filter(|(_, how)| how.get("workspace").or(how.get("path")).is_none());
        published.map(|(name, how)| {
            how.get("package")
                .and_then(toml::Value::as_str)
                .unwrap_or(name)
                .to_owned()
        })
    };
    // An optional dependency is locked only for a member of the workspace, like one for development.
    let is_optional = |name: &String| {
        manifest
            .get("dependencies")
            .and_then(|all| all.get(name)?.get("optional"))
            .is_some()
    };
    let (optional, always): (Vec<String>, Vec<String>) =
        published("dependencies").partition(is_optional);
    Declared {
        is_empty: !has_dependencies(manifest),
        required: always
            .into_iter()
            .chain(published("build-dependencies"))
            .collect(),
        for_development: published("dev-dependencies").chain(optional).collect(),
        name: manifest
            .get("package")
            .and_then(|package| package.get("name")?.as_str())
            .map(str::to_owned),
    }
}

/// The package of a requirement such as `requests[socks]>=2`, unless a marker limits it to some platforms.
fn always_required(requirement: &str) -> Option<String> {
    let requirement = requirement.split('#').next()?.trim();
    let end = requirement.find(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    let (name, rest) = requirement.split_at(end.unwrap_or(requirement.len()));
    let is_name = name.starts_with(char::is_alphanumeric) && !rest.contains([';', '/']);
    // pip-compile leaves these out unless it is told otherwise.
    (is_name && !["pip", "setuptools"].contains(&name)).then(|| name.to_owned())
}

fn of_python(manifest: &toml::Table) -> Declared {
    let standard = manifest
        .get("project")
        .and_then(|project| project.get("dependencies")?.as_array());
    let standard = standard
        .into_iter()
        .flatten()
        .filter_map(|requirement| always_required(requirement.as_str()?));
    let poetry = manifest
        .get("tool")
        .and_then(|tool| tool.get("poetry")?.get("dependencies")?.as_table());
    let poetry = poetry
        .into_iter()
        .flatten()
        .filter(|(name, range)| *name != "python" && range.is_str());
    Declared {
        is_empty: !has_dependencies(manifest),
        required: standard
            .chain(poetry.map(|(name, _)| name.clone()))
            .collect(),
        ..Declared::default()
    }
}

fn of_pipfile(manifest: &toml::Table) -> Declared {
    let wanted = manifest
        .get("packages")
        .and_then(toml::Value::as_table)
        .into_iter()
        .flatten();
    let required = wanted
        .filter(|(_, range)| range.is_str())
        .filter_map(|(name, _)| always_required(name));
    Declared {
        required: required.collect(),
        ..Declared::default()
    }
}

/// The script is not run, so only a list that is written out is understood.
fn of_setup_script(text: &str) -> Declared {
    let after_key = text
        .split_once("install_requires")
        .map(|(_, rest)| rest.trim_start().trim_start_matches('=').trim_start());
    let mut rest = after_key
        .and_then(|rest| rest.strip_prefix('['))
        .unwrap_or_default();
    let mut required = Vec::new();
    loop {
        rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        let Some(first @ ('"' | '\'' | '#')) = rest.chars().next() else {
            break;
        };
        let Some((inside, after)) = rest[1..].split_once(if first == '#' { '\n' } else { first })
        else {
            break;
        };
        required.extend(always_required(inside).filter(|_| first != '#'));
        rest = after;
    }
    Declared {
        required,
        ..Declared::default()
    }
}

fn in_setup_settings(text: &str) -> Vec<String> {
    let after_key = text
        .lines()
        .skip_while(|line| !line.starts_with("install_requires"))
        .skip(1);
    after_key
        .take_while(|line| line.starts_with([' ', '\t']))
        .filter_map(always_required)
        .collect()
}

fn of_pip_input(text: &str) -> Declared {
    Declared {
        is_empty: text
            .lines()
            .map(str::trim)
            .all(|line| line.is_empty() || line.starts_with('#')),
        required: text.lines().filter_map(always_required).collect(),
        ..Declared::default()
    }
}
