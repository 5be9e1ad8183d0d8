//! Packages, services and advisories by what a user calls them.

use std::collections::{BTreeMap, BTreeSet};

use nvd_mcp_arguments::nearest;

use super::{Sitting, Which, about_run};
use crate::{
    inventory::Component,
    matching::Version,
    model::{
        Purl,
        error::ToolError,
        generated::{arguments::*, records::*},
    },
    report::{Package, Report},
    tools::{Answer, Call},
};

const MATCHES_SHOWN: usize = 10;

/// By its whole name, or by its last part.
fn packages_named(report: &Report, typed: &str) -> Vec<usize> {
    let purl = Purl::parse(typed).ok();
    let name = purl.as_ref().map_or(typed, |purl| &purl.name);
    let having = |part: fn(&str) -> &str| {
        let is_it = |package: &Package| {
            let key = package
                .known_ecosystem()
                .map_or_else(|| name.to_lowercase(), |ecosystem| ecosystem.key(name));
            let is_meant = |purl: &Purl| {
                let version =
                    Component::new(name, purl.version.as_deref(), Some(purl.kind.clone())).version;
                package
                    .ecosystem
                    .as_deref()
                    .is_some_and(|its| its == purl.kind.name() || its == Package::PRODUCT)
                    && (version.is_none() || version == package.version)
            };
            package
                .key
                .split_once(':')
                .is_some_and(|(_, its)| part(its) == key)
                && purl.as_ref().is_none_or(is_meant)
        };
        Vec::from_iter((0..report.packages.len()).filter(|index| is_it(&report.packages[*index])))
    };
    crate::text::words::distinct(having(|name| name).into_iter().chain(having(|name| {
        name.rsplit([':', '/']).next().unwrap_or(name)
    })))
}

/// Those that contain it, shortest first; or else the nearest.
fn alike<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let (typed, names) = (typed.to_lowercase(), BTreeSet::from_iter(names));
    let mut found: Vec<&str> = names
        .iter()
        .copied()
        .filter(|name| name.to_lowercase().contains(&typed))
        .collect();
    found.sort_by_key(|name| name.len());
    let last_parts: BTreeMap<&str, &str> = names
        .iter()
        .map(|name| (name.rsplit([':', '/']).next().unwrap_or(name), *name))
        .collect();
    found.extend(
        found
            .is_empty()
            .then(|| nearest(&typed, last_parts.keys().copied()).map(|part| last_parts[part]))
            .flatten(),
    );
    found
        .into_iter()
        .take(MATCHES_SHOWN)
        .map(str::to_owned)
        .collect()
}

pub async fn portfolio_package(
    call: &mut Call<'_>,
    args: PortfolioPackageArgs,
) -> Result<Answer, ToolError> {
    about_run(
        call,
        Which {
            profile: args.profile,
            run_id: args.run_id,
            cursor: args.cursor,
        },
        move |sitting| {
            let (report, ranks) = (&sitting.report, sitting.report.step_ranks());
            let mut uses: BTreeMap<usize, Vec<_>> = packages_named(report, &args.package)
                .into_iter()
                .map(|index| (index, Vec::new()))
                .collect();
            for service in &report.services {
                service.uses.iter().for_each(|used| {
                    uses.get_mut(&used.package)
                        .into_iter()
                        .for_each(|users| users.push((&service.name, used)))
                });
            }
            let described =
                uses.iter()
                    .filter(|(_, users)| !users.is_empty())
                    .map(|(index, users)| {
                        let package = &report.packages[*index];
                        let is_open = |flaw: &usize| {
                            users.iter().any(|(_, used)| {
                                used.suppressed
                                    .iter()
                                    .all(|(suppressed, _)| suppressed != flaw)
                            })
                        };
                        let finding_ids: Vec<_> = (0..package.flaws.len())
                            .filter(is_open)
                            .map(|flaw| package.flaws[flaw].finding.id.clone())
                            .collect();
                        PackageVersion {
                            package: package.name.clone(),
                            ecosystem: package.ecosystem.clone(),
                            version: package.version.clone(),
                            unchecked_reason: package.gap.as_ref().map(|(gap, _)| *gap),
                            step: ranks
                                .get(package.key.as_str())
                                .copied()
                                .filter(|_| !finding_ids.is_empty()),
                            finding_count: finding_ids.len() as u64,
                            finding_ids,
                            services: users.iter().map(|(name, _)| (*name).clone()).collect(),
                            service_count: users.len() as u64,
                            via: report.names(users.iter().flat_map(|(_, used)| used.all_via())),
                        }
                    });
            let mut all: Vec<_> = described.collect();
            all.sort_by_cached_key(|one| {
                (
                    one.finding_count == 0,
                    one.package.clone(),
                    one.version.as_deref().map(Version::new),
                )
            });
            let service_count = uses
                .values()
                .flatten()
                .map(|(name, _)| name)
                .collect::<BTreeSet<_>>()
                .len() as u64;
            let similar = if all.is_empty() {
                alike(
                    &args.package,
                    report.packages.iter().map(|package| package.name.as_str()),
                )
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
        },
    )
    .await
}

pub async fn portfolio_resolve(
    call: &mut Call<'_>,
    args: PortfolioResolveArgs,
) -> Result<Answer, ToolError> {
    about_run(
        call,
        Which {
            profile: args.profile,
            run_id: args.run_id,
            cursor: None,
        },
        move |Sitting { report, .. }| {
            let (typed, findings) = (
                args.query.to_lowercase(),
                report
                    .packages
                    .iter()
                    .flat_map(|package| &package.flaws)
                    .map(|flaw| &flaw.finding),
            );
            let mentions = |finding: &&Finding| {
                finding
                    .ids
                    .iter()
                    .chain([&finding.summary])
                    .any(|text| text.to_lowercase().contains(&typed))
            };
            let advisories: BTreeSet<_> = findings
                .filter(mentions)
                .map(|finding| finding.id.clone())
                .collect();
            Ok(NameMatches {
                services: alike(
                    &typed,
                    report.services.iter().map(|service| service.name.as_str()),
                ),
                packages: alike(
                    &typed,
                    report.packages.iter().map(|package| package.name.as_str()),
                ),
                advisories: advisories.into_iter().take(MATCHES_SHOWN).collect(),
            })
        },
    )
    .await
}
