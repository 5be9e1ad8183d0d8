//! Reads rpm's database. SQLite, Berkeley DB and SUSE's own format all hold one header for each package.

mod berkeley;
mod header;
mod ndb;

use std::io::{BufRead, Read};

use header::Header;

use super::record::Database;
use crate::{
    inventory::{
        Component,
        error::{FormatError, ReadError},
        installed::{InstalledFile, read_text},
        limits::{LimitError, MAX_FILE_BYTES},
        tree::for_each_blob,
    },
    model::ecosystem::PackageFormat,
};

#[derive(Debug, thiserror::Error)]
pub enum RpmError {
    #[error("it is cut short or damaged. Run `rpm --rebuilddb`")]
    Damaged,
    #[error(
        "rpm has changes there that are not yet in its database; run `rpm -qa`, and scan again"
    )]
    PendingChanges,
}

impl FormatError for RpmError {}

pub fn read(
    file: &InstalledFile,
    size: u64,
    content: &mut dyn BufRead,
) -> Result<Database, ReadError> {
    if size > MAX_FILE_BYTES {
        return Err(LimitError::FileSize.into());
    }
    let mut database = Database::default();
    let mut add = |blob: &[u8]| -> Result<(), ReadError> {
        let header = Header::parse(blob).ok_or(RpmError::Damaged)?;
        let (component, files) = header.package().ok_or(RpmError::Damaged)?;
        database.items.push(component.into());
        database.files.push(files);
        Ok(())
    };
    if file.name.ends_with(".sqlite") {
        for_each_blob(content, size as usize, add)?;
        return Ok(database);
    }
    let mut bytes = Vec::with_capacity(size as usize);
    content.take(size).read_to_end(&mut bytes)?;
    if file.name.ends_with(".db") {
        ndb::headers(&bytes)
            .ok_or(RpmError::Damaged)?
            .into_iter()
            .try_for_each(add)?;
    } else {
        let file = berkeley::HashFile::open(&bytes).ok_or(RpmError::Damaged)?;
        for value in file.values().ok_or(RpmError::Damaged)? {
            add(&file.content_of(&value).ok_or(RpmError::Damaged)?)?;
        }
    }
    Ok(database)
}

/// Reads the table that Azure Linux's distroless images have in place of a database.
pub fn read_manifest(
    _: &InstalledFile,
    _size: u64,
    content: &mut dyn BufRead,
) -> Result<Database, ReadError> {
    let mut database = Database::default();
    for (number, line) in (1..).zip(read_text(content)?.lines()) {
        let columns: Vec<&str> = line.split('\t').collect();
        match columns[..] {
            [""] => {}
            [name, version, _, _, _, _, _, _, epoch, source] => {
                let version = with_epoch(epoch.parse().unwrap_or_default(), version);
                let component = Component::installed(PackageFormat::Rpm, name, Some(&version));
                database.items.push(component.built_from(source).into());
            }
            _ => {
                let expected = "a row of ten columns";
                return Err(ReadError::BadLine { number, expected });
            }
        }
    }
    Ok(database)
}

fn with_epoch(epoch: u32, version: &str) -> String {
    match epoch {
        0 => version.to_owned(),
        _ => format!("{epoch}:{version}"),
    }
}

/// Returns the `N` bytes at `offset`, or `None` if they are not all there.
fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}
