//! The report of a run. Serialized, it is the JSON format.

mod conformance;
mod security;
mod summary;

use std::time::Duration;

use conformance::Conformance;
use security::Security;
use serde::Serialize;
use summary::Summary;

use super::{
    finding::Finding,
    history::{Comparison, Record, tool_hashes},
    settings::{FailOn, Mode, Settings},
    survey::Survey,
    timestamp,
    violation::Violation,
};
use crate::{
    client::{ProtocolVersion, Target, Transport},
    json::serialize_plain,
    program::Outcome,
};

/// All that a run found, before it is scored.
pub struct Evidence<'a> {
    pub survey: &'a Survey,
    pub violations: Vec<Violation>,
    pub findings: Vec<Finding>,
    /// Whether a configured plugin or JavaScript configuration did not run.
    pub has_missing_checks: bool,
    pub duration: Duration,
}

/// The scored result of a run.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    schema_version: &'static str,
    pub meta: Meta,
    pub conformance: Conformance,
    pub security: Security,
    pub summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// What was checked, when and how.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Meta {
    tool_version: &'static str,
    /// The newest of `protocol_versions`, or else the first version that was refused.
    spec_version: &'static str,
    /// The versions under which a handshake succeeded, newest first.
    pub protocol_versions: Vec<ProtocolVersion>,
    timestamp: String,
    pub target: String,
    pub transport: Transport,
    duration_ms: u64,
    pub check_mode: Mode,
    thresholds: Thresholds,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Thresholds {
    #[serde(serialize_with = "serialize_plain")]
    conformance_threshold: f64,
    fail_on_severity: FailOn,
}

impl Report {
    /// Redacts the evidence, applies the suppressions and scores the rest.
    ///
    /// The comparison and the warnings are left for the caller to fill in.
    pub fn new(target: &Target, settings: &Settings, evidence: Evidence) -> Self {
        let Evidence {
            survey,
            mut violations,
            mut findings,
            has_missing_checks,
            duration,
        } = evidence;
        for violation in &mut violations {
            violation.description = target.secrets.redact(&violation.description);
            violation.justification = settings
                .skip_justification(violation.check_id)
                .map(str::to_owned);
        }
        for finding in &mut findings {
            finding.component = target.secrets.redact(&finding.component);
            finding.description = target.secrets.redact(&finding.description);
            finding.justification = settings
                .skip_justification(&finding.check_id)
                .map(str::to_owned);
            finding.suppressed = finding.justification.is_some();
        }

        let meta = Meta::new(target, settings, survey, duration);
        let conformance = if meta.protocol_versions.is_empty() {
            Conformance::without_handshake(violations)
        } else {
            Conformance::new(violations)
        };
        let security = Security::new(findings);
        let mut reasons = summary::coverage_gaps(survey, settings, has_missing_checks);
        reasons.extend(summary::crossed_thresholds(
            &conformance,
            &security,
            settings,
        ));
        Self {
            schema_version: "1.0",
            summary: Summary::new(reasons, &security),
            meta,
            conformance,
            security,
            comparison: None,
            warnings: Vec::new(),
        }
    }

    /// Returns whether the run passed.
    pub fn outcome(&self) -> Outcome {
        Outcome::passed_if(self.summary.pass)
    }

    /// Returns what the history keeps of this run. `survey` is the one that the report is of.
    pub fn to_record(&self, survey: &Survey) -> Record {
        let findings = &self.security.findings;
        let has_handshake = !self.meta.protocol_versions.is_empty();
        Record {
            timestamp: self.meta.timestamp.clone(),
            target: self.meta.target.clone(),
            conformance_score: self.conformance.score,
            security_findings_count: findings.len() as u64,
            breakdown: self.conformance.breakdown.clone(),
            tool_version: self.meta.tool_version.to_owned(),
            spec_version: self.meta.spec_version.to_owned(),
            severities: self.summary.blocker_count.clone(),
            findings: findings.iter().map(Finding::identity).collect(),
            tool_hashes: has_handshake.then(|| tool_hashes(survey.tools())),
        }
    }
}

impl Meta {
    fn new(target: &Target, settings: &Settings, survey: &Survey, duration: Duration) -> Self {
        Self {
            tool_version: env!("CARGO_PKG_VERSION"),
            spec_version: survey
                .sessions
                .first()
                .map_or("", |session| session.version.name()),
            protocol_versions: survey.versions(),
            timestamp: timestamp(),
            target: target.label.clone(),
            transport: target.transport(),
            duration_ms: duration.as_millis() as u64,
            check_mode: settings.mode,
            thresholds: Thresholds {
                conformance_threshold: settings.threshold,
                fail_on_severity: settings.fail_on,
            },
        }
    }
}
