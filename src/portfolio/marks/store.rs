//! Reads and adds the rows of the table `marks`.

use nvd_mcp_arguments::Moment;
use rusqlite::params;

use super::{Marks, row::MarkRow};
use crate::{
    model::{
        error::ToolError,
        generated::{
            enums::{EventKind, MarkValue, StepState},
            records::Mark,
        },
    },
    portfolio::{
        PortfolioStore,
        journal::NewEvent,
        runs::{Run, RunId},
        state_damaged,
    },
    report::{PlannedStep, Report},
};

/// A decision or a status that a caller wants to record.
pub struct NewMark {
    pub value: MarkValue,
    pub note: Option<String>,
    /// Without one, the pull request of the mark that this replaces is kept.
    pub pr_url: Option<String>,
    /// A key's name, or `local:` and the user's name.
    pub by: String,
}

impl NewMark {
    /// Whether it says nothing that the step's current mark does not say already.
    fn repeats(&self, current: &Mark) -> bool {
        let has_same_note = self.note.is_none() || self.note == current.note;
        let has_same_url = self.pr_url.is_none() || self.pr_url == current.pr_url;
        // On a later run, "merged" says that another change has gone in.
        let is_another_merge = current.carried_over && current.state() == Some(StepState::Merged);
        self.value == current.value
            && has_same_note
            && has_same_url
            && !current.has_additions()
            && !is_another_merge
    }
}

impl PortfolioStore<'_> {
    /// Returns the marks that were made on this run, or on an earlier run of its profile.
    pub fn marks(&self, run: &Run) -> Result<Marks, ToolError> {
        let mut statement = self.connection.prepare_cached(
            "SELECT json FROM marks JOIN runs ON run = runs.id
             WHERE profile = ? AND run <= ? ORDER BY marks.id",
        )?;
        let texts = statement.query_map([run.profile.id, run.id.0], |row| row.get(0))?;
        let mut rows = Vec::new();
        for text in texts {
            let json: String = text?;
            rows.push(serde_json::from_str(&json).map_err(state_damaged)?);
        }
        Ok(Marks::new(run.id, rows))
    }

    /// Records a decision or a status for a step of the run, with an event. Returns `false`, and
    /// records nothing, if exactly that was on record already.
    pub fn record_mark(
        &self,
        run: &Run,
        planned: &PlannedStep,
        new: NewMark,
    ) -> Result<bool, ToolError> {
        self.atomically(|| {
            let marks = self.marks(run)?;
            let (current, event_kind) = match new.value {
                MarkValue::OptionKind(_) => (marks.decision(planned), EventKind::DecisionRecorded),
                MarkValue::StepState(_) => (marks.status(planned), EventKind::StatusSet),
            };
            if current.as_ref().is_some_and(|current| new.repeats(current)) {
                return Ok(false);
            }
            self.add_event(NewEvent {
                run: run.id,
                kind: event_kind,
                rank: Some(planned.step.rank),
                by: &new.by,
                message: &format!("{}: {}", planned.step.title, new.value),
            })?;
            let current_url = current.and_then(|current| current.pr_url);
            let mark = Mark {
                value: new.value,
                note: new.note,
                pr_url: new.pr_url.or(current_url),
                by: new.by,
                at: Moment::now().to_string(),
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
        run: &Run,
        report: &Report,
    ) -> Result<(), ToolError> {
        for row in self.marks(run)?.into_clearing_rows(report) {
            self.add_mark_row(run.id, &row)?;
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
