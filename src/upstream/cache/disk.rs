//! The cache's SQLite file. All of it blocks.

use std::{
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use nvd_mcp_arguments::Moment;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use zstd::bulk::{Compressor, Decompressor};

use super::{Entry, Put};
use crate::{
    host::{
        config::{Config, Setting},
        store::{Format, Store, StoreError},
    },
    model::{
        age::is_in_future,
        nvd::{Page, Record},
    },
};

const FORMAT: Format = Format {
    noun: "cache",
    application_id: u32::from_be_bytes(*b"NVDc"),
    layout: "PRAGMA auto_vacuum = INCREMENTAL;",
    migrations: &[
        include_str!("../../../migrations/cache/001_entries.sql"),
        include_str!("../../../migrations/cache/002_address.sql"),
    ],
    readable_from: 2,
};
/// After a fault the disk is left alone this long, so that waiting calls do not each sit it out.
const REST: Duration = Duration::from_secs(2);
const COMPRESSION_LEVEL: i32 = 1;
const MAX_UNPACKED_BYTES: u64 = 64 << 20;

pub struct Disk {
    store: Store,
    base_url: String,
    file: Option<OpenFile>,
    decompressor: Decompressor<'static>,
    limits: Limits,
    /// Reads go on while writes rest, so a full disk still serves what it has.
    reads: Option<Fault>,
    writes: Option<Fault>,
}

struct OpenFile {
    connection: Connection,
    /// Starts every key, so that one address's answers are never served as another's.
    key_prefix: String,
}

struct Fault {
    until: Instant,
    warning: String,
}

#[derive(Clone, Copy)]
struct Limits {
    entry_bytes: u64,
    /// Zero is no limit.
    file_bytes: u64,
    /// Zero turns clean-up off.
    sweep_every_ms: i64,
    keep_expired_ms: Option<i64>,
}

impl Disk {
    pub fn new(config: &Config) -> Option<Self> {
        let store = Store {
            format: &FORMAT,
            path: config.places.cache.clone()?,
            was_named: config.places.cache_was_named,
            urls: config.urls(),
            busy_timeout: config.millis(Setting::SqliteBusyTimeoutMs),
        };
        let limits = Limits {
            entry_bytes: config.number(Setting::CacheMaxEntryBytes),
            file_bytes: config.number(Setting::CacheMaxSizeMb) << 20,
            sweep_every_ms: config.number(Setting::CacheCleanupIntervalSeconds) as i64 * 1000,
            keep_expired_ms: config
                .optional(Setting::CacheStaleRetentionSeconds)
                .map(|seconds| seconds as i64 * 1000),
        };
        Some(Self {
            store,
            base_url: config.base_url.as_str().to_owned(),
            file: None,
            decompressor: Decompressor::default(),
            limits,
            reads: None,
            writes: None,
        })
    }

    pub fn read(&mut self, keys: &[String], warnings: &mut Vec<String>) -> Vec<Option<Arc<Entry>>> {
        let rows = self.guarded(
            |disk| &mut disk.reads,
            warnings,
            |file| {
                keys.iter()
                    .map(|key| select(&file.connection, &format!("{}{key}", file.key_prefix)))
                    .collect::<Result<Vec<_>, _>>()
            },
        );
        let entry = |row: Option<(i64, Vec<u8>)>| {
            let (fetched_at, body) = row?;
            let page = unpack(&body, &mut self.decompressor);
            warnings.extend(
                page.is_none()
                    .then(|| "A corrupt entry in the cache was ignored.".to_owned()),
            );
            // Its age is unknown if a clock was wrong, and must not read as none.
            let fetched_at =
                Some(Moment::from_millis(fetched_at)).filter(|time| !is_in_future(*time));
            Some(Arc::new(Entry {
                page: page?,
                fetched_at: fetched_at.unwrap_or_default(),
            }))
        };
        rows.into_iter().flatten().map(entry).collect()
    }

    pub fn write(&mut self, puts: &[Put], warnings: &mut Vec<String>) {
        let limits = self.limits;
        let all_fitted = self.guarded(
            |disk| &mut disk.writes,
            warnings,
            |file| insert(file, puts, limits),
        );
        if all_fitted == Some(false) {
            warnings.push(format!(
                "Part of this answer is over {} and was not cached on disk.",
                Setting::CacheMaxEntryBytes.name()
            ));
        }
    }

    fn guarded<T>(
        &mut self,
        fault: fn(&mut Self) -> &mut Option<Fault>,
        warnings: &mut Vec<String>,
        job: impl Fn(&mut OpenFile) -> Result<T, StoreError>,
    ) -> Option<T> {
        if let Some(fault) = fault(self)
            .as_ref()
            .filter(|fault| Instant::now() < fault.until)
        {
            warnings.push(fault.warning.clone());
            return None;
        }
        let mut outcome = self.connected(false, warnings).and_then(&job);
        if outcome.as_ref().is_err_and(StoreError::is_corruption) {
            self.file = None;
            outcome = self.connected(true, warnings).and_then(&job);
        }
        let error = match outcome {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        let warning = format!(
            "The cache at {} cannot be used ({error}), so answers are not being kept. Check its space, \
             permissions and locks.",
            self.store.path.display()
        );
        let earlier = fault(self).replace(Fault {
            until: Instant::now() + REST,
            warning: warning.clone(),
        });
        if earlier.is_none_or(|earlier| earlier.warning != warning) {
            tracing::warn!(name: "cache_fault", "{warning}");
        }
        warnings.push(warning);
        None
    }

    fn connected(
        &mut self,
        is_suspect: bool,
        warnings: &mut Vec<String>,
    ) -> Result<&mut OpenFile, StoreError> {
        let file = match self.file.take() {
            Some(file) => file,
            None => {
                let mut notices = Vec::new();
                // Checked again under the lock, as another process may have rebuilt it already.
                let opened = self.store.open(
                    |connection| {
                        if is_suspect {
                            verify(connection)
                        } else {
                            Ok(())
                        }
                    },
                    &mut notices,
                );
                notices
                    .iter()
                    .for_each(|notice| tracing::warn!(name: "cache_moved", "{notice}"));
                warnings.extend(notices);
                let connection = opened?.connection;
                OpenFile {
                    key_prefix: key_prefix(&connection, &self.base_url)?,
                    connection,
                }
            }
        };
        Ok(self.file.insert(file))
    }
}

fn first_address(connection: &Connection) -> rusqlite::Result<Option<String>> {
    connection
        .query_row("SELECT url FROM first_address", [], |row| row.get(0))
        .optional()
}

fn key_prefix(connection: &Connection, base_url: &str) -> rusqlite::Result<String> {
    // Asked first, so that a read does not wait for another process's write.
    if first_address(connection)?.is_none() {
        let claim =
            "INSERT INTO first_address SELECT ?1 WHERE NOT EXISTS (SELECT 1 FROM first_address)";
        connection.execute(claim, [base_url])?;
    }
    let is_first = first_address(connection)?.is_some_and(|first| first == base_url);
    Ok(if is_first {
        String::new()
    } else {
        format!("{base_url} ")
    })
}

fn verify(connection: &Connection) -> Result<(), StoreError> {
    connection
        .query_row(
            "SELECT 1 FROM pragma_integrity_check(1), sweep WHERE integrity_check = 'ok'",
            [],
            |_| Ok(()),
        )
        .map_err(|error| match error {
            rusqlite::Error::QueryReturnedNoRows => {
                StoreError::corrupt("it fails its integrity check")
            }
            other => other.into(),
        })?;
    first_address(connection)?;
    select(connection, "").map(drop)
}

fn select(connection: &Connection, key: &str) -> Result<Option<(i64, Vec<u8>)>, StoreError> {
    let mut statement =
        connection.prepare_cached("SELECT fetched_at, body FROM entries WHERE key = ?1")?;
    Ok(statement
        .query_row([key], |row| Ok((row.get(0)?, row.get(1)?)))
        .optional()?)
}

/// Whether every entry was small enough to write.
fn insert(file: &mut OpenFile, puts: &[Put], limits: Limits) -> Result<bool, StoreError> {
    let mut compressor = Compressor::new(COMPRESSION_LEVEL)?;
    // SQLite does not notice a flipped bit inside a value.
    compressor.include_checksum(true)?;
    let bodies = puts
        .iter()
        .map(|put| pack(&put.entry.page, &mut compressor))
        .collect::<io::Result<Vec<_>>>()?;
    let fits = |body: &Vec<u8>| body.len() as u64 <= limits.entry_bytes;
    let transaction = file
        .connection
        .transaction_with_behavior(TransactionBehavior::Immediate)?;
    for (put, body) in puts.iter().zip(&bodies).filter(|(_, body)| fits(body)) {
        let key = format!("{}{}", file.key_prefix, put.key);
        let row = params![
            key,
            put.entry.fetched_at.millis(),
            put.entry.expires_at(put.ttl).millis(),
            body
        ];
        transaction
            .prepare_cached("INSERT OR REPLACE INTO entries VALUES (?1, ?2, ?3, ?4)")?
            .execute(row)?;
    }
    if limits.sweep_every_ms > 0 {
        clean_up(&transaction, limits, Moment::now().millis())?;
    }
    transaction.commit()?;
    Ok(bodies.iter().all(fits))
}

/// Runs with writes, since only they make the file grow.
fn clean_up(connection: &Connection, limits: Limits, now: i64) -> rusqlite::Result<()> {
    let mut dropped = 0;
    if let Some(keep_ms) = limits.keep_expired_ms
        && connection.execute(
            "UPDATE sweep SET last_at = ?1 WHERE abs(?1 - last_at) >= ?2",
            [now, limits.sweep_every_ms],
        )? > 0
    {
        dropped +=
            connection.execute("DELETE FROM entries WHERE expires_at < ?1", [now - keep_ms])?;
    }
    let mut used = connection.prepare_cached(
        "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, \
         pragma_page_size",
    )?;
    let mut evict = connection
        .prepare_cached("DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries ORDER BY expires_at LIMIT 8)")?;
    while limits.file_bytes > 0
        && used.query_row([], |row| row.get::<_, i64>(0))? as u64 > limits.file_bytes
    {
        match evict.execute([])? {
            0 => break,
            count => dropped += count,
        }
    }
    if dropped > 0 {
        // It frees one page for each row that is read from it.
        connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
    }
    Ok(())
}

/// The total on the first line, then a record on each.
fn pack(page: &Page, compressor: &mut Compressor) -> io::Result<Vec<u8>> {
    let mut text = page.total.to_string();
    text.extend(page.records.iter().flat_map(|record| ["\n", record.json()]));
    let mut body = compressor.compress(text.as_bytes())?;
    body.shrink_to_fit();
    Ok(body)
}

fn unpack(body: &[u8], decompressor: &mut Decompressor) -> Option<Page> {
    let size = zstd::zstd_safe::get_frame_content_size(body)
        .ok()?
        .filter(|&size| size <= MAX_UNPACKED_BYTES)?;
    let text = String::from_utf8(decompressor.decompress(body, size as usize).ok()?).ok()?;
    let mut lines = text.split('\n');
    Some(Page {
        total: lines.next()?.parse().ok()?,
        records: lines.map(Record::new).collect(),
    })
}
