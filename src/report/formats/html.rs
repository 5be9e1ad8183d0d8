//! One page for a manager, with no script and nothing to fetch. maud escapes every value.

mod chart;

use std::slice;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{OutputFormat, RenderContext, advisory_url, describe_suppression, remedy};
use crate::{
    model::{
        Verdict,
        generated::records::{Coverage, Finding, Step, Tally},
        nvd::NOTICE,
    },
    report::{Report, ServiceTally},
    text::{
        terminal::plain_lines,
        words::{counted, first_few},
    },
};

pub(super) const FORMAT: OutputFormat = OutputFormat {
    flag: "html",
    write,
};

const ROWS_SHOWN_AT_FIRST: usize = 10;

fn write(context: &RenderContext) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { "Vulnerabilities: " (context.title) }
                style { (PreEscaped(include_str!("html/page.css"))) }
            }
            body { (body(context)) }
        }
    };
    plain_lines(&page.into_string())
}

fn body(context: &RenderContext) -> Markup {
    let report = context.report;
    let totals = report.totals();
    let coverage = report.coverage();
    let services = report.services_by_exposure();
    html! {
        h1 { "Vulnerabilities: " (context.title) }
        p.note {
            "Scanned on " (report.scanned_at.day())
            ", with data as of " (report.data_as_of.day()) "."
        }
        (lead(&totals, &coverage, &services))
        (figures(report, &totals, &coverage))
        (caveats(report))
        (plan(context))
        (exposure_by_service(report, &services))
        @if !context.trend.is_empty() {
            h2 { "Trend" }
            (chart::legend())
            (chart::trend(context.trend))
        }
        h2 { "Details" }
        p {
            "Not in the totals: " (totals.informational) " informational, and "
            (totals.suppressed) " suppressed by VEX statements or exceptions."
        }
        (every_finding(report))
        footer.note {
            "Made by nvd-mcp, from NVD, OSV, CISA's KEV catalog and FIRST's EPSS. " (NOTICE)
        }
    }
}

/// Shows the first items, and the others on request. `noun` names one item, and `show` draws
/// several as a table or a list.
fn folded<T>(items: &[T], noun: &str, show: impl Fn(&[T]) -> Markup) -> Markup {
    let (first, rest) = items.split_at(items.len().min(ROWS_SHOWN_AT_FIRST));
    html! {
        (show(first))
        @if !rest.is_empty() {
            details {
                summary { (counted(rest.len(), &format!("more {noun}"))) }
                (show(rest))
            }
        }
    }
}

/// Sums up the scan in a sentence or two.
fn lead(totals: &Tally, coverage: &Coverage, services: &[ServiceTally]) -> Markup {
    let exposed_count = services
        .iter()
        .filter(|tally| tally.totals.findings > 0)
        .count();
    html! {
        p.lead {
            @if totals.findings == 0 {
                "Nothing was found in the " (counted(coverage.checked, "component"))
                " that could be checked."
            } @else {
                (counted(totals.findings, "finding")) " in " (exposed_count)
                " of " (counted(services.len(), "service")) ". "
                @if totals.kev > 0 {
                    b { "Attackers are known to use " (totals.kev) " of them." }
                }
            }
        }
    }
}

fn figures(report: &Report, totals: &Tally, coverage: &Coverage) -> Markup {
    html! {
        div.figures {
            div { b { @if report.has_kev { (totals.kev) } @else { "?" } } "exploited" }
            div { b { (totals.critical) } "critical" }
            div { b { (totals.high) } "high" }
            div { b { (totals.unscored) } "without a score" }
            div { b { (coverage.unchecked) } "of " (coverage.components) " not checked" }
        }
    }
}

/// Lists the failures, the gaps and the warnings, if there are any.
fn caveats(report: &Report) -> Markup {
    let notes: Vec<String> = report.problems().chain(report.caveats()).collect();
    let list = |notes: &[String]| html! { ul { @for note in notes { li { (note) } } } };
    html! {
        @if !notes.is_empty() {
            div.alert {
                b { "What this report cannot tell you" }
                (folded(&notes, "note", list))
            }
        }
    }
}

