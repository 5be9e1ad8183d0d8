//! From a product's name as someone typed it to all the names that NVD and the assigners use for
//! that product.
//!
//! 1. `readings` lists what the typed name could be, such as a vendor followed by a product.
//! 2. `family` looks those up, and loads the similar names and the renames around them.
//! 3. If nothing has such a name, `guesses` tries the dictionary's titles and close spellings.
//! 4. `aliases` groups the names that stand for one product.
//! 5. `wider` looks for the product that people mean by a name which leaves off "Server" or adds a
//!    year.
//! 6. This file chooses one group, or finds the name ambiguous, and lists other candidates.

mod aliases;
mod family;
mod guesses;
mod readings;
mod wider;

use std::{cmp::Reverse, collections::BTreeSet};

use aliases::Groups;
use family::FamilyLoader;
pub use family::{Family, Usage};
use itertools::Itertools;

use super::{
    Name, ProductIndex,
    index::{CountedName, CveFilter},
    name::{are_vendors_alike, extends, is_same_vendor},
};
use crate::text::words::distinct;

/// One reading of a name is taken if it has this many times the CVEs of any other.
const DOMINANCE: u64 = 4;
const MAX_CANDIDATES: usize = 6;
/// Renames and aliases are followed for at most this many steps, as they may form a circle.
const MAX_STEPS: usize = 8;

/// What a typed name turned out to mean.
pub struct Resolution {
    /// The product's names, the main one first. It is empty if the product is unknown or ambiguous.
    pub names: Vec<Name>,
    pub is_ambiguous: bool,
    /// Whether the main name has more or fewer words than the typed one.
    pub is_widened: bool,
    /// Other products that the user may have meant, with their numbers of CVEs.
    pub candidates: Vec<CountedName>,
    /// Every name that was looked at on the way.
    pub family: Family,
}

impl Resolution {
    /// Returns how each of the product's names is used.
    pub fn usages(&self) -> impl Iterator<Item = &Usage> {
        self.names
            .iter()
            .filter_map(|name| self.family.usages.get(name))
    }
}

/// Finds the product that `typed` means. An empty vendor stands for any vendor. `known` has NVD's
/// names for it if it is well known, and then those count, as far as the index has any.
pub fn resolve<I: ProductIndex>(
    index: &I,
    typed: &Name,
    known: &[Name],
) -> Result<Resolution, I::Error> {
    let mut loader = FamilyLoader::new(index);
    let mut found = Vec::new();
    for name in known {
        found.extend(loader.find(std::slice::from_ref(name))?);
    }
    if !found.is_empty() {
        loader.load_around(&found)?;
        return Ok(of_known_names(loader.finish(), &found, known));
    }

    found = loader.find(&readings::of(typed))?;
    let wider_names = wider::find(index, &mut loader, typed, &found)?;
    let mut suggestions = Vec::new();
    if found.is_empty() {
        loader.load_relatives(&typed.product)?;
        let guesses = guesses::guess(index, typed)?;
        found = loader.find(&guesses.certain)?;
        suggestions = guesses.suggestions;
    }
    loader.load_around(&found)?;
    loader.load_around(&wider_names)?;
    let family = loader.finish();

    let groups = Groups::of(&family);
    let mut meanings = meanings_of(&groups, &found);
    let has_winner =
        !lacks_clear_winner(&meanings) || put_only_nvd_name_first(&mut meanings, &family);
    let wider_meanings = meanings_of(&groups, &wider_names);
    let means_a_vendor = means_a_vendor(index, typed, &meanings)?;
    if means_a_vendor {
        suggestions = guesses::products_by_cves(index, &typed.product)?;
    }
    let is_widened = !means_a_vendor
        && !lacks_clear_winner(&wider_meanings)
        && wider::is_meant(&family, typed, meanings.first(), wider_meanings.first());
    let is_ambiguous = !is_widened && (means_a_vendor || !has_winner);
    let chosen: Vec<&Name> = if is_widened {
        let main = &wider_meanings[0].name;
        let narrower = meanings.iter().map(|meaning| &meaning.name);
        let of_same_vendor = narrower.filter(|name| wider::has_same_vendor(name, main));
        distinct([main].into_iter().chain(of_same_vendor))
    } else {
        let best = meanings.first().filter(|_| !is_ambiguous);
        Vec::from_iter(best.map(|meaning| &meaning.name))
    };

    if is_widened {
        suggestions.clear();
    }
    let related = match chosen.first() {
        Some(main) => {
            let mut related = longer_names_of_same_vendor(&groups, main);
            related.extend(same_name_under_other_vendors(&groups, main));
            related
        }
        None if meanings.is_empty() => names_sharing_a_start(&groups, typed),
        None => Vec::new(),
    };
    let offered_wider = wider_meanings.iter().filter(|_| chosen.is_empty());
    let alternatives = meanings
        .iter()
        .chain(offered_wider)
        .cloned()
        .chain(related)
        .chain(suggestions);
    Ok(Resolution {
        names: chosen
            .iter()
            .flat_map(|main| groups.names_of(main))
            .collect(),
        is_ambiguous,
        is_widened,
        candidates: first_candidates(alternatives, &chosen),
        family,
    })
}

