//! Reading the plan, and recording what becomes of its steps.

use std::collections::HashMap;

use super::{Sitting, Which, about_run};
use crate::{
    model::{
        error::{Code, ToolError},
        generated::{arguments::*, records::*},
    },
    portfolio::{
        marks::{Kind, Marks},
        sketch,
    },
    report::{Exposure, Planned},
    tools::{Answer, Call},
};

impl Sitting<'_> {
    fn planned(&self, rank: u64) -> Result<&Planned, ToolError> {
        let (steps, run) = (&self.report.steps, self.run.id);
        let missing = || {
            ToolError::new(
                Code::NotFound,
                format!(
                    "The plan of {run} has {} steps, so none has rank {rank}. See get_plan.",
                    steps.len()
                ),
            )
        };
        steps
            .iter()
            .find(|planned| planned.step.rank == rank)
            .ok_or_else(missing)
    }

    fn record(&self, rank: u64, kind: Kind, said: Mark) -> Result<Recorded, ToolError> {
        let planned = self.planned(rank)?;
        let changed = self.desk.mark(&self.run, planned, kind, said)?;
        Ok(Recorded {
            changed,
            step: Marks::read(self.desk, &self.run)?.apply(planned),
        })
    }

    fn open_steps(
        &self,
        limit: u64,
        is_wanted: impl Fn(&Step) -> bool,
    ) -> Result<OpenSteps, ToolError> {
        let all = self.steps()?;
        Ok(OpenSteps {
            plan: all[..].into(),
            steps: all
                .into_iter()
                .filter(|step| step.open && is_wanted(step))
                .take(limit as usize)
                .collect(),
        })
    }
}

pub async fn portfolio_start_here(
    call: &mut Call<'_>,
    args: PortfolioStartHereArgs,
) -> Result<Answer, ToolError> {
    let which = Which {
        profile: args.profile,
        run_id: args.run_id,
        cursor: None,
    };
    about_run(call, which, move |sitting| {
        sitting.open_steps(args.limit.value, |_| true)
    })
    .await
}

pub async fn portfolio_next(
    call: &mut Call<'_>,
    args: PortfolioNextArgs,
) -> Result<Answer, ToolError> {
    about_run(
        call,
        Which {
            profile: args.profile,
            run_id: args.run_id,
            cursor: None,
        },
        move |sitting| {
            let only = args
                .service
                .as_deref()
                .map(|name| sitting.service(name))
                .transpose()?;
            sitting.open_steps(args.limit.value, |step| {
                !step.is_under_way() && only.is_none_or(|only| step.services.contains(&only.name))
            })
        },
    )
    .await
}

pub async fn get_plan(call: &mut Call<'_>, args: GetPlanArgs) -> Result<Answer, ToolError> {
    about_run(
        call,
        Which {
            profile: args.profile,
            run_id: args.run_id,
            cursor: args.cursor,
        },
        move |sitting| {
            let all = sitting.steps()?;
            let summary = (sitting.pages.start == 0).then(|| all[..].into());
            let wanted: Vec<_> = all
                .into_iter()
                .enumerate()
                .filter(|(_, step)| !args.decide_only || step.open && step.needs_decision)
                .collect();
            let total_steps = wanted.len() as u64;
            let (steps, next_cursor) = sitting.pages.take(wanted, args.limit.value);
            Ok(Plan {
                total_steps,
                summary,
                steps,
                next_cursor,
            })
        },
    )
    .await
}

pub async fn list_recorded_steps(
    call: &mut Call<'_>,
    args: ListRecordedStepsArgs,
) -> Result<Answer, ToolError> {
    about_run(
        call,
        Which {
            profile: args.profile,
            run_id: args.run_id,
            cursor: args.cursor,
        },
        |sitting| {
            let all = Marks::read(sitting.desk, &sitting.run)?.recorded(&sitting.report.steps);
            let (total_steps, planned) = (all.len() as u64, sitting.report.steps.len());
            // By rank, so that a mark made during the walk shifts nothing. Those without one follow.
            let mut beyond = planned + 1..;
            let placed = all.into_iter().filter_map(|step| {
                Some((
                    step.rank
                        .map(|rank| rank as usize)
                        .or_else(|| beyond.next())?,
                    step,
                ))
            });
            let (steps, next_cursor) = sitting.pages.take(placed, u64::MAX);
            Ok(RecordedSteps {
                total_steps,
                steps,
                next_cursor,
            })
        },
    )
    .await
}

