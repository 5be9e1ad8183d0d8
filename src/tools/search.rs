//! The tools that page through a result in NVD's own order, or in one of the mirror's.

use super::{
    Answer, Call,
    mirrored::Ask,
    paging::{Step, Walk},
};
use crate::{
    cursor::Position,
    error::{Code, ToolError},
    generated::{
        arguments::{NvdGetCveHistoryArgs, NvdSearchCpeMatchesArgs, NvdSearchCvesArgs},
        models::{history, matches},
        records::{ChangeEvent, MatchRecord},
    },
    mirror::{Mirrored, Order},
    nvd::{Record, Rows, View},
    records::{cves::summary_view, plain_view},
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
    let (order, ordering) = match args.sort.as_deref() {
        None => (Order::Api, None),
        Some("published") => (Order::Published, Some("published_desc")),
        Some("modified") => (Order::Modified, Some("last_modified_desc")),
        Some("score") => (Order::Score, Some("score_desc")),
        Some("epss") => (Order::Epss, Some("epss_desc")),
        Some("relevance") if args.keyword.is_some() => (Order::Relevance, Some("relevance_desc")),
        Some(sort) => {
            let message = format!("sort {sort} needs keyword. Add keyword, or choose another order.");
            return Err(ToolError::new(Code::InvalidInput, message).with("field", "sort"));
        }
    };
    let mut answer = next_page(call, &query, order, walk, summary_view).await?;
    answer.meta.ordering = ordering.map(str::to_owned);
    Ok(answer.over(match (query.pub_window, query.last_mod_window) {
        (None, None) => query.kev_window,
        (published, modified) => published.xor(modified),
    }))
}

pub async fn nvd_get_cve_history(call: &mut Call<'_>, args: NvdGetCveHistoryArgs) -> Result<Answer, ToolError> {
    let query = args.query();
    let walk = Walk::begin(call, &query, false, args.paging()).await?;
    let answer = next_page(call, &query, Order::Api, walk, plain_view::<history::Model, ChangeEvent>).await?;
    Ok(answer.over(args.change_between))
}

pub async fn nvd_search_cpe_matches(call: &mut Call<'_>, args: NvdSearchCpeMatchesArgs) -> Result<Answer, ToolError> {
    let query = args.query();
    let walk = Walk::begin(call, &query, false, args.paging()).await?;
    let answer = next_page(call, &query, Order::Api, walk, plain_view::<matches::Model, MatchRecord>).await?;
    Ok(answer.over(args.last_modified))
}
