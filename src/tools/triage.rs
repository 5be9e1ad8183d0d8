//! `nvd_triage_cves`: puts a list of CVEs in the order in which they need attention.

mod ids;
mod subject;

use std::cmp::Reverse;

use nvd_mcp_arguments::CveId;
use subject::TriageSubject;

use super::{Answer, Call, paging::Pager};
use crate::{
    matching::Risk,
    model::{
        Catalog, Priority,
        error::ToolError,
        generated::{
            arguments::NvdTriageCvesArgs,
            enums::{TriageStanding, Unranked},
            records::Triage,
        },
        records::object,
    },
    source::CveLookups,
    text::words::counted,
};

/// A CVE with its risk, or with the reason why it has none.
struct RankedCve<'a> {
    subject: TriageSubject<'a>,
    risk: Result<Risk, Unranked>,
}

impl RankedCve<'_> {
    fn priority_or_unranked(&self) -> TriageStanding {
        match &self.risk {
            Ok(risk) => TriageStanding::Priority(risk.priority()),
            Err(reason) => TriageStanding::Unranked(*reason),
        }
    }
}

/// Answers with the number of CVEs of each priority, and a page of them, most pressing first.
pub async fn nvd_triage_cves(
    call: &mut Call<'_>,
    args: NvdTriageCvesArgs,
) -> Result<Answer, ToolError> {
    let ids = ids::requested(call, &args)?;
    let question: String = ids.iter().map(CveId::as_str).collect();
    let pager = Pager::new(call, &question, args.paging()).await?;

    // KEV and EPSS are read first, because the wait for NVD may take all the time the call has.
    let source = &call.service.source;
    let enrichments = source.enrichments(&mut call.trace, &ids).await;
    source
        .warn_of_lacking_catalogs(&mut call.trace, &Catalog::EXPLOIT_INDEXES)
        .await;
    let CveLookups { lookups, failure } = source.many_cves(&mut call.trace, &ids).await;
    let lines_by_id = ids::lines_by_id(args.text.as_deref().unwrap_or_default());
    let mut ranked = Vec::new();
    for (id, lookup, enrichment) in itertools::izip!(&ids, &lookups, &enrichments) {
        let subject = TriageSubject {
            id,
            context: lines_by_id.get(id).map_or("", String::as_str),
            lookup,
            enrichment,
        };
        let risk = subject.risk();
        ranked.push(RankedCve { subject, risk });
    }
    if let Some(error) = failure {
        let is_unchecked = |cve: &RankedCve| matches!(cve.risk, Err(Unranked::Unchecked));
        if ranked.iter().all(is_unchecked) {
            return Err(error);
        }
        let cause = error.message;
        call.warn(format!("Some records could not be fetched. {cause}"));
    }

    // `Ok` sorts before `Err`, so the unranked come last. Among equals, the newest id is first.
    ranked.sort_by_cached_key(|cve| {
        let rank = cve.risk.as_ref().map(Risk::rank).map_err(|reason| *reason);
        (rank, Reverse(cve.subject.id))
    });
    let summary = summarize(&ranked);
    warn_of_gaps(call, &summary, &ranked);
    let to_item = |cve: &RankedCve| object(&cve.subject.to_item());
    pager
        .answer_with_list(call, object(&summary), &ranked, args.page_size, to_item)
        .await
}

/// Counts the CVEs of each standing, and names the first of those that have no score or no rank.
fn summarize(ranked: &[RankedCve]) -> Triage {
    let mut summary = Triage::default();
    for cve in ranked {
        let (count, named_ids) = match cve.priority_or_unranked() {
            TriageStanding::Priority(priority) => match priority {
                Priority::Urgent => (&mut summary.urgent, None),
                Priority::High => (&mut summary.high, None),
                Priority::Medium => (&mut summary.medium, None),
                Priority::Unscored => (&mut summary.unscored, Some(&mut summary.unscored_ids)),
                Priority::Low => (&mut summary.low, None),
                // Only scans have notices.
                Priority::Informational => continue,
            },
            TriageStanding::Unranked(reason) => match reason {
                Unranked::Unchecked => (&mut summary.unchecked, Some(&mut summary.unchecked_ids)),
                Unranked::Missing => (&mut summary.missing, Some(&mut summary.missing_ids)),
                Unranked::Rejected => (&mut summary.rejected, Some(&mut summary.rejected_ids)),
            },
        };
        *count += 1;
        if let Some(ids) = named_ids
            && *count <= NvdTriageCvesArgs::IDS_SHOWN
        {
            ids.push(cve.subject.id.to_string());
        }
    }
    summary
}

/// Warns of CVEs that stand lower in the list than they may deserve, for lack of data.
fn warn_of_gaps(call: &mut Call, summary: &Triage, ranked: &[RankedCve]) {
    let unranked = summary.unchecked + summary.missing;
    if unranked > 0 {
        call.warn(format!(
            "{unranked} of the ids could not be ranked and come last, which does not make them low \
             risks."
        ));
    }
    let without_epss = ranked
        .iter()
        .filter(|cve| cve.risk.as_ref().is_ok_and(|risk| risk.epss.is_none()))
        .count();
    if without_epss > 0 {
        call.warn(format!(
            "EPSS has no score for {}: too new for it, or `nvd-mcp sync` has not loaded it.",
            counted(without_epss, "ranked CVE")
        ));
    }
}
