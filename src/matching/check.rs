//! Every CVE that concerns a product, judged for one version of it.
//!
//! The name is resolved, `selection` finds the CVEs that may concern the product, `parallel` has
//! `judge` give each a verdict, and this file sorts and sums them up.

mod judge;
mod parallel;
mod selection;

use std::{cmp::Reverse, sync::Arc};

pub use judge::JudgedCve;
use judge::{Judge, NoClaims};

use super::{
    InstalledVersion, Name, Platforms, ProductIndex,
    claims::Claims,
    fixes::upgrade_to,
    index::CountedName,
    resolve::{Resolution, resolve},
};
use crate::model::{Verdict, nvd::Record};

/// The product that a user asks about.
pub struct ProductQuery {
    /// An empty vendor stands for any vendor.
    pub name: Name,
    pub installed: Option<InstalledVersion>,
    pub platforms: Platforms,
    /// If this is given, it is the one CVE to judge, and it need not be in the index.
    pub only: Option<Arc<Record>>,
}

/// The answer to a [`ProductQuery`].
#[derive(Default)]
pub struct CheckedProduct {
    /// The product's names, the main one first. It is empty if the product is unknown or ambiguous.
    pub names: Vec<Name>,
    pub is_ambiguous: bool,
    /// Other products that the user may have meant, each with its number of CVEs.
    pub candidates: Vec<CountedName>,
    /// The CVEs in range come first, then the unknown, then those that do not affect the version.
    /// The first two groups have the riskiest first. Rejected CVEs are left out.
    pub judged: Vec<JudgedCve>,
    /// The lowest fix that none of the CVEs has in range, if the installed version needs one.
    pub upgrade_to: Option<String>,
    /// How many CVEs count as not affected although NVD lists just single versions, some of them
    /// newer than the installed one.
    pub only_newer_listed: usize,
    /// A warning that the index may miss some CVEs.
    pub warning: Option<String>,
    /// Whether some CVEs with the name could not be fetched. Whoever fetched them sets this.
    pub is_incomplete: bool,
}

/// Finds the product that a question names, and judges its CVEs.
pub fn check<I: ProductIndex>(
    index: &I,
    question: &ProductQuery,
) -> Result<CheckedProduct, I::Error> {
    let resolution = resolve(index, &question.name)?;
    let mut judged = judge_cves(index, question, &resolution)?;
    judged.sort_by_cached_key(|cve| {
        // Affected and conditional CVEs form one group.
        let group = cve.verdict.min(Verdict::Conditional);
        (Reverse(group), cve.risk.rank(), Reverse(cve.id.clone()))
    });
    let mut checked = CheckedProduct {
        names: resolution.names,
        is_ambiguous: resolution.is_ambiguous,
        candidates: resolution.candidates,
        warning: index.blind_spot()?,
        ..CheckedProduct::default()
    };
    if let Some(installed) = &question.installed {
        checked.upgrade_to = needed_upgrade(&judged, installed);
        checked.only_newer_listed = count_only_newer_listed(&judged, installed);
    }
    checked.judged = judged;
    Ok(checked)
}

fn judge_cves<I: ProductIndex>(
    index: &I,
    question: &ProductQuery,
    resolution: &Resolution,
) -> Result<Vec<JudgedCve>, I::Error> {
    if resolution.is_ambiguous {
        return Ok(Vec::new());
    }
    let judge = Judge::new(question, &resolution.names);
    let Some(record) = &question.only else {
        let selected = selection::select(index, &question.name, resolution)?;
        return parallel::judge_all(index, &judge, &selected);
    };
    if resolution.names.is_empty() {
        return Ok(Vec::new());
    }
    let id = record.text("id").unwrap_or_default();
    let enrichment = index.enrichment_of(&id)?;
    let judged = judge.judge(id, record.json(), &enrichment, NoClaims::OtherProducts);
    Ok(Vec::from_iter(judged))
}

fn needed_upgrade(judged: &[JudgedCve], installed: &InstalledVersion) -> Option<String> {
    if !judged.iter().any(|cve| cve.verdict.is_in_range()) {
        return None;
    }
    let claims: Vec<&Claims> = judged.iter().filter_map(JudgedCve::claims).collect();
    upgrade_to(&claims, installed)
}

fn count_only_newer_listed(judged: &[JudgedCve], installed: &InstalledVersion) -> usize {
    judged
        .iter()
        .filter(|cve| cve.verdict == Verdict::NotAffected)
        .filter_map(JudgedCve::claims)
        .filter(|claims| claims.lists_only_newer(installed))
        .count()
}
