//! Keeps CVEs that say next to nothing about a version from hiding those that do.
//!
//! A CVE that is set aside keeps its verdict of unknown. It is counted, and listed on request.

use super::JudgedCve;
use crate::{
    matching::InstalledVersion,
    model::{Priority, Verdict},
};

/// A flaw that was published this many years before a release is taken to be long fixed in it. The
/// release's year is only an estimate, which may be two or three years late.
const YEARS_UNTIL_OUTDATED: u16 = 6;
/// This many of the CVEs that only resemble or mention the product are listed.
const MAX_VAGUE_LISTED: usize = 20;

/// Why a CVE is not listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetAside {
    /// Its description has the name only by the way, as in "a plugin for WordPress".
    InPassing,
    /// It gives no versions, and is years older than the release.
    Outdated,
    /// It only mentions or resembles the product, and enough riskier ones of its kind are listed.
    Surplus,
}

/// Marks the CVEs to set aside. `judged` must have the riskiest first.
pub fn mark(judged: &mut [JudgedCve], installed: Option<&InstalledVersion>) {
    let is_open = |cve: &JudgedCve| cve.verdict == Verdict::Unknown && cve.set_aside.is_none();
    // What is being exploited is always shown.
    let may_go = |cve: &JudgedCve| is_open(cve) && cve.risk.priority() != Priority::Urgent;

    if let Some(installed) = installed
        && judged.iter().any(may_go)
        && let Some(released) = year_of_release(judged, installed)
    {
        for cve in judged.iter_mut().filter(|cve| may_go(cve)) {
            let is_old = cve
                .year
                .is_some_and(|year| year + YEARS_UNTIL_OUTDATED <= released);
            if is_old && cve.lacks_versions(installed) {
                cve.set_aside = Some(SetAside::Outdated);
            }
        }
    }

    let mut vague: Vec<&mut JudgedCve> = judged
        .iter_mut()
        .filter(|cve| may_go(cve) && cve.is_vague())
        .collect();
    // The highest score stays too, so that a threshold of severity fails as it would on them all.
    let score = |position: &usize| {
        vague[*position]
            .risk
            .score
            .map(|score| (score * 10.0) as u8)
    };
    let most_severe = (0..vague.len()).rev().max_by_key(score);
    let first_unscored = (0..vague.len()).find(|position| score(position).is_none());
    for (position, cve) in vague.iter_mut().enumerate().skip(MAX_VAGUE_LISTED) {
        if ![most_severe, first_unscored].contains(&Some(position)) {
            cve.set_aside = Some(SetAside::Surplus);
        }
    }
}

/// Estimates when a version came out: not before the latest fix that it has, and so about when that
/// fix's CVE did.
fn year_of_release(judged: &[JudgedCve], installed: &InstalledVersion) -> Option<u16> {
    let mut latest = None;
    for cve in judged
        .iter()
        .filter(|cve| cve.verdict == Verdict::NotAffected)
    {
        let (Some(claims), Some(year)) = (cve.claims(), cve.year_of_id()) else {
            continue;
        };
        for fix in claims
            .fixes()
            .filter(|fix| fix.version <= installed.version)
        {
            let found = Some((&fix.version, std::cmp::Reverse(year)));
            if found > latest && fix.is_comparable_to(installed) {
                latest = found;
            }
        }
    }
    latest.map(|(_, year)| year.0)
}
