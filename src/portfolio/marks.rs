//! Marks, which are the decisions and statuses recorded for steps, and how they carry over to later
//! runs. docs/portfolio.md states the rules. Only `store` does I/O.

mod history;
mod progress;
mod request;
mod row;
mod store;
#[cfg(test)]
mod tests;

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashSet},
};

use nvd_mcp_arguments::Moment;

pub use self::request::{Choice, NewMark};
use self::row::{MarkRow, RowKind};
use super::runs::RunId;
use crate::{
    model::{
        Gap,
        generated::{
            enums::{Lapse, MarkValue, StepState},
            records::{Mark, RecordedStep, Step},
        },
    },
    report::{Package, PlannedStep, Report, Service},
};

/// The marks that were made on one run, or on an earlier run of its profile.
pub struct Marks {
    run: RunId,
    times: MarkTimes,
    /// The rows of each package, by its key. The oldest row comes first.
    rows: BTreeMap<String, Vec<MarkRow>>,
}

/// The moments by which marks lapse.
#[derive(Clone, Copy)]
pub struct MarkTimes {
    /// An acceptance that ends by then has expired.
    pub now: Moment,
    /// When the run was last found to be current. That contradicts any earlier claim that one of its steps is merged.
    pub checked_at: Moment,
}

impl Marks {
    /// `rows` are in the order in which they were recorded.
    fn new(run: RunId, times: MarkTimes, rows: impl IntoIterator<Item = MarkRow>) -> Self {
        let mut by_package: BTreeMap<String, Vec<MarkRow>> = BTreeMap::new();
        for row in rows {
            by_package.entry(row.key.clone()).or_default().push(row);
        }
        Self {
            run,
            times,
            rows: by_package,
        }
    }

    /// Returns the newest decision that fits the step.
    fn decision(&self, planned: &PlannedStep) -> Option<Mark> {
        let newest_first = self.rows.get(&planned.key)?.iter().rev();
        let mut decision = newest_first
            .filter(|row| row.kind == RowKind::Decision)
            .find_map(|row| row.carry_over(planned, self.run))?;
        if decision
            .acceptance_end()
            .is_some_and(|end| end <= self.times.now)
        {
            decision.value = MarkValue::Lapse(Lapse::Expired);
            decision.option = None;
        }
        Some(decision)
    }

    /// Returns the package's newest status, if it fits the step and no run has cleared it since.
    /// An older status does not come back when a newer one no longer fits.
    fn status(&self, planned: &PlannedStep) -> Option<Mark> {
        let rows = self.rows.get(&planned.key)?;
        let newest = rows.iter().rfind(|row| row.kind != RowKind::Decision)?;
        if newest.kind == RowKind::Cleared {
            return None;
        }
        let mut status = newest.carry_over(planned, self.run)?;
        let was_checked_since =
            status.carried_over || Moment::parse(&status.at) < Some(self.times.checked_at);
        if status.state() == Some(StepState::Merged) && was_checked_since {
            status.value = MarkValue::Lapse(Lapse::StillFound);
        }
        Some(status)
    }

    /// Returns the step with its decision and its status, and with what follows from them.
    pub fn apply(&self, planned: &PlannedStep) -> Step {
        progress::marked_step(planned, self.decision(planned), self.status(planned))
    }

    /// Does [`Self::apply`] for every step of a plan.
    pub fn apply_to_plan(&self, plan: &[PlannedStep]) -> Vec<Step> {
        plan.iter().map(|planned| self.apply(planned)).collect()
    }

    /// Returns the steps that have a mark, in the plan's order, and then the marked steps that the
    /// plan no longer has.
    pub fn recorded_steps(&self, plan: &[PlannedStep]) -> Vec<RecordedStep> {
        let mut recorded = Vec::new();
        let mut keys_in_plan = HashSet::new();
        for planned in plan {
            if !self.rows.contains_key(&planned.key) {
                continue;
            }
            let step = self.apply(planned);
            if step.decision.is_none() && step.status.is_none() {
                continue;
            }
            keys_in_plan.insert(&planned.key);
            recorded.push(RecordedStep {
                rank: Some(step.rank),
                title: step.title,
                package: step.package,
                decision: step.decision,
                status: step.status,
            });
        }
        for (key, rows) in &self.rows {
            if !keys_in_plan.contains(key) {
                recorded.extend(former_step(rows));
            }
        }
        recorded
    }

    /// Returns a row that clears the status of each marked package that the report shows to be
    /// fixed, so that a package which comes back is not taken to be under way.
    ///
    /// A run proves no fix where it has a failure or a gap.
    fn into_clearing_rows(self, report: &Report) -> Vec<MarkRow> {
        if report.has_problems() {
            return Vec::new();
        }
        let planned_keys = report.steps.iter().map(|planned| Cow::from(&planned.key));
        let unchecked_keys = report
            .packages
            .iter()
            .filter(|package| package.may_lack_listed_flaws())
            .map(Package::step_key);
        let not_fixed: HashSet<Cow<str>> = planned_keys.chain(unchecked_keys).collect();
        // The package's lock file may have given way to a file that is not read.
        let partly_read: HashSet<&String> = report
            .services
            .iter()
            .filter(|service| has_unread_file(report, service))
            .map(|service| &service.name)
            .collect();

        let mut clearing = Vec::new();
        for newest in self.rows.into_values().filter_map(|mut rows| rows.pop()) {
            let may_be_hidden = newest
                .services
                .iter()
                .any(|name| partly_read.contains(name));
            let is_fixed = !not_fixed.contains(newest.key.as_str()) && !may_be_hidden;
            if is_fixed && newest.kind != RowKind::Cleared {
                clearing.push(newest.into_cleared());
            }
        }
        clearing
    }
}

/// Describes a step that the plan no longer has, from the rows of its package.
fn former_step(rows: &[MarkRow]) -> Option<RecordedStep> {
    let newest_mark = |kind: RowKind| {
        let row = rows.iter().rfind(|row| row.kind == kind)?;
        Some(Mark {
            carried_over: true,
            ..row.mark()?
        })
    };
    let newest = rows.last()?;
    Some(RecordedStep {
        rank: None,
        title: newest.title.clone(),
        package: newest.package.clone(),
        decision: newest_mark(RowKind::Decision),
        status: newest_mark(RowKind::Status),
    })
}

fn has_unread_file(report: &Report, service: &Service) -> bool {
    report
        .packages_of(service)
        .any(|package| package.gap() == Some(Gap::UnsupportedFile))
}
