//! A run's life. Its process holds the profile's lock file throughout, so a run that is marked as
//! running while that lock is free has lost its process.

use std::{
    fs::File,
    io::{self, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
    time::Duration,
};

use nvd_mcp_arguments::Moment;
use rusqlite::params;

use super::{
    Desk, Portfolio, damaged,
    marks::Marks,
    runs::{Outline, REPORT, RUNNING, Run, RunId},
    unavailable,
};
use crate::{
    host::{locks::locked_file, store::with_suffix},
    model::error::{Code, ToolError},
    report::{
        Report, Targets,
        formats::{Format, Setting},
    },
    scan::Scanner,
    text::words::counted,
};

/// Another process holds the lock for a moment while it looks for abandoned runs.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const RUNS_IN_CHART: u64 = 12;
const ABANDONED: &str = "The process ended before the run did.";

fn packed(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
    encoder.include_checksum(true)?;
    encoder.write_all(bytes).and_then(|()| encoder.finish())
}

impl Portfolio {
    fn lock_for_run(&self, profile: i64, patience: Duration) -> io::Result<File> {
        locked_file(
            &with_suffix(
                self.path().ok_or(io::ErrorKind::NotFound)?,
                &format!(".run-{profile}-lock"),
            ),
            patience,
        )
    }

    pub async fn start_run(
        self: &Arc<Self>,
        profile: Option<String>,
        who: String,
        scanner: Scanner,
    ) -> Result<Run, ToolError> {
        let (portfolio, under_way) = (self.clone(), self.running.token());
        // In one job, so that a cancelled call cannot leave a run without its thread.
        let start = move |desk: &Desk| {
            let (run, targets, lock) = desk.begin(profile.as_deref(), &who)?;
            let started = run.clone();
            thread::spawn(move || {
                portfolio.carry_out(&run, &targets, &scanner);
                drop((lock, under_way));
            });
            Ok(started)
        };
        self.with(false, start).await
    }

    fn carry_out(&self, run: &Run, targets: &Targets, scanner: &Scanner) {
        let work = || {
            let report = scanner
                .scan(targets)
                .map_err(|problem| format!("Nothing was checked: {problem}."))?;
            self.at_desk(true, |desk| desk.complete(run, &report))
                .map_err(|error| error.message)
        };
        let outcome = catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(ToolError::internal().message));
        if let Err(problem) = outcome
            && let Err(error) = self.at_desk(true, |desk| {
                desk.atomically(|| desk.fail(run.id, &run.started_by, &problem))
            })
        {
            tracing::warn!(name: "run_not_recorded", "{problem} {}", error.message);
        }
    }
}

