//! Reads `composer.lock`.

use serde::Deserialize;
use serde_json::Value;

use super::{Extractor, Lists, LockFile, Reads, Sniff};
use crate::{
    inventory::{
        Component, Inventory, Origin,
        error::ReadError,
        json::{self, members},
        limits::Syntax,
        manifests::{Manifest, Requested},
        neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "composer.lock";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Packagist),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Json,
        may_be_empty: false,
        manifests: &[Manifest {
            patterns: &["composer.json"],
            other_stand_ins: &[],
            parse: Some(requested),
            lock_command: "composer update --no-install",
        }],
        read,
        upgrade: None,
    }),
};

const HOW_TO_PIN: &str = "require a tagged release, and run `composer update`";

#[derive(Deserialize)]
struct Lock {
    packages: Vec<Package>,
    #[serde(rename = "packages-dev")]
    for_development: Option<Vec<Package>>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: Option<String>,
    dist: Option<Distribution>,
    #[serde(default)]
    require: Value,
    #[serde(default)]
    replace: Value,
    #[serde(default)]
    provide: Value,
}

#[derive(Deserialize)]
struct Distribution {
    r#type: Option<String>,
}

fn sniff(text: &str) -> bool {
    text.contains("\"packages-dev\"") && json::parse::<Lock>(text).is_ok()
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let lock: Lock = json::parse(text)?;
    let mut inventory = Inventory::default();
    let for_development = lock.for_development.unwrap_or_default();
    for (packages, is_for_development) in [(lock.packages, false), (for_development, true)] {
        for package in packages {
            let kind = package.dist.and_then(|dist| dist.r#type);
            let origin = if kind.as_deref() == Some("path") {
                Origin::Own
            } else {
                Origin::Registry
            };
            // `2.x-dev` and `2.1-dev` are branches, as `dev-main` is.
            let version = package
                .version
                .as_deref()
                .filter(|version| !version.ends_with("-dev"));
            let component = Component::package(Ecosystem::Packagist, &package.name, version)
                .with_origin(origin)
                .pinned_by(HOW_TO_PIN)
                .for_development_if(is_for_development);
            let node = inventory.add(&package.name.to_lowercase(), component);
            for (name, _) in members(&package.require) {
                inventory.add_dependency(node, &name.to_lowercase());
            }
            let stood_in_for = members(&package.replace).chain(members(&package.provide));
            inventory
                .other_names
                .extend(stood_in_for.map(|(name, _)| name.clone()));
        }
    }
    Ok(inventory)
}

/// Returns what a `composer.json` asks for. A name without a vendor is PHP or one of its extensions.
fn requested(text: &str) -> Option<Requested> {
    let manifest: Value = json::parse(text).ok()?;
    let packages_in = |list: &str| -> Vec<String> {
        let names = members(&manifest[list]).map(|(name, _)| name);
        let is_needed =
            |name: &&String| name.contains('/') && manifest["replace"].get(name).is_none();
        names.filter(is_needed).cloned().collect()
    };
    let required = packages_in("require");
    let for_development = packages_in("require-dev");
    Some(Requested {
        is_empty: required.is_empty() && for_development.is_empty(),
        required,
        for_development,
        project_name: manifest["name"].as_str().map(str::to_owned),
    })
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const LOCK: &str = r#"{
        "packages": [
            {"name": "us/top", "version": "v2.0.0", "require": {"php": ">=8", "Us/Leaf": "^1"}},
            {"name": "us/leaf", "version": "1.0.x-dev", "require": []},
            {"name": "us/ours", "version": "dev-main", "dist": {"type": "path"}}],
        "packages-dev": [{"name": "us/tool", "version": "3.0", "dist": null}]}"#;

    #[test]
    fn both_lists_are_read_and_a_branch_is_no_version() {
        check(
            "composer.lock",
            LOCK,
            &[
                "us/top v2.0.0",
                "us/leaf",
                "us/ours dev-main Own",
                "us/tool 3.0",
            ],
        );
        check_development("composer.lock", LOCK, &["us/tool 3.0"]);
        check_direct("composer.lock", LOCK, &["us/tool 3.0", "us/top v2.0.0"]);
        check_sniffed(LOCK, "composer.lock");
        check_refused("composer.lock", "{}", "missing field `packages`");
    }
}
