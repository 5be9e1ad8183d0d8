//! The sentences that sum up a scan, for the outputs that people read.

use itertools::Itertools;
use nvd_mcp_arguments::Moment;

use super::Report;
use crate::{
    model::generated::{
        enums::{Lapse, MarkValue, OptionKind, StepState},
        records::Mark,
    },
    text::words::counted,
};

const STEPS_SHOWN: usize = 5;

/// One of the first steps of the plan.
pub struct FirstStep {
    /// Its rank and its title.
    pub heading: String,
    /// Commands, and comments on them that start with `#`.
    pub commands: Vec<String>,
    pub remarks: Vec<String>,
}

impl Mark {
    /// Returns a sentence that says to a person what this decision or status means now.
    pub fn describe(&self) -> String {
        let by = &self.by;
        let until = self
            .until
            .as_deref()
            .and_then(Moment::parse)
            .unwrap_or_default()
            .day();
        match self.value {
            MarkValue::Lapse(Lapse::StillFound) => {
                format!("Still found, though {by} had marked it as done.")
            }
            MarkValue::Lapse(Lapse::Expired) => format!("The acceptance by {by} ended on {until}."),
            MarkValue::Lapse(Lapse::Withdrawn) => format!("{by} took the acceptance back."),
            MarkValue::OptionKind(OptionKind::Accept) if self.has_additions() => {
                format!("It has grown since {by} accepted it.")
            }
            MarkValue::OptionKind(OptionKind::Accept) => format!("Accepted by {by} until {until}."),
            MarkValue::StepState(StepState::Merged) => {
                format!("Marked merged by {by}, which no run has confirmed yet.")
            }
            MarkValue::StepState(StepState::InProgress) => format!("Marked in progress by {by}."),
            MarkValue::StepState(StepState::PrOpened) => format!("Pull request opened by {by}."),
            MarkValue::StepState(StepState::Skipped) => format!("Skipped by {by}."),
            MarkValue::OptionKind(option) => format!("{by} chose the option {option}."),
        }
    }

    /// Returns the findings and the services that the step has gained since this was recorded.
    pub fn additions(&self) -> impl Iterator<Item = &String> {
        self.new_findings.iter().chain(&self.new_services).flatten()
    }

    /// Whether the step has gained a finding or a service since this was recorded.
    pub fn has_additions(&self) -> bool {
        self.additions().next().is_some()
    }
}

impl Report {
    /// Returns how many findings there are, and how many components were checked.
    pub fn totals_sentences(&self) -> [String; 3] {
        let totals = self.totals();
        let coverage = self.coverage();
        let exploited = if self.has_kev {
            totals.kev.to_string()
        } else {
            "?".to_owned()
        };
        [
            format!(
                "{}: {exploited} exploited; {} critical, {} high, {} medium, {} low, {} unscored.",
                counted(totals.findings, "finding"),
                totals.critical,
                totals.high,
                totals.medium,
                totals.low,
                totals.unscored
            ),
            format!(
                "Besides, {} informational and {} suppressed.",
                totals.informational, totals.suppressed
            ),
            format!(
                "Checked {} of {}.",
                coverage.checked,
                counted(coverage.components, "component")
            ),
        ]
    }

    /// Returns the gaps and the warnings, which every format has to carry.
    pub fn caveats(&self) -> Vec<String> {
        [self.gap_sentences(), self.warnings.clone()].concat()
    }

    pub fn first_steps(&self) -> impl Iterator<Item = FirstStep> {
        self.steps.iter().take(STEPS_SHOWN).map(|planned| {
            let step = &planned.step;
            let ends = step
                .upgrades
                .iter()
                .filter_map(|upgrade| upgrade.end_of_life.as_ref());
            FirstStep {
                heading: format!("{}. {}", step.rank, step.title),
                commands: step.commands.clone().unwrap_or_default(),
                remarks: ends
                    .map(|end| format!("But {}.", end.describe_end()))
                    .unique()
                    .collect(),
            }
        })
    }
}
