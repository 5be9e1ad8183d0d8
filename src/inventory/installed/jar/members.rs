//! Goes through a zip archive that can only be read forwards.
//!
//! Zip libraries need the directory at the archive's end, or each member's size before its content,
//! which Java's own writer leaves out. Here the header of each member is searched for, so a jar of any
//! size takes no memory, and its classes are never unpacked.

use std::io::{self, BufRead, Read};

use flate2::bufread::DeflateDecoder;

use super::JarError;
use crate::inventory::error::ReadError;

/// Each record starts with `PK` and two such bytes.
const MEMBER_MARK: [u8; 2] = [3, 4];
const END_MARK: [u8; 2] = [5, 6];
const SIZE_MARK: &[u8] = b"PK\x07\x08";
const MAX_UNSIZED_BYTES: u64 = 64 << 20;
const HEADER_BYTES: usize = 26;
const IS_ENCRYPTED: u16 = 1;
const HAS_SIZE_AFTERWARDS: u16 = 8;
const STORED: u16 = 0;
const DEFLATED: u16 = 8;
/// The highest version of the format, and the highest method, that a header can have. Packed bytes
/// that look like a header nearly never stay below both.
const MAX_FORMAT_VERSION: u16 = 63;
const MAX_METHOD: u16 = 99;

/// The content of one member, which need not be opened.
pub(super) struct Member<'a> {
    packed: &'a mut dyn BufRead,
    method: u16,
    knows_size: bool,
    is_encrypted: bool,
}

impl Member<'_> {
    pub fn open(&mut self) -> Result<Box<dyn Read + '_>, ReadError> {
        match self.method {
            _ if self.is_encrypted => Err(JarError::OtherPacking.into()),
            STORED if self.knows_size => Ok(Box::new(&mut self.packed)),
            STORED => Ok(Box::new(io::Cursor::new(read_up_to_size(self.packed)?))),
            DEFLATED => Ok(Box::new(DeflateDecoder::new(&mut self.packed))),
            _ => Err(JarError::OtherPacking.into()),
        }
    }
}

/// Reads a stored member of unknown size. It ends at the record that has its checksum and its size.
fn read_up_to_size(input: &mut dyn BufRead) -> Result<Vec<u8>, ReadError> {
    let mut input = input.take(MAX_UNSIZED_BYTES);
    let mut bytes = Vec::new();
    while input.read_until(SIZE_MARK[3], &mut bytes)? > 0 {
        if bytes.ends_with(SIZE_MARK) {
            let size = bytes.len() - SIZE_MARK.len();
            (&mut input).take(8).read_to_end(&mut bytes)?;
            if bytes.ends_with(&(size as u32).to_le_bytes()) {
                bytes.truncate(size);
                return Ok(bytes);
            }
        }
    }
    Err(JarError::OtherPacking.into())
}

/// Calls `visit` with the path of each member. Fails unless the archive ends as a whole one does.
pub(super) fn for_each_member(
    input: &mut dyn BufRead,
    mut visit: impl FnMut(&str, &mut Member) -> Result<(), ReadError>,
) -> Result<(), ReadError> {
    let mut has_ended = false;
    while let Some(mark) = next_mark(input)? {
        has_ended |= mark == END_MARK;
        let mut header = [0; HEADER_BYTES];
        if mark != MEMBER_MARK || input.read_exact(&mut header).is_err() {
            continue;
        }
        let number = |offset: usize| u16::from_le_bytes([header[offset], header[offset + 1]]);
        if number(0) & 0xff > MAX_FORMAT_VERSION || number(4) > MAX_METHOD {
            continue;
        }
        has_ended = false;
        let flags = number(2);
        let method = number(4);
        let size = u32::from(number(14)) | u32::from(number(16)) << 16;
        let mut path = Vec::new();
        input.take(number(22).into()).read_to_end(&mut path)?;
        io::copy(&mut input.take(number(24).into()), &mut io::sink())?;

        let knows_size = size != u32::MAX && (flags & HAS_SIZE_AFTERWARDS == 0 || size > 0);
        let mut packed = input.take(if knows_size { size.into() } else { u64::MAX });
        let mut member = Member {
            packed: &mut packed,
            method,
            knows_size,
            is_encrypted: flags & IS_ENCRYPTED != 0,
        };
        visit(&String::from_utf8_lossy(&path), &mut member)?;
        while knows_size && let rest @ 1.. = packed.fill_buf()?.len() {
            packed.consume(rest);
        }
    }
    if has_ended {
        Ok(())
    } else {
        Err(JarError::NoDirectory.into())
    }
}

/// Skips past the next `PK`, and returns the two bytes after it if they mark a member or the end.
fn next_mark(input: &mut dyn BufRead) -> io::Result<Option<[u8; 2]>> {
    while input.skip_until(b'P')? > 0 {
        if !skip_byte(input, b'K')? {
            continue;
        }
        for mark in [MEMBER_MARK, END_MARK] {
            if skip_byte(input, mark[0])? && skip_byte(input, mark[1])? {
                return Ok(Some(mark));
            }
        }
    }
    Ok(None)
}

/// Skips the next byte if it is `expected`, and returns whether it was.
fn skip_byte(input: &mut dyn BufRead, expected: u8) -> io::Result<bool> {
    let is_next = input.fill_buf()?.first() == Some(&expected);
    input.consume(is_next.into());
    Ok(is_next)
}
