//! Orders and numbers the security findings of a report.

use std::collections::HashSet;

use serde::Serialize;

use crate::verify::finding::{Finding, Severity};

const MAX_FINDINGS: usize = 1000;

/// The findings of a run, worst first.
#[derive(Serialize)]
pub struct Security {
    /// The findings that count.
    pub findings: Vec<Finding>,
    /// The findings that the setting `skip` names.
    pub suppressed: Vec<Finding>,
}

impl Security {
    /// Drops repeated findings, and gives each of the rest its id.
    pub fn new(mut all: Vec<Finding>) -> Self {
        let mut seen = HashSet::new();
        all.retain(|finding| seen.insert((finding.identity(), finding.description.clone())));
        // If there are too many, the suppressed and then the mildest are the ones to go.
        all.sort_by_key(|finding| (finding.suppressed, finding.severity));
        all.truncate(MAX_FINDINGS);
        for (index, finding) in all.iter_mut().enumerate() {
            finding.id = format!("SEC-{:03}", index + 1);
        }
        let (suppressed, findings) = all.into_iter().partition(|finding| finding.suppressed);
        Self {
            findings,
            suppressed,
        }
    }

    /// Counts the findings of one severity that are not suppressed.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count()
    }
}
