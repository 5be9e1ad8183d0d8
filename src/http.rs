//! The team server, which offers the tools over HTTP/1.1 as MCP and as REST.
//!
//! A request goes from `connections` to `request`, which applies the `guard` and hands it to the
//! handler of its route.

mod body;
mod bundles;
mod capacity;
mod connections;
mod dependency_track;
mod downloads;
mod guard;
mod mcp;
mod openapi;
mod reply;
mod request;
mod rest;
mod routes;
mod state;
mod uploads;

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use bundles::Bundles;
pub use guard::{Guard, parse_allowed_host, parse_allowed_origin};
pub use routes::{API_ROOT, MCP_PATH};
use state::ServerState;
use tokio::{
    net::TcpListener,
    task::{JoinError, spawn_blocking},
    time::timeout,
};
use tokio_util::task::TaskTracker;
use uploads::Uploads;

use crate::{
    host::{config::Setting, signals},
    team::{
        access::{Access, KeysUnreadable},
        gateway::Gateway,
        metrics::Metrics,
    },
    tools::Service,
};

/// At shutdown, cancelled calls have this long to be answered, and the activity as long again to
/// be written.
const FINAL_WRITE_TIMEOUT: Duration = Duration::from_secs(2);

/// What the flags of `nvd-mcp serve` ask for.
pub struct Options {
    pub address: SocketAddr,
    /// This is false under `--no-auth`.
    pub needs_keys: bool,
    pub guard: Guard,
}

/// Why the team server could not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("Cannot listen on {address}: {cause}. Choose another address with --listen.")]
    Listen {
        address: SocketAddr,
        cause: io::Error,
    },
    #[error(transparent)]
    Metrics(#[from] prometheus::Error),
    #[error(transparent)]
    Keys(#[from] KeysUnreadable),
    #[error(transparent)]
    Panic(#[from] JoinError),
}

/// Serves until a signal comes. Once it has started, it does not fail.
pub async fn serve(service: Arc<Service>, options: Options) -> Result<(), StartError> {
    let stop_requested = signals::stop_requested();
    let cannot_listen = |cause| StartError::Listen {
        address: options.address,
        cause,
    };
    let listener = TcpListener::bind(options.address)
        .await
        .map_err(cannot_listen)?;
    // This differs from the address that was asked for if that had port 0.
    let address = listener.local_addr().map_err(cannot_listen)?;

    let metrics = Arc::new(Metrics::new()?);
    let access = if options.needs_keys {
        let config = service.config.clone();
        spawn_blocking(move || Access::by_key(&config, metrics)).await??
    } else {
        Access::for_anyone(metrics)
    };
    if !address.ip().is_loopback() {
        tracing::warn!(
            name: "plain_http",
            "Keys cross the network unencrypted unless a TLS proxy is in front of this address."
        );
    }
    let server = Arc::new(ServerState {
        bundles: Bundles::new(&service.config),
        gateway: Gateway::new(service),
        access: Arc::new(access),
        guard: options.guard,
        download_links: Arc::default(),
        uploads: Uploads::default(),
    });
    tracing::info!(
        name: "server_started",
        version = env!("CARGO_PKG_VERSION"),
        url = format!("http://{address}{MCP_PATH}"),
        needsKeys = options.needs_keys
    );

    let open_connections = connections::accept_until(listener, &server, stop_requested).await;
    shut_down(&server, &open_connections).await;
    Ok(())
}

/// Gives running calls time to end, cancels those that do not, and writes the last activity.
async fn shut_down(server: &ServerState, open_connections: &TaskTracker) {
    tracing::info!(name: "server_stopping", connections = open_connections.len());
    let grace = server.config().millis(Setting::HttpShutdownGraceMs);
    let _ = timeout(grace, open_connections.wait()).await;
    server.gateway.cancel_calls();
    let _ = timeout(FINAL_WRITE_TIMEOUT, open_connections.wait()).await;
    let _ = timeout(FINAL_WRITE_TIMEOUT, server.access.flush()).await;
}
