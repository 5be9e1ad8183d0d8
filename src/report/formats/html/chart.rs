//! The page's bars and columns, which need no script.

use maud::{Markup, html};

use crate::model::{
    Severity,
    generated::records::{Tally, TrendPoint},
};

// The trend's measures are in the units of its SVG, whose y axis points down.
const WIDTH: f64 = 900.0;
const PLOT_HEIGHT: f64 = 170.0;
/// The room above the tallest column, for its total.
const TOP_MARGIN: f64 = 22.0;
/// The room below the columns, for their dates and run ids.
const BOTTOM_MARGIN: f64 = 40.0;
const BASELINE: f64 = TOP_MARGIN + PLOT_HEIGHT;
/// The most room that one run's column and the gaps beside it take.
const MAX_SLOT_WIDTH: f64 = 110.0;

/// Returns the severities that are drawn, with their counts. A severity's name is its CSS class.
fn segments(tally: &Tally) -> [(Severity, u64); 5] {
    [
        (Severity::Critical, tally.critical),
        (Severity::High, tally.high),
        (Severity::Medium, tally.medium),
        (Severity::Low, tally.low),
        (Severity::Unscored, tally.unscored),
    ]
}

/// Shows which colour stands for which severity.
pub(super) fn legend() -> Markup {
    html! {
        p.legend {
            @for (severity, _) in segments(&Tally::default()) {
                span { i class=(severity) {} (severity) }
            }
        }
    }
}

/// Draws a tally as one bar, in which `full_width` findings would fill the width.
pub(super) fn bar(tally: &Tally, full_width: u64) -> Markup {
    html! {
        div.bar {
            @for (severity, count) in segments(tally) {
                @if count > 0 {
                    @let percent = count as f64 * 100.0 / full_width.max(1) as f64;
                    i class=(severity)
                        title={ (count) " " (severity) }
                        style=(format!("width:{percent:.1}%")) {}
                }
            }
        }
    }
}

/// Draws a column for each run, from left to right.
pub(super) fn trend(points: &[TrendPoint]) -> Markup {
    let most_findings = points.iter().map(|point| point.totals.findings).max();
    let finding_height = PLOT_HEIGHT / most_findings.unwrap_or(0).max(1) as f64;
    let slot_width = MAX_SLOT_WIDTH.min(WIDTH / points.len() as f64);
    html! {
        svg role="img"
            aria-label="Findings in each run, by severity"
            viewBox={ "0 0 " (WIDTH) " " (BASELINE + BOTTOM_MARGIN) }
        {
            line x1="0" x2=(WIDTH) y1=(BASELINE) y2=(BASELINE) {}
            @for (index, point) in points.iter().enumerate() {
                (column(point, index, slot_width, finding_height))
            }
        }
        @if points.iter().any(|point| point.failed_services > 0) {
            p.note { "* A service could not be read, so the count is too low." }
        }
    }
}

/// Draws one run in the slot at `index`, as a stack of blocks with its total above it.
fn column(point: &TrendPoint, index: usize, slot_width: f64, finding_height: f64) -> Markup {
    let centre = (index as f64 + 0.5) * slot_width;
    let mut top = BASELINE;
    let mut blocks = Vec::new();
    for (severity, count) in segments(&point.totals) {
        let height = count as f64 * finding_height;
        top -= height;
        blocks.push(html! {
            rect class=(severity)
                x=(rounded(centre - slot_width * 0.3))
                y=(rounded(top))
                width=(rounded(slot_width * 0.6))
                height=(rounded(height))
            {
                title { (count) " " (severity) }
            }
        });
    }
    let footnote = if point.failed_services > 0 { "*" } else { "" };
    let total = format!("{}{footnote}", point.totals.findings);
    let day = point.at.get(.."YYYY-MM-DD".len()).unwrap_or_default();
    html! {
        @for block in blocks { (block) }
        (label(&total, "total", centre, top - 6.0))
        (label(day, "", centre, BASELINE + 16.0))
        (label(&point.run_id, "", centre, BASELINE + 31.0))
    }
}

fn label(words: &str, class: &str, x: f64, y: f64) -> Markup {
    html! { text class=(class) x=(rounded(x)) y=(rounded(y)) { (words) } }
}

fn rounded(measure: f64) -> String {
    format!("{measure:.1}")
}
