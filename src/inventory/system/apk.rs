//! Reads apk's database, in which each line is a letter, a colon and a value.

use std::io::BufRead;

use super::{
    dpkg::gap_if_cut,
    ownership::{FileKey, OwnedFiles},
    record::Database,
};
use crate::{
    inventory::{
        Component,
        error::ReadError,
        installed::{InstalledFile, read_text},
    },
    model::ecosystem::PackageFormat,
};

/// What has been read of one package.
#[derive(Default)]
struct Entry<'a> {
    name: Option<&'a str>,
    version: Option<&'a str>,
    origin: Option<&'a str>,
    folder: &'a str,
    files: Vec<FileKey>,
}

pub fn read(
    file: &InstalledFile,
    _size: u64,
    content: &mut dyn BufRead,
) -> Result<Database, ReadError> {
    let text = read_text(content)?;
    let mut database = Database::default();
    let mut entry = Entry::default();
    for (number, line) in (1..).zip(text.lines().chain([""])) {
        let line = line.trim_end();
        if line.is_empty() || line.starts_with("P:") && entry.name.is_some() {
            std::mem::take(&mut entry).add_to(&mut database)?;
        }
        match line.split_once(':') {
            Some(("P", name)) => entry.name = Some(name),
            Some(("V", version)) => entry.version = Some(version),
            Some(("o", origin)) => entry.origin = Some(origin),
            Some(("F", folder)) => entry.folder = folder,
            Some(("R", name)) => entry
                .files
                .push(FileKey::of_owned(&format!("{}/{name}", entry.folder))),
            Some((key, _)) if key.len() == 1 => {}
            None if line.is_empty() => {}
            _ => {
                let expected = "a field such as `P:name`";
                return Err(ReadError::BadLine { number, expected });
            }
        }
    }
    database.items.extend(gap_if_cut(file, &text));
    Ok(database)
}

impl Entry<'_> {
    fn add_to(self, database: &mut Database) -> Result<(), ReadError> {
        let name = match (self.name, self.version) {
            (Some(name), _) => name,
            (None, None) => return Ok(()),
            (None, Some(_)) => return Err(ReadError::NoPackageName),
        };
        let component = Component::installed(PackageFormat::Apk, name, self.version);
        database
            .items
            .push(component.built_from(self.origin.unwrap_or(name)).into());
        database.files.push(OwnedFiles {
            package: name.to_owned(),
            files: self.files,
        });
        Ok(())
    }
}
