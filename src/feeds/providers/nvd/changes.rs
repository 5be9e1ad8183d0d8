//! Loads from NVD's API everything that has changed since a table's watermark.

mod pass;

use nvd_mcp_arguments::{DAY_MS, Moment, Window};
use pass::{Pass, full_page_size};

use crate::{
    feeds::sync::Syncer,
    mirror::{Changes, LoadError, Origin, Table, WindowProgress},
    model::nvd::Reply,
};

/// The window starts this long before the watermark, as NVD shows some changes a little after their
/// `lastModified`.
const OVERLAP_MS: i64 = 2 * 3_600_000;
/// The window ends this far in the future. A record that changes again during a pass then stays in
/// the window, so later rows never shift down to pages that were already read.
const LEAD_MS: i64 = DAY_MS;
/// NVD refuses a longer window.
const MAX_SPAN_MS: i64 = 120 * DAY_MS;
const MAX_PASSES: usize = 3;
/// More changes than this many pages, and than a tenth of the table, are cheaper from the feeds.
const FEW_PAGES: u64 = 4;

/// How many changes to take from the API.
pub enum Volume {
    CheaperThanFeeds,
    Unlimited,
}

/// How an update from the API ended.
pub enum Update {
    Done,
    /// NVD lists this many changes, which is more than the [`Volume`] allows.
    TooManyChanges(u64),
    /// The watermark is older than the longest window that NVD accepts.
    TooLongAgo,
}

/// Loads the changes since the watermark of a whole table, and moves its date forward once all of
/// them were seen. It goes on where an earlier sync broke off. If NVD's list shifts while it is read,
/// it is read again.
pub fn sync_changes(
    syncer: &mut Syncer,
    table: Table,
    volume: Volume,
) -> Result<Update, LoadError> {
    let label = format!("Changed {}", table.noun());
    let mirrored = syncer.writer.state.table_summary(table).records;
    let max_changes = match volume {
        Volume::CheaperThanFeeds => (mirrored / 10).max(FEW_PAGES * full_page_size(table)),
        Volume::Unlimited => u64::MAX,
    };
    let mut changes = Changes::default();
    let mut shifted_passes = 0;
    while shifted_passes < MAX_PASSES {
        let state = &syncer.writer.state;
        let whole = state.table_summary(table).whole;
        let watermark = whole.unwrap_or_default().watermark;
        let now = Moment::now();
        let window = Window {
            start: watermark.min(now).plus(-OVERLAP_MS),
            end: now.plus(LEAD_MS),
        };
        if window.span_ms() > MAX_SPAN_MS {
            return Ok(Update::TooLongAgo);
        }
        let earlier = state.unfinished_windows.get(&table);
        let earlier = earlier.filter(|earlier| earlier.watermark == watermark);
        let is_resumed = earlier.is_some();
        let started_at = earlier.map_or(now, |earlier| earlier.started_at);
        let mut pass = Pass::new(table, window, earlier);

        let bar = syncer.progress.counter(&label);
        while pass.has_more_pages() {
            let reply = pass.fetch_page(syncer)?;
            if let Some(count) = pass
                .rows_ahead_of_first(&reply)
                .filter(|&count| count > max_changes)
            {
                return Ok(Update::TooManyChanges(count));
            }
            pass.count(&reply);
            // An address that has sent nothing must not be recorded as the table's origin.
            if !reply.page.records.is_empty() {
                let progress = pass.progress(watermark, started_at);
                changes += store_page(syncer, table, &reply, progress)?;
            }
            bar.set_length(pass.total);
            bar.set_position(pass.offset);
        }
        bar.finish_and_clear();

        // NVD has sent empty windows that filled later, so an empty one moves no date.
        let newest = pass.newest.filter(|_| pass.has_seen_everything());
        syncer.writer.update_state(|state| {
            state.unfinished_windows.remove(&table);
            if let (Some(whole), Some(newest)) = (state.whole_mut(table), newest) {
                whole.as_of = whole.as_of.max(started_at);
                whole.watermark = watermark.max(newest).min(started_at);
            }
        })?;
        if !pass.has_seen_everything() {
            shifted_passes += 1;
        } else if !is_resumed {
            match newest {
                Some(_) => syncer.progress.say(&format!("{label}: {changes}")),
                None => syncer.progress.say(&format!(
                    "{label}: NVD lists none; the next sync asks again"
                )),
            }
            return Ok(Update::Done);
        }
        // A resumed window makes the table only as new as its first page, so another follows it.
    }
    Err(LoadError::Refused(
        "NVD's list of changes kept shifting while it was read. Sync again later".into(),
    ))
}

/// Stores a page together with how far the window is read by then, if that can be relied on.
fn store_page(
    syncer: &mut Syncer,
    table: Table,
    reply: &Reply,
    progress: Option<WindowProgress>,
) -> Result<Changes, LoadError> {
    let records = &reply.page.records;
    syncer.writer.load_from(
        Origin::Api(table),
        |intake| {
            records
                .iter()
                .try_for_each(|record| intake.record(table, record.json()))
        },
        |load, ()| {
            load.state
                .unfinished_windows
                .extend(progress.map(|progress| (table, progress)));
            Ok(())
        },
    )
}
