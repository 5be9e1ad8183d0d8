//! Decodes text as editors and PowerShell save it: UTF-8 or UTF-16, with a byte order mark.

use std::{borrow::Cow, io::Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// Returns the bytes as UTF-8 without a byte order mark. Bytes that have no mark pass unchanged.
pub fn decoded(bytes: &[u8]) -> Cow<'_, [u8]> {
    let Some((encoding, mark_length)) = Encoding::for_bom(bytes) else {
        return Cow::Borrowed(bytes);
    };
    if encoding == UTF_8 {
        return Cow::Borrowed(&bytes[mark_length..]);
    }
    let (text, _had_errors) = encoding.decode_with_bom_removal(bytes);
    Cow::Owned(text.into_owned().into_bytes())
}

/// Wraps a stream so that it is decoded while it is read, in the way of [`decoded`].
pub fn decoding(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_decides_the_encoding_and_is_dropped() {
        let cases: [(&[u8], &[u8]); 4] = [
            (b"\xef\xbb\xbf{}", b"{}"),
            (b"\xff\xfe{\0}\0", b"{}"),
            (b"\xfe\xff\0{\0}", b"{}"),
            (b"caf\xe9", b"caf\xe9"),
        ];
        for (saved, expected) in cases {
            assert_eq!(&*decoded(saved), expected);
            let mut streamed = Vec::new();
            decoding(saved).read_to_end(&mut streamed).unwrap();
            assert_eq!(streamed, expected);
        }
    }
}
