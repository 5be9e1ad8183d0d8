//! Brings the mirror up to date from every source in the table of providers.
//!
//! A sync runs on a blocking thread, and hands its requests to the runtime. One source's failure
//! does not stop the others.

mod background;
mod download;
mod single_file;
mod supply;

use std::{
    fs::{self, File},
    io::{self, Seek},
    path::PathBuf,
    sync::Arc,
};

pub use background::keep_fresh;
use download::Downloader;
pub(super) use download::Target;
pub use download::{DownloadError, probe};
use indicatif::ProgressBar;
use nvd_mcp_arguments::Moment;
pub use supply::{download_for_scan, needs_download};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::providers::PROVIDERS;
use crate::{
    host::{config::Config, progress::Progress},
    mirror::{LastSync, LoadError, Writer},
    model::Ecosystem,
    upstream::{Upstream, limiter::RequestPriority},
};

/// What a sync is asked to do.
pub struct SyncOptions {
    /// `Background` marks a server's own refresh, which only updates what the mirror already has.
    pub priority: RequestPriority,
    /// Whether to mirror the CPE match criteria from now on.
    pub adds_matches: bool,
    /// Whether to load every file again, whatever its checksum or ETag.
    pub is_full: bool,
    /// The ecosystems whose OSV archives to mirror from now on, besides those that are there.
    pub ecosystems: Vec<Ecosystem>,
}

impl SyncOptions {
    /// Returns the options of a sync that asks for nothing new.
    fn update_only(priority: RequestPriority) -> Self {
        Self {
            priority,
            adds_matches: false,
            is_full: false,
            ecosystems: Vec::new(),
        }
    }
}

/// Lets a blocking thread wait for work that the async runtime does.
#[derive(Clone)]
pub struct RuntimeBridge {
    runtime: Handle,
    stop: CancellationToken,
}

impl RuntimeBridge {
    /// Connects to the current runtime. `stop` must be cancelled before that runtime ends.
    pub fn new(stop: CancellationToken) -> Self {
        Self {
            runtime: Handle::current(),
            stop,
        }
    }

    /// Blocks until `work` ends. Fails if the bridge is stopped first.
    pub(super) fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T, LoadError> {
        let outcome = self.runtime.block_on(self.stop.run_until_cancelled(work));
        outcome.ok_or(LoadError::Interrupted)
    }
}

/// Syncs every source, and records the run in the mirror. Returns a sentence for each source that
/// failed. An error means that the disk failed or the sync was interrupted.
pub fn run(
    writer: &mut Writer,
    upstream: &Arc<Upstream>,
    bridge: &RuntimeBridge,
    options: SyncOptions,
) -> Result<Vec<String>, LoadError> {
    let mut last_sync = LastSync {
        started_at: Moment::now(),
        finished: false,
        problems: Vec::new(),
    };
    // Before the first sync every record came from an import, which older formats did not note.
    if writer.state.last_sync.is_none() {
        writer.mark_all_as_imported()?;
    }
    // What was asked for is stored first, so that a later sync finishes what this one begins.
    writer.update_state(|state| {
        state.last_sync = Some(last_sync.clone());
        state.wants_matches |= options.adds_matches;
        for ecosystem in &options.ecosystems {
            state.wanted_archives.insert(ecosystem.name().to_owned());
        }
    })?;
    let progress = match options.priority {
        RequestPriority::Background => Progress::Log,
        _ => Progress::Terminal,
    };
    let mut syncer = Syncer::new(writer, upstream, bridge, options, progress);
    for provider in PROVIDERS {
        (provider.sync)(&mut syncer)?;
    }
    // Advisories from an earlier OSV_BASE_URL are kept until all of them have been replaced.
    if syncer.options.is_full && syncer.failures.is_empty() {
        syncer.writer.remove_advisories_of_other_addresses()?;
    }
    last_sync.finished = true;
    last_sync.problems = syncer.failures;
    writer.update_state(|state| state.last_sync = Some(last_sync.clone()))?;
    Ok(last_sync.problems)
}

/// A sync in progress, through which each source downloads, stores and reports.
pub(super) struct Syncer<'a> {
    pub writer: &'a mut Writer,
    pub config: &'a Config,
    pub upstream: &'a Upstream,
    pub bridge: &'a RuntimeBridge,
    pub downloader: Downloader<'a>,
    pub options: SyncOptions,
    pub progress: Progress,
    /// A sentence for each failure so far.
    failures: Vec<String>,
}

/// A downloaded file, ready to be read from its start.
pub(super) struct Download {
    pub file: File,
    /// The last part of the URL that answered.
    pub name: String,
    pub etag: Option<String>,
}

impl<'a> Syncer<'a> {
    fn new(
        writer: &'a mut Writer,
        upstream: &'a Upstream,
        bridge: &'a RuntimeBridge,
        options: SyncOptions,
        progress: Progress,
    ) -> Self {
        Self {
            writer,
            config: &upstream.config,
            upstream,
            bridge,
            downloader: Downloader::new(&upstream.config, bridge),
            options,
            progress,
            failures: Vec::new(),
        }
    }

    /// Whether a server started this sync by itself, with no user waiting for it.
    pub fn is_background(&self) -> bool {
        self.options.priority == RequestPriority::Background
    }

    /// Returns how many failures [`Self::record_outcome`] has recorded.
    pub fn failure_count(&self) -> usize {
        self.failures.len()
    }

    /// Reports a failure to update the data named by `label`, and lets the sync go on. A failing
    /// disk or an interruption is passed on, as nothing else could succeed either.
    pub fn record_outcome(
        &mut self,
        label: &str,
        outcome: Result<(), LoadError>,
    ) -> Result<(), LoadError> {
        let Err(LoadError::Refused(reason)) = outcome else {
            return outcome;
        };
        let sentence = format!("{label} not updated: {}.", reason.trim_end_matches('.'));
        self.progress.fail(&sentence);
        self.failures.push(sentence);
        Ok(())
    }

    /// Downloads `url` into a temporary file. Returns `None` if the server says that the copy with
    /// this `etag` is still current.
    pub fn download_if_changed(
        &mut self,
        url: &str,
        max_bytes: u64,
        etag: Option<String>,
        bar: &ProgressBar,
    ) -> Result<Option<Download>, LoadError> {
        let mut file = self.temporary_file()?;
        let target = Target {
            file: &mut file,
            max_bytes,
            has_checksum: false,
            etag,
        };
        let outcome = self.downloader.fetch(url, target, bar);
        let Some(served) = outcome.map_err(DownloadError::into_problem)? else {
            return Ok(None);
        };
        file.rewind()?;
        Ok(Some(Download {
            file,
            name: served.name,
            etag: served.etag,
        }))
    }

    /// Returns the folder for downloads, which is beside the mirror, and creates it if need be.
    pub fn download_folder(&self) -> io::Result<PathBuf> {
        let mirror_path = self.writer.path().ok_or(io::ErrorKind::NotFound)?;
        let folder = mirror_path.with_file_name("downloads");
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    /// Creates a file in the download folder that is deleted when it is closed.
    pub fn temporary_file(&self) -> io::Result<File> {
        tempfile::tempfile_in(self.download_folder()?)
    }
}
