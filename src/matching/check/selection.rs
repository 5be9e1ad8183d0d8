//! Finds the CVEs that may concern a product, including those that do not quite name it.

use super::judge::NoClaims;
use crate::matching::{
    Name, ProductIndex,
    index::{CveFilter, CveSet},
    name::{extends, short_vendor},
    resolve::Resolution,
};

/// A CVE that is to be judged.
pub struct Selected {
    /// The CVE's number in the index.
    pub number: u32,
    /// The reason to give should its record not name the product.
    pub if_unnamed: NoClaims,
}

/// The CVEs of a product's family of names, by how closely they name the product.
#[derive(Default)]
struct FamilyCves {
    /// These have one of the product's own names.
    named: CveSet,
    /// These have a distribution's package of the product, and no CPE data.
    repackaged: CveSet,
    /// These have a longer name of the same vendor, which only assigners use.
    longer_name: CveSet,
    /// These have the product's name under another vendor, which only assigners use.
    other_vendor: CveSet,
    /// Whether NVD knows other vendors' products of the same name.
    has_namesakes: bool,
}

/// Returns each CVE to judge once, with the closest way in which it concerns the product.
pub fn select<I: ProductIndex>(
    index: &I,
    typed: &Name,
    resolution: &Resolution,
) -> Result<Vec<Selected>, I::Error> {
    let main = resolution.names.first().unwrap_or(typed);
    let family = sort_family(resolution, main);

    let mut similar = family.longer_name;
    // An assigner may spell the vendor in any way. But under a name that several vendors use,
    // these would be other products.
    if !family.has_namesakes {
        similar |= family.other_vendor;
    }
    // A vendor that is named after its product has few others: Python's is "CPython".
    if short_vendor(&main.vendor) == main.product {
        let of_vendor = index.cves(CveFilter::Vendor(&main.product))?;
        similar |= of_vendor & index.cves(CveFilter::WithoutCpeData)?;
    }
    let mentioned = mentions(index, typed, main, family.has_namesakes)?;

    let mut selected = Vec::new();
    let mut seen = CveSet::new();
    for (cves, if_unnamed) in [
        (family.named, NoClaims::UnreadableProducts),
        (family.repackaged, NoClaims::OnlyRepackaged),
        (similar, NoClaims::SimilarProduct),
        (mentioned, NoClaims::OnlyMentioned),
    ] {
        for number in &cves - &seen {
            selected.push(Selected { number, if_unnamed });
        }
        seen |= cves;
    }
    Ok(selected)
}

fn sort_family(resolution: &Resolution, main: &Name) -> FamilyCves {
    let mut cves = FamilyCves::default();
    for (name, usage) in &resolution.family.usages {
        let is_same_product = name.product == main.product;
        let is_unknown_to_nvd = usage.by_nvd.is_empty();
        let is_longer_name = extends(&name.product, &main.product)
            && short_vendor(&name.vendor) == short_vendor(&main.vendor);
        if is_same_product {
            cves.repackaged |= &usage.by_distributor_alone;
        }
        if resolution.names.contains(name) {
            cves.named |= usage.cves();
        } else if is_unknown_to_nvd && is_longer_name {
            cves.longer_name |= &usage.by_assigner_alone;
        } else if is_unknown_to_nvd && is_same_product {
            cves.other_vendor |= &usage.by_assigner_alone;
        } else if is_same_product && name.vendor != main.vendor && usage.by_nvd.len() > 1 {
            cves.has_namesakes = true;
        }
    }
    cves
}

/// Returns the CVEs that name no product, but whose description has the main or the typed name.
fn mentions<I: ProductIndex>(
    index: &I,
    typed: &Name,
    main: &Name,
    has_namesakes: bool,
) -> Result<CveSet, I::Error> {
    let as_phrase = |key: &str| key.replace('_', " ");
    let mut cves = index.cves(CveFilter::OnlyMentioning(&[as_phrase(&typed.product)]))?;
    if main.product != typed.product {
        let mut phrases = vec![as_phrase(&main.product)];
        // A name that several vendors use, and that the user did not type, needs its vendor too.
        let vendor = short_vendor(&main.vendor);
        if has_namesakes && !vendor.is_empty() {
            phrases.push(as_phrase(vendor));
        }
        cves |= index.cves(CveFilter::OnlyMentioning(&phrases))?;
    }
    Ok(cves)
}
