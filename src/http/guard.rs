//! Checks `Host` and `Origin` to keep web pages out: those of another origin, and those that point
//! their own name at this server (DNS rebinding).

use std::net::{IpAddr, Ipv6Addr};

use hyper::{
    HeaderMap,
    header::{self, HeaderName, HeaderValue},
    http::uri::Authority,
};
use itertools::Itertools;
use nvd_mcp_arguments::quoted;
use url::{Host, Url};

use crate::model::error::{Code, ToolError};

/// The hosts and origins that are allowed besides the server's own.
pub struct Guard {
    pub hosts: Vec<Host>,
    /// Each origin is spelt as a browser sends it, which is how [`parse_allowed_origin`] returns it.
    pub origins: Vec<String>,
}

/// Why a value of `--allow-host` or `--allow-origin` was refused.
#[derive(Debug, thiserror::Error)]
pub enum AllowListError {
    #[error("give one name, such as nvd.example.org; there are no wildcards")]
    NotOneHost,
    #[error("give one origin, such as https://app.example.org; there are no wildcards")]
    NotOneOrigin,
}

/// Reads a value of `--allow-host`, which is a name, an address or a whole URL.
///
/// The port is dropped, because a proxy may change it.
pub fn parse_allowed_host(typed: &str) -> Result<Host, AllowListError> {
    let typed = typed.trim();
    if typed.contains('*') {
        return Err(AllowListError::NotOneHost);
    }
    if let Ok(address) = typed.parse::<Ipv6Addr>() {
        return Ok(Host::Ipv6(address));
    }
    let url = if typed.contains("://") {
        Url::parse(typed)
    } else {
        Url::parse(&format!("http://{typed}"))
    };
    let url = url.map_err(|_| AllowListError::NotOneHost)?;
    url.host_str()
        .and_then(parse_host)
        .ok_or(AllowListError::NotOneHost)
}

/// Reads a value of `--allow-origin`, and spells it as a browser would in `Origin`.
pub fn parse_allowed_origin(typed: &str) -> Result<String, AllowListError> {
    let url = Url::parse(typed.trim()).map_err(|_| AllowListError::NotOneOrigin)?;
    let origin = url.origin();
    if !origin.is_tuple() || typed.contains('*') {
        return Err(AllowListError::NotOneOrigin);
    }
    Ok(origin.ascii_serialization())
}

impl Guard {
    /// Refuses a request whose `Host` or `Origin` is not allowed. `local_address` is the server's
    /// address that the client connected to.
    ///
    /// For an allowed request from another origin, it returns the `Origin` that CORS must permit.
    pub fn check(
        &self,
        headers: &HeaderMap,
        local_address: IpAddr,
    ) -> Result<Option<HeaderValue>, ToolError> {
        let host = joined_values(headers, header::HOST);
        if !self.allows_host(&host, local_address) {
            return Err(forbidden("Host", &host, "--allow-host"));
        }
        let Some(origin_header) = headers.get(header::ORIGIN) else {
            return Ok(None);
        };
        let origin = joined_values(headers, header::ORIGIN).to_ascii_lowercase();
        if self.origins.contains(&origin) {
            Ok(Some(origin_header.clone()))
        } else if is_same_origin(&origin, &host) {
            Ok(None)
        } else {
            Err(forbidden("Origin", &origin, "--allow-origin"))
        }
    }

    fn allows_host(&self, host_header: &str, local_address: IpAddr) -> bool {
        // An authority may start with a user's name, but a `Host` may not.
        if host_header.contains('@') {
            return false;
        }
        let Ok(authority) = host_header.parse::<Authority>() else {
            return false;
        };
        let Some(host) = parse_host(authority.host()) else {
            return false;
        };
        if self.hosts.contains(&host) {
            return true;
        }
        let address = match host {
            Host::Domain(name) => return name == "localhost",
            Host::Ipv4(address) => IpAddr::from(address),
            Host::Ipv6(address) => address.to_canonical(),
        };
        // A client that is given 0.0.0.0 reaches its own machine.
        address.is_loopback() || address.is_unspecified() || address == local_address.to_canonical()
    }
}

