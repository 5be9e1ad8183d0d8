//! The flags of `nvd-mcp serve`.

use std::net::{Ipv4Addr, SocketAddr};

use clap::{Arg, ArgAction, ArgMatches, Command, error::ErrorKind};

use super::switch;
use crate::http::{self, Guard, Options};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8787";

pub fn command() -> Command {
    let list = |name: &'static str| {
        Arg::new(name)
            .long(name)
            .action(ArgAction::Append)
            .value_delimiter(',')
    };
    Command::new("serve")
        .about("Serve a team over HTTP: MCP at /v1/mcp, and REST at /v1/tools/NAME")
        .after_help(
            "Example:\n  nvd-mcp keys create ci --scopes nvd:read\n  nvd-mcp serve --allow-host nvd.example.org",
        )
        .arg(
            Arg::new("listen")
                .long("listen")
                .value_name("ADDR")
                .default_value(DEFAULT_ADDRESS)
                .value_parser(address)
                .help("An IP address and port, or a port on loopback. Port 0 takes a free one, which the log names"),
        )
        .arg(
            switch("no-auth", "Ask for no key, and keep no limits or activity. Only on a loopback address")
                .conflicts_with("allow-host"),
        )
        .arg(
            list("allow-host")
                .value_name("NAME")
                .value_parser(http::host_name)
                .help("A name that clients reach the server by"),
        )
        .arg(
            list("allow-origin")
                .value_name("URL")
                .value_parser(http::origin)
                .help("A web page's origin that may call the server"),
        )
}

/// No name is looked up, so that what counts as loopback does not depend on DNS.
fn address(typed: &str) -> Result<SocketAddr, &'static str> {
    let typed = typed
        .trim()
        .trim_start_matches("http://")
        .trim_end_matches('/')
        .to_ascii_lowercase();
    let on_loopback = typed
        .trim_start_matches("localhost:")
        .parse()
        .map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback
        .or(typed.parse())
        .map_err(|_| "give an address and a port, such as 127.0.0.1:8787, or 0.0.0.0:8787 for every interface")
}

pub fn options(given: &ArgMatches) -> Result<Options, clap::Error> {
    let address = *given
        .get_one::<SocketAddr>("listen")
        .ok_or(clap::Error::new(ErrorKind::MissingRequiredArgument))?;
    let needs_keys = !given.get_flag("no-auth");
    if !needs_keys && !address.ip().is_loopback() {
        let problem = format!(
            "--no-auth is only for a loopback address, and others can reach {address}. Leave it out and use \
             `nvd-mcp keys create`, or listen on 127.0.0.1.\n"
        );
        return Err(clap::Error::raw(ErrorKind::ArgumentConflict, problem));
    }
    let guard = Guard {
        hosts: given
            .get_many("allow-host")
            .into_iter()
            .flatten()
            .cloned()
            .collect(),
        origins: given
            .get_many("allow-origin")
            .into_iter()
            .flatten()
            .cloned()
            .collect(),
    };
    Ok(Options {
        address,
        needs_keys,
        guard,
    })
}
