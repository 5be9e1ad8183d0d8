//! Follows a service's findings from run to run: when each was first seen, what is news about it, and when it was fixed.
//! Only `store` does I/O.

mod store;
#[cfg(test)]
mod tests;

use foldhash::{HashMap, HashSet};
use hashlink::LinkedHashMap;
use nvd_mcp_arguments::Moment;
use serde::{Deserialize, Serialize};
pub(super) use store::SightingChanges;

use crate::{
    model::{Gap, Priority},
    report::{Exposure, Package, Report, Service, Standing},
};

/// One flaw of one package in one service, in whichever versions. It is stored as JSON, so a new field needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Sighting {
    /// The key of the package.
    package: String,
    ids: Vec<String>,
    /// The version and the file in which it was last seen.
    version: Option<String>,
    file: String,
    is_of_system: bool,
    first_seen: Moment,
    due: Option<Moment>,
    /// This and the next two never go back, so that data which comes and goes is news only once.
    highest_priority: Priority,
    was_in_kev: bool,
    had_fix: bool,
    is_suppressed: bool,
    is_overdue: bool,
    /// The end of the acceptance that was made for it, once that has passed.
    acceptance_ended: Option<Moment>,
}

/// What a team would want to hear about a finding. The more pressing comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum News {
    EnteredKev,
    New,
    AcceptanceEnded,
    Overdue,
    /// Its priority is higher than it has ever been, and this is the highest so far.
    RaisedFrom(Priority),
    FixAvailable,
}

/// A finding that an upgrade or a removal has ended.
#[derive(Debug, PartialEq)]
pub(super) struct Fix {
    priority: Priority,
    first_seen: Moment,
    was_in_time: bool,
}

/// What one run makes of a service's sightings.
#[derive(Default)]
pub(super) struct Comparison<'a> {
    sightings: Vec<Sighting>,
    news: Vec<(News, Exposure<'a>)>,
    fixes: Vec<Fix>,
}

/// The positions of a service's earlier sightings, by the package's key and each of the finding's ids.
struct EarlierSightings<'a>(HashMap<(&'a str, &'a str), usize>);

impl<'a> EarlierSightings<'a> {
    fn new(sightings: &'a [Sighting]) -> Self {
        let mut positions = HashMap::default();
        for (position, sighting) in sightings.iter().enumerate() {
            positions.extend(
                sighting
                    .ids
                    .iter()
                    .map(|id| ((sighting.package.as_str(), id.as_str()), position)),
            );
        }
        Self(positions)
    }

    /// Returns the positions of the sightings that share an id with a flaw. Two advisories may have become one.
    fn matching<'s>(
        &'s self,
        package: &'s Package,
        ids: &'s [String],
    ) -> impl Iterator<Item = usize> {
        ids.iter()
            .filter_map(|id| self.0.get(&(package.key.as_str(), id.as_str())).copied())
    }
}

/// Gives each finding in these uses of a service the time of its earliest sighting, or else `now`.
pub(super) fn date_findings(
    service: &mut Service,
    uses: &[usize],
    packages: &[Package],
    earlier: &[Sighting],
    now: Moment,
) {
    let index = EarlierSightings::new(earlier);
    for &position in uses {
        let used = &mut service.uses[position];
        let package = &packages[used.package];
        let dates = package.flaws.iter().map(|flaw| {
            let sighted = index
                .matching(package, &flaw.finding.ids)
                .map(|position| earlier[position].first_seen);
            (!flaw.is_informational()).then(|| sighted.min().unwrap_or(now))
        });
        used.first_seen = dates.collect();
    }
}

/// Compares these uses of a service, whose findings have their dates, with the earlier sightings of their packages.
pub(super) fn compare<'a>(
    report: &'a Report,
    service: &'a Service,
    uses: &[usize],
    earlier: &[Sighting],
    standing: &Standing,
) -> Comparison<'a> {
    let mut groups: LinkedHashMap<(&str, &str), Vec<Exposure>> = LinkedHashMap::new();
    let exposures = uses
        .iter()
        .flat_map(|position| report.exposures_in(service, &service.uses[*position]));
    for exposure in exposures.filter(|exposure| !exposure.flaw.is_informational()) {
        let key = (
            exposure.package.key.as_str(),
            exposure.flaw.finding.id.as_str(),
        );
        groups.entry(key).or_insert_with(Vec::new).push(exposure);
    }
    let index = EarlierSightings::new(earlier);
    let mut seen_again = HashSet::default();
    let mut comparison = Comparison::default();
    for group in groups.values() {
        let exposure = *group
            .iter()
            .find(|exposure| exposure.counts())
            .unwrap_or(&group[0]);
        let matching: Vec<usize> = index
            .matching(exposure.package, &exposure.flaw.finding.ids)
            .collect();
        let before = matching
            .iter()
            .map(|position| &earlier[*position])
            .min_by_key(|sighting| sighting.first_seen);
        seen_again.extend(matching);

        let sighting = Sighting::of(exposure, group, before, standing);
        comparison.news.extend(
            sighting
                .news_since(before)
                .into_iter()
                .map(|news| (news, exposure)),
        );
        comparison.sightings.push(sighting);
    }

    let absent = earlier
        .iter()
        .enumerate()
        .filter(|(position, _)| !seen_again.contains(position));
    let mut contents = None;
    for (_, sighting) in absent {
        let contents = contents.get_or_insert_with(|| ServiceContents::of(report, service));
        if contents.may_hide(sighting) {
            comparison.sightings.push(sighting.clone());
        } else if !sighting.is_suppressed && !contents.has_version_of(sighting) {
            // With the same version still there, only the advisory would have changed.
            comparison.fixes.push(Fix {
                priority: sighting.highest_priority,
                first_seen: sighting.first_seen,
                was_in_time: sighting.due.is_none_or(|due| standing.at <= due),
            });
        }
    }
    comparison
}

