//! Peels gzip, zip and tar off a file, and hands each text inside to its reader.

use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, Write};

use flate2::bufread::MultiGzDecoder;

use nvd_mcp_arguments::quoted;
use sha2::{Digest, Sha256};

use super::{Contents, Document, epss, feed_named, json, unreadable};
use crate::{
    encoding::decoding,
    mirror::{Feed, Intake, Problem},
};

const BUFFER_BYTES: usize = 1 << 17;
/// Enough to tell any of the formats.
const HEAD_BYTES: u64 = 512;
const MAX_LAYERS: usize = 6;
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
    let is_clutter = |part| is_hidden(part) || matches!(part, "__MACOSX" | "Thumbs.db" | "desktop.ini");
    path.ends_with(".meta") || path.split(['/', '\\']).any(is_clutter)
}

fn head_of(input: &mut dyn Read) -> Result<Vec<u8>, Problem> {
    let mut head = Vec::new();
    input.take(HEAD_BYTES).read_to_end(&mut head).map(|_| head).map_err(unreadable)
}

struct Hashed<'a, R>(R, Option<&'a mut Sha256>);

impl<R: Read> Read for Hashed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.iter_mut().for_each(|hash| hash.update(&buffer[..count]));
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
        }
    }

    pub fn read(mut self, name: &str, mut input: impl Read) -> Result<Contents, Problem> {
        self.layer(Layer { name, feed: feed_named(name), is_in_archive: false, depth: 0 }, &mut input)?;
        if self.documents.is_empty() && self.enrichments.is_empty() {
            return Err(Problem::Input(format!("the archive has no data. {ACCEPTED}")));
        }
        let hex = |hash: Sha256| hash.finalize().iter().map(|byte| format!("{byte:02X}")).collect();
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
            return Err(Problem::Input("it is packed too many times over. Unpack it first".into()));
        }
        let head = head_of(input)?;
        let mut input = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(&head).chain(input));
        if head.starts_with(GZIP) {
            let mut inner = MultiGzDecoder::new(input);
            let name =
                inner.header().and_then(|header| header.filename()).map(String::from_utf8_lossy).map(String::from);
            self.layer(layer.inner(name.as_deref().unwrap_or(layer.name), false), &mut inner)?;
            // The checksum comes last.
            io::copy(&mut inner, &mut io::sink()).map(drop).map_err(unreadable)
        } else if head.starts_with(ZIP) {
            self.zip(layer, &mut input)
        } else if head.get(TAR.0..).is_some_and(|rest| rest.starts_with(TAR.1)) {
            for entry in tar::Archive::new(input).entries().map_err(unreadable)? {
                let mut entry = entry.map_err(unreadable)?;
                if entry.header().entry_type().is_file() {
                    let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                    self.member(layer, &path, &mut entry)?;
                }
            }
            Ok(())
        } else {
            self.text(layer, &mut input)
        }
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
        let mut archive = zip::ZipArchive::new(BufReader::new(copy)).map_err(|error| unreadable(error.into()))?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index).map_err(|error| unreadable(error.into()))?;
            if entry.is_file() {
                let path = String::from_utf8_lossy(entry.name_raw()).into_owned();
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
        self.layer(archive.inner(path, true), input).map_err(|problem| match problem {
            Problem::Input(problem) => Problem::Input(format!("in {}, {problem}", quoted(path))),
            other => other,
        })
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
                    Some(document) => self.documents.push(Document { feed: layer.feed, is_lone_chunk, ..document }),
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
