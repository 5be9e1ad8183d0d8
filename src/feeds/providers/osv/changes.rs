//! Updates an ecosystem from the start of its list of changes and from single advisories.
//!
//! Whatever is amiss on this way leads to the whole archive, so a fault costs bytes and never
//! advisories.

use std::{
    collections::HashSet,
    io,
    sync::atomic::{AtomicUsize, Ordering},
};

use nvd_mcp_arguments::{DAY_MS, Moment, quoted};
use rayon::{
    ThreadPoolBuilder,
    iter::{IntoParallelRefIterator, ParallelIterator},
};

use super::{
    EMPTIED_FOLDER,
    change_list::{self, Change},
    configured_url, say,
};
use crate::{
    feeds::sync::{DownloadError, Patience, Syncer},
    mirror::{Archive, Load, LoadError, MAX_RECORD_BYTES, Origin},
    model::{Advisory, Ecosystem},
    text::encoding::decoded,
};

/// An advisory can enter the list with its database's time, which may be days ago. So the list is
/// compared with the mirror this far beyond the last update.
const OVERLAP_MS: i64 = 7 * DAY_MS;
/// The comparison ends sooner once this many lines in a row, and a twentieth of the list, agree.
const MIN_AGREEING_LINES: usize = 200;
/// Up to this many advisories, or a fiftieth of the ecosystem, come sooner singly than the archive.
const FEW_CHANGES: usize = 300;
const FIRST_LIST_BYTES: usize = 16 << 10;
const LIST_GROWTH_FACTOR: usize = 4;
const MAX_LIST_BYTES: usize = 16 << 20;
/// The changed advisories are held in memory until all have come.
const MAX_FETCHED_BYTES: usize = 128 << 20;
const PARALLEL_REQUESTS: usize = 8;
/// The archive is still there if these fail, so they are not tried for long.
const RETRIES: u64 = 2;

/// How an update from the list ended.
pub enum Update {
    Done,
    NeedsArchive,
}

/// The start of a list of changes.
struct ListStart {
    changes: Vec<Change>,
    is_whole: bool,
}

/// Brings the `mirrored` advisories up to date, all or none. The ids that the list was seen to have
/// are put into `listed_ids`. It fails only if the disk does, or if the sync is stopped.
pub fn follow_list(
    syncer: &mut Syncer,
    ecosystem: Ecosystem,
    mirrored: &Archive,
    listed_ids: &mut Vec<String>,
) -> Result<Update, LoadError> {
    let Some(watermark) = mirrored.watermark else {
        return Ok(Update::NeedsArchive);
    };
    match update(syncer, ecosystem, mirrored, watermark, listed_ids) {
        Ok(()) => Ok(Update::Done),
        Err(DownloadError::Other(error @ (LoadError::Store(_) | LoadError::Interrupted))) => {
            Err(error)
        }
        Err(DownloadError::NotFound { url }) if url.ends_with(change_list::FILE_NAME) => {
            // A private copy of OSV often has only the archives, which is nothing to report.
            Ok(Update::NeedsArchive)
        }
        Err(reason) => {
            let reason = reason.to_string();
            let cause = reason.split(". ").next().unwrap_or_default();
            say(
                syncer,
                ecosystem,
                format!("the whole archive is needed: {cause}"),
            );
            Ok(Update::NeedsArchive)
        }
    }
}

