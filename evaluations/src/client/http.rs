//! Streamable HTTP, and the HTTP+SSE transport of 2024-11-05 where a server has only that.

mod body;

use std::time::Duration;

use body::Events;
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::{
    Method, RequestBuilder, Response,
    header::{
        ACCEPT, ACCESS_CONTROL_ALLOW_ORIGIN, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue,
        LOCATION, ORIGIN,
    },
};
use serde_json::Value;
use url::Url;

use super::{ConnectionError, HttpExchange, ProtocolVersion, RequestKind};
use crate::{
    http_client::{self, TlsSetupError},
    text::truncate,
};

const EVENT_STREAM: &str = "text/event-stream";
const SESSION_HEADER: &str = "mcp-session-id";
const VERSION_HEADER: &str = "mcp-protocol-version";
/// This name is reserved, so no server has reason to allow it. Nothing connects to it.
const FOREIGN_ORIGIN: &str = "https://mcp-verify.invalid";
/// How long a server gets to confirm the end of a session.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// A session with a server over HTTP.
pub struct HttpChannel {
    client: reqwest::Client,
    /// The URL to which messages are posted.
    url: Url,
    /// The user's headers, and the session's id once the server has given one.
    headers: HeaderMap,
    /// The latest response's body. Under HTTP+SSE, it is the one stream that has all the replies.
    events: Events,
    has_shared_stream: bool,
    /// The requests so far with their responses, oldest first.
    pub exchanges: Vec<HttpExchange>,
}

/// A request that is ready to be sent.
struct Outgoing {
    kind: RequestKind,
    request: RequestBuilder,
    is_from_foreign_origin: bool,
}

impl Outgoing {
    fn new(kind: RequestKind, request: RequestBuilder) -> Self {
        Self {
            kind,
            request,
            is_from_foreign_origin: false,
        }
    }

    fn with_foreign_origin(self) -> Self {
        Self {
            kind: self.kind,
            request: self.request.header(ORIGIN, FOREIGN_ORIGIN),
            is_from_foreign_origin: true,
        }
    }
}

impl HttpChannel {
    /// Prepares a session in which every request carries `headers`. Nothing is sent yet.
    pub fn new(url: &Url, headers: &HeaderMap) -> Result<Self, TlsSetupError> {
        Ok(Self {
            client: http_client::for_url(url)?,
            url: url.clone(),
            headers: headers.clone(),
            events: stream::empty().boxed(),
            has_shared_stream: false,
            exchanges: Vec::new(),
        })
    }

    /// Returns whether replies come apart from their requests, as they do under HTTP+SSE.
    pub fn has_shared_stream(&self) -> bool {
        self.has_shared_stream
    }

    /// Posts a message. If the server refuses the first one, HTTP+SSE is tried.
    pub async fn send(
        &mut self,
        text: &str,
        version: ProtocolVersion,
    ) -> Result<(), ConnectionError> {
        let is_first = self.exchanges.is_empty();
        let mut response = self.exchange(self.post(text, version)).await?;
        let may_be_sse_server = is_first
            && !version.is_stateless()
            && matches!(response.status().as_u16(), 400 | 404 | 405);
        if may_be_sse_server && self.switch_to_sse().await? {
            response = self.exchange(self.post(text, version)).await?;
        }

        let status = response.status().as_u16();
        if is_first && matches!(status, 401 | 403) {
            return Err(ConnectionError::Unauthorized { status });
        }
        if response.status().is_redirection() {
            // The query is left out, because it may hold a key.
            let location = header(&response, LOCATION)
                .split('?')
                .next()
                .unwrap_or_default();
            return Err(ConnectionError::Redirected {
                location: truncate(location, 200),
            });
        }
        adopt_session_id(&mut self.headers, response.headers());
        if !self.has_shared_stream {
            self.events = if is_event_stream(&response) {
                body::as_event_stream(response)
            } else {
                body::as_single_event(response)
            };
        }
        Ok(())
    }

    /// Returns the data of the next event, or `None` at the end of the latest response.
    pub async fn receive(&mut self) -> Result<Option<Vec<u8>>, ConnectionError> {
        while let Some(event) = self.events.try_next().await? {
            if let Some(data) = event.data
                && !data.trim().is_empty()
            {
                return Ok(Some(data.into_bytes()));
            }
        }
        if self.has_shared_stream {
            return Err(ConnectionError::EventStreamClosed);
        }
        Ok(None)
    }

    /// Posts a message as a page of another origin would. Many servers send CORS headers only then.
    pub async fn send_from_foreign_origin(&mut self, text: &str, version: ProtocolVersion) {
        let options = self
            .client
            .request(Method::OPTIONS, self.url.clone())
            .header("access-control-request-method", "POST");
        let preflight = Outgoing::new(RequestKind::Preflight, options);
        for outgoing in [preflight, self.post(text, version)] {
            let _ = self.exchange(outgoing.with_foreign_origin()).await;
        }
    }

