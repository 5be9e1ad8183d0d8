//! maud escapes every value.

use std::collections::BTreeMap;

use maud::{DOCTYPE, Markup, html};

use super::charts;
use crate::verify::history::Record;

const COLUMNS: [(&str, &str); 5] = [
    ("target", "Server"),
    ("score", "Score"),
    ("findings", "Findings"),
    ("trend", "Trend"),
    ("time", "Last run"),
];
const RUNS_IN_CHARTS: usize = 60;

fn page(title: &str, warnings: &[String], content: Markup) -> String {
    let page = html! { (DOCTYPE) html lang="en" {
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { (title) }
            link rel="stylesheet" href="/style.css";
        }
        body { nav { a href="/" { "mcp-verify" } } h1 { (title) } @for warning in warnings { p.down { (warning) } } (content) }
    } };
    page.into_string()
}

/// `runs` are oldest first.
pub fn portfolio(
    runs: &[Record],
    sort: Option<&str>,
    is_reversed: bool,
    warnings: &[String],
) -> String {
    let mut latest: BTreeMap<&str, (&Record, Option<f64>)> = BTreeMap::new();
    for run in runs {
        let change = latest
            .get(&*run.target)
            .map(|(earlier, _)| run.conformance_score - earlier.conformance_score);
        latest.insert(&run.target, (run, change));
    }
    let (mut rows, sort) = (
        Vec::from_iter(latest.into_values()),
        sort.unwrap_or(COLUMNS[0].0),
    );
    rows.sort_by(|(one, its_change), (other, other_change)| match sort {
        "score" => one.conformance_score.total_cmp(&other.conformance_score),
        "findings" => one
            .security_findings_count
            .cmp(&other.security_findings_count),
        "trend" => its_change
            .unwrap_or(0.0)
            .total_cmp(&other_change.unwrap_or(0.0)),
        "time" => one.timestamp.cmp(&other.timestamp),
        _ => one.target.cmp(&other.target),
    });
    is_reversed.then(|| rows.reverse());
    let link = |target: &str| {
        format!(
            "/server?target={}",
            String::from_iter(url::form_urlencoded::byte_serialize(target.as_bytes()))
        )
    };
    let content = html! {
        @if rows.is_empty() { p { "No runs yet. Check a server with mcp-verify TARGET." } } @else { table {
            tr { @for (key, title) in COLUMNS { th {
                a href={"/?sort=" (key) @if key == sort && !is_reversed { "&reverse" }} { (title) }
                @if key == sort { @if is_reversed { " ▼" } @else { " ▲" } }
            } } }
            @for (run, change) in rows { tr {
                td { a href=(link(&run.target)) { (run.target) } }
                td { (run.conformance_score) }
                td { (run.security_findings_count) }
                @match change {
                    Some(change) if change < 0.0 => td.down { "↓ " (format!("{change:.1}")) },
                    Some(change) if change > 0.0 => td.up { "↑ " (format!("{change:+.1}")) },
                    Some(_) => td { "→ steady" },
                    None => td { "first run" },
                }
                td { (run.timestamp) }
            } }
        } }
    };
    page("Servers", warnings, content)
}

/// `runs` are oldest first, and not none.
pub fn server(runs: &[Record], warnings: &[String]) -> String {
    let (runs, latest) = (
        &runs[runs.len().saturating_sub(RUNS_IN_CHARTS)..],
        &runs[runs.len() - 1],
    );
    let content = html! {
        h2 { "Conformance score" }
        (charts::scores(runs))
        h2 { "Security findings" }
        (charts::findings(runs))
        @if !latest.findings.is_empty() { h2 { "In the latest run" } ul { @for finding in &latest.findings { li { (finding) } } } }
    };
    page(&latest.target, warnings, content)
}
