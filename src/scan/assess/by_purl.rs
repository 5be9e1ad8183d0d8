//! Checks a language package against OSV's advisories.

use std::collections::BTreeSet;

use super::{
    Assessor,
    advisories::{PackageAdvisories, PackageAdvisory},
};
use crate::{
    host::store::StoreError,
    inventory::Component,
    matching::Release,
    model::{
        Ecosystem, Gap, Purl, Verdict, ecosystem::is_floating_tag, generated::records::Finding,
        go_release,
    },
    report::{Flaw, Package, Unchecked},
    scan::rating::AdvisoryRating,
};

impl Assessor<'_> {
    /// Fills in the flaws, the fixes and any gap of the component's package.
    pub(super) fn match_by_purl(
        &mut self,
        advisories: &PackageAdvisories,
        component: &Component,
        package: &mut Package,
    ) -> Result<(), StoreError> {
        let ecosystem = advisories.ecosystem;
        let release = component
            .version
            .as_ref()
            .and_then(|text| Release::of_package(ecosystem, &component.name, text));
        let Some(version) = release else {
            return self.match_without_release(advisories, component, package);
        };
        self.used.ecosystems.insert(ecosystem);
        package.advisory_count = advisories.advisories.len();
        package.unchecked = self.gap_in_data(advisories, component)?;

        if ecosystem == Ecosystem::GitHubActions && is_floating_tag(&version.text) {
            package
                .unchecked
                .get_or_insert(Unchecked::no_version(component));
        }

        let is_go_itself = ecosystem.is_go_itself(&component.name);
        let is_go_line = is_go_itself && version.text.ends_with(go_release::ANY_PATCH);
        if is_go_line {
            self.used.go_lines.insert(version.text.clone());
        }

        let flaws = advisories.flaws(|advisory| advisory.may_affect(&version));
        if flaws.is_empty() {
            return Ok(());
        }
        // A purl lowers the case of a module's path, and `go get` needs the real one.
        if ecosystem == Ecosystem::Go
            && let Some(name) = &advisories.package_name
        {
            package.name.clone_from(name);
        }
        // Go's own release lines are its minor versions.
        let line_depth = if is_go_itself { 2 } else { 1 };
        package.fixes = advisories.fixes_above(&version, &flaws, line_depth);

        // A line such as `1.20.x` is no version that a purl could have.
        let purl_version = (!is_go_line).then_some(version.text.as_str());
        for (index, group) in flaws.iter().enumerate() {
            let all_ranges = || group.iter().map(|advisory| &advisory.ranges);
            let verdict = all_ranges().map(|ranges| ranges.verdict(&version)).max();
            let first_fix = package.fixes.iter().find(|fix| fix.clears[index]);
            let finding = Finding {
                purl: Purl::write(ecosystem, &package.name, purl_version),
                version: version.text.clone(),
                verdict: verdict.unwrap_or(Verdict::NotAffected),
                range: all_ranges().find_map(|ranges| ranges.describe_interval_of(&version)),
                fixed_in: first_fix.map(|fix| fix.version.clone()),
                ..describe(group, package)
            };
            package.flaws.push(self.rate_group(group, finding)?);
        }
        Ok(())
    }

    /// Leaves a package that names no single release unchecked. But if every version of it is
    /// malware, so is the one that will be installed, and that is a finding.
    fn match_without_release(
        &mut self,
        advisories: &PackageAdvisories,
        component: &Component,
        package: &mut Package,
    ) -> Result<(), StoreError> {
        package.unchecked = Some(Unchecked::no_version(component));
        let malware = advisories
            .flaws(|advisory| advisory.rating.is_malware && advisory.ranges.has_every_version());
        for group in &malware {
            let finding = Finding {
                purl: Purl::write(advisories.ecosystem, &package.name, None),
                version: component.version.clone().unwrap_or_default(),
                verdict: Verdict::Affected,
                range: Some("all versions".to_owned()),
                ..describe(group, package)
            };
            package.flaws.push(self.rate_group(group, finding)?);
        }
        Ok(())
    }

    /// Returns the reason, if there is one, why the package may have more advisories than these.
    fn gap_in_data(
        &mut self,
        advisories: &PackageAdvisories,
        component: &Component,
    ) -> Result<Option<Unchecked>, StoreError> {
        if advisories.ecosystem == Ecosystem::Maven
            && advisories.advisories.is_empty()
            && self.has_doubtful_group(component)?
        {
            let detail = "its Maven group is missing, or looks guessed";
            return Ok(Some(Unchecked::new(Gap::NoIdentifier, detail)));
        }
        Ok(self.gap_in_archive(advisories.ecosystem))
    }

    /// Whether a Maven name lacks its group, or has one that looks guessed while the artifact has
    /// advisories under another.
    ///
    /// Tools that cannot find a jar's group repeat its name, or take the Java package of its
    /// classes. That is the real group with the end of the artifact's name after it.
    fn has_doubtful_group(&mut self, component: &Component) -> Result<bool, StoreError> {
        let Some((group, artifact)) = component.name.split_once(':') else {
            // A jar that is named as Maven names it is clear if no group has advisories for that name.
            let is_artifact = !component.group_hints.is_empty();
            return Ok(!is_artifact || !self.groups_of(&component.name)?.is_empty());
        };
        if group == artifact {
            return Ok(!self.groups_of(artifact)?.is_empty());
        }
        if let Some((shorter_group, last_part)) = group.rsplit_once('.')
            && artifact.ends_with(&format!("-{last_part}"))
        {
            let likely_name = format!("{shorter_group}:{artifact}");
            let records = self
                .snapshot
                .advisories_of(Ecosystem::Maven, &likely_name)?;
            return Ok(!records.is_empty());
        }
        Ok(false)
    }

    /// Rates the finding that this group of advisories describes.
    fn rate_group(
        &mut self,
        group: &[&PackageAdvisory],
        finding: Finding,
    ) -> Result<Flaw, StoreError> {
        let rating = group
            .iter()
            .map(|advisory| advisory.rating)
            .fold(AdvisoryRating::default(), AdvisoryRating::worst);
        let mut flaw = self.rater.rate(self.snapshot, finding, rating)?;
        flaw.ids_by_advisory = group.iter().map(|advisory| advisory.ids.clone()).collect();
        Ok(flaw)
    }
}

/// Makes the part of a finding that depends on its advisories, and not on the version in use.
fn describe(group: &[&PackageAdvisory], package: &Package) -> Finding {
    let first = group[0];
    let ids: BTreeSet<&String> = group.iter().flat_map(|advisory| &advisory.ids).collect();
    let cve_id = ids.iter().copied().find(|id| id.starts_with("CVE-"));
    let related: BTreeSet<&String> = group
        .iter()
        .flat_map(|advisory| &advisory.related_cves)
        .filter(|id| !ids.contains(id))
        .collect();
    // `None` is the least, so the finding is a notice only if each of its advisories is one.
    let notice = group.iter().map(|advisory| advisory.notice.as_ref()).min();
    Finding {
        id: cve_id.unwrap_or(first.id()).clone(),
        ids: ids.into_iter().cloned().collect(),
        advisories: group.iter().map(|advisory| advisory.id().clone()).collect(),
        related: (!related.is_empty()).then(|| related.into_iter().cloned().collect()),
        package: package.name.clone(),
        ecosystem: package.ecosystem.clone().unwrap_or_default(),
        summary: first.summary.clone(),
        notice: notice.flatten().cloned(),
        ..Finding::default()
    }
}
