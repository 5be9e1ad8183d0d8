//! What only a profile can put on the page: its accepted risks, its owners, and its time to fix.

use itertools::Itertools;
use maud::{Markup, html};
use nvd_mcp_arguments::Moment;

use super::{Column, folded, table};
use crate::{
    model::generated::records::{OwnerTotals, TimeToFix},
    report::{Exposure, Report, ServiceChoice, Standing, formats::PortfolioContext},
    text::words::first_few,
};

/// The findings that one decision has accepted.
struct AcceptedRow {
    packages: Vec<String>,
    ids: Vec<String>,
    services: Vec<String>,
    has_kev: bool,
    by: String,
    at: String,
    until: Moment,
    reason: Option<String>,
}

pub(super) fn sections(report: &Report, portfolio: &PortfolioContext) -> Markup {
    let accepted = accepted_rows(report, portfolio.standing);
    let owners = portfolio
        .standing
        .totals_by_owner(report, &ServiceChoice::default());
    html! {
        @if !accepted.is_empty() {
            h2 { "Accepted risks" }
            p.note { "These findings are in the totals. They pass the pipeline's gate until their acceptance ends." }
            (folded(&accepted, "risk", accepted_table))
        }
        @if !owners.is_empty() {
            h2 { "Owners" }
            (folded(&owners, "owner", owner_table))
        }
        @if !portfolio.time_to_fix.is_empty() {
            h2 { "Time to fix, in the last 90 days" }
            (time_table(&portfolio.time_to_fix))
        }
    }
}

/// Returns a row for each acceptance that holds, the first to end first.
fn accepted_rows(report: &Report, standing: &Standing) -> Vec<AcceptedRow> {
    let accepted = report
        .exposures()
        .filter_map(|exposure| Some((standing.acceptance_of(&exposure)?, exposure)));
    let groups = accepted.into_group_map_by(|(accepted, exposure)| {
        (
            accepted.until(),
            exposure.package.step_key(),
            &accepted.terms().at,
        )
    });
    let mut rows = Vec::new();
    for (_, group) in groups
        .into_iter()
        .sorted_by(|(one, _), (other, _)| one.cmp(other))
    {
        let (accepted, _) = group[0];
        let terms = accepted.terms();
        let exposures = group
            .iter()
            .map(|(_, exposure)| exposure)
            .sorted_by_key(|exposure| exposure.flaw.rank)
            .collect_vec();
        let distinct = |name_in: for<'a> fn(&Exposure<'a>) -> &'a String| {
            exposures
                .iter()
                .map(|exposure| name_in(exposure))
                .unique()
                .cloned()
                .collect()
        };
        rows.push(AcceptedRow {
            packages: distinct(|exposure| &exposure.package.name),
            ids: distinct(|exposure| &exposure.flaw.finding.id),
            services: distinct(|exposure| &exposure.service.name),
            has_kev: exposures.iter().any(|exposure| exposure.flaw.finding.kev),
            by: terms.by.clone(),
            at: Moment::parse(&terms.at).unwrap_or_default().day(),
            until: accepted.until(),
            reason: terms.reason.clone(),
        });
    }
    rows
}

fn accepted_table(rows: &[AcceptedRow]) -> Markup {
    let columns = [
        Column::Subject("Package"),
        Column::Text("Where"),
        Column::Text("Reason"),
        Column::Word("Until"),
    ];
    table(columns, rows, |row| {
        [
            html! {
                b { (first_few(&row.packages)) }
                @if row.has_kev { " " span.tag { "Exploited" } }
                br;
                small { (first_few(&row.ids)) }
            },
            html! { (first_few(&row.services)) },
            html! { (row.reason.as_deref().unwrap_or("None was given.")) br; small { (row.by) ", on " span.word { (row.at) } } },
            html! { (row.until.day()) },
        ]
    })
}

fn owner_table(owners: &[OwnerTotals]) -> Markup {
    let columns = [
        Column::Subject("Owner"),
        Column::Number("Services"),
        Column::Number("Findings"),
        Column::Number("Overdue"),
    ];
    table(columns, owners, |totals| {
        [
            html! { (totals.owner.as_deref().unwrap_or("Nobody")) },
            html! { (totals.service_count) },
            html! { (totals.findings) },
            html! { (totals.overdue) },
        ]
    })
}

fn time_table(times: &[TimeToFix]) -> Markup {
    let columns = [
        Column::Subject("Priority"),
        Column::Number("Fixed"),
        Column::Number("In time"),
        Column::Number("Median days"),
    ];
    table(columns, times, |time| {
        [
            html! { (time.priority) },
            html! { (time.fixed) },
            html! { (time.in_time) },
            html! { (time.median_days) },
        ]
    })
}
