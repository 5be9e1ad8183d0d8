//! Which flaws a distribution's advisories give one installed source package. docs/systems.md states
//! the rules.

pub mod kernel;
pub mod sources;
#[cfg(test)]
mod tests;
mod variants;

use std::collections::{BTreeMap, BTreeSet};

use nvd_mcp_arguments::Moment;
pub use variants::is_third_party_version;
use variants::{Fit, fit_of_fix, is_of_same_extension};

use super::{AdvisoryRanges, Release};
use crate::{
    model::{Advisory, System, Verdict, advisory::Affected},
    text::words::excerpt,
};

const SUMMARY_CHARACTERS: usize = 140;
const MAX_WORD_CHARACTERS: usize = 100;
/// With these words a distribution says that a flaw does no real harm in its builds.
const HARMLESS_RATINGS: [&str; 2] = ["unimportant", "negligible"];

/// A name under which advisories may list the package, with the version that is installed of it.
pub struct Build {
    pub name: String,
    pub version: Release,
    /// The `name:stream` of its rpm module, if that is known.
    pub module: Option<String>,
    /// Whether its version is the source package's. Some binary packages have numbers of their own.
    pub has_source_version: bool,
}

/// One CVE that may affect the package, or one advisory that names no CVE.
pub struct DistributionFlaw {
    pub id: String,
    /// The ids of the advisories that match, each with whether it is about this flaw alone.
    pub advisories: BTreeMap<String, bool>,
    /// The names of the builds that match.
    pub builds: BTreeSet<String>,
    pub verdict: Verdict,
    pub range: Option<String>,
    pub fix: Option<DistributionFix>,
    /// The distribution's own words for how much it matters, without repeats.
    ratings: Vec<String>,
    /// The highest CVSS score of its advisories.
    pub score: Option<f64>,
    pub published: Option<Moment>,
    pub summary: String,
    is_bug_fix: bool,
}

/// The version in which a distribution has fixed a flaw.
#[derive(Clone)]
pub struct DistributionFix {
    pub version: Release,
    pub needs_subscription: bool,
    has_source_version: bool,
}

/// Goes through the advisories of a package one by one, as a kernel has too many to hold at once.
pub struct FlawCollector<'a> {
    system: &'a System,
    flaws: BTreeMap<String, DistributionFlaw>,
    /// The flaws whose fix the package has from a subscription, whatever the free updates have.
    fixed_by_subscription: BTreeSet<String>,
    /// The ids of the advisories that name the package in this release, for any version.
    advisories_read: BTreeSet<String>,
}

/// What one entry of an advisory says about one build.
struct Reading<'e, 'a> {
    entry: &'e Affected<'a>,
    ranges: AdvisoryRanges,
    verdict: Verdict,
    needs_subscription: bool,
}

impl DistributionFix {
    /// Returns the one of two fixes to tell the user: a free one, in the source's numbers, and the
    /// later, since a second bulletin completes the first.
    pub fn preferred(self, other: Self) -> Self {
        let kind = |fix: &Self| (!fix.needs_subscription, fix.has_source_version);
        let order = kind(&self).cmp(&kind(&other));
        if order
            .then_with(|| self.version.compare(&other.version))
            .is_ge()
        {
            self
        } else {
            other
        }
    }
}

impl DistributionFlaw {
    /// Returns the distribution's rating. One that calls the flaw harmless counts only if all do.
    pub fn rating(&self) -> Option<&str> {
        let mut ratings = self.ratings.iter().map(String::as_str);
        let harmful = ratings.find(|rating| !HARMLESS_RATINGS.contains(rating));
        harmful.or(self.ratings.first().map(String::as_str))
    }

    /// Returns the reason, if there is one, why the flaw is only informational.
    pub fn notice(&self) -> Option<&str> {
        let harmless = self
            .rating()
            .filter(|rating| HARMLESS_RATINGS.contains(rating));
        harmless.or(self.is_bug_fix.then_some("bug fix"))
    }
}

impl<'a> FlawCollector<'a> {
    pub fn new(system: &'a System) -> Self {
        Self {
            system,
            flaws: BTreeMap::new(),
            fixed_by_subscription: BTreeSet::new(),
            advisories_read: BTreeSet::new(),
        }
    }

    /// Counts the advisories that name the package in this release, whatever versions they are about.
    pub fn advisory_count(&self) -> usize {
        self.advisories_read.len()
    }

    /// Notes what an advisory says about one of the package's builds.
    pub fn read(&mut self, advisory: &Advisory, build: &Build) {
        if advisory.is_withdrawn() || advisory.is_live_patch() {
            return;
        }
        let readings = self.readings(advisory, build);
        if !readings.is_empty() {
            self.advisories_read.insert(advisory.id.to_owned());
        }
        let has_fix = |reading: &Reading| reading.ranges.fixes().next().is_some();
        let has_free_fix = readings
            .iter()
            .any(|reading| !reading.needs_subscription && has_fix(reading));
        for reading in &readings {
            let is_subscribed = reading.needs_subscription
                && (reading.ranges.fixes()).any(|fix| is_of_same_extension(fix, &build.version));
            if reading.verdict == Verdict::NotAffected {
                if is_subscribed {
                    let flaws = advisory.flaws_of(reading.entry).into_iter();
                    self.fixed_by_subscription
                        .extend(flaws.map(|flaw| flaw.id.to_owned()));
                }
            } else if !reading.needs_subscription || is_subscribed || !has_free_fix {
                self.add(advisory, reading, build);
            }
        }
    }

