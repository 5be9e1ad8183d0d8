//! Handles the process's signals. Both functions need a runtime, and on Unix they take effect as
//! soon as they are called.

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Returns a future that ends at the first SIGINT or SIGTERM.
#[cfg(unix)]
pub fn stop_requested() -> impl Future<Output = ()> {
    async fn received(signal: Option<Signal>) -> Option<()> {
        signal?.recv().await
    }
    let interrupt = signal(SignalKind::interrupt()).ok();
    let terminate = signal(SignalKind::terminate()).ok();
    async {
        tokio::select! {
            Some(()) = received(interrupt) => {}
            Some(()) = received(terminate) => {}
            else => std::future::pending().await,
        }
    }
}

/// Waits for the first Ctrl-C.
#[cfg(not(unix))]
pub async fn stop_requested() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

/// Makes a limit on file size fail the write, like a full disk, instead of killing the process.
pub fn survive_file_size_limit() {
    // The handler stays installed after its listener is dropped.
    #[cfg(unix)]
    let _ = signal(SignalKind::from_raw(libc::SIGXFSZ));
}
