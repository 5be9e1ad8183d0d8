//! One request's way in: host and origin, route and method, key, body.

use std::{net::IpAddr, sync::Arc};

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::{
    HeaderMap, Method, Request, StatusCode,
    body::{Body, Bytes, Incoming},
    header::{self, HeaderValue},
};
use nvd_mcp_arguments::quoted;
use serde_json::{Map, Value};

use super::{
    MCP_PATH, Site, downloads, mcp, openapi,
    places::{Connection, Place},
    reply::{self, Response},
    rest,
};
use crate::{
    host::config::Setting,
    model::{
        catalog::Tool,
        error::{Code, ToolError},
    },
    team::{
        access::Visitor,
        keys::{self, METRICS_SCOPE},
    },
    tools::{Caller, status},
};

enum Route {
    Mcp,
    Tool(Vec<rest::Endpoint>),
    /// With its token.
    Download(String),
    OpenApi,
    Metrics,
    Health,
    Unknown,
}

impl Route {
    fn of(path: &str) -> Self {
        match path.trim_end_matches('/') {
            MCP_PATH => Self::Mcp,
            openapi::PATH => Self::OpenApi,
            "/metrics" => Self::Metrics,
            "/healthz" => Self::Health,
            path if let Some(rest) = path.strip_prefix(downloads::PATH) => {
                Self::Download(rest.split('/').take(1).collect())
            }
            path => Some(rest::endpoints(path))
                .filter(|found| !found.is_empty())
                .map_or(Self::Unknown, Self::Tool),
        }
    }

    fn label(&self) -> &'static str {
        match self {
            Self::Mcp => "mcp",
            Self::Tool(_) => "rest",
            Self::Download(_) => "download",
            Self::OpenApi => "openapi",
            Self::Metrics => "metrics",
            Self::Health => "healthz",
            Self::Unknown => "other",
        }
    }

    fn methods(&self) -> &'static str {
        match self {
            Self::Mcp => "POST",
            Self::Tool(endpoints) => {
                match ["GET", "POST"]
                    .map(|method| endpoints.iter().any(|endpoint| endpoint.method == method))
                {
                    [true, true] => "GET, POST",
                    [true, false] => "GET",
                    _ => "POST",
                }
            }
            _ => "GET, HEAD",
        }
    }
}

pub async fn answer(
    site: &Site,
    connection: &Arc<Connection>,
    local: IpAddr,
    request: Request<Incoming>,
) -> Response {
    let route = Route::of(request.uri().path());
    let checked = match route {
        // A load balancer asks under any name.
        Route::Health => Ok(None),
        _ => site.guard.check(request.headers(), local),
    };
    let outcome = match &checked {
        Ok(Some(_)) if request.method() == Method::OPTIONS => {
            Ok(preflight(&route, request.headers()))
        }
        Ok(_) => follow(site, connection, &route, request).await,
        Err(error) => Err(error.clone()),
    };
    let mut response = outcome.unwrap_or_else(|error| reply::error(&error));
    let (status, fixed) = (response.status(), HeaderValue::from_static);
    let headers = response.headers_mut();
    headers.extend([
        (header::CACHE_CONTROL, fixed("no-store")),
        (header::X_CONTENT_TYPE_OPTIONS, fixed("nosniff")),
    ]);
    headers.extend(
        (status == StatusCode::METHOD_NOT_ALLOWED).then(|| (header::ALLOW, fixed(route.methods()))),
    );
    // A client that is turned away must not keep a connection that another could use.
    headers.extend(
        (status == StatusCode::SERVICE_UNAVAILABLE).then(|| (header::CONNECTION, fixed("close"))),
    );
    if let Ok(Some(origin)) = checked {
        headers.extend([
            (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
            (header::VARY, fixed("Origin")),
        ]);
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, fixed("Retry-After"));
    }
    site.access
        .metrics
        .count_request(route.label(), status.as_str());
    response
}

fn preflight(route: &Route, asked: &HeaderMap) -> Response {
    let mut response = reply::empty(StatusCode::NO_CONTENT);
    let (headers, names) = (
        response.headers_mut(),
        asked.get(header::ACCESS_CONTROL_REQUEST_HEADERS),
    );
    headers.insert(
        header::ACCESS_CONTROL_ALLOW_METHODS,
        HeaderValue::from_static(route.methods()),
    );
    headers.extend(names.map(|names| (header::ACCESS_CONTROL_ALLOW_HEADERS, names.clone())));
    response
}

