//! Reads `pdm.lock`.

use serde::{Deserialize, de::IgnoredAny};

use super::{
    Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff, are_development_groups, requirements,
};
use crate::{
    inventory::{
        self, Component, Inventory, Origin,
        error::ReadError,
        limits::Syntax,
        lines::has_line,
        manifests::{self, python::split_after_name},
        neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "pdm.lock";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::PyPi),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Toml,
        may_be_empty: false,
        manifests: manifests::python::MANIFESTS,
        read,
        upgrade: Some(upgrade),
    }),
};

#[derive(Deserialize)]
struct Lock {
    #[serde(default, rename = "package")]
    packages: Vec<Package>,
    #[serde(rename = "metadata")]
    _metadata: IgnoredAny,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: Option<String>,
    #[serde(default)]
    groups: Vec<String>,
    #[serde(default)]
    dependencies: Vec<String>,
    git: Option<IgnoredAny>,
    path: Option<String>,
    url: Option<String>,
}

fn sniff(text: &str) -> bool {
    has_line(text, "lock_version = ") && has_line(text, "content_hash = ")
}

fn read(text: &str, neighbours: &mut Neighbours) -> Result<Inventory, ReadError> {
    let lock: Lock = inventory::toml::parse(text, NAME)?;
    let mut inventory = Inventory::default();
    for package in &lock.packages {
        let origin = match package.path.as_ref().or(package.url.as_ref()) {
            _ if package.git.is_some() => Origin::Git,
            Some(location) => requirements::origin_of(location, neighbours),
            None => Origin::Registry,
        };
        let component =
            Component::package(Ecosystem::PyPi, &package.name, package.version.as_deref())
                .with_origin(origin)
                .for_development_if(are_development_groups(&package.groups));
        let node = inventory.add(&component.key(), component);
        for requirement in &package.dependencies {
            let (name, _) = split_after_name(requirement);
            inventory.add_dependency(node, &Ecosystem::PyPi.key(name));
        }
    }
    // The file has no mark at its end. But all that is needed without a marker must be in it.
    let requirements = lock
        .packages
        .iter()
        .flat_map(|package| &package.dependencies);
    for requirement in requirements.filter(|requirement| !requirement.contains([';', '@'])) {
        let (name, _) = split_after_name(requirement);
        if !name.starts_with('-') && inventory.item_called(&Ecosystem::PyPi.key(name)).is_none() {
            inventory.push(Component::not_locked(Ecosystem::PyPi, name));
        }
    }
    Ok(inventory)
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    vec![
        format!("pdm update {}", upgrade.name),
        format!(
            "# If it stays below {}, raise its bound in pyproject.toml.",
            upgrade.to
        ),
    ]
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const LOCK: &str = r#"
[metadata]
lock_version = "4.5.0"
content_hash = "sha256:0a"
[[package]]
name = "top"
version = "2.0"
groups = ["default", "test"]
dependencies = ["Green_Leaf>=1", "windows; os_name == 'nt'"]
[[package]]
name = "fork"
version = "3"
groups = ["test"]
git = "https://git.example/fork"
[[package]]
name = "green-leaf"
version = "1.0"
"#;

    #[test]
    fn packages_have_their_groups_and_one_that_is_cut_off_is_a_gap() {
        check(
            "pdm.lock",
            LOCK,
            &["top 2.0", "fork 3 Git", "green-leaf 1.0"],
        );
        check_development("pdm.lock", LOCK, &["fork 3 Git"]);
        check_sniffed(LOCK, "pdm.lock");
        let (start, _) = LOCK.rsplit_once("[[package]]").unwrap();
        check(
            "pdm.lock",
            start,
            &["top 2.0", "fork 3 Git", "Green_Leaf NotLocked"],
        );
    }
}
