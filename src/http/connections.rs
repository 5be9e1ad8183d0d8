//! Accepts connections, and closes each when its client stalls, it is evicted or the server stops.

use std::{
    convert::Infallible,
    io,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use http_body_util::{BodyExt, Either};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    time::sleep,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    capacity::{Capacity, Connection},
    request,
    state::ServerState,
};
use crate::host::config::Setting;

/// The most bytes in a request's line and headers.
const MAX_HEAD_BYTES: usize = 64 << 10;
/// A client has this many times `HTTP_READ_TIMEOUT_MS` to read a response.
const SEND_TIMEOUT_FACTOR: u32 = 3;
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_secs(1);
/// This gives an evicted connection time to close its socket.
const PAUSE_AFTER_EVICTION: Duration = Duration::from_millis(1);

/// Serves each new connection on a task of its own, until `stop` completes.
///
/// Returns the tasks of the connections that are still open. Each closes after its current request.
pub async fn accept_until(
    listener: TcpListener,
    server: &Arc<ServerState>,
    stop: impl Future<Output = ()>,
) -> TaskTracker {
    let tasks = TaskTracker::new();
    let stopping = CancellationToken::new();
    tokio::select! {
        () = accept_all(&listener, server, &tasks, &stopping) => {}
        () = stop => {}
    }
    drop(listener);
    stopping.cancel();
    tasks.close();
    tasks
}

async fn accept_all(
    listener: &TcpListener,
    server: &Arc<ServerState>,
    tasks: &TaskTracker,
    stopping: &CancellationToken,
) {
    let capacity = Capacity::new(server.config().number(Setting::HttpMaxConnections) as usize);
    let mut has_warned = false;
    for connection_id in 0.. {
        match listener.accept().await {
            Ok((stream, _peer)) => {
                let Some(connection) = capacity.admit(connection_id).await else {
                    return;
                };
                let server = server.clone();
                let stopping = stopping.child_token();
                tasks.spawn(async move {
                    server.access.metrics.connections.inc();
                    serve_connection(stream, &server, &connection, &stopping).await;
                    server.access.metrics.connections.dec();
                });
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                // The limit on open files may be reached before the server's own limit.
                let has_made_room = capacity.evict_longest_idle();
                if !has_warned || !has_made_room {
                    has_warned = true;
                    tracing::warn!(
                        name: "accept_failed",
                        "A connection could not be accepted: {error}. Raise the limit on open \
                         files, or lower HTTP_MAX_CONNECTIONS."
                    );
                }
                if has_made_room {
                    sleep(PAUSE_AFTER_EVICTION).await;
                } else {
                    sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
                }
            }
        }
    }
}

/// Answers one connection's requests. Once `stopping` is cancelled, it takes no further request.
async fn serve_connection(
    stream: TcpStream,
    server: &ServerState,
    connection: &Arc<Connection>,
    stopping: &CancellationToken,
) {
    let Ok(local_address) = stream.set_nodelay(true).and_then(|()| stream.local_addr()) else {
        return;
    };
    let read_timeout = server.config().millis(Setting::HttpReadTimeoutMs);
    let stall_detector = &Arc::new(StallDetector::default());
    let service = service_fn(|request| async move {
        stall_detector.note_request_boundary();
        let response = request::answer(server, connection, local_address.ip(), request).await;
        stall_detector.note_request_boundary();
        Ok::<_, Infallible>(response.map(|body| match body {
            Either::Left(whole) => Either::Left(whole),
            Either::Right(stream) => {
                let stall_detector = stall_detector.clone();
                Either::Right(stream.inspect_frame(move |_| stall_detector.note_piece_sent()))
            }
        }))
    });
    let mut http = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(read_timeout)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), service)
    );
    let served = async {
        tokio::select! {
            _ = http.as_mut() => return,
            () = stopping.cancelled() => http.as_mut().graceful_shutdown(),
        }
        let _ = http.await;
    };
    tokio::select! {
        () = served => {}
        () = stall_detector.stalled_for(read_timeout * SEND_TIMEOUT_FACTOR) => {}
        () = connection.evicted.cancelled() => {}
    }
}

/// Notices a client that does not read its response, for which hyper has no timeout.
#[derive(Default)]
struct StallDetector {
    /// Counts the starts and ends of requests, so it is odd while one is being worked on.
    boundaries: AtomicU64,
}

impl StallDetector {
    /// Records that work on a request has started or ended.
    fn note_request_boundary(&self) {
        self.boundaries.fetch_add(1, Ordering::Relaxed);
    }

    /// Records that the client is taking a long response, in a way that keeps the count odd or even.
    fn note_piece_sent(&self) {
        self.boundaries.fetch_add(2, Ordering::Relaxed);
    }

    /// Completes once no request has been worked on, and no piece has been sent, for a whole `interval`.
    async fn stalled_for(&self, interval: Duration) {
        loop {
            let before = self.boundaries.load(Ordering::Relaxed);
            sleep(interval).await;
            let was_between_requests = before.is_multiple_of(2);
            if was_between_requests && before == self.boundaries.load(Ordering::Relaxed) {
                return;
            }
        }
    }
}
