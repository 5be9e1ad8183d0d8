//! Signals. Both functions need a runtime. On Unix they take effect when they are called.

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Ends at the first SIGINT or SIGTERM.
#[cfg(unix)]
pub fn stop_requested() -> impl Future<Output = ()> {
    async fn received(signal: Option<Signal>) -> Option<()> {
        signal?.recv().await
    }
    let (interrupt, terminate) = (
        signal(SignalKind::interrupt()).ok(),
        signal(SignalKind::terminate()).ok(),
    );
    async {
        tokio::select! {
            Some(()) = received(interrupt) => {}
            Some(()) = received(terminate) => {}
            else => std::future::pending().await,
        }
    }
}

/// Ends at the first Ctrl-C.
#[cfg(not(unix))]
pub async fn stop_requested() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

/// Makes a limit on file size fail the write, like a full disk, instead of killing the process.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    drop(signal(SignalKind::from_raw(libc::SIGXFSZ)));
}
