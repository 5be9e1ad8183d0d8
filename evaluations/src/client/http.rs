//! Streamable HTTP, and the HTTP+SSE transport of 2024-11-05 where a server has only that.

use std::{io, time::Duration};

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use hyper::body::Bytes;
use reqwest::{
    Client, Method, RequestBuilder, Response,
    header::{
        ACCEPT, ACCESS_CONTROL_ALLOW_ORIGIN, CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION, ORIGIN,
    },
};
use serde_json::Value;
use sse_stream::{Sse, SseStream};
use url::Url;

use super::{MAX_MESSAGE_BYTES, MAX_SESSION_BYTES, STATELESS};
use crate::{Fatal, secrets::Secrets, text::short};

const EVENT_STREAM: &str = "text/event-stream";
const SESSION: &str = "mcp-session-id";
/// A name that is reserved, so no server has reason to allow it. Nothing connects to it.
const FOREIGN_ORIGIN: &str = "https://mcp-verify.invalid";
const FAREWELL: Duration = Duration::from_secs(1);

/// The start of one response.
pub struct Head {
    /// The JSON-RPC method that was sent, or else the HTTP method.
    pub asked: String,
    pub status: u16,
    pub media_type: String,
    pub had_a_result: bool,
    pub allows_any_origin: bool,
    pub was_from_foreign_origin: bool,
}

type Events = BoxStream<'static, Result<Sse, Fatal>>;

pub struct Http {
    client: Client,
    url: Url,
    headers: HeaderMap,
    /// The last response's body. Under HTTP+SSE, the one stream that has all the replies.
    events: Events,
    is_two_way: bool,
    pub heads: Vec<Head>,
}

pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
        error.source()
    })
    .last()
    .map(ToString::to_string)
    .unwrap_or_default()
}

fn chunks(response: Response, most: usize) -> BoxStream<'static, io::Result<Bytes>> {
    let next = move |(mut response, read): (Response, usize)| async move {
        match response.chunk().await.map_err(|error| {
            io::Error::other(format!("its response broke off ({})", root_cause(error)))
        })? {
            Some(chunk) if read + chunk.len() > most => Err(io::Error::other(format!(
                "it floods the connection, with over {} MB in one response",
                most >> 20
            ))),
            chunk => Ok(chunk.map(|chunk| (chunk.clone(), (response, read + chunk.len())))),
        }
    };
    stream::try_unfold((response, 0), next).boxed()
}

/// A body that is no stream counts as one event.
fn events(response: Response, is_stream: bool) -> Events {
    let failed = |error: &dyn std::fmt::Display| format!("The server failed: {error}.");
    if is_stream {
        return SseStream::from_bytes_stream(chunks(response, MAX_SESSION_BYTES))
            .map_err(move |error| failed(&error))
            .boxed();
    }
    let whole = chunks(response, MAX_MESSAGE_BYTES)
        .map_ok(Vec::from)
        .try_concat();
    let event = |body: Vec<u8>| {
        Sse::default().data(String::from_utf8(body).unwrap_or("(not UTF-8)".to_owned()))
    };
    stream::once(whole)
        .map_ok(event)
        .map_err(move |error| failed(&error))
        .boxed()
}

impl Http {
    pub fn new(url: &Url, headers: &HeaderMap) -> Result<Self, Fatal> {
        Ok(Self {
            client: Self::client_for(url)?,
            url: url.clone(),
            headers: headers.clone(),
            events: stream::empty().boxed(),
            is_two_way: false,
            heads: Vec::new(),
        })
    }

