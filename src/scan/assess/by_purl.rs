//! A language package, against OSV's advisories.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{Assessor, SUMMARY_CHARACTERS};
use crate::{
    host::store::StoreError,
    inventory::Component,
    matching::{Ranges, Release},
    model::{Advisory, Ecosystem, Gap, Purl, Verdict, generated::records::Finding, go_release},
    report::{Flaw, Package, contents::Target},
    scan::rating::{Claimed, floor_of, highest},
    text::words::excerpt,
};

const MAX_ID_BYTES: usize = 100;

/// One advisory, as it concerns one package.
struct Entry {
    /// Its own comes first.
    ids: Vec<String>,
    related: Vec<String>,
    summary: String,
    claimed: Claimed,
    notice: Option<String>,
    ranges: Ranges,
}

/// All the advisories of one package.
pub struct Known {
    ecosystem: Ecosystem,
    /// As they spell it.
    name: Option<String>,
    entries: Vec<Entry>,
    /// Lowest first.
    fixes: Vec<Release>,
}

fn shortened(id: &str) -> String {
    id[..id.floor_char_boundary(MAX_ID_BYTES)].to_owned()
}

impl Known {
    pub fn read(json: &[String], ecosystem: Ecosystem, key: &str) -> Result<Self, StoreError> {
        let mut known = Self {
            ecosystem,
            name: None,
            entries: Vec::new(),
            fixes: Vec::new(),
        };
        for json in json {
            let advisory: Advisory = serde_json::from_str(json).map_err(StoreError::corrupt)?;
            let about = advisory.about(ecosystem, key);
            if advisory.is_withdrawn() {
                continue;
            }
            known.name = known
                .name
                .or_else(|| Some(about.first()?.package()?.1.to_owned()));
            let ranges = Ranges::new(ecosystem, &about);
            // By insertion, because a sort may panic on an order that is not transitive.
            for fix in ranges.fixes() {
                if let Err(at) = known.fixes.binary_search_by(|held| held.compare(fix)) {
                    known.fixes.insert(at, fix.clone());
                }
            }
            known.entries.push(Entry {
                ids: advisory.ids().map(shortened).collect(),
                related: advisory.related_cves().map(shortened).collect(),
                summary: excerpt(advisory.description(), SUMMARY_CHARACTERS),
                claimed: Claimed {
                    score: advisory.score(&about),
                    rating: advisory.rating().and_then(floor_of),
                    is_malware: advisory.is_malware(),
                },
                notice: Advisory::notice(&about).map(|notice| excerpt(notice, MAX_ID_BYTES)),
                ranges,
            });
        }
        Ok(known)
    }

    /// The advisories that apply, joined where they share an id.
    fn flaws(&self, applies: impl Fn(&Entry) -> bool) -> Vec<Vec<&Entry>> {
        let mut groups: Vec<Vec<&Entry>> = Vec::new();
        for entry in self.entries.iter().filter(|entry| applies(entry)) {
            let shares_id = |group: &mut Vec<&Entry>| {
                group
                    .iter()
                    .flat_map(|other| &other.ids)
                    .any(|id| entry.ids.contains(id))
            };
            let joined = groups
                .extract_if(.., shares_id)
                .flatten()
                .chain([entry])
                .collect();
            groups.push(joined);
        }
        groups
    }

    /// One for each later fix.
    fn targets(&self, version: &Release, flaws: &[Vec<&Entry>], depth: usize) -> Vec<Target> {
        let mut by_id: HashMap<&String, usize> = HashMap::default();
        for (index, flaw) in flaws.iter().enumerate() {
            by_id.extend(
                flaw.iter()
                    .flat_map(|entry| &entry.ids)
                    .map(|id| (id, index)),
            );
        }
        let flaws_in = |entry: &Entry| {
            Vec::from_iter(entry.ids.iter().filter_map(|id| by_id.get(id).copied()))
        };
        let entries: Vec<_> = self
            .entries
            .iter()
            .map(|entry| (entry, flaws_in(entry)))
            .collect();
        let target = |fix: &Release| {
            let (mut clears, mut introduces) = (vec![true; flaws.len()], Vec::new());
            for (entry, own) in entries
                .iter()
                .filter(|(entry, _)| entry.ranges.verdict(fix) != Verdict::NotAffected)
            {
                own.iter().for_each(|&index| clears[index] = false);
                introduces.extend(
                    (own.is_empty() && entry.notice.is_none()).then(|| entry.ids[0].clone()),
                );
            }
            Target {
                version: fix.text.clone(),
                is_on_line: version.shares_line_with(fix, depth),
                clears,
                introduces,
            }
        };
        self.fixes
            .iter()
            .filter(|fix| fix.compare(version).is_gt())
            .map(target)
            .collect()
    }
}

