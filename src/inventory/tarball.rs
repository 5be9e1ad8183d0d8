//! Goes through a tar archive, which may be compressed, within limits on what it unpacks to.
//!
//! Nothing is written anywhere. A member's path is only a name, and `..` stops at the top.

use std::{
    cell::Cell,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
};

use flate2::bufread::MultiGzDecoder;
use tar::{Archive, Entry, EntryType};

use super::error::{FormatError, ReadError};

pub const BUFFER_BYTES: usize = 128 << 10;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
const TAR_MAGIC_OFFSET: usize = 257;
const TAR_MAGIC: &[u8] = b"ustar";

pub const MAX_UNPACKED_BYTES: u64 = 64 << 30;
/// Beyond this size, an archive may unpack to no more than [`MAX_RATIO`] times its own.
const FREE_BYTES: u64 = 4 << 30;
const MAX_RATIO: u64 = 100;
const MAX_MEMBERS: usize = 2_000_000;
/// The tar reader holds in memory what stands between two members, such as long names.
const MAX_HEADER_BYTES: u64 = 1 << 20;
/// This is Linux's limit too.
const MAX_PATH_BYTES: usize = 4096;

#[derive(Debug, thiserror::Error)]
pub enum TarError {
    #[error("it is cut short or damaged ({0}). Save or pull it again")]
    Damaged(io::Error),
    #[error(
        "it unpacks to over {} GB, or to over {} GB and {MAX_RATIO} times its size, which is more \
         than a scan takes",
        MAX_UNPACKED_BYTES >> 30,
        FREE_BYTES >> 30
    )]
    TooLarge,
    #[error("it has over {MAX_MEMBERS} files, which is more than a scan takes")]
    TooManyMembers,
}

impl FormatError for TarError {}

/// The header of one member.
pub struct Member {
    /// The path from the top, without `.` and `..`.
    pub path: String,
    pub kind: MemberKind,
    pub size: u64,
    /// Where its content starts in the unpacked archive.
    pub start: u64,
}

pub enum MemberKind {
    File,
    Folder,
    /// This has what is written in the link.
    Link(String),
    /// This has the path of the member that has the content.
    HardLink(String),
    Other,
}

/// How an archive ended.
pub struct Ending {
    /// Whether it has the empty block that marks its end. Some builders of layers leave that out.
    pub is_marked: bool,
}

pub fn is_compressed(start: &[u8]) -> bool {
    start.starts_with(GZIP_MAGIC) || start.starts_with(ZSTD_MAGIC)
}

pub fn is_tar(start: &[u8]) -> bool {
    start
        .get(TAR_MAGIC_OFFSET..)
        .is_some_and(|rest| rest.starts_with(TAR_MAGIC))
}

/// Unpacks gzip or zstd, going by the first bytes, since the media type of a layer may be wrong.
pub fn unpacked<'a>(mut input: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let start = input.fill_buf()?;
    if start.starts_with(GZIP_MAGIC) {
        Ok(Box::new(MultiGzDecoder::new(input)))
    } else if is_compressed(start) {
        Ok(Box::new(zstd::Decoder::with_buffer(input)?))
    } else {
        Ok(Box::new(input))
    }
}

/// Returns a path without empty parts, `.` and `..`.
pub fn plain_path(written: &str) -> String {
    let mut parts = Vec::new();
    for part in written.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.join("/")
}

/// Returns the path that the link at `path` leads to. An absolute one starts at the top of the tree.
pub fn link_target(path: &str, written: &str) -> String {
    if written.starts_with('/') {
        plain_path(written)
    } else {
        plain_path(&format!("{path}/../{written}"))
    }
}

impl Member {
    fn of<R: Read>(entry: &Entry<R>) -> io::Result<Self> {
        let text = |bytes: &[u8]| match bytes.len() {
            ..=MAX_PATH_BYTES => Ok(String::from_utf8_lossy(bytes).into_owned()),
            _ => Err(io::Error::other("a path is too long")),
        };
        let link = || text(&entry.link_name_bytes().unwrap_or_default());
        let kind = match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => MemberKind::File,
            EntryType::Directory => MemberKind::Folder,
            EntryType::Symlink => MemberKind::Link(link()?),
            EntryType::Link => MemberKind::HardLink(plain_path(&link()?)),
            _ => MemberKind::Other,
        };
        Ok(Self {
            path: plain_path(&text(&entry.path_bytes())?),
            kind,
            size: entry.size(),
            start: entry.raw_file_position(),
        })
    }
}

