//! Fills or updates the mirror from a team server, in one download and one transaction.

use std::io::Seek;

use reqwest::header::HeaderValue;

use super::{DownloadError, PartialDownload, Patience, Resumption, Syncer, Target};
use crate::{
    feeds::bundle::{self, BundleRequest},
    host::config::BaseUrl,
    mirror::{Changes, LoadError, Manifest, Table},
};

const LABEL: &str = "The team server's data";
const DOWNLOAD_KEY: &str = "team-server";
const MAX_BUNDLE_BYTES: u64 = 8 << 30;

/// A team server, and the key that it is asked with.
#[derive(Clone)]
pub struct TeamServer {
    pub url: BaseUrl,
    /// The value of `Authorization`, which a server under `--no-auth` does not need.
    pub authorization: Option<HeaderValue>,
}

/// How the loading of a bundle ended.
enum Outcome {
    Loaded(Changes, Box<Manifest>),
    /// Even with the bundle the mirror would lack some of these, so nothing was kept of it.
    Lacks(&'static str),
}

/// Loads what the server has and the mirror lacks, and records any failure.
pub fn sync(syncer: &mut Syncer, server: &TeamServer) -> Result<(), LoadError> {
    let outcome = update(syncer, server);
    syncer.watch.end();
    let manifest = match outcome {
        Ok((changes, manifest)) => {
            syncer.progress.say(&format!("{LABEL}: {changes}"));
            manifest
        }
        Err(error) => return syncer.record_outcome(LABEL, Err(error)),
    };
    let lacking = |command: &str| {
        let reason = format!("the team server does not have them. Run `nvd-mcp {command}` there");
        Err(LoadError::Refused(reason))
    };
    for ecosystem in syncer.options.ecosystems.clone() {
        let name = ecosystem.name();
        if !manifest.has_archive(name) {
            let label = format!("OSV's {name} advisories");
            syncer.record_outcome(&label, lacking(&format!("sync --osv {name}")))?;
        }
    }
    if syncer.options.adds_matches && !manifest.is_whole(Table::Matches) {
        syncer.record_outcome("Match criteria", lacking("sync --matches"))?;
    }
    Ok(())
}

fn update(syncer: &mut Syncer, server: &TeamServer) -> Result<(Changes, Box<Manifest>), LoadError> {
    let state = &syncer.writer.state;
    let cursor = state.team_cursors.get(server.url.as_str());
    let mut request = BundleRequest {
        since: cursor.filter(|_| !syncer.options.is_full).cloned(),
        with_matches: state.wants_matches,
    };
    loop {
        match download_and_load(syncer, server, &request)? {
            Outcome::Loaded(changes, manifest) => return Ok((changes, manifest)),
            // The changes did not suffice, so everything is asked for.
            Outcome::Lacks(_) if request.since.is_some() => request.since = None,
            Outcome::Lacks(noun) => {
                return Err(LoadError::Refused(format!(
                    "it sent fewer {noun} than it has. Run `nvd-mcp doctor` there"
                )));
            }
        }
    }
}

fn download_and_load(
    syncer: &mut Syncer,
    server: &TeamServer,
    request: &BundleRequest,
) -> Result<Outcome, LoadError> {
    let partial = PartialDownload::new(&syncer.download_folder()?, DOWNLOAD_KEY);
    let mut file = partial.open()?;
    let target = Target {
        file: &mut file,
        max_bytes: MAX_BUNDLE_BYTES,
        resumption: Resumption::KeptEtag(&partial),
        etag: None,
    };
    let url = request.url(server.url.as_str());
    let bar = &syncer.watch.bar;
    syncer.watch.begin_download(LABEL);
    let patience = Patience::of(syncer.config);
    let fetched = syncer.downloader.fetch(&url, target, patience, bar);
    partial.remove_if_empty();
    fetched.map_err(DownloadError::into_problem)?;

    file.rewind()?;
    bar.set_length(file.metadata()?.len());
    syncer.watch.begin_load(LABEL);
    let mut lacking = None;
    let mut manifest = None;
    let loaded = syncer.writer.load(
        |intake| bundle::load(bar.wrap_read(file), intake),
        |load, header| {
            if header.since.is_some() && header.since != request.since {
                let reason = "it answered another request. Check any cache in front of it";
                return Err(LoadError::Refused(reason.into()));
            }
            lacking = header.manifest.shortfall_of(load.state);
            if lacking.is_some() {
                // Only an error takes the transaction back.
                return Err(LoadError::Refused(String::new()));
            }
            header.manifest.apply_to(load.state);
            let address = server.url.as_str().to_owned();
            load.state.team_cursors.insert(address, header.cursor);
            manifest = Some(Box::new(header.manifest));
            Ok(())
        },
    );
    partial.remove();
    if let Some(noun) = lacking {
        return Ok(Outcome::Lacks(noun));
    }
    Ok(Outcome::Loaded(
        loaded?,
        manifest.ok_or(LoadError::Interrupted)?,
    ))
}
