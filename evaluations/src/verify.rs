//! `mcp-verify`: `survey` talks to the server, `checks` judge what it saw, and `report` scores that.

mod action;
mod checks;
mod cli;
mod dashboard;
mod formats;
mod history;
mod plugins;
mod report;
mod settings;
mod survey;

use std::time::Instant;

pub use cli::main;
use history::{Comparison, History, Record};
use report::Report;
use settings::Settings;

use crate::{Fatal, client::Target};

/// One whole verification, saved to the history unless the settings say not to.
async fn verify(target: &Target, settings: &Settings) -> Result<(Report, Record), Fatal> {
    let (start, mut warnings) = (Instant::now(), settings.warnings.clone());
    let survey = survey::run(target, settings).await?;
    let history = History::of_user();
    let baseline = history
        .baseline(&target.shown, &mut warnings)
        .filter(|_| !settings.sets_baseline);
    let mut findings = checks::security::all(&survey, settings.mode);
    findings.extend(
        baseline
            .iter()
            .flat_map(|baseline| baseline.changed_tools(&survey)),
    );
    let mut missing_checks = settings.unapplied.clone();
    findings.extend(plugins::run_all(target, &survey, settings, &mut missing_checks).await);
    let mut report = Report::new(
        target,
        &survey,
        settings,
        findings,
        &missing_checks,
        start.elapsed(),
    );
    warnings.extend(missing_checks);
    let record = Record::new(&report, &survey);
    if let Some(prefers_baseline) = settings.compares {
        let previous = || {
            history
                .runs(Some(&target.shown), &mut warnings)
                .pop()
                .map(|record| ("previous", record))
        };
        let earlier = baseline
            .filter(|_| prefers_baseline)
            .map(|record| ("baseline", record))
            .or_else(previous);
        report.comparison =
            earlier.map(|(against, earlier)| Comparison::new(against, &earlier, &record));
        warnings.extend(
            report
                .comparison
                .is_none()
                .then(|| "There is no earlier run of this target to compare with.".to_owned()),
        );
    }
    if settings.keeps_history {
        warnings.extend(history.add(&record).err());
    }
    warnings
        .iter()
        .for_each(|warning| crate::tell(&format!("Warning: {warning}")));
    report.warnings = warnings;
    Ok((report, record))
}
