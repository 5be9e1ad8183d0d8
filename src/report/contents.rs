//! All that a scan found. A run stores it as JSON, so a new field needs a default.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use nvd_mcp_arguments::Moment;
use serde::{Deserialize, Serialize};

use super::{Planned, Targets};
use crate::{
    inventory::ProductIdentity,
    matching::Rank,
    model::{
        Gap, Priority, Severity,
        generated::records::{
            Coverage, Finding, InputFile, ReasonCount, Suppression, Tally, UncheckedComponent,
        },
    },
};

const FAILED_SERVICES_NAMED: usize = 5;

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub scanned_at: Moment,
    pub data_as_of: Moment,
    pub targets: Targets,
    /// Without it, no finding can be known to be exploited.
    pub has_kev: bool,
    /// The time up to which exploitation is known.
    #[serde(skip)]
    pub kev_as_of: Option<Moment>,
    /// Each source that was used, and its time. The demo's sample has no age.
    #[serde(skip)]
    pub data: Vec<(String, Moment)>,
    pub warnings: Vec<String>,
    /// Downloads and VEX files that failed. A service's own files are with the service.
    pub failures: Vec<String>,
    pub services: Vec<Service>,
    /// Each version of each package once, however many services use it.
    pub packages: Vec<Package>,
    pub steps: Vec<Planned>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Service {
    pub name: String,
    pub inputs: Vec<InputFile>,
    pub uses: Vec<Use>,
    /// For each file, the name by which a VEX statement holds for its product and no other.
    #[serde(skip)]
    pub products: Vec<ProductIdentity>,
}

/// Numbers are positions: in the report's packages, the service's inputs, and the package's flaws.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Use {
    pub package: usize,
    pub input: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direct: Option<bool>,
    /// Only worked out for a package with flaws.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub via: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suppressed: Vec<(usize, Suppression)>,
    /// The service's further files that list the package. Only kept for one with flaws.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_in: Vec<Listing>,
}

/// How one file lists a package.
#[derive(Clone, Serialize, Deserialize)]
pub struct Listing {
    pub input: usize,
    pub direct: Option<bool>,
    pub via: Vec<usize>,
}

impl Use {
    /// One for each of the service's files that lists the package.
    pub fn listings(&self) -> impl Iterator<Item = Listing> {
        let first = Listing {
            input: self.input,
            direct: self.direct,
            via: self.via.clone(),
        };
        [first].into_iter().chain(self.also_in.iter().cloned())
    }