fn update(
    syncer: &mut Syncer,
    ecosystem: Ecosystem,
    mirrored: &Archive,
    watermark: Moment,
    listed_ids: &mut Vec<String>,
) -> Result<(), DownloadError> {
    let started_at = Moment::now();
    let mut wanted = Vec::new();
    let list = read_list(syncer, ecosystem.name(), |list| {
        *listed_ids = list.iter().map(|change| change.id.clone()).collect();
        let comparison = Comparison::of(syncer, ecosystem, list)?;
        let is_enough = comparison.is_enough(list, mirrored, watermark)?;
        wanted = comparison.differing;
        Ok(is_enough)
    })?;
    let fetched = fetch_all(syncer, ecosystem, &wanted)?;
    let emptied = read_emptied(syncer, mirrored.as_of.plus(-DAY_MS))?;
    let newest = list.changes[0].modified.min(started_at);

    let changes = syncer.writer.load_from(
        Origin::Osv,
        |intake| fetched.iter().try_for_each(|json| intake.advisory(json)),
        |load, ()| {
            let listed: HashSet<&String> = listed_ids.iter().collect();
            for change in emptied.iter().filter(|change| !listed.contains(&change.id)) {
                load.retire_advisory(&change.id, ecosystem, Some(change.modified))?;
            }
            if newest < watermark && load.changes.removed == 0 {
                return Err(LoadError::Refused(
                    "its list is older than the mirror".into(),
                ));
            }
            if list.is_whole {
                let absent = load.absent_advisories(ecosystem)?.downloaded;
                if absent.iter().any(|id| !listed.contains(id)) {
                    return Err(LoadError::Refused("advisories have left its list".into()));
                }
            }
            record_update(load, ecosystem, started_at, newest);
            Ok(())
        },
    )?;
    if changes.has_altered_records() {
        say(syncer, ecosystem, changes);
    } else {
        say(syncer, ecosystem, "unchanged");
    }
    Ok(())
}

fn record_update(load: &mut Load, ecosystem: Ecosystem, as_of: Moment, watermark: Moment) {
    let changes = load.changes;
    if let Some(archive) = load.state.archives.get_mut(ecosystem.name()) {
        archive.as_of = as_of;
        archive.watermark = Some(watermark);
        archive.records = (archive.records + changes.added).saturating_sub(changes.removed);
        if changes.has_altered_records() {
            // The mirror is no longer the archive that had this ETag.
            archive.etag = None;
        }
    }
}

/// How the start of a list differs from the mirror.
struct Comparison {
    /// The changes that the mirror lacks.
    differing: Vec<Change>,
    /// How many lines follow the last of those.
    agreeing_at_end: usize,
}

impl Comparison {
    fn of(syncer: &Syncer, ecosystem: Ecosystem, list: &[Change]) -> Result<Self, LoadError> {
        let mut differing = Vec::new();
        let mut agreeing_at_end = 0;
        for change in list {
            let writer = &syncer.writer;
            if writer.has_downloaded_advisory(&change.id, ecosystem, change.modified)? {
                agreeing_at_end += 1;
            } else {
                differing.push(change.clone());
                agreeing_at_end = 0;
            }
        }
        Ok(Self {
            differing,
            agreeing_at_end,
        })
    }

    /// Whether the rest of the list can be taken to agree with the mirror. Fails if so much differs
    /// that the archive is cheaper.
    fn is_enough(
        &self,
        list: &[Change],
        mirrored: &Archive,
        watermark: Moment,
    ) -> Result<bool, DownloadError> {
        let records = mirrored.records as usize;
        let max_changes = FEW_CHANGES.max(records / 50);
        if self.differing.len() > max_changes {
            let reason = format!("more than {max_changes} advisories have changed");
            return Err(DownloadError::refused(reason));
        }
        let reached = list.last().map_or(Moment::MAX, |change| change.modified);
        let has_long_agreed = self.agreeing_at_end >= MIN_AGREEING_LINES.max(records / 20);
        Ok(reached < watermark.plus(-OVERLAP_MS) || (reached <= watermark && has_long_agreed))
    }
}

/// Reads ever more of a folder's list, until `is_enough` says so or the list ends. Each request starts
/// at the top, so that lines of two editions are never joined.
fn read_list(
    syncer: &Syncer,
    folder: &str,
    mut is_enough: impl FnMut(&[Change]) -> Result<bool, DownloadError>,
) -> Result<ListStart, DownloadError> {
    let url = configured_url(syncer.config, folder, change_list::FILE_NAME);
    let patience = Patience::of(syncer.config).with_retries_up_to(RETRIES);
    let mut max_bytes = FIRST_LIST_BYTES;
    while max_bytes <= MAX_LIST_BYTES {
        let start = syncer.downloader.fetch_start(&url, max_bytes, patience)?;
        let is_whole = start.is_whole;
        let Some(changes) = change_list::parse(&start.bytes, is_whole) else {
            let reason = format!("{url} is not a list of changes with the newest first");
            return Err(DownloadError::refused(reason));
        };
        if is_enough(&changes)? || is_whole {
            return Ok(ListStart { changes, is_whole });
        }
        max_bytes *= LIST_GROWTH_FACTOR;
    }
    Err(DownloadError::refused(format!(
        "{url} has too many changes"
    )))
}

