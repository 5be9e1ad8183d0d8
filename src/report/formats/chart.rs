//! The page's bars, which need no script.

use maud::{Markup, html};

use crate::model::generated::records::{Tally, TrendPoint};

const WIDTH: f64 = 900.0;
const PLOT_HEIGHT: f64 = 170.0;
const TOP: f64 = 22.0;
const MAX_SLOT: f64 = 110.0;

/// Each with its CSS class.
pub fn parts(tally: &Tally) -> [(&'static str, u64); 5] {
    [
        ("critical", tally.critical),
        ("high", tally.high),
        ("medium", tally.medium),
        ("low", tally.low),
        ("unscored", tally.unscored),
    ]
}

pub fn legend() -> Markup {
    html! { p.legend { @for (name, _) in parts(&Tally::default()) { span { i class=(name) {} (name) } } } }
}

/// `most` findings fill the width.
pub fn bar(tally: &Tally, most: u64) -> Markup {
    html! {
        div.bar {
            @for (name, count) in parts(tally).into_iter().filter(|(_, count)| *count > 0) {
                i class=(name) title={(count) " " (name)} style=(format!("width:{:.1}%", count as f64 * 100.0 / most.max(1) as f64)) {}
            }
        }
    }
}

pub fn trend(points: &[TrendPoint]) -> Markup {
    let scale = PLOT_HEIGHT
        / points
            .iter()
            .map(|point| point.totals.findings)
            .max()
            .unwrap_or(0)
            .max(1) as f64;
    let (slot, floor) = (MAX_SLOT.min(WIDTH / points.len() as f64), TOP + PLOT_HEIGHT);
    let round = |number: f64| format!("{number:.1}");
    let column = |(index, point): (usize, &TrendPoint)| {
        let (middle, mut top) = ((index as f64 + 0.5) * slot, floor);
        let blocks = parts(&point.totals).map(|(name, count)| {
            top -= count as f64 * scale;
            html! {
                rect class=(name) x=(round(middle - slot * 0.3)) y=(round(top)) width=(round(slot * 0.6)) height=(round(count as f64 * scale)) {
                    title { (count) " " (name) }
                }
            }
        });
        let label = |y: f64, class: &str, words: &str| html! { text class=(class) x=(round(middle)) y=(round(y)) { (words) } };
        html! {
            @for block in blocks { (block) }
            (label(top - 6.0, "total", &format!("{}{}", point.totals.findings, if point.failed_services > 0 { "*" } else { "" })))
            (label(floor + 16.0, "", point.at.get(.."YYYY-MM-DD".len()).unwrap_or_default()))
            (label(floor + 31.0, "", &point.run_id))
        }
    };
    html! {
        svg role="img" aria-label="Findings in each run, by severity" viewBox={"0 0 " (WIDTH) " " (floor + 40.0)} {
            line x1="0" x2=(WIDTH) y1=(floor) y2=(floor) {}
            @for point in points.iter().enumerate() { (column(point)) }
        }
        @if points.iter().any(|point| point.failed_services > 0) { p.note { "* A service could not be read, so the count is too low." } }
    }
}
