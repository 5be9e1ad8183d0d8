//! An MCP client that takes whatever a server sends, and keeps it for the checks. An SDK would hide the faults.

mod http;
mod stdio;
mod target;

use std::{collections::VecDeque, time::Duration};

pub use http::{Head, Http, root_cause};
use serde_json::{Value, json};
use stdio::Stdio;
pub use target::{Address, Target};
use tokio::time::{Instant, timeout_at};

use crate::{
    Fatal,
    secrets::Secrets,
    text::{items, short},
};

/// Oldest first.
pub const VERSIONS: [&str; 5] = [
    "2024-11-05",
    "2025-03-26",
    "2025-06-18",
    "2025-11-25",
    STATELESS,
];
/// It has no handshake: every request names the version.
pub const STATELESS: &str = "2026-07-28";
/// The one version under which a server may send several messages as one array.
const WITH_BATCHES: &str = "2025-03-26";
const MAX_MESSAGE_BYTES: usize = 16 << 20;
const MAX_SESSION_BYTES: usize = 64 << 20;
const MAX_UNASKED_MESSAGES: usize = 10_000;
const MAX_PAGES: usize = 1000;
/// For the answer to a probe, once the request after it has been answered.
const STRAGGLE: Duration = Duration::from_millis(400);

enum Link {
    Stdio(Box<Stdio>),
    Http(Box<Http>),
}

/// What a server sent on one connection.
#[derive(Default)]
pub struct Transcript {
    /// Every JSON message, with the id of the request that it was taken to answer.
    pub frames: Vec<(Value, Option<u64>)>,
    /// The start of each line or body that was no JSON object.
    pub noise: Vec<String>,
    pub heads: Vec<Head>,
}

pub struct Client {
    link: Link,
    /// Agreed, or before that asked for.
    pub version: String,
    pub timeout: Duration,
    secrets: Secrets,
    transcript: Transcript,
    /// The members of a batch that have not been looked at yet.
    rest_of_batch: VecDeque<Value>,
    last_id: u64,
    bytes: usize,
}

/// All the pages of a list.
#[derive(Default)]
pub struct Listing {
    pub replies: Vec<Value>,
    pub items: Vec<Value>,
    pub goes_in_a_circle: bool,
}

fn floods(how: &str) -> Fatal {
    format!("The server floods the connection: {how}.")
}

fn is_reply(frame: &Value) -> bool {
    frame.get("method").is_none()
}

impl Client {
    pub fn connect(target: &Target, version: &str, timeout: Duration) -> Result<Self, Fatal> {
        let link = match &target.address {
            Address::Command { words, variables } => {
                Link::Stdio(Box::new(Stdio::start(words, variables)?))
            }
            Address::Url { url, headers } => Link::Http(Box::new(Http::new(url, headers)?)),
        };
        let (version, secrets) = (version.to_owned(), target.secrets.clone());
        Ok(Self {
            link,
            version,
            timeout,
            secrets,
            transcript: Transcript::default(),
            rest_of_batch: VecDeque::new(),
            last_id: 0,
            bytes: 0,
        })
    }

    pub fn http(&mut self) -> Option<&mut Http> {
        if let Link::Http(http) = &mut self.link {
            Some(http)
        } else {
            None
        }
    }

    /// Gives the reply to `initialize` or `server/discover`, and takes on the version in it.
    pub async fn open(&mut self) -> Result<Value, Fatal> {
        if self.version == STATELESS {
            return self.request("server/discover", json!({})).await;
        }
        let reply = self.request("initialize", self.hello()).await?;
        if reply["result"].is_object() {
            self.version = reply["result"]["protocolVersion"]
                .as_str()
                .filter(|version| VERSIONS.contains(version))
                .unwrap_or(&self.version)
                .to_owned();
            self.within("notifications/initialized", async |client| {
                client
                    .send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
                    .await
            })
            .await?;
        }
        Ok(reply)
    }

    fn hello(&self) -> Value {
        json!({"protocolVersion": self.version, "capabilities": {}, "clientInfo": {"name": "mcp-verify", "version": env!("CARGO_PKG_VERSION")}})
    }

