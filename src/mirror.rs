//! NVD's records in a SQLite file of their own, with CISA's KEV catalog and FIRST's EPSS scores.
//!
//! One [`Writer`] at a time changes it, a whole file or page in one transaction. Readers each see
//! one [`Snapshot`], and never wait for the writer.

mod addresses;
mod advisories;
mod archives;
mod check;
mod counts;
pub mod epss;
mod filters;
mod frame;
mod index;
mod intake;
pub mod kev;
mod load;
mod lookup;
mod phrases;
mod resolve;
mod salvage;
mod search;
mod snapshot;
mod state;
mod table;
mod terms;
mod verify;
mod wanted;
mod words;
mod writer;

use std::sync::{Arc, Mutex};

use addresses::Addresses;
pub use addresses::Origin;
pub use archives::Arrivals;
pub use check::{Checked, Judged, Question};
pub use filters::Mirrored;
pub use frame::MAX_RECORD_BYTES;
pub use intake::Intake;
pub use load::Load;
use rusqlite::{Connection, OpenFlags};
pub use search::{Found, Order, Place, Slice};
pub use snapshot::Snapshot;
use snapshot::{Reader, Shared};
pub use state::{Edition, FIRST_YEAR, Feed, Holding, LastSync, State};
pub use table::Table;
pub use writer::{Changes, Problem, Writer};

use crate::{
    host::{
        config::{Config, Mode, Setting},
        locks::lock,
        store::{Format, Store, StoreError},
    },
    model::nvd::Record,
};

const FORMAT: Format = Format {
    noun: "mirror",
    application_id: u32::from_be_bytes(*b"NVDm"),
    layout: "PRAGMA page_size = 16384;",
    migrations: &[
        include_str!("../migrations/mirror/001_records.sql"),
        include_str!("../migrations/mirror/002_advisories.sql"),
        include_str!("../migrations/mirror/003_addresses.sql"),
    ],
    readable_from: 2,
};

pub struct Mirror {
    place: Location,
    idle: Mutex<Vec<Reader>>,
    shared: Arc<Shared>,
}

/// Loads the sample that `--demo` answers from.
pub type FillSample = fn(&mut Writer) -> Result<(), Problem>;

enum Location {
    Nowhere,
    File(Store),
    /// Filled at the first read. It lasts as long as its writer.
    Sample {
        fill: FillSample,
        writer: Mutex<Option<Box<Writer>>>,
    },
}

fn store(config: &Config) -> Option<Store> {
    Some(Store {
        format: &FORMAT,
        path: config.places.mirror.clone()?,
        was_named: false,
        urls: config.urls(),
        busy_timeout: config.millis(Setting::SqliteBusyTimeoutMs),
    })
}

/// One database for all the connections of this process that have the same name.
fn in_memory(name: &str) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(
        format!("file:/nvd-mcp-{name}?vfs=memdb"),
        OpenFlags::default(),
    )
}

/// Runs a job on a mirror that has just these CVEs. This blocks.
pub fn of_records<T>(
    records: &[Arc<Record>],
    job: impl FnOnce(&Snapshot) -> Result<T, StoreError>,
) -> Result<T, Problem> {
    let name = fastrand::u128(..).to_string();
    let mut writer = Writer::in_memory(in_memory(&name)?)?;
    writer.load(
        |intake| {
            records
                .iter()
                .try_for_each(|record| intake.record(Table::Cves, record.json()))
        },
        |_, ()| Ok(()),
    )?;
    Ok(job(
        &Reader::new(in_memory(&name)?, Arc::default())?.snapshot()?
    )?)
}

impl Mirror {
    pub fn new(config: &Config, fill_sample: FillSample) -> Self {
        let place = match config.mode {
            Mode::Demo => Location::Sample {
                fill: fill_sample,
                writer: Mutex::default(),
            },
            _ => store(config).map_or(Location::Nowhere, Location::File),
        };
        Self {
            place,
            idle: Mutex::default(),
            shared: Arc::new(Shared::new(Addresses::of(config))),
        }
    }

    /// Cheap enough to ask on every call, so that a server notices a first sync.
    pub fn may_exist(&self) -> bool {
        match &self.place {
            Location::Nowhere => false,
            Location::File(store) => store.path.exists(),
            Location::Sample { .. } => true,
        }
    }

    /// `None` if there is no mirror. This blocks.
    pub fn read<T, E: From<StoreError>>(
        &self,
        job: impl FnOnce(&Snapshot) -> Result<T, E>,
    ) -> Result<Option<T>, E> {
        let idle = lock(&self.idle).pop().filter(Reader::is_current);
        let Some(mut reader) = idle.map_or_else(|| self.connect(), |reader| Ok(Some(reader)))?
        else {
            return Ok(None);
        };
        let outcome = job(&reader.snapshot()?)?;
        lock(&self.idle).push(reader);
        Ok(Some(outcome))
    }

    /// `None` if it would have to be opened first, or fails. This blocks.
    pub fn read_if_open<T>(
        &self,
        job: impl FnOnce(&Snapshot) -> Result<T, StoreError>,
    ) -> Option<T> {
        let mut reader = lock(&self.idle).pop().filter(Reader::is_current)?;
        let outcome = job(&reader.snapshot().ok()?).ok()?;
        lock(&self.idle).push(reader);
        Some(outcome)
    }

    fn connect(&self) -> Result<Option<Reader>, StoreError> {
        let connection = match &self.place {
            Location::Nowhere => None,
            Location::File(store) => store.open_existing()?,
            Location::Sample { fill, writer } => {
                let mut writer = lock(writer);
                if writer.is_none() {
                    let mut empty = Writer::in_memory(in_memory("sample")?)?;
                    fill(&mut empty).map_err(StoreError::corrupt)?;
                    *writer = Some(Box::new(empty));
                }
                Some(in_memory("sample")?)
            }
        };
        connection
            .map(|connection| Reader::new(connection, self.shared.clone()))
            .transpose()
    }
}
