//! The way into the writer. One thread reads the input, others index and compress its records in
//! batches, and the writer takes the batches in their first order.

use std::{
    ops::Range,
    sync::{
        Mutex,
        mpsc::{Receiver, SyncSender, sync_channel},
    },
    thread::{self, Scope},
};

use nvd_mcp_arguments::quoted;

use super::{
    Arrivals, Problem, Table,
    advisories::Prepared,
    epss::Scores,
    frame::Packer,
    index::{self, Entry},
    kev::Catalog,
};
use crate::{host::locks::lock, model::nvd::Record};

const BATCH_BYTES: usize = 1 << 20;
/// With the batch size, this bounds the memory that a load takes.
const BATCHES_AHEAD: usize = 32;
const ADVISORIES_IN_BATCH: usize = 500;
/// More cannot be kept busy by one reader.
const MAX_WORKERS: usize = 3;

pub(super) enum Parcel {
    /// With the start of each record that has no valid id.
    Records(Table, Vec<(Entry, Vec<u8>)>, Vec<String>),
    Advisories(Vec<Prepared>),
    Kev(Catalog),
    Epss(Scores),
}

pub(super) type Delivery = Receiver<Result<Parcel, Problem>>;

pub(super) struct Batch {
    table: Table,
    json: String,
    records: Vec<Range<usize>>,
}

pub(super) type Job = (Batch, SyncSender<Result<Parcel, Problem>>);

pub struct Intake {
    batch: Option<Batch>,
    advisories: Option<(Packer, Vec<Prepared>)>,
    pub arrivals: Arrivals,
    has_records: bool,
    jobs: SyncSender<Job>,
    deliveries: SyncSender<Delivery>,
}

/// The intake, the queue for [`start_workers`], and what the writer reads.
pub(super) fn open() -> (Intake, Mutex<Receiver<Job>>, Receiver<Delivery>) {
    let ((jobs, queue), (deliveries, delivered)) =
        (sync_channel(BATCHES_AHEAD + 2), sync_channel(BATCHES_AHEAD));
    (
        Intake {
            batch: None,
            advisories: None,
            arrivals: Arrivals::default(),
            has_records: false,
            jobs,
            deliveries,
        },
        Mutex::new(queue),
        delivered,
    )
}

/// The writer's work cannot be shared, so it should never wait for a core. Only Linux has a priority for each thread.
pub(super) fn give_way_to_the_writer() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(5);
}

/// They end when the intake is dropped.
pub(super) fn start_workers<'scope>(
    scope: &'scope Scope<'scope, '_>,
    queue: &'scope Mutex<Receiver<Job>>,
) {
    for _ in 0..thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_WORKERS)) {
        scope.spawn(move || {
            give_way_to_the_writer();
            for (batch, done) in std::iter::from_fn(|| lock(queue).recv().ok()) {
                let _ = done.send(batch.prepare());
            }
        });
    }
}

impl Batch {
    fn prepare(&self) -> Result<Parcel, Problem> {
        let mut packer = Packer::new()?;
        let mut prepared = Vec::with_capacity(self.records.len());
        let mut left_out = Vec::new();
        for range in &self.records {
            let json = &self.json[range.clone()];
            match index::entry(self.table, json) {
                Some(entry) => prepared.push((entry, packer.pack(json)?)),
                None => left_out.push(quoted(
                    &Record::new(json)
                        .text(self.table.endpoint().id)
                        .unwrap_or(json.into()),
                )),
            }
        }
        Ok(Parcel::Records(self.table, prepared, left_out))
    }
}

impl Intake {
    /// Whether any of NVD's records have come.
    pub fn has_records(&self) -> bool {
        self.has_records
    }

    /// `json` must be valid.
    pub fn record(&mut self, table: Table, json: &str) -> Result<(), Problem> {
        self.has_records = true;
        if self.batch.as_ref().is_some_and(|batch| {
            batch.table != table || batch.json.len() + json.len() > BATCH_BYTES
        }) {
            self.flush()?;
        }
        let empty = || Batch {
            table,
            json: String::with_capacity(BATCH_BYTES),
            records: Vec::new(),
        };
        let batch = self.batch.get_or_insert_with(empty);
        batch
            .records
            .push(batch.json.len()..batch.json.len() + json.len());
        batch.json.push_str(json);
        Ok(())
    }

    /// `json` must be valid.
    pub fn advisory(&mut self, json: &str) -> Result<(), Problem> {
        let (mut packer, mut batch) = self
            .advisories
            .take()
            .map_or_else(|| Packer::new().map(|packer| (packer, Vec::new())), Ok)?;
        batch.extend(self.arrivals.prepare(json, &mut packer)?);
        let is_full = batch.len() >= ADVISORIES_IN_BATCH;
        self.advisories = Some((packer, batch));
        if is_full { self.flush() } else { Ok(()) }
    }

    pub fn kev(&mut self, catalog: Catalog) -> Result<(), Problem> {
        self.reserve()?
            .send(Ok(Parcel::Kev(catalog)))
            .map_err(|_| Problem::Stopped)
    }

    pub fn epss(&mut self, scores: Scores) -> Result<(), Problem> {
        self.reserve()?
            .send(Ok(Parcel::Epss(scores)))
            .map_err(|_| Problem::Stopped)
    }

    pub(super) fn flush(&mut self) -> Result<(), Problem> {
        if let Some((_, batch)) = self.advisories.take() {
            self.reserve()?
                .send(Ok(Parcel::Advisories(batch)))
                .map_err(|_| Problem::Stopped)?;
        }
        let Some(batch) = self.batch.take() else {
            return Ok(());
        };
        self.jobs
            .send((batch, self.reserve()?))
            .map_err(|_| Problem::Stopped)
    }

    /// The next place in the writer's order.
    fn reserve(&self) -> Result<SyncSender<Result<Parcel, Problem>>, Problem> {
        let (done, delivery) = sync_channel(1);
        self.deliveries
            .send(delivery)
            .map(|()| done)
            .map_err(|_| Problem::Stopped)
    }
}
