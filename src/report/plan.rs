//! The fix plan: one step for each package, riskiest first. docs/portfolio.md states the rules.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use hashlink::LinkedHashSet;
use serde::{Deserialize, Serialize};

use super::{Exposure, Package, Report, contents::Target};
use crate::{
    matching::{Rank, Version},
    model::{
        Verdict,
        generated::records::{Step, StepOption, Tally, Upgrade},
    },
    text::words::{distinct, some},
};

pub const ACCEPT: &str = "accept";
const STAY_ON_LINE: &str = "stay_on_line";

#[derive(Serialize, Deserialize)]
pub struct Planned {
    /// Its package's.
    pub key: String,
    pub findings: Vec<Identity>,
    /// Without what has been recorded for it.
    pub step: Step,
    /// What differs if the decision is to stay on the release line.
    pub on_line: Option<Gain>,
}

#[derive(Serialize, Deserialize)]
pub struct Gain {
    pub title: String,
    pub removes: Tally,
    pub percent: f64,
    risk: u64,
}

impl Planned {
    /// As it is once the option of this kind is chosen.
    pub fn step_under(&self, kind: Option<&str>) -> Step {
        let chosen = self
            .step
            .options
            .iter()
            .find(|option| option.kind == STAY_ON_LINE && kind == Some(STAY_ON_LINE));
        let Some((option, gain)) = chosen.zip(self.on_line.as_ref()) else {
            return self.step.clone();
        };
        Step {
            title: gain.title.clone(),
            removes: gain.removes.clone(),
            risk_removed_percent: gain.percent,
            leaves: option.leaves,
            upgrades: option.upgrades.clone(),
            ..self.step.clone()
        }
    }
}

/// What tells a finding in a later run, where it may have gained an id.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    /// The main one first.
    pub ids: Vec<String>,
    pub kev: bool,
}

/// One version of the package, and the findings that it has.
struct InUse<'a> {
    package: &'a Package,
    exposures: Vec<Exposure<'a>>,
}

/// For each version in use, where it goes.
struct Course<'a>(Vec<(&'a InUse<'a>, Option<&'a Target>)>);

impl<'a> InUse<'a> {
    /// The lowest that leaves the fewest findings and brings in the fewest. A notice alone is not worth leaving the line.
    fn best(&self, must_stay_on_line: bool) -> Option<&'a Target> {
        let flaws: BTreeSet<usize> = self
            .exposures
            .iter()
            .map(|exposure| exposure.flaw_index)
            .collect();
        let left = |target: &Target, is_informational: bool| {
            flaws
                .iter()
                .filter(|&&index| {
                    !target.clears[index]
                        && self.package.flaws[index].is_informational() == is_informational
                })
                .count()
        };
        let targets = self
            .package
            .targets
            .iter()
            .filter(|target| target.is_on_line || !must_stay_on_line);
        let useful = targets.filter(|target| flaws.iter().any(|&index| target.clears[index]));
        useful.min_by_key(|target| {
            (
                left(target, false),
                target.introduces.len(),
                !target.is_on_line,
                left(target, true),
            )
        })
    }
}

impl<'a> Course<'a> {
    fn new(versions: &'a [InUse<'a>], must_stay_on_line: bool) -> Self {
        Self(
            versions
                .iter()
                .map(|version| (version, version.best(must_stay_on_line)))
                .collect(),
        )
    }

    fn cleared(&self) -> impl Iterator<Item = Exposure<'a>> {
        self.0.iter().flat_map(|(version, target)| {
            version.exposures.iter().copied().filter(move |exposure| {
                target.is_some_and(|target| target.clears[exposure.flaw_index])
            })
        })
    }

    fn goes_anywhere(&self) -> bool {
        self.0.iter().any(|(_, target)| target.is_some())
    }

    fn upgrades(&self) -> Vec<Upgrade> {
        let upgrade = |(version, target): &(&InUse, Option<&Target>)| Upgrade {
            from: version.package.version.clone().unwrap_or_default(),
            to: target.map(|target| target.version.clone()),
            major: target.is_some_and(|target| !target.is_on_line),
            service_count: version
                .exposures
                .iter()
                .map(|exposure| &exposure.service.name)
                .collect::<BTreeSet<_>>()
                .len() as u64,
            left_open: target
                .map(|target| {
                    let left = version.exposures.iter().filter(|exposure| {
                        exposure.counts() && !target.clears[exposure.flaw_index]
                    });
                    LinkedHashSet::<_>::from_iter(
                        left.map(|exposure| exposure.flaw.finding.id.clone()),
                    )
                    .into_iter()
                    .collect::<Vec<_>>()
                })
                .filter(|ids| !ids.is_empty()),
            introduces: target
                .map(|target| target.introduces.clone())
                .filter(|ids| !ids.is_empty()),
        };
        self.0.iter().map(upgrade).collect()
    }

    fn gain(&self, package: &str, all_risk: f64) -> Gain {
        let risk = self.cleared().map(|exposure| exposure.risk()).sum();
        let (title, percent) = (
            format!("Upgrade {package} to {}", self.destinations()),
            (risk as f64 * 1000.0 / all_risk).round() / 10.0,
        );
        Gain {
            title,
            removes: self.cleared().collect(),
            percent,
            risk,
        }
    }

    fn destinations(&self) -> String {
        some(&distinct(self.0.iter().filter_map(|(_, target)| {
            Some(target.as_ref()?.version.clone())
        })))
    }
}

