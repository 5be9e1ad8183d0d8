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

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    time::sleep,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Site,
    places::{Connection, Places},
    routes,
};
use crate::host::config::Setting;

const MAX_HEAD_BYTES: usize = 64 << 10;
/// A client has this many times `HTTP_READ_TIMEOUT_MS` to take a reply.
const SEND_PATIENCE: u32 = 3;
const AFTER_FAILED_ACCEPT: Duration = Duration::from_secs(1);
/// For an evicted connection to close its socket.
const AFTER_EVICTION: Duration = Duration::from_millis(1);

/// Gives the connections that are still open. Each closes after its current request.
pub async fn accept_until(
    listener: TcpListener,
    site: &Arc<Site>,
    stop: impl Future<Output = ()>,
) -> TaskTracker {
    let places = Places::new(site.service.config.number(Setting::HttpMaxConnections) as usize);
    let (open, stopping) = (TaskTracker::new(), CancellationToken::new());
    let accept = async {
        let mut has_warned = false;
        for number in 0.. {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let Some(connection) = places.admit(number).await else {
                        return;
                    };
                    let site = site.clone();
                    let stopping = stopping.child_token();
                    open.spawn(async move {
                        site.access.metrics.connections.inc();
                        converse(stream, &site, &connection, &stopping).await;
                        site.access.metrics.connections.dec();
                    });
                }
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    // The limit on open files may be reached before the server's own.
                    let has_made_room = places.evict_oldest();
                    if !std::mem::replace(&mut has_warned, true) || !has_made_room {
                        let remedy = "Raise the limit on open files, or lower HTTP_MAX_CONNECTIONS";
                        tracing::warn!(name: "accept_failed", "A connection could not be accepted: {error}. {remedy}.");
                    }
                    sleep(if has_made_room {
                        AFTER_EVICTION
                    } else {
                        AFTER_FAILED_ACCEPT
                    })
                    .await;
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

async fn converse(
    stream: TcpStream,
    site: &Site,
    connection: &Arc<Connection>,
    stopping: &CancellationToken,
) {
    let Ok(local) = stream.set_nodelay(true).and_then(|()| stream.local_addr()) else {
        return;
    };
    let read_timeout = site.service.config.millis(Setting::HttpReadTimeoutMs);
    // Odd while a request is being worked on.
    let steps = &AtomicU64::new(0);
    let answer = service_fn(|request| async move {
        steps.fetch_add(1, Ordering::Relaxed);
        let response = routes::answer(site, connection, local.ip(), request).await;
        steps.fetch_add(1, Ordering::Relaxed);
        Ok::<_, Infallible>(response)
    });
    let mut exchange = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(read_timeout)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), answer)
    );
    let served = async {
        tokio::select! {
            _ = exchange.as_mut() => return,
            () = stopping.cancelled() => exchange.as_mut().graceful_shutdown(),
        }
        let _ = exchange.await;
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
        () = connection.evicted.cancelled() => {}
    }
}
