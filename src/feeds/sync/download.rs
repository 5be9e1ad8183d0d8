//! Downloads a file: with retries, through redirects, and on from where an earlier try broke off.
//! These requests never carry NVD's API key. Every function here blocks.

use std::{
    collections::HashMap,
    fs::File,
    io::{Seek, SeekFrom, Write},
    sync::Mutex,
};

use indicatif::ProgressBar;
use reqwest::{
    Client, Response, StatusCode,
    header::{self, HeaderMap, HeaderName},
};
use serde_json::Value;
use tokio_util::bytes::Bytes;
use url::Url;

use super::{
    RuntimeBridge, TeamServer,
    failure::{DownloadError, Patience, describe_status},
    resumption::{KeptPart, Resumption},
};
use crate::{
    host::{
        config::{BaseUrl, Config, Setting},
        locks::lock,
        outbound,
    },
    mirror::LoadError,
};

const MAX_REDIRECTS: usize = 5;
const MAX_REASON_BYTES: usize = 500;

/// Where a download goes, and on what terms.
pub struct Target<'a> {
    pub file: &'a mut File,
    pub max_bytes: u64,
    pub resumption: Resumption<'a>,
    /// The ETag of the copy that the mirror already has.
    pub etag: Option<String>,
}

/// What the server said about a file that it sent.
pub struct Served {
    /// The last part of the URL that answered.
    pub name: String,
    pub etag: Option<String>,
}

/// The start of a file, or all of it.
pub struct FileStart {
    pub bytes: Vec<u8>,
    pub is_whole: bool,
}

/// Checks with one request that the file at `url` is there, without reading its body.
pub fn probe(config: &Config, bridge: &RuntimeBridge, url: &str) -> Result<(), DownloadError> {
    let response = Downloader::new(config, bridge, None).get(url, &HeaderMap::new())?;
    match response.status() {
        StatusCode::OK => Ok(()),
        status => Err(DownloadError::refused(describe_status(url, status))),
    }
}

/// Makes the downloads of one sync, and keeps their connections open. Threads can share it.
pub struct Downloader<'a> {
    config: &'a Config,
    bridge: &'a RuntimeBridge,
    /// The only server that is sent a key.
    team_server: Option<TeamServer>,
    clients_by_origin: Mutex<HashMap<String, Client>>,
}

impl<'a> Downloader<'a> {
    pub fn new(
        config: &'a Config,
        bridge: &'a RuntimeBridge,
        team_server: Option<TeamServer>,
    ) -> Self {
        Self {
            config,
            bridge,
            team_server,
            clients_by_origin: Mutex::default(),
        }
    }

    /// Downloads `url` into the target's file, and tries again after transient failures. Returns
    /// `None` if the copy with the target's ETag is current.
    pub fn fetch(
        &self,
        url: &str,
        mut target: Target,
        patience: Patience,
        bar: &ProgressBar,
    ) -> Result<Option<Served>, DownloadError> {
        let mut retries = 0;
        let mut greatest_length = target.file.metadata()?.len();
        let mut etag_of_file = target.resumption.earlier_etag(url);
        loop {
            let error = match self.attempt(url, &mut target, &mut etag_of_file, patience, bar) {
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
            } else if retries == patience.max_retries {
                return Err(error);
            }
            self.pause_before_retry(retries)?;
            retries += 1;
        }
    }

    /// Reads the first `max_bytes` of the file at `url` into memory, and tries again after transient
    /// failures.
    pub fn fetch_start(
        &self,
        url: &str,
        max_bytes: usize,
        patience: Patience,
    ) -> Result<FileStart, DownloadError> {
        let mut retries = 0;
        loop {
            match self.attempt_start(url, max_bytes, patience) {
                Err(DownloadError::Transient(_)) if retries < patience.max_retries => {}
                outcome => return outcome,
            }
            self.pause_before_retry(retries)?;
            retries += 1;
        }
    }

    fn pause_before_retry(&self, earlier_retries: u64) -> Result<(), LoadError> {
        let base_delay = self.config.millis(Setting::NvdRetryBaseDelayMs);
        let delay = outbound::back_off(base_delay, earlier_retries, fastrand::f64());
        self.bridge.sleep(delay)
    }

