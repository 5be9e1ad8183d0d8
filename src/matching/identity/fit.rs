//! Tells whether one entry of an assigner's list is the product.

use super::{
    Identity, Likeness, RecordLinks, Words,
    listed::{self, Reading, Repository, readings, wordpress_slug},
};
use crate::{
    matching::{
        Name, assigner_spellings, cpe,
        inference::NameInference,
        name::{are_vendors_alike, is_distributor, is_same_vendor, short_vendor},
        name_key,
    },
    model::nvd::lean::{List, Product, Text, read_raw},
    text::words::excerpt,
};

/// The Go project lists each package of its `Go standard library` as a product of that vendor.
const PARTS_OF_A_LANGUAGE: [&str; 2] = ["_standard_library", "_toolchain"];

/// A variant's name is shown up to this length.
const MAX_VARIANT_CHARACTERS: usize = 60;

/// How well an entry fits the product.
pub enum Fit {
    None,
    /// It may be the product, or another of the same family.
    Similar,
    Inferred(Match),
}

/// An entry that is taken to be the product.
pub struct Match {
    pub inference: NameInference,
    /// Whether the entry counts only if the record has none that fits better. "Anvil Client" is
    /// Anvil, unless "Anvil" stands beside it.
    pub is_second_best: bool,
    /// The operating system that the entry's name limits it to.
    pub system: Option<String>,
    /// The entry's longer name, if it counts only for a user who has that variant of the product.
    pub only_as: Option<String>,
}

impl Match {
    fn firm(inference: NameInference) -> Fit {
        Fit::Inferred(Self {
            inference,
            is_second_best: false,
            system: None,
            only_as: None,
        })
    }

    fn second_best(inference: NameInference) -> Fit {
        Fit::Inferred(Self {
            inference,
            is_second_best: true,
            system: None,
            only_as: None,
        })
    }
}

/// Whose product an entry is.
#[derive(Clone, Copy, PartialEq)]
enum Maker {
    /// It is the product's own vendor.
    Own,
    /// It names no vendor, or one that is only named after the product.
    Unstated,
    Other,
}

/// One entry, as it is being compared.
struct Entry<'a, 'record> {
    product: &'a Product<'record>,
    vendor: &'a str,
    links: &'a RecordLinks<'record>,
}

/// A name in an entry, with the reading of it that fits the product best.
struct Listed<'a> {
    text: &'a str,
    /// The words of the name as it stands.
    whole: &'a Words,
    reading: &'a Reading,
    likeness: Likeness,
}

impl Listed<'_> {
    fn as_product(&self) -> Fit {
        Fit::Inferred(Match {
            inference: NameInference::Spelling(self.text.trim().to_owned()),
            is_second_best: self.likeness <= Likeness::Variant,
            system: self.reading.system.clone(),
            only_as: None,
        })
    }

    fn as_variant(&self) -> Fit {
        Fit::Inferred(Match {
            inference: NameInference::Spelling(self.text.trim().to_owned()),
            is_second_best: true,
            system: None,
            only_as: Some(excerpt(self.text, MAX_VARIANT_CHARACTERS)),
        })
    }
}

impl Identity {
    /// Judges an entry that has none of the product's own names.
    pub fn fit<'a>(&self, product: &Product<'a>, links: &RecordLinks<'a>) -> Fit {
        let [name, package] = assigner_spellings(product);
        let is_own_vendor = self.has_vendor(&name.vendor) || self.starts_with_vendor(&name.vendor);
        // A distribution's entry has the versions of one of its packages, and not of the product
        // that it names.
        let is_repackaged = is_distributor(&name.vendor)
            && !name.product.is_empty()
            && !package.product.is_empty()
            && name.product != package.product;
        if is_repackaged {
            let is_alike = || {
                let words = Words::of(&product.product);
                self.likeness_under_vendor(&words, &name.vendor) >= Likeness::Variant
            };
            return if is_own_vendor && is_alike() {
                Fit::Similar
            } else {
                Fit::None
            };
        }
        if self.is_named_by_cpes(product) {
            return Match::firm(NameInference::Cpe);
        }
        if self.learned.contains(&name.shortened()) {
            return Match::firm(NameInference::Analyses(product.product.to_owned()));
        }
        if self.is_language_of(&name.vendor) {
            return Match::firm(NameInference::Spelling(product.vendor.to_owned()));
        }

