//! Loads the bulk feeds of a table, leaving out those whose checksum has not changed.

use std::{
    fs::{self, File},
    io::Seek,
    path::PathBuf,
};

use indicatif::ProgressBar;
use nvd_mcp_arguments::{DAY_MS, Moment};

use super::{
    Sync,
    download::{Target, Trouble},
};
use crate::{
    feeds::import::{Meta, Unpacker, shortfall},
    mirror::{Changes, Feed, Origin, Problem, Table},
};

/// NVD remakes a feed only when it has changed, so an older date means "late" or "unchanged". Feeds
/// have been two weeks late; one that is this much older than the newest is taken as unchanged.
const MAX_LAG_MS: i64 = 30 * DAY_MS;
const PACKING_OVERHEAD_BYTES: u64 = 1 << 20;
const MAX_FEED_BYTES: u64 = 16 << 30;

pub(super) fn url(config: &crate::host::config::Config, feed: Feed, ending: &str) -> String {
    let folder = match feed {
        Feed::Year(_) | Feed::Modified => "cve",
        Feed::Cpes => "cpe",
        Feed::Matches => "cpematch",
    };
    format!("{}/{folder}/2.0/{feed}.{ending}", config.feeds_url.as_str())
}

impl Sync<'_> {
    pub(super) fn feeds(&mut self, table: Table) -> Result<(), Problem> {
        let (started_at, earlier_problems, mut metas) =
            (Moment::now(), self.problems.len(), Vec::new());
        for feed in Feed::all(table, started_at) {
            match self.meta(feed) {
                Ok(meta) => metas.push((feed, meta)),
                Err(Trouble::NotFound(_)) if feed.may_not_exist_yet(started_at) => {}
                // If the very first is missing, the URL is wrong.
                Err(trouble) if metas.is_empty() => return Err(trouble.into_problem()),
                Err(trouble) => self.set_back(feed, trouble)?,
            }
        }
        let newest = metas
            .iter()
            .map(|(_, meta)| meta.made_at)
            .max()
            .unwrap_or_default();
        if self.options.is_full {
            // Any that are still without a valid id are noted again as they come.
            self.writer
                .amend(|state| drop(state.left_out.remove(&table)))?;
        }
        let mut unchanged = 0;
        for (feed, meta) in metas {
            // The last two years change every day.
            let may_be_quiet = matches!(feed, Feed::Year(year) if year + 1 < started_at.year());
            let floor = if may_be_quiet {
                newest.min(started_at).plus(-MAX_LAG_MS)
            } else {
                Moment::MIN
            };
            let held = self
                .writer
                .state
                .mark(feed)
                .and_then(|mark| mark.sha256.as_ref());
            if held == Some(&meta.sha256) && !self.options.is_full {
                unchanged += 1;
                self.writer.amend(|state| {
                    state.loaded(feed, meta.made_at.max(floor), Some(meta.sha256))
                })?;
                continue;
            }
            // NVD's file and its checksum are at times out of step, so both are fetched once more.
            let outcome = match self.feed(feed, &meta, floor) {
                Err(Trouble::Other(Problem::Input(_))) => self
                    .meta(feed)
                    .and_then(|meta| self.feed(feed, &meta, floor)),
                outcome => outcome,
            };
            match outcome {
                Ok(changes) => self.progress.say(&format!("{feed}: {changes}")),
                Err(trouble) => self.set_back(feed, trouble)?,
            }
        }
        if unchanged > 0 {
            self.progress.say(&format!(
                "Feeds of {} that have not changed: {unchanged}",
                table.noun()
            ));
        }
        if self.problems.len() == earlier_problems {
            self.writer.amend(|state| {
                state
                    .whole_mut(table)
                    .into_iter()
                    .for_each(|whole| whole.reconciled_at = started_at)
            })?;
        }
        Ok(())
    }

    /// The other feeds are still tried, unless the server is down.
    fn set_back(&mut self, feed: Feed, trouble: Trouble) -> Result<(), Problem> {
        match trouble {
            Trouble::Passing(_) => Err(trouble.into_problem()),
            _ => self.note(&feed.to_string(), Err(trouble.into_problem())),
        }
    }

    fn meta(&mut self, feed: Feed) -> Result<Meta, Trouble> {
        let (url, mut file) = (url(self.config, feed, "meta"), self.scratch()?);
        let target = Target {
            file: &mut file,
            max_bytes: Meta::MAX_BYTES,
            resumes: false,
            etag: None,
        };
        self.downloader
            .fetch(&url, target, &ProgressBar::hidden())?;
        file.rewind()?;
        Ok(Meta::read(file).ok_or_else(|| {
            Problem::Input(format!(
                "{url} has no date and checksum. Check NVD_FEEDS_URL and any proxy"
            ))
        })?)
    }

    fn feed(&mut self, feed: Feed, meta: &Meta, floor: Moment) -> Result<Changes, Trouble> {
        let [gzip, zip] = if feed.table() == Table::Cves {
            ["json.gz", "json.zip"]
        } else {
            ["tar.gz", "zip"]
        };
        let bar = self.progress.bar(&format!("{feed}: downloading"));
        let (path, mut file) = match self.download(feed, meta, gzip, &bar) {
            Err(Trouble::NotFound(_)) => self.download(feed, meta, zip, &bar)?,
            outcome => outcome?,
        };
        file.rewind()?;
        bar.reset();
        bar.set_length(file.metadata()?.len());
        bar.set_message(format!("{feed}: loading"));
        let loaded = self.writer.load_from(
            Origin::Feeds(feed.table()),
            |intake| Unpacker::new(intake, true).read("", bar.wrap_read(file)),
            |load, contents| {
                let problem = match contents.sha256.as_ref() == Some(&meta.sha256) {
                    true => shortfall(
                        feed,
                        &Vec::from_iter(&contents.documents),
                        meta.made_at,
                        load,
                    )?,
                    false => Some("its checksum is not the published one".into()),
                };
                if let Some(problem) = problem {
                    return Err(Problem::Input(format!("{problem}. Sync again later")));
                }
                load.state
                    .loaded(feed, meta.made_at.max(floor), contents.sha256);
                Ok(())
            },
        );
        if matches!(loaded, Ok(_) | Err(Problem::Input(_))) {
            fs::remove_file(path)?;
        }
        Ok(loaded?)
    }

    /// The name has the checksum, so that only pieces of one edition are ever joined.
    fn download(
        &mut self,
        feed: Feed,
        meta: &Meta,
        ending: &str,
        bar: &ProgressBar,
    ) -> Result<(PathBuf, File), Trouble> {
        let (folder, stem) = (self.downloads()?, format!("{feed}.{ending}."));
        let path = folder.join(format!("{stem}{}.part", &meta.sha256[..16]));
        for entry in fs::read_dir(&folder)?.flatten() {
            let is_outdated =
                entry.file_name().to_string_lossy().starts_with(&stem) && entry.path() != path;
            if is_outdated || entry.path() == path && !entry.file_type()?.is_file() {
                fs::remove_file(entry.path())?;
            }
        }
        let mut file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path)?;
        let max_bytes = meta.size.map_or(MAX_FEED_BYTES, |size| {
            size.min(MAX_FEED_BYTES) + PACKING_OVERHEAD_BYTES
        });
        let (url, target) = (
            url(self.config, feed, ending),
            Target {
                file: &mut file,
                max_bytes,
                resumes: true,
                etag: None,
            },
        );
        match self.downloader.fetch(&url, target, bar) {
            Ok(_) => Ok((path, file)),
            Err(trouble) => {
                if file.metadata()?.len() == 0 {
                    drop(file);
                    fs::remove_file(path)?;
                }
                Err(trouble)
            }
        }
    }

    fn downloads(&self) -> std::io::Result<PathBuf> {
        let folder = self
            .writer
            .path()
            .ok_or(std::io::ErrorKind::NotFound)?
            .with_file_name("downloads");
        fs::create_dir_all(&folder).map(|()| folder)
    }

    pub(super) fn scratch(&self) -> std::io::Result<File> {
        tempfile::tempfile_in(self.downloads()?)
    }
}
