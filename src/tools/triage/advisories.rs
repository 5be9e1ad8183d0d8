//! Ranks the advisories among the ids, and joins those that are about a CVE among them with it.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use nvd_mcp_arguments::CveId;

use super::subject::first_few_fixes;
use crate::{
    matching::Rank,
    model::{
        AdvisoryId, Priority,
        generated::{
            arguments::NvdTriageCvesArgs,
            enums::{ExploitKind, TriageStanding, Unranked},
            records::TriagedCve,
        },
    },
    text::words::excerpt,
    tools::{
        Call,
        advisory::{AdvisoryLookup, DescribedFlaw, describe_all, look_up},
    },
};

/// An advisory with its rank, or with the reason why it has none.
pub struct RankedAdvisory {
    pub item: TriagedCve,
    pub rank: Result<Rank, Unranked>,
}

/// Returns one item for each flaw that the ids name.
pub async fn rank(call: &mut Call<'_>, ids: &[AdvisoryId]) -> Vec<RankedAdvisory> {
    let mut ranked = Vec::new();
    let mut found = Vec::new();
    for (id, lookup) in ids.iter().zip(look_up(call, ids).await) {
        let (unranked, reason) = match lookup {
            AdvisoryLookup::Found(records) => {
                found.push((id.to_string(), records));
                continue;
            }
            AdvisoryLookup::Missing => (
                Unranked::Missing,
                "OSV publishes no such advisory; it may be very new, or not reviewed".to_owned(),
            ),
            AdvisoryLookup::Unchecked(reason) => (Unranked::Unchecked, reason),
        };
        let item = TriagedCve {
            id: id.to_string(),
            priority: TriageStanding::Unranked(unranked),
            reasons: vec![reason],
            ..TriagedCve::default()
        };
        ranked.push(RankedAdvisory {
            item,
            rank: Err(unranked),
        });
    }
    if !found.is_empty() {
        ranked.extend(describe_all(call, &found).await.into_iter().map(of_flaw));
    }
    ranked
}

fn of_flaw(DescribedFlaw { details, rank }: DescribedFlaw) -> RankedAdvisory {
    // As for a CVE, being exploited outweighs a withdrawal.
    let is_rejected = details.withdrawn && details.is_known_exploited != Some(true);
    let fixes = details.packages.iter().flat_map(|package| {
        package
            .fixes
            .iter()
            .map(|fix| format!("{} {fix}", package.name))
    });
    let exploits = details.exploits.iter().flatten();
    let mut item = TriagedCve {
        priority: TriageStanding::Priority(details.priority),
        score: details.score,
        epss: details.epss,
        known_ransomware_use: details.known_ransomware_use,
        exploits: exploits
            .filter(|exploit| exploit.kind != ExploitKind::Detection)
            .map(|exploit| exploit.link.clone())
            .take(NvdTriageCvesArgs::EXPLOITS_SHOWN as usize)
            .collect(),
        fixes: first_few_fixes(fixes.unique().collect()),
        summary: Some(excerpt(
            &details.summary,
            NvdTriageCvesArgs::SUMMARY_CHARACTERS as usize,
        )),
        id: details.id,
        aliases: Some(details.aliases),
        reasons: details.reasons,
        kev_due_date: details.kev_due_date,
        exploit_details: details.exploits,
    };
    if is_rejected {
        item.priority = TriageStanding::Unranked(Unranked::Rejected);
        item.reasons = vec!["it was withdrawn, often as a duplicate of another id".to_owned()];
    }
    RankedAdvisory {
        item,
        rank: if is_rejected {
            Err(Unranked::Rejected)
        } else {
            Ok(rank)
        },
    }
}

/// Takes out each advisory that adds nothing to a CVE among the ids, or to an earlier advisory. Returns
/// the ids of those that were taken out for each CVE. `priority_of` gives a ranked CVE's priority.
pub fn drop_repeats(
    advisories: &mut Vec<RankedAdvisory>,
    priority_of: impl Fn(&CveId) -> Option<Priority>,
) -> HashMap<CveId, Vec<String>> {
    let mut aliases_by_cve: HashMap<CveId, Vec<String>> = HashMap::new();
    let mut covered: HashSet<String> = HashSet::new();
    advisories.retain(|RankedAdvisory { item, rank }| {
        let Ok(rank) = rank else {
            return true;
        };
        let aliases = item.aliases.as_deref().unwrap_or_default();
        let mut cves = aliases
            .iter()
            .filter_map(|alias| alias.parse::<CveId>().ok());
        // An advisory may score a CVE that NVD has not, or call it malware, and then stays.
        if let Some(cve) = cves.find(|cve| priority_of(cve).is_some_and(|own| own <= rank.priority))
        {
            aliases_by_cve.entry(cve).or_default().push(item.id.clone());
            return false;
        }
        let is_repeat = covered.contains(&item.id);
        covered.extend(aliases.iter().cloned());
        !is_repeat
    });
    aliases_by_cve
}
