//! The tools that page through a result in NVD's own order.

use super::{
    Answer, Call,
    paging::{Step, Walk},
};
use crate::{
    cursor::Position,
    error::ToolError,
    generated::{
        arguments::{NvdGetCveHistoryArgs, NvdSearchCpeMatchesArgs, NvdSearchCvesArgs},
        models::{history, matches},
        records::{ChangeEvent, MatchRecord},
    },
    nvd::{Query, Rows, View},
    records::{cves::summary_view, plain_view},
};

async fn next_page(
    call: &mut Call<'_>,
    query: &impl Query,
    walk: Walk,
    show: fn(&str) -> Option<View>,
) -> Result<Answer, ToolError> {
    let page = &call.service.source.page(&mut call.trace, query, Rows::new(walk.offset(), walk.size)).await?.page;
    let next = walk.offset() + page.records.len() as u64;
    let step = Step {
        records: page.records.clone(),
        total: page.total,
        next: (next < page.total).then_some(Position::From(next)),
    };
    walk.finish(call, step, show).await
}

pub async fn nvd_search_cves(call: &mut Call<'_>, args: NvdSearchCvesArgs) -> Result<Answer, ToolError> {
    let query = args.query();
    let walk = Walk::begin(call, &query, false, args.paging())
        .await?
        .searching(args.keyword.as_deref(), args.keyword_exact_match);
    let answer = next_page(call, &query, walk, summary_view).await?;
    Ok(answer.over(match (query.pub_window, query.last_mod_window) {
        (None, None) => query.kev_window,
        (published, modified) => published.xor(modified),
    }))
}

pub async fn nvd_get_cve_history(call: &mut Call<'_>, args: NvdGetCveHistoryArgs) -> Result<Answer, ToolError> {
    let query = args.query();
    let walk = Walk::begin(call, &query, false, args.paging()).await?;
    let answer = next_page(call, &query, walk, plain_view::<history::Model, ChangeEvent>).await?;
    Ok(answer.over(args.change_between))
}

pub async fn nvd_search_cpe_matches(call: &mut Call<'_>, args: NvdSearchCpeMatchesArgs) -> Result<Answer, ToolError> {
    let query = args.query();
    let walk = Walk::begin(call, &query, false, args.paging()).await?;
    let answer = next_page(call, &query, walk, plain_view::<matches::Model, MatchRecord>).await?;
    Ok(answer.over(args.last_modified))
}