async fn follow(
    site: &Site,
    connection: &Arc<Connection>,
    route: &Route,
    request: Request<Incoming>,
) -> Result<Response, ToolError> {
    let (head, body) = request.into_parts();
    let visitor = async {
        let secret = bearer(&head.headers);
        let mut visitor = site
            .checking_key(site.access.identify(secret, route.label()))
            .await?;
        visitor.lender = Some(downloads::lender(
            &site.loans,
            &head.headers,
            secret.map(keys::hash),
        ));
        Ok::<_, ToolError>(visitor)
    };
    match route {
        Route::Unknown => {
            let (path, described) = (quoted(head.uri.path()), openapi::PATH);
            let message = format!(
                "There is no route {path}. MCP is at {MCP_PATH}, and {described} lists the others."
            );
            Err(ToolError::new(Code::UnknownRoute, message))
        }
        _ if !route
            .methods()
            .split(", ")
            .any(|method| head.method == method) =>
        {
            Err(ToolError::new(
                Code::MethodNotAllowed,
                format!("This route takes only {}.", route.methods()),
            ))
        }
        // It takes no place, so that a busy server is not taken for a dead one.
        Route::Health => Ok(reply::json(StatusCode::OK, r#"{"status":"ok"}"#)),
        Route::OpenApi => {
            visitor.await?;
            let document = async {
                Ok(reply::json(
                    StatusCode::OK,
                    openapi::document(&site.service).to_string(),
                ))
            };
            in_a_place(connection, document).await
        }
        Route::Metrics => in_a_place(connection, metrics(site, &visitor.await?)).await,
        Route::Download(token) => in_a_place(connection, downloads::send(site, token)).await,
        Route::Tool(endpoints) => {
            let endpoint = endpoints
                .iter()
                .find(|endpoint| head.method == endpoint.method)
                .ok_or_else(ToolError::internal)?;
            let visitor = visitor.await?;
            let body = read(site, body).await?;
            let query = head.uri.query().unwrap_or_default();
            in_a_place(
                connection,
                rest::call(site, &visitor, endpoint, query, &body),
            )
            .await
        }
        Route::Mcp => {
            let (visitor, body) = (visitor.await?, read(site, body).await?);
            in_a_place(connection, mcp::answer(site, visitor, head, &body)).await
        }
    }
}

/// A reply's bytes, which hyper drops once it has sent them. Until then the connection is not closed to make room.
struct Unsent {
    bytes: Bytes,
    _place: Place,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Does the work for a request that has arrived whole, if the server has a place for it.
async fn in_a_place(
    connection: &Arc<Connection>,
    work: impl Future<Output = Result<Response, ToolError>>,
) -> Result<Response, ToolError> {
    let place = connection.take_place()?;
    let (head, body) = work.await?.into_parts();
    let Ok(body) = body.collect().await;
    let unsent = Unsent {
        bytes: body.to_bytes(),
        _place: place,
    };
    Ok(Response::from_parts(head, Bytes::from_owner(unsent).into()))
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, secret) = headers
        .get(header::AUTHORIZATION)?
        .as_bytes()
        .split_at_checked("Bearer ".len())?;
    scheme
        .eq_ignore_ascii_case(b"Bearer ")
        .then(|| secret.trim_ascii())
}

async fn read(site: &Site, body: Incoming) -> Result<Bytes, ToolError> {
    let config = &site.service.config;
    let (max, patience) = (
        config.number(Setting::HttpMaxBodyBytes),
        config.millis(Setting::HttpReadTimeoutMs),
    );
    let too_large = || {
        let message = format!(
            "The body is over {max} bytes. Send less at once, or raise HTTP_MAX_BODY_BYTES."
        );
        ToolError::new(Code::BodyTooLarge, message)
    };
    if body.size_hint().lower() > max {
        return Err(too_large());
    }
    match tokio::time::timeout(patience, Limited::new(body, max as usize).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err(ToolError::new(
            Code::InvalidInput,
            format!("The body broke off ({error}). Send it again."),
        )),
        Err(_) => {
            let message = format!(
                "The body took over {} ms to arrive. Send it again.",
                patience.as_millis()
            );
            Err(ToolError::new(Code::BodyTimeout, message))
        }
    }
}

async fn metrics(site: &Site, visitor: &Visitor) -> Result<Response, ToolError> {
    let status = site
        .service
        .call(Tool::named(status::TOOL)?, Map::new(), Caller::default())
        .await;
    let status = status.map_or(Value::Null, |mut payload| payload.value["data"].take());
    let text = site
        .access
        .metrics
        .render(&status, visitor.has(METRICS_SCOPE))
        .map_err(|_| ToolError::internal())?;
    Ok(reply::typed(StatusCode::OK, prometheus::TEXT_FORMAT, text))
}
