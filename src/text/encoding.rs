//! Text as editors and PowerShell save it. Without a byte order mark, the bytes pass unchanged.

use std::{borrow::Cow, io::Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// As UTF-8, without a byte order mark.
pub fn decoded(bytes: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(bytes) {
        None => bytes.into(),
        Some((encoding, mark)) if encoding == UTF_8 => bytes[mark..].into(),
        Some((encoding, _)) => encoding
            .decode_with_bom_removal(bytes)
            .0
            .into_owned()
            .into_bytes()
            .into(),
    }
}

/// The same for a stream.
pub fn decoding(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input)
}
