//! Builds HTTP clients that all follow the same rules for proxies, certificates and redirects.

use std::{error::Error, time::Duration};

use reqwest::{Certificate, Client, ClientBuilder, redirect};

use crate::host::config::BaseUrl;

pub const USER_AGENT: &str = concat!("nvd-mcp/", env!("CARGO_PKG_VERSION"));
const MAX_BACK_OFF: Duration = Duration::from_secs(30);
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The variables that may name a file of further CA certificates. Users of the Node server have the
/// first one set. On Linux the TLS library reads the second itself, but not on macOS or Windows.
const CA_FILE_VARIABLES: &[&str] = if cfg!(target_os = "linux") {
    &["NODE_EXTRA_CA_CERTS"]
} else {
    &["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"]
};

/// An HTTP client could not be built, which happens on a system without CA certificates.
#[derive(Debug, thiserror::Error)]
#[error(
    "HTTPS could not be set up ({cause}). Install the system's CA certificates, or name a file of \
     them in SSL_CERT_FILE."
)]
pub struct TlsSetupError {
    cause: String,
}

/// Builds a client for requests under `url`, to which `adjust` adds the caller's own options. This
/// blocks while it loads the CA certificates.
pub fn client(
    url: &BaseUrl,
    adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
) -> Result<Client, TlsSetupError> {
    let mut builder = Client::builder()
        .user_agent(USER_AGENT)
        // On a redirect, reqwest would carry the API key along to another host.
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
    adjust(builder).build().map_err(|error| TlsSetupError {
        cause: root_cause(error),
    })
}

/// Returns the text of the innermost error, such as "Connection refused", without the URL.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}

fn extra_authorities() -> Vec<Certificate> {
    let bundles = extra_authority_bundles().into_iter();
    bundles
        .flat_map(|pem| Certificate::from_pem_bundle(&pem).unwrap_or_default())
        .collect()
}

/// Reads the PEM files that [`CA_FILE_VARIABLES`] name, and logs each that has no certificate.
pub fn extra_authority_bundles() -> Vec<Vec<u8>> {
    let mut bundles = Vec::new();
    for variable in CA_FILE_VARIABLES {
        let Some(path) = std::env::var_os(variable).filter(|path| !path.is_empty()) else {
            continue;
        };
        let pem = std::fs::read(path).unwrap_or_default();
        if Certificate::from_pem_bundle(&pem).is_ok_and(|certificates| !certificates.is_empty()) {
            bundles.push(pem);
        } else {
            tracing::warn!(
                name: "ca_file_ignored",
                "{variable} does not name a readable file of PEM certificates."
            );
        }
    }
    bundles
}

/// Returns how long to wait before a retry: `base`, doubled for each earlier retry, plus `jitter`
/// times `base`. `jitter` is a random number from 0 to 1.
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
