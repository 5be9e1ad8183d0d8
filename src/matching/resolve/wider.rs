//! Finds the product that people mean by a name with a word too few or too many: "vCenter" for
//! `vcenter_server`, "AC10" for `ac10_firmware`, "Exchange Server 2019" for `exchange_server`.

use super::{
    DOMINANCE,
    family::{Family, FamilyLoader},
    guesses::products_by_cves,
    readings,
};
use crate::matching::{
    Name, ProductIndex, everyday::names_release_or_edition, identity::Words, index::CountedName,
    name::are_vendors_alike,
};

/// NVD has a device's flaws under its name with this ending.
const FIRMWARE: &str = "_firmware";
/// People leave these off.
const ENDINGS: [&str; 2] = ["_server", FIRMWARE];
/// People add these, besides releases and editions.
const SPARE_WORDS: [&str; 15] = [
    "proxy",
    "database",
    "db",
    "luw",
    "firewall",
    "browser",
    "web",
    "plugin",
    "server",
    "core",
    "software",
    "os",
    "suite",
    "cms",
    "framework",
];
/// No more words than this are dropped from a name.
const MAX_DROPPED_WORDS: usize = 4;

/// Returns NVD's names that are the typed one with an ending. If there are none, and none of the
/// names that were `found` as typed is NVD's, it tries the name with fewer and fewer words, and
/// at last as a vendor's.
pub fn find<I: ProductIndex>(
    index: &I,
    loader: &mut FamilyLoader<I>,
    typed: &Name,
    found: &[Name],
) -> Result<Vec<Name>, I::Error> {
    let mut wider = loader.find_at_nvd(&with_endings(typed))?;
    if typed.vendor.is_empty() {
        wider.extend(common_namesakes(loader, typed, found)?);
    }
    if loader.has_nvd_name(found) {
        return Ok(wider);
    }
    let mut shorter = Name {
        vendor: typed.vendor.clone(),
        product: Words::of(&typed.product).as_slice().join("_"),
    };
    for _ in 0..=MAX_DROPPED_WORDS {
        if !wider.is_empty() {
            break;
        }
        if shorter != *typed {
            let mut names = readings::without_respellings(&shorter);
            names.extend(with_endings(&shorter));
            wider = loader.find_at_nvd(&names)?;
        }
        match shorter.product.rsplit_once('_') {
            Some((rest, last)) if SPARE_WORDS.contains(&last) || names_release_or_edition(last) => {
                shorter.product.truncate(rest.len());
            }
            _ => break,
        }
    }
    if wider.is_empty() && typed.vendor.is_empty() {
        wider = loader.find_at_nvd(&Vec::from_iter(main_product_of(index, &shorter.product)?))?;
    }
    Ok(wider)
}

/// Returns the product that has most of a vendor's CVEs by far, as `roundcube:webmail` has.
fn main_product_of<I: ProductIndex>(index: &I, vendor: &str) -> Result<Option<Name>, I::Error> {
    let products = products_by_cves(index, vendor)?;
    let Some((main, others)) = products.split_first() else {
        return Ok(None);
    };
    let of_others: u64 = others.iter().map(|other| other.count).sum();
    Ok((main.count >= DOMINANCE * of_others.max(1)).then(|| main.name.clone()))
}

/// Returns the products that a name which was typed alone may stand for, if they have far more CVEs
/// than those `found` as typed: `sqlite` for "sqlite3", and `vlc_media_player` for "VLC".
fn common_namesakes<I: ProductIndex>(
    loader: &mut FamilyLoader<I>,
    typed: &Name,
    found: &[Name],
) -> Result<Vec<Name>, I::Error> {
    let mut names = Vec::new();
    if let Some(word) = typed.product.strip_suffix(|c: char| c.is_ascii_digit())
        && word.ends_with(char::is_alphabetic)
    {
        names = loader.find_at_nvd(&[Name::of_cpe("", word)])?;
    }
    loader.load_around(found)?;
    let usages = &loader.family().usages;
    let is_longer_name = |name: &Name| {
        let extends = |short: &Name| {
            let rest = name.product.strip_prefix(&short.product);
            short.vendor == name.vendor && rest.is_some_and(|rest| rest.starts_with('_'))
        };
        found.iter().any(extends)
    };
    names.extend(usages.keys().filter(|name| is_longer_name(name)).cloned());
    let as_typed: u64 = found.iter().map(|name| usages[name].cves().len()).sum();
    names.retain(|name| usages[name].by_nvd.len() >= DOMINANCE * as_typed.max(1));
    Ok(names)
}

fn with_endings(name: &Name) -> Vec<Name> {
    let mut names = Vec::new();
    for reading in readings::without_respellings(name) {
        names.extend(ENDINGS.map(|ending| Name {
            vendor: reading.vendor.clone(),
            product: format!("{}{ending}", reading.product),
        }));
    }
    names
}

/// Returns whether the user means the `wider` product rather than the one that has the name
/// `as_typed`.
pub fn is_meant(
    family: &Family,
    typed: &Name,
    as_typed: Option<&CountedName>,
    wider: Option<&CountedName>,
) -> bool {
    let (Some(as_typed), Some(wider)) = (as_typed, wider) else {
        return wider.is_some();
    };
    if as_typed.name == wider.name {
        return false;
    }
    let is_rare_namesake = wider.count >= DOMINANCE * as_typed.count.max(1);
    if !has_same_vendor(&as_typed.name, &wider.name) {
        return is_rare_namesake;
    }
    is_rare_namesake
        || !family.is_nvd_name(&as_typed.name)
        || wider.name.product.ends_with(FIRMWARE)
        || (typed.vendor.is_empty() && wider.count > as_typed.count)
}

/// Returns whether a name has the vendor of NVD's name `main`, or no vendor at all.
pub fn has_same_vendor(name: &Name, main: &Name) -> bool {
    name.vendor.is_empty() || are_vendors_alike(&name.vendor, &main.vendor)
}
