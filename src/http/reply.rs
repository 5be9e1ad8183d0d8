//! Responses, and the status that each error has.

use http_body_util::Full;
use hyper::{
    StatusCode,
    body::Bytes,
    header::{self, HeaderValue},
};

use crate::model::error::{Code, ToolError, whole_seconds};

pub const JSON: &str = "application/json";

pub type Response = hyper::Response<Full<Bytes>>;

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

pub fn typed(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = empty(status).map(|_| Full::new(body.into()));
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

pub fn json(status: StatusCode, body: impl Into<Bytes>) -> Response {
    typed(status, JSON, body)
}

pub fn error(error: &ToolError) -> Response {
    let mut response = json(status(error.code), error.to_json().to_string());
    let headers = response.headers_mut();
    headers.extend(
        error
            .retry_after
            .map(|wait| (header::RETRY_AFTER, whole_seconds(wait).into())),
    );
    if error.code == Code::Unauthorized {
        headers.insert(
            header::WWW_AUTHENTICATE,
            HeaderValue::from_static("Bearer realm=\"nvd-mcp\""),
        );
    }
    response
}

fn status(code: Code) -> StatusCode {
    match code {
        Code::InvalidInput | Code::DateRangeTooLarge | Code::InvalidCursor => {
            StatusCode::BAD_REQUEST
        }
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Forbidden | Code::MissingScope => StatusCode::FORBIDDEN,
        Code::CveNotFound
        | Code::CpeNotFound
        | Code::NotFound
        | Code::UnknownTool
        | Code::UnknownRoute => StatusCode::NOT_FOUND,
        Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Code::BodyTimeout => StatusCode::REQUEST_TIMEOUT,
        // Not 404, which a script would take for "there is nothing to find".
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
