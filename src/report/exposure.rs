//! One flaw in one service, and the totals and the risk that such exposures add up to.

use std::cmp::Reverse;

use nvd_mcp_arguments::Moment;

use super::{Flaw, Package, Report, Service, UsedPackage};
use crate::model::{
    Priority, Severity,
    generated::records::{Suppression, Tally},
};

/// One flaw in one service.
#[derive(Clone, Copy)]
pub struct Exposure<'a> {
    pub service: &'a Service,
    pub used: &'a UsedPackage,
    pub package: &'a Package,
    pub flaw: &'a Flaw,
    /// The flaw's position in [`Package::flaws`].
    pub flaw_index: usize,
    /// The VEX statement or the exception that suppresses the flaw in this service.
    pub suppression: Option<&'a Suppression>,
}

/// Where a report has an exposure or a gap, so that it can be changed.
#[derive(Clone, Copy)]
pub struct UsePlace {
    pub service: usize,
    /// The position in [`Service::uses`].
    pub used: usize,
}

/// A service with the totals of its exposures.
pub struct ServiceTally<'a> {
    pub service: &'a Service,
    pub totals: Tally,
}

impl Exposure<'_> {
    /// Whether it counts as a finding, which a notice or a suppressed flaw does not.
    pub fn counts(&self) -> bool {
        !self.is_suppressed() && !self.flaw.is_informational()
    }

    /// Returns when a run of its profile first found it in this service.
    pub fn first_seen(&self) -> Option<Moment> {
        *self.used.first_seen.get(self.flaw_index)?
    }

    /// Whether the baseline has it, so that it does not fail the gate.
    pub fn is_in_baseline(&self) -> bool {
        self.used.in_baseline.contains(&self.flaw_index)
    }

    /// Whether a VEX statement or an exception suppresses the flaw in this service.
    pub fn is_suppressed(&self) -> bool {
        self.suppression.is_some()
    }

    /// Returns what it adds to a run's risk. docs/portfolio.md states the weights.
    pub fn risk(&self) -> u64 {
        if !self.counts() {
            return 0;
        }
        match self.flaw.finding.priority {
            Priority::Urgent => 100,
            Priority::High => 20,
            Priority::Medium => 5,
            Priority::Unscored => 3,
            Priority::Low | Priority::Informational => 1,
        }
    }
}

impl<'a> FromIterator<Exposure<'a>> for Tally {
    fn from_iter<I: IntoIterator<Item = Exposure<'a>>>(exposures: I) -> Self {
        let mut tally = Self::default();
        for exposure in exposures {
            if exposure.is_suppressed() {
                tally.suppressed += 1;
                continue;
            }
            let finding = &exposure.flaw.finding;
            if exposure.counts() {
                tally.findings += 1;
                tally.kev += u64::from(finding.kev);
            }
            match finding.severity {
                Severity::Critical => tally.critical += 1,
                Severity::High => tally.high += 1,
                Severity::Medium => tally.medium += 1,
                Severity::Low => tally.low += 1,
                Severity::Unscored => tally.unscored += 1,
                Severity::Informational => tally.informational += 1,
            }
        }
        tally
    }
}

impl Report {
    /// Returns every flaw of every service, with the notices and the suppressed ones.
    pub fn exposures(&self) -> impl Iterator<Item = Exposure<'_>> {
        self.services
            .iter()
            .flat_map(|service| self.exposures_of(service))
    }

    /// Returns every flaw of one service, with the notices and the suppressed ones.
    pub fn exposures_of<'a>(&'a self, service: &'a Service) -> impl Iterator<Item = Exposure<'a>> {
        service
            .uses
            .iter()
            .flat_map(move |used| self.exposures_in(service, used))
    }

    /// Returns the flaws of one package that a service uses.
    pub fn exposures_in<'a>(
        &'a self,
        service: &'a Service,
        used: &'a UsedPackage,
    ) -> impl Iterator<Item = Exposure<'a>> {
        let package = &self.packages[used.package];
        let flaws = package.flaws.iter().enumerate();
        let shown = flaws.filter(|(flaw_index, _)| !used.hidden.contains(flaw_index));
        shown.map(move |(flaw_index, flaw)| Exposure {
            service,
            used,
            package,
            flaw,
            flaw_index,
            suppression: used.suppression_of(flaw_index),
        })
    }

    /// Returns each use of a package by a service, with its place.
    pub(super) fn uses(&self) -> impl Iterator<Item = (UsePlace, &Service, &UsedPackage)> {
        self.services
            .iter()
            .enumerate()
            .flat_map(|(position, service)| {
                let uses = service.uses.iter().enumerate();
                uses.map(move |(index, used)| {
                    (
                        UsePlace {
                            service: position,
                            used: index,
                        },
                        service,
                        used,
                    )
                })
            })
    }

    /// Returns every exposure with the place of its use.
    pub(super) fn placed_exposures(&self) -> impl Iterator<Item = (UsePlace, Exposure<'_>)> {
        self.uses().flat_map(|(place, service, used)| {
            self.exposures_in(service, used)
                .map(move |exposure| (place, exposure))
        })
    }

    pub(super) fn use_at(&mut self, place: UsePlace) -> &mut UsedPackage {
        &mut self.services[place.service].uses[place.used]
    }

    /// Counts the exposures of all the services.
    pub fn totals(&self) -> Tally {
        self.exposures().collect()
    }

    /// Returns the sum of the findings, each weighted by its priority.
    pub fn risk(&self) -> u64 {
        self.exposures().map(|exposure| exposure.risk()).sum()
    }

    /// Returns the services that failed, and then the others by their exploited findings and their
    /// risk, the most exposed first.
    pub fn services_by_exposure(&self) -> Vec<ServiceTally<'_>> {
        let mut tallies: Vec<ServiceTally> = self
            .services
            .iter()
            .map(|service| ServiceTally {
                service,
                totals: self.exposures_of(service).collect(),
            })
            .collect();
        tallies.sort_by_cached_key(|ServiceTally { service, totals }| {
            let exposures = self.exposures_of(service);
            let risk: u64 = exposures.map(|exposure| exposure.risk()).sum();
            Reverse((service.has_failed(), totals.kev, risk))
        });
        tallies
    }
}
