//! Downloads and loads the bulk feeds of a table, except those whose checksum has not changed.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Seek},
    path::PathBuf,
};

use indicatif::ProgressBar;
use nvd_mcp_arguments::{DAY_MS, Moment};

use super::{
    Meta, PROVIDER,
    completeness::{NotWholeFeed, shortfall},
};
use crate::{
    feeds::{
        import::Unpacker,
        sync::{DownloadError, Patience, Resumption, Syncer, Target},
    },
    host::locks::open_or_create,
    mirror::{Changes, Feed, LoadError, Origin, Table},
};

/// NVD remakes a feed only when it has changed, so an older date means "late" or "unchanged". Feeds
/// have been two weeks late; one that is this much older than the newest is taken as unchanged.
const MAX_LAG_MS: i64 = 30 * DAY_MS;
const PACKING_OVERHEAD_BYTES: u64 = 1 << 20;
const MAX_FEED_BYTES: u64 = 16 << 30;
/// One feed can be broken by itself. When this many in a row do not come, the server is down.
const UNREACHABLE_FEEDS_IN_AN_OUTAGE: usize = 3;

/// When NVD made each of a table's feeds.
pub type FeedDates = BTreeMap<Feed, Moment>;

/// NVD publishes each feed in both forms.
#[derive(Clone, Copy)]
enum Packing {
    Gzip,
    Zip,
}

impl Packing {
    fn ending(self, feed: Feed) -> &'static str {
        match (self, feed.table()) {
            (Self::Gzip, Table::Cves) => "json.gz",
            (Self::Gzip, _) => "tar.gz",
            (Self::Zip, Table::Cves) => "json.zip",
            (Self::Zip, _) => "zip",
        }
    }

    fn other(self) -> Self {
        match self {
            Self::Gzip => Self::Zip,
            Self::Zip => Self::Gzip,
        }
    }
}

/// Returns the URL of the feed's file with this ending, such as `json.gz` or `meta`.
pub fn feed_url(base_url: &str, feed: Feed, ending: &str) -> String {
    let folder = match feed {
        Feed::Year(_) | Feed::Modified => "cve",
        Feed::Cpes => "cpe",
        Feed::Matches => "cpematch",
    };
    format!("{base_url}/{folder}/2.0/{feed}.{ending}")
}

fn configured_url(syncer: &Syncer, feed: Feed, ending: &str) -> String {
    feed_url(
        syncer.config.url(PROVIDER.url_setting).as_str(),
        feed,
        ending,
    )
}

/// Brings every feed of a table into the mirror. If none fails, the table counts as reconciled, and
/// the result has the date of each feed.
pub fn sync_feeds(syncer: &mut Syncer, table: Table) -> Result<Option<FeedDates>, LoadError> {
    let started_at = Moment::now();
    let earlier_failures = syncer.failure_count();
    let metas = fetch_metas(syncer, table, started_at)?;
    let dates: FeedDates = metas
        .iter()
        .map(|(feed, meta)| (*feed, meta.made_at))
        .collect();
    let newest = dates.values().copied().max().unwrap_or_default();
    if syncer.options.is_full {
        // Records that are still without a valid id are noted again as they come.
        syncer.writer.update_state(|state| {
            state.left_out.remove(&table);
        })?;
    }
    let mut unchanged = 0;
    let mut failures = FeedFailures::default();
    for (feed, meta) in metas {
        let min_as_of = min_as_of(feed, newest, started_at);
        match sync_feed(syncer, feed, meta, min_as_of) {
            Ok(None) => unchanged += 1,
            Ok(Some(changes)) => {
                failures.note_success();
                syncer.progress.say(&format!("{feed}: {changes}"));
            }
            Err(error) => failures.record(syncer, feed, error)?,
        }
    }
    if unchanged > 0 {
        let noun = table.noun();
        syncer.progress.say(&format!(
            "Feeds of {noun} that have not changed: {unchanged}"
        ));
    }
    if syncer.failure_count() > earlier_failures {
        return Ok(None);
    }
    syncer.writer.update_state(|state| {
        if let Some(whole) = state.whole_mut(table) {
            whole.reconciled_at = started_at;
        }
    })?;
    Ok(Some(dates))
}

