//! Downloads a file: with retries, through redirects, and on from where an earlier try broke off.
//! These requests carry no API key. Every function here blocks.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Seek, SeekFrom, Write},
};

use indicatif::ProgressBar;
use reqwest::{
    Client, Response, StatusCode,
    header::{self, HeaderName},
};
use thiserror::Error;
use url::Url;

use super::RuntimeBridge;
use crate::{
    host::{
        config::{BaseUrl, Config, Setting},
        outbound,
    },
    mirror::LoadError,
};

const MAX_REDIRECTS: usize = 5;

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

    fn network(url: &str, error: reqwest::Error) -> Self {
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

/// Where a download goes, and on what terms.
pub struct Target<'a> {
    pub file: &'a mut File,
    pub max_bytes: u64,
    /// Whether a checksum will show that pieces belong together, so that it is safe to go on after
    /// any bytes that `file` has. Without one, only pieces with the same ETag are joined.
    pub has_checksum: bool,
    /// The ETag of the copy that the mirror already has.
    pub etag: Option<String>,
}

/// The start of a file, which a request asks the server to leave out.
#[derive(Default)]
struct KeptPart {
    bytes: u64,
    /// The ETag of the edition that these bytes are from. If the file has changed since, the
    /// server sends all of it.
    etag: Option<String>,
}

impl KeptPart {
    /// Returns what can be kept of the target's file, whose bytes came with `etag`.
    fn of(target: &Target, etag: Option<&str>) -> io::Result<Self> {
        let bytes = target.file.metadata()?.len();
        Ok(match etag {
            _ if target.has_checksum => Self { bytes, etag: None },
            // A weak ETag does not promise the same bytes.
            Some(etag) if !etag.starts_with("W/") => Self {
                bytes,
                etag: Some(etag.to_owned()),
            },
            _ => Self::default(),
        })
    }

    /// Whether the body of a partial response follows on from these bytes.
    fn is_continued_by(&self, response: &Response) -> bool {
        let starts_here = header_text(response, header::CONTENT_RANGE)
            .is_some_and(|range| range.starts_with(&format!("bytes {}-", self.bytes)));
        // Not every server heeds `If-Range`.
        let is_same_edition =
            self.etag.is_none() || self.etag.as_deref() == header_text(response, header::ETAG);
        starts_here && is_same_edition
    }
}

/// What the server said about a file that it sent.
pub struct Served {
    /// The last part of the URL that answered.
    pub name: String,
    pub etag: Option<String>,
}

/// Checks with one request that the file at `url` is there, without reading its body.
pub fn probe(config: &Config, bridge: &RuntimeBridge, url: &str) -> Result<(), DownloadError> {
    let response = Downloader::new(config, bridge).get(url, &KeptPart::default(), None)?;
    match response.status() {
        StatusCode::OK => Ok(()),
        status => Err(DownloadError::refused(describe_status(url, status))),
    }
}

/// Makes the downloads of one sync, and keeps their connections open.
pub struct Downloader<'a> {
    config: &'a Config,
    bridge: &'a RuntimeBridge,
    clients_by_origin: HashMap<String, Client>,
}

impl<'a> Downloader<'a> {
    pub fn new(config: &'a Config, bridge: &'a RuntimeBridge) -> Self {
        Self {
            config,
            bridge,
            clients_by_origin: HashMap::new(),
        }
    }

    /// Downloads `url` into the target's file, and tries again after transient failures. Returns
    /// `None` if the copy with the target's ETag is current.
    pub fn fetch(
        &mut self,
        url: &str,
        mut target: Target,
        bar: &ProgressBar,
    ) -> Result<Option<Served>, DownloadError> {
        let max_retries = self.config.number(Setting::NvdMaxRetries);
        let base_delay = self.config.millis(Setting::NvdRetryBaseDelayMs);
        let mut retries = 0;
        let mut greatest_length = target.file.metadata()?.len();
        let mut etag_of_file = None;
        loop {
            let error = match self.attempt(url, &mut target, &mut etag_of_file, bar) {
                Err(error @ DownloadError::Transient(_)) => error,
                outcome => return outcome,
            };
            // A retry that brought new bytes starts the count afresh, so that a transfer which
            // keeps breaking off still comes to its end.
            let length = KeptPart::of(&target, etag_of_file.as_deref())?.bytes;
            let has_advanced = length > greatest_length && retries > 0;
            greatest_length = greatest_length.max(length);
            if has_advanced {
                retries = 0;
            } else if retries == max_retries {
                return Err(error);
            }
            let delay = outbound::back_off(base_delay, retries, fastrand::f64());
            retries += 1;
            // The timer has to be made inside the runtime.
            self.bridge
                .wait(async { tokio::time::sleep(delay).await })?;
        }
    }

