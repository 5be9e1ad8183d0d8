//! The key, and each place that data comes from.

use futures_util::future::join_all;
use tokio::task::spawn_blocking;

use super::{Diagnosis, State};
use crate::{
    feeds::sync::{self, Bridge},
    host::config::Setting,
    model::{
        error::Code,
        generated::queries::CvesQuery,
        nvd::{Request, Rows},
    },
    tools::Service,
    upstream::{Failure, limiter::Priority},
};

const NO_KEY: &str = "There is none, so NVD allows 5 requests in 30 s and not 50. Get one free at \
    https://nvd.nist.gov/developers/request-an-api-key, and set NVD_API_KEY.";

pub async fn all(service: &Service) -> Vec<(&'static str, Diagnosis)> {
    let download = async |(name, setting, url): (&'static str, Setting, String)| {
        let (config, bridge, asked) = (
            service.config.clone(),
            Bridge::new(Default::default()),
            url.clone(),
        );
        let outcome = spawn_blocking(move || sync::probe(&config, &bridge, &asked)).await;
        let remedy = format!(
            "Sync and scans download it. Check the network, HTTPS_PROXY, SSL_CERT_FILE and {}.",
            setting.name()
        );
        match outcome.unwrap_or_else(|panic| Err(panic.to_string())) {
            Ok(()) => (name, (State::Fine, format!("{url} answers."))),
            Err(problem) => (name, (State::Failed, format!("{problem}. {remedy}"))),
        }
    };
    let (api, downloads) = tokio::join!(
        key_and_api(service),
        join_all(sync::samples(&service.config).map(download))
    );
    ["API key", "NVD's API"]
        .into_iter()
        .zip(api)
        .chain(downloads)
        .collect()
}

async fn key_and_api(service: &Service) -> [Diagnosis; 2] {
    let config = &service.config;
    let asked = service.source.upstream.uncached(
        Request::new(&CvesQuery::default(), Rows::new(0, 1)),
        Priority::Call,
    );
    let answers = (
        State::Fine,
        format!("{} answers.", config.base_url.as_str()),
    );
    let untried = (
        State::Skipped,
        "It is set, but NVD gave no verdict on it.".to_owned(),
    );
    let [key, api] = match tokio::time::timeout(config.millis(Setting::McpToolTimeoutMs), asked)
        .await
    {
        Ok(Ok(_)) => [(State::Fine, "NVD takes it.".into()), answers],
        Ok(Err(error)) if error.message.starts_with(Failure::BAD_KEY) => {
            [(State::Failed, error.message), answers]
        }
        Ok(Err(error)) if error.code == Code::UpstreamRateLimited => {
            [untried, (State::Doubtful, error.message)]
        }
        Ok(Err(error)) => [untried, (State::Failed, error.message)],
        Err(_) => [
            untried,
            (
                State::Failed,
                "No answer came in time. See the quota in `nvd-mcp status`, and try again.".into(),
            ),
        ],
    };
    [
        if config.api_key.is_some() {
            key
        } else {
            (State::Doubtful, NO_KEY.into())
        },
        api,
    ]
}
