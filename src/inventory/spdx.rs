//! SPDX 2, as JSON or as tag-value.

use serde_json::{Value, json};

use super::{Inventory, Read, bad_line, component::Described, items, numbered_lines, text};

pub fn read(document: &Value) -> Read {
    let mut inventory = Inventory::default();
    for package in items(&document["packages"]) {
        let locators = |kinds: &'static [&str]| {
            let is_wanted = |link: &&Value| {
                text(&link["referenceType"]).is_some_and(|kind| kinds.iter().any(|wanted| kind.ends_with(wanted)))
            };
            items(&package["externalRefs"]).iter().filter(is_wanted).filter_map(|link| text(&link["referenceLocator"]))
        };
        let described = Described {
            group: None,
            name: text(&package["name"]),
            version: text(&package["versionInfo"]),
            purl: locators(&["purl"]).next(),
            cpes: locators(&["cpe23Type", "cpe22Type"]).collect(),
            role: text(&package["primaryPackagePurpose"]).unwrap_or_default(),
        };
        inventory.add(text(&package["SPDXID"]).unwrap_or_default(), described.into());
    }
    let mut roots: Vec<&str> = items(&document["documentDescribes"]).iter().filter_map(text).collect();
    for relationship in items(&document["relationships"]) {
        let [one, kind, other] = ["spdxElementId", "relationshipType", "relatedSpdxElement"]
            .map(|key| text(&relationship[key]).unwrap_or_default());
        match kind {
            "DESCRIBES" | "DESCRIBE" => roots.push(other),
            "DESCRIBED_BY" => roots.push(one),
            "DEPENDS_ON" => inventory.needs(one, other),
            _ if kind.ends_with("DEPENDENCY_OF") => inventory.needs(other, one),
            _ => {}
        }
    }
    with_roots(inventory, &roots)
}

/// In SPDX, what a document describes is one of its packages.
pub fn with_roots(mut inventory: Inventory, roots: &[&str]) -> Read {
    inventory.subjects = roots.iter().filter_map(|root| inventory.referred_to(root).cloned()).collect();
    inventory.roots = roots.iter().map(|root| (*root).to_owned()).collect();
    if inventory.components.is_empty() {
        Err("it lists no packages. Make the SBOM again".to_owned())
    } else {
        Ok(inventory)
    }
}

/// In the shape of the JSON.
pub fn from_tag_value(text: &str) -> Result<Value, String> {
    let (mut packages, mut relationships) = (Vec::<Value>::new(), Vec::new());
    let (mut lines, mut is_in_package) = (numbered_lines(text), false);
    while let Some((number, line)) = lines.next() {
        if line.trim_start().starts_with('#') {
            continue;
        }
        let (tag, value) = line.split_once(':').ok_or_else(|| bad_line(number, "a tag with its value"))?;
        if value.contains("<text>") && !value.contains("</text>") && !lines.any(|(_, line)| line.contains("</text>")) {
            return Err(format!("the <text> of line {number} does not end"));
        }
        let words: Vec<&str> = value.split_whitespace().collect();
        match (tag.trim(), packages.last_mut().filter(|_| is_in_package), &words[..]) {
            ("PackageName", ..) => {
                packages.push(json!({"name": value, "externalRefs": []}));
                is_in_package = true;
            }
            ("FileName" | "SnippetSPDXID", ..) => is_in_package = false,
            ("SPDXID", Some(package), _) => package["SPDXID"] = value.into(),
            ("PackageVersion", Some(package), _) => package["versionInfo"] = value.into(),
            ("PrimaryPackagePurpose", Some(package), _) => package["primaryPackagePurpose"] = value.into(),
            ("ExternalRef", Some(package), [_, kind, locator]) => {
                let link = json!({"referenceType": kind, "referenceLocator": locator});
                package["externalRefs"].as_array_mut().into_iter().for_each(|links| links.push(link.clone()));
            }
            ("Relationship", _, [one, kind, other]) => {
                relationships
                    .push(json!({"spdxElementId": one, "relationshipType": kind, "relatedSpdxElement": other}));
            }
            _ => {}
        }
    }
    Ok(json!({"packages": packages, "relationships": relationships}))
}