/// Brings the feed of the last eight days' changes into the mirror.
pub fn sync_modified_feed(syncer: &mut Syncer) -> Result<(), LoadError> {
    let feed = Feed::Modified;
    let outcome =
        fetch_meta(syncer, feed).and_then(|meta| sync_feed(syncer, feed, meta, Moment::MIN));
    match outcome.map_err(DownloadError::into_problem)? {
        Some(changes) => syncer.progress.say(&format!("{feed}: {changes}")),
        None => syncer.progress.say(&format!("{feed}: unchanged")),
    }
    Ok(())
}

/// Loads the edition of a feed that `meta` describes. Returns `None` if the mirror already has it.
fn sync_feed(
    syncer: &mut Syncer,
    feed: Feed,
    meta: Meta,
    min_as_of: Moment,
) -> Result<Option<Changes>, DownloadError> {
    let mark = syncer.writer.state.loaded_feed(feed);
    let loaded_sha256 = mark.and_then(|mark| mark.sha256.as_ref());
    if loaded_sha256 == Some(&meta.sha256) && !syncer.options.is_full {
        let as_of = meta.made_at.max(min_as_of);
        syncer
            .writer
            .update_state(|state| state.record_loaded_feed(feed, as_of, Some(meta.sha256)))?;
        return Ok(None);
    }
    match load_feed(syncer, feed, &meta, Packing::Gzip, min_as_of) {
        // NVD's files and their checksum are at times out of step, and one form can be stale or
        // damaged while the other is sound. So the checksum is fetched again, with the zip.
        Err(DownloadError::Other(LoadError::Refused(_))) => {
            let meta = fetch_meta(syncer, feed)?;
            load_feed(syncer, feed, &meta, Packing::Zip, min_as_of).map(Some)
        }
        outcome => outcome.map(Some),
    }
}

/// Returns the time up to which a feed counts as current even if its own date is older. `newest` is
/// the latest date among the table's feeds.
fn min_as_of(feed: Feed, newest: Moment, now: Moment) -> Moment {
    match feed {
        Feed::Year(year) if year + 1 < now.year() => newest.min(now).plus(-MAX_LAG_MS),
        // The other feeds, among them those of the last two years, change every day.
        _ => Moment::MIN,
    }
}

/// Tells the failure of one feed from an outage of the server.
#[derive(Default)]
struct FeedFailures {
    unreachable_in_a_row: usize,
}

impl FeedFailures {
    fn note_success(&mut self) {
        self.unreachable_in_a_row = 0;
    }

    /// Records one feed's failure, so that the others are still tried. Fails if the server is down.
    fn record(
        &mut self,
        syncer: &mut Syncer,
        feed: Feed,
        error: DownloadError,
    ) -> Result<(), LoadError> {
        if let DownloadError::Transient(_) = error {
            self.unreachable_in_a_row += 1;
        }
        if self.unreachable_in_a_row == UNREACHABLE_FEEDS_IN_AN_OUTAGE {
            return Err(error.into_problem());
        }
        syncer.record_outcome(&feed.to_string(), Err(error.into_problem()))
    }
}

/// Downloads the `.meta` file of each feed that the table has at `now`.
fn fetch_metas(
    syncer: &mut Syncer,
    table: Table,
    now: Moment,
) -> Result<Vec<(Feed, Meta)>, LoadError> {
    let mut metas = Vec::new();
    let mut failures = FeedFailures::default();
    for feed in Feed::all(table, now) {
        match fetch_meta(syncer, feed) {
            Ok(meta) => {
                failures.note_success();
                metas.push((feed, meta));
            }
            Err(DownloadError::NotFound { .. }) if feed.may_not_exist_yet(now) => {}
            // If the very first is missing, the URL is wrong.
            Err(error) if metas.is_empty() => return Err(error.into_problem()),
            Err(error) => failures.record(syncer, feed, error)?,
        }
    }
    Ok(metas)
}

