//! Rates one CVE for triage, and describes it as an item of the answer.

use hashlink::LinkedHashSet;
use nvd_mcp_arguments::{CveId, Moment};

use crate::{
    matching::{Risk, named_fixes},
    model::{
        Priority,
        generated::{
            arguments::NvdTriageCvesArgs,
            enums::{ExploitKind, TriageStanding, Unranked},
            records::{Exploit, TriagedCve},
        },
        nvd::{
            Enrichment,
            lean::{Cve, Reference, english},
        },
    },
    source::Lookup,
    text::words::excerpt,
};

/// Parts of URLs that lead to an exploit, whatever tags their references have.
const EXPLOIT_URL_PARTS: [&str; 3] = [
    "exploit-db.com/exploits",
    "packetstormsecurity.com/files",
    "/metasploit-framework/",
];

/// All that is known of one id.
pub struct TriageSubject<'a> {
    pub id: &'a CveId,
    /// The lines of the pasted text that have the id. They may say which product is meant.
    pub context: &'a str,
    /// How the search for its record ended.
    pub lookup: &'a Lookup,
    /// What KEV and EPSS say about it.
    pub enrichment: &'a Enrichment,
}

impl TriageSubject<'_> {
    /// Returns the CVE's risk, or the reason why it cannot be ranked.
    pub fn risk(&self) -> Result<Risk, Unranked> {
        let mut buffer = String::new();
        self.risk_of(&self.read_record(&mut buffer))
    }

    /// Describes the CVE: its standing with the reasons for it, its exploits and its fixes.
    pub fn to_item(&self) -> TriagedCve {
        let mut buffer = String::new();
        let record = self.read_record(&mut buffer);
        let risk = match self.risk_of(&record) {
            Ok(risk) => risk,
            Err(unranked) => {
                return TriagedCve {
                    id: self.id.to_string(),
                    priority: TriageStanding::Unranked(unranked),
                    reasons: vec![explain(unranked).to_owned()],
                    ..TriagedCve::default()
                };
            }
        };

        let mut reasons = risk.reasons();
        let mut summary = None;
        match &record {
            Ok(cve) => {
                if !cve.unread.is_empty() {
                    let parts = cve.unread.join(" and ");
                    reasons.push(format!("its {parts} could not be read in full"));
                }
                let length = NvdTriageCvesArgs::SUMMARY_CHARACTERS as usize;
                summary = Some(excerpt(&english(&cve.descriptions), length));
            }
            Err(unranked) => reasons.push(explain(*unranked).to_owned()),
        }
        let cve = record.unwrap_or_default();
        TriagedCve {
            id: self.id.to_string(),
            aliases: None,
            priority: TriageStanding::Priority(risk.priority()),
            reasons,
            score: risk.score,
            epss: risk.epss,
            kev_due_date: risk.kev_due.filter(|day| !day.is_empty()),
            known_ransomware_use: risk.known_ransomware_use,
            exploits: first_exploit_urls(risk.exploits.as_deref(), &cve),
            exploit_details: risk.exploits,
            fixes: first_few_fixes(named_fixes(&cve, self.context)),
            summary,
        }
    }

    /// Parses the CVE's record. If that has mistyped parts, the result borrows from a repaired copy
    /// in `buffer`.
    fn read_record<'a>(&'a self, buffer: &'a mut String) -> Result<Cve<'a>, Unranked> {
        match self.lookup {
            Lookup::Found(record) => Cve::read(record.json(), buffer).ok_or(Unranked::Unchecked),
            Lookup::Missing => Err(Unranked::Missing),
            Lookup::Unreadable | Lookup::Unchecked => Err(Unranked::Unchecked),
        }
    }

    /// Rates the CVE from the outcome of [`Self::read_record`].
    fn risk_of(&self, record: &Result<Cve, Unranked>) -> Result<Risk, Unranked> {
        let blank = Cve::default();
        let cve = record.as_ref().unwrap_or(&blank);
        let mut risk = Risk::new(cve, self.enrichment);

        // Only a KEV catalog that is known to be newer than the record can undo the record's mark.
        let is_marked_exploited = !cve.cisa_exploit_add.is_empty();
        if is_marked_exploited
            && risk.kev_due.is_none()
            && Moment::parse(&cve.last_modified).is_none()
        {
            risk.kev_due = Some(cve.cisa_action_due.to_owned());
        }
        // The score that could not be read may be the high one.
        if cve.has_unread_metrics() && risk.priority() == Priority::Low {
            risk.score = None;
        }

        // CISA's word that it is exploited outweighs a rejection, and needs no record.
        if risk.kev_due.is_some() {
            return Ok(risk);
        }
        match record {
            Ok(cve) if cve.is_rejected() => Err(Unranked::Rejected),
            Ok(_) => Ok(risk),
            Err(unranked) => Err(*unranked),
        }
    }
}

/// Says why a CVE is not ranked, as one of an item's `reasons`.
fn explain(unranked: Unranked) -> &'static str {
    match unranked {
        Unranked::Unchecked => "its record could not be fetched or read",
        Unranked::Missing => "NVD has no such CVE; it may be reserved or very new",
        Unranked::Rejected => "it was withdrawn, often as a duplicate of another id",
    }
}

fn is_exploit(reference: &Reference) -> bool {
    let mut url_parts = EXPLOIT_URL_PARTS.iter();
    reference.has_tag("Exploit") || url_parts.any(|part| reference.url.contains(part))
}

/// Lists the first links to code that does more than detect the flaw.
fn first_exploit_urls(indexed: Option<&[Exploit]>, cve: &Cve) -> Vec<String> {
    let indexed = indexed.into_iter().flatten();
    let references = cve.references.iter();
    let urls: LinkedHashSet<&str> = indexed
        .filter(|exploit| exploit.kind != ExploitKind::Detection)
        .map(|exploit| exploit.link.as_str())
        .chain(
            references
                .filter(|each| is_exploit(each))
                .map(|each| &*each.url),
        )
        .collect();
    urls.into_iter()
        .take(NvdTriageCvesArgs::EXPLOITS_SHOWN as usize)
        .map(str::to_owned)
        .collect()
}

/// Lists the first fixes, and then says how many more there are.
pub fn first_few_fixes(mut fixes: Vec<String>) -> Vec<String> {
    let shown = NvdTriageCvesArgs::FIXES_SHOWN as usize;
    if fixes.len() > shown {
        let hidden = fixes.len() - shown;
        fixes.truncate(shown);
        fixes.push(format!("and {hidden} more"));
    }
    fixes
}
