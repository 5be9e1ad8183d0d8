//! Chooses the version that each version in use of a package goes to.

use std::collections::BTreeSet;

use hashlink::LinkedHashSet;
use itertools::Itertools;

use super::UpgradeEffect;
use crate::{
    model::generated::records::Upgrade,
    report::{Exposure, FixVersion, Package},
    text::words::{distinct, first_few},
};

/// One version of a package, with its exposures in all the services.
pub(super) struct VersionInUse<'a> {
    pub package: &'a Package,
    pub exposures: Vec<Exposure<'a>>,
}

/// How far an upgrade may go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    AnyVersion,
    ReleaseLine,
}

/// Where each version in use of one package goes.
pub(super) struct UpgradeSet<'a> {
    choices: Vec<Choice<'a>>,
}

/// Where one version in use goes.
struct Choice<'a> {
    from: &'a VersionInUse<'a>,
    /// This is `None` if no version within reach fixes anything.
    to: Option<&'a FixVersion>,
}

/// What speaks against a fix. The lower is the better, and each field only breaks the ties of
/// those above it, so a notice alone is not worth leaving the release line.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Drawbacks {
    findings_left: usize,
    findings_introduced: usize,
    leaves_release_line: bool,
    notices_left: usize,
}

impl<'a> VersionInUse<'a> {
    /// Returns the lowest of the fixes within reach that have the fewest drawbacks, or `None` if
    /// none of them clears anything.
    fn best_fix(&self, reach: Reach) -> Option<&'a FixVersion> {
        let flaw_indexes: BTreeSet<usize> = self
            .exposures
            .iter()
            .map(|exposure| exposure.flaw_index)
            .collect();
        self.package
            .fixes
            .iter()
            .filter(|fix| fix.is_on_line || reach == Reach::AnyVersion)
            .filter(|fix| flaw_indexes.iter().any(|&index| fix.clears[index]))
            .min_by_key(|fix| self.drawbacks(fix, &flaw_indexes))
    }

    /// Judges `fix` by the package's flaws at these positions.
    fn drawbacks(&self, fix: &FixVersion, flaw_indexes: &BTreeSet<usize>) -> Drawbacks {
        let mut drawbacks = Drawbacks {
            findings_left: 0,
            findings_introduced: fix.introduces.len(),
            leaves_release_line: !fix.is_on_line,
            notices_left: 0,
        };
        for &index in flaw_indexes {
            if fix.clears[index] {
                continue;
            }
            if self.package.flaws[index].is_informational() {
                drawbacks.notices_left += 1;
            } else {
                drawbacks.findings_left += 1;
            }
        }
        drawbacks
    }
}

impl<'a> Choice<'a> {
    fn clears(&self, exposure: &Exposure) -> bool {
        self.to.is_some_and(|fix| fix.clears[exposure.flaw_index])
    }

    fn cleared(&self) -> impl Iterator<Item = Exposure<'a>> {
        let exposures = self.from.exposures.iter().copied();
        exposures.filter(|exposure| self.clears(exposure))
    }

    fn describe(&self) -> Upgrade {
        let exposures = &self.from.exposures;
        let services = exposures.iter().map(|exposure| &exposure.service.name);
        let mut upgrade = Upgrade {
            package: (!self.from.package.binaries.is_empty())
                .then(|| self.from.package.name.clone()),
            from: self.from.package.version.clone().unwrap_or_default(),
            service_count: services.unique().count() as u64,
            ..Upgrade::default()
        };
        let Some(fix) = self.to else {
            return upgrade;
        };
        let left_open: LinkedHashSet<&String> = exposures
            .iter()
            .filter(|exposure| exposure.counts() && !self.clears(exposure))
            .map(|exposure| &exposure.flaw.finding.id)
            .collect();
        upgrade.to = Some(fix.version.clone());
        upgrade.major = !fix.is_on_line;
        upgrade.end_of_life = fix.ended.as_deref().cloned();
        if !left_open.is_empty() {
            upgrade.left_open = Some(left_open.into_iter().cloned().collect());
        }
        if !fix.introduces.is_empty() {
            upgrade.introduces = Some(fix.introduces.clone());
        }
        upgrade
    }
}

impl<'a> UpgradeSet<'a> {
    /// Sends each version to its best fix within reach.
    pub fn choose(versions: &'a [VersionInUse<'a>], reach: Reach) -> Self {
        let choices = versions.iter().map(|from| Choice {
            from,
            to: from.best_fix(reach),
        });
        Self {
            choices: choices.collect(),
        }
    }

    fn fixes(&self) -> impl Iterator<Item = &'a FixVersion> {
        self.choices.iter().filter_map(|choice| choice.to)
    }

    fn cleared(&self) -> impl Iterator<Item = Exposure<'a>> {
        self.choices.iter().flat_map(Choice::cleared)
    }

    /// Whether any version in use has a fix to go to.
    pub fn upgrades_anything(&self) -> bool {
        self.fixes().next().is_some()
    }

    /// Whether any version in use goes to another release line.
    pub fn leaves_release_line(&self) -> bool {
        self.fixes().any(|fix| !fix.is_on_line)
    }

    /// Counts the findings that the upgrades clear, without notices.
    pub fn findings_cleared(&self) -> u64 {
        self.cleared().filter(Exposure::counts).count() as u64
    }

    /// Describes where each version in use goes.
    pub fn upgrades(&self) -> Vec<Upgrade> {
        self.choices.iter().map(Choice::describe).collect()
    }

    /// Names the first few of the new versions, for a title.
    pub fn new_versions(&self) -> String {
        first_few(&distinct(self.fixes().map(|fix| fix.version.clone())))
    }

    /// Sums up what the upgrades achieve. The share of the run's risk is left for later.
    pub fn effect(&self, package: &str) -> UpgradeEffect {
        let risk: u64 = self.cleared().map(|exposure| exposure.risk()).sum();
        UpgradeEffect {
            title: format!("Upgrade {package} to {}", self.new_versions()),
            removes: self.cleared().collect(),
            percent: 0.0,
            risk,
        }
    }
}
