//! JSON-RPC batches, which of all versions of MCP only 2025-03-26 has.

use std::collections::HashMap;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, ErrorCode, GetMeta, JsonRpcMessage,
    ProtocolVersion, RequestId,
};
use serde_json::{Value, value::RawValue};

use super::frame::{self, Frame, invalid};

pub const VERSION: ProtocolVersion = ProtocolVersion::V_2025_03_26;
const MAX_MEMBERS: usize = 100;

pub enum Member {
    Message(Box<ClientJsonRpcMessage>),
    /// With the reply that stands for it in the batch's answer.
    Refused(Value),
}

/// The reply to a batch under any other version.
pub fn refusal() -> Value {
    let message = format!(
        "Invalid request: only protocol {VERSION} has batches. Send one message at a time."
    );
    frame::error(None, ErrorCode::INVALID_REQUEST, &message)
}

/// Each member is parsed by itself, so that a bad one costs no other. Members that need no action are left out.
pub(super) fn parse(items: &[&RawValue]) -> Frame {
    if items.is_empty() {
        return invalid(None, "the batch is empty. Send at least one message");
    }
    if items.len() > MAX_MEMBERS {
        let count = items.len();
        return invalid(
            None,
            &format!("the batch has {count} members, and the limit is {MAX_MEMBERS}. Split it"),
        );
    }
    let mut frames = Vec::new();
    let mut positions = HashMap::<RequestId, usize>::new();
    for item in items {
        let mut frame = frame::parse_one(item.get().as_bytes());
        if let Frame::Message(message) = &frame {
            if let JsonRpcMessage::Request(request) = &**message {
                match objection(&request.request, positions.contains_key(&request.id)) {
                    Some(problem) => frame = invalid(Some(&request.id), problem),
                    None => drop(positions.insert(request.id.clone(), frames.len())),
                }
            } else if let Some(&position) = cancelled_id(message).and_then(|id| positions.get(id)) {
                // A request that its own batch cancels is never begun.
                frames[position] = Frame::Ignored;
            }
        }
        frames.push(frame);
    }
    let member = |frame| match frame {
        Frame::Message(message) => Some(Member::Message(message)),
        Frame::Refused(reply) => Some(Member::Refused(reply)),
        Frame::Batch(_) | Frame::Blank | Frame::Ignored => None,
    };
    Frame::Batch(frames.into_iter().filter_map(member).collect())
}

/// Why a request that would be valid alone is not in a batch.
fn objection(request: &ClientRequest, is_id_taken: bool) -> Option<&'static str> {
    if is_id_taken {
        Some("an earlier member of the batch has this id. Give each its own")
    } else if matches!(request, ClientRequest::InitializeRequest(_)) {
        Some("initialize cannot be part of a batch. Send it alone")
    } else if request
        .get_meta()
        .protocol_version()
        .is_some_and(|version| version != VERSION)
    {
        Some("its _meta names a protocol version that has no batches. Send it alone")
    } else {
        None
    }
}

pub(super) fn cancelled_id(message: &ClientJsonRpcMessage) -> Option<&RequestId> {
    let JsonRpcMessage::Notification(notice) = message else {
        return None;
    };
    let ClientNotification::CancelledNotification(cancelled) = &notice.notification else {
        return None;
    };
    cancelled.params.request_id.as_ref()
}

/// The members' replies as one array. `None` if there are none, as JSON-RPC allows no empty array.
pub fn join(replies: &[Vec<u8>]) -> Option<Vec<u8>> {
    (!replies.is_empty()).then(|| [b"[", &replies.join(&b',')[..], b"]"].concat())
}
