//! Serves the history as pages on loopback. They have no script, and fetch nothing from elsewhere.

mod charts;
mod layout;
mod overview;
mod server_page;

use std::{collections::HashMap, convert::Infallible, io, net::Ipv4Addr};

use http_body_util::Full;
use hyper::{
    Method, Request, Response, StatusCode,
    body::{Bytes, Incoming},
    header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, HOST, HeaderValue, X_CONTENT_TYPE_OPTIONS},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use overview::Sorting;
use tokio::net::TcpListener;

use super::history::History;
use crate::output::{self, OutputError};

const STYLESHEET: &str = include_str!("dashboard/style.css");
const HTML: &str = "text/html; charset=utf-8";

type Page = Response<Full<Bytes>>;

/// Why the dashboard cannot be served.
#[derive(Debug, thiserror::Error)]
pub enum DashboardError {
    #[error("Port {port} cannot be used: {cause}. Choose another with --port.")]
    PortUnusable { port: u16, cause: io::Error },
    #[error(transparent)]
    Output(#[from] OutputError),
}

/// Prints the dashboard's URL, and serves it until the program is interrupted.
pub async fn serve(port: u16) -> Result<Infallible, DashboardError> {
    let unusable = |cause| DashboardError::PortUnusable { port, cause };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .map_err(unusable)?;
    let bound_port = listener.local_addr().map_err(unusable)?.port();
    output::print(&format!(
        "Dashboard available at http://localhost:{bound_port}"
    ))?;
    loop {
        let (stream, _) = listener.accept().await.map_err(unusable)?;
        let service = service_fn(async |request| Ok::<_, Infallible>(route(&request)));
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .serve_connection(TokioIo::new(stream), service);
        tokio::spawn(connection);
    }
}

fn route(request: &Request<Incoming>) -> Page {
    // Any other name would be that of a web page which has pointed itself at loopback.
    if !matches!(host_name(request), Some("localhost" | "127.0.0.1")) {
        return refusal(StatusCode::FORBIDDEN, "Open it as localhost.");
    }
    if request.method() != Method::GET {
        return refusal(StatusCode::METHOD_NOT_ALLOWED, "Only GET.");
    }
    let query = request.uri().query().unwrap_or_default();
    let parameters: HashMap<String, String> = url::form_urlencoded::parse(query.as_bytes())
        .into_owned()
        .collect();
    match request.uri().path() {
        "/style.css" => page("text/css", STYLESHEET.to_owned()),
        "/" => all_servers(Sorting::from_query(&parameters)),
        "/server" => one_server(parameters.get("target").map_or("", String::as_str)),
        _ => not_found(),
    }
}

/// Returns the `Host` header without its port.
fn host_name(request: &Request<Incoming>) -> Option<&str> {
    request
        .headers()
        .get(HOST)?
        .to_str()
        .ok()?
        .split(':')
        .next()
}

fn all_servers(sorting: Sorting) -> Page {
    let mut warnings = Vec::new();
    let runs = History::of_user().runs(None, &mut warnings);
    page(HTML, overview::render(&runs, sorting, &warnings))
}

fn one_server(target: &str) -> Page {
    let mut warnings = Vec::new();
    let runs = History::of_user().runs(Some(target), &mut warnings);
    match server_page::render(&runs, &warnings) {
        Some(html) => page(HTML, html),
        None => not_found(),
    }
}

fn not_found() -> Page {
    refusal(StatusCode::NOT_FOUND, "Not found.")
}

fn refusal(status: StatusCode, reason: &str) -> Page {
    let mut response = page("text/plain", reason.to_owned());
    *response.status_mut() = status;
    response
}

fn page(media_type: &'static str, body: String) -> Page {
    let mut response = Response::new(Full::from(body));
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    headers.insert(
        CONTENT_SECURITY_POLICY,
        HeaderValue::from_static("default-src 'self'"),
    );
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
