//! Reads `stack.yaml.lock`, which lists only what a project adds to its snapshot.

use super::{Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff, cabal::STACK_FREEZE};
use crate::{
    inventory::{
        Component, Inventory, InventoryGap, Origin,
        error::ReadError,
        gap::Unlisted,
        json::{items, string},
        limits::Syntax,
        lines::has_line,
        manifests::Manifest,
        neighbours::Neighbours,
        yaml,
    },
    model::{Ecosystem, Gap},
};

const NAME: &str = "stack.yaml.lock";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Hackage),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &["stack*.yaml.lock"],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Lines,
        may_be_empty: false,
        manifests: &[Manifest::unparsed(
            &["stack.yaml"],
            &[STACK_FREEZE],
            "stack ls dependencies cabal > stack.freeze",
        )],
        read,
        upgrade: Some(upgrade),
    }),
};

const SNAPSHOT: InventoryGap = InventoryGap::Unlisted(&Unlisted {
    label: "(the packages of its snapshot)",
    reason: Gap::NoVersion,
    detail: "the file does not list these; run `stack ls dependencies cabal > stack.freeze`, and scan the folder",
});

fn sniff(text: &str) -> bool {
    has_line(text, "snapshots:") && has_line(text, "- completed:")
}

fn read(text: &str, neighbours: &mut Neighbours) -> Result<Inventory, ReadError> {
    let lock = yaml::parse(text)?;
    if lock.get("packages").is_none() || lock.get("snapshots").is_none() {
        return Err(ReadError::CutShort);
    }
    let mut inventory = Inventory::default();
    for entry in items(&lock["packages"]) {
        let completed = &entry["completed"];
        let component = match string(&completed["hackage"]) {
            Some(written) => {
                let without_hash = written.split('@').next().unwrap_or_default();
                let (name, version) = without_hash
                    .rsplit_once('-')
                    .ok_or(ReadError::NamelessEntry)?;
                Component::package(Ecosystem::Hackage, name, Some(version))
            }
            None => {
                let name = string(&completed["name"]).ok_or(ReadError::NamelessEntry)?;
                let origin = if completed.get("url").is_some() {
                    Origin::Archive
                } else {
                    Origin::Git
                };
                Component::package(Ecosystem::Hackage, name, string(&completed["version"]))
                    .with_origin(origin)
            }
        };
        inventory.push(component);
    }
    if !neighbours.are_scanned_too || neighbours.text_of(STACK_FREEZE.as_ref()).is_none() {
        inventory.push(SNAPSHOT);
    }
    Ok(inventory)
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    vec![
        format!(
            "# Add {}-{} to extra-deps in stack.yaml.",
            upgrade.name, upgrade.to
        ),
        "stack build".to_owned(),
    ]
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn the_additions_are_read_and_the_snapshot_is_a_gap() {
        let lock = "\
packages:
- completed:
    hackage: green-leaf-1.0.2@sha256:0a,5947
- completed: {name: fork, version: 0.9.4, git: 'https://git.example/fork'}
snapshots:
- original: lts-22.1
";
        check(
            "stack.yaml.lock",
            lock,
            &[
                "green-leaf 1.0.2",
                "fork 0.9.4 Git",
                "gap: (the packages of its snapshot)",
            ],
        );
        check_sniffed(lock, "stack.yaml.lock");
        check_refused(
            "stack.yaml.lock",
            lock.split("snapshots").next().unwrap(),
            "cut short",
        );
    }
}
