//! Reads `renv.lock`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{Extractor, Lists, LockFile, Reads, Sniff};
use crate::{
    inventory::{
        Component, Inventory, Origin, error::ReadError, json, limits::Syntax,
        neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "renv.lock";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Cran),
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
#[serde(rename_all = "PascalCase")]
struct Lock {
    packages: BTreeMap<String, Package>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Package {
    version: Option<String>,
    #[serde(default)]
    source: String,
    #[serde(default)]
    repository: String,
    #[serde(default)]
    requirements: Value,
}

fn sniff(text: &str) -> bool {
    text.contains("\"Packages\"") && text.contains("\"R\"") && json::parse::<Lock>(text).is_ok()
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let lock: Lock = json::parse(text)?;
    let mut inventory = Inventory::default();
    for (name, package) in &lock.packages {
        let component = Component::package(Ecosystem::Cran, name, package.version.as_deref());
        let node = inventory.add(name, component.with_origin(origin_of(package)));
        for dependency in json::items(&package.requirements)
            .iter()
            .filter_map(json::string)
        {
            inventory.add_dependency(node, dependency);
        }
    }
    Ok(inventory)
}

/// A repository's name is the user's own word for it, so one that is not known to be another counts as a
/// mirror of CRAN.
fn origin_of(package: &Package) -> Origin {
    let repository = package.repository.to_lowercase();
    let is_other = ["r-universe", "bioc", "r-forge"]
        .iter()
        .any(|mark| repository.contains(mark));
    match package.source.to_lowercase().as_str() {
        "repository" | "cran" if !is_other => Origin::Registry,
        "repository" | "bioconductor" => Origin::OtherRegistry,
        "github" | "gitlab" | "bitbucket" | "git" => Origin::Git,
        _ => Origin::Archive,
    }
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn the_source_decides_whether_a_package_is_crans() {
        let lock = r#"{"R": {"Version": "4.4.0"}, "Packages": {
            "fork": {"Version": "3", "Source": "GitHub"},
            "gene": {"Version": "4", "Source": "Bioconductor"},
            "leaf": {"Version": "1.2-3", "Source": "Repository", "Repository": "RSPM"},
            "night": {"Version": "5", "Source": "Repository", "Repository": "https://us.r-universe.example"}}}"#;
        check(
            "renv.lock",
            lock,
            &[
                "fork 3 Git",
                "gene 4 OtherRegistry",
                "leaf 1.2-3",
                "night 5 OtherRegistry",
            ],
        );
        check_sniffed(lock, "renv.lock");
    }
}
