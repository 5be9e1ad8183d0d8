//! Fetches a file: with retries, through redirects, and on from where an earlier try broke off.
//! These requests carry no API key.

use std::{
    fs::File,
    io::{Seek, SeekFrom, Write},
};

use indicatif::ProgressBar;
use reqwest::{Client, Response, StatusCode, header};
use url::Url;

use super::Bridge;
use crate::{
    host::{
        config::{BaseUrl, Config, Setting},
        outbound,
    },
    mirror::Problem,
};

const MAX_REDIRECTS: usize = 5;

pub struct Downloader<'a> {
    config: &'a Config,
    bridge: &'a Bridge,
    /// By origin.
    clients: Vec<(String, Client)>,
}

pub struct Target<'a> {
    pub file: &'a mut File,
    pub max_bytes: u64,
    /// Only for a file whose checksum will show that the pieces belong together.
    pub resumes: bool,
    /// Of the copy that is held already.
    pub etag: Option<String>,
}

pub struct Fetched {
    /// The last part of the URL that answered.
    pub name: String,
    pub etag: Option<String>,
}

pub enum Trouble {
    NotFound(String),
    /// Trying again may help. After the last try, the server counts as down.
    Passing(String),
    Other(Problem),
}

impl<E: Into<Problem>> From<E> for Trouble {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

impl Trouble {
    pub fn into_problem(self) -> Problem {
        match self {
            Self::NotFound(url) => Problem::Input(format!(
                "{url} was not found (HTTP 404). Check the URL settings, or sync again later"
            )),
            Self::Passing(problem) => Problem::Input(format!(
                "{problem}. Check the network, and sync again: it resumes"
            )),
            Self::Other(problem) => problem,
        }
    }
}

fn refused(problem: String) -> Trouble {
    Trouble::Other(Problem::Input(problem))
}

impl<'a> Downloader<'a> {
    pub fn new(config: &'a Config, bridge: &'a Bridge) -> Self {
        Self {
            config,
            bridge,
            clients: Vec::new(),
        }
    }

    /// `None` if the copy with that ETag is current.
    pub fn fetch(
        &mut self,
        url: &str,
        mut target: Target,
        bar: &ProgressBar,
    ) -> Result<Option<Fetched>, Trouble> {
        let (mut retries, mut longest) = (0, target.file.metadata()?.len());
        loop {
            let problem = match self.attempt(url, &mut target, bar) {
                Err(Trouble::Passing(problem)) => problem,
                outcome => return outcome,
            };
            // A transfer that keeps breaking off still ends, as long as each piece is kept.
            let length = target.file.metadata()?.len();
            let has_advanced = target.resumes && length > longest && retries > 0;
            longest = longest.max(length);
            if retries == self.config.number(Setting::NvdMaxRetries) && !has_advanced {
                return Err(Trouble::Passing(problem));
            }
            retries = if has_advanced { 1 } else { retries + 1 };
            let wait = outbound::back_off(
                self.config.millis(Setting::NvdRetryBaseDelayMs),
                retries - 1,
                fastrand::f64(),
            );
            self.bridge.wait(async { tokio::time::sleep(wait).await })?;
        }
    }

    /// Whether the file is there. Its body is not read.
    pub fn probe(&mut self, url: &str) -> Result<(), String> {
        match self.get(url, 0, None).map(|response| response.status()) {
            Ok(StatusCode::OK) => Ok(()),
            Ok(status) => Err(format!("{url} answered HTTP {}", status.as_u16())),
            Err(Trouble::Passing(problem)) => Err(problem),
            Err(other) => Err(other.into_problem().to_string()),
        }
    }

