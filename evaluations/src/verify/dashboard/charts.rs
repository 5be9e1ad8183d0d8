//! The charts, as SVG. The stylesheet shows a category's line while its box is ticked.

use maud::{Markup, html};

use crate::verify::{
    history::Record,
    report::{Category, Severity},
};

const LEFT: f64 = 40.0;
const WIDTH: f64 = 860.0;
const TOP: f64 = 12.0;
const HEIGHT: f64 = 180.0;
/// A drop of more than this is marked.
const REGRESSION: f64 = 5.0;

fn x(index: usize, runs: &[Record]) -> f64 {
    (LEFT + (index as f64 + 0.5) * WIDTH / runs.len() as f64).round()
}

fn y(value: f64, most: f64) -> f64 {
    (TOP + HEIGHT * (1.0 - (value / most).clamp(0.0, 1.0))).round()
}

fn chart(label: &str, runs: &[Record], most: f64, marks: Markup) -> Markup {
    html! { svg role="img" aria-label=(label) viewBox={"0 0 " (LEFT + WIDTH) " " (TOP + HEIGHT + 26.0)} {
        @for value in [0.0, most / 2.0, most] {
            line x1=(LEFT) x2=(LEFT + WIDTH) y1=(y(value, most)) y2=(y(value, most)) {}
            text x=(LEFT - 8.0) y=(y(value, most) + 4.0) text-anchor="end" { (value) }
        }
        @for (run, x, anchor) in [(runs.first(), LEFT, "start"), (runs.last(), LEFT + WIDTH, "end")] {
            text x=(x) y=(TOP + HEIGHT + 20.0) text-anchor=(anchor) { (run.map_or("", |run| &run.timestamp)) }
        }
        (marks)
    } }
}

pub fn scores(runs: &[Record]) -> Markup {
    let line = |class: &str, score: &dyn Fn(&Record) -> Option<f64>| {
        let points = runs.iter().enumerate().filter_map(|(index, run)| {
            Some(format!("{},{} ", x(index, runs), y(score(run)?, 100.0)))
        });
        html! { polyline class=(class) points=(String::from_iter(points)) {} }
    };
    let marks = html! {
        @for category in Category::scored() { (line(&format!("overlay {}", category.key()), &|run| run.breakdown.get(&category.key())?.as_f64())) }
        (line("overall", &|run| Some(run.conformance_score)))
        @for (index, run) in runs.iter().enumerate() {
            @let has_dropped = index > 0 && runs[index - 1].conformance_score - run.conformance_score > REGRESSION;
            circle.regression[has_dropped] cx=(x(index, runs)) cy=(y(run.conformance_score, 100.0)) r=(if has_dropped { 7 } else { 3 }) {
                title { (run.conformance_score) " at " (run.timestamp) }
            }
        }
    };
    html! {
        p { @for category in Category::scored() { label class=(category.key()) { input type="checkbox" id=(category.key()); (category.title()) } } }
        (chart("The score of each run", runs, 100.0, marks))
    }
}

pub fn findings(runs: &[Record]) -> Markup {
    let most = runs
        .iter()
        .map(|run| run.security_findings_count)
        .max()
        .unwrap_or(0)
        .max(2)
        .checked_next_multiple_of(2)
        .unwrap_or(u64::MAX) as f64;
    let width = (WIDTH * 0.6 / runs.len() as f64).min(60.0).round();
    let stack = |(index, run): (usize, &Record)| {
        let mut counts = Vec::from(Severity::RANKED.map(|severity| {
            (
                severity.name(),
                run.severities
                    .get(severity.name())
                    .and_then(|count| count.as_f64())
                    .unwrap_or(0.0),
            )
        }));
        counts.push((
            "other",
            run.security_findings_count as f64 - counts.iter().map(|(_, count)| count).sum::<f64>(),
        ));
        let mut below = 0.0;
        let blocks = counts.into_iter().filter(|(_, count)| *count > 0.0).map(|(name, count)| {
            let (bottom, top) = (y(below, most), y(below + count, most));
            below += count;
            html! { rect class=(name) x=(x(index, runs) - width / 2.0) y=(top) width=(width) height=(bottom - top) { title { (count) " " (name) } } }
        });
        html! { @for block in blocks { (block) } }
    };
    html! {
        p { @for name in Severity::RANKED.map(Severity::name).into_iter().chain(["other"]) { span class=(name) { "■ " (name) } } }
        (chart("The findings of each run, by severity", runs, most, html! { @for run in runs.iter().enumerate() { (stack(run)) } }))
    }
}
