//! Draws the charts of one server's runs as SVG.

use maud::{Markup, html};

use crate::verify::{finding::Severity, history::Record, violation::Category};

// The place of the plot in a chart, in the chart's own units.
const LEFT: f64 = 40.0;
const WIDTH: f64 = 860.0;
const RIGHT: f64 = LEFT + WIDTH;
const TOP: f64 = 12.0;
const HEIGHT: f64 = 180.0;
const BOTTOM: f64 = TOP + HEIGHT;

const MAX_BAR_WIDTH: f64 = 60.0;
/// A drop in the score of more than this is marked.
const REGRESSION: f64 = 5.0;
/// The name and the CSS class of findings that have no severity of their own in a record.
const OTHER_SEVERITY: &str = "other";

/// A chart's axes: runs from left to right, and values from zero upwards.
struct Plot<'a> {
    runs: &'a [Record],
    max_value: f64,
}

impl Plot<'_> {
    /// Returns the middle of the column of the run at `index`.
    fn x(&self, index: usize) -> f64 {
        (LEFT + (index as f64 + 0.5) * WIDTH / self.runs.len() as f64).round()
    }

    fn y(&self, value: f64) -> f64 {
        let share = (value / self.max_value).clamp(0.0, 1.0);
        (TOP + HEIGHT * (1.0 - share)).round()
    }

    /// Draws `marks` over the grid, with the times of the first and the last run beneath.
    fn draw(&self, label: &str, marks: Markup) -> Markup {
        let first_time = self.runs.first().map_or("", |run| &run.timestamp);
        let last_time = self.runs.last().map_or("", |run| &run.timestamp);
        html! {
            svg role="img" aria-label=(label) viewBox={ "0 0 " (RIGHT) " " (BOTTOM + 26.0) } {
                @for value in [0.0, self.max_value / 2.0, self.max_value] {
                    @let y = self.y(value);
                    line x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) {}
                    text x=(LEFT - 8.0) y=(y + 4.0) text-anchor="end" { (value) }
                }
                text x=(LEFT) y=(BOTTOM + 20.0) text-anchor="start" { (first_time) }
                text x=(RIGHT) y=(BOTTOM + 20.0) text-anchor="end" { (last_time) }
                (marks)
            }
        }
    }
}

/// Draws the score of each run. The stylesheet shows a category's line while its box is ticked.
pub fn scores(runs: &[Record]) -> Markup {
    let plot = Plot {
        runs,
        max_value: 100.0,
    };
    let marks = html! {
        @for category in Category::scored() { (category_line(&plot, category)) }
        (score_line(&plot, "overall", |run| Some(run.conformance_score)))
        @for index in 0..runs.len() { (score_dot(&plot, index)) }
    };
    html! {
        p {
            @for category in Category::scored() {
                label class=(category.key()) {
                    input type="checkbox" id=(category.key());
                    (category.title())
                }
            }
        }
        (plot.draw("The score of each run", marks))
    }
}

fn category_line(plot: &Plot, category: Category) -> Markup {
    let key = category.key();
    score_line(plot, &format!("overlay {key}"), |run| {
        run.breakdown.get(key)?.as_f64()
    })
}

/// Draws a line through the runs for which `score_of` gives a score.
fn score_line(plot: &Plot, class: &str, score_of: impl Fn(&Record) -> Option<f64>) -> Markup {
    let mut points = String::new();
    for (index, run) in plot.runs.iter().enumerate() {
        if let Some(score) = score_of(run) {
            points += &format!("{},{} ", plot.x(index), plot.y(score));
        }
    }
    html! { polyline class=(class) points=(points) {} }
}

/// Draws the score of the run at `index`, and marks it if it is a regression.
fn score_dot(plot: &Plot, index: usize) -> Markup {
    let run = &plot.runs[index];
    let score = run.conformance_score;
    let is_regression = index > 0 && plot.runs[index - 1].conformance_score - score > REGRESSION;
    let radius = if is_regression { 7 } else { 3 };
    html! {
        circle.regression[is_regression] cx=(plot.x(index)) cy=(plot.y(score)) r=(radius) {
            title { (score) " at " (run.timestamp) }
        }
    }
}

/// Draws the findings of each run as a bar that is stacked by severity.
pub fn findings(runs: &[Record]) -> Markup {
    let most_findings = runs
        .iter()
        .map(|run| run.security_findings_count)
        .max()
        .unwrap_or(0);
    // An even maximum gives the middle line of the grid a whole number.
    let max_value = most_findings
        .max(2)
        .checked_next_multiple_of(2)
        .unwrap_or(u64::MAX);
    let plot = Plot {
        runs,
        max_value: max_value as f64,
    };
    let bars = html! {
        @for index in 0..runs.len() {
            @for block in stacked_bar(&plot, index) { (block) }
        }
    };
    html! {
        p {
            @for severity in Severity::BLOCKING { (legend_entry(severity.name())) }
            (legend_entry(OTHER_SEVERITY))
        }
        (plot.draw("The findings of each run, by severity", bars))
    }
}

fn legend_entry(severity: &str) -> Markup {
    html! { span class=(severity) { "■ " (severity) } }
}

/// Returns the blocks of the bar for the run at `index`, from the bottom up.
fn stacked_bar(plot: &Plot, index: usize) -> Vec<Markup> {
    let width = (WIDTH * 0.6 / plot.runs.len() as f64)
        .min(MAX_BAR_WIDTH)
        .round();
    let left = plot.x(index) - width / 2.0;
    let mut blocks = Vec::new();
    let mut count_below = 0.0;
    for (severity, count) in counts_by_severity(&plot.runs[index]) {
        if count > 0.0 {
            let bottom = plot.y(count_below);
            let top = plot.y(count_below + count);
            count_below += count;
            blocks.push(html! {
                rect class=(severity) x=(left) y=(top) width=(width) height=(bottom - top) {
                    title { (count) " " (severity) }
                }
            });
        }
    }
    blocks
}

/// Returns each severity's name with the number of a run's findings, worst first.
fn counts_by_severity(run: &Record) -> Vec<(&'static str, f64)> {
    let mut counts = Vec::new();
    let mut total = 0.0;
    for severity in Severity::BLOCKING {
        let stored = run.severities.get(severity.name());
        let count = stored.and_then(|count| count.as_f64()).unwrap_or(0.0);
        counts.push((severity.name(), count));
        total += count;
    }
    counts.push((OTHER_SEVERITY, run.security_findings_count as f64 - total));
    counts
}
