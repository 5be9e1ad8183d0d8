//! Reads the specification that RubyGems writes for an installed gem.

use std::io::BufRead;

use super::{InstalledFile, Reader, read_bytes, value_of};
use crate::{
    inventory::{Component, Item, error::ReadError},
    model::Ecosystem,
    text::encoding::decoded,
};

pub(super) const READER: Reader = Reader { wants, read };

/// A gem's own `.gemspec` among its files is Ruby code that computes its version.
fn wants(file: &InstalledFile) -> bool {
    let folder = file.folder.trim_end_matches("/default");
    file.name.ends_with(".gemspec") && folder.ends_with("specifications")
}

fn read(_: &InstalledFile, content: &mut dyn BufRead) -> Result<Vec<Item>, ReadError> {
    // RubyGems puts NUL between the paths in a stub, which `read_text` takes for a sign of a binary file.
    let bytes = read_bytes(content)?;
    let text = String::from_utf8_lossy(&decoded(&bytes)).into_owned();
    let assigned = |field: &str| value_of(&text, field, '=')?.split(['"', '\'']).nth(1);
    let mut stub = value_of(&text, "# stub", ':')
        .unwrap_or_default()
        .split_whitespace();
    let name = stub
        .next()
        .or_else(|| assigned("s.name"))
        .ok_or(ReadError::NoPackageName)?;
    let version = stub.next().or_else(|| assigned("s.version"));
    Ok(vec![
        Component::package(Ecosystem::RubyGems, name, version).into(),
    ])
}
