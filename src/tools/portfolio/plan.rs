//! The tools that read the plan, and record what becomes of its steps.

use std::{borrow::Cow, collections::HashMap};

use url::Url;

use super::{OpenRun, RunSelector, answer_from_run, pager::UNTIL_FULL};
use crate::{
    model::{
        error::{Code, ToolError},
        generated::{
            arguments::{
                GetPlanArgs, GetSketchArgs, GetStepArgs, ListRecordedStepsArgs, PortfolioNextArgs,
                PortfolioStartHereArgs, RecordDecisionArgs, SetStepStatusArgs,
            },
            enums::MarkValue,
            records::{
                OpenSteps, Plan, PlanSummary, Recorded, RecordedSteps, Sketches, Step, StepDetail,
                StepOption,
            },
        },
    },
    portfolio::{
        marks::NewMark,
        sketch::{self, SketchMode},
    },
    report::{Exposure, PlannedStep, Report, Service},
    tools::{Answer, Call},
};

impl OpenRun<'_> {
    /// Returns the step of this rank, without its marks.
    fn planned_step(&self, rank: u64) -> Result<&PlannedStep, ToolError> {
        let steps = &self.report.steps;
        let found = steps.iter().find(|planned| planned.step.rank == rank);
        found.ok_or_else(|| {
            let message = format!(
                "The plan of {} has {} steps, so none has rank {rank}. See get_plan.",
                self.run.id,
                steps.len()
            );
            ToolError::new(Code::NotFound, message)
        })
    }

    fn marked_step(&self, planned: &PlannedStep) -> Result<Step, ToolError> {
        Ok(self.store.marks(&self.run)?.apply(planned))
    }

    /// Records a mark for the step, and returns the step as it then is.
    fn record(&self, planned: &PlannedStep, mark: NewMark) -> Result<Recorded, ToolError> {
        let changed = self.store.record_mark(&self.run, planned, mark)?;
        Ok(Recorded {
            changed,
            step: self.marked_step(planned)?,
        })
    }

    /// Returns the first `limit` open steps that are wanted, and a summary of the whole plan.
    fn open_steps(
        &self,
        limit: u64,
        is_wanted: impl Fn(&Step) -> bool,
    ) -> Result<OpenSteps, ToolError> {
        let steps = self.marked_steps()?;
        Ok(OpenSteps {
            plan: PlanSummary::of(&steps),
            steps: steps
                .into_iter()
                .filter(|step| step.open && is_wanted(step))
                .take(limit as usize)
                .collect(),
        })
    }
}

/// Gives the top open steps.
pub async fn portfolio_start_here(
    call: &mut Call<'_>,
    args: PortfolioStartHereArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id);
    answer_from_run(call, selector, move |open_run, _| {
        open_run.open_steps(args.limit.value, |_| true)
    })
    .await
}

/// Gives the top open steps that nobody has started.
pub async fn portfolio_next(
    call: &mut Call<'_>,
    args: PortfolioNextArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id);
    answer_from_run(call, selector, move |open_run, _| {
        let only_service = open_run.service_filter(args.service.as_deref())?;
        open_run.open_steps(args.limit.value, |step| {
            !step.is_under_way()
                && only_service.is_none_or(|service| step.services.contains(&service.name))
        })
    })
    .await
}

/// Gives a page of the plan.
pub async fn get_plan(call: &mut Call<'_>, args: GetPlanArgs) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id).with_cursor(args.cursor);
    answer_from_run(call, selector, move |open_run, pager| {
        let steps = open_run.marked_steps()?;
        let summary = (pager.start() == 0).then(|| PlanSummary::of(&steps));
        // Positions are those in the whole plan, so that a decision during the walk shifts nothing.
        let wanted: Vec<(usize, Step)> = steps
            .into_iter()
            .enumerate()
            .filter(|(_, step)| !args.decide_only || (step.open && step.needs_decision))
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
    answer_from_run(call, selector, |open_run, pager| {
        let plan = &open_run.report.steps;
        let marks = open_run.store.marks(&open_run.run)?;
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
    answer_from_run(call, selector, move |open_run, _| {
        let report = &open_run.report;
        let planned = open_run.planned_step(args.rank)?;
        let exposures = report
            .exposures()
            .filter(|exposure| exposure.package.step_key() == planned.key);
        Ok(StepDetail {
            step: open_run.marked_step(planned)?,
            findings: report.findings(exposures),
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
    answer_from_run(call, selector, move |open_run, pager| {
        let report = &open_run.report;
        let marks = open_run.store.marks(&open_run.run)?;
        let only_service = open_run.service_filter(args.service.as_deref())?;
        if let Some(rank) = args.rank {
            // A rank that the plan lacks is an error, and not an empty list.
            open_run.planned_step(rank)?;
        }
        let exposures = unsuppressed_by_package(report, only_service);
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
    only_service: Option<&Service>,
) -> HashMap<Cow<'a, str>, Vec<Exposure<'a>>> {
    let mut by_package: HashMap<Cow<str>, Vec<Exposure>> = HashMap::new();
    for exposure in report.exposures() {
        let is_wanted = only_service.is_none_or(|service| service.name == exposure.service.name);
        if is_wanted && !exposure.is_suppressed() {
            let key = exposure.package.step_key();
            by_package.entry(key).or_default().push(exposure);
        }
    }
    by_package
}

/// Records the option that was chosen for a step.
pub async fn record_decision(
    call: &mut Call<'_>,
    args: RecordDecisionArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(None, Some(args.run_id));
    let by = call.caller.actor().name;
    answer_from_run(call, selector, move |open_run, _| {
        let planned = open_run.planned_step(args.rank)?;
        let option = numbered_option(&planned.step.options, args.option)?;
        let decision = NewMark {
            value: MarkValue::OptionKind(option.kind),
            note: args.note,
            pr_url: None,
            by,
        };
        open_run.record(planned, decision)
    })
    .await
}

fn numbered_option(options: &[StepOption], number: u64) -> Result<&StepOption, ToolError> {
    if options.is_empty() {
        return Err(ToolError::new(
            Code::Conflict,
            "This step has one course, so there is nothing to decide. To leave it undone, set its \
             status to skipped.",
        ));
    }
    let found = options.iter().find(|option| option.number == number);
    found.ok_or_else(|| {
        let count = options.len();
        let message = format!("This step's options are 1 to {count}. See get_step.");
        ToolError::new(Code::InvalidInput, message).with("field", "option")
    })
}

/// Records how far a step has come.
pub async fn set_step_status(
    call: &mut Call<'_>,
    args: SetStepStatusArgs,
) -> Result<Answer, ToolError> {
    if let Some(url) = &args.pr_url
        && !is_web_address(url)
    {
        let message = "pr_url is no web address. Send one that starts with https://.";
        return Err(ToolError::new(Code::InvalidInput, message).with("field", "pr_url"));
    }
    let selector = RunSelector::new(None, Some(args.run_id));
    let status = NewMark {
        value: MarkValue::StepState(args.state),
        note: args.note,
        pr_url: args.pr_url,
        by: call.caller.actor().name,
    };
    answer_from_run(call, selector, move |open_run, _| {
        open_run.record(open_run.planned_step(args.rank)?, status)
    })
    .await
}

fn is_web_address(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}
