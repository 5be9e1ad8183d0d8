//! The downloads of OSV's archives that checks of a package wait for.
//!
//! Each ecosystem has one download at a time. All its checks share it, and it goes on when they
//! have left.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{
    sync::Semaphore,
    task::spawn_blocking,
    time::{Instant, timeout_at},
};
use tokio_util::sync::CancellationToken;

use crate::{
    feeds::sync::{self, RuntimeBridge},
    host::{
        awaited::Awaited,
        config::Config,
        disk_queue::{STALLED_AFTER, max_waiting_calls},
        locks::lock,
        progress::Progress,
    },
    mirror::LoadError,
    model::{
        Ecosystem,
        error::{Code, ToolError},
    },
    source::{ProgressUpdate, Source, Trace},
    upstream::cache::flight::Flight,
};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

/// Starts downloads, and lets calls wait for them.
pub struct Downloads {
    /// The latest download of each ecosystem, which may have ended.
    latest: Mutex<BTreeMap<Ecosystem, Download>>,
    /// The mirror has one writer at a time, so downloads wait here, where that takes no thread.
    writer_turn: Arc<tokio::sync::Mutex<()>>,
    /// Limits how many calls may wait until their own deadline for a slow download.
    long_waits: Semaphore,
}

#[derive(Clone)]
struct Download {
    /// The running task. Its outcome has a sentence for each part that failed.
    flight: Arc<Flight<Vec<String>>>,
    started: Instant,
}

/// Makes the error for a check of a package that the mirror could not serve.
pub fn nothing_was_checked(cause: LoadError) -> ToolError {
    let message = format!("Nothing was checked: {cause}.");
    ToolError::new(Code::NotAvailableOffline, message)
}

impl Downloads {
    /// Starts with no download.
    pub fn new(config: &Config) -> Self {
        Self {
            latest: Mutex::default(),
            writer_turn: Arc::default(),
            long_waits: Semaphore::new(max_waiting_calls(config)),
        }
    }

    /// Downloads the ecosystem's advisories if the mirror lacks them or they are due, and waits for
    /// that. Returns a sentence for each part of the download that failed.
    pub async fn ensure_advisories(
        &self,
        source: &Source,
        trace: &Trace,
        ecosystem: Ecosystem,
    ) -> Result<Vec<String>, ToolError> {
        let mirror = source.mirror.clone();
        let config = source.upstream.config.clone();
        let needs_download = move || sync::needs_download(&mirror, &config, &[ecosystem]);
        let is_due = source
            .on_mirrors_disk(trace, needs_download)
            .await?
            .map_err(nothing_was_checked)?;
        if !is_due {
            return Ok(Vec::new());
        }
        let download = self.join_or_start(source, ecosystem);
        // The permit is held for as long as this call waits.
        let permit = self.long_waits.try_acquire();
        let deadline = match permit {
            Ok(_) => trace.deadline,
            Err(_) => trace.deadline.min(download.started + STALLED_AFTER),
        };
        download.wait_until(deadline, trace, ecosystem).await
    }

    /// Returns the ecosystem's running download, and starts one if there is none.
    fn join_or_start(&self, source: &Source, ecosystem: Ecosystem) -> Download {
        let mut latest = lock(&self.latest);
        if let Some(download) = latest.get(&ecosystem)
            && download.flight.is_under_way()
        {
            return download.clone();
        }
        let mirror = source.mirror.clone();
        let upstream = source.upstream.clone();
        let bridge = RuntimeBridge::new(CancellationToken::new());
        let writer_turn = self.writer_turn.clone();
        let flight = Flight::start(|_| async move {
            let _turn = writer_turn.lock().await;
            let work = move || {
                sync::download_for_scan(&mirror, &upstream, &bridge, &[ecosystem], Progress::Log)
            };
            spawn_blocking(work)
                .await
                .map_err(|_| ToolError::internal())?
                .map_err(nothing_was_checked)
        });
        let download = Download {
            flight,
            started: Instant::now(),
        };
        latest.insert(ecosystem, download.clone());
        download
    }
}

impl Download {
    /// Waits for the outcome, and meanwhile tells the caller what it is waiting for.
    async fn wait_until(
        &self,
        deadline: Instant,
        trace: &Trace,
        ecosystem: Ecosystem,
    ) -> Result<Vec<String>, ToolError> {
        let name = ecosystem.name();
        let mut status = self.flight.status.clone();
        loop {
            if let Some(outcome) = status.borrow_and_update().outcome.clone() {
                return outcome;
            }
            let now = Instant::now();
            if now >= deadline {
                return Err(trace.out_of_time(Awaited::Advisories(name)));
            }
            trace.report_progress(|| ProgressUpdate {
                message: format!("Waiting for the download of OSV's {name} advisories"),
                is_timed_wait: false,
            });
            let wake_at = deadline.min(now + PROGRESS_INTERVAL);
            if let Ok(Err(_)) = timeout_at(wake_at, status.changed()).await {
                // The task has ended without an outcome.
                return Err(ToolError::internal());
            }
        }
    }
}
