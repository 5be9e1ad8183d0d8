//! What differs between two runs, and why. docs/portfolio.md lists the kinds and their causes. This
//! module does no I/O.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};

use crate::{
    matching::Rank,
    model::generated::{
        enums::{ChangeCause, ChangeKind},
        records::Change,
    },
    report::{Exposure, Package, Report, Service},
};

/// One service in the two runs. Either run may lack it.
#[derive(Default)]
struct ServicePair<'a> {
    before: Option<&'a Service>,
    after: Option<&'a Service>,
}

/// One service in one run, indexed for looking up the other run's findings.
struct ServiceIndex<'a> {
    service: &'a Service,
    /// The exposures that count as findings.
    findings: Vec<Exposure<'a>>,
    /// The versions in use, by the package's key.
    versions: HashMap<&'a str, Vec<&'a Package>>,
    /// All the exposures, by the package's key and each of the finding's ids.
    exposures: HashMap<(&'a str, &'a str), Vec<Exposure<'a>>>,
}

/// What one run has in place of a finding of the other.
enum Counterpart<'a> {
    /// It has the same finding, in some version of the package.
    Found(Exposure<'a>),
    /// It does not have the service.
    NoService,
    /// It has the flaw, but a VEX statement suppresses it.
    Suppressed,
    /// It could not check the package, or could not read the file that may list it.
    NotChecked,
    /// It checked the same version, and no advisory gave that finding.
    NoAdvisory,
    /// It does not have that version of the package.
    NoPackage,
}

/// A change's place in the list. The services for which all of this agrees share one change.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ChangeOrder<'a> {
    kind: ChangeKind,
    rank: Rank,
    package: &'a str,
    version: &'a str,
    id: &'a str,
    cause: ChangeCause,
}

#[derive(Default)]
struct ChangeList<'a> {
    changes: BTreeMap<ChangeOrder<'a>, Change>,
}

/// Returns the changes from one report to a later one: new findings first, and the riskiest first
/// within each kind. Informational findings are left out.
pub fn between(before: &Report, after: &Report) -> Vec<Change> {
    let mut pairs: BTreeMap<&str, ServicePair> = BTreeMap::new();
    for service in &before.services {
        pairs.entry(&service.name).or_default().before = Some(service);
    }
    for service in &after.services {
        pairs.entry(&service.name).or_default().after = Some(service);
    }

    let mut list = ChangeList::default();
    for pair in pairs.into_values() {
        let earlier = pair
            .before
            .map(|service| ServiceIndex::new(before, service));
        let later = pair.after.map(|service| ServiceIndex::new(after, service));
        for exposure in later.iter().flat_map(|index| &index.findings) {
            list.compare_with_earlier(exposure, counterpart(earlier.as_ref(), exposure));
        }
        for exposure in earlier.iter().flat_map(|index| &index.findings) {
            list.compare_with_later(exposure, counterpart(later.as_ref(), exposure));
        }
    }
    list.changes.into_values().collect()
}

impl<'a> ChangeList<'a> {
    /// Lists a finding of the later run, if it is new or has entered KEV.
    fn compare_with_earlier(&mut self, exposure: &Exposure<'a>, earlier: Counterpart) {
        let cause = match earlier {
            Counterpart::Found(earlier) => {
                if exposure.flaw.finding.kev && !earlier.flaw.finding.kev {
                    self.add(
                        exposure,
                        ChangeKind::Escalated,
                        ChangeCause::AdvisoryChanged,
                    );
                }
                return;
            }
            Counterpart::NoService => ChangeCause::ServiceAdded,
            Counterpart::Suppressed => ChangeCause::Vex,
            Counterpart::NotChecked => ChangeCause::CoverageChanged,
            Counterpart::NoAdvisory => ChangeCause::NewAdvisory,
            Counterpart::NoPackage => ChangeCause::InventoryChanged,
        };
        self.add(exposure, ChangeKind::New, cause);
    }

