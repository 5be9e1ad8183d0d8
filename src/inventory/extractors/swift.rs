//! Reads `Package.resolved`, versions 1 to 3.

use serde::Deserialize;

use super::{Extractor, Lists, LockFile, Reads, Sniff};
use crate::{
    inventory::{
        Component, Inventory, Origin,
        error::ReadError,
        json,
        limits::Syntax,
        manifests::{Manifest, Requested},
        neighbours::Neighbours,
    },
    model::{Ecosystem, ecosystem::repository_address},
};

const NAME: &str = "Package.resolved";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Swift),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Json,
        may_be_empty: false,
        manifests: &[Manifest {
            patterns: &["package.swift"],
            other_stand_ins: &[],
            parse: Some(|text| Some(Requested::empty_without(&[".package(", ".Package("], text))),
            lock_command: "swift package resolve",
        }],
        read,
        upgrade: None,
    }),
};

const HOW_TO_PIN: &str =
    "depend on a release instead of a branch or a commit, and run `swift package resolve`";

#[derive(Deserialize)]
#[serde(untagged, expecting = "it has no list of pins")]
enum Lock {
    Current { pins: Vec<Pin> },
    First { object: Box<Lock> },
}

#[derive(Deserialize)]
struct Pin {
    #[serde(alias = "package")]
    identity: String,
    #[serde(default, alias = "repositoryURL")]
    location: String,
    state: State,
}

#[derive(Deserialize)]
struct State {
    version: Option<String>,
}

fn sniff(text: &str) -> bool {
    text.contains("\"pins\"") && json::parse::<Lock>(text).is_ok()
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let mut lock: Lock = json::parse(text)?;
    let pins = loop {
        match lock {
            Lock::Current { pins } => break pins,
            Lock::First { object } => lock = *object,
        }
    };
    let mut inventory = Inventory::default();
    for pin in pins {
        let (name, origin) = match pin.location.as_str() {
            "" => (pin.identity, Origin::OtherRegistry),
            path if path.starts_with(['/', '.']) || path.starts_with("file:") => {
                (pin.identity, Origin::Git)
            }
            url => (repository_address(url), Origin::Registry),
        };
        let component = Component::package(Ecosystem::Swift, &name, pin.state.version.as_deref());
        inventory.push(component.with_origin(origin).pinned_by(HOW_TO_PIN));
    }
    Ok(inventory)
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn a_package_is_named_after_its_repository_without_a_password() {
        let first = r#"{"object": {"pins": [
            {"package": "Leaf", "repositoryURL": "https://a:secret@git.example/Us/Leaf.git", "state": {"version": "1.0.0"}}]}}"#;
        check("Package.resolved", first, &["git.example/Us/Leaf 1.0.0"]);
        let current = r#"{"pins": [
            {"identity": "leaf", "location": "git@git.example:us/leaf.git", "state": {"branch": "main"}},
            {"identity": "us.top", "location": "", "state": {"version": "2.0.0"}}]}"#;
        check(
            "Package.resolved",
            current,
            &["git.example/us/leaf", "us.top 2.0.0 OtherRegistry"],
        );
        check_sniffed(current, "Package.resolved");
        check_refused("Package.resolved", "{}", "no list of pins");
    }
}
