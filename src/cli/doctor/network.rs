//! Checks the API key, and that each place that data comes from answers.

use futures_util::future::join_all;
use tokio::{task::spawn_blocking, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{Check, Outcome};
use crate::{
    feeds::{
        providers::{PROVIDERS, Provider},
        sync::{self, RuntimeBridge},
    },
    host::config::Setting,
    model::{
        error::{Code, ToolError},
        generated::queries::CvesQuery,
        nvd::{Request, Rows},
    },
    tools::Service,
    upstream::{Failure, limiter::RequestPriority},
};

const NO_KEY: &str = "There is none, so NVD allows 5 requests in 30 s and not 50. Get one free at \
    https://nvd.nist.gov/developers/request-an-api-key, and set NVD_API_KEY.";

/// How NVD's API responded to a request for one CVE.
enum ApiResponse {
    Answered,
    KeyRefused(ToolError),
    Throttled(ToolError),
    Failed(ToolError),
    TimedOut,
}

/// Sends one request to NVD's API and one to each downloadable source, all at the same time.
pub async fn checks(service: &Service) -> Vec<Check> {
    let probes = PROVIDERS
        .iter()
        .filter(|provider| !provider.is_skipped(&service.config))
        .map(|provider| check_provider(service, provider));
    let (response, provider_checks) = tokio::join!(ask_api(service), join_all(probes));
    let mut checks = vec![check_key(service, &response), check_api(service, &response)];
    checks.extend(provider_checks);
    checks
}

async fn ask_api(service: &Service) -> ApiResponse {
    let request = Request::new(&CvesQuery::default(), Rows::new(0, 1));
    let reply = service
        .source
        .upstream
        .uncached(request, RequestPriority::Call);
    let Ok(outcome) = timeout(service.config.millis(Setting::McpToolTimeoutMs), reply).await else {
        return ApiResponse::TimedOut;
    };
    match outcome {
        Ok(_) => ApiResponse::Answered,
        Err(error) if error.message.starts_with(Failure::BAD_KEY) => ApiResponse::KeyRefused(error),
        Err(error) if error.code == Code::UpstreamRateLimited => ApiResponse::Throttled(error),
        Err(error) => ApiResponse::Failed(error),
    }
}

fn check_key(service: &Service, response: &ApiResponse) -> Check {
    const NAME: &str = "API key";
    if service.config.api_key.is_none() {
        return Check::new(NAME, Outcome::Warning, NO_KEY);
    }
    match response {
        ApiResponse::Answered => Check::new(NAME, Outcome::Ok, "NVD takes it."),
        ApiResponse::KeyRefused(error) => Check::new(NAME, Outcome::Failed, &error.message),
        _ => Check::new(
            NAME,
            Outcome::Skipped,
            "It is set, but NVD gave no verdict on it.",
        ),
    }
}

fn check_api(service: &Service, response: &ApiResponse) -> Check {
    const NAME: &str = "NVD's API";
    match response {
        ApiResponse::Answered | ApiResponse::KeyRefused(_) => {
            let url = service.config.url(Setting::NvdBaseUrl).as_str();
            Check::new(NAME, Outcome::Ok, format!("{url} answers."))
        }
        ApiResponse::Throttled(error) => Check::new(NAME, Outcome::Warning, &error.message),
        ApiResponse::Failed(error) => Check::new(NAME, Outcome::Failed, &error.message),
        ApiResponse::TimedOut => {
            let details =
                "No answer came in time. See the quota in `nvd-mcp status`, and try again.";
            Check::new(NAME, Outcome::Failed, details)
        }
    }
}

/// Checks that one file of a source can be downloaded.
async fn check_provider(service: &Service, provider: &Provider) -> Check {
    let url = (provider.probe_url)(service.config.url(provider.url_setting).as_str());
    let Err(cause) = probe(service, &url).await else {
        return Check::new(provider.name, Outcome::Ok, format!("{url} answers."));
    };
    if let Some(fallback_url) = provider.fallback_url(&service.config)
        && probe(service, fallback_url).await.is_ok()
    {
        let details = format!("{cause}. Its copy at {fallback_url} answers, and is used instead.");
        return Check::new(provider.name, Outcome::Warning, details);
    }
    if let Some(catalog) = provider.catalog()
        && !service.config.is_set(provider.url_setting)
    {
        let details = format!(
            "{cause}. Answers do without it, and say so. Check the network, or add {catalog} to \
             MIRROR_SKIP_SOURCES."
        );
        return Check::new(provider.name, Outcome::Warning, details);
    }
    let details = format!(
        "{cause}. Sync and scans download it. Check the network, HTTPS_PROXY, SSL_CERT_FILE \
         and {}.",
        provider.url_setting.name()
    );
    Check::new(provider.name, Outcome::Failed, details)
}

/// Fails with the cause if the file at `url` cannot be downloaded.
async fn probe(service: &Service, url: &str) -> Result<(), String> {
    let config = service.config.clone();
    let bridge = RuntimeBridge::new(CancellationToken::new());
    let url = url.to_owned();
    match spawn_blocking(move || sync::probe(&config, &bridge, &url)).await {
        Ok(outcome) => outcome.map_err(|error| error.to_string()),
        Err(panic) => Err(panic.to_string()),
    }
}
