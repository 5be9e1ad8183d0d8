//! Turns exposures into the findings that answers and files list.

use std::{
    collections::{BTreeMap, HashMap},
    slice,
};

use super::{Exposure, Report, Standing};
use crate::{matching::Rank, model::generated::records::Finding};

/// A finding's place in a list. Each field only breaks the ties of those above it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FindingOrder<'a> {
    rank: Rank,
    package: &'a str,
    version: Option<&'a str>,
    id: &'a str,
}

impl<'a> FindingOrder<'a> {
    fn of(exposure: &Exposure<'a>) -> Self {
        Self {
            rank: exposure.flaw.rank,
            package: &exposure.package.name,
            version: exposure.package.version.as_deref(),
            id: &exposure.flaw.finding.id,
        }
    }
}

impl Report {
    /// Returns the rank of each step of the plan, by its key.
    pub fn step_ranks(&self) -> HashMap<&str, u64> {
        self.steps
            .iter()
            .map(|planned| (planned.key.as_str(), planned.step.rank))
            .collect()
    }

    /// Returns one finding for each flaw among `exposures`, with all the services that have it.
    /// The riskiest comes first, and the suppressed ones come last.
    pub fn findings<'a>(
        &'a self,
        exposures: impl IntoIterator<Item = Exposure<'a>>,
        standing: Option<&Standing>,
    ) -> Vec<Finding> {
        let mut groups: BTreeMap<_, Vec<Exposure>> = BTreeMap::new();
        for exposure in exposures {
            // The position keeps apart two packages of one name, as from two ecosystems.
            let key = (
                exposure.is_suppressed(),
                FindingOrder::of(&exposure),
                exposure.used.package,
            );
            groups.entry(key).or_default().push(exposure);
        }
        let step_ranks = self.step_ranks();
        groups
            .values()
            .map(|group| self.finding(group, &step_ranks, standing))
            .collect()
    }

    /// Returns one finding for each flaw in each service. The riskiest comes first.
    pub fn findings_by_service(&self, standing: Option<&Standing>) -> Vec<Finding> {
        let mut exposures: Vec<Exposure> = self.exposures().collect();
        exposures.sort_by_key(FindingOrder::of);
        let step_ranks = self.step_ranks();
        exposures
            .iter()
            .map(|exposure| self.finding(slice::from_ref(exposure), &step_ranks, standing))
            .collect()
    }

    /// Describes one flaw. `group` has its exposure in each of one or more services.
    fn finding(
        &self,
        group: &[Exposure],
        step_ranks: &HashMap<&str, u64>,
        standing: Option<&Standing>,
    ) -> Finding {
        let first = group[0];
        let mut finding = Finding {
            services: group
                .iter()
                .map(|exposure| exposure.service.name.clone())
                .collect(),
            service_count: group.len() as u64,
            suppressed: first.suppression.cloned(),
            dev: group
                .iter()
                .all(|exposure| exposure.used.is_for_development)
                .then_some(true),
            in_baseline: self
                .review
                .baseline
                .is_some()
                .then(|| group.iter().all(Exposure::is_in_baseline)),
            ..first.flaw.finding.clone()
        };
        if !first.is_suppressed() {
            finding.step = step_ranks.get(&*first.package.step_key()).copied();
        }
        if let Some(standing) = standing {
            standing.describe_finding(&mut finding, group);
        }
        // Files and dependency paths differ between services, so only a single one's are given.
        if let [Exposure { service, used, .. }] = group {
            let path_of = |input: usize| service.inputs[input].path.clone();
            finding.file = Some(path_of(used.input));
            finding.direct = used.direct;
            finding.layer.clone_from(&used.layer);
            if !used.installed_at.is_empty() {
                finding.installed_at = Some(used.installed_at.clone());
            }
            if !used.also_in.is_empty() {
                let paths = used.also_in.iter().map(|listing| path_of(listing.input));
                finding.other_files = Some(paths.collect());
            }
            if !used.via.is_empty() {
                finding.via = Some(self.package_names(&used.via));
            }
        }
        finding
    }
}
