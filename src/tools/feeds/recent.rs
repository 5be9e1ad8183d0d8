//! Reads a page of the feed of published CVEs from NVD.
//!
//! NVD lists by publication, oldest first, so this reads that list backwards from its end.

use std::ops::Range;

use nvd_mcp_arguments::Window;

use super::order::FeedOrder;
use crate::{
    model::{
        error::ToolError,
        generated::queries::CvesQuery,
        nvd::{Page, Rows},
    },
    tools::{
        Call,
        cursor::Position,
        paging::{Pager, RecordPage, START_AGAIN},
    },
};

/// How often the first page follows an end that keeps moving.
const MAX_RECOUNTS: usize = 3;

/// Some rows of NVD's list.
struct ListPart {
    /// The offsets of the rows that were asked for.
    offsets: Range<u64>,
    /// What NVD sent, which may be fewer rows.
    page: Page,
}

/// Reads the page that `pager` is at, of the CVEs that match `query` and were published in
/// `window`.
pub async fn read_page(
    call: &mut Call<'_>,
    query: &CvesQuery,
    pager: &Pager,
    window: Window,
) -> Result<RecordPage, ToolError> {
    let query = FeedOrder::Published.query_within(query, window);
    let mut part = match pager.position() {
        Some(Position::Backwards { offset, .. }) => {
            fetch_rows_before(call, &query, offset, pager.size).await?
        }
        _ => fetch_last_rows(call, &query, pager.size).await?,
    };
    fetch_missing_rows(call, &query, &mut part).await?;

    let sorted = FeedOrder::Published.newest_first(&part.page.records, window);
    let offset = part.offsets.start;
    Ok(RecordPage {
        records: sorted.into_iter().map(|dated| dated.record).collect(),
        total: part.page.total,
        next: (offset > 0).then_some(Position::Backwards { window, offset }),
    })
}

/// Fetches the last `size` rows of the list, whose length is not known yet.
async fn fetch_last_rows(
    call: &mut Call<'_>,
    query: &CvesQuery,
    size: u64,
) -> Result<ListPart, ToolError> {
    // The first request learns the total, and is the page itself if everything fits.
    let source = &call.service.source;
    let first = source
        .page(&mut call.trace, query, Rows::new(0, size))
        .await?;
    let mut part = ListPart {
        offsets: 0..size,
        page: first.page.clone(),
    };
    for _ in 0..MAX_RECOUNTS {
        if part.ends_the_list() {
            break;
        }
        part = fetch_rows_before(call, query, part.page.total, size).await?;
    }
    if !part.ends_the_list() {
        call.warn(
            "NVD's count kept changing, so the very newest CVEs may be missing. Ask again in a few \
             minutes.",
        );
    }
    Ok(part)
}

/// Fetches up to `size` rows before the offset `end`, which an earlier answer has shown to exist.
async fn fetch_rows_before(
    call: &mut Call<'_>,
    query: &CvesQuery,
    end: u64,
    size: u64,
) -> Result<ListPart, ToolError> {
    let start = end.saturating_sub(size);
    let rows = Rows::new(start, end - start).known_to_exist(true);
    let fetched = call
        .service
        .source
        .page(&mut call.trace, query, rows)
        .await?;
    Ok(ListPart {
        offsets: start..end,
        page: fetched.page.clone(),
    })
}

/// Fetches the rest of `part` if NVD sent too few rows. A short page would leave a gap, because
/// the next one ends where this one starts.
async fn fetch_missing_rows(
    call: &mut Call<'_>,
    query: &CvesQuery,
    part: &mut ListPart,
) -> Result<(), ToolError> {
    let Range { start, end } = part.offsets;
    loop {
        let first_missing = start + part.page.records.len() as u64;
        if first_missing >= end.min(part.page.total) {
            return Ok(());
        }
        let rows = Rows::new(first_missing, end - first_missing);
        let rest = call
            .service
            .source
            .page(&mut call.trace, query, rows)
            .await?;
        if rest.page.records.is_empty() {
            call.warn(format!(
                "NVD's list shrank while this page was read, so an item may have been skipped. \
                 {START_AGAIN}"
            ));
            return Ok(());
        }
        part.page.records.extend_from_slice(&rest.page.records);
    }
}

impl ListPart {
    /// Whether these are the last rows of the list, or the whole of a short list.
    fn ends_the_list(&self) -> bool {
        let total = self.page.total;
        total == self.offsets.end || (self.offsets.start == 0 && total < self.offsets.end)
    }
}
