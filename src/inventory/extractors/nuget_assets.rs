//! Reads `project.assets.json`, in which `dotnet restore` lists all that a project needs.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Extractor, Lists, LockFile, Reads, Sniff};
use crate::{
    inventory::{
        Component, Inventory, error::ReadError, json, limits::Syntax, neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "project.assets.json";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::NuGet),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Json,
        may_be_empty: false,
        manifests: &[],
        read,
        upgrade: None,
    }),
};

#[derive(Deserialize)]
struct Assets {
    /// The keys are such as `Name/1.0.0`.
    libraries: BTreeMap<String, Library>,
    #[serde(default)]
    logs: Vec<LogEntry>,
}

#[derive(Deserialize)]
struct Library {
    r#type: String,
}

#[derive(Deserialize)]
struct LogEntry {
    level: String,
}

fn sniff(text: &str) -> bool {
    text.contains("\"projectFileDependencyGroups\"") && json::parse::<Assets>(text).is_ok()
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let assets: Assets = json::parse(text)?;
    if assets.logs.iter().any(|entry| entry.level == "Error") {
        return Err(ReadError::FailedCommand);
    }
    let mut inventory = Inventory::default();
    for (key, library) in &assets.libraries {
        if library.r#type != "project" {
            let (name, version) = key.split_once('/').unzip();
            inventory.push(Component::package(
                Ecosystem::NuGet,
                name.unwrap_or(key),
                version,
            ));
        }
    }
    Ok(inventory)
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn the_packages_of_a_restore_that_has_succeeded_are_read() {
        let assets = r#"{"libraries": {"Leaf/1.0": {"type": "package"}, "Ours/1.0": {"type": "project"}},
            "projectFileDependencyGroups": {}, "logs": [{"level": "Warning"}]}"#;
        check("project.assets.json", assets, &["Leaf 1.0"]);
        check_sniffed(assets, "project.assets.json");
        check_refused(
            "project.assets.json",
            &assets.replace("Warning", "Error"),
            "has failed",
        );
    }
}
