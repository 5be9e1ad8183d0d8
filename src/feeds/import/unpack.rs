//! Peels gzip, zip and tar off a file, and hands each text inside to its reader.

use std::{
    cell::Cell,
    io::{self, BufRead, BufReader, Cursor, Read, Seek, Write},
    rc::Rc,
};

use flate2::bufread::MultiGzDecoder;

use nvd_mcp_arguments::quoted;
use sha2::{Digest, Sha256};

use super::{Contents, Document, epss, feed_named, json, limits::Budget, unreadable};
use crate::{
    mirror::{Feed, Intake, Problem},
    text::encoding::decoding,
};

const BUFFER_BYTES: usize = 1 << 17;
/// Enough to tell any of the formats.
const HEAD_BYTES: u64 = 512;
const MAX_LAYERS: usize = 6;
/// An archive with more members that cannot be read is not OSV's with a flaw, but something else.
const MAX_BROKEN_MEMBERS: usize = 100;
const GZIP: &[u8] = b"\x1f\x8b";
const ZIP: &[u8] = b"PK\x03\x04";
const TAR: (usize, &[u8]) = (257, b"ustar");
pub(super) const ACCEPTED: &str = "Use NVD's 2.0 feeds or API replies, JSON Lines of its records, CISA's KEV catalog as JSON, \
    EPSS scores as CSV, or OSV's advisories, each plain or as gz, zip or tar.gz";

pub struct Unpacker<'a> {
    intake: &'a mut Intake,
    hash: Option<Sha256>,
    documents: Vec<Document>,
    enrichments: Vec<&'static str>,
    is_archive: bool,
    budget: Rc<Budget>,
    /// Why some JSON members could not be read. That is borne only among advisories, which each stand alone.
    broken_members: Vec<String>,
}

/// Where in a file some bytes are.
#[derive(Clone, Copy)]
struct Layer<'a> {
    name: &'a str,
    feed: Option<Feed>,
    is_in_archive: bool,
    depth: usize,
}

impl<'a> Layer<'a> {
    fn inner(self, name: &'a str, is_member: bool) -> Self {
        let name = name.rsplit(['/', '\\']).next().unwrap_or(name);
        Self {
            name,
            feed: feed_named(name).or(self.feed),
            is_in_archive: self.is_in_archive || is_member,
            depth: self.depth + 1,
        }
    }
}

/// What file managers leave in folders and archives, and NVD's checksums.
pub(super) fn is_clutter(path: &str) -> bool {
    let is_hidden = |part: &str| part.starts_with('.') && !matches!(part, "." | "..");
    let is_clutter =
        |part| is_hidden(part) || matches!(part, "__MACOSX" | "Thumbs.db" | "desktop.ini");
    path.ends_with(".meta") || path.split(['/', '\\']).any(is_clutter)
}

fn head_of(input: &mut dyn Read) -> Result<Vec<u8>, Problem> {
    let mut head = Vec::new();
    input
        .take(HEAD_BYTES)
        .read_to_end(&mut head)
        .map(|_| head)
        .map_err(unreadable)
}

struct Hashed<'a, R>(R, Option<&'a mut Sha256>);

impl<R: Read> Read for Hashed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1
            .iter_mut()
            .for_each(|hash| hash.update(&buffer[..count]));
        Ok(count)
    }
}

impl<'a> Unpacker<'a> {
    pub fn new(intake: &'a mut Intake, needs_hash: bool) -> Self {
        Self {
            intake,
            hash: needs_hash.then(Sha256::new),
            documents: Vec::new(),
            enrichments: Vec::new(),
            is_archive: false,
            budget: Rc::default(),
            broken_members: Vec::new(),
        }
    }

    pub fn read(mut self, name: &str, input: impl Read) -> Result<Contents, Problem> {
        let mut input = self.budget.packed(input);
        let outcome = self.layer(
            Layer {
                name,
                feed: feed_named(name),
                is_in_archive: false,
                depth: 0,
            },
            &mut input,
        );
        if let Some(refusal) = self.budget.refusal() {
            return Err(Problem::Input(refusal.into()));
        }
        outcome?;
        let has_only_advisories = self.intake.arrivals.count > 0
            && self.enrichments.is_empty()
            && !self.intake.has_records();
        for problem in self.broken_members {
            if !has_only_advisories {
                return Err(Problem::Input(problem));
            }
            self.intake.arrivals.note_unreadable(problem);
        }
        if self.documents.is_empty() && self.enrichments.is_empty() {
            return Err(Problem::Input(format!(
                "the archive has no data. {ACCEPTED}"
            )));
        }
        let hex = |hash: Sha256| {
            hash.finalize()
                .iter()
                .map(|byte| format!("{byte:02X}"))
                .collect()
        };
        Ok(Contents {
            documents: self.documents,
            enrichments: self.enrichments,
            sha256: self.hash.map(hex),
            advisories: std::mem::take(&mut self.intake.arrivals),
            is_archive: self.is_archive,
        })
    }