    fn attempt(
        &mut self,
        url: &str,
        target: &mut Target,
        bar: &ProgressBar,
    ) -> Result<Option<Fetched>, Trouble> {
        let held = if target.resumes {
            target.file.metadata()?.len()
        } else {
            0
        };
        let mut response = self.get(url, held, target.etag.as_deref())?;
        let text = |name| {
            response
                .headers()
                .get(name)
                .and_then(|value| value.to_str().ok())
                .map(str::to_owned)
        };
        let name = response
            .url()
            .path()
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .to_owned();
        let fetched = Fetched {
            name,
            etag: text(header::ETAG),
        };
        let goes_on = text(header::CONTENT_RANGE)
            .is_some_and(|range| range.starts_with(&format!("bytes {held}-")));
        let mut length = match response.status() {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT if goes_on => held,
            StatusCode::RANGE_NOT_SATISFIABLE if held > 0 => return Ok(Some(fetched)),
            StatusCode::NOT_MODIFIED if target.etag.is_some() => return Ok(None),
            StatusCode::NOT_FOUND => return Err(Trouble::NotFound(url.to_owned())),
            status => {
                if status == StatusCode::PARTIAL_CONTENT {
                    target.file.set_len(0)?;
                }
                let problem = format!("{url} answered HTTP {}", status.as_u16());
                return Err(match status.as_u16() {
                    206 | 403 | 408 | 429 | 500.. => Trouble::Passing(problem),
                    _ => refused(format!("{problem}. Check the URL settings")),
                });
            }
        };
        target.file.set_len(length)?;
        target.file.seek(SeekFrom::Start(length))?;
        bar.set_length(length + response.content_length().unwrap_or(0));
        while let Some(chunk) = self
            .bridge
            .wait(response.chunk())?
            .map_err(|error| broken(url, error))?
        {
            length += chunk.len() as u64;
            if length > target.max_bytes {
                target.file.set_len(0)?;
                return Err(refused(format!(
                    "{url} sends more than the {} bytes expected. Check the URL settings",
                    target.max_bytes
                )));
            }
            target.file.write_all(&chunk)?;
            bar.set_position(length);
        }
        Ok(Some(fetched))
    }

    fn get(&mut self, first: &str, from: u64, etag: Option<&str>) -> Result<Response, Trouble> {
        let (mut next, mut may_be_local) = (Url::parse(first), true);
        for _ in 0..=MAX_REDIRECTS {
            // A server elsewhere must not steer a request to this machine, or off HTTPS.
            let checked = next.ok().and_then(|url| {
                Some((
                    BaseUrl::parse(&url.origin().ascii_serialization()).ok()?,
                    url,
                ))
            });
            let Some((origin, url)) =
                checked.filter(|(origin, _)| may_be_local || !origin.is_loopback)
            else {
                break;
            };
            may_be_local = origin.is_loopback;
            let mut request = self.client(&origin)?.get(url.clone());
            if from > 0 {
                request = request.header(header::RANGE, format!("bytes={from}-"));
            }
            if let Some(etag) = etag {
                request = request.header(header::IF_NONE_MATCH, etag);
            }
            let response = self
                .bridge
                .wait(async { request.send().await })?
                .map_err(|error| broken(first, error))?;
            let location = response
                .headers()
                .get(header::LOCATION)
                .filter(|_| response.status().is_redirection());
            match location.and_then(|location| location.to_str().ok()) {
                Some(location) => next = url.join(location),
                None => return Ok(response),
            }
        }
        Err(refused(format!(
            "{first} redirects too often, or away from HTTPS. Check the URL settings"
        )))
    }

    fn client(&mut self, origin: &BaseUrl) -> Result<Client, Trouble> {
        if let Some((_, client)) = self
            .clients
            .iter()
            .find(|(known, _)| known == origin.as_str())
        {
            return Ok(client.clone());
        }
        // A large file may take any time, as long as it keeps coming.
        let patience = self.config.millis(Setting::NvdRequestTimeoutMs);
        let client = outbound::client(origin, |builder| builder.no_gzip().read_timeout(patience))
            .map_err(refused)?;
        self.clients
            .push((origin.as_str().to_owned(), client.clone()));
        Ok(client)
    }
}

fn broken(url: &str, error: reqwest::Error) -> Trouble {
    let what = if error.is_connect() {
        "could not be reached"
    } else {
        "broke off"
    };
    Trouble::Passing(format!("{url} {what} ({})", outbound::root_cause(error)))
}
