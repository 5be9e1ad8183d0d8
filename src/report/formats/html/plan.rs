//! The steps of the plan on the page: the overdue ones, and what to fix first.

use itertools::Itertools;
use maud::{Markup, html};

use super::{Column, folded, table};
use crate::{
    model::generated::records::Step,
    report::formats::RenderContext,
    text::words::{counted, first_few},
};

pub(super) fn sections(context: &RenderContext) -> Markup {
    let steps = context.steps();
    let overdue = steps.iter().copied().filter(|step| step.overdue > Some(0));
    let overdue = overdue.sorted_by_key(|step| &step.due).collect_vec();
    html! {
        @if !overdue.is_empty() {
            h2 { "Overdue" }
            (folded(&overdue, "step", overdue_table))
        }
        @if !steps.is_empty() {
            h2 { "What to fix first" }
            (folded(&steps, "step", step_table))
        }
    }
}

fn overdue_table(steps: &[&Step]) -> Markup {
    let columns = [
        Column::Subject("Step"),
        Column::Text("Owners"),
        Column::Word("Was due on"),
        Column::Number("Overdue findings"),
    ];
    table(columns, steps, |step| {
        [
            html! { (step.rank) ". " b { (step.title) } (progress(step)) },
            html! { (step.owners.as_deref().map_or("Nobody".to_owned(), first_few)) },
            html! { (step.due.as_deref().unwrap_or_default()) },
            html! { (step.overdue.unwrap_or_default()) },
        ]
    })
}

fn step_table(steps: &[&Step]) -> Markup {
    let columns = [
        Column::Subject("Step"),
        Column::Text("Why"),
        Column::Text("Where"),
        Column::Number("Risk removed"),
    ];
    table(columns, steps, |step| {
        [
            html! {
                (step.rank) ". " b { (step.title) }
                (progress(step))
                @if !step.held_by.is_empty() { br; small { "Comes with " (first_few(&step.held_by)) } }
            },
            html! {
                @if step.kev { span.tag { "Exploited" } } @else { span.word { (step.priority) " priority" } }
                @if let Some(due) = &step.due {
                    br;
                    small.word { @if step.overdue > Some(0) { b.late { "was due " (due) } } @else { "due " (due) } }
                }
                br;
                small { (first_few(&step.finding_ids)) }
            },
            html! {
                (first_few(&step.services))
                @if let Some(owners) = &step.owners { br; small { "Owned by " (first_few(owners)) } }
            },
            html! { (step.risk_removed_percent) "%" br; small { (counted(step.removes.findings, "finding")) } },
        ]
    })
}

fn progress(step: &Step) -> Markup {
    html! {
        @for mark in step.decision.iter().chain(&step.status) { br; small { (mark.describe()) } }
        @if step.needs_decision { br; small { "Needs a decision." } }
    }
}
