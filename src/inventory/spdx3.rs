//! SPDX 3, as JSON-LD.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::{
    Inventory, Read,
    component::Described,
    items,
    spdx::{depends, with_roots},
    text,
};

/// `Package` and the classes that extend it.
const PACKAGES: [&str; 4] = [
    "software_Package",
    "Package",
    "ai_AIPackage",
    "dataset_DatasetPackage",
];

fn either<'a>(node: &'a Value, one: &str, other: &str) -> Option<&'a str> {
    text(&node[one]).or(text(&node[other]))
}

fn id_of(node: &Value) -> Option<&str> {
    either(node, "spdxId", "@id")
}

fn class_of(node: &Value) -> Option<&str> {
    either(node, "type", "@type")
}

pub fn read(document: &Value) -> Read {
    let nodes = items(&document["@graph"]);
    // Microsoft's sbom-tool gives each identifier a node of its own, which the package refers to.
    let identifiers: HashMap<&str, &Value> = nodes
        .iter()
        .filter(|node| node.get("identifier").is_some())
        .filter_map(|node| Some((id_of(node)?, node)))
        .collect();
    let mut inventory = Inventory::default();
    let mut roots = Vec::new();
    for node in nodes {
        match class_of(node).unwrap_or_default() {
            class if PACKAGES.contains(&class) || node.get("software_packageUrl").is_some() => {
                inventory.add(
                    id_of(node).unwrap_or_default(),
                    described(node, &identifiers).into(),
                );
            }
            "software_Sbom" | "SpdxDocument" => {
                roots.extend(items(&node["rootElement"]).iter().filter_map(text))
            }
            _ if matches!(
                text(&node["relationshipType"]),
                Some("dependsOn" | "DEPENDS_ON")
            ) =>
            {
                let one = text(&node["from"]).unwrap_or_default();
                items(&node["to"])
                    .iter()
                    .filter_map(text)
                    .for_each(|other| depends(&mut inventory, one, other));
            }
            _ => {}
        }
    }
    let imports = nodes
        .iter()
        .flat_map(|node| items(&node["import"]))
        .filter_map(|import| text(&import["externalSpdxId"]));
    let others: HashSet<&str> = nodes
        .iter()
        .filter(|node| class_of(node).is_some())
        .filter_map(id_of)
        .chain(imports)
        .collect();
    with_roots(inventory, &roots, |reference| others.contains(reference))
}

fn described<'a>(package: &'a Value, identifiers: &HashMap<&str, &'a Value>) -> Described<'a> {
    let identified_as = |kinds: &'static [&str]| {
        let listed = items(&package["externalIdentifier"]).iter();
        let own = listed.map(|id| {
            text(id)
                .and_then(|reference| identifiers.get(reference).copied())
                .unwrap_or(id)
        });
        let wanted = own.filter(|id| {
            text(&id["externalIdentifierType"]).is_some_and(|kind| kinds.contains(&kind))
        });
        wanted.filter_map(|id| text(&id["identifier"]))
    };
    Described {
        group: None,
        name: text(&package["name"]),
        version: text(&package["software_packageVersion"]),
        purl: text(&package["software_packageUrl"])
            .or(identified_as(&["packageUrl", "purl"]).next()),
        cpes: identified_as(&["cpe23", "cpe22"]).collect(),
        role: text(&package["software_primaryPurpose"]).unwrap_or_default(),
    }
}
