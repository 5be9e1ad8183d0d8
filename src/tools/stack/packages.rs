//! Checks the packages and the documents of a stack all at once, as a scan does.

use std::collections::BTreeSet;

use super::{Row, Stack};
use crate::{
    host::progress::Progress,
    inventory::{Component, Inventory},
    model::{Ecosystem, Gap, error::ToolError},
    report::Package,
    scan::Scanner,
    tools::{Call, check::outcome_of_package, downloads::nothing_was_checked},
};

/// Adds what the inventories list to the stack, after downloading the advisories that are due.
pub async fn check(
    call: &mut Call<'_>,
    inventories: Vec<Inventory>,
    stack: &mut Stack,
) -> Result<(), ToolError> {
    if inventories.is_empty() {
        return Ok(());
    }
    for ecosystem in ecosystems_of(&inventories) {
        // The packages of an archive that does not come in time are unchecked, and the rest is answered.
        let branch = call.branch();
        match call
            .service
            .downloads
            .ensure_advisories(&branch, ecosystem)
            .await
        {
            Ok(failures) => call.trace.warnings.extend(failures),
            Err(error) => call.warn(format!("For {}: {}", ecosystem.name(), error.message)),
        }
    }
    let source = &call.service.source;
    let scanner = Scanner::new(source, Progress::Log);
    let assess = move || scanner.assess_inventories(&inventories);
    let outcome = source.on_mirrors_disk(&call.trace, assess).await?;
    let report = outcome.map_err(nothing_was_checked)?;

    call.trace.note_data_fetched_at(report.data_as_of);
    call.trace.warnings.extend_from_slice(&report.warnings);
    stack.kev_as_of = report.kev_as_of;
    let is_unheard_of = |package: &&Package| {
        package.advisory_count == 0 && package.unchecked.is_none() && !package.is_product()
    };
    let unheard_of = report.packages.iter().filter(is_unheard_of).count();
    if unheard_of > 0 {
        call.warn(format!(
            "No advisory names {unheard_of} of the clean packages. OSV does not say whether a \
             package exists, so that is also how a misspelt or private one looks."
        ));
    }
    for package in report
        .services
        .iter()
        .flat_map(|service| report.packages_of(service))
    {
        add_package(package, stack);
    }
    Ok(())
}

fn ecosystems_of(inventories: &[Inventory]) -> BTreeSet<Ecosystem> {
    let components = inventories
        .iter()
        .flat_map(|each| each.components().chain(&each.subjects));
    components.filter_map(Component::ecosystem).collect()
}

/// A package that was not checked gets a row only if something is known about it all the same.
fn add_package(package: &Package, stack: &mut Stack) {
    let mut outcome = outcome_of_package(package);
    outcome.summary.kev_as_of = stack.kev_as_of.map(|as_of| as_of.to_string());
    let row = Row::new(package.name.clone(), outcome, Vec::new());
    if let Some(gap) = package
        .unchecked
        .as_ref()
        .filter(|gap| gap.reason != Gap::EndOfLife)
    {
        let detail = format!("It was not checked: {}.", gap.detail);
        stack.add_unchecked(None, &row.label(), gap.reason, &detail);
        if package.flaws.is_empty() && !row.has_ended() {
            return;
        }
    }
    stack.rows.push(row);
}
