//! How a profile's findings stand at one moment: whose they are, how old, when they are due, and whether their risk is
//! accepted. A run never changes, but this does.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap, HashSet},
};

use itertools::Itertools;
use nvd_mcp_arguments::{DAY_MS, Moment};

use super::{Acceptances, AcceptedFinding, Exposure, Report, Schedule, Service};
use crate::model::generated::records::{
    AcceptedRisk, Deadlines, Finding, OwnerTotals, ProfileService, Step,
};

const SOON_DAYS: i64 = 7;

pub struct Standing {
    pub at: Moment,
    pub schedule: Schedule,
    /// The profile's services, by their names.
    pub services: HashMap<String, ProfileService>,
    pub acceptances: Acceptances,
}

/// The services that an answer is limited to. The default is all of them.
#[derive(Default)]
pub struct ServiceChoice(pub Option<HashSet<String>>);

impl ServiceChoice {
    pub fn has(&self, service: &str) -> bool {
        self.0.as_ref().is_none_or(|names| names.contains(service))
    }

    pub fn has_any(&self, services: &[String]) -> bool {
        services.iter().any(|service| self.has(service))
    }

    pub fn services_in<'a>(&self, report: &'a Report) -> impl Iterator<Item = &'a Service> {
        report
            .services
            .iter()
            .filter(|service| self.has(&service.name))
    }

    pub fn exposures_in<'a>(&self, report: &'a Report) -> impl Iterator<Item = Exposure<'a>> {
        self.services_in(report)
            .flat_map(|service| report.exposures_of(service))
    }
}

impl Standing {
    pub fn owner_of(&self, service: &str) -> Option<&String> {
        self.services.get(service)?.owner.as_ref()
    }