fn fetch_meta(syncer: &mut Syncer, feed: Feed) -> Result<Meta, DownloadError> {
    let url = configured_url(syncer, feed, "meta");
    let mut file = syncer.temporary_file()?;
    let target = Target {
        file: &mut file,
        max_bytes: Meta::MAX_BYTES,
        resumption: Resumption::Etag,
        etag: None,
    };
    let patience = Patience::with_nvd(syncer.config);
    syncer
        .downloader
        .fetch(&url, target, patience, &ProgressBar::hidden())?;
    file.rewind()?;
    Meta::read(file).ok_or_else(|| {
        DownloadError::refused(format!(
            "{url} has no date and checksum. Check NVD_FEEDS_URL and any proxy"
        ))
    })
}

/// Downloads a feed, and stores it if it is whole and has the checksum in `meta`. If the
/// `preferred` form is missing, the other is taken.
fn load_feed(
    syncer: &mut Syncer,
    feed: Feed,
    meta: &Meta,
    preferred: Packing,
    min_as_of: Moment,
) -> Result<Changes, DownloadError> {
    let bar = syncer.progress.bar(&format!("{feed}: downloading"));
    let (path, mut file) = match download_feed(syncer, feed, meta, preferred, &bar) {
        Err(DownloadError::NotFound { .. }) => {
            download_feed(syncer, feed, meta, preferred.other(), &bar)?
        }
        outcome => outcome?,
    };
    file.rewind()?;
    bar.reset();
    bar.set_message(format!("{feed}: loading"));
    let outcome = syncer.writer.load_from(
        Origin::Feeds(feed.table()),
        |intake| Unpacker::with_checksum(intake).read_file("", file, &bar),
        |load, contents| {
            let refusal = if contents.sha256.as_ref() == Some(&meta.sha256) {
                let documents = Vec::from_iter(&contents.documents);
                shortfall(feed, &documents, meta.made_at, load)?
            } else {
                Some(NotWholeFeed::WrongChecksum)
            };
            if let Some(reason) = refusal {
                return Err(LoadError::Refused(format!("{reason}. Sync again later")));
            }
            load.state
                .record_loaded_feed(feed, meta.made_at.max(min_as_of), contents.sha256);
            Ok(())
        },
    );
    // After an interruption or a failure of the disk, the next sync can still use the download.
    if matches!(outcome, Ok(_) | Err(LoadError::Refused(_))) {
        fs::remove_file(path)?;
    }
    Ok(outcome?)
}

/// Downloads one packed form of a feed, going on from what an earlier sync left of it.
fn download_feed(
    syncer: &mut Syncer,
    feed: Feed,
    meta: &Meta,
    packing: Packing,
    bar: &ProgressBar,
) -> Result<(PathBuf, File), DownloadError> {
    let ending = packing.ending(feed);
    let path = prepare_partial_path(syncer, feed, meta, ending)?;
    let mut file = open_or_create(&path)?;
    let max_bytes = match meta.size {
        Some(size) => size.min(MAX_FEED_BYTES) + PACKING_OVERHEAD_BYTES,
        None => MAX_FEED_BYTES,
    };
    let url = configured_url(syncer, feed, ending);
    let target = Target {
        file: &mut file,
        max_bytes,
        resumption: Resumption::Checksum,
        etag: None,
    };
    let patience = Patience::with_nvd(syncer.config);
    if let Err(error) = syncer.downloader.fetch(&url, target, patience, bar) {
        if file.metadata()?.len() == 0 {
            drop(file);
            fs::remove_file(path)?;
        }
        return Err(error);
    }
    Ok((path, file))
}

/// Returns the path to download a feed to, and removes the downloads of its other editions. The
/// name holds the checksum, so that only pieces of one edition are ever joined.
fn prepare_partial_path(
    syncer: &Syncer,
    feed: Feed,
    meta: &Meta,
    ending: &str,
) -> io::Result<PathBuf> {
    let folder = syncer.download_folder()?;
    let prefix = format!("{feed}.{ending}.");
    let path = folder.join(format!("{prefix}{}.part", &meta.sha256[..16]));
    for entry in fs::read_dir(&folder)?.flatten() {
        let is_unusable = if entry.path() == path {
            !entry.file_type()?.is_file()
        } else {
            entry.file_name().to_string_lossy().starts_with(&prefix)
        };
        if is_unusable {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(path)
}
