//! Checks each component against the mirror, or says why it cannot be checked.

mod by_cpe;
mod by_purl;

use std::collections::{BTreeMap, BTreeSet};

use nvd_mcp_arguments::Moment;

use super::rating::Rater;
use crate::{
    host::{
        config::{Config, Mode},
        store::StoreError,
    },
    inventory::{Component, Omission, Origin},
    mirror::{Edition, Snapshot, Table},
    model::{
        Ecosystem,
        Gap::{self},
        Kind,
        age::{dated, is_in_future},
    },
    report::{Package, Report},
    text::words::some,
};

const SUMMARY_CHARACTERS: usize = 140;

pub struct Assessor<'a> {
    pub snapshot: &'a Snapshot<'a>,
    config: &'a Config,
    rater: Rater,
    ecosystems: BTreeSet<Ecosystem>,
    has_matched_products: bool,
    /// Products that some CVE has in its description alone.
    mentioned: BTreeSet<String>,
    /// Products that some CVE lists only in single, newer versions.
    outdated: BTreeSet<String>,
    /// Lines of Go's releases, such as `1.20.x`, that stood in for a release.
    go_lines: BTreeSet<String>,
    /// Of the product matcher.
    caveat: Option<String>,
}

impl<'a> Assessor<'a> {
    pub(super) fn new(snapshot: &'a Snapshot<'a>, config: &'a Config) -> Self {
        Self {
            snapshot,
            config,
            rater: Rater::default(),
            ecosystems: BTreeSet::new(),
            has_matched_products: false,
            mentioned: BTreeSet::new(),
            outdated: BTreeSet::new(),
            go_lines: BTreeSet::new(),
            caveat: None,
        }
    }

    /// A package for each component, in their order.
    pub fn all(&mut self, components: &[Component]) -> Result<Vec<Package>, StoreError> {
        let (mut packages, mut versions) = (Vec::new(), BTreeMap::<_, Vec<usize>>::new());
        for (index, component) in components.iter().enumerate() {
            let ecosystem = if component.products.is_empty() {
                component.kind.as_ref().map(Kind::name)
            } else {
                Some(Package::PRODUCT)
            };
            let mut package = Package {
                key: format!("{}:{}", ecosystem.unwrap_or_default(), component.key()),
                name: component.name.clone(),
                version: component.version.clone(),
                ecosystem: ecosystem.map(str::to_owned),
                ..Package::default()
            };
            let gap = |gap, detail: &str| Some((gap, detail.to_owned()));
            // A package that its lock file lacks is looked up like one that is not pinned, as it may be malware.
            let is_looked_up = matches!(
                component.origin,
                Origin::Registry | Origin::Copy | Origin::Omitted(Omission::NotLocked)
            );
            match &component.kind {
                _ if !is_looked_up => {}
                Some(Kind::Package(ecosystem)) => versions
                    .entry((*ecosystem, component.key()))
                    .or_default()
                    .push(index),
                _ if !component.products.is_empty() => self.by_cpe(component, &mut package)?,
                Some(Kind::Distribution(_)) => {
                    package.gap = gap(
                        Gap::DistributionPackage,
                        "distributions backport fixes, which NVD does not know of; use the distribution's tracker",
                    );
                }
                Some(Kind::Other(kind)) => {
                    package.gap = gap(
                        Gap::NoEcosystemData,
                        &format!("purls of the type {kind} are not matched"),
                    )
                }
                None if component.version.is_none() => {
                    package.gap = Some(Gap::no_version(component))
                }
                None => package.gap = gap(Gap::NoIdentifier, "it has no valid purl or CPE"),
            }
            packages.push(package);
        }
        for ((ecosystem, key), indexes) in versions {
            let json = self.snapshot.advisories_of(ecosystem, &key)?;
            let known = by_purl::Known::read(&json, ecosystem, &key)?;
            indexes.into_iter().try_for_each(|index| {
                self.by_purl(&known, &components[index], &mut packages[index])
            })?;
        }
        for (package, component) in packages.iter_mut().zip(components) {
            package.heed(component.origin);
            package.sort_flaws();
        }
        Ok(packages)
    }

    fn has_all_cves(&self) -> bool {
        self.snapshot.state.holding(Table::Cves).whole.is_some() || self.config.mode == Mode::Demo
    }

