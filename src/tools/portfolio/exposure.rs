//! The tools that tell what one run found: overall, by service, and as a list.

use std::slice;

use super::{RunSelector, answer_from_run, pager::UNTIL_FULL};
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
    portfolio::view::{RunView, ServiceFilter},
    report::{Exposure, Service, ServiceChoice, ServiceTally},
    tools::{Answer, Call},
};

const SERVICES_SHOWN: usize = 10;
const OWNERS_SHOWN: usize = 10;
const FILES_SHOWN: usize = 5;
const UNCHECKED_SHOWN: usize = 5;

/// Gives a run's totals, its most exposed services, and the state of its plan.
pub async fn portfolio_summary(
    call: &mut Call<'_>,
    args: PortfolioSummaryArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id);
    let filter = ServiceFilter {
        service: None,
        owner: args.owner,
        tag: args.tag,
    };
    answer_from_run(call, selector, move |view, _| {
        summary(view, &view.choose(&filter)?)
    })
    .await
}

fn summary(view: &RunView, choice: &ServiceChoice) -> Result<PortfolioSummary, ToolError> {
    let RunView {
        report, standing, ..
    } = view;
    let mut services = report.services_by_exposure();
    services.retain(|tally| choice.has(&tally.service.name));
    let mut stale_services = standing.stale_services();
    stale_services.retain(|name| choice.has(name));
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
            owner: standing.owner_of(&service.name).cloned(),
            overdue: standing.count_overdue(report.exposures_of(service)),
        });
    let without_fix = choice
        .exposures_in(report)
        .filter(|exposure| exposure.counts() && exposure.flaw.finding.fixed_in.is_none());
    Ok(PortfolioSummary {
        totals: choice.exposures_in(report).collect(),
        service_count: services.len() as u64,
        exposed_service_count: services.iter().filter(is_exposed).count() as u64,
        no_fix: without_fix.count() as u64,
        most_exposed: most_exposed.collect(),
        plan: PlanSummary::of(&view.steps(choice)),
        deadlines: standing.deadlines(report, choice),
        time_to_fix: view
            .store
            .time_to_fix(&view.run.profile, choice, standing.at)?,
        owners: standing
            .totals_by_owner(report, choice)
            .into_iter()
            .take(OWNERS_SHOWN)
            .collect(),
        undelivered_notifications: view
            .store
            .receivers(&view.run.profile)?
            .iter()
            .map(|receiver| receiver.waiting)
            .sum(),
        stale_service_count: stale_services.len() as u64,
        stale_services: stale_services.into_iter().take(SERVICES_SHOWN).collect(),
    })
}

/// Gives one service's totals and gaps, and a page of its findings.
pub async fn portfolio_service(
    call: &mut Call<'_>,
    args: PortfolioServiceArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id).with_cursor(args.cursor);
    answer_from_run(call, selector, move |view, pager| {
        let report = &view.report;
        let service = view.service(&args.service)?;
        let overview = service_overview(view, service);
        pager.reserve(&overview);
        let page = pager.page(view.findings(report.exposures_of(service)), UNTIL_FULL);
        Ok(ServiceExposure {
            findings: page.items,
            next_cursor: page.next_cursor,
            ..overview
        })
    })
    .await
}

/// Describes a service, without its findings.
fn service_overview(view: &RunView, service: &Service) -> ServiceExposure {
    let report = &view.report;
    let defined = view
        .standing
        .services
        .get(&service.name)
        .cloned()
        .unwrap_or_default();
    let totals: Tally = report.exposures_of(service).collect();
    let coverage = report.coverage_of(slice::from_ref(service));
    // The files that failed come first, so that they are among those shown.
    let mut files = service.inputs.clone();
    files.sort_by_key(|file| file.error.is_none());
    files.truncate(FILES_SHOWN);
    ServiceExposure {
        service: service.name.clone(),
        status: service_status(service, &totals, &coverage, defined.stale == Some(true)),
        owner: defined.owner,
        tags: defined.tags,
        pushed_at: defined.pushed_at,
        stale: defined.stale,
        totals,
        service_coverage: coverage,
        files,
        unchecked: report.unchecked_of(service).take(UNCHECKED_SHOWN).collect(),
        ..ServiceExposure::default()
    }
}

fn service_status(
    service: &Service,
    totals: &Tally,
    coverage: &Coverage,
    is_stale: bool,
) -> ServiceStatus {
    if service.has_failed() {
        ServiceStatus::Failed
    } else if totals.findings > 0 {
        ServiceStatus::Exposed
    } else if is_stale {
        ServiceStatus::Stale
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
    answer_from_run(call, selector, move |view, pager| {
        let report = &view.report;
        let choice = view.choose(&ServiceFilter {
            service: args.service,
            owner: args.owner,
            tag: args.tag,
        })?;
        let severities = args.severity.as_ref();
        let is_wanted = |exposure: &Exposure| {
            let finding = &exposure.flaw.finding;
            severities.is_none_or(|severities| severities.contains(&finding.severity))
                && (!args.kev || finding.kev)
                && (!args.no_fix || finding.fixed_in.is_none())
                && exposure.is_suppressed() == args.suppressed
                && (!args.overdue || view.standing.is_overdue(exposure))
                && (!args.accepted || view.standing.acceptance_of(exposure).is_some())
        };
        let findings = view.findings(choice.exposures_in(report).filter(is_wanted));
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
