//! Accepts connections, and bounds how many there are and how long a client can hold one.

use std::{
    convert::Infallible,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use hyper::{header, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    time::sleep,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{Site, reply, routes};
use crate::{
    config::Setting,
    error::{Code, ToolError},
    log,
};

const MAX_HEAD_BYTES: usize = 64 << 10;
/// Connections over the limit that are told so. Any more wait to be accepted.
const MAX_TURNED_AWAY: usize = 64;
/// A client has this many times `HTTP_READ_TIMEOUT_MS` to take a reply.
const SEND_PATIENCE: u32 = 3;
const AFTER_FAILED_ACCEPT: Duration = Duration::from_secs(1);

/// Gives the connections that are still open. Each closes after its current request.
pub async fn accept_until(listener: TcpListener, site: &Arc<Site>, stop: impl Future<Output = ()>) -> TaskTracker {
    let max = site.service.config.number(Setting::HttpMaxConnections) as usize;
    let [served, accepted] = [max, max + MAX_TURNED_AWAY].map(|permits| Arc::new(Semaphore::new(permits)));
    let (open, stopping) = (TaskTracker::new(), CancellationToken::new());
    let accept = async {
        while let Ok(permit) = accepted.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let (site, stopping, place) =
                        (site.clone(), stopping.child_token(), served.clone().try_acquire_owned());
                    open.spawn(async move {
                        site.access.metrics.connections.inc();
                        converse(stream, &site, place.is_ok(), &stopping).await;
                        site.access.metrics.connections.dec();
                        drop((place, permit));
                    });
                }
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    let remedy = "Raise the limit on open files, or lower HTTP_MAX_CONNECTIONS";
                    log::warn("accept_failed", &format!("A connection could not be accepted: {error}. {remedy}."));
                    sleep(AFTER_FAILED_ACCEPT).await;
                }
            }
        }
    };
    tokio::select! {
        () = accept => {}
        () = stop => {}
    }
    drop(listener);
    stopping.cancel();
    open.close();
    open
}

async fn converse(stream: TcpStream, site: &Site, has_place: bool, stopping: &CancellationToken) {
    let Ok(local) = stream.set_nodelay(true).and_then(|()| stream.local_addr()) else { return };
    let read_timeout = site.service.config.millis(Setting::HttpReadTimeoutMs);
    // Odd while a request is being worked on.
    let steps = &AtomicU64::new(0);
    let answer = service_fn(|request| async move {
        steps.fetch_add(1, Ordering::Relaxed);
        let response = if has_place { routes::answer(site, local.ip(), request).await } else { too_many(site) };
        steps.fetch_add(1, Ordering::Relaxed);
        Ok::<_, Infallible>(response)
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(read_timeout)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), answer)
    );
    let served = async {
        tokio::select! {
            _ = connection.as_mut() => return,
            () = stopping.cancelled() => connection.as_mut().graceful_shutdown(),
        }
        let _ = connection.await;
    };
    // hyper has no timeout for a client that does not read.
    let stalled = async {
        loop {
            let before = steps.load(Ordering::Relaxed);
            sleep(read_timeout * SEND_PATIENCE).await;
            if before.is_multiple_of(2) && before == steps.load(Ordering::Relaxed) {
                return;
            }
        }
    };
    tokio::select! {
        () = served => {}
        () = stalled => {}
    }
}

fn too_many(site: &Site) -> reply::Response {
    let message = "The server has all the connections that HTTP_MAX_CONNECTIONS allows. Try again in a moment.";
    let mut response =
        reply::error(&ToolError::new(Code::ServerUnavailable, message).retry_after(Duration::from_secs(1)));
    response.headers_mut().insert(header::CONNECTION, header::HeaderValue::from_static("close"));
    site.access.metrics.count_request("other", response.status().as_str());
    response
}
