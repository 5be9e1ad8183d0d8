//! The page that shows one server's runs over time.

use maud::html;

use super::{charts, layout};
use crate::verify::history::Record;

const MAX_RUNS_IN_CHARTS: usize = 60;

/// Returns the page for the runs of one target, oldest first, or `None` if there are none.
pub fn render(runs: &[Record], warnings: &[String]) -> Option<String> {
    let latest = runs.last()?;
    let recent = &runs[runs.len().saturating_sub(MAX_RUNS_IN_CHARTS)..];
    let content = html! {
        h2 { "Conformance score" }
        (charts::scores(recent))
        h2 { "Security findings" }
        (charts::findings(recent))
        @if !latest.findings.is_empty() {
            h2 { "In the latest run" }
            ul {
                @for finding in &latest.findings {
                    li { (finding) }
                }
            }
        }
    };
    Some(layout::document(&latest.target, warnings, content))
}
