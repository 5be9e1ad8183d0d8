//! SPDX 3, as JSON-LD.

use serde_json::Value;

use super::{Inventory, Read, component::Described, items, spdx::with_roots, text};

pub fn read(document: &Value) -> Read {
    let (mut inventory, mut roots) = (Inventory::default(), Vec::new());
    for node in items(&document["@graph"]) {
        let either = |one: &str, other: &str| text(&node[one]).or(text(&node[other]));
        match either("type", "@type").unwrap_or_default() {
            "software_Package" => {
                let identifiers = |kinds: &'static [&str]| {
                    let is_wanted =
                        |id: &&Value| text(&id["externalIdentifierType"]).is_some_and(|kind| kinds.contains(&kind));
                    items(&node["externalIdentifier"]).iter().filter(is_wanted).filter_map(|id| text(&id["identifier"]))
                };
                let described = Described {
                    group: None,
                    name: text(&node["name"]),
                    version: text(&node["software_packageVersion"]),
                    purl: text(&node["software_packageUrl"]).or(identifiers(&["packageUrl"]).next()),
                    cpes: identifiers(&["cpe23", "cpe22"]).collect(),
                    role: text(&node["software_primaryPurpose"]).unwrap_or_default(),
                };
                inventory.add(either("spdxId", "@id").unwrap_or_default(), described.into());
            }
            "software_Sbom" | "SpdxDocument" => roots.extend(items(&node["rootElement"]).iter().filter_map(text)),
            _ if node["relationshipType"] == "dependsOn" => {
                let one = text(&node["from"]).unwrap_or_default();
                items(&node["to"]).iter().filter_map(text).for_each(|other| inventory.needs(one, other));
            }
            _ => {}
        }
    }
    with_roots(inventory, &roots)
}
