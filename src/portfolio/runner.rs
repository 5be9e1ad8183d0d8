//! Starts a run, carries it out on a thread of its own, and records how it ended.
//!
//! A run's process holds the profile's lock file throughout. So a run that is marked as running
//! while that lock is free has lost its process.

use std::{
    fs::File,
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
    time::Duration,
};

use nvd_mcp_arguments::Moment;
use rusqlite::params;

use super::{
    Actor, Portfolio, PortfolioStore, StateAccess,
    journal::NewEvent,
    profiles::Profile,
    runs::{Outline, Run, RunId},
    state_damaged, state_unavailable,
};
use crate::{
    host::{locks::locked_file, store::with_suffix},
    mirror::LoadError,
    model::{
        error::{Code, ToolError},
        generated::enums::{EventKind, LogLevel, RunStatus},
    },
    report::{Report, ScanTargets},
    scan::{Scanner, StoredInventories},
    text::words::counted,
};

/// How long a new run waits for the profile's lock. Another process holds it for a moment while it
/// looks for abandoned runs.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// Why a run has no result. Its text is stored as the run's error.
#[derive(thiserror::Error, Debug)]
enum RunFailure {
    #[error("Nothing was checked: {0}.")]
    Mirror(LoadError),
    #[error("No service could be read.")]
    NothingRead,
    #[error("{}", .0.message)]
    NotStored(ToolError),
    #[error("{}", ToolError::internal().message)]
    Panicked,
    #[error("The process ended before the run did.")]
    Abandoned,
}

/// A run that is recorded as running, and has yet to be carried out.
struct StartedRun {
    run: Run,
    targets: ScanTargets,
    inventories: StoredInventories,
    /// The profile's lock, which must be held until the run's end is recorded.
    lock: File,
}

impl Portfolio {
    /// Starts a scan of the profile in the background, and returns the run while it is running.
    pub async fn start_run(
        self: &Arc<Self>,
        profile_name: Option<String>,
        actor: &Actor,
        scanner: Scanner,
    ) -> Result<Run, ToolError> {
        let portfolio = self.clone();
        let started_by = actor.name.clone();
        let under_way = self.running.token();
        // One job records the run and starts its thread, so that a cancelled call cannot leave a
        // run without a thread.
        let start = move |store: &PortfolioStore| {
            let started = store.begin_run(profile_name.as_deref(), &started_by)?;
            let run = started.run.clone();
            thread::spawn(move || {
                portfolio.carry_out(&started, &scanner);
                drop(started.lock);
                drop(under_way);
            });
            Ok(run)
        };
        // Without a state file there is no profile to scan, so this must not make one.
        self.with_store(actor, StateAccess::Read, start).await
    }

    /// Takes the lock that a process holds while it runs a scan of this profile.
    fn lock_profile(&self, profile_id: i64, timeout: Duration) -> io::Result<File> {
        let state_file = self.path().ok_or(io::ErrorKind::NotFound)?;
        let lock_file = with_suffix(state_file, &format!(".run-{profile_id}-lock"));
        locked_file(&lock_file, timeout)
    }

    /// Scans the targets and records the run's end, also if the scan fails or panics.
    fn carry_out(&self, started: &StartedRun, scanner: &Scanner) {
        let run = &started.run;
        let scan_and_store = AssertUnwindSafe(|| {
            let report = scanner
                .scan_profile(&started.targets, &started.inventories)
                .map_err(RunFailure::Mirror)?;
            self.with_store_blocking(StateAccess::Write, |store| store.finish_run(run, &report))
                .map_err(RunFailure::NotStored)
        });
        let failure = match catch_unwind(scan_and_store) {
            Ok(Ok(())) => return,
            Ok(Err(failure)) => failure,
            Err(_) => RunFailure::Panicked,
        };
        let recorded = self.with_store_blocking(StateAccess::Write, |store| {
            store.atomically(|| store.fail_run(run.id, &run.started_by, &failure))
        });
        if let Err(error) = recorded {
            tracing::warn!(name: "run_not_recorded", "{failure} {}", error.message);
        }
    }
}

