//! Whether one advisory affects the services.

use std::collections::BTreeSet;

use nvd_mcp_arguments::CveId;

use super::{Sitting, Which, about_run};
use crate::{
    matching::{Ranges, Release},
    mirror::{Mirror, Problem, Table},
    model::{
        Advisory, Gap, Verdict,
        error::ToolError,
        generated::{arguments::*, records::*},
    },
    report::{Exposure, Package},
    tools::{Answer, Call},
};

pub async fn portfolio_advisory(
    call: &mut Call<'_>,
    args: PortfolioAdvisoryArgs,
) -> Result<Answer, ToolError> {
    let (id, mirror) = (
        args.id
            .parse::<CveId>()
            .map_or(args.id, |id| id.to_string()),
        call.service.source.mirror.clone(),
    );
    about_run(
        call,
        Which {
            profile: args.profile,
            run_id: args.run_id,
            cursor: None,
        },
        move |sitting| {
            let is_it = |exposure: &Exposure| {
                exposure
                    .flaw
                    .finding
                    .ids
                    .iter()
                    .any(|its| its.eq_ignore_ascii_case(&id))
            };
            let all: Vec<_> = sitting.report.exposures().filter(is_it).collect();
            let open = || all.iter().filter(|exposure| exposure.suppression.is_none());
            let (verdict, reason) = match open()
                .map(|exposure| exposure.flaw.finding.verdict != Verdict::Unknown)
                .max()
            {
                Some(true) => ("affected", "These versions are in its range.".to_owned()),
                Some(false) => (
                    "unknown",
                    "It may concern these components, but its data cannot decide.".to_owned(),
                ),
                None if !all.is_empty() => (
                    "suppressed",
                    "Its range matches, but VEX statements suppress every finding.".to_owned(),
                ),
                None => absence(sitting, &mirror, &id),
            };
            let service_count = open()
                .map(|exposure| &exposure.service.name)
                .collect::<BTreeSet<_>>()
                .len() as u64;
            Ok(AdvisoryExposure {
                verdict: verdict.to_owned(),
                reason,
                service_count,
                findings: sitting.report.findings(all.iter().copied()),
                id,
            })
        },
    )
    .await
}

/// What it means that the run has no such finding. The advisory may be unknown, or newer than the run.
fn absence(sitting: &Sitting, mirror: &Mirror, id: &str) -> (&'static str, String) {
    let is_related = |exposure: &Exposure| {
        exposure
            .flaw
            .finding
            .related
            .iter()
            .flatten()
            .any(|its| its == id)
    };
    if let Some(Exposure { flaw, package, .. }) = sitting.report.exposures().find(is_related) {
        let reason = format!(
            "{} has {}, which names it as related. Ask about that id.",
            package.name, flaw.finding.id
        );
        return ("unknown", reason);
    }
    let read = mirror.read(|snapshot| {
        Ok::<_, Problem>((
            snapshot.advisories_called(id)?,
            snapshot.json(Table::Cves, id)?.is_some(),
        ))
    });
    let (json, is_cve) = match read {
        Ok(found) => found.unwrap_or_default(),
        Err(problem) => {
            return (
                "unknown",
                format!(
                    "The run has no such finding, but the advisory cannot be looked up: {problem}."
                ),
            );
        }
    };
    let advisories: Vec<Advisory> = json
        .iter()
        .filter_map(|json| serde_json::from_str(json).ok())
        .filter(|advisory: &Advisory| !advisory.is_withdrawn())
        .collect();
    let is_affected_now = |package: &Package| {
        let is_published = !matches!(package.gap, Some((Gap::OtherSource, _)));
        let ecosystem = package.known_ecosystem().filter(|_| is_published)?;
        let key = ecosystem.key(&package.name);
        let version = Release::of_package(ecosystem, &package.name, package.version.as_ref()?)?;
        let verdict = |advisory: &Advisory| {
            Ranges::new(ecosystem, &advisory.about(ecosystem, &key)).verdict(&version)
        };
        let worst = advisories
            .iter()
            .map(verdict)
            .max()
            .filter(|worst| *worst != Verdict::NotAffected)?;
        Some((worst, format!("{} {}", package.name, version.text)))
    };
    let coverage = sitting.report.coverage_of(&sitting.report.services);
    let has_products = sitting
        .report
        .packages
        .iter()
        .any(|package| package.ecosystem.as_deref() == Some(Package::PRODUCT));
    let none = format!(
        "None of the {} components that {} checked has it",
        coverage.checked, sitting.run.id
    );
    match sitting.report.packages.iter().filter_map(is_affected_now).max() {
        Some((verdict, package)) => {
            let affects = if verdict == Verdict::Unknown { "may affect" } else { "affects" };
            (
                verdict.into(),
                format!("It is newer than this run, and {affects} {package}. Call start_run for the findings."),
            )
        }
        None if advisories.is_empty() && is_cve => (
            "not_found",
            format!(
                "{none}. But no package advisory that is loaded names it, and NVD's record is not matched to packages."
            ),
        ),
        None if advisories.is_empty() => (
            "unknown",
            "No advisory that is loaded has this id. Check it; if it is new, run `nvd-mcp sync`, then start_run."
                .to_owned(),
        ),
        None if coverage.unchecked + coverage.failed_service_count > 0 => {
            ("not_found", format!("{none}, but see coverage for what was not checked."))
        }
        None if sitting.desk.targets(&sitting.run.profile).ok().as_ref() != Some(&sitting.report.targets) => {
            ("not_found", format!("{none}, but the profile has changed since."))
        }
        None if has_products => ("not_found", format!("{none}. Those with only a CPE are as of that run's data.")),
        None => ("not_affected", format!("{none}, and nothing was left unchecked.")),
    }
}
