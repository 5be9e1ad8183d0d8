//! The sentences that sum up a scan, for the outputs that people read.

use itertools::Itertools;

use super::Report;
use crate::text::words::counted;

const STEPS_SHOWN: usize = 5;

/// One of the first steps of the plan.
pub struct FirstStep {
    /// Its rank and its title.
    pub heading: String,
    /// Commands, and comments on them that start with `#`.
    pub commands: Vec<String>,
    pub remarks: Vec<String>,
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
