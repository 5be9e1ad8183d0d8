//! One page for a manager, with no script and nothing to fetch. maud escapes every value.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Setting, chart, link, remedy};
use crate::{
    model::{
        Verdict,
        generated::records::{Step, Tally},
        nvd::NOTICE,
    },
    report::{Report, Service},
    text::words::{counted, some},
};

const SHOWN_AT_FIRST: usize = 10;

/// The first rows, and the others on request.
fn folded<T>(items: &[T], noun: &str, table: impl Fn(&[T]) -> Markup) -> Markup {
    let (first, rest) = items.split_at(items.len().min(SHOWN_AT_FIRST));
    html! { (table(first)) @if !rest.is_empty() { details { summary { (counted(rest.len(), &format!("more {noun}"))) } (table(rest)) } } }
}

fn steps(steps: &[&Step]) -> Markup {
    html! { table {
        tr { th { "#" } th { "Action" } th { "Why" } th { "Where" } th.number { "Risk removed" } }
        @for step in steps { tr {
            td.number { (step.rank) }
            td {
                b { (step.title) }
                @if step.needs_decision { br; small { "Needs a decision." } }
                @for mark in step.decision.iter().chain(&step.status) { br; small { (mark.value.replace('_', " ")) ", by " (mark.by) } }
                @if !step.held_by.is_empty() { br; small { "Comes with " (some(&step.held_by)) } }
            }
            td { @if step.kev { span.tag { "Exploited" } } @else { span.word { (step.priority) " priority" } } br; small { (some(&step.finding_ids)) } }
            td { (some(&step.services)) }
            td.number { (step.risk_removed_percent) "%" br; small { (counted(step.removes.findings, "finding")) } }
        } }
    } }
}

fn services(report: &Report, services: &[(&Service, Tally)], most: u64) -> Markup {
    html! { table {
        tr { th { "Service" } th { "By severity" } th.number { "Findings" } th.number { "Exploited" } th.number { "Not checked" } }
        @for (service, tally) in services { tr {
            td { (service.name) @if service.has_failed() { " " span.tag { "Could not be read" } } }
            td { (chart::bar(tally, most)) }
            @let coverage = report.coverage_of(std::slice::from_ref(service));
            @for count in [tally.findings, tally.kev, coverage.unchecked] {
                td.number { @if count == 0 && (service.has_failed() || coverage.checked == 0) { "?" } @else { (count) } }
            }
        } }
    } }
}

fn findings(report: &Report) -> Markup {
    let findings = report.findings(report.exposures());
    html! { details {
        summary { "Every advisory, for engineers (" (findings.len()) ")" }
        table {
            tr { th { "Advisory" } th { "Package" } th { "Severity" } th { "Summary" } th { "Where" } }
            @for finding in &findings { tr {
                td.word { a href=(link(finding)) rel="noreferrer" { (finding.id) } }
                td { (finding.package) " " (finding.version) }
                td.word { (finding.severity) @if finding.verdict != Verdict::Affected { br; small { (finding.verdict) } } }
                td { (finding.summary) br; small { @match &finding.suppressed {
                    Some(said) => { b { "Suppressed" } " by " (said.source) ": " (said.status) ". " (said.reason) }
                    None => (remedy(finding)),
                } } }
                td { (some(&finding.services)) }
            } }
        }
    } }
}

pub fn page(report: &Report, setting: &Setting) -> String {
    let (totals, coverage, by_service) = (
        report.totals(),
        report.coverage_of(&report.services),
        report.services_by_exposure(),
    );
    let exposed = by_service
        .iter()
        .filter(|(_, tally)| tally.findings > 0)
        .count();
    let most = by_service
        .iter()
        .map(|(_, tally)| tally.findings)
        .max()
        .unwrap_or(0);
    let plan: Vec<&Step> = if setting.steps.is_empty() {
        report.steps.iter().map(|planned| &planned.step).collect()
    } else {
        setting.steps.iter().collect()
    };
    let gaps: Vec<String> = report
        .problems()
        .chain(report.gaps())
        .chain(report.warnings.iter().cloned())
        .collect();
    let page = html! { (DOCTYPE) html lang="en" {
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
            title { "Vulnerabilities: " (setting.title) }
            style { (PreEscaped(include_str!("page.css"))) }
        }
        body {
            h1 { "Vulnerabilities: " (setting.title) }
            p.note { "Scanned on " (report.scanned_at.day()) ", with data as of " (report.data_as_of.day()) "." }
            p.lead {
                @if totals.findings == 0 { "Nothing was found in the " (counted(coverage.checked, "component")) " that could be checked." } @else {
                    (counted(totals.findings, "finding")) " in " (exposed) " of " (counted(by_service.len(), "service")) ". "
                    @if totals.kev > 0 { b { "Attackers are known to use " (totals.kev) " of them." } }
                }
            }
            div.figures {
                div { b { @if report.has_kev { (totals.kev) } @else { "?" } } "exploited" }
                div { b { (totals.critical) } "critical" }
                div { b { (totals.high) } "high" }
                div { b { (totals.unscored) } "without a score" }
                div { b { (coverage.unchecked) } "of " (coverage.components) " not checked" }
            }
            @if !gaps.is_empty() { div.alert {
                b { "What this report cannot tell you" }
                (folded(&gaps, "note", |gaps| html! { ul { @for gap in gaps { li { (gap) } } } }))
            } }
            @if !plan.is_empty() { h2 { "What to fix first" } (folded(&plan, "step", steps)) }
            h2 { "Exposure by service" }
            (chart::legend())
            (folded(&by_service, "service", |rows| services(report, rows, most)))
            @if !setting.trend.is_empty() { h2 { "Trend" } (chart::legend()) (chart::trend(setting.trend)) }
            h2 { "Details" }
            p { "Not in the totals: " (totals.informational) " informational, and " (totals.suppressed) " suppressed by VEX statements." }
            (findings(report))
            footer.note { "Made by nvd-mcp, from NVD, OSV, CISA's KEV catalog and FIRST's EPSS. " (NOTICE) }
        }
    } };
    page.into_string()
}
