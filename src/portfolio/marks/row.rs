//! A row of the table `marks`, and whether its mark still fits a step. Rows are stored as JSON, so
//! a new field needs a default.

use std::collections::{HashMap, HashSet};

use nvd_mcp_arguments::Moment;
use serde::{Deserialize, Serialize};

use super::request::default_end;
use crate::{
    model::generated::{
        enums::{MarkValue, OptionKind, StepState},
        records::Mark,
    },
    portfolio::runs::RunId,
    report::{FindingIdentity, PlannedStep},
};

/// A mark, with the step as it was when the mark was made.
#[derive(Serialize, Deserialize)]
pub(super) struct MarkRow {
    pub kind: RowKind,
    /// The key of the step's package.
    pub key: String,
    pub title: String,
    pub package: String,
    findings: Vec<FindingIdentity>,
    pub services: Vec<String>,
    /// The versions of the package that were in use.
    versions: Vec<String>,
    mark: StoredMark,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum RowKind {
    Decision,
    Status,
    /// A run found the package fixed, which ends its status.
    Cleared,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredMark {
    Recorded(Mark),
    Blank(BlankMark),
}

/// What a `cleared` row has in place of a mark: one whose fields are all empty. The state file's
/// format requires it, though an empty string is no [`MarkValue`].
#[derive(Default, Serialize, Deserialize)]
struct BlankMark {
    value: BlankValue,
    by: String,
    at: String,
    run_id: String,
    carried_over: bool,
}

/// Only the empty string is blank, so that an unknown value is an error and not a lost mark.
#[derive(Default, Serialize, Deserialize)]
enum BlankValue {
    #[default]
    #[serde(rename = "")]
    Empty,
}

impl MarkRow {
    /// Makes the row that records `mark` for this step.
    pub fn new(planned: &PlannedStep, mark: Mark) -> Self {
        let step = &planned.step;
        Self {
            kind: match mark.value {
                MarkValue::StepState(_) => RowKind::Status,
                MarkValue::OptionKind(_) | MarkValue::Lapse(_) => RowKind::Decision,
            },
            key: planned.key.clone(),
            title: step.title.clone(),
            package: step.package.clone(),
            findings: planned.findings.clone(),
            services: step.services.clone(),
            versions: step
                .upgrades
                .iter()
                .map(|upgrade| upgrade.from.clone())
                .collect(),
            mark: StoredMark::Recorded(mark),
        }
    }

    /// Makes the row that ends the status of this row's package.
    pub fn into_cleared(self) -> Self {
        Self {
            kind: RowKind::Cleared,
            mark: StoredMark::Blank(BlankMark::default()),
            ..self
        }
    }

    /// Returns the mark as it was recorded. A `cleared` row has none.
    pub fn mark(&self) -> Option<Mark> {
        let StoredMark::Recorded(mark) = &self.mark else {
            return None;
        };
        let mut mark = mark.clone();
        // Format 2 of the state file has acceptances without an end.
        if mark.option_kind() == Some(OptionKind::Accept) && mark.until.is_none() {
            mark.until = Moment::parse(&mark.at).map(|at| default_end(at).to_string());
        }
        Some(mark)
    }

    /// Returns the findings that the step had. Format 2 of the state file let one in KEV be accepted without a
    /// reason, and such a finding counts as having entered KEV since.
    pub fn findings(&self) -> Vec<FindingIdentity> {
        let lacks_reason = self.mark().is_some_and(|mark| {
            mark.option_kind() == Some(OptionKind::Accept) && mark.note.is_none()
        });
        let mut findings = self.findings.clone();
        for finding in &mut findings {
            finding.kev &= !lacks_reason;
        }
        findings
    }

    /// Returns the mark as it applies to a step of `run`, with what that step has gained since.
    /// Returns `None` if the step is another piece of work than the one that was marked.
    pub fn carry_over(&self, planned: &PlannedStep, run: RunId) -> Option<Mark> {
        let mark = self.mark()?;
        let step = &planned.step;
        let findings = self.findings();
        let marked_findings = MarkedFindings::new(&findings);
        let shares_finding = planned
            .findings
            .iter()
            .any(|finding| marked_findings.was_exploited(finding).is_some());
        if !shares_finding {
            return None;
        }
        // A merge that has moved every version is done, even if the next upgrade is due.
        let has_same_version = step
            .upgrades
            .iter()
            .any(|upgrade| self.versions.contains(&upgrade.from));
        if mark.state() == Some(StepState::Merged) && !has_same_version {
            return None;
        }

        let new_findings = planned
            .findings
            .iter()
            .filter(|finding| marked_findings.is_new(finding))
            .map(|finding| &finding.ids[0]);
        let marked_services: HashSet<&String> = self.services.iter().collect();
        let new_services = step
            .services
            .iter()
            .filter(|service| !marked_services.contains(service));
        let option = mark
            .option_kind()
            .and_then(|kind| step.option_of_kind(kind));
        Some(Mark {
            option: option.map(|option| option.number),
            carried_over: mark.run_id != run.to_string(),
            new_findings: list_if_any(new_findings),
            new_services: list_if_any(new_services),
            ..mark
        })
    }
}

/// The findings that a step had when it was marked.
struct MarkedFindings<'a> {
    /// Whether each was in KEV, under every id that it had.
    kev_by_id: HashMap<&'a String, bool>,
}

impl<'a> MarkedFindings<'a> {
    fn new(findings: &'a [FindingIdentity]) -> Self {
        let mut kev_by_id = HashMap::new();
        for finding in findings {
            for id in &finding.ids {
                kev_by_id.insert(id, finding.kev);
            }
        }
        Self { kev_by_id }
    }

    /// Returns whether the finding was in KEV then, or `None` if the step did not have it.
    fn was_exploited(&self, finding: &FindingIdentity) -> Option<bool> {
        let ids = finding.ids.iter();
        ids.filter_map(|id| self.kev_by_id.get(id).copied()).max()
    }

    /// Whether the finding has come, or has entered KEV, since the step was marked.
    fn is_new(&self, finding: &FindingIdentity) -> bool {
        match self.was_exploited(finding) {
            Some(was_exploited) => finding.kev && !was_exploited,
            None => true,
        }
    }
}

fn list_if_any<'a>(names: impl Iterator<Item = &'a String>) -> Option<Vec<String>> {
    let names: Vec<String> = names.cloned().collect();
    (!names.is_empty()).then_some(names)
}
