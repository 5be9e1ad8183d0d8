//! What one run found: overall, and by service, advisory or package.

use std::collections::{BTreeMap, BTreeSet};

use nvd_mcp_arguments::{CveId, nearest};

use super::{Sitting, Which, about_run};
use crate::{
    error::ToolError,
    generated::{arguments::*, records::*},
    inventory::Component,
    matching::{Verdict, Version},
    mirror::{Mirror, Problem, Table},
    packages::{Advisory, Ecosystem, Purl, Ranges, Release},
    scan::{Exposure, Package, Report},
    tools::{Answer, Call},
};

const SHOWN: usize = 5;
const MATCHES_SHOWN: usize = 10;

pub async fn portfolio_summary(call: &mut Call<'_>, args: PortfolioSummaryArgs) -> Result<Answer, ToolError> {
    about_run(call, Which { profile: args.profile, run_id: args.run_id, cursor: None }, |sitting| {
        let (report, services) = (&sitting.report, sitting.report.services_by_exposure());
        let notable = services.iter().filter(|(service, totals)| totals.findings > 0 || service.has_failed());
        let described = notable.take(2 * SHOWN).map(|(service, totals)| ServiceTotals {
            service: service.name.clone(),
            totals: totals.clone(),
            unchecked: report.unchecked_of(service).count() as u64,
            failed: service.has_failed(),
        });
        Ok(PortfolioSummary {
            totals: report.totals(),
            service_count: services.len() as u64,
            exposed_service_count: services.iter().filter(|(_, totals)| totals.findings > 0).count() as u64,
            no_fix: report
                .exposures()
                .filter(|exposure| exposure.counts() && exposure.flaw.finding.fixed_in.is_none())
                .count() as u64,
            most_exposed: described.collect(),
            plan: sitting.steps()?[..].into(),
        })
    })
    .await
}

pub async fn portfolio_service(call: &mut Call<'_>, args: PortfolioServiceArgs) -> Result<Answer, ToolError> {
    about_run(call, Which { profile: args.profile, run_id: args.run_id, cursor: args.cursor }, move |sitting| {
        let (report, service) = (sitting.report.clone(), sitting.service(&args.service)?);
        let (totals, coverage): (Tally, _) =
            (report.exposures_of(service).collect(), report.coverage_of(std::slice::from_ref(service)));
        let status = match () {
            () if service.has_failed() => "failed",
            () if totals.findings > 0 => "exposed",
            () if coverage.unchecked > 0 => "incomplete",
            () => "clean",
        };
        let mut files = service.inputs.clone();
        files.sort_by_key(|file| file.error.is_none());
        files.truncate(SHOWN);
        let (name, unchecked) = (service.name.clone(), report.unchecked_of(service).take(SHOWN).collect());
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
        Ok(ServiceExposure { findings, next_cursor, ..about })
    })
    .await
}

pub async fn portfolio_advisories(call: &mut Call<'_>, args: PortfolioAdvisoriesArgs) -> Result<Answer, ToolError> {
    about_run(call, Which { profile: args.profile, run_id: args.run_id, cursor: args.cursor }, move |sitting| {
        let (report, only) = (&sitting.report, args.service.as_deref().map(|name| sitting.service(name)).transpose()?);
        let is_wanted = |Exposure { flaw, service, suppression, .. }: &Exposure| {
            args.severity.as_ref().is_none_or(|wanted| wanted.contains(&flaw.finding.severity))
                && (flaw.finding.kev || !args.kev)
                && (flaw.finding.fixed_in.is_none() || !args.no_fix)
                && suppression.is_some() == args.suppressed
                && only.is_none_or(|only| only.name == service.name)
        };
        let all = report.findings(report.exposures().filter(is_wanted));
        let total = all.len() as u64;
        let (findings, next_cursor) = sitting.pages.take(all.into_iter().enumerate(), args.limit.value);
        Ok(FindingList { total, findings, next_cursor })
    })
    .await
}