/// What has been read of an archive.
#[derive(Default)]
struct Meter {
    /// The bytes since the last member ended, or `None` inside a member.
    header_bytes: Cell<Option<u64>>,
    has_run_out: Cell<bool>,
}

struct Metered<'m, R> {
    input: R,
    meter: &'m Meter,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        if count == 0 && !buffer.is_empty() {
            self.meter.has_run_out.set(true);
        }
        let header_bytes = self
            .meter
            .header_bytes
            .get()
            .map(|bytes| bytes + count as u64);
        self.meter.header_bytes.set(header_bytes);
        if header_bytes > Some(MAX_HEADER_BYTES) {
            return Err(io::Error::other("a header is too long"));
        }
        Ok(count)
    }
}

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.input.seek(position)
    }
}

/// Calls `visit` with each header of an archive that is not compressed, for as long as it returns true.
pub fn for_each_header(
    input: impl Read + Seek,
    mut visit: impl FnMut(Member) -> bool,
) -> io::Result<()> {
    let meter = &Meter::default();
    meter.header_bytes.set(Some(0));
    for entry in Archive::new(Metered { input, meter }).entries_with_seek()? {
        if !visit(Member::of(&entry?)?) {
            break;
        }
        meter.header_bytes.set(Some(0));
    }
    Ok(())
}

/// Calls `visit` with each member of an unpacked archive, and reads `input` to its end. The archive
/// had `packed_size` bytes as it came, or that is 0 and not known.
pub fn for_each_member(
    input: impl Read,
    packed_size: u64,
    mut visit: impl FnMut(Member, &mut dyn BufRead) -> Result<(), ReadError>,
) -> Result<Ending, ReadError> {
    let mut allowed = match packed_size {
        0 => MAX_UNPACKED_BYTES,
        size => size
            .saturating_mul(MAX_RATIO)
            .clamp(FREE_BYTES, MAX_UNPACKED_BYTES),
    };
    let meter = &Meter::default();
    meter.header_bytes.set(Some(0));
    let input = BufReader::with_capacity(BUFFER_BYTES, input);
    let mut archive = Archive::new(Metered { input, meter });
    for (count, entry) in archive.entries().map_err(TarError::Damaged)?.enumerate() {
        let entry = entry.map_err(TarError::Damaged)?;
        let member = Member::of(&entry).map_err(TarError::Damaged)?;
        let header_bytes = meter.header_bytes.take().unwrap_or_default();
        let size = member.size.saturating_add(header_bytes);
        allowed = allowed.checked_sub(size).ok_or(TarError::TooLarge)?;
        if count == MAX_MEMBERS {
            return Err(TarError::TooManyMembers.into());
        }
        let capacity = member.size.min(BUFFER_BYTES as u64) as usize;
        let mut content = BufReader::with_capacity(capacity.max(1), entry);
        visit(member, &mut content)?;
        io::copy(&mut content, &mut io::sink()).map_err(TarError::Damaged)?;
        if meter.has_run_out.get() {
            return Err(TarError::Damaged(io::ErrorKind::UnexpectedEof.into()).into());
        }
        meter.header_bytes.set(Some(0));
    }
    let is_marked = !meter.has_run_out.get();
    // The checksum of a compressed archive comes after its last member.
    let mut rest = archive.into_inner().input.take(allowed);
    io::copy(&mut rest, &mut io::sink()).map_err(TarError::Damaged)?;
    match rest.limit() {
        0 => Err(TarError::TooLarge.into()),
        _ => Ok(Ending { is_marked }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_and_no_link_leads_above_the_top() {
        assert_eq!(plain_path("./a//b/../../../etc/./passwd"), "etc/passwd");
        for (written, expected) in [
            ("../usr/lib/os-release", "usr/lib/os-release"),
            ("/usr/lib/os-release", "usr/lib/os-release"),
            ("../../../secret", "secret"),
            ("other", "etc/other"),
        ] {
            assert_eq!(link_target("etc/os-release", written), expected);
        }
    }
}
