//! Judges many CVEs at once. The calling thread fetches them, as an index need not be `Sync`,
//! while other threads unpack and judge those that it has fetched so far.

use std::{sync::LazyLock, thread};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{
    judge::{Judge, JudgedCve},
    selection::{Ground, Selected},
};
use crate::matching::{ProductIndex, index::PackedCve};

/// One task judges this many CVEs.
const BATCH_SIZE: usize = 16;
/// At most this many packed records are in memory at a time. The Linux kernel has thousands of
/// large ones.
const ROUND_SIZE: usize = 32 * BATCH_SIZE;
const MAX_THREADS: usize = 8;

/// All checks share these threads, which start on first use. They are not rayon's global pool, so
/// that a check never queues behind other work. This is `None` if they could not be started.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    ThreadPoolBuilder::new()
        .num_threads(cores.min(MAX_THREADS))
        .build()
        .ok()
});

/// All that is needed to judge a CVE without the index.
struct Fetched {
    cve: PackedCve,
    ground: Ground,
}

/// Judges the selected CVEs, and leaves out the rejected. If any cannot be fetched or unpacked, the
/// whole check fails.
pub fn judge_all<I: ProductIndex>(
    index: &I,
    judge: &Judge,
    selected: &[Selected],
) -> Result<Vec<JudgedCve>, I::Error> {
    // Handing a single batch to another thread would only add a wait.
    let pool = if selected.len() > BATCH_SIZE {
        POOL.as_ref()
    } else {
        None
    };
    let mut judged = Vec::with_capacity(selected.len());
    for round in selected.chunks(ROUND_SIZE) {
        match pool {
            Some(pool) => judged.extend(judge_on_pool(pool, index, judge, round)?),
            None => judged.extend(judge_batch::<I>(judge, fetch(index, round)?)?),
        }
    }
    Ok(judged)
}

/// Starts a task for each batch as soon as it is fetched, and waits for all of them.
fn judge_on_pool<I: ProductIndex>(
    pool: &ThreadPool,
    index: &I,
    judge: &Judge,
    round: &[Selected],
) -> Result<Vec<JudgedCve>, I::Error> {
    let batches = round.chunks(BATCH_SIZE);
    let mut results: Vec<_> = batches.clone().map(|_| Ok(Vec::new())).collect();
    pool.in_place_scope(|scope| -> Result<(), I::Error> {
        for (batch, result) in batches.zip(&mut results) {
            let fetched = fetch(index, batch)?;
            scope.spawn(move |_| *result = judge_batch::<I>(judge, fetched));
        }
        Ok(())
    })?;
    let mut judged = Vec::with_capacity(round.len());
    for result in results {
        judged.extend(result?);
    }
    Ok(judged)
}

fn fetch<I: ProductIndex>(index: &I, batch: &[Selected]) -> Result<Vec<Fetched>, I::Error> {
    let mut fetched = Vec::with_capacity(batch.len());
    for selected in batch {
        fetched.push(Fetched {
            cve: index.packed_cve(selected.number)?,
            ground: selected.ground,
        });
    }
    Ok(fetched)
}

fn judge_batch<I: ProductIndex>(
    judge: &Judge,
    batch: Vec<Fetched>,
) -> Result<Vec<JudgedCve>, I::Error> {
    let mut judged = Vec::with_capacity(batch.len());
    for Fetched { cve, ground } in batch {
        let json = I::unpack(&cve.bytes)?;
        judged.extend(judge.judge(cve.id, &json, ground));
    }
    Ok(judged)
}