    /// Ends the server's session if it has one, and returns the record of all the exchanges.
    pub async fn close(self, version: ProtocolVersion) -> Vec<HttpExchange> {
        if self.headers.contains_key(SESSION_HEADER) {
            let request = self
                .client
                .delete(self.url)
                .headers(self.headers)
                .header(VERSION_HEADER, version.name())
                .timeout(CLOSE_TIMEOUT);
            let _ = request.send().await;
        }
        self.exchanges
    }

    /// Builds the POST of a message. The user's headers outrank those of the protocol.
    fn post(&self, text: &str, version: ProtocolVersion) -> Outgoing {
        let message: Value = serde_json::from_str(text).unwrap_or_default();
        let mut headers = protocol_headers(&message, version);
        headers.extend(self.headers.clone());
        let kind = match message["method"].as_str() {
            Some(method) if method.starts_with("notifications/") => RequestKind::Notification,
            _ => RequestKind::Message,
        };
        let request = self
            .client
            .post(self.url.clone())
            .headers(headers)
            .body(text.to_owned());
        Outgoing::new(kind, request)
    }

    /// Sends a request and records the head of its response.
    async fn exchange(&mut self, outgoing: Outgoing) -> Result<Response, ConnectionError> {
        let sent = outgoing.request.send().await;
        let response = sent.map_err(|error| ConnectionError::Unreachable(error.into()))?;
        let allowed_origin = header(&response, ACCESS_CONTROL_ALLOW_ORIGIN);
        self.exchanges.push(HttpExchange {
            request: outgoing.kind,
            is_from_foreign_origin: outgoing.is_from_foreign_origin,
            status: response.status().as_u16(),
            media_type: media_type(&response),
            has_result: false,
            allows_any_origin: allowed_origin == "*" || allowed_origin == FOREIGN_ORIGIN,
        });
        Ok(response)
    }

    /// Switches to HTTP+SSE if the server speaks that, and returns whether it does.
    ///
    /// Such a server answers a GET with a stream whose first event says where to post.
    async fn switch_to_sse(&mut self) -> Result<bool, ConnectionError> {
        let request = self
            .client
            .get(self.url.clone())
            .headers(self.headers.clone())
            .header(ACCEPT, EVENT_STREAM);
        let response = self
            .exchange(Outgoing::new(RequestKind::EventStream, request))
            .await?;
        if is_event_stream(&response) {
            let mut events = body::as_event_stream(response);
            if let Some(first) = events.try_next().await?
                && first.event.as_deref() == Some("endpoint")
                && let Some(path) = first.data
            {
                self.url = self.endpoint_url(&path)?;
                self.events = events;
                self.has_shared_stream = true;
                // The refused POST is no fault of a server that has only this transport.
                self.exchanges.remove(0);
                return Ok(true);
            }
        }
        // The refused POST is the exchange that an error should report, and not this GET.
        self.exchanges.pop();
        Ok(false)
    }

    /// Resolves the path in an `endpoint` event, which must not lead a key to another origin.
    fn endpoint_url(&self, path: &str) -> Result<Url, ConnectionError> {
        match self.url.join(path.trim()) {
            Ok(endpoint) if endpoint.origin() == self.url.origin() => Ok(endpoint),
            _ => Err(ConnectionError::ForeignEndpoint),
        }
    }
}

/// Puts the session's id from a response, if it has one, into the headers of later requests.
///
/// Many servers repeat the id in every response, so it replaces the one that is already there.
fn adopt_session_id(request_headers: &mut HeaderMap, response_headers: &HeaderMap) {
    if let Some(session_id) = response_headers.get(SESSION_HEADER) {
        request_headers.insert(SESSION_HEADER, session_id.clone());
    }
}

/// Returns the headers that this version of the protocol requires for posting `message`.
fn protocol_headers(message: &Value, version: ProtocolVersion) -> HeaderMap {
    let method = message["method"].as_str();
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(
        ACCEPT,
        HeaderValue::from_static("application/json, text/event-stream"),
    );
    if version.needs_version_header() && method != Some("initialize") {
        headers.insert(VERSION_HEADER, HeaderValue::from_static(version.name()));
    }
    if version.is_stateless() {
        let tool = message["params"]["name"].as_str();
        for (name, text) in [("mcp-method", method), ("mcp-name", tool)] {
            if let Some(text) = text
                && let Ok(value) = HeaderValue::from_str(text)
            {
                headers.insert(name, value);
            }
        }
    }
    headers
}

/// Returns a header's value, which is empty if the header is missing or is not ASCII.
fn header(response: &Response, name: HeaderName) -> &str {
    let value = response.headers().get(name);
    value
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
}

fn media_type(response: &Response) -> String {
    let without_parameters = header(response, CONTENT_TYPE).split(';').next();
    without_parameters
        .unwrap_or_default()
        .trim()
        .to_ascii_lowercase()
}

fn is_event_stream(response: &Response) -> bool {
    media_type(response) == EVENT_STREAM
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_id_that_every_response_repeats_is_sent_once() {
        let mut response_headers = HeaderMap::new();
        response_headers.insert(SESSION_HEADER, HeaderValue::from_static("abc"));
        let mut request_headers = HeaderMap::new();
        adopt_session_id(&mut request_headers, &response_headers);
        adopt_session_id(&mut request_headers, &response_headers);
        assert_eq!(request_headers, response_headers);
    }
}
