//! Short-lived URLs for a run's files, which a browser can open without a key.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use hyper::{
    HeaderMap, StatusCode,
    header::{self, HeaderValue},
};
use nvd_mcp_arguments::Moment;

use super::{
    Site,
    reply::{self, Response},
};
use crate::{
    host::{locks::lock, secret_file},
    model::error::{Code, ToolError},
    portfolio::runs::RunId,
    report::formats::Format,
    team::keys::{self, Hash},
    tools::Lender,
};

pub const PATH: &str = "/v1/downloads/";
const VALID_MS: i64 = 5 * 60_000;

#[derive(Clone)]
struct Loan {
    run: RunId,
    format: Format,
    until: Moment,
    /// Of the key that asked, so that the URL ends with it.
    key: Option<Hash>,
}

/// By the hash of the token.
#[derive(Default)]
pub struct Loans(Mutex<HashMap<Hash, Loan>>);

/// `headers` have passed the guard, so their `Host` is this server's.
pub fn lender(loans: &Arc<Loans>, headers: &HeaderMap, key: Option<Hash>) -> Lender {
    let (loans, host) = (loans.clone(), headers.get(header::HOST).cloned());
    let scheme = if headers
        .get("x-forwarded-proto")
        .is_some_and(|scheme| scheme == "https")
    {
        "https"
    } else {
        "http"
    };
    Arc::new(move |run, format| {
        let (token, now) = (
            secret_file::random().map_err(|_| ToolError::internal())?,
            Moment::now(),
        );
        let (mut loans, until) = (lock(&loans.0), now.plus(VALID_MS));
        loans.retain(|_, loan| loan.until > now);
        loans.insert(
            keys::hash(token.as_bytes()),
            Loan {
                run,
                format,
                until,
                key,
            },
        );
        let host = host
            .as_ref()
            .and_then(|host| host.to_str().ok())
            .unwrap_or_default();
        Ok((
            format!("{scheme}://{host}{PATH}{token}/{}", format.file_name()),
            until,
        ))
    })
}

pub async fn send(site: &Site, token: &str) -> Result<Response, ToolError> {
    let loan = lock(&site.loans.0)
        .get(&keys::hash(token.as_bytes()))
        .filter(|loan| loan.until > Moment::now())
        .cloned();
    let expired = || {
        ToolError::new(
            Code::NotFound,
            "This link has expired, or never was one. Call download_artifact again.",
        )
    };
    let Loan {
        run, format, key, ..
    } = loan.ok_or_else(expired)?;
    site.checking_key(site.access.confirm(key)).await?;
    let bytes = site
        .service
        .portfolio
        .with(false, move |desk| {
            desk.file(&desk.run(Some(&run.to_string()), None)?, format.file_name())
        })
        .await?;
    let mut response = reply::typed(StatusCode::OK, format.media_type(), bytes);
    let policy = HeaderValue::from_static("sandbox; default-src 'none'; style-src 'unsafe-inline'");
    response
        .headers_mut()
        .insert(header::CONTENT_SECURITY_POLICY, policy);
    Ok(response)
}
