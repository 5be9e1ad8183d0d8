//! `Cargo.lock`, `poetry.lock` and `uv.lock`, which share their layout.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, de::IgnoredAny};
use toml::Value;

use super::{Component, Format, Inventory, LACKS_A_PACKAGE, Read};
use crate::packages::Ecosystem;

#[derive(Deserialize)]
struct Lock {
    #[serde(default)]
    package: Vec<Package>,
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
        for list in
            self.dependencies.iter().chain(self.optional_dependencies.values()).chain(self.dev_dependencies.values())
        {
            needs.extend(list.as_table().into_iter().flatten().map(|(name, _)| (name.as_str(), None)));
            needs.extend(list.as_array().into_iter().flatten().filter_map(|item| match item.as_str() {
                Some(words) => Some((words.split(' ').next()?, words.split(' ').nth(1))),
                None => Some((item.get("name")?.as_str()?, item.get("version").and_then(Value::as_str))),
            }));
        }
        needs
    }
}

pub fn read(format: Format, text: &str) -> Read {
    let lock: Lock = toml::from_str(text).map_err(|error| {
        let line =
            error.span().map_or(1, |span| 1 + text.bytes().take(span.start).filter(|byte| *byte == b'\n').count());
        format!("it is not a valid {} at line {line}", format.name())
    })?;
    // Poetry ends with its metadata, and the others list at least the project.
    if if format == Format::Poetry { lock.metadata.is_none() } else { lock.package.is_empty() } {
        return Err("it is cut short. Make it again".to_owned());
    }
    let ecosystem = if format == Format::Cargo { Ecosystem::Crates } else { Ecosystem::PyPi };
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    lock.package
        .iter()
        .enumerate()
        .for_each(|(index, package)| by_name.entry(ecosystem.key(&package.name)).or_default().push(index));
    let mut inventory = Inventory::default();
    for (index, package) in lock.package.iter().enumerate() {
        let component = Component::package(ecosystem, &package.name, package.version.as_deref());
        let is_own = match &package.source {
            Some(source) => source.get("editable").or(source.get("virtual")).is_some(),
            None => format == Format::Cargo,
        };
        if is_own {
            // One that a published crate needs is a patched copy, and a statement on it must not cover the whole file.
            let is_needed = || {
                lock.package
                    .iter()
                    .any(|other| other.source.is_some() && other.needs().iter().any(|(name, _)| *name == package.name))
            };
            inventory.subjects.extend((format != Format::Cargo || !is_needed()).then(|| component.clone()));
            inventory.roots.insert(index.to_string());
        }
        // A crate without a source may be a patched copy of a published one.
        if !is_own || format == Format::Cargo {
            inventory.add(index.to_string(), component);
        }
        for (name, version) in package.needs() {
            let is_meant = |other: &&usize| version.is_none() || lock.package[**other].version.as_deref() == version;
            let others: Vec<_> = by_name.get(&ecosystem.key(name)).into_iter().flatten().filter(is_meant).collect();
            // Poetry also names what only an extra needs.
            if others.is_empty() && format != Format::Poetry {
                return Err(LACKS_A_PACKAGE.to_owned());
            }
            others.iter().for_each(|other| inventory.needs(index.to_string(), other.to_string()));
        }
    }
    Ok(inventory)
}
