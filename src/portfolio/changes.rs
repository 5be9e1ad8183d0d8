//! What differs between two runs, and why. No I/O.

use std::collections::{BTreeMap, HashMap};

use crate::{
    model::generated::records::{Change, InputFile},
    report::{Exposure, Package, Report, Service},
};

/// In the order that they are listed.
const KINDS: [&str; 4] = ["new", "escalated", "unverified", "gone"];

/// One service in one run.
struct Side<'a> {
    service: &'a Service,
    /// By the package's key.
    versions: HashMap<&'a str, Vec<&'a Package>>,
    /// By the package's key and each of the finding's ids.
    exposures: HashMap<(&'a str, &'a str), Vec<Exposure<'a>>>,
}

/// Why a run lacks a finding that the other has.
#[derive(PartialEq)]
enum Absence {
    NoService,
    Suppressed,
    NotChecked,
    /// The same version was checked.
    Advisory,
    Inventory,
}

impl<'a> Side<'a> {
    fn new(report: &'a Report, service: &'a Service) -> Self {
        let mut side = Self {
            service,
            versions: HashMap::new(),
            exposures: HashMap::new(),
        };
        for package in service
            .uses
            .iter()
            .map(|used| &report.packages[used.package])
        {
            side.versions.entry(&package.key).or_default().push(package);
        }
        for exposure in report.exposures_of(service) {
            exposure.flaw.finding.ids.iter().for_each(|id| {
                side.exposures
                    .entry((&exposure.package.key, id))
                    .or_default()
                    .push(exposure)
            });
        }
        side
    }

    /// The same flaw in any version of the package, so that a move between affected versions is no change.
    fn counterpart(side: Option<&Self>, other: &Exposure<'a>) -> Result<Exposure<'a>, Absence> {
        let (side, key) = (side.ok_or(Absence::NoService)?, other.package.key.as_str());
        let same: Vec<_> = other
            .flaw
            .finding
            .ids
            .iter()
            .filter_map(|id| side.exposures.get(&(key, id.as_str())))
            .flatten()
            .collect();
        if let Some(open) = same.iter().find(|exposure| exposure.counts()) {
            return Ok(**open);
        }
        let versions = side.versions.get(key).map_or(&[][..], Vec::as_slice);
        Err(
            match versions
                .iter()
                .find(|package| package.version == other.package.version)
            {
                _ if same.iter().any(|exposure| exposure.suppression.is_some()) => {
                    Absence::Suppressed
                }
                Some(package) if package.gap.is_none() => Absence::Advisory,
                _ if side.service.has_failed()
                    || versions.iter().any(|package| package.gap.is_some()) =>
                {
                    Absence::NotChecked
                }
                // Its lock file may be gone, with only a manifest left.
                None if side.lacks_what_listed(other) => Absence::NotChecked,
                _ => Absence::Inventory,
            },
        )
    }

    fn lacks_what_listed(&self, other: &Exposure) -> bool {
        let (inputs, file) = (
            &self.service.inputs,
            &other.service.inputs[other.used.input].path,
        );
        let is_unread_here_only = |input: &InputFile| {
            input.format.is_none()
                && other
                    .service
                    .inputs
                    .iter()
                    .all(|its| its.path != input.path)
        };
        inputs.iter().all(|input| input.path != *file) && inputs.iter().any(is_unread_here_only)
    }
}

/// Informational findings are left out.
pub fn between(before: &Report, after: &Report) -> Vec<Change> {
    let mut services: BTreeMap<&str, [Option<&Service>; 2]> = BTreeMap::new();
    for (index, report) in [before, after].into_iter().enumerate() {
        report
            .services
            .iter()
            .for_each(|service| services.entry(&service.name).or_default()[index] = Some(service));
    }
    let mut changes = BTreeMap::<_, Change>::new();
    for (name, [then, now]) in services {
        let sides = [
            then.map(|service| Side::new(before, service)),
            now.map(|service| Side::new(after, service)),
        ];
        let arrivals = now
            .into_iter()
            .flat_map(|service| after.exposures_of(service))
            .filter(Exposure::counts)
            .filter_map(|exposure| {
                let change = match Side::counterpart(sides[0].as_ref(), &exposure) {
                    Ok(earlier) => (exposure.flaw.finding.kev && !earlier.flaw.finding.kev)
                        .then_some(("escalated", "advisory_changed"))?,
                    Err(Absence::NoService) => ("new", "service_added"),
                    Err(Absence::Suppressed) => ("new", "vex"),
                    Err(Absence::NotChecked) => ("new", "coverage_changed"),
                    Err(Absence::Advisory) => ("new", "new_advisory"),
                    Err(Absence::Inventory) => ("new", "inventory_changed"),
                };
                Some((change, exposure))
            });
        let departures = then
            .into_iter()
            .flat_map(|service| before.exposures_of(service))
            .filter(Exposure::counts)
            .filter_map(|exposure| {
                let change = match Side::counterpart(sides[1].as_ref(), &exposure).err()? {
                    Absence::NoService => ("gone", "service_removed"),
                    Absence::Suppressed => ("gone", "vex"),
                    Absence::NotChecked => ("unverified", "coverage_changed"),
                    Absence::Advisory => ("gone", "advisory_changed"),
                    Absence::Inventory => ("gone", "inventory_changed"),
                };
                Some((change, exposure))
            });
        for ((kind, cause), Exposure { flaw, .. }) in arrivals.chain(departures) {
            let (finding, place) = (&flaw.finding, KINDS.iter().position(|its| *its == kind));
            let change = changes
                .entry((
                    place,
                    flaw.rank,
                    &finding.package,
                    &finding.version,
                    &finding.id,
                    cause,
                ))
                .or_insert_with(|| Change {
                    change: kind.to_owned(),
                    cause: cause.to_owned(),
                    id: finding.id.clone(),
                    package: finding.package.clone(),
                    version: finding.version.clone(),
                    severity: finding.severity,
                    kev: finding.kev,
                    ..Change::default()
                });
            change.services.push(name.to_owned());
            change.service_count += 1;
        }
    }
    changes.into_values().collect()
}
