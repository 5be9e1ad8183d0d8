//! An MCP client that takes whatever a server sends, and keeps it for the checks.
//!
//! An SDK would hide the very faults that the checks look for.

mod connection;
mod error;
mod http;
mod listing;
mod stdio;
mod target;
mod transcript;
mod version;

use std::time::Duration;

use connection::Connection;
pub use error::ClientError;
use error::ConnectionError;
pub use listing::{ListKind, Listing};
use serde_json::{Value, json};
pub use target::{Address, EnvironmentChange, Target, TargetError, Transport};
use tokio::time::{Instant, timeout, timeout_at};
pub use transcript::{Frame, HttpExchange, RequestKind, Transcript};
pub use version::ProtocolVersion;

use crate::secrets::Secrets;

/// How long the reply to a probe may lag behind the reply to a request that was sent after it.
const PROBE_LAG: Duration = Duration::from_millis(400);
/// The longest wait for the reply to a probe when nothing shows that none will come.
const MAX_UNFENCED_PROBE_WAIT: Duration = Duration::from_secs(2);

/// One session with a server.
pub struct Client {
    connection: Connection,
    /// How long the server has for each reply.
    pub timeout: Duration,
    secrets: Secrets,
}

impl Client {
    /// Starts the server or prepares to reach it, without sending anything yet.
    pub fn connect(
        target: &Target,
        version: ProtocolVersion,
        timeout: Duration,
    ) -> Result<Self, ClientError> {
        Ok(Self {
            connection: Connection::open(target, version)?,
            timeout,
            secrets: target.secrets.clone(),
        })
    }

    /// Returns the version that was agreed on, or before the handshake the one to ask for.
    pub fn version(&self) -> ProtocolVersion {
        self.connection.version
    }

    /// Returns the status of the latest HTTP response, if there has been one.
    pub fn last_http_status(&self) -> Option<u16> {
        self.connection.last_http_status()
    }

    /// Returns the reply to `initialize` or `server/discover`, and takes on the version in it.
    pub async fn handshake(&mut self) -> Result<Value, ClientError> {
        if self.version().is_stateless() {
            return self.request("server/discover", json!({})).await;
        }
        let params = json!({
            "protocolVersion": self.version(),
            "capabilities": {},
            "clientInfo": client_info(),
        });
        let reply = self.request("initialize", params).await?;
        if !reply["result"].is_object() {
            return Ok(reply);
        }
        if let Some(name) = reply["result"]["protocolVersion"].as_str()
            && let Ok(version) = name.parse()
        {
            self.connection.version = version;
        }
        let method = "notifications/initialized";
        let notification = json!({"jsonrpc": "2.0", "method": method}).to_string();
        self.with_timeout(method, async |connection| {
            connection.send(&notification).await
        })
        .await?;
        Ok(reply)
    }

    /// Builds a request under the next id, without sending it.
    pub fn build_request(&mut self, method: &str, mut params: Value) -> Value {
        if self.version().is_stateless() {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": self.version(),
                "io.modelcontextprotocol/clientCapabilities": {},
                "io.modelcontextprotocol/clientInfo": client_info(),
            });
        }
        let id = self.connection.next_id();
        json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
    }

    /// Sends a request and returns the whole reply, which may well be a JSON-RPC error.
    pub async fn request(&mut self, method: &str, params: Value) -> Result<Value, ClientError> {
        let request = self.build_request(method, params).to_string();
        self.with_timeout(method, async |connection| {
            connection.send(&request).await?;
            connection.receive_reply().await
        })
        .await
    }

    /// Calls a tool and returns the whole reply.
    pub async fn call_tool(&mut self, name: &str, arguments: &Value) -> Result<Value, ClientError> {
        self.request("tools/call", json!({"name": name, "arguments": arguments}))
            .await
    }

    /// Sends `text`, which a server may well ignore, and returns the reply if one comes.
    ///
    /// `description` names the probe in errors. `fence` is a method that the server is known to
    /// answer. It is requested after the probe, and its reply shows when to stop waiting.
    pub async fn probe(
        &mut self,
        description: &'static str,
        text: &str,
        fence: Option<&str>,
    ) -> Result<Option<Value>, ClientError> {
        let probe_id = serde_json::from_str::<Value>(text).unwrap_or_default()["id"].take();
        let frames_before = self.connection.frames().len();
        let has_shared_stream = self.connection.has_shared_stream();
        self.with_timeout(description, async |connection| connection.send(text).await)
            .await?;

        let wait = if !has_shared_stream {
            // The end of the probe's own HTTP response shows that no reply will come.
            self.timeout
        } else if let Some(method) = fence {
            let fenced = self.request(method, json!({})).await;
            fenced.map_err(|cause| ClientError::RequestAfterProbe {
                probe: description,
                cause: Box::new(cause),
            })?;
            PROBE_LAG
        } else {
            self.timeout.min(MAX_UNFENCED_PROBE_WAIT)
        };
        let deadline = Instant::now() + wait;
        loop {
            let new_frames = &self.connection.frames()[frames_before..];
            if let Some(frame) = new_frames
                .iter()
                .find(|frame| frame.answers_probe(&probe_id))
            {
                return Ok(Some(frame.message.clone()));
            }
            match timeout_at(deadline, self.connection.receive()).await {
                Ok(Ok(Some(_))) => {}
                Ok(Ok(None)) | Err(_) => return Ok(None),
                Ok(Err(cause)) => {
                    return Err(ClientError::WaitAfterProbe {
                        probe: description,
                        cause: Box::new(cause),
                        secrets: self.secrets.clone(),
                    });
                }
            }
        }
    }

    /// Sends a request as a page of another origin would, if the transport is HTTP.
    ///
    /// The responses go into the transcript. A failure is ignored, as a server may refuse this.
    pub async fn send_from_foreign_origin(&mut self, request: &Value) {
        let text = request.to_string();
        let _ = timeout(
            self.timeout,
            self.connection.send_from_foreign_origin(&text),
        )
        .await;
    }

    /// Forgets what the server has sent, so that many calls do not add up to a flood.
    pub fn clear_transcript(&mut self) {
        self.connection.clear_transcript();
    }

    /// Ends the session, and returns all that the server sent in it.
    pub async fn close(self) -> Transcript {
        self.connection.close().await
    }

    /// Runs `work` under one timeout, so that a server's chatter cannot prolong it.
    ///
    /// `step` names the work in errors.
    async fn with_timeout<T>(
        &mut self,
        step: &str,
        work: impl AsyncFnOnce(&mut Connection) -> Result<T, ConnectionError>,
    ) -> Result<T, ClientError> {
        let cause = match timeout(self.timeout, work(&mut self.connection)).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(cause)) => cause,
            Err(_) => ConnectionError::TimedOut(self.timeout),
        };
        Err(ClientError::Step {
            step: step.to_owned(),
            version: self.version(),
            cause: Box::new(cause),
            secrets: self.secrets.clone(),
        })
    }
}

fn client_info() -> Value {
    json!({"name": "mcp-verify", "version": env!("CARGO_PKG_VERSION")})
}
