//! Finds the CVEs that may be about a product without using one of its names.

use itertools::Itertools;

use super::{Identity, Likeness, Words};
use crate::{
    matching::{
        Name, ProductIndex,
        index::{CveFilter, CveSet, NamedBy},
        name::is_same_vendor,
    },
    text::words::distinct,
};

/// All unanalysed CVEs of a vendor are read if they are no more than this.
const FEW_CVES: u64 = 60;

/// A name that an assigner lists, with its CVEs.
pub struct ListedName {
    pub name: Name,
    pub named_by: NamedBy,
    pub cves: CveSet,
}

/// Returns the CVEs whose assigner lists a name that may be the product's. The index has only keys,
/// without brackets or dashes, so this is more generous than the comparison of the record itself.
pub fn by_listed_name(identity: &Identity, listed: &[ListedName]) -> CveSet {
    let mut candidates = CveSet::new();
    for ListedName {
        name,
        named_by,
        cves,
    } in listed
    {
        let words = Words::of(&name.product);
        let is_own_vendor = identity.has_vendor(&name.vendor);
        let least = match named_by {
            NamedBy::AssignerBesideNvd if is_own_vendor => Likeness::Same,
            NamedBy::AssignerBesideNvd => continue,
            _ if is_own_vendor || !(identity.is_ordinary || identity.is_established) => {
                Likeness::Related
            }
            _ => Likeness::Variant,
        };
        let is_learned = *named_by == NamedBy::AssignerAlone && identity.learned.contains(name);
        if is_learned || identity.likeness_under_vendor(&words, &name.vendor) >= least {
            candidates |= cves;
        }
    }
    candidates
}

/// Returns those of the vendor's unanalysed CVEs that are worth reading, and those of a vendor that
/// has the product's name.
pub fn by_vendor<I: ProductIndex>(
    index: &I,
    identity: &Identity,
    of_vendor: &CveSet,
) -> Result<CveSet, I::Error> {
    let mut candidates = CveSet::new();
    if of_vendor.len() <= FEW_CVES || identity.is_self_named() {
        candidates |= of_vendor;
    } else {
        for spelling in &identity.spellings {
            let words = spelling.core();
            candidates |= index.cves(CveFilter::WithWords(words.as_slice()))? & of_vendor;
        }
    }
    let mut of_namesake = CveSet::new();
    let first_words = identity
        .spellings
        .iter()
        .filter_map(|name| name.as_slice().first());
    for word in first_words.unique() {
        index.each_vendor(word, |vendor, cves| {
            if is_same_vendor(vendor, word) || identity.is_language_of(vendor) {
                of_namesake |= cves;
            }
        })?;
    }
    if !of_namesake.is_empty() {
        of_namesake &= index.cves(CveFilter::WithoutCpeData)?;
    }
    Ok(candidates | of_namesake)
}

/// Returns the CVEs that name no product, but whose description has one of the product's names.
pub fn only_mentioning<I: ProductIndex>(
    index: &I,
    identity: &Identity,
    asked: &[Name],
) -> Result<CveSet, I::Error> {
    let vendor = identity
        .vendors
        .first()
        .map(|vendor| vendor.replace('_', " "));
    let is_asked = |spelling: &Words| {
        asked
            .iter()
            .any(|name| Words::of(&name.product) == *spelling)
    };
    let mut searches = Vec::new();
    for spelling in &identity.spellings {
        let has_shorter_one = |other: &Words| other != spelling && other.is_inside(spelling);
        if !identity.is_shared && identity.spellings.iter().any(has_shorter_one) {
            continue;
        }
        let phrase = spelling.as_slice().join(" ");
        // A name that several vendors use, and that the user did not type, needs its vendor too.
        let needs_vendor = identity.is_shared && !is_asked(spelling);
        let vendor_if_needed = vendor.clone().filter(|_| needs_vendor);
        searches.push(Vec::from_iter(
            [phrase].into_iter().chain(vendor_if_needed.clone()),
        ));
        searches.push(Vec::from_iter(
            [spelling.letters()].into_iter().chain(vendor_if_needed),
        ));
        // Without its "Server", a name of one word needs its vendor.
        match (spelling.core().as_slice(), &vendor) {
            (words, _) if words == spelling.as_slice() => {}
            ([word], Some(vendor)) => searches.push(distinct([word.clone(), vendor.clone()])),
            ([_], None) => {}
            (words, _) => searches.push(vec![words.join(" ")]),
        }
    }
    let mut cves = CveSet::new();
    for phrases in distinct(searches) {
        cves |= index.cves(CveFilter::OnlyMentioning(&phrases))?;
    }
    Ok(cves)
}
