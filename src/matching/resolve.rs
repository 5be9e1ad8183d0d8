//! From a product's name as someone typed it to all the names that NVD and the assigners use for
//! that product.
//!
//! 1. `readings` lists what the typed name could be, such as a vendor followed by a product.
//! 2. `family` looks those up, and loads the similar names and the renames around them.
//! 3. If nothing has such a name, `guesses` tries the dictionary's titles and close spellings.
//! 4. `aliases` groups the names that stand for one product.
//! 5. This file chooses one group, or finds the name ambiguous, and lists other candidates.

mod aliases;
mod family;
mod guesses;
mod readings;

use std::{cmp::Reverse, collections::BTreeSet};

use aliases::Groups;
pub use family::Family;
use family::FamilyLoader;

use super::{
    Name, ProductIndex,
    index::{CountedName, CveFilter},
    name::{extends, is_same_vendor},
};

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
    /// Other products that the user may have meant, with their numbers of CVEs.
    pub candidates: Vec<CountedName>,
    /// Every name that was looked at on the way.
    pub family: Family,
}

/// Finds the product that `typed` means. An empty vendor stands for any vendor.
pub fn resolve<I: ProductIndex>(index: &I, typed: &Name) -> Result<Resolution, I::Error> {
    let mut loader = FamilyLoader::new(index);
    let mut found = loader.find(&readings::of(typed))?;
    let mut suggestions = Vec::new();
    if found.is_empty() {
        loader.load_relatives(&typed.product)?;
        let guesses = guesses::guess(index, typed)?;
        found = loader.find(&guesses.certain)?;
        suggestions = guesses.suggestions;
    }
    for name in &found {
        loader.load_relatives(&name.product)?;
        loader.follow_renames(name, MAX_STEPS)?;
    }
    let family = loader.finish();

    let groups = Groups::of(&family);
    let main_names = found.iter().filter_map(|name| groups.main_name_of(name));
    let meanings = most_cves_first(&groups, main_names);
    let means_a_vendor = means_a_vendor(index, typed, &meanings)?;
    if means_a_vendor {
        suggestions = guesses::products_by_cves(index, &typed.product)?;
    }
    let is_ambiguous = means_a_vendor || lacks_clear_winner(&meanings);
    let chosen = match meanings.first() {
        Some(best) if !is_ambiguous => Some(&best.name),
        _ => None,
    };

    let related = match chosen {
        Some(chosen) => longer_names_of_same_vendor(&groups, chosen),
        None if meanings.is_empty() => names_sharing_a_start(&groups, typed),
        None => Vec::new(),
    };
    let alternatives = meanings.iter().cloned().chain(related).chain(suggestions);
    Ok(Resolution {
        names: chosen.map(|main| groups.names_of(main)).unwrap_or_default(),
        is_ambiguous,
        candidates: first_candidates(alternatives, chosen),
        family,
    })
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

/// Finds products such as `acme:anvil_pro` beside the chosen `acme:anvil`.
fn longer_names_of_same_vendor(groups: &Groups, chosen: &Name) -> Vec<CountedName> {
    let is_related =
        |name: &&Name| name.vendor == chosen.vendor && extends(&name.product, &chosen.product);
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
    chosen: Option<&Name>,
) -> Vec<CountedName> {
    let mut candidates: Vec<CountedName> = Vec::new();
    for alternative in alternatives {
        let is_repeat = candidates.iter().any(|kept| kept.name == alternative.name);
        if !is_repeat && Some(&alternative.name) != chosen {
            candidates.push(alternative);
        }
        if candidates.len() == MAX_CANDIDATES {
            break;
        }
    }
    candidates
}
