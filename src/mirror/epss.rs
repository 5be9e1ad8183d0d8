//! FIRST's EPSS scores. Each keeps its own date, so an excerpt or an older file takes nothing away.

use nvd_mcp_arguments::{CveId, Moment};
use rusqlite::{Connection, OptionalExtension, params};

use super::{
    Changes, Edition, Snapshot, State,
    index::{id_of_tie, tie_of_id},
};
use crate::{generated::records::Epss, store::StoreError};

pub struct Scores {
    scored_at: Moment,
    rows: Vec<(i64, f64, f64)>,
}

impl Scores {
    pub fn new(scored_at: Moment) -> Self {
        Self { scored_at: scored_at.min(Moment::now()), rows: Vec::new() }
    }

    pub fn add(&mut self, id: &CveId, score: f64, percentile: f64) {
        self.rows.push((tie_of_id(id.as_str()), score, percentile));
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub(super) fn store(self, connection: &Connection, state: &mut State) -> rusqlite::Result<Changes> {
        let mut upsert = connection.prepare(
            "INSERT INTO epss VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET (score, percentile, scored_at) = (?2, ?3, ?4) \
             WHERE scored_at <= ?4 AND (score, percentile, scored_at) != (?2, ?3, ?4)",
        )?;
        let mut written = 0;
        for (tie, score, percentile) in &self.rows {
            written += upsert.execute(params![tie, score, percentile, self.scored_at.millis()])? as u64;
        }
        let records = connection.query_row("SELECT count(*) FROM epss", [], |row| row.get::<_, i64>(0))? as u64;
        let held =
            state.epss.get_or_insert(Edition { records: 0, released: self.scored_at, etag: None, is_extract: false });
        let added = records.saturating_sub(held.records);
        (held.records, held.released) = (records, held.released.max(self.scored_at));
        Ok(Changes {
            added,
            replaced: written.saturating_sub(added),
            removed: 0,
            kept: self.rows.len() as u64 - written,
        })
    }
}

impl Snapshot<'_> {
    pub(super) fn epss(&self, id: &str) -> Result<Option<Epss>, StoreError> {
        let mut select =
            self.connection.prepare_cached("SELECT score, percentile, scored_at FROM epss WHERE tie = ?1")?;
        let found = select.query_row([tie_of_id(id)], |row| <(f64, f64, i64)>::try_from(row)).optional()?;
        Ok(found.map(|(score, percentile, scored_at)| Epss { score, percentile, date: Moment::from(scored_at).day() }))
    }

    pub fn epss_dates(&self) -> Result<Vec<Moment>, StoreError> {
        Ok(self
            .column::<i64>("SELECT DISTINCT scored_at FROM epss ORDER BY 1", [])?
            .into_iter()
            .map(Moment::from)
            .collect())
    }

    /// Id, score and percentile.
    pub fn epss_of(&self, date: Moment) -> Result<Vec<(String, f64, f64)>, StoreError> {
        let mut select = self.connection.prepare("SELECT tie, score, percentile FROM epss WHERE scored_at = ?1")?;
        let rows = select.query_map([date.millis()], |row| Ok((id_of_tie(row.get(0)?), row.get(1)?, row.get(2)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
