//! Short-lived links to a run's reports, which a browser can open without a key.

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
    reply::{self, Response},
    routes::DOWNLOADS_PATH,
    state::ServerState,
};
use crate::{
    host::{locks::lock, secret_file},
    model::error::{Code, ToolError},
    portfolio::{StateAccess, runs::RunId},
    report::formats::ArtifactKind,
    team::keys::{self, SecretHash},
    tools::{Caller, LinkIssuer},
};

const LINK_LIFETIME_MS: i64 = 5 * 60_000;
/// A report holds outside text, so a browser must not let it run scripts or load anything.
const REPORT_POLICY: &str = "sandbox; default-src 'none'; style-src 'unsafe-inline'";

/// The links that have been issued. They are kept only in memory.
#[derive(Default)]
pub struct DownloadLinks {
    by_token_hash: Mutex<HashMap<SecretHash, DownloadLink>>,
}

#[derive(Clone)]
struct DownloadLink {
    run: RunId,
    format: ArtifactKind,
    expires_at: Moment,
    /// The key that asked for the link, if any. The link stops working when that key does.
    key_hash: Option<SecretHash>,
}

impl DownloadLinks {
    /// Returns the function that issues links to the sender of one request.
    ///
    /// `headers` must have passed the guard, because the links are built from their `Host`.
    pub fn issuer(
        self: &Arc<Self>,
        headers: &HeaderMap,
        key_hash: Option<SecretHash>,
    ) -> LinkIssuer {
        let links = self.clone();
        let host = headers.get(header::HOST).cloned();
        let scheme = match headers.get("x-forwarded-proto") {
            Some(forwarded) if forwarded == "https" => "https",
            _ => "http",
        };
        Arc::new(move |run, format| {
            let expires_at = Moment::now().plus(LINK_LIFETIME_MS);
            let token = links.add(DownloadLink {
                run,
                format,
                expires_at,
                key_hash,
            })?;
            let host = host
                .as_ref()
                .and_then(|host| host.to_str().ok())
                .unwrap_or_default();
            let url = format!(
                "{scheme}://{host}{DOWNLOADS_PATH}{token}/{}",
                format.file_name()
            );
            Ok((url, expires_at))
        })
    }

    /// Stores a link under a new random token, which it returns, and forgets the expired links.
    fn add(&self, link: DownloadLink) -> Result<String, ToolError> {
        let token = secret_file::random().map_err(|_| ToolError::internal())?;
        let now = Moment::now();
        let mut links = lock(&self.by_token_hash);
        links.retain(|_, link| link.expires_at > now);
        links.insert(keys::hash(token.as_bytes()), link);
        Ok(token)
    }

    /// Returns the link with this token, unless it has expired.
    fn find(&self, token: &str) -> Option<DownloadLink> {
        lock(&self.by_token_hash)
            .get(&keys::hash(token.as_bytes()))
            .filter(|link| link.expires_at > Moment::now())
            .cloned()
    }
}

/// Answers with the report that the link with this token leads to.
pub async fn answer(server: &ServerState, token: &str) -> Result<Response, ToolError> {
    let Some(link) = server.download_links.find(token) else {
        let message = "This link has expired, or never was one. Call download_artifact again.";
        return Err(ToolError::new(Code::NotFound, message));
    };
    let key_check = server.access.reauthenticate(link.key_hash);
    server.with_key_check_timeout(key_check).await?;

    let DownloadLink { run, format, .. } = link;
    let portfolio = &server.gateway.service().portfolio;
    // The link was issued only to a key that may see the run.
    let link_holder = Caller::default().actor();
    let report = portfolio
        .with_store(&link_holder, StateAccess::Read, move |store| {
            let run = store.run(Some(&run.to_string()), None)?;
            store.artifact(&run, format)
        })
        .await?;
    let mut response = reply::with_body(StatusCode::OK, format.media_type(), report);
    let policy = HeaderValue::from_static(REPORT_POLICY);
    response
        .headers_mut()
        .insert(header::CONTENT_SECURITY_POLICY, policy);
    Ok(response)
}