pub async fn portfolio_advisory(call: &mut Call<'_>, args: PortfolioAdvisoryArgs) -> Result<Answer, ToolError> {
    let (id, mirror) =
        (args.id.parse::<CveId>().map_or(args.id, |id| id.to_string()), call.service.source.mirror.clone());
    about_run(call, Which { profile: args.profile, run_id: args.run_id, cursor: None }, move |sitting| {
        let is_it = |exposure: &Exposure| exposure.flaw.finding.ids.iter().any(|its| its.eq_ignore_ascii_case(&id));
        let all: Vec<_> = sitting.report.exposures().filter(is_it).collect();
        let open = || all.iter().filter(|exposure| exposure.suppression.is_none());
        let (verdict, reason) =
            match open().map(|exposure| exposure.flaw.finding.verdict != Verdict::Unknown.name()).max() {
                Some(true) => ("affected", "These versions are in its range.".to_owned()),
                Some(false) => ("unknown", "It may concern these components, but its data cannot decide.".to_owned()),
                None if !all.is_empty() => {
                    ("suppressed", "Its range matches, but VEX statements suppress every finding.".to_owned())
                }
                None => absence(sitting, &mirror, &id),
            };
        let service_count = open().map(|exposure| &exposure.service.name).collect::<BTreeSet<_>>().len() as u64;
        Ok(AdvisoryExposure {
            verdict: verdict.to_owned(),
            reason,
            service_count,
            findings: sitting.report.findings(all.iter().copied()),
            id,
        })
    })
    .await
}

