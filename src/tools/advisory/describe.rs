//! Joins the advisories of a flaw with what is known of its CVEs, and rates it as a scan would.

use std::{collections::HashMap, convert::Infallible};

use itertools::Itertools;
use nvd_mcp_arguments::{CveId, Moment};

use super::packages;
use crate::{
    matching::{Rank, Risk, named_fixes},
    model::{
        Advisory,
        generated::{
            arguments::NvdGetAdvisoryArgs,
            records::{AdvisoryDetails, Finding},
        },
        nvd::lean::{Cve, english},
    },
    scan::{AdvisoryRating, rate},
    source::Lookup,
    text::words::{excerpt, first_few},
    tools::Call,
};

const SUMMARY_CHARACTERS: usize = NvdGetAdvisoryArgs::SUMMARY_CHARACTERS as usize;

/// One flaw, with its place among others.
pub struct DescribedFlaw {
    pub details: AdvisoryDetails,
    pub rank: Rank,
}

/// What is known of one CVE.
#[derive(Default)]
struct CveFacts {
    risk: Risk,
    /// Whether its record or the KEV catalog says if it is exploited.
    is_kev_known: bool,
    is_rejected: bool,
    summary: String,
    fixes: Vec<String>,
}

/// The advisories of one flaw.
struct FlawAdvisories<'a> {
    id: &'a str,
    /// The withdrawn ones are here only if no other is left. The one with the id comes first.
    advisories: Vec<Advisory<'a>>,
    is_withdrawn: bool,
}

/// Describes each flaw, given the id that was asked for and the JSON of its advisories.
pub async fn describe_all(
    call: &mut Call<'_>,
    found: &[(String, Vec<String>)],
) -> Vec<DescribedFlaw> {
    let flaws = || {
        found
            .iter()
            .map(|(id, records)| FlawAdvisories::parse(id, records))
    };
    let cves: Vec<CveId> = flaws()
        .flat_map(|flaw| {
            let finding = flaw.unrated_finding();
            finding
                .ids
                .into_iter()
                .chain(finding.related.unwrap_or_default())
        })
        .filter_map(|id| id.parse().ok())
        .unique()
        .collect();
    let facts = facts_of(call, &cves).await;
    flaws().map(|flaw| flaw.describe(&facts)).collect()
}

/// Reads each CVE's record, and warns of those that cannot be had.
async fn facts_of(call: &mut Call<'_>, ids: &[CveId]) -> HashMap<String, CveFacts> {
    let source = &call.service.source;
    let enrichments = source.enrichments(&mut call.trace, ids).await;
    let found = source.many_cves(&mut call.trace, ids).await;
    let mut facts = HashMap::new();
    let mut lacking = Vec::new();
    for (id, lookup, enrichment) in itertools::izip!(ids, &found.lookups, &enrichments) {
        let mut buffer = String::new();
        let cve: Option<Cve> = match lookup {
            Lookup::Found(record) => Cve::read(record.json(), &mut buffer),
            Lookup::Missing | Lookup::Unreadable | Lookup::Unchecked => None,
        };
        if cve.is_none() {
            lacking.push(id.to_string());
        }
        let is_kev_known = cve.is_some() || enrichment.kev.is_some();
        let cve = cve.unwrap_or_default();
        let of_cve = CveFacts {
            risk: Risk::new(&cve, enrichment),
            is_kev_known,
            is_rejected: cve.is_rejected(),
            summary: excerpt(&english(&cve.descriptions), SUMMARY_CHARACTERS),
            fixes: named_fixes(&cve, ""),
        };
        facts.insert(id.to_string(), of_cve);
    }
    if !lacking.is_empty() {
        let cause = found.failure.map(|error| error.message).unwrap_or_default();
        let warning = format!(
            "NVD's record of {} is not at hand, so the rating may be too low. {cause}",
            first_few(&lacking)
        );
        call.warn(warning.trim_end());
    }
    facts
}

