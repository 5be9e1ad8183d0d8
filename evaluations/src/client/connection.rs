//! Sends and receives JSON-RPC messages over either transport, and records what arrives.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::{
    Address, ClientError, ConnectionError, Frame, ProtocolVersion, Target, Transcript,
    http::HttpChannel, stdio::StdioChannel, transcript::is_reply,
};
use crate::{secrets::Secrets, text::truncate};

/// A longer message counts as a flood.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// More than this on one connection counts as a flood.
pub const MAX_SESSION_BYTES: usize = 64 << 20;
const MAX_UNASKED_MESSAGES: usize = 10_000;
const MAX_NOISE_CHARACTERS: usize = 2000;

enum Channel {
    Stdio(Box<StdioChannel>),
    Http(Box<HttpChannel>),
}

/// A connection to a server. Nothing here has a timeout, which is the client's job.
pub struct Connection {
    channel: Channel,
    /// The version that was agreed on, or before the handshake the one to ask for.
    pub version: ProtocolVersion,
    secrets: Secrets,
    transcript: Transcript,
    /// The members of a batch that have not been looked at yet.
    rest_of_batch: VecDeque<Value>,
    last_id: u64,
    received_bytes: usize,
}

impl Connection {
    /// Starts the target's command, or prepares requests to its URL.
    pub fn open(target: &Target, version: ProtocolVersion) -> Result<Self, ClientError> {
        let channel = match &target.address {
            Address::Command { words, environment } => {
                Channel::Stdio(Box::new(StdioChannel::start(words, environment)?))
            }
            Address::Url { url, headers } => {
                Channel::Http(Box::new(HttpChannel::new(url, headers)?))
            }
        };
        Ok(Self {
            channel,
            version,
            secrets: target.secrets.clone(),
            transcript: Transcript::default(),
            rest_of_batch: VecDeque::new(),
            last_id: 0,
            received_bytes: 0,
        })
    }

    /// Returns the id for a new request. Ids count up from 1.
    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// Returns the messages that have been received so far.
    pub fn frames(&self) -> &[Frame] {
        &self.transcript.frames
    }

    /// Returns whether all replies come on one stream, and not each in its own HTTP response.
    pub fn has_shared_stream(&self) -> bool {
        match &self.channel {
            Channel::Stdio(_) => true,
            Channel::Http(http) => http.has_shared_stream(),
        }
    }

    /// Returns the status of the latest HTTP response, if there has been one.
    pub fn last_http_status(&self) -> Option<u16> {
        match &self.channel {
            Channel::Stdio(_) => None,
            Channel::Http(http) => http.exchanges.last().map(|exchange| exchange.status),
        }
    }

    /// Sends a text as one message, whether or not it is valid.
    pub async fn send(&mut self, text: &str) -> Result<(), ConnectionError> {
        match &mut self.channel {
            Channel::Stdio(stdio) => stdio.send(text).await,
            Channel::Http(http) => http.send(text, self.version).await,
        }
    }

    /// Sends a text as a page of another origin would. It does nothing over stdio.
    pub async fn send_from_foreign_origin(&mut self, text: &str) {
        if let Channel::Http(http) = &mut self.channel {
            http.send_from_foreign_origin(text, self.version).await;
        }
    }

    /// Receives messages until one answers the latest request, and returns that one.
    pub async fn receive_reply(&mut self) -> Result<Value, ConnectionError> {
        while let Some(message) = self.receive().await? {
            if !self.answers_latest_request(&message) {
                continue;
            }
            if let Some(frame) = self.transcript.frames.last_mut() {
                frame.answered_request = Some(self.last_id);
            }
            if let Channel::Http(http) = &mut self.channel
                && let Some(exchange) = http.exchanges.last_mut()
            {
                exchange.has_result = message.get("result").is_some();
            }
            return Ok(message);
        }
        Err(ConnectionError::NoReply {
            status: self.last_http_status().unwrap_or(0),
            body: self.transcript.noise.last().cloned().unwrap_or_default(),
        })
    }

