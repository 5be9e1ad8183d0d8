//! The mirror at one moment, and the plain reads from it. All of it blocks.

use std::{
    cell::RefCell,
    sync::{Arc, Mutex},
};

use nvd_mcp_arguments::Moment;
use rusqlite::{Connection, OptionalExtension, Params, config::DbConfig, types::FromSql};

use super::{
    State, Table,
    frame::Unpacker,
    terms::{self, Set},
};
use crate::{
    locks::lock,
    nvd::{Enrichment, Record},
    store::{StoreError, identity},
};

/// For more rows than this, loading the whole table once is worth its time and memory.
const FEW_ROWS: u64 = 3000;

/// What a record is sorted by, in 32 bytes.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub n: u32,
    /// In tenths.
    pub score: Option<u8>,
    pub created: Moment,
    pub modified: Moment,
    pub tie: i64,
}

impl Row {
    fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let (n, created, modified, tie, score) = <(u32, i64, i64, i64, Option<u8>)>::try_from(row)?;
        Ok(Self { n, score, created: created.into(), modified: modified.into(), tie })
    }
}

/// Something read from the file, kept in memory for as long as its revision is the current one.
struct Kept<T>(Mutex<Option<(i64, Arc<T>)>>);

impl<T> Default for Kept<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Kept<T> {
    fn held(&self, revision: i64) -> Option<Arc<T>> {
        self.0.try_lock().ok()?.as_ref().filter(|(its, _)| *its == revision).map(|(_, value)| value.clone())
    }

    fn get(&self, revision: i64, load: impl FnOnce() -> Result<T, StoreError>) -> Result<Arc<T>, StoreError> {
        let mut kept = lock(&self.0);
        let value = match kept.take().filter(|(its, _)| *its == revision) {
            Some((_, value)) => value,
            None => Arc::new(load()?),
        };
        *kept = Some((revision, value.clone()));
        Ok(value)
    }
}

/// What the readers of one process share.
#[derive(Default)]
pub(super) struct Shared {
    state: Kept<State>,
    all: [Kept<Set>; Table::ALL.len()],
    rows: [Kept<Vec<Row>>; Table::ALL.len()],
    /// By tie, ascending.
    epss: Kept<Vec<(i64, f64)>>,
}

pub(super) struct Reader {
    connection: Connection,
    identity: Option<u64>,
    unpacker: RefCell<Unpacker>,
    shared: Arc<Shared>,
}

pub(super) fn read_state(connection: &Connection) -> Result<State, StoreError> {
    let json: String = connection.query_row("SELECT json FROM state", [], |row| row.get(0))?;
    serde_json::from_str(&json).map_err(StoreError::corrupt)
}

impl Reader {
    pub fn new(connection: Connection, shared: Arc<Shared>) -> Result<Self, StoreError> {
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.set_prepared_statement_cache_capacity(64);
        connection.pragma_update(None, "query_only", true)?;
        Ok(Self { identity: identity(&connection), unpacker: Unpacker::new()?.into(), connection, shared })
    }

    pub fn is_current(&self) -> bool {
        self.identity == identity(&self.connection)
    }

    pub fn snapshot(&mut self) -> Result<Snapshot<'_>, StoreError> {
        let Self { connection, unpacker, shared, .. } = self;
        connection.prepare_cached("BEGIN")?.execute([])?;
        let revision = connection.prepare_cached("SELECT revision FROM state")?.query_row([], |row| row.get(0))?;
        let state = shared.state.get(revision, || read_state(connection))?;
        Ok(Snapshot { connection, state, unpacker, shared })
    }
}

pub struct Snapshot<'a> {
    pub state: Arc<State>,
    pub(super) connection: &'a Connection,
    unpacker: &'a RefCell<Unpacker>,
    shared: &'a Shared,
}

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        // If this fails, so does the next BEGIN, and the reader is dropped.
        let _ = self.connection.prepare_cached("ROLLBACK").and_then(|mut end| end.execute([]));
    }
}

