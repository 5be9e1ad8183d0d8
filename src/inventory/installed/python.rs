//! Reads the `dist-info` and `egg-info` of an installed Python package.

use std::io::BufRead;

use super::{InstalledFile, Reader, read_text};
use crate::{
    inventory::{Component, Item, error::ReadError},
    model::Ecosystem,
};

pub(super) const READER: Reader = Reader { wants, read };

fn wants(file: &InstalledFile) -> bool {
    match file.name {
        "METADATA" => file.folder.ends_with(".dist-info"),
        "PKG-INFO" => file.folder.ends_with(".egg-info") || file.folder.ends_with("EGG-INFO"),
        // distutils wrote a file where setuptools writes a folder.
        name => name.ends_with(".egg-info"),
    }
}

fn read(_: &InstalledFile, content: &mut dyn BufRead) -> Result<Vec<Item>, ReadError> {
    let text = read_text(content)?;
    // The description follows the first blank line, and may have anything in it.
    let header = |key: &str| {
        let headers = text
            .trim_start()
            .lines()
            .take_while(|line| !line.is_empty());
        let mut pairs = headers.filter_map(|line| line.split_once(':'));
        pairs.find_map(|(name, value)| name.eq_ignore_ascii_case(key).then(|| value.trim()))
    };
    let name = header("Name")
        .filter(|name| !name.is_empty())
        .ok_or(ReadError::NoPackageName)?;
    // Lock files and advisories have the name in this spelling too.
    let name = &Ecosystem::PyPi.key(name);
    Ok(vec![
        Component::package(Ecosystem::PyPi, name, header("Version")).into(),
    ])
}
