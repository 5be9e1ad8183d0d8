//! The CPE dictionary.

use std::{collections::HashSet, sync::Arc};

use super::{
    Answer, Call,
    mirrored::Ask,
    paging::{Step, Walk},
};
use crate::{
    mirror::Order,
    model::{
        error::{Code, ToolError},
        generated::{
            arguments::{NvdGetCpeArgs, NvdSearchCpesArgs},
            models::cpes,
            queries::CpesQuery,
            records::CpeRecord,
        },
        nvd::{Model, Query, Record, Rows, View, record_key},
        records::plain_view,
    },
    source::Stored,
    tools::cursor::Position,
};

const SHOW: fn(&Record) -> Option<View> = plain_view::<cpes::Model, CpeRecord>;

pub async fn nvd_search_cpes(
    call: &mut Call<'_>,
    args: NvdSearchCpesArgs,
) -> Result<Answer, ToolError> {
    let (query, hides_deprecated) = (args.query(), !args.include_deprecated);
    let walk = Walk::begin(call, &query, hides_deprecated, args.paging())
        .await?
        .searching(args.keyword.as_deref(), args.keyword_exact_match);
    let ask = Ask {
        skips_deprecated: hides_deprecated,
        ..Ask::by(Order::Api)
    };
    let (step, filtered_out) = match ask.step(call, &query, &walk).await? {
        Some(found) => found,
        None => live_step(call, &query, &walk, hides_deprecated).await?,
    };
    if step.records.is_empty() && filtered_out > 0 {
        call.warn("Every name on this page is deprecated. Set includeDeprecated to see them and what replaced them.");
    }
    let mut answer = walk.finish(call, step, SHOW).await?;
    answer.meta.filtered_out = Some(filtered_out).filter(|&count| count > 0);
    answer.meta.filters_applied_client_side =
        hides_deprecated.then(|| vec!["includeDeprecated".to_owned()]);
    Ok(answer.over(args.last_modified))
}

/// Also gives the number of names that were hidden.
async fn live_step(
    call: &mut Call<'_>,
    query: &CpesQuery,
    walk: &Walk,
    hides_deprecated: bool,
) -> Result<(Step, u64), ToolError> {
    let is_shown = |record: &&Arc<Record>| {
        !(hides_deprecated
            && cpes::Model::read(record.json()).is_ok_and(|cpe| cpe.deprecated == Some(true)))
    };
    let (mut records, mut offset, mut total) = (Vec::new(), walk.offset(), 0);
    for _ in 0..NvdSearchCpesArgs::REQUESTS_PER_PAGE {
        let rows = Rows::new(offset, walk.size - records.len() as u64);
        let entry = match call.service.source.page(&mut call.trace, query, rows).await {
            Ok(entry) => entry,
            Err(error) if records.is_empty() => return Err(error),
            Err(error) => {
                call.warn(format!(
                    "This page is short; go on with nextCursor. Refilling it failed: {}",
                    error.message
                ));
                break;
            }
        };
        records.extend(entry.page.records.iter().filter(is_shown).cloned());
        (offset, total) = (offset + entry.page.records.len() as u64, entry.page.total);
        if offset >= total || records.len() as u64 == walk.size {
            break;
        }
    }
    let filtered_out = offset - walk.offset() - records.len() as u64;
    let step = Step {
        records,
        total,
        next: (offset < total).then_some(Position::From(offset)),
    };
    Ok((step, filtered_out))
}

