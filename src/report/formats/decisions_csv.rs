//! A profile's record for an auditor: a row for each decision and status, oldest first.

use super::{
    OutputFormat, RenderContext,
    csv::{Text, to_csv},
};
use crate::model::generated::records::Decision;

pub(super) const FORMAT: OutputFormat = OutputFormat {
    flag: "decisions",
    write,
};

const HEADINGS: [&str; 12] = [
    "at", "by", "run_id", "recorded", "outcome", "until", "note", "pr_url", "package", "step",
    "findings", "services",
];

fn write(context: &RenderContext) -> String {
    let decisions = context
        .portfolio
        .into_iter()
        .flat_map(|portfolio| &portfolio.decisions);
    to_csv(&HEADINGS, decisions.cloned().map(cells))
}

fn cells(decision: Decision) -> [Text; HEADINGS.len()] {
    [
        Text(decision.at),
        Text(decision.by),
        Text(decision.run_id),
        Text(decision.value.to_string()),
        Text(decision.outcome.to_string()),
        Text::of(decision.until),
        Text::of(decision.note),
        Text::of(decision.pr_url),
        Text(decision.package),
        Text(decision.title),
        Text(decision.finding_ids.join(" ")),
        Text(decision.services.join(", ")),
    ]
}
