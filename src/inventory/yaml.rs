//! Parses YAML for the extractors, within the limits.

use serde_json::Value;

use super::{
    error::{FormatError, ReadError},
    limits::{LimitError, MAX_LOCK_FILE_BYTES},
};

/// Each value takes several hundred bytes once it is parsed.
const MAX_YAML_VALUES: usize = 3_000_000;

#[derive(Debug, thiserror::Error)]
#[error("its YAML is not valid at line {line}")]
struct InvalidYaml {
    line: u64,
}

impl FormatError for InvalidYaml {}

/// Parses the first document of a text. It is null if there is none.
pub fn parse(text: &str) -> Result<Value, ReadError> {
    Ok(parse_documents(text)?
        .into_iter()
        .next()
        .unwrap_or_default())
}

/// Parses all the documents of a text.
pub fn parse_documents(text: &str) -> Result<Vec<Value>, ReadError> {
    // An alias counts as all that it stands for.
    let budget = serde_saphyr::budget! {
        max_events: 2 * MAX_YAML_VALUES,
        max_nodes: MAX_YAML_VALUES,
        max_total_scalar_bytes: MAX_LOCK_FILE_BYTES
    };
    let options = serde_saphyr::options! { budget: budget, with_snippet: false };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let message = error.to_string();
        if message.contains("budget") || message.contains("limit") {
            return ReadError::Limit(LimitError::TooMany {
                limit: MAX_YAML_VALUES,
                what: "values or 64 MB of text with its aliases written out, or is nested too \
                    deeply",
            });
        }
        let line = error.location().map_or(1, |location| location.line());
        InvalidYaml { line }.into()
    })
}
