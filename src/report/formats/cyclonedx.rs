//! CycloneDX 1.6, with every component and its findings. A scan of it has the same findings, but for those
//! of products that were matched by a CPE, and has a gap wherever this scan had one.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    OutputFormat, RenderContext,
    cyclonedx_vex::{Statement, metadata, product, vulnerability},
    printable_json, uuid_of,
};
use crate::{
    model::{Gap, Purl},
    report::{Package, Report, Service, UsedPackage, review::is_exception},
};

pub(super) const FORMAT: OutputFormat = OutputFormat {
    flag: "cyclonedx",
    write,
};

fn write(context: &RenderContext) -> String {
    let report = context.report;
    let mut uses_by_package: BTreeMap<usize, Vec<(&Service, &UsedPackage)>> = BTreeMap::new();
    for (_, service, used) in report.uses() {
        uses_by_package
            .entry(used.package)
            .or_default()
            .push((service, used));
    }
    let mut components = Vec::new();
    let mut vulnerabilities = Vec::new();
    for (position, uses) in &uses_by_package {
        components.extend(components_of(report, *position, uses));
        vulnerabilities.extend(vulnerabilities_of(report, *position, uses));
    }
    for input in report.inputs().filter(|input| input.error.is_some()) {
        components.push(json!({"type": "library", "name": format!("(what {} lists, which cannot be read)", input.path)}));
    }

    let mut metadata = metadata(context);
    let products = report.services.iter().flat_map(|service| &service.products);
    if let Ok(identity) = products
        .filter(|identity| !identity.name.is_empty())
        .all_equal_value()
    {
        metadata["component"] = product(identity);
    }
    let is_whole = !report.has_problems()
        && report.coverage().unchecked == 0
        && report.review.hidden.excluded_paths.is_empty();
    printable_json(&json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": format!("urn:uuid:{}", uuid_of(&[context.title, &report.scanned_at.to_string()])),
        "version": 1,
        "metadata": metadata,
        "components": components,
        "compositions": [{"aggregate": if is_whole { "unknown" } else { "incomplete" }}],
        "vulnerabilities": vulnerabilities,
    }))
}

fn bom_ref(position: usize, name: &str, version: Option<&String>) -> String {
    format!("{position}-{name}@{}", version.map_or("", String::as_str))
}

/// Describes a package, or each installed package of a distribution's source package.
fn components_of(
    report: &Report,
    position: usize,
    uses: &[(&Service, &UsedPackage)],
) -> Vec<Value> {
    let package = &report.packages[position];
    let files = uses
        .iter()
        .map(|(service, used)| &service.inputs[used.input].path);
    let mut properties = files
        .map(|path| json!({"name": "nvd-mcp:file", "value": path}))
        .collect_vec();
    properties.extend(
        package
            .gap()
            .map(|gap| json!({"name": "nvd-mcp:unchecked", "value": gap})),
    );
    let component = |(name, version): (&String, Option<&String>)| {
        let mut component = json!({
            "type": "library",
            "bom-ref": bom_ref(position, name, version),
            "name": name,
            "properties": properties,
        });
        if let Some(version) = version {
            component["version"] = version.as_str().into();
        }
        if let Some(purl) = purl_of(package, name, version) {
            component["purl"] = purl.into();
        }
        if uses.iter().all(|(_, used)| used.is_for_development) {
            component["scope"] = "excluded".into();
        }
        component
    };
    package.components().map(component).collect()
}

/// A purl says that a component is the published package, so one that may be something else gets none.
fn purl_of(package: &Package, name: &str, version: Option<&String>) -> Option<String> {
    if matches!(package.gap(), Some(Gap::OtherSource | Gap::NoIdentifier)) {
        return None;
    }
    match package.system() {
        Some(system) if !package.binaries.is_empty() => {
            let source = format!("{}@{}", package.name, package.version.as_ref()?);
            Purl::write_of_binary(&system, name, version?, &source)
        }
        _ => Purl::write(
            package.known_ecosystem()?,
            name,
            version.map(String::as_str),
        ),
    }
}

/// Describes each flaw of a package. One that is open in any file is given as open.
fn vulnerabilities_of(
    report: &Report,
    position: usize,
    uses: &[(&Service, &UsedPackage)],
) -> Vec<Value> {
    let exposures = uses
        .iter()
        .flat_map(|(service, used)| report.exposures_in(service, used));
    let in_order = exposures.sorted_by_key(|exposure| {
        (
            exposure.flaw_index,
            exposure.is_suppressed(),
            exposure
                .suppression
                .is_some_and(|suppression| !is_exception(suppression)),
        )
    });
    let described = in_order
        .unique_by(|exposure| exposure.flaw_index)
        .map(|exposure| {
            let finding = &exposure.flaw.finding;
            let has_it = |(name, _): &(&String, _)| {
                finding
                    .binaries
                    .as_ref()
                    .is_none_or(|names| names.contains(name))
            };
            let affected = exposure.package.components().filter(has_it);
            vulnerability(&Statement {
                finding,
                suppression: exposure.suppression,
                affects: affected
                    .map(|(name, version)| bom_ref(position, name, version))
                    .collect(),
            })
        });
    described.collect()
}
