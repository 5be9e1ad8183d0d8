//! Schema files, and the folders that they are found in.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{Schemas, file_name};
use crate::Mistake;

/// One schema file, as it was read and as JSON.
#[derive(Clone)]
pub struct SchemaFile {
    /// The path or URL that the file came from.
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub(crate) json: Value,
}

impl SchemaFile {
    pub fn parse(path: PathBuf, bytes: Vec<u8>) -> Result<Self, Mistake> {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        match serde_json::from_slice(text) {
            Ok(json @ Value::Object(_)) => Ok(Self { path, bytes, json }),
            Ok(_) => Err(Mistake::in_file(
                path.display(),
                "not a JSON schema: it must be an object",
            )),
            Err(error) => Err(Mistake::in_file(
                path.display(),
                format!("not a JSON schema in UTF-8: {error}"),
            )),
        }
    }
}

/// A folder of schema files under NIST's names.
pub struct Folder(pub PathBuf);

impl Folder {
    /// Finds the file for an address. Saved copies often carry an edition or a `.json` after NIST's
    /// name, so without an exact match it takes the last such file in the order of names.
    pub fn find(&self, address: &str) -> Option<PathBuf> {
        let name = file_name(address);
        let exact = self.0.join(name);
        if exact.is_file() {
            return Some(exact);
        }
        let stem = name.trim_end_matches(".json").trim_end_matches(".schema");
        let paths = fs::read_dir(&self.0)
            .ok()?
            .flatten()
            .map(|entry| entry.path());
        paths.filter(|path| is_saved_copy(path, stem)).max()
    }
}

/// Whether the file is named like `STEM-2.2.1.json` or `STEM.schema.json`.
fn is_saved_copy(path: &Path, stem: &str) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    let Some(rest) = name.and_then(|name| name.strip_prefix(stem)) else {
        return false;
    };
    rest.starts_with(['-', '.']) && (rest.ends_with(".json") || rest.ends_with(".schema"))
}

impl Schemas for Folder {
    fn load(&mut self, address: &str) -> Result<SchemaFile, Mistake> {
        let path = self
            .find(address)
            .unwrap_or_else(|| self.0.join(file_name(address)));
        let bytes = fs::read(&path).map_err(|error| Mistake::in_file(path.display(), error))?;
        SchemaFile::parse(path, bytes)
    }
}