    /// Makes one try of [`Self::fetch_start`].
    fn attempt_start(
        &self,
        url: &str,
        max_bytes: usize,
        patience: Patience,
    ) -> Result<FileStart, DownloadError> {
        // One byte more than is wanted shows whether the file goes on.
        let headers = headers_of([(header::RANGE, Some(format!("bytes=0-{max_bytes}")))]);
        let mut response = self.get(url, &headers)?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::PARTIAL_CONTENT if KeptPart::default().is_continued_by(&response) => {}
            status => return Err(patience.error_for(url, status)),
        }
        let stated_length = stated_file_length(&response);
        let mut bytes = Vec::new();
        while bytes.len() <= max_bytes
            && let Some(chunk) = self.next_chunk(url, &mut response)?
        {
            bytes.extend_from_slice(&chunk);
        }
        let is_whole = bytes.len() <= max_bytes
            && stated_length.is_none_or(|length| length == bytes.len() as u64);
        bytes.truncate(max_bytes);
        Ok(FileStart { bytes, is_whole })
    }

    /// Makes one try of [`Self::fetch`]. `etag_of_file` follows the bytes in the target's file from
    /// one try to the next.
    fn attempt(
        &self,
        url: &str,
        target: &mut Target,
        etag_of_file: &mut Option<String>,
        patience: Patience,
        bar: &ProgressBar,
    ) -> Result<Option<Served>, DownloadError> {
        let kept = KeptPart::of(target, etag_of_file.as_deref())?;
        let headers = headers_of([
            (header::RANGE, kept.range()),
            (header::IF_RANGE, kept.etag.clone()),
            (header::IF_NONE_MATCH, target.etag.clone()),
        ]);
        let response = self.get(url, &headers)?;
        let name = response.url().path().rsplit('/').next().unwrap_or_default();
        let served = Served {
            name: name.to_owned(),
            etag: header_text(&response, header::ETAG).map(str::to_owned),
        };
        let start = match response.status() {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT if kept.is_continued_by(&response) => kept.bytes,
            StatusCode::RANGE_NOT_SATISFIABLE if kept.is_whole_by(&response) => {
                let etag = kept.etag;
                return Ok(Some(Served { etag, ..served }));
            }
            status @ (StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE) => {
                // The server did not send the rest of this file, so all of it is asked for.
                target.file.set_len(0)?;
                if kept.bytes > 0 {
                    return self.attempt(url, target, etag_of_file, patience, bar);
                }
                return Err(DownloadError::Transient(describe_status(url, status)));
            }
            StatusCode::NOT_MODIFIED if target.etag.is_some() => return Ok(None),
            _ => return Err(self.refusal(url, response, patience)),
        };
        // Bytes of another edition must be gone before the new ETag is noted.
        target.file.set_len(start)?;
        etag_of_file.clone_from(&served.etag);
        let length = stated_file_length(&response);
        target.resumption.note(url, &served.etag, length)?;
        bar.set_length(length.unwrap_or(0));
        self.save_body(url, response, start, target, bar)?;
        Ok(Some(served))
    }

    /// Makes the error for a response without a file. A team server's own reason is passed on.
    fn refusal(&self, url: &str, mut response: Response, patience: Patience) -> DownloadError {
        let status = response.status();
        let error = patience.error_for(url, status);
        if self.team_server.is_none() {
            return error;
        }
        let body = self.next_chunk(url, &mut response).ok().flatten();
        let body: Value = serde_json::from_slice(&body.unwrap_or_default()).unwrap_or_default();
        let Some(message) = body["message"].as_str() else {
            return error;
        };
        let message =
            message[..message.floor_char_boundary(MAX_REASON_BYTES)].trim_end_matches('.');
        let reason = format!("{}: {message}", describe_status(url, status));
        match status {
            StatusCode::UNAUTHORIZED => DownloadError::refused(format!(
                "{reason}. `sync --from` takes its key from NVD_MCP_KEY"
            )),
            StatusCode::SERVICE_UNAVAILABLE => DownloadError::Transient(reason),
            _ => DownloadError::refused(reason),
        }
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
        target.file.seek(SeekFrom::Start(start))?;
        bar.set_position(start);
        bar.reset_eta();
        let mut length = start;
        while let Some(chunk) = self.next_chunk(url, &mut response)? {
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

    fn next_chunk(
        &self,
        url: &str,
        response: &mut Response,
    ) -> Result<Option<Bytes>, DownloadError> {
        let chunk = self.bridge.wait(response.chunk())?;
        chunk.map_err(|error| DownloadError::network(url, error))
    }

    /// Sends a request with these headers, and follows redirects that are safe.
    fn get(&self, first_url: &str, headers: &HeaderMap) -> Result<Response, DownloadError> {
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
            let client = self.client_for(&origin)?;
            let mut request = client.get(url.clone()).headers(headers.clone());
            // A redirect must not take the key to another host.
            if let Some(server) = &self.team_server
                && let Some(authorization) = &server.authorization
                && url
                    .as_str()
                    .starts_with(&format!("{}/", server.url.as_str()))
            {
                request = request.header(header::AUTHORIZATION, authorization);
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

    fn client_for(&self, origin: &BaseUrl) -> Result<Client, DownloadError> {
        let mut clients = lock(&self.clients_by_origin);
        if let Some(client) = clients.get(origin.as_str()) {
            return Ok(client.clone());
        }
        // A large file may take any time, as long as it keeps coming.
        let timeout = self.config.millis(Setting::NvdRequestTimeoutMs);
        let client = outbound::client(origin, |builder| builder.no_gzip().read_timeout(timeout))
            .map_err(|error| DownloadError::refused(error.to_string()))?;
        clients.insert(origin.as_str().to_owned(), client.clone());
        Ok(client)
    }
}

/// Collects the headers that have a value. A value that cannot be sent, such as a stored ETag that
/// was damaged, is left out.
fn headers_of<const N: usize>(headers: [(HeaderName, Option<String>); N]) -> HeaderMap {
    let sendable = |(name, value): (_, Option<String>)| Some((name, value?.try_into().ok()?));
    headers.into_iter().filter_map(sendable).collect()
}

pub(super) fn header_text(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// Returns the length of the whole file, of which the response may have only a part.
fn stated_file_length(response: &Response) -> Option<u64> {
    match header_text(response, header::CONTENT_RANGE) {
        Some(range) => range.rsplit_once('/')?.1.parse().ok(),
        None => response.content_length(),
    }
}
