//! Goes through the members of a zip archive.
//!
//! OSV's archives have some hundred thousand small members. So the directory is read as a stream, the
//! file is read ahead, and a small member is unpacked in one step.

use std::{
    cell::RefCell,
    fs::File,
    io::{self, Read},
    rc::Rc,
};

use flate2::read::DeflateDecoder;
use indicatif::ProgressBar;
use libdeflater::Decompressor;
use rawzip::{
    CompressionMethod, FileReader, RECOMMENDED_BUFFER_SIZE, ReaderAt, ZipEntry, ZipLocator,
};

use super::{ImportError, limits::Budget};
use crate::mirror::LoadError;

const SMALL_MEMBER_BYTES: u64 = 1 << 20;
const READ_AHEAD_BYTES: usize = 32 << 10;

/// Calls `visit` with the path and the unpacked content of each file in the archive. Reading a
/// member to its end verifies its checksum. `bar` follows the position in `file`.
pub fn for_each_member(
    file: File,
    budget: &Rc<Budget>,
    bar: &ProgressBar,
    mut visit: impl FnMut(&str, &mut dyn Read) -> Result<(), LoadError>,
) -> Result<(), LoadError> {
    let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
    let length = file.metadata()?.len();
    let archive = ZipLocator::new()
        .locate_in_reader(ReadAhead::new(file), &mut buffer, length)
        .map_err(|(_, error)| damaged(error))?;
    let mut directory = archive.entries(&mut buffer);
    let mut inflater = Decompressor::new();
    let mut member_count = 0;
    while let Some(member) = directory.next_entry().map_err(damaged)? {
        member_count += 1;
        budget.count_members(1).map_err(ImportError::Damaged)?;
        if member.is_dir() || member.mode().is_symlink() {
            continue;
        }
        if member.flags().is_encrypted() {
            return Err(ImportError::UnsupportedZip.into());
        }
        bar.set_position(member.local_header_offset());
        let size = member.uncompressed_size_hint();
        let packed_size = member.compressed_size_hint();
        budget
            .check_sizes(size, packed_size)
            .map_err(ImportError::Damaged)?;
        let path = String::from_utf8_lossy(member.file_path().as_bytes());
        let entry = archive.get_entry(member.wayfinder()).map_err(damaged)?;
        let content: &mut dyn Read = match member.compression_method() {
            CompressionMethod::STORE => &mut entry.verifying_reader(entry.reader()),
            CompressionMethod::DEFLATE => {
                if size.max(packed_size) < SMALL_MEMBER_BYTES
                    && let Some(content) = inflate_at_once(&entry, &mut inflater)
                {
                    &mut io::Cursor::new(content)
                } else {
                    // This also says what is wrong with a small member that is damaged.
                    &mut entry.verifying_reader(DeflateDecoder::new(entry.reader()))
                }
            }
            _ => return Err(ImportError::UnsupportedZip.into()),
        };
        visit(&path, &mut budget.count_unpacked(content))?;
    }
    // A damaged directory can end early without an error, which would pass for a smaller archive.
    if member_count < archive.entries_hint() {
        let cause = io::Error::other("its directory lacks some members");
        return Err(ImportError::Damaged(cause).into());
    }
    Ok(())
}

/// Returns a member's content, or `None` unless it has the size and the checksum that are stated.
fn inflate_at_once(entry: &ZipEntry<ReadAhead>, inflater: &mut Decompressor) -> Option<Vec<u8>> {
    let mut reader = entry.reader();
    let stated = reader.claim_verifier();
    let (start, end) = entry.compressed_data_range();
    let mut packed = vec![0; (end - start) as usize];
    reader.read_exact(&mut packed).ok()?;
    let mut content = vec![0; stated.uncompressed_size as usize];
    let size = inflater.deflate_decompress(&packed, &mut content).ok()?;
    (size == content.len() && libdeflater::crc32(&content) == stated.crc).then_some(content)
}

fn damaged(error: rawzip::Error) -> ImportError {
    ImportError::Damaged(io::Error::other(error))
}

/// A file that keeps what follows its last read, as the next member usually starts there.
struct ReadAhead {
    file: FileReader,
    window: RefCell<Window>,
}

#[derive(Default)]
struct Window {
    offset: u64,
    bytes: Vec<u8>,
}

impl ReadAhead {
    fn new(file: File) -> Self {
        Self {
            file: file.into(),
            window: RefCell::default(),
        }
    }
}

impl ReaderAt for ReadAhead {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if buffer.len() >= READ_AHEAD_BYTES {
            return self.file.read_at(buffer, offset);
        }
        let window = &mut *self.window.borrow_mut();
        if !(window.offset..window.offset + window.bytes.len() as u64).contains(&offset) {
            let mut bytes = std::mem::take(&mut window.bytes);
            bytes.resize(READ_AHEAD_BYTES, 0);
            let count = self.file.read_at(&mut bytes, offset)?;
            bytes.truncate(count);
            *window = Window { offset, bytes };
        }
        let mut ahead = &window.bytes[(offset - window.offset) as usize..];
        ahead.read(buffer)
    }
}
