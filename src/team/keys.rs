//! API keys, as the state file holds them. All of it blocks.

pub mod activity;

use std::io;

use nvd_mcp_arguments::{Moment, nearest, quoted};
use rusqlite::{Connection, OptionalExtension, Result, Row, params};
use sha2::{Digest, Sha256};

use crate::{host::secret_file, model::catalog::TOOLS, text::words::distinct};

/// So that people and secret scanners can tell what it is.
pub const PREFIX: &str = "nvdmcp_";
/// The one scope that no tool has.
pub const METRICS_SCOPE: &str = "metrics:read";

const COLUMNS: &str =
    "id, name, scopes, max_reads, max_writes, max_runs, created_at, expires_at, revoked_at";

pub type Hash = [u8; 32];

/// What a key may do.
#[derive(Clone, Default)]
pub struct Terms {
    pub scopes: Vec<String>,
    /// Calls in a UTC day, by `Effect`. `None` is no limit.
    pub limits: [Option<u32>; 3],
    pub expires_at: Option<Moment>,
}

pub struct Key {
    pub id: i64,
    pub name: String,
    pub terms: Terms,
    pub created_at: Moment,
    pub revoked_at: Option<Moment>,
}

#[derive(PartialEq)]
pub enum Standing {
    Active,
    Expired(Moment),
    Revoked(Moment),
}

impl Key {
    fn read(row: &Row) -> Result<Self> {
        let (id, name, scopes, reads, writes, runs, created_at, expires_at, revoked_at) =
            <(_, _, String, _, _, _, i64, Option<i64>, Option<i64>)>::try_from(row)?;
        let terms = Terms {
            scopes: scopes.split_terminator(',').map(str::to_owned).collect(),
            limits: [reads, writes, runs],
            expires_at: expires_at.map(Moment::from),
        };
        Ok(Self {
            id,
            name,
            terms,
            created_at: created_at.into(),
            revoked_at: revoked_at.map(Moment::from),
        })
    }

    pub fn standing(&self, now: Moment) -> Standing {
        match (self.revoked_at, self.terms.expires_at) {
            (Some(revoked_at), _) => Standing::Revoked(revoked_at),
            (_, Some(expires_at)) if expires_at <= now => Standing::Expired(expires_at),
            _ => Standing::Active,
        }
    }

    pub fn has(&self, scope: &str) -> bool {
        self.terms.scopes.iter().any(|held| held == scope)
    }
}

pub fn known_scopes() -> Vec<&'static str> {
    distinct(TOOLS.iter().map(|tool| tool.scope).chain([METRICS_SCOPE]))
}

/// Reads a list with commas or spaces. `all` is every scope that there is today.
pub fn scopes(list: &str) -> Result<Vec<String>, String> {
    let known = known_scopes();
    let find = |typed: &str| match known.iter().find(|scope| scope.eq_ignore_ascii_case(typed)) {
        Some(scope) => Ok(vec![*scope]),
        None if typed.eq_ignore_ascii_case("all") => Ok(known.clone()),
        None => {
            let hint = nearest(typed, known.iter().copied()).unwrap_or_default();
            Err(format!(
                "{} is no scope. Did you mean {hint}? There are {}, or all",
                quoted(typed),
                known.join(", ")
            ))
        }
    };
    let typed = list
        .split(|c: char| c == ',' || c.is_whitespace())
        .filter(|typed| !typed.is_empty());
    match distinct(typed.map(find).collect::<Result<Vec<_>, _>>()?.concat()) {
        none if none.is_empty() => Err(format!("name some of {}", known.join(", "))),
        scopes => Ok(scopes.into_iter().map(str::to_owned).collect()),
    }
}

pub fn new_secret() -> io::Result<String> {
    Ok(format!("{PREFIX}{}", secret_file::random()?))
}

pub fn hash(secret: &[u8]) -> Hash {
    Sha256::digest(secret).into()
}

/// False if a key that is not revoked has the name.
pub fn create(state: &Connection, name: &str, secret: &str, terms: &Terms) -> Result<bool> {
    let [reads, writes, runs] = terms.limits;
    let (hash, expires_at) = (
        hash(secret.as_bytes()),
        terms.expires_at.map(Moment::millis),
    );
    let added = state.execute(
        "INSERT OR IGNORE INTO keys (name, hash, scopes, max_reads, max_writes, max_runs, expires_at, created_at)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        params![name, hash, terms.scopes.join(","), reads, writes, runs, expires_at, Moment::now().millis()],
    )?;
    Ok(added == 1)
}

pub fn update(state: &Connection, id: i64, terms: &Terms) -> Result<()> {
    let [reads, writes, runs] = terms.limits;
    state.execute(
        "UPDATE keys SET (scopes, max_reads, max_writes, max_runs, expires_at) = (?, ?, ?, ?, ?) WHERE id = ?",
        params![terms.scopes.join(","), reads, writes, runs, terms.expires_at.map(Moment::millis), id],
    )?;
    Ok(())
}

pub fn revoke(state: &Connection, name: &str) -> Result<()> {
    let sql = "UPDATE keys SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL";
    state
        .execute(sql, params![Moment::now().millis(), name])
        .map(drop)
}

/// Oldest first, revoked ones included.
pub fn all(state: &Connection) -> Result<Vec<Key>> {
    state
        .prepare(&format!("SELECT {COLUMNS} FROM keys ORDER BY id"))?
        .query_map([], Key::read)?
        .collect()
}

pub fn find(state: &Connection, hash: &Hash) -> Result<Option<Key>> {
    state
        .prepare_cached(&format!("SELECT {COLUMNS} FROM keys WHERE hash = ?"))?
        .query_row([hash], Key::read)
        .optional()
}

/// Whether another key can call a tool.
pub fn has_peers(state: &Connection, id: i64, now: Moment) -> Result<bool> {
    let sql = "SELECT 1 FROM keys WHERE id != ? AND revoked_at IS NULL AND ifnull(expires_at > ?, 1) AND scopes != ?";
    state
        .prepare_cached(sql)?
        .exists(params![id, now.millis(), METRICS_SCOPE])
}
