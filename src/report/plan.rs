//! The fix plan: one step for each package, and one for each system, riskiest first.
//! docs/portfolio.md states the rules.

mod options;
mod system;
#[cfg(test)]
mod tests;
mod upgrades;

use std::{
    borrow::Cow,
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
    iter,
};

use hashlink::LinkedHashSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use self::upgrades::{Reach, UpgradeSet, VersionInUse};
use super::{Exposure, Report};
use crate::{
    matching::{Rank, Version},
    model::{
        Verdict,
        generated::{
            enums::OptionKind,
            records::{Step, Tally},
        },
    },
    text::words::distinct,
};

/// A step as a run stores it.
#[derive(Serialize, Deserialize)]
pub struct PlannedStep {
    /// The [`step_key`](super::Package::step_key) of the step's packages.
    pub key: String,
    /// The step's findings. The riskiest comes first.
    pub findings: Vec<FindingIdentity>,
    /// The step, without the decision and the status that have been recorded for it.
    pub step: Step,
    /// What the step does if the decision is to stay on the release line, where that is an option.
    on_line: Option<UpgradeEffect>,
    /// Only a plan that was just made has this, as only such a one is updated.
    #[serde(skip)]
    order: Option<StepOrder>,
}

/// What a finding is recognised by in a later run, where it may have gained an id.
#[derive(Clone, Serialize, Deserialize)]
pub struct FindingIdentity {
    /// The main id comes first.
    pub ids: Vec<String>,
    /// Whether it was known to be exploited.
    pub kev: bool,
}

/// What a set of upgrades achieves.
#[derive(Serialize, Deserialize)]
struct UpgradeEffect {
    /// The title of a step that makes these upgrades.
    title: String,
    removes: Tally,
    /// The share of the whole run's risk that goes away.
    percent: f64,
    /// The risk that goes away.
    risk: u64,
}

/// A step's place in the plan: by its riskiest finding, and then by the risk that it removes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct StepOrder {
    riskiest_finding: Rank,
    risk_removed: Reverse<u64>,
}

impl PlannedStep {
    /// Returns the step as it is once the option of this kind is chosen. Only staying on the
    /// release line changes its title and its upgrades.
    pub fn step_under(&self, decision: Option<OptionKind>) -> Step {
        let mut step = self.step.clone();
        if decision == Some(OptionKind::StayOnLine)
            && let Some(option) = self.step.option_of_kind(OptionKind::StayOnLine)
            && let Some(effect) = &self.on_line
        {
            step.title.clone_from(&effect.title);
            step.removes.clone_from(&effect.removes);
            step.risk_removed_percent = effect.percent;
            step.leaves = option.leaves;
            step.upgrades.clone_from(&option.upgrades);
        }
        step
    }
}

/// Makes the plan for a report whose services and packages are complete.
pub fn steps(report: &Report) -> Vec<PlannedStep> {
    ranked(
        unranked_steps(report, report.exposures()).collect(),
        report.risk(),
    )
}

/// Makes the steps of the packages at these positions anew, in a plan that [`steps`] has made.
pub fn update(report: &mut Report, packages: &[usize]) {
    let mut steps = std::mem::take(&mut report.steps);
    let keys: HashSet<Cow<str>> = packages
        .iter()
        .map(|position| report.packages[*position].step_key())
        .collect();
    let is_concerned = report
        .packages
        .iter()
        .map(|package| keys.contains(&package.step_key()))
        .collect_vec();
    steps.retain(|planned| !keys.contains(planned.key.as_str()));
    steps.extend(unranked_steps(
        report,
        report
            .exposures()
            .filter(|exposure| is_concerned[exposure.used.package]),
    ));
    report.steps = ranked(steps, report.risk());
}

fn unranked_steps<'a>(
    report: &'a Report,
    exposures: impl Iterator<Item = Exposure<'a>>,
) -> impl Iterator<Item = PlannedStep> {
    versions_by_package(exposures).map(|versions| plan_package(report, &versions))
}

/// Puts the steps in order, and gives each its rank and its share of the whole run's risk.
fn ranked(mut steps: Vec<PlannedStep>, total_risk: u64) -> Vec<PlannedStep> {
    let percent = |risk: u64| (risk as f64 * 1000.0 / total_risk.max(1) as f64).round() / 10.0;
    steps.sort_by(|one, other| (one.order, &one.key).cmp(&(other.order, &other.key)));
    for (rank, planned) in (1..).zip(&mut steps) {
        planned.step.rank = rank;
        planned.step.risk_removed_percent =
            percent(planned.order.map_or(0, |order| order.risk_removed.0));
        if let Some(effect) = &mut planned.on_line {
            effect.percent = percent(effect.risk);
        }
    }
    steps
}

