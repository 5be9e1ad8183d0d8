//! Sends one message, signed as Standard Webhooks describes.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use hmac::{Hmac, KeyInit, Mac};
use nvd_mcp_arguments::Moment;
use reqwest::{StatusCode, header::CONTENT_TYPE};
use sha2::Sha256;
use tokio::task::spawn_blocking;
use url::Url;

use crate::{
    host::{
        config::{BaseUrl, Config},
        outbound, secret_file,
    },
    model::error::ToolError,
};

const SECRET_PREFIX: &str = "whsec_";
const TIME_LIMIT: Duration = Duration::from_secs(15);

/// The address of a receiver. Its path and its query are often a secret, so only its origin is ever shown.
#[derive(Clone)]
pub struct WebhookUrl {
    whole: Url,
    origin: BaseUrl,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "Give the receiver as an https URL, or as an http URL on this machine, without a user's name and password."
)]
pub struct InvalidWebhookUrl;

/// Why a message was not delivered. The text completes "The receiver …".
#[derive(Debug, thiserror::Error)]
pub enum SendError {
    #[error("is on another machine, which is not called offline or in the demo")]
    Offline,
    #[error("did not answer ({0})")]
    Unreachable(String),
    #[error("answered with the status {}", .0.as_u16())]
    Status(StatusCode),
    #[error("has a secret that is damaged; remove it, and add it again")]
    DamagedSecret,
}

impl WebhookUrl {
    pub fn parse(typed: &str) -> Result<Self, InvalidWebhookUrl> {
        let whole = Url::parse(typed.trim()).map_err(|_| InvalidWebhookUrl)?;
        let origin =
            BaseUrl::parse(&whole.origin().ascii_serialization()).map_err(|_| InvalidWebhookUrl)?;
        let has_credentials = !whole.username().is_empty() || whole.password().is_some();
        if has_credentials {
            return Err(InvalidWebhookUrl);
        }
        Ok(Self { whole, origin })
    }

    pub fn origin(&self) -> &str {
        self.origin.as_str()
    }

    /// Whether this is nothing more than the origin of `other`.
    pub fn is_origin_of(&self, other: &Self) -> bool {
        self.as_str().trim_end_matches('/') == other.origin()
    }

    pub(super) fn as_str(&self) -> &str {
        self.whole.as_str()
    }
}

impl SendError {
    /// Whether the receiver objects to this very message, and so may take others.
    pub(super) fn is_about_message(&self) -> bool {
        matches!(
            self,
            Self::Status(
                StatusCode::BAD_REQUEST
                    | StatusCode::PAYLOAD_TOO_LARGE
                    | StatusCode::UNPROCESSABLE_ENTITY
            )
        )
    }
}

fn random_text() -> Result<String, ToolError> {
    secret_file::random().map_err(|_| ToolError::internal())
}

pub(super) fn new_secret() -> Result<String, ToolError> {
    Ok(format!("{SECRET_PREFIX}{}", BASE64.encode(random_text()?)))
}

pub(super) fn new_message_id() -> Result<String, ToolError> {
    Ok(format!("msg_{}", random_text()?))
}

/// Returns the value of `webhook-signature`, or `None` if `secret` is none.
fn signature(secret: &str, message_id: &str, seconds: i64, body: &str) -> Option<String> {
    let key = BASE64.decode(secret.strip_prefix(SECRET_PREFIX)?).ok()?;
    let mut mac = Hmac::<Sha256>::new_from_slice(&key).ok()?;
    mac.update(format!("{message_id}.{seconds}.{body}").as_bytes());
    Some(format!("v1,{}", BASE64.encode(mac.finalize().into_bytes())))
}

/// Posts a message. No redirect is followed, and the answer's body is not read.
pub(super) async fn send(
    config: &Config,
    url: &WebhookUrl,
    secret: &str,
    message_id: &str,
    body: String,
) -> Result<(), SendError> {
    if !config.may_call(&url.origin) {
        return Err(SendError::Offline);
    }
    let origin = url.origin.clone();
    let client =
        spawn_blocking(move || outbound::client(&origin, |builder| builder.timeout(TIME_LIMIT)))
            .await
            .map_err(|error| SendError::Unreachable(error.to_string()))?
            .map_err(|error| SendError::Unreachable(error.to_string()))?;
    // Receivers refuse an old time, so each try is signed anew.
    let seconds = Moment::now().millis() / 1000;
    let request = client
        .post(url.whole.clone())
        .header(CONTENT_TYPE, "application/json")
        .header("webhook-id", message_id)
        .header("webhook-timestamp", seconds)
        .header(
            "webhook-signature",
            signature(secret, message_id, seconds, &body).ok_or(SendError::DamagedSecret)?,
        )
        .body(body);
    let response = request
        .send()
        .await
        .map_err(|error| SendError::Unreachable(outbound::root_cause(error)))?;
    match response.status() {
        status if status.is_success() => Ok(()),
        status => Err(SendError::Status(status)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_is_that_of_the_example_of_standard_webhooks() {
        let secret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
        let signed = signature(
            secret,
            "msg_p5jXN8AQM9LWM0D4loKWxJek",
            1614265330,
            r#"{"test": 2432232314}"#,
        );
        assert_eq!(
            signed.unwrap(),
            "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
        );
    }

    #[test]
    fn findings_never_leave_the_machine_unencrypted() {
        for (typed, origin) in [
            (
                "https://chat.example/a/b?sig=c",
                Some("https://chat.example"),
            ),
            (" http://127.0.0.1:9/hook ", Some("http://127.0.0.1:9")),
            ("http://chat.example/hook", None),
            ("https://me:secret@chat.example", None),
            ("file:///etc/passwd", None),
            ("chat.example", None),
        ] {
            assert_eq!(
                WebhookUrl::parse(typed)
                    .as_ref()
                    .ok()
                    .map(WebhookUrl::origin),
                origin,
                "{typed}"
            );
        }
    }
}
