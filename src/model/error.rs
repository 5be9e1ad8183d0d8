//! The one form in which a tool fails.

use std::time::Duration;

use nvd_mcp_arguments::{Rejection, RejectionCode};
use serde::Serialize;
use serde_json::{Map, Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    InvalidInput,
    DateRangeTooLarge,
    InvalidCursor,
    CveNotFound,
    CpeNotFound,
    ProductNotFound,
    ProductAmbiguous,
    NotAvailableOffline,
    UpstreamRateLimited,
    UpstreamUnavailable,
    UpstreamBadResponse,
    RequestTimeout,
    RequestCancelled,
    ResponseTooLarge,
    InternalError,
    UnknownTool,
    // The portfolio's.
    NotFound,
    Conflict,
    StateUnavailable,
    // The team server's own.
    Unauthorized,
    Forbidden,
    MissingScope,
    RateLimited,
    UnknownRoute,
    MethodNotAllowed,
    BodyTooLarge,
    BodyTimeout,
    ServerUnavailable,
}

impl Code {
    pub fn name(self) -> String {
        json!(self).as_str().unwrap_or_default().to_owned()
    }
}

#[derive(Debug, Clone)]
pub struct ToolError {
    pub code: Code,
    /// The cause, then the remedy.
    pub message: String,
    pub retry_after: Option<Duration>,
    details: Box<Map<String, Value>>,
}

impl ToolError {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            retry_after: None,
            details: Box::default(),
        }
    }

    pub fn internal() -> Self {
        Self::new(
            Code::InternalError,
            "nvd-mcp hit a bug, so this call has no answer. Try other arguments, and report it with the log \
             from stderr.",
        )
    }

    pub fn cancelled(why: &str) -> Self {
        Self::new(
            Code::RequestCancelled,
            format!("The call was cancelled because {why}. Send it again for an answer."),
        )
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.insert(key.to_owned(), value.into());
        self
    }

    pub fn detail(&self, key: &str) -> Option<&Value> {
        self.details.get(key)
    }

    pub fn retry_after(self, wait: Duration) -> Self {
        Self {
            retry_after: Some(wait),
            ..self
        }
    }

    pub fn is_retryable(&self) -> bool {
        matches!(
            self.code,
            Code::UpstreamRateLimited
                | Code::UpstreamUnavailable
                | Code::RequestTimeout
                | Code::RateLimited
                | Code::BodyTimeout
                | Code::ServerUnavailable
        )
    }

    pub fn to_json(&self) -> Value {
        let mut error =
            json!({"code": self.code, "message": self.message, "retryable": self.is_retryable()});
        if let Some(wait) = self.retry_after {
            error["retryAfterSeconds"] = whole_seconds(wait).into();
        }
        if !self.details.is_empty() {
            error["details"] = Value::Object(*self.details.clone());
        }
        error
    }
}

/// Rounded up, so that a caller who waits this long is not early.
pub fn whole_seconds(wait: Duration) -> u64 {
    wait.as_secs_f64().ceil().max(1.0) as u64
}

impl From<Rejection> for ToolError {
    fn from(rejection: Rejection) -> Self {
        let code = match rejection.code {
            RejectionCode::InvalidInput => Code::InvalidInput,
            RejectionCode::RangeTooLarge => Code::DateRangeTooLarge,
        };
        Self {
            details: rejection.details,
            ..Self::new(code, rejection.message)
        }
    }
}
