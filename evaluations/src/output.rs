//! Writes results to stdout or a file, and messages to stderr.

use std::{
    fmt::Display,
    fs,
    io::{self, Write},
};

use crate::text;

/// A result could not be written.
#[derive(Debug, thiserror::Error)]
#[error("{destination} cannot be written: {cause}. Check its folder.")]
pub struct OutputError {
    destination: String,
    cause: io::Error,
}

/// Prints a message on stderr, with the characters that could steer a terminal escaped.
pub fn log(message: &str) {
    for line in message.lines() {
        // A closed stderr is no reason to stop.
        let _ = writeln!(io::stderr(), "{}", text::escape_controls(line));
    }
}

/// Prints a warning on stderr.
pub fn warn(warning: impl Display) {
    log(&format!("Warning: {warning}"));
}

/// Prints the text and a line break on stdout.
pub fn print(text: &str) -> Result<(), OutputError> {
    write(None, text)
}

/// Writes the text and a line break to `file`, or to stdout if there is none.
///
/// A reader that has gone away, as `head` does, is not an error.
pub fn write(file: Option<&str>, text: &str) -> Result<(), OutputError> {
    let written = match file {
        Some(file) => fs::write(file, format!("{text}\n")),
        None => writeln!(io::stdout(), "{text}"),
    };
    match written {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(OutputError {
            destination: file.unwrap_or("The output").to_owned(),
            cause,
        }),
        _ => Ok(()),
    }
}
