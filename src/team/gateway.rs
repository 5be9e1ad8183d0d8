//! The one path that every client's tool call takes, over stdio, MCP on HTTP and REST alike.

mod call_record;

use std::{pin::pin, sync::Arc};

use call_record::CallRecord;
use serde_json::{Map, Value};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{
    model::{
        catalog::{Effect, Tool},
        error::ToolError,
    },
    source::ProgressUpdate,
    team::{access::RemoteClient, keys::INVENTORIES_SCOPE},
    tools::{Caller, Payload, Service},
};

/// Something that the team server offers beside the tools.
pub struct Operation {
    /// Its name in the activity and the metrics.
    pub name: &'static str,
    pub scope: &'static str,
    effect: Effect,
}

impl Operation {
    /// The mirror holds the same public data that the tools of its scope answer from.
    pub const SEND_MIRROR: Self = Self {
        name: "mirror",
        scope: "nvd:read",
        effect: Effect::Read,
    };
    pub const PUSH: Self = Self {
        name: "push",
        scope: INVENTORIES_SCOPE,
        effect: Effect::Write,
    };
}

/// The transports' way to the tools. Clones share the service and shut down together.
#[derive(Clone)]
pub struct Gateway {
    service: Arc<Service>,
    shutting_down: CancellationToken,
}

/// Whose rights a call is made with.
#[derive(Clone)]
pub enum Principal {
    /// The user who started the process, who has every scope, no limits and no recorded activity.
    LocalUser,
    /// A client of the team server.
    Remote(RemoteClient),
}

/// A call as a client sent it, before any check.
pub struct ToolCall<'a> {
    pub name: &'a str,
    /// The arguments, or the error if the transport could not read them. Such a call is still
    /// authorized, charged and recorded before it fails.
    pub arguments: Result<Map<String, Value>, ToolError>,
    /// See [`Caller::progress`].
    pub progress: Option<mpsc::Sender<ProgressUpdate>>,
    /// See [`Caller::polls_once`].
    pub polls_once: bool,
}

impl<'a> ToolCall<'a> {
    /// Makes a call that is awaited to its end and reports no progress.
    pub fn new(name: &'a str, arguments: Result<Map<String, Value>, ToolError>) -> Self {
        Self {
            name,
            arguments,
            progress: None,
            polls_once: false,
        }
    }
}

impl Principal {
    /// Returns whether this principal has the scope that the tool needs.
    pub fn may_use(&self, tool: &Tool) -> bool {
        match self {
            Self::LocalUser => true,
            Self::Remote(client) => client.has_scope(tool.scope),
        }
    }
}

impl Gateway {
    pub fn new(service: Arc<Service>) -> Self {
        Self {
            service,
            shutting_down: CancellationToken::new(),
        }
    }

    pub fn service(&self) -> &Service {
        &self.service
    }

    /// Ends with an error every call that is waiting for something, now or later.
    pub fn cancel_calls(&self) {
        self.shutting_down.cancel();
    }

    /// Runs `work` as one call of the client's key, if that may have the operation. `arguments` are for
    /// the key's activity.
    pub async fn operate<T>(
        &self,
        client: &RemoteClient,
        operation: &Operation,
        arguments: Map<String, Value>,
        work: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, ToolError> {
        let mut record = CallRecord::begin(client, &ToolCall::new(operation.name, Ok(arguments)));
        let outcome = match record.authorize(operation.name, operation.scope, operation.effect) {
            Ok(()) => work.await,
            Err(error) => Err(error),
        };
        record.failure = outcome.as_ref().err().map(|error| error.code);
        outcome
    }

    /// Answers a call: finds the tool among the chosen toolsets, applies the key's scopes and
    /// daily limits, checks the arguments and runs the handler.
    ///
    /// A remote client's call is counted in the metrics and in its key's activity however it ends,
    /// even if this future is dropped.
    pub async fn call(
        &self,
        principal: &Principal,
        call: ToolCall<'_>,
    ) -> Result<Payload, ToolError> {
        let mut record = match principal {
            Principal::LocalUser => None,
            Principal::Remote(client) => Some(CallRecord::begin(client, &call)),
        };

        let outcome = {
            // Pinned in place, because a handler's future is large and `select!` would move it.
            let work = pin!(async {
                let tool = self.service.tool(call.name)?;
                let mut caller = match &mut record {
                    None => Caller::default(),
                    Some(record) => {
                        record.authorize(tool.name, tool.scope, tool.effect)?;
                        record.client.as_caller()
                    }
                };
                caller.progress = call.progress;
                caller.polls_once = call.polls_once;
                self.service.call(tool, call.arguments?, caller).await
            });
            tokio::select! {
                biased;
                outcome = work => outcome,
                () = self.shutting_down.cancelled() => {
                    Err(ToolError::cancelled("the server is shutting down"))
                }
            }
        };

        if let Some(record) = &mut record {
            record.failure = outcome.as_ref().err().map(|error| error.code);
        }
        outcome
    }
}
