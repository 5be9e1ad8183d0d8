//! Sets up the HTTP client for every outgoing request: to a server, to a model and to GitHub.

use std::error::Error;

use reqwest::{Client, redirect};
use url::Url;

/// The innermost cause of a failed request. It leaves out the URL, which may hold a key.
#[derive(Debug, thiserror::Error)]
#[error("{}", innermost_cause(.0))]
pub struct NetworkError(reqwest::Error);

impl From<reqwest::Error> for NetworkError {
    fn from(error: reqwest::Error) -> Self {
        Self(error.without_url())
    }
}

fn innermost_cause(error: &reqwest::Error) -> &dyn Error {
    let mut innermost: &dyn Error = error;
    while let Some(cause) = innermost.source() {
        innermost = cause;
    }
    innermost
}

/// The client could not be built.
#[derive(Debug, thiserror::Error)]
#[error("HTTPS cannot be set up ({0}). Install the system's CA certificates.")]
pub struct TlsSetupError(NetworkError);

/// Builds a client for requests to `url`.
///
/// The client follows no redirect, which would carry a key to another host.
pub fn for_url(url: &Url) -> Result<Client, TlsSetupError> {
    let mut builder = Client::builder()
        .redirect(redirect::Policy::none())
        .user_agent(concat!("mcp-verify/", env!("CARGO_PKG_VERSION")));
    if url.host_str().is_some_and(is_loopback) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // Plain HTTP must work on a system that has no CA certificates.
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| TlsSetupError(error.into()))
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host == "[::1]" || host.starts_with("127.")
}
