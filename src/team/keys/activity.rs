//! Each key's calls, and how many of them count against its limits. All of it blocks.

use std::collections::HashMap;

use nvd_mcp_arguments::{DAY_MS, Moment};
use rusqlite::{Connection, OptionalExtension, Result, TransactionBehavior, params};

use crate::model::catalog::Effect;

pub struct Entry {
    pub key: i64,
    pub at: Moment,
    pub millis: i64,
    pub via: String,
    pub tool: String,
    pub outcome: String,
    pub arguments: String,
    /// The limit that it counts against, unless it was refused. Not kept with the entry.
    pub charged: Option<Effect>,
}

#[derive(Clone, Copy)]
pub struct Retention {
    pub days: i64,
    pub calls: i64,
}

/// Calls by key and `Effect`.
pub type Usage = HashMap<i64, [u32; 3]>;

pub fn day_of(moment: Moment) -> i64 {
    moment.millis().div_euclid(DAY_MS)
}

pub fn record(state: &mut Connection, entries: &[Entry], retention: Retention) -> Result<()> {
    let transaction = state.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let (mut numbers, mut charges) = (HashMap::<i64, i64>::new(), HashMap::<_, i64>::new());
    let mut insert =
        transaction.prepare_cached("INSERT INTO activity VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    for Entry {
        key,
        at,
        millis,
        via,
        tool,
        outcome,
        arguments,
        charged,
    } in entries
    {
        let last = "SELECT ifnull(max(n), 0) FROM activity WHERE key = ?";
        let n = 1 + numbers.get(key).map_or_else(
            || transaction.query_row(last, [key], |row| row.get(0)),
            |n| Ok(*n),
        )?;
        numbers.insert(*key, n);
        insert.execute(params![
            key,
            n,
            at.millis(),
            millis,
            via,
            tool,
            outcome,
            arguments
        ])?;
        if let Some(effect) = charged {
            *charges
                .entry((*key, *effect as i64, day_of(*at)))
                .or_default() += 1;
        }
    }
    drop(insert);
    for (key, n) in numbers {
        transaction.execute(
            "DELETE FROM activity WHERE key = ? AND n <= ?",
            [key, n - retention.calls],
        )?;
    }
    // A call that began before midnight may end after one of the next day.
    for ((key, effect, day), calls) in charges {
        transaction.execute(
            "INSERT INTO usage VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET calls = ?4 + iif(day = ?3, calls, 0), day = ?3 WHERE day != ?3 + 1",
            [key, effect, day, calls],
        )?;
    }
    transaction.commit()
}

pub fn drop_old(state: &Connection, retention: Retention, now: Moment) -> Result<()> {
    let sql = "DELETE FROM activity WHERE at < ? OR n <= (SELECT max(n) FROM activity AS own WHERE own.key = activity.key) - ?";
    state
        .execute(
            sql,
            [now.plus(-retention.days * DAY_MS).millis(), retention.calls],
        )
        .map(drop)
}

pub fn usage(state: &Connection, now: Moment) -> Result<Usage> {
    let (mut usage, mut rows) = (
        Usage::new(),
        state.prepare("SELECT key, effect, calls FROM usage WHERE day = ?")?,
    );
    for row in rows.query_map([day_of(now)], |row| <(i64, u8, u32)>::try_from(row))? {
        let (key, effect, calls) = row?;
        if let Some(count) = usage.entry(key).or_default().get_mut(usize::from(effect)) {
            *count = calls;
        }
    }
    Ok(usage)
}

pub fn last_used(state: &Connection, key: i64) -> Result<Option<Moment>> {
    let sql = "SELECT at FROM activity WHERE key = ? ORDER BY n DESC LIMIT 1";
    state
        .query_row(sql, [key], |row| row.get::<_, i64>(0).map(Moment::from))
        .optional()
}

/// Newest first.
pub fn latest(state: &Connection, name: Option<&str>, count: u32) -> Result<Vec<Entry>> {
    let mut rows = state.prepare(
        "SELECT key, at, millis, via, tool, outcome, arguments FROM activity
         WHERE key IN (SELECT id FROM keys WHERE ?1 IS NULL OR name = ?1) ORDER BY at DESC, n DESC LIMIT ?2",
    )?;
    let entry = |row: &rusqlite::Row| {
        let (key, at, millis, via, tool, outcome, arguments) =
            <(_, i64, _, _, _, _, _)>::try_from(row)?;
        Ok(Entry {
            key,
            at: at.into(),
            millis,
            via,
            tool,
            outcome,
            arguments,
            charged: None,
        })
    };
    rows.query_map(params![name, count], entry)?.collect()
}
