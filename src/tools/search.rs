//! The tools that page through a result in NVD's own order.

use super::{
    Answer, Call, Paging,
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
    paging: Paging<'_>,
    show: fn(&str) -> Option<View>,
) -> Result<Answer, ToolError> {
    let walk = Walk::begin(call, query, false, paging).await?;
    let page =
        &call.service.source.page(&mut call.trace, query, Rows { start: walk.offset(), count: walk.size }).await?.page;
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
    let answer = next_page(call, &query, args.paging(), summary_view).await?;
    let words = args.keyword.as_ref().map_or(0, |keyword| keyword.split_whitespace().count() as u64);
    if answer.items.is_empty()
        && args.cursor.is_none()
        && !args.keyword_exact_match
        && words >= NvdSearchCvesArgs::WORDY_KEYWORD
    {
        call.warn(format!(
            "NVD needs all {words} words of keyword in one description. Try one or two distinctive words."
        ));
    }
    Ok(answer.over(match (query.pub_window, query.last_mod_window) {
        (None, None) => query.kev_window,
        (published, modified) => published.xor(modified),
    }))
}

pub async fn nvd_get_cve_history(call: &mut Call<'_>, args: NvdGetCveHistoryArgs) -> Result<Answer, ToolError> {
    let answer = next_page(call, &args.query(), args.paging(), plain_view::<history::Model, ChangeEvent>).await?;
    Ok(answer.over(args.change_between))
}

pub async fn nvd_search_cpe_matches(call: &mut Call<'_>, args: NvdSearchCpeMatchesArgs) -> Result<Answer, ToolError> {
    let answer = next_page(call, &args.query(), args.paging(), plain_view::<matches::Model, MatchRecord>).await?;
    Ok(answer.over(args.last_modified))
}