    /// The direct dependencies that bring the package in, in any of those files.
    pub fn all_via(&self) -> impl Iterator<Item = &usize> {
        self.via
            .iter()
            .chain(self.also_in.iter().flat_map(|listing| &listing.via))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Package {
    /// The same for all its versions and spellings.
    pub key: String,
    pub name: String,
    pub version: Option<String>,
    pub ecosystem: Option<String>,
    /// Why it was not checked. It may still have flaws, from advisories that were loaded singly.
    pub gap: Option<(Gap, String)>,
    pub flaws: Vec<Flaw>,
    /// How many name it, whatever their versions.
    #[serde(skip)]
    pub advisories: usize,
    /// Lowest first.
    #[serde(skip)]
    pub targets: Vec<Target>,
}

impl Package {
    /// In place of an ecosystem, for one that is matched by its CPE.
    pub const PRODUCT: &str = "cpe";

    pub fn known_ecosystem(&self) -> Option<crate::model::Ecosystem> {
        crate::model::Ecosystem::named(self.ecosystem.as_deref()?)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Flaw {
    /// Without what depends on the service.
    pub finding: Finding,
    /// Lower comes first.
    pub rank: Rank,
    pub reasons: Vec<String>,
    /// For each advisory that matched, its own id and then its aliases.
    #[serde(skip)]
    pub ids_by_advisory: Vec<Vec<String>>,
}

/// A version that an advisory names as a fix.
pub struct Target {
    pub version: String,
    pub is_on_line: bool,
    /// For each flaw.
    pub clears: Vec<bool>,
    pub introduces: Vec<String>,
}

/// One flaw in one service.
#[derive(Clone, Copy)]
pub struct Exposure<'a> {
    pub service: &'a Service,
    pub used: &'a Use,
    pub package: &'a Package,
    pub flaw: &'a Flaw,
    pub flaw_index: usize,
    pub suppression: Option<&'a Suppression>,
}

impl Package {
    /// The lowest that has none of its findings and no other. Notices do not count, unless they are all it has.
    pub fn clear_version(&self) -> Option<String> {
        let clears = |target: &&Target| {
            self.flaws
                .iter()
                .zip(&target.clears)
                .all(|(flaw, clears)| *clears || flaw.is_informational())
        };
        let found = self
            .targets
            .iter()
            .filter(clears)
            .find(|target| target.introduces.is_empty() && target.clears.contains(&true));
        found.map(|target| target.version.clone())
    }
}

impl Flaw {
    pub fn is_informational(&self) -> bool {
        self.finding.severity == Severity::Informational
    }
}

impl Exposure<'_> {
    pub fn counts(&self) -> bool {
        self.suppression.is_none() && !self.flaw.is_informational()
    }

    pub fn risk(&self) -> u64 {
        if self.counts() {
            weight(self.flaw.finding.priority)
        } else {
            0
        }
    }
}

/// What a finding of this priority adds to a run's risk.
fn weight(priority: Priority) -> u64 {
    match priority {
        Priority::Urgent => 100,
        Priority::High => 20,
        Priority::Medium => 5,
        Priority::Unscored => 3,
        Priority::Low | Priority::Informational => 1,
    }
}

impl Service {
    pub fn has_failed(&self) -> bool {
        self.inputs.iter().any(|input| input.error.is_some())
    }

    pub fn errors(&self) -> impl Iterator<Item = String> {
        self.inputs.iter().filter_map(|input| {
            Some(format!(
                "{} cannot be read: {}.",
                input.path,
                input.error.as_ref()?
            ))
        })
    }
}

impl<'a> FromIterator<Exposure<'a>> for Tally {
    fn from_iter<All: IntoIterator<Item = Exposure<'a>>>(exposures: All) -> Self {
        let mut tally = Self::default();
        for exposure in exposures {
            let finding = &exposure.flaw.finding;
            tally.findings += u64::from(exposure.counts());
            tally.kev += u64::from(exposure.counts() && finding.kev);
            *match finding.severity {
                _ if exposure.suppression.is_some() => &mut tally.suppressed,
                Severity::Critical => &mut tally.critical,
                Severity::High => &mut tally.high,
                Severity::Medium => &mut tally.medium,
                Severity::Low => &mut tally.low,
                Severity::Informational => &mut tally.informational,
                Severity::Unscored => &mut tally.unscored,
            } += 1;
        }
        tally
    }
}

impl Report {
    pub fn new() -> Self {
        Self {
            scanned_at: Moment::now(),
            ..Self::default()
        }
    }

    pub fn exposures_of<'a>(&'a self, service: &'a Service) -> impl Iterator<Item = Exposure<'a>> {
        service.uses.iter().flat_map(move |used| {
            let package = &self.packages[used.package];
            package
                .flaws
                .iter()
                .enumerate()
                .map(move |(flaw_index, flaw)| {
                    let suppression = used
                        .suppressed
                        .iter()
                        .find(|(index, _)| *index == flaw_index)
                        .map(|(_, said)| said);
                    Exposure {
                        service,
                        used,
                        package,
                        flaw,
                        flaw_index,
                        suppression,
                    }
                })
        })
    }

    pub fn exposures(&self) -> impl Iterator<Item = Exposure<'_>> {
        self.services
            .iter()
            .flat_map(|service| self.exposures_of(service))
    }

    pub fn totals(&self) -> Tally {
        self.exposures().collect()
    }

    pub fn risk(&self) -> u64 {
        self.exposures().map(|exposure| exposure.risk()).sum()
    }

    /// Those that failed first, then the most exposed.
    pub fn services_by_exposure(&self) -> Vec<(&Service, Tally)> {
        let mut services: Vec<_> = self
            .services
            .iter()
            .map(|service| (service, self.exposures_of(service).collect::<Tally>()))
            .collect();
        services.sort_by_cached_key(|(service, tally)| {
            std::cmp::Reverse((
                service.has_failed(),
                tally.kev,
                self.exposures_of(service)
                    .map(|exposure| exposure.risk())
                    .sum::<u64>(),
            ))
        });
        services
    }

