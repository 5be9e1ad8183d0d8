//! NVD lists by publication, oldest first, so this feed reads that list from its end.

use nvd_mcp_arguments::Window;

use super::{Order, newest_first};
use crate::{
    model::{error::ToolError, generated::queries::CvesQuery, nvd::Rows},
    tools::{
        Call,
        cursor::{Cursor, Position},
        paging::{START_AGAIN, Step, Walk},
    },
};

/// How often the first page follows an end that keeps moving.
const MAX_RECOUNTS: usize = 3;

pub(super) async fn step(
    call: &mut Call<'_>,
    query: &CvesQuery,
    walk: &Walk,
    window: Window,
) -> Result<Step, ToolError> {
    let query = CvesQuery {
        pub_window: Some(window),
        ..query.clone()
    };
    let (source, size) = (&call.service.source, walk.size);
    let (mut end, is_first_page) = match walk.cursor {
        Some(Cursor {
            position: Position::Before { offset, .. },
            ..
        }) => (offset, false),
        // This learns the total, and is the page itself if everything fits.
        _ => (size, true),
    };
    let mut recounts = 0;
    loop {
        let start = end.saturating_sub(size);
        let page = &source
            .page(
                &mut call.trace,
                &query,
                Rows::new(start, end - start).known_to_exist(!is_first_page || recounts > 0),
            )
            .await?
            .page;
        let is_the_end = page.total == end || start == 0 && page.total < end;
        if is_first_page && !is_the_end {
            if recounts < MAX_RECOUNTS {
                (end, recounts) = (page.total, recounts + 1);
                continue;
            }
            call.warn("NVD's count kept changing, so the very newest CVEs may be missing. Ask again in a few minutes.");
        }
        let mut records = page.records.clone();
        // A short page would leave a gap, as the next one ends where this one starts.
        while let from = start + records.len() as u64
            && from < end.min(page.total)
        {
            let rest = source
                .page(&mut call.trace, &query, Rows::new(from, end - from))
                .await?;
            if rest.page.records.is_empty() {
                call.warn(format!(
                    "NVD's list shrank while this page was read, so an item may have been skipped. {START_AGAIN}"
                ));
                break;
            }
            records.extend_from_slice(&rest.page.records);
        }
        let records = newest_first(&records, Order::Published, window)
            .into_iter()
            .map(|dated| dated.record)
            .collect();
        return Ok(Step {
            records,
            total: page.total,
            next: (start > 0).then_some(Position::Before {
                window,
                offset: start,
            }),
        });
    }
}