impl PortfolioStore<'_> {
    /// Takes the profile's lock and records a new run. It fails if the profile has one running.
    fn begin_run(
        &self,
        profile_name: Option<&str>,
        started_by: &str,
    ) -> Result<StartedRun, ToolError> {
        let profile = self.profile(profile_name)?;
        let lock = self.lock_for_new_run(&profile)?;
        let (targets, inventories) = self.inputs_of(&profile)?;
        let started_at = Moment::now();
        let services = counted(targets.services.len(), "service");
        let message = format!("Scanning {}, which has {services}.", profile.name);

        let id = self.atomically(|| {
            self.fail_running_runs(profile.id)?;
            let status: &str = RunStatus::Running.into();
            let mut insert = self.connection.prepare(
                "INSERT INTO runs (profile, status, started_at, started_by) VALUES (?, ?, ?, ?)",
            )?;
            let values = params![profile.id, status, started_at.millis(), started_by];
            let id = RunId(insert.insert(values)?);
            self.announce(id, EventKind::RunStarted, started_by, &message)?;
            Ok(id)
        })?;
        let run = Run {
            id,
            profile,
            status: RunStatus::Running,
            started_at,
            started_by: started_by.to_owned(),
            finished_at: None,
            error: None,
            outline: None,
        };
        Ok(StartedRun {
            run,
            targets,
            inventories,
            lock,
        })
    }

    fn lock_for_new_run(&self, profile: &Profile) -> Result<File, ToolError> {
        self.refuse_if_running(profile)?;
        match self.portfolio.lock_profile(profile.id, LOCK_TIMEOUT) {
            Ok(lock) => Ok(lock),
            Err(error) => {
                // Another process may have started a run since the first look.
                self.refuse_if_running(profile)?;
                Err(state_unavailable(format!(
                    "The run's lock file cannot be used ({error}). Check DATA_DIRECTORY."
                )))
            }
        }
    }

    fn refuse_if_running(&self, profile: &Profile) -> Result<(), ToolError> {
        if let Some(run) = self.newest_run(profile)?
            && run.status == RunStatus::Running
        {
            let message = format!("{} is already running. Poll it with get_run.", run.id);
            return Err(ToolError::new(Code::Conflict, message).with("run_id", run.id.to_string()));
        }
        Ok(())
    }

    /// Records the end of a run whose scan gave this report. The run fails if no file was read.
    fn finish_run(&self, run: &Run, report: &Report) -> Result<(), ToolError> {
        if report.inputs().all(|input| input.format.is_none()) {
            return self.atomically(|| {
                self.log_report(run.id, report)?;
                self.fail_run(run.id, &run.started_by, &RunFailure::NothingRead)
            });
        }
        let status = if report.has_problems() {
            RunStatus::Partial
        } else {
            RunStatus::Succeeded
        };
        let outline = Outline::of(report);
        let outline_json = serde_json::to_string(&outline).map_err(state_damaged)?;
        let files = self.prepare_files(run, report, &outline)?;
        let message = closing_message(&outline);

        self.atomically(|| {
            self.store_files(run.id, &files)?;
            let status: &str = status.into();
            self.connection.execute(
                "UPDATE runs SET status = ?, finished_at = ?, outline = ? WHERE id = ?",
                params![status, Moment::now().millis(), outline_json, run.id.0],
            )?;
            self.clear_statuses_of_fixed_packages(run, report)?;
            self.log_report(run.id, report)?;
            self.announce(run.id, EventKind::RunFinished, &run.started_by, &message)
        })
    }

    /// Marks every run whose process has died as failed.
    pub(super) fn fail_abandoned_runs(&self) -> Result<(), ToolError> {
        let running: &str = RunStatus::Running.into();
        let profile_ids: Vec<i64> = self
            .connection
            .prepare_cached("SELECT DISTINCT profile FROM runs WHERE status = ?")?
            .query_map([running], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        for profile_id in profile_ids {
            if let Ok(_lock) = self.portfolio.lock_profile(profile_id, Duration::ZERO) {
                self.atomically(|| self.fail_running_runs(profile_id))?;
            }
        }
        Ok(())
    }

    /// Marks the profile's running runs as abandoned. The caller must hold the profile's lock,
    /// which proves that no process is carrying them out.
    fn fail_running_runs(&self, profile_id: i64) -> Result<(), ToolError> {
        let running: &str = RunStatus::Running.into();
        let abandoned: Vec<(i64, String)> = self
            .connection
            .prepare("SELECT id, started_by FROM runs WHERE status = ? AND profile = ?")?
            .query_map(params![running, profile_id], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        for (id, started_by) in abandoned {
            self.fail_run(RunId(id), &started_by, &RunFailure::Abandoned)?;
        }
        Ok(())
    }

    fn fail_run(&self, run: RunId, started_by: &str, cause: &RunFailure) -> Result<(), ToolError> {
        let status: &str = RunStatus::Failed.into();
        let message = cause.to_string();
        self.connection.execute(
            "UPDATE runs SET status = ?, finished_at = ?, error = ? WHERE id = ?",
            params![status, Moment::now().millis(), message, run.0],
        )?;
        self.announce(run, EventKind::RunFailed, started_by, &message)
    }

    /// Records a run's start or end both in its log and as an event.
    fn announce(
        &self,
        run: RunId,
        kind: EventKind,
        started_by: &str,
        message: &str,
    ) -> Result<(), ToolError> {
        let level = match kind {
            EventKind::RunFailed => LogLevel::Error,
            _ => LogLevel::Info,
        };
        self.log(run, level, message)?;
        self.add_event(NewEvent {
            run,
            kind,
            rank: None,
            by: started_by,
            message,
        })
    }
}

/// Sums up a good run for its log and its event.
fn closing_message(outline: &Outline) -> String {
    format!(
        "{}, {} known to be exploited. Not checked: {} of {}, and {} that failed.",
        counted(outline.totals.findings, "finding"),
        outline.totals.kev,
        outline.coverage.unchecked,
        counted(outline.coverage.components, "component"),
        counted(outline.coverage.failed_service_count, "service")
    )
}
