//! Loads files into the mirror. What a file holds is recognised by its content; its name only says
//! whether it is one of NVD's feeds, and so a whole year or the whole dictionary.

mod epss;
mod json;
mod limits;
mod meta;
mod stream;
mod unpack;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use indicatif::ProgressBar;
pub use meta::Meta;
use nvd_mcp_arguments::{CveId, DAY_MS, Moment};
pub use unpack::Unpacker;

use crate::{
    host::store::StoreError,
    mirror::{Arrivals, FIRST_YEAR, Feed, Load, Problem, State, Table, Writer},
    model::Ecosystem,
};

/// One JSON text of NVD's: an envelope, or loose records.
#[derive(Default)]
pub struct Document {
    /// The feed that its name, or that of its archive, says it belongs to.
    feed: Option<Feed>,
    /// A piece of a feed, without the archive that would have the others.
    is_lone_chunk: bool,
    table: Option<Table>,
    /// The first valid one, among CVEs.
    first_id: Option<CveId>,
    records: u64,
    /// From the envelope.
    total: Option<u64>,
    timestamp: Option<Moment>,
}

/// What one file turned out to hold.
pub struct Contents {
    pub documents: Vec<Document>,
    /// "KEV" or "EPSS" for each such text.
    pub enrichments: Vec<&'static str>,
    /// Of everything in it, unpacked, as NVD's `.meta` files give it.
    pub sha256: Option<String>,
    pub advisories: Arrivals,
    is_archive: bool,
}

fn unreadable(error: io::Error) -> Problem {
    Problem::Input(format!(
        "it is cut short or damaged ({error}). Copy or download it again"
    ))
}

/// Only by NVD's own stem, as anything else may be an extract. A browser's ` (1)` may follow it.
fn feed_named(name: &str) -> Option<Feed> {
    let name = name.to_ascii_lowercase();
    let is_named = |feed: &Feed| {
        let rest = name.strip_prefix(&feed.to_string());
        rest.is_some_and(|rest| {
            rest.is_empty()
                || [".", " (", "(", "-chunk-"]
                    .iter()
                    .any(|next| rest.starts_with(next))
        })
    };
    Feed::all(Table::Cves, Moment::now())
        .into_iter()
        .chain([Feed::Modified, Feed::Cpes, Feed::Matches])
        .find(is_named)
}

/// Why these documents, which have just been stored, are not all of a feed as it was at `made_at`, if they are not.
pub fn shortfall(
    feed: Feed,
    documents: &[&Document],
    made_at: Moment,
    load: &Load,
) -> Result<Option<String>, StoreError> {
    if let Some(problem) = inconsistency(feed, documents) {
        return Ok(Some(problem));
    }
    let records: u64 = documents.iter().map(|document| document.records).sum();
    let usable = records.saturating_sub(load.changes.left_out);
    let due = load.records_due_in(feed, made_at)?;
    Ok(if records == 0 && !feed.may_not_exist_yet(made_at) {
        Some("it has no records, which is true only of a new year's feed in its first days".into())
    } else if usable * 2 < records {
        Some(format!(
            "only {usable} of its {records} records have a valid id"
        ))
    } else {
        (usable * 2 < due).then(|| {
            format!("it has {usable} records, where the mirror has {due} that belong in it")
        })
    })
}

/// Why these documents are not all of a feed by their own account.
fn inconsistency(feed: Feed, documents: &[&Document]) -> Option<String> {
    let is_of_feed = |document: &&Document| match (feed, document.first_id.as_ref()) {
        _ if document.table != Some(feed.table()) => false,
        (Feed::Year(year), Some(id)) => {
            id.as_str()
                .get(4..8)
                .and_then(|its| its.parse().ok())
                .map(|its| FIRST_YEAR.max(its))
                == Some(year)
        }
        _ => true,
    };
    let records: u64 = documents.iter().map(|document| document.records).sum();
    match documents
        .iter()
        .map(|document| document.total)
        .max()
        .flatten()
    {
        _ if !documents.iter().all(is_of_feed) => {
            Some(format!("its records are not those of {feed}"))
        }
        _ if documents.iter().any(|document| document.is_lone_chunk) => {
            Some("it is one chunk; import the archive".into())
        }
        None => Some("it has no totalResults".into()),
        Some(total) => (records < total).then(|| format!("it has {records} of {total} records")),
    }
}

impl Contents {
    /// Marks the feeds that are whole, and gives a note on each.
    fn mark_feeds(&self, load: &mut Load) -> Result<Vec<String>, StoreError> {
        let mut feeds: BTreeMap<Feed, Vec<&Document>> = BTreeMap::new();
        for document in &self.documents {
            document
                .feed
                .iter()
                .for_each(|&feed| feeds.entry(feed).or_default().push(document));
        }
        let mark = |(feed, documents): (Feed, Vec<&Document>)| {
            let made_at = documents
                .iter()
                .map(|document| document.timestamp)
                .min()
                .flatten();
            let problem = match made_at {
                None => inconsistency(feed, &documents).unwrap_or("it has no timestamp".into()),
                // NVD's timestamps have no time zone, so they may be ahead by some hours.
                Some(made_at) if made_at.since(Moment::now()) > DAY_MS => {
                    "its timestamp is in the future, so its age is unknown; check the clock".into()
                }
                Some(made_at) => match shortfall(feed, &documents, made_at, load)? {
                    Some(problem) => problem,
                    None => {
                        load.state.loaded(feed, made_at, self.sha256.clone());
                        return Ok(format!("It counts as all of {feed}"));
                    }
                },
            };
            Ok(format!("It does not count as all of {feed}: {problem}"))
        };
        feeds.into_iter().map(mark).collect()
    }