    pub fn message(&mut self, method: &str, mut params: Value) -> Value {
        self.last_id += 1;
        if self.version == STATELESS {
            let member =
                |name: &str, value: Value| (format!("io.modelcontextprotocol/{name}"), value);
            let members = [
                member("protocolVersion", STATELESS.into()),
                member("clientCapabilities", json!({})),
                member("clientInfo", self.hello()["clientInfo"].take()),
            ];
            params["_meta"] = members.into_iter().collect();
        }
        json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
    }

    /// The timeout covers all of `work`, so that chatter cannot prolong it.
    async fn within<T>(
        &mut self,
        what: &str,
        work: impl AsyncFnOnce(&mut Self) -> Result<T, Fatal>,
    ) -> Result<T, Fatal> {
        let millis = self.timeout.as_millis();
        let outcome = timeout_at(Instant::now() + self.timeout, work(self)).await;
        let outcome = outcome.unwrap_or_else(|_| {
            Err(format!(
                "The server did not answer within {millis} ms. Raise --timeout if it is only slow."
            ))
        });
        outcome.map_err(|problem| {
            self.secrets
                .hide(&format!("At {what} ({}): {problem}", self.version))
        })
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Result<Value, Fatal> {
        let message = self.message(method, params);
        self.within(method, async |client| {
            client.send(&message).await?;
            loop {
                let Some(frame) = client.receive().await? else {
                    return Err(client.unanswered());
                };
                // A reply under a wrong id still counts, so that the fault is reported and not a hang.
                let is_earlier = frame["id"]
                    .as_u64()
                    .is_some_and(|id| (1..client.last_id).contains(&id));
                let is_stray =
                    frame["id"].is_null() && client.http().is_none_or(|http| http.is_two_way());
                if is_reply(&frame) && !is_earlier && !is_stray {
                    client
                        .transcript
                        .frames
                        .last_mut()
                        .into_iter()
                        .for_each(|(_, answers)| *answers = Some(client.last_id));
                    let head = client.http().and_then(|http| http.heads.last_mut());
                    head.into_iter()
                        .for_each(|head| head.had_a_result = frame.get("result").is_some());
                    return Ok(frame);
                }
            }
        })
        .await
    }

    fn unanswered(&mut self) -> Fatal {
        let (status, noise) = (
            self.http()
                .and_then(|http| http.heads.last())
                .map_or(0, |head| head.status),
            self.transcript.noise.last(),
        );
        format!(
            "The server answered HTTP {status} without a JSON-RPC reply: {:?}. Check the URL.",
            noise.map_or("", String::as_str)
        )
    }

    /// Sends what a server may well ignore. `fence` is a method that it is known to answer, which shows when to stop waiting.
    pub async fn probe(
        &mut self,
        what: &str,
        bytes: &str,
        fence: Option<&str>,
    ) -> Result<Option<Value>, Fatal> {
        let (own_id, start) = (
            serde_json::from_str::<Value>(bytes).unwrap_or_default()["id"].take(),
            self.transcript.frames.len(),
        );
        let is_two_way = self.http().is_none_or(|http| http.is_two_way());
        self.within(what, async |client| client.send_text(bytes).await)
            .await?;
        let fence = fence.filter(|_| is_two_way);
        if let Some(method) = fence {
            self.request(method, json!({}))
                .await
                .map_err(|problem| format!("After {what}: {problem}"))?;
        }
        let deadline = Instant::now()
            + if fence.is_some() {
                STRAGGLE
            } else if is_two_way {
                self.timeout.min(STRAGGLE * 5)
            } else {
                self.timeout
            };
        loop {
            let is_answer = |(frame, answers): &&(Value, Option<u64>)| {
                is_reply(frame)
                    && answers.is_none()
                    && (frame["id"] == own_id || frame["id"].is_null())
            };
            if let Some((frame, _)) = self.transcript.frames[start..].iter().find(is_answer) {
                return Ok(Some(frame.clone()));
            }
            match timeout_at(deadline, self.receive()).await {
                Ok(Ok(Some(_))) => {}
                Ok(Err(problem)) => {
                    return Err(self.secrets.hide(&format!("After {what}: {problem}")));
                }
                _ => return Ok(None),
            }
        }
    }

    pub async fn list(&mut self, key: &str) -> Result<Listing, Fatal> {
        let (mut listing, mut cursors) = (Listing::default(), Vec::new());
        let deadline = Instant::now() + self.timeout * 3;
        while listing.replies.len() < MAX_PAGES && Instant::now() < deadline {
            let reply = self
                .request(
                    &format!("{key}/list"),
                    cursors
                        .last()
                        .map_or(json!({}), |cursor| json!({"cursor": cursor})),
                )
                .await?;
            let next = reply["result"]["nextCursor"]
                .as_str()
                .filter(|cursor| !cursor.is_empty())
                .map(str::to_owned);
            listing.goes_in_a_circle = next.as_ref().is_some_and(|next| cursors.contains(next));
            listing
                .items
                .extend_from_slice(if listing.goes_in_a_circle {
                    &[]
                } else {
                    items(&reply["result"][key])
                });
            listing.replies.push(reply);
            match next.filter(|_| !listing.goes_in_a_circle) {
                Some(next) => cursors.push(next),
                None => return Ok(listing),
            }
        }
        Err(floods(&format!("its list of {key} does not end")))
    }

    async fn send(&mut self, message: &Value) -> Result<(), Fatal> {
        self.send_text(&message.to_string()).await
    }

    async fn send_text(&mut self, text: &str) -> Result<(), Fatal> {
        match &mut self.link {
            Link::Stdio(stdio) => stdio.send(text).await,
            Link::Http(http) => http.send(text, &self.version).await,
        }
    }

    /// `None` at the end of an HTTP response.
    async fn receive(&mut self) -> Result<Option<Value>, Fatal> {
        loop {
            let member = self.rest_of_batch.pop_front();
            let is_member = member.is_some();
            let received = match &mut self.link {
                _ if is_member => member.map(|member| member.to_string().into_bytes()),
                Link::Stdio(stdio) => Some(stdio.receive().await?),
                Link::Http(http) => http.receive().await?,
            };
            let Some(bytes) = received else {
                return Ok(None);
            };
            self.bytes += if is_member { 0 } else { bytes.len() };
            if self.bytes > MAX_SESSION_BYTES
                || self.transcript.frames.len() + self.transcript.noise.len()
                    > MAX_UNASKED_MESSAGES + self.last_id as usize
            {
                return Err(floods("it sends far more than was asked for"));
            }
            // A gateway's JSON about its own error is no message of the server's.
            let is_refusal = self
                .http()
                .and_then(|http| http.heads.last())
                .is_some_and(|head| head.status >= 400);
            let is_message = |frame: &Value| {
                frame.is_object() && (!is_refusal || frame.get("jsonrpc").is_some())
            };
            let parsed = match serde_json::from_slice(&bytes) {
                Ok(Value::Array(members))
                    if self.version == WITH_BATCHES
                        && !members.is_empty()
                        && members.iter().all(is_message) =>
                {
                    self.rest_of_batch = members.into();
                    continue;
                }
                parsed => parsed.ok(),
            };
            match parsed
                .filter(is_message)
                .map(|frame| self.secrets.unmistakable().hide_in(frame))
            {
                Some(frame) => {
                    self.transcript.frames.push((frame.clone(), None));
                    self.decline(&frame).await?;
                    return Ok(Some(frame));
                }
                None => self.transcript.noise.push(short(
                    &self.secrets.hide(String::from_utf8_lossy(&bytes).trim()),
                    2000,
                )),
            }
        }
    }

    /// A server may wait for the answer to a request of its own. Over HTTP, that would end the stream being read.
    async fn decline(&mut self, frame: &Value) -> Result<(), Fatal> {
        let (key, answer) = match frame["method"].as_str() {
            _ if frame["id"].is_null() || self.http().is_some_and(|http| !http.is_two_way()) => {
                return Ok(());
            }
            Some("ping") => ("result", json!({})),
            Some(_) => (
                "error",
                json!({"code": -32601, "message": "This client has no capabilities."}),
            ),
            None => return Ok(()),
        };
        self.send(&json!({"jsonrpc": "2.0", "id": frame["id"], key: answer}))
            .await
    }

    /// So that many calls do not add up to a flood.
    pub fn forget(&mut self) {
        (self.transcript, self.bytes) = (Transcript::default(), 0);
    }

    pub async fn close(mut self) -> Transcript {
        match self.link {
            Link::Stdio(stdio) => stdio.close().await,
            Link::Http(http) => {
                self.transcript.heads = http.close(&self.version, &self.secrets).await
            }
        }
        self.transcript
    }
}
