//! Groups the names that stand for the same product.
//!
//! Each name points to at most one other: its successor in the dictionary, or a name of which it is
//! an alias. The name at the end of that chain is the main name of its group.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    MAX_STEPS,
    family::{Family, Usage},
};
use crate::matching::{
    Name,
    index::CveSet,
    name::{
        are_vendors_alike, extends, has_same_letters, is_same_vendor, letters_of, short_vendor,
    },
};

/// A name with this ending is the same product, where a paid edition exists beside it.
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

/// A vendor that is named after its product adds at most one of these to the product's name.
const SELF_NAMED_ENDINGS: [&str; 6] = ["", "project", "scm", "team", "org", "dev"];

/// The products of a family, each with all its names.
pub struct Groups<'a> {
    by_main_name: BTreeMap<&'a Name, Group<'a>>,
    main_name_by_name: BTreeMap<&'a Name, &'a Name>,
}

#[derive(Default)]
struct Group<'a> {
    names: Vec<&'a Name>,
    cves: CveSet,
}

impl<'a> Groups<'a> {
    pub fn of(family: &'a Family) -> Self {
        let finder = AliasFinder::new(family);
        let mut by_main_name: BTreeMap<&Name, Group> = BTreeMap::new();
        let mut main_name_by_name = BTreeMap::new();
        for member in members(family).filter(|member| member.usage.is_product()) {
            let main_name = finder.main_name(member.name);
            let group = by_main_name.entry(main_name).or_default();
            group.names.push(member.name);
            group.cves |= member.usage.cves();
            main_name_by_name.insert(member.name, main_name);
        }
        Self {
            by_main_name,
            main_name_by_name,
        }
    }

    pub fn main_names(&self) -> impl Iterator<Item = &'a Name> {
        self.by_main_name.keys().copied()
    }

    /// Returns the main name of the group that `name` is in.
    pub fn main_name_of(&self, name: &Name) -> Option<&'a Name> {
        self.main_name_by_name.get(name).copied()
    }

    /// Returns how many CVEs use any name of a group.
    pub fn cve_count(&self, main_name: &Name) -> u64 {
        self.by_main_name
            .get(main_name)
            .map_or(0, |group| group.cves.len())
    }

    /// Returns all names of a group, the main one first.
    pub fn names_of(&self, main_name: &Name) -> Vec<Name> {
        let mut names = vec![main_name.clone()];
        if let Some(group) = self.by_main_name.get(main_name) {
            let aliases = group
                .names
                .iter()
                .copied()
                .filter(|name| *name != main_name);
            names.extend(aliases.cloned());
        }
        names
    }
}

/// One name of a family, with how it is used.
#[derive(Clone, Copy)]
struct Member<'a> {
    name: &'a Name,
    usage: &'a Usage,
}

fn members(family: &Family) -> impl Iterator<Item = Member<'_>> {
    family
        .usages
        .iter()
        .map(|(name, usage)| Member { name, usage })
}

impl<'a> Member<'a> {
    /// Returns the product's key without the ending of a free edition.
    fn base_product(self) -> &'a str {
        let product = &self.name.product;
        product.strip_suffix(FREE_EDITION).unwrap_or(product)
    }

    /// Returns whether `other` has the same vendor and base product, however they are spelt.
    fn is_respelled_as(self, other: Member) -> bool {
        has_same_letters(&other.name.product, self.base_product())
            && is_same_vendor(&other.name.vendor, &self.name.vendor)
    }

    /// Orders names by how many CVEs NVD has filed under them. Among equals, the first in the
    /// alphabet is the greatest.
    fn prominence(&self) -> (u64, Reverse<&'a Name>) {
        (self.usage.by_nvd.len(), Reverse(self.name))
    }
}

/// Decides which name stands for which.
struct AliasFinder<'a> {
    family: &'a Family,
    nvd_names: Vec<Member<'a>>,
}

impl<'a> AliasFinder<'a> {
    fn new(family: &'a Family) -> Self {
        let nvd_names = members(family)
            .filter(|member| member.usage.is_nvd_name())
            .collect();
        Self { family, nvd_names }
    }

