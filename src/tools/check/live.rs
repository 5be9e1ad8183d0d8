//! Checks a product without a mirror.
//!
//! What NVD's API finds for the name goes into a mirror in memory, and is judged there by the same
//! code.

use std::{collections::HashSet, sync::Arc};

use itertools::Itertools;
use nvd_mcp_arguments::{Cpe, CveId};
use tokio::task::spawn_blocking;

use crate::{
    inventory::typed::TypedProduct,
    matching::{self, CheckedProduct, ProductQuery, lifecycle},
    mirror::{self, Snapshot},
    model::{
        error::{Code, ToolError},
        generated::{arguments::NvdCheckProductArgs, queries::CvesQuery},
        nvd::{Page, Rows},
    },
    text::words::distinct,
    tools::Call,
};

const ROWS_PER_REQUEST: u64 = NvdCheckProductArgs::LIVE_PAGE;

/// Answers `question` from the CVEs that NVD's API finds for `typed`, and warns of what that
/// leaves out.
pub async fn check(
    call: &mut Call<'_>,
    typed: &TypedProduct,
    question: Arc<ProductQuery>,
) -> Result<CheckedProduct, ToolError> {
    let mut records = Vec::from_iter(question.only.clone());
    let mut left_out = 0;
    for query in queries(typed, &question.cpe_names) {
        let found = fetch_oldest_and_newest(call, &query).await?;
        // Repeats do not count, because NVD has sent rows from another offset than was asked for.
        let texts: HashSet<&str> = found.records.iter().map(|record| record.json()).collect();
        left_out += found.total.saturating_sub(texts.len() as u64);
        records.extend(found.records);
    }
    call.warn(
        "Without a mirror this covers only CVEs whose CPE data or description has this name. \
         Renamed products and assigners' names for it are not covered, nor is EPSS unless it is \
         loaded. Run `nvd-mcp sync` for a full check.",
    );

    let is_incomplete = left_out > 0 && question.only.is_none();
    let asked = question.clone();
    let judge = move || {
        mirror::with_temporary_mirror(&records, |snapshot| matching::check(snapshot, &asked))
    };
    let mut checked = spawn_blocking(judge)
        .await
        .map_err(|_| ToolError::internal())?
        .map_err(|error| {
            let message = format!("NVD's records cannot be used: {error}.");
            ToolError::new(Code::UpstreamBadResponse, message)
        })?;
    if is_incomplete {
        call.warn(format!(
            "{left_out} more CVEs have this name and were NOT checked, as NVD's API gives too few \
             at a time."
        ));
        checked.upgrade_to = None;
        checked.is_incomplete = true;
    }
    enrich_from_mirror(call, &mut checked, question).await;
    Ok(checked)
}

/// Adds what the mirror has of KEV, EPSS, exploits and release lines, although it lacks CVEs.
async fn enrich_from_mirror(
    call: &mut Call<'_>,
    checked: &mut CheckedProduct,
    question: Arc<ProductQuery>,
) {
    let source = &call.service.source;
    let shown = checked
        .shown_ids()
        .filter_map(|id| id.parse().ok())
        .collect_vec();
    let enrichments = source.enrichments(&mut call.trace, &shown).await;
    checked.enrich(shown.iter().map(CveId::as_str).zip(&enrichments).collect());
    let names = checked.names.clone();
    let find = move |snapshot: &Snapshot| lifecycle::find(snapshot, &question, &names);
    // A mirror that cannot be read has had its warning.
    let lines = source.read_snapshot_for_call(&mut call.trace, find).await;
    checked.lines = lines.ok().flatten().flatten();
}

/// Fetches the first rows of a result. If there are more, it also fetches the last rows, because
/// the newest CVEs matter most.
async fn fetch_oldest_and_newest(
    call: &mut Call<'_>,
    query: &CvesQuery,
) -> Result<Page, ToolError> {
    let source = &call.service.source;
    let rows = Rows::new(0, ROWS_PER_REQUEST);
    let mut found = source
        .page(&mut call.trace, query, rows)
        .await?
        .page
        .clone();
    let fetched = found.records.len() as u64;
    if found.total > fetched {
        let start = found.total.saturating_sub(ROWS_PER_REQUEST).max(fetched);
        let rows = Rows::new(start, ROWS_PER_REQUEST);
        let newest = source.page(&mut call.trace, query, rows).await?;
        found.records.extend_from_slice(&newest.page.records);
    }
    Ok(found)
}

/// Lists the searches that may find a product's CVEs: one or two by CPE name, and one by keyword.
/// `cpe_names` has NVD's names for the product if it is well known.
fn queries(typed: &TypedProduct, cpe_names: &[String]) -> Vec<CvesQuery> {
    let known = cpe_names.first().and_then(|name| name.split_once(':'));
    let (vendor, product) = known.unwrap_or((&typed.vendor, &typed.product));
    let vendor = cpe_spelling(vendor);
    let product = cpe_spelling(product);

    // The first pattern takes any vendor, so that the vendor's other spellings are found too.
    let mut patterns = vec![format!("cpe:2.3:*:*:{product}")];
    // The first word may be the vendor, as in "Apache Tomcat".
    if let Some((first_word, rest)) = product.split_once('_')
        && (vendor.is_empty() || vendor.starts_with(first_word))
    {
        patterns.push(format!("cpe:2.3:*:{first_word}:{rest}"));
    }
    // Each search costs a fifth of what NVD allows in half a minute, so one more name must do.
    patterns.extend(cpe_names.get(1).map(|name| format!("cpe:2.3:*:{name}")));
    let names = patterns
        .iter()
        .filter_map(|pattern| pattern.parse::<Cpe>().ok());

    let mut queries = Vec::new();
    for name in distinct(names) {
        queries.push(CvesQuery {
            virtual_match_string: Some(name),
            ..CvesQuery::default()
        });
    }
    // Descriptions have the everyday name, and call a device's firmware by the device's name.
    let keyword = match known {
        Some(_) if !product.contains('_') => cpe_spelling(&typed.product),
        _ => product.trim_end_matches("_firmware").to_owned(),
    };
    queries.push(CvesQuery {
        keyword_search: Some(keyword.replace('_', " ")),
        ..CvesQuery::default()
    });
    queries
}

/// Writes a name as CPE names have it: in lower case, with underscores between its words.
fn cpe_spelling(name: &str) -> String {
    name.to_lowercase().split_whitespace().join("_")
}
