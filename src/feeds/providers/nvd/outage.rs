//! Keeps a table fresh from the feeds alone, while NVD's API does not answer.

use nvd_mcp_arguments::{DAY_MS, Moment};

use super::bulk::{self, FeedDates};
use crate::{
    feeds::sync::Syncer,
    mirror::{LoadError, Table},
};

/// NVD remakes each year's feed within a day of a change to it.
const REMAKE_INTERVAL_MS: i64 = DAY_MS;

/// Brings a whole table as far forward as the feeds reach. `dates` are those of its feeds, if this
/// sync has just loaded them all. Fails unless the table is fresh afterwards.
pub fn catch_up_from_feeds(
    syncer: &mut Syncer,
    table: Table,
    dates: Option<FeedDates>,
) -> Result<(), LoadError> {
    if table == Table::Cves {
        catch_up_cves(syncer, dates)?;
    } else if dates.is_none() && bulk::sync_feeds(syncer, table)?.is_none() {
        return Err(LoadError::Refused("its feed was not loaded".into()));
    }
    let as_of = as_of(syncer, table);
    if syncer.config.is_old(as_of) {
        let reason = format!("they have nothing after {as_of}. Sync again later");
        return Err(LoadError::Refused(reason));
    }
    Ok(())
}

/// Loads the `modified` feed, and the years that have changed if that does not close the gap.
fn catch_up_cves(syncer: &mut Syncer, dates: Option<FeedDates>) -> Result<(), LoadError> {
    let of_modified_feed = bulk::sync_modified_feed(syncer);
    match of_modified_feed {
        Ok(()) if extend(syncer, as_of(syncer, Table::Cves))? => return Ok(()),
        Ok(()) | Err(LoadError::Refused(_)) => {}
        Err(error) => return Err(error),
    }
    let dates = match dates {
        None => bulk::sync_feeds(syncer, Table::Cves)?,
        dates => dates,
    };
    of_modified_feed?;
    let mut whole_until = as_of(syncer, Table::Cves);
    if let Some(dates) = dates {
        whole_until = whole_until.max(whole_by_year_feeds(syncer, &dates)?);
    }
    extend(syncer, whole_until)?;
    Ok(())
}

/// Returns the time up to which the years' feeds have every change.
///
/// A year's feed that is older than the newest is either unchanged or late. It is late if the mirror
/// knows, as from the `modified` feed, of a change that NVD should have put into it by now.
fn whole_by_year_feeds(syncer: &Syncer, dates: &FeedDates) -> Result<Moment, LoadError> {
    let newest = dates.values().copied().max().unwrap_or_default();
    let overdue_before = newest.plus(-REMAKE_INTERVAL_MS);
    let mut whole_until = newest;
    for (&feed, &made_at) in dates {
        if made_at < overdue_before
            && syncer
                .writer
                .has_change_between(feed, made_at, overdue_before)?
        {
            whole_until = whole_until.min(made_at);
        }
    }
    Ok(whole_until)
}

/// Moves the CVEs' date to that of the `modified` feed, if that reaches back to `whole_until`.
fn extend(syncer: &mut Syncer, whole_until: Moment) -> Result<bool, LoadError> {
    let mut is_extended = false;
    syncer
        .writer
        .update_state(|state| is_extended = state.extend_by_modified_feed(whole_until))?;
    Ok(is_extended)
}

fn as_of(syncer: &Syncer, table: Table) -> Moment {
    syncer.writer.state.table_summary(table).as_of()
}
