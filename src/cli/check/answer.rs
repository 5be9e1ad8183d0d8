//! The parts of `nvd_check_product`'s answer that the command reads. `spec/triage.yaml` describes
//! each field.

use serde::Deserialize;

use crate::model::{
    Gap, Priority, Severity, Verdict,
    generated::records::{EndOfLife, Exploit},
};

/// The `source` of evidence that comes from an advisory of OSV.
const OSV: &str = "osv";

#[derive(Deserialize)]
pub struct CheckAnswer {
    pub data: CheckSummary,
    pub items: Vec<CheckItem>,
    pub pagination: CheckPagination,
    pub meta: CheckMeta,
}

/// What holds for the whole check, on every page.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckSummary {
    pub resolved: Vec<String>,
    pub version: Option<String>,
    pub affected: u64,
    pub conditional: u64,
    pub unknown: u64,
    pub not_affected: u64,
    pub upgrade_to: Option<String>,
    pub end_of_life: Option<EndOfLife>,
    #[serde(default)]
    pub candidates: Vec<CheckCandidate>,
    pub unchecked: Option<Gap>,
    pub kev_as_of: Option<String>,
}

/// A product with a similar name, which was not checked.
#[derive(Deserialize)]
pub struct CheckCandidate {
    pub product: String,
}

/// One CVE or advisory, judged for the version.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckItem {
    pub id: String,
    pub verdict: Verdict,
    pub platform: Option<String>,
    pub reason: Option<String>,
    pub matches: Vec<CheckEvidence>,
    pub fixed_in: Option<String>,
    pub fix_needs: Option<String>,
    pub distribution_rating: Option<String>,
    pub priority: Priority,
    pub severity: Severity,
    pub score: Option<f64>,
    pub is_known_exploited: bool,
    pub known_ransomware_use: Option<bool>,
    pub exploits: Option<Vec<Exploit>>,
}

/// What one source says about the version.
#[derive(Deserialize)]
pub struct CheckEvidence {
    source: String,
    pub verdict: Verdict,
    pub range: Option<String>,
    pub inferred: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckPagination {
    pub next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckMeta {
    pub fetched_at: Option<String>,
    #[serde(default)]
    pub warnings: Vec<String>,
}

impl CheckItem {
    /// Whether the item is an advisory of OSV, and not a record of NVD.
    pub fn is_from_osv(&self) -> bool {
        self.matches
            .first()
            .is_some_and(|evidence| evidence.source == OSV)
    }
}

impl CheckEvidence {
    /// Names the source for a person. Any source but NVD and OSV is the CVE's assigner.
    pub fn source_label(&self) -> &'static str {
        match self.source.as_str() {
            "nvd" => "NVD",
            OSV => "OSV",
            _ => "assigner",
        }
    }
}
