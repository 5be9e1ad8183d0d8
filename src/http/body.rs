//! Reads a request's body within a size and a time.

use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use tokio::time::timeout;

use crate::{
    host::config::{Config, Setting},
    model::error::{Code, ToolError},
};

/// An inventory has this many times `HTTP_READ_TIMEOUT_MS` to arrive.
const TIMEOUTS_FOR_AN_INVENTORY: u32 = 12;

/// Reads the body of a call.
pub async fn read_call(config: &Config, body: Incoming) -> Result<Bytes, ToolError> {
    let max_bytes = config.number(Setting::HttpMaxBodyBytes);
    let time_limit = config.millis(Setting::HttpReadTimeoutMs);
    read(
        body,
        max_bytes,
        time_limit,
        "Send less at once, or raise HTTP_MAX_BODY_BYTES",
    )
    .await
}

/// Reads a body that holds an inventory.
pub async fn read_inventory(config: &Config, body: Incoming) -> Result<Bytes, ToolError> {
    let max_bytes = config.number(Setting::HttpMaxInventoryBytes);
    let time_limit = config.millis(Setting::HttpReadTimeoutMs) * TIMEOUTS_FOR_AN_INVENTORY;
    let remedy = "Use `nvd-mcp push`, which sends only the list of components, or raise HTTP_MAX_INVENTORY_BYTES";
    read(body, max_bytes, time_limit, remedy).await
}

async fn read(
    body: Incoming,
    max_bytes: u64,
    time_limit: Duration,
    remedy_for_size: &str,
) -> Result<Bytes, ToolError> {
    let too_large = || {
        let message = format!("The body is over {max_bytes} bytes. {remedy_for_size}.");
        ToolError::new(Code::BodyTooLarge, message)
    };
    let declared_length = body.size_hint().lower();
    if declared_length > max_bytes {
        return Err(too_large());
    }
    match timeout(time_limit, Limited::new(body, max_bytes as usize).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => {
            let message = format!("The body broke off ({error}). Send it again.");
            Err(ToolError::new(Code::InvalidInput, message))
        }
        Err(_elapsed) => {
            let millis = time_limit.as_millis();
            let message = format!("The body took over {millis} ms to arrive. Send it again.");
            Err(ToolError::new(Code::BodyTimeout, message))
        }
    }
}
