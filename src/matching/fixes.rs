//! The versions of a product that fix its CVEs.

use std::collections::BTreeMap;

use hashlink::LinkedHashSet;

use super::{
    InstalledVersion, Platforms, assigner::AssignerEntry, claims::Claims, configurations, cpe,
    name::assigner_names, range::Bound,
};
use crate::model::nvd::lean::{self, Cve};

/// Returns the lowest of `fixes` that is above the installed version and passes `is_clear`.
pub fn lowest_clear_fix<'a>(
    fixes: impl Iterator<Item = &'a Bound>,
    installed: &InstalledVersion,
    mut is_clear: impl FnMut(&InstalledVersion) -> bool,
) -> Option<String> {
    let ascending: BTreeMap<_, _> = fixes
        .filter(|fix| fix.version > installed.version)
        .filter(|fix| fix.version.is_comparable_to(&installed.version))
        .map(|fix| (&fix.version, &fix.text))
        .collect();
    for text in ascending.into_values() {
        if let Some(fix) = InstalledVersion::parse(text)
            && !fix.is_packaged
            && is_clear(&fix)
        {
            return Some(text.clone());
        }
    }
    None
}

/// Returns the lowest fix that any of the CVEs names and that lies in none of their ranges.
pub fn upgrade_to(cves: &[&Claims], installed: &InstalledVersion) -> Option<String> {
    // The CVE that ruled out one fix usually rules out the next, so the search goes on from there.
    let mut last_blocker = 0;
    let is_clear = |fix: &InstalledVersion| {
        for index in (last_blocker..cves.len()).chain(0..last_blocker) {
            if cves[index].verdict(Some(fix)).is_in_range() {
                last_blocker = index;
                return false;
            }
        }
        true
    };
    let fixes = cves.iter().flat_map(|claims| claims.fixes());
    lowest_clear_fix(fixes, installed, is_clear)
}

/// Returns each fix that the CVE's assigner names, or else each that NVD does, as a product's name
/// followed by a version.
pub fn named_fixes(cve: &Cve) -> Vec<String> {
    let mut fixes = assigner_fixes(cve);
    if fixes.is_empty() {
        fixes = nvd_fixes(cve);
    }
    let without_repeats: LinkedHashSet<String> = fixes.into_iter().collect();
    without_repeats.into_iter().collect()
}

/// Reads only the first list of products, as any others come from third parties.
fn assigner_fixes(cve: &Cve) -> Vec<String> {
    let Some(list) = cve.affected.first() else {
        return Vec::new();
    };
    let mut fixes = Vec::new();
    for product in list
        .affected_data
        .iter()
        .filter(|product| !product.is_cleared())
    {
        let Some(listed) = assigner_names(product).next() else {
            continue;
        };
        let entry = AssignerEntry::new("", product, &Platforms::default());
        for fix in entry.fixes() {
            fixes.push(format!("{} {}", listed.name.product, fix.text));
        }
    }
    fixes
}

fn nvd_fixes(cve: &Cve) -> Vec<String> {
    let mut fixes = Vec::new();
    for cpe_match in lean::matches(&cve.configurations) {
        if cpe_match.is_vulnerable()
            && let Some(fix) = configurations::range_of(cpe_match).fix()
        {
            let name = cpe::name_of(&cpe_match.criteria);
            fixes.push(format!("{} {}", name.product, fix.text));
        }
    }
    fixes
}
