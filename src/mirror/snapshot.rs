//! The mirror at one moment, and the plain reads from it. All of it blocks.

use std::{
    cell::RefCell,
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use nvd_mcp_arguments::Moment;
use rusqlite::{Connection, Params, config::DbConfig, types::FromSql};

use super::{
    Addresses, State, Table,
    advisories::TermEntry,
    frame::Unpacker,
    lookup::{Index, damaged_index},
    terms::{self, Set},
};
use crate::{
    host::{
        locks::lock,
        store::{StoreError, identity},
    },
    model::nvd::{Enrichment, Record},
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
        Ok(Self {
            n,
            score,
            created: created.into(),
            modified: modified.into(),
            tie,
        })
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
        self.0
            .try_lock()
            .ok()?
            .as_ref()
            .filter(|(its, _)| *its == revision)
            .map(|(_, value)| value.clone())
    }

    fn get(
        &self,
        revision: i64,
        load: impl FnOnce() -> Result<T, StoreError>,
    ) -> Result<Arc<T>, StoreError> {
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
    addresses: Addresses,
    state: Kept<State>,
    all: [Kept<Set>; Table::ALL.len()],
    rows: [Kept<Vec<Row>>; Table::ALL.len()],
    /// By tie, ascending.
    epss: Kept<Vec<(i64, f64)>>,
    listed: Kept<Vec<(u32, Moment)>>,
}

impl Shared {
    pub fn new(addresses: Addresses) -> Self {
        Self {
            addresses,
            ..Self::default()
        }
    }
}

pub(super) struct Reader {
    connection: Connection,
    identity: Option<u64>,
    unpacker: RefCell<Unpacker>,
    shared: Arc<Shared>,
}

pub(super) fn read_state(
    connection: &Connection,
    addresses: &Addresses,
) -> Result<State, StoreError> {
    let json: String = connection.query_row("SELECT json FROM state", [], |row| row.get(0))?;
    let mut state: State = serde_json::from_str(&json).map_err(StoreError::corrupt)?;
    state.addresses = addresses.clone();
    state.arrange_archives();
    Ok(state)
}

impl Reader {
    pub fn new(connection: Connection, shared: Arc<Shared>) -> Result<Self, StoreError> {
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.set_prepared_statement_cache_capacity(128);
        connection.pragma_update(None, "query_only", true)?;
        Ok(Self {
            identity: identity(&connection),
            unpacker: Unpacker::new()?.into(),
            connection,
            shared,
        })
    }

    pub fn is_current(&self) -> bool {
        self.identity == identity(&self.connection)
    }

    pub fn snapshot(&mut self) -> Result<Snapshot<'_>, StoreError> {
        let Self {
            connection,
            unpacker,
            shared,
            ..
        } = self;
        connection.prepare_cached("BEGIN")?.execute([])?;
        let revision = connection
            .prepare_cached("SELECT revision FROM state")?
            .query_row([], |row| row.get(0))?;
        let state = shared.state.get(revision, || {
            let mut state = read_state(connection, &shared.addresses)?;
            state.hide_other_addresses(connection).map(|()| state)
        })?;
        Ok(Snapshot {
            connection,
            state,
            unpacker,
            shared,
            sound_terms: RefCell::default(),
        })
    }
}

pub struct Snapshot<'a> {
    pub state: Arc<State>,
    pub(super) connection: &'a Connection,
    unpacker: &'a RefCell<Unpacker>,
    shared: &'a Shared,
    /// The entries of the advisories' index that were found to be sound. Many packages fall between the same two.
    pub(super) sound_terms: RefCell<BTreeSet<TermEntry>>,
}

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        // If this fails, so does the next BEGIN, and the reader is dropped.
        let _ = self
            .connection
            .prepare_cached("ROLLBACK")
            .and_then(|mut end| end.execute([]));
    }
}

