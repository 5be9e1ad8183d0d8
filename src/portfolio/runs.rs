//! Runs as they are stored, with their files, logs and events.

use std::{fmt, sync::Arc};

use nvd_mcp_arguments::{Moment, quoted};
use rusqlite::{OptionalExtension, Params, params};
use serde::{Deserialize, Serialize};

use super::{Desk, damaged, profiles::Profile};
use crate::{
    host::locks::lock,
    model::{
        error::{Code, ToolError},
        generated::records::{Coverage, Event, LogLine, Tally, TrendPoint},
    },
    report::Report,
};

pub const RUNNING: &str = "running";
pub(super) const REPORT: &str = "report";
const LATEST: &str = "latest";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct RunId(pub i64);

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "run-{}", self.0)
    }
}

/// What can be said of a run without its report.
#[derive(Clone, Serialize, Deserialize)]
pub struct Outline {
    pub totals: Tally,
    pub coverage: Coverage,
    pub risk: u64,
}

#[derive(Clone)]
pub struct Run {
    pub id: RunId,
    pub profile: Profile,
    pub status: String,
    pub started_at: Moment,
    pub started_by: String,
    pub finished_at: Option<Moment>,
    pub error: Option<String>,
    /// Only a good run has it.
    pub outline: Option<Outline>,
}

impl Run {
    pub fn point(&self) -> Option<TrendPoint> {
        let Outline {
            totals,
            coverage,
            risk,
        } = self.outline.clone()?;
        let (run_id, at) = (self.id.to_string(), self.started_at.to_string());
        Some(TrendPoint {
            run_id,
            at,
            totals,
            risk,
            unchecked: coverage.unchecked,
            failed_services: coverage.failed_service_count,
        })
    }

    fn has_no_result(&self) -> ToolError {
        let message = match &self.error {
            Some(error) => {
                format!(
                    "{} failed, so nothing is known from it. {error} See get_run_logs, then start_run.",
                    self.id
                )
            }
            None => format!(
                "{} is still running. Poll get_run, then ask again.",
                self.id
            ),
        };
        ToolError::new(Code::Conflict, message).with("run_id", self.id.to_string())
    }
}

