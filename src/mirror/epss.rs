//! FIRST's EPSS scores. Each keeps its own date, so an excerpt or an older file takes nothing away.

use nvd_mcp_arguments::{CveId, Moment};
use rusqlite::{Connection, OptionalExtension, params};

use super::{
    Changes, Edition, Snapshot, State,
    index::{id_of_tie, tie_of_id},
    lookup::damaged_index,
};
use crate::{host::store::StoreError, model::generated::records::Epss};

pub struct Scores {
    scored_at: Moment,
    rows: Vec<(i64, f64, f64)>,
}

impl Scores {
    pub fn new(scored_at: Moment) -> Self {
        Self {
            scored_at: scored_at.min(Moment::now()),
            rows: Vec::new(),
        }
    }

    pub fn add(&mut self, id: &CveId, score: f64, percentile: f64) {
        self.rows.push((tie_of_id(id.as_str()), score, percentile));
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// `address` is given for a download.
    pub(super) fn store(
        self,
        connection: &Connection,
        state: &mut State,
        address: Option<String>,
    ) -> rusqlite::Result<Changes> {
        if state
            .epss
            .take_if(|held| held.is_from_elsewhere(&state.addresses.epss))
            .is_some()
        {
            connection.execute("DELETE FROM epss", [])?;
        }
        // A score from the future would outrank every true one until then.
        let now = Moment::now().millis();
        let mut upsert = connection.prepare(
            "INSERT INTO epss VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET (score, percentile, scored_at) = (?2, ?3, ?4) \
             WHERE (scored_at <= ?4 OR scored_at > ?5) AND (score, percentile, scored_at) != (?2, ?3, ?4)",
        )?;
        let mut written = 0;
        for (tie, score, percentile) in &self.rows {
            written += upsert.execute(params![
                tie,
                score,
                percentile,
                self.scored_at.millis(),
                now
            ])? as u64;
        }
        let records = connection
            .query_row("SELECT count(*) FROM epss", [], |row| row.get::<_, i64>(0))?
            as u64;
        let held = state.epss.get_or_insert(Edition {
            records: 0,
            released: self.scored_at,
            etag: None,
            confirmed_at: None,
            address: None,
            is_extract: false,
        });
        held.address = address.or(held.address.take());
        let added = records.saturating_sub(held.records);
        (held.records, held.released) = (records, held.released.max(self.scored_at));
        Ok(Changes {
            added,
            replaced: written.saturating_sub(added),
            kept: self.rows.len() as u64 - written,
            ..Changes::default()
        })
    }
}

struct ScoreRow {
    tie: i64,
    score: f64,
    percentile: f64,
    scored_at: Moment,
}

impl ScoreRow {
    /// The date is stored last, so a lost sector that reaches the scores takes all of the date.
    fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        match <(i64, f64, f64, i64)>::try_from(row)? {
            (.., 0) => Err(rusqlite::Error::IntegralValueOutOfRange(3, 0)),
            (tie, score, percentile, scored_at) => Ok(Self {
                tie,
                score,
                percentile,
                scored_at: scored_at.into(),
            }),
        }
    }
}

/// Each tie with its score, ascending.
pub(super) fn all_scores(
    connection: &Connection,
    edition: &Edition,
) -> Result<Vec<(i64, f64)>, StoreError> {
    let mut select = connection.prepare("SELECT * FROM epss")?;
    let scores = select.query_map([], |row| {
        ScoreRow::read(row).map(|row| (row.tie, row.score))
    })?;
    let scores: Vec<(i64, f64)> = scores.collect::<Result<_, _>>()?;
    let is_sound = scores.len() as u64 == edition.records
        && scores.is_sorted_by(|lower, higher| lower.0 < higher.0);
    if is_sound {
        Ok(scores)
    } else {
        Err(damaged_index())
    }
}

impl Snapshot<'_> {
    /// It reads the rows on both sides, as a search that damage has misled ends beside that damage.
    pub(super) fn epss(&self, id: &str) -> Result<Option<Epss>, StoreError> {
        if self.state.epss.is_none() {
            return Ok(None);
        }
        let tie = tie_of_id(id);
        let nearest = |sql| {
            self.connection
                .prepare_cached(sql)?
                .query_row([tie], ScoreRow::read)
                .optional()
        };
        let before = nearest("SELECT * FROM epss WHERE tie < ?1 ORDER BY tie DESC LIMIT 1")?;
        let next = nearest("SELECT * FROM epss WHERE tie >= ?1 ORDER BY tie LIMIT 1")?;
        if before.is_some_and(|row| row.tie >= tie)
            || next.as_ref().is_some_and(|row| row.tie < tie)
        {
            return Err(damaged_index());
        }
        let found = next.filter(|row| row.tie == tie);
        Ok(found.map(|row| Epss {
            score: row.score,
            percentile: row.percentile,
            date: row.scored_at.day(),
        }))
    }

    pub fn epss_dates(&self) -> Result<Vec<Moment>, StoreError> {
        if self.state.epss.is_none() {
            return Ok(Vec::new());
        }
        Ok(self
            .column::<i64>("SELECT DISTINCT scored_at FROM epss ORDER BY 1", [])?
            .into_iter()
            .map(Moment::from)
            .collect())
    }

    /// Id, score and percentile.
    pub fn epss_of(&self, date: Moment) -> Result<Vec<(String, f64, f64)>, StoreError> {
        let mut select = self
            .connection
            .prepare("SELECT tie, score, percentile FROM epss WHERE scored_at = ?1")?;
        let rows = select.query_map([date.millis()], |row| {
            Ok((id_of_tie(row.get(0)?), row.get(1)?, row.get(2)?))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
