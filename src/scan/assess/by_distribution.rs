//! Checks an operating system's package against its distribution's advisories.

use itertools::Itertools;

use super::Assessor;
use crate::{
    host::store::StoreError,
    inventory::{Binary, Component, SystemPackage},
    matching::{
        Release,
        distribution::{
            Build, DistributionFix, DistributionFlaw, FlawCollector, kernel::is_kernel_headers,
        },
        lifecycle::{lines_of_system, system_identifier},
    },
    model::{Gap, Purl, System, ecosystem::AdvisoryNames, generated::records::Finding},
    report::{FixVersion, Flaw, Package, Unchecked},
    scan::rating::AdvisoryRating,
};

impl Assessor<'_> {
    /// Fills in the flaws, the fix and any gap of a source package, or the end of a whole system.
    pub(super) fn match_system_package(
        &mut self,
        component: &Component,
        installed: &SystemPackage,
        package: &mut Package,
    ) -> Result<(), StoreError> {
        let system = match &installed.system {
            Ok(system) => system,
            Err(reason) => {
                let detail = format!("distributions backport fixes, and {reason}");
                package.unchecked = Some(Unchecked::new(Gap::DistributionPackage, detail));
                return Ok(());
            }
        };
        package.ecosystem = Some(system.to_string());
        package.binaries.clone_from(&installed.binaries);
        self.used.ecosystems.insert(system.ecosystem());
        if installed.binaries.is_empty() {
            let listed = self
                .snapshot
                .lifecycle_identified_by(&system_identifier(system))?;
            self.note_lines(&lines_of_system(system, listed), package);
        } else {
            package.unchecked = self.gap_in_system(system)?;
            self.match_source(component, installed, system, package)?;
        }
        package.key = format!("{}:{}", system.ecosystem(), package.name.to_lowercase());
        Ok(())
    }

    /// Returns the reason, if there is one, why the system's advisories are not all at hand.
    fn gap_in_system(&mut self, system: &System) -> Result<Option<Unchecked>, StoreError> {
        if let Some(gap) = self.gaps_by_system.get(system) {
            return Ok(gap.clone());
        }
        let mut gap = self.gap_in_archive(system.ecosystem());
        if gap.is_none() && !self.snapshot.has_advisories_for(system)? {
            let detail = format!(
                "OSV's {} archive has no advisory for {}, which is too old or too new for it",
                system.ecosystem(),
                system.label()
            );
            gap = Some(Unchecked::new(Gap::NoEcosystemData, detail));
        }
        self.used.systems.insert(system.clone());
        self.gaps_by_system.insert(system.clone(), gap.clone());
        Ok(gap)
    }

    fn match_source(
        &mut self,
        component: &Component,
        installed: &SystemPackage,
        system: &System,
        package: &mut Package,
    ) -> Result<(), StoreError> {
        let (headers, binaries): (Vec<&Binary>, Vec<&Binary>) =
            (installed.binaries.iter()).partition(|binary| is_kernel_headers(&binary.name));
        if binaries.is_empty() {
            self.used
                .kernel_headers
                .extend(headers.iter().map(|binary| binary.name.clone()));
            return Ok(());
        }
        let source = match &installed.source {
            Some(source) => Some(source.name.clone()),
            None => self.find_source(system, &binaries)?,
        };
        package.name = source.clone().unwrap_or(component.name.clone());
        let Some(builds) = builds_of(component, installed, system, source.as_deref(), &binaries)
        else {
            package.unchecked = Some(Unchecked::no_version(component));
            return Ok(());
        };

        let mut collector = FlawCollector::new(system);
        for build in &builds {
            self.snapshot
                .visit_advisories_of(system.ecosystem(), &build.name, |advisory| {
                    collector.read(advisory, build);
                })?;
        }
        package.advisory_count = collector.advisory_count();
        let flaws = collector.into_flaws();
        package.fixes.extend(upgrade_for(&flaws));
        for flaw in &flaws {
            // A flaw of the source is in all that was built from it.
            let has_it = |binary: &&&Binary| {
                flaw.builds.contains(&binary.name)
                    || system.distribution().advisory_names != AdvisoryNames::Binaries
            };
            let names = binaries
                .iter()
                .filter(has_it)
                .map(|binary| binary.name.clone());
            let rated = self.rate_system_flaw(flaw, system, names.unique().collect(), package)?;
            package.flaws.push(rated);
        }

        let needs_source = matches!(
            system.distribution().advisory_names,
            AdvisoryNames::Sources | AdvisoryNames::Either
        );
        if installed.is_third_party() {
            let detail = format!(
                "it is not one of {}'s ordinary builds, which the advisories are about; ask its makers, \
                 or check the product's own version",
                system.distribution().label
            );
            package
                .unchecked
                .get_or_insert(Unchecked::new(Gap::OtherSource, detail));
        } else if source.is_none() && needs_source {
            package
                .unchecked
                .get_or_insert(Unchecked::no_source(installed.format));
        }
        Ok(())
    }

    fn rate_system_flaw(
        &mut self,
        flaw: &DistributionFlaw,
        system: &System,
        binaries: Vec<String>,
        package: &Package,
    ) -> Result<Flaw, StoreError> {
        let version = package.version.clone().unwrap_or_default();
        // A bulletin about several CVEs is no name of any one of them.
        let own_ids = flaw
            .advisories
            .iter()
            .filter(|(_, is_about_it_alone)| **is_about_it_alone);
        let ids = own_ids.map(|(id, _)| id).chain([&flaw.id]);
        let needs_subscription = flaw.fix.as_ref().is_some_and(|fix| fix.needs_subscription);
        let finding = Finding {
            id: flaw.id.clone(),
            ids: ids.sorted().dedup().cloned().collect(),
            advisories: flaw.advisories.keys().cloned().collect(),
            package: package.name.clone(),
            purl: Purl::write_of_system(system, &package.name, &version),
            version,
            ecosystem: system.to_string(),
            binaries: Some(binaries),
            summary: flaw.summary.clone(),
            distribution_rating: flaw.rating().map(str::to_owned),
            notice: flaw.notice().map(str::to_owned),
            verdict: flaw.verdict,
            range: flaw.range.clone(),
            fixed_in: flaw.fix.as_ref().map(|fix| fix.version.text.clone()),
            fix_needs: needs_subscription.then(|| system.distribution().subscription.to_owned()),
            ..Finding::default()
        };
        let mut rated = self.rater.rate(
            self.snapshot,
            finding,
            AdvisoryRating::of_distribution(flaw),
        )?;
        let ids_of = |advisory: &String| vec![advisory.clone(), flaw.id.clone()];
        rated.ids_by_advisory = flaw.advisories.keys().map(ids_of).collect();
        Ok(rated)
    }
}

