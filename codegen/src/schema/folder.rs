use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{Schemas, file_name};
use crate::Mistake;

#[derive(Clone)]
pub struct SchemaFile {
    /// Where it came from.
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

/// Schema files under NIST's names.
pub struct Folder(pub PathBuf);

impl Folder {
    /// Saved copies often carry an edition or a `.json` after the name.
    pub fn find(&self, address: &str) -> Option<PathBuf> {
        let name = file_name(address);
        let stem = name.trim_end_matches(".json").trim_end_matches(".schema");
        let is_edition = |path: &Path| {
            let rest = path
                .file_name()
                .and_then(|found| found.to_str()?.strip_prefix(stem));
            rest.is_some_and(|rest| {
                rest.starts_with(['-', '.'])
                    && (rest.ends_with(".json") || rest.ends_with(".schema"))
            })
        };
        let edition = || {
            fs::read_dir(&self.0)
                .ok()?
                .flatten()
                .map(|entry| entry.path())
                .filter(|path| is_edition(path))
                .max()
        };
        Some(self.0.join(name))
            .filter(|exact| exact.is_file())
            .or_else(edition)
    }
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
