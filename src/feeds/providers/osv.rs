//! OSV's advisories, which are published as one zip archive for each ecosystem.

use std::{
    collections::BTreeSet,
    io::{self, BufWriter, Write},
    path::Path,
};

use flate2::{Compression, write::DeflateEncoder};
use nvd_mcp_arguments::Moment;
use rawzip::{CompressionMethod, ZipArchiveWriter};
use thiserror::Error;

use super::{Dataset, FileFormat, Freshness, Provider};
use crate::{
    feeds::{
        export::Exporter,
        import::{Contents, Unpacker},
        sync::{Download, Syncer},
    },
    host::{
        config::{Config, Setting},
        store::StoreError,
    },
    mirror::{Changes, Load, LoadError, Origin, State},
    model::Ecosystem,
    text::words::distinct,
};

pub static PROVIDER: Provider = Provider {
    name: "OSV",
    url_setting: Setting::OsvBaseUrl,
    probe_url: |base_url| archive_url(base_url, Ecosystem::Crates),
    format: FileFormat::SharedJson,
    sync,
    is_synced_with_archives: false,
    export,
    datasets,
    freshness,
};

const MAX_ARCHIVE_BYTES: u64 = 8 << 30;

fn archive_url(base_url: &str, ecosystem: Ecosystem) -> String {
    format!("{base_url}/{}/all.zip", ecosystem.name())
}

/// Names an ecosystem's advisories in messages.
fn label(ecosystem_name: &str) -> String {
    format!("OSV's {ecosystem_name} advisories")
}

fn datasets(state: &State) -> Vec<Dataset> {
    let archives = state.archives.iter();
    archives
        .map(|(name, archive)| Dataset {
            name: format!("osv:{name}"),
            records: archive.records,
            is_complete: true,
            as_of: Some(archive.as_of),
            missing_years: None,
        })
        .collect()
}

fn freshness(state: &State, config: &Config) -> Vec<Freshness> {
    let archives = state.archives.iter();
    archives
        .map(|(name, archive)| Freshness::Loaded {
            label: label(name),
            as_of: archive.as_of,
            is_old: config.is_old(archive.as_of),
            is_refreshed_by_scans: true,
        })
        .collect()
}

fn sync(syncer: &mut Syncer) -> Result<(), LoadError> {
    let ecosystems = due_ecosystems(syncer);
    sync_archives(syncer, &ecosystems)
}

/// Returns the ecosystems that the mirror has or that the user has asked for. An archive only comes
/// whole, so a background sync leaves out those that have used less than half of their maximum age.
fn due_ecosystems(syncer: &Syncer) -> Vec<Ecosystem> {
    let max_age = syncer.config.seconds(Setting::MirrorMaxAgeSeconds);
    let half_max_age_ms = max_age.as_millis() as i64 / 2;
    let state = &syncer.writer.state;
    let is_due = |name: &&String| match state.archives.get(*name) {
        Some(archive) if syncer.is_background() => {
            Moment::now().since(archive.as_of) > half_max_age_ms
        }
        _ => true,
    };
    let mirrored = state.all_archives().map(|(name, _)| name);
    let due = mirrored.chain(&state.wanted_archives).filter(is_due);
    distinct(due.filter_map(|name| Ecosystem::named(name)))
}

/// Downloads and loads the archives of these ecosystems. One's failure does not stop the others.
pub fn sync_archives(syncer: &mut Syncer, ecosystems: &[Ecosystem]) -> Result<(), LoadError> {
    for &ecosystem in ecosystems {
        let outcome = sync_archive(syncer, ecosystem);
        syncer.record_outcome(&label(ecosystem.name()), outcome)?;
    }
    Ok(())
}

