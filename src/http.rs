//! The team server: MCP and REST over HTTP/1.1.

mod connections;
mod downloads;
mod guard;
mod mcp;
mod openapi;
mod places;
mod reply;
mod rest;
mod routes;

use std::{net::SocketAddr, sync::Arc, time::Duration};

pub use guard::{Guard, host_name, origin};
use serde_json::{Map, Value};
use tokio::{net::TcpListener, task::spawn_blocking, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    host::{config::Setting, signals},
    model::error::{Code, ToolError},
    team::{
        access::{Access, Visitor},
        metrics::Metrics,
    },
    tools::{Payload, Service},
};

pub const MCP_PATH: &str = "/v1/mcp";
/// For cancelled calls to be answered, and again for the activity to be written.
const LAST_WORDS: Duration = Duration::from_secs(2);
const MAX_KEY_CHECK: Duration = Duration::from_secs(5);

pub struct Options {
    pub address: SocketAddr,
    pub needs_keys: bool,
    pub guard: Guard,
}

/// What all requests share.
struct Site {
    service: Arc<Service>,
    access: Arc<Access>,
    guard: Guard,
    loans: Arc<downloads::Loans>,
    /// Cancelled when the calls that are still running have had their time.
    shutting_down: CancellationToken,
}

impl Site {
    /// A key that cannot be checked is refused, as it may have been revoked.
    async fn checking_key<T>(
        &self,
        check: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, ToolError> {
        let patience = MAX_KEY_CHECK.min(self.service.config.millis(Setting::McpToolTimeoutMs) / 2);
        timeout(patience, check).await.unwrap_or_else(|_| {
            let message = "The state file's disk did not respond in time, so the key could not be checked and \
                nothing was done. Try again; if it lasts, check the disk under the server's DATA_DIRECTORY.";
            Err(ToolError::new(Code::ServerUnavailable, message))
        })
    }

    async fn call(
        &self,
        visitor: &Visitor,
        tool: &str,
        arguments: Result<Map<String, Value>, ToolError>,
    ) -> Result<Payload, ToolError> {
        tokio::select! {
            biased;
            outcome = visitor.call(&self.service, tool, arguments) => outcome,
            () = self.shutting_down.cancelled() => Err(ToolError::cancelled("the server is shutting down")),
        }
    }
}

/// Serves until a signal comes. Fails only at the start.
pub async fn serve(
    service: Arc<Service>,
    Options {
        address,
        needs_keys,
        guard,
    }: Options,
) -> Result<(), String> {
    let stop_requested = signals::stop_requested();
    let cannot_listen = |error| {
        format!("Cannot listen on {address}: {error}. Choose another address with --listen.")
    };
    let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
    let address = listener.local_addr().map_err(cannot_listen)?;
    let (config, metrics) = (
        service.config.clone(),
        Arc::new(Metrics::new().map_err(|error| error.to_string())?),
    );
    let access = match needs_keys {
        true => spawn_blocking(move || Access::by_key(&config, metrics))
            .await
            .map_err(|error| error.to_string())??,
        false => Access::for_anyone(metrics),
    };
    if !address.ip().is_loopback() {
        tracing::warn!(name: "plain_http", "Keys cross the network unencrypted unless a TLS proxy is in front of this address.");
    }
    let site = Arc::new(Site {
        service,
        access: Arc::new(access),
        guard,
        loans: Arc::default(),
        shutting_down: CancellationToken::new(),
    });
    let url = format!("http://{address}{MCP_PATH}");
    tracing::info!(name: "server_started", version = env!("CARGO_PKG_VERSION"), url = url, needsKeys = needs_keys);

    let open = connections::accept_until(listener, &site, stop_requested).await;
    tracing::info!(name: "server_stopping", connections = open.len());
    let _ = timeout(
        site.service.config.millis(Setting::HttpShutdownGraceMs),
        open.wait(),
    )
    .await;
    site.shutting_down.cancel();
    let _ = timeout(LAST_WORDS, open.wait()).await;
    let _ = timeout(LAST_WORDS, site.access.flush()).await;
    Ok(())
}