    fn layer(&mut self, layer: Layer, input: &mut dyn Read) -> Result<(), Problem> {
        if layer.depth > MAX_LAYERS {
            return Err(Problem::Input(
                "it is packed too many times over. Unpack it first".into(),
            ));
        }
        let head = head_of(input)?;
        let mut input = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(&head).chain(input));
        if head.starts_with(GZIP) {
            let inner = MultiGzDecoder::new(input);
            let name = inner
                .header()
                .and_then(|header| header.filename())
                .map(String::from_utf8_lossy)
                .map(String::from);
            let mut inner = self.budget.unpacked(inner);
            self.layer(
                layer.inner(name.as_deref().unwrap_or(layer.name), false),
                &mut inner,
            )?;
            // The checksum comes last.
            io::copy(&mut inner, &mut io::sink())
                .map(drop)
                .map_err(unreadable)
        } else if head.starts_with(ZIP) {
            self.zip(layer, &mut input)
        } else if head
            .get(TAR.0..)
            .is_some_and(|rest| rest.starts_with(TAR.1))
        {
            self.tar(layer, &mut input)
        } else {
            self.text(layer, &mut input)
        }
    }

    fn tar(&mut self, layer: Layer, input: &mut dyn Read) -> Result<(), Problem> {
        let budget = self.budget.clone();
        let header_bytes = Cell::new(Some(0));
        for entry in tar::Archive::new(budget.tar(input, &header_bytes))
            .entries()
            .map_err(unreadable)?
        {
            let mut entry = entry.map_err(unreadable)?;
            header_bytes.set(None);
            budget.count_members(1).map_err(unreadable)?;
            if entry.header().entry_type().is_file() {
                let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                self.member(layer, &path, &mut entry)?;
            }
            // The rest of a member would otherwise be skipped as part of the next header. A sparse one is left to that,
            // as its holes have no end.
            if !entry.header().entry_type().is_gnu_sparse() {
                io::copy(&mut entry, &mut io::sink()).map_err(unreadable)?;
            }
            header_bytes.set(Some(0));
        }
        Ok(())
    }

    /// A zip's directory is at its end, so it is copied to where that can be reached.
    fn zip(&mut self, layer: Layer, input: &mut dyn BufRead) -> Result<(), Problem> {
        let mut copy = tempfile::tempfile()?;
        // Not `io::copy`, which would blame the input for a full disk.
        while let chunk @ [_, ..] = input.fill_buf().map_err(unreadable)? {
            let written = copy.write_all(chunk).map(|()| chunk.len())?;
            input.consume(written);
        }
        copy.rewind()?;
        let mut archive =
            zip::ZipArchive::new(BufReader::new(copy)).map_err(|error| unreadable(error.into()))?;
        self.budget
            .count_members(archive.len() as u64)
            .map_err(unreadable)?;
        for index in 0..archive.len() {
            let entry = archive
                .by_index(index)
                .map_err(|error| unreadable(error.into()))?;
            if entry.is_file() {
                let path = String::from_utf8_lossy(entry.name_raw()).into_owned();
                self.budget
                    .admit_sizes(entry.size(), entry.compressed_size())
                    .map_err(unreadable)?;
                let mut entry = self.budget.unpacked(entry);
                self.member(layer, &path, &mut entry)?;
            }
        }
        Ok(())
    }

    fn member(&mut self, archive: Layer, path: &str, input: &mut dyn Read) -> Result<(), Problem> {
        if is_clutter(path) {
            return Ok(());
        }
        self.is_archive = true;
        let problem = match self.layer(archive.inner(path, true), input) {
            Err(Problem::Input(problem)) => format!("in {}, {problem}", quoted(path)),
            outcome => return outcome,
        };
        let may_be_advisory = path.ends_with(".json") && !self.intake.has_records();
        if !may_be_advisory
            || self.broken_members.len() == MAX_BROKEN_MEMBERS
            || self.budget.refusal().is_some()
        {
            return Err(Problem::Input(problem));
        }
        self.broken_members.push(problem);
        Ok(())
    }

    fn text(&mut self, layer: Layer, input: &mut dyn Read) -> Result<(), Problem> {
        let mut text = decoding(Hashed(input, self.hash.as_mut()));
        let head = head_of(&mut text)?;
        let text = Cursor::new(&head).chain(text);
        let refused = |what: &str| Err(Problem::Input(format!("it is {what}. {ACCEPTED}")));
        match head.trim_ascii_start().first() {
            None if (head.len() as u64) < HEAD_BYTES => refused("empty"),
            Some(b'{' | b'[') | None => {
                let is_lone_chunk = !layer.is_in_archive && layer.name.contains("-chunk-");
                match json::read(text, self.intake)? {
                    Some(document) => self.documents.push(Document {
                        feed: layer.feed,
                        is_lone_chunk,
                        ..document
                    }),
                    None => self.enrichments.push("KEV"),
                }
                Ok(())
            }
            Some(b'<') => refused("HTML or XML, perhaps a saved error page"),

            _ => match epss::read(text, layer.name)? {
                Some(scores) => {
                    self.enrichments.push("EPSS");
                    self.intake.epss(scores)
                }
                None => refused("in no known format"),
            },
        }
    }
}
