//! The ways in which the settings can be wrong.

use std::{
    io,
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use thiserror::Error;

use super::Setting;

/// Why the program cannot start with these settings.
#[derive(Debug, Error)]
pub enum ConfigError {
    #[error("--env-file {} cannot be read: {source}. Check the path.", .path.display())]
    UnreadableEnvFile { path: PathBuf, source: io::Error },
    #[error(
        "Invalid environment configuration: {name}{} {reason}. Correct it or unset it; every \
         setting is optional.",
        mention_of(.env_file.as_deref())
    )]
    InvalidSetting {
        name: &'static str,
        /// The file that holds the value, or `None` if the environment does.
        env_file: Option<PathBuf>,
        reason: InvalidValue,
    },
}

fn mention_of(env_file: Option<&Path>) -> String {
    env_file.map_or_else(String::new, |file| format!(" (in {})", file.display()))
}

/// What is wrong with one setting's value. The text follows the setting's name, and does not repeat
/// a value that may be a secret.
#[derive(Debug, PartialEq, Error)]
pub enum InvalidValue {
    #[error("must be true or false")]
    NotABoolean,
    #[error("must be debug, info, warn, error or silent")]
    NotALogLevel,
    #[error("must be a whole number from {} to {}", .0.start(), .0.end())]
    NotInRange(RangeInclusive<u64>),
    #[error("must have at least {0} characters")]
    TooShort(usize),
    #[error("has characters that a key cannot have")]
    NotAKey,
    #[error("is not a URL")]
    NotAUrl,
    #[error("must be https, or http to localhost, 127.0.0.1 or [::1]")]
    InsecureUrl,
    #[error("must have no query, fragment, user name or password")]
    UrlWithExtraParts,
    #[error("must name some of exploitdb, metasploit, nuclei and eol")]
    NotCatalogs,
    /// The text comes from the catalog of tools, which lists the valid names.
    #[error("{0}")]
    Toolsets(String),
}

/// A `.env` in the working directory names a place for the data, which such a file may not do.
#[derive(Debug, Clone, Copy, Error)]
#[error(
    "The working directory's .env sets {}, which was ignored, so it is not clear which state file \
     is meant, and none was opened. If that .env is yours, pass `--env-file .env`. If not, set \
     DATA_DIRECTORY in the environment, or run this from another folder.",
    .ignored.name()
)]
pub struct AmbiguousStateFile {
    pub(super) ignored: Setting,
}
