//! Narrows a table filter by filter, then takes one page of it in some order.
//!
//! Indexes come first, then tests of the sort keys, and only what is left is unpacked for the few
//! tests that need the record itself.

use std::{
    collections::{BTreeSet, BinaryHeap, HashMap},
    sync::Arc,
};

use nvd_mcp_arguments::{Moment, Window};

use roaring::MultiOps;

use super::{
    Edition, Snapshot, Table,
    index::{flag, kind},
    snapshot::Row,
    terms::Set,
    words::Keywords,
};
use crate::{host::store::StoreError, model::nvd::Record};

/// Scores have five decimals, and ranks need no more to be told apart.
const PRECISION: f64 = 1e9;

/// All but the first are newest or highest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// NVD's own: oldest first.
    Api,
    Published,
    Modified,
    Score,
    Epss,
    Relevance,
}

impl Order {
    /// Whether a record keeps its place when it is updated.
    pub fn is_stable(self) -> bool {
        matches!(self, Self::Api | Self::Published)
    }
}

/// A record's place in one of the mirror's orders. Lower comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub value: i64,
    pub tie: i64,
}

#[derive(Clone, Copy)]
pub struct Slice {
    pub order: Order,
    pub after: Option<Place>,
    pub size: usize,
    /// They still count in the total, as they do at NVD.
    pub skips_deprecated: bool,
}

pub struct Found {
    pub records: Vec<Arc<Record>>,
    pub total: u64,
    /// The page's last place, if more follow.
    pub next: Option<Place>,
    pub skipped: u64,
    pub generation: u32,
    pub warnings: Vec<String>,
}

pub type Narrowed = Result<(), StoreError>;
type TimeOf = fn(&Row) -> Moment;
type RecordTest<'a> = Box<dyn Fn(&str) -> bool + 'a>;
type SortValue = Box<dyn Fn(&Row) -> i64>;

pub struct Search<'a> {
    pub snapshot: &'a Snapshot<'a>,
    table: Table,
    /// `None` is all of them.
    candidates: Option<Set>,
    windows: Vec<(TimeOf, Window)>,
    /// Each is true for a record that cannot be read: it may match.
    record_tests: Vec<RecordTest<'a>>,
    words: Option<String>,
    pub min_score: Option<f64>,
    pub min_epss: Option<f64>,
    pub warnings: Vec<String>,
}

impl Snapshot<'_> {
    /// The warning for any answer that rests on the index, if some records are not fully in it.
    pub(super) fn partly_read(&self, table: Table) -> Result<Option<String>, StoreError> {
        let unreadable = self.having(table, kind::IS, flag::PARTLY_READ)?;
        let left_out = self.state.notice_of_left_out(table);
        let Some(first) = unreadable.min() else {
            return Ok(left_out);
        };
        let (count, noun, id) = (
            unreadable.len(),
            table.noun(),
            self.numbered(table, first)?.0,
        );
        let mut warning = format!(
            "Filters may miss {count} of the mirror's {noun}, such as {id}, which could not be read in full."
        );
        warning.extend(left_out.map(|notice| format!(" {notice}")));
        Ok(Some(warning))
    }
}

impl<'a> Search<'a> {
    pub fn new(snapshot: &'a Snapshot<'a>, table: Table) -> Self {
        Self {
            snapshot,
            table,
            candidates: None,
            windows: Vec::new(),
            record_tests: Vec::new(),
            words: None,
            min_score: None,
            min_epss: None,
            warnings: Vec::new(),
        }
    }

    pub fn among(&mut self, records: Set) {
        self.candidates = Some(match self.candidates.take() {
            Some(earlier) => earlier & records,
            None => records,
        });
    }

