//! What one run found: overall, by service, and as a list.

use super::{Which, about_run};
use crate::{
    model::{
        error::ToolError,
        generated::{arguments::*, records::*},
    },
    report::Exposure,
    tools::{Answer, Call},
};

const SHOWN: usize = 5;

pub async fn portfolio_summary(
    call: &mut Call<'_>,
    args: PortfolioSummaryArgs,
) -> Result<Answer, ToolError> {
    about_run(
        call,
        Which {
            profile: args.profile,
            run_id: args.run_id,
            cursor: None,
        },
        |sitting| {
            let (report, services) = (&sitting.report, sitting.report.services_by_exposure());
            let notable = services
                .iter()
                .filter(|(service, totals)| totals.findings > 0 || service.has_failed());
            let described = notable
                .take(2 * SHOWN)
                .map(|(service, totals)| ServiceTotals {
                    service: service.name.clone(),
                    totals: totals.clone(),
                    unchecked: report.unchecked_of(service).count() as u64,
                    failed: service.has_failed(),
                });
            Ok(PortfolioSummary {
                totals: report.totals(),
                service_count: services.len() as u64,
                exposed_service_count: services
                    .iter()
                    .filter(|(_, totals)| totals.findings > 0)
                    .count() as u64,
                no_fix: report
                    .exposures()
                    .filter(|exposure| {
                        exposure.counts() && exposure.flaw.finding.fixed_in.is_none()
                    })
                    .count() as u64,
                most_exposed: described.collect(),
                plan: sitting.steps()?[..].into(),
            })
        },
    )
    .await
}

pub async fn portfolio_service(
    call: &mut Call<'_>,
    args: PortfolioServiceArgs,
) -> Result<Answer, ToolError> {
    about_run(
        call,
        Which {
            profile: args.profile,
            run_id: args.run_id,
            cursor: args.cursor,
        },
        move |sitting| {
            let (report, service) = (sitting.report.clone(), sitting.service(&args.service)?);
            let (totals, coverage): (Tally, _) = (
                report.exposures_of(service).collect(),
                report.coverage_of(std::slice::from_ref(service)),
            );
            let status = match () {
                () if service.has_failed() => "failed",
                () if totals.findings > 0 => "exposed",
                () if coverage.unchecked > 0 => "incomplete",
                () => "clean",
            };
            let mut files = service.inputs.clone();
            files.sort_by_key(|file| file.error.is_none());
            files.truncate(SHOWN);
            let (name, unchecked) = (
                service.name.clone(),
                report.unchecked_of(service).take(SHOWN).collect(),
            );
            let about = ServiceExposure {
                service: name,
                status: status.to_owned(),
                totals,
                service_coverage: coverage,
                files,
                unchecked,
                ..Default::default()
            };
            let all = report.findings(report.exposures_of(service));
            sitting.pages.reserve(&about);
            let (findings, next_cursor) = sitting.pages.take(all.into_iter().enumerate(), u64::MAX);
            Ok(ServiceExposure {
                findings,
                next_cursor,
                ..about
            })
        },
    )
    .await
}

pub async fn portfolio_advisories(
    call: &mut Call<'_>,
    args: PortfolioAdvisoriesArgs,
) -> Result<Answer, ToolError> {
    about_run(
        call,
        Which {
            profile: args.profile,
            run_id: args.run_id,
            cursor: args.cursor,
        },
        move |sitting| {
            let (report, only) = (
                &sitting.report,
                args.service
                    .as_deref()
                    .map(|name| sitting.service(name))
                    .transpose()?,
            );
            let is_wanted = |Exposure {
                                 flaw,
                                 service,
                                 suppression,
                                 ..
                             }: &Exposure| {
                args.severity
                    .as_ref()
                    .is_none_or(|wanted| wanted.contains(&flaw.finding.severity))
                    && (flaw.finding.kev || !args.kev)
                    && (flaw.finding.fixed_in.is_none() || !args.no_fix)
                    && suppression.is_some() == args.suppressed
                    && only.is_none_or(|only| only.name == service.name)
            };
            let all = report.findings(report.exposures().filter(is_wanted));
            let total = all.len() as u64;
            let (findings, next_cursor) = sitting
                .pages
                .take(all.into_iter().enumerate(), args.limit.value);
            Ok(FindingList {
                total,
                findings,
                next_cursor,
            })
        },
    )
    .await
}
