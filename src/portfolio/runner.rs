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
use tokio::runtime::Handle;

use super::{
    Actor, Portfolio, PortfolioStore, StateAccess,
    profiles::Profile,
    recording::{Occasion, RunFailure},
    results::ReportParts,
    runs::Run,
    state_unavailable,
};
use crate::{
    model::{
        error::{Code, ToolError},
        generated::enums::RunStatus,
    },
    report::ScanTargets,
    scan::{Scanner, StoredInventories, Touched},
};

/// How long a new run waits for the profile's lock. Another process holds it for a moment while it
/// looks for abandoned runs.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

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
        let runtime = Handle::current();
        let under_way = self.running.token();
        // One job records the run and starts its thread, so that a cancelled call cannot leave a
        // run without a thread.
        let start = move |store: &PortfolioStore| {
            let started = store.begin_run(profile_name.as_deref(), &started_by)?;
            let run = started.run.clone();
            thread::spawn(move || {
                portfolio.carry_out(&started, &scanner);
                drop(started.lock);
                // No server may be running that would deliver the run's notifications.
                portfolio
                    .running
                    .spawn_on(portfolio.clone().deliver(true), &runtime);
                drop(under_way);
            });
            Ok(run)
        };
        // Without a state file there is no profile to scan, so this must not make one.
        self.with_store(actor, StateAccess::Read, start).await
    }

    /// Takes the lock that a process holds while it runs a scan of this profile.
    pub(super) fn lock_profile(&self, profile_id: i64, timeout: Duration) -> io::Result<File> {
        self.lock_beside_file(&format!("run-{profile_id}"), timeout)
    }

    /// Scans the targets and records the run's end, also if the scan fails or panics.
    fn carry_out(&self, started: &StartedRun, scanner: &Scanner) {
        let run = &started.run;
        let scan_and_store = AssertUnwindSafe(|| {
            let mut report = scanner
                .scan_profile(&started.targets, &started.inventories)
                .map_err(RunFailure::Mirror)?;
            let everything = Touched::everything_in(&report);
            self.with_store_blocking(StateAccess::Write, |store| {
                store.record(
                    &run.profile,
                    Occasion::Requested(run),
                    &mut report,
                    &mut ReportParts::default(),
                    &everything,
                )
            })
            .map_err(RunFailure::NotStored)
        });
        let failure = match catch_unwind(scan_and_store) {
            Ok(Ok(_)) => return,
            Ok(Err(failure)) => failure,
            Err(_) => RunFailure::Panicked,
        };
        let recorded = self.with_store_blocking(StateAccess::Write, |store| {
            store.atomically(|| store.fail_run(run, &failure))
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
        let run = self.atomically(|| {
            self.fail_running_runs(&profile)?;
            self.insert_run(&profile, started_by, Moment::now(), targets.services.len())
        })?;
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

    /// Marks every run whose process has died as failed.
    pub(super) fn fail_abandoned_runs(&self) -> Result<(), ToolError> {
        let running: &str = RunStatus::Running.into();
        let profiles: Vec<Profile> = self
            .connection
            .prepare_cached("SELECT id, name FROM profiles WHERE id IN (SELECT profile FROM runs WHERE status = ?)")?
            .query_map([running], |row| Ok(Profile { id: row.get(0)?, name: row.get(1)? }))?
            .collect::<Result<_, _>>()?;
        for profile in profiles {
            if let Ok(_lock) = self.portfolio.lock_profile(profile.id, Duration::ZERO) {
                self.atomically(|| self.fail_running_runs(&profile))?;
            }
        }
        Ok(())
    }

    /// Marks the profile's running runs as abandoned. The caller must hold the profile's lock,
    /// which proves that no process is carrying them out.
    pub(super) fn fail_running_runs(&self, profile: &Profile) -> Result<(), ToolError> {
        for run in self.running_runs(profile)? {
            self.fail_run(&run, &RunFailure::Abandoned)?;
        }
        Ok(())
    }
}
