//! Reads Composer's list of what it has installed in `vendor`.

use std::io::BufRead;

use serde::Deserialize;

use super::{InstalledFile, Reader, read_text};
use crate::{
    inventory::{Component, Item, error::ReadError, json},
    model::Ecosystem,
};

pub(super) const READER: Reader = Reader {
    wants: |file| file.ends_with("composer/installed.json"),
    read,
};

#[derive(Deserialize)]
struct Installed {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: Option<String>,
}

fn read(_: &InstalledFile, content: &mut dyn BufRead) -> Result<Vec<Item>, ReadError> {
    let text = read_text(content)?;
    // Composer 1 wrote the bare list.
    let packages = if text.trim_start().starts_with('[') {
        json::parse(&text)?
    } else {
        json::parse::<Installed>(&text)?.packages
    };
    let item = |package: &Package| {
        Component::package(
            Ecosystem::Packagist,
            &package.name,
            package.version.as_deref(),
        )
        .into()
    };
    Ok(packages.iter().map(item).collect())
}
