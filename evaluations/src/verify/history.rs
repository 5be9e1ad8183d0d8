//! Keeps earlier runs and baselines under `~/.mcp-verify`.
//!
//! A record is found by its `target`, whatever its file is called.

mod comparison;
mod record;

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

pub use comparison::{Comparison, Reference};
pub use record::{Record, digest, tool_hashes};

use crate::files;

/// This much of a target is repeated in the name of its file, for people who look at the folder.
const MAX_STEM_CHARACTERS: usize = 60;

/// Why a record was not saved.
#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("There is no home directory to keep this run in. Set HOME.")]
    NoHome,
    #[error("This run was not saved in {0}: {1}.")]
    NotSaved(PathBuf, io::Error),
}

/// One of the two folders of records. Each has one file for each target.
#[derive(Clone, Copy)]
enum Collection {
    /// A file has all the runs of its target, one on each line.
    Runs,
    /// A file is the one pinned run of its target.
    Baselines,
}

impl Collection {
    fn folder_name(self) -> &'static str {
        match self {
            Self::Runs => "history",
            Self::Baselines => "baselines",
        }
    }

    fn file_name(self, target: &str) -> String {
        let stem: String = target
            .chars()
            .take(MAX_STEM_CHARACTERS)
            .map(|character| {
                if character.is_ascii_alphanumeric() {
                    character
                } else {
                    '_'
                }
            })
            .collect();
        let extension = match self {
            Self::Runs => "jsonl",
            Self::Baselines => "json",
        };
        format!("{stem}-{}.{extension}", digest(target))
    }

    /// Splits the text of a file into the texts of its records.
    fn split(self, text: &str) -> Vec<&str> {
        let mut texts = match self {
            Self::Runs => text.lines().collect(),
            Self::Baselines => vec![text],
        };
        texts.retain(|text| !text.trim().is_empty());
        texts
    }
}

/// The saved runs of one user.
///
/// Reading never fails. Whatever cannot be read adds a sentence to the caller's `warnings`.
pub struct History {
    /// This is `None` if the user has no home directory.
    root: Option<PathBuf>,
}

impl History {
    /// Returns the history in the current user's home directory.
    pub fn of_user() -> Self {
        Self {
            root: std::env::home_dir().map(|home| home.join(".mcp-verify")),
        }
    }

    /// Returns the runs of one target, or with `None` those of all, oldest first.
    pub fn runs(&self, target: Option<&str>, warnings: &mut Vec<String>) -> Vec<Record> {
        let mut runs = self.read(Collection::Runs, warnings);
        if let Some(target) = target {
            runs.retain(|run| run.target == target);
        }
        runs
    }

    /// Returns the run that is pinned for a target.
    pub fn baseline(&self, target: &str, warnings: &mut Vec<String>) -> Option<Record> {
        let baselines = self.read(Collection::Baselines, warnings);
        baselines
            .into_iter()
            .rfind(|record| record.target == target)
    }

    /// Adds a run to those of its target.
    pub fn append(&self, record: &Record) -> Result<(), HistoryError> {
        self.save(Collection::Runs, record)
    }

    /// Pins a run as the baseline of its target, in place of any earlier one.
    pub fn set_baseline(&self, record: &Record) -> Result<(), HistoryError> {
        self.save(Collection::Baselines, record)
    }

    fn folder(&self, collection: Collection) -> Option<PathBuf> {
        Some(self.root.as_ref()?.join(collection.folder_name()))
    }

    /// Returns all the records of a collection, oldest first.
    fn read(&self, collection: Collection, warnings: &mut Vec<String>) -> Vec<Record> {
        let Some(Ok(entries)) = self.folder(collection).map(fs::read_dir) else {
            return Vec::new();
        };
        let mut records = Vec::new();
        for entry in entries.flatten() {
            let file = entry.path();
            let extension = file.extension().unwrap_or_default();
            if extension == "json" || extension == "jsonl" {
                records.extend(read_file(&file, collection, warnings));
            }
        }
        records.sort_by(|left, right| left.timestamp.cmp(&right.timestamp));
        records
    }

    fn save(&self, collection: Collection, record: &Record) -> Result<(), HistoryError> {
        let folder = self.folder(collection).ok_or(HistoryError::NoHome)?;
        write_record(&folder, collection, record)
            .map_err(|cause| HistoryError::NotSaved(folder, cause))
    }
}

fn read_file(file: &Path, collection: Collection, warnings: &mut Vec<String>) -> Vec<Record> {
    let text = match files::read_text(file) {
        Ok(text) => text,
        Err(error) => {
            warnings.push(error.to_string());
            return Vec::new();
        }
    };
    let texts = collection.split(&text);
    let records: Vec<Record> = texts
        .iter()
        .filter_map(|text| serde_json::from_str(text).ok())
        .collect();
    if records.len() < texts.len() {
        warnings.push(format!(
            "{} has a damaged record, which was left out.",
            file.display()
        ));
    }
    records
}

fn write_record(folder: &Path, collection: Collection, record: &Record) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let file = folder.join(collection.file_name(&record.target));
    let mut line = serde_json::to_string(record)? + "\n";
    match collection {
        Collection::Runs => {
            // A write that was cut short must not take the next line with it.
            if has_unfinished_line(&file) {
                line.insert(0, '\n');
            }
            files::open_to_append(&file)?.write_all(line.as_bytes())
        }
        Collection::Baselines => {
            // The old baseline stays whole until the new one is.
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(line.as_bytes())?;
            draft.persist(file)?;
            Ok(())
        }
    }
}

fn has_unfinished_line(file: &Path) -> bool {
    fs::read(file).is_ok_and(|bytes| !bytes.is_empty() && !bytes.ends_with(b"\n"))
}
