//! An OpenAI-compatible endpoint for chat completions.

use std::time::Duration;

use reqwest::Client;
use serde_json::{Value, json};
use url::Url;

use crate::{
    Fatal,
    client::{Http, root_cause},
    secrets::Secrets,
    text::{short, string},
};

const RETRY_AFTER: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(4)];

pub struct Model {
    client: Client,
    url: Url,
    key: Option<String>,
    /// Every request's members but the messages and the tools.
    fixed: Value,
    timeout: Duration,
}

impl Model {
    pub fn new(
        name: &str,
        base_url: &str,
        key_variable: &str,
        effort: Option<&String>,
        timeout: Duration,
    ) -> Result<Self, Fatal> {
        let url = Url::parse(&format!(
            "{}/chat/completions",
            base_url.trim_end_matches('/')
        ))
        .ok()
        .filter(|url| url.scheme().starts_with("http"));
        let url = url.ok_or("--base-url is no URL. Give one such as http://127.0.0.1:8080/v1.")?;
        let fixed = effort.map_or(
            json!({"model": name, "temperature": 0}),
            |effort| json!({"model": name, "reasoning_effort": effort}),
        );
        let key = std::env::var(key_variable)
            .ok()
            .map(|key| key.trim().to_owned())
            .filter(|key| !key.is_empty());
        Ok(Self {
            client: Http::client_for(&url)?,
            url,
            key,
            fixed,
            timeout,
        })
    }

    /// The whole completion, which has a message.
    pub async fn reply(&self, messages: &[Value], tools: &[Value]) -> Result<Value, String> {
        let (mut body, mut secrets, mut waits) =
            (self.fixed.clone(), Secrets::default(), RETRY_AFTER.iter());
        body["messages"] = messages.into();
        let function = |tool: &Value| json!({"type": "function", "function": {"name": tool["name"], "description": string(&tool["description"]), "parameters": tool["inputSchema"]}});
        (!tools.is_empty()).then(|| body["tools"] = tools.iter().map(function).collect());
        self.key.iter().for_each(|key| secrets.add("key", key));
        loop {
            let request = self
                .client
                .post(self.url.clone())
                .header("content-type", "application/json")
                .body(body.to_string())
                .timeout(self.timeout);
            let failed = |error| format!("The model's endpoint failed: {}.", root_cause(error));
            let response = self
                .key
                .iter()
                .fold(request, |request, key| request.bearer_auth(key))
                .send()
                .await
                .map_err(failed)?;
            let (status, text) = (
                response.status().as_u16(),
                secrets.hide(&response.text().await.map_err(failed)?),
            );
            match (
                serde_json::from_str::<Value>(&text),
                waits.next().filter(|_| status == 429 || status >= 500),
            ) {
                (Ok(completion), _) if completion["choices"][0]["message"].is_object() => {
                    return Ok(completion);
                }
                (_, Some(wait)) => tokio::time::sleep(*wait).await,
                _ => {
                    return Err(format!(
                        "The model's endpoint answered HTTP {status}: {}",
                        short(&text, 300)
                    ));
                }
            }
        }
    }
}
