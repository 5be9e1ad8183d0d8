//! CycloneDX, any version.

use serde_json::Value;

use super::{Component, Inventory, Read, component::Described, items, text};

pub const IS_A_VEX: &str = "it is a VEX document, which lists no components. Pass it with --vex";

pub fn read(document: &Value) -> Read {
    let mut inventory = listed(document);
    match (inventory.components.is_empty(), document.get("vulnerabilities")) {
        (true, Some(_)) => return Err(IS_A_VEX.to_owned()),
        (true, None) => return Err("it lists no components. Make the SBOM again".to_owned()),
        _ => {}
    }
    for dependency in items(&document["dependencies"]) {
        let Some(one) = text(&dependency["ref"]) else { continue };
        items(&dependency["dependsOn"]).iter().filter_map(text).for_each(|other| inventory.needs(one, other));
    }
    Ok(inventory)
}

/// The components and the subject, without the graph.
pub fn listed(document: &Value) -> Inventory {
    let (mut inventory, subject) =
        (Inventory { is_sbom: true, ..Inventory::default() }, &document["metadata"]["component"]);
    inventory.serial = text(&document["serialNumber"]).map(str::to_owned);
    if subject.is_object() {
        inventory.subjects.push(component(subject));
        inventory.roots.extend(text(&subject["bom-ref"]).map(str::to_owned));
    }
    add_all(&mut inventory, &document["components"]);
    add_all(&mut inventory, &subject["components"]);
    inventory
}

fn add_all(inventory: &mut Inventory, components: &Value) {
    for listed in items(components) {
        inventory.add(text(&listed["bom-ref"]).or(text(&listed["purl"])).unwrap_or_default(), component(listed));
        add_all(inventory, &listed["components"]);
    }
}

fn component(listed: &Value) -> Component {
    let [name, group, version, purl, cpe, role] =
        ["name", "group", "version", "purl", "cpe", "type"].map(|key| text(&listed[key]));
    Described { name, group, version, purl, cpes: Vec::from_iter(cpe), role: role.unwrap_or_default() }.into()
}
