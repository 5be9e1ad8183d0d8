//! The one step for all the packages of a system, which are updated together.

use itertools::Itertools;

use crate::{
    model::{
        System,
        generated::{enums::OptionKind, records::Step},
    },
    report::{Exposure, Package, Report},
    text::words::counted,
};

/// Words a step that was planned like a package's as the update of a system. `exposures` are its own.
pub(super) fn describe(step: &mut Step, system: &System, exposures: &[Exposure], report: &Report) {
    let label = system.label();
    step.upgrades.retain(|upgrade| upgrade.to.is_some());
    step.upgrades
        .sort_by(|left, right| left.package.cmp(&right.package));
    let is_in_image = |exposure: &Exposure| exposure.used.layer.is_some();
    let update = if exposures.iter().all(is_in_image) {
        format!("Rebuild on a newer {label} base image")
    } else {
        format!("Update the packages of {label}")
    };
    let is_the_system = |package: &&Package| {
        package.binaries.is_empty()
            && package
                .system()
                .is_some_and(|own| own.is_on_line_of(system))
    };
    let whole = report.packages.iter().find(is_the_system);
    let end = whole
        .and_then(|whole| whole.end_of_life.as_deref())
        .filter(|end| end.ended);

    step.title = match (end, step.upgrades.is_empty()) {
        (Some(_), true) => format!("Move off {label}, which has reached its end of life"),
        (Some(_), false) => format!("{update}, and move to a supported release"),
        (None, true) => format!("Wait for {label}, or accept it: no update fixes what is left"),
        (None, false) => update.clone(),
    };
    step.package = label;
    for option in &mut step.options {
        option.upgrades.clear();
        match option.kind {
            OptionKind::Upgrade => {
                option.title = format!("{update}, and accept what has no fix");
                option.upgrades.clone_from(&step.upgrades);
            }
            OptionKind::Replace => {
                "Remove those packages, or move to another release".clone_into(&mut option.title)
            }
            _ => {}
        }
    }

    let upgrade = system.distribution().upgrade_command;
    let mut commands = Vec::new();
    if !step.upgrades.is_empty() && exposures.iter().any(is_in_image) {
        commands.push("docker build --pull --no-cache .".to_owned());
        commands.push(format!(
            "# If the base image lags behind, add to the Dockerfile: RUN {upgrade}"
        ));
    }
    if !step.upgrades.is_empty() && !exposures.iter().all(is_in_image) {
        commands.push(upgrade.to_owned());
    }
    let with_paid_fix = exposures
        .iter()
        .map(|exposure| &exposure.flaw.finding)
        .filter(|finding| finding.fix_needs.is_some());
    let paid_count = with_paid_fix
        .unique_by(|finding| (&finding.package, &finding.id))
        .count();
    if paid_count > 0 {
        let subscription = system.distribution().subscription;
        commands.push(format!(
            "# Only {subscription} has the fix for {}.",
            counted(paid_count, "finding")
        ));
    }
    commands.extend(end.map(|end| format!("# {}.", end.describe_end())));
    step.commands = Some(commands);
}
