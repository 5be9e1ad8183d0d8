//! Lets a caller follow a large download that runs on another thread.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use indicatif::ProgressBar;

use crate::host::progress::Progress;

/// The progress of one file at a time. Clones share it.
#[derive(Clone)]
pub struct DownloadWatch {
    pub(in crate::feeds) bar: ProgressBar,
    is_loading: Arc<AtomicBool>,
}

/// How far a file has come.
#[derive(Clone, Copy)]
pub struct DownloadProgress {
    /// Whether the file has arrived, and is being loaded into the mirror.
    pub is_loading: bool,
    /// How many of its bytes have arrived, or have been loaded.
    pub bytes: u64,
    /// The file's size, or 0 while that is not known.
    pub total_bytes: u64,
}

impl DownloadWatch {
    /// Makes a watch that also draws a bar, if `progress` is a terminal.
    pub fn new(progress: Progress) -> Self {
        let watch = Self {
            bar: progress.bar(""),
            is_loading: Arc::default(),
        };
        // The bar shows only from the first download on.
        watch.end();
        watch
    }

    pub fn progress(&self) -> DownloadProgress {
        DownloadProgress {
            is_loading: self.is_loading.load(Ordering::Relaxed),
            bytes: self.bar.position(),
            total_bytes: self.bar.length().unwrap_or(0),
        }
    }

    pub(in crate::feeds) fn begin_download(&self, label: &str) {
        self.is_loading.store(false, Ordering::Relaxed);
        self.bar.set_length(0);
        self.restart(format!("{label}: downloading"));
    }

    pub(in crate::feeds) fn begin_load(&self, label: &str) {
        self.is_loading.store(true, Ordering::Relaxed);
        self.restart(format!("{label}: loading"));
    }

    /// Takes the bar off the terminal, so that a line can be printed.
    pub(in crate::feeds) fn end(&self) {
        self.bar.finish_and_clear();
    }

    fn restart(&self, message: String) {
        self.bar.reset();
        self.bar.set_message(message);
    }
}
