//! The ways in which a download fails, and which of them are tried again.

use std::io;

use reqwest::StatusCode;
use thiserror::Error;

use crate::{
    host::{
        config::{Config, Setting},
        outbound,
    },
    mirror::LoadError,
};

/// Why a file was not downloaded and loaded.
#[derive(Debug, Error)]
pub enum DownloadError {
    #[error("{url} was not found (HTTP 404). Check the URL settings, or sync again later")]
    NotFound { url: String },
    /// Trying again may help. After the last try, the server counts as down.
    #[error("{0}")]
    Transient(String),
    /// The server or its file was refused, the disk failed, or the sync was stopped.
    #[error("{0}")]
    Other(LoadError),
}

impl From<LoadError> for DownloadError {
    fn from(error: LoadError) -> Self {
        Self::Other(error)
    }
}

impl From<io::Error> for DownloadError {
    fn from(error: io::Error) -> Self {
        Self::Other(error.into())
    }
}

impl DownloadError {
    /// Builds the error for an answer that trying again would not mend.
    pub fn refused(reason: String) -> Self {
        Self::Other(LoadError::Refused(reason))
    }

    pub(super) fn network(url: &str, error: reqwest::Error) -> Self {
        let event = if error.is_connect() {
            "could not be reached"
        } else {
            "broke off"
        };
        Self::Transient(format!("{url} {event} ({})", outbound::root_cause(error)))
    }

    /// Converts the error to the form in which a sync reports it, which ends with a remedy.
    pub fn into_problem(self) -> LoadError {
        match self {
            Self::NotFound { .. } => LoadError::Refused(self.to_string()),
            Self::Transient(reason) => {
                LoadError::Refused(format!("{reason}. Check the network, and sync again"))
            }
            Self::Other(error) => error,
        }
    }
}

/// How a download is tried.
#[derive(Clone, Copy)]
pub struct Patience {
    pub max_retries: u64,
    /// NVD answers 403 while it is throttling. Other servers mean it, and are not asked again.
    pub is_403_transient: bool,
}

impl Patience {
    /// Returns the patience that the settings give a server other than NVD's.
    pub fn of(config: &Config) -> Self {
        Self {
            max_retries: config.number(Setting::NvdMaxRetries),
            is_403_transient: false,
        }
    }

    pub fn with_nvd(config: &Config) -> Self {
        Self {
            is_403_transient: true,
            ..Self::of(config)
        }
    }

    /// Lowers the number of retries, for a download that can be done without or got elsewhere.
    pub fn with_retries_up_to(self, max_retries: u64) -> Self {
        Self {
            max_retries: self.max_retries.min(max_retries),
            ..self
        }
    }

    /// Classifies a status that brought no usable body.
    pub(super) fn error_for(self, url: &str, status: StatusCode) -> DownloadError {
        let reason = describe_status(url, status);
        match status.as_u16() {
            404 => DownloadError::NotFound {
                url: url.to_owned(),
            },
            408 | 429 | 500.. => DownloadError::Transient(reason),
            403 if self.is_403_transient => DownloadError::Transient(reason),
            403 => DownloadError::refused(format!(
                "{reason}. The server or a proxy may be blocking this network"
            )),
            _ => DownloadError::refused(format!("{reason}. Check the URL settings")),
        }
    }
}

pub(super) fn describe_status(url: &str, status: StatusCode) -> String {
    format!("{url} answered HTTP {}", status.as_u16())
}
