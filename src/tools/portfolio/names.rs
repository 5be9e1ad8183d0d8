//! The tools that find packages, services and advisories by what a user calls them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use nvd_mcp_arguments::nearest;

use super::{RunSelector, answer_from_run, pager::UNTIL_FULL};
use crate::{
    inventory::Component,
    matching::Version,
    matching::distribution::sources::without_epoch,
    model::{
        Purl,
        error::ToolError,
        generated::{
            arguments::{PortfolioPackageArgs, PortfolioResolveArgs},
            records::{NameMatches, PackageUse, PackageVersion},
        },
    },
    report::{Package, Report, UsedPackage},
    tools::{Answer, Call},
};

const MATCHES_SHOWN: usize = 10;

/// One service's use of a version of a package.
struct ServiceUse<'a> {
    service_name: &'a String,
    used: &'a UsedPackage,
}

/// Gives a page of the versions in which a package is used, those with findings first.
pub async fn portfolio_package(
    call: &mut Call<'_>,
    args: PortfolioPackageArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id).with_cursor(args.cursor);
    answer_from_run(call, selector, move |view, pager| {
        let report = &view.report;
        let uses = uses_by_package(report, &packages_called(report, &args.package));
        let service_names = uses.values().flatten().map(|user| user.service_name);
        let service_count = service_names.unique().count() as u64;

        let step_ranks = report.step_ranks();
        let mut versions: Vec<PackageVersion> = uses
            .iter()
            .map(|(position, uses)| describe_version(report, *position, uses, &step_ranks))
            .collect();
        versions.sort_by_cached_key(|described| {
            let version = described.version.as_deref().map(Version::new);
            (
                described.finding_count == 0,
                described.package.clone(),
                version,
            )
        });
        let similar = if versions.is_empty() {
            similar_names(&args.package, package_names(report))
        } else {
            Vec::new()
        };
        let page = pager.page(versions, UNTIL_FULL);
        Ok(PackageUse {
            package: args.package,
            found: service_count > 0,
            service_count,
            versions: page.items,
            similar,
            next_cursor: page.next_cursor,
        })
    })
    .await
}

/// Returns the positions of the packages that `typed` means. It is a purl, a package's whole name,
/// or the last part of one.
fn packages_called(report: &Report, typed: &str) -> BTreeSet<usize> {
    let purl = Purl::parse(typed).ok();
    let name = purl.as_ref().map_or(typed, |purl| &purl.name);
    let is_meant = |package: &Package| {
        has_name(package, name) && purl.as_ref().is_none_or(|purl| fits_purl(package, purl))
    };
    report.packages.iter().positions(is_meant).collect()
}

/// Whether `name` is the package's whole name or its last part, in any spelling.
fn has_name(package: &Package, name: &str) -> bool {
    let Some((_ecosystem, own_name)) = package.key.split_once(':') else {
        return false;
    };
    let normalised = match package.known_ecosystem() {
        Some(ecosystem) => ecosystem.key(name),
        None => name.to_lowercase(),
    };
    own_name == normalised
        || last_part(own_name) == normalised
        || package
            .binaries
            .iter()
            .any(|binary| binary.name.eq_ignore_ascii_case(name))
}

/// Whether the package is of the purl's type, and of its version if it has one. A package that is
/// matched by its CPE fits any type.
fn fits_purl(package: &Package, purl: &Purl) -> bool {
    if let Some(system) = package.system() {
        let binaries = package.binaries.iter().map(|binary| &binary.version);
        let mut versions = binaries
            .chain(&package.version)
            .map(|version| without_epoch(version));
        let wanted = purl.version.as_deref().map(without_epoch);
        return system.ecosystem().purl_type() == purl.kind.name()
            && wanted.is_none_or(|wanted| versions.any(|version| version == wanted));
    }
    let has_type = package.ecosystem.as_deref() == Some(purl.kind.name()) || package.is_product();
    // A component spells the version as a scan does.
    let component = Component::new(&purl.name, purl.version.as_deref(), Some(purl.kind.clone()));
    has_type && (component.version.is_none() || component.version == package.version)
}