impl Snapshot<'_> {
    fn generation(&self) -> i64 {
        self.state.generation.into()
    }

    pub fn size_bytes(&self) -> Result<u64, StoreError> {
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self.connection.query_row(sql, [], |row| row.get::<_, i64>(0))? as u64)
    }

    pub fn enrichment(&self, id: &str) -> Result<Enrichment, StoreError> {
        Ok(Enrichment { kev: self.listing(id)?, epss: self.epss(id)? })
    }

    /// `id` is in upper case.
    pub fn json(&self, table: Table, id: &str) -> Result<Option<String>, StoreError> {
        let mut select = self.connection.prepare_cached(&table.sql("SELECT frame FROM $ WHERE id = ?1"))?;
        select.query_row([id], |row| Ok(self.unpack(row, 0))).optional()?.transpose()
    }

    /// The id and JSON of a record that an index has named.
    pub(super) fn numbered(&self, table: Table, n: u32) -> Result<(String, String), StoreError> {
        let mut select = self.connection.prepare_cached(&table.sql("SELECT id, frame FROM $ WHERE n = ?1"))?;
        let (id, json) = select.query_row([n], |row| Ok((row.get(0)?, self.unpack(row, 1))))?;
        Ok((id, json?))
    }

    /// The same with the record still packed, for another thread to read.
    pub(super) fn packed(&self, n: u32) -> Result<(String, Vec<u8>), StoreError> {
        Ok(self
            .connection
            .prepare_cached("SELECT id, frame FROM cves WHERE n = ?1")?
            .query_row([n], |row| row.try_into())?)
    }

    pub(super) fn record(&self, table: Table, n: u32) -> Result<Arc<Record>, StoreError> {
        let (id, json) = self.numbered(table, n)?;
        Ok(Record::enriched(&json, if table == Table::Cves { self.enrichment(&id)? } else { Enrichment::default() }))
    }

    pub(super) fn unpack(&self, row: &rusqlite::Row, column: usize) -> Result<String, StoreError> {
        self.unpacker.borrow_mut().unpack(row.get_ref(column)?.as_blob().map_err(StoreError::corrupt)?)
    }

    /// The JSON of the records whose ids lie from `first` up to `beyond`, in an order that loading
    /// them again preserves, and how many they are.
    pub fn records_between(
        &self,
        table: Table,
        [first, beyond]: [&str; 2],
    ) -> Result<impl ExactSizeIterator<Item = Result<String, StoreError>>, StoreError> {
        let sql = table.sql("SELECT n FROM $ JOIN $_rows USING (n) WHERE id >= ?1 AND id < ?2 ORDER BY tie");
        Ok(self.column(&sql, [first, beyond])?.into_iter().map(move |n| Ok(self.numbered(table, n)?.1)))
    }

    pub(super) fn column<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Vec<T>, StoreError> {
        Ok(self.connection.prepare_cached(sql)?.query_map(values, |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub(super) fn all(&self, table: Table) -> Result<Arc<Set>, StoreError> {
        self.shared.all[table as usize].get(self.generation(), || terms::current(self.connection, table))
    }

    /// Ascending by number.
    pub(super) fn rows(&self, table: Table) -> Result<Arc<Vec<Row>>, StoreError> {
        self.shared.rows[table as usize].get(self.generation(), || {
            let mut rows = Vec::with_capacity(self.state.holding(table).records as usize);
            for row in self.connection.prepare(&table.sql("SELECT * FROM $_rows"))?.query_map([], Row::read)? {
                rows.push(row?);
            }
            Ok(rows)
        })
    }

    pub(super) fn rows_of(&self, table: Table, numbers: &Set) -> Result<Vec<Row>, StoreError> {
        if numbers.len() <= FEW_ROWS && self.shared.rows[table as usize].held(self.generation()).is_none() {
            let mut select = self.connection.prepare_cached(&table.sql("SELECT * FROM $_rows WHERE n = ?1"))?;
            return Ok(numbers.iter().map(|n| select.query_row([n], Row::read)).collect::<Result<_, _>>()?);
        }
        let all = self.rows(table)?;
        let mut rest = &all[..];
        let find = |n: u32| {
            // Numbers ascend by at least one a row, which bounds how far ahead this one can be.
            let near = &rest[..rest.len().min(n.saturating_sub(rest.first()?.n) as usize + 1)];
            let at =
                if near.last()?.n == n { near.len() - 1 } else { near.binary_search_by_key(&n, |row| row.n).ok()? };
            rest = &rest[at..];
            Some(rest[0])
        };
        numbers
            .iter()
            .map(find)
            .collect::<Option<_>>()
            .ok_or_else(|| StoreError::corrupt("its index names a lost record"))
    }

    /// Gives the EPSS score of a row's tie.
    pub(super) fn epss_scores(&self) -> Result<impl Fn(i64) -> Option<f64> + use<>, StoreError> {
        let scores = self.shared.epss.get(self.generation(), || {
            let mut select = self.connection.prepare("SELECT tie, score FROM epss")?;
            Ok(select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
        })?;
        Ok(move |tie| scores.binary_search_by_key(&tie, |(tie, _)| *tie).ok().map(|at| scores[at].1))
    }
}
