//! Checks a component that has only CPEs, through the product matcher.

use std::collections::{HashMap, HashSet};

use super::Assessor;
use crate::{
    host::store::StoreError,
    inventory::Component,
    matching::{
        self, CheckedProduct, InstalledVersion, Platforms, ProductQuery, Release, Version,
        letters_of,
    },
    model::{Ecosystem, Gap, Verdict, generated::records::Finding},
    report::{FixVersion, Package, Unchecked},
    scan::rating::AdvisoryRating,
    text::words::distinct,
};

/// How many leading numbers of a product's version name its release line, such as `3`.
const LINE_DEPTH: usize = 1;
/// How many leading numbers name its branch, such as `3.1`.
const BRANCH_DEPTH: usize = 2;

impl Assessor<'_> {
    /// Fills in the flaws, the fixes and any gap of the component's package.
    pub(super) fn match_by_cpe(
        &mut self,
        component: &Component,
        package: &mut Package,
    ) -> Result<(), StoreError> {
        let Some(installed) = component
            .version
            .as_deref()
            .and_then(InstalledVersion::parse)
        else {
            package.unchecked = Some(Unchecked::no_version(component));
            return Ok(());
        };
        if installed.is_packaged {
            package.unchecked = Some(Unchecked::new(
                Gap::DistributionPackage,
                "its version is a distribution's, whose backports NVD does not know of",
            ));
            return Ok(());
        }

        let checks = self.check_products(component, &installed)?;
        self.has_matched_products = true;
        if let Some(warning) = checks.iter().find_map(|check| check.warning.clone()) {
            self.matcher_warning = Some(warning);
        }
        if checks.iter().any(|check| check.only_newer_listed > 0) {
            self.only_newer_listed.insert(package.name.clone());
        }
        package.unchecked = self.gap_in_checks(&checks);

        self.add_flaws(&checks, &installed, package)?;
        for version in fix_candidates(&checks, &installed, package) {
            if let Some(fix) = self.judge_fix(component, package, &installed, version)? {
                package.fixes.push(fix);
            }
        }
        Ok(())
    }

    /// Checks this version of each of the component's products that NVD knows by exactly that
    /// name. A person can confirm a guess at a name, but a scan cannot.
    fn check_products(
        &self,
        component: &Component,
        version: &InstalledVersion,
    ) -> Result<Vec<CheckedProduct>, StoreError> {
        let mut checks = Vec::new();
        for name in &component.products {
            let check = matching::check(
                self.snapshot,
                &ProductQuery {
                    name: name.clone(),
                    installed: Some(version.clone()),
                    platforms: Platforms::default().in_edition(component.edition.clone()),
                    only: None,
                },
            )?;
            let is_exact = check
                .names
                .iter()
                .any(|resolved| letters_of(&resolved.product).eq(letters_of(&name.product)));
            if is_exact {
                checks.push(check);
            }
        }
        Ok(checks)
    }

    /// Returns the reason, if there is one, why these checks may have missed CVEs.
    fn gap_in_checks(&self, checks: &[CheckedProduct]) -> Option<Unchecked> {
        if !self.has_all_cves() {
            return Some(Unchecked::new(
                Gap::NoEcosystemData,
                "it has only a CPE, which needs the whole NVD mirror; run `nvd-mcp sync`",
            ));
        }
        if checks.is_empty() {
            return Some(Unchecked::new(
                Gap::UnknownProduct,
                "NVD knows no product, or several, by its CPE's name",
            ));
        }
        None
    }

    /// Gives the package one flaw for each CVE that the checks could not rule out.
    fn add_flaws(
        &mut self,
        checks: &[CheckedProduct],
        installed: &InstalledVersion,
        package: &mut Package,
    ) -> Result<(), StoreError> {
        let mut seen = HashSet::new();
        for cve in checks.iter().flat_map(|check| &check.judged) {
            if cve.verdict == Verdict::NotAffected || !seen.insert(&cve.id) {
                continue;
            }
            // For a product such as `file` or `make`, these would bury the real findings.
            if cve.is_only_a_mention() {
                self.only_mentioned.insert(package.name.clone());
                continue;
            }
            let judgement = cve.explain(Some(installed));
            let deciding_range = judgement
                .evidence
                .into_iter()
                .find(|evidence| evidence.verdict == judgement.verdict)
                .and_then(|evidence| evidence.range);
            let finding = Finding {
                id: cve.id.clone(),
                ids: vec![cve.id.clone()],
                advisories: vec![cve.id.clone()],
                package: package.name.clone(),
                version: package.version.clone().unwrap_or_default(),
                ecosystem: package.ecosystem.clone().unwrap_or_default(),
                summary: cve.excerpt.clone(),
                verdict: judgement.verdict,
                range: deciding_range,
                fixed_in: judgement.fixed_in,
                ..Finding::default()
            };
            let no_advisories = AdvisoryRating::default();
            let flaw = self.rater.rate(self.snapshot, finding, no_advisories)?;
            package.flaws.push(flaw);
        }
        Ok(())
    }

    /// Works out what an upgrade to `version` does about the package's flaws, or returns `None` if
    /// that is no version. It is checked like the installed one, because a higher branch may lack
    /// a lower one's fixes.
    fn judge_fix(
        &self,
        component: &Component,
        package: &Package,
        installed: &InstalledVersion,
        version: String,
    ) -> Result<Option<FixVersion>, StoreError> {
        let Some(upgraded) = InstalledVersion::parse(&version) else {
            return Ok(None);
        };
        let checks = self.check_products(component, &upgraded)?;
        let mut open_cves: HashMap<&String, Verdict> = checks
            .iter()
            .flat_map(|check| &check.judged)
            .filter(|cve| cve.verdict != Verdict::NotAffected)
            .map(|cve| (&cve.id, cve.verdict))
            .collect();

        // Taking out the package's own flaws leaves the CVEs that the upgrade would bring in.
        let mut clears = Vec::with_capacity(package.flaws.len());
        for flaw in &package.flaws {
            clears.push(open_cves.remove(&flaw.finding.id).is_none());
        }
        let mut introduces: Vec<String> = open_cves
            .into_iter()
            .filter(|(_, verdict)| verdict.is_in_range())
            .map(|(id, _)| id.clone())
            .collect();
        introduces.sort();
        Ok(Some(FixVersion {
            is_on_line: shares_line(installed, &version, LINE_DEPTH),
            clears,
            introduces,
            version,
        }))
    }
}

