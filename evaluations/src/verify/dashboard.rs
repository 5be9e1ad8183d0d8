//! The history as pages on loopback. They have no script, and fetch nothing from elsewhere.

mod charts;
mod pages;

use std::{collections::HashMap, convert::Infallible, net::Ipv4Addr};

use http_body_util::Full;
use hyper::{
    Method, Request, Response, StatusCode,
    body::{Bytes, Incoming},
    header::{self, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

use super::history::History;
use crate::{Fatal, put};

const HTML: &str = "text/html; charset=utf-8";

/// Until it is interrupted.
pub async fn serve(port: u16) -> Result<bool, Fatal> {
    let failed =
        |error| format!("Port {port} cannot be used: {error}. Choose another with --port.");
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .map_err(failed)?;
    put(
        None,
        &format!(
            "Dashboard available at http://localhost:{}",
            listener.local_addr().map_err(failed)?.port()
        ),
    )?;
    loop {
        let (stream, _) = listener.accept().await.map_err(failed)?;
        let service = service_fn(async |request| Ok::<_, Infallible>(respond(&request)));
        tokio::spawn(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .serve_connection(TokioIo::new(stream), service),
        );
    }
}

fn respond(request: &Request<Incoming>) -> Response<Full<Bytes>> {
    let host = request
        .headers()
        .get(header::HOST)
        .and_then(|host| host.to_str().ok()?.split(':').next());
    let query: HashMap<_, _> =
        url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()).collect();
    let (given, mut warnings) = (
        |name: &str| query.get(name).map(|value| &**value),
        Vec::new(),
    );
    let plain = |status, text: &str| (status, "text/plain", text.to_owned());
    let (status, media_type, body) = match request.uri().path() {
        // Another name would be a page that points itself at loopback.
        _ if !matches!(host, Some("localhost" | "127.0.0.1")) => {
            plain(StatusCode::FORBIDDEN, "Open it as localhost.")
        }
        _ if request.method() != Method::GET => plain(StatusCode::METHOD_NOT_ALLOWED, "Only GET."),
        "/style.css" => (
            StatusCode::OK,
            "text/css",
            include_str!("dashboard/style.css").to_owned(),
        ),
        "/" => (
            StatusCode::OK,
            HTML,
            pages::portfolio(
                &History::of_user().runs(None, &mut warnings),
                given("sort"),
                given("reverse").is_some(),
                &warnings,
            ),
        ),
        "/server"
            if let runs @ [_, ..] =
                &History::of_user().runs(given("target").or(Some("")), &mut warnings)[..] =>
        {
            (StatusCode::OK, HTML, pages::server(runs, &warnings))
        }
        _ => plain(StatusCode::NOT_FOUND, "Not found."),
    };
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, "default-src 'self'"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
