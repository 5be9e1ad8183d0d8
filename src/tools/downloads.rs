//! The downloads of OSV's archives that checks of a package wait for.
//!
//! Each ecosystem has one download at a time, which all its checks share, and which goes on when they have left.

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
    feeds::sync::{self, Bridge},
    host::{
        awaited::Awaited,
        config::Config,
        disk_queue::{STALLED_AFTER, patient_calls},
        locks::lock,
        progress::Progress,
    },
    mirror::Problem,
    model::{
        Ecosystem,
        error::{Code, ToolError},
    },
    source::{Source, Trace},
    upstream::cache::flight::Flight,
};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

pub struct Downloads {
    newest: Mutex<BTreeMap<Ecosystem, Download>>,
    /// The mirror has one writer at a time, so downloads wait here, where that takes no thread.
    turn: Arc<tokio::sync::Mutex<()>>,
    patient_calls: Semaphore,
}

#[derive(Clone)]
struct Download {
    /// Its outcome is what failed, as sentences.
    flight: Arc<Flight<Vec<String>>>,
    started: Instant,
}

pub fn nothing_was_checked(problem: Problem) -> ToolError {
    ToolError::new(
        Code::NotAvailableOffline,
        format!("Nothing was checked: {problem}."),
    )
}

impl Downloads {
    pub fn new(config: &Config) -> Self {
        Self {
            newest: Mutex::default(),
            turn: Arc::default(),
            patient_calls: Semaphore::new(patient_calls(config)),
        }
    }

    /// Waits for the ecosystem's advisories if the mirror lacks them or they are due. Gives what failed, as sentences.
    pub async fn supply(
        &self,
        source: &Source,
        trace: &Trace,
        ecosystem: Ecosystem,
    ) -> Result<Vec<String>, ToolError> {
        let mirror = source.mirror.clone();
        let config = source.upstream.config.clone();
        let is_due = source.on_mirrors_disk(trace, move || {
            sync::needs_download(&mirror, &config, &[ecosystem])
        });
        if !is_due.await?.map_err(nothing_was_checked)? {
            return Ok(Vec::new());
        }
        let download = self.join_or_start(source, ecosystem);
        let place = self.patient_calls.try_acquire();
        let gives_up = match place {
            Ok(_) => trace.deadline,
            Err(_) => trace.deadline.min(download.started + STALLED_AFTER),
        };
        let mut status = download.flight.status.clone();
        loop {
            if let Some(outcome) = status.borrow_and_update().outcome.clone() {
                return outcome;
            }
            let now = Instant::now();
            if now >= gives_up {
                return Err(trace.out_of_time(Awaited::Advisories(ecosystem.name())));
            }
            trace.report(|| {
                format!(
                    "Waiting for the download of OSV's {} advisories",
                    ecosystem.name()
                )
            });
            if let Ok(Err(_)) =
                timeout_at(gives_up.min(now + PROGRESS_INTERVAL), status.changed()).await
            {
                return Err(ToolError::internal());
            }
        }
    }

    fn join_or_start(&self, source: &Source, ecosystem: Ecosystem) -> Download {
        let mut newest = lock(&self.newest);
        if let Some(download) = newest
            .get(&ecosystem)
            .filter(|download| download.flight.is_under_way())
        {
            return download.clone();
        }
        let mirror = source.mirror.clone();
        let upstream = source.upstream.clone();
        let bridge = Bridge::new(CancellationToken::new());
        let turn = self.turn.clone();
        let flight = Flight::start(|_| async move {
            let _turn = turn.lock().await;
            let work =
                move || sync::supply(&mirror, &upstream, &bridge, &[ecosystem], Progress::Log);
            spawn_blocking(work)
                .await
                .map_err(|_| ToolError::internal())?
                .map_err(nothing_was_checked)
        });
        let download = Download {
            flight,
            started: Instant::now(),
        };
        newest.insert(ecosystem, download.clone());
        download
    }
}