fn plan(context: &RenderContext) -> Markup {
    let steps: Vec<&Step> = if context.marked_steps.is_empty() {
        let planned = context.report.steps.iter();
        planned.map(|planned| &planned.step).collect()
    } else {
        context.marked_steps.iter().collect()
    };
    html! {
        @if !steps.is_empty() {
            h2 { "What to fix first" }
            (folded(&steps, "step", step_table))
        }
    }
}

fn step_table(steps: &[&Step]) -> Markup {
    html! {
        table {
            tr {
                th { "#" }
                th { "Action" }
                th { "Why" }
                th { "Where" }
                th.number { "Risk removed" }
            }
            @for step in steps { (step_row(step)) }
        }
    }
}

fn step_row(step: &Step) -> Markup {
    html! {
        tr {
            td.number { (step.rank) }
            td {
                b { (step.title) }
                @if step.needs_decision {
                    br;
                    small { "Needs a decision." }
                }
                @for mark in step.decision.iter().chain(&step.status) {
                    br;
                    small { (mark.value.to_string().replace('_', " ")) ", by " (mark.by) }
                }
                @if !step.held_by.is_empty() {
                    br;
                    small { "Comes with " (first_few(&step.held_by)) }
                }
            }
            td {
                @if step.kev {
                    span.tag { "Exploited" }
                } @else {
                    span.word { (step.priority) " priority" }
                }
                br;
                small { (first_few(&step.finding_ids)) }
            }
            td { (first_few(&step.services)) }
            td.number {
                (step.risk_removed_percent) "%"
                br;
                small { (counted(step.removes.findings, "finding")) }
            }
        }
    }
}

fn exposure_by_service(report: &Report, services: &[ServiceTally]) -> Markup {
    let finding_counts = services.iter().map(|tally| tally.totals.findings);
    let most_findings = finding_counts.max().unwrap_or(0);
    html! {
        h2 { "Exposure by service" }
        (chart::legend())
        (folded(services, "service", |rows| service_table(report, rows, most_findings)))
    }
}

/// A service with `most_findings` findings has a bar of the full width.
fn service_table(report: &Report, services: &[ServiceTally], most_findings: u64) -> Markup {
    html! {
        table {
            tr {
                th { "Service" }
                th { "By severity" }
                th.number { "Findings" }
                th.number { "Exploited" }
                th.number { "Not checked" }
            }
            @for tally in services { (service_row(report, tally, most_findings)) }
        }
    }
}

fn service_row(report: &Report, tally: &ServiceTally, most_findings: u64) -> Markup {
    let ServiceTally { service, totals } = tally;
    let coverage = report.coverage_of(slice::from_ref(*service));
    // A zero would read as clean, which is not known of such a service.
    let is_unknown = service.has_failed() || coverage.checked == 0;
    html! {
        tr {
            td {
                (service.name)
                @if service.has_failed() { " " span.tag { "Could not be read" } }
            }
            td { (chart::bar(totals, most_findings)) }
            @for count in [totals.findings, totals.kev, coverage.unchecked] {
                td.number { @if count == 0 && is_unknown { "?" } @else { (count) } }
            }
        }
    }
}

fn every_finding(report: &Report) -> Markup {
    let findings = report.findings(report.exposures());
    html! {
        details {
            summary { "Every advisory, for engineers (" (findings.len()) ")" }
            table {
                tr {
                    th { "Advisory" }
                    th { "Package" }
                    th { "Severity" }
                    th { "Summary" }
                    th { "Where" }
                }
                @for finding in &findings { (finding_row(finding)) }
            }
        }
    }
}

fn finding_row(finding: &Finding) -> Markup {
    html! {
        tr {
            td.word { a href=(advisory_url(finding)) rel="noreferrer" { (finding.id) } }
            td { (finding.package) " " (finding.version) }
            td.word {
                (finding.severity)
                @if finding.verdict != Verdict::Affected {
                    br;
                    small { (finding.verdict) }
                }
            }
            td {
                (finding.summary)
                br;
                small {
                    @if let Some(suppression) = &finding.suppressed {
                        b { (describe_suppression(suppression)) }
                    } @else {
                        (remedy(finding))
                    }
                }
            }
            td { (first_few(&finding.services)) }
        }
    }
}
