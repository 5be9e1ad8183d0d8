//! CycloneDX 1.6 VEX. With an `analysis.state` changed, `--vex` reads it back.

use std::collections::{BTreeMap, HashSet};

use hashlink::LinkedHashMap;
use serde_json::{Value, json};

use super::{link, remedy};
use crate::{
    inventory::{OWN_TOOL, ProductIdentity},
    model::{
        Severity,
        generated::records::{Finding, Suppression},
    },
    report::Report,
};

fn reference(finding: &Finding) -> String {
    finding
        .purl
        .clone()
        .unwrap_or_else(|| format!("{}@{}", finding.package, finding.version))
}

fn component(finding: &Finding, reference: &str) -> Value {
    let mut component = json!({"type": "library", "bom-ref": reference, "name": finding.package, "version": finding.version});
    finding
        .purl
        .iter()
        .for_each(|purl| component["purl"] = purl.as_str().into());
    component
}

fn vulnerability(
    finding: &Finding,
    suppression: Option<&Suppression>,
    references: &[String],
) -> Value {
    let severity = match finding.severity {
        Severity::Unscored => "unknown",
        Severity::Informational => "info",
        severity => severity.into(),
    };
    let mut rating = json!({"severity": severity});
    finding
        .score
        .iter()
        .for_each(|score| rating["score"] = (*score).into());
    let source = |id: &str| json!({"name": if id.starts_with("CVE-") { "NVD" } else { "OSV" }});
    let aliases = finding
        .ids
        .iter()
        .filter(|id| **id != finding.id)
        .map(|id| json!({"id": id, "source": source(id)}));
    let analysis = suppression.map_or(
        json!({"state": "in_triage"}),
        |said| json!({"state": if said.status == "fixed" { "resolved" } else { &said.status }, "detail": said.reason}),
    );
    json!({
        "id": finding.id, "source": source(&finding.id), "references": Vec::from_iter(aliases), "ratings": [rating],
        "description": finding.summary, "recommendation": remedy(finding), "advisories": [{"url": link(finding)}],
        "analysis": analysis, "affects": Vec::from_iter(references.iter().map(|reference| json!({"ref": reference}))),
    })
}

/// Every component is placed in its product, so that the statements say nothing of any other.
pub fn vex(report: &Report) -> Value {
    let names = report
        .services
        .iter()
        .flat_map(|service| &service.products)
        .filter(|product| !product.name.is_empty());
    let mut products: BTreeMap<&ProductIdentity, BTreeMap<String, Value>> =
        names.map(|name| (name, BTreeMap::new())).collect();
    let has_several = products.len() > 1;
    let mut exposures = Vec::from_iter(report.exposures());
    // Open ones come first, so one that is open in any of a product's files is given as open.
    exposures.sort_by_key(|exposure| {
        (
            exposure.suppression.is_some(),
            exposure.flaw.rank,
            exposure.used.package,
        )
    });
    let mut seen = HashSet::new();
    let mut statements: LinkedHashMap<_, (&Finding, Option<&Suppression>, Vec<String>)> =
        LinkedHashMap::new();
    for exposure in exposures {
        let finding = &exposure.flaw.finding;
        for product in exposure
            .used
            .listings()
            .map(|listing| &exposure.service.products[listing.input])
        {
            let reference = match (has_several, &product.group) {
                (false, _) => reference(finding),
                (true, None) => format!("{}|{}", product.name, reference(finding)),
                (true, Some(group)) => format!("{group}|{}|{}", product.name, reference(finding)),
            };
            if !seen.insert((reference.clone(), &finding.id)) {
                continue;
            }
            let components = products.entry(product).or_default();
            components
                .entry(reference.clone())
                .or_insert_with(|| component(finding, &reference));
            let said = exposure
                .suppression
                .map(|said| (&said.status, &said.reason));
            let key = (exposure.used.package, &finding.id, said);
            statements
                .entry(key)
                .or_insert_with(|| (finding, exposure.suppression, Vec::new()))
                .2
                .push(reference);
        }
    }
    let notes = [
        ("error", report.problems().collect()),
        ("unchecked", report.gaps()),
        ("warning", report.warnings.clone()),
    ];
    let notes = notes.iter().flat_map(|(name, texts)| {
        texts
            .iter()
            .map(move |text| json!({"name": format!("nvd-mcp:{name}"), "value": text}))
    });
    let mut document = json!({
        "bomFormat": "CycloneDX", "specVersion": "1.6", "version": 1,
        "metadata": {
            "timestamp": report.scanned_at.to_string(),
            "tools": {"components": [{"type": "application", "name": OWN_TOOL, "version": env!("CARGO_PKG_VERSION")}]},
            "properties": Vec::from_iter(notes),
        },
    });
    let mut listed = Vec::new();
    for (
        ProductIdentity {
            name,
            group,
            is_image,
        },
        components,
    ) in products
    {
        let mut product =
            json!({"type": if *is_image { "container" } else { "application" }, "name": name});
        group
            .iter()
            .for_each(|group| product["group"] = group.as_str().into());
        if has_several {
            product["components"] = components.into_values().collect();
            listed.push(product);
        } else {
            document["metadata"]["component"] = product;
            listed.extend(components.into_values());
        }
    }
    document["components"] = listed.into();
    let statements = statements
        .values()
        .map(|(finding, said, references)| vulnerability(finding, *said, references));
    document["vulnerabilities"] = statements.collect();
    document
}
