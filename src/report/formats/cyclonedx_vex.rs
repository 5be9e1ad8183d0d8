//! CycloneDX 1.6 VEX. With an `analysis.state` changed, `--vex` reads it back.
//!
//! Every component is placed in its product, so that the statements say nothing of any other.

use std::collections::{BTreeMap, HashSet};

use hashlink::LinkedHashMap;
use serde_json::{Value, json};

use super::{
    OutputFormat, RenderContext, advisory_url, describe_suppression, printable_json, remedy,
};
use crate::{
    inventory::{OWN_TOOL, ProductIdentity},
    model::{
        Severity,
        generated::records::{Finding, Suppression},
    },
    report::{AcceptedFinding, Exposure, Report, Standing, review::is_exception},
};

pub(super) const FORMAT: OutputFormat = OutputFormat {
    flag: "cyclonedx-vex",
    write,
};

/// The components and the statements of a document.
struct Contents<'a> {
    /// Each product's flawed components, by their `bom-ref`.
    products: BTreeMap<&'a ProductIdentity, BTreeMap<String, Value>>,
    /// Whether the scan covered more than one named product. A `bom-ref` then names the product.
    has_several_products: bool,
    statements: LinkedHashMap<StatementKey<'a>, Statement<'a>>,
}

/// Exposures that agree in all of this share one statement.
#[derive(PartialEq, Eq, Hash)]
struct StatementKey<'a> {
    package: usize,
    finding_id: &'a str,
    status: Option<&'a str>,
    reason: Option<&'a str>,
    expires: Option<&'a String>,
}

/// One entry of `vulnerabilities`.
pub(super) struct Statement<'a> {
    pub finding: &'a Finding,
    pub suppression: Option<&'a Suppression>,
    /// The `bom-ref` of each component that it is about.
    pub affects: Vec<String>,
}

fn write(context: &RenderContext) -> String {
    let report = context.report;
    let contents = Contents::of(report, context.standing());
    let mut document = json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": metadata(context),
    });
    let mut top_level = Vec::new();
    for (identity, components) in contents.products {
        let mut product = product(identity);
        if contents.has_several_products {
            product["components"] = components.into_values().collect();
            top_level.push(product);
        } else {
            document["metadata"]["component"] = product;
            top_level.extend(components.into_values());
        }
    }
    document["components"] = top_level.into();
    document["vulnerabilities"] = contents.statements.values().map(vulnerability).collect();
    printable_json(&document)
}

impl<'a> Contents<'a> {
    fn of(report: &'a Report, standing: Option<&'a Standing>) -> Self {
        let products: BTreeMap<_, _> = report
            .services
            .iter()
            .flat_map(|service| &service.products)
            .filter(|product| !product.name.is_empty())
            .map(|product| (product, BTreeMap::new()))
            .collect();
        let mut contents = Self {
            has_several_products: products.len() > 1,
            products,
            statements: LinkedHashMap::new(),
        };

        // Open findings come first, so one that is open in any of a product's files is given as
        // open.
        let with_acceptance = |exposure: Exposure<'a>| {
            let accepted = standing.and_then(|standing| standing.acceptance_of(&exposure));
            let suppression = exposure
                .suppression
                .or(accepted.map(AcceptedFinding::exception));
            Exposure {
                suppression,
                ..exposure
            }
        };
        let mut exposures: Vec<Exposure> = report.exposures().map(with_acceptance).collect();
        exposures.sort_by_key(|exposure| {
            (
                exposure.is_suppressed(),
                exposure.flaw.rank,
                exposure.used.package,
            )
        });
        let mut stated = HashSet::new();
        for exposure in exposures {
            let finding = &exposure.flaw.finding;
            for listing in exposure.used.listings() {
                let product = &exposure.service.products[listing.input];
                let bom_ref = contents.bom_ref(product, finding);
                if stated.insert((bom_ref.clone(), &finding.id)) {
                    contents.add(exposure, product, bom_ref);
                }
            }
        }
        contents
    }

    /// Returns the name by which statements refer to the finding's package in this product.
    fn bom_ref(&self, product: &ProductIdentity, finding: &Finding) -> String {
        let package = match &finding.purl {
            Some(purl) => purl.clone(),
            None => format!("{}@{}", finding.package, finding.version),
        };
        if !self.has_several_products {
            return package;
        }
        match &product.group {
            Some(group) => format!("{group}|{}|{package}", product.name),
            None => format!("{}|{package}", product.name),
        }
    }

    /// Lists the exposure's package in the product, and adds it to the statement on its flaw.
    fn add(&mut self, exposure: Exposure<'a>, product: &'a ProductIdentity, bom_ref: String) {
        let finding = &exposure.flaw.finding;
        let suppression = exposure.suppression;
        let components = self.products.entry(product).or_default();
        components
            .entry(bom_ref.clone())
            .or_insert_with(|| component(finding, &bom_ref));

        let key = StatementKey {
            package: exposure.used.package,
            finding_id: &finding.id,
            status: suppression.map(|suppression| suppression.status.as_str()),
            reason: suppression.map(|suppression| suppression.reason.as_str()),
            expires: suppression.and_then(|suppression| suppression.expires.as_ref()),
        };
        let statement = self.statements.entry(key).or_insert_with(|| Statement {
            finding,
            suppression,
            affects: Vec::new(),
        });
        statement.affects.push(bom_ref);
    }
}

