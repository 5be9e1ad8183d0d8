//! Reads dpkg's `status` file, the files of `status.d` that distroless images have in its place, and
//! the lists of each package's files.

use std::io::BufRead;

use super::{
    ownership::{FileKey, OwnedFiles},
    record::Database,
};
use crate::{
    inventory::{
        Component, InstalledDoubt, Item,
        error::ReadError,
        installed::{InstalledFile, read_text},
    },
    model::ecosystem::PackageFormat,
};

/// In any other state, such as `half-configured`, the package's files are there.
const STATES_WITHOUT_FILES: [&str; 2] = ["not-installed", "config-files"];

pub fn read_status(
    file: &InstalledFile,
    _size: u64,
    content: &mut dyn BufRead,
) -> Result<Database, ReadError> {
    let text = read_text(content)?;
    let mut database = Database::default();
    let mut fields = Fields::default();
    for (number, line) in (1..).zip(text.lines().chain([""])) {
        if line.trim().is_empty() {
            database
                .items
                .extend(std::mem::take(&mut fields).into_item(number)?);
        } else if !line.starts_with([' ', '\t']) {
            let expected = "a field such as `Package: name`";
            let (key, value) = line
                .split_once(':')
                .ok_or(ReadError::BadLine { number, expected })?;
            // Without the blank line between them, the second package would hide the first.
            if key.eq_ignore_ascii_case("Package") && fields.package.is_some() {
                database
                    .items
                    .extend(std::mem::take(&mut fields).into_item(number)?);
            }
            fields.set(key, value.trim());
        }
    }
    if file.name == "status" {
        database.items.extend(gap_if_cut(file, &text));
    }
    Ok(database)
}

/// A package manager ends each line of its database.
pub fn gap_if_cut(file: &InstalledFile, text: &str) -> Option<Item> {
    let reason = "it ends in the middle of a line, so it may be cut short";
    let is_cut = !text.is_empty() && !text.ends_with('\n');
    is_cut.then(|| file.gap(InstalledDoubt::Unreadable(reason.to_owned())))
}

/// The fields that are read of one package.
#[derive(Default)]
struct Fields<'a> {
    package: Option<&'a str>,
    version: Option<&'a str>,
    source: Option<&'a str>,
    status: Option<&'a str>,
}

impl<'a> Fields<'a> {
    fn set(&mut self, key: &str, value: &'a str) {
        let field = match key.to_ascii_lowercase().as_str() {
            "package" => &mut self.package,
            "version" => &mut self.version,
            "source" => &mut self.source,
            "status" => &mut self.status,
            _ => return,
        };
        *field = Some(value);
    }

    /// Returns the package if it is installed. `number` is that of the line after its fields.
    fn into_item(self, number: usize) -> Result<Option<Item>, ReadError> {
        let state = self.status.and_then(|status| status.rsplit(' ').next());
        if state.is_some_and(|state| STATES_WITHOUT_FILES.contains(&state)) {
            return Ok(None);
        }
        let name = match (self.package, self.version) {
            (Some(name), _) => name,
            (None, None) => return Ok(None),
            (None, Some(_)) => {
                let expected = "the end of an entry with a `Package` field";
                return Err(ReadError::BadLine { number, expected });
            }
        };
        let component = Component::installed(PackageFormat::Deb, name, self.version);
        Ok(Some(
            component.built_from(self.source.unwrap_or(name)).into(),
        ))
    }
}

pub fn is_file_list(file: &InstalledFile) -> bool {
    file.name.ends_with(".list") && file.folder.ends_with("dpkg/info")
        || file.name.ends_with(".md5sums") && file.folder.ends_with("dpkg/status.d")
}

/// Reads a file such as `libc6:amd64.list`. Without the list, the package's files count as nobody's.
pub fn read_file_list(file: &InstalledFile, content: &mut dyn BufRead) -> Option<OwnedFiles> {
    let (stem, ending) = file.name.rsplit_once('.')?;
    let text = read_text(content).ok()?;
    let paths = text.lines().map(|line| match line.split_once("  ") {
        Some((_checksum, path)) if ending == "md5sums" => path,
        _ => line,
    });
    Some(OwnedFiles {
        package: stem.split(':').next()?.to_owned(),
        files: paths.map(FileKey::of_owned).collect(),
    })
}