pub fn steps(report: &Report) -> Vec<Planned> {
    let mut packages: BTreeMap<&str, BTreeMap<usize, InUse>> = BTreeMap::new();
    // A notice without a fix, such as "unmaintained", is listed but asks for nothing.
    let needs_step = |exposure: &Exposure| {
        exposure.counts()
            || exposure.suppression.is_none() && exposure.flaw.finding.fixed_in.is_some()
    };
    for exposure in report.exposures().filter(needs_step) {
        let versions = packages.entry(&exposure.package.key).or_default();
        versions
            .entry(exposure.used.package)
            .or_insert(InUse {
                package: exposure.package,
                exposures: Vec::new(),
            })
            .exposures
            .push(exposure);
    }
    let all_risk = report.risk().max(1) as f64;
    let plan = |versions: BTreeMap<usize, InUse>| {
        let mut versions: Vec<InUse> = versions.into_values().collect();
        versions.sort_by_cached_key(|version| version.package.version.as_deref().map(Version::new));
        step(report, &versions, all_risk)
    };
    let mut steps: Vec<_> = packages.into_values().map(plan).collect();
    steps.sort_by_key(|(order, _)| *order);
    (1..)
        .zip(steps)
        .map(|(rank, (_, planned))| Planned {
            step: Step {
                rank,
                ..planned.step
            },
            ..planned
        })
        .collect()
}

/// With what it is ranked by.
fn step(report: &Report, versions: &[InUse], all_risk: f64) -> ((Rank, Reverse<u64>), Planned) {
    let mut exposures: Vec<Exposure> = versions
        .iter()
        .flat_map(|version| version.exposures.iter().copied())
        .collect();
    exposures.sort_by_key(|exposure| exposure.flaw.rank);
    let Exposure {
        package,
        flaw: worst,
        ..
    } = exposures[0];
    let mut seen = BTreeSet::new();
    let findings = exposures
        .iter()
        .map(|exposure| &exposure.flaw.finding)
        .filter(|finding| seen.insert(&finding.id));
    let findings: Vec<_> = findings
        .map(|finding| Identity {
            ids: distinct([&finding.id].into_iter().chain(&finding.ids).cloned()),
            kev: finding.kev,
        })
        .collect();
    let services: LinkedHashSet<&String> = exposures
        .iter()
        .map(|exposure| &exposure.service.name)
        .collect();
    let (course, total) = (
        Course::new(versions, false),
        exposures
            .iter()
            .filter(|exposure| exposure.counts())
            .count() as u64,
    );
    let (
        Gain {
            title,
            removes,
            percent,
            risk,
        },
        on_line,
    ) = (
        course.gain(&package.name, all_risk),
        Course::new(versions, true),
    );
    let options = options(&course, &on_line, total);
    let on_line = options
        .iter()
        .any(|option| option.kind == STAY_ON_LINE)
        .then(|| on_line.gain(&package.name, all_risk));
    let step = Step {
        title: match course.goes_anywhere() {
            true => title,
            false
                if exposures
                    .iter()
                    .all(|exposure| exposure.flaw.finding.verdict == Verdict::Unknown) =>
            {
                format!(
                    "Review {}: the data cannot tell whether it is affected",
                    package.name
                )
            }
            false => format!(
                "Replace {}, or accept it: no version fixes it",
                package.name
            ),
        },
        package: package.name.clone(),
        ecosystem: worst.finding.ecosystem.clone(),
        priority: worst.finding.priority,
        kev: worst.finding.kev,
        reasons: worst.reasons.clone(),
        finding_ids: findings
            .iter()
            .map(|finding| finding.ids[0].clone())
            .collect(),
        risk_removed_percent: percent,
        leaves: total - removes.findings,
        removes,
        service_count: services.len() as u64,
        services: services.into_iter().cloned().collect(),
        upgrades: course.upgrades(),
        held_by: report.names(
            exposures
                .iter()
                .flat_map(|exposure| exposure.used.all_via()),
        ),
        needs_decision: !options.is_empty(),
        options,
        open: true,
        ..Step::default()
    };
    (
        (worst.rank, Reverse(risk)),
        Planned {
            key: package.key.clone(),
            findings,
            step,
            on_line,
        },
    )
}

fn options(best: &Course, on_line: &Course, total: u64) -> Vec<StepOption> {
    let option = |kind: &str, title: String, clears: u64, upgrades| StepOption {
        number: 0,
        kind: kind.to_owned(),
        title,
        clears,
        leaves: total - clears,
        upgrades,
    };
    let upgrade = |kind, title: &str, course: &Course| {
        option(
            kind,
            format!("{title} {}", course.destinations()),
            course.cleared().collect::<Tally>().findings,
            course.upgrades(),
        )
    };
    let whole = upgrade("upgrade", "Upgrade, and accept what has no fix:", best);
    let (is_major, leaves_some) = (
        whole.upgrades.iter().any(|upgrade| upgrade.major),
        whole.leaves > 0,
    );
    let options = [
        (is_major && on_line.goes_anywhere())
            .then(|| upgrade(STAY_ON_LINE, "Stay on the release line:", on_line)),
        is_major.then(|| upgrade("major_upgrade", "Take the major version:", best)),
        (!is_major && leaves_some && best.goes_anywhere()).then_some(whole),
        leaves_some.then(|| {
            option(
                "replace",
                "Remove or replace the package".into(),
                total,
                Vec::new(),
            )
        }),
        (is_major || leaves_some)
            .then(|| option(ACCEPT, "Accept the risk, with no fix".into(), 0, Vec::new())),
    ];
    (1..)
        .zip(options.into_iter().flatten())
        .map(|(number, option)| StepOption { number, ..option })
        .collect()
}