    /// Makes one try of [`Self::fetch`]. `etag_of_file` follows the bytes in the target's file from
    /// one try to the next.
    fn attempt(
        &mut self,
        url: &str,
        target: &mut Target,
        etag_of_file: &mut Option<String>,
        bar: &ProgressBar,
    ) -> Result<Option<Served>, DownloadError> {
        let kept = KeptPart::of(target, etag_of_file.as_deref())?;
        let response = self.get(url, &kept, target.etag.as_deref())?;
        let name = response.url().path().rsplit('/').next().unwrap_or_default();
        let served = Served {
            name: name.to_owned(),
            etag: header_text(&response, header::ETAG).map(str::to_owned),
        };
        let start = match response.status() {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT if kept.is_continued_by(&response) => kept.bytes,
            // Nothing follows the bytes that the file already has.
            StatusCode::RANGE_NOT_SATISFIABLE if kept.bytes > 0 && target.has_checksum => {
                return Ok(Some(served));
            }
            status @ (StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE) => {
                // The server did not send the rest of this file, so the next try asks for all.
                target.file.set_len(0)?;
                return Err(DownloadError::Transient(describe_status(url, status)));
            }
            StatusCode::NOT_MODIFIED if target.etag.is_some() => return Ok(None),
            status => return Err(status_error(url, status)),
        };
        etag_of_file.clone_from(&served.etag);
        self.save_body(url, response, start, target, bar)?;
        Ok(Some(served))
    }

    /// Writes a response's body into the target's file, from the offset `start` on.
    fn save_body(
        &self,
        url: &str,
        mut response: Response,
        start: u64,
        target: &mut Target,
        bar: &ProgressBar,
    ) -> Result<(), DownloadError> {
        target.file.set_len(start)?;
        target.file.seek(SeekFrom::Start(start))?;
        bar.set_length(start + response.content_length().unwrap_or(0));
        let mut length = start;
        while let Some(chunk) = self
            .bridge
            .wait(response.chunk())?
            .map_err(|error| DownloadError::network(url, error))?
        {
            length += chunk.len() as u64;
            if length > target.max_bytes {
                target.file.set_len(0)?;
                return Err(DownloadError::refused(format!(
                    "{url} sends more than the {} bytes expected. Check the URL settings",
                    target.max_bytes
                )));
            }
            target.file.write_all(&chunk)?;
            bar.set_position(length);
        }
        Ok(())
    }

    /// Asks for what follows the `kept` part of a file, and follows redirects that are safe.
    fn get(
        &mut self,
        first_url: &str,
        kept: &KeptPart,
        etag: Option<&str>,
    ) -> Result<Response, DownloadError> {
        let mut next_url = Url::parse(first_url);
        let mut may_be_loopback = true;
        for _ in 0..=MAX_REDIRECTS {
            let Ok(url) = next_url else {
                break;
            };
            // A server elsewhere must not steer a request off HTTPS, or to this machine.
            let Ok(origin) = BaseUrl::parse(&url.origin().ascii_serialization()) else {
                break;
            };
            if origin.is_loopback && !may_be_loopback {
                break;
            }
            may_be_loopback = origin.is_loopback;
            let mut request = self.client_for(&origin)?.get(url.clone());
            if kept.bytes > 0 {
                request = request.header(header::RANGE, format!("bytes={}-", kept.bytes));
                if let Some(edition) = &kept.etag {
                    request = request.header(header::IF_RANGE, edition);
                }
            }
            if let Some(etag) = etag {
                request = request.header(header::IF_NONE_MATCH, etag);
            }
            let response = self
                .bridge
                .wait(async { request.send().await })?
                .map_err(|error| DownloadError::network(first_url, error))?;
            match header_text(&response, header::LOCATION) {
                Some(location) if response.status().is_redirection() => {
                    next_url = url.join(location);
                }
                _ => return Ok(response),
            }
        }
        Err(DownloadError::refused(format!(
            "{first_url} redirects too often, or away from HTTPS. Check the URL settings"
        )))
    }

    fn client_for(&mut self, origin: &BaseUrl) -> Result<Client, DownloadError> {
        if let Some(client) = self.clients_by_origin.get(origin.as_str()) {
            return Ok(client.clone());
        }
        // A large file may take any time, as long as it keeps coming.
        let timeout = self.config.millis(Setting::NvdRequestTimeoutMs);
        let client = outbound::client(origin, |builder| builder.no_gzip().read_timeout(timeout))
            .map_err(|error| DownloadError::refused(error.to_string()))?;
        self.clients_by_origin
            .insert(origin.as_str().to_owned(), client.clone());
        Ok(client)
    }
}

fn header_text(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

fn describe_status(url: &str, status: StatusCode) -> String {
    format!("{url} answered HTTP {}", status.as_u16())
}

/// Classifies a status that brought no usable body. NVD answers 403 while it is throttling.
fn status_error(url: &str, status: StatusCode) -> DownloadError {
    let reason = describe_status(url, status);
    match status.as_u16() {
        404 => DownloadError::NotFound {
            url: url.to_owned(),
        },
        403 | 408 | 429 | 500.. => DownloadError::Transient(reason),
        _ => DownloadError::refused(format!("{reason}. Check the URL settings")),
    }
}
