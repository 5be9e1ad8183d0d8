//! Tells whether one entry of an assigner's list is the product.

use std::cell::OnceCell;

use super::{
    Identity, Likeness, Words,
    listed::{self, Reading, Repository, readings, wordpress_slug},
};
use crate::{
    matching::{
        Name, assigner_spellings, cpe,
        inference::NameInference,
        name::{are_vendors_alike, is_distributor, short_vendor},
        name_key,
    },
    model::nvd::lean::{CveWithRawLinks, List, Product, Reference, Text, read_raw},
};

/// The Go project lists each package of its `Go standard library` as a product of that vendor.
const PARTS_OF_A_LANGUAGE: [&str; 2] = ["_standard_library", "_toolchain"];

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
}

impl Match {
    fn firm(inference: NameInference) -> Fit {
        Fit::Inferred(Self {
            inference,
            is_second_best: false,
            system: None,
        })
    }

    fn second_best(inference: NameInference) -> Fit {
        Fit::Inferred(Self {
            inference,
            is_second_best: true,
            system: None,
        })
    }
}

/// The references of a record, which are read at most once, and only if a name is in doubt.
pub struct RecordLinks<'a> {
    cve: &'a CveWithRawLinks<'a>,
    references: OnceCell<List<Reference<'a>>>,
}

impl<'a> RecordLinks<'a> {
    pub fn of(cve: &'a CveWithRawLinks<'a>) -> Self {
        Self {
            cve,
            references: OnceCell::new(),
        }
    }

    fn urls(&self) -> impl Iterator<Item = &str> {
        let references = self
            .references
            .get_or_init(|| read_raw(self.cve.references));
        references.iter().map(|reference| &*reference.url)
    }

    /// Returns whether a reference leads to the code or to the site of a vendor that passes `test`.
    pub fn lead_to_vendor(&self, test: impl Fn(&str) -> bool) -> bool {
        self.urls().any(|url| {
            let owner = Repository::at(url).map(|repository| repository.owner);
            let domain = || url.split('/').nth(2)?.rsplit('.').nth(1);
            owner
                .or_else(domain)
                .is_some_and(|name| test(&name_key(name)))
        })
    }

    /// Returns whether the record is about a plugin, whose vendor is just its author's account.
    fn is_about_add_on(&self) -> bool {
        let mut descriptions = self.cve.descriptions.iter();
        descriptions.any(|text| text.value.contains("WordPress") || text.value.contains("Joomla"))
            || self
                .urls()
                .any(|url| url.contains("wordpress") || url.contains("patchstack.com"))
    }

    fn has_one_product(&self) -> bool {
        let lists = self.cve.affected.first();
        lists.is_some_and(|list| list.affected_data.len() == 1)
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
                inferred @ Fit::Inferred(_) => return inferred,
                Fit::Similar => best = Fit::Similar,
                Fit::None => {}
            }
        }
        if self.is_named_by_address(&entry)
            && !self.is_sibling(&Words::of(&product.product), entry.vendor)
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

        let is_plain_match = likeness == Likeness::Same && std::ptr::eq(reading, &readings[0]);
        if maker == Maker::Own && !is_plain_match {
            let names = || [&readings[0].words, &reading.words].into_iter();
            if names().any(|name| self.is_sibling(name, entry.vendor)) {
                return Fit::None;
            }
            if likeness < Likeness::Same && names().any(|name| self.filed_elsewhere.contains(name))
            {
                return Fit::Similar;
            }
        }
        // A vendor's own name is no family: "GitLab" does not stand for GitLab Runner.
        let is_family = likeness == Likeness::Broader
            && maker == Maker::Own
            && reading.is_whole
            && !self.has_vendor(&reading.words.letters())
            && !are_vendors_alike(entry.vendor, &reading.words.letters());
        if is_family || (likeness >= Likeness::Variant && self.accepts(maker, likeness, entry)) {
            return Fit::Inferred(Match {
                inference: NameInference::Spelling(text.trim().to_owned()),
                is_second_best: likeness <= Likeness::Variant,
                system: reading.system.clone(),
            });
        }
        let may_be_product = match maker {
            // A vendor that is named after its product has few others: Python's is "CPython".
            Maker::Own => {
                (likeness >= Likeness::Related || self.is_self_named()) && !listed::is_add_on(text)
            }
            _ if self.likeness(&Words::of(short_vendor(entry.vendor))) == Likeness::Same => {
                !listed::is_add_on(text)
            }
            _ => likeness >= Likeness::Variant && !self.is_shared,
        };
        if may_be_product {
            Fit::Similar
        } else {
            Fit::None
        }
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

    fn is_sibling(&self, name: &Words, vendor: &str) -> bool {
        let rest = name.after_vendor(vendor);
        let forms = || [Some(name), rest.as_ref()].into_iter().flatten();
        let mut siblings = self.siblings.iter();
        siblings.any(|sibling| forms().any(|form| sibling.likeness(form) == Likeness::Same))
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
        let is_unmistakable = !self.is_shared && !self.is_established && !self.is_ordinary;
        let repo: Text = read_raw(entry.product.repo);
        if let Some(repository) = Repository::at(&repo) {
            let is_own = self.has_vendor(&name_key(repository.owner));
            return is_own_name(repository.name) && (is_own || is_unmistakable);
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
