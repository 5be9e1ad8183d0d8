//! Turns the bytes of a file into the text that the extractors parse.

use std::{borrow::Cow, io::Read};

use super::{FileError, OpenFile};
use crate::text::encoding::decoded;

/// Reads and decodes a stream, such as standard input, within the limit on a file's size.
pub fn read_stream(reader: impl Read) -> Result<String, FileError> {
    let stream = OpenFile {
        size: 0,
        reader: Box::new(reader),
    };
    decode(stream.into_bytes()?)
}

/// Decodes UTF-8, or any encoding with a byte order mark, and turns all line ends into `\n`.
/// Invalid bytes are replaced, so that a stray byte in a comment does no harm.
pub fn decode(mut bytes: Vec<u8>) -> Result<String, FileError> {
    if let Cow::Owned(transcoded) = decoded(&bytes) {
        bytes = transcoded;
    }
    let mut text = match String::from_utf8(bytes) {
        Ok(text) => text,
        Err(error) => String::from_utf8_lossy(error.as_bytes()).into_owned(),
    };
    let length_of_marks = text.len() - text.trim_start_matches('\u{feff}').len();
    text.drain(..length_of_marks);

    if memchr::memchr(0, text.as_bytes()).is_some() {
        return Err(FileError::NotText);
    }
    if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_decoded_as_editors_save_it_and_other_bytes_are_refused() {
        let cases: [(&[u8], Option<&str>); 5] = [
            (b"\xef\xbb\xbfa\r\nb\r", Some("a\nb\n")),
            (b"\xff\xfea\0\n\0", Some("a\n")),
            (b"\xfe\xff\0a", Some("a")),
            (b"# caf\xe9", Some("# caf\u{fffd}")),
            (b"PK\x03\x04\0", None),
        ];
        for (bytes, expected) in cases {
            assert_eq!(decode(bytes.to_vec()).ok().as_deref(), expected);
        }
    }
}
