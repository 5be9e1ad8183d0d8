//! Reads the list of crates that `cargo auditable` builds into a program, as JSON packed by zlib.

use std::io::{BufReader, Read};

use flate2::{Decompress, FlushDecompress, bufread::ZlibDecoder};
use memchr::memmem;
use serde::Deserialize;

use crate::{
    inventory::{Component, Item, Origin, error::ReadError, json::JsonError},
    model::Ecosystem,
};

/// zlib's header at its usual and at its higher levels.
const ZLIB_HEADERS: [&[u8]; 2] = [b"\x78\x9c", b"\x78\xda"];
const JSON_STARTS: [&[u8]; 2] = [b"{\"packages\":", b"{\"format\":"];
/// This is the limit of `cargo audit` too.
const MAX_JSON_BYTES: u64 = 8 << 20;
/// The first bytes of the JSON come out of no more than this, which has the longest table of codes.
const PROBED_BYTES: usize = 600;

#[derive(Deserialize)]
struct Document {
    packages: Vec<Crate>,
}

#[derive(Deserialize)]
struct Crate {
    name: String,
    version: String,
    source: String,
    kind: Option<String>,
}

/// What has been found so far in one program.
#[derive(Default)]
pub(super) struct AuditData {
    crates: Option<Vec<Crate>>,
    /// It is made once, as two bytes of machine code often look like a header.
    probe: Option<Decompress>,
}

impl AuditData {
    /// Reads the list if it starts in the first `searched` bytes of `window`.
    pub fn search(&mut self, window: &[u8], searched: usize) -> Result<(), ReadError> {
        for header in ZLIB_HEADERS {
            for start in memmem::find_iter(window, header).take_while(|start| *start < searched) {
                if self.crates.is_some() || !self.starts_like_list(&window[start..]) {
                    continue;
                }
                let json = ZlibDecoder::new(&window[start..]).take(MAX_JSON_BYTES);
                match serde_json::from_reader::<_, Document>(BufReader::new(json)) {
                    Ok(document) => self.crates = Some(document.packages),
                    // Other packed JSON may start in the same way.
                    Err(error) if error.is_data() => {}
                    Err(error) => return Err(JsonError::from(error).into()),
                }
            }
        }
        Ok(())
    }

    fn starts_like_list(&mut self, packed: &[u8]) -> bool {
        let probe = self.probe.get_or_insert_with(|| Decompress::new(true));
        probe.reset(true);
        let mut start = [0; 16];
        let packed = &packed[..packed.len().min(PROBED_BYTES)];
        // Whatever went wrong, the output then does not start as a list does.
        let _ = probe.decompress(packed, &mut start, FlushDecompress::None);
        JSON_STARTS
            .iter()
            .any(|expected| start.starts_with(expected))
    }

    /// The crates that only ran during the build are not in the program.
    pub fn into_items(self) -> impl Iterator<Item = Item> {
        let crates = self.crates.into_iter().flatten();
        crates
            .filter(|each| each.kind.as_deref() != Some("build"))
            .map(|each| {
                let origin = match each.source.as_str() {
                    "crates.io" => Origin::Registry,
                    "local" => Origin::Own,
                    "git" => Origin::Git,
                    _ => Origin::OtherRegistry,
                };
                let component =
                    Component::package(Ecosystem::Crates, &each.name, Some(&each.version));
                component.with_origin(origin).into()
            })
    }
}
