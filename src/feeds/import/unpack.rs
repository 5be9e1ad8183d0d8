//! Peels gzip, zip and tar off a file, and hands each text inside to the reader of its format.

use std::{
    cell::Cell,
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read, Write},
    rc::Rc,
};

use flate2::bufread::MultiGzDecoder;
use indicatif::ProgressBar;
use nvd_mcp_arguments::quoted;
use sha2::{Digest, Sha256};

use super::{
    Contents, Document, Head, ImportError,
    json::{self, JsonText},
    layer::{Layer, Packing},
    limits::Budget,
    zip,
};
use crate::{
    feeds::providers::{FileFormat, PROVIDERS, kev},
    mirror::{Intake, LoadError},
    text::encoding::decoding,
};

const BUFFER_BYTES: usize = 1 << 17;
/// This is enough to recognise each kind of packing, and to tell JSON from other text.
const HEAD_BYTES: usize = 512;
/// The column names of a CSV file must come this early.
const NON_JSON_HEAD_BYTES: usize = 4096;
const MAX_LAYERS: usize = 6;
/// An archive with more members that cannot be read is not OSV's with a flaw, but something else.
const MAX_BROKEN_MEMBERS: usize = 100;
/// A member that is smaller than this is first tried as a single advisory.
const SMALL_MEMBER_BYTES: usize = 1 << 20;

/// Reads one file, however it is packed, and hands the data in it to the mirror.
pub struct Unpacker<'a> {
    intake: &'a mut Intake,
    checksum: Option<Sha256>,
    documents: Vec<Document>,
    single_file_sources: Vec<&'static str>,
    is_archive: bool,
    budget: Rc<Budget>,
    /// Why some JSON members could not be read. That is tolerated only in an archive of advisories,
    /// which each stand alone.
    broken_members: Vec<String>,
}

impl<'a> Unpacker<'a> {
    /// Creates an unpacker that saves the time of working out a checksum.
    pub fn without_checksum(intake: &'a mut Intake) -> Self {
        Self {
            intake,
            checksum: None,
            documents: Vec::new(),
            single_file_sources: Vec::new(),
            is_archive: false,
            budget: Rc::default(),
            broken_members: Vec::new(),
        }
    }

    /// Creates an unpacker that also works out the SHA-256 of the unpacked texts.
    pub fn with_checksum(intake: &'a mut Intake) -> Self {
        Self {
            checksum: Some(Sha256::new()),
            ..Self::without_checksum(intake)
        }
    }

    /// Reads a whole stream, and says what it held. `name` is its file's name, or empty if unknown.
    pub fn read(mut self, name: &str, input: impl Read) -> Result<Contents, LoadError> {
        let mut input = self.budget.count_packed(input);
        let outcome = self.read_layer(Layer::outermost(name), &mut input);
        self.finish(outcome)
    }

    /// Does what [`Self::read`] does for a file, which must be at its start. A zip on the disk is
    /// read where it is, without a copy. `bar` follows the position in the file.
    pub fn read_file(
        mut self,
        name: &str,
        mut file: File,
        bar: &ProgressBar,
    ) -> Result<Contents, LoadError> {
        let metadata = file.metadata()?;
        bar.set_length(metadata.len());
        let mut head = Vec::new();
        fill_head(&mut head, &mut file, HEAD_BYTES)?;
        if !metadata.is_file() || Packing::of(&head) != Some(Packing::Zip) {
            return self.read(name, bar.wrap_read(Cursor::new(head).chain(file)));
        }
        self.budget.add_packed(metadata.len());
        let outcome = self.read_zip(Layer::outermost(name), file, bar);
        self.finish(outcome)
    }

    /// Judges the file as a whole, given the `outcome` of reading its outermost layer.
    fn finish(self, outcome: Result<(), LoadError>) -> Result<Contents, LoadError> {
        if let Some(limit) = self.budget.exceeded() {
            return Err(ImportError::OverLimit(limit).into());
        }
        outcome?;
        let has_only_advisories = self.intake.advisory_tally.count > 0
            && self.single_file_sources.is_empty()
            && !self.intake.has_records();
        for reason in self.broken_members {
            if !has_only_advisories {
                return Err(LoadError::Refused(reason));
            }
            self.intake.advisory_tally.note_unreadable(reason);
        }
        if self.documents.is_empty() && self.single_file_sources.is_empty() && !has_only_advisories
        {
            return Err(ImportError::EmptyArchive.into());
        }
        Ok(Contents {
            documents: self.documents,
            single_file_sources: self.single_file_sources,
            sha256: self.checksum.map(upper_case_hex),
            advisories: std::mem::take(&mut self.intake.advisory_tally),
            is_archive: self.is_archive,
        })
    }

