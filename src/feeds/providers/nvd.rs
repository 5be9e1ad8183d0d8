//! NVD's tables, which are loaded from its bulk feeds at first, and kept up to date through its
//! API after that.

mod bulk;
mod changes;
mod completeness;
mod export;
mod meta;
mod outage;

use bulk::FeedDates;
use changes::{Update, Volume};
pub use completeness::{feed_named, mark_whole_feeds};
pub use meta::{Meta, MetaFile};
use nvd_mcp_arguments::{DAY_MS, Moment};

use super::{Dataset, FileFormat, Freshness, Provider};
use crate::{
    feeds::sync::Syncer,
    host::config::{Config, Setting},
    mirror::{Feed, LoadError, State, Table, has_passed},
    text::words::counted,
};

pub static PROVIDER: Provider = Provider {
    name: "NVD's feeds",
    url_setting: Setting::NvdFeedsUrl,
    fallback_setting: None,
    probe_url: |base_url| bulk::feed_url(base_url, Feed::Modified, "meta"),
    format: FileFormat::SharedJson,
    sync,
    edition_for_scans: None,
    export: export::write_tables,
    is_bundled_whole: false,
    datasets: |state| Table::ALL.map(|table| dataset(state, table)).into(),
    freshness,
};

/// If the feeds leave the watermark further behind than this, some of them only look unchanged, and
/// the API is asked for all changes since then.
const MAX_UNCONFIRMED_MS: i64 = 7 * DAY_MS;

fn dataset(state: &State, table: Table) -> Dataset {
    let holding = state.table_summary(table);
    let is_complete = holding.whole.is_some();
    let is_partial = !is_complete && holding.records > 0;
    Dataset {
        name: table.name().to_owned(),
        records: holding.records,
        is_complete,
        as_of: (is_complete || is_partial).then(|| holding.stored_time()),
        missing_years: (is_partial && table == Table::Cves).then(|| state.missing_years()),
    }
}

/// Judges only the CVEs, as the other tables are optional.
fn freshness(state: &State, config: &Config) -> Vec<Freshness> {
    let cves = state.table_summary(Table::Cves);
    let records = cves.records;
    vec![match cves.whole {
        Some(whole) => Freshness::Loaded {
            label: counted(records, "CVE"),
            as_of: whole.as_of,
            is_old: config.is_old(whole.as_of),
            is_refreshed_by_scans: false,
        },
        None => Freshness::IncompleteCves { records },
    }]
}

/// Updates the tables that are whole. Only a sync that the user started also loads missing ones.
fn sync(syncer: &mut Syncer) -> Result<(), LoadError> {
    for table in [Table::Cves, Table::Cpes, Table::Matches] {
        let state = &syncer.writer.state;
        let is_wanted = table != Table::Matches || state.wants_matches;
        let is_requested = is_wanted && !syncer.is_background();
        if is_requested || state.table_summary(table).whole.is_some() {
            let outcome = sync_table(syncer, table);
            syncer.record_outcome(table.noun(), outcome)?;
        }
    }
    Ok(())
}

/// Updates a table from the API's list of changes. It turns to the feeds when they are due, or when
/// the API cannot bridge the gap or does not answer.
fn sync_table(syncer: &mut Syncer, table: Table) -> Result<(), LoadError> {
    // Replacing a table takes a large download, which one run with a mistaken setting must not
    // start.
    if !syncer.options.is_full
        && let Some(notice) = syncer.writer.state.notice_if_from_elsewhere(table)
    {
        return Err(LoadError::Refused(notice));
    }
    let noun = table.noun();
    let mut has_read_feeds = syncer.options.is_full || are_feeds_due(syncer, table);
    let mut feed_dates = None;
    if has_read_feeds {
        feed_dates = sync_feeds(syncer, table)?;
    }
    if syncer.writer.state.is_from_elsewhere(table) {
        // No feed came from the new address. That has been reported, and the records from the old
        // address stay.
        return Ok(());
    }
    while let Some(whole) = syncer.writer.state.table_summary(table).whole {
        // If the feeds leave the mirror old, only the API can help, however much it has to send.
        let is_old = syncer.config.is_old(whole.as_of);
        let is_unconfirmed = whole.as_of.since(whole.watermark) > MAX_UNCONFIRMED_MS;
        let is_last_resort = has_read_feeds && (is_old || is_unconfirmed);
        let volume = if is_last_resort {
            Volume::Unlimited
        } else {
            Volume::CheaperThanFeeds
        };
        let update = match changes::sync_changes(syncer, table, volume) {
            Err(LoadError::Refused(reason)) => {
                return do_without_api(syncer, table, feed_dates, &reason);
            }
            outcome => outcome?,
        };
        let reason = match update {
            Update::Done => break,
            Update::TooManyChanges(count) => {
                format!("NVD has changed {count} {noun} since the last update")
            }
            Update::TooLongAgo => format!(
                "the {noun} are as of {}, longer ago than NVD's API looks back",
                whole.as_of
            ),
        };
        if is_last_resort {
            return Err(LoadError::Refused(format!(
                "{reason}, and its feeds are no newer. Sync again later"
            )));
        }
        if has_read_feeds {
            let message = format!("As {reason}, the mirror stays as of its feeds for now.");
            syncer.progress.say(&message);
            break;
        }
        syncer
            .progress
            .say(&format!("Turning to the feeds, as {reason}."));
        feed_dates = sync_feeds(syncer, table)?;
        has_read_feeds = true;
    }
    Ok(())
}

/// Loads a table's feeds, and records any failure. Returns their dates if none failed.
fn sync_feeds(syncer: &mut Syncer, table: Table) -> Result<Option<FeedDates>, LoadError> {
    bulk::sync_feeds(syncer, table).or_else(|error| {
        syncer.record_outcome(table.noun(), Err(error))?;
        Ok(None)
    })
}

/// Turns to the feeds after the API has failed for `reason`. That is no failure of the sync if they
/// leave the table fresh.
fn do_without_api(
    syncer: &mut Syncer,
    table: Table,
    feed_dates: Option<FeedDates>,
    reason: &str,
) -> Result<(), LoadError> {
    let noun = table.noun();
    let reason = reason.trim_end_matches('.');
    let notice = format!("Turning to the feeds for {noun}, as the API failed: {reason}.");
    syncer.progress.fail(&notice);
    match outage::catch_up_from_feeds(syncer, table, feed_dates) {
        Err(LoadError::Refused(of_feeds)) => Err(LoadError::Refused(format!(
            "{reason}. The feeds did not make up for it: {of_feeds}"
        ))),
        outcome => outcome,
    }
}

/// Whether a table is not yet whole, or has not been compared with its feeds for too long.
fn are_feeds_due(syncer: &Syncer, table: Table) -> bool {
    let Some(whole) = syncer.writer.state.table_summary(table).whole else {
        return true;
    };
    let interval = syncer.config.seconds(Setting::MirrorReconcileSeconds);
    has_passed(interval, whole.reconciled_at, Moment::now())
}