/// The format has no place for failures and gaps, so they are given as properties.
pub(super) fn metadata(context: &RenderContext) -> Value {
    let report = context.report;
    let property = |name: &str, text: &str| json!({"name": name, "value": text});
    let mut properties = Vec::new();
    for problem in report.problems() {
        properties.push(property("nvd-mcp:error", &problem));
    }
    for gap in report.gap_sentences() {
        properties.push(property("nvd-mcp:unchecked", &gap));
    }
    for warning in context.warnings() {
        properties.push(property("nvd-mcp:warning", warning));
    }
    let tool = json!({
        "type": "application",
        "name": OWN_TOOL,
        "version": env!("CARGO_PKG_VERSION"),
    });
    json!({
        "timestamp": report.scanned_at.to_string(),
        "tools": {"components": [tool]},
        "properties": properties,
    })
}

pub(super) fn product(identity: &ProductIdentity) -> Value {
    let kind = if identity.is_image {
        "container"
    } else {
        "application"
    };
    let mut product = json!({"type": kind, "name": identity.name});
    if let Some(group) = &identity.group {
        product["group"] = group.as_str().into();
    }
    product
}

fn component(finding: &Finding, bom_ref: &str) -> Value {
    let mut component = json!({
        "type": "library",
        "bom-ref": bom_ref,
        "name": finding.package,
        "version": finding.version,
    });
    if let Some(purl) = &finding.purl {
        component["purl"] = purl.as_str().into();
    }
    component
}

pub(super) fn vulnerability(statement: &Statement) -> Value {
    let finding = statement.finding;
    let aliases: Vec<Value> = finding
        .ids
        .iter()
        .filter(|id| **id != finding.id)
        .map(|id| json!({"id": id, "source": source(id)}))
        .collect();
    let affects: Vec<Value> = statement
        .affects
        .iter()
        .map(|bom_ref| json!({"ref": bom_ref}))
        .collect();
    json!({
        "id": finding.id,
        "source": source(&finding.id),
        "references": aliases,
        "ratings": [rating(finding)],
        "description": finding.summary,
        "recommendation": remedy(finding),
        "advisories": [{"url": advisory_url(finding)}],
        "analysis": analysis(statement.suppression),
        "affects": affects,
    })
}

/// Names the database in which this id can be looked up.
fn source(id: &str) -> Value {
    let name = if id.starts_with("CVE-") { "NVD" } else { "OSV" };
    json!({"name": name})
}

fn rating(finding: &Finding) -> Value {
    let severity = match finding.severity {
        Severity::Unscored => "unknown",
        Severity::Informational => "info",
        severity => severity.into(),
    };
    let mut rating = json!({"severity": severity});
    if let Some(score) = finding.score {
        rating["score"] = score.into();
    }
    rating
}

fn analysis(suppression: Option<&Suppression>) -> Value {
    let Some(suppression) = suppression else {
        return json!({"state": "in_triage"});
    };
    // An exception accepts a flaw that is there. Read back, it must not suppress beyond its end.
    if is_exception(suppression) {
        return json!({"state": "exploitable", "detail": describe_suppression(suppression)});
    }
    // What OpenVEX calls fixed, CycloneDX calls resolved.
    let state = match suppression.status.as_str() {
        "fixed" => "resolved",
        status => status,
    };
    json!({"state": state, "detail": suppression.reason})
}
