//! A product check without a mirror. What NVD's API finds for the name goes into a mirror in memory,
//! and is judged there by the same code.

use std::{collections::HashSet, sync::Arc};

use nvd_mcp_arguments::Cpe;
use tokio::task::spawn_blocking;

use crate::{
    mirror::{self, Checked, Question},
    model::{
        error::ToolError,
        generated::{arguments::NvdCheckProductArgs as Limits, queries::CvesQuery},
        nvd::Rows,
    },
    text::words::distinct,
    tools::Call,
};

pub async fn check(
    call: &mut Call<'_>,
    vendor: &str,
    product: &str,
    question: Arc<Question>,
) -> Result<Checked, ToolError> {
    let (mut records, mut left_out) = (Vec::from_iter(question.only.clone()), 0);
    for query in queries(vendor, product) {
        let source = &call.service.source;
        let first = source
            .page(&mut call.trace, &query, Rows::new(0, Limits::LIVE_PAGE))
            .await?;
        let (total, mut read) = (first.page.total, first.page.records.clone());
        // The newest matter most.
        if total > read.len() as u64 {
            let start = total
                .saturating_sub(Limits::LIVE_PAGE)
                .max(read.len() as u64);
            read.extend_from_slice(
                &source
                    .page(&mut call.trace, &query, Rows::new(start, Limits::LIVE_PAGE))
                    .await?
                    .page
                    .records,
            );
        }
        // NVD has sent rows from another offset than was asked for.
        left_out += total.saturating_sub(
            HashSet::<_>::from_iter(read.iter().map(|record| record.json())).len() as u64,
        );
        records.extend(read);
    }
    call.warn(
        "Without a mirror this covers only CVEs whose CPE data or description has this name. Renamed products, assigners' \
         names for it and EPSS are not covered. Run `nvd-mcp sync` for a full check.",
    );
    let is_cut = left_out > 0 && question.only.is_none();
    let judged =
        spawn_blocking(move || mirror::of_records(&records, |snapshot| snapshot.check(&question)))
            .await;
    let mut checked = judged
        .map_err(|_| ToolError::internal())?
        .map_err(|problem| {
            ToolError::new(
                crate::model::error::Code::UpstreamBadResponse,
                format!("NVD's records cannot be used: {problem}."),
            )
        })?;
    if is_cut {
        call.warn(format!(
            "{left_out} more CVEs have this name and were NOT checked, as NVD's API gives too few at a time."
        ));
        checked.upgrade_to = None;
        checked.is_cut = true;
    }
    Ok(checked)
}

/// By CPE, also with the first word as the vendor, and by keyword.
fn queries(vendor: &str, product: &str) -> Vec<CvesQuery> {
    let spelt = |name: &str| {
        name.to_lowercase()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join("_")
    };
    let (vendor, name) = (spelt(vendor), spelt(product));
    let without_vendor = name
        .split_once('_')
        .filter(|(first, _)| vendor.is_empty() || vendor.starts_with(first));
    // Any vendor, so that its other spellings come too.
    let patterns = [Some(("*", name.as_str())), without_vendor]
        .into_iter()
        .flatten();
    let names = distinct(patterns.filter_map(|(vendor, product)| {
        format!("cpe:2.3:*:{vendor}:{product}").parse::<Cpe>().ok()
    }));
    let by_cpe = names.into_iter().map(|name| CvesQuery {
        virtual_match_string: Some(name),
        ..CvesQuery::default()
    });
    by_cpe
        .chain([CvesQuery {
            keyword_search: Some(name.replace('_', " ")),
            ..CvesQuery::default()
        }])
        .collect()
}
