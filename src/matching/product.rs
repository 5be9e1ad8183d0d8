//! The keys under which vendors' and products' names are compared, however they are spelt.

use std::{collections::BTreeSet, fmt};

use crate::model::nvd::lean::Product;

/// What assigners add to a vendor's name, and NVD leaves off.
const COMPANY_WORDS: [&str; 17] = [
    "ag",
    "co",
    "corp",
    "corporation",
    "foundation",
    "gmbh",
    "group",
    "inc",
    "limited",
    "llc",
    "ltd",
    "project",
    "se",
    "software",
    "systems",
    "technologies",
    "technology",
];
/// Their `packageName` is their own build of somebody else's product, with versions of their own.
const DISTRIBUTORS: [&str; 8] = [
    "red_hat",
    "redhat",
    "fedora",
    "canonical",
    "ubuntu",
    "debian",
    "suse",
    "opensuse",
];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub vendor: String,
    pub product: String,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.vendor.is_empty() {
            f.write_str(&self.product)
        } else {
            write!(f, "{}:{}", self.vendor, self.product)
        }
    }
}

/// One letter for one: `İ` would otherwise gain a mark that is no letter.
pub fn lower(c: char) -> char {
    if c.is_ascii() {
        c.to_ascii_lowercase()
    } else {
        c.to_lowercase().next().unwrap_or(c)
    }
}

fn is_kept(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '+' | '#')
}

/// `Apache HTTP Server` becomes `apache_http_server`, and NVD's `notepad\+\+` `notepad++`.
pub fn name_key(name: &str) -> String {
    let (mut key, mut has_gap) = (String::with_capacity(name.len()), false);
    for c in name.chars().filter(|&c| c != '\\') {
        if is_kept(c) {
            if has_gap && !key.is_empty() {
                key.push('_');
            }
            key.push(lower(c));
        }
        has_gap = !is_kept(c);
    }
    key
}

/// A name without its separators, so that `node.js` equals `nodejs`.
pub fn squashed(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|&c| is_kept(c)).map(lower)
}

/// `apache` of `the_apache_software_foundation`.
pub fn short_vendor(key: &str) -> &str {
    let mut short = key.strip_prefix("the_").unwrap_or(key);
    while let Some((rest, _)) = short
        .rsplit_once('_')
        .filter(|(_, last)| COMPANY_WORDS.contains(last))
    {
        short = rest;
    }
    short
}

impl Name {
    pub fn of_cpe(vendor: &str, product: &str) -> Self {
        Self {
            vendor: name_key(vendor),
            product: name_key(product),
        }
    }

    /// As NVD would write it: `Apache Tomcat` of the `Apache Software Foundation` is `apache:tomcat`.
    pub fn shortened(&self) -> Self {
        let vendor = short_vendor(&self.vendor);
        let product = self
            .product
            .strip_prefix(vendor)
            .and_then(|rest| rest.strip_prefix('_'))
            .unwrap_or(&self.product);
        Self {
            vendor: vendor.to_owned(),
            product: product.to_owned(),
        }
    }
}

/// An assigner's product and package, as it wrote them. Either name may be empty.
pub fn spellings_of(entry: &Product) -> [Name; 2] {
    let key = |name: &str| {
        Some(name_key(name))
            .filter(|key| !matches!(key.as_str(), "n_a" | "unknown" | "unspecified"))
            .unwrap_or_default()
    };
    [&entry.product, &entry.package_name].map(|name| Name {
        vendor: key(&entry.vendor),
        product: key(name),
    })
}

/// The same, shortened, each with whether it is only a distribution's package of that name.
pub fn names_of(entry: &Product) -> impl Iterator<Item = (Name, bool)> + use<> {
    let [product, package] = spellings_of(entry).map(|name| name.shortened());
    let is_repackaged = DISTRIBUTORS.contains(&package.vendor.as_str())
        && !product.product.is_empty()
        && product != package;
    [(product, false), (package, is_repackaged)]
        .into_iter()
        .filter(|(name, _)| !name.product.is_empty())
}

/// Every name under which one product appears.
#[derive(Default)]
pub struct Target {
    pub names: BTreeSet<Name>,
}

impl Target {
    /// By the vendor and product of a CPE name, as NVD wrote them.
    pub fn is_cpe(&self, vendor: &str, product: &str) -> bool {
        let is_same =
            |written: &str, key: &str| written == key || squashed(written).eq(squashed(key));
        self.names
            .iter()
            .any(|name| is_same(product, &name.product) && is_same(vendor, &name.vendor))
    }
}
