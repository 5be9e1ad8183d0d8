//! One attempt at one request.

use std::time::Duration;

use reqwest::{Response, StatusCode};
use tokio::{sync::OnceCell, task::spawn_blocking};

use super::{Failure, failure::Refusal};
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
/// After decompression.
const MAX_BODY_BYTES: usize = 32 << 20;
/// Enough of an error page to recognise it.
const MAX_REFUSAL_BYTES: usize = 64 << 10;

pub struct Client {
    is_online: bool,
    base_url: BaseUrl,
    api_key: Option<ApiKey>,
    timeout: Duration,
    /// Built on first use, because loading the CA certificates is slow and can fail.
    http: OnceCell<reqwest::Client>,
}

impl Client {
    pub fn new(config: &Config) -> Self {
        let timeout = config.millis(Setting::NvdRequestTimeoutMs);
        Self {
            is_online: config.mode == Mode::Online,
            base_url: config.base_url.clone(),
            api_key: config.api_key.clone(),
            timeout,
            http: OnceCell::new(),
        }
    }

    pub async fn connection(&self) -> Result<Connection<'_>, ToolError> {
        if !self.is_online {
            return Err(ToolError::new(Code::NotAvailableOffline, OFFLINE));
        }
        let build = || {
            let (base_url, timeout) = (self.base_url.clone(), self.timeout);
            async move {
                let built = spawn_blocking(move || {
                    outbound::client(&base_url, |builder| builder.timeout(timeout))
                })
                .await;
                built
                    .map_err(|_| ToolError::internal())?
                    .map_err(|message| ToolError::new(Code::UpstreamUnavailable, message))
            }
        };
        Ok(Connection {
            client: self,
            http: self.http.get_or_try_init(build).await?,
        })
    }

    fn redacted(&self, bytes: &[u8]) -> String {
        let text = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_REFUSAL_BYTES)]);
        self.api_key
            .as_ref()
            .map_or_else(|| text.to_string(), |key| key.redact(&text))
    }
}

pub struct Connection<'a> {
    client: &'a Client,
    http: &'a reqwest::Client,
}

impl Connection<'_> {
    pub async fn get(&self, request: &Request) -> Result<Reply, Failure> {
        let client = self.client;
        let mut get = self
            .http
            .get([client.base_url.as_str(), &request.target].concat())
            .header("Accept", "application/json");
        if let Some(key) = &client.api_key {
            get = get.header("apiKey", key.header());
        }
        let mut response = get.send().await.map_err(Failure::network)?;
        let mut body = Vec::new();
        if response.status() != StatusCode::OK {
            // The status says enough if the body breaks off.
            let _ = read_up_to(&mut response, &mut body, MAX_REFUSAL_BYTES).await;
            let header = |name| {
                response
                    .headers()
                    .get(name)
                    .map(|value| client.redacted(value.as_bytes()))
            };
            let (status, body) = (response.status().as_u16(), client.redacted(&body));
            return Err(Failure::refused(
                request,
                Refusal {
                    status,
                    message: header("message"),
                    retry_after: header("retry-after"),
                    body,
                },
            ));
        }
        if !read_up_to(&mut response, &mut body, MAX_BODY_BYTES)
            .await
            .map_err(Failure::network)?
        {
            return Err(Failure::oversized(request, MAX_BODY_BYTES));
        }
        let asked = request.clone();
        match spawn_blocking(move || Reply::parse(&body, &asked).map_err(|flaw| (flaw, body))).await
        {
            Ok(parsed) => parsed
                .map_err(|(flaw, body)| Failure::flawed(request, flaw, &client.redacted(&body))),
            Err(_) => Err(Failure {
                error: ToolError::internal(),
                retry: super::Retry::Never,
            }),
        }
    }
}

/// Whether the whole body fitted.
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
