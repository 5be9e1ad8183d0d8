//! Stores and reads FIRST's EPSS scores.
//!
//! Each score keeps its own date, so loading an excerpt or an older file takes nothing away. Scores
//! are keyed by the tie of their CVE's id.

use std::sync::Arc;

use nvd_mcp_arguments::{CveId, Moment};
use rusqlite::{Connection, OptionalExtension, params};

use super::{
    Changes, Edition, Snapshot, State,
    index::{id_of_tie, tie_of_id},
    lookup::damaged_index,
};
use crate::{host::store::StoreError, model::generated::records::Epss};

/// Stores a score, unless the stored one is the same or newer. The parameters are the tie, the
/// score, the percentile, their date, and the present time. A stored score from the future is
/// replaced too, because it would outrank every true one until then.
const UPSERT_SQL: &str = "INSERT INTO epss VALUES (?1, ?2, ?3, ?4) \
    ON CONFLICT DO UPDATE SET (score, percentile, scored_at) = (?2, ?3, ?4) \
    WHERE (scored_at <= ?4 OR scored_at > ?5) AND (score, percentile, scored_at) != (?2, ?3, ?4)";

/// The scores of one day, on their way into the mirror.
pub struct EpssScores {
    scored_at: Moment,
    scores: Vec<Score>,
}

/// The score of one CVE.
struct Score {
    tie: i64,
    score: f64,
    percentile: f64,
}

impl EpssScores {
    /// Starts an empty list of scores with this date. A date in the future counts as now.
    pub fn new(scored_at: Moment) -> Self {
        Self {
            scored_at: scored_at.min(Moment::now()),
            scores: Vec::new(),
        }
    }

    pub fn add(&mut self, id: &CveId, score: f64, percentile: f64) {
        self.scores.push(Score {
            tie: tie_of_id(id.as_str()),
            score,
            percentile,
        });
    }

    pub fn is_empty(&self) -> bool {
        self.scores.is_empty()
    }

    /// Merges the scores into the stored ones, after removing any that came from another address.
    /// `address` is where they were downloaded from, or `None` for an import.
    pub(super) fn store(
        self,
        connection: &Connection,
        state: &mut State,
        address: Option<String>,
    ) -> rusqlite::Result<Changes> {
        if let Some(stored) = &state.epss
            && stored.is_from_elsewhere(&state.addresses.epss)
        {
            state.epss = None;
            connection.execute("DELETE FROM epss", [])?;
        }

        let now = Moment::now().millis();
        let scored_at = self.scored_at.millis();
        let mut upsert = connection.prepare(UPSERT_SQL)?;
        let mut written = 0;
        for row in &self.scores {
            let parameters = params![row.tie, row.score, row.percentile, scored_at, now];
            written += upsert.execute(parameters)? as u64;
        }

        let total: i64 = connection.query_row("SELECT count(*) FROM epss", [], |row| row.get(0))?;
        let edition = state
            .epss
            .get_or_insert(Edition::new(0, self.scored_at, None));
        let added = (total as u64).saturating_sub(edition.records);
        edition.records = total as u64;
        edition.released = edition.released.max(self.scored_at);
        if address.is_some() {
            edition.address = address;
        }
        Ok(Changes {
            added,
            replaced: written.saturating_sub(added),
            kept: self.scores.len() as u64 - written,
            ..Changes::default()
        })
    }
}

/// One row of the table of scores.
struct StoredScore {
    tie: i64,
    score: f64,
    percentile: f64,
    scored_at: Moment,
}

impl StoredScore {
    /// Reads a row, and fails if its date is 0. The date is stored last, so a lost sector that
    /// reaches the scores zeroes all of the date.
    fn from_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        const DATE_COLUMN: usize = 3;
        let stored = Self {
            tie: row.get(0)?,
            score: row.get(1)?,
            percentile: row.get(2)?,
            scored_at: row.get::<_, i64>(DATE_COLUMN)?.into(),
        };
        if stored.scored_at.millis() == 0 {
            return Err(rusqlite::Error::IntegralValueOutOfRange(DATE_COLUMN, 0));
        }
        Ok(stored)
    }
}

