//! HTTP clients, with the rules for proxies, certificates and redirects that all of them follow.

use std::time::Duration;

use reqwest::{Certificate, Client, ClientBuilder, redirect};

use crate::host::config::BaseUrl;

const MAX_BACK_OFF: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A client for requests under `url`. This blocks while it loads the CA certificates.
pub fn client(
    url: &BaseUrl,
    adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
) -> Result<Client, String> {
    let mut builder = Client::builder()
        .user_agent(concat!("nvd-mcp/", env!("CARGO_PKG_VERSION")))
        // reqwest would carry the API key along to another host.
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    if url.is_loopback {
        builder = builder.no_proxy();
    }
    builder = if url.is_https {
        builder.tls_certs_merge(extra_authorities())
    } else {
        builder.tls_certs_only([])
    };
    adjust(builder).build().map_err(|error| {
        format!(
            "HTTPS could not be set up ({}). Install the system's CA certificates, or name a file of them in \
             SSL_CERT_FILE.",
            root_cause(error)
        )
    })
}

pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
        error.source()
    });
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// Users of the Node server have the first variable set. On Linux the TLS library reads the second
/// itself, but not on macOS or Windows.
fn extra_authorities() -> Vec<Certificate> {
    let variables = ["NODE_EXTRA_CA_CERTS"]
        .into_iter()
        .chain((!cfg!(target_os = "linux")).then_some("SSL_CERT_FILE"));
    let load = |variable| {
        let path = std::env::var_os(variable).filter(|path| !path.is_empty())?;
        let bundle = std::fs::read(path)
            .ok()
            .and_then(|pem| Certificate::from_pem_bundle(&pem).ok())
            .filter(|found| !found.is_empty());
        if bundle.is_none() {
            tracing::warn!(name: "ca_file_ignored", "{variable} does not name a readable file of PEM certificates.");
        }
        bundle
    };
    variables.filter_map(load).flatten().collect()
}

/// `jitter` is from 0 to 1.
pub fn back_off(base: Duration, earlier_retries: u64, jitter: f64) -> Duration {
    base.mul_f64(2f64.powi(earlier_retries as i32) + jitter)
        .min(MAX_BACK_OFF)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_back_off_doubles_adds_up_to_one_base_and_stops_at_30_s() {
        let waits = [(0, 0.0), (1, 0.0), (3, 0.0), (3, 1.0), (20, 0.5)]
            .map(|(retries, jitter)| back_off(Duration::from_secs(1), retries, jitter).as_secs());
        assert_eq!(waits, [1, 2, 8, 9, 30]);
    }
}
