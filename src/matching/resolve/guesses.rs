//! What a name may mean that neither a CVE nor the dictionary has.

use std::cmp::Reverse;

use nvd_mcp_arguments::nearest;

use super::readings;
use crate::matching::{
    Name, ProductIndex,
    identity::Words,
    index::{CountedName, NamedBy, Products},
    name::{is_same_vendor, name_key},
};
use crate::text::words::distinct;

const MAX_TITLES_READ: usize = 200;
const MAX_INITIALS: usize = 6;
/// A misspelling is taken to have its first few characters right.
const CORRECT_CHARACTERS: usize = 2;
/// A misspelling is taken to be at most this many bytes too long or too short.
const MAX_LENGTH_DIFFERENCE: usize = 2;

pub struct Guesses {
    /// The products whose title in the dictionary is the typed name, or whose initials it is. They
    /// are taken as meant.
    pub certain: Vec<Name>,
    /// The products that are only offered to the user, those with the most CVEs first.
    pub suggestions: Vec<CountedName>,
}

/// Tries the typed product as an abbreviation, as a misspelling, as a vendor, and as a title in the
/// dictionary.
pub fn guess<I: ProductIndex>(index: &I, typed: &Name) -> Result<Guesses, I::Error> {
    let mut certain = abbreviated_products(index, typed)?;
    let mut suggestions = closest_spellings(index, &typed.product)?;
    suggestions.extend(products_by_cves(index, &typed.product)?);
    let phrase = typed.product.replace('_', " ");
    for entry in index.search_dictionary(&phrase, MAX_TITLES_READ)? {
        let fits_vendor =
            typed.vendor.is_empty() || is_same_vendor(&entry.name.vendor, &typed.vendor);
        if !fits_vendor || !is_title_of(&entry.title, &typed.product) {
            suggestions.push(CountedName {
                name: entry.name,
                count: 0,
            });
        } else if !certain.contains(&entry.name) {
            certain.push(entry.name);
        }
    }
    suggestions.sort_by_key(|suggestion| Reverse(suggestion.count));
    Ok(Guesses {
        certain,
        suggestions,
    })
}

/// Returns the products whose last words have the initials that the typed name ends in, after their
/// vendor as in "Cisco FMC", or after their first words as in "BIG-IP LTM".
fn abbreviated_products<I: ProductIndex>(index: &I, typed: &Name) -> Result<Vec<Name>, I::Error> {
    let mut found = Vec::new();
    for reading in distinct(readings::without_respellings(typed)) {
        let (start, last_word) = reading
            .product
            .rsplit_once('_')
            .unwrap_or(("", &reading.product));
        if last_word.len() > MAX_INITIALS {
            continue;
        }
        let mut names = Vec::new();
        if !start.is_empty() {
            index.each_name_in_cves(
                Products::StartingWith(&format!("{start}_")),
                |name, named_by, _| {
                    let has_vendor =
                        reading.vendor.is_empty() || is_same_vendor(&name.vendor, &reading.vendor);
                    if named_by == NamedBy::Nvd && has_vendor {
                        names.push(name);
                    }
                },
            )?;
        } else if !reading.vendor.is_empty() {
            names.extend(
                index
                    .products_of(&reading.vendor)?
                    .into_iter()
                    .map(|product| product.name),
            );
        }
        let initials = Words::of(last_word);
        found.extend(
            names
                .into_iter()
                .filter(|name| initials.abbreviates(&Words::of(&name.product))),
        );
    }
    Ok(found)
}

/// Returns a vendor's products, those with the most CVEs first.
pub fn products_by_cves<I: ProductIndex>(
    index: &I,
    vendor: &str,
) -> Result<Vec<CountedName>, I::Error> {
    let mut products = index.products_of(vendor)?;
    products.sort_by_key(|product| Reverse(product.count));
    Ok(products)
}

/// Returns NVD's product whose name is closest to `product`, once for each vendor that has it.
fn closest_spellings<I: ProductIndex>(
    index: &I,
    product: &str,
) -> Result<Vec<CountedName>, I::Error> {
    let start: String = product.chars().take(CORRECT_CHARACTERS).collect();
    let mut similar = Vec::new();
    index.each_name_in_cves(Products::StartingWith(&start), |name, named_by, cves| {
        let length_difference = name.product.len().abs_diff(product.len());
        if named_by == NamedBy::Nvd && length_difference <= MAX_LENGTH_DIFFERENCE {
            similar.push(CountedName {
                name,
                count: cves.len(),
            });
        }
    })?;
    let spellings = similar.iter().map(|other| other.name.product.as_str());
    let closest = nearest(product, spellings).map(str::to_owned);
    similar.retain(|other| Some(&other.name.product) == closest.as_ref());
    Ok(similar)
}

/// Returns whether a title is the key `product`, followed by nothing or by a version.
fn is_title_of(title: &str, product: &str) -> bool {
    let title = name_key(title);
    let Some(rest) = title.strip_prefix(product) else {
        return false;
    };
    let rest = rest.trim_start_matches('_');
    rest.is_empty() || rest.starts_with(|c: char| c.is_ascii_digit())
}