    /// How old the data that was used is, and what was missing from it.
    pub(super) fn describe_data(&self, report: &mut Report) {
        let (state, now) = (&self.snapshot.state, report.scanned_at);
        let archives = self.ecosystems.iter().filter_map(|ecosystem| {
            Some((
                format!("OSV's {} advisories", ecosystem.name()),
                state.archives.get(ecosystem.name())?.as_of,
            ))
        });
        let has_findings = self.rater.has_rated;
        let cves = state
            .holding(Table::Cves)
            .whole
            .filter(|_| self.has_matched_products || has_findings);
        let used: Vec<(String, Moment)> = archives
            .chain(cves.map(|whole| ("NVD's CVEs".to_owned(), whole.as_of)))
            .collect();
        // A time in the future leaves the age unknown, which has to read as old.
        let believed = |as_of: Moment| {
            if is_in_future(as_of) {
                Moment::default()
            } else {
                as_of
            }
        };
        report.data_as_of = used
            .iter()
            .map(|(_, as_of)| believed(*as_of))
            .fold(now, Moment::min);
        // NVD's records have CISA's marks too.
        let catalog = state
            .kev
            .as_ref()
            .filter(|kev| !kev.is_extract)
            .map(Edition::current_until);
        let sample = (self.config.mode == Mode::Demo).then_some(now);
        let marks = state.holding(Table::Cves).whole.map(|whole| whole.as_of);
        report.kev_as_of = [catalog, marks, sample]
            .into_iter()
            .flatten()
            .map(believed)
            .max();
        report.has_kev = report.kev_as_of.is_some();
        report.warnings.extend(self.config.provenance());
        report.warnings.extend(state.notices_of_unused());
        report.warnings.extend((!self.mentioned.is_empty()).then(|| {
            let names = some(&Vec::from_iter(self.mentioned.iter().cloned()));
            format!(
                "Some CVEs that name no product mention {names}. They are not findings; `nvd-mcp check` lists them."
            )
        }));
        report.warnings.extend((!self.outdated.is_empty()).then(|| {
            let names = some(&Vec::from_iter(self.outdated.iter().cloned()));
            format!("Some CVEs list only single, newer versions of {names}. They are not findings, but a vendor may list only what it still supports.")
        }));
        report.warnings.extend((!self.go_lines.is_empty()).then(|| {
            let lines = some(&Vec::from_iter(self.go_lines.iter().cloned()));
            format!("Go's stdlib {lines} names no release, so it was checked as the newest of its line. Add a toolchain line to go.mod to check the release that you build with.")
        }));
        report.warnings.extend(self.caveat.clone());
        if self.config.mode == Mode::Demo {
            return;
        }
        report.data.clone_from(&used);
        let old = used
            .iter()
            .filter(|(_, as_of)| self.config.is_old(*as_of))
            .map(|(what, as_of)| format!("{what} are {}", dated(*as_of)));
        let editions = [("KEV", state.kev.as_ref()), ("EPSS", state.epss.as_ref())];
        let old_editions = editions.into_iter().filter_map(|(name, edition)| {
            edition
                .filter(|edition| has_findings && edition.is_old())
                .map(|edition| (name, edition.released))
        });
        let old = old
            .chain(old_editions.map(|(name, released)| format!("{name} is {}", dated(released))))
            .reduce(|all, next| format!("{all}; {next}"));
        report.warnings.extend(old.map(|old| {
            format!("The data is old, and anything newer is missing: {old}. Run `nvd-mcp sync`.")
        }));
        let lacking = [
            (
                self.rater.has_missed && !self.has_all_cves(),
                "NVD's scores, so advisories' own are used where they have any",
            ),
            (
                has_findings && !report.has_kev,
                "CISA's KEV catalog, so exploited findings are not marked or ranked first",
            ),
            (has_findings && state.epss.is_none(), "EPSS scores"),
        ];
        let lacking = lacking
            .iter()
            .filter(|(lacks, _)| *lacks)
            .map(|(_, what)| *what)
            .collect::<Vec<_>>()
            .join("; ");
        report.warnings.extend(
            (!lacking.is_empty())
                .then(|| format!("The mirror lacks {lacking}. Run `nvd-mcp sync`.")),
        );
    }
}

impl Package {
    /// Advisories are about the published package, and say nothing certain of other code under its name.
    fn heed(&mut self, origin: Origin) {
        if origin == Origin::Copy {
            let has_flaws = self.flaws.iter().any(|flaw| !flaw.is_informational());
            self.flaws.clear();
            self.targets.clear();
            if !has_flaws {
                self.gap.take_if(|(gap, _)| *gap != Gap::NoEcosystemData);
                return;
            }
        }
        self.gap = Gap::of_origin(origin).or(self.gap.take());
    }

    /// Riskiest first.
    fn sort_flaws(&mut self) {
        let mut order: Vec<usize> = (0..self.flaws.len()).collect();
        order.sort_by_key(|&index| self.flaws[index].rank);
        self.targets.iter_mut().for_each(|target| {
            target.clears = order.iter().map(|&index| target.clears[index]).collect()
        });
        self.flaws.sort_by_key(|flaw| flaw.rank);
    }
}
