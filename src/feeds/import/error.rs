//! The reasons for which a file is refused.

use std::{io, path::PathBuf};

use nvd_mcp_arguments::quoted;
use thiserror::Error;

use crate::mirror::LoadError;

/// The remedy for a file that holds the wrong thing.
const ACCEPTED: &str = "Use NVD's 2.0 feeds or API replies, JSON Lines of its records, CISA's KEV \
    catalog as JSON, EPSS scores as CSV, OSV's advisories, the index of Exploit-DB, Metasploit or \
    Nuclei, or endoflife.date's products, each plain or as gz, zip or tar.gz";

/// What is wrong with a file. Each text completes "FILE was not loaded:", and ends with a remedy.
#[derive(Debug, Error)]
pub enum ImportError {
    #[error("it is a pipe, a socket or a device. Name a plain file, or remove it")]
    NotAPlainFile,
    #[error("it cannot be opened ({0}). Check the path")]
    CannotOpen(io::Error),
    #[error("it is cut short or damaged ({0}). Copy or download it again")]
    Damaged(io::Error),
    #[error("its checksum in {} cannot be read. Download that again, or remove it", .0.display())]
    UnreadableChecksum(PathBuf),
    #[error("its checksum is not that in {}. Download both again", .0.display())]
    WrongChecksum(PathBuf),

    #[error("it is packed too many times over. Unpack it first")]
    TooManyLayers,
    #[error(
        "the zip is encrypted, or compressed with another method than Deflate. Unpack it first"
    )]
    UnsupportedZip,
    #[error(transparent)]
    OverLimit(#[from] ExceededLimit),
    #[error("the archive has no data. {ACCEPTED}")]
    EmptyArchive,

    #[error("it is empty. {ACCEPTED}")]
    Empty,
    #[error("it is HTML or XML, perhaps a saved error page. {ACCEPTED}")]
    Markup,
    #[error("it is in no known format. {ACCEPTED}")]
    UnknownFormat,

    #[error("its JSON is cut short at line {line}. Copy or download it again")]
    TruncatedJson { line: usize },
    #[error("its JSON is not valid at line {line}. Copy or download it again")]
    InvalidJson { line: usize },
    #[error("the text before line {line} is not UTF-8. Save it as UTF-8")]
    NotUtf8 { line: usize },
    #[error(
        "it has more than 4 MiB of white space in a row, as no real data does. Check where it came \
         from"
    )]
    TooMuchWhiteSpace,
    #[error("the value at line {line} is too large to be a record. {ACCEPTED}")]
    ValueTooLarge { line: usize },

    #[error("it has no records. {ACCEPTED}")]
    NoRecords,
    #[error("it is not in NVD's 2.0 format. {ACCEPTED}")]
    OtherNvdFormat,
    #[error(
        "the object that ends at line {line} is no record of NVD's or OSV's: {}. {ACCEPTED}",
        quoted(.json)
    )]
    UnknownObject { line: usize, json: String },
    #[error("a record has no valid id: {excerpt}. Correct or remove it")]
    RecordWithoutId { excerpt: String },
    #[error("{reason}. Correct or remove it")]
    UnreadableAdvisory { reason: String },
    #[error("it has KEV entries without their catalog. Use CISA's whole file")]
    LooseKevEntries,
    #[error("{reason}. Use CISA's whole file")]
    InvalidKevCatalog { reason: String },
}

/// The limit on unpacking that a file went over.
#[derive(Debug, Clone, Copy, Error)]
pub enum ExceededLimit {
    #[error(
        "it unpacks to more than 32 GiB, or to more than 100 times its size, as no real data does. \
         Check where it came from, or unpack it first"
    )]
    UnpackedSize,
    #[error(
        "it has more than 5,000,000 members, as no real archive does. Check where it came from"
    )]
    Members,
    #[error("one of its tar headers is larger than 1 MiB. Check where it came from")]
    TarHeaderSize,
}

impl From<ImportError> for LoadError {
    fn from(error: ImportError) -> Self {
        Self::Refused(error.to_string())
    }
}