/// Returns what follows a Maven group, an npm scope or the folders of a Go module.
fn last_part(name: &str) -> &str {
    name.rsplit([':', '/']).next().unwrap_or(name)
}

/// Returns the uses of the packages at these positions. One that no service uses is left out.
fn uses_by_package<'a>(
    report: &'a Report,
    positions: &BTreeSet<usize>,
) -> BTreeMap<usize, Vec<ServiceUse<'a>>> {
    let mut uses: BTreeMap<usize, Vec<ServiceUse>> = BTreeMap::new();
    for service in &report.services {
        for used in &service.uses {
            if positions.contains(&used.package) {
                uses.entry(used.package).or_default().push(ServiceUse {
                    service_name: &service.name,
                    used,
                });
            }
        }
    }
    uses
}

/// Describes the package at `position`. A finding is listed unless every service suppresses it.
fn describe_version(
    report: &Report,
    position: usize,
    uses: &[ServiceUse],
    step_ranks: &HashMap<&str, u64>,
) -> PackageVersion {
    let package = &report.packages[position];
    let mut finding_ids = Vec::new();
    for (index, flaw) in package.flaws.iter().enumerate() {
        let is_open = |user: &ServiceUse| user.used.suppression_of(index).is_none();
        if uses.iter().any(is_open) {
            finding_ids.push(flaw.finding.id.clone());
        }
    }
    let step = if finding_ids.is_empty() {
        None
    } else {
        step_ranks.get(&*package.step_key()).copied()
    };
    PackageVersion {
        package: package.name.clone(),
        ecosystem: package.ecosystem.clone(),
        version: package.version.clone(),
        unchecked_reason: package.gap(),
        finding_count: finding_ids.len() as u64,
        finding_ids,
        services: uses.iter().map(|user| user.service_name.clone()).collect(),
        service_count: uses.len() as u64,
        via: report.package_names(uses.iter().flat_map(|user| user.used.all_via())),
        step,
    }
}

/// Gives the services, packages and advisories whose names are nearest to a query.
pub async fn portfolio_resolve(
    call: &mut Call<'_>,
    args: PortfolioResolveArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id);
    answer_from_run(call, selector, move |view, _| {
        let report = &view.report;
        let service_names = report.services.iter().map(|service| service.name.as_str());
        Ok(NameMatches {
            services: similar_names(&args.query, service_names),
            packages: similar_names(&args.query, package_names(report)),
            advisories: findings_mentioning(report, &args.query),
        })
    })
    .await
}

fn package_names(report: &Report) -> impl Iterator<Item = &str> {
    report.packages.iter().map(|package| package.name.as_str())
}

/// Returns the first few ids of the findings that have `typed` in an id or in their summary.
fn findings_mentioning(report: &Report, typed: &str) -> Vec<String> {
    let typed = typed.to_lowercase();
    let mentions = |text: &String| text.to_lowercase().contains(&typed);
    let ids: BTreeSet<&String> = report
        .packages
        .iter()
        .flat_map(|package| &package.flaws)
        .map(|flaw| &flaw.finding)
        .filter(|finding| finding.ids.iter().any(mentions) || mentions(&finding.summary))
        .map(|finding| &finding.id)
        .collect();
    ids.into_iter().take(MATCHES_SHOWN).cloned().collect()
}

/// Returns the first few names that contain `typed`, shortest first. If none does, it returns the
/// name whose last part is nearest to it in spelling, if any is near.
fn similar_names<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let typed = typed.to_lowercase();
    let names: BTreeSet<&str> = names.collect();
    let containing: Vec<String> = names
        .iter()
        .filter(|name| name.to_lowercase().contains(&typed))
        .sorted_by_key(|name| name.len())
        .take(MATCHES_SHOWN)
        .map(|name| name.to_string())
        .collect();
    if !containing.is_empty() {
        return containing;
    }
    let by_last_part: BTreeMap<&str, &str> =
        names.iter().map(|name| (last_part(name), *name)).collect();
    match nearest(&typed, by_last_part.keys().copied()) {
        Some(part) => vec![by_last_part[part].to_owned()],
        None => Vec::new(),
    }
}
