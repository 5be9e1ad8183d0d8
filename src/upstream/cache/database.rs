//! The tables of the cache file, and the form in which a page is stored there. Every function here
//! blocks.

use std::io;

use nvd_mcp_arguments::Moment;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use zstd::bulk::{Compressor, Decompressor};

use super::CacheWrite;
use crate::{
    host::{
        config::{Config, Setting},
        store::{Format, StoreError},
    },
    model::nvd::{Page, Record},
};

pub const FORMAT: Format = Format {
    noun: "cache",
    application_id: u32::from_be_bytes(*b"NVDc"),
    layout: "PRAGMA auto_vacuum = INCREMENTAL;",
    migrations: &[
        include_str!("../../../migrations/cache/001_entries.sql"),
        include_str!("../../../migrations/cache/002_address.sql"),
    ],
    readable_from: 2,
};
const COMPRESSION_LEVEL: i32 = 1;
const MAX_UNPACKED_BYTES: u64 = 64 << 20;

/// How much the cache file keeps, and for how long.
#[derive(Clone, Copy)]
pub struct Limits {
    /// An entry that is larger when compressed is not written.
    entry_bytes: u64,
    /// Zero means that the file may grow without limit.
    file_bytes: u64,
    /// How often expired entries are deleted. Zero turns all clean-up off.
    sweep_interval_ms: i64,
    /// How long an expired entry is kept for outages. `None` keeps it until its room is needed.
    keep_expired_ms: Option<i64>,
}

impl Limits {
    pub fn new(config: &Config) -> Self {
        let keep_expired_seconds = config.optional(Setting::CacheStaleRetentionSeconds);
        Self {
            entry_bytes: config.number(Setting::CacheMaxEntryBytes),
            file_bytes: config.number(Setting::CacheMaxSizeMb) << 20,
            sweep_interval_ms: config.number(Setting::CacheCleanupIntervalSeconds) as i64 * 1000,
            keep_expired_ms: keep_expired_seconds.map(|seconds| seconds as i64 * 1000),
        }
    }
}

/// An entry as it lies in the file.
pub struct StoredEntry {
    pub fetched_at: Moment,
    /// The page, which [`decompress`] reads.
    pub body: Vec<u8>,
}

/// An open cache file, as seen by a process that uses one address of the API.
pub struct Database {
    connection: Connection,
    /// This starts every key, so that one address's answers are never served as another's. It is
    /// empty for the first address that used the file.
    key_prefix: String,
}

impl Database {
    /// Takes over a connection for the replies of the API at `base_url`.
    pub fn new(connection: Connection, base_url: &str) -> rusqlite::Result<Self> {
        // This is asked before the insert, so that a read does not wait for another's write.
        if first_address(&connection)?.is_none() {
            connection.execute(
                "INSERT INTO first_address SELECT ?1 \
                 WHERE NOT EXISTS (SELECT 1 FROM first_address)",
                [base_url],
            )?;
        }
        let key_prefix = match first_address(&connection)? {
            Some(first) if first == base_url => String::new(),
            _ => format!("{base_url} "),
        };
        Ok(Self {
            connection,
            key_prefix,
        })
    }

    /// Returns the entry under `key`, or `None` if there is none.
    pub fn select(&self, key: &str) -> Result<Option<StoredEntry>, StoreError> {
        select_row(&self.connection, &format!("{}{key}", self.key_prefix))
    }

    /// Writes the entries that are small enough, and returns how many they were. It also cleans up,
    /// since only writes make the file grow.
    pub fn insert(&mut self, puts: &[CacheWrite], limits: Limits) -> Result<usize, StoreError> {
        let mut compressor = Compressor::new(COMPRESSION_LEVEL)?;
        // SQLite does not notice a flipped bit inside a value.
        compressor.include_checksum(true)?;
        // Compressing comes first, so that other processes do not wait for it.
        let bodies = puts
            .iter()
            .map(|put| compress(&put.entry.page, &mut compressor))
            .collect::<io::Result<Vec<_>>>()?;
        let transaction = self
            .connection
            .transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut written = 0;
        for (put, body) in puts.iter().zip(&bodies) {
            if body.len() as u64 > limits.entry_bytes {
                continue;
            }
            let key = format!("{}{}", self.key_prefix, put.key);
            let fetched_at = put.entry.fetched_at.millis();
            let expires_at = put.entry.expires_at(put.ttl).millis();
            transaction
                .prepare_cached("INSERT OR REPLACE INTO entries VALUES (?1, ?2, ?3, ?4)")?
                .execute(params![key, fetched_at, expires_at, body])?;
            written += 1;
        }
        if limits.sweep_interval_ms > 0 {
            clean_up(&transaction, limits, Moment::now().millis())?;
        }
        transaction.commit()?;
        Ok(written)
    }
}