fn sync_archive(syncer: &mut Syncer, ecosystem: Ecosystem) -> Result<(), LoadError> {
    let name = ecosystem.name();
    let label = label(name);
    let url = archive_url(syncer.config.url(PROVIDER.url_setting).as_str(), ecosystem);
    // An ETag means something only to the address that gave it.
    let etag = match syncer.writer.state.archives.get(name) {
        Some(archive) if archive.address.is_some() && !syncer.options.is_full => {
            archive.etag.clone()
        }
        _ => None,
    };
    let bar = syncer.progress.bar(&label);
    let summary = match syncer.download_if_changed(&url, MAX_ARCHIVE_BYTES, etag, &bar)? {
        Some(download) => load_archive(syncer, ecosystem, &url, download)?.to_string(),
        None => {
            syncer.writer.update_state(|state| {
                if let Some(archive) = state.archives.get_mut(name) {
                    archive.as_of = Moment::now();
                }
            })?;
            "unchanged".to_owned()
        }
    };
    bar.finish_and_clear();
    syncer.progress.say(&format!("{label}: {summary}"));
    Ok(())
}

/// Loads an archive that came from `url`. If some advisories in it cannot be read, the others are
/// stored, but the archive does not count as whole and this fails.
fn load_archive(
    syncer: &mut Syncer,
    ecosystem: Ecosystem,
    url: &str,
    download: Download,
) -> Result<Changes, LoadError> {
    let refusal = |reason: &str| {
        LoadError::Refused(format!(
            "{url} is not the whole archive: {reason}. Check OSV_BASE_URL"
        ))
    };
    let mut unreadable = None;
    let mut partly_read = None;
    let changes = syncer.writer.load_from(
        Origin::Osv,
        |intake| {
            Unpacker::without_checksum(intake).read_file(
                &download.name,
                download.file,
                &indicatif::ProgressBar::hidden(),
            )
        },
        |load, Contents { advisories, .. }| {
            if advisories.ecosystem(Some(ecosystem)) != Some(ecosystem) {
                return Err(refusal("it has something else"));
            }
            if let Some(reason) = advisories.reason_it_is_an_extract(load.state, ecosystem) {
                return Err(refusal(&reason));
            }
            partly_read = advisories.notice_of_partly_read();
            unreadable = advisories.describe_unreadable();
            if unreadable.is_none() {
                advisories.record_whole_archive(load, ecosystem, download.etag)?;
            }
            Ok(())
        },
    )?;
    if let Some(notice) = partly_read {
        let label = label(ecosystem.name());
        syncer.progress.fail(&format!("{label}: {notice}."));
    }
    if let Some(reason) = unreadable {
        return Err(LoadError::Refused(format!(
            "{url} does not count as whole, as {reason}. Its other advisories were loaded. Sync \
             again later"
        )));
    }
    Ok(changes)
}

/// Why the advisories of an imported file are not all that an ecosystem has.
#[derive(Debug, Error)]
enum NotWholeArchive {
    #[error("it is no archive; import OSV's all.zip")]
    NoArchive,
    #[error("its advisories are not those of one ecosystem that can be matched")]
    NoSingleEcosystem,
    #[error("it may be an extract; if it is OSV's whole archive, name it all.zip")]
    MayBeExtract,
    /// Advisories are unreadable or missing, as the text says.
    #[error("{0}")]
    Incomplete(String),
}

/// Marks an ecosystem as whole if the file imported from `path` is its archive. Returns a note that
/// says whether it was, or `None` if the file has no advisories.
pub fn mark_whole_archive(
    contents: &Contents,
    path: &Path,
    load: &mut Load,
) -> Result<Option<String>, LoadError> {
    if contents.advisories.count == 0 {
        return Ok(None);
    }
    let note = match whole_ecosystem(contents, path, load.state) {
        Ok(ecosystem) => {
            contents
                .advisories
                .record_whole_archive(load, ecosystem, None)?;
            format!("It counts as all of {}", label(ecosystem.name()))
        }
        Err(reason) => format!("It does not count as all of an ecosystem: {reason}"),
    };
    Ok(Some(note))
}

