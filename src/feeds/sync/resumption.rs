//! Decides which bytes of a download that broke off can be kept, so that only pieces of one edition
//! of a file are ever joined.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use reqwest::{Response, header};
use serde::{Deserialize, Serialize};

use super::download::{Target, header_text};
use crate::host::{locks::open_or_create, store::with_suffix};

/// What shows that the bytes in a download's file belong to the file that the server has.
pub enum Resumption<'a> {
    /// A checksum will show it afterwards, so it is safe to go on after any bytes.
    Checksum,
    /// The ETag shows it, which is remembered only during this download.
    Etag,
    /// The ETag shows it, which is kept with this file for later runs.
    KeptEtag(&'a PartialDownload),
}

impl Resumption<'_> {
    /// Returns the ETag with which an earlier run got the bytes of the file from `url`.
    pub(super) fn earlier_etag(&self, url: &str) -> Option<String> {
        let Self::KeptEtag(partial) = self else {
            return None;
        };
        partial.read_note().filter(|note| note.url == url)?.etag
    }

    /// Keeps for later runs which edition the bytes of the file are from.
    pub(super) fn note(
        &self,
        url: &str,
        etag: &Option<String>,
        length: Option<u64>,
    ) -> io::Result<()> {
        let Self::KeptEtag(partial) = self else {
            return Ok(());
        };
        let note = Note {
            url: url.to_owned(),
            etag: etag.clone(),
            length,
        };
        fs::write(partial.note_path(), serde_json::to_vec(&note)?)
    }
}

/// A download's file that outlives the process, with a note beside it that says what it is a part of.
pub struct PartialDownload {
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Note {
    url: String,
    etag: Option<String>,
    /// The length of the whole file, if the server gave it.
    length: Option<u64>,
}

impl PartialDownload {
    /// Names the download of the source with this `key` in `folder`. It need not exist.
    pub fn new(folder: &Path, key: &str) -> Self {
        let path = folder.join(format!("{key}.part"));
        Self { path }
    }

    pub fn open(&self) -> io::Result<File> {
        open_or_create(&self.path)
    }

    /// Returns how many bytes have come and how many there are in all, if both are known.
    pub fn progress(&self) -> Option<(u64, u64)> {
        let received = self.path.metadata().ok()?.len();
        Some((received, self.read_note()?.length?))
    }

    /// Deletes a download that has failed before its first byte.
    pub fn remove_if_empty(&self) {
        if self
            .path
            .metadata()
            .is_ok_and(|metadata| metadata.len() == 0)
        {
            self.remove();
        }
    }

    /// Deletes the file and its note. What cannot be deleted is overwritten by the next download.
    pub fn remove(&self) {
        let _ = fs::remove_file(self.note_path());
        let _ = fs::remove_file(&self.path);
    }

    fn note_path(&self) -> PathBuf {
        with_suffix(&self.path, ".json")
    }

    fn read_note(&self) -> Option<Note> {
        serde_json::from_slice(&fs::read(self.note_path()).ok()?).ok()
    }
}

/// The start of a file, which a request asks the server to leave out.
#[derive(Default)]
pub(super) struct KeptPart {
    pub bytes: u64,
    /// The ETag of the edition that these bytes are from. If the file has changed since, the
    /// server sends all of it.
    pub etag: Option<String>,
}

impl KeptPart {
    /// Returns what can be kept of the target's file, whose bytes came with `etag`.
    pub fn of(target: &Target, etag: Option<&str>) -> io::Result<Self> {
        let bytes = target.file.metadata()?.len();
        Ok(match (&target.resumption, etag) {
            (Resumption::Checksum, _) => Self { bytes, etag: None },
            // A weak ETag does not promise the same bytes.
            (_, Some(etag)) if bytes > 0 && !etag.starts_with("W/") => Self {
                bytes,
                etag: Some(etag.to_owned()),
            },
            _ => Self::default(),
        })
    }

    /// Returns the `Range` that asks for the rest, or `None` if nothing is kept.
    pub fn range(&self) -> Option<String> {
        (self.bytes > 0).then(|| format!("bytes={}-", self.bytes))
    }

    /// Whether a response with the status 416 means that nothing follows these bytes.
    pub fn is_whole_by(&self, response: &Response) -> bool {
        let stated = header_text(response, header::CONTENT_RANGE);
        let is_as_long = stated == Some(&format!("bytes */{}", self.bytes));
        self.bytes > 0 && (self.etag.is_none() || is_as_long)
    }

    /// Whether the body of a partial response follows on from these bytes.
    pub fn is_continued_by(&self, response: &Response) -> bool {
        let starts_here = header_text(response, header::CONTENT_RANGE)
            .is_some_and(|range| range.starts_with(&format!("bytes {}-", self.bytes)));
        // Not every server heeds `If-Range`.
        let is_same_edition =
            self.etag.is_none() || self.etag.as_deref() == header_text(response, header::ETAG);
        starts_here && is_same_edition
    }
}
