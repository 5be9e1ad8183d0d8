use serde_json::{Map, Value};

use crate::text::{quoted, shortened};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RejectionCode {
    InvalidInput,
    RangeTooLarge,
}

/// Why arguments were refused, and what to send instead.
#[derive(Debug, Clone)]
pub struct Rejection {
    pub code: RejectionCode,
    pub message: String,
    pub details: Box<Map<String, Value>>,
}

impl Rejection {
    pub(crate) fn invalid(field: &str, message: String) -> Self {
        Self {
            code: RejectionCode::InvalidInput,
            message,
            details: Box::default(),
        }
        .with("field", shortened(field))
    }

    /// A breach of the input schema. Clients of the Node server look for these first words.
    pub(crate) fn schema(field: &str, message: String) -> Self {
        Self::invalid(field, format!("Input validation error: {message}"))
    }

    /// A value that its parser refused; `problem` completes a sentence about it.
    pub(crate) fn malformed(field: &str, text: &str, problem: &str) -> Self {
        Self::schema(field, format!("{field} {} {problem}", quoted(text)))
            .with("value", shortened(text))
    }

    pub(crate) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.insert(key.to_owned(), value.into());
        self
    }
}
