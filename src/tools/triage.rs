//! `nvd_triage_cves`: which of these comes first?

use std::collections::BTreeSet;

use hashlink::LinkedHashSet;
use nvd_mcp_arguments::{CveId, Moment};

use super::{Answer, Call, paging::Walk};
use crate::{
    matching::{Risk, named_fixes},
    model::{
        Priority,
        error::{Code, ToolError},
        generated::{
            arguments::NvdTriageCvesArgs as Args,
            enums::{TriageStanding, Unranked},
            records::{Triage, TriagedCve},
        },
        nvd::{
            Enrichment,
            lean::{Cve, Reference, english},
        },
        records::object,
    },
    source::{Lookup, Outcomes},
    text::words::excerpt,
};

const EXPLOIT_HOSTS: [&str; 3] = [
    "exploit-db.com/exploits",
    "packetstormsecurity.com/files",
    "/metasploit-framework/",
];
/// Ids of other databases, which scanners print beside or instead of a CVE's.
const OTHER_IDS: [&str; 5] = ["GHSA-", "RUSTSEC-", "PYSEC-", "GO-20", "SNYK-"];

impl Unranked {
    fn reason(self) -> &'static str {
        match self {
            Self::Unchecked => "its record could not be fetched or read",
            Self::Missing => "NVD has no such CVE; it may be reserved or very new",
            Self::Rejected => "it was withdrawn, often as a duplicate of another id",
        }
    }
}

/// In their first order, in any case and with any kind of hyphen.
fn ids_in(text: &str) -> Vec<CveId> {
    let upper = text.to_ascii_uppercase();
    let id_at = |(at, _): (usize, &str)| {
        let mut rest = upper[at + "CVE".len()..].chars().peekable();
        let mut number = || {
            let mark = rest.next_if(|c| !c.is_alphanumeric())?;
            Some(
                [mark]
                    .into_iter()
                    .chain(std::iter::from_fn(|| rest.next_if(char::is_ascii_digit)))
                    .collect::<String>(),
            )
        };
        format!("CVE{}{}", number()?, number()?).parse().ok()
    };
    upper.match_indices("CVE").filter_map(id_at).collect()
}

fn wanted(call: &mut Call, args: &Args) -> Result<Vec<CveId>, ToolError> {
    let text = args.text.as_deref().unwrap_or_default();
    let ids: LinkedHashSet<CveId> = args
        .cve_ids
        .clone()
        .unwrap_or_else(|| ids_in(text))
        .into_iter()
        .collect();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let others: BTreeSet<&str> = words
        .filter(|word| OTHER_IDS.iter().any(|start| word.starts_with(start)))
        .collect();
    if let Some(first) = others.first() {
        call.warn(format!(
            "Only CVE ids are ranked. The text also has {}, such as {}.",
            crate::text::words::counted(others.len(), "other id"),
            nvd_mcp_arguments::quoted(first)
        ));
    }
    let problem = match ids.len() as u64 {
        0 => "text has no CVE id. Paste output that has ids such as CVE-2021-44228.".to_owned(),
        count if count > Args::MOST_IDS => {
            format!(
                "text has {count} CVE ids; the limit is {}. Split it over several calls.",
                Args::MOST_IDS
            )
        }
        _ => return Ok(ids.into_iter().collect()),
    };
    Err(ToolError::new(Code::InvalidInput, problem).with("field", "text"))
}

/// What is known of one id.
struct Subject<'a> {
    id: &'a CveId,
    lookup: &'a Lookup,
    enrichment: &'a Enrichment,
}

impl Subject<'_> {
    /// `mended` holds what is left of a record with mistyped parts.
    fn record<'a>(&'a self, mended: &'a mut String) -> Result<Cve<'a>, Unranked> {
        match self.lookup {
            Lookup::Found(record) => Cve::read(record.json(), mended).ok_or(Unranked::Unchecked),
            Lookup::Missing => Err(Unranked::Missing),
            Lookup::Unreadable | Lookup::Unchecked => Err(Unranked::Unchecked),
        }
    }

    /// CISA's word outweighs a rejection, and needs no record.
    fn risk(&self, record: &Result<Cve, Unranked>) -> Result<Risk, Unranked> {
        let blank = Cve::default();
        let cve = record.as_ref().unwrap_or(&blank);
        let mut risk = Risk::new(cve, self.enrichment);
        // Only a catalog that is known to be newer than the record can undo the record's own mark.
        if !cve.cisa_exploit_add.is_empty() && Moment::parse(&cve.last_modified).is_none() {
            risk.kev_due
                .get_or_insert_with(|| cve.cisa_action_due.to_owned());
        }
        // The score that was not read may be the high one.
        if cve.has_unread_metrics() && risk.priority() == Priority::Low {
            risk.score = None;
        }
        match record {
            _ if risk.kev_due.is_some() => Ok(risk),
            Ok(cve) if cve.is_rejected() => Err(Unranked::Rejected),
            Ok(_) => Ok(risk),
            Err(why) => Err(*why),
        }
    }
}