/// Fails with a corruption error if the file is damaged or lacks one of its tables.
pub fn verify(connection: &Connection) -> Result<(), StoreError> {
    let sql = "SELECT 1 FROM pragma_integrity_check(1), sweep WHERE integrity_check = 'ok'";
    if connection
        .query_row(sql, [], |_| Ok(()))
        .optional()?
        .is_none()
    {
        return Err(StoreError::corrupt("it fails its integrity check"));
    }
    first_address(connection)?;
    select_row(connection, "")?;
    Ok(())
}

fn first_address(connection: &Connection) -> rusqlite::Result<Option<String>> {
    connection
        .query_row("SELECT url FROM first_address", [], |row| row.get(0))
        .optional()
}

fn select_row(
    connection: &Connection,
    stored_key: &str,
) -> Result<Option<StoredEntry>, StoreError> {
    let mut statement =
        connection.prepare_cached("SELECT fetched_at, body FROM entries WHERE key = ?1")?;
    let entry = statement.query_row([stored_key], |row| {
        Ok(StoredEntry {
            fetched_at: Moment::from_millis(row.get(0)?),
            body: row.get(1)?,
        })
    });
    Ok(entry.optional()?)
}

/// Deletes the entries that the limits do not allow, and gives their space back to the disk.
fn clean_up(connection: &Connection, limits: Limits, now: i64) -> rusqlite::Result<()> {
    let expired = delete_expired(connection, limits, now)?;
    let evicted = evict_down_to(connection, limits.file_bytes)?;
    if expired + evicted > 0 {
        // This pragma frees one page for each row that is read from it.
        connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
    }
    Ok(())
}

/// Deletes long-expired entries unless any process has just done so, and returns their number.
fn delete_expired(connection: &Connection, limits: Limits, now: i64) -> rusqlite::Result<usize> {
    let Some(keep_expired_ms) = limits.keep_expired_ms else {
        return Ok(0);
    };
    let claim_sweep = "UPDATE sweep SET last_at = ?1 WHERE abs(?1 - last_at) >= ?2";
    if connection.execute(claim_sweep, [now, limits.sweep_interval_ms])? == 0 {
        return Ok(0);
    }
    connection.execute(
        "DELETE FROM entries WHERE expires_at < ?1",
        [now - keep_expired_ms],
    )
}

/// Deletes the entries that expire first until the rest fit `max_bytes`, and returns their number.
/// A `max_bytes` of zero is no limit.
fn evict_down_to(connection: &Connection, max_bytes: u64) -> rusqlite::Result<usize> {
    let mut used_bytes = connection.prepare_cached(
        "SELECT (page_count - freelist_count) * page_size \
         FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
    )?;
    let mut evict = connection.prepare_cached(
        "DELETE FROM entries \
         WHERE rowid IN (SELECT rowid FROM entries ORDER BY expires_at LIMIT 8)",
    )?;
    let mut evicted = 0;
    while max_bytes > 0 && used_bytes.query_row([], |row| row.get::<_, i64>(0))? as u64 > max_bytes
    {
        match evict.execute([])? {
            0 => break,
            count => evicted += count,
        }
    }
    Ok(evicted)
}

/// Compresses a page as text, with its total on the first line and a record on each further one.
fn compress(page: &Page, compressor: &mut Compressor) -> io::Result<Vec<u8>> {
    let mut text = page.total.to_string();
    for record in &page.records {
        text.push('\n');
        text.push_str(record.json());
    }
    let mut body = compressor.compress(text.as_bytes())?;
    body.shrink_to_fit();
    Ok(body)
}

/// Reads a page that [`compress`] wrote. Returns `None` if the bytes are damaged.
pub fn decompress(body: &[u8], decompressor: &mut Decompressor) -> Option<Page> {
    let size = zstd::zstd_safe::get_frame_content_size(body)
        .ok()?
        .filter(|&size| size <= MAX_UNPACKED_BYTES)?;
    let bytes = decompressor.decompress(body, size as usize).ok()?;
    let mut lines = str::from_utf8(&bytes).ok()?.split('\n');
    Some(Page {
        total: lines.next()?.parse().ok()?,
        records: lines.map(Record::new).collect(),
    })
}
