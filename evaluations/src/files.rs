//! Reads text files in the encodings that people save them in, and appends to files.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde_json::Value;

/// Why a file could not be used.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{0} cannot be read: {1}. Check the path.")]
    Unreadable(PathBuf, io::Error),
    #[error("{0} is not valid JSON: {1}.")]
    InvalidJson(PathBuf, serde_json::Error),
    #[error("{0} cannot be written: {1}.")]
    Unwritable(PathBuf, io::Error),
}

/// Reads a file as UTF-8, or in the encoding that its byte order mark names.
pub fn read_text(file: &Path) -> Result<String, FileError> {
    let bytes = fs::read(file).map_err(|cause| FileError::Unreadable(file.to_owned(), cause))?;
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned())
}

/// Reads a JSON file in any encoding that [`read_text`] accepts.
pub fn read_json(file: &Path) -> Result<Value, FileError> {
    let text = read_text(file)?;
    serde_json::from_str(&text).map_err(|cause| FileError::InvalidJson(file.to_owned(), cause))
}

/// Opens a file for appending, and creates it if it is missing.
pub fn open_to_append(file: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(file)
}

/// Appends the text and a line break to a file.
pub fn append_line(file: &Path, text: &str) -> Result<(), FileError> {
    open_to_append(file)
        .and_then(|mut opened| writeln!(opened, "{text}"))
        .map_err(|cause| FileError::Unwritable(file.to_owned(), cause))
}

/// Fails if the file cannot be written. A missing file is created, and an existing one is kept.
pub fn check_writable(file: &Path) -> Result<(), FileError> {
    open_to_append(file).map_err(|cause| FileError::Unwritable(file.to_owned(), cause))?;
    Ok(())
}
