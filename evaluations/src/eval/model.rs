//! Asks an OpenAI-compatible endpoint for chat completions.

use std::time::Duration;

use serde_json::{Value, json};
use strum::{Display, EnumString, VariantNames};
use url::Url;

use crate::{
    http_client::{self, NetworkError, TlsSetupError},
    json::{items, str_or_empty},
    secrets::Secrets,
    text::truncate,
};

/// The waits before each further attempt, when the endpoint is busy or has failed.
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(4)];

/// Why the endpoint cannot be asked at all.
#[derive(Debug, thiserror::Error)]
pub enum ModelSetupError {
    #[error("--base-url is no URL. Give one such as http://127.0.0.1:8080/v1.")]
    InvalidUrl,
    #[error(transparent)]
    TlsSetup(#[from] TlsSetupError),
}

/// Why a request gave no completion.
#[derive(Debug, thiserror::Error)]
pub enum EndpointError {
    #[error("The model's endpoint failed: {0}.")]
    Network(#[from] NetworkError),
    #[error("The model's endpoint answered HTTP {status}: {}", truncate(.body, 300))]
    NoCompletion { status: u16, body: String },
}

/// How much a reasoning model is asked to think.
#[derive(Clone, Copy, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum ReasoningEffort {
    Minimal,
    Low,
    Medium,
    High,
}

/// The tokens that the endpoint counted.
#[derive(Clone, Copy, Default)]
pub struct TokenUsage {
    pub prompt: u64,
    pub completion: u64,
}

impl TokenUsage {
    /// Adds two counts. It cannot overflow, whatever an endpoint claims.
    pub fn plus(self, other: Self) -> Self {
        Self {
            prompt: self.prompt.saturating_add(other.prompt),
            completion: self.completion.saturating_add(other.completion),
        }
    }
}

/// An endpoint's response that has a message from the model.
pub struct Completion(Value);

impl Completion {
    /// Returns `None` if the body is no JSON or has no message.
    fn parse(body: &str) -> Option<Self> {
        let completion = Self(serde_json::from_str(body).ok()?);
        completion.message().is_object().then_some(completion)
    }

    /// Returns the model's message as it must be sent back in the next turn.
    pub fn message(&self) -> &Value {
        &self.0["choices"][0]["message"]
    }

    /// Returns the calls that the model asks for. There are none in its final reply.
    pub fn tool_calls(&self) -> &[Value] {
        items(&self.message()["tool_calls"])
    }

    /// Returns the message's text, which an endpoint gives as a string or as a list of parts.
    pub fn text(&self) -> String {
        match &self.message()["content"] {
            Value::String(text) => text.clone(),
            parts => items(parts)
                .iter()
                .map(|part| str_or_empty(&part["text"]))
                .collect(),
        }
    }

    /// Returns whether the endpoint stopped the model at its limit of tokens.
    pub fn is_cut_off(&self) -> bool {
        self.0["choices"][0]["finish_reason"] == "length"
    }

    /// Returns the tokens of this turn, if the endpoint counts them.
    pub fn usage(&self) -> Option<TokenUsage> {
        Some(TokenUsage {
            prompt: self.0["usage"]["prompt_tokens"].as_u64()?,
            completion: self.0["usage"]["completion_tokens"].as_u64()?,
        })
    }
}

/// A model at an endpoint.
pub struct Model {
    name: String,
    effort: Option<ReasoningEffort>,
    client: reqwest::Client,
    url: Url,
    key: Option<String>,
    /// The key is redacted from responses, because an endpoint may repeat it in an error.
    secrets: Secrets,
    timeout: Duration,
}

impl Model {
    /// Prepares requests to the model. `key_variable` names the variable that may hold a key.
    pub fn new(
        name: &str,
        base_url: &str,
        key_variable: &str,
        effort: Option<ReasoningEffort>,
        timeout: Duration,
    ) -> Result<Self, ModelSetupError> {
        let url = format!("{}/chat/completions", base_url.trim_end_matches('/'));
        let url = Url::parse(&url).map_err(|_| ModelSetupError::InvalidUrl)?;
        if !url.scheme().starts_with("http") {
            return Err(ModelSetupError::InvalidUrl);
        }
        let key = std::env::var(key_variable)
            .ok()
            .map(|key| key.trim().to_owned())
            .filter(|key| !key.is_empty());
        let mut secrets = Secrets::default();
        if let Some(key) = &key {
            secrets.add("key", key);
        }
        Ok(Self {
            name: name.to_owned(),
            effort,
            client: http_client::for_url(&url)?,
            url,
            key,
            secrets,
            timeout,
        })
    }

    /// Asks for the next message of a conversation. `tools` are as an MCP server lists them.
    pub async fn complete(
        &self,
        messages: &[Value],
        tools: &[Value],
    ) -> Result<Completion, EndpointError> {
        let request_body = self.request_body(messages, tools).to_string();
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            let response = self.post(&request_body).await?;
            let status = response.status().as_u16();
            let body = response.text().await.map_err(NetworkError::from)?;
            let body = self.secrets.redact(&body);
            if let Some(completion) = Completion::parse(&body) {
                return Ok(completion);
            }
            let is_transient = status == 429 || status >= 500;
            match delays.next() {
                Some(delay) if is_transient => tokio::time::sleep(delay).await,
                _ => return Err(EndpointError::NoCompletion { status, body }),
            }
        }
    }

    fn request_body(&self, messages: &[Value], tools: &[Value]) -> Value {
        let mut body = json!({"model": self.name});
        match self.effort {
            Some(effort) => body["reasoning_effort"] = effort.to_string().into(),
            None => body["temperature"] = 0.into(),
        }
        body["messages"] = messages.into();
        if !tools.is_empty() {
            body["tools"] = tools.iter().map(as_function).collect();
        }
        body
    }

    async fn post(&self, body: &str) -> Result<reqwest::Response, NetworkError> {
        let mut request = self
            .client
            .post(self.url.clone())
            .header("content-type", "application/json")
            .body(body.to_owned())
            .timeout(self.timeout);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        Ok(request.send().await?)
    }
}

/// Describes an MCP tool as a function of the chat completions API.
fn as_function(tool: &Value) -> Value {
    json!({
        "type": "function",
        "function": {
            "name": tool["name"],
            "description": str_or_empty(&tool["description"]),
            "parameters": tool["inputSchema"],
        },
    })
}