    /// Judges the build by each entry that is about it.
    fn readings<'e, 'j>(&self, advisory: &'e Advisory<'j>, build: &Build) -> Vec<Reading<'e, 'j>> {
        let mut readings = Vec::new();
        for (entry, needs_subscription) in entries_about(advisory, self.system, &build.name) {
            let ranges = AdvisoryRanges::new(self.system.ecosystem(), &[entry]);
            let fits = ranges.fixes().map(|fix| fit_of_fix(fix, advisory, build));
            let verdict = match fits.max().unwrap_or(Fit::Same) {
                Fit::Other => continue,
                Fit::Unclear => ranges.verdict(&build.version).min(Verdict::Unknown),
                Fit::Same => ranges.verdict(&build.version),
            };
            readings.push(Reading {
                entry,
                ranges,
                verdict,
                needs_subscription,
            });
        }
        readings
    }

    /// Records each flaw of an entry that may affect the build.
    fn add(&mut self, advisory: &Advisory, reading: &Reading, build: &Build) {
        let later_fixes =
            (reading.ranges.fixes()).filter(|fix| fix.compare(&build.version).is_gt());
        let fix = later_fixes.min_by(|left, right| left.compare(right));
        let fix = fix.map(|version| DistributionFix {
            version: version.clone(),
            needs_subscription: reading.needs_subscription,
            has_source_version: build.has_source_version,
        });
        let score = advisory.score(&[reading.entry]);
        let summary = excerpt(advisory.description(), SUMMARY_CHARACTERS);
        let range = reading.ranges.describe_interval_of(&build.version);
        let is_about_one_flaw = advisory.cves_of_bulletin().nth(1).is_none();

        for listed in advisory.flaws_of(reading.entry) {
            let id = excerpt(listed.id, MAX_WORD_CHARACTERS);
            let flaw = self
                .flaws
                .entry(id.clone())
                .or_insert_with(|| DistributionFlaw {
                    id,
                    advisories: BTreeMap::new(),
                    builds: BTreeSet::new(),
                    verdict: reading.verdict,
                    range: range.clone(),
                    fix: None,
                    ratings: Vec::new(),
                    score: None,
                    published: None,
                    summary: summary.clone(),
                    is_bug_fix: advisory.is_bug_fix(),
                });
            // A bulletin says only that it is an update, and the CVE's own record what the flaw is.
            if advisory.id.ends_with(listed.id) && !summary.is_empty() || flaw.summary.is_empty() {
                flaw.summary.clone_from(&summary);
            }
            let advisory_id = excerpt(&advisory.id, MAX_WORD_CHARACTERS);
            flaw.advisories.insert(advisory_id, is_about_one_flaw);
            flaw.builds.insert(build.name.clone());
            flaw.verdict = flaw.verdict.max(reading.verdict);
            let fixes = flaw.fix.take().into_iter().chain(fix.clone());
            flaw.fix = fixes.reduce(DistributionFix::preferred);
            let is_this_fix = |chosen: &DistributionFix| {
                (fix.as_ref()).is_some_and(|own| own.version.text == chosen.version.text)
            };
            if flaw.fix.as_ref().is_some_and(is_this_fix) {
                flaw.range.clone_from(&range);
            }
            let rating = listed
                .rating
                .map(|word| excerpt(word, MAX_WORD_CHARACTERS).to_lowercase());
            flaw.ratings
                .extend(rating.filter(|word| !flaw.ratings.contains(word)));
            flaw.score = flaw.score.into_iter().chain(score).reduce(f64::max);
            flaw.published = flaw.published.max(advisory.published());
        }
    }

    /// Returns the flaws in the order of their ids.
    pub fn into_flaws(self) -> Vec<DistributionFlaw> {
        let flaws = self.flaws.into_values();
        flaws
            .filter(|flaw| !self.fixed_by_subscription.contains(&flaw.id))
            .collect()
    }
}

/// Returns the entries about a package in a system, each with whether its updates need a subscription.
pub fn entries_about<'e, 'a>(
    advisory: &'e Advisory<'a>,
    system: &System,
    name: &str,
) -> Vec<(&'e Affected<'a>, bool)> {
    let about_package = |entry: &'e Affected<'a>| {
        let (ecosystem, _) = entry
            .package_as_written()
            .filter(|(_, named)| named.eq_ignore_ascii_case(name))?;
        Some((entry, system.stream_named(ecosystem)?.needs_subscription))
    };
    advisory.affected.iter().filter_map(about_package).collect()
}
