//! Judges each profile again when its inventories, the data or the time call for it, and delivers the notifications.
//! docs/watching.md states the rules.

mod files;

use std::{
    collections::HashMap,
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use nvd_mcp_arguments::Moment;
use tokio::{task::spawn_blocking, time::sleep};

use self::files::FileStamps;
use super::{
    Portfolio, PortfolioStore, StateAccess,
    profiles::Profile,
    recording::{Occasion, RunFailure},
    runner::{RecordedScan, unusable_lock},
};
use crate::{
    host::config::{Config, Setting},
    model::{age::is_in_future, error::ToolError},
    report::{Report, end_of_day},
    scan::Scanner,
};

/// Images, release lines and files that nothing points at can change unnoticed, so everything is checked this often.
const FULL_CHECK_INTERVAL_MS: i64 = 3_600_000;
const RETRY_AFTER_FAILURE_MS: i64 = 900_000;
/// After a full check, the next waits this many times as long as it took, so that a stream of pushes is judged in batches.
const PAUSE_FACTOR: u32 = 5;
const MAX_PAUSE: Duration = Duration::from_secs(60);
const DELIVERY_INTERVAL: Duration = Duration::from_secs(1);

/// What the watch remembers of a profile from its last check.
struct Watched {
    revision: i64,
    files: FileStamps,
    data_revision: Option<i64>,
    last_full_check: Moment,
    next_full_check: Moment,
    paused_until: Instant,
    /// This is `None` if the check had no result.
    recorded: Option<RecordedScan>,
}

/// What a profile needs.
enum Need {
    Nothing,
    /// Only the mirror has changed.
    Refresh,
    FullCheck,
}

struct Watch {
    portfolio: Arc<Portfolio>,
    scanner: Scanner,
    by_profile: HashMap<i64, Watched>,
}

/// Logs an error, unless it is the one that was logged last.
#[derive(Default)]
struct ErrorLog(Option<String>);

impl ErrorLog {
    fn note(&mut self, outcome: Result<(), ToolError>) {
        let message = outcome.err().map(|error| error.message);
        if let Some(message) = message.as_ref().filter(|_| message != self.0) {
            tracing::warn!(name: "watch_failed", "{message}");
        }
        self.0 = message;
    }
}

impl Portfolio {
    /// Watches the profiles and delivers their notifications. The future never ends by itself.
    pub async fn watch(self: &Arc<Self>, scanner: Scanner) {
        tokio::join!(self.keep_checking(scanner), self.keep_delivering());
    }

    async fn keep_checking(self: &Arc<Self>, scanner: Scanner) {
        let interval = self.config.millis(Setting::WatchIntervalMs);
        let mut watch = None;
        let mut errors = ErrorLog::default();
        while !interval.is_zero() {
            sleep(interval).await;
            let mut current = watch.take().unwrap_or_else(|| Watch {
                portfolio: self.clone(),
                scanner: scanner.clone(),
                by_profile: HashMap::new(),
            });
            // After a panic, the next round starts with nothing remembered.
            if let Ok((outcome, current)) =
                spawn_blocking(move || (current.look_at_all(), current)).await
            {
                errors.note(outcome);
                watch = Some(current);
            }
        }
    }

    async fn keep_delivering(self: &Arc<Self>) {
        let mut errors = ErrorLog::default();
        // Whoever restarts the process may have mended a receiver, so the first round tries them all.
        errors.note(self.clone().deliver(true).await);
        loop {
            sleep(DELIVERY_INTERVAL).await;
            errors.note(self.clone().deliver(false).await);
        }
    }
}

impl Watch {
    fn read<T>(
        &self,
        job: impl FnOnce(&PortfolioStore) -> Result<T, ToolError>,
    ) -> Result<T, ToolError> {
        self.portfolio.with_store_blocking(StateAccess::Read, job)
    }

    /// Checks each profile that needs it. One that fails does not keep the others from their turn. This blocks.
    fn look_at_all(&mut self) -> Result<(), ToolError> {
        let profiles = self.read(|store| store.profiles())?;
        self.by_profile
            .retain(|id, _| profiles.iter().any(|profile| profile.id == *id));
        let outcomes = Vec::from_iter(profiles.iter().map(|profile| self.look_at(profile)));
        outcomes.into_iter().collect()
    }

    fn look_at(&mut self, profile: &Profile) -> Result<(), ToolError> {
        // These are read before what they stand for, so that a change during the check brings another.
        let revision = self.read(|store| store.revision_of(profile))?;
        let data_revision = self.scanner.data_revision();
        let need = self.need_of(profile, revision, data_revision)?;
        if let Need::Nothing = need {
            return Ok(());
        }
        let _lock = match self.portfolio.lock_profile(profile.id, Duration::ZERO) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(()),
            outcome => outcome.map_err(unusable_lock)?,
        };
        self.read(|store| store.atomically(|| store.fail_running_runs(profile)))?;

        let stopwatch = Instant::now();
        let mut earlier = self.by_profile.remove(&profile.id);
        let is_refreshed = match (&mut earlier, need) {
            (Some(watched), Need::Refresh) => self.refresh(profile, watched)?,
            _ => false,
        };
        let watched = match earlier {
            Some(watched) if is_refreshed => Watched {
                data_revision,
                ..watched
            },
            earlier => {
                let files = earlier.map(|watched| watched.files).unwrap_or_default();
                self.check_all(profile, revision, data_revision, files)?
            }
        };
        self.by_profile.insert(profile.id, watched);
        tracing::info!(
            name: "profile_checked",
            profile = profile.name,
            whole = !is_refreshed,
            millis = stopwatch.elapsed().as_millis() as u64
        );
        Ok(())
    }

    fn need_of(
        &self,
        profile: &Profile,
        revision: i64,
        data_revision: Option<i64>,
    ) -> Result<Need, ToolError> {
        let Some(watched) = self.by_profile.get(&profile.id) else {
            return Ok(Need::FullCheck);
        };
        if Instant::now() < watched.paused_until {
            return Ok(Need::Nothing);
        }
        let now = Moment::now();
        let is_time = now >= watched.next_full_check || is_in_future(watched.last_full_check);
        let needs_full_check = is_time
            || revision != watched.revision
            || watched.files.have_changed()
            || self
                .read(|store| store.has_acceptance_ended(profile, watched.last_full_check, now))?;
        Ok(if needs_full_check {
            Need::FullCheck
        } else if data_revision != watched.data_revision {
            Need::Refresh
        } else {
            Need::Nothing
        })
    }

    /// Judges what the mirror's changes concern. Returns false if only a full check will do.
    fn refresh(&self, profile: &Profile, watched: &mut Watched) -> Result<bool, ToolError> {
        let occasion = Occasion::Watch(Moment::now());
        // Another process may have judged the profile since, and have thinned away what is remembered here.
        let last_result = self
            .read(|store| store.last_check(profile))?
            .map(|check| check.result);
        let Some(mut recorded) = watched
            .recorded
            .take()
            .filter(|recorded| Some(recorded.result) == last_result)
        else {
            return Ok(false);
        };
        watched.recorded = self.portfolio.recording_failure(profile, occasion, || {
            match self
                .scanner
                .refresh(&mut recorded.scan)
                .map_err(RunFailure::Mirror)?
            {
                Some(touched) => self.portfolio.record_scan(
                    profile,
                    occasion,
                    recorded.scan,
                    recorded.parts,
                    &touched,
                ),
                None => Ok(None),
            }
        });
        Ok(watched.recorded.is_some())
    }

    fn check_all(
        &self,
        profile: &Profile,
        revision: i64,
        data_revision: Option<i64>,
        mut files: FileStamps,
    ) -> Result<Watched, ToolError> {
        let stopwatch = Instant::now();
        let started_at = Moment::now();
        let occasion = Occasion::Watch(started_at);
        let (targets, inventories) = self.read(|store| store.inputs_of(profile))?;
        files.stamp_before_scan(&targets);
        // A profile that waits for its first push has not failed.
        let recorded = (!targets.services.is_empty()).then(|| {
            self.portfolio.recording_failure(profile, occasion, || {
                self.portfolio.scan_and_record(
                    profile,
                    occasion,
                    &self.scanner,
                    &targets,
                    &inventories,
                )
            })
        });
        let recorded = recorded.flatten();
        let report = recorded.as_ref().map(|recorded| &recorded.scan.report);
        if let Some(report) = report {
            files.follow_inputs_of(report);
        }
        Ok(Watched {
            revision,
            files,
            data_revision,
            last_full_check: started_at,
            next_full_check: next_full_check(report, started_at, &self.portfolio.config),
            paused_until: Instant::now() + (stopwatch.elapsed() * PAUSE_FACTOR).min(MAX_PAUSE),
            recorded,
        })
    }
}

/// Returns when a profile is to be checked again even if nothing changes. Findings become overdue at midnight, and data
/// becomes old by itself.
fn next_full_check(report: Option<&Report>, checked_at: Moment, config: &Config) -> Moment {
    let Some(report) = report.filter(|report| !report.has_problems()) else {
        return checked_at.plus(RETRY_AFTER_FAILURE_MS);
    };
    let max_age_millis = config.seconds(Setting::MirrorMaxAgeSeconds).as_millis() as i64;
    let fresh_sources = report
        .sources
        .iter()
        .filter(|source| !config.is_old(source.as_of));
    let turning_old = fresh_sources.map(|source| source.as_of.plus(max_age_millis + 1));
    let midnight = end_of_day(checked_at).plus(1);
    turning_old.fold(
        midnight.min(checked_at.plus(FULL_CHECK_INTERVAL_MS)),
        Moment::min,
    )
}
