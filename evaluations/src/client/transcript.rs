//! The record of what a server sent on one connection.

use serde_json::Value;

/// All that a server sent on one connection.
#[derive(Default)]
pub struct Transcript {
    /// The JSON messages, in the order in which they came.
    pub frames: Vec<Frame>,
    /// The start of each line or body that was no JSON object.
    pub noise: Vec<String>,
    /// The HTTP requests and their responses. There are none over stdio.
    pub exchanges: Vec<HttpExchange>,
}

/// One JSON message from the server.
pub struct Frame {
    pub message: Value,
    /// The id of the request that the message was taken to answer, whatever id it has itself.
    pub answered_request: Option<u64>,
}

impl Frame {
    /// Returns whether this could be the reply to a probe that was sent under `probe_id`.
    pub(super) fn answers_probe(&self, probe_id: &Value) -> bool {
        let id = &self.message["id"];
        is_reply(&self.message)
            && self.answered_request.is_none()
            && (id == probe_id || id.is_null())
    }
}

/// Returns whether a message is a reply, as opposed to a request or a notification.
pub(super) fn is_reply(message: &Value) -> bool {
    message.get("method").is_none()
}

/// What the checks need to know about one HTTP request and its response.
pub struct HttpExchange {
    pub request: RequestKind,
    /// Whether the request claimed to come from a page of another origin.
    pub is_from_foreign_origin: bool,
    pub status: u16,
    /// The response's `Content-Type`, in lower case and without parameters.
    pub media_type: String,
    /// Whether the response held a JSON-RPC result.
    pub has_result: bool,
    /// Whether the response's CORS header lets any page read it.
    pub allows_any_origin: bool,
}

/// What an HTTP request was for.
#[derive(Clone, Copy, PartialEq)]
pub enum RequestKind {
    /// A POST of a JSON-RPC notification.
    Notification,
    /// A POST of anything else.
    Message,
    /// The GET that opens the event stream of the HTTP+SSE transport.
    EventStream,
    /// The OPTIONS request that a browser sends before it posts to another origin.
    Preflight,
}
