//! Checks each component against the mirror, or says why it cannot be checked.

mod advisories;
mod by_cpe;
mod by_distribution;
mod by_purl;
mod data_notes;
mod identities;
mod release_lines;

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use self::advisories::PackageAdvisories;
pub(super) use self::data_notes::DataUse;
use super::rating::Rater;
use crate::{
    host::{
        config::{Config, Mode},
        store::StoreError,
    },
    inventory::{Component, Origin},
    mirror::{Snapshot, Table},
    model::{Ecosystem, Gap, PurlKind, System},
    report::{Package, Unchecked},
};

/// The advisories of this many packages are in memory at once.
const PACKAGES_PARSED_TOGETHER: usize = 256;
/// Fewer are parsed sooner than another thread wakes.
const MIN_RECORDS_FOR_THREAD: usize = 3;

/// Checks components against one snapshot of the mirror, and remembers what the report has to say
/// about the data that this took.
pub struct Assessor<'a> {
    pub snapshot: &'a Snapshot<'a>,
    config: &'a Config,
    rater: Rater,
    pub(super) used: DataUse,
    /// For each system that has been met, what its advisories lack.
    gaps_by_system: BTreeMap<System, Option<Unchecked>>,
    /// The Maven groups under which each artifact has advisories, once a jar has needed them.
    groups_by_artifact: Option<HashMap<String, Vec<String>>>,
}

impl<'a> Assessor<'a> {
    pub(super) fn new(snapshot: &'a Snapshot<'a>, config: &'a Config) -> Self {
        Self {
            snapshot,
            config,
            rater: Rater::default(),
            used: DataUse::default(),
            gaps_by_system: BTreeMap::new(),
            groups_by_artifact: None,
        }
    }

    /// Checks the components, and returns a package for each of them, in their order.
    pub fn assess_components(
        &mut self,
        components: &[Component],
    ) -> Result<Vec<Package>, StoreError> {
        let completed = components
            .iter()
            .map(|component| self.with_group(component));
        let components: Vec<_> = completed.try_collect()?;
        let mut packages = components
            .iter()
            .map(|component| unassessed_package(component))
            .collect_vec();

        // The versions of one package are checked together, so that its advisories are read once.
        let mut positions_by_package: BTreeMap<(Ecosystem, String), Vec<usize>> = BTreeMap::new();
        for (position, component) in components.iter().enumerate() {
            if !is_looked_up(component.origin) {
                continue;
            }
            if let Some(ecosystem) = component.ecosystem() {
                let key = (ecosystem, component.key());
                positions_by_package.entry(key).or_default().push(position);
            } else if let Some(installed) = &component.system_package {
                self.match_system_package(component, installed, &mut packages[position])?;
            } else if component.products.is_empty() {
                packages[position].unchecked = Some(why_unmatchable(component));
            } else {
                self.match_by_cpe(component, &mut packages[position])?;
            }
        }
        for batch in Vec::from_iter(positions_by_package).chunks(PACKAGES_PARSED_TOGETHER) {
            let advisories = self.advisories_of_each(batch.iter().map(|(package, _)| package))?;
            for ((_, positions), advisories) in batch.iter().zip(&advisories) {
                for &position in positions {
                    self.match_by_purl(advisories, &components[position], &mut packages[position])?;
                    self.note_lines_of_package(&components[position], &mut packages[position])?;
                }
            }
        }

        for (package, component) in packages.iter_mut().zip(components) {
            account_for_origin(package, component.origin);
            package.sort_flaws();
        }
        Ok(packages)
    }

