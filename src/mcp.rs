//! The tools as an MCP server.

pub mod batch;
pub mod call_reply;
pub mod frame;
mod guidance;
mod shortcut;
mod stdio;
mod unanswered;
mod watchdog;

use std::{sync::Arc, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest,
        CustomResult, ErrorCode, GetPromptRequestParams, GetPromptResponse, Implementation,
        ListPromptsResult, ListResourceTemplatesResult, ListToolsResult, PaginatedRequestParams,
        ProgressNotificationParam, ProtocolVersion, ReadResourceRequestParams,
        ReadResourceResponse, ServerCapabilities, ServerConfig, ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
};
use serde_json::{Map, Value};
use shortcut::Shortcut;
use stdio::Stdio;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{
    host::signals,
    model::{
        catalog::{Effect, Tool},
        error::ToolError,
    },
    team::access::Visitor,
    tools::{Caller, Payload, Service},
};

/// The Node server's, which clients may have stored.
const SERVER_NAME: &str = "nist-nvd-mcp-server";
/// After a signal, calls have this long to end by themselves, and as long again to be written.
const GRACE: Duration = Duration::from_secs(1);
const PROGRESS_BACKLOG: usize = 8;

type Context = RequestContext<RoleServer>;

#[derive(Clone)]
pub struct Server {
    service: Arc<Service>,
    shutting_down: CancellationToken,
    transport: Transport,
}

#[derive(Clone)]
enum Transport {
    Stdio(Arc<Shortcut>),
    /// With who sent the request.
    Http(Visitor),
}

/// Serves until stdin ends and every call is answered, stdout closes, or a signal comes.
pub async fn serve_stdio(service: Arc<Service>) {
    let shortcut = Arc::new(Shortcut::new(service.clone()));
    let server = Server {
        service,
        shutting_down: CancellationToken::new(),
        transport: Transport::Stdio(shortcut.clone()),
    };
    let stop_requested = signals::stop_requested();
    let stdio = Stdio::start(shortcut);
    let session = async {
        loop {
            match server.clone().serve(stdio.clone()).await {
                Ok(running) => break drop(running.waiting().await),
                Err(
                    ServerInitializeError::ConnectionClosed(_)
                    | ServerInitializeError::TransportError { .. },
                ) => break,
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
    tracing::info!(name: "server_started", version = env!("CARGO_PKG_VERSION"));
    tokio::select! {
        () = session => {}
        () = stopped => {}
        () = stdio.broken() => {}
    }
}

impl Server {
    pub fn for_request(
        service: Arc<Service>,
        shutting_down: CancellationToken,
        visitor: Visitor,
    ) -> Self {
        Self {
            service,
            shutting_down,
            transport: Transport::Http(visitor),
        }
    }

    fn allows(&self, tool: &Tool) -> bool {
        if let Transport::Http(visitor) = &self.transport {
            visitor.has(tool.scope)
        } else {
            true
        }
    }

    fn offers(&self, tool: &str) -> bool {
        self.service.tool(tool).is_ok_and(|tool| self.allows(tool))
    }

    async fn call(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        context: &Context,
    ) -> Result<Payload, ToolError> {
        let cancelled = |why| Err(ToolError::cancelled(why));
        tokio::select! {
            biased;
            outcome = self.call_to_the_end(name, arguments, context) => outcome,
            () = context.ct.cancelled() => cancelled("the client asked for that"),
            () = self.shutting_down.cancelled() => cancelled("the server is shutting down"),
        }
    }

    async fn call_to_the_end(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        context: &Context,
    ) -> Result<Payload, ToolError> {
        match &self.transport {
            // No progress, which would turn the answer into a stream.
            Transport::Http(visitor) => {
                return visitor.call(&self.service, name, Ok(arguments)).await;
            }
            Transport::Stdio(shortcut) => shortcut.admit_calls_like(context),
        }
        let tool = self.service.tool(name)?;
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
                    .notify_progress(
                        ProgressNotificationParam::new(token.clone(), count).with_message(message),
                    )
                    .await;
            }
        };
        tokio::join!(
            self.service.call(
                tool,
                arguments,
                Caller {
                    progress: Some(sender),
                    ..Caller::default()
                }
            ),
            report
        )
        .0
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_prompts()
                .enable_resources()
                .enable_tools()
                .build(),
        )
        .with_instructions(crate::tools::guidance::instructions(|tool| {
            self.offers(tool)
        }))
        .with_server_info(Implementation::new(SERVER_NAME, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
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
            let listed =
                rmcp::model::Tool::new(tool.name, tool.description, schema(tool.input_schema)?);
            Ok(listed
                .with_title(tool.title)
                .with_raw_output_schema(schema(tool.output_schema)?)
                .with_annotations(annotations))
        };
        self.service
            .listed()
            .await
            .filter(|tool| self.allows(tool))
            .map(listing)
            .collect::<Result<_, _>>()
            .map(ListToolsResult::with_all_items)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = match self
            .call(
                &request.name,
                request.arguments.unwrap_or_default(),
                &context,
            )
            .await
        {
            Ok(Payload { value, text }) => {
                let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
                result.structured_content = Some(value);
                result
            }
            Err(error) if call_reply::is_refusal(&error) => {
                return Err(ErrorData::invalid_params(error.message, None));
            }
            // No structured content: clients would check it against the output schema.
            Err(error) => {
                CallToolResult::error(vec![ContentBlock::text(error.to_json().to_string())])
            }
        };
        Ok(result.into())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(self.listed_prompts()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        self.prompt(&request.name, request.arguments.unwrap_or_default())
            .map(Into::into)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::with_all_items(
            self.listed_templates(),
        ))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        self.resource(&request.uri, &context).await.map(Into::into)
    }

    /// rmcp also sends a known method here when its parameters do not parse.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: Context,
    ) -> Result<CustomResult, ErrorData> {
        let method = nvd_mcp_arguments::quoted(&request.method);
        let is_newest = context
            .protocol_version()
            .is_some_and(|version| version == ProtocolVersion::V_2026_07_28);
        Err(match request.method.as_str() {
            "initialize" | "ping" if is_newest => ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                format!("Protocol 2026-07-28 has no {method}. Use server/discover."),
                None,
            ),
            "initialize"
            | "ping"
            | "server/discover"
            | "tools/list"
            | "tools/call"
            | "prompts/list"
            | "prompts/get"
            | "resources/list"
            | "resources/templates/list"
            | "resources/read" => {
                ErrorData::invalid_params(format!("The params of {method} are not valid."), None)
            }
            _ => ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                format!("Unknown method {method}. This server has tools, prompts and resources."),
                None,
            ),
        })
    }
}