    pub fn ids(&mut self, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Narrowed {
        let (mut numbers, mut lacking) = (Set::new(), BTreeSet::new());
        for id in ids.into_iter().map(|id| id.as_ref().to_uppercase()) {
            match self.snapshot.number_of(self.table, &id)? {
                Some(n) => drop(numbers.insert(n)),
                None => drop(lacking.insert(id)),
            }
        }
        if let Some(first) = lacking.first() {
            let (count, noun) = (lacking.len(), self.table.noun());
            self.warnings.push(format!(
                "The mirror lacks {count} of the {noun} that this names, such as {first}. A search does not ask NVD for them; a lookup by id does."
            ));
        }
        self.among(numbers);
        Ok(())
    }

    /// Any of these values. None at all is no filter.
    pub fn term(
        &mut self,
        kind: &str,
        values: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Narrowed {
        let sets = values
            .into_iter()
            .map(|value| self.snapshot.having(self.table, kind, value.as_ref()));
        let sets = sets.collect::<Result<Vec<_>, _>>()?;
        if !sets.is_empty() {
            self.among(sets.union());
        }
        Ok(())
    }

    pub fn without_term(&mut self, kind: &str, value: &str) -> Narrowed {
        self.among(
            &*self.snapshot.all(self.table)? - self.snapshot.having(self.table, kind, value)?,
        );
        Ok(())
    }

    /// Any value that has one of these starts and passes the test.
    pub fn term_where(
        &mut self,
        kind: &str,
        starts: &[String],
        test: impl Fn(&str) -> bool,
    ) -> Narrowed {
        let mut sets = Vec::new();
        for start in starts {
            self.snapshot
                .each_value(self.table, kind, start, |value, records| {
                    sets.extend(test(value).then_some(records))
                })?;
        }
        self.among(sets.union());
        Ok(())
    }

    pub fn keywords(
        &mut self,
        keyword: Option<&str>,
        is_phrase: bool,
        text: fn(&str) -> Option<String>,
    ) -> Narrowed {
        let Some(keywords) = keyword.map(|keyword| Keywords::new(keyword, is_phrase)) else {
            return Ok(());
        };
        let (bare, query) = keywords.lookups();
        for word in bare {
            match is_phrase {
                true => self.term(kind::WORD, [word])?,
                false => self.term_where(kind::WORD, std::slice::from_ref(word), |_| true)?,
            }
        }
        if let Some(query) = query {
            self.among(self.snapshot.with_phrases(
                self.table,
                &query,
                &keywords.words_of_query(),
            )?);
        }
        self.words = Some(keywords.ranking_query());
        if !keywords.is_exact() {
            self.record(move |json| text(json).map(|text| keywords.are_in(&text)));
        }
        Ok(())
    }

    /// `test` gives `None` for a record that it cannot read.
    pub fn record(&mut self, test: impl Fn(&str) -> Option<bool> + 'a) {
        self.record_tests
            .push(Box::new(move |json| test(json).unwrap_or(true)));
    }

    pub fn created(&mut self, window: Option<Window>) {
        self.window(|row| row.created, window);
    }

    pub fn modified(&mut self, window: Option<Window>) {
        self.window(|row| row.modified, window);
    }

    fn window(&mut self, time: TimeOf, window: Option<Window>) {
        let Some(window) = window else { return };
        let as_of = self.snapshot.state.holding(self.table).as_of();
        if window.start > as_of {
            self.warnings.push(format!(
                "The mirror ends at {as_of}, before this window starts, so it cannot show what happened in it."
            ));
        }
        self.windows.push((time, window));
    }

    /// Warns if an answer rests on a KEV catalog or on EPSS scores that have stopped coming.
    pub fn rests_on(&mut self, what: &str, edition: Option<&Edition>) {
        if let Some(edition) = edition.filter(|edition| edition.is_old()) {
            let day = edition.released.day();
            self.warnings.push(format!(
                "The mirror's {what} data is from {day}, so later changes may be missing. Sync or import it again."
            ));
        }
    }

    /// What the indexes leave, before any other test.
    pub fn candidates(self) -> Result<Set, StoreError> {
        self.candidates
            .map_or_else(|| Ok(Set::clone(&*self.snapshot.all(self.table)?)), Ok)
    }

    pub(super) fn matches(&mut self) -> Result<Vec<Row>, StoreError> {
        let is_in_time = |row: &Row| {
            self.windows
                .iter()
                .all(|(time, window)| (window.start..=window.end).contains(&time(row)))
        };
        let mut rows: Vec<Row> = match &self.candidates {
            Some(numbers) => self
                .snapshot
                .rows_of(self.table, numbers)?
                .into_iter()
                .filter(is_in_time)
                .collect(),
            None => self
                .snapshot
                .rows(self.table)?
                .iter()
                .copied()
                .filter(is_in_time)
                .collect(),
        };
        if !self.record_tests.is_empty() {
            for row in std::mem::take(&mut rows) {
                let (_, json) = self.snapshot.numbered(self.table, row.n)?;
                rows.extend(
                    self.record_tests
                        .iter()
                        .all(|test| test(&json))
                        .then_some(row),
                );
            }
        }
        if let Some(min) = self.min_score {
            self.at_least(&mut rows, min, ["minScore", "CVSS"], |row| {
                Some(f64::from(row.score?) / 10.0)
            });
        }
        if let Some(min) = self.min_epss {
            self.rests_on("EPSS", self.snapshot.state.epss.as_ref());
            let epss = self.snapshot.epss_scores()?;
            self.at_least(&mut rows, min, ["minEpss", "EPSS"], |row| epss(row.tie));
        }
        self.warnings.extend(self.snapshot.partly_read(self.table)?);
        Ok(rows)
    }

    fn at_least(
        &mut self,
        rows: &mut Vec<Row>,
        min: f64,
        [filter, system]: [&str; 2],
        score: impl Fn(&Row) -> Option<f64>,
    ) {
        let mut unscored = 0;
        rows.retain(|row| {
            let score = score(row);
            unscored += u64::from(score.is_none());
            score.is_some_and(|score| score >= min)
        });
        if unscored > 0 {
            self.warnings.push(format!(
                "{filter} left out {unscored} CVEs that have no {system} score. Unscored is not harmless."
            ));
        }
    }

    /// What each row is sorted by, highest first. Those without a score come last.
    fn sort_value(&self, order: Order) -> Result<SortValue, StoreError> {
        let scaled =
            |score: Option<f64>| score.map_or(-1, |score| (score * PRECISION).round() as i64);
        Ok(match (order, &self.words) {
            (Order::Modified, _) => Box::new(|row| row.modified.millis()),
            (Order::Score, _) => Box::new(|row| row.score.map_or(-1, i64::from)),
            (Order::Epss, _) => {
                let epss = self.snapshot.epss_scores()?;
                Box::new(move |row| scaled(epss(row.tie)))
            }
            (Order::Relevance, Some(query)) => {
                let mut select = self
                    .snapshot
                    .connection
                    .prepare_cached(&self.table.sql("SELECT rowid, -rank FROM $_words(?1)"))?;
                let ranks: HashMap<u32, f64> = select
                    .query_map([query], |row| row.try_into())?
                    .collect::<Result<_, _>>()?;
                Box::new(move |row| scaled(ranks.get(&row.n).copied()))
            }
            _ => Box::new(|row| row.created.millis()),
        })
    }

    pub fn page(mut self, slice: Slice) -> Result<Found, StoreError> {
        if slice.order == Order::Epss {
            self.rests_on("EPSS", self.snapshot.state.epss.as_ref());
        }
        let (mut rows, value) = (self.matches()?, self.sort_value(slice.order)?);
        let (total, sign) = (
            rows.len() as u64,
            if slice.order == Order::Api { 1 } else { -1 },
        );
        let place = |row: &Row| Place {
            value: sign * value(row),
            tie: sign * row.tie,
        };
        let mut skipped = Vec::new();
        if slice.skips_deprecated {
            let deprecated = self
                .snapshot
                .having(self.table, kind::IS, flag::DEPRECATED)?;

            skipped.extend(
                rows.extract_if(.., |row| deprecated.contains(row.n))
                    .map(|row| place(&row)),
            );
        }
        // Rows are roughly oldest first, and the heap has least to do if the best come early.
        if sign < 0 {
            rows.reverse();
        }
        let mut best = BinaryHeap::new();
        for entry in rows
            .iter()
            .map(|row| (place(row), row.n))
            .filter(|(place, _)| Some(*place) > slice.after)
        {
            if best.len() <= slice.size {
                best.push(entry);
            } else if let Some(mut worst) = best.peek_mut().filter(|worst| entry < **worst) {
                *worst = entry;
            }
        }
        let next = if best.len() > slice.size {
            best.pop().and(best.peek()).map(|(place, _)| *place)
        } else {
            None
        };
        let is_on_page =
            |place: &&Place| Some(**place) > slice.after && next.is_none_or(|last| **place < last);
        let records = best
            .into_sorted_vec()
            .into_iter()
            .map(|(_, n)| self.snapshot.record(self.table, n));
        Ok(Found {
            records: records.collect::<Result<_, _>>()?,
            total,
            next,
            skipped: skipped.iter().filter(is_on_page).count() as u64,
            generation: self.snapshot.state.generation,
            warnings: self.warnings,
        })
    }
}
