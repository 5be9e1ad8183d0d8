//! Recognises a product in records that do not use one of its names.
//!
//! `survey` gathers from the index what is known of the product, with the help of `lessons` from
//! NVD's analyses, and `candidates` finds the CVEs to read. `fit` then tells whether an entry of an assigner's list is that product, by the
//! `words` of each `listed` name.

mod candidates;
mod fit;
mod lessons;
mod links;
mod listed;
mod survey;
mod words;

pub use fit::Fit;
pub use lessons::linked_vendors;
pub use links::RecordLinks;
pub use listed::{ADD_ONS, HOSTS};
pub use survey::{Survey, survey};
pub use words::{CODE_NAMES, KINDS, Likeness, Words, is_edition};

use super::{
    Name,
    name::{ProductNames, are_vendors_alike},
};
use crate::text::words::distinct;

/// All that tells one product from others.
pub struct Identity {
    /// The names that stand for the product with no inference.
    pub names: ProductNames,
    /// The names that other spellings are compared with: NVD's, and what the user typed.
    pub spellings: Vec<Words>,
    pub letters: Letters,
    /// The keys of the vendor, as NVD and the assigners have them. It is empty if none is known.
    pub vendors: Vec<String>,
    /// The year in a name such as "SharePoint 2019", if NVD has all years under one name.
    pub year: Option<String>,
    /// The assigners' names that NVD's analyses have shown to be this product.
    learned: Vec<Name>,
    /// The vendor's other products at NVD, as far as their names resemble this one's.
    siblings: Vec<Words>,
    /// The names that resemble this one, but that NVD has filed under other products, or under
    /// others as well.
    filed_elsewhere: Vec<Words>,
    /// Whether other vendors have products of this name.
    is_shared: bool,
    /// The other vendors under which NVD has the name.
    namesake_vendors: Vec<String>,
    /// Whether the name is a word that descriptions use for much else, as `forms` and `php` are.
    pub is_ordinary: bool,
    /// Whether NVD has so many CVEs of the product that its vendor's spellings are all known.
    is_established: bool,
}

/// The spellings of a product as a description is searched for them, without their separators.
pub struct Letters {
    pub names: Vec<String>,
    /// The names without words such as "server".
    pub cores: Vec<String>,
    /// The first few letters of each name's first word, as far as they are in ASCII.
    pub starts: Vec<String>,
}

impl Letters {
    fn of(spellings: &[Words]) -> Self {
        /// A description may split a word where NVD does not, but hardly before this many letters.
        const START_LENGTH: usize = 4;
        let cores: Vec<Words> = spellings.iter().map(Words::core).collect();
        let first_words = spellings
            .iter()
            .chain(&cores)
            .filter_map(|name| name.as_slice().first());
        let start = |word: &String| {
            word.chars()
                .take_while(char::is_ascii)
                .take(START_LENGTH)
                .collect()
        };
        Self {
            names: spellings.iter().map(Words::letters).collect(),
            cores: cores.iter().map(Words::letters).collect(),
            starts: distinct(first_words.map(start)),
        }
    }
}

impl Identity {
    /// Returns whether a vendor's key is that of the product's vendor.
    pub fn has_vendor(&self, vendor: &str) -> bool {
        self.vendors
            .iter()
            .any(|own| are_vendors_alike(own, vendor))
    }

    /// Returns whether the name by itself, without its vendor, can hardly mean anything else.
    pub fn is_unmistakable(&self) -> bool {
        let is_plain_word = self.is_ordinary && self.spellings[0].as_slice().len() == 1;
        !self.is_shared && (self.is_established || !is_plain_word)
    }

    /// Returns whether few records have the name, as that of a product or as a word.
    fn is_rare(&self) -> bool {
        !self.is_shared && !self.is_established && !self.is_ordinary
    }

    /// Returns whether the name is rare and has several words, so that nobody uses it by chance.
    pub fn is_rare_phrase(&self) -> bool {
        self.is_rare() && self.spellings[0].as_slice().len() > 1
    }

    /// Returns whether the vendor is named after the product, as `gitea` is.
    pub fn is_self_named(&self) -> bool {
        let vendor = self
            .vendors
            .first()
            .map(|vendor| Words::of(vendor).letters());
        vendor.is_some() && vendor.as_ref() == self.letters.cores.first()
    }

    /// Compares a name that the product's own `vendor` lists. Either side may start with the
    /// vendor's name.
    fn likeness_under_vendor(&self, listed: &Words, vendor: &str) -> Likeness {
        let vendors = || self.vendors.iter().map(String::as_str).chain([vendor]);
        let with_and_without_vendor = |name: &Words| {
            let mut forms = vec![name.clone()];
            for rest in vendors().filter_map(|vendor| name.after_vendor(vendor)) {
                if !forms.contains(&rest) {
                    forms.push(rest);
                }
            }
            forms
        };
        let listed_forms = with_and_without_vendor(listed);
        let mut best = Likeness::Different;
        for own in self.spellings.iter().flat_map(with_and_without_vendor) {
            for listed in &listed_forms {
                best = best.max(own.likeness(listed));
            }
        }
        best
    }

    /// Compares a name as it stands.
    fn likeness(&self, listed: &Words) -> Likeness {
        let each = self.spellings.iter().map(|own| own.likeness(listed));
        each.max().unwrap_or(Likeness::Different)
    }
}
