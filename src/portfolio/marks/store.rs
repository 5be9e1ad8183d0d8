//! Reads and adds the rows of the table `marks`.

use nvd_mcp_arguments::Moment;
use rusqlite::params;

use super::{MarkTimes, Marks, NewMark, request::default_end, row::MarkRow};
use crate::{
    model::{
        error::{Code, ToolError},
        generated::{
            enums::{EventKind, Lapse, MarkValue, OptionKind},
            records::Mark,
        },
    },
    portfolio::{
        PortfolioStore,
        journal::NewEvent,
        profiles::Profile,
        runs::{Run, RunId},
        state_damaged,
    },
    report::{PlannedStep, Report},
};

impl PortfolioStore<'_> {
    /// Returns the marks that were made on this run of the profile, or on an earlier one.
    pub(in crate::portfolio) fn marks(
        &self,
        profile: &Profile,
        run: RunId,
        times: MarkTimes,
    ) -> Result<Marks, ToolError> {
        let mut statement = self.connection.prepare_cached(
            "SELECT json FROM marks JOIN runs ON run = runs.id
             WHERE profile = ? AND run <= ? ORDER BY marks.id",
        )?;
        let texts = statement.query_map([profile.id, run.0], |row| row.get(0))?;
        let mut rows = Vec::new();
        for text in texts {
            let json: String = text?;
            rows.push(serde_json::from_str(&json).map_err(state_damaged)?);
        }
        Ok(Marks::new(run, times, rows))
    }

    /// Whether the end of an acceptance in the profile lies after `earlier`, and no later than `now`.
    pub(in crate::portfolio) fn has_acceptance_ended(
        &self,
        profile: &Profile,
        earlier: Moment,
        now: Moment,
    ) -> Result<bool, ToolError> {
        let mut select = self.connection.prepare_cached(
            "SELECT 1 FROM marks JOIN runs ON run = runs.id
             WHERE json ->> '$.mark.until' > ? AND json ->> '$.mark.until' <= ? AND +profile = ?",
        )?;
        Ok(select.exists(params![earlier.to_string(), now.to_string(), profile.id])?)
    }

    /// Records a decision or a status for a step of the run, with an event. Returns `false`, and
    /// records nothing, if exactly that was on record already.
    pub fn record_mark(
        &self,
        run: &Run,
        planned: &PlannedStep,
        new: NewMark,
        by: &str,
    ) -> Result<bool, ToolError> {
        self.atomically(|| {
            let now = Moment::now();
            let checked_at = self
                .last_check_of(run)?
                .map_or(run.started_at, |check| check.checked_at);
            let marks = self.marks(&run.profile, run.id, MarkTimes { now, checked_at })?;
            let (current, event_kind) = match new.value {
                MarkValue::StepState(_) => (marks.status(planned), EventKind::StatusSet),
                _ => (marks.decision(planned), EventKind::DecisionRecorded),
            };
            if current.as_ref().is_some_and(|current| new.repeats(current)) {
                return Ok(false);
            }
            let is_accepted = current
                .as_ref()
                .is_some_and(|current| current.acceptance_end().is_some());
            if new.value == MarkValue::Lapse(Lapse::Withdrawn) && !is_accepted {
                return Err(ToolError::new(
                    Code::Conflict,
                    "This step's risk is not accepted, so there is nothing to withdraw.",
                ));
            }
            self.add_event(NewEvent {
                run: run.id,
                kind: event_kind,
                rank: Some(planned.step.rank),
                by,
                message: &format!("{}: {}", planned.step.title, new.value),
            })?;
            let current_url = current.and_then(|current| current.pr_url);
            let accepts = new.value == MarkValue::OptionKind(OptionKind::Accept);
            let mark = Mark {
                value: new.value,
                note: new.note,
                pr_url: new.pr_url.or(current_url),
                until: accepts.then(|| new.until.unwrap_or(default_end(now)).to_string()),
                by: by.to_owned(),
                at: now.to_string(),
                run_id: run.id.to_string(),
                ..Mark::default()
            };
            self.add_mark_row(run.id, &MarkRow::new(planned, mark))?;
            Ok(true)
        })
    }

    /// Ends the status of each package that the run's report shows to be fixed.
    pub(in crate::portfolio) fn clear_statuses_of_fixed_packages(
        &self,
        marks: Marks,
        run: RunId,
        report: &Report,
    ) -> Result<(), ToolError> {
        for row in marks.into_clearing_rows(report) {
            self.add_mark_row(run, &row)?;
        }
        Ok(())
    }

    fn add_mark_row(&self, run: RunId, row: &MarkRow) -> Result<(), ToolError> {
        let json = serde_json::to_string(row).map_err(state_damaged)?;
        let sql = "INSERT INTO marks VALUES (NULL, ?, ?)";
        self.connection.execute(sql, params![run.0, json])?;
        Ok(())
    }
}
