//! Reads NuGet's `packages.lock.json`, which lists the packages anew for each framework.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};

use super::{Extractor, Lists, LockFile, Reads, Sniff, msbuild};
use crate::{
    inventory::{
        Component, Inventory, error::ReadError, json, limits::Syntax, neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "packages.lock.json";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::NuGet),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &["packages.*.lock.json"],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Json,
        may_be_empty: false,
        manifests: msbuild::MANIFESTS,
        read,
        upgrade: None,
    }),
};

#[derive(Deserialize)]
struct Lock {
    #[serde(rename = "dependencies")]
    frameworks: BTreeMap<String, BTreeMap<String, Package>>,
}

#[derive(Deserialize)]
struct Package {
    r#type: String,
    resolved: Option<String>,
    #[serde(default)]
    dependencies: BTreeMap<String, IgnoredAny>,
}

fn sniff(text: &str) -> bool {
    text.contains("\"contentHash\"") && json::parse::<Lock>(text).is_ok()
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let lock: Lock = json::parse(text)?;
    let mut inventory = Inventory::default();
    let project = inventory.add_root("");
    for (framework, packages) in &lock.frameworks {
        let reference_of = |name: &str| format!("{framework} {}", name.to_lowercase());
        for (name, package) in packages {
            let reference = reference_of(name);
            let node = if package.r#type == "Project" {
                inventory.add_root(&reference)
            } else {
                let component =
                    Component::package(Ecosystem::NuGet, name, package.resolved.as_deref());
                inventory.add(&reference, component)
            };
            if package.r#type == "Direct" {
                inventory.add_dependency(project, &reference);
            }
            for dependency in package.dependencies.keys() {
                inventory.add_dependency(node, &reference_of(dependency));
            }
        }
    }
    Ok(inventory)
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn each_framework_has_its_resolved_versions_and_projects_are_left_out() {
        let lock = r#"{"version": 1, "dependencies": {
            "net6.0": {
                "Top": {"type": "Direct", "requested": "[1.0, )", "resolved": "2.0", "contentHash": "",
                    "dependencies": {"leaf": "0.9"}},
                "Leaf": {"type": "Transitive", "resolved": "1.0.0.1"},
                "Ours": {"type": "Project"}},
            "net8.0": {"Leaf": {"type": "CentralTransitive", "resolved": "1.1"}}}}"#;
        check(
            "packages.lock.json",
            lock,
            &["Leaf 1.0.0.1", "Top 2.0", "Leaf 1.1"],
        );
        check_direct("packages.lock.json", lock, &["Top 2.0"]);
        check_sniffed(lock, "packages.lock.json");
    }
}