/// Returns the names and versions under which the distribution's advisories may list the package, or
/// `None` if a version is not one release.
fn builds_of(
    component: &Component,
    installed: &SystemPackage,
    system: &System,
    source: Option<&str>,
    binaries: &[&Binary],
) -> Option<Vec<Build>> {
    let source_version = component.version.as_deref()?;
    let of_source = Release::installed(system.ecosystem(), source_version)?.with_unknown_epoch();
    let build = |name: &str, version: &str, knows_epoch: bool| {
        let version = Release::installed(system.ecosystem(), version)?;
        Some(Build {
            name: name.to_owned(),
            has_source_version: version.compare(&of_source).is_eq(),
            version: if knows_epoch {
                version
            } else {
                version.with_unknown_epoch()
            },
            module: installed.module.clone(),
        })
    };
    let states_epoch = |version: &str| installed.states_epoch || version.contains(':');

    let names = system.distribution().advisory_names;
    let mut builds = Vec::new();
    if names != AdvisoryNames::Sources {
        for binary in binaries {
            builds.push(build(
                &binary.name,
                &binary.version,
                states_epoch(&binary.version),
            )?);
        }
    }
    if let Some(source) = source.filter(|_| names != AdvisoryNames::Binaries)
        && !builds.iter().any(|build| build.name == source)
    {
        // A binary package's epoch need not be its source's, which only dpkg records.
        let is_sources_own = installed.source.is_some() && installed.format.records_source_epoch()
            || binaries
                .iter()
                .any(|binary| binary.name == source && binary.version == source_version);
        builds.push(build(
            source,
            source_version,
            is_sources_own && states_epoch(source_version),
        )?);
    }
    Some(builds)
}

/// Returns the version that has every fix which needs no subscription. A system takes the newest
/// update and no other, so there is nothing to choose from.
fn upgrade_for(flaws: &[DistributionFlaw]) -> Option<FixVersion> {
    let free_fix = |flaw: &DistributionFlaw| flaw.fix.clone().filter(|fix| !fix.needs_subscription);
    let newest = flaws
        .iter()
        .filter_map(free_fix)
        .reduce(DistributionFix::preferred)?;
    Some(FixVersion {
        version: newest.version.text,
        is_on_line: true,
        clears: flaws.iter().map(|flaw| free_fix(flaw).is_some()).collect(),
        introduces: Vec::new(),
        ended: None,
    })
}
