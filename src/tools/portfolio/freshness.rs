//! The header of every answer from a run: how old the run is, and what it could not tell.

use nvd_mcp_arguments::{DAY_MS, Moment};

use crate::{
    model::{
        error::ToolError,
        generated::records::{Coverage, Freshness},
    },
    portfolio::{PortfolioStore, results::LoadedReport, runs::Run},
    report::Report,
    text::words::excerpt,
};

const WARNINGS_SHOWN: usize = 6;
const WARNING_CHARACTERS: usize = 330;

const PROFILE_CHANGED: &str = "The profile has changed since this run, which knows nothing of \
    what was added. Call start_run.";
const SERVICES_FAILED: &str = "The services in coverage.failed_services could not be read, and \
    are not clean. See get_run_logs.";

/// Makes the header for an answer that is given now from this run.
pub(super) fn freshness(
    store: &PortfolioStore,
    run: &Run,
    loaded: &LoadedReport,
) -> Result<Freshness, ToolError> {
    let report = &loaded.report;
    let now = Moment::now();
    let coverage = report.coverage();
    let own_warnings = run_warnings(store, run, report, &coverage, now)?;
    let all_warnings = own_warnings
        .iter()
        .chain(&report.failures)
        .chain(&report.warnings);
    Ok(Freshness {
        profile: run.profile.name.clone(),
        run_id: run.id.to_string(),
        scanned_at: report.scanned_at.to_string(),
        data_as_of: report.data_as_of.to_string(),
        served_at: now.to_string(),
        cached: loaded.was_cached,
        coverage,
        warnings: shortened(all_warnings),
        truncated: false,
    })
}

/// Returns a warning for each way in which the run may not describe the profile as it is now.
fn run_warnings(
    store: &PortfolioStore,
    run: &Run,
    report: &Report,
    coverage: &Coverage,
    now: Moment,
) -> Result<Vec<String>, ToolError> {
    let mut warnings = Vec::new();
    if store.targets(&run.profile)? != report.targets {
        warnings.push(PROFILE_CHANGED.to_owned());
    }
    if let Some(newest) = store.newest_run(&run.profile)?
        && newest.id != run.id
    {
        warnings.push(format!(
            "This is from {}. The newest run is {}, whose status is {}.",
            run.id, newest.id, newest.status
        ));
    }
    if store.config().is_old(report.scanned_at) {
        let days = now.since(report.scanned_at) as f64 / DAY_MS as f64;
        warnings.push(format!(
            "This run is {days:.1} days old, so newer advisories and changes are missing. Call \
             start_run."
        ));
    }
    if coverage.failed_service_count > 0 {
        warnings.push(SERVICES_FAILED.to_owned());
    }
    Ok(warnings)
}

/// Cuts each warning short. If there are too many, the last one counts those that are left out.
fn shortened<'a>(warnings: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut shown: Vec<String> = warnings
        .map(|warning| excerpt(warning, WARNING_CHARACTERS))
        .collect();
    if shown.len() > WARNINGS_SHOWN {
        let kept = WARNINGS_SHOWN - 1;
        let more = shown.len() - kept;
        shown.truncate(kept);
        shown.push(format!("There are {more} more warnings. See get_run_logs."));
    }
    shown
}
