//! JSON-RPC batches, which of all versions of MCP only 2025-03-26 has.

use std::collections::HashMap;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, GetMeta, JsonRpcMessage,
    ProtocolVersion, RequestId,
};
use serde_json::{Value, value::RawValue};

use super::frame::{self, Frame, InvalidRequest};

/// The one version of MCP that has batches.
pub const VERSION: ProtocolVersion = ProtocolVersion::V_2025_03_26;
pub(super) const MAX_MEMBERS: usize = 100;

/// A member of a batch that needs some action.
pub enum Member {
    Message(Box<ClientJsonRpcMessage>),
    /// The member is not valid, and this error takes its place in the batch's reply.
    Refused(Value),
}

/// Returns the reply to a batch that is sent under any version other than [`VERSION`].
pub fn unsupported_reply() -> Value {
    InvalidRequest::BatchesUnsupported.reply(None)
}

/// Parses the items of a JSON array as a batch, and leaves out those that need no action.
///
/// Each is parsed by itself, so that a bad one does not fail the others.
pub(super) fn parse(items: &[&RawValue]) -> Frame {
    if items.is_empty() {
        return InvalidRequest::EmptyBatch.into_frame(None);
    }
    if items.len() > MAX_MEMBERS {
        return InvalidRequest::BatchTooLarge(items.len()).into_frame(None);
    }
    let mut frames = Vec::new();
    let mut position_by_id = HashMap::new();
    for item in items {
        let mut frame = frame::parse_message(item.get().as_bytes());
        if let Frame::Message(message) = &frame {
            if let JsonRpcMessage::Request(request) = &**message {
                if position_by_id.contains_key(&request.id) {
                    frame = InvalidRequest::IdRepeatedInBatch.into_frame(Some(&request.id));
                } else if let Err(invalid) = check_batchable(&request.request) {
                    frame = invalid.into_frame(Some(&request.id));
                } else {
                    position_by_id.insert(request.id.clone(), frames.len());
                }
            } else if let Some(id) = cancelled_id(message)
                && let Some(&position) = position_by_id.get(id)
            {
                // A request that its own batch cancels is never begun.
                frames[position] = Frame::Ignored;
            }
        }
        frames.push(frame);
    }
    Frame::Batch(frames.into_iter().filter_map(into_member).collect())
}

/// Refuses a request that would be valid alone, but cannot be part of a batch.
fn check_batchable(request: &ClientRequest) -> Result<(), InvalidRequest> {
    if matches!(request, ClientRequest::InitializeRequest(_)) {
        return Err(InvalidRequest::InitializeInBatch);
    }
    match request.get_meta().protocol_version() {
        Some(version) if version != VERSION => Err(InvalidRequest::OtherVersionInBatch),
        _ => Ok(()),
    }
}

fn into_member(frame: Frame) -> Option<Member> {
    match frame {
        Frame::Message(message) => Some(Member::Message(message)),
        Frame::Refused(reply) => Some(Member::Refused(reply)),
        Frame::Batch(_) | Frame::Blank | Frame::Ignored => None,
    }
}

/// Returns the id of the request that `message` cancels, or `None` if it is no cancellation.
pub(super) fn cancelled_id(message: &ClientJsonRpcMessage) -> Option<&RequestId> {
    let JsonRpcMessage::Notification(message) = message else {
        return None;
    };
    let ClientNotification::CancelledNotification(cancellation) = &message.notification else {
        return None;
    };
    cancellation.params.request_id.as_ref()
}

/// Joins the members' replies into one JSON array. Returns `None` if there are no replies,
/// because JSON-RPC does not allow an empty array.
pub fn join_replies(replies: &[Vec<u8>]) -> Option<Vec<u8>> {
    if replies.is_empty() {
        return None;
    }
    let items = replies.join(&b',');
    Some([b"[", items.as_slice(), b"]"].concat())
}
