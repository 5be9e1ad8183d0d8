//! NVD cannot sort by last change, so this feed takes time slices from the window's newest end,
//! each small enough to load whole and sort.

use nvd_mcp_arguments::Window;

use super::{Dated, Order, newest_first, slicer::Slicer};
use crate::{
    model::{
        error::{Code, ToolError},
        generated::{arguments::NvdGetModifiedCvesArgs as Limits, queries::CvesQuery},
        nvd::{Page, Rows},
    },
    tools::{
        Call,
        cursor::{Cursor, Position, SortKey},
        paging::{START_AGAIN, Step, Walk},
    },
};

struct Reader<'a, 'call> {
    call: &'a mut Call<'call>,
    query: &'a CvesQuery,
    slicer: Slicer,
    /// Records in feed order that are not served yet, each with its slice.
    ahead: Vec<(Window, Dated)>,
}

pub(super) async fn step(
    call: &mut Call<'_>,
    query: &CvesQuery,
    walk: &Walk,
    window: Window,
) -> Result<Step, ToolError> {
    let mut reader = Reader {
        call,
        query,
        slicer: Slicer::new(window, Limits::SLICE),
        ahead: Vec::new(),
    };
    let served = walk
        .cursor
        .as_ref()
        .map_or(0, |cursor| (cursor.page - 1) * walk.size);
    let total = match walk.cursor {
        Some(Cursor {
            position: Position::After { slice, last, .. },
            total,
            ..
        }) => {
            let was_the_sample = slice == window && total <= Limits::FIRST_SAMPLE;
            let size = if was_the_sample {
                Limits::FIRST_SAMPLE
            } else {
                Limits::SLICE
            };
            let first = reader
                .rows(slice, Rows::new(0, size).known_to_exist(true))
                .await?;
            reader.load(slice, first).await?;
            let last = place(last);
            reader
                .ahead
                .retain(|(_, dated)| place(sort_key(dated)) < last);
            reader
                .slicer
                .expect(total.saturating_sub(served + reader.ahead.len() as u64));
            total
        }
        _ => {
            let sample = reader
                .rows(window, Rows::new(0, Limits::FIRST_SAMPLE))
                .await?;
            let total = sample.total;
            reader.consider(window, sample).await?;
            total
        }
    };
    // Reads one record past the page, to know whether there is another.
    let size = walk.size as usize;
    while reader.ahead.len() <= size
        && let Some(slice) = reader.slicer.next()
    {
        let rows =
            Rows::new(0, Limits::SLICE).known_to_exist(reader.slicer.has_seen_records_in(slice));
        let outcome = match reader.rows(slice, rows).await {
            Ok(first) => reader.consider(slice, first).await,
            Err(error) => Err(error),
        };
        match outcome {
            // What lies before the obstacle is served; the next call meets it.
            Err(error)
                if reader.ahead.len() == size
                    || error.code == Code::InvalidInput && !reader.ahead.is_empty() =>
            {
                break;
            }
            outcome => outcome?,
        }
    }
    let has_more = reader.ahead.len() > size || reader.slicer.next().is_some();
    reader.ahead.truncate(size);
    let served = served + reader.ahead.len() as u64;
    if !has_more && served < total {
        reader.call.warn(format!(
            "This walk ends with {served} of the {total} CVEs that NVD counted. The others changed again \
             meanwhile, or NVD left them out. {START_AGAIN}"
        ));
    }
    let next = reader
        .ahead
        .last()
        .filter(|_| has_more)
        .map(|(slice, dated)| Position::After {
            window,
            slice: *slice,
            last: sort_key(dated),
        });
    Ok(Step {
        records: reader
            .ahead
            .into_iter()
            .map(|(_, dated)| dated.record)
            .collect(),
        total,
        next,
    })
}

impl Reader<'_, '_> {
    async fn rows(&mut self, slice: Window, rows: Rows) -> Result<Page, ToolError> {
        let query = CvesQuery {
            last_mod_window: Some(slice),
            ..self.query.clone()
        };
        Ok(self
            .call
            .service
            .source
            .page(&mut self.call.trace, &query, rows)
            .await?
            .page
            .clone())
    }

    /// Loads a slice that is small enough or cannot be narrowed; from any other, learns where to cut.
    async fn consider(&mut self, slice: Window, first: Page) -> Result<(), ToolError> {
        if first.records.len() as u64 >= first.total || slice.span_ms() == 0 {
            return self.load(slice, first).await;
        }
        if first.total <= Limits::SLICE {
            // Asked for as a later page will ask, so that it finds this in the cache.
            let first = self
                .rows(slice, Rows::new(0, Limits::SLICE).known_to_exist(true))
                .await?;
            return self.load(slice, first).await;
        }
        let sample = newest_first(&first.records, Order::Modified, slice)
            .iter()
            .map(|dated| dated.time)
            .collect();
        self.slicer.overshot(slice, first.total, sample);
        Ok(())
    }

    async fn load(&mut self, slice: Window, first: Page) -> Result<(), ToolError> {
        let Page { total, mut records } = first;
        if total > Limits::ONE_INSTANT {
            return Err(mass_change(slice, total));
        }
        let mut is_steady = true;
        while (records.len() as u64) < total {
            let more = self
                .rows(slice, Rows::new(records.len() as u64, Limits::SLICE))
                .await?;
            is_steady &= more.total == total;
            if more.records.is_empty() {
                break;
            }
            records.extend(more.records);
        }
        let mut records = newest_first(&records, Order::Modified, slice);
        records.dedup_by(|one, other| one.id == other.id && !one.id.is_empty());
        if !is_steady || (records.len() as u64) < total {
            self.call.warn(format!(
                "NVD's changes from {} to {} moved while they were read, so some may be missing. {START_AGAIN}",
                slice.start, slice.end
            ));
        }
        self.slicer.loaded(slice, total);
        self.ahead
            .extend(records.into_iter().map(|dated| (slice, dated)));
        Ok(())
    }
}

fn mass_change(slice: Window, count: u64) -> ToolError {
    let (at, before) = (slice.start, slice.start.plus(-1));
    let message = format!(
        "NVD re-timestamped {count} CVEs at {at}, more than the {} that can be put in order. Add filters, or go on past them \
         with end {before} and no cursor. nvd_search_cves lists them, given that instant as both ends of lastModified.",
        Limits::ONE_INSTANT
    );
    ToolError::new(Code::InvalidInput, message)
        .with("at", at.to_string())
        .with("totalResults", count)
        .with("max", Limits::ONE_INSTANT)
}

fn sort_key(dated: &Dated) -> SortKey {
    let numbers = dated
        .id
        .strip_prefix("CVE-")
        .and_then(|rest| rest.split_once('-'));
    let (year, number) = numbers
        .and_then(|(year, number)| year.parse().ok().zip(number.parse::<u32>().ok()))
        .unwrap_or_default();
    SortKey {
        time: dated.time,
        year,
        number: number.into(),
    }
}

/// Orders as [`newest_first`] does, in reverse.
fn place(key: SortKey) -> impl Ord {
    (key.time, format!("{:04}-{:04}", key.year, key.number))
}
