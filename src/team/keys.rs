//! API keys, as the state file holds them. Every function that takes a connection blocks on the
//! disk.

pub mod activity;
mod scope;

use std::io;

use nvd_mcp_arguments::Moment;
use rusqlite::{Connection, OptionalExtension, Result, Row, params, types::Type};
pub use scope::{INVENTORIES_SCOPE, METRICS_SCOPE, known_scopes, parse_scopes};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::host::secret_file;

/// Every secret starts with this, so that people and secret scanners can tell what it is.
pub const PREFIX: &str = "nvdmcp_";

/// The columns that [`Key::from_row`] reads, in its order.
const COLUMNS: &str = "id, name, scopes, max_reads, max_writes, max_runs, created_at, expires_at, revoked_at, profiles";

/// The SHA-256 hash of a secret. Secrets themselves are never stored.
pub type SecretHash = [u8; 32];

/// What a key may do, and until when.
#[derive(Clone, Default)]
pub struct KeyTerms {
    pub scopes: Vec<String>,
    /// The names of the only profiles that it can see or change. `None` means all.
    pub profiles: Option<Vec<String>>,
    /// The most calls in a UTC day, indexed by `Effect`. `None` means that there is no limit.
    pub limits: [Option<u32>; 3],
    pub expires_at: Option<Moment>,
}

/// An API key, without its secret.
pub struct Key {
    pub id: i64,
    /// The name is unique among the keys that are not revoked.
    pub name: String,
    pub terms: KeyTerms,
    pub created_at: Moment,
    pub revoked_at: Option<Moment>,
}

/// Whether a key can be used, and if not, since when.
#[derive(PartialEq)]
pub enum KeyStatus {
    Active,
    Expired(Moment),
    Revoked(Moment),
}

impl KeyTerms {
    fn profiles_as_json(&self) -> Option<String> {
        self.profiles.as_ref().map(|names| json!(names).to_string())
    }
}

impl Key {
    fn from_row(row: &Row) -> Result<Self> {
        let id = row.get(0)?;
        let name = row.get(1)?;
        let scopes: String = row.get(2)?;
        let limits = [row.get(3)?, row.get(4)?, row.get(5)?];
        let created_at: i64 = row.get(6)?;
        let expires_at: Option<i64> = row.get(7)?;
        let revoked_at: Option<i64> = row.get(8)?;
        let profiles = row
            .get::<_, Option<String>>(9)?
            .map(|json| serde_json::from_str(&json));
        let profiles = profiles.transpose().map_err(|error| {
            rusqlite::Error::FromSqlConversionFailure(9, Type::Text, Box::new(error))
        })?;
        Ok(Self {
            id,
            name,
            terms: KeyTerms {
                scopes: scopes.split_terminator(',').map(str::to_owned).collect(),
                profiles,
                limits,
                expires_at: expires_at.map(Moment::from),
            },
            created_at: created_at.into(),
            revoked_at: revoked_at.map(Moment::from),
        })
    }

    /// Returns whether the key can be used at `now`. A revoked key counts as revoked even if it
    /// has expired too.
    pub fn status_at(&self, now: Moment) -> KeyStatus {
        if let Some(revoked_at) = self.revoked_at {
            return KeyStatus::Revoked(revoked_at);
        }
        match self.terms.expires_at {
            Some(expires_at) if expires_at <= now => KeyStatus::Expired(expires_at),
            _ => KeyStatus::Active,
        }
    }

    pub fn has_scope(&self, scope: &str) -> bool {
        self.terms.scopes.iter().any(|granted| granted == scope)
    }
}

/// Makes the secret for a new key. Fails if the system gives no random bytes.
pub fn new_secret() -> io::Result<String> {
    Ok(format!("{PREFIX}{}", secret_file::random()?))
}

pub fn hash(secret: &[u8]) -> SecretHash {
    Sha256::digest(secret).into()
}

/// Stores a new key. Returns false, and stores nothing, if a key that is not revoked has the name.
pub fn create(state: &Connection, name: &str, secret: &str, terms: &KeyTerms) -> Result<bool> {
    let [reads, writes, runs] = terms.limits;
    let scopes = terms.scopes.join(",");
    let secret_hash = hash(secret.as_bytes());
    let expires_at = terms.expires_at.map(Moment::millis);
    let created_at = Moment::now().millis();
    let added_rows = state.execute(
        "INSERT OR IGNORE INTO keys \
         (name, hash, scopes, max_reads, max_writes, max_runs, expires_at, created_at, profiles)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            name,
            secret_hash,
            scopes,
            reads,
            writes,
            runs,
            expires_at,
            created_at,
            terms.profiles_as_json()
        ],
    )?;
    Ok(added_rows == 1)
}

/// Replaces the terms of the key with this id.
pub fn update(state: &Connection, id: i64, terms: &KeyTerms) -> Result<()> {
    let [reads, writes, runs] = terms.limits;
    let scopes = terms.scopes.join(",");
    let expires_at = terms.expires_at.map(Moment::millis);
    state.execute(
        "UPDATE keys SET (scopes, max_reads, max_writes, max_runs, expires_at, profiles) \
         = (?, ?, ?, ?, ?, ?) WHERE id = ?",
        params![
            scopes,
            reads,
            writes,
            runs,
            expires_at,
            terms.profiles_as_json(),
            id
        ],
    )?;
    Ok(())
}

/// Returns every key, oldest first, including those that have expired or been revoked.
pub fn all(state: &Connection) -> Result<Vec<Key>> {
    state
        .prepare(&format!("SELECT {COLUMNS} FROM keys ORDER BY id"))?
        .query_map([], Key::from_row)?
        .collect()
}

/// Returns the key whose secret has this hash, whether or not it is still active.
pub fn find(state: &Connection, hash: &SecretHash) -> Result<Option<Key>> {
    state
        .prepare_cached(&format!("SELECT {COLUMNS} FROM keys WHERE hash = ?"))?
        .query_row([hash], Key::from_row)
        .optional()
}

/// Returns whether any key other than the one with this id can call a tool at `now`.
pub fn has_peers(state: &Connection, id: i64, now: Moment) -> Result<bool> {
    state
        .prepare_cached(
            "SELECT 1 FROM keys \
             WHERE id != ? AND revoked_at IS NULL AND ifnull(expires_at > ?, 1) AND scopes != ?",
        )?
        .exists(params![id, now.millis(), METRICS_SCOPE])
}
