//! Answers a lookup on the thread that read it, if nothing has to be waited for. Two switches of
//! thread and rmcp's dispatch would take longer than the lookup.
//!
//! The shortcut skips no check: it calls the same gateway and builds the same reply as rmcp's
//! handler. rmcp also stays the judge of the protocol, because a call goes this way only after rmcp
//! has accepted one with the same protocol fields.

use std::sync::Mutex;

use futures_util::FutureExt;
use rmcp::model::{CallToolRequest, ClientJsonRpcMessage};
use serde_json::{Map, Value};
use tokio::runtime::Handle;

use crate::{
    host::locks::lock,
    mcp::{
        call_reply::{CallReply, ResultTypeField},
        frame,
        server::Context,
    },
    team::gateway::{Gateway, Principal, ToolCall},
    tools,
};

pub struct Shortcut {
    gateway: Gateway,
    runtime: Handle,
    /// How the last call that rmcp accepted spoke the protocol, or `None` before the first.
    admitted: Mutex<Option<Dialect>>,
}

/// What a call says about the protocol, and the form of result that goes with that.
struct Dialect {
    protocol_fields: Map<String, Value>,
    result_type: ResultTypeField,
}

impl Dialect {
    fn is_spoken_by(&self, call: &CallToolRequest) -> bool {
        frame::protocol_fields_of_call(call).count() == self.protocol_fields.len()
            && frame::protocol_fields_of_call(call)
                .all(|(key, value)| self.protocol_fields.get(key) == Some(value))
    }
}

impl Shortcut {
    /// Makes the shortcut. It must be called within the Tokio runtime.
    pub fn new(gateway: Gateway) -> Self {
        Self {
            gateway,
            runtime: Handle::current(),
            admitted: Mutex::default(),
        }
    }

    /// Opens the shortcut to calls that have the same protocol fields as the request of `context`,
    /// which rmcp has accepted.
    pub fn admit_calls_like(&self, context: &Context) {
        let protocol_fields = frame::protocol_fields(&context.meta)
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        *lock(&self.admitted) = Some(Dialect {
            protocol_fields,
            result_type: ResultTypeField::under(context.protocol_version()),
        });
    }

    /// Returns the JSON of the reply, if `message` is a lookup that succeeds without waiting.
    /// Everything else, failures included, gives `None` and is left to rmcp.
    ///
    /// This starts no request to NVD, but it may block on the mirror's disk.
    pub fn try_answer(&self, message: &ClientJsonRpcMessage) -> Option<Vec<u8>> {
        let (id, request) = frame::as_tool_call(message)?;
        let result_type = match &*lock(&self.admitted) {
            Some(dialect) if dialect.is_spoken_by(request) => dialect.result_type,
            _ => return None,
        };
        let name = &request.params.name;
        if !tools::can_be_polled_once(name) {
            return None;
        }
        // The message keeps its own arguments, in case it has to go to rmcp after all.
        let arguments = request.params.arguments.clone()?;
        let mut call = ToolCall::new(name, Ok(arguments));
        call.polls_once = true;

        // The call's time limit needs the runtime's timers.
        let _runtime = self.runtime.enter();
        let outcome = self
            .gateway
            .call(&Principal::LocalUser, call)
            .now_or_never()?;
        if outcome.is_err() {
            return None;
        }
        CallReply::new(outcome).into_json(id, result_type).ok()
    }
}