    /// Every sentence about something that went wrong.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.services
            .iter()
            .flat_map(Service::errors)
            .chain(self.failures.iter().cloned())
    }

    pub fn coverage_of(&self, services: &[Service]) -> Coverage {
        let (mut reasons, mut coverage) = (BTreeMap::<Gap, u64>::new(), Coverage::default());
        for used in services.iter().flat_map(|service| &service.uses) {
            coverage.components += 1;
            self.packages[used.package]
                .gap
                .iter()
                .for_each(|(gap, _)| *reasons.entry(*gap).or_default() += 1);
        }
        let (failed, unchecked) = (
            services.iter().filter(|service| service.has_failed()),
            reasons.values().sum(),
        );
        Coverage {
            checked: coverage.components - unchecked,
            unchecked,
            unchecked_reasons: reasons
                .into_iter()
                .map(|(gap, count)| ReasonCount { reason: gap, count })
                .collect(),
            failed_service_count: failed.clone().count() as u64,
            failed_services: failed
                .take(FAILED_SERVICES_NAMED)
                .map(|service| service.name.clone())
                .collect(),
            ..coverage
        }
    }

    pub fn unchecked_of<'a>(
        &'a self,
        service: &'a Service,
    ) -> impl Iterator<Item = UncheckedComponent> {
        service.uses.iter().filter_map(|used| {
            let Package {
                name,
                version,
                ecosystem,
                gap,
                ..
            } = &self.packages[used.package];
            gap.as_ref().map(|(gap, detail)| UncheckedComponent {
                package: name.clone(),
                version: version.clone(),
                ecosystem: ecosystem.clone(),
                reason: *gap,
                detail: detail.clone(),
                service: service.name.clone(),
                file: service.inputs[used.input].path.clone(),
            })
        })
    }

    pub fn names<'a>(&self, packages: impl IntoIterator<Item = &'a usize>) -> Vec<String> {
        let names: BTreeSet<_> = packages
            .into_iter()
            .map(|index| &self.packages[*index].name)
            .collect();
        names.into_iter().cloned().collect()
    }

    /// By a package's key.
    pub fn step_ranks(&self) -> HashMap<&str, u64> {
        self.steps
            .iter()
            .map(|planned| (planned.key.as_str(), planned.step.rank))
            .collect()
    }

    /// One for each flaw, with all the services that have it. Riskiest first.
    pub fn findings<'a>(
        &'a self,
        exposures: impl IntoIterator<Item = Exposure<'a>>,
    ) -> Vec<Finding> {
        let mut groups: BTreeMap<_, Vec<Exposure>> = BTreeMap::new();
        for exposure in exposures {
            let Exposure {
                flaw,
                package,
                suppression,
                used,
                ..
            } = exposure;
            let order = (
                suppression.is_some(),
                flaw.rank,
                &package.name,
                &package.version,
                &flaw.finding.id,
                used.package,
            );
            groups.entry(order).or_default().push(exposure);
        }
        let ranks = self.step_ranks();
        groups
            .values()
            .map(|group| self.finding(group, &ranks))
            .collect()
    }

    /// One for each flaw in each service. Riskiest first.
    pub fn findings_by_service(&self) -> Vec<Finding> {
        let (mut exposures, ranks) = (Vec::from_iter(self.exposures()), self.step_ranks());
        exposures.sort_by_key(|exposure| {
            (
                exposure.flaw.rank,
                &exposure.package.name,
                &exposure.package.version,
                &exposure.flaw.finding.id,
            )
        });
        exposures
            .chunks(1)
            .map(|alone| self.finding(alone, &ranks))
            .collect()
    }

    fn finding(&self, group: &[Exposure], ranks: &HashMap<&str, u64>) -> Finding {
        let Exposure {
            service,
            used,
            package,
            flaw,
            suppression,
            ..
        } = group[0];
        let is_alone = group.len() == 1;
        Finding {
            services: group
                .iter()
                .map(|exposure| exposure.service.name.clone())
                .collect(),
            service_count: group.len() as u64,
            step: ranks
                .get(package.key.as_str())
                .copied()
                .filter(|_| suppression.is_none()),
            file: is_alone.then(|| service.inputs[used.input].path.clone()),
            other_files: (is_alone && !used.also_in.is_empty()).then(|| {
                used.also_in
                    .iter()
                    .map(|listing| service.inputs[listing.input].path.clone())
                    .collect()
            }),
            direct: used.direct.filter(|_| is_alone),
            via: (is_alone && !used.via.is_empty()).then(|| self.names(&used.via)),
            suppressed: suppression.cloned(),
            ..flaw.finding.clone()
        }
    }
}
