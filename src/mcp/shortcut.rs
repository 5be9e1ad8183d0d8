//! Answers a lookup on the thread that read it, if nothing has to be waited for. Two switches of
//! thread and rmcp's dispatch would take longer than the lookup.
//!
//! rmcp stays the judge of the protocol: a call goes this way only after rmcp has let one through
//! with the same protocol fields, and any failure is left to the usual way.

use std::sync::{Arc, Mutex};

use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, ProtocolVersion};
use serde_json::{Map, Value};
use tokio::runtime::Handle;

use super::{Context, call_reply, frame::protocol_fields};
use crate::{host::locks::lock, tools::Service};

pub struct Shortcut {
    service: Arc<Service>,
    runtime: Handle,
    admitted: Mutex<Option<Dialect>>,
}

struct Dialect {
    fields: Map<String, Value>,
    has_result_type: bool,
}

impl Shortcut {
    pub fn new(service: Arc<Service>) -> Self {
        Self {
            service,
            runtime: Handle::current(),
            admitted: Mutex::default(),
        }
    }

    pub fn admit_calls_like(&self, context: &Context) {
        let fields = protocol_fields(&context.meta)
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        let has_result_type = context.protocol_version() == Some(ProtocolVersion::V_2026_07_28);
        *lock(&self.admitted) = Some(Dialect {
            fields,
            has_result_type,
        });
    }

    /// The reply's JSON. This may block on the mirror.
    pub fn answer(&self, message: &ClientJsonRpcMessage) -> Option<Vec<u8>> {
        let JsonRpcMessage::Request(request) = message else {
            return None;
        };
        let ClientRequest::CallToolRequest(call) = &request.request else {
            return None;
        };
        let fields = || call.extensions.get().into_iter().flat_map(protocol_fields);
        let is_alike = |known: &Map<_, _>| {
            fields().count() == known.len()
                && fields().all(|(key, value)| known.get(key) == Some(value))
        };
        let has_result_type = lock(&self.admitted)
            .as_ref()
            .filter(|dialect| is_alike(&dialect.fields))?
            .has_result_type;
        let _timers = self.runtime.enter();
        let text = self
            .service
            .call_at_once(&call.params.name, call.params.arguments.as_ref()?)?
            .text;
        call_reply::write(&request.id, Ok(text), has_result_type).ok()
    }
}
