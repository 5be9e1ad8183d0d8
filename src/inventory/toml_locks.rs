//! `Cargo.lock`, `poetry.lock` and `uv.lock`, which share their layout.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, de::IgnoredAny};
use toml::Value;

use super::{
    Component, Format, Inventory, LACKS_A_PACKAGE, Origin, Read, bad_line,
    limits::{MAX_VALUES, too_many},
    numbered_lines,
};
use crate::model::Ecosystem;

/// Cargo writes one of these for the public registry, also when it downloads from a mirror.
const CRATES_IO: [&str; 2] = [
    "registry+https://github.com/rust-lang/crates.io-index",
    "sparse+https://index.crates.io/",
];
/// The keys under which uv gives the folder of one of the project's own packages.
const UV_FOLDERS: [&str; 3] = ["editable", "virtual", "directory"];

#[derive(Deserialize)]
struct Lock {
    /// Poetry writes an empty list for a project that needs nothing.
    package: Option<Vec<Package>>,
    metadata: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Package {
    name: String,
    version: Option<String>,
    source: Option<Value>,
    dependencies: Option<Value>,
    #[serde(default)]
    optional_dependencies: BTreeMap<String, Value>,
    #[serde(default)]
    dev_dependencies: BTreeMap<String, Value>,
}

impl Package {
    /// Names, with a version where the name alone would not do.
    fn needs(&self) -> Vec<(&str, Option<&str>)> {
        let mut needs = Vec::new();
        for list in self
            .dependencies
            .iter()
            .chain(self.optional_dependencies.values())
            .chain(self.dev_dependencies.values())
        {
            needs.extend(
                list.as_table()
                    .into_iter()
                    .flatten()
                    .map(|(name, _)| (name.as_str(), None)),
            );
            needs.extend(list.as_array().into_iter().flatten().filter_map(
                |item| match item.as_str() {
                    Some(words) => Some((words.split(' ').next()?, words.split(' ').nth(1))),
                    None => Some((
                        item.get("name")?.as_str()?,
                        item.get("version").and_then(Value::as_str),
                    )),
                },
            ));
        }
        needs
    }

    /// The folder that it is installed from, if that is one of the project's own.
    fn folder(&self) -> Option<&str> {
        let source = self.source.as_ref()?;
        let of_poetry = || {
            source
                .get("url")
                .filter(|_| source.get("type").and_then(Value::as_str) == Some("directory"))
        };
        UV_FOLDERS
            .iter()
            .find_map(|key| source.get(key))
            .or_else(of_poetry)?
            .as_str()
    }

    /// Python's tools do not tell another index from a proxy of the public one, so any index counts as that.
    fn origin(&self, format: Format) -> Origin {
        match &self.source {
            None if format == Format::Cargo => Origin::Own,
            None => Origin::Registry,
            Some(Value::String(source)) if CRATES_IO.contains(&source.as_str()) => Origin::Registry,
            Some(Value::String(source)) if source.starts_with("git+") => Origin::Git,
            Some(Value::String(_)) => Origin::OtherRegistry,
            Some(_) if self.folder().is_some() => Origin::Own,
            Some(source) => match source.get("type").and_then(Value::as_str) {
                Some("git") => Origin::Git,
                Some("file" | "url") => Origin::Archive,
                Some(_) => Origin::Registry,
                None if source.get("git").is_some() => Origin::Git,
                None if source.get("path").or(source.get("url")).is_some() => Origin::Archive,
                None => Origin::Registry,
            },
        }
    }
}

pub fn read(format: Format, text: &str) -> Read {
    let lock: Lock = toml::from_str(text).map_err(|error| {
        let line = error.span().map_or(1, |span| {
            1 + text
                .bytes()
                .take(span.start)
                .filter(|byte| *byte == b'\n')
                .count()
        });
        format!("it is not a valid {} at line {line}", format.name())
    })?;
    // Poetry ends with its metadata, and the others list at least the project.
    let is_whole = |packages: &Vec<Package>| {
        if format == Format::Poetry {
            lock.metadata.is_some()
        } else {
            !packages.is_empty()
        }
    };
    let packages = lock.package.as_ref().filter(|packages| is_whole(packages));
    let packages = packages.ok_or("it has no list of packages, or is cut short. Make it again")?;
    // The others fail on a package that is needed and missing, but Poetry also names what only an extra needs.
    let is_unknown_list = |line: &str| {
        line.strip_prefix("[[").is_some_and(|name| {
            !["package]", "package.", "metadata."]
                .iter()
                .any(|known| name.starts_with(known))
        })
    };
    if let Some((number, _)) =
        numbered_lines(text).find(|(_, line)| format == Format::Poetry && is_unknown_list(line))
    {
        return Err(bad_line(number, "the start of a package"));
    }
    let ecosystem = if format == Format::Cargo {
        Ecosystem::Crates
    } else {
        Ecosystem::PyPi
    };
    let edges = edges(packages, ecosystem, format)?;
    let mut origins: Vec<Origin> = packages
        .iter()
        .map(|package| package.origin(format))
        .collect();
    // Cargo writes no source for a patched copy of a published crate either. Only that can be needed by one.
    for (one, other) in &edges {
        if format == Format::Cargo
            && origins[*one] == Origin::Registry
            && origins[*other] == Origin::Own
        {
            origins[*other] = Origin::Copy;
        }
    }
    let mut inventory = Inventory::default();
    for (index, (package, origin)) in packages.iter().zip(origins).enumerate() {
        let component = Component::package(ecosystem, &package.name, package.version.as_deref());
        let reference = index.to_string();
        let folder = package
            .folder()
            .map(|folder| folder.trim_start_matches("./").trim_end_matches('/'));
        inventory.member_folders.extend(folder.map(str::to_owned));
        match (origin, folder) {
            (Origin::Own, Some(".")) => {
                inventory.add_root(&reference);
                inventory.subjects.push(component);
            }
            // Poetry's file does not list the project itself, so its folders are only some of what it needs.
            (Origin::Own, _) if format != Format::Poetry => {
                let node = inventory.add_root(&reference);
                inventory.members.push((component.clone(), node));
                if format == Format::Cargo {
                    inventory.add(&reference, component.with_origin(origin));
                }
            }
            _ => _ = inventory.add(&reference, component.with_origin(origin)),
        }
    }
    for (one, other) in edges {
        let one = inventory.node(&one.to_string());
        inventory.needs(one, &other.to_string());
    }
    Ok(inventory)
}

/// By position. The first needs the second.
fn edges(
    packages: &[Package],
    ecosystem: Ecosystem,
    format: Format,
) -> Result<Vec<(usize, usize)>, String> {
    let mut positions: HashMap<(String, Option<&str>), Vec<usize>> = HashMap::new();
    for (index, package) in packages.iter().enumerate() {
        let key = ecosystem.key(&package.name);
        if let Some(version) = &package.version {
            positions
                .entry((key.clone(), Some(version)))
                .or_default()
                .push(index);
        }
        positions.entry((key, None)).or_default().push(index);
    }
    let mut edges = Vec::new();
    for (index, package) in packages.iter().enumerate() {
        for (name, version) in package.needs() {
            match positions.get(&(ecosystem.key(name), version)) {
                Some(others) => edges.extend(others.iter().map(|other| (index, *other))),
                // Poetry also names what only an extra needs.
                None if format == Format::Poetry => {}
                None => return Err(LACKS_A_PACKAGE.to_owned()),
            }
            if edges.len() > MAX_VALUES {
                return Err(too_many(MAX_VALUES, "dependencies between its packages"));
            }
        }
    }
    Ok(edges)
}