    /// Lists a finding of the earlier run, if the later run lacks it.
    fn compare_with_later(&mut self, exposure: &Exposure<'a>, later: Counterpart) {
        let (kind, cause) = match later {
            Counterpart::Found(_) => return,
            Counterpart::NotChecked => (ChangeKind::Unverified, ChangeCause::CoverageChanged),
            Counterpart::NoService => (ChangeKind::Gone, ChangeCause::ServiceRemoved),
            Counterpart::Suppressed => (ChangeKind::Gone, ChangeCause::Vex),
            Counterpart::NoAdvisory => (ChangeKind::Gone, ChangeCause::AdvisoryChanged),
            Counterpart::NoPackage => (ChangeKind::Gone, ChangeCause::InventoryChanged),
        };
        self.add(exposure, kind, cause);
    }

    fn add(&mut self, exposure: &Exposure<'a>, kind: ChangeKind, cause: ChangeCause) {
        let finding = &exposure.flaw.finding;
        let order = ChangeOrder {
            kind,
            rank: exposure.flaw.rank,
            package: &finding.package,
            version: &finding.version,
            id: &finding.id,
            cause,
        };
        let change = self.changes.entry(order).or_insert_with(|| Change {
            change: kind,
            cause,
            id: finding.id.clone(),
            package: finding.package.clone(),
            version: finding.version.clone(),
            severity: finding.severity,
            kev: finding.kev,
            ..Change::default()
        });
        change.services.push(exposure.service.name.clone());
        change.service_count += 1;
    }
}

/// Looks for `wanted`, a finding of the other run, in this run's service of the same name.
///
/// The flaw is looked for in every version of the package, so that a move between two affected
/// versions is no change.
fn counterpart<'a>(index: Option<&ServiceIndex<'a>>, wanted: &Exposure<'a>) -> Counterpart<'a> {
    let Some(index) = index else {
        return Counterpart::NoService;
    };
    let key = wanted.package.key.as_str();
    let ids = wanted.flaw.finding.ids.iter();
    let mut same_flaw = ids
        .filter_map(|id| index.exposures.get(&(key, id.as_str())))
        .flatten();
    if let Some(open) = same_flaw.clone().find(|exposure| exposure.counts()) {
        return Counterpart::Found(*open);
    }
    if same_flaw.any(Exposure::is_suppressed) {
        return Counterpart::Suppressed;
    }

    let versions = index.versions.get(key).map_or(&[][..], Vec::as_slice);
    let same_version = versions
        .iter()
        .find(|package| package.version == wanted.package.version);
    if same_version.is_some_and(|package| !package.may_lack_listed_flaws()) {
        return Counterpart::NoAdvisory;
    }
    let has_unchecked_version = versions
        .iter()
        .any(|package| package.may_lack_listed_flaws());
    // The system may no longer be known, or its package database may be gone.
    let mut packages = index.versions.values().flatten();
    let has_lost_system =
        !wanted.package.binaries.is_empty() && packages.all(|package| package.binaries.is_empty());
    if has_unchecked_version
        || has_lost_system
        || index.service.has_failed()
        || index.has_lost_file_of(wanted)
    {
        return Counterpart::NotChecked;
    }
    Counterpart::NoPackage
}

impl<'a> ServiceIndex<'a> {
    fn new(report: &'a Report, service: &'a Service) -> Self {
        let mut index = Self {
            service,
            findings: Vec::new(),
            versions: HashMap::new(),
            exposures: HashMap::new(),
        };
        for package in report.packages_of(service) {
            index
                .versions
                .entry(&package.key)
                .or_default()
                .push(package);
        }
        for exposure in report.exposures_of(service) {
            if exposure.counts() {
                index.findings.push(exposure);
            }
            for id in &exposure.flaw.finding.ids {
                let key = (exposure.package.key.as_str(), id.as_str());
                index.exposures.entry(key).or_default().push(exposure);
            }
        }
        index
    }

    /// Whether this run lacks the file in which the other run found `other`, and has an unread file
    /// that the other run does not. A lock file may be gone, with only its manifest left.
    fn has_lost_file_of(&self, other: &Exposure) -> bool {
        let listing_path = &other.service.inputs[other.used.input].path;
        let mut unread = self
            .service
            .inputs
            .iter()
            .filter(|input| input.format.is_none());
        !has_file(self.service, listing_path)
            && unread.any(|input| !has_file(other.service, &input.path))
    }
}

fn has_file(service: &Service, path: &str) -> bool {
    service.inputs.iter().any(|input| input.path == path)
}
