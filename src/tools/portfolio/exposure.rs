//! The tools that tell what one run found: overall, by service, and as a list.

use std::slice;

use super::{OpenRun, RunSelector, answer_from_run, pager::UNTIL_FULL};
use crate::{
    model::{
        error::ToolError,
        generated::{
            arguments::{PortfolioAdvisoriesArgs, PortfolioServiceArgs, PortfolioSummaryArgs},
            enums::ServiceStatus,
            records::{
                Coverage, FindingList, PlanSummary, PortfolioSummary, ServiceExposure,
                ServiceTotals, Tally,
            },
        },
    },
    report::{Exposure, Report, Service, ServiceTally},
    tools::{Answer, Call},
};

const SERVICES_SHOWN: usize = 10;
const FILES_SHOWN: usize = 5;
const UNCHECKED_SHOWN: usize = 5;

/// Gives a run's totals, its most exposed services, and the state of its plan.
pub async fn portfolio_summary(
    call: &mut Call<'_>,
    args: PortfolioSummaryArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id);
    answer_from_run(call, selector, |open_run, _| summary(open_run)).await
}

fn summary(open_run: &OpenRun) -> Result<PortfolioSummary, ToolError> {
    let report = &open_run.report;
    let services = report.services_by_exposure();
    let is_exposed = |tally: &&ServiceTally| tally.totals.findings > 0;
    let most_exposed = services
        .iter()
        .filter(|tally| is_exposed(tally) || tally.service.has_failed())
        .take(SERVICES_SHOWN)
        .map(|ServiceTally { service, totals }| ServiceTotals {
            service: service.name.clone(),
            totals: totals.clone(),
            unchecked: report.unchecked_of(service).count() as u64,
            failed: service.has_failed(),
        });
    let without_fix = report
        .exposures()
        .filter(|exposure| exposure.counts() && exposure.flaw.finding.fixed_in.is_none());
    Ok(PortfolioSummary {
        totals: report.totals(),
        service_count: services.len() as u64,
        exposed_service_count: services.iter().filter(is_exposed).count() as u64,
        no_fix: without_fix.count() as u64,
        most_exposed: most_exposed.collect(),
        plan: PlanSummary::of(&open_run.marked_steps()?),
    })
}

/// Gives one service's totals and gaps, and a page of its findings.
pub async fn portfolio_service(
    call: &mut Call<'_>,
    args: PortfolioServiceArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id).with_cursor(args.cursor);
    answer_from_run(call, selector, move |open_run, pager| {
        let report = &open_run.report;
        let service = open_run.service(&args.service)?;
        let overview = service_overview(report, service);
        pager.reserve(&overview);
        let page = pager.page(report.findings(report.exposures_of(service)), UNTIL_FULL);
        Ok(ServiceExposure {
            findings: page.items,
            next_cursor: page.next_cursor,
            ..overview
        })
    })
    .await
}

/// Describes a service, without its findings.
fn service_overview(report: &Report, service: &Service) -> ServiceExposure {
    let totals: Tally = report.exposures_of(service).collect();
    let coverage = report.coverage_of(slice::from_ref(service));
    // The files that failed come first, so that they are among those shown.
    let mut files = service.inputs.clone();
    files.sort_by_key(|file| file.error.is_none());
    files.truncate(FILES_SHOWN);
    ServiceExposure {
        service: service.name.clone(),
        status: service_status(service, &totals, &coverage),
        totals,
        service_coverage: coverage,
        files,
        unchecked: report.unchecked_of(service).take(UNCHECKED_SHOWN).collect(),
        ..ServiceExposure::default()
    }
}

fn service_status(service: &Service, totals: &Tally, coverage: &Coverage) -> ServiceStatus {
    if service.has_failed() {
        ServiceStatus::Failed
    } else if totals.findings > 0 {
        ServiceStatus::Exposed
    } else if coverage.unchecked > 0 {
        ServiceStatus::Incomplete
    } else {
        ServiceStatus::Clean
    }
}

/// Gives a page of the findings that pass the call's filters.
pub async fn portfolio_advisories(
    call: &mut Call<'_>,
    args: PortfolioAdvisoriesArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id).with_cursor(args.cursor);
    answer_from_run(call, selector, move |open_run, pager| {
        let report = &open_run.report;
        let only_service = open_run.service_filter(args.service.as_deref())?;
        let severities = args.severity.as_ref();
        let is_wanted = |exposure: &Exposure| {
            let finding = &exposure.flaw.finding;
            severities.is_none_or(|severities| severities.contains(&finding.severity))
                && (!args.kev || finding.kev)
                && (!args.no_fix || finding.fixed_in.is_none())
                && exposure.is_suppressed() == args.suppressed
                && only_service.is_none_or(|service| service.name == exposure.service.name)
        };
        let findings = report.findings(report.exposures().filter(is_wanted));
        let total = findings.len() as u64;
        let page = pager.page(findings, args.limit.value);
        Ok(FindingList {
            total,
            findings: page.items,
            next_cursor: page.next_cursor,
        })
    })
    .await
}
