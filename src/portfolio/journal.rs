//! What happened: each run's log, and the events of all runs. Rows are only ever added.

use nvd_mcp_arguments::Moment;
use rusqlite::params;

use super::{IS_VISIBLE, PortfolioStore, enum_in, profiles::Profile, runs::RunId};
use crate::{
    model::{
        error::ToolError,
        generated::{
            enums::{EventKind, LogLevel},
            records::{Event, LogLine},
        },
    },
    report::Report,
    text::words::counted,
};

/// An event that is about to be recorded.
pub(super) struct NewEvent<'a> {
    pub run: RunId,
    pub kind: EventKind,
    /// The rank of the step, if the event is about one.
    pub rank: Option<u64>,
    /// A key's name, or `local:` and the user's name.
    pub by: &'a str,
    pub message: &'a str,
}

impl PortfolioStore<'_> {
    /// Adds a line to the run's log.
    pub(super) fn log(&self, run: RunId, level: LogLevel, message: &str) -> Result<(), ToolError> {
        let level: &str = level.into();
        self.connection
            .prepare_cached("INSERT INTO run_logs VALUES (?, ?, ?, ?)")?
            .execute(params![run.0, Moment::now().millis(), level, message])?;
        Ok(())
    }

    /// Logs what a scan failed at, and then its gaps and warnings.
    pub(super) fn log_report(&self, run: RunId, report: &Report) -> Result<(), ToolError> {
        for service in &report.services {
            for error in service.errors() {
                let message = format!("{} failed: {error}", service.name);
                self.log(run, LogLevel::Error, &message)?;
            }
        }
        for failure in &report.failures {
            self.log(run, LogLevel::Error, failure)?;
        }
        for warning in report.gap_sentences().iter().chain(&report.warnings) {
            self.log(run, LogLevel::Warn, warning)?;
        }
        Ok(())
    }

    /// Logs the files that a scan has read.
    pub(super) fn log_files(&self, run: RunId, report: &Report) -> Result<(), ToolError> {
        for service in &report.services {
            for input in &service.inputs {
                let Some(format) = &input.format else {
                    continue;
                };
                let components = counted(input.components, "component");
                let message = format!(
                    "{}: {components} in {} ({format}).",
                    service.name, input.path
                );
                self.log(run, LogLevel::Info, &message)?;
            }
        }
        Ok(())
    }

    /// Returns up to `limit` lines of the run's log, oldest first, after the first `skip`.
    pub fn log_lines(&self, run: RunId, skip: u64, limit: u64) -> Result<Vec<LogLine>, ToolError> {
        let mut statement = self.connection.prepare(
            "SELECT at, level, message FROM run_logs WHERE run = ? ORDER BY rowid LIMIT ? OFFSET ?",
        )?;
        let lines = statement.query_map([run.0, limit as i64, skip as i64], |row| {
            Ok(LogLine {
                at: Moment::from_millis(row.get(0)?).to_string(),
                level: enum_in(row, 1)?,
                message: row.get(2)?,
            })
        })?;
        Ok(lines.collect::<Result<_, _>>()?)
    }

    /// Records an event as happening now.
    pub(super) fn add_event(&self, event: NewEvent) -> Result<(), ToolError> {
        let now = Moment::now().millis();
        let kind: &str = event.kind.into();
        let rank = event.rank.map(|rank| rank as i64);
        self.connection.execute(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            params![event.run.0, now, kind, rank, event.by, event.message],
        )?;
        Ok(())
    }

    /// Returns up to `limit` events of one profile or of all, oldest first, whose ids are above
    /// `after`. A run whose process has died is first marked as failed.
    pub fn events(
        &self,
        profile: Option<&Profile>,
        after: u64,
        limit: u64,
    ) -> Result<Vec<Event>, ToolError> {
        self.fail_abandoned_runs()?;
        let mut statement = self.connection.prepare(&format!(
            "SELECT events.id, at, kind, name, run, rank, who, message
             FROM events JOIN runs ON run = runs.id JOIN profiles ON profile = profiles.id
             WHERE {IS_VISIBLE} AND events.id > ?2 AND profile = ifnull(?3, profile)
             ORDER BY events.id LIMIT ?4",
        ))?;
        let profile_id = profile.map(|profile| profile.id);
        let values = params![self.visible_names(), after as i64, profile_id, limit as i64];
        let events = statement.query_map(values, |row| {
            Ok(Event {
                id: row.get::<_, i64>(0)? as u64,
                at: Moment::from_millis(row.get(1)?).to_string(),
                kind: enum_in(row, 2)?,
                profile: row.get(3)?,
                run_id: RunId(row.get(4)?).to_string(),
                rank: row.get::<_, Option<u32>>(5)?.map(u64::from),
                by: row.get(6)?,
                message: row.get(7)?,
            })
        })?;
        Ok(events.collect::<Result<_, _>>()?)
    }
}
