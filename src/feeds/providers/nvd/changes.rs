//! Loads from NVD's API everything that has changed since a table's watermark.

use std::collections::HashSet;

use nvd_mcp_arguments::{CveId, DAY_MS, Moment, Window};

use crate::{
    feeds::sync::Syncer,
    mirror::{Changes, LoadError, Origin, Table},
    model::{
        age::is_in_future,
        generated::queries::{CpesQuery, CvesQuery, MatchesQuery},
        nvd::{Reply, Request, Rows},
    },
    upstream::Failure,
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

/// Loads the changes since `watermark`, and moves the table's date forward once all of them were
/// seen. If NVD's list shifts while it is read, it is read again.
pub fn sync_changes(
    syncer: &mut Syncer,
    table: Table,
    watermark: Moment,
    volume: Volume,
) -> Result<Update, LoadError> {
    let label = format!("Changed {}", table.noun());
    let mirrored = syncer.writer.state.table_summary(table).records;
    let max_changes = match volume {
        Volume::CheaperThanFeeds => (mirrored / 10).max(FEW_PAGES * full_page_size(table)),
        Volume::Unlimited => u64::MAX,
    };
    let mut changes = Changes::default();
    for _ in 0..MAX_PASSES {
        let started_at = Moment::now();
        let window = Window {
            start: watermark.min(started_at).plus(-OVERLAP_MS),
            end: started_at.plus(LEAD_MS),
        };
        if window.span_ms() > MAX_SPAN_MS {
            return Ok(Update::TooLongAgo);
        }
        let bar = syncer.progress.counter(&label);
        let mut pass = Pass::new(table, window);
        while pass.has_more_pages() {
            let reply = pass.fetch_page(syncer)?;
            if pass.first_total.is_none() && reply.page.total > max_changes {
                return Ok(Update::TooManyChanges(reply.page.total));
            }
            pass.count(&reply);
            // An address that has sent nothing must not be recorded as the table's origin.
            if !reply.page.records.is_empty() {
                changes += store_page(syncer, table, &reply)?;
            }
            bar.set_length(pass.total);
            bar.set_position(pass.offset);
        }
        bar.finish_and_clear();
        if !pass.has_seen_everything() {
            continue;
        }
        // NVD has sent empty windows that filled later, so an empty one moves no date.
        let Some(newest) = pass.newest else {
            syncer.progress.say(&format!(
                "{label}: NVD lists none; the next sync asks again"
            ));
            return Ok(Update::Done);
        };
        syncer.writer.update_state(|state| {
            if let Some(whole) = state.whole_mut(table) {
                whole.as_of = started_at;
                whole.watermark = watermark.max(newest).min(started_at);
            }
        })?;
        syncer.progress.say(&format!("{label}: {changes}"));
        return Ok(Update::Done);
    }
    Err(LoadError::Refused(
        "NVD's list of changes kept shifting while it was read. Sync again later".into(),
    ))
}

fn store_page(syncer: &mut Syncer, table: Table, reply: &Reply) -> Result<Changes, LoadError> {
    let records = &reply.page.records;
    syncer.writer.load_from(
        Origin::Api(table),
        |intake| {
            records
                .iter()
                .try_for_each(|record| intake.record(table, record.json()))
        },
        |_, ()| Ok(()),
    )
}

/// Returns a page size that is small enough for a page of large records to come in time.
fn full_page_size(table: Table) -> u64 {
    match table {
        Table::Cpes => 5000,
        Table::Matches => 250,
        _ => 1000,
    }
}

/// One reading of a window's pages, and what it has seen so far.
struct Pass {
    table: Table,
    window: Window,
    /// The index of the next row to ask for.
    offset: u64,
    page_size: u64,
    /// The number of changes that the first page announced.
    first_total: Option<u64>,
    /// The number of changes that the latest page announced.
    total: u64,
    ids: HashSet<String>,
    records_without_id: u64,
    /// The latest `lastModified`, or `None` before the first record.
    newest: Option<Moment>,
    /// Whether rows have moved down or came from the wrong offset, so that some may be missed.
    has_shifted: bool,
}

impl Pass {
    fn new(table: Table, window: Window) -> Self {
        Self {
            table,
            window,
            offset: 0,
            page_size: full_page_size(table),
            first_total: None,
            total: 0,
            ids: HashSet::new(),
            records_without_id: 0,
            newest: None,
            has_shifted: false,
        }
    }

    fn has_more_pages(&self) -> bool {
        self.first_total.is_none() || (self.offset < self.total && !self.has_shifted)
    }

    fn has_seen_everything(&self) -> bool {
        let seen = self.ids.len() as u64 + self.records_without_id;
        !self.has_shifted && seen >= self.first_total.unwrap_or(0)
    }

    /// Asks NVD for the next page. If its reply is too large, the pass goes on with smaller pages.
    fn fetch_page(&mut self, syncer: &Syncer) -> Result<Reply, LoadError> {
        loop {
            let reply = syncer
                .upstream
                .uncached(self.request(), syncer.options.priority);
            match syncer.bridge.wait(reply)? {
                Ok(reply) => return Ok(reply),
                Err(error) if error.detail(Failure::TOO_LARGE).is_some() && self.page_size > 1 => {
                    self.page_size = self.page_size.div_ceil(4);
                }
                Err(error) => return Err(LoadError::Refused(error.message)),
            }
        }
    }

    fn request(&self) -> Request {
        let last_mod_window = Some(self.window);
        let rows = Rows::new(self.offset, self.page_size);
        match self.table {
            Table::Cpes => {
                let query = CpesQuery {
                    last_mod_window,
                    ..CpesQuery::default()
                };
                Request::new(&query, rows)
            }
            Table::Matches => {
                let query = MatchesQuery {
                    last_mod_window,
                    ..MatchesQuery::default()
                };
                Request::new(&query, rows)
            }
            _ => {
                let query = CvesQuery {
                    last_mod_window,
                    ..CvesQuery::default()
                };
                Request::new(&query, rows)
            }
        }
    }

    /// Notes the records of a page, and moves on past them.
    fn count(&mut self, reply: &Reply) {
        self.has_shifted |= reply.is_misplaced || reply.page.total < self.total;
        self.total = reply.page.total;
        self.first_total.get_or_insert(reply.page.total);
        self.offset += reply.page.records.len() as u64;
        for record in &reply.page.records {
            let [id, modified] = record.texts([self.table.endpoint().id, "lastModified"]);
            match id {
                Some(id) if self.table != Table::Cves || id.parse::<CveId>().is_ok() => {
                    self.ids.insert(id);
                }
                // Two records may have the same malformed id, so these are only counted.
                _ => self.records_without_id += 1,
            }
            let modified = modified
                .as_deref()
                .and_then(Moment::parse)
                .filter(|modified| !is_in_future(*modified));
            self.newest = self.newest.max(Some(modified.unwrap_or_default()));
        }
    }
}