    /// Returns the owners of these services in the order of their names, or `None` if there are none.
    pub fn owners_of<'a>(
        &self,
        services: impl IntoIterator<Item = &'a String>,
    ) -> Option<Vec<String>> {
        let owners = services
            .into_iter()
            .filter_map(|service| self.owner_of(service));
        Some(owners.unique().sorted().cloned().collect_vec()).filter(|owners| !owners.is_empty())
    }

    pub fn is_stale(&self, service: &str) -> bool {
        self.services
            .get(service)
            .is_some_and(|service| service.stale == Some(true))
    }

    /// Returns the names of the services that have not been pushed for long, in order.
    pub fn stale_services(&self) -> Vec<String> {
        self.services
            .keys()
            .filter(|name| self.is_stale(name))
            .cloned()
            .sorted()
            .collect()
    }

    /// Returns the acceptance of the exposure's risk, if that holds.
    pub fn acceptance_of(&self, exposure: &Exposure) -> Option<&AcceptedFinding> {
        self.acceptances
            .of(exposure)
            .filter(|accepted| accepted.until() > self.at)
    }

    /// Returns the last moment at which a fix of the exposure is in time, whether or not its risk is accepted.
    pub fn due(&self, exposure: &Exposure) -> Option<Moment> {
        let first_seen = exposure.first_seen().filter(|_| exposure.counts())?;
        self.schedule.due(&exposure.flaw.finding, first_seen)
    }

    /// Does what [`Self::due`] does, but gives `None` while the risk is accepted.
    fn binding_due(&self, exposure: &Exposure) -> Option<Moment> {
        self.due(exposure)
            .filter(|_| self.acceptance_of(exposure).is_none())
    }

    pub fn is_overdue(&self, exposure: &Exposure) -> bool {
        self.binding_due(exposure).is_some_and(|due| due < self.at)
    }

    pub fn count_overdue<'a>(&self, exposures: impl Iterator<Item = Exposure<'a>>) -> u64 {
        exposures
            .filter(|exposure| self.is_overdue(exposure))
            .count() as u64
    }

    fn age_days(&self, first_seen: Moment) -> u64 {
        (self.at.since(first_seen) / DAY_MS).max(0) as u64
    }

    /// Adds to a finding how it stands. `group` has its exposure in each of one or more services.
    pub(super) fn describe_finding(&self, finding: &mut Finding, group: &[Exposure]) {
        finding.owners = self.owners_of(group.iter().map(|exposure| &exposure.service.name));
        let first_seen = group.iter().filter_map(Exposure::first_seen).min();
        finding.first_seen = first_seen.map(|moment| moment.to_string());
        finding.age_days = first_seen.map(|moment| self.age_days(moment));

        let binding = group
            .iter()
            .filter_map(|exposure| self.binding_due(exposure))
            .min();
        let due = binding.or_else(|| group.iter().filter_map(|exposure| self.due(exposure)).min());
        finding.due = due.map(Moment::day);
        finding.overdue = due.map(|_| binding.is_some_and(|due| due < self.at));

        let acceptances: Option<Vec<_>> = group
            .iter()
            .map(|exposure| self.acceptance_of(exposure))
            .collect();
        let first_to_end = acceptances
            .into_iter()
            .flatten()
            .min_by_key(|accepted| accepted.until());
        finding.accepted = first_to_end.map(|accepted| accepted.terms().clone());
    }

    /// Adds to each of the report's `steps` its owners, and how its findings in the chosen services stand.
    pub fn describe_steps(&self, report: &Report, steps: &mut [Step], choice: &ServiceChoice) {
        let ranks = report.step_ranks();
        let mut dues_by_rank: HashMap<u64, Vec<Moment>> = HashMap::new();
        for exposure in choice.exposures_in(report) {
            if let Some(due) = self.binding_due(&exposure)
                && let Some(rank) = ranks.get(&*exposure.package.step_key())
            {
                dues_by_rank.entry(*rank).or_default().push(due);
            }
        }
        for step in steps {
            step.owners = self.owners_of(&step.services);
            if let Some(dues) = dues_by_rank.get(&step.rank) {
                step.due = dues.iter().min().map(|due| due.day());
                step.overdue = Some(dues.iter().filter(|due| **due < self.at).count() as u64);
            }
        }
    }

    /// Counts what is overdue, due soon and accepted. Returns `None` for a run whose findings have no dates.
    pub fn deadlines(&self, report: &Report, choice: &ServiceChoice) -> Option<Deadlines> {
        let mut deadlines = Deadlines::default();
        let mut overdue_steps: HashSet<Cow<str>> = HashSet::new();
        for exposure in choice.exposures_in(report).filter(Exposure::counts) {
            let age_days = self.age_days(exposure.first_seen()?);
            deadlines.oldest_age_days = deadlines.oldest_age_days.max(Some(age_days));
            match self.binding_due(&exposure) {
                None => deadlines.accepted += 1,
                Some(due) if due < self.at => {
                    deadlines.overdue += 1;
                    overdue_steps.insert(exposure.package.step_key());
                }
                Some(due) => {
                    deadlines.due_soon += u64::from(due.since(self.at) / DAY_MS <= SOON_DAYS)
                }
            }
        }
        deadlines.overdue_steps = overdue_steps.len() as u64;
        Some(deadlines)
    }

    /// Returns the totals of each owner of the chosen services, the most overdue first. The list is empty if no service
    /// has an owner.
    pub fn totals_by_owner(&self, report: &Report, choice: &ServiceChoice) -> Vec<OwnerTotals> {
        let mut by_owner: BTreeMap<Option<String>, OwnerTotals> = BTreeMap::new();
        for service in choice.services_in(report) {
            let owner = self.owner_of(&service.name);
            let totals = by_owner
                .entry(owner.map(|owner| owner.to_lowercase()))
                .or_default();
            totals.owner = owner.cloned();
            totals.service_count += 1;
            totals.findings += report
                .exposures_of(service)
                .filter(Exposure::counts)
                .count() as u64;
            totals.overdue += self.count_overdue(report.exposures_of(service));
        }
        if by_owner.keys().all(Option::is_none) {
            return Vec::new();
        }
        by_owner
            .into_values()
            .sorted_by(|one, other| {
                (other.overdue, other.findings).cmp(&(one.overdue, one.findings))
            })
            .collect()
    }

    /// Returns the findings for which every chosen service that has them has an acceptance, which may have ended.
    pub fn accepted_risks(&self, report: &Report, choice: &ServiceChoice) -> Vec<AcceptedRisk> {
        let exposures = choice.exposures_in(report).filter(Exposure::counts);
        let groups = exposures
            .into_group_map_by(|exposure| (&exposure.package.key, &exposure.flaw.finding.id));
        let mut risks = Vec::new();
        for (_, group) in groups.into_iter().sorted_by_key(|(key, _)| *key) {
            let acceptances: Option<Vec<_>> = group
                .iter()
                .map(|exposure| self.acceptances.of(exposure))
                .collect();
            if let Some(accepted) = acceptances
                .into_iter()
                .flatten()
                .min_by_key(|accepted| accepted.until())
            {
                let finding = &group[0].flaw.finding;
                risks.push(AcceptedRisk {
                    id: finding.id.clone(),
                    package: finding.package.clone(),
                    ecosystem: finding.ecosystem.clone(),
                    kev: accepted.kev,
                    expired: accepted.until() <= self.at,
                    accepted: accepted.terms().clone(),
                });
            }
        }
        risks
    }
}