pub async fn nvd_triage_cves(call: &mut Call<'_>, args: Args) -> Result<Answer, ToolError> {
    let ids = wanted(call, &args)?;
    let walk = Walk::over(
        call,
        &ids.iter().map(CveId::as_str).collect::<String>(),
        args.paging(),
    )
    .await?;
    // First, because the wait for NVD may take all the time that the call has.
    let enrichments = call.service.source.enrichments(&mut call.trace, &ids).await;
    let Outcomes { lookups, failure } = call.service.source.many_cves(&mut call.trace, &ids).await;
    let mut ranked = Vec::new();
    for ((id, lookup), enrichment) in ids.iter().zip(&lookups).zip(&enrichments) {
        let subject = Subject {
            id,
            lookup,
            enrichment,
        };
        let risk = subject.risk(&subject.record(&mut String::new()));
        ranked.push((subject, risk));
    }
    if let Some(error) = failure {
        if ranked
            .iter()
            .all(|(_, risk)| matches!(risk, Err(Unranked::Unchecked)))
        {
            return Err(error);
        }
        call.warn(format!(
            "Some records could not be fetched. {}",
            error.message
        ));
    }
    ranked.sort_by_cached_key(|(subject, risk)| {
        (
            risk.as_ref().map(Risk::rank).map_err(|why| *why),
            std::cmp::Reverse(subject.id),
        )
    });
    let having = |wanted: Result<Priority, Unranked>| {
        ranked
            .iter()
            .filter(move |(.., risk)| {
                risk.as_ref().map(Risk::priority).map_err(|why| *why) == wanted
            })
            .map(|(subject, _)| subject.id.to_string())
    };
    let (count, listed) = (
        |wanted| having(wanted).count() as u64,
        |wanted| having(wanted).take(Args::IDS_SHOWN as usize).collect(),
    );
    let data = Triage {
        urgent: count(Ok(Priority::Urgent)),
        high: count(Ok(Priority::High)),
        medium: count(Ok(Priority::Medium)),
        unscored: count(Ok(Priority::Unscored)),
        low: count(Ok(Priority::Low)),
        unchecked: count(Err(Unranked::Unchecked)),
        missing: count(Err(Unranked::Missing)),
        rejected: count(Err(Unranked::Rejected)),
        unscored_ids: listed(Ok(Priority::Unscored)),
        unchecked_ids: listed(Err(Unranked::Unchecked)),
        missing_ids: listed(Err(Unranked::Missing)),
        rejected_ids: listed(Err(Unranked::Rejected)),
    };
    if data.unchecked + data.missing > 0 {
        call.warn(format!(
            "{} of the ids could not be ranked and come last, which does not make them low risks.",
            data.unchecked + data.missing
        ));
    }
    let without_epss = ranked
        .iter()
        .filter(|(.., risk)| risk.as_ref().is_ok_and(|risk| risk.epss.is_none()))
        .count();
    if without_epss > 0 {
        call.warn(format!(
            "EPSS has no score for {}: too new for it, or `nvd-mcp sync` has not loaded it.",
            crate::text::words::counted(without_epss, "ranked CVE")
        ));
    }
    walk.cut(
        call,
        object(&data),
        &ranked,
        args.page_size.given,
        |(subject, _)| object(&item(subject)),
    )
    .await
}

fn item(subject: &Subject) -> TriagedCve {
    let id = subject.id;
    let mut mended = String::new();
    let record = subject.record(&mut mended);
    let risk = match subject.risk(&record) {
        Ok(risk) => risk,
        Err(why) => {
            return TriagedCve {
                id: id.to_string(),
                priority: TriageStanding::Unranked(why),
                reasons: vec![why.reason().to_owned()],
                ..TriagedCve::default()
            };
        }
    };
    let mut reasons = risk.reasons();
    match &record {
        Ok(cve) if cve.unread.is_empty() => {}
        Ok(cve) => reasons.push(format!(
            "its {} could not be read in full",
            cve.unread.join(" and ")
        )),
        Err(why) => reasons.push(why.reason().to_owned()),
    }
    let summary = record.as_ref().ok().map(|cve| {
        excerpt(
            &english(&cve.descriptions),
            Args::SUMMARY_CHARACTERS as usize,
        )
    });
    let cve = record.unwrap_or_default();
    let is_exploit = |link: &&Reference| {
        link.has_tag("Exploit") || EXPLOIT_HOSTS.iter().any(|host| link.url.contains(host))
    };
    let exploits: LinkedHashSet<&str> = cve
        .references
        .iter()
        .filter(is_exploit)
        .map(|link| &*link.url)
        .collect();
    let (mut fixes, shown) = (named_fixes(&cve), Args::FIXES_SHOWN as usize);
    if fixes.len() > shown {
        let more = format!("and {} more", fixes.split_off(shown).len());
        fixes.push(more);
    }
    TriagedCve {
        id: id.to_string(),
        priority: TriageStanding::Priority(risk.priority()),
        reasons,
        score: risk.score,
        epss: risk.epss,
        kev_due_date: risk.kev_due.filter(|day| !day.is_empty()),
        exploits: exploits
            .into_iter()
            .take(Args::EXPLOITS_SHOWN as usize)
            .map(str::to_owned)
            .collect(),
        fixes,
        summary,
    }
}
