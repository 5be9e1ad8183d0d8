//! Reads CycloneDX, in any version.

pub mod xml;

use foldhash::HashSet;
use serde_json::Value;

use super::{Extractor, OtherSyntax, Reads, Sbom, sbom_system::complete_system_packages};
use crate::inventory::{
    Component, Inventory, Item, Node, OWN_TOOL, Origin,
    component::Description,
    error::{FormatError, ReadError},
    json::{DEVELOPMENT_PROPERTY, TRIVY_SOURCE_PROPERTY, items, members, string},
};

pub const EXTRACTOR: Extractor = Extractor {
    name: "CycloneDX",
    reads: Reads::Sbom(Sbom {
        syntaxes: Some("JSON or XML"),
        marks: &["\"bomFormat\"", "cyclonedx.org/schema/bom", "\"bom-ref\""],
        is_document,
        other_syntax: Some(OtherSyntax {
            sniff: xml::is_xml,
            to_json: |text| xml::to_json(text)?.ok_or(ReadError::UnknownFormat),
        }),
        read,
    }),
};

/// The keys of a document that are known to hold no components.
const KEYS_WITHOUT_COMPONENTS: &[&str] = &[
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

#[derive(Debug, thiserror::Error)]
#[error("it lists no components. Make the SBOM again")]
struct NoComponents;

impl FormatError for NoComponents {}

fn is_document(document: &Value) -> bool {
    let has = |key: &str| document.get(key).is_some();
    has("bomFormat") || has("specVersion") && has("components")
}

fn read(document: &Value) -> Result<Inventory, ReadError> {
    // Such a file lists the components that once had findings, and is often kept in the folder that
    // is scanned.
    if is_our_vex(document) {
        return Err(ReadError::IsVex);
    }
    let mut inventory = read_components(document);
    if inventory.items.is_empty() {
        if document.get("vulnerabilities").is_some() {
            return Err(ReadError::IsVex);
        }
        // A package without dependencies has an SBOM too.
        let subject = match inventory.subjects.first() {
            Some(subject) if subject.is_identified() && !may_hide_components(document) => subject,
            _ => return Err(NoComponents.into()),
        };
        inventory.push(subject.clone());
    }
    complete_system_packages(&mut inventory);
    add_graph(&mut inventory, document);
    Ok(inventory)
}

/// Returns whether `--format cyclonedx-vex` wrote the document.
pub fn is_our_vex(document: &Value) -> bool {
    let tools = items(&document["metadata"]["tools"]["components"]);
    // `--format cyclonedx` writes a whole inventory, and says in `compositions` how whole it is.
    document.get("compositions").is_none()
        && document.get("vulnerabilities").is_some()
        && tools.iter().any(|tool| tool["name"] == OWN_TOOL)
}

/// Returns whether a key that is not known has a value that may be a list of components.
fn may_hide_components(document: &Value) -> bool {
    members(document).any(|(key, value)| {
        !KEYS_WITHOUT_COMPONENTS.contains(&key.as_str())
            && !value.is_string()
            && !items(value).is_empty()
    })
}

/// Reads the components and the subject, without the dependencies between them.
fn read_components(document: &Value) -> Inventory {
    let mut inventory = Inventory {
        is_cyclonedx: true,
        serial_number: string(&document["serialNumber"]).map(str::to_lowercase),
        ..Inventory::default()
    };
    let subject = &document["metadata"]["component"];
    if subject.is_object() {
        inventory.subjects.push(component_of(subject));
        if let Some(reference) = reference_of(subject) {
            inventory.add_root(reference);
        }
    }
    add_components(&mut inventory, &document["components"]);
    add_components(&mut inventory, &subject["components"]);

    // An SBOM of files alone has told nothing of the packages in them, so the files are unchecked.
    if inventory
        .components()
        .all(|component| component.origin == Origin::Own)
    {
        for component in inventory
            .items
            .iter_mut()
            .filter_map(Item::as_component_mut)
        {
            if component.kind.is_none() {
                component.origin = Origin::Registry;
            }
        }
    }
    inventory
}

/// Adds a list of components, and those that are nested in them.
fn add_components(inventory: &mut Inventory, list: &Value) {
    for entry in items(list) {
        let is_for_development =
            entry["scope"] == "excluded" || entry[DEVELOPMENT_PROPERTY] == "true";
        let mut component = component_of(entry).for_development_if(is_for_development);
        // Beside the packages, tools list the files that they found them in.
        let is_only_a_file = entry["type"] == "file"
            && ["version", "purl", "cpe"]
                .iter()
                .all(|key| string(&entry[key]).is_none());
        if is_only_a_file {
            component.origin = Origin::Own;
        }
        inventory.add(reference_of(entry).unwrap_or_default(), component);
        add_components(inventory, &entry["components"]);
    }
}

/// Returns the component that an entry of the document describes.
pub fn component_of(entry: &Value) -> Component {
    let component = Component::from(Description {
        name: string(&entry["name"]),
        group: string(&entry["group"]),
        version: string(&entry["version"]),
        purl: string(&entry["purl"]),
        cpes: string(&entry["cpe"]).into_iter().collect(),
        role: string(&entry["type"]).unwrap_or_default(),
    });
    match source_in_properties(entry) {
        Some(source) => component.built_from(&source),
        None => component,
    }
}

/// Returns the source package as `name@version`, where Trivy has put its parts into properties.
fn source_in_properties(entry: &Value) -> Option<String> {
    let part = |ending: &str| string(&entry[format!("{TRIVY_SOURCE_PROPERTY}{ending}")]);
    let name = part("Name")?;
    let Some(version) = part("Version") else {
        return Some(name.to_owned());
    };
    let epoch = part("Epoch")
        .map(|epoch| format!("{epoch}:"))
        .unwrap_or_default();
    let release = part("Release")
        .map(|release| format!("-{release}"))
        .unwrap_or_default();
    Some(format!("{name}@{epoch}{version}{release}"))
}

/// Returns the text by which the rest of the document refers to an entry.
pub fn reference_of(entry: &Value) -> Option<&str> {
    string(&entry["bom-ref"]).or(string(&entry["purl"]))
}

fn add_graph(inventory: &mut Inventory, document: &Value) {
    for entry in items(&document["dependencies"]) {
        let Some(reference) = string(&entry["ref"]) else {
            continue;
        };
        let dependent = inventory.node(reference);
        for dependency in items(&entry["dependsOn"]).iter().filter_map(string) {
            inventory.add_dependency(dependent, dependency);
            mark_bare_group_as_own(inventory, dependent);
        }
    }
    let mut services = HashSet::default();
    collect_service_references(&mut services, &document["services"]);
    // A reference that starts with `urn:cdx:` leads into another document.
    inventory.add_undescribed(|reference| {
        services.contains(reference) || reference.starts_with("urn:cdx:")
    });
}

/// Makes a node a part of the project if it is an application that nothing identifies. Some tools
/// list each lock file in that way, to hang its packages on.
fn mark_bare_group_as_own(inventory: &mut Inventory, node: Node) {
    if let Some(component) = inventory.component_mut(node)
        && component.is_group
        && component.version.is_none()
        && component.kind.is_none()
        && component.products.is_empty()
    {
        component.origin = Origin::Own;
    }
}

fn collect_service_references<'a>(references: &mut HashSet<&'a str>, services: &'a Value) {
    for service in items(services) {
        references.extend(string(&service["bom-ref"]));
        collect_service_references(references, &service["services"]);
    }
}

