//! Parses TOML for the extractors.

use serde::de::DeserializeOwned;

use super::error::FormatError;

#[derive(Debug, thiserror::Error)]
#[error("it is not a valid {format} at line {line}")]
pub struct InvalidToml {
    format: &'static str,
    line: usize,
}

impl FormatError for InvalidToml {}

/// Parses a file. `format` is its name in the message if that fails.
pub fn parse<T: DeserializeOwned>(text: &str, format: &'static str) -> Result<T, InvalidToml> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line_ends = text.bytes().take(offset).filter(|byte| *byte == b'\n');
        let line = 1 + line_ends.count();
        InvalidToml { format, line }
    })
}
