//! Takes one page of a search's matches, in some order.

use std::{
    collections::{BinaryHeap, HashMap},
    sync::Arc,
};

use super::Search;
use crate::{
    host::store::StoreError,
    mirror::{
        index::{flag, kind},
        rows::SortKeys,
    },
    model::nvd::Record,
};

/// Fractions are sorted as integers, after they have been multiplied by this. EPSS scores have five
/// decimals, and ranks need no more than nine to be told apart.
const FRACTION_SCALE: f64 = 1e9;
/// The sort value of a record that has no score, which puts it after all those that have one.
const UNSCORED: i64 = -1;

/// An order of records. All but [`Order::Api`] put the newest or highest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The order of NVD's API, which puts the oldest first.
    Api,
    Published,
    Modified,
    Score,
    Epss,
    Relevance,
}

impl Order {
    /// Returns whether a record keeps its place in this order when it is updated.
    pub fn is_stable(self) -> bool {
        matches!(self, Self::Api | Self::Published)
    }
}

/// A record's position in one of the mirror's orders. A lower one comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SortPosition {
    /// The time or the score that is sorted by. It is negated in a descending order.
    pub value: i64,
    /// This orders the records with equal values. It is negated in a descending order too.
    pub tie: i64,
}

/// Which page of a search is wanted.
#[derive(Clone, Copy)]
pub struct PageRequest {
    pub order: Order,
    /// The last position of the previous page, or `None` for the first page.
    pub after: Option<SortPosition>,
    pub size: usize,
    /// Whether deprecated CPE names are left off the page. They still count in the total, as they
    /// do at NVD.
    pub skips_deprecated: bool,
}

/// One page of a search's matches.
pub struct SearchPage {
    pub records: Vec<Arc<Record>>,
    /// How many records match, on all pages together.
    pub total: u64,
    /// The page's last position, if more records follow.
    pub next: Option<SortPosition>,
    /// How many deprecated names were left off this page.
    pub skipped: u64,
    /// The generation of the mirror's data that was searched.
    pub generation: u32,
    pub warnings: Vec<String>,
}

/// A function that gives the time or score of a record that an order sorts by.
type SortValue = Box<dyn Fn(&SortKeys) -> i64>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PlacedRecord {
    place: SortPosition,
    number: u32,
}

impl Search<'_> {
    /// Runs the search, and returns the page of its matches that `slice` describes.
    pub fn page(mut self, slice: PageRequest) -> Result<SearchPage, StoreError> {
        if slice.order == Order::Epss {
            self.warn_if_old("EPSS", self.snapshot.state.epss.as_ref());
        }
        let mut rows = self.run()?;
        let total = rows.len() as u64;

        let sort_value = self.sort_value(slice.order)?;
        let is_descending = slice.order != Order::Api;
        let sign = if is_descending { -1 } else { 1 };
        let place_of = |row: &SortKeys| SortPosition {
            value: sign * sort_value(row),
            tie: sign * row.tie,
        };
        let is_past_earlier_pages =
            |place: SortPosition| slice.after.is_none_or(|after| place > after);

        let mut deprecated_places = Vec::new();
        if slice.skips_deprecated {
            let deprecated =
                self.snapshot
                    .records_with_term(self.table, kind::IS, flag::DEPRECATED)?;
            for row in rows.extract_if(.., |row| deprecated.contains(row.number)) {
                deprecated_places.push(place_of(&row));
            }
        }

        // Rows are roughly oldest first, and a heap has least to do if the best come early.
        if is_descending {
            rows.reverse();
        }
        let remaining = rows
            .iter()
            .map(|row| PlacedRecord {
                place: place_of(row),
                number: row.number,
            })
            .filter(|record| is_past_earlier_pages(record.place));
        // One record more than the page holds shows whether another page follows.
        let mut page = lowest(remaining, slice.size.saturating_add(1));
        let mut next = None;
        if page.len() > slice.size {
            page.pop();
            next = page.last().map(|last| last.place);
        }

        let is_on_page = |place: &SortPosition| {
            is_past_earlier_pages(*place) && next.is_none_or(|last| *place < last)
        };
        let skipped = deprecated_places.into_iter().filter(is_on_page).count() as u64;
        let mut records = Vec::with_capacity(page.len());
        for record in page {
            records.push(self.snapshot.enriched_record(self.table, record.number)?);
        }
        Ok(SearchPage {
            records,
            total,
            next,
            skipped,
            generation: self.snapshot.state.generation,
            warnings: self.warnings,
        })
    }

    /// Returns the function that gives what `order` sorts by. Without keywords, relevance falls
    /// back on the time of publication.
    fn sort_value(&self, order: Order) -> Result<SortValue, StoreError> {
        Ok(match (order, &self.ranking_query) {
            (Order::Api | Order::Published, _) | (Order::Relevance, None) => {
                Box::new(|row| row.created.millis())
            }
            (Order::Modified, _) => Box::new(|row| row.modified.millis()),
            (Order::Score, _) => Box::new(|row| row.score_tenths.map_or(UNSCORED, i64::from)),
            (Order::Epss, _) => {
                let scores = self.snapshot.all_epss_scores()?;
                Box::new(move |row| sortable(scores.get(row.tie)))
            }
            (Order::Relevance, Some(query)) => {
                let mut relevance = self.relevance_by_number(query)?;
                // The CVE that has the nickname comes before those that only mention it.
                let highest = relevance.values().copied().fold(0.0, f64::max);
                for number in &self.nicknamed {
                    *relevance.entry(number).or_default() += highest + 1.0;
                }
                Box::new(move |row| sortable(relevance.get(&row.number).copied()))
            }
        })
    }

    /// Returns FTS5's rank of each record that matches `query`, negated so that higher is better.
    fn relevance_by_number(&self, query: &str) -> Result<HashMap<u32, f64>, StoreError> {
        let sql = self.table.sql("SELECT rowid, -rank FROM $_words(?1)");
        let mut select = self.snapshot.connection.prepare_cached(&sql)?;
        let ranks = select.query_map([query], |row| row.try_into())?;
        Ok(ranks.collect::<Result<_, _>>()?)
    }
}

fn sortable(score: Option<f64>) -> i64 {
    score.map_or(UNSCORED, |score| (score * FRACTION_SCALE).round() as i64)
}

/// Returns the `count` lowest records in ascending order, without sorting the others.
fn lowest(records: impl Iterator<Item = PlacedRecord>, count: usize) -> Vec<PlacedRecord> {
    let mut heap = BinaryHeap::new();
    for record in records {
        if heap.len() < count {
            heap.push(record);
        } else if let Some(mut highest) = heap.peek_mut()
            && record < *highest
        {
            *highest = record;
        }
    }
    heap.into_sorted_vec()
}
