//! Starts what runs until it is stopped: the server over HTTP for `nvd-mcp serve`, the one over stdio if no command is
//! given, and `nvd-mcp watch`.

use std::{
    io::{self, IsTerminal},
    net::{Ipv4Addr, SocketAddr},
    process::ExitCode,
    sync::Arc,
};

use clap::{Args, error::ErrorKind};
use url::Host;

use super::error::{CommandError, CommandResult};
use crate::{
    feeds::sync::{self, Upkeep},
    host::{config::Setting, progress::Progress, signals},
    http::{self, Guard},
    mcp,
    portfolio::StateAccess,
    scan::Scanner,
    tools::Service,
};

/// Where `serve` listens unless it is told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8787";

const AFTER_HELP: &str = "Example:
  nvd-mcp keys create ci --scopes nvd:read
  nvd-mcp serve --allow-host nvd.example.org";

/// Serve a team over HTTP: MCP at /v1/mcp, and REST at /v1/tools/NAME. It also watches the profiles
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct ServeCommand {
    /// An IP address and port, or a port on loopback. Port 0 takes a free one, which the log names
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS, value_parser = parse_address)]
    listen: SocketAddr,

    /// Ask for no key, and keep no limits or activity. Only on a loopback address
    #[arg(long, conflicts_with = "allow_host")]
    no_auth: bool,

    /// A name that clients reach the server by
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = http::parse_allowed_host)]
    allow_host: Vec<Host>,

    /// A web page's origin that may call the server
    #[arg(long, value_name = "URL", value_delimiter = ',', value_parser = http::parse_allowed_origin)]
    allow_origin: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("give an address and a port, such as 127.0.0.1:8787, or 0.0.0.0:8787 for every interface")]
struct InvalidAddress;

/// Reads the value of `--listen`. No name is looked up, so that what counts as loopback does not
/// depend on DNS.
fn parse_address(typed: &str) -> Result<SocketAddr, InvalidAddress> {
    let address = typed
        .trim()
        .trim_start_matches("http://")
        .trim_end_matches('/')
        .to_ascii_lowercase();
    if let Ok(port) = address.trim_start_matches("localhost:").parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    address.parse().map_err(|_| InvalidAddress)
}

impl ServeCommand {
    /// Refuses `--no-auth` on an address that other machines can reach.
    pub fn validate(&self) -> Result<(), clap::Error> {
        if self.no_auth && !self.listen.ip().is_loopback() {
            let message = format!(
                "--no-auth is only for a loopback address, and others can reach {}. Leave it out \
                 and use `nvd-mcp keys create`, or listen on 127.0.0.1.\n",
                self.listen
            );
            return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
        }
        Ok(())
    }

    /// Serves over HTTP until a signal comes.
    pub async fn run(self, service: Arc<Service>) -> CommandResult {
        let options = http::Options {
            address: self.listen,
            needs_keys: !self.no_auth,
            guard: Guard {
                hosts: self.allow_host,
                origins: self.allow_origin,
            },
        };
        let server = async {
            http::serve(service.clone(), options).await?;
            Ok(())
        };
        run_with_background_sync(
            &service,
            Upkeep::MirrorAndScanData,
            with_watch(&service, server),
        )
        .await
    }
}

/// Watches the profiles until a signal comes.
pub async fn watch(service: Arc<Service>) -> CommandResult {
    if service.config.number(Setting::WatchIntervalMs) == 0 {
        return Err(
            "WATCH_INTERVAL_MS is 0, so nothing would be watched. Raise or unset it.".into(),
        );
    }
    let stop_requested = signals::stop_requested();
    let profiles = service
        .portfolio
        .with_store_blocking(StateAccess::Read, |store| store.profiles());
    let profile_count = profiles.map_err(CommandError::of_tool)?.len();
    if profile_count == 0 {
        tracing::warn!(
            name: "no_profiles",
            "There is no profile to watch yet. Make one with `nvd-mcp profile add`, or check DATA_DIRECTORY."
        );
    }
    tracing::info!(name: "watch_started", profiles = profile_count);
    let until_stopped = async {
        stop_requested.await;
        Ok(())
    };
    run_with_background_sync(
        &service,
        Upkeep::MirrorAndScanData,
        with_watch(&service, until_stopped),
    )
    .await
}

/// Watches the profiles until `work` ends.
async fn with_watch(
    service: &Service,
    work: impl Future<Output = Result<(), CommandError>>,
) -> Result<(), CommandError> {
    tokio::select! {
        outcome = work => outcome,
        () = service.portfolio.watch(Scanner::new(&service.source, Progress::Log)) => Ok(()),
    }
}

/// Serves MCP on stdin and stdout until the client leaves.
pub async fn over_stdio(service: Arc<Service>) -> CommandResult {
    if io::stdin().is_terminal() {
        tracing::warn!(
            name: "waiting_for_client",
            "This is an MCP server, waiting for JSON-RPC on stdin. To ask from a terminal, see \
             nvd-mcp call --help."
        );
    }
    let server = async {
        mcp::serve_stdio(service.clone()).await;
        Ok(())
    };
    run_with_background_sync(&service, Upkeep::Mirror, server).await
}

/// Keeps the mirror fresh until `server` ends, and then gives runs some time to finish.
async fn run_with_background_sync(
    service: &Service,
    upkeep: Upkeep,
    server: impl Future<Output = Result<(), CommandError>>,
) -> CommandResult {
    let background_sync = sync::keep_fresh(
        service.source.mirror.clone(),
        service.source.upstream.clone(),
        upkeep,
    );
    tokio::select! {
        served = server => served?,
        () = background_sync => {}
    }
    // A run that takes longer than this shows as failed.
    let grace = service.config.millis(Setting::HttpShutdownGraceMs);
    let _ = tokio::time::timeout(grace, service.portfolio.wait_for_runs()).await;
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_without_looking_up_a_name() {
        for (typed, expected) in [
            ("9000", Some("127.0.0.1:9000")),
            ("http://LocalHost:9000/", Some("127.0.0.1:9000")),
            ("0.0.0.0:8787", Some("0.0.0.0:8787")),
            ("[::1]:0", Some("[::1]:0")),
            ("nvd.example.org:8787", None),
            ("127.0.0.1", None),
            ("65536", None),
        ] {
            let address = parse_address(typed).ok().map(|address| address.to_string());
            assert_eq!(address.as_deref(), expected, "{typed}");
        }
    }
}