pub async fn nvd_get_cpe(call: &mut Call<'_>, args: NvdGetCpeArgs) -> Result<Answer, ToolError> {
    let name = args.cpe_name.clone().map(|name| name.completed());
    let wanted = name
        .as_ref()
        .map(ToString::to_string)
        .or(args.cpe_name_id.as_ref().map(ToString::to_string))
        .unwrap_or_default();
    let source = &call.service.source;
    if let Some(record) = source
        .mirrored_cpe(&mut call.trace, name, wanted.clone())
        .await
    {
        return record.listed(SHOW).map(Answer::one).ok_or_else(unreadable);
    }
    let record = match source
        .stored(&mut call.trace, &record_key(CpesQuery::ENDPOINT, &wanted))
        .await
    {
        Stored::Fresh(entry) => entry.page.records.first().cloned(),
        Stored::Expired(expired) => {
            call.trace.replaced_a_copy = expired.is_some();
            match scan(call, &args, &wanted, expired.is_some()).await {
                Ok(record) => Some(record),
                Err(error) if error.code == Code::CpeNotFound => return Err(error),
                Err(error) => call
                    .trace
                    .fall_back(expired, error)?
                    .page
                    .records
                    .first()
                    .cloned(),
            }
        }
    };
    record
        .and_then(|record| record.listed(SHOW))
        .map(Answer::one)
        .ok_or_else(unreadable)
}

fn unreadable() -> ToolError {
    ToolError::new(
        Code::UpstreamBadResponse,
        "NVD sent a CPE record that cannot be read, and it may be this one. Try again later.",
    )
    .with("endpoint", CpesQuery::ENDPOINT.path)
}

fn beside_the_point(how: &str) -> ToolError {
    let message = format!(
        "NVD answered {how}, which does not show that there is no such entry. Try again later."
    );
    ToolError::new(Code::UpstreamBadResponse, message).with("endpoint", CpesQuery::ENDPOINT.path)
}

/// NVD takes a name as a pattern, so the exact one has to be picked from its matches.
async fn scan(
    call: &mut Call<'_>,
    args: &NvdGetCpeArgs,
    wanted: &str,
    has_copy: bool,
) -> Result<Arc<Record>, ToolError> {
    let query = CpesQuery {
        cpe_match_string: args.cpe_name.clone().map(|name| name.completed()),
        ..args.query()
    };
    let is_wanted = |cpe: cpes::Model| {
        CpesQuery::kept_by(&cpe)
            .into_iter()
            .flatten()
            .any(|value| value.eq_ignore_ascii_case(wanted))
    };
    let (mut scanned, mut total, mut saw_unreadable) = (0, 0, false);
    let mut others = HashSet::new();
    for _ in 0..NvdGetCpeArgs::SCAN_PAGES {
        let rows = Rows::new(scanned, NvdGetCpeArgs::SCAN_PAGE_SIZE);
        let page = &call
            .service
            .source
            .scan(&mut call.trace, &query, rows, has_copy)
            .await?
            .page;
        for record in &page.records {
            match cpes::Model::read(record.json()).map(is_wanted) {
                Ok(true) => {
                    call.trace.warnings.extend((page.total > 1).then(|| {
                        format!(
                            "{} names match this one as a pattern; the exact one was picked.",
                            page.total
                        )
                    }));
                    return Ok(record.clone());
                }
                Ok(false) => drop(others.insert(record.json().to_owned())),
                Err(_) => saw_unreadable = true,
            }
        }
        (scanned, total) = (scanned + page.records.len() as u64, page.total);
        if scanned >= total {
            break;
        }
    }
    let not_found = |problem: String| {
        ToolError::new(
            Code::CpeNotFound,
            format!("{problem} Look for the name with nvd_search_cpes."),
        )
    };
    Err(match (&args.cpe_name, scanned < total) {
        _ if saw_unreadable => unreadable(),
        (None, _) if scanned > 0 => {
            beside_the_point("with other entries than the one that was asked for")
        }
        _ if (others.len() as u64) < scanned => beside_the_point("with the same entries twice"),
        (None, _) => not_found(format!("The CPE dictionary has no entry {wanted}."))
            .with("cpeNameId", wanted),
        (Some(_), is_cut_short) => {
            let problem = if is_cut_short {
                format!(
                    "{wanted} is not among the first {scanned} of the {total} names that match it as a pattern; \
                     it may be among the rest."
                )
            } else {
                format!(
                    "The CPE dictionary has no entry named exactly {wanted}; {total} match it as a pattern."
                )
            };
            not_found(problem)
                .with("cpeName", wanted)
                .with("scanned", scanned)
                .with("totalResults", total)
        }
    })
}
