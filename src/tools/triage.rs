//! `nvd_triage_cves`: puts a list of CVEs and advisories in the order in which they need attention.

mod advisories;
mod ids;
mod subject;

use std::{cmp::Reverse, collections::HashMap};

use advisories::RankedAdvisory;
use itertools::Itertools;
use nvd_mcp_arguments::CveId;
use subject::TriageSubject;

use super::{Answer, Call, paging::Pager};
use crate::{
    matching::{Rank, Risk},
    model::{
        Catalog, Priority,
        error::ToolError,
        generated::{
            arguments::NvdTriageCvesArgs,
            enums::Unranked,
            records::{Triage, TriagedCve},
        },
        records::object,
    },
    source::CveLookups,
    text::words::counted,
};

/// One flaw with its rank, or with the reason why it has none.
struct Ranked<'a> {
    subject: Subject<'a>,
    rank: Result<Rank, Unranked>,
    has_epss: bool,
}

enum Subject<'a> {
    /// Describing a CVE takes time, so that is left until it is on a page.
    Cve(TriageSubject<'a>),
    Advisory(Box<TriagedCve>),
}

impl Subject<'_> {
    fn id(&self) -> &str {
        match self {
            Self::Cve(subject) => subject.id.as_str(),
            Self::Advisory(item) => &item.id,
        }
    }
}

/// Answers with the number of flaws of each priority, and a page of them, most pressing first.
pub async fn nvd_triage_cves(
    call: &mut Call<'_>,
    args: NvdTriageCvesArgs,
) -> Result<Answer, ToolError> {
    let requested = ids::requested(call, &args)?;
    let ids = &requested.cves;
    let question = ids.iter().join("") + &requested.advisories.iter().join(" ");
    let pager = Pager::new(call, &question, args.paging()).await?;

    // The mirror is read first, because the wait for NVD may take all the time the call has.
    let source = &call.service.source;
    let enrichments = source.enrichments(&mut call.trace, ids).await;
    source
        .warn_of_gaps_in_urgency(&mut call.trace, &Catalog::EXPLOIT_INDEXES)
        .await;
    let mut advisories = advisories::rank(call, &requested.advisories).await;
    let CveLookups { lookups, failure } = source.many_cves(&mut call.trace, ids).await;
    let lines_by_id = ids::lines_by_id(args.text.as_deref().unwrap_or_default());
    let mut ranked = Vec::new();
    let mut priorities: HashMap<&CveId, Priority> = HashMap::new();
    for (id, lookup, enrichment) in itertools::izip!(ids, &lookups, &enrichments) {
        let subject = TriageSubject {
            id,
            context: lines_by_id.get(id).map_or("", String::as_str),
            lookup,
            enrichment,
        };
        let risk = subject.risk();
        priorities.extend(risk.iter().map(|risk| (id, risk.priority())));
        ranked.push(Ranked {
            subject: Subject::Cve(subject),
            rank: risk.as_ref().map(Risk::rank).map_err(|reason| *reason),
            has_epss: enrichment.epss.is_some(),
        });
    }
    let aliases = advisories::drop_repeats(&mut advisories, |id| priorities.get(id).copied());
    ranked.extend(
        advisories
            .into_iter()
            .map(|RankedAdvisory { item, rank }| Ranked {
                has_epss: item.epss.is_some(),
                subject: Subject::Advisory(Box::new(item)),
                rank,
            }),
    );
    if let Some(error) = failure {
        if ranked
            .iter()
            .all(|flaw| flaw.rank == Err(Unranked::Unchecked))
        {
            return Err(error);
        }
        let cause = error.message;
        call.warn(format!("Some records could not be fetched. {cause}"));
    }

    // `Ok` sorts before `Err`, so the unranked come last. Among equals, the newest id is first.
    ranked.sort_by_cached_key(|flaw| (flaw.rank, Reverse(flaw.subject.id().to_owned())));
    let summary = summarize(&ranked);
    warn_of_gaps(call, &summary, &ranked);
    let to_item = |flaw: &Ranked| match &flaw.subject {
        Subject::Cve(subject) => object(&TriagedCve {
            aliases: aliases.get(subject.id).cloned(),
            ..subject.to_item()
        }),
        Subject::Advisory(item) => object(item),
    };
    pager
        .answer_with_list(call, object(&summary), &ranked, args.page_size, to_item)
        .await
}

/// Counts the CVEs of each standing, and names the first of those that have no score or no rank.
fn summarize(ranked: &[Ranked]) -> Triage {
    let mut summary = Triage::default();
    for flaw in ranked {
        let (count, named_ids) = match flaw.rank {
            Ok(rank) => match rank.priority {
                Priority::Urgent => (&mut summary.urgent, None),
                Priority::High => (&mut summary.high, None),
                Priority::Medium => (&mut summary.medium, None),
                Priority::Unscored => (&mut summary.unscored, Some(&mut summary.unscored_ids)),
                Priority::Low => (&mut summary.low, None),
                Priority::Informational => (summary.informational.get_or_insert(0), None),
            },
            Err(reason) => match reason {
                Unranked::Unchecked => (&mut summary.unchecked, Some(&mut summary.unchecked_ids)),
                Unranked::Missing => (&mut summary.missing, Some(&mut summary.missing_ids)),
                Unranked::Rejected => (&mut summary.rejected, Some(&mut summary.rejected_ids)),
            },
        };
        *count += 1;
        if let Some(ids) = named_ids
            && *count <= NvdTriageCvesArgs::IDS_SHOWN
        {
            ids.push(flaw.subject.id().to_owned());
        }
    }
    summary
}

/// Warns of CVEs that stand lower in the list than they may deserve, for lack of data.
fn warn_of_gaps(call: &mut Call, summary: &Triage, ranked: &[Ranked]) {
    let unranked = summary.unchecked + summary.missing;
    if unranked > 0 {
        call.warn(format!(
            "{unranked} of the ids could not be ranked and come last, which does not make them low \
             risks."
        ));
    }
    let without_epss = ranked
        .iter()
        .filter(|flaw| flaw.rank.is_ok() && !flaw.has_epss)
        .count();
    if without_epss > 0 {
        call.warn(format!(
            "EPSS has no score for {}: too new for it, or `nvd-mcp sync` has not loaded it.",
            counted(without_epss, "ranked CVE")
        ));
    }
}