impl Snapshot<'_> {
    fn generation(&self) -> i64 {
        self.state.generation.into()
    }

    pub fn size_bytes(&self) -> Result<u64, StoreError> {
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self
            .connection
            .query_row(sql, [], |row| row.get::<_, i64>(0))? as u64)
    }

    pub fn enrichment(&self, id: &str) -> Result<Enrichment, StoreError> {
        Ok(Enrichment {
            kev: self.listing(id)?,
            epss: self.epss(id)?,
        })
    }

    /// `id` is in upper case.
    pub fn json(&self, table: Table, id: &str) -> Result<Option<String>, StoreError> {
        self.number_of(table, id)?
            .map(|n| Ok(self.numbered(table, n)?.1))
            .transpose()
    }

    /// `id` is in upper case.
    pub(super) fn number_of(&self, table: Table, id: &str) -> Result<Option<u32>, StoreError> {
        let index = Index {
            connection: self.connection,
            table: table.name(),
            key: "id",
            value: "NULL",
        };
        match index.find(id, |n, _| u32::try_from(n).map_err(StoreError::corrupt))? {
            Some(n) if self.is_hidden(table, n)? => Ok(None),
            found => Ok(found),
        }
    }

    /// Whether the record was downloaded from another address.
    fn is_hidden(&self, table: Table, n: u32) -> Result<bool, StoreError> {
        Ok(self.state.is_from_elsewhere(table) && !self.all(table)?.contains(n))
    }

    /// The id and JSON of a record that an index has named.
    pub(super) fn numbered(&self, table: Table, n: u32) -> Result<(String, String), StoreError> {
        let mut select = self
            .connection
            .prepare_cached(&table.sql("SELECT id, frame FROM $ WHERE n = ?1"))?;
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
        Ok(Record::enriched(
            &json,
            if table == Table::Cves {
                self.enrichment(&id)?
            } else {
                Enrichment::default()
            },
        ))
    }

    pub(super) fn unpack(&self, row: &rusqlite::Row, column: usize) -> Result<String, StoreError> {
        self.unpacker.borrow_mut().unpack(
            row.get_ref(column)?
                .as_blob()
                .map_err(StoreError::corrupt)?,
        )
    }

    /// The JSON of the records whose ids lie from `first` up to `beyond`, in an order that loading
    /// them again preserves, and how many they are.
    pub fn records_between(
        &self,
        table: Table,
        [first, beyond]: [&str; 2],
    ) -> Result<impl ExactSizeIterator<Item = Result<String, StoreError>>, StoreError> {
        let sql = table
            .sql("SELECT n FROM $ JOIN $_rows USING (n) WHERE id >= ?1 AND id < ?2 ORDER BY tie");
        let all = self.all(table)?;
        let mut numbers: Vec<u32> = self.column(&sql, [first, beyond])?;
        numbers.retain(|n| all.contains(*n));
        Ok(numbers
            .into_iter()
            .map(move |n| Ok(self.numbered(table, n)?.1)))
    }

    pub(super) fn column<T: FromSql>(
        &self,
        sql: &str,
        values: impl Params,
    ) -> Result<Vec<T>, StoreError> {
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_map(values, |row| row.get(0))?
            .collect::<Result<_, _>>()?)
    }

    pub(super) fn all(&self, table: Table) -> Result<Arc<Set>, StoreError> {
        self.shared.all[table as usize].get(self.generation(), || {
            match self.state.is_from_elsewhere(table) {
                true => terms::imported(self.connection, table),
                false => terms::current(self.connection, table),
            }
        })
    }

    /// Ascending by number.
    pub(super) fn rows(&self, table: Table) -> Result<Arc<Vec<Row>>, StoreError> {
        self.shared.rows[table as usize].get(self.generation(), || {
            let mut rows = Vec::with_capacity(self.state.holding(table).records as usize);
            for row in self
                .connection
                .prepare(&table.sql("SELECT * FROM $_rows"))?
                .query_map([], Row::read)?
            {
                rows.push(row?);
            }
            let all = self.all(table)?;
            if self.state.is_from_elsewhere(table) {
                rows.retain(|row: &Row| all.contains(row.n));
            }
            if rows.iter().map(|row| row.n).eq(all.iter()) {
                Ok(rows)
            } else {
                Err(damaged_index())
            }
        })
    }

    pub(super) fn rows_of(&self, table: Table, numbers: &Set) -> Result<Vec<Row>, StoreError> {
        if numbers.len() <= FEW_ROWS
            && self.shared.rows[table as usize]
                .held(self.generation())
                .is_none()
        {
            // A lost sector that starts inside a row only makes its numbers smaller. But it goes on into the row that
            // was written before, which then cannot be read.
            let sql = table.sql("SELECT * FROM $_rows WHERE n <= ?1 ORDER BY n DESC LIMIT 2");
            let mut select = self.connection.prepare_cached(&sql)?;
            let read = |n: u32| {
                let mut rows = select.query_map([n], Row::read)?;
                let row = rows.next().transpose()?;
                rows.next().transpose()?;
                row.filter(|row| row.n == n).ok_or_else(damaged_index)
            };
            return numbers.iter().map(read).collect();
        }
        let all = self.rows(table)?;
        let mut rest = &all[..];
        let find = |n: u32| {
            // Numbers ascend by at least one a row, which bounds how far ahead this one can be.
            let near = &rest[..rest
                .len()
                .min(n.saturating_sub(rest.first()?.n) as usize + 1)];
            let at = if near.last()?.n == n {
                near.len() - 1
            } else {
                near.binary_search_by_key(&n, |row| row.n).ok()?
            };
            rest = &rest[at..];
            Some(rest[0])
        };
        numbers
            .iter()
            .map(find)
            .collect::<Option<_>>()
            .ok_or_else(|| StoreError::corrupt("its index names a lost record"))
    }

    /// The CVEs that are in the KEV catalog, each with the day that it was added.
    pub(super) fn listed_records(&self) -> Result<Arc<Vec<(u32, Moment)>>, StoreError> {
        self.shared.listed.get(self.generation(), || {
            let mut records = Vec::new();
            if self.state.kev.is_some() {
                for (id, added) in super::kev::listed(self.connection)? {
                    records.extend(self.number_of(Table::Cves, &id)?.map(|n| (n, added)));
                }
            }
            Ok(records)
        })
    }

    /// Gives the EPSS score of a row's tie.
    pub(super) fn epss_scores(&self) -> Result<impl Fn(i64) -> Option<f64> + use<>, StoreError> {
        let scores = self
            .shared
            .epss
            .get(self.generation(), || match &self.state.epss {
                Some(edition) => super::epss::all_scores(self.connection, edition),
                None => Ok(Vec::new()),
            })?;
        Ok(move |tie| {
            scores
                .binary_search_by_key(&tie, |(tie, _)| *tie)
                .ok()
                .map(|at| scores[at].1)
        })
    }
}
