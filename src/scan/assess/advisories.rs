//! OSV's advisories for one package, parsed once for all its versions.

use foldhash::HashMap;

use crate::{
    host::store::StoreError,
    matching::{AdvisoryRanges, Release},
    model::{Advisory, Ecosystem, Verdict},
    report::FixVersion,
    scan::rating::AdvisoryRating,
    text::words::excerpt,
};

const MAX_ID_BYTES: usize = 100;
const NOTICE_CHARACTERS: usize = 100;
const SUMMARY_CHARACTERS: usize = 140;

/// All the advisories of one package, without the withdrawn ones.
pub(super) struct PackageAdvisories {
    pub ecosystem: Ecosystem,
    /// The package's name as its advisories spell it.
    pub package_name: Option<String>,
    pub advisories: Vec<PackageAdvisory>,
    /// Every version that any of them names as a fix. The lowest comes first.
    fixes: Vec<Release>,
}

/// One advisory, as it concerns one package.
pub(super) struct PackageAdvisory {
    /// The advisory's own id, and then its aliases.
    pub ids: Vec<String>,
    /// The CVEs of code that the package bundles or shares.
    pub related_cves: Vec<String>,
    pub summary: String,
    pub rating: AdvisoryRating,
    /// The kind of notice, such as `unmaintained`, if the advisory is only informational.
    pub notice: Option<String>,
    pub ranges: AdvisoryRanges,
}

/// Advisories that share ids, and so describe one flaw. A group is never empty.
pub(super) type AdvisoryGroup<'a> = Vec<&'a PackageAdvisory>;

impl PackageAdvisory {
    /// Returns the advisory's own id.
    pub fn id(&self) -> &String {
        &self.ids[0]
    }

    /// Whether the version is in its ranges, or they cannot tell.
    pub fn may_affect(&self, version: &Release) -> bool {
        self.ranges.verdict(version) != Verdict::NotAffected
    }

    fn shares_id_with(&self, other: &Self) -> bool {
        other.ids.iter().any(|id| self.ids.contains(id))
    }
}

impl PackageAdvisories {
    /// Parses the JSON records that the mirror has for the package with this normalised name.
    pub fn parse(records: &[String], ecosystem: Ecosystem, key: &str) -> Result<Self, StoreError> {
        let mut parsed = Self {
            ecosystem,
            package_name: None,
            advisories: Vec::new(),
            fixes: Vec::new(),
        };
        for json in records {
            let advisory: Advisory = serde_json::from_str(json).map_err(StoreError::corrupt)?;
            if advisory.is_withdrawn() {
                continue;
            }
            let affected = advisory.entries_about(ecosystem, key);
            if parsed.package_name.is_none()
                && let Some(first) = affected.first()
                && let Some((_, name)) = first.package()
            {
                parsed.package_name = Some(name.to_owned());
            }
            let ranges = AdvisoryRanges::new(ecosystem, &affected);
            for fix in ranges.fixes() {
                parsed.add_fix(fix);
            }
            let notice = Advisory::notice(&affected);
            parsed.advisories.push(PackageAdvisory {
                ids: advisory.ids().map(shortened_id).collect(),
                related_cves: advisory.related_cves().map(shortened_id).collect(),
                summary: excerpt(advisory.description(), SUMMARY_CHARACTERS),
                rating: AdvisoryRating::of(&advisory, &affected),
                notice: notice.map(|notice| excerpt(notice, NOTICE_CHARACTERS)),
                ranges,
            });
        }
        Ok(parsed)
    }

    /// Keeps the fixes in order by insertion, because a sort may panic on an order of versions
    /// that is not transitive.
    fn add_fix(&mut self, fix: &Release) {
        if let Err(position) = self.fixes.binary_search_by(|other| other.compare(fix)) {
            self.fixes.insert(position, fix.clone());
        }
    }

    /// Returns the advisories for which `applies` holds, in one group for each flaw.
    pub fn flaws(&self, applies: impl Fn(&PackageAdvisory) -> bool) -> Vec<AdvisoryGroup<'_>> {
        let mut groups: Vec<AdvisoryGroup> = Vec::new();
        for advisory in self.advisories.iter().filter(|advisory| applies(advisory)) {
            // One advisory may be the link between several groups.
            let is_linked = |group: &mut AdvisoryGroup| {
                group.iter().any(|other| advisory.shares_id_with(other))
            };
            let mut joined: AdvisoryGroup = groups.extract_if(.., is_linked).flatten().collect();
            joined.push(advisory);
            groups.push(joined);
        }
        groups
    }

    /// Returns each fix above `version`, with what it does about that version's `flaws`. The lowest
    /// comes first.
    ///
    /// `line_depth` is how many leading numbers of a version name its release line.
    pub fn fixes_above(
        &self,
        version: &Release,
        flaws: &[AdvisoryGroup],
        line_depth: usize,
    ) -> Vec<FixVersion> {
        let flaws_by_advisory = self.flaws_by_advisory(flaws);
        let mut fixes = Vec::new();
        for release in self.fixes.iter().filter(|fix| fix.compare(version).is_gt()) {
            let mut fix = FixVersion {
                version: release.text.clone(),
                is_on_line: version.shares_line_with(release, line_depth),
                clears: vec![true; flaws.len()],
                introduces: Vec::new(),
                ended: None,
            };
            for (advisory, flaw_indexes) in self.advisories.iter().zip(&flaws_by_advisory) {
                if !advisory.may_affect(release) {
                    continue;
                }
                for &index in flaw_indexes {
                    fix.clears[index] = false;
                }
                if flaw_indexes.is_empty() && advisory.notice.is_none() {
                    fix.introduces.push(advisory.id().clone());
                }
            }
            fixes.push(fix);
        }
        fixes
    }

    /// Returns, for each advisory, the positions of the `flaws` that it shares an id with. An
    /// advisory that spares the version in use may describe the same flaw in a later version.
    fn flaws_by_advisory(&self, flaws: &[AdvisoryGroup]) -> Vec<Vec<usize>> {
        let mut flaw_by_id: HashMap<&String, usize> = HashMap::default();
        for (index, group) in flaws.iter().enumerate() {
            for id in group.iter().flat_map(|advisory| &advisory.ids) {
                flaw_by_id.insert(id, index);
            }
        }
        let flaws_of = |advisory: &PackageAdvisory| {
            let ids = advisory.ids.iter();
            ids.filter_map(|id| flaw_by_id.get(id).copied()).collect()
        };
        self.advisories.iter().map(flaws_of).collect()
    }
}

fn shortened_id(id: &str) -> String {
    id[..id.floor_char_boundary(MAX_ID_BYTES)].to_owned()
}
