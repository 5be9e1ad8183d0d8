//! The tools that page through a result in NVD's own order, or in one of the mirror's.

use super::{
    Answer, Call,
    mirrored::Ask,
    paging::{Step, Walk},
};
use crate::{
    mirror::{Mirrored, Order},
    model::{
        error::{Code, ToolError},
        generated::{
            arguments::{NvdGetCveHistoryArgs, NvdSearchCpeMatchesArgs, NvdSearchCvesArgs},
            models::{history, matches},
            queries::CvesQuery,
            records::{ChangeEvent, MatchRecord},
        },
        nvd::{Query, Record, Rows, View},
        records::{cves::summary_view, plain_view},
    },
    tools::cursor::Position,
};

async fn next_page(
    call: &mut Call<'_>,
    query: &impl Mirrored,
    order: Order,
    walk: Walk,
    show: fn(&Record) -> Option<View>,
) -> Result<Answer, ToolError> {
    if let Some((step, _)) = Ask::by(order).step(call, query, &walk).await? {
        return walk.finish(call, step, show).await;
    }
    live_page(call, query, walk, show).await
}

async fn live_page(
    call: &mut Call<'_>,
    query: &impl Query,
    walk: Walk,
    show: fn(&Record) -> Option<View>,
) -> Result<Answer, ToolError> {
    let page = &call
        .service
        .source
        .page(&mut call.trace, query, Rows::new(walk.offset(), walk.size))
        .await?
        .page;
    let next = walk.offset() + page.records.len() as u64;
    let step = Step {
        records: page.records.clone(),
        total: page.total,
        next: (next < page.total).then_some(Position::From(next)),
    };
    walk.finish(call, step, show).await
}

/// False if `cveIds` names a CVE that NVD has and the mirror lacks, which is an error if only the mirror can answer.
pub(super) async fn mirror_has_named_cves(
    call: &mut Call<'_>,
    query: &CvesQuery,
    needs_mirror: bool,
) -> Result<bool, ToolError> {
    let Some(ids) = &query.cve_ids else {
        return Ok(true);
    };
    let beyond = call
        .service
        .source
        .cves_beyond_mirror(&mut call.trace, ids)
        .await?;
    if beyond.is_empty() || !needs_mirror {
        return Ok(beyond.is_empty());
    }
    let beyond = Vec::from_iter(beyond.iter().map(ToString::to_string));
    let message = format!(
        "Only the mirror can answer this, and it lacks {}, which NVD has. Run `nvd-mcp sync`, or leave that out of \
         cveIds and use nvd_get_cves.",
        beyond.join(", ")
    );
    Err(ToolError::new(Code::InvalidInput, message)
        .with("field", "cveIds")
        .with("uncheckedIds", beyond))
}

pub async fn nvd_search_cves(
    call: &mut Call<'_>,
    args: NvdSearchCvesArgs,
) -> Result<Answer, ToolError> {
    let query = args.query();
    let walk = Walk::begin(call, &query, false, args.paging())
        .await?
        .searching(args.keyword.as_deref(), args.keyword_exact_match);
    let (order, ordering) = match args.sort.as_deref() {
        None => (Order::Api, None),
        Some("published") => (Order::Published, Some("published_desc")),
        Some("modified") => (Order::Modified, Some("last_modified_desc")),
        Some("score") => (Order::Score, Some("score_desc")),
        Some("epss") => (Order::Epss, Some("epss_desc")),
        Some("relevance") if args.keyword.is_some() => (Order::Relevance, Some("relevance_desc")),
        Some(sort) => {
            let message =
                format!("sort {sort} needs keyword. Add keyword, or choose another order.");
            return Err(ToolError::new(Code::InvalidInput, message).with("field", "sort"));
        }
    };
    let needs_mirror = call.trace.needs_mirror.is_some();
    // A walk stays with the source that it began on.
    let mut answer =
        if walk.cursor.is_some() || mirror_has_named_cves(call, &query, needs_mirror).await? {
            next_page(call, &query, order, walk, summary_view).await?
        } else {
            live_page(call, &query, walk, summary_view).await?
        };
    answer.meta.ordering = ordering.map(str::to_owned);
    Ok(
        answer.over(match (query.pub_window, query.last_mod_window) {
            (None, None) => query.kev_window,
            (published, modified) => published.xor(modified),
        }),
    )
}

pub async fn nvd_get_cve_history(
    call: &mut Call<'_>,
    args: NvdGetCveHistoryArgs,
) -> Result<Answer, ToolError> {
    let query = args.query();
    let walk = Walk::begin(call, &query, false, args.paging()).await?;
    let answer = next_page(
        call,
        &query,
        Order::Api,
        walk,
        plain_view::<history::Model, ChangeEvent>,
    )
    .await?;
    Ok(answer.over(args.change_between))
}

pub async fn nvd_search_cpe_matches(
    call: &mut Call<'_>,
    args: NvdSearchCpeMatchesArgs,
) -> Result<Answer, ToolError> {
    let query = args.query();
    let walk = Walk::begin(call, &query, false, args.paging()).await?;
    let answer = next_page(
        call,
        &query,
        Order::Api,
        walk,
        plain_view::<matches::Model, MatchRecord>,
    )
    .await?;
    Ok(answer.over(args.last_modified))
}
