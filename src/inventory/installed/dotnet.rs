//! Reads the `deps.json` of a published .NET application or of a shared runtime.

use std::{collections::BTreeMap, io::BufRead};

use itertools::Itertools;
use serde::{Deserialize, de::IgnoredAny};

use super::{InstalledFile, Reader, read_text};
use crate::{
    inventory::{Component, Item, error::ReadError, json},
    model::Ecosystem,
};

pub(super) const READER: Reader = Reader {
    wants: |file| file.name.ends_with(".deps.json"),
    read,
};

/// Both maps of libraries have keys such as `Newtonsoft.Json/13.0.1`.
#[derive(Deserialize)]
struct Dependencies {
    targets: BTreeMap<String, BTreeMap<String, Files>>,
    libraries: BTreeMap<String, Library>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Files {
    runtime: Option<IgnoredAny>,
    runtime_targets: Option<IgnoredAny>,
    native: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Library {
    r#type: String,
}

fn read(_: &InstalledFile, content: &mut dyn BufRead) -> Result<Vec<Item>, ReadError> {
    let dependencies: Dependencies = json::parse(&read_text(content)?)?;
    // A package without files to run is not shipped: the runtime has its own copy of that code.
    let shipped = dependencies
        .targets
        .values()
        .flatten()
        .filter(|(_, files)| {
            files.runtime.is_some() || files.runtime_targets.is_some() || files.native.is_some()
        });
    let mut items = Vec::new();
    for key in shipped.map(|(key, _)| key).unique() {
        let library = dependencies.libraries.get(key);
        if library.is_some_and(|library| library.r#type == "project") {
            continue;
        }
        let (name, version) = key.split_once('/').unwrap_or((key, ""));
        let name = name.trim_start_matches("runtimepack.");
        items.push(Component::package(Ecosystem::NuGet, name, Some(version)).into());
    }
    Ok(items)
}
