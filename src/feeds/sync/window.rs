//! Takes in everything that NVD has changed since a table's watermark.

use std::collections::HashSet;

use nvd_mcp_arguments::{CveId, DAY_MS, Moment, Window};

use super::Sync;
use crate::{
    mirror::{Changes, Origin, Problem, Table},
    model::{
        age::is_in_future,
        generated::queries::{CpesQuery, CvesQuery, MatchesQuery},
        nvd::{Reply, Request, Rows},
    },
    upstream::Failure,
};

/// For changes that NVD shows a little after their `lastModified`.
const OVERLAP_MS: i64 = 2 * 3_600_000;
/// The window ends in the future. A record that changes again mid-walk then stays in it, so later
/// rows never shift down past the walk.
const LEAD_MS: i64 = DAY_MS;
const MAX_SPAN_MS: i64 = 120 * DAY_MS;
const MAX_WALKS: usize = 3;
/// More changes than this many pages, and than a tenth of the table, are cheaper from the feeds.
const FEW_PAGES: u64 = 4;

pub enum Walked {
    Done,
    TooMany(u64),
    TooLong,
}

/// Small enough for a page of large records to come in time.
fn page_size(table: Table) -> u64 {
    match table {
        Table::Cpes => 5000,
        Table::Matches => 250,
        _ => 1000,
    }
}

fn request(table: Table, window: Window, rows: Rows) -> Request {
    let last_mod_window = Some(window);
    match table {
        Table::Cpes => Request::new(
            &CpesQuery {
                last_mod_window,
                ..CpesQuery::default()
            },
            rows,
        ),
        Table::Matches => Request::new(
            &MatchesQuery {
                last_mod_window,
                ..MatchesQuery::default()
            },
            rows,
        ),
        _ => Request::new(
            &CvesQuery {
                last_mod_window,
                ..CvesQuery::default()
            },
            rows,
        ),
    }
}

/// What one pass over the window has seen.
#[derive(Default)]
struct Tally {
    ids: HashSet<String>,
    without_id: u64,
    newest: Option<Moment>,
    total: u64,
    /// Rows have moved down, or come from the wrong offset.
    has_slipped: bool,
}

impl Sync<'_> {
    pub(super) fn window(
        &mut self,
        table: Table,
        watermark: Moment,
        takes_any_size: bool,
    ) -> Result<Walked, Problem> {
        let mut changes = Changes::default();
        let most =
            (self.writer.state.holding(table).records / 10).max(FEW_PAGES * page_size(table));
        for _ in 0..MAX_WALKS {
            let started_at = Moment::now();
            let window = Window {
                start: watermark.min(started_at).plus(-OVERLAP_MS),
                end: started_at.plus(LEAD_MS),
            };
            if window.span_ms() > MAX_SPAN_MS {
                return Ok(Walked::TooLong);
            }
            let bar = self.progress.counter(&format!("Changed {}", table.noun()));
            let (mut tally, mut offset, mut size) = (Tally::default(), 0, page_size(table));
            let mut expected = None;
            while expected.is_none() || offset < tally.total && !tally.has_slipped {
                let reply = self.page(table, window, offset, &mut size)?;
                if *expected.get_or_insert(reply.page.total) > most && !takes_any_size {
                    return Ok(Walked::TooMany(reply.page.total));
                }
                tally.count(table, &reply);
                let records = &reply.page.records;
                // An address that has sent nothing has no claim on the table.
                if !records.is_empty() {
                    changes += self.writer.load_from(
                        Origin::Api(table),
                        |intake| {
                            records
                                .iter()
                                .try_for_each(|record| intake.record(table, record.json()))
                        },
                        |_, ()| Ok(()),
                    )?;
                }
                offset += records.len() as u64;
                bar.set_length(tally.total);
                bar.set_position(offset);
            }
            bar.finish_and_clear();
            if tally.has_slipped || Some(tally.ids.len() as u64 + tally.without_id) < expected {
                continue;
            }
            // NVD has sent empty windows that filled later.
            let Some(newest) = tally.newest else {
                self.progress.say(&format!(
                    "Changed {}: NVD lists none; the next sync asks again",
                    table.noun()
                ));
                return Ok(Walked::Done);
            };
            self.writer.amend(|state| {
                if let Some(whole) = state.whole_mut(table) {
                    (whole.as_of, whole.watermark) =
                        (started_at, watermark.max(newest).min(started_at));
                }
            })?;
            self.progress
                .say(&format!("Changed {}: {changes}", table.noun()));
            return Ok(Walked::Done);
        }
        Err(Problem::Input(
            "NVD's list of changes kept shifting while it was read. Sync again later".into(),
        ))
    }

    fn page(
        &self,
        table: Table,
        window: Window,
        offset: u64,
        size: &mut u64,
    ) -> Result<Reply, Problem> {
        loop {
            let request = request(table, window, Rows::new(offset, *size));
            match self
                .bridge
                .wait(self.upstream.uncached(request, self.options.priority))?
            {
                Err(error) if error.detail(Failure::TOO_LARGE).is_some() && *size > 1 => {
                    *size = size.div_ceil(4)
                }
                outcome => return outcome.map_err(|error| Problem::Input(error.message)),
            }
        }
    }
}

impl Tally {
    fn count(&mut self, table: Table, reply: &Reply) {
        self.has_slipped |= reply.is_misplaced || reply.page.total < self.total;
        self.total = reply.page.total;
        for record in &reply.page.records {
            let [id, modified] = record.texts([table.endpoint().id, "lastModified"]);
            // Two records may have the same malformed id, so those are counted and not told apart.
            match id.filter(|id| table != Table::Cves || id.parse::<CveId>().is_ok()) {
                Some(id) => drop(self.ids.insert(id)),
                None => self.without_id += 1,
            }
            let modified = modified
                .as_deref()
                .and_then(Moment::parse)
                .filter(|modified| !is_in_future(*modified));
            self.newest = self.newest.max(Some(modified.unwrap_or_default()));
        }
    }
}