#[cfg(test)]
mod tests {
    use base64::{Engine, engine::general_purpose::STANDARD};
    use serde_json::json;

    use crate::inventory::extractors::tests::*;

    const SBOM: &str = r#"{
        "bomFormat": "CycloneDX",
        "metadata": {"component": {"bom-ref": "app", "name": "shop"}},
        "components": [
            {"bom-ref": "top", "name": "top", "purl": "pkg:npm/%40us/top@2.0.0", "components": [
                {"bom-ref": "leaf", "group": "org.us", "name": "leaf", "purl": "pkg:maven/leaf@1.0"}
            ]},
            {"name": "server", "version": "v3", "cpe": "cpe:2.3:a:us:server:3.0:p1:*:*:*:*:*:*"},
            {"type": "file", "name": "package-lock.json"},
            {"version": "4"}
        ],
        "services": [{"bom-ref": "billing"}],
        "dependencies": [
            {"ref": "app", "dependsOn": ["top", "billing"]},
            {"ref": "top", "dependsOn": ["leaf", "lost", "pkg:npm/extra@5.0.0"]}
        ]
    }"#;
    const ITEMS: &[&str] = &[
        "@us/top 2.0.0",
        "org.us:leaf 1.0",
        "server 3.0-p1",
        "package-lock.json Own",
        "(no name) 4",
        "gap: lost",
        "extra 5.0.0",
    ];

    #[test]
    fn nested_and_undescribed_components_are_listed() {
        check("bom.json", SBOM, ITEMS);
        check_direct("bom.json", SBOM, &["@us/top 2.0.0"]);
    }

    #[test]
    fn an_sbom_is_found_inside_a_signed_attestation() {
        let statement = format!(r#"{{"predicateType": "bom", "predicate": {SBOM}}}"#);
        let envelope = json!({"payloadType": "in-toto", "payload": STANDARD.encode(statement)});
        check("image.att", &envelope.to_string(), ITEMS);
    }

    #[test]
    fn xml_is_read_like_json() {
        let xml = r#"<bom xmlns="http://cyclonedx.org/schema/bom/1.6"><components>
            <component type="library"><name>a&amp;b</name><version>1</version></component>
            <component><name>leaf</name><purl>pkg:npm/leaf@1.0.0</purl></component>
        </components></bom>"#;
        check("bom.xml", xml, &["a&b 1", "leaf 1.0.0"]);
        check_sniffed(xml, "CycloneDX");
    }

    #[test]
    fn a_document_that_may_have_lost_components_is_refused() {
        for (text, message) in [
            (r#"{"bomFormat": "CycloneDX"}"#, "it lists no components"),
            (
                r#"{"bomFormat": "CycloneDX", "vulnerabilities": []}"#,
                "it is a VEX document",
            ),
            (r#"{"components": [], "components": []}"#, "a key twice"),
            (
                r#"{"predicateType": "slsa", "predicate": {}}"#,
                "it attests something else",
            ),
            ("<bom><components>", "its XML is cut short"),
            (
                "<bom><components/><components/></bom>",
                "<components> twice",
            ),
            ("<bom>&ours;</bom>", "an entity of its own"),
        ] {
            check_refused("bom", text, message);
        }
    }
}