    /// Follows renames and aliases from a name to the one that stands for no other.
    fn main_name(&self, name: &'a Name) -> &'a Name {
        let mut current = name;
        for _ in 0..MAX_STEPS {
            let successor = self.family.successors.get(current);
            match successor.or_else(|| self.stands_for(current)) {
                Some(next) => current = next,
                None => break,
            }
        }
        current
    }

    /// Returns the name of which `name` is an alias, if there is one.
    fn stands_for(&self, name: &'a Name) -> Option<&'a Name> {
        let member = Member {
            name,
            usage: self.family.usages.get(name)?,
        };
        let target = if member.usage.is_nvd_name() {
            self.duplicate_at_nvd(member)
        } else {
            self.nvd_name_in_same_cves(member)
                .or_else(|| self.nvd_name_spelt_alike(member))
                .or_else(|| self.same_product_with_vendor(member))
        };
        target.map(|target| target.name)
    }

    /// Returns those of NVD's names that `member` could stand for: all but itself and those that
    /// it has replaced.
    fn other_nvd_names(&self, member: Member<'a>) -> impl Iterator<Item = Member<'a>> {
        self.nvd_names.iter().copied().filter(move |other| {
            other.name != member.name && self.family.successors.get(other.name) != Some(member.name)
        })
    }

    /// For one of NVD's names, finds a more prominent one of the same product. NVD keeps some
    /// products under several vendors, as they change hands.
    fn duplicate_at_nvd(&self, member: Member<'a>) -> Option<Member<'a>> {
        let product = member.base_product();
        let is_free_edition = product != member.name.product;
        self.other_nvd_names(member)
            .filter(|&other| {
                member.is_respelled_as(other)
                    || (other.name.product == product && have_linked_vendors(member, other))
            })
            .filter(|other| is_free_edition || other.prominence() > member.prominence())
            .max_by_key(Member::prominence)
    }

    /// For an assigner's name, finds a similar name under which NVD has filed most of the CVEs
    /// that both have described.
    fn nvd_name_in_same_cves(&self, member: Member<'a>) -> Option<Member<'a>> {
        let product = member.base_product();
        let assigned = &member.usage.by_assigner_beside_nvd;
        let shared_cves = |other: &Member| other.usage.by_nvd.intersection_len(assigned);
        let is_similar = |other: &Member| {
            extends(&other.name.product, product)
                || extends(product, &other.name.product)
                || is_vendor_and_product(&other.name.product, member.name)
        };
        self.other_nvd_names(member)
            .filter(|other| is_similar(other) && shared_cves(other) * 2 > assigned.len())
            .max_by_key(|other| (other.name.product == product, shared_cves(other)))
    }

    /// For an assigner's name, finds one of NVD's that says the same in another way.
    fn nvd_name_spelt_alike(&self, member: Member<'a>) -> Option<Member<'a>> {
        let fits_any_vendor = member.name.vendor.is_empty() || is_self_named(member.name);
        self.other_nvd_names(member)
            .filter(|&other| {
                member.is_respelled_as(other)
                    || is_vendor_and_product(&other.name.product, member.name)
                    || (fits_any_vendor && other.name.product == member.base_product())
            })
            .max_by_key(|&other| (member.is_respelled_as(other), other.prominence()))
    }

    /// For an assigner's name, finds the spelling of the vendor that assigners most often give the
    /// product in CVEs without CPE data. Any vendor will do if the name has none.
    fn same_product_with_vendor(&self, member: Member<'a>) -> Option<Member<'a>> {
        let vendor = &member.name.vendor;
        let frequency =
            |other: &Member<'a>| (other.usage.by_assigner_alone.len(), Reverse(other.name));
        members(self.family)
            .filter(|other| {
                other.name.product == member.base_product() && other.name != member.name
            })
            .filter(|other| !other.usage.by_assigner_alone.is_empty())
            .filter(|other| {
                vendor.is_empty()
                    || (are_vendors_alike(vendor, &other.name.vendor)
                        && frequency(other) > frequency(&member))
            })
            .max_by_key(frequency)
    }
}

/// Returns whether two vendors' products of the same name are one product: both vendors are named
/// after it, or its name is distinctive and some CVE has it under both.
fn have_linked_vendors(member: Member, other: Member) -> bool {
    // These are such as `squid` and `squid-cache`, or `redis` and `redislabs`.
    let is_renamed = |old: Member, new: Member| {
        is_self_named(old.name) && are_vendors_alike(&old.name.vendor, &new.name.vendor)
    };
    if (is_self_named(member.name) && is_self_named(other.name))
        || is_renamed(member, other)
        || is_renamed(other, member)
    {
        return true;
    }
    let is_generic = member
        .base_product()
        .split('_')
        .all(|word| GENERIC_WORDS.contains(&word));
    !is_generic && !other.usage.by_nvd.is_disjoint(&member.usage.by_nvd)
}

/// Returns whether the vendor is named after the product, as `git`, `git-scm` and `git_project` are
/// after `git`.
fn is_self_named(name: &Name) -> bool {
    let vendor: String = letters_of(short_vendor(&name.vendor)).collect();
    let product: String = letters_of(&name.product).collect();
    vendor
        .strip_prefix(&product)
        .is_some_and(|ending| SELF_NAMED_ENDINGS.contains(&ending))
}

/// Returns whether `key` is a name's vendor and product together, as `linux_kernel` is for
/// `linux:kernel`.
fn is_vendor_and_product(key: &str, name: &Name) -> bool {
    let after_vendor = key.strip_prefix(&name.vendor);
    after_vendor.and_then(|rest| rest.strip_prefix('_')) == Some(&name.product)
}