        let entry = Entry {
            product,
            vendor: &name.vendor,
            links,
        };
        let mut best = Fit::None;
        for (text, key) in [
            (&product.product, &name.product),
            (&product.package_name, &package.product),
        ] {
            if key.is_empty() {
                continue;
            }
            match self.fit_of_name(text, &entry, is_own_vendor) {
                Fit::Inferred(mut found) => {
                    // Several products of one record may share a package.
                    found.is_second_best |= *key != name.product && !name.product.is_empty();
                    return Fit::Inferred(found);
                }
                Fit::Similar => best = Fit::Similar,
                Fit::None => {}
            }
        }
        if self.is_named_by_address(&entry)
            && self.likeness_to_sibling(&Words::of(&product.product), entry.vendor)
                < Likeness::Release
        {
            return Match::second_best(NameInference::Repository);
        }
        best
    }

    /// Returns whether a name, such as the label of one version, stands for the product.
    pub fn is_called(&self, name: &str, vendor: &str) -> bool {
        self.likeness_under_vendor(&Words::of(name), &name_key(vendor)) >= Likeness::Variant
    }

    fn fit_of_name(&self, text: &str, entry: &Entry, is_own_vendor: bool) -> Fit {
        let readings = readings(text);
        let maker = if is_own_vendor || self.is_vouched_for(&readings, entry) {
            Maker::Own
        } else if self.vendors.is_empty() || is_unstated(entry.vendor, &readings) {
            Maker::Unstated
        } else {
            Maker::Other
        };
        let likeness_of = |reading: &Reading| match maker {
            Maker::Own => self.likeness_under_vendor(&reading.words, entry.vendor),
            _ if reading.is_whole => self.likeness(&reading.words),
            _ => Likeness::Different,
        };
        // Of equally good readings, the earlier is the plainer.
        let compared = readings
            .iter()
            .map(|reading| (likeness_of(reading), reading));
        let Some((likeness, reading)) = compared.rev().max_by_key(|(likeness, _)| *likeness) else {
            return Fit::None;
        };

        let listed = Listed {
            text,
            whole: &readings[0].words,
            reading,
            likeness,
        };
        match maker {
            Maker::Own => self.fit_under_own_vendor(&listed, entry),
            _ => self.fit_under_other_vendor(&listed, maker, entry),
        }
    }

    fn fit_under_own_vendor(&self, listed: &Listed, entry: &Entry) -> Fit {
        let Listed {
            whole,
            reading,
            likeness,
            ..
        } = *listed;
        let is_plain_match = likeness == Likeness::Same && reading.words == *whole;
        if !is_plain_match {
            let as_sibling = |name| self.likeness_to_sibling(name, entry.vendor);
            if as_sibling(whole) == Likeness::Same
                || as_sibling(&reading.words) > likeness.max(Likeness::Variant)
            {
                return Fit::None;
            }
            let is_elsewhere = |name| self.filed_elsewhere.contains(name);
            if likeness < Likeness::Same && (is_elsewhere(whole) || is_elsewhere(&reading.words)) {
                return Fit::Similar;
            }
        }
        // A vendor's own name is no family: "GitLab" does not stand for GitLab Runner.
        let letters = reading.words.letters();
        let is_family = likeness == Likeness::Broader
            && reading.is_whole
            && !self.has_vendor(&letters)
            && !are_vendors_alike(entry.vendor, &letters);
        if is_family || likeness >= Likeness::Variant {
            return listed.as_product();
        }
        if listed::is_add_on(listed.text) {
            return Fit::None;
        }
        // A well-known product's variants have names at NVD, and what else has its name is not it.
        if !self.is_established && self.spellings.iter().any(|own| own.is_inside(whole)) {
            return listed.as_variant();
        }
        // A vendor that is named after its product has few others: Python's is "CPython".
        let is_only_product =
            self.is_self_named() && is_same_vendor(entry.vendor, &self.vendors[0]);
        if likeness >= Likeness::Related || is_only_product {
            Fit::Similar
        } else {
            Fit::None
        }
    }

    fn fit_under_other_vendor(&self, listed: &Listed, maker: Maker, entry: &Entry) -> Fit {
        let is_alike = listed.likeness >= Likeness::Variant;
        if is_alike && self.accepts(maker, listed.likeness, entry) {
            return listed.as_product();
        }
        // Some projects list each of their parts as a product, as in FreePBX's `endpoint`.
        let is_part = self.likeness(&Words::of(short_vendor(entry.vendor))) == Likeness::Same
            && !listed::is_add_on(listed.text);
        if is_part && !is_alike && !self.is_established && !self.is_shared {
            listed.as_variant()
        } else if is_part || (is_alike && !self.may_be_namesake_of(entry.vendor)) {
            Fit::Similar
        } else {
            Fit::None
        }
    }

    /// Returns whether a vendor's product of the same name is more likely another than this one.
    fn may_be_namesake_of(&self, vendor: &str) -> bool {
        const MANY_NAMESAKES: usize = 3;
        let is_common = self.is_ordinary
            || self.namesake_vendors.is_empty()
            || self.namesake_vendors.len() >= MANY_NAMESAKES;
        (self.is_shared && is_common)
            || self
                .namesake_vendors
                .iter()
                .any(|other| is_same_vendor(other, vendor))
    }

    /// Returns whether a name that is much like the product's counts under this maker.
    fn accepts(&self, maker: Maker, likeness: Likeness, entry: &Entry) -> bool {
        let is_one_word = self.spellings[0].as_slice().len() == 1;
        let is_plain_word = self.is_ordinary && is_one_word;
        match maker {
            Maker::Own => true,
            Maker::Unstated if is_plain_word => !self.is_shared && !entry.vendor.is_empty(),
            // One rare word under several of NVD's vendors is a project that has changed hands.
            Maker::Unstated => !self.is_shared || (is_one_word && entry.vendor.is_empty()),
            Maker::Other => {
                let is_unmistakable = !self.is_shared && !self.is_established && !is_plain_word;
                is_unmistakable
                    && likeness >= Likeness::Release
                    && (self.is_self_named() || is_from_an_account(entry))
            }
        }
    }

    /// Returns whether an entry with the product's name under another vendor is in a record that
    /// refers to the product's vendor.
    fn is_vouched_for(&self, readings: &[Reading], entry: &Entry) -> bool {
        let is_alike = |reading: &Reading| self.likeness(&reading.words) >= Likeness::Variant;
        !self.is_established
            && readings.iter().any(is_alike)
            && entry.links.lead_to_vendor(|vendor| self.has_vendor(vendor))
    }

    /// Returns whether the product's name starts with a vendor's, as NVD's
    /// `synacor:zimbra_collaboration` does with Zimbra's.
    fn starts_with_vendor(&self, vendor: &str) -> bool {
        let vendor = short_vendor(vendor);
        let starts_with_it =
            |name: &Words| matches!(name.as_slice(), [first, _, ..] if first == vendor);
        self.spellings.iter().any(starts_with_it)
    }

    pub(super) fn is_language_of(&self, vendor: &str) -> bool {
        let mut languages = PARTS_OF_A_LANGUAGE
            .iter()
            .filter_map(|part| vendor.strip_suffix(part));
        languages.any(|language| self.likeness(&Words::of(language)) == Likeness::Same)
    }

    /// Returns how well a name fits the closest of the vendor's other products.
    fn likeness_to_sibling(&self, name: &Words, vendor: &str) -> Likeness {
        let rest = name.after_vendor(vendor);
        let forms = [Some(name), rest.as_ref()].into_iter().flatten();
        let each =
            forms.flat_map(|form| self.siblings.iter().map(|sibling| sibling.likeness(form)));
        each.max().unwrap_or(Likeness::Different)
    }

    fn is_named_by_cpes(&self, product: &Product) -> bool {
        let cpes: List<Text> = read_raw(product.cpes);
        let mut names: Vec<Name> = cpes.iter().map(|text| cpe::name_of(text)).collect();
        names.dedup();
        names.iter().any(|name| {
            self.has_vendor(&name.vendor)
                && self.likeness(&Words::of(&name.product)) == Likeness::Same
        })
    }

    /// Returns whether the entry's repository, or its plugin's page, has the product's name.
    fn is_named_by_address(&self, entry: &Entry) -> bool {
        let is_own_name = |name: &str| self.likeness(&Words::of(name)) == Likeness::Same;
        let repo: Text = read_raw(entry.product.repo);
        if let Some(repository) = Repository::at(&repo) {
            let is_own = self.has_vendor(&name_key(repository.owner));
            return is_own_name(repository.name) && (is_own || self.is_rare());
        }
        let is_unique = !self.is_shared && (!self.is_established || self.has_vendor(entry.vendor));
        is_unique
            && entry.links.has_one_product()
            && entry
                .links
                .urls()
                .filter_map(wordpress_slug)
                .any(is_own_name)
    }
}

fn is_unstated(vendor: &str, readings: &[Reading]) -> bool {
    let is_named_after =
        |reading: &Reading| reading.is_whole && are_vendors_alike(vendor, &reading.words.letters());
    vendor.is_empty() || readings.iter().any(is_named_after)
}

/// Returns whether an entry's vendor is an account at a registry or a site for code. NVD often has
/// a company's or a project's name in its place.
fn is_from_an_account(entry: &Entry) -> bool {
    let owns =
        |url: &str| Repository::at(url).is_some_and(|found| name_key(found.owner) == entry.vendor);
    entry.product.repo.is_some()
        || entry.product.collection_url.is_some()
        || entry.product.product.contains("github.com/")
        || entry.links.urls().any(owns)
        || entry.links.is_about_add_on()
}