    /// Reads the advisories of each package. Other cores parse them while the next are read.
    fn advisories_of_each<'p>(
        &self,
        packages: impl ExactSizeIterator<Item = &'p (Ecosystem, String)>,
    ) -> Result<Vec<PackageAdvisories>, StoreError> {
        let mut parsed = Vec::from_iter((0..packages.len()).map(|_| None));
        rayon::in_place_scope(|scope| -> Result<(), StoreError> {
            for ((ecosystem, key), outcome) in packages.zip(&mut parsed) {
                let records = self.snapshot.advisories_of(*ecosystem, key)?;
                let is_worth_a_thread = records.len() >= MIN_RECORDS_FOR_THREAD;
                let mut parse =
                    move || *outcome = Some(PackageAdvisories::parse(&records, *ecosystem, key));
                if is_worth_a_thread {
                    scope.spawn(move |_| parse());
                } else {
                    parse();
                }
            }
            Ok(())
        })?;
        parsed.into_iter().flatten().collect()
    }

    /// Returns the gap of a package whose ecosystem's archive is not loaded, if it is not.
    fn gap_in_archive(&self, ecosystem: Ecosystem) -> Option<Unchecked> {
        let is_loaded = self.snapshot.state.archives.contains_key(ecosystem.name());
        (!is_loaded).then(|| {
            let detail = format!(
                "OSV's {ecosystem} archive is not loaded; run `nvd-mcp sync --osv {}`, or import its \
                 all.zip",
                ecosystem.flag_value()
            );
            Unchecked::new(Gap::NoEcosystemData, detail)
        })
    }

    /// Whether the mirror has all of NVD's CVEs. The demo's sample counts as all of them.
    fn has_all_cves(&self) -> bool {
        self.snapshot
            .state
            .table_summary(Table::Cves)
            .whole
            .is_some()
            || self.config.mode == Mode::Demo
    }
}

/// Makes the package for a component, as yet without flaws or a gap.
fn unassessed_package(component: &Component) -> Package {
    let ecosystem = if component.products.is_empty() {
        component.kind.as_ref().map(PurlKind::name)
    } else {
        Some(Package::PRODUCT)
    };
    Package {
        key: format!("{}:{}", ecosystem.unwrap_or_default(), component.key()),
        name: component.name.clone(),
        version: component.version.clone(),
        ecosystem: ecosystem.map(str::to_owned),
        ..Package::default()
    }
}

/// Whether advisories are looked up for a component of this origin. A package that its lock file
/// lacks is looked up like one that is not pinned, as it may be malware.
fn is_looked_up(origin: Origin) -> bool {
    matches!(origin, Origin::Registry | Origin::Copy | Origin::NotLocked)
}

/// Explains the gap of a component that has neither a known ecosystem nor a CPE to be matched by.
fn why_unmatchable(component: &Component) -> Unchecked {
    match &component.kind {
        Some(PurlKind::Distribution(_)) => Unchecked::new(
            Gap::DistributionPackage,
            "distributions backport fixes, which NVD does not know of; use the distribution's \
             tracker",
        ),
        Some(PurlKind::Other(purl_type)) => Unchecked::new(
            Gap::NoEcosystemData,
            format!("purls of the type {purl_type} are not matched"),
        ),
        _ if component.version.is_none() || component.how_to_pin.is_some() => {
            Unchecked::no_version(component)
        }
        _ => Unchecked::new(Gap::NoIdentifier, "it has no valid purl or CPE"),
    }
}

/// Turns the result for a package that is not from its public registry into a gap. Advisories are
/// about the published package, and say nothing certain of other code under its name.
fn account_for_origin(package: &mut Package, origin: Origin) {
    if origin == Origin::Copy {
        let published_has_flaws = package.flaws.iter().any(|flaw| !flaw.is_informational());
        package.flaws.clear();
        package.fixes.clear();
        package.end_of_life = None;
        if !published_has_flaws {
            // The copy is then the project's own code, unless there was no data to tell by.
            if package.gap() != Some(Gap::NoEcosystemData) {
                package.unchecked = None;
            }
            return;
        }
    }
    if let Some(gap) = Unchecked::of_origin(origin) {
        package.unchecked = Some(gap);
    }
}
