//! Builds HTTP responses, and gives each error its status.

use std::{convert::Infallible, io};

use http_body_util::{BodyExt, Either, Full, combinators::UnsyncBoxBody};
use hyper::{
    StatusCode,
    body::{Body, Bytes},
    header::{self, HeaderValue},
};

use crate::model::error::{Code, ToolError, whole_seconds};

pub const JSON: &str = "application/json";

/// A response whose whole body is in memory.
pub type Response = hyper::Response<Full<Bytes>>;
/// A body that is sent while it is read from a file. Only the mirror is sent so.
pub type Stream = UnsyncBoxBody<Bytes, io::Error>;
/// A response of either kind.
pub type AnyResponse = hyper::Response<Either<Full<Bytes>, Stream>>;

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

pub fn with_body(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

pub fn json(status: StatusCode, body: impl Into<Bytes>) -> Response {
    with_body(status, JSON, body)
}

/// Builds the response for an error, with the status and the headers that go with its code.
pub fn error(error: &ToolError) -> Response {
    let mut response = json(status_for(error.code), error.to_json().to_string());
    let headers = response.headers_mut();
    if let Some(wait) = error.retry_after {
        headers.insert(header::RETRY_AFTER, whole_seconds(wait).into());
    }
    if error.code == Code::Unauthorized {
        let challenge = HeaderValue::from_static("Bearer realm=\"nvd-mcp\"");
        headers.insert(header::WWW_AUTHENTICATE, challenge);
    }
    response
}

/// Returns all the bytes of a response's body.
pub async fn body_bytes(body: impl Body<Error = Infallible>) -> Bytes {
    let Ok(collected) = body.collect().await;
    collected.to_bytes()
}

fn status_for(code: Code) -> StatusCode {
    match code {
        Code::InvalidInput | Code::DateRangeTooLarge | Code::InvalidCursor => {
            StatusCode::BAD_REQUEST
        }
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Forbidden | Code::MissingScope => StatusCode::FORBIDDEN,
        Code::CveNotFound
        | Code::CpeNotFound
        | Code::AdvisoryNotFound
        | Code::NotFound
        | Code::UnknownTool
        | Code::UnknownRoute => StatusCode::NOT_FOUND,
        Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Code::BodyTimeout => StatusCode::REQUEST_TIMEOUT,
        // A script would take 404 to mean that there is nothing to find.
        Code::NotAvailableOffline | Code::Conflict => StatusCode::CONFLICT,
        Code::ProductNotFound | Code::ProductAmbiguous | Code::ResponseTooLarge => {
            StatusCode::UNPROCESSABLE_ENTITY
        }
        Code::BodyTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::RateLimited | Code::UpstreamRateLimited => StatusCode::TOO_MANY_REQUESTS,
        Code::InternalError => StatusCode::INTERNAL_SERVER_ERROR,
        Code::UpstreamUnavailable | Code::UpstreamBadResponse => StatusCode::BAD_GATEWAY,
        Code::RequestCancelled | Code::ServerUnavailable | Code::StateUnavailable => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        Code::RequestTimeout => StatusCode::GATEWAY_TIMEOUT,
    }
}
