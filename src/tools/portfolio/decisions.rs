//! The tools that add to the record of decisions and statuses, and that read it.

use nvd_mcp_arguments::Date;

use super::{
    RunSelector, answer_from_run, answer_from_store,
    pager::{Pager, UNTIL_FULL},
};
use crate::{
    model::{
        error::ToolError,
        generated::{
            arguments::{
                ListAcceptedRisksArgs, ListDecisionsArgs, RecordDecisionArgs, SetStepStatusArgs,
            },
            records::{AcceptedRisks, DecisionList},
        },
    },
    portfolio::marks::{Choice, NewMark},
    tools::{Answer, Call},
};

/// Records what was decided about a step.
pub async fn record_decision(
    call: &mut Call<'_>,
    args: RecordDecisionArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(None, Some(args.run_id));
    let by = call.caller.actor().name;
    let choice = match args.option {
        Some(number) => Choice::Option(number),
        None if args.accept => Choice::Accept,
        None if args.withdraw => Choice::Withdraw,
        None => return Err(ToolError::internal()),
    };
    answer_from_run(call, selector, move |view, _| {
        let planned = view.planned_step(args.rank)?;
        view.record(
            planned,
            NewMark::decision(planned, choice, args.until.map(Date::last), args.note)?,
            &by,
        )
    })
    .await
}

/// Records how far a step has come.
pub async fn set_step_status(
    call: &mut Call<'_>,
    args: SetStepStatusArgs,
) -> Result<Answer, ToolError> {
    let status = NewMark::status(args.state, args.pr_url, args.note)?;
    let selector = RunSelector::new(None, Some(args.run_id));
    let by = call.caller.actor().name;
    answer_from_run(call, selector, move |view, _| {
        view.record(view.planned_step(args.rank)?, status, &by)
    })
    .await
}

/// Gives a page of all that was recorded up to a run, oldest first.
pub async fn list_decisions(
    call: &mut Call<'_>,
    args: ListDecisionsArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id).with_cursor(args.cursor);
    answer_from_run(call, selector, |view, pager| {
        let decisions = view.marks.history(&view.report.steps);
        let total = decisions.len() as u64;
        let page = pager.page(decisions, UNTIL_FULL);
        Ok(DecisionList {
            total,
            decisions: page.items,
            next_cursor: page.next_cursor,
        })
    })
    .await
}

/// Gives a page of the accepted risks. A profile without a good run has none, so that a new pipeline's gate can ask.
pub async fn list_accepted_risks(
    call: &mut Call<'_>,
    args: ListAcceptedRisksArgs,
) -> Result<Answer, ToolError> {
    let mut pager = Pager::new(call.tool, "risks", args.cursor.as_deref())?;
    answer_from_store(call, move |store| {
        let all = store.accepted_risks(args.profile.as_deref(), args.service.as_deref())?;
        let page = pager.page(all.risks, UNTIL_FULL);
        Ok(AcceptedRisks {
            risks: page.items,
            next_cursor: page.next_cursor,
            ..all
        })
    })
    .await
}