/// All the scores in memory, for filtering and sorting by them.
#[derive(Default)]
pub(super) struct ScoreTable {
    /// Each tie with its score, in ascending order of tie.
    scores_by_tie: Vec<(i64, f64)>,
}

impl ScoreTable {
    /// Reads all the scores, and fails unless they are in order and as many as `edition` says.
    pub fn read(connection: &Connection, edition: &Edition) -> Result<Self, StoreError> {
        let mut select = connection.prepare("SELECT * FROM epss")?;
        let mut scores_by_tie = Vec::new();
        for row in select.query_map([], StoredScore::from_row)? {
            let row = row?;
            scores_by_tie.push((row.tie, row.score));
        }
        let is_complete = scores_by_tie.len() as u64 == edition.records;
        let is_ascending = scores_by_tie.is_sorted_by(|(lower, _), (higher, _)| lower < higher);
        if !is_complete || !is_ascending {
            return Err(damaged_index());
        }
        Ok(Self { scores_by_tie })
    }

    /// Returns the score of the CVE with this tie, if it has one.
    pub fn get(&self, tie: i64) -> Option<f64> {
        let position = self
            .scores_by_tie
            .binary_search_by_key(&tie, |(tie, _)| *tie)
            .ok()?;
        let (_, score) = self.scores_by_tie[position];
        Some(score)
    }
}

impl Snapshot<'_> {
    /// Returns the score of the CVE with this id, or `None` if the mirror has none.
    pub(super) fn epss_score(&self, id: &str) -> Result<Option<Epss>, StoreError> {
        if self.state.epss.is_none() {
            return Ok(None);
        }
        // The rows on both sides are read, as a search that damage has misled ends beside it.
        let tie = tie_of_id(id);
        let nearest = |sql| {
            let mut select = self.connection.prepare_cached(sql)?;
            select.query_row([tie], StoredScore::from_row).optional()
        };
        let before = nearest("SELECT * FROM epss WHERE tie < ?1 ORDER BY tie DESC LIMIT 1")?;
        let at_or_after = nearest("SELECT * FROM epss WHERE tie >= ?1 ORDER BY tie LIMIT 1")?;
        if before.is_some_and(|row| row.tie >= tie) {
            return Err(damaged_index());
        }
        match at_or_after {
            Some(row) if row.tie < tie => Err(damaged_index()),
            Some(row) if row.tie == tie => Ok(Some(Epss {
                score: row.score,
                percentile: row.percentile,
                date: row.scored_at.day(),
            })),
            _ => Ok(None),
        }
    }

    /// Returns all the scores. The table is empty if the mirror has none that may be used.
    pub(super) fn all_epss_scores(&self) -> Result<Arc<ScoreTable>, StoreError> {
        let read = || match &self.state.epss {
            Some(edition) => ScoreTable::read(self.connection, edition),
            None => Ok(ScoreTable::default()),
        };
        self.cache.epss_scores.get_or_load(self.generation(), read)
    }

    /// Returns each date that some score has, in ascending order.
    pub fn epss_dates(&self) -> Result<Vec<Moment>, StoreError> {
        if self.state.epss.is_none() {
            return Ok(Vec::new());
        }
        let sql = "SELECT DISTINCT scored_at FROM epss ORDER BY 1";
        let millis: Vec<i64> = self.select_column(sql, [])?;
        Ok(millis.into_iter().map(Moment::from).collect())
    }

    /// Returns the CVE id, the score and the percentile of each score that has this date.
    pub fn epss_scores_dated(&self, date: Moment) -> Result<Vec<(String, f64, f64)>, StoreError> {
        let sql = "SELECT tie, score, percentile FROM epss WHERE scored_at = ?1";
        let mut select = self.connection.prepare(sql)?;
        let rows = select.query_map([date.millis()], |row| {
            Ok((id_of_tie(row.get(0)?), row.get(1)?, row.get(2)?))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