pub async fn get_step(call: &mut Call<'_>, args: GetStepArgs) -> Result<Answer, ToolError> {
    about_run(
        call,
        Which {
            profile: args.profile,
            run_id: args.run_id,
            cursor: None,
        },
        move |sitting| {
            let (report, planned) = (&sitting.report, sitting.planned(args.rank)?);
            let findings = report.findings(
                report
                    .exposures()
                    .filter(|exposure| exposure.package.key == planned.key),
            );
            Ok(StepDetail {
                step: Marks::read(sitting.desk, &sitting.run)?.apply(planned),
                findings,
            })
        },
    )
    .await
}

pub async fn get_sketch(call: &mut Call<'_>, args: GetSketchArgs) -> Result<Answer, ToolError> {
    about_run(
        call,
        Which {
            profile: args.profile,
            run_id: args.run_id,
            cursor: args.cursor,
        },
        move |sitting| {
            let (report, marks) = (
                sitting.report.clone(),
                Marks::read(sitting.desk, &sitting.run)?,
            );
            let only = args
                .service
                .as_deref()
                .map(|name| sitting.service(name).map(|service| service.name.clone()))
                .transpose()?;
            args.rank.map(|rank| sitting.planned(rank)).transpose()?;
            let mut exposures: HashMap<&str, Vec<Exposure>> = HashMap::new();
            let is_meant = |exposure: &Exposure| {
                exposure.suppression.is_none()
                    && only
                        .as_ref()
                        .is_none_or(|only| *only == exposure.service.name)
            };
            report.exposures().filter(is_meant).for_each(|exposure| {
                exposures
                    .entry(&exposure.package.key)
                    .or_default()
                    .push(exposure)
            });
            let is_wanted = |planned: &Planned| {
                args.rank.is_none_or(|rank| rank == planned.step.rank)
                    && exposures.contains_key(&*planned.key)
            };
            let wanted: Vec<_> = report
                .steps
                .iter()
                .enumerate()
                .filter(|(_, planned)| is_wanted(planned))
                .collect();
            let (has_body, start) = (
                args.sketch_mode.as_deref() != Some("commands"),
                sitting.pages.start,
            );
            let draft = |planned: &Planned| {
                sketch::draft(
                    &report,
                    &marks.apply(planned),
                    &exposures[&*planned.key],
                    has_body,
                )
            };
            let drafts = wanted
                .iter()
                .filter(|(position, _)| *position >= start)
                .map(|(position, planned)| (*position, draft(planned)));
            let (sketches, next_cursor) = sitting.pages.take(drafts, args.limit.value);
            Ok(Sketches {
                total_steps: wanted.len() as u64,
                sketches,
                next_cursor,
            })
        },
    )
    .await
}

pub async fn record_decision(
    call: &mut Call<'_>,
    args: RecordDecisionArgs,
) -> Result<Answer, ToolError> {
    let by = call.who();
    about_run(call, Which { run_id: Some(args.run_id), ..Which::default() }, move |sitting| {
        let options = &sitting.planned(args.rank)?.step.options;
        let chosen = options.iter().find(|option| option.number == args.option).ok_or_else(|| match options.len() {
            0 => ToolError::new(Code::Conflict, "This step has one course, so there is nothing to decide. To leave it undone, set its status to skipped."),
            count => ToolError::new(Code::InvalidInput, format!("This step's options are 1 to {count}. See get_step.")).with("field", "option"),
        })?;
        sitting.record(args.rank, Kind::Decision, Mark { value: chosen.kind.clone(), note: args.note, by, ..Mark::default() })
    })
    .await
}

pub async fn set_step_status(
    call: &mut Call<'_>,
    args: SetStepStatusArgs,
) -> Result<Answer, ToolError> {
    let is_web_page = |text: &String| {
        url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
    };
    if !args.pr_url.as_ref().is_none_or(is_web_page) {
        return Err(ToolError::new(
            Code::InvalidInput,
            "pr_url is no web address. Send one that starts with https://.",
        )
        .with("field", "pr_url"));
    }
    let said = Mark {
        value: args.state,
        note: args.note,
        pr_url: args.pr_url,
        by: call.who(),
        ..Mark::default()
    };
    about_run(
        call,
        Which {
            run_id: Some(args.run_id),
            ..Which::default()
        },
        move |sitting| sitting.record(args.rank, Kind::Status, said),
    )
    .await
}