impl Assessor<'_> {
    pub(super) fn by_purl(
        &mut self,
        known: &Known,
        component: &Component,
        package: &mut Package,
    ) -> Result<(), StoreError> {
        let ecosystem = known.ecosystem;
        let release = component
            .version
            .as_ref()
            .and_then(|text| Release::of_package(ecosystem, &component.name, text));
        let Some(version) = release else {
            return self.without_a_release(known, component, package);
        };
        self.ecosystems.insert(ecosystem);
        package.advisories = known.entries.len();
        package.gap = self.gap_in_the_data(known, component)?;
        let is_go_itself = ecosystem.is_go_itself(&component.name);
        let is_go_line = is_go_itself && version.text.ends_with(go_release::ANY_PATCH);
        if is_go_line {
            self.go_lines.insert(version.text.clone());
        }
        let flaws = known.flaws(|entry| entry.ranges.verdict(&version) != Verdict::NotAffected);
        if flaws.is_empty() {
            return Ok(());
        }
        // A purl lowers the case of a module's path, which `go get` needs.
        if let Some(name) = known.name.as_ref().filter(|_| ecosystem == Ecosystem::Go) {
            package.name.clone_from(name);
        }
        package.targets = known.targets(&version, &flaws, if is_go_itself { 2 } else { 1 });
        for (index, entries) in flaws.iter().enumerate() {
            let verdict = entries
                .iter()
                .map(|entry| entry.ranges.verdict(&version))
                .max()
                .unwrap_or(Verdict::NotAffected);
            let first_fix = package.targets.iter().find(|target| target.clears[index]);
            let about_the_version = Finding {
                purl: Purl::text(
                    ecosystem,
                    &package.name,
                    (!is_go_line).then_some(&version.text),
                ),
                version: version.text.clone(),
                verdict,
                range: entries
                    .iter()
                    .find_map(|entry| entry.ranges.described_for(&version)),
                fixed_in: first_fix.map(|target| target.version.clone()),
                ..Finding::default()
            };
            package
                .flaws
                .push(self.flaw(entries, package, about_the_version)?);
        }
        Ok(())
    }

    /// The package stays unchecked. But if every version of it is malware, so is the one that will be installed.
    fn without_a_release(
        &mut self,
        known: &Known,
        component: &Component,
        package: &mut Package,
    ) -> Result<(), StoreError> {
        package.gap = Some(Gap::no_version(component));
        for entries in
            known.flaws(|entry| entry.claimed.is_malware && entry.ranges.has_every_version())
        {
            let about_the_version = Finding {
                purl: Purl::text(known.ecosystem, &package.name, None),
                version: component.version.clone().unwrap_or_default(),
                verdict: Verdict::Affected,
                range: Some("all versions".to_owned()),
                ..Finding::default()
            };
            package
                .flaws
                .push(self.flaw(&entries, package, about_the_version)?);
        }
        Ok(())
    }

    /// Why the advisories that were found may not be all that the package has.
    fn gap_in_the_data(
        &self,
        known: &Known,
        component: &Component,
    ) -> Result<Option<(Gap, String)>, StoreError> {
        let ecosystem = known.ecosystem;
        if ecosystem == Ecosystem::Maven
            && known.entries.is_empty()
            && self.has_guessed_group(&component.name)?
        {
            return Ok(Some((
                Gap::NoIdentifier,
                "its Maven group is missing, or looks guessed".to_owned(),
            )));
        }
        if !self.snapshot.state.archives.contains_key(ecosystem.name()) {
            let detail = format!(
                "OSV's {0} archive is not loaded; run `nvd-mcp sync --osv {0}`, or import its all.zip",
                ecosystem.name()
            );
            return Ok(Some((Gap::NoEcosystemData, detail)));
        }
        Ok(None)
    }

    /// Tools that cannot find a jar's group repeat its name, or take the Java package of its classes. That is the
    /// real group with the end of the name after it.
    fn has_guessed_group(&self, name: &str) -> Result<bool, StoreError> {
        let Some((group, artifact)) = name.split_once(':') else {
            return Ok(true);
        };
        if group == artifact {
            return self.snapshot.has_maven_artifact(artifact);
        }
        match group
            .rsplit_once('.')
            .filter(|(_, last)| artifact.ends_with(&format!("-{last}")))
        {
            Some((shorter, _)) => Ok(!self
                .snapshot
                .advisories_of(Ecosystem::Maven, &format!("{shorter}:{artifact}"))?
                .is_empty()),
            None => Ok(false),
        }
    }

    /// Completes a finding with what its advisories say, and rates it.
    fn flaw(
        &mut self,
        entries: &[&Entry],
        package: &Package,
        about_the_version: Finding,
    ) -> Result<Flaw, StoreError> {
        let ids: BTreeSet<&String> = entries.iter().flat_map(|entry| &entry.ids).collect();
        let related: BTreeSet<&String> = entries.iter().flat_map(|entry| &entry.related).collect();
        let related: Vec<String> = related.difference(&ids).map(|id| (*id).clone()).collect();
        let finding = Finding {
            id: ids
                .iter()
                .find(|id| id.starts_with("CVE-"))
                .map_or(entries[0].ids[0].clone(), |id| (*id).clone()),
            ids: ids.into_iter().cloned().collect(),
            advisories: entries.iter().map(|entry| entry.ids[0].clone()).collect(),
            related: Some(related).filter(|related| !related.is_empty()),
            package: package.name.clone(),
            ecosystem: package.ecosystem.clone().unwrap_or_default(),
            summary: entries[0].summary.clone(),
            notice: entries
                .iter()
                .map(|entry| entry.notice.clone())
                .min()
                .flatten(),
            ..about_the_version
        };
        let claimed = Claimed {
            score: highest(entries.iter().map(|entry| entry.claimed.score)),
            rating: highest(entries.iter().map(|entry| entry.claimed.rating)),
            is_malware: entries.iter().any(|entry| entry.claimed.is_malware),
        };
        let flaw = self.rater.rate(self.snapshot, finding, claimed)?;
        Ok(Flaw {
            ids_by_advisory: entries.iter().map(|entry| entry.ids.clone()).collect(),
            ..flaw
        })
    }
}
