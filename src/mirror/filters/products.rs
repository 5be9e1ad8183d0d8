//! The filters by product: by a CPE pattern, or by the name of a vendor and a product.

use nvd_mcp_arguments::Cpe;

use crate::{
    host::store::StoreError,
    matching::{Name, cpe, letters_of, name_key, unanalysed_of_product, unanalysed_of_vendor},
    mirror::{
        Snapshot, Table,
        index::{kind, term},
        search::Search,
        words::push_escaped,
    },
    text::words::distinct,
};

/// Keeps the records that have a CPE whose part, vendor and product fit those of `pattern`.
/// `fits` is given one attribute of the pattern, and the same attribute of a record's CPE. It is the
/// caller's, because NVD's filters differ in whether a wildcard in the record fits a value.
pub(super) fn require_cpe_product(
    search: &mut Search,
    pattern: &Cpe,
    fits: fn(&str, &str) -> bool,
) -> Result<(), StoreError> {
    let mut attributes = pattern.attributes().iter().map(String::as_str);
    let part = attributes.next().unwrap_or(cpe::ANY);
    let vendor = attributes.next().unwrap_or(cpe::ANY);
    let product = attributes.next().unwrap_or(cpe::ANY);

    let prefixes = cpe_term_prefixes(vendor, product);
    // A term is `vendor:product:part`, so that it can be found by its vendor.
    let wanted = [vendor, product, part].map(spelt_as_in_terms);
    search.require_term_prefix(kind::CPE, &prefixes, |value| {
        // `cpe::attributes` skips two fields, which in a CPE name are `cpe` and `2.3`.
        let with_two_empty_fields = ["::", value].concat();
        let mut pairs = wanted.iter().zip(cpe::attributes(&with_two_empty_fields));
        pairs.all(|(wanted, stored)| fits(wanted, stored))
    })
}

/// Returns whether the pattern asks for more than a part, a vendor and a product. The index has
/// only those, so the records must then be read as well.
pub(super) fn constrains_more_than_product(pattern: &Cpe) -> bool {
    let mut after_product = pattern.attributes().iter().skip(3);
    after_product.any(|attribute| attribute != cpe::ANY)
}

/// Returns the starts of all [`kind::CPE`] terms that can fit a vendor and a product, either of
/// which may have a wildcard. The starts with `*` find criteria that have a wildcard of their own.
fn cpe_term_prefixes(vendor: &str, product: &str) -> Vec<String> {
    let any_vendor = "*:".to_owned();
    if let Some(vendor_stem) = cpe::stem(vendor) {
        return vec![vendor_stem.to_owned(), any_vendor];
    }
    let named_product = match cpe::stem(product) {
        Some(product_stem) => format!("{vendor}:{product_stem}"),
        None => format!("{vendor}:{product}:"),
    };
    let any_product = format!("{vendor}:*:");
    vec![named_product, any_product, any_vendor]
}

fn spelt_as_in_terms(attribute: &str) -> String {
    let mut spelling = String::new();
    push_escaped(&mut spelling, attribute);
    spelling
}

/// Keeps the CVEs that name the vendor and the product, as far as those are given. A CVE without CPE
/// data may name them in other words.
pub(super) fn require_vendor_and_product(
    search: &mut Search,
    vendor: Option<&str>,
    product: Option<&str>,
) -> Result<(), StoreError> {
    let snapshot = search.snapshot;
    let vendors = match vendor {
        Some(vendor) => Some(indexed_spellings(snapshot, kind::VENDOR, vendor)?),
        None => None,
    };
    let mut by_name = Search::new(snapshot, Table::Cves);
    let inferred = match (vendor, product) {
        (None, None) => return Ok(()),
        (Some(vendor), None) => {
            by_name.require_any_term(kind::VENDOR, vendors.unwrap_or_default())?;
            unanalysed_of_vendor(snapshot, &name_key(vendor))?
        }
        (_, Some(product)) => {
            let prefixes = product_term_prefixes(snapshot, product, vendors.as_deref())?;
            by_name.require_term_prefix(kind::PRODUCT, &prefixes, |_| true)?;
            let name = Name::of_cpe(vendor.unwrap_or_default(), product);
            unanalysed_of_product(snapshot, &name)?
        }
    };
    search.restrict_to(by_name.candidates()? | inferred);
    Ok(())
}

/// Returns how the terms of a product start, under these spellings of a vendor or under any vendor.
fn product_term_prefixes(
    snapshot: &Snapshot,
    product: &str,
    vendors: Option<&[String]>,
) -> Result<Vec<String>, StoreError> {
    let mut prefixes = Vec::new();
    for product in indexed_spellings(snapshot, kind::PRODUCT, product)? {
        if let Some(vendors) = vendors {
            prefixes.extend(vendors.iter().map(|vendor| format!("{product}:{vendor}:")));
        } else {
            prefixes.push(format!("{product}:"));
        }
    }
    Ok(prefixes)
}

/// Returns the spellings that `name` may have in the CVEs' terms of this kind. They differ only in
/// their separators, as `nodejs` and `node_js` do.
fn indexed_spellings(
    snapshot: &Snapshot,
    kind: &str,
    name: &str,
) -> Result<Vec<String>, StoreError> {
    let key = name_key(name);
    let mut letters = letters_of(&key);
    let mut spellings = Vec::from_iter(letters.next().map(String::from));
    // The spellings grow letter by letter, so that only the few that some term starts with are
    // followed.
    for letter in letters {
        for start in std::mem::take(&mut spellings) {
            for longer in [format!("{start}{letter}"), format!("{start}_{letter}")] {
                if has_term_with_prefix(snapshot, kind, &longer)? {
                    spellings.push(longer);
                }
            }
        }
    }
    // The list must never be empty, because an empty list filters nothing.
    spellings.push(key.clone());
    Ok(distinct(spellings))
}

fn has_term_with_prefix(snapshot: &Snapshot, kind: &str, prefix: &str) -> Result<bool, StoreError> {
    let sql = "SELECT 1 FROM cves_terms WHERE term >= ?1 AND term <= ?2 LIMIT 1";
    let first = term(kind, prefix);
    let last = format!("{first}{}", char::MAX);
    Ok(!snapshot.select_column::<u8>(sql, [first, last])?.is_empty())
}
