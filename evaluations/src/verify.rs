//! `mcp-verify` checks a server's conformance and security.
//!
//! `survey` does all the talking, `checks` judge what it saw, and `report` scores that.

mod action;
mod checks;
mod cli;
mod commands;
mod dashboard;
mod finding;
mod formats;
mod history;
mod plugins;
mod report;
mod settings;
mod survey;
mod violation;

use std::time::Instant;

pub use commands::main;
use history::{Comparison, History, Record, Reference};
use report::{Evidence, Report};
use settings::{PlannedCall, Settings};

use crate::{
    client::{ClientError, Target},
    output,
};

/// The choices for one run that only flags can make, and no configuration file.
struct RunOptions {
    /// The calls to make, as far as their tools are read-only.
    calls: Vec<PlannedCall>,
    saves_to_history: bool,
    /// Whether this run becomes the baseline, so that its tools are not held against the old one.
    replaces_baseline: bool,
    /// The run to compare with. Without a baseline, the previous run stands in for it.
    compare_with: Option<Reference>,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            calls: Vec::new(),
            saves_to_history: true,
            replaces_baseline: false,
            compare_with: None,
        }
    }
}

/// The result of a run, in full and as the history keeps it.
struct Verification {
    report: Report,
    record: Record,
}

/// Verifies a server, prints the warnings, and saves the run unless `options` say not to.
async fn verify(
    target: &Target,
    settings: &Settings,
    options: &RunOptions,
) -> Result<Verification, ClientError> {
    let start = Instant::now();
    let mut warnings = settings.warnings.clone();
    let survey = survey::run(target, settings, &options.calls).await?;

    let history = History::of_user();
    let baseline = history
        .baseline(&target.label, &mut warnings)
        .filter(|_| !options.replaces_baseline);
    let mut findings = checks::security_findings(&survey, settings.mode);
    if let Some(baseline) = &baseline {
        findings.extend(checks::changed_tools(&survey, baseline));
    }
    let plugin_results = settings.plugins.run(target, &survey).await;
    findings.extend(plugin_results.findings);
    let missing_checks = [settings.unapplied.clone(), plugin_results.failures].concat();

    let evidence = Evidence {
        survey: &survey,
        violations: checks::violations(&survey, settings.mode),
        findings,
        has_missing_checks: !missing_checks.is_empty(),
        duration: start.elapsed(),
    };
    let mut report = Report::new(target, settings, evidence);
    warnings.extend(missing_checks);
    let record = report.to_record(&survey);

    report.comparison = match (options.compare_with, baseline) {
        (None, _) => None,
        (Some(Reference::Baseline), Some(baseline)) => {
            Some(Comparison::new(Reference::Baseline, &baseline, &record))
        }
        (Some(_), _) => compare_with_previous(&history, &record, &mut warnings),
    };
    if options.saves_to_history
        && let Err(error) = history.append(&record)
    {
        warnings.push(error.to_string());
    }
    for warning in &warnings {
        output::warn(warning);
    }
    report.warnings = warnings;
    Ok(Verification { report, record })
}

/// Compares a run with the latest saved run of its target, or warns that there is none.
fn compare_with_previous(
    history: &History,
    record: &Record,
    warnings: &mut Vec<String>,
) -> Option<Comparison> {
    let Some(previous) = history.runs(Some(&record.target), warnings).pop() else {
        warnings.push("There is no earlier run of this target to compare with.".to_owned());
        return None;
    };
    Some(Comparison::new(Reference::Previous, &previous, record))
}

/// Returns the time as reports and the history have it: in UTC, to the millisecond.
fn timestamp() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
