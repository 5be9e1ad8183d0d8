//! The page that lists every server with its latest run.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, HashMap},
};

use maud::{Markup, html};
use strum::{Display, EnumIter, EnumString, IntoEnumIterator};

use super::layout;
use crate::verify::history::Record;

/// A column of the table. Its name in lower case is the value of the parameter `sort`.
#[derive(Clone, Copy, PartialEq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "lowercase")]
enum Column {
    Target,
    Score,
    Findings,
    Trend,
    Time,
}

impl Column {
    fn title(self) -> &'static str {
        match self {
            Self::Target => "Server",
            Self::Score => "Score",
            Self::Findings => "Findings",
            Self::Trend => "Trend",
            Self::Time => "Last run",
        }
    }

    fn compare(self, left: &Row, right: &Row) -> Ordering {
        let score = |row: &Row| row.latest.conformance_score;
        let findings = |row: &Row| row.latest.security_findings_count;
        let trend = |row: &Row| row.score_change.unwrap_or(0.0);
        match self {
            Self::Target => left.latest.target.cmp(&right.latest.target),
            Self::Score => score(left).total_cmp(&score(right)),
            Self::Findings => findings(left).cmp(&findings(right)),
            Self::Trend => trend(left).total_cmp(&trend(right)),
            Self::Time => left.latest.timestamp.cmp(&right.latest.timestamp),
        }
    }
}

/// The order of the table's rows.
#[derive(Clone, Copy)]
pub struct Sorting {
    /// This is `None` for a name that is not known. The rows then go by target.
    column: Option<Column>,
    is_reversed: bool,
}

impl Sorting {
    /// Reads the order from a request's parameters `sort` and `reverse`.
    pub fn from_query(parameters: &HashMap<String, String>) -> Self {
        let column = match parameters.get("sort") {
            Some(name) => name.parse().ok(),
            None => Some(Column::Target),
        };
        Self {
            column,
            is_reversed: parameters.contains_key("reverse"),
        }
    }
}

/// One server in the table.
struct Row<'a> {
    latest: &'a Record,
    /// The gain in the score since the run before, or `None` after a first run.
    score_change: Option<f64>,
}

/// Returns the page for the runs of all targets, which must be oldest first.
pub fn render(runs: &[Record], sorting: Sorting, warnings: &[String]) -> String {
    let mut rows = rows_by_target(runs);
    if let Some(column) = sorting.column {
        rows.sort_by(|left, right| column.compare(left, right));
    }
    if sorting.is_reversed {
        rows.reverse();
    }
    let content = html! {
        @if rows.is_empty() {
            p { "No runs yet. Check a server with mcp-verify TARGET." }
        } @else {
            table {
                tr {
                    @for column in Column::iter() { (header_cell(column, sorting)) }
                }
                @for row in &rows { (table_row(row)) }
            }
        }
    };
    layout::document("Servers", warnings, content)
}

/// Returns one row for each target, in the order of the targets.
fn rows_by_target(runs: &[Record]) -> Vec<Row<'_>> {
    let mut rows: BTreeMap<&str, Row> = BTreeMap::new();
    for run in runs {
        let earlier = rows.get(run.target.as_str());
        let score_change = earlier.map(|row| run.conformance_score - row.latest.conformance_score);
        rows.insert(
            &run.target,
            Row {
                latest: run,
                score_change,
            },
        );
    }
    rows.into_values().collect()
}

/// Returns a column's title as a link that sorts by it, or reverses the order if it already does.
fn header_cell(column: Column, sorting: Sorting) -> Markup {
    let is_sorted = sorting.column == Some(column);
    let reverse = if is_sorted && !sorting.is_reversed {
        "&reverse"
    } else {
        ""
    };
    html! {
        th {
            a href={ "/?sort=" (column) (reverse) } { (column.title()) }
            @if is_sorted {
                @if sorting.is_reversed { " ▼" } @else { " ▲" }
            }
        }
    }
}

fn table_row(row: &Row) -> Markup {
    let run = row.latest;
    let encoded_target: String =
        url::form_urlencoded::byte_serialize(run.target.as_bytes()).collect();
    html! {
        tr {
            td { a href={ "/server?target=" (encoded_target) } { (run.target) } }
            td { (run.conformance_score) }
            td { (run.security_findings_count) }
            @match row.score_change {
                Some(change) if change < 0.0 => td.down { (format!("↓ {change:.1}")) },
                Some(change) if change > 0.0 => td.up { (format!("↑ {change:+.1}")) },
                Some(_) => td { "→ steady" },
                None => td { "first run" },
            }
            td { (run.timestamp) }
        }
    }
}
