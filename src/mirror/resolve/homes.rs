//! Which names stand for the same product.

use std::cmp::Reverse;

use super::{MAX_WORDS, Resolver, Usage, extends, is_same_vendor};
use crate::matching::{Name, short_vendor, squashed};

/// The same product, where a paid edition exists beside it.
const FREE_EDITION: &str = "_open_source";

/// Vendors that share a product name made of these, and a CVE, still have different products.
const GENERIC_WORDS: [&str; 24] = [
    "agent",
    "api",
    "application",
    "client",
    "cms",
    "core",
    "database",
    "desktop",
    "directory",
    "enterprise",
    "firmware",
    "framework",
    "ftp",
    "gateway",
    "http",
    "linux",
    "mail",
    "manager",
    "office",
    "os",
    "portal",
    "router",
    "server",
    "web",
];

/// `git`, `git-scm` and `git_project` for the product `git`.
fn is_self_named(name: &Name) -> bool {
    let [vendor, product] =
        [short_vendor(&name.vendor), &name.product].map(|name| squashed(name).collect::<String>());
    matches!(
        vendor.strip_prefix(&product),
        Some("" | "project" | "scm" | "team" | "org" | "dev")
    )
}

impl Resolver<'_> {
    /// The name of NVD's that this one stands for, or else itself.
    pub(super) fn home(&self, name: &Name, nvds: &[(&Name, &Usage)]) -> Name {
        let mut home = name;
        for _ in 0..MAX_WORDS {
            match self
                .renamed
                .get(home)
                .or_else(|| self.stands_for(home, nvds))
            {
                Some(next) => home = next,
                None => break,
            }
        }
        home.clone()
    }

    fn stands_for<'a>(&'a self, name: &Name, nvds: &[(&'a Name, &'a Usage)]) -> Option<&'a Name> {
        let usage = self.family.get(name)?;
        let others = || {
            nvds.iter()
                .copied()
                .filter(|(other, _)| *other != name && self.renamed.get(other) != Some(name))
        };
        let product = name
            .product
            .strip_suffix(FREE_EDITION)
            .unwrap_or(&name.product);
        let is_twin = |other: &Name| {
            squashed(&other.product).eq(squashed(product))
                && is_same_vendor(&other.vendor, &name.vendor)
        };
        let size = |(other, its): &(&'a Name, &Usage)| (its.by_nvd.len(), Reverse(*other));
        if usage.is_nvds() {
            // NVD keeps some products under several vendors, as they change hands.
            let is_distinctive = !product.split('_').all(|word| GENERIC_WORDS.contains(&word));
            let is_double = |(other, its): &(&Name, &Usage)| {
                let is_linked = is_self_named(name) && is_self_named(other)
                    || is_distinctive && !its.by_nvd.is_disjoint(&usage.by_nvd);
                let is_larger =
                    (its.by_nvd.len(), Reverse(*other)) > (usage.by_nvd.len(), Reverse(name));
                (is_twin(other) || other.product == product && is_linked)
                    && (product != name.product || is_larger)
            };
            return others()
                .filter(is_double)
                .max_by_key(size)
                .map(|(other, _)| other);
        }
        // An assigner's name means what NVD has mostly made of it, if the two are alike.
        let spelt_out = format!("{}_{}", name.vendor, name.product);
        let is_alike = |other: &Name| {
            extends(&other.product, product)
                || extends(product, &other.product)
                || other.product == spelt_out
        };
        let shared = |its: &Usage| its.by_nvd.intersection_len(&usage.beside_nvd);
        let mapped = others()
            .filter(|(other, its)| is_alike(other) && shared(its) * 2 > usage.beside_nvd.len());
        let has_no_vendor = name.vendor.is_empty() || is_self_named(name);
        let same = || {
            others().filter(|(other, _)| {
                is_twin(other)
                    || other.product == spelt_out
                    || other.product == product && has_no_vendor
            })
        };
        let best = mapped.max_by_key(|(other, its)| (other.product == product, shared(its)));
        let found = best
            .or_else(|| same().max_by_key(|candidate| (is_twin(candidate.0), size(candidate))))
            .map(|(other, _)| other);
        // Without NVD, an entry that names no vendor goes with the one that does.
        let vendors = self.family.iter().filter(|(other, its)| {
            name.vendor.is_empty()
                && other.product == product
                && *other != name
                && !its.alone.is_empty()
        });
        found.or_else(|| {
            vendors
                .max_by_key(|(_, its)| its.alone.len())
                .map(|(other, _)| other)
        })
    }
}