/// Takes the groups of all these names, in their order, as one product.
fn of_known_names(family: Family, found: &[Name], known: &[Name]) -> Resolution {
    let groups = Groups::of(&family);
    let chosen = distinct(found.iter().filter_map(|name| groups.main_name_of(name)));
    let mut related = Vec::new();
    if let Some(main) = chosen.first() {
        related = well_known_namesakes(&groups, known, main);
        related.extend(longer_names_of_same_vendor(&groups, main));
    }
    Resolution {
        names: chosen
            .iter()
            .flat_map(|main| groups.names_of(main))
            .collect(),
        is_ambiguous: false,
        is_widened: false,
        candidates: first_candidates(related.into_iter(), &chosen),
        family,
    }
}

/// Returns the products that these names belong to, the likeliest first.
fn meanings_of(groups: &Groups, names: &[Name]) -> Vec<CountedName> {
    most_cves_first(
        groups,
        names.iter().filter_map(|name| groups.main_name_of(name)),
    )
}

/// Finds other vendors' products that have one of the `known` names, and CVEs enough to be meant, as
/// Cisco's IOS has beside Apple's.
fn well_known_namesakes(groups: &Groups, known: &[Name], chosen: &Name) -> Vec<CountedName> {
    let has_name = |name: &&Name| known.iter().any(|known| known.product == name.product);
    let mut namesakes = most_cves_first(groups, groups.main_names().filter(has_name));
    namesakes.retain(|other| other.count * DOMINANCE * DOMINANCE >= groups.cve_count(chosen));
    namesakes
}

/// Counts the CVEs of the groups with these main names, and sorts them by that, then by name.
fn most_cves_first<'a>(
    groups: &Groups,
    main_names: impl Iterator<Item = &'a Name>,
) -> Vec<CountedName> {
    let mut counted = Vec::new();
    for name in BTreeSet::from_iter(main_names) {
        counted.push(CountedName {
            name: name.clone(),
            count: groups.cve_count(name),
        });
    }
    counted.sort_by_key(|product| Reverse(product.count));
    counted
}

/// Returns whether a name that was typed alone is far more often a vendor's than a product's, as
/// `apache` is. `meanings` are the products that it could be, the likeliest first.
fn means_a_vendor<I: ProductIndex>(
    index: &I,
    typed: &Name,
    meanings: &[CountedName],
) -> Result<bool, I::Error> {
    let Some(best) = meanings.first() else {
        return Ok(false);
    };
    if !typed.vendor.is_empty() || is_same_vendor(&best.name.vendor, &typed.product) {
        return Ok(false);
    }
    let cves_as_vendor = index.cves(CveFilter::Vendor(&typed.product))?.len();
    Ok(cves_as_vendor > DOMINANCE * best.count.max(1))
}

/// Returns whether there are several `meanings`, and the first does not dominate the second.
fn lacks_clear_winner(meanings: &[CountedName]) -> bool {
    match meanings {
        [best, second, ..] => best.count < (second.count * DOMINANCE).max(1),
        _ => false,
    }
}

/// Puts NVD's product first, if the other `meanings` are only assigners' names. Those are mostly the
/// same product under its account on GitHub. Returns whether that was so.
fn put_only_nvd_name_first(meanings: &mut [CountedName], family: &Family) -> bool {
    let at_nvd = meanings
        .iter()
        .positions(|meaning| family.is_nvd_name(&meaning.name));
    let Ok(position) = at_nvd.exactly_one() else {
        return false;
    };
    meanings[..=position].rotate_right(1);
    true
}

/// Finds products such as `acme:anvil_pro` beside the chosen `acme:anvil`.
fn longer_names_of_same_vendor(groups: &Groups, chosen: &Name) -> Vec<CountedName> {
    let is_related =
        |name: &&Name| name.vendor == chosen.vendor && extends(&name.product, &chosen.product);
    most_cves_first(groups, groups.main_names().filter(is_related))
}

/// Finds `adobe:magento` beside the chosen `magento:magento`. A project that is named after its product
/// has often been sold or renamed since.
fn same_name_under_other_vendors(groups: &Groups, chosen: &Name) -> Vec<CountedName> {
    let is_self_named = are_vendors_alike(&chosen.vendor, &chosen.product);
    let is_related = |name: &&Name| is_self_named && name.product == chosen.product;
    most_cves_first(groups, groups.main_names().filter(is_related))
}

/// Finds products whose name starts with the typed one, or with whose name the typed one starts.
fn names_sharing_a_start(groups: &Groups, typed: &Name) -> Vec<CountedName> {
    let is_related = |name: &&Name| {
        name.product.starts_with(&typed.product) || extends(&typed.product, &name.product)
    };
    most_cves_first(groups, groups.main_names().filter(is_related))
}

/// Keeps the first few different `alternatives` to the chosen product.
fn first_candidates(
    alternatives: impl Iterator<Item = CountedName>,
    chosen: &[&Name],
) -> Vec<CountedName> {
    let mut candidates: Vec<CountedName> = Vec::new();
    for alternative in alternatives {
        let is_repeat = candidates.iter().any(|kept| kept.name == alternative.name);
        if !is_repeat && !chosen.contains(&&alternative.name) {
            candidates.push(alternative);
        }
        if candidates.len() == MAX_CANDIDATES {
            break;
        }
    }
    candidates
}
