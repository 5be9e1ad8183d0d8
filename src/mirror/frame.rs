//! A record on disk: its JSON without white space, as one zstd frame with a checksum.

use std::{io, sync::LazyLock};

use zstd::{
    bulk::{Compressor, Decompressor},
    dict::{DecoderDictionary, EncoderDictionary},
    zstd_safe::get_frame_content_size,
};

use crate::host::store::StoreError;

/// Text that records have in common. It is part of the file format: stored frames point into it.
const DICTIONARY: &[u8] = include_bytes!("../../migrations/mirror/dictionary.txt");
const LEVEL: i32 = 1;
pub const MAX_RECORD_BYTES: usize = 64 << 20;

pub struct Packer {
    compressor: Compressor<'static>,
    compact: Vec<u8>,
}

impl Packer {
    pub fn new() -> io::Result<Self> {
        static PREPARED: LazyLock<EncoderDictionary> =
            LazyLock::new(|| EncoderDictionary::copy(DICTIONARY, LEVEL));
        let mut compressor = Compressor::with_prepared_dictionary(&PREPARED)?;
        compressor.include_checksum(true)?;
        Ok(Self {
            compressor,
            compact: Vec::new(),
        })
    }

    /// `json` must be valid.
    pub fn pack(&mut self, json: &str) -> io::Result<Vec<u8>> {
        self.compact.clear();
        append_compact(json.as_bytes(), &mut self.compact);
        let mut frame = self.compressor.compress(&self.compact)?;
        frame.shrink_to_fit();
        Ok(frame)
    }
}

/// Drops the white space between tokens, and leaves numbers and escapes exactly as they are.
fn append_compact(json: &[u8], compact: &mut Vec<u8>) {
    let (mut kept_from, mut at) = (0, 0);
    while let Some(&byte) = json.get(at) {
        at += 1;
        match byte {
            b'"' => {
                while let Some(found) = json
                    .get(at..)
                    .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
                {
                    at += found + 1;
                    if json[at - 1] == b'"' {
                        break;
                    }
                    at += 1;
                }
            }
            b' ' | b'\n' | b'\r' | b'\t' => {
                if kept_from + 1 < at {
                    compact.extend_from_slice(&json[kept_from..at - 1]);
                }
                kept_from = at;
            }
            _ => {}
        }
    }
    compact.extend_from_slice(&json[kept_from..]);
}

pub struct Unpacker(Decompressor<'static>);

impl Unpacker {
    pub fn new() -> io::Result<Self> {
        static PREPARED: LazyLock<DecoderDictionary> =
            LazyLock::new(|| DecoderDictionary::copy(DICTIONARY));
        Decompressor::with_prepared_dictionary(&PREPARED).map(Self)
    }

    pub fn unpack(&mut self, frame: &[u8]) -> Result<String, StoreError> {
        let size = get_frame_content_size(frame)
            .ok()
            .flatten()
            .filter(|&size| size <= MAX_RECORD_BYTES as u64);
        let json = size.and_then(|size| self.0.decompress(frame, size as usize).ok());
        json.and_then(|json| String::from_utf8(json).ok())
            .ok_or_else(|| StoreError::corrupt("a record is damaged"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_loses_its_layout_and_nothing_else() {
        let frame = Packer::new()
            .unwrap()
            .pack("{ \"a b\" : [ 10.0,\r\n\t\"\\\" \\\\\" , \"\\u00e9 \" ] }")
            .unwrap();
        assert_eq!(
            Unpacker::new().unwrap().unpack(&frame).unwrap(),
            r#"{"a b":[10.0,"\" \\","\u00e9 "]}"#
        );
    }
}
