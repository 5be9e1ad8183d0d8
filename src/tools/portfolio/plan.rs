//! The tools that read the plan.

use std::{borrow::Cow, collections::HashMap};

use super::{RunSelector, answer_from_run, pager::UNTIL_FULL};
use crate::{
    model::{
        error::ToolError,
        generated::{
            arguments::{
                GetPlanArgs, GetSketchArgs, GetStepArgs, ListRecordedStepsArgs, PortfolioNextArgs,
                PortfolioStartHereArgs,
            },
            records::{OpenSteps, Plan, PlanSummary, RecordedSteps, Sketches, Step, StepDetail},
        },
    },
    portfolio::{
        sketch::{self, SketchMode},
        view::ServiceFilter,
    },
    report::{Exposure, PlannedStep, Report, ServiceChoice},
    tools::{Answer, Call},
};

/// Returns the first `limit` of the open steps that are wanted, and a summary of all the `steps`.
fn open_steps(steps: Vec<Step>, limit: u64, is_wanted: impl Fn(&Step) -> bool) -> OpenSteps {
    OpenSteps {
        plan: PlanSummary::of(&steps),
        steps: steps
            .into_iter()
            .filter(|step| step.open && is_wanted(step))
            .take(limit as usize)
            .collect(),
    }
}

/// Gives the top open steps.
pub async fn portfolio_start_here(
    call: &mut Call<'_>,
    args: PortfolioStartHereArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id);
    answer_from_run(call, selector, move |view, _| {
        let choice = view.choose(&ServiceFilter {
            service: None,
            owner: args.owner,
            tag: args.tag,
        })?;
        Ok(open_steps(view.steps(&choice), args.limit.value, |_| true))
    })
    .await
}

/// Gives the top open steps that nobody has started.
pub async fn portfolio_next(
    call: &mut Call<'_>,
    args: PortfolioNextArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id);
    answer_from_run(call, selector, move |view, _| {
        let mut filter = ServiceFilter {
            service: None,
            owner: args.owner,
            tag: args.tag,
        };
        let steps = view.steps(&view.choose(&filter)?);
        // The summary of the plan is not limited to the one service.
        filter.service = args.service;
        let choice = view.choose(&filter)?;
        Ok(open_steps(steps, args.limit.value, |step| {
            !step.is_under_way() && choice.has_any(&step.services)
        }))
    })
    .await
}

/// Gives a page of the plan.
pub async fn get_plan(call: &mut Call<'_>, args: GetPlanArgs) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id).with_cursor(args.cursor);
    answer_from_run(call, selector, move |view, pager| {
        let steps = view.steps(&view.choose(&ServiceFilter {
            service: None,
            owner: args.owner,
            tag: args.tag,
        })?);
        let summary = (pager.start() == 0).then(|| PlanSummary::of(&steps));
        // Positions are those in the whole plan, so that a decision during the walk shifts nothing.
        let wanted: Vec<(usize, Step)> = steps
            .into_iter()
            .filter(|step| !args.decide_only || (step.open && step.needs_decision))
            .filter(|step| !args.overdue || step.overdue > Some(0))
            .map(|step| (step.rank as usize - 1, step))
            .collect();
        let total_steps = wanted.len() as u64;
        let page = pager.page_by_position(wanted, args.limit.value);
        Ok(Plan {
            total_steps,
            summary,
            steps: page.items,
            next_cursor: page.next_cursor,
        })
    })
    .await
}

/// Gives a page of the steps that have a decision or a status.
pub async fn list_recorded_steps(
    call: &mut Call<'_>,
    args: ListRecordedStepsArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id).with_cursor(args.cursor);
    answer_from_run(call, selector, |view, pager| {
        let plan = &view.report.steps;
        let marks = &view.marks;
        // A step's position is its rank, so that a mark made during the walk shifts nothing. The
        // steps that have no rank any more follow the plan's last.
        let mut positioned = Vec::new();
        let mut last_position = plan.len();
        for step in marks.recorded_steps(plan) {
            if let Some(rank) = step.rank {
                positioned.push((rank as usize, step));
            } else {
                last_position += 1;
                positioned.push((last_position, step));
            }
        }
        let total_steps = positioned.len() as u64;
        let page = pager.page_by_position(positioned, UNTIL_FULL);
        Ok(RecordedSteps {
            total_steps,
            steps: page.items,
            next_cursor: page.next_cursor,
        })
    })
    .await
}

/// Gives one step, with all the findings of its package.
pub async fn get_step(call: &mut Call<'_>, args: GetStepArgs) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id);
    answer_from_run(call, selector, move |view, _| {
        let report = &view.report;
        let planned = view.planned_step(args.rank)?;
        let exposures = report
            .exposures()
            .filter(|exposure| exposure.package.step_key() == planned.key);
        Ok(StepDetail {
            step: view.step(planned),
            findings: view.findings(exposures),
            history: view
                .marks
                .history_of(&planned.key, Some(planned))
                .into_iter()
                .rev()
                .collect(),
        })
    })
    .await
}

/// Drafts the pull request for one step, or for a page of steps.
pub async fn get_sketch(call: &mut Call<'_>, args: GetSketchArgs) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id).with_cursor(args.cursor);
    let mode = match args.sketch_mode.as_deref() {
        Some("commands") => SketchMode::Commands,
        _ => SketchMode::Full,
    };
    answer_from_run(call, selector, move |view, pager| {
        let report = &view.report;
        let marks = &view.marks;
        let choice = view.choose(&ServiceFilter {
            service: args.service,
            ..ServiceFilter::default()
        })?;
        if let Some(rank) = args.rank {
            // A rank that the plan lacks is an error, and not an empty list.
            view.planned_step(rank)?;
        }
        let exposures = unsuppressed_by_package(report, &choice);
        let wanted: Vec<(usize, &PlannedStep)> = report
            .steps
            .iter()
            .enumerate()
            .filter(|(_, planned)| args.rank.is_none_or(|rank| rank == planned.step.rank))
            .filter(|(_, planned)| exposures.contains_key(planned.key.as_str()))
            .collect();
        let total_steps = wanted.len() as u64;

        // Drafting is slow, so it is done lazily, and not for the steps of earlier pages.
        let start = pager.start();
        let sketches = wanted
            .into_iter()
            .filter(|(position, _)| *position >= start)
            .map(|(position, planned)| {
                let step = marks.apply(planned);
                let exposures = &exposures[planned.key.as_str()];
                (position, sketch::draft(report, &step, exposures, mode))
            });
        let page = pager.page_by_position(sketches, args.limit.value);
        Ok(Sketches {
            total_steps,
            sketches: page.items,
            next_cursor: page.next_cursor,
        })
    })
    .await
}

/// Returns the exposures that no VEX statement suppresses, by the key of their step.
fn unsuppressed_by_package<'a>(
    report: &'a Report,
    choice: &ServiceChoice,
) -> HashMap<Cow<'a, str>, Vec<Exposure<'a>>> {
    let mut by_package: HashMap<Cow<str>, Vec<Exposure>> = HashMap::new();
    for exposure in choice.exposures_in(report) {
        if !exposure.is_suppressed() {
            let key = exposure.package.step_key();
            by_package.entry(key).or_default().push(exposure);
        }
    }
    by_package
}