    /// Marks the ecosystem whose archive this is, and gives a note if it has any advisories.
    fn mark_archive(&self, load: &mut Load, path: &Path) -> Result<Option<String>, Problem> {
        if self.advisories.count == 0 {
            return Ok(None);
        }
        Ok(Some(match self.whole_ecosystem(load.state, path) {
            Ok(ecosystem) => {
                self.advisories.settle(load, ecosystem, None)?;
                format!("It counts as all of OSV's {} advisories", ecosystem.name())
            }
            Err(why) => format!("It does not count as all of an ecosystem: {why}"),
        }))
    }

    /// One flaw costs a publisher's feed, reply or archive only that record. A file of loose records is the user's own
    /// to correct, and is refused.
    fn refuse_flawed_loose_records(&self, load: &Load) -> Result<(), Problem> {
        if load.changes.left_out > 0
            && self
                .documents
                .iter()
                .all(|document| document.total.is_none())
        {
            let start = load.first_left_out.as_deref().unwrap_or_default();
            return Err(Problem::Input(format!(
                "a record has no valid id: {start}. Correct or remove it"
            )));
        }
        match self
            .advisories
            .unreadable()
            .filter(|_| !self.is_archive || self.advisories.count == 0)
        {
            Some(problem) => Err(Problem::Input(format!("{problem}. Correct or remove it"))),
            None => Ok(()),
        }
    }

    /// The ecosystem whose whole archive this is, or why it is none's.
    fn whole_ecosystem(&self, state: &State, path: &Path) -> Result<Ecosystem, String> {
        let words = path.to_string_lossy().replace("crates.io", "cargo");
        let hint = words
            .rsplit(|c: char| !c.is_alphanumeric())
            .find_map(Ecosystem::named);
        // With no earlier archive to compare it to, only the name tells a whole one from an extract.
        let name = words
            .rsplit(['/', '\\'])
            .next()
            .unwrap_or_default()
            .to_lowercase();
        let is_named = name
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| word == "all")
            || name.starts_with("osv-");
        match self.advisories.ecosystem(hint) {
            _ if !self.is_archive => Err("it is no archive; import OSV's all.zip".to_owned()),
            None => {
                Err("its advisories are not those of one ecosystem that can be matched".to_owned())
            }
            Some(ecosystem) if !is_named && !state.archives.contains_key(ecosystem.name()) => Err(
                "it may be an extract; if it is OSV's whole archive, name it all.zip".to_owned(),
            ),
            Some(ecosystem) => self
                .advisories
                .unreadable()
                .or(self.advisories.shortfall(state, ecosystem))
                .map_or(Ok(ecosystem), Err),
        }
    }
}

/// The path itself, or the files in a folder and below.
pub fn files_at(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        // A link to a folder could lead in a circle.
        let is_linked_folder = entry.file_type()?.is_symlink() && entry.path().is_dir();
        if !is_linked_folder && !unpack::is_clutter(&entry.file_name().to_string_lossy()) {
            files.extend(files_at(&entry.path())?);
        }
    }
    files.sort();
    Ok(files)
}

/// Loads all of a file or none of it, and gives an account of that. A `.meta` file
/// beside it is checked.
pub fn file(writer: &mut Writer, path: &Path, bar: &ProgressBar) -> Result<String, Problem> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // Opening a pipe waits for a writer, who may never come. Those that a shell passes have one.
    let is_from_shell = path == Path::new("/dev/stdin") || path.starts_with("/dev/fd");
    if !is_from_shell && path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(Problem::Input(
            "it is a pipe, a socket or a device. Name a plain file, or remove it".into(),
        ));
    }
    let file = File::open(path).map_err(|error| {
        Problem::Input(format!("it cannot be opened ({error}). Check the path"))
    })?;
    bar.set_length(file.metadata()?.len());
    if name.ends_with(".meta") && Meta::read(&file).is_some() {
        return Ok("a checksum, which is read with its feed".to_owned());
    }
    let meta = Meta::beside(path).map_err(Problem::Input)?;
    let mut notes = Vec::new();
    let changes = writer.load(
        |intake| Unpacker::new(intake, meta.is_some()).read(&name, bar.wrap_read(file)),
        |load, contents| {
            if let Some((meta_path, _)) = meta
                .as_ref()
                .filter(|(_, meta)| contents.sha256.as_ref() != Some(&meta.sha256))
            {
                let meta_path = meta_path.display();
                return Err(Problem::Input(format!(
                    "its checksum is not that in {meta_path}. Download both again"
                )));
            }
            contents.refuse_flawed_loose_records(load)?;
            notes = contents.mark_feeds(load)?;
            notes.extend(contents.mark_archive(load, path)?);
            notes.extend(contents.advisories.notice_of_partly_read());
            Ok(())
        },
    )?;
    Ok(notes.iter().fold(changes.to_string(), |account, note| {
        format!("{account}. {note}")
    }))
}
