//! SPDX 2, as JSON or as tag-value.

use serde_json::{Value, json};

use super::{
    Inventory, Origin, Read, bad_line, component::Described, items, limits::Budget, numbered_lines,
    text,
};
use crate::model::Kind;

pub fn read(document: &Value) -> Read {
    let mut inventory = Inventory::default();
    for package in items(&document["packages"]) {
        let locators = |kinds: &'static [&str]| {
            let is_wanted = |link: &&Value| {
                text(&link["referenceType"])
                    .is_some_and(|kind| kinds.iter().any(|wanted| kind.ends_with(wanted)))
            };
            items(&package["externalRefs"])
                .iter()
                .filter(is_wanted)
                .filter_map(|link| text(&link["referenceLocator"]))
        };
        let described = Described {
            group: None,
            name: text(&package["name"]),
            version: text(&package["versionInfo"]),
            purl: locators(&["purl"]).next(),
            cpes: locators(&["cpe23Type", "cpe22Type"]).collect(),
            role: text(&package["primaryPackagePurpose"]).unwrap_or_default(),
        };
        inventory.add(
            text(&package["SPDXID"]).unwrap_or_default(),
            described.into(),
        );
    }
    let mut roots: Vec<&str> = items(&document["documentDescribes"])
        .iter()
        .filter_map(text)
        .collect();
    for relationship in items(&document["relationships"]) {
        let [one, kind, other] = ["spdxElementId", "relationshipType", "relatedSpdxElement"]
            .map(|key| text(&relationship[key]).unwrap_or_default());
        match kind {
            "DESCRIBES" | "DESCRIBE" => roots.push(other),
            "DESCRIBED_BY" => roots.push(one),
            "DEPENDS_ON" => depends(&mut inventory, one, other),
            _ if kind.ends_with("DEPENDENCY_OF") => depends(&mut inventory, other, one),
            _ => {}
        }
    }
    // Files are not read, and a name with a colon is in another document.
    let is_elsewhere =
        |reference: &str| reference.contains(':') || reference.to_lowercase().contains("file");
    with_roots(inventory, &roots, is_elsewhere)
}

pub fn depends(inventory: &mut Inventory, one: &str, other: &str) {
    let node = inventory.node(one);
    inventory.needs(node, other);
}

/// In SPDX, what a document describes is one of its packages. `is_elsewhere` holds for a reference that the
/// document need not describe as a package.
pub fn with_roots(
    mut inventory: Inventory,
    roots: &[&str],
    is_elsewhere: impl Fn(&str) -> bool,
) -> Read {
    if inventory.components.is_empty() {
        return Err("it lists no packages. Make the SBOM again".to_owned());
    }
    let mut described = Vec::new();
    for root in roots {
        if !inventory.is_root(root) {
            let node = inventory.add_root(root);
            described.extend(inventory.component_at[node as usize]);
        }
    }
    inventory.subjects = described
        .iter()
        .map(|index| inventory.components[*index].clone())
        .collect();
    // Some tools say that the document describes every package, so only a lone one is taken for the project.
    if let [project] = described[..]
        && inventory.components.len() > 1
        && !inventory.components[project].is_identified()
        && !matches!(
            inventory.components[project].kind,
            Some(Kind::Distribution(_))
        )
    {
        inventory.components[project].origin = Origin::Own;
    }
    let is_nothing = |reference: &str| {
        ["NONE", "NOASSERTION", "NoneElement", "NoAssertionElement"]
            .iter()
            .any(|none| reference.ends_with(none))
    };
    inventory.add_undescribed(|reference| is_elsewhere(reference) || is_nothing(reference));
    Ok(inventory)
}

/// In the shape of the JSON.
pub fn from_tag_value(text: &str) -> Result<Value, String> {
    let (mut packages, mut relationships) = (Vec::<Value>::new(), Vec::new());
    let (mut lines, mut is_in_package) = (numbered_lines(text), false);
    let budget = Budget::default();
    while let Some((number, line)) = lines.next() {
        if line.trim_start().starts_with('#') {
            continue;
        }
        let (tag, value) = line
            .split_once(':')
            .ok_or_else(|| bad_line(number, "a tag with its value"))?;
        if value.contains("<text>")
            && !value.contains("</text>")
            && !lines.any(|(_, line)| line.contains("</text>"))
        {
            return Err(format!("the <text> of line {number} does not end"));
        }
        if matches!(tag.trim(), "PackageName" | "ExternalRef" | "Relationship") {
            budget.take_container()?;
        }
        let words: Vec<&str> = value.split_whitespace().take(4).collect();
        match (
            tag.trim(),
            packages.last_mut().filter(|_| is_in_package),
            &words[..],
        ) {
            ("PackageName", ..) => {
                packages.push(json!({"name": value, "externalRefs": []}));
                is_in_package = true;
            }
            ("FileName" | "SnippetSPDXID", ..) => is_in_package = false,
            // The tag that would begin the next package is missing.
            ("SPDXID", Some(package), _) if package.get("SPDXID").is_some() => {
                return Err(bad_line(number, "in a package"));
            }
            ("SPDXID", Some(package), _) => package["SPDXID"] = value.into(),
            ("PackageVersion", Some(package), _) => package["versionInfo"] = value.into(),
            ("PrimaryPackagePurpose", Some(package), _) => {
                package["primaryPackagePurpose"] = value.into()
            }
            ("ExternalRef", Some(package), [_, kind, locator]) => {
                let link = json!({"referenceType": kind, "referenceLocator": locator});
                package["externalRefs"]
                    .as_array_mut()
                    .into_iter()
                    .for_each(|links| links.push(link.clone()));
            }
            ("ExternalRef", None, _) => return Err(bad_line(number, "in a package")),
            ("Relationship", _, [one, kind, other]) => {
                relationships
                    .push(json!({"spdxElementId": one, "relationshipType": kind, "relatedSpdxElement": other}));
            }
            _ => {}
        }
    }
    Ok(Value::from_iter([
        ("packages", packages),
        ("relationships", relationships),
    ]))
}
