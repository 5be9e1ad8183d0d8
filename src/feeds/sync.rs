//! Brings the mirror up to date: from the feeds at first, and from windows of changes after that.
//!
//! It runs on a blocking thread, and lends its requests to the runtime. One source's failure does not
//! stop the others.

mod archives;
mod background;
mod download;
mod feeds;
mod supply;
mod window;

use std::{io::Seek, sync::Arc};

pub use background::keep_fresh;
use download::{Downloader, Target, Trouble};
use nvd_mcp_arguments::Moment;
pub use supply::{needs_download, supply};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use window::Walked;

use crate::{
    feeds::import::Unpacker,
    host::{
        config::{BaseUrl, Config, Setting},
        progress::Progress,
    },
    mirror::{Edition, Feed, LastSync, Origin, Problem, State, Table, Writer},
    model::Ecosystem,
    upstream::{Upstream, limiter::Priority},
};

const MAX_ENRICHMENT_BYTES: u64 = 256 << 20;

pub struct Options {
    pub priority: Priority,
    pub adds_matches: bool,
    /// Loads every feed again, whatever its checksum.
    pub is_full: bool,
    /// Whose OSV archives to have, besides those that are held.
    pub ecosystems: Vec<Ecosystem>,
}

/// Lets a blocking thread wait for the runtime's work.
#[derive(Clone)]
pub struct Bridge {
    runtime: Handle,
    stop: CancellationToken,
}

impl Bridge {
    /// `stop` must be cancelled before the runtime ends.
    pub fn new(stop: CancellationToken) -> Self {
        Self {
            runtime: Handle::current(),
            stop,
        }
    }

    fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T, Problem> {
        self.runtime
            .block_on(self.stop.run_until_cancelled(work))
            .ok_or(Problem::Stopped)
    }
}

pub struct Sync<'a> {
    writer: &'a mut Writer,
    config: &'a Config,
    upstream: &'a Upstream,
    bridge: &'a Bridge,
    downloader: Downloader<'a>,
    options: Options,
    progress: Progress,
    problems: Vec<String>,
}

