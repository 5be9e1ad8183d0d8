//! The tools as an MCP server.

pub mod frame;
mod stdio;

use std::{sync::Arc, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest, CustomResult, ErrorCode,
        Implementation, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion,
        ServerCapabilities, ServerConfig, ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
};
use serde_json::json;
use stdio::Stdio;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{
    access::Visitor,
    error::{Code, ToolError},
    log::{Level, log},
    signals,
    tools::{Caller, Effect, Payload, Service, Tool},
};

/// The Node server's, which clients may have stored.
const SERVER_NAME: &str = "nist-nvd-mcp-server";
/// After a signal, calls have this long to end by themselves, and as long again to be written.
const GRACE: Duration = Duration::from_secs(1);
const PROGRESS_BACKLOG: usize = 8;

#[derive(Clone)]
pub struct Server {
    pub service: Arc<Service>,
    pub shutting_down: CancellationToken,
    /// Who sent the request, over HTTP.
    pub visitor: Option<Visitor>,
}

/// Serves until stdin ends and every call is answered, stdout closes, or a signal comes.
pub async fn serve_stdio(service: Arc<Service>) {
    let server = Server { service, shutting_down: CancellationToken::new(), visitor: None };
    let stop_requested = signals::stop_requested();
    let stdio = Stdio::start();
    let session = async {
        loop {
            match server.clone().serve(stdio.clone()).await {
                Ok(running) => break drop(running.waiting().await),
                Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::TransportError { .. }) => break,
                // rmcp has answered the failed handshake, and the client may try another.
                Err(_) => {}
            }
        }
        stdio.written().await;
    };
    let stopped = async {
        stop_requested.await;
        stdio.stop_reading();
        tokio::time::sleep(GRACE).await;
        server.shutting_down.cancel();
        tokio::time::sleep(GRACE).await;
    };
    log(Level::Info, "server_started", json!({"version": env!("CARGO_PKG_VERSION")}));
    tokio::select! {
        () = session => {}
        () = stopped => {}
        () = stdio.broken() => {}
    }
}

impl Server {
    async fn call(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<Payload, ToolError> {
        let arguments = request.arguments.unwrap_or_default();
        if let Some(visitor) = &self.visitor {
            // No progress, which would turn the answer into a stream.
            return visitor.call(&self.service, &request.name, Ok(arguments)).await;
        }
        let tool = self.service.tool(&request.name)?;
        let Some(token) = context.meta.get_progress_token() else {
            return self.service.call(tool, arguments, Caller::default()).await;
        };
        let (sender, mut messages) = mpsc::channel(PROGRESS_BACKLOG);
        let report = async {
            let mut count = 0.0;
            while let Some(message) = messages.recv().await {
                count += 1.0;
                let _ = context
                    .peer
                    .notify_progress(ProgressNotificationParam::new(token.clone(), count).with_message(message))
                    .await;
            }
        };
        tokio::join!(self.service.call(tool, arguments, Caller { progress: Some(sender), ..Caller::default() }), report)
            .0
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(SERVER_NAME, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let listing = |tool: &Tool| {
            let schema = |json| {
                serde_json::from_str(json)
                    .map(Arc::new)
                    .map_err(|error| ErrorData::internal_error(error.to_string(), None))
            };
            let annotations = ToolAnnotations::new()
                .read_only(tool.effect == Effect::Read)
                .destructive(false)
                .idempotent(tool.effect != Effect::Run)
                .open_world(true);
            let listed = rmcp::model::Tool::new(tool.name, tool.description, schema(tool.input_schema)?);
            Ok(listed
                .with_title(tool.title)
                .with_raw_output_schema(schema(tool.output_schema)?)
                .with_annotations(annotations))
        };
        self.service
            .listed()
            .await
            .filter(|tool| self.visitor.as_ref().is_none_or(|visitor| visitor.has(tool.scope)))
            .map(listing)
            .collect::<Result<_, _>>()
            .map(ListToolsResult::with_all_items)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let cancelled = |why| Err(ToolError::cancelled(why));
        let outcome = tokio::select! {
            biased;
            outcome = self.call(request, &context) => outcome,
            () = context.ct.cancelled() => cancelled("the client asked for that"),
            () = self.shutting_down.cancelled() => cancelled("the server is shutting down"),
        };
        let result = match outcome {
            Ok(Payload { value, text }) => {
                let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
                result.structured_content = Some(value);
                result
            }
            Err(error) if matches!(error.code, Code::UnknownTool | Code::MissingScope) => {
                return Err(ErrorData::invalid_params(error.message, None));
            }
            // No structured content: clients would check it against the output schema.
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_json().to_string())]),
        };
        Ok(result.into())
    }

    /// rmcp also sends a known method here when its parameters do not parse.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        let method = nvd_mcp_arguments::quoted(&request.method);
        let is_newest = context.protocol_version().is_some_and(|version| version == ProtocolVersion::V_2026_07_28);
        Err(match request.method.as_str() {
            "initialize" | "ping" if is_newest => ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                format!("Protocol 2026-07-28 has no {method}. Use server/discover."),
                None,
            ),
            "initialize" | "ping" | "server/discover" | "tools/list" | "tools/call" => {
                ErrorData::invalid_params(format!("The params of {method} are not valid."), None)
            }
            _ => ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                format!("Unknown method {method}. This server has tools only."),
                None,
            ),
        })
    }
}
