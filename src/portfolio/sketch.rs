//! Drafts the pull request for a step: its title, its body and its commands. Nothing is run, and
//! this module does no I/O.

mod body;
mod commands;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use self::commands::PackageEdit;
use crate::{
    inventory::Extractor,
    model::generated::records::{Sketch, SketchEdit, Step, StepOption, Upgrade},
    report::{Exposure, Report},
    text::words::{distinct, first_few},
};

/// How much of a pull request is drafted.
#[derive(Clone, Copy, PartialEq)]
pub enum SketchMode {
    Full,
    /// The body is left out.
    Commands,
}

/// The services and the files in which one list of commands is to be run.
#[derive(Default)]
struct EditSites<'a> {
    services: BTreeSet<&'a String>,
    files: BTreeSet<&'a String>,
}

/// Drafts the pull request for the step's recorded option, or else for its fullest upgrade.
///
/// `step` has its marks. `exposures` are the step's, in the services that the sketch is for.
pub fn draft(report: &Report, step: &Step, exposures: &[Exposure], mode: SketchMode) -> Sketch {
    let chosen = chosen_option(step);
    let upgrades: Vec<&Upgrade> = chosen
        .map_or(&step.upgrades, |option| &option.upgrades)
        .iter()
        .filter(|upgrade| exposures.iter().any(|exposure| moves(upgrade, exposure)))
        .collect();
    let body = match mode {
        SketchMode::Full => {
            let findings = report.findings(exposures.iter().copied(), None);
            Some(body::write(step, &upgrades, &findings))
        }
        SketchMode::Commands => None,
    };
    Sketch {
        rank: step.rank,
        title: title(step, chosen, &upgrades),
        body,
        needs_decision: step.needs_decision,
        edits: match &step.commands {
            Some(commands) => vec![edit_of_system(commands, exposures)],
            None => edits(exposures, &upgrades),
        },
    }
}

fn chosen_option(step: &Step) -> Option<&StepOption> {
    let number = step.decision.as_ref()?.option?;
    step.options.iter().find(|option| option.number == number)
}

/// Whether the upgrade starts from the exposure's version of the package.
fn moves(upgrade: &Upgrade, exposure: &Exposure) -> bool {
    exposure.package.version.as_ref() == Some(&upgrade.from)
        && upgrade
            .package
            .as_ref()
            .is_none_or(|name| *name == exposure.package.name)
}

fn title(step: &Step, chosen: Option<&StepOption>, upgrades: &[&Upgrade]) -> String {
    if step.commands.is_some() {
        return chosen.map_or(&step.title, |option| &option.title).clone();
    }
    let package = &step.package;
    let new_versions = distinct(upgrades.iter().filter_map(|upgrade| upgrade.to.clone()));
    if !new_versions.is_empty() {
        return format!("Upgrade {package} to {}", first_few(&new_versions));
    }
    match chosen {
        Some(option) => format!("{package}: {}", option.title),
        None => format!("Remove or replace {package}"),
    }
}

/// Returns the commands for each file that lists the package. Files that take the same commands
/// share one edit.
fn edits(exposures: &[Exposure], upgrades: &[&Upgrade]) -> Vec<SketchEdit> {
    let mut sites_by_commands: BTreeMap<Vec<String>, EditSites> = BTreeMap::new();
    for exposure in exposures {
        let Some(upgrade) = upgrades.iter().find(|upgrade| moves(upgrade, exposure)) else {
            continue;
        };
        let Some(to) = &upgrade.to else {
            continue;
        };
        for listing in exposure.used.listings() {
            let file = &exposure.service.inputs[listing.input];
            let edit = PackageEdit {
                name: &exposure.package.name,
                ecosystem: exposure.package.known_ecosystem(),
                file_format: file.format.as_deref().and_then(Extractor::named),
                from: &upgrade.from,
                to,
                is_major: upgrade.major,
                is_direct: listing.direct != Some(false),
                is_for_development: exposure.used.is_for_development,
            };
            let sites = sites_by_commands.entry(edit.commands()).or_default();
            sites.services.insert(&exposure.service.name);
            sites.files.insert(&file.path);
        }
    }
    let edits = sites_by_commands.into_iter();
    edits
        .map(|(commands, sites)| sites.into_edit(commands))
        .collect()
}

/// Returns the commands of the step that updates a system, which are the same wherever that is.
fn edit_of_system(commands: &[String], exposures: &[Exposure]) -> SketchEdit {
    let mut sites = EditSites::default();
    for Exposure { service, used, .. } in exposures {
        sites.services.insert(&service.name);
        sites.files.extend(
            used.listings()
                .map(|listing| &service.inputs[listing.input].path),
        );
    }
    sites.into_edit(commands.to_vec())
}

impl EditSites<'_> {
    fn into_edit(self, commands: Vec<String>) -> SketchEdit {
        SketchEdit {
            commands,
            service_count: self.services.len() as u64,
            services: self.services.into_iter().cloned().collect(),
            files: self.files.into_iter().cloned().collect(),
        }
    }
}
