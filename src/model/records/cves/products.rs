//! Which products a CVE names.

use hashlink::{LinkedHashMap, LinkedHashSet};

use crate::model::{
    generated::{
        models::cves as nvd,
        records::{AffectedProduct, AssignerProduct, Match, Node, VersionRange},
    },
    nvd::Cve,
};

pub fn children(node: &nvd::Node) -> Vec<Node> {
    node.nested()
        .unwrap_or_default()
        .iter()
        .map(Node::from)
        .collect()
}

/// Depth first: a node's matches, then its children.
fn each_match(cve: &Cve, visit: &mut impl FnMut(&nvd::CpeMatch)) {
    fn walk(node: &nvd::Node, visit: &mut impl FnMut(&nvd::CpeMatch)) {
        node.cpe_match.iter().flatten().for_each(&mut *visit);
        node.nested()
            .unwrap_or_default()
            .iter()
            .for_each(|child| walk(child, visit));
    }
    cve.nodes().for_each(|node| walk(node, visit));
}

pub fn affected_products(cve: &Cve) -> Vec<AffectedProduct> {
    let mut products: LinkedHashMap<(String, bool), Vec<VersionRange>> = LinkedHashMap::new();
    each_match(cve, &mut |entry| {
        let (
            Match {
                criteria,
                vulnerable,
                ..
            },
            range,
        ) = (entry.into(), entry.into());
        match products.get_mut(&(criteria.clone(), vulnerable)) {
            Some(ranges) if ranges.contains(&range) => {}
            Some(ranges) => ranges.push(range),
            None => drop(products.insert((criteria, vulnerable), vec![range])),
        }
    });
    let product = |((criteria, vulnerable), ranges): (_, Vec<_>)| {
        // Beside bounded ranges, an unbounded one has to stay: it says that all versions are affected.
        let ranges = if ranges == [VersionRange::default()] {
            Vec::new()
        } else {
            ranges
        };
        AffectedProduct {
            criteria,
            vulnerable,
            ranges,
        }
    };
    products.into_iter().map(product).collect()
}

pub fn assigner_products(cve: &Cve) -> Option<Vec<AssignerProduct>> {
    let mut nvd_names_one = false;
    each_match(cve, &mut |entry| {
        nvd_names_one |= entry.vulnerable != Some(false)
    });
    if nvd_names_one {
        return None;
    }
    let named = |name: &Option<String>| {
        name.as_deref()
            .map(str::trim)
            .filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("n/a"))
            .map(str::to_owned)
    };
    let mut products = LinkedHashSet::new();
    for entry in cve
        .affected
        .iter()
        .flatten()
        .flat_map(|list| list.affected_data.iter().flatten())
    {
        if let Some(product) = named(&entry.product)
            .or_else(|| named(&entry.package_name))
            .filter(|_| !is_cleared(entry))
        {
            products.get_or_insert((named(&entry.vendor), product));
        }
    }
    (!products.is_empty()).then(|| {
        products
            .into_iter()
            .map(|(vendor, product)| AssignerProduct { vendor, product })
            .collect()
    })
}

/// Some assigners also list the products that they have checked and found unaffected.
fn is_cleared(entry: &nvd::CveAffected10Data) -> bool {
    let versions = || entry.versions.iter().flatten();
    let changes = versions()
        .flat_map(|version| version.changes.iter().flatten())
        .map(|change| &change.status);
    let mut statuses = [&entry.default_status]
        .into_iter()
        .chain(versions().map(|version| &version.status))
        .chain(changes);
    statuses.all(|status| status.as_deref() == Some("unaffected"))
}
