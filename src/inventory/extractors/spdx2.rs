//! Reads SPDX 2, as JSON or as tag-value.

mod tag_value;

use serde_json::Value;

use super::{
    Extractor, OtherSyntax, Reads, Sbom,
    spdx_graph::{self, add_relationship},
};
use crate::inventory::{
    Component, Inventory,
    component::Description,
    error::ReadError,
    json::{items, string},
    lines::has_line,
};

pub const EXTRACTOR: Extractor = Extractor {
    name: "SPDX 2",
    reads: Reads::Sbom(Sbom {
        syntaxes: Some("JSON or tag-value"),
        marks: &["\"spdxVersion\"", "\"SPDXID\"", "SPDXVersion:"],
        is_document: |document| {
            document.get("spdxVersion").is_some() || document.get("SPDXID").is_some()
        },
        other_syntax: Some(OtherSyntax {
            sniff: |text| has_line(text, "SPDXVersion:"),
            to_json: tag_value::to_json,
        }),
        read,
    }),
};

fn read(document: &Value) -> Result<Inventory, ReadError> {
    let mut inventory = Inventory::default();
    for package in items(&document["packages"]) {
        let reference = string(&package["SPDXID"]).unwrap_or_default();
        inventory.add(reference, component_of(package));
    }
    let described = items(&document["documentDescribes"]);
    let mut roots: Vec<&str> = described.iter().filter_map(string).collect();
    for relationship in items(&document["relationships"]) {
        let element = string(&relationship["spdxElementId"]).unwrap_or_default();
        let related = string(&relationship["relatedSpdxElement"]).unwrap_or_default();
        match string(&relationship["relationshipType"]).unwrap_or_default() {
            "DESCRIBES" | "DESCRIBE" => roots.push(related),
            "DESCRIBED_BY" => roots.push(element),
            "DEPENDS_ON" => add_relationship(&mut inventory, element, related),
            "DEV_DEPENDENCY_OF" | "TEST_DEPENDENCY_OF" => {
                let project = inventory.node(related);
                inventory.add_project_dependency(project, element, true);
            }
            kind if kind.ends_with("DEPENDENCY_OF") => {
                add_relationship(&mut inventory, related, element);
            }
            _ => {}
        }
    }
    // A reference with a colon leads into another document, and files are not read.
    spdx_graph::finish(inventory, &roots, |reference| {
        reference.contains(':') || reference.to_lowercase().contains("file")
    })
}

fn component_of(package: &Value) -> Component {
    let component = Component::from(Description {
        name: string(&package["name"]),
        group: None,
        version: string(&package["versionInfo"]),
        purl: locators(package, &["purl"]).next(),
        cpes: locators(package, &["cpe23Type", "cpe22Type"]).collect(),
        role: string(&package["primaryPackagePurpose"]).unwrap_or_default(),
    });
    // Trivy names the source package here, and not in the purl.
    let remark = string(&package["sourceInfo"]).unwrap_or_default();
    match remark.strip_prefix("built package from: ") {
        Some(source) => component.built_from(&source.replacen(' ', "@", 1)),
        None => component,
    }
}

/// Returns a package's external references of the given types. A type may be written as a URL that
/// ends in its name.
fn locators<'a>(package: &'a Value, types: &[&str]) -> impl Iterator<Item = &'a str> {
    items(&package["externalRefs"])
        .iter()
        .filter_map(|external| {
            let written_type = string(&external["referenceType"])?;
            if !types.iter().any(|wanted| written_type.ends_with(wanted)) {
                return None;
            }
            string(&external["referenceLocator"])
        })
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const JSON: &str = r#"{
        "spdxVersion": "SPDX-2.3",
        "documentDescribes": ["SPDXRef-shop"],
        "packages": [
            {"SPDXID": "SPDXRef-shop", "name": "shop", "versionInfo": "NOASSERTION"},
            {"SPDXID": "SPDXRef-leaf", "name": "leaf", "externalRefs": [
                {"referenceType": "purl", "referenceLocator": "pkg:pypi/leaf@1.0"}
            ]}
        ],
        "relationships": [
            {"spdxElementId": "SPDXRef-leaf", "relationshipType": "DEV_DEPENDENCY_OF",
                "relatedSpdxElement": "SPDXRef-shop"},
            {"spdxElementId": "SPDXRef-leaf", "relationshipType": "DEPENDS_ON",
                "relatedSpdxElement": "SPDXRef-lost"}
        ]
    }"#;
    const TAG_VALUE: &str = "\
SPDXVersion: SPDX-2.3
DocumentComment: <text>It has
PackageName: quoted</text>
PackageName: shop
SPDXID: SPDXRef-shop
PackageName: leaf
SPDXID: SPDXRef-leaf
ExternalRef: PACKAGE-MANAGER purl pkg:pypi/leaf@1.0
Relationship: SPDXRef-DOCUMENT DESCRIBES SPDXRef-shop
Relationship: SPDXRef-shop DEPENDS_ON SPDXRef-leaf
Relationship: SPDXRef-leaf DEPENDS_ON SPDXRef-lost
Relationship: SPDXRef-leaf DEPENDS_ON NOASSERTION
";

    #[test]
    fn both_syntaxes_give_the_same_packages_and_graph() {
        for text in [JSON, TAG_VALUE] {
            check("sbom", text, &["shop Own", "leaf 1.0", "gap: SPDXRef-lost"]);
            check_direct("sbom", text, &["leaf 1.0"]);
            check_sniffed(text, "SPDX 2");
        }
    }

    #[test]
    fn a_document_that_may_have_lost_packages_is_refused() {
        for (lines, message) in [
            ("", "it lists no packages"),
            ("prose", "line 2 is not a tag with its value"),
            ("Comment: <text>", "the <text> of line 2 does not end"),
            (
                "ExternalRef: a purl pkg:npm/a@1",
                "line 2 is not in a package",
            ),
            (
                "PackageName: a\nSPDXID: a\nSPDXID: b",
                "line 4 is not in a package",
            ),
        ] {
            check_refused("sbom", &format!("SPDXVersion: SPDX-2.3\n{lines}"), message);
        }
    }
}
