//! Reads SPDX 3, as JSON-LD.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::{
    Extractor, Reads, Sbom,
    spdx_graph::{self, add_relationship},
};
use crate::inventory::{
    Component, Inventory,
    component::Description,
    error::ReadError,
    json::{items, string},
};

pub const EXTRACTOR: Extractor = Extractor {
    name: "SPDX 3",
    reads: Reads::Sbom(Sbom {
        syntaxes: None,
        marks: &["spdx.org/rdf/"],
        is_document: |document| document.get("@graph").is_some(),
        other_syntax: None,
        read,
    }),
};

/// The class `Package`, and the classes that extend it.
const PACKAGE_CLASSES: &[&str] = &[
    "software_Package",
    "Package",
    "ai_AIPackage",
    "dataset_DatasetPackage",
];

/// The elements that are external identifiers, by their ids. Microsoft's sbom-tool makes each
/// identifier an element of its own, which the package refers to.
type Identifiers<'a> = HashMap<&'a str, &'a Value>;

fn id_of(element: &Value) -> Option<&str> {
    string(&element["spdxId"]).or(string(&element["@id"]))
}

fn class_of(element: &Value) -> Option<&str> {
    string(&element["type"]).or(string(&element["@type"]))
}

fn read(document: &Value) -> Result<Inventory, ReadError> {
    let elements = items(&document["@graph"]);
    let identifiers: Identifiers = elements
        .iter()
        .filter(|element| element.get("identifier").is_some())
        .filter_map(|element| Some((id_of(element)?, element)))
        .collect();

    let mut inventory = Inventory::default();
    let mut roots = Vec::new();
    for element in elements {
        let class = class_of(element).unwrap_or_default();
        if PACKAGE_CLASSES.contains(&class) || element.get("software_packageUrl").is_some() {
            let reference = id_of(element).unwrap_or_default();
            inventory.add(reference, component_of(element, &identifiers));
        } else if matches!(class, "software_Sbom" | "SpdxDocument") {
            roots.extend(items(&element["rootElement"]).iter().filter_map(string));
        } else if let Some("dependsOn" | "DEPENDS_ON") = string(&element["relationshipType"]) {
            let dependent = string(&element["from"]).unwrap_or_default();
            for dependency in items(&element["to"]).iter().filter_map(string) {
                add_relationship(&mut inventory, dependent, dependency);
            }
        }
    }
    let known_ids = defined_or_imported_ids(elements);
    spdx_graph::finish(inventory, &roots, |reference| known_ids.contains(reference))
}

fn defined_or_imported_ids(elements: &[Value]) -> HashSet<&str> {
    let mut ids = HashSet::default();
    for element in elements {
        if class_of(element).is_some() {
            ids.extend(id_of(element));
        }
        for import in items(&element["import"]) {
            ids.extend(string(&import["externalSpdxId"]));
        }
    }
    ids
}

fn component_of(package: &Value, identifiers: &Identifiers) -> Component {
    let mut purl = string(&package["software_packageUrl"]);
    let mut cpes = Vec::new();
    for written in items(&package["externalIdentifier"]) {
        let referred_to = string(written).and_then(|id| identifiers.get(id).copied());
        let identifier = referred_to.unwrap_or(written);
        let value = string(&identifier["identifier"]);
        match string(&identifier["externalIdentifierType"]) {
            Some("packageUrl" | "purl") => purl = purl.or(value),
            Some("cpe23" | "cpe22") => cpes.extend(value),
            _ => {}
        }
    }
    Component::from(Description {
        name: string(&package["name"]),
        group: None,
        version: string(&package["software_packageVersion"]),
        purl,
        cpes,
        role: string(&package["software_primaryPurpose"]).unwrap_or_default(),
    })
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const SBOM: &str = r#"{"@graph": [
        {"type": "software_Sbom", "spdxId": "sbom", "rootElement": "shop"},
        {"type": "software_Package", "spdxId": "shop", "name": "shop"},
        {"type": "software_Package", "spdxId": "top", "software_packageUrl": "pkg:npm/top@2.0.0"},
        {"@type": "Package", "@id": "leaf", "name": "leaf", "externalIdentifier": ["id"]},
        {"spdxId": "id", "externalIdentifierType": "purl", "identifier": "pkg:npm/leaf@1.0.0"},
        {"type": "software_File", "spdxId": "readme"},
        {"relationshipType": "dependsOn", "from": "shop", "to": ["top", "readme"]},
        {"relationshipType": "dependsOn", "from": "top", "to": ["leaf", "lost"]}
    ]}"#;

    #[test]
    fn packages_are_identified_in_place_or_through_another_element() {
        check(
            "sbom",
            SBOM,
            &["shop Own", "top 2.0.0", "leaf 1.0.0", "gap: lost"],
        );
        check_direct("sbom", SBOM, &["top 2.0.0"]);
    }

    #[test]
    fn a_document_without_packages_is_refused() {
        check_refused("sbom", r#"{"@graph": []}"#, "it lists no packages");
    }
}
