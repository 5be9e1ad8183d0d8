//! The products that a CVE names, as tools show them.

use hashlink::{LinkedHashMap, LinkedHashSet};

use crate::model::{
    generated::{
        models::cves as nvd,
        records::{AffectedProduct, AssignerProduct, Match, Node, VersionRange},
    },
    nvd::{Cve, rules},
};

/// Returns the nodes inside a node.
pub fn children(node: &nvd::Node) -> Vec<Node> {
    let nested = node.nested().unwrap_or_default();
    nested.iter().map(Node::from).collect()
}

/// Visits every CPE match depth first: those of a node, and then those of its children.
fn each_match(cve: &Cve, visit: &mut impl FnMut(&nvd::CpeMatch)) {
    fn walk(node: &nvd::Node, visit: &mut impl FnMut(&nvd::CpeMatch)) {
        for cpe_match in node.cpe_match.iter().flatten() {
            visit(cpe_match);
        }
        for child in node.nested().unwrap_or_default() {
            walk(&child, visit);
        }
    }
    for node in cve.nodes() {
        walk(node, visit);
    }
}

/// Returns each CPE pattern of the configurations once, with all its ranges of versions.
pub fn affected_products(cve: &Cve) -> Vec<AffectedProduct> {
    let mut ranges_by_pattern: LinkedHashMap<(String, bool), Vec<VersionRange>> =
        LinkedHashMap::new();
    each_match(cve, &mut |cpe_match| {
        let shown = Match::from(cpe_match);
        let range = VersionRange::from(cpe_match);
        let pattern = (shown.criteria, shown.vulnerable);
        // `entry` would move a known pattern to the end of the map.
        if let Some(ranges) = ranges_by_pattern.get_mut(&pattern) {
            if !ranges.contains(&range) {
                ranges.push(range);
            }
        } else {
            ranges_by_pattern.insert(pattern, vec![range]);
        }
    });
    let mut products = Vec::with_capacity(ranges_by_pattern.len());
    for ((criteria, vulnerable), mut ranges) in ranges_by_pattern {
        // An unbounded range is dropped only if it is alone. Beside bounded ones it has to stay,
        // as it says that all versions are affected.
        if ranges == [VersionRange::default()] {
            ranges.clear();
        }
        products.push(AffectedProduct {
            criteria,
            vulnerable,
            ranges,
        });
    }
    products
}

/// Returns the products that the assigners list. Returns `None` if they list none, or if NVD's
/// own configurations name a vulnerable product.
pub fn assigner_products(cve: &Cve) -> Option<Vec<AssignerProduct>> {
    let mut has_vulnerable_cpe = false;
    each_match(cve, &mut |cpe_match| {
        has_vulnerable_cpe |= rules::is_vulnerable(cpe_match.vulnerable);
    });
    if has_vulnerable_cpe {
        return None;
    }
    let lists = cve.affected.iter().flatten();
    let mut names = LinkedHashSet::new();
    for entry in lists.flat_map(|list| list.affected_data.iter().flatten()) {
        let product = real_name(&entry.product).or_else(|| real_name(&entry.package_name));
        if let Some(product) = product
            && !is_cleared(entry)
        {
            names.get_or_insert((real_name(&entry.vendor), product));
        }
    }
    if names.is_empty() {
        return None;
    }
    let products = names
        .into_iter()
        .map(|(vendor, product)| AssignerProduct { vendor, product });
    Some(products.collect())
}

/// Returns a name without the space around it, or `None` if it is empty or `n/a`.
fn real_name(name: &Option<String>) -> Option<String> {
    let name = name.as_deref()?.trim();
    let is_placeholder = name.is_empty() || name.eq_ignore_ascii_case("n/a");
    (!is_placeholder).then(|| name.to_owned())
}

fn is_cleared(entry: &nvd::CveAffected10Data) -> bool {
    let versions = entry.versions.as_deref().unwrap_or_default();
    let of_versions = versions.iter().map(|version| version.status.as_deref());
    let changes = versions
        .iter()
        .flat_map(|version| version.changes.iter().flatten());
    let of_changes = changes.map(|change| change.status.as_deref());
    rules::is_cleared(
        entry.default_status.as_deref(),
        of_versions.chain(of_changes),
    )
}