impl Desk<'_> {
    /// Newest first.
    fn runs_where(
        &self,
        condition: &str,
        values: impl Params,
        limit: u64,
    ) -> Result<Vec<Run>, ToolError> {
        let mut rows = self.state.prepare_cached(&format!(
            "SELECT runs.id, profile, name, status, started_at, started_by, finished_at, error, outline
             FROM runs JOIN profiles ON profile = profiles.id WHERE definition IS NOT NULL AND {condition}
             ORDER BY runs.id DESC LIMIT {limit}"
        ))?;
        let rows = rows.query_map(values, |row| {
            <(_, _, _, _, i64, _, Option<i64>, _, Option<String>)>::try_from(row)
        })?;
        let mut runs = Vec::new();
        for row in rows {
            let (id, profile, name, status, started_at, started_by, finished_at, error, outline) =
                row?;
            let outline = outline
                .map(|json| serde_json::from_str(&json))
                .transpose()
                .map_err(damaged)?;
            let (profile, finished_at) =
                (Profile { id: profile, name }, finished_at.map(Moment::from));
            runs.push(Run {
                id: RunId(id),
                profile,
                status,
                started_at: started_at.into(),
                started_by,
                finished_at,
                error,
                outline,
            });
        }
        Ok(runs)
    }

    /// Newest first, up to and with `last`. One whose process has died shows as failed.
    pub fn runs(
        &self,
        profile: Option<&Profile>,
        last: Option<RunId>,
        limit: u64,
    ) -> Result<Vec<Run>, ToolError> {
        self.fail_abandoned()?;
        let values = params![
            profile.map(|profile| profile.id),
            last.map_or(i64::MAX, |id| id.0)
        ];
        self.runs_where(
            "profile = ifnull(?, profile) AND runs.id <= ?",
            values,
            limit,
        )
    }

    pub fn good_runs(
        &self,
        profile: &Profile,
        last: Option<RunId>,
        limit: u64,
    ) -> Result<Vec<Run>, ToolError> {
        self.runs_where(
            "profile = ? AND runs.id <= ? AND outline IS NOT NULL",
            [profile.id, last.map_or(i64::MAX, |id| id.0)],
            limit,
        )
    }

    /// The one named, whatever its status; or else the profile's last good one.
    pub fn run(&self, id: Option<&str>, profile: Option<&str>) -> Result<Run, ToolError> {
        let Some(id) = id.filter(|id| !id.eq_ignore_ascii_case(LATEST)) else {
            let profile = self.profile(profile)?;
            return self
                .good_runs(&profile, None, 1)?
                .pop()
                .map_or_else(|| Err(self.no_good_run(&profile)?), Ok);
        };
        let number = id
            .to_lowercase()
            .trim_start_matches("run")
            .trim_start_matches(['-', '_', ' '])
            .parse()
            .ok()
            .map(RunId);
        let run = self
            .runs(None, number, 1)?
            .pop()
            .filter(|run| Some(run.id) == number);
        let run = run.ok_or_else(|| {
            ToolError::new(
                Code::NotFound,
                format!("There is no run {}. See list_runs.", quoted(id)),
            )
        })?;
        match profile.filter(|name| !name.eq_ignore_ascii_case(&run.profile.name)) {
            Some(name) => Err(ToolError::new(
                Code::InvalidInput,
                format!(
                    "{} is a run of {}, not of {}. Leave one out.",
                    run.id,
                    run.profile.name,
                    quoted(name)
                ),
            )),
            None => Ok(run),
        }
    }

    pub fn no_good_run(&self, profile: &Profile) -> Result<ToolError, ToolError> {
        let never = || {
            ToolError::new(
                Code::Conflict,
                format!(
                    "{} has not been scanned, so nothing is known. Call start_run.",
                    profile.name
                ),
            )
        };
        Ok(self
            .runs(Some(profile), None, 1)?
            .first()
            .map_or_else(never, Run::has_no_result))
    }

    pub fn file(&self, run: &Run, name: &str) -> Result<Vec<u8>, ToolError> {
        let frame = self.state.query_row(
            "SELECT frame FROM run_files WHERE run = ? AND name = ?",
            params![run.id.0, name],
            |row| row.get(0),
        );
        let frame: Vec<u8> = frame.optional()?.ok_or_else(|| run.has_no_result())?;
        zstd::decode_all(&frame[..]).map_err(damaged)
    }

    /// With whether it was in memory.
    pub fn report(&self, run: &Run) -> Result<(Arc<Report>, bool), ToolError> {
        let (reports, key) = (&self.portfolio.reports, (run.id.0, run.started_at));
        if let Some(report) = lock(reports).get(&key) {
            return Ok((report.clone(), true));
        }
        let report =
            Arc::<Report>::new(serde_json::from_slice(&self.file(run, REPORT)?).map_err(damaged)?);
        lock(reports).insert(key, report.clone());
        Ok((report, false))
    }

    pub(super) fn log(&self, run: RunId, level: &str, message: &str) -> Result<(), ToolError> {
        self.state
            .prepare_cached("INSERT INTO run_logs VALUES (?, ?, ?, ?)")?
            .execute(params![run.0, Moment::now().millis(), level, message])?;
        Ok(())
    }

    pub fn log_lines(&self, run: RunId, skip: u64, limit: u64) -> Result<Vec<LogLine>, ToolError> {
        let mut rows = self.state.prepare(
            "SELECT at, level, message FROM run_logs WHERE run = ? ORDER BY rowid LIMIT ? OFFSET ?",
        )?;
        let line = |row: &rusqlite::Row| {
            Ok(LogLine {
                at: Moment::from_millis(row.get(0)?).to_string(),
                level: row.get(1)?,
                message: row.get(2)?,
            })
        };
        Ok(rows
            .query_map([run.0, limit as i64, skip as i64], line)?
            .collect::<Result<_, _>>()?)
    }

    pub(super) fn announce(
        &self,
        run: RunId,
        kind: &str,
        rank: Option<u64>,
        who: &str,
        message: &str,
    ) -> Result<(), ToolError> {
        let values = params![
            run.0,
            Moment::now().millis(),
            kind,
            rank.map(|rank| rank as i64),
            who,
            message
        ];
        Ok(self
            .state
            .execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)
            .map(drop)?)
    }

    pub fn events(
        &self,
        profile: Option<&Profile>,
        after: u64,
        limit: u64,
    ) -> Result<Vec<Event>, ToolError> {
        self.fail_abandoned()?;
        let mut rows = self.state.prepare(
            "SELECT events.id, at, kind, name, run, rank, who, message FROM events JOIN runs ON run = runs.id JOIN profiles ON profile = profiles.id
             WHERE events.id > ? AND profile = ifnull(?, profile) AND definition IS NOT NULL ORDER BY events.id LIMIT ?",
        )?;
        let event = |row: &rusqlite::Row| {
            let (id, at, kind, profile, run, rank, by, message) =
                <(i64, _, _, _, _, Option<u32>, _, _)>::try_from(row)?;
            let (at, run_id) = (Moment::from_millis(at).to_string(), RunId(run).to_string());
            Ok(Event {
                id: id as u64,
                at,
                kind,
                profile,
                run_id,
                rank: rank.map(u64::from),
                by,
                message,
            })
        };
        Ok(rows
            .query_map(
                params![
                    after as i64,
                    profile.map(|profile| profile.id),
                    limit as i64
                ],
                event,
            )?
            .collect::<Result<_, _>>()?)
    }
}
