//! What was seen of a server under one version of the protocol.

use std::collections::BTreeMap;

use serde_json::Value;
use strum::{Display, EnumIter};

use crate::client::{ListKind, Listing, ProtocolVersion, Transcript};

/// One connection to a server. All but the handshake and the transcript are empty if it failed.
pub struct Session {
    pub version: ProtocolVersion,
    /// The whole reply to `initialize` or `server/discover`.
    pub handshake_reply: Value,
    /// The lists that the server declares among its capabilities.
    pub lists: BTreeMap<ListKind, Listing>,
    pub calls: Vec<Call>,
    pub probes: Vec<ProbeResult>,
    pub transcript: Transcript,
}

impl Session {
    /// Starts the record of a session of which only the handshake is known.
    pub fn new(version: ProtocolVersion, handshake_reply: Value) -> Self {
        Self {
            version,
            handshake_reply,
            lists: BTreeMap::new(),
            calls: Vec::new(),
            probes: Vec::new(),
            transcript: Transcript::default(),
        }
    }

    /// Returns the result of the handshake, which is null if the server refused it.
    pub fn handshake_result(&self) -> &Value {
        &self.handshake_reply["result"]
    }

    /// Returns whether the handshake succeeded.
    pub fn has_handshake(&self) -> bool {
        self.handshake_result().is_object()
    }

    /// Returns the items of a list. There are none if the server does not declare it.
    pub fn items(&self, kind: ListKind) -> &[Value] {
        self.lists.get(&kind).map_or(&[], |listing| &listing.items)
    }

    /// Returns the first listed tool of this name.
    pub fn tool(&self, name: &str) -> Option<&Value> {
        self.items(ListKind::Tools)
            .iter()
            .find(|tool| tool["name"] == name)
    }

    /// Returns whether the server may have tools that could not be listed.
    pub fn has_incomplete_tool_list(&self) -> bool {
        let Some(listing) = self.lists.get(&ListKind::Tools) else {
            return false;
        };
        let has_bad_page = listing
            .replies
            .iter()
            .any(|reply| !reply["result"]["tools"].is_array());
        listing.repeats_a_cursor || has_bad_page
    }
}

/// A tool call that the user asked for.
pub struct Call {
    pub tool: String,
    pub outcome: CallOutcome,
}

/// What became of a call.
pub enum CallOutcome {
    /// The call was made, and this is the whole reply.
    Replied(Value),
    Skipped(SkipReason),
}

/// Why a call was not made.
#[derive(Display)]
pub enum SkipReason {
    #[strum(to_string = "the server lists no such tool")]
    NotListed,
    #[strum(to_string = "it is not marked read-only")]
    NotReadOnly,
}

/// A message that is sent to see how a server takes it. They are sent in this order.
#[derive(Clone, Copy, EnumIter)]
pub enum Probe {
    Ping,
    UnknownMethod,
    UnknownTool,
    InvalidRequest,
    MalformedJson,
}

/// A probe that was sent.
pub struct ProbeResult {
    pub probe: Probe,
    /// The whole reply, or `None` if the server ignored the probe.
    pub reply: Option<Value>,
}
