//! The tools as an MCP server.

pub mod frame;
mod stdio;

use std::{sync::Arc, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest, CustomResult, ErrorCode,
        Implementation, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
        ServerConfig, ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
};
use serde_json::json;
use stdio::Stdio;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{
    error::{Code, ToolError},
    log::{Level, log},
    signals,
    tools::{Payload, Service, TOOLS, Tool},
};

/// The Node server's, which clients may have stored.
const SERVER_NAME: &str = "nist-nvd-mcp-server";
/// After a signal, calls have this long to end by themselves, and as long again to be written.
const GRACE: Duration = Duration::from_secs(1);
const PROGRESS_BACKLOG: usize = 8;

#[derive(Clone)]
struct Server {
    service: Arc<Service>,
    shutting_down: CancellationToken,
}

/// Serves until stdin ends and every call is answered, stdout closes, or a signal comes.
pub async fn serve_stdio(service: Service) {
    let server = Server { service: Arc::new(service), shutting_down: CancellationToken::new() };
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
        tool: &'static Tool,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<Payload, ToolError> {
        let arguments = request.arguments.unwrap_or_default();
        let Some(token) = context.meta.get_progress_token() else {
            return self.service.call(tool, arguments, None).await;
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
        tokio::join!(self.service.call(tool, arguments, Some(sender)), report).0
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
            let annotations =
                ToolAnnotations::new().read_only(true).destructive(false).idempotent(true).open_world(true);
            let listed = rmcp::model::Tool::new(tool.name, tool.description, schema(tool.input_schema)?);
            Ok(listed
                .with_title(tool.title)
                .with_raw_output_schema(schema(tool.output_schema)?)
                .with_annotations(annotations))
        };
        TOOLS
            .iter()
            .filter(|tool| self.service.offers(tool))
            .map(listing)
            .collect::<Result<_, _>>()
            .map(ListToolsResult::with_all_items)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = Tool::named(&request.name)
            .and_then(|tool| self.service.admit(tool).map(|()| tool))
            .map_err(|message| ErrorData::invalid_params(message, None))?;
        let cancelled = |why| {
            Err(ToolError::new(
                Code::RequestCancelled,
                format!("The call was cancelled because {why}. Send it again for an answer."),
            ))
        };
        let outcome = tokio::select! {
            biased;
            outcome = self.call(tool, request, &context) => outcome,
            () = context.ct.cancelled() => cancelled("the client asked for that"),
            () = self.shutting_down.cancelled() => cancelled("the server is shutting down"),
        };
        let result = match outcome {
            Ok(Payload { value, text }) => {
                let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
                result.structured_content = Some(value);
                result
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
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        let method = nvd_mcp_arguments::quoted(&request.method);
        Err(match request.method.as_str() {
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
