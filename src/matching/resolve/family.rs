//! Loads the names that resemble a typed one, with the CVEs that use each.

use std::collections::{BTreeMap, BTreeSet};

use super::{DOMINANCE, MAX_STEPS, readings::splits};
use crate::matching::{
    Name, ProductIndex,
    index::{CveSet, NamedBy, Products, Rename},
    name::{extends, is_same_vendor},
};

/// How one name is used. [`NamedBy`] explains the sets.
#[derive(Default)]
pub struct Usage {
    pub by_nvd: CveSet,
    pub by_assigner_beside_nvd: CveSet,
    pub by_assigner_alone: CveSet,
    pub by_distributor_alone: CveSet,
    dictionary_entries: u64,
}

impl Usage {
    /// Returns the CVEs that name the product itself, and not just a distribution's package of it.
    pub fn cves(&self) -> CveSet {
        &self.by_nvd | &self.by_assigner_beside_nvd | &self.by_assigner_alone
    }

    /// Returns whether the dictionary or some CVE has the name as that of a product.
    pub(super) fn is_product(&self) -> bool {
        self.dictionary_entries > 0
            || !self.by_nvd.is_empty()
            || !self.by_assigner_beside_nvd.is_empty()
            || !self.by_assigner_alone.is_empty()
    }

    /// Returns whether the name is one of NVD's own. One use is not enough, because NVD has used
    /// some assigners' names once or twice by mistake.
    pub fn is_nvd_name(&self) -> bool {
        let uses_by_nvd = self.by_nvd.len() + self.dictionary_entries.min(1);
        uses_by_nvd * DOMINANCE > self.by_assigner_beside_nvd.len()
    }
}

/// The names that may have to do with one product.
#[derive(Default)]
pub struct Family {
    pub usages: BTreeMap<Name, Usage>,
    /// This maps a deprecated name to the one that replaced it.
    pub(super) successors: BTreeMap<Name, Name>,
    /// The products whose longer names have all been loaded.
    loaded_extensions: BTreeSet<String>,
}

impl Family {
    /// Returns whether the family has every name that extends this product's.
    pub fn has_extensions_of(&self, product: &str) -> bool {
        self.loaded_extensions.contains(product)
    }

    pub fn is_nvd_name(&self, name: &Name) -> bool {
        self.usages.get(name).is_some_and(Usage::is_nvd_name)
    }

    fn usage_mut(&mut self, name: Name) -> &mut Usage {
        self.usages.entry(name).or_default()
    }

    /// Records a rename and returns `true`, unless it is no real one or conflicts with another.
    fn accept(&mut self, rename: &Rename) -> bool {
        let Rename {
            old,
            new,
            entries: moved_entries,
        } = rename;
        // One misfiled entry does not rename a product: most of them must have moved.
        let all_entries = self
            .usages
            .get(old)
            .map_or(0, |usage| usage.dictionary_entries);
        let have_most_moved = moved_entries * 2 > all_entries;
        let is_way_back = self.successors.get(new) == Some(old);
        if !have_most_moved || is_way_back || self.successors.contains_key(old) {
            return false;
        }
        self.successors.insert(old.clone(), new.clone());
        // The rename shows that the dictionary has both names, even if their entries are not here.
        for name in [old, new] {
            let usage = self.usage_mut(name.clone());
            usage.dictionary_entries = usage.dictionary_entries.max(1);
        }
        true
    }
}

/// Builds a [`Family`], and asks the index no question twice.
pub struct FamilyLoader<'a, I> {
    index: &'a I,
    family: Family,
    loaded_products: BTreeSet<String>,
}

impl<'a, I: ProductIndex> FamilyLoader<'a, I> {
    pub fn new(index: &'a I) -> Self {
        Self {
            index,
            family: Family::default(),
            loaded_products: BTreeSet::new(),
        }
    }

    pub fn family(&self) -> &Family {
        &self.family
    }

    pub fn finish(self) -> Family {
        self.family
    }

    /// Loads the products of these readings, and returns the real names that fit one of them.
    pub fn find(&mut self, readings: &[Name]) -> Result<Vec<Name>, I::Error> {
        for reading in readings {
            self.load_product(&reading.product)?;
        }
        let mut found = Vec::new();
        for (name, usage) in &self.family.usages {
            if usage.is_product() && readings.iter().any(|reading| fits(name, reading)) {
                found.push(name.clone());
            }
        }
        Ok(found)
    }

    /// Does what [`Self::find`] does, and keeps only NVD's own names.
    pub fn find_at_nvd(&mut self, readings: &[Name]) -> Result<Vec<Name>, I::Error> {
        let mut found = self.find(readings)?;
        found.retain(|name| self.family.is_nvd_name(name));
        Ok(found)
    }

    pub fn has_nvd_name(&self, names: &[Name]) -> bool {
        names.iter().any(|name| self.family.is_nvd_name(name))
    }

    /// Loads the relatives of these names, and the names that they had before or have now.
    pub fn load_around(&mut self, names: &[Name]) -> Result<(), I::Error> {
        for name in names {
            self.load_relatives(&name.product)?;
            self.follow_renames(name, MAX_STEPS)?;
        }
        Ok(())
    }

    /// Loads a product's names, and those that are longer or shorter by whole words or a number.
    pub fn load_relatives(&mut self, product: &str) -> Result<(), I::Error> {
        if self.family.loaded_extensions.insert(product.to_owned()) {
            self.load(Products::StartingWith(product), |key| extends(key, product))?;
        }
        for halves in splits(product) {
            self.load_product(&halves.vendor)?;
            self.load_product(&halves.product)?;
        }
        self.load_product(product.trim_end_matches(|c: char| c.is_ascii_digit()))
    }

    /// Loads the names that `name` had before or has now, up to `steps` renames away.
    fn follow_renames(&mut self, name: &Name, steps: usize) -> Result<(), I::Error> {
        if steps == 0 {
            return Ok(());
        }
        for rename in self.index.renames(name)? {
            let other = if rename.old == *name {
                &rename.new
            } else {
                &rename.old
            };
            self.load_relatives(&other.product)?;
            if self.family.accept(&rename) {
                self.follow_renames(other, steps - 1)?;
            }
        }
        Ok(())
    }

    /// Loads exactly this product, under every vendor.
    fn load_product(&mut self, product: &str) -> Result<(), I::Error> {
        if self.loaded_products.insert(product.to_owned()) {
            self.load(Products::Named(product), |_| true)?;
        }
        Ok(())
    }

    /// Loads those of the `products` whose key passes `is_wanted`.
    fn load(
        &mut self,
        products: Products,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<(), I::Error> {
        self.index
            .each_name_in_cves(products, |name, named_by, cves| {
                if !is_wanted(&name.product) {
                    return;
                }
                let usage = self.family.usage_mut(name);
                match named_by {
                    NamedBy::Nvd => usage.by_nvd = cves,
                    NamedBy::AssignerBesideNvd => usage.by_assigner_beside_nvd = cves,
                    NamedBy::AssignerAlone => usage.by_assigner_alone = cves,
                    NamedBy::DistributorAlone => usage.by_distributor_alone = cves,
                }
            })?;
        for listed in self.index.names_in_dictionary(products)? {
            if is_wanted(&listed.name.product) {
                self.family.usage_mut(listed.name).dictionary_entries = listed.count;
            }
        }
        Ok(())
    }
}

/// Returns whether a name has the reading's product, and its vendor if it gives one.
fn fits(name: &Name, reading: &Name) -> bool {
    name.product == reading.product
        && (reading.vendor.is_empty() || is_same_vendor(&name.vendor, &reading.vendor))
}