    /// It follows no redirect, which would carry a key to another host.
    pub fn client_for(url: &Url) -> Result<Client, Fatal> {
        let mut builder = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("mcp-verify/", env!("CARGO_PKG_VERSION")));
        if url
            .host_str()
            .is_some_and(|host| host == "localhost" || host == "[::1]" || host.starts_with("127."))
        {
            builder = builder.no_proxy();
        }
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        builder.build().map_err(|error| {
            format!(
                "HTTPS cannot be set up ({}). Install the system's CA certificates.",
                root_cause(error)
            )
        })
    }

    /// Whether replies come apart from their requests.
    pub fn is_two_way(&self) -> bool {
        self.is_two_way
    }

    fn post(&self, text: &str, version: &str) -> (String, RequestBuilder) {
        let message: Value = serde_json::from_str(text).unwrap_or_default();
        let (method, mut headers) = (message["method"].as_str(), HeaderMap::new());
        let own = [
            ("content-type", Some("application/json")),
            ("accept", Some("application/json, text/event-stream")),
            (
                "mcp-protocol-version",
                Some(version).filter(|_| method != Some("initialize") && version >= "2025-06-18"),
            ),
            ("mcp-method", method.filter(|_| version == STATELESS)),
            (
                "mcp-name",
                message["params"]["name"]
                    .as_str()
                    .filter(|_| version == STATELESS),
            ),
        ];
        own.into_iter().for_each(|(name, value)| {
            drop(
                value
                    .and_then(|value| HeaderValue::from_str(value).ok())
                    .map(|value| headers.insert(name, value)),
            )
        });
        headers.extend(self.headers.clone());
        (
            method.unwrap_or("POST").to_owned(),
            self.client
                .post(self.url.clone())
                .headers(headers)
                .body(text.to_owned()),
        )
    }

    async fn exchange(
        &mut self,
        (asked, request): (String, RequestBuilder),
        is_foreign: bool,
    ) -> Result<(Response, bool), Fatal> {
        let request = if is_foreign {
            request.header(ORIGIN, FOREIGN_ORIGIN)
        } else {
            request
        };
        let response = request.send().await.map_err(|error| {
            format!(
                "The server cannot be reached ({}). Check that it runs, and the URL.",
                root_cause(error)
            )
        })?;
        let header = |name| {
            response
                .headers()
                .get(name)
                .and_then(|value| value.to_str().ok())
                .unwrap_or_default()
        };
        let media_type = header(CONTENT_TYPE)
            .split(';')
            .next()
            .unwrap_or_default()
            .trim()
            .to_ascii_lowercase();
        let (is_stream, allows_any_origin) = (
            media_type == EVENT_STREAM,
            ["*", FOREIGN_ORIGIN].contains(&header(ACCESS_CONTROL_ALLOW_ORIGIN)),
        );
        self.heads.push(Head {
            asked,
            status: response.status().as_u16(),
            media_type,
            had_a_result: false,
            allows_any_origin,
            was_from_foreign_origin: is_foreign,
        });
        Ok((response, is_stream))
    }

    pub async fn send(&mut self, text: &str, version: &str) -> Result<(), Fatal> {
        let is_first = self.heads.is_empty();
        let (mut response, mut is_stream) = self.exchange(self.post(text, version), false).await?;
        if is_first
            && version != STATELESS
            && matches!(response.status().as_u16(), 400 | 404 | 405)
            && self.open_stream().await?
        {
            (response, is_stream) = self.exchange(self.post(text, version), false).await?;
        }
        match response.status().as_u16() {
            status @ (401 | 403) if is_first => {
                return Err(format!(
                    "The server refuses the request (HTTP {status}). Give a key that it takes, with --header \"Authorization: Bearer KEY\"."
                ));
            }
            300..=399 => {
                let location = response
                    .headers()
                    .get(LOCATION)
                    .and_then(|value| value.to_str().ok())
                    .unwrap_or_default();
                return Err(format!(
                    "The server redirects to {:?}. If you trust that, give it as the URL.",
                    short(location.split('?').next().unwrap_or_default(), 200)
                ));
            }
            _ => {}
        }
        self.headers
            .extend(response.headers().get(SESSION).map(|id| {
                (
                    reqwest::header::HeaderName::from_static(SESSION),
                    id.clone(),
                )
            }));
        if !self.is_two_way {
            self.events = events(response, is_stream);
        }
        Ok(())
    }

    /// Whether the URL is that of an HTTP+SSE server, whose first event says where to post.
    async fn open_stream(&mut self) -> Result<bool, Fatal> {
        let request = self
            .client
            .get(self.url.clone())
            .headers(self.headers.clone())
            .header(ACCEPT, EVENT_STREAM);
        let (response, is_stream) = self.exchange(("GET".to_owned(), request), false).await?;
        let mut events = events(response, is_stream);
        let first = if is_stream {
            events.try_next().await?
        } else {
            None
        };
        let Some(path) = first
            .filter(|event| event.event.as_deref() == Some("endpoint"))
            .and_then(|event| event.data)
        else {
            self.heads.pop();
            return Ok(false);
        };
        let endpoint = self
            .url
            .join(path.trim())
            .ok()
            .filter(|endpoint| endpoint.origin() == self.url.origin());
        self.url = endpoint
            .ok_or("The server asks for messages at another origin, which is not followed.")?;
        self.heads.remove(0);
        (self.events, self.is_two_way) = (events, true);
        Ok(true)
    }

    pub async fn receive(&mut self) -> Result<Option<Vec<u8>>, Fatal> {
        while let Some(event) = self.events.try_next().await? {
            if let Some(data) = event.data.filter(|data| !data.trim().is_empty()) {
                return Ok(Some(data.into_bytes()));
            }
        }
        if self.is_two_way {
            Err("The server has closed its event stream.".to_owned())
        } else {
            Ok(None)
        }
    }

    /// As a page of another origin would ask, since many servers send CORS headers only then.
    pub async fn ask_from_foreign_origin(&mut self, text: &str, version: &str) {
        let preflight = self
            .client
            .request(Method::OPTIONS, self.url.clone())
            .header("access-control-request-method", "POST");
        for request in [("OPTIONS".to_owned(), preflight), self.post(text, version)] {
            let _ = self.exchange(request, true).await;
        }
    }

    pub async fn close(mut self, version: &str, secrets: &Secrets) -> Vec<Head> {
        if self.headers.contains_key(SESSION) {
            let _ = self
                .client
                .delete(self.url)
                .headers(self.headers)
                .header("mcp-protocol-version", version)
                .timeout(FAREWELL)
                .send()
                .await;
        }
        self.heads
            .iter_mut()
            .for_each(|head| head.media_type = secrets.hide(&head.media_type));
        self.heads
    }
}
