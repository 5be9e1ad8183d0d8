//! Servers on loopback, for MCP, GitHub and a model.

use std::{
    convert::Infallible,
    net::TcpListener,
    sync::{Arc, Mutex},
};

use http_body_util::{BodyExt, Full};
use hyper::{
    Request, Response,
    body::{Bytes, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use serde_json::Value;

use super::flawed;

pub struct Web {
    pub url: String,
    pub requests: Arc<Mutex<Vec<Request<String>>>>,
}

pub fn reply(status: u16, body: impl ToString) -> Response<String> {
    Response::builder()
        .status(status)
        .header("content-type", "application/json")
        .body(body.to_string())
        .unwrap()
}

impl Web {
    pub fn start(
        respond: impl Fn(&Request<String>) -> Response<String> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let web = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let shared = Arc::new((respond, web.requests.clone()));
        let service = service_fn(move |request: Request<Incoming>| {
            let shared = shared.clone();
            async move {
                let (head, body) = request.into_parts();
                let body =
                    String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
                let request = Request::from_parts(head, body);
                let response = shared.0(&request).map(Full::<Bytes>::from);
                shared.1.lock().unwrap().push(request);
                Ok::<_, Infallible>(response)
            }
        });
        std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap()
                .block_on(async {
                    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                    while let Ok((stream, _)) = listener.accept().await {
                        tokio::spawn(
                            http1::Builder::new()
                                .serve_connection(TokioIo::new(stream), service.clone()),
                        );
                    }
                })
        });
        web
    }

    pub fn mcp(flaw: Value) -> Self {
        Self::start(move |request| as_mcp(request, &flaw))
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .filter_map(|request| serde_json::from_str(request.body()).ok())
            .collect()
    }
}

/// Over HTTP a flaw may also have a `status`, `headers`, `streams`, and `servesAnyOrigin`.
pub fn as_mcp(request: &Request<String>, flaw: &Value) -> Response<String> {
    if request.method() != "POST" {
        return reply(405, "");
    }
    if request.headers().contains_key("origin") && flaw["servesAnyOrigin"] != true {
        return reply(403, "");
    }
    let streams = flaw["streams"] == true;
    let (lines, flaw) = flawed::answer(request.body(), flaw);
    let status = flaw["status"]
        .as_u64()
        .map_or(if lines.is_empty() { 202 } else { 200 }, |status| {
            status as u16
        });
    let mut response = reply(status, lines.concat());
    if streams {
        *response.body_mut() = lines
            .iter()
            .map(|line| format!(": comment\nevent: message\ndata: {line}\n\n"))
            .collect();
        response
            .headers_mut()
            .insert("content-type", "text/event-stream".parse().unwrap());
    }
    for (name, value) in flaw["headers"].as_object().into_iter().flatten() {
        let name: hyper::header::HeaderName = name.parse().unwrap();
        response
            .headers_mut()
            .insert(name, value.as_str().unwrap().parse().unwrap());
    }
    response
}
