//! CycloneDX, any version.

use foldhash::HashSet;
use serde_json::Value;

use super::{
    Component, Inventory, Node, OWN_TOOL, Origin, component::Described, format::Refusal, items,
    text,
};

/// The keys of a document that hold no components.
const OTHER_KEYS: [&str; 15] = [
    "$schema",
    "bomFormat",
    "citations",
    "compositions",
    "declarations",
    "definitions",
    "dependencies",
    "formulation",
    "metadata",
    "schemaLocation",
    "serialNumber",
    "services",
    "signature",
    "specVersion",
    "version",
];

pub fn read(document: &Value) -> Result<Inventory, Refusal> {
    // It lists the components that once had findings, and is often kept in the folder that is scanned.
    if is_our_vex(document) {
        return Err(Refusal::Vex);
    }
    let mut inventory = listed(document);
    if inventory.components.is_empty() {
        if document.get("vulnerabilities").is_some() {
            return Err(Refusal::Vex);
        }
        // A package without dependencies has an SBOM too. But under a key that is not known there may be a list.
        let holds_nothing = |(key, value): (&String, &Value)| {
            OTHER_KEYS.contains(&key.as_str()) || value.is_string() || items(value).is_empty()
        };
        let is_whole = document
            .as_object()
            .into_iter()
            .flatten()
            .all(holds_nothing);
        match inventory
            .subjects
            .first()
            .filter(|subject| is_whole && subject.is_identified())
        {
            Some(subject) => inventory.components.push(subject.clone()),
            None => {
                return Err("it lists no components. Make the SBOM again"
                    .to_owned()
                    .into());
            }
        }
    }
    add_graph(&mut inventory, document);
    Ok(inventory)
}

/// Whether `--format cyclonedx-vex` wrote it.
pub fn is_our_vex(document: &Value) -> bool {
    let tools = items(&document["metadata"]["tools"]["components"]);
    document.get("vulnerabilities").is_some() && tools.iter().any(|tool| tool["name"] == OWN_TOOL)
}

/// The components and the subject, without the graph.
fn listed(document: &Value) -> Inventory {
    let subject = &document["metadata"]["component"];
    let serial = text(&document["serialNumber"]).map(str::to_lowercase);
    let mut inventory = Inventory {
        is_sbom: true,
        serial,
        ..Inventory::default()
    };
    if subject.is_object() {
        inventory.subjects.push(component(subject));
        if let Some(reference) = reference(subject) {
            inventory.add_root(reference);
        }
    }
    add_all(&mut inventory, &document["components"]);
    add_all(&mut inventory, &subject["components"]);
    // An SBOM of files alone has told nothing of the packages in them.
    if inventory
        .components
        .iter()
        .all(|component| component.origin == Origin::Own)
    {
        inventory
            .components
            .iter_mut()
            .filter(|file| file.kind.is_none())
            .for_each(|file| file.origin = Origin::Registry);
    }
    inventory
}

pub fn reference(listed: &Value) -> Option<&str> {
    text(&listed["bom-ref"]).or(text(&listed["purl"]))
}

fn add_all(inventory: &mut Inventory, components: &Value) {
    for listed in items(components) {
        // Beside the packages, tools list the files that they found them in. SPDX keeps those apart.
        let is_only_a_file = listed["type"] == "file"
            && ["version", "purl", "cpe"]
                .iter()
                .all(|key| text(&listed[key]).is_none());
        let component = if is_only_a_file {
            component(listed).with_origin(Origin::Own)
        } else {
            component(listed)
        };
        inventory.add(reference(listed).unwrap_or_default(), component);
        add_all(inventory, &listed["components"]);
    }
}

fn add_graph(inventory: &mut Inventory, document: &Value) {
    let mut services = HashSet::default();
    add_services(&mut services, &document["services"]);
    for dependency in items(&document["dependencies"]) {
        let Some(one) = text(&dependency["ref"]) else {
            continue;
        };
        let node = inventory.node(one);
        for other in items(&dependency["dependsOn"]).iter().filter_map(text) {
            inventory.needs(node, other);
            mark_as_part_of_the_project(inventory, node);
        }
    }
    // A link leads into another document.
    inventory.add_undescribed(|reference| {
        services.contains(reference) || reference.starts_with("urn:cdx:")
    });
}

/// Some tools list each lock file as an application without a version, to hang its packages on.
fn mark_as_part_of_the_project(inventory: &mut Inventory, node: Node) {
    let Some(index) = inventory.component_at[node as usize] else {
        return;
    };
    let component = &mut inventory.components[index];
    if component.is_group
        && component.version.is_none()
        && component.kind.is_none()
        && component.products.is_empty()
    {
        component.origin = Origin::Own;
    }
}

fn add_services<'a>(references: &mut HashSet<&'a str>, services: &'a Value) {
    for service in items(services) {
        references.extend(text(&service["bom-ref"]));
        add_services(references, &service["services"]);
    }
}

pub fn component(listed: &Value) -> Component {
    let [name, group, version, purl, cpe, role] =
        ["name", "group", "version", "purl", "cpe", "type"].map(|key| text(&listed[key]));
    Described {
        name,
        group,
        version,
        purl,
        cpes: Vec::from_iter(cpe),
        role: role.unwrap_or_default(),
    }
    .into()
}
