//! Reads the `package.json` of a package in `node_modules`.

use std::io::BufRead;

use serde::Deserialize;

use super::{InstalledFile, Reader, read_text};
use crate::{
    inventory::{Component, Item, error::ReadError, json},
    model::Ecosystem,
};

pub(super) const READER: Reader = Reader { wants, read };

#[derive(Deserialize)]
struct Manifest {
    name: Option<String>,
    version: Option<String>,
}

/// Only the file at the top of a package describes it. Those further down set options for a folder,
/// or are the package's test data.
fn wants(file: &InstalledFile) -> bool {
    if file.name != "package.json" {
        return false;
    }
    let folders: Vec<&str> = file.folders().take(3).collect();
    match folders[..] {
        [name, "node_modules", ..] => !name.starts_with('.'),
        [_, scope, "node_modules"] => scope.starts_with('@'),
        // Node's official images unpack Yarn here.
        [name, "opt", ..] => name.starts_with("yarn-"),
        _ => false,
    }
}

fn read(_: &InstalledFile, content: &mut dyn BufRead) -> Result<Vec<Item>, ReadError> {
    let manifest: Manifest = json::parse(&read_text(content)?)?;
    // The folder may have the name of an alias.
    let name = manifest.name.ok_or(ReadError::NoPackageName)?;
    Ok(vec![
        Component::package(Ecosystem::Npm, &name, manifest.version.as_deref()).into(),
    ])
}