    /// Returns whether the message is the reply to the last request. A reply under a wrong id still
    /// counts, so that the fault is reported and not a hang. One without an id on a shared stream
    /// does not, as it may be about any message.
    fn answers_latest_request(&self, message: &Value) -> bool {
        let id = &message["id"];
        let answers_earlier = id
            .as_u64()
            .is_some_and(|id| (1..self.last_id).contains(&id));
        let is_stray = id.is_null() && self.has_shared_stream();
        is_reply(message) && !answers_earlier && !is_stray
    }

    /// Returns the next message, or `None` at the end of an HTTP response.
    ///
    /// Whatever is no message is recorded as noise and skipped.
    pub async fn receive(&mut self) -> Result<Option<Value>, ConnectionError> {
        while let Some(bytes) = self.receive_bytes().await? {
            if self.is_flooded() {
                return Err(ConnectionError::TooMuchOutput);
            }
            match serde_json::from_slice(&bytes) {
                Ok(Value::Array(members)) if self.is_batch(&members) => {
                    self.rest_of_batch = members.into();
                }
                Ok(message) if self.is_message(&message) => {
                    let message = self.secrets.unmistakable().redact_json(message);
                    self.transcript.frames.push(Frame {
                        message: message.clone(),
                        answered_request: None,
                    });
                    self.answer_if_request(&message).await?;
                    return Ok(Some(message));
                }
                _ => {
                    let noise = self.secrets.redact(String::from_utf8_lossy(&bytes).trim());
                    self.transcript
                        .noise
                        .push(truncate(&noise, MAX_NOISE_CHARACTERS));
                }
            }
        }
        Ok(None)
    }

    /// Returns the next member of a batch, or else the channel's next line, event or body.
    async fn receive_bytes(&mut self) -> Result<Option<Vec<u8>>, ConnectionError> {
        if let Some(member) = self.rest_of_batch.pop_front() {
            return Ok(Some(member.to_string().into_bytes()));
        }
        let bytes = match &mut self.channel {
            Channel::Stdio(stdio) => Some(stdio.receive().await?),
            Channel::Http(http) => http.receive().await?,
        };
        self.received_bytes += bytes.as_ref().map_or(0, Vec::len);
        Ok(bytes)
    }

    fn is_flooded(&self) -> bool {
        let received = self.transcript.frames.len() + self.transcript.noise.len();
        let allowed = MAX_UNASKED_MESSAGES + self.last_id as usize;
        self.received_bytes > MAX_SESSION_BYTES || received > allowed
    }

    fn is_message(&self, value: &Value) -> bool {
        // A gateway's JSON about its own error is no message of the server's.
        let is_http_error = self.last_http_status().is_some_and(|status| status >= 400);
        value.is_object() && (!is_http_error || value.get("jsonrpc").is_some())
    }

    fn is_batch(&self, members: &[Value]) -> bool {
        self.version.allows_batches()
            && !members.is_empty()
            && members.iter().all(|member| self.is_message(member))
    }

    /// Answers a ping and refuses any other request, because the server may wait for that.
    ///
    /// Without a shared stream nothing is sent, as that would end the response being read.
    async fn answer_if_request(&mut self, message: &Value) -> Result<(), ConnectionError> {
        let id = &message["id"];
        if id.is_null() || !self.has_shared_stream() {
            return Ok(());
        }
        let reply = match message["method"].as_str() {
            None => return Ok(()),
            Some("ping") => json!({"jsonrpc": "2.0", "id": id, "result": {}}),
            Some(_) => {
                let error = json!({"code": -32601, "message": "This client has no capabilities."});
                json!({"jsonrpc": "2.0", "id": id, "error": error})
            }
        };
        self.send(&reply.to_string()).await
    }

    /// Forgets the messages received so far, which then no longer count towards a flood.
    pub fn clear_transcript(&mut self) {
        self.transcript = Transcript::default();
        self.received_bytes = 0;
    }

    /// Closes the channel, and returns all that came through it.
    pub async fn close(mut self) -> Transcript {
        match self.channel {
            Channel::Stdio(stdio) => stdio.close().await,
            Channel::Http(http) => self.transcript.exchanges = http.close(self.version).await,
        }
        for exchange in &mut self.transcript.exchanges {
            exchange.media_type = self.secrets.redact(&exchange.media_type);
        }
        self.transcript
    }
}