/// Lists the advisories that have lost all their packages, back to `since` at least. If that list
/// cannot be had, the result is empty: such an advisory then stays a finding until a reconciliation.
fn read_emptied(syncer: &Syncer, since: Moment) -> Result<Vec<Change>, LoadError> {
    let has_reached = |list: &[Change]| Ok(list.last().is_some_and(|last| last.modified < since));
    match read_list(syncer, EMPTIED_FOLDER, has_reached) {
        Ok(list) => Ok(list.changes),
        Err(DownloadError::Other(LoadError::Interrupted)) => Err(LoadError::Interrupted),
        Err(_) => Ok(Vec::new()),
    }
}

/// Retires every advisory of the ecosystem that has lost its packages at any time. This is how an
/// imported one ends, as well as one that release 0.1 downloaded.
pub fn retire_all_emptied(syncer: &mut Syncer, ecosystem: Ecosystem) -> Result<(), LoadError> {
    let mut emptied = Vec::new();
    for change in read_emptied(syncer, Moment::MIN)? {
        // What the archive has just brought is in force, whatever this list says.
        let writer = &syncer.writer;
        if !writer.has_downloaded_advisory(&change.id, ecosystem, change.modified)? {
            emptied.push(change);
        }
    }
    let retire = |load: &mut Load, ()| {
        for change in &emptied {
            load.retire_advisory(&change.id, ecosystem, Some(change.modified))?;
        }
        Ok(())
    };
    syncer.writer.load_from(Origin::Osv, |_| Ok(()), retire)?;
    Ok(())
}

/// Fetches the advisories of these changes, several at a time, and stops at the first failure.
fn fetch_all(
    syncer: &Syncer,
    ecosystem: Ecosystem,
    changes: &[Change],
) -> Result<Vec<String>, DownloadError> {
    let pool = ThreadPoolBuilder::new()
        .num_threads(changes.len().clamp(1, PARALLEL_REQUESTS))
        .build()
        .map_err(io::Error::other)?;
    let config = syncer.config;
    let downloader = &syncer.downloader;
    let patience = Patience::of(config).with_retries_up_to(RETRIES);
    let fetched_bytes = AtomicUsize::new(0);
    let fetch = |change: &Change| {
        let url = configured_url(config, ecosystem.name(), &format!("{}.json", change.id));
        let file = downloader.fetch_start(&url, MAX_RECORD_BYTES / 2, patience)?;
        let json = checked(change, &file.bytes).ok_or_else(|| {
            let id = quoted(&change.id);
            DownloadError::refused(format!("the file of {id} is not what the list says"))
        })?;
        if fetched_bytes.fetch_add(json.len(), Ordering::Relaxed) > MAX_FETCHED_BYTES {
            return Err(DownloadError::refused("the changes are too large".into()));
        }
        Ok(json)
    };
    pool.install(|| changes.par_iter().map(fetch).collect())
}

/// Returns the advisory in `bytes` if it is sound, and is that of `change` or a later copy. A cache
/// on the way may still have an earlier one. It is abridged at once, as one record of Ubuntu's kernel
/// has megabytes.
fn checked(change: &Change, bytes: &[u8]) -> Option<String> {
    let json = String::from_utf8(decoded(bytes).into_owned()).ok()?;
    let mut advisory: Advisory = serde_json::from_str(&json).ok()?;
    let modified = advisory.modified().unwrap_or(Moment::MIN);
    let is_listed_copy = *advisory.id == change.id && modified >= change.modified;
    let abridged = advisory.abridged();
    is_listed_copy.then(|| abridged.unwrap_or(json))
}
