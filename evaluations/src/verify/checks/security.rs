//! The built-in security checks. They look for patterns, and prove no exploit.

mod exposure;
mod injection;
mod leakage;
mod poisoning;

use regex::Regex;

use crate::{
    json::str_or_empty,
    text::truncate,
    verify::{finding::Finding, settings::Mode, survey::Survey},
};

/// The name of a tool or parameter is cut to this length in a finding.
const MAX_NAME_CHARACTERS: usize = 100;

/// Runs all the security checks. A tool that several sessions list yields its findings each time.
pub fn security_findings(survey: &Survey, mode: Mode) -> Vec<Finding> {
    let mut findings = Vec::new();
    findings.extend(
        survey
            .reach_without_key
            .and_then(exposure::check_authentication),
    );
    for tool in survey.tools() {
        let name = truncate(str_or_empty(&tool["name"]), MAX_NAME_CHARACTERS);
        findings.extend(poisoning::check(tool, &name, mode));
        findings.extend(injection::check(&tool["inputSchema"], &name, mode));
    }
    findings.extend(exposure::check_cors(survey));
    findings.extend(leakage::check(survey));
    findings
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a test uses each pattern")
}