/// What it means that the run has no such finding. The advisory may be unknown, or newer than the run.
fn absence(sitting: &Sitting, mirror: &Mirror, id: &str) -> (&'static str, String) {
    let read = mirror.read(|snapshot| {
        Ok::<_, Problem>((snapshot.advisories_called(id)?, snapshot.json(Table::Cves, id)?.is_some()))
    });
    let (json, is_cve) = match read {
        Ok(found) => found.unwrap_or_default(),
        Err(problem) => {
            return (
                "unknown",
                format!("The run has no such finding, but the advisory cannot be looked up: {problem}."),
            );
        }
    };
    let advisories: Vec<Advisory> = json
        .iter()
        .filter_map(|json| serde_json::from_str(json).ok())
        .filter(|advisory: &Advisory| !advisory.is_withdrawn())
        .collect();
    let is_affected_now = |package: &Package| {
        let ecosystem = package.ecosystem.as_deref().and_then(Ecosystem::named)?;
        let (key, version) = (ecosystem.key(&package.name), Release::installed(ecosystem, package.version.as_ref()?)?);
        let affects = |advisory: &Advisory| {
            Ranges::new(ecosystem, &advisory.about(ecosystem, &key)).verdict(&version) != Verdict::NotAffected
        };
        advisories.iter().any(affects).then(|| format!("{} {}", package.name, version.text))
    };
    let coverage = sitting.report.coverage_of(&sitting.report.services);
    let has_products = sitting.report.packages.iter().any(|package| package.ecosystem.as_deref() == Some("cpe"));
    let none = format!("None of the {} components that {} checked has it", coverage.checked, sitting.run.id);
    match sitting.report.packages.iter().find_map(is_affected_now) {
        Some(package) => {
            ("affected", format!("It is newer than this run, and affects {package}. Call start_run for the findings."))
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

/// By its whole name, or by its last part.
fn packages_named(report: &Report, typed: &str) -> Vec<usize> {
    let purl = Purl::parse(typed).ok();
    let name = purl.as_ref().map_or(typed, |purl| &purl.name);
    let having = |part: fn(&str) -> &str| {
        let is_it = |package: &Package| {
            let key = package
                .ecosystem
                .as_deref()
                .and_then(Ecosystem::named)
                .map_or_else(|| name.to_lowercase(), |ecosystem| ecosystem.key(name));
            let is_meant = |purl: &Purl| {
                let version = Component::new(name, purl.version.as_deref(), Some(purl.kind.clone())).version;
                package.ecosystem.as_deref().is_some_and(|its| its == purl.kind.name() || its == "cpe")
                    && (version.is_none() || version == package.version)
            };
            package.key.split_once(':').is_some_and(|(_, its)| part(its) == key) && purl.as_ref().is_none_or(is_meant)
        };
        Vec::from_iter((0..report.packages.len()).filter(|index| is_it(&report.packages[*index])))
    };
    crate::nvd::distinct(
        having(|name| name).into_iter().chain(having(|name| name.rsplit([':', '/']).next().unwrap_or(name))),
    )
}

/// Those that contain it, shortest first; or else the nearest.
fn alike<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let (typed, names) = (typed.to_lowercase(), BTreeSet::from_iter(names));
    let mut found: Vec<&str> = names.iter().copied().filter(|name| name.to_lowercase().contains(&typed)).collect();
    found.sort_by_key(|name| name.len());
    let last_parts: BTreeMap<&str, &str> =
        names.iter().map(|name| (name.rsplit([':', '/']).next().unwrap_or(name), *name)).collect();
    found.extend(
        found.is_empty().then(|| nearest(&typed, last_parts.keys().copied()).map(|part| last_parts[part])).flatten(),
    );
    found.into_iter().take(MATCHES_SHOWN).map(str::to_owned).collect()
}

pub async fn portfolio_package(call: &mut Call<'_>, args: PortfolioPackageArgs) -> Result<Answer, ToolError> {
    about_run(call, Which { profile: args.profile, run_id: args.run_id, cursor: args.cursor }, move |sitting| {
        let (report, ranks) = (&sitting.report, sitting.report.step_ranks());
        let mut uses: BTreeMap<usize, Vec<_>> =
            packages_named(report, &args.package).into_iter().map(|index| (index, Vec::new())).collect();
        for service in &report.services {
            service.uses.iter().for_each(|used| {
                uses.get_mut(&used.package).into_iter().for_each(|users| users.push((&service.name, used)))
            });
        }
        let described = uses.iter().filter(|(_, users)| !users.is_empty()).map(|(index, users)| {
            let package = &report.packages[*index];
            let is_open = |flaw: &usize| {
                users.iter().any(|(_, used)| used.suppressed.iter().all(|(suppressed, _)| suppressed != flaw))
            };
            let finding_ids: Vec<_> =
                (0..package.flaws.len()).filter(is_open).map(|flaw| package.flaws[flaw].finding.id.clone()).collect();
            PackageVersion {
                package: package.name.clone(),
                ecosystem: package.ecosystem.clone(),
                version: package.version.clone(),
                unchecked_reason: package.gap.as_ref().map(|(gap, _)| gap.name()),
                step: ranks.get(package.key.as_str()).copied().filter(|_| !finding_ids.is_empty()),
                finding_count: finding_ids.len() as u64,
                finding_ids,
                services: users.iter().map(|(name, _)| (*name).clone()).collect(),
                service_count: users.len() as u64,
                via: report.names(users.iter().flat_map(|(_, used)| &used.via)),
            }
        });
        let mut all: Vec<_> = described.collect();
        all.sort_by_cached_key(|one| {
            (one.finding_count == 0, one.package.clone(), one.version.as_deref().map(Version::new))
        });
        let service_count = uses.values().flatten().map(|(name, _)| name).collect::<BTreeSet<_>>().len() as u64;
        let similar = if all.is_empty() {
            alike(&args.package, report.packages.iter().map(|package| package.name.as_str()))
        } else {
            Vec::new()
        };
        let (versions, next_cursor) = sitting.pages.take(all.into_iter().enumerate(), u64::MAX);
        Ok(PackageUse {
            package: args.package,
            found: service_count > 0,
            service_count,
            versions,
            similar,
            next_cursor,
        })
    })
    .await
}

pub async fn portfolio_resolve(call: &mut Call<'_>, args: PortfolioResolveArgs) -> Result<Answer, ToolError> {
    about_run(
        call,
        Which { profile: args.profile, run_id: args.run_id, cursor: None },
        move |Sitting { report, .. }| {
            let (typed, findings) = (
                args.query.to_lowercase(),
                report.packages.iter().flat_map(|package| &package.flaws).map(|flaw| &flaw.finding),
            );
            let mentions = |finding: &&Finding| {
                finding.ids.iter().chain([&finding.summary]).any(|text| text.to_lowercase().contains(&typed))
            };
            let advisories: BTreeSet<_> = findings.filter(mentions).map(|finding| finding.id.clone()).collect();
            Ok(NameMatches {
                services: alike(&typed, report.services.iter().map(|service| service.name.as_str())),
                packages: alike(&typed, report.packages.iter().map(|package| package.name.as_str())),
                advisories: advisories.into_iter().take(MATCHES_SHOWN).collect(),
            })
        },
    )
    .await
}
