//! Keeps web pages out: those of another origin, and those that point their own name at this server.

use std::net::IpAddr;

use hyper::{
    HeaderMap,
    header::{self, HeaderValue},
    http::uri::Authority,
};
use nvd_mcp_arguments::quoted;
use url::{Host, Url};

use crate::model::error::{Code, ToolError};

pub struct Guard {
    pub hosts: Vec<Host>,
    /// As a browser writes them.
    pub origins: Vec<String>,
}

/// From a name, an address or a whole URL. The port does not count, as a proxy may change it.
pub fn host_name(typed: &str) -> Result<Host, &'static str> {
    let typed = typed.trim();
    let url = match typed.parse::<std::net::Ipv6Addr>() {
        Ok(address) => return Ok(Host::Ipv6(address)),
        Err(_) if typed.contains("://") => Url::parse(typed),
        Err(_) => Url::parse(&format!("http://{typed}")),
    };
    let host = url
        .ok()
        .and_then(|url| Host::parse(url.host_str()?.trim_end_matches('.')).ok());
    host.filter(|_| !typed.contains('*'))
        .ok_or("give one name, such as nvd.example.org; there are no wildcards")
}

pub fn origin(typed: &str) -> Result<String, &'static str> {
    let origin = Url::parse(typed.trim())
        .ok()
        .map(|url| url.origin())
        .filter(|origin| origin.is_tuple() && !typed.contains('*'));
    origin
        .map(|origin| origin.ascii_serialization())
        .ok_or("give one origin, such as https://app.example.org; there are no wildcards")
}

impl Guard {
    /// `local` is the address that the client reached. Gives the `Origin` that CORS should allow, if any.
    pub fn check(
        &self,
        headers: &HeaderMap,
        local: IpAddr,
    ) -> Result<Option<HeaderValue>, ToolError> {
        let text = |name| {
            let values: Vec<_> = headers
                .get_all(name)
                .iter()
                .map(|value| String::from_utf8_lossy(value.as_bytes()))
                .collect();
            values.join(", ")
        };
        let refuse = |name: &str, value: &str, flag: &str| {
            let message = format!(
                "The {name} {} is not allowed. If it should be, start the server with {flag}.",
                quoted(value)
            );
            Err(ToolError::new(Code::Forbidden, message))
        };
        let host = text(header::HOST);
        if !self.is_own(&host, local) {
            return refuse("Host", &host, "--allow-host");
        }
        let Some(sent) = headers.get(header::ORIGIN) else {
            return Ok(None);
        };
        let origin = text(header::ORIGIN).to_ascii_lowercase();
        match origin.split_once("://") {
            _ if self.origins.contains(&origin) => Ok(Some(sent.clone())),
            Some(("http" | "https", authority)) if authority.eq_ignore_ascii_case(&host) => {
                Ok(None)
            }
            _ => refuse("Origin", &origin, "--allow-origin"),
        }
    }

    fn is_own(&self, sent: &str, local: IpAddr) -> bool {
        let authority = sent
            .parse::<Authority>()
            .ok()
            .filter(|_| !sent.contains('@'));
        let Some(Ok(host)) =
            authority.map(|authority| Host::parse(authority.host().trim_end_matches('.')))
        else {
            return false;
        };
        // A client that is given 0.0.0.0 reaches its own machine.
        let is_here = |address: IpAddr| {
            address.is_loopback() || address.is_unspecified() || address == local.to_canonical()
        };
        self.hosts.contains(&host)
            || match host {
                Host::Domain(name) => name == "localhost",
                Host::Ipv4(address) => is_here(address.into()),
                Host::Ipv6(address) => is_here(address.to_canonical()),
            }
    }
}
