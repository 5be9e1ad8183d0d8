//! A component that has only a CPE, through the product matcher.

use std::collections::{HashMap, HashSet};

use super::Assessor;
use crate::{
    host::store::StoreError,
    inventory::Component,
    matching::{Installed, Name, Platforms, Release, Version, squashed},
    mirror::{Checked, Question},
    model::{Ecosystem, Gap, Verdict, generated::records::Finding},
    report::{Package, contents::Target},
    scan::rating::Claimed,
    text::words::distinct,
};

impl Assessor<'_> {
    pub(super) fn by_cpe(
        &mut self,
        component: &Component,
        package: &mut Package,
    ) -> Result<(), StoreError> {
        let gap = |gap, detail: &str| Some((gap, detail.to_owned()));
        let Some(installed) = component.version.as_deref().and_then(Installed::parse) else {
            package.gap = Some(Gap::no_version(component));
            return Ok(());
        };
        if installed.is_packaged {
            package.gap = gap(
                Gap::DistributionPackage,
                "its version is a distribution's, whose backports NVD does not know of",
            );
            return Ok(());
        }
        self.has_matched_products = true;
        let (all, mut seen) = (self.check(component, &installed)?, HashSet::new());
        self.caveat = all
            .iter()
            .find_map(|checked| checked.warning.clone())
            .or(self.caveat.take());
        self.outdated.extend(
            all.iter()
                .any(|checked| checked.only_newer_listed > 0)
                .then(|| package.name.clone()),
        );
        package.gap = match () {
            () if !self.has_all_cves() => gap(
                Gap::NoEcosystemData,
                "it has only a CPE, which needs the whole NVD mirror; run `nvd-mcp sync`",
            ),
            () if all.is_empty() => gap(
                Gap::UnknownProduct,
                "NVD knows no product, or several, by its CPE's name",
            ),
            () => None,
        };
        for cve in all
            .iter()
            .flat_map(|checked| &checked.judged)
            .filter(|cve| cve.verdict != Verdict::NotAffected && seen.insert(&cve.id))
        {
            // For `file` or `make`, these would bury the real findings.
            if cve.is_only_a_mention() {
                self.mentioned.insert(package.name.clone());
                continue;
            }
            let judged = cve.finding(Some(&installed));
            let finding = Finding {
                id: cve.id.clone(),
                ids: vec![cve.id.clone()],
                advisories: vec![cve.id.clone()],
                package: package.name.clone(),
                version: component.version.clone().unwrap_or_default(),
                ecosystem: package.ecosystem.clone().unwrap_or_default(),
                summary: cve.excerpt.clone(),
                verdict: judged.verdict,
                range: judged
                    .evidence
                    .into_iter()
                    .find(|(_, verdict, _)| *verdict == judged.verdict)
                    .and_then(|(.., range)| range),
                fixed_in: judged.fixed_in,
                ..Finding::default()
            };
            package.flaws.push(
                self.rater
                    .rate(self.snapshot, finding, Claimed::default())?,
            );
        }
        let fixes = || {
            package
                .flaws
                .iter()
                .filter_map(|flaw| flaw.finding.fixed_in.clone())
        };
        let highest = |versions: Vec<String>| {
            versions
                .into_iter()
                .max_by_key(|version| Version::new(version))
        };
        let clear = highest(
            all.iter()
                .filter_map(|checked| checked.upgrade_to.clone())
                .collect(),
        )
        .or_else(|| highest(fixes().collect()));
        let on_branch = highest(
            fixes()
                .filter(|fix| shares_line(&installed, fix, 2))
                .collect(),
        );
        for version in distinct(on_branch.into_iter().chain(clear)) {
            let target = self.target(component, package, &installed, version)?;
            package.targets.extend(target);
        }
        Ok(())
    }

    /// For each name that is a known product's. A person can confirm a guess at a name; a scan cannot.
    fn check(
        &self,
        component: &Component,
        installed: &Installed,
    ) -> Result<Vec<Checked>, StoreError> {
        let check = |name: &Name| {
            let question = Question {
                name: name.clone(),
                installed: Some(installed.clone()),
                platforms: Platforms::default().in_edition(component.edition.clone()),
                only: None,
            };
            let is_exact = |checked: &Checked| {
                checked
                    .names
                    .iter()
                    .any(|known| squashed(&known.product).eq(squashed(&name.product)))
            };
            self.snapshot
                .check(&question)
                .map(|checked| Some(checked).filter(is_exact))
                .transpose()
        };
        component.products.iter().filter_map(check).collect()
    }

    /// Checked like the installed version, because a higher branch may lack a lower one's fixes.
    fn target(
        &self,
        component: &Component,
        package: &Package,
        installed: &Installed,
        version: String,
    ) -> Result<Option<Target>, StoreError> {
        let Some(fix) = Installed::parse(&version) else {
            return Ok(None);
        };
        let all = self.check(component, &fix)?;
        let left = all
            .iter()
            .flat_map(|checked| &checked.judged)
            .filter(|cve| cve.verdict != Verdict::NotAffected);
        let mut left: HashMap<&String, Verdict> = left.map(|cve| (&cve.id, cve.verdict)).collect();
        let clears = package
            .flaws
            .iter()
            .map(|flaw| left.remove(&flaw.finding.id).is_none())
            .collect();
        let mut introduces: Vec<_> = left
            .into_iter()
            .filter(|(_, verdict)| verdict.is_in_range())
            .map(|(id, _)| id.clone())
            .collect();
        introduces.sort();
        Ok(Some(Target {
            is_on_line: shares_line(installed, &version, 1),
            clears,
            introduces,
            version,
        }))
    }
}

fn shares_line(installed: &Installed, other: &str, depth: usize) -> bool {
    // Maven's order takes any text.
    let [one, other] = [&installed.text, other].map(|text| Release::bound(Ecosystem::Maven, text));
    one.zip(other)
        .is_some_and(|(one, other)| one.shares_line_with(&other, depth))
}
