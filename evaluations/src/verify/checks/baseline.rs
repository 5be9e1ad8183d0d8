//! Finds the tools that are new or whose texts have changed since the baseline.

use crate::{
    json::str_or_empty,
    text::quoted,
    verify::{
        finding::{Confidence, Finding, Rule, Severity},
        history::{Record, tool_hashes},
        survey::Survey,
    },
};

const CHANGED_TOOL: Rule = Rule {
    check_id: "tool-description-changed",
    severity: Severity::Medium,
    cvss_score: 5.0,
    confidence: Confidence::Deterministic,
    title: "A tool's description has changed",
    remediation: "Read it and its parameters' descriptions, then pin a new baseline.",
};
const NEW_TOOL: Rule = Rule {
    severity: Severity::Low,
    cvss_score: 3.0,
    title: "A tool is new",
    ..CHANGED_TOOL
};

/// Returns a finding for each tool that differs from the baseline, if that has recorded its tools.
pub fn changed_tools(survey: &Survey, baseline: &Record) -> Vec<Finding> {
    let Some(pinned_hashes) = &baseline.tool_hashes else {
        return Vec::new();
    };
    let mut findings = Vec::new();
    for (name, hash) in tool_hashes(survey.tools()) {
        let rule = match pinned_hashes.get(&name) {
            Some(pinned) if *pinned == hash => continue,
            Some(_) => &CHANGED_TOOL,
            None => &NEW_TOOL,
        };
        let tool = survey.tools().find(|tool| tool["name"] == name);
        let current_text = tool.map_or("", |tool| str_or_empty(&tool["description"]));
        let description = format!(
            "The baseline is of {}. It now starts {}.",
            baseline.timestamp,
            quoted(current_text)
        );
        findings.push(rule.finding(&name, description));
    }
    findings
}