    /// Reads one layer, and all the layers that are packed inside it.
    fn read_layer(&mut self, layer: Layer, input: &mut dyn Read) -> Result<(), LoadError> {
        if layer.depth > MAX_LAYERS {
            return Err(ImportError::TooManyLayers.into());
        }
        let mut head = Vec::new();
        fill_head(&mut head, input, HEAD_BYTES)?;
        let mut input = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(&head).chain(input));
        match Packing::of(&head) {
            Some(Packing::Gzip) => self.read_gzip(layer, input),
            Some(Packing::Zip) => {
                // A zip's directory is at its end, so it cannot be read as a stream.
                let copy = copy_to_temporary_file(&mut input)?;
                self.read_zip(layer, copy, &ProgressBar::hidden())
            }
            Some(Packing::Tar) => self.read_tar(layer, &mut input),
            None => self.read_text(layer, &mut input),
        }
    }

    fn read_gzip(&mut self, layer: Layer, input: impl BufRead) -> Result<(), LoadError> {
        let decoder = MultiGzDecoder::new(input);
        let name = match decoder.header().and_then(|header| header.filename()) {
            Some(stored_name) => String::from_utf8_lossy(stored_name).into_owned(),
            None => layer.name.to_owned(),
        };
        let mut unpacked = self.budget.count_unpacked(decoder);
        self.read_layer(layer.inner(&name), &mut unpacked)?;
        // gzip's own checksum comes last, and is verified only when it is reached.
        io::copy(&mut unpacked, &mut io::sink()).map_err(ImportError::Damaged)?;
        Ok(())
    }

    fn read_tar(&mut self, layer: Layer, input: &mut dyn Read) -> Result<(), LoadError> {
        let budget = self.budget.clone();
        let header_bytes = Cell::new(Some(0));
        let mut archive = tar::Archive::new(budget.count_tar_headers(input, &header_bytes));
        for member in archive.entries().map_err(ImportError::Damaged)? {
            let mut member = member.map_err(ImportError::Damaged)?;
            header_bytes.set(None);
            budget.count_members(1).map_err(ImportError::Damaged)?;
            let member_type = member.header().entry_type();
            if member_type.is_file() {
                let path = String::from_utf8_lossy(&member.path_bytes()).into_owned();
                self.read_member(layer, &path, &mut member)?;
            }
            // The rest of a member would otherwise be skipped as part of the next header, and count
            // against its limit. A sparse member is left to that, as its holes have no end.
            if !member_type.is_gnu_sparse() {
                io::copy(&mut member, &mut io::sink()).map_err(ImportError::Damaged)?;
            }
            header_bytes.set(Some(0));
        }
        Ok(())
    }

    fn read_zip(&mut self, layer: Layer, file: File, bar: &ProgressBar) -> Result<(), LoadError> {
        let budget = self.budget.clone();
        zip::for_each_member(file, &budget, bar, |path, member| {
            self.read_member(layer, path, member)
        })
    }

    /// Reads a member of an archive. If it is broken and may be an advisory, the failure is put off
    /// until the rest of the file shows whether it is an archive of advisories.
    fn read_member(
        &mut self,
        archive: Layer,
        path: &str,
        input: &mut dyn Read,
    ) -> Result<(), LoadError> {
        if is_clutter(path) {
            return Ok(());
        }
        self.is_archive = true;
        let may_be_advisory = path.ends_with(".json") && !self.intake.has_records();
        let outcome = if may_be_advisory {
            self.read_likely_advisory(archive, path, input)
        } else {
            self.read_layer(archive.member(path), input)
        };
        let reason = match outcome {
            Err(LoadError::Refused(reason)) => format!("in {}, {reason}", quoted(path)),
            outcome => return outcome,
        };
        let may_go_on =
            self.broken_members.len() < MAX_BROKEN_MEMBERS && self.budget.exceeded().is_none();
        if may_be_advisory && may_go_on && !self.intake.has_records() {
            self.broken_members.push(reason);
            return Ok(());
        }
        Err(LoadError::Refused(reason))
    }

    /// Reads a member that is one sound advisory with a single pass over its JSON, and any other
    /// member as a layer. Recognising a layer takes several times as long as an advisory does.
    fn read_likely_advisory(
        &mut self,
        archive: Layer,
        path: &str,
        input: &mut dyn Read,
    ) -> Result<(), LoadError> {
        let mut start = Vec::with_capacity(NON_JSON_HEAD_BYTES);
        fill_head(&mut start, input, SMALL_MEMBER_BYTES)?;
        if start.len() < SMALL_MEMBER_BYTES
            && let Ok(text) = str::from_utf8(&start)
            && self.intake.advisory_if_sound(text)?
        {
            if let Some(checksum) = &mut self.checksum {
                checksum.update(text);
            }
            return Ok(());
        }
        self.read_layer(archive.member(path), &mut Cursor::new(start).chain(input))
    }

    /// Decodes a text, recognises its format by its start, and loads it.
    fn read_text(&mut self, layer: Layer, input: &mut dyn Read) -> Result<(), LoadError> {
        let checksum = self.checksum.as_mut();
        let mut decoded = decoding(HashingReader { input, checksum });
        let mut head_bytes = Vec::new();
        fill_head(&mut head_bytes, &mut decoded, HEAD_BYTES)?;
        let is_json = match head_bytes.trim_ascii_start().first() {
            None if head_bytes.len() < HEAD_BYTES => return Err(ImportError::Empty.into()),
            Some(b'<') => return Err(ImportError::Markup.into()),
            Some(b'{' | b'[') | None => true,
            Some(_) => false,
        };
        if !is_json {
            fill_head(&mut head_bytes, &mut decoded, NON_JSON_HEAD_BYTES)?;
        }
        let head = Head {
            file_name: layer.name,
            bytes: &head_bytes,
            is_json,
        };
        let mut text = Cursor::new(&head_bytes).chain(decoded);
        for provider in PROVIDERS {
            if let FileFormat::Own { recognises, load } = provider.format
                && recognises(&head)
            {
                load(&head, &mut text, self.intake)?;
                self.single_file_sources.push(provider.name);
                return Ok(());
            }
        }
        if !is_json {
            return Err(ImportError::UnknownFormat.into());
        }
        match json::read(text, self.intake)? {
            JsonText::KevCatalog => self.single_file_sources.push(kev::PROVIDER.name),
            JsonText::Records(document) => self.documents.push(Document {
                feed: layer.feed,
                is_lone_chunk: !layer.is_in_archive && layer.name.contains("-chunk-"),
                ..document
            }),
        }
        Ok(())
    }
}