/// Returns the versions that are worth judging as upgrades: the highest fix on the installed
/// version's branch, and then the version that should clear everything.
fn fix_candidates(
    checks: &[CheckedProduct],
    installed: &InstalledVersion,
    package: &Package,
) -> Vec<String> {
    let fixes = package
        .flaws
        .iter()
        .filter_map(|flaw| flaw.finding.fixed_in.as_ref());
    let on_branch = fixes
        .clone()
        .filter(|fix| shares_line(installed, fix, BRANCH_DEPTH));
    let recommended = checks.iter().filter_map(|check| check.upgrade_to.as_ref());
    let clearing_all = highest(recommended).or_else(|| highest(fixes));
    distinct(highest(on_branch).into_iter().chain(clearing_all))
}

fn highest<'a>(versions: impl Iterator<Item = &'a String>) -> Option<String> {
    versions.max_by_key(|text| Version::new(text)).cloned()
}

/// Whether the two versions agree in their first `depth` numbers.
fn shares_line(installed: &InstalledVersion, other: &str, depth: usize) -> bool {
    // Maven's order takes any text.
    let installed = Release::bound(Ecosystem::Maven, &installed.text);
    let other = Release::bound(Ecosystem::Maven, other);
    match (installed, other) {
        (Some(installed), Some(other)) => installed.shares_line_with(&other, depth),
        _ => false,
    }
}