/// Returns whether the plan has to deal with this exposure.
/// A notice without a fix, such as "unmaintained", is listed but asks for nothing.
fn needs_step(exposure: &Exposure) -> bool {
    let has_fix = exposure.flaw.finding.fixed_in.is_some();
    exposure.counts() || (has_fix && !exposure.is_suppressed())
}

/// Returns, for each package that needs a step, its versions in use, the lowest first. For a system,
/// they are those of all its packages.
fn versions_by_package<'a>(
    exposures: impl Iterator<Item = Exposure<'a>>,
) -> impl Iterator<Item = Vec<VersionInUse<'a>>> {
    let mut packages: BTreeMap<Cow<str>, BTreeMap<usize, VersionInUse>> = BTreeMap::new();
    for exposure in exposures.filter(needs_step) {
        let versions = packages.entry(exposure.package.step_key()).or_default();
        let version = versions
            .entry(exposure.used.package)
            .or_insert_with(|| VersionInUse {
                package: exposure.package,
                exposures: Vec::new(),
            });
        version.exposures.push(exposure);
    }
    packages.into_values().map(|versions| {
        let mut versions: Vec<VersionInUse> = versions.into_values().collect();
        versions.sort_by_cached_key(|version| version.package.version.as_deref().map(Version::new));
        versions
    })
}

/// Makes the step for one package. It has no rank and no share of the risk yet. `versions` is not empty.
fn plan_package(report: &Report, versions: &[VersionInUse]) -> PlannedStep {
    let mut exposures: Vec<Exposure> = versions
        .iter()
        .flat_map(|version| version.exposures.iter().copied())
        .collect();
    exposures.sort_by_key(|exposure| exposure.flaw.rank);
    let package = exposures[0].package;
    let riskiest = exposures[0].flaw;
    let finding_count = exposures.iter().copied().filter(Exposure::counts).count() as u64;
    let findings = identities(&exposures);
    // A name that is repeated takes the place of its last occurrence.
    let services: LinkedHashSet<&String> = exposures
        .iter()
        .map(|exposure| &exposure.service.name)
        .collect();
    let direct_dependencies = exposures
        .iter()
        .flat_map(|exposure| exposure.used.all_via());

    let fullest = UpgradeSet::choose(versions, Reach::AnyVersion);
    let on_line = UpgradeSet::choose(versions, Reach::ReleaseLine);
    let effect = fullest.effect(&package.name);
    let options = options::offer(&fullest, &on_line, finding_count);
    let title = if fullest.upgrades_anything() {
        effect.title
    } else {
        title_without_upgrade(&package.name, &exposures)
    };

    let mut step = Step {
        title,
        package: package.name.clone(),
        ecosystem: riskiest.finding.ecosystem.clone(),
        priority: riskiest.finding.priority,
        kev: riskiest.finding.kev,
        reasons: riskiest.reasons.clone(),
        finding_ids: findings
            .iter()
            .map(|finding| finding.ids[0].clone())
            .collect(),
        leaves: finding_count - effect.removes.findings,
        removes: effect.removes,
        service_count: services.len() as u64,
        services: services.into_iter().cloned().collect(),
        upgrades: fullest.upgrades(),
        held_by: report.package_names(direct_dependencies),
        needs_decision: !options.is_empty(),
        options,
        open: true,
        ..Step::default()
    };
    if let Some(system) = package.system() {
        system::describe(&mut step, &system, &exposures, report);
    }
    let can_stay_on_line = step.option_of_kind(OptionKind::StayOnLine).is_some();
    PlannedStep {
        key: package.step_key().into_owned(),
        findings,
        step,
        on_line: can_stay_on_line.then(|| on_line.effect(&package.name)),
        order: Some(StepOrder {
            riskiest_finding: riskiest.rank,
            risk_removed: Reverse(effect.risk),
        }),
    }
}

/// Returns each finding among the exposures once, in their order.
fn identities(exposures: &[Exposure]) -> Vec<FindingIdentity> {
    exposures
        .iter()
        .map(|exposure| &exposure.flaw.finding)
        .unique_by(|finding| &finding.id)
        .map(|finding| FindingIdentity {
            ids: distinct(iter::once(&finding.id).chain(&finding.ids).cloned()),
            kev: finding.kev,
        })
        .collect()
}

/// Returns the title of a step for a package that no known version improves.
fn title_without_upgrade(package: &str, exposures: &[Exposure]) -> String {
    let is_undecided = exposures
        .iter()
        .all(|exposure| exposure.flaw.finding.verdict == Verdict::Unknown);
    if is_undecided {
        format!("Review {package}: the data cannot tell whether it is affected")
    } else {
        format!("Replace {package}, or accept it: no version fixes it")
    }
}
