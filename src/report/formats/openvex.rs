//! OpenVEX 0.2. With a `status` changed, `--vex` reads it back.

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{
    OutputFormat, RenderContext, advisory_url, describe_suppression, printable_json, remedy,
    uuid_of,
};
use crate::{
    inventory::{OWN_TOOL, ProductIdentity},
    model::generated::records::Finding,
    report::{Exposure, review::is_exception},
};

pub(super) const FORMAT: OutputFormat = OutputFormat {
    flag: "openvex",
    write,
};

const ESCAPED_IN_ID: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

fn write(context: &RenderContext) -> String {
    let report = context.report;
    let time = report.scanned_at.to_string();
    // Open findings come first, so one that is open in any of a product's files is given as open.
    let exposures = report.exposures().sorted_by_key(|exposure| {
        (
            exposure
                .suppression
                .map(|suppression| !is_exception(suppression)),
            exposure.flaw.rank,
        )
    });
    let in_products = exposures.flat_map(|exposure| {
        let listings = exposure.used.listings();
        listings.map(move |listing| {
            (
                exposure,
                product_id(&exposure.service.products[listing.input]),
            )
        })
    });
    let distinct = in_products.unique_by(|(exposure, product)| {
        (
            product.clone(),
            component_id(&exposure.flaw.finding),
            &exposure.flaw.finding.id,
        )
    });
    let tool = format!("{OWN_TOOL} {}.", env!("CARGO_PKG_VERSION"));
    printable_json(&json!({
        "@context": "https://openvex.dev/ns/v0.2.0",
        "@id": format!("urn:uuid:{}", uuid_of(&[context.title, &time])),
        "author": OWN_TOOL,
        "timestamp": time,
        "version": 1,
        // The format has no other place for failures and gaps.
        "tooling": ([tool].into_iter().chain(report.problems()).chain(report.caveats()).join(" ")),
        "statements": distinct.map(|(exposure, product)| statement(exposure, &product)).collect_vec(),
    }))
}

/// Returns an IRI for a product. One that is known only by its place keeps the scheme `folder`.
fn product_id(identity: &ProductIdentity) -> String {
    match identity.name.split_once(':') {
        Some(("folder", place)) => format!("folder:{}", utf8_percent_encode(place, ESCAPED_IN_ID)),
        _ => format!(
            "pkg:generic/{}",
            utf8_percent_encode(&identity.name, ESCAPED_IN_ID)
        ),
    }
}

fn component_id(finding: &Finding) -> String {
    finding.purl.clone().unwrap_or_else(|| {
        let [name, version] = [&finding.package, &finding.version]
            .map(|text| utf8_percent_encode(text, ESCAPED_IN_ID));
        format!("pkg:generic/{name}@{version}")
    })
}

fn statement(exposure: Exposure, product: &str) -> Value {
    let finding = &exposure.flaw.finding;
    let (status, key, text) = match exposure.suppression {
        None => ("under_investigation", "status_notes", remedy(finding)),
        Some(suppression) if is_exception(suppression) => (
            "affected",
            "action_statement",
            describe_suppression(suppression),
        ),
        Some(suppression)
            if suppression.status == "fixed" || suppression.status.starts_with("resolved") =>
        {
            ("fixed", "status_notes", describe_suppression(suppression))
        }
        Some(suppression) => (
            "not_affected",
            "impact_statement",
            describe_suppression(suppression),
        ),
    };
    json!({
        "vulnerability": {
            "@id": advisory_url(finding),
            "name": finding.id,
            "description": finding.summary,
            "aliases": finding.ids.iter().filter(|id| **id != finding.id).collect_vec(),
        },
        "products": [{"@id": product, "subcomponents": [{"@id": component_id(finding)}]}],
        "status": status,
        key: text,
    })
}
