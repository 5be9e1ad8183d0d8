//! A component that has only a CPE, through the product matcher.

use std::collections::HashSet;

use super::{Assessor, Gap};
use crate::{
    generated::records::Finding,
    inventory::Component,
    matching::{Installed, Platforms, Verdict, Version, squashed},
    mirror::Question,
    packages::{Ecosystem, Release},
    scan::{Package, rating::Claimed, report::Target},
    store::StoreError,
};

impl Assessor<'_> {
    pub(super) fn by_cpe(&mut self, component: &Component, package: &mut Package) -> Result<(), StoreError> {
        let gap = |gap, detail: &str| Some((gap, detail.to_owned()));
        let Some(installed) = component.version.as_deref().and_then(Installed::parse) else {
            package.gap = Some(Gap::no_version(component));
            return Ok(());
        };
        if installed.is_packaged {
            package.gap =
                gap(Gap::DistributionPackage, "its version is a distribution's, whose backports NVD does not know of");
            return Ok(());
        }
        self.has_matched_products = true;
        package.gap = gap(Gap::UnknownProduct, "NVD knows no product, or several, by its CPE's name");
        let (mut seen, mut upgrades) = (HashSet::new(), Vec::new());
        for name in &component.products {
            let question = Question {
                name: name.clone(),
                installed: Some(installed.clone()),
                platforms: Platforms::new(""),
                only: None,
            };
            let checked = self.snapshot.check(&question)?;
            // A person can confirm a guess at a name; a scan cannot.
            if !checked.names.iter().any(|known| squashed(&known.product).eq(squashed(&name.product))) {
                continue;
            }
            package.gap = None;
            upgrades.extend(checked.upgrade_to.clone());
            for cve in
                checked.judged.iter().filter(|cve| cve.verdict != Verdict::NotAffected && seen.insert(cve.id.clone()))
            {
                let judged = cve.finding(Some(&installed));
                let finding = Finding {
                    id: cve.id.clone(),
                    ids: vec![cve.id.clone()],
                    advisories: vec![cve.id.clone()],
                    package: package.name.clone(),
                    version: component.version.clone().unwrap_or_default(),
                    ecosystem: package.ecosystem.clone().unwrap_or_default(),
                    summary: cve.excerpt.clone(),
                    verdict: judged.verdict.name().to_owned(),
                    range: judged
                        .evidence
                        .into_iter()
                        .find(|(_, verdict, _)| *verdict == judged.verdict)
                        .and_then(|(.., range)| range),
                    fixed_in: judged.fixed_in,
                    ..Finding::default()
                };
                package.flaws.push(self.rater.rate(self.snapshot, finding, Claimed::default())?);
            }
        }
        if !self.has_all_cves() {
            package.gap =
                gap(Gap::NoEcosystemData, "it has only a CPE, which needs the whole NVD mirror; run `nvd-mcp sync`");
        }
        package.targets.extend(target(package, &installed, upgrades));
        Ok(())
    }
}

/// The matcher's one version that lies in no range, or else the highest of the single fixes.
fn target(package: &Package, installed: &Installed, upgrades: Vec<String>) -> Option<Target> {
    let findings = || package.flaws.iter().map(|flaw| &flaw.finding);
    let clears_all = !upgrades.is_empty();
    let fixes = if clears_all { upgrades } else { findings().filter_map(|finding| finding.fixed_in.clone()).collect() };
    let version = fixes.into_iter().max_by_key(|fix| Version::new(fix))?;
    let [from, to] = [&installed.text, &version].map(|text| Release::bound(Ecosystem::Maven, text));
    Some(Target {
        is_on_line: from?.shares_line_with(&to?, 1),
        clears: findings()
            .map(|finding| finding.fixed_in.is_some() || clears_all && finding.verdict != Verdict::Unknown.name())
            .collect(),
        introduces: Vec::new(),
        version,
    })
}