impl Sighting {
    /// `group` has the flaw in each version of the package, and `exposure` is the one that stands for them.
    fn of(
        exposure: Exposure,
        group: &[Exposure],
        before: Option<&Self>,
        standing: &Standing,
    ) -> Self {
        let finding = &exposure.flaw.finding;
        let acceptance_end = standing
            .acceptances
            .of(&exposure)
            .map(|accepted| accepted.until());
        Self {
            package: exposure.package.key.clone(),
            ids: finding.ids.clone(),
            version: exposure.package.version.clone(),
            file: exposure.service.inputs[exposure.used.input].path.clone(),
            is_of_system: !exposure.package.binaries.is_empty(),
            first_seen: exposure.first_seen().unwrap_or(standing.at),
            due: standing.due(&exposure),
            highest_priority: before.map_or(finding.priority, |before| {
                before.highest_priority.min(finding.priority)
            }),
            was_in_kev: finding.kev || before.is_some_and(|before| before.was_in_kev),
            had_fix: group
                .iter()
                .any(|exposure| exposure.flaw.finding.fixed_in.is_some())
                || before.is_some_and(|before| before.had_fix),
            is_suppressed: exposure.is_suppressed(),
            is_overdue: standing.is_overdue(&exposure),
            acceptance_ended: acceptance_end.filter(|end| *end <= standing.at),
        }
    }

    fn news_since(&self, before: Option<&Self>) -> Vec<News> {
        if self.is_suppressed {
            return Vec::new();
        }
        let Some(before) = before.filter(|before| !before.is_suppressed) else {
            return vec![News::New];
        };
        let mut news = Vec::new();
        if self.was_in_kev && !before.was_in_kev {
            news.push(News::EnteredKev);
        } else if self.highest_priority < before.highest_priority {
            news.push(News::RaisedFrom(before.highest_priority));
        }
        if self.acceptance_ended > before.acceptance_ended {
            news.push(News::AcceptanceEnded);
        } else if self.is_overdue && !before.is_overdue {
            news.push(News::Overdue);
        }
        if self.had_fix && !before.had_fix {
            news.push(News::FixAvailable);
        }
        news
    }
}

/// What a service has, for telling why a finding is no longer there.
struct ServiceContents<'a> {
    service: &'a Service,
    /// The versions in use, by the package's key.
    versions: HashMap<&'a str, Vec<&'a Package>>,
    has_system: bool,
    has_unread_file: bool,
}

impl<'a> ServiceContents<'a> {
    fn of(report: &'a Report, service: &'a Service) -> Self {
        let mut contents = Self {
            service,
            versions: HashMap::default(),
            has_system: false,
            has_unread_file: false,
        };
        for package in report.packages_of(service) {
            contents
                .versions
                .entry(&package.key)
                .or_default()
                .push(package);
            contents.has_system |= !package.binaries.is_empty();
            contents.has_unread_file |= package.gap() == Some(Gap::UnsupportedFile);
        }
        contents
    }

    fn versions_of(&self, sighting: &Sighting) -> impl Iterator<Item = &&'a Package> {
        self.versions
            .get(sighting.package.as_str())
            .into_iter()
            .flatten()
    }

    fn has_version_of(&self, sighting: &Sighting) -> bool {
        self.versions_of(sighting)
            .any(|package| package.version == sighting.version)
    }

    /// Whether the finding may still be there, unseen. It then keeps its date, and is not fixed.
    fn may_hide(&self, sighting: &Sighting) -> bool {
        let has_lost_file = || {
            self.service
                .inputs
                .iter()
                .all(|input| input.path != sighting.file)
        };
        self.service.has_failed()
            || self
                .versions_of(sighting)
                .any(|package| package.may_lack_listed_flaws())
            || (sighting.is_of_system && !self.has_system)
            || (self.has_unread_file && has_lost_file())
    }
}
