//! One reading of the pages of a window of changes.
//!
//! A row never leaves the window, but one that changes meanwhile enters it anywhere, and moves the
//! later rows up. So a pass can go on days later from the row at which it broke off, and at worst
//! reads some rows twice. It makes sure of that by meeting its last row again.

use std::{collections::HashSet, time::Duration};

use nvd_mcp_arguments::{CveId, Moment, Window};

use crate::{
    feeds::sync::Syncer,
    host::config::Setting,
    mirror::{LoadError, Table, WindowProgress},
    model::{
        age::is_in_future,
        generated::queries::{CpesQuery, CvesQuery, MatchesQuery},
        nvd::{Reply, Request, Rows},
    },
    upstream::Failure,
};

/// NVD has taken two minutes over a page that then came whole.
const PAGE_TIMEOUT: Duration = Duration::from_secs(150);
const SHRINK_FACTOR: u64 = 4;
/// If a page of at most this many rows times out, its size is not the cause.
const SMALL_PAGE_SIZE: u64 = 20;

/// Returns a page size that is small enough for a page of large records to come in time.
pub fn full_page_size(table: Table) -> u64 {
    match table {
        Table::Cpes => 5000,
        Table::Matches => 250,
        _ => 1000,
    }
}

/// One reading of a window's pages, and what it has seen so far.
pub struct Pass {
    table: Table,
    window: Window,
    /// The index of the next row to ask for.
    pub offset: u64,
    /// The index of the first row that was asked for.
    first_offset: u64,
    page_size: u64,
    /// The number of changes that the first page announced.
    first_total: Option<u64>,
    /// The number of changes that the latest page announced.
    pub total: u64,
    ids: HashSet<String>,
    records_without_id: u64,
    /// The latest `lastModified`, or `None` before the first record.
    pub newest: Option<Moment>,
    /// Whether rows have moved down or came from the wrong offset, so that some may be missed.
    has_shifted: bool,
    /// The id of the last row that an earlier sync stored, until this pass has met it again.
    awaited_id: Option<String>,
    /// The id of the latest row, if it has a valid one.
    last_id: Option<String>,
}

impl Pass {
    /// Starts a pass, or goes on from the last row of an `earlier` one.
    pub fn new(table: Table, window: Window, earlier: Option<&WindowProgress>) -> Self {
        let offset = earlier.map_or(0, |earlier| earlier.rows.saturating_sub(1));
        Self {
            table,
            window,
            offset,
            first_offset: offset,
            page_size: full_page_size(table),
            first_total: None,
            total: 0,
            ids: HashSet::new(),
            records_without_id: 0,
            newest: earlier.map(|earlier| earlier.newest),
            has_shifted: false,
            awaited_id: earlier.map(|earlier| earlier.last_id.clone()),
            last_id: None,
        }
    }

    pub fn has_more_pages(&self) -> bool {
        self.first_total.is_none() || (self.offset < self.total && !self.has_shifted)
    }

    /// Returns how many rows the pass has to read, if `reply` is its first page.
    pub fn rows_ahead_of_first(&self, reply: &Reply) -> Option<u64> {
        let rows = reply.page.total.saturating_sub(self.first_offset);
        self.first_total.is_none().then_some(rows)
    }

    pub fn has_seen_everything(&self) -> bool {
        self.has_missed_nothing() && self.rows_seen() >= self.first_total.unwrap_or(0)
    }

    /// Returns how far the pass is, or `None` if it may have missed a row so far.
    pub fn progress(&self, watermark: Moment, started_at: Moment) -> Option<WindowProgress> {
        // Rows that came twice must be explained by rows that have entered the window.
        let entered = self.total.saturating_sub(self.first_total?);
        if !self.has_missed_nothing() || self.rows_seen() + entered < self.offset {
            return None;
        }
        Some(WindowProgress {
            watermark,
            started_at,
            rows: self.offset,
            last_id: self.last_id.clone()?,
            newest: self.newest?,
        })
    }

    fn has_missed_nothing(&self) -> bool {
        !self.has_shifted && self.awaited_id.is_none()
    }

    /// Counts the distinct rows of this pass, and those before its first.
    fn rows_seen(&self) -> u64 {
        self.first_offset + self.ids.len() as u64 + self.records_without_id
    }

    /// Asks NVD for the next page. If its reply is too large or too slow, the pass goes on with
    /// smaller pages.
    pub fn fetch_page(&mut self, syncer: &Syncer) -> Result<Reply, LoadError> {
        let timeout = if syncer.config.is_set(Setting::NvdRequestTimeoutMs) {
            syncer.config.millis(Setting::NvdRequestTimeoutMs)
        } else {
            PAGE_TIMEOUT
        };
        loop {
            let priority = syncer.options.priority;
            let reply = syncer
                .upstream
                .large_page(self.request(), priority, timeout);
            let error = match syncer.bridge.wait(reply)? {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let is_too_large = error.detail(Failure::TOO_LARGE).is_some() && self.page_size > 1;
            let is_too_slow = Failure::is_timeout(&error) && self.page_size > SMALL_PAGE_SIZE;
            if !is_too_large && !is_too_slow {
                return Err(LoadError::Refused(error.message));
            }
            self.page_size = self.page_size.div_ceil(SHRINK_FACTOR);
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
    pub fn count(&mut self, reply: &Reply) {
        self.has_shifted |= reply.is_misplaced || reply.page.total < self.total;
        self.total = reply.page.total;
        self.first_total.get_or_insert(reply.page.total);
        self.offset += reply.page.records.len() as u64;
        for record in &reply.page.records {
            let [id, modified] = record.texts([self.table.endpoint().id, "lastModified"]);
            let is_valid = |id: &String| self.table != Table::Cves || id.parse::<CveId>().is_ok();
            self.last_id = id.filter(is_valid);
            match &self.last_id {
                Some(id) => {
                    self.awaited_id.take_if(|awaited| awaited == id);
                    self.ids.insert(id.clone());
                }
                // Two records may have the same malformed id, so these are only counted.
                None => self.records_without_id += 1,
            }
            let modified = modified
                .as_deref()
                .and_then(Moment::parse)
                .filter(|modified| !is_in_future(*modified));
            self.newest = self.newest.max(Some(modified.unwrap_or_default()));
        }
    }
}
