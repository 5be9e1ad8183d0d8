//! Makes one attempt at one request to NVD's API.

use std::time::Duration;

use reqwest::{Response, StatusCode};
use tokio::{sync::OnceCell, task::spawn_blocking};

use super::{Failure, Retry, failure::Refusal};
use crate::{
    host::{
        config::{ApiKey, BaseUrl, Config, Mode, Setting},
        outbound,
    },
    model::{
        error::{Code, ToolError},
        nvd::{Reply, Request},
    },
};

const OFFLINE: &str =
    "This is not in the local data, and NVD cannot be asked offline, so nothing is known about it.";
/// This limits the body after decompression.
const MAX_BODY_BYTES: usize = 32 << 20;
/// This much of an error page is enough to recognise it.
const MAX_REFUSAL_BYTES: usize = 64 << 10;

/// The address of NVD's API, and what is needed to ask it.
pub struct Client {
    is_online: bool,
    base_url: BaseUrl,
    api_key: Option<ApiKey>,
    timeout: Duration,
    /// This is built on first use, because loading the CA certificates is slow and can fail.
    http: OnceCell<reqwest::Client>,
}

impl Client {
    pub fn new(config: &Config) -> Self {
        Self {
            is_online: config.mode == Mode::Online,
            base_url: config.url(Setting::NvdBaseUrl).clone(),
            api_key: config.api_key.clone(),
            timeout: config.millis(Setting::NvdRequestTimeoutMs),
            http: OnceCell::new(),
        }
    }

    /// Returns a connection to send requests on. Fails offline, or if HTTPS cannot be set up.
    pub async fn connection(&self) -> Result<Connection<'_>, ToolError> {
        if !self.is_online {
            return Err(ToolError::new(Code::NotAvailableOffline, OFFLINE));
        }
        let http = self.http.get_or_try_init(|| self.build_http()).await?;
        Ok(Connection { client: self, http })
    }

    async fn build_http(&self) -> Result<reqwest::Client, ToolError> {
        let base_url = self.base_url.clone();
        let timeout = self.timeout;
        spawn_blocking(move || outbound::client(&base_url, |builder| builder.timeout(timeout)))
            .await
            .map_err(|_| ToolError::internal())?
            .map_err(|error| ToolError::new(Code::UpstreamUnavailable, error.to_string()))
    }

    /// Returns the start of what a server sent, as text that is free of the API key.
    fn redacted(&self, bytes: &[u8]) -> String {
        let text = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_REFUSAL_BYTES)]);
        match &self.api_key {
            Some(key) => key.redact(&text),
            None => text.into_owned(),
        }
    }
}

/// A [`Client`] that is ready to send.
pub struct Connection<'a> {
    client: &'a Client,
    http: &'a reqwest::Client,
}

impl Connection<'_> {
    /// Sends the request once, and parses the reply. `timeout` takes the place of the usual one.
    pub async fn get(
        &self,
        request: &Request,
        timeout: Option<Duration>,
    ) -> Result<Reply, Failure> {
        let url = [self.client.base_url.as_str(), &request.target].concat();
        let mut builder = self.http.get(url).header("Accept", "application/json");
        if let Some(timeout) = timeout {
            builder = builder.timeout(timeout);
        }
        if let Some(key) = &self.client.api_key {
            builder = builder.header("apiKey", key.header());
        }
        let mut response = builder.send().await.map_err(Failure::network)?;
        if response.status() != StatusCode::OK {
            return Err(Failure::refused(request, self.read_refusal(response).await));
        }
        let mut body = Vec::new();
        let is_whole = read_up_to(&mut response, &mut body, MAX_BODY_BYTES)
            .await
            .map_err(Failure::network)?;
        if !is_whole {
            return Err(Failure::oversized(request, MAX_BODY_BYTES));
        }
        self.parse(request, body).await
    }

    async fn read_refusal(&self, mut response: Response) -> Refusal {
        let mut body = Vec::new();
        // The status says enough if the body breaks off.
        let _ = read_up_to(&mut response, &mut body, MAX_REFUSAL_BYTES).await;
        let header = |name| {
            let value = response.headers().get(name)?;
            Some(self.client.redacted(value.as_bytes()))
        };
        Refusal {
            status: response.status().as_u16(),
            message: header("message"),
            retry_after: header("retry-after"),
            body: self.client.redacted(&body),
        }
    }

    /// Parses a reply on a blocking thread, as a large one would hold up every other call.
    async fn parse(&self, request: &Request, body: Vec<u8>) -> Result<Reply, Failure> {
        let owned_request = request.clone();
        let parse = move || Reply::read(&body, &owned_request).map_err(|flaw| (flaw, body));
        match spawn_blocking(parse).await {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err((flaw, body))) => {
                Err(Failure::flawed(request, flaw, &self.client.redacted(&body)))
            }
            Err(_) => Err(Failure {
                error: ToolError::internal(),
                retry: Retry::Never,
            }),
        }
    }
}

/// Reads at most `max_bytes` of a response into `body`, and returns whether that was all of it.
async fn read_up_to(
    response: &mut Response,
    body: &mut Vec<u8>,
    max_bytes: usize,
) -> reqwest::Result<bool> {
    while let Some(chunk) = response.chunk().await? {
        let room = max_bytes - body.len();
        body.extend_from_slice(&chunk[..chunk.len().min(room)]);
        if chunk.len() > room {
            return Ok(false);
        }
    }
    Ok(true)
}