/// One file of each source, with its name and the setting that places it.
pub fn samples(config: &Config) -> [(&'static str, Setting, String); 4] {
    [
        (
            "NVD's feeds",
            Setting::NvdFeedsUrl,
            feeds::url(config, Feed::Modified, "meta"),
        ),
        ("KEV", Setting::KevUrl, config.kev_url.as_str().to_owned()),
        (
            "EPSS",
            Setting::EpssUrl,
            config.epss_url.as_str().to_owned(),
        ),
        (
            "OSV",
            Setting::OsvBaseUrl,
            archives::url(config, Ecosystem::Crates),
        ),
    ]
}

/// Whether the file can be had. This blocks.
pub fn probe(config: &Config, bridge: &Bridge, url: &str) -> Result<(), String> {
    Downloader::new(config, bridge).probe(url)
}

/// Gives what failed, as sentences.
pub fn run(
    writer: &mut Writer,
    upstream: &Arc<Upstream>,
    bridge: &Bridge,
    options: Options,
) -> Result<Vec<String>, Problem> {
    let mut last = LastSync {
        started_at: Moment::now(),
        finished: false,
        problems: Vec::new(),
    };
    if writer.state.last_sync.is_none() {
        writer.mark_all_as_imported()?;
    }
    writer.amend(|state| {
        state.last_sync = Some(last.clone());
        state.wanted_archives.extend(
            options
                .ecosystems
                .iter()
                .map(|ecosystem| ecosystem.name().to_owned()),
        );
        state.wants_matches |= options.adds_matches;
    })?;
    let mut sync = Sync::new(writer, upstream, bridge, options);
    for table in [Table::Cves, Table::Cpes, Table::Matches] {
        let is_asked_for = sync.options.priority == Priority::Call
            && (table != Table::Matches || sync.writer.state.wants_matches);
        if is_asked_for || sync.writer.state.holding(table).whole.is_some() {
            let outcome = sync.table(table);
            sync.note(table.noun(), outcome)?;
        }
    }
    sync.enrichments()?;
    sync.archives(&sync.due_archives())?;
    if sync.options.is_full && sync.problems.is_empty() {
        sync.writer.remove_advisories_of_other_addresses()?;
    }
    (last.finished, last.problems) = (true, sync.problems);
    writer.amend(|state| state.last_sync = Some(last.clone()))?;
    Ok(last.problems)
}

impl<'a> Sync<'a> {
    fn new(
        writer: &'a mut Writer,
        upstream: &'a Upstream,
        bridge: &'a Bridge,
        options: Options,
    ) -> Self {
        let config = &*upstream.config;
        let progress = if options.priority == Priority::Background {
            Progress::Log
        } else {
            Progress::Terminal
        };
        Self {
            writer,
            config,
            upstream,
            bridge,
            downloader: Downloader::new(config, bridge),
            options,
            progress,
            problems: Vec::new(),
        }
    }

    fn enrichments(&mut self) -> Result<(), Problem> {
        let outcome = self.enrichment("KEV", Origin::Kev, &self.config.kev_url, |state| {
            &mut state.kev
        });
        self.note("KEV", outcome)?;
        let outcome = self.enrichment("EPSS", Origin::Epss, &self.config.epss_url, |state| {
            &mut state.epss
        });
        self.note("EPSS", outcome)
    }

    /// Records a source's failure and goes on, unless nothing else could succeed either.
    fn note(&mut self, what: &str, outcome: Result<(), Problem>) -> Result<(), Problem> {
        let Err(Problem::Input(problem)) = outcome else {
            return outcome;
        };
        let sentence = format!("{what} not updated: {}.", problem.trim_end_matches('.'));
        self.progress.fail(&sentence);
        self.problems.push(sentence);
        Ok(())
    }

    fn table(&mut self, table: Table) -> Result<(), Problem> {
        // Replacing a table takes a large download, which one run with a mistaken setting must not start.
        if let Some(notice) = self
            .writer
            .state
            .notice_of_table(table)
            .filter(|_| !self.options.is_full)
        {
            return Err(Problem::Input(notice));
        }
        let every = self
            .config
            .seconds(Setting::MirrorReconcileSeconds)
            .as_millis() as i64;
        let whole = self.writer.state.holding(table).whole;
        let mut has_read_feeds = self.options.is_full
            || whole.is_none_or(|whole| {
                !(0..every).contains(&Moment::now().since(whole.reconciled_at))
            });
        if has_read_feeds {
            let outcome = self.feeds(table);
            self.note(table.noun(), outcome)?;
        }
        if self.writer.state.is_from_elsewhere(table) {
            // No feed came from the new address, which has been reported, and the old one's records stay.
            return Ok(());
        }
        while let Some(whole) = self.writer.state.holding(table).whole {
            let (noun, age) = (table.noun(), Moment::now().since(whole.as_of) / 1000);
            // If the feeds leave the mirror old, only the API can help, however much it has to send.
            let is_last_resort =
                has_read_feeds && age > self.config.number(Setting::MirrorMaxAgeSeconds) as i64;
            let reason = match self.window(table, whole.watermark, is_last_resort)? {
                Walked::Done => break,
                Walked::TooMany(count) => {
                    format!("NVD has changed {count} {noun} since the last update")
                }
                Walked::TooLong => {
                    format!(
                        "the {noun} are as of {}, longer ago than NVD's API looks back",
                        whole.as_of
                    )
                }
            };
            if is_last_resort {
                return Err(Problem::Input(format!(
                    "{reason}, and its feeds are no newer. Sync again later"
                )));
            }
            if has_read_feeds {
                self.progress.say(&format!(
                    "As {reason}, the mirror stays as of its feeds for now."
                ));
                break;
            }
            self.progress
                .say(&format!("Turning to the feeds, as {reason}."));
            let outcome = self.feeds(table);
            self.note(noun, outcome)?;
            has_read_feeds = true;
        }
        Ok(())
    }

    fn enrichment(
        &mut self,
        name: &str,
        origin: Origin,
        url: &BaseUrl,
        edition: fn(&mut State) -> &mut Option<Edition>,
    ) -> Result<(), Problem> {
        let held = edition(&mut self.writer.state).as_ref();
        if self.options.priority == Priority::Background
            && held.is_some_and(|held| held.is_from_elsewhere(url.as_str()))
        {
            let problem = format!(
                "the mirror has it from another address than {name}_URL names. Run `nvd-mcp sync` to replace it"
            );
            return Err(Problem::Input(problem));
        }
        let is_from_here = |held: &Edition| held.address.as_deref() == Some(url.as_str());
        let known = held
            .filter(|held| is_from_here(held) && !self.options.is_full)
            .and_then(|held| held.etag.clone());
        let (mut file, bar) = (self.scratch()?, self.progress.bar(name));
        let target = Target {
            file: &mut file,
            max_bytes: MAX_ENRICHMENT_BYTES,
            resumes: false,
            etag: known,
        };
        let Some(fetched) = self
            .downloader
            .fetch(url.as_str(), target, &bar)
            .map_err(Trouble::into_problem)?
        else {
            drop(bar);
            self.progress.say(&format!("{name}: unchanged"));
            return self.writer.amend(|state| {
                if let Some(edition) = edition(state) {
                    edition.confirmed_at = Some(Moment::now());
                }
            });
        };
        file.rewind()?;
        let changes = self.writer.load_from(
            origin,
            |intake| Unpacker::new(intake, false).read(&fetched.name, file),
            |load, contents| match edition(load.state)
                .as_mut()
                .filter(|_| contents.enrichments == [name])
            {
                Some(edition) => {
                    edition.etag = fetched.etag.clone();
                    edition.confirmed_at = Some(Moment::now());
                    Ok(())
                }
                None => Err(Problem::Input(format!(
                    "{} has something else. Check {name}_URL",
                    url.as_str()
                ))),
            },
        )?;
        bar.finish_and_clear();
        self.progress.say(&format!("{name}: {changes}"));
        Ok(())
    }
}