/// Returns the ecosystem whose whole archive was imported from `path`.
fn whole_ecosystem(
    contents: &Contents,
    path: &Path,
    state: &State,
) -> Result<Ecosystem, NotWholeArchive> {
    if !contents.is_archive {
        return Err(NotWholeArchive::NoArchive);
    }
    let advisories = &contents.advisories;
    // The dot would split this ecosystem's name into two words.
    let path = path.to_string_lossy().replace("crates.io", "cargo");
    let named_in_path = path.rsplit(is_word_break).find_map(Ecosystem::named);
    let ecosystem = advisories
        .ecosystem(named_in_path)
        .ok_or(NotWholeArchive::NoSingleEcosystem)?;
    // With no earlier archive to compare it to, only the name tells a whole one from an extract.
    if !is_named_as_whole(&path) && !state.archives.contains_key(ecosystem.name()) {
        return Err(NotWholeArchive::MayBeExtract);
    }
    match advisories
        .describe_unreadable()
        .or(advisories.reason_it_is_an_extract(state, ecosystem))
    {
        Some(reason) => Err(NotWholeArchive::Incomplete(reason)),
        None => Ok(ecosystem),
    }
}

/// Whether a file is named as OSV (`all.zip`) or `export` (`osv-npm.zip`) names a whole archive.
fn is_named_as_whole(path: &str) -> bool {
    let name = path
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or_default()
        .to_lowercase();
    name.starts_with("osv-") || name.split(is_word_break).any(|word| word == "all")
}

fn is_word_break(character: char) -> bool {
    !character.is_alphanumeric()
}

/// Writes an archive for each whole ecosystem, and the remaining advisories as JSON Lines.
fn export(exporter: &Exporter) -> Result<(), StoreError> {
    let snapshot = exporter.snapshot;
    let mut remaining = BTreeSet::from_iter(snapshot.advisory_numbers(None)?);
    let names = snapshot.state.archives.keys();
    for ecosystem in names.filter_map(|name| Ecosystem::named(name)) {
        let numbers = snapshot.advisory_numbers(Some(ecosystem))?;
        let file_name = format!("osv-{}.zip", ecosystem.name());
        exporter.write_file(&file_name, numbers.len(), |file| {
            let mut archive = ZipArchiveWriter::new(BufWriter::new(file));
            for &number in &numbers {
                remaining.remove(&number);
                let name = format!("{number}.json");
                add_member(&mut archive, &name, &snapshot.advisory(number)?)?;
            }
            archive.finish().map_err(io::Error::other)?.flush()?;
            Ok(())
        })?;
    }
    if remaining.is_empty() {
        return Ok(());
    }
    exporter.write_gzip("advisories.jsonl", remaining.len(), |out| {
        for &number in &remaining {
            writeln!(out, "{}", snapshot.advisory(number)?)?;
        }
        Ok(())
    })
}

fn add_member(
    archive: &mut ZipArchiveWriter<impl Write>,
    name: &str,
    json: &str,
) -> io::Result<()> {
    let (mut member, checksum) = archive
        .new_file(name)
        .compression_method(CompressionMethod::DEFLATE)
        .start()
        .map_err(io::Error::other)?;
    let mut content = checksum.wrap(DeflateEncoder::new(&mut member, Compression::default()));
    content.write_all(json.as_bytes())?;
    let (encoder, descriptor) = content.finish().map_err(io::Error::other)?;
    encoder.finish()?;
    member.finish(descriptor).map_err(io::Error::other)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_files_own_name_says_that_an_archive_is_whole() {
        for (path, expected) in [
            ("npm/all.zip", true),
            (r"C:\Downloads\All (1).zip", true),
            ("out/osv-PyPI.zip", true),
            ("small.zip", false),
            ("all/npm.zip", false),
        ] {
            assert_eq!(is_named_as_whole(path), expected, "{path}");
        }
    }
}