impl Desk<'_> {
    fn begin(&self, profile: Option<&str>, who: &str) -> Result<(Run, Targets, File), ToolError> {
        let profile = self.profile(profile)?;
        let busy = || {
            let other = self
                .runs(Some(&profile), None, 1)?
                .pop()
                .filter(|run| run.status == RUNNING);
            let refusal = |other: Run| {
                ToolError::new(
                    Code::Conflict,
                    format!("{} is already running. Poll it with get_run.", other.id),
                )
                .with("run_id", other.id.to_string())
            };
            other.map_or(Ok(()), |other| Err(refusal(other)))
        };
        busy()?;
        let lock = self.portfolio.lock_for_run(profile.id, LOCK_PATIENCE);
        let lock = lock.or_else(|error| {
            busy().and(Err(unavailable(format!(
                "The run's lock file cannot be used ({error}). Check DATA_DIRECTORY."
            ))))
        })?;
        let (targets, started_at) = (self.targets(&profile)?, Moment::now());
        let id = self.atomically(|| {
            self.fail_running(profile.id)?;
            let sql =
                "INSERT INTO runs (profile, status, started_at, started_by) VALUES (?, ?, ?, ?)";
            let id = RunId(self.state.prepare(sql)?.insert(params![
                profile.id,
                RUNNING,
                started_at.millis(),
                who
            ])?);
            let message = format!(
                "Scanning {}, which has {}.",
                profile.name,
                counted(targets.services.len(), "service")
            );
            self.log(id, "info", &message)
                .and(self.announce(id, "run_started", None, who, &message))
                .map(|()| id)
        })?;
        let (status, started_by) = (RUNNING.to_owned(), who.to_owned());
        Ok((
            Run {
                id,
                profile,
                status,
                started_at,
                started_by,
                finished_at: None,
                error: None,
                outline: None,
            },
            targets,
            lock,
        ))
    }

    pub(super) fn fail_abandoned(&self) -> Result<(), ToolError> {
        let mut rows = self
            .state
            .prepare_cached("SELECT DISTINCT profile FROM runs WHERE status = ?")?;
        for profile in rows
            .query_map([RUNNING], |row| row.get(0))?
            .collect::<Result<Vec<i64>, _>>()?
        {
            if let Ok(_lock) = self.portfolio.lock_for_run(profile, Duration::ZERO) {
                self.atomically(|| self.fail_running(profile))?;
            }
        }
        Ok(())
    }

    /// Only with the profile's lock.
    fn fail_running(&self, profile: i64) -> Result<(), ToolError> {
        let mut rows = self
            .state
            .prepare("SELECT id, started_by FROM runs WHERE status = ? AND profile = ?")?;
        let runs = rows
            .query_map(params![RUNNING, profile], |row| row.try_into())?
            .collect::<Result<Vec<(i64, String)>, _>>()?;
        runs.iter()
            .try_for_each(|(id, who)| self.fail(RunId(*id), who, ABANDONED))
    }

    fn fail(&self, run: RunId, who: &str, problem: &str) -> Result<(), ToolError> {
        let sql = "UPDATE runs SET status = 'failed', finished_at = ?, error = ? WHERE id = ?";
        self.state
            .execute(sql, params![Moment::now().millis(), problem, run.0])?;
        self.log(run, "error", problem)
            .and(self.announce(run, "run_failed", None, who, problem))
    }

    fn complete(&self, run: &Run, report: &Report) -> Result<(), ToolError> {
        if report
            .services
            .iter()
            .flat_map(|service| &service.inputs)
            .all(|input| input.format.is_none())
        {
            return self.atomically(|| {
                self.log_report(run.id, report).and(self.fail(
                    run.id,
                    &run.started_by,
                    "No service could be read.",
                ))
            });
        }
        let outline = Outline {
            totals: report.totals(),
            coverage: report.coverage_of(&report.services),
            risk: report.risk(),
        };
        let (files, status) = (
            self.files(run, report, &outline)?,
            if report.problems().next().is_some() {
                "partial"
            } else {
                "succeeded"
            },
        );
        let Outline {
            totals, coverage, ..
        } = &outline;
        let message = format!(
            "{}, {} known to be exploited. Not checked: {} of {}, and {} that failed.",
            counted(totals.findings, "finding"),
            totals.kev,
            coverage.unchecked,
            counted(coverage.components, "component"),
            counted(coverage.failed_service_count, "service")
        );
        self.atomically(|| {
            for (name, frame) in files {
                self.state.execute(
                    "INSERT INTO run_files VALUES (?, ?, ?)",
                    params![run.id.0, name, frame],
                )?;
            }
            let values = params![
                status,
                Moment::now().millis(),
                serde_json::to_string(&outline).map_err(damaged)?,
                run.id.0
            ];
            self.state.execute(
                "UPDATE runs SET status = ?, finished_at = ?, outline = ? WHERE id = ?",
                values,
            )?;
            self.end_statuses_of_fixed(run, report)?;
            self.log_report(run.id, report)
                .and(self.log(run.id, "info", &message))?;
            self.announce(run.id, "run_finished", None, &run.started_by, &message)
        })
    }

    fn files(
        &self,
        run: &Run,
        report: &Report,
        outline: &Outline,
    ) -> Result<Vec<(&'static str, Vec<u8>)>, ToolError> {
        let this = Run {
            outline: Some(outline.clone()),
            ..run.clone()
        };
        let earlier = self.good_runs(&run.profile, None, RUNS_IN_CHART - 1)?;
        let trend: Vec<_> = earlier
            .iter()
            .rev()
            .chain([&this])
            .filter_map(Run::point)
            .collect();
        let (marks, findings) = (Marks::read(self, run)?, report.findings_by_service());
        let steps: Vec<_> = report
            .steps
            .iter()
            .map(|planned| marks.apply(planned))
            .collect();
        let setting = Setting {
            title: &run.profile.name,
            trend: &trend,
            steps: &steps,
        };
        let artifacts = Format::all().into_iter().map(|format| {
            (
                format.file_name(),
                format.render(report, &findings, &setting),
            )
        });
        let texts = artifacts.chain([(REPORT, serde_json::to_string(report).map_err(damaged)?)]);
        texts
            .map(|(name, text)| Ok((name, packed(text.as_bytes()).map_err(damaged)?)))
            .collect()
    }

    /// What went wrong comes first.
    fn log_report(&self, run: RunId, report: &Report) -> Result<(), ToolError> {
        for service in &report.services {
            service.errors().try_for_each(|error| {
                self.log(run, "error", &format!("{} failed: {error}", service.name))
            })?;
        }
        report
            .failures
            .iter()
            .try_for_each(|failure| self.log(run, "error", failure))?;
        report
            .gaps()
            .iter()
            .chain(&report.warnings)
            .try_for_each(|warning| self.log(run, "warn", warning))?;
        for (service, input) in report
            .services
            .iter()
            .flat_map(|service| service.inputs.iter().map(move |input| (service, input)))
        {
            let line = |format| {
                format!(
                    "{}: {} in {} ({format}).",
                    service.name,
                    counted(input.components, "component"),
                    input.path
                )
            };
            input
                .format
                .iter()
                .try_for_each(|format| self.log(run, "info", &line(format)))?;
        }
        Ok(())
    }
}
