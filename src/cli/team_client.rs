//! Calls a team server for a command, with the key in `NVD_MCP_KEY`.

use std::time::Duration;

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{
    Client, Method, RequestBuilder, StatusCode,
    header::{AUTHORIZATION, HeaderValue},
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::form_urlencoded;

use crate::{
    host::{
        config::{ApiKey, BaseUrl, Config},
        outbound::{self, TlsSetupError},
    },
    http::API_ROOT,
    text::words::excerpt,
};

/// The server may make an upload wait for its turn.
const TIME_LIMIT: Duration = Duration::from_secs(300);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');
const MESSAGE_CHARACTERS: usize = 2000;

#[derive(Debug, thiserror::Error)]
pub enum TeamError {
    #[error("NVD_MCP_KEY has characters that a key cannot have. Copy it again.")]
    MalformedKey,
    #[error(
        "{0} is not called offline or in the demo, as it is another machine. Leave out --offline or --demo."
    )]
    Offline(String),
    #[error(transparent)]
    Tls(#[from] TlsSetupError),
    #[error("{url} did not answer ({cause}). Check --url, and that the server is running.")]
    Unreachable { url: String, cause: String },
    #[error("The server refused the key in NVD_MCP_KEY, or that is not set: {0}")]
    Unauthorized(String),
    #[error("The server refused: {0}")]
    Refused(String),
    #[error(
        "{url} answered with the status {status}, and not as nvd-mcp does. Check --url, and any proxy in front of it."
    )]
    Foreign { url: String, status: u16 },
}

/// The way to one team server.
pub struct TeamClient {
    url: BaseUrl,
    client: Client,
    authorization: Option<HeaderValue>,
}

/// Returns the value of `Authorization`, which a server under `--no-auth` does not need.
pub fn authorization(config: &Config) -> Result<Option<HeaderValue>, TeamError> {
    let bearer = |key: &String| ApiKey::parse(&format!("Bearer {key}"));
    let key = config.team_key.as_ref().map(bearer).transpose();
    Ok(key
        .map_err(|_| TeamError::MalformedKey)?
        .map(|key| key.header()))
}

impl TeamClient {
    pub fn new(url: &BaseUrl, config: &Config) -> Result<Self, TeamError> {
        if !config.may_call(url) {
            return Err(TeamError::Offline(url.as_str().to_owned()));
        }
        Ok(Self {
            client: outbound::client(url, |builder| builder.timeout(TIME_LIMIT))?,
            authorization: authorization(config)?,
            url: url.clone(),
        })
    }

    /// Begins a request for the route with these segments under `/v1`.
    pub fn request(
        &self,
        method: Method,
        segments: &[&str],
        query: &[(&str, String)],
    ) -> RequestBuilder {
        let path = segments
            .iter()
            .map(|segment| utf8_percent_encode(segment, ESCAPED))
            .join("/");
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(query)
            .finish();
        let request = self.client.request(
            method,
            format!("{}{API_ROOT}/{path}?{query}", self.url.as_str()),
        );
        match &self.authorization {
            Some(key) => request.header(AUTHORIZATION, key),
            None => request,
        }
    }

    /// Sends a request, and returns its answer.
    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, TeamError> {
        let url = self.url.as_str().to_owned();
        let unreachable = |error| TeamError::Unreachable {
            url: url.clone(),
            cause: outbound::root_cause(error),
        };
        let response = request.send().await.map_err(unreachable)?;
        let status = response.status();
        let body = response.bytes().await.map_err(unreachable)?;
        let foreign = || TeamError::Foreign {
            url: url.clone(),
            status: status.as_u16(),
        };
        if status == StatusCode::OK {
            return serde_json::from_slice(&body).map_err(|_| foreign());
        }
        let error: Value = serde_json::from_slice(&body).map_err(|_| foreign())?;
        let message = excerpt(
            error["message"].as_str().ok_or_else(foreign)?,
            MESSAGE_CHARACTERS,
        );
        Err(match status {
            StatusCode::UNAUTHORIZED => TeamError::Unauthorized(message),
            _ => TeamError::Refused(message),
        })
    }
}
