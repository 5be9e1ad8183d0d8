//! A security finding, whether a built-in check or a plugin made it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::{Display, IntoStaticStr};

/// How bad a finding is. A worse one compares as less, and so sorts first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Critical,
    High,
    Medium,
    Low,
    Info,
}

impl Severity {
    /// The severities that can fail a run, and that summaries count.
    pub const BLOCKING: [Self; 4] = [Self::Critical, Self::High, Self::Medium, Self::Low];

    /// Returns the name that reports use.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Whether a check sees a fault for certain, or only a pattern that suggests one.
#[derive(Clone, Copy, Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Confidence {
    Deterministic,
    Heuristic,
}

/// A finding as reports have it. A plugin's answer is read into this too.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// The finding's number in one report, such as `SEC-001`. It is empty until then.
    #[serde(skip_deserializing)]
    pub id: String,
    pub check_id: String,
    pub severity: Severity,
    #[serde(default)]
    pub cvss_score: f64,
    /// The tool, parameter or other part of the server that the finding is about.
    #[serde(default)]
    pub component: String,
    pub title: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub remediation: String,
    /// The name of a [`Confidence`], or whatever word a plugin chose.
    #[serde(default = "default_confidence")]
    pub confidence: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Map<String, Value>>,
    #[serde(skip_deserializing)]
    pub suppressed: bool,
    /// The user's reason for suppressing the finding.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub justification: Option<String>,
}

fn default_confidence() -> String {
    Confidence::Heuristic.to_string()
}

impl Finding {
    /// Returns a line that identifies the finding from run to run, which its id does not.
    pub fn identity(&self) -> String {
        format!("{} in {}: {}", self.check_id, self.component, self.title)
    }
}

/// What all the findings of one built-in kind have in common.
pub struct Rule {
    pub check_id: &'static str,
    pub severity: Severity,
    pub cvss_score: f64,
    pub confidence: Confidence,
    pub title: &'static str,
    pub remediation: &'static str,
}

impl Rule {
    /// Returns a finding of this kind about one part of the server.
    pub fn finding(&self, component: &str, description: impl Into<String>) -> Finding {
        Finding {
            id: String::new(),
            check_id: self.check_id.to_owned(),
            severity: self.severity,
            cvss_score: self.cvss_score,
            component: component.to_owned(),
            title: self.title.to_owned(),
            description: description.into(),
            remediation: self.remediation.to_owned(),
            confidence: self.confidence.to_string(),
            evidence: None,
            suppressed: false,
            justification: None,
        }
    }
}
