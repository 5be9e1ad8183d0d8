//! The rules for roots and references that SPDX 2 and SPDX 3 share.

use super::sbom_system::complete_system_packages;
use crate::{
    inventory::{
        Inventory, Item, Origin,
        error::{FormatError, ReadError},
    },
    model::PurlKind,
};

/// A reference that ends in one of these stands for no element.
const NO_ELEMENT: &[&str] = &["NONE", "NOASSERTION", "NoneElement", "NoAssertionElement"];

#[derive(Debug, thiserror::Error)]
#[error("it lists no packages. Make the SBOM again")]
struct NoPackages;

impl FormatError for NoPackages {}

/// Records that the element `dependent` depends on the element `dependency`.
pub fn add_relationship(inventory: &mut Inventory, dependent: &str, dependency: &str) {
    let node = inventory.node(dependent);
    inventory.add_dependency(node, dependency);
}

/// Completes an inventory that has all its packages and relationships.
///
/// `roots` are the elements that the document describes, which in SPDX are among its packages.
/// `is_other_element` holds for a reference that the document need not describe as a package.
pub fn finish(
    mut inventory: Inventory,
    roots: &[&str],
    is_other_element: impl Fn(&str) -> bool,
) -> Result<Inventory, ReadError> {
    if inventory.items.is_empty() {
        return Err(NoPackages.into());
    }
    complete_system_packages(&mut inventory);
    let mut described_nodes = Vec::new();
    for root in roots {
        if inventory.is_root(root) {
            continue;
        }
        let node = inventory.add_root(root);
        if let Some(Item::Component(package)) = inventory.item_of(node).cloned() {
            inventory.subjects.push(package);
            described_nodes.push(node);
        }
    }
    // Some tools say that the document describes every package, so only a lone one is taken for the
    // project.
    if let [node] = described_nodes[..]
        && inventory.items.len() > 1
        && let Some(project) = inventory.component_mut(node)
        && !project.is_identified()
        && !matches!(project.kind, Some(PurlKind::Distribution(_)))
    {
        project.origin = Origin::Own;
    }
    inventory.mark_development();
    inventory.add_undescribed(|reference| {
        is_other_element(reference) || NO_ELEMENT.iter().any(|none| reference.ends_with(none))
    });
    Ok(inventory)
}