/// Parses a name or an address, and ignores the final dot of a fully qualified name.
fn parse_host(text: &str) -> Option<Host> {
    Host::parse(text.trim_end_matches('.')).ok()
}

fn is_same_origin(origin: &str, host_header: &str) -> bool {
    match origin.split_once("://") {
        Some(("http" | "https", authority)) => authority.eq_ignore_ascii_case(host_header),
        _ => false,
    }
}

/// Joins all of a header's values, so that a repeated header matches nothing that is allowed.
fn joined_values(headers: &HeaderMap, name: HeaderName) -> String {
    headers
        .get_all(name)
        .iter()
        .map(|value| String::from_utf8_lossy(value.as_bytes()))
        .join(", ")
}

fn forbidden(header_name: &str, value: &str, flag: &str) -> ToolError {
    let message = format!(
        "The {header_name} {} is not allowed. If it should be, start the server with {flag}.",
        quoted(value)
    );
    ToolError::new(Code::Forbidden, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq)]
    enum Decision {
        Allowed,
        AllowedWithCors,
        Refused,
    }
    use Decision::*;

    /// Judges a request with these `Host` and `Origin` headers, as if it had come to 192.0.2.1.
    #[track_caller]
    fn check(hosts: &[&'static str], origins: &[&'static str], expected: Decision) {
        let guard = Guard {
            hosts: vec![parse_allowed_host("nvd.example.org").unwrap()],
            origins: vec![parse_allowed_origin("https://app.example.org").unwrap()],
        };
        let mut headers = HeaderMap::new();
        for host in hosts {
            headers.append(header::HOST, HeaderValue::from_static(host));
        }
        for origin in origins {
            headers.append(header::ORIGIN, HeaderValue::from_static(origin));
        }
        let decision = match guard.check(&headers, IpAddr::from([192, 0, 2, 1])) {
            Ok(None) => Allowed,
            Ok(Some(_)) => AllowedWithCors,
            Err(_) => Refused,
        };
        assert_eq!(decision, expected, "{hosts:?} {origins:?}");
    }

    #[test]
    fn the_servers_own_addresses_and_the_listed_names_are_allowed_on_any_port() {
        for host in [
            "localhost",
            "127.0.0.1:8787",
            "[::1]:8787",
            "0.0.0.0:8787",
            "192.0.2.1",
            "[::ffff:192.0.2.1]",
            "NVD.example.org.:443",
        ] {
            check(&[host], &[], Allowed);
        }
    }

    #[test]
    fn any_other_host_is_refused() {
        for host in [
            "",
            "192.0.2.2",
            "localhost.example.org",
            "sub.nvd.example.org",
            "user@localhost",
        ] {
            check(&[host], &[], Refused);
        }
        check(&[], &[], Refused);
        check(&["localhost", "localhost"], &[], Refused);
    }

    #[test]
    fn an_origin_must_be_the_servers_own_or_listed() {
        for (origin, expected) in [
            ("http://localhost:8787", Allowed),
            ("https://APP.example.org", AllowedWithCors),
            ("http://app.example.org", Refused),
            ("https://app.example.org:8443", Refused),
            ("http://localhost:3000", Refused),
            ("null", Refused),
        ] {
            check(&["localhost:8787"], &[origin], expected);
        }
        check(
            &["localhost"],
            &["https://app.example.org", "null"],
            Refused,
        );
    }

    #[test]
    fn flags_are_normalised_and_take_no_wildcards() {
        for (typed, expected) in [
            (
                " https://NVD.example.org.:8443/v1 ",
                Some("nvd.example.org"),
            ),
            ("::1", Some("[::1]")),
            ("*.example.org", None),
            ("", None),
        ] {
            let host = parse_allowed_host(typed).ok().map(|host| host.to_string());
            assert_eq!(host.as_deref(), expected, "{typed}");
        }
        for (typed, expected) in [
            (
                "HTTPS://App.example.org:443/page",
                Some("https://app.example.org"),
            ),
            ("https://*.example.org", None),
            ("app.example.org", None),
            ("file:///page.html", None),
        ] {
            assert_eq!(
                parse_allowed_origin(typed).ok().as_deref(),
                expected,
                "{typed}"
            );
        }
    }
}
