//! The stored form of a record: its JSON without white space, as one zstd frame with a checksum.

use std::{io, sync::LazyLock};

use zstd::{
    bulk::{Compressor, Decompressor},
    dict::{DecoderDictionary, EncoderDictionary},
    zstd_safe::get_frame_content_size,
};

use crate::host::store::StoreError;

/// Text that records have in common. It is part of the file format: stored frames point into it.
const DICTIONARY: &[u8] = include_bytes!("../../migrations/mirror/dictionary.txt");
/// Text that advisories have in common. It stands in front of [`DICTIONARY`], because a frame counts
/// from a dictionary's end. So one dictionary unpacks the frames of every format of the file.
const ADVISORY_TEXT: &[u8] = include_bytes!("../../migrations/mirror/advisory_dictionary.txt");
const COMPRESSION_LEVEL: i32 = 1;
const LEVEL_WITHOUT_TABLES: i32 = -1;
/// The size of the largest record that can be stored. A frame that claims more is damaged.
pub const MAX_RECORD_BYTES: usize = 64 << 20;

fn whole_dictionary() -> Vec<u8> {
    [ADVISORY_TEXT, DICTIONARY].concat()
}

/// Turns records into frames, and reuses its buffers from one record to the next.
pub struct Packer {
    compressor: Compressor<'static>,
    compact_json: Vec<u8>,
}

impl Packer {
    /// Makes a packer for NVD's records.
    pub fn for_records() -> io::Result<Self> {
        static PREPARED: LazyLock<EncoderDictionary> =
            LazyLock::new(|| EncoderDictionary::copy(DICTIONARY, COMPRESSION_LEVEL));
        Self::new(&PREPARED)
    }

    /// Makes a packer for OSV's advisories.
    pub fn for_advisories() -> io::Result<Self> {
        static PREPARED: LazyLock<EncoderDictionary> =
            LazyLock::new(|| EncoderDictionary::copy(&whole_dictionary(), COMPRESSION_LEVEL));
        Self::new(&PREPARED)
    }

    /// Makes a packer for abridged advisories. A frame of theirs is so short that building a table for
    /// its letters would take half of its time, and save a few bytes.
    pub fn for_short_advisories() -> io::Result<Self> {
        static PREPARED: LazyLock<EncoderDictionary> =
            LazyLock::new(|| EncoderDictionary::copy(&whole_dictionary(), LEVEL_WITHOUT_TABLES));
        Self::new(&PREPARED)
    }

    fn new(dictionary: &'static EncoderDictionary<'static>) -> io::Result<Self> {
        let mut compressor = Compressor::with_prepared_dictionary(dictionary)?;
        compressor.include_checksum(true)?;
        Ok(Self {
            compressor,
            compact_json: Vec::new(),
        })
    }

    /// Returns the frame of a record. `json` must be valid JSON.
    pub fn pack(&mut self, json: &str) -> io::Result<Vec<u8>> {
        self.compact_json.clear();
        append_compact(json.as_bytes(), &mut self.compact_json);
        let mut frame = self.compressor.compress(&self.compact_json)?;
        frame.shrink_to_fit();
        Ok(frame)
    }
}

/// Appends `json` to `compact` without the white space between its tokens. Numbers and escapes stay
/// exactly as they are written.
fn append_compact(json: &[u8], compact: &mut Vec<u8>) {
    let mut uncopied_from = 0;
    let mut position = 0;
    while let Some(&byte) = json.get(position) {
        match byte {
            b'"' => position = end_of_string(json, position + 1),
            b' ' | b'\n' | b'\r' | b'\t' => {
                if uncopied_from < position {
                    compact.extend_from_slice(&json[uncopied_from..position]);
                }
                position += 1;
                uncopied_from = position;
            }
            _ => position += 1,
        }
    }
    compact.extend_from_slice(&json[uncopied_from..]);
}

/// Returns the position after the closing quote of the string whose content begins at `start`.
fn end_of_string(json: &[u8], start: usize) -> usize {
    let mut position = start;
    while let Some(rest) = json.get(position..)
        && let Some(offset) = memchr::memchr2(b'"', b'\\', rest)
    {
        position += offset + 1;
        if rest[offset] == b'"' {
            break;
        }
        // Whatever follows a backslash is escaped, and so cannot end the string.
        position += 1;
    }
    position
}

/// Turns frames back into JSON.
pub struct Unpacker(Decompressor<'static>);

impl Unpacker {
    pub fn new() -> io::Result<Self> {
        static PREPARED: LazyLock<DecoderDictionary> =
            LazyLock::new(|| DecoderDictionary::copy(&whole_dictionary()));
        Decompressor::with_prepared_dictionary(&PREPARED).map(Self)
    }

    /// Returns the JSON in a frame, or fails with a corruption error if the frame is damaged.
    pub fn unpack(&mut self, frame: &[u8]) -> Result<String, StoreError> {
        self.decompress(frame)
            .ok_or_else(|| StoreError::corrupt("a record is damaged"))
    }

    fn decompress(&mut self, frame: &[u8]) -> Option<String> {
        let size = get_frame_content_size(frame).ok()??;
        if size > MAX_RECORD_BYTES as u64 {
            return None;
        }
        let json = self.0.decompress(frame, size as usize).ok()?;
        String::from_utf8(json).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(json: &str, expected: &str) {
        let frame = Packer::for_records().unwrap().pack(json).unwrap();
        assert_eq!(Unpacker::new().unwrap().unpack(&frame).unwrap(), expected);
    }

    #[test]
    fn a_record_loses_its_layout_and_nothing_else() {
        check(
            "{ \"a b\" : [ 10.0,\r\n\t\"\\\" \\\\\" , \"\\u00e9 \" ] }",
            r#"{"a b":[10.0,"\" \\","\u00e9 "]}"#,
        );
        check(" [ 1E+2 , -0.0 , \"\" , \" \" ]\n", r#"[1E+2,-0.0,""," "]"#);
        check("{}", "{}");
    }

    #[test]
    fn a_cut_or_altered_frame_is_reported_as_damage() {
        let frame = Packer::for_records()
            .unwrap()
            .pack(r#"{"id":"CVE-2021-44228"}"#)
            .unwrap();
        let mut altered = frame.clone();
        *altered.last_mut().unwrap() ^= 1;
        for damaged in [&frame[..0], &frame[..frame.len() - 1], &altered[..]] {
            let error = Unpacker::new().unwrap().unpack(damaged).unwrap_err();
            assert!(error.is_corruption());
        }
    }
}
