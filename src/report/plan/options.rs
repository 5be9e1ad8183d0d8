//! The numbered options of a step that needs a decision.

use super::upgrades::UpgradeSet;
use crate::model::generated::{
    enums::OptionKind,
    records::{Step, StepOption},
};

impl Step {
    /// Returns the step's option of this kind, if it offers one.
    pub fn option_of_kind(&self, kind: OptionKind) -> Option<&StepOption> {
        self.options.iter().find(|option| option.kind == kind)
    }
}

/// Returns the options of a step with `finding_count` findings. There are none if an upgrade on
/// the release line clears them all.
///
/// `fullest` may go to any version, while `on_line` keeps each version on its release line.
pub(super) fn offer(
    fullest: &UpgradeSet,
    on_line: &UpgradeSet,
    finding_count: u64,
) -> Vec<StepOption> {
    let is_major = fullest.leaves_release_line();
    let leaves_findings = fullest.findings_cleared() < finding_count;

    let mut options = Vec::new();
    if is_major {
        if on_line.upgrades_anything() {
            let title = "Stay on the release line:";
            options.push(upgrade_option(OptionKind::StayOnLine, title, on_line));
        }
        let title = "Take the major version:";
        options.push(upgrade_option(OptionKind::MajorUpgrade, title, fullest));
    } else if leaves_findings && fullest.upgrades_anything() {
        let title = "Upgrade, and leave what has no fix open:";
        options.push(upgrade_option(OptionKind::Upgrade, title, fullest));
    }
    if leaves_findings {
        options.push(StepOption {
            kind: OptionKind::Replace,
            title: "Remove or replace the package".to_owned(),
            clears: finding_count,
            ..StepOption::default()
        });
    }
    if is_major || leaves_findings {
        options.push(StepOption {
            kind: OptionKind::Accept,
            title: "Accept the risk, with no fix".to_owned(),
            ..StepOption::default()
        });
    }

    for (number, option) in (1..).zip(&mut options) {
        option.number = number;
        option.leaves = finding_count - option.clears;
    }
    options
}

/// Makes an option whose title is `title_start` and then the new versions.
fn upgrade_option(kind: OptionKind, title_start: &str, upgrades: &UpgradeSet) -> StepOption {
    StepOption {
        kind,
        title: format!("{title_start} {}", upgrades.new_versions()),
        clears: upgrades.findings_cleared(),
        upgrades: upgrades.upgrades(),
        ..StepOption::default()
    }
}
