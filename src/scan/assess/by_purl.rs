//! A language package, against OSV's advisories.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{Assessor, Gap, SUMMARY_CHARACTERS};
use crate::{
    generated::records::Finding,
    inventory::Component,
    matching::Verdict,
    packages::{Advisory, Ecosystem, Purl, Ranges, Release},
    scan::{
        Package,
        rating::{Claimed, floor_of, highest},
        report::Target,
    },
    store::StoreError,
    words::excerpt,
};

const MAX_ID_BYTES: usize = 100;

/// One advisory, as it concerns one package.
struct Entry {
    /// Its own comes first.
    ids: Vec<String>,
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

impl Known {
    pub fn read(json: &[String], ecosystem: Ecosystem, key: &str) -> Result<Self, StoreError> {
        let mut known = Self { ecosystem, name: None, entries: Vec::new(), fixes: Vec::new() };
        for json in json {
            let advisory: Advisory = serde_json::from_str(json).map_err(StoreError::corrupt)?;
            let about = advisory.about(ecosystem, key);
            if advisory.is_withdrawn() {
                continue;
            }
            known.name = known.name.or_else(|| Some(about.first()?.package()?.1.to_owned()));
            let ranges = Ranges::new(ecosystem, &about);
            // By insertion, because a sort may panic on an order that is not transitive.
            for fix in ranges.fixes() {
                if let Err(at) = known.fixes.binary_search_by(|held| held.compare(fix)) {
                    known.fixes.insert(at, fix.clone());
                }
            }
            known.entries.push(Entry {
                ids: advisory.ids().map(|id| id[..id.floor_char_boundary(MAX_ID_BYTES)].to_owned()).collect(),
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

    /// Those that may affect it, joined where they share an id.
    fn flaws_of(&self, version: &Release) -> Vec<Vec<&Entry>> {
        let mut groups: Vec<Vec<&Entry>> = Vec::new();
        for entry in self.entries.iter().filter(|entry| entry.ranges.verdict(version) != Verdict::NotAffected) {
            let shares_id =
                |group: &mut Vec<&Entry>| group.iter().flat_map(|other| &other.ids).any(|id| entry.ids.contains(id));
            let joined = groups.extract_if(.., shares_id).flatten().chain([entry]).collect();
            groups.push(joined);
        }
        groups
    }

    /// One for each later fix.
    fn targets(&self, version: &Release, flaws: &[Vec<&Entry>], depth: usize) -> Vec<Target> {
        let mut by_id: HashMap<&String, usize> = HashMap::default();
        for (index, flaw) in flaws.iter().enumerate() {
            by_id.extend(flaw.iter().flat_map(|entry| &entry.ids).map(|id| (id, index)));
        }
        let flaws_in = |entry: &Entry| Vec::from_iter(entry.ids.iter().filter_map(|id| by_id.get(id).copied()));
        let entries: Vec<_> = self.entries.iter().map(|entry| (entry, flaws_in(entry))).collect();
        let target = |fix: &Release| {
            let (mut clears, mut introduces) = (vec![true; flaws.len()], Vec::new());
            for (entry, own) in entries.iter().filter(|(entry, _)| entry.ranges.verdict(fix) != Verdict::NotAffected) {
                own.iter().for_each(|&index| clears[index] = false);
                introduces.extend((own.is_empty() && entry.notice.is_none()).then(|| entry.ids[0].clone()));
            }
            Target { version: fix.text.clone(), is_on_line: version.shares_line_with(fix, depth), clears, introduces }
        };
        self.fixes.iter().filter(|fix| fix.compare(version).is_gt()).map(target).collect()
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
        let Some(version) = component.version.as_ref().and_then(|text| Release::installed(ecosystem, text)) else {
            package.gap = Some(Gap::no_version(component));
            return Ok(());
        };
        self.ecosystems.insert(ecosystem);
        package.advisories = known.entries.len();
        if !self.snapshot.state.archives.contains_key(ecosystem.name()) {
            let detail = format!(
                "OSV's {0} archive is not loaded; run `nvd-mcp sync --osv {0}`, or import its all.zip",
                ecosystem.name()
            );
            package.gap = Some((Gap::NoEcosystemData, detail));
        }
        // Tools that cannot find a jar's group repeat its name.
        let is_guess = |(group, artifact): (&str, &str)| {
            Ok::<_, StoreError>(group == artifact && self.snapshot.has_maven_artifact(artifact)?)
        };
        if ecosystem == Ecosystem::Maven
            && known.entries.is_empty()
            && component.name.split_once(':').map_or(Ok(true), is_guess)?
        {
            package.gap = Some((Gap::NoIdentifier, "its Maven group is missing, or looks guessed".to_owned()));
        }
        let flaws = known.flaws_of(&version);
        if flaws.is_empty() {
            return Ok(());
        }
        // A purl lowers the case of a module's path, which `go get` needs.
        if let Some(name) = known.name.as_ref().filter(|_| ecosystem == Ecosystem::Go) {
            package.name.clone_from(name);
        }
        let depth = if ecosystem == Ecosystem::Go && package.name == Ecosystem::GO_STDLIB { 2 } else { 1 };
        package.targets = known.targets(&version, &flaws, depth);
        for (index, entries) in flaws.iter().enumerate() {
            let ids: BTreeSet<&String> = entries.iter().flat_map(|entry| &entry.ids).collect();
            let verdict = entries.iter().map(|entry| entry.ranges.verdict(&version)).max().unwrap_or_default();
            let finding = Finding {
                id: ids.iter().find(|id| id.starts_with("CVE-")).map_or(entries[0].ids[0].clone(), |id| (*id).clone()),
                ids: ids.into_iter().cloned().collect(),
                advisories: entries.iter().map(|entry| entry.ids[0].clone()).collect(),
                package: package.name.clone(),
                version: version.text.clone(),
                ecosystem: ecosystem.name().to_owned(),
                purl: Purl::text(ecosystem, &package.name, Some(&version.text)),
                summary: entries[0].summary.clone(),
                verdict: verdict.name().to_owned(),
                notice: entries.iter().map(|entry| entry.notice.clone()).min().flatten(),
                range: entries.iter().find_map(|entry| entry.ranges.described_for(&version)),
                fixed_in: package
                    .targets
                    .iter()
                    .find(|target| target.clears[index])
                    .map(|target| target.version.clone()),
                ..Finding::default()
            };
            let claimed = Claimed {
                score: highest(entries.iter().map(|entry| entry.claimed.score)),
                rating: highest(entries.iter().map(|entry| entry.claimed.rating)),
                is_malware: entries.iter().any(|entry| entry.claimed.is_malware),
            };
            package.flaws.push(self.rater.rate(self.snapshot, finding, claimed)?);
        }
        Ok(())
    }
}
