//! Stores each key's calls, and how many of them count against its daily limits. Every function
//! that takes a connection blocks on the disk.

use std::collections::HashMap;

use nvd_mcp_arguments::{DAY_MS, Moment};
use rusqlite::{Connection, OptionalExtension, Result, Row, TransactionBehavior, params};

use crate::model::catalog::Effect;

/// One tool call in a key's activity.
pub struct RecordedCall {
    /// The id of the key that made the call.
    pub key: i64,
    /// When the call began.
    pub at: Moment,
    /// How long the call took.
    pub millis: i64,
    /// The protocol that the call came by: `mcp` or `rest`.
    pub via: String,
    /// The name that the client sent, which need not be a tool's.
    pub tool: String,
    /// Either `ok` or the error's code.
    pub outcome: String,
    /// The start of the arguments, as JSON.
    pub arguments: String,
    /// The daily limit that the call counts against, or `None` if it was refused. Only the day's
    /// totals are stored, so this is always `None` in a call that is read back.
    pub charged: Option<Effect>,
}

/// How much activity is kept. A call is deleted once it is beyond either bound.
#[derive(Clone, Copy)]
pub struct Retention {
    pub days: i64,
    pub calls_per_key: i64,
}

/// One day's numbers of calls, by key id and then indexed by `Effect`.
pub type Usage = HashMap<i64, [u32; 3]>;

/// Identifies one count of calls in the `usage` table.
#[derive(PartialEq, Eq, Hash)]
struct UsageCounter {
    key: i64,
    effect: i64,
    day: i64,
}

/// Returns the number of the UTC day that `moment` is in, counted from 1970-01-01.
pub fn day_of(moment: Moment) -> i64 {
    moment.millis().div_euclid(DAY_MS)
}

/// Adds calls to their keys' activity and daily usage, in one transaction.
pub fn record(state: &mut Connection, calls: &[RecordedCall], retention: Retention) -> Result<()> {
    let transaction = state.transaction_with_behavior(TransactionBehavior::Immediate)?;
    append_calls(&transaction, calls, retention)?;
    add_to_usage(&transaction, calls)?;
    transaction.commit()
}

/// Inserts the calls, and deletes the oldest ones of each key that then has too many.
///
/// Each key's calls are numbered in the column `n`, so the oldest are found without counting.
fn append_calls(state: &Connection, calls: &[RecordedCall], retention: Retention) -> Result<()> {
    let mut insert =
        state.prepare_cached("INSERT INTO activity VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    let mut last_number_by_key = HashMap::new();
    for call in calls {
        let number = match last_number_by_key.get(&call.key) {
            Some(last_number) => last_number + 1,
            None => last_stored_number(state, call.key)? + 1,
        };
        last_number_by_key.insert(call.key, number);
        insert.execute(params![
            call.key,
            number,
            call.at.millis(),
            call.millis,
            call.via,
            call.tool,
            call.outcome,
            call.arguments
        ])?;
    }
    for (key, last_number) in last_number_by_key {
        state.execute(
            "DELETE FROM activity WHERE key = ? AND n <= ?",
            [key, last_number - retention.calls_per_key],
        )?;
    }
    Ok(())
}

fn last_stored_number(state: &Connection, key: i64) -> Result<i64> {
    let sql = "SELECT ifnull(max(n), 0) FROM activity WHERE key = ?";
    state.query_row(sql, [key], |row| row.get(0))
}

/// Adds the charged calls to the `usage` table, which holds one day for each key and effect.
fn add_to_usage(state: &Connection, calls: &[RecordedCall]) -> Result<()> {
    let mut counts = HashMap::<UsageCounter, i64>::new();
    for call in calls {
        if let Some(effect) = call.charged {
            let counter = UsageCounter {
                key: call.key,
                effect: effect as i64,
                day: day_of(call.at),
            };
            *counts.entry(counter).or_default() += 1;
        }
    }
    for (counter, count) in counts {
        // A call that began before midnight may end after one of the next day. The last condition
        // keeps it from replacing the new day's count.
        state.execute(
            "INSERT INTO usage VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET calls = ?4 + iif(day = ?3, calls, 0), day = ?3 \
             WHERE day != ?3 + 1",
            [counter.key, counter.effect, counter.day, count],
        )?;
    }
    Ok(())
}

/// Deletes the calls of all keys that are beyond the retention at `now`.
pub fn delete_old(state: &Connection, retention: Retention, now: Moment) -> Result<()> {
    let oldest_kept = now.plus(-retention.days * DAY_MS);
    state.execute(
        "DELETE FROM activity WHERE at < ? \
         OR n <= (SELECT max(n) FROM activity AS own WHERE own.key = activity.key) - ?",
        [oldest_kept.millis(), retention.calls_per_key],
    )?;
    Ok(())
}

/// Returns how many calls each key has been charged for on the day of `now`.
pub fn usage(state: &Connection, now: Moment) -> Result<Usage> {
    let mut statement = state.prepare("SELECT key, effect, calls FROM usage WHERE day = ?")?;
    let mut rows = statement.query([day_of(now)])?;
    let mut usage = Usage::new();
    while let Some(row) = rows.next()? {
        let key: i64 = row.get(0)?;
        let effect: u8 = row.get(1)?;
        let calls: u32 = row.get(2)?;
        if let Some(count) = usage.entry(key).or_default().get_mut(usize::from(effect)) {
            *count = calls;
        }
    }
    Ok(usage)
}

/// Returns when the last recorded call of the key with this id began, if it has one.
pub fn last_used(state: &Connection, key: i64) -> Result<Option<Moment>> {
    let sql = "SELECT at FROM activity WHERE key = ? ORDER BY n DESC LIMIT 1";
    let millis: Option<i64> = state.query_row(sql, [key], |row| row.get(0)).optional()?;
    Ok(millis.map(Moment::from))
}

/// Returns the last `count` calls, newest first, of the keys with this name or else of all keys.
pub fn latest(state: &Connection, name: Option<&str>, count: u32) -> Result<Vec<RecordedCall>> {
    let mut statement = state.prepare(
        "SELECT key, at, millis, via, tool, outcome, arguments FROM activity
         WHERE key IN (SELECT id FROM keys WHERE ?1 IS NULL OR name = ?1) \
         ORDER BY at DESC, n DESC LIMIT ?2",
    )?;
    statement
        .query_map(params![name, count], call_from_row)?
        .collect()
}

fn call_from_row(row: &Row) -> Result<RecordedCall> {
    Ok(RecordedCall {
        key: row.get(0)?,
        at: Moment::from_millis(row.get(1)?),
        millis: row.get(2)?,
        via: row.get(3)?,
        tool: row.get(4)?,
        outcome: row.get(5)?,
        arguments: row.get(6)?,
        charged: None,
    })
}
