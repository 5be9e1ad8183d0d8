//! The one form in which a tool fails.

use std::time::Duration;

use nvd_mcp_arguments::{Rejection, RejectionCode};
use serde::Serialize;
use serde_json::{Map, Value, json};

/// The kind of a failure, for programs to tell failures apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    InvalidInput,
    DateRangeTooLarge,
    InvalidCursor,
    CveNotFound,
    CpeNotFound,
    AdvisoryNotFound,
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
    // Only the portfolio's tools give these.
    NotFound,
    Conflict,
    StateUnavailable,
    // Only the team server gives these.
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
    /// Returns the code as clients see it, such as `INVALID_INPUT`.
    pub fn name(self) -> String {
        self.to_string()
    }
}

/// Why a call has no answer.
#[derive(Debug, Clone)]
pub struct ToolError {
    pub code: Code,
    /// The message gives the cause, and then the remedy.
    pub message: String,
    /// How long the caller should wait before trying again.
    pub retry_after: Option<Duration>,
    details: Box<Map<String, Value>>,
}

impl ToolError {
    /// Makes an error without details.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            retry_after: None,
            details: Box::default(),
        }
    }

    /// Makes the error for a call that ran into a bug.
    pub fn internal() -> Self {
        Self::new(
            Code::InternalError,
            "nvd-mcp hit a bug, so this call has no answer. Try other arguments, and report it \
             with the log from stderr.",
        )
    }

    /// Makes the error for a cancelled call. `reason` must be able to follow "because".
    pub fn cancelled(reason: &str) -> Self {
        Self::new(
            Code::RequestCancelled,
            format!("The call was cancelled because {reason}. Send it again for an answer."),
        )
    }

    /// Adds a member to the error's `details`.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.insert(key.to_owned(), value.into());
        self
    }

    /// Returns a member of the error's `details`.
    pub fn detail(&self, key: &str) -> Option<&Value> {
        self.details.get(key)
    }

    /// Tells the caller how long to wait before trying again.
    pub fn retry_after(self, wait: Duration) -> Self {
        Self {
            retry_after: Some(wait),
            ..self
        }
    }

    /// Returns whether the same call may succeed later.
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

    /// Returns the error as clients get it.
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

/// Rounds a wait up to at least one second, so that a caller who waits this long is not early.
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