impl<'a> FlawAdvisories<'a> {
    fn parse(id: &'a str, records: &'a [String]) -> Self {
        let parsed = records
            .iter()
            .filter_map(|json| serde_json::from_str(json).ok());
        let mut advisories: Vec<Advisory> = parsed.collect();
        let is_own = |advisory: &Advisory| advisory.id.eq_ignore_ascii_case(id);
        advisories.sort_by_key(|advisory| !is_own(advisory));
        let is_withdrawn = advisories
            .iter()
            .any(|each| is_own(each) && each.is_withdrawn());
        if !is_withdrawn || !advisories.iter().all(Advisory::is_withdrawn) {
            advisories.retain(|advisory| !advisory.is_withdrawn());
        }
        Self {
            id,
            advisories,
            is_withdrawn,
        }
    }

    /// Returns a finding with the flaw's ids, its related CVEs, and its notice if it is only one.
    fn unrated_finding(&self) -> Finding {
        let most = NvdGetAdvisoryArgs::MOST_CVES as usize;
        let advisories = || self.advisories.iter();
        let is_cve = |id: &str| id.starts_with("CVE-");
        // An advisory may cover several CVEs, which are not each other's aliases.
        let aliases = advisories()
            .flat_map(Advisory::ids)
            .filter(|alias| !is_cve(self.id) || !is_cve(alias));
        let ids = [self.id].into_iter().chain(aliases).unique().take(most);
        let related = advisories()
            .flat_map(Advisory::related_cves)
            .unique()
            .take(most);
        let related: Vec<String> = related.map(str::to_owned).collect();
        let notices =
            advisories().map(|each| Advisory::notice(&each.affected.iter().collect_vec()));
        Finding {
            ids: ids.map(str::to_owned).collect(),
            related: (!related.is_empty()).then_some(related),
            notice: notices.min().flatten().map(str::to_owned),
            ..Finding::default()
        }
    }

    fn describe(&self, facts: &HashMap<String, CveFacts>) -> DescribedFlaw {
        let rating = self
            .advisories
            .iter()
            .map(|advisory| AdvisoryRating::of(advisory, &advisory.affected.iter().collect_vec()))
            .fold(AdvisoryRating::default(), AdvisoryRating::worst);
        let mut finding = self.unrated_finding();
        let aliases = finding.ids[1..].to_vec();
        // A distribution's bulletin is about its related CVEs themselves.
        if self
            .advisories
            .iter()
            .all(|advisory| advisory.packages().next().is_none())
        {
            finding
                .ids
                .extend(finding.related.iter().flatten().cloned());
        }
        let risk_of = |id: &str| {
            Ok::<_, Infallible>(
                facts
                    .get(id)
                    .map(|cve| cve.risk.clone())
                    .unwrap_or_default(),
            )
        };
        let Ok(flaw) = rate(finding, rating, risk_of);

        let finding = flaw.finding;
        let cves = || finding.ids.iter().filter_map(|id| facts.get(id));
        let is_kev_known = finding.kev || cves().all(|cve| cve.is_kev_known);
        let mut due_dates = cves().filter_map(|cve| cve.risk.kev_due.clone());
        let summary = match self.advisories.first() {
            Some(advisory) => excerpt(advisory.description(), SUMMARY_CHARACTERS),
            None => cves()
                .map(|cve| cve.summary.clone())
                .next()
                .unwrap_or_default(),
        };
        let details = AdvisoryDetails {
            id: self.id.to_owned(),
            aliases,
            summary,
            published: rating.published.map(Moment::day),
            withdrawn: self.is_withdrawn || facts.get(self.id).is_some_and(|cve| cve.is_rejected),
            priority: finding.priority,
            reasons: flaw.reasons,
            severity: finding.severity,
            score: finding.score,
            score_source: finding.score_source,
            is_known_exploited: is_kev_known.then_some(finding.kev),
            kev_due_date: due_dates.find(|day| !day.is_empty()),
            known_ransomware_use: finding.known_ransomware_use,
            epss: finding.epss,
            packages: self
                .advisories
                .iter()
                .flat_map(packages::of_advisory)
                .collect(),
            product_fixes: cves()
                .flat_map(|cve| cve.fixes.clone())
                .unique()
                .take(NvdGetAdvisoryArgs::VERSIONS_SHOWN as usize)
                .collect(),
            exploits: finding.exploits.clone(),
            related: finding.related.clone(),
        };
        DescribedFlaw {
            details,
            rank: flaw.rank,
        }
    }
}
