//! What each way of failing means, and whether trying again can help.

use std::time::{Duration, SystemTime};

use crate::{
    host::outbound::root_cause,
    model::{
        error::{Code, ToolError},
        nvd::{Request, page::Flaw},
    },
};

const SNIPPET_CHARACTERS: usize = 200;

pub struct Failure {
    pub error: ToolError,
    pub retry: Retry,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Retry {
    Never,
    /// After the time that NVD asked for, or else a back-off.
    Later(Option<Duration>),
    /// Every request has to wait.
    Throttled(Option<Duration>),
}

/// A reply other than 200. Its texts have no API key in them.
pub(super) struct Refusal {
    pub status: u16,
    pub message: Option<String>,
    pub retry_after: Option<String>,
    pub body: String,
}

fn snippet(text: &str) -> String {
    text.chars().take(SNIPPET_CHARACTERS).collect()
}

fn bad_response(request: &Request, message: String, status: u16, body: &str) -> ToolError {
    let query = request
        .target
        .split_once('?')
        .map_or("", |(_, query)| query);
    let names: Vec<&str> = query
        .split('&')
        .filter_map(|parameter| parameter.split('=').next())
        .collect();
    let error = ToolError::new(Code::UpstreamBadResponse, message)
        .with("endpoint", request.endpoint.path)
        .with("status", status)
        .with("queryParameters", names);
    if body.is_empty() {
        error
    } else {
        error.with("bodySnippet", snippet(body))
    }
}

/// Seconds or an HTTP date. NVD sends 0 while it is still throttling, so that counts as none.
fn asked_wait(header: &str) -> Option<Duration> {
    let until_date = || {
        httpdate::parse_http_date(header)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    header
        .trim()
        .parse::<u32>()
        .ok()
        .map(|seconds| Duration::from_secs(seconds.into()))
        .or_else(until_date)
        .filter(|wait| !wait.is_zero())
}

impl Failure {
    /// In the details of an error that a smaller page would avoid.
    pub const TOO_LARGE: &str = "maxBytes";
    /// How that message starts.
    pub const BAD_KEY: &str = "NVD refused the API key";

    pub(super) fn refused(request: &Request, refusal: Refusal) -> Self {
        let Refusal {
            status,
            message,
            retry_after,
            body,
        } = refusal;
        let wait = retry_after.as_deref().and_then(asked_wait);
        let said = message
            .as_deref()
            .map(|message| format!(": {:?}", snippet(message)))
            .unwrap_or_default();
        let is_bad_key = message
            .as_deref()
            .is_some_and(|message| message.to_lowercase().contains("invalid apikey"));
        let problem = match status {
            _ if is_bad_key => format!(
                "{}{said}. Correct NVD_API_KEY, activate or renew the key, or unset it to go on more slowly.",
                Self::BAD_KEY
            ),
            403 if body.to_lowercase().contains("you have been blocked") => {
                "NVD's firewall blocked this request (HTTP 403). Reword text that looks like code or a path; if \
                 every request is blocked, try another network."
                    .to_owned()
            }
            403 | 429 => {
                let message = format!(
                    "NVD is throttling requests (HTTP {status}{said}). Try again later; an NVD_API_KEY raises \
                     the allowance."
                );
                return Self {
                    error: ToolError::new(Code::UpstreamRateLimited, message),
                    retry: Retry::Throttled(wait),
                };
            }
            408 | 500.. => {
                let message = format!("NVD is unavailable (HTTP {status}{said}). Try again later.");
                return Self { error: ToolError::new(Code::UpstreamUnavailable, message), retry: Retry::Later(wait) };
            }
            300..400 => {
                format!("NVD answered with a redirect (HTTP {status}), which is never followed. Check NVD_BASE_URL.")
            }
            _ if message.is_some() => format!("NVD refused the request (HTTP {status}{said}). Correct that argument."),
            _ => format!(
                "NVD answered HTTP {status} without a reason, which says nothing about the data. Check \
                 NVD_BASE_URL, or try again later."
            ),
        };
        Self {
            error: bad_response(request, problem, status, &body),
            retry: Retry::Never,
        }
    }

    pub(super) fn flawed(request: &Request, (path, problem): Flaw, body: &str) -> Self {
        let message = format!(
            "NVD's reply cannot be used: {problem}. This says nothing about the data. Try again later; if it \
             lasts, check NVD_BASE_URL and any proxy."
        );
        let issues = serde_json::json!([{"path": path, "message": problem}]);
        Self {
            error: bad_response(request, message, 200, body).with("issues", issues),
            retry: Retry::Later(None),
        }
    }

    pub(super) fn oversized(request: &Request, max_bytes: usize) -> Self {
        let message = format!(
            "NVD's reply is over {} MiB. Ask for less: a smaller pageSize, fewer ids or a narrower filter.",
            max_bytes >> 20
        );
        Self {
            error: bad_response(request, message, 200, "").with(Self::TOO_LARGE, max_bytes),
            retry: Retry::Never,
        }
    }

    pub(super) fn network(error: reqwest::Error) -> Self {
        let error = if error.is_timeout() {
            ToolError::new(
                Code::RequestTimeout,
                "NVD did not answer in time. Try again later, or raise NVD_REQUEST_TIMEOUT_MS.",
            )
        } else {
            let what = if error.is_connect() {
                "NVD could not be reached"
            } else {
                "The connection to NVD broke"
            };
            ToolError::new(
                Code::UpstreamUnavailable,
                format!(
                    "{what} ({}). Try again later; if it lasts, check the network, proxy and CA settings.",
                    snippet(&root_cause(error))
                ),
            )
        };
        Self {
            error,
            retry: Retry::Later(None),
        }
    }
}