/// Whether a path is something that file managers leave in folders and archives, or one of NVD's
/// `.meta` files, which are read with their feeds.
pub(super) fn is_clutter(path: &str) -> bool {
    let is_clutter_name = |name: &str| match name {
        "." | ".." => false,
        "__MACOSX" | "Thumbs.db" | "desktop.ini" => true,
        _ => name.starts_with('.'),
    };
    path.ends_with(".meta") || path.split(['/', '\\']).any(is_clutter_name)
}

/// Reads from `input` until `head` has `length` bytes or the input ends.
fn fill_head(head: &mut Vec<u8>, input: &mut dyn Read, length: usize) -> Result<(), ImportError> {
    let missing = (length - head.len()) as u64;
    input
        .take(missing)
        .read_to_end(head)
        .map_err(ImportError::Damaged)?;
    Ok(())
}

/// Returns a copy of `input` on disk. `io::copy` would not tell a full disk from damaged input.
fn copy_to_temporary_file(input: &mut dyn BufRead) -> Result<File, LoadError> {
    let mut copy = tempfile::tempfile()?;
    loop {
        let chunk = input.fill_buf().map_err(ImportError::Damaged)?;
        if chunk.is_empty() {
            break;
        }
        copy.write_all(chunk)?;
        let length = chunk.len();
        input.consume(length);
    }
    Ok(copy)
}

fn upper_case_hex(checksum: Sha256) -> String {
    checksum
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02X}"))
        .collect()
}

/// Adds all that is read through it to a checksum, if there is one.
struct HashingReader<'a, R> {
    input: R,
    checksum: Option<&'a mut Sha256>,
}

impl<R: Read> Read for HashingReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        if let Some(checksum) = &mut self.checksum {
            checksum.update(&buffer[..count]);
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_file_managers_leave_behind_is_skipped() {
        for (path, expected) in [
            ("__MACOSX/feed.json", true),
            ("feeds/.DS_Store", true),
            (r"feeds\Thumbs.db", true),
            ("nvdcve-2.0-2021.meta", true),
            ("./feeds/feed.json", false),
            ("../feed.json", false),
        ] {
            assert_eq!(is_clutter(path), expected, "{path}");
        }
    }
}
