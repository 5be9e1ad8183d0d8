//! How OSV's advisories are stored, and the terms that they are found by.
//!
//! An advisory has a row for each address that it was downloaded from, and one more if it was
//! imported. The stored id of a download ends in a tag of its address. A reader sees the newer of
//! the current address's copy and the imported one.

mod departures;
mod read;
mod write;

use std::{collections::BTreeSet, io};

use nvd_mcp_arguments::Moment;
pub(super) use read::TermEntry;
use rusqlite::{Connection, OptionalExtension};
use sha2::{Digest, Sha256};
pub(super) use write::{AdvisoryWriter, remove_copies_without_address, remove_other_addresses};

use super::{frame::Packer, lookup::damaged_index};
use crate::{
    host::store::StoreError,
    matching::distribution::kernel::indexed_name,
    model::{Advisory, Ecosystem, System},
};

/// This stands between an advisory's id and the tag of its address. No id has it.
const TAG_START: char = '\n';

/// An advisory in the form in which it is stored.
pub(super) struct PackedAdvisory {
    id: String,
    /// The time of the last change in Unix milliseconds, or `None` if it cannot be read.
    modified: Option<i64>,
    terms: BTreeSet<String>,
    frame: Vec<u8>,
}

/// Compresses advisories.
pub(super) struct AdvisoryPacker {
    whole: Packer,
    abridged: Packer,
}

impl AdvisoryPacker {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            whole: Packer::for_advisories()?,
            abridged: Packer::for_short_advisories()?,
        })
    }
}

impl PackedAdvisory {
    /// Indexes and compresses an advisory. `advisory` is what was parsed from `json`, and `modified`
    /// is its time.
    pub fn new(
        mut advisory: Advisory,
        modified: Option<Moment>,
        json: &str,
        packer: &mut AdvisoryPacker,
    ) -> io::Result<Self> {
        let modified = match modified {
            Some(modified) => Some(modified.millis()),
            // A withdrawal of unknown age must not end a finding, so it loses to any dated copy.
            None if advisory.is_withdrawn() || advisory.has_placeholder_date() => Some(0),
            None => None,
        };
        // Malware reports are nearly all of npm's archive, and most of their bytes are hashes,
        // links and credits. So only what is read is kept of them, and of distributions' records.
        let frame = match advisory.abridged() {
            Some(abridged) if advisory.is_malware() => packer.abridged.pack(&abridged)?,
            Some(abridged) => packer.whole.pack(&abridged)?,
            None => packer.whole.pack(json)?,
        };
        let mut terms = terms_of(&advisory);
        // An id that is its own term is found by the table's key. One term always stays, as the
        // check for damage goes through the terms.
        if terms.len() > 1 {
            terms.remove(&*advisory.id);
        }
        Ok(Self {
            id: advisory.id.to_owned(),
            modified,
            terms,
            frame,
        })
    }
}

/// Returns the term of the advisories about a package: `ecosystem:name`, with the name normalised.
fn package_term(ecosystem: Ecosystem, name: &str) -> String {
    let key = ecosystem.key(name);
    format!("{ecosystem}:{}", indexed_name(ecosystem, &key))
}

/// Returns the term of the advisories about one release of a distribution. No package of a
/// distribution starts with `@`.
fn release_term(system: &System) -> String {
    format!("{}:@{}", system.ecosystem(), system.line())
}

/// Returns the first and the last term that a package of the ecosystem can have.
fn term_range(ecosystem: Ecosystem) -> [String; 2] {
    let first = format!("{}:", ecosystem.name());
    let last = format!("{first}{}", char::MAX);
    [first, last]
}

/// Returns the terms that an advisory may be found by: its packages, their releases if they are a
/// distribution's, and its id and aliases in upper case.
fn terms_of(advisory: &Advisory) -> BTreeSet<String> {
    let packages = advisory
        .packages()
        .map(|(ecosystem, name)| package_term(ecosystem, name));
    let ids = advisory.ids().map(str::to_uppercase);
    let releases = advisory.systems().map(|system| release_term(&system));
    packages.chain(releases).chain(ids).collect()
}

/// Parses a stored advisory. Only readable ones are stored, so a failure means damage.
fn parse_stored(json: &str) -> Result<Advisory<'_>, StoreError> {
    serde_json::from_str(json).map_err(StoreError::corrupt)
}

/// Fails unless the advisory in `json` is one that `term` should lead to.
pub(super) fn confirm_term(json: &str, term: &str) -> Result<(), StoreError> {
    // Most terms stand in the text as they are, and searching it is much faster than parsing it.
    let is_in_json =
        |text: String| memchr::memmem::find(json.as_bytes(), text.as_bytes()).is_some();
    let is_written = match term.split_once(':') {
        // A distribution's name has its release after it.
        Some((start, rest)) => {
            let name = format!("\"{rest}\"");
            // A term is in lower case, and nearly all of NuGet's names are not.
            let is_in_any_case = || json.to_ascii_lowercase().contains(&name);
            is_in_json(format!("\"{start}")) && (is_in_json(name.clone()) || is_in_any_case())
        }
        None => is_in_json(format!("\"{term}\"")),
    };
    if is_written || terms_of(&parse_stored(json)?).contains(term) {
        Ok(())
    } else {
        Err(damaged_index())
    }
}

/// Returns what ends the stored id of each advisory that was downloaded from `address`: a line
/// break, and the first eight bytes of the address's SHA-256 in hexadecimal.
fn address_tag(address: &str) -> String {
    let digest = Sha256::digest(address);
    let mut tag = String::from(TAG_START);
    for byte in &digest[..8] {
        tag.push_str(&format!("{byte:02x}"));
    }
    tag
}

/// One row of the table of advisories.
struct StoredAdvisory {
    /// A copy that was stored later has a higher number.
    number: i64,
    /// The time of the last change, in Unix milliseconds.
    modified: i64,
    frame: Vec<u8>,
}

impl StoredAdvisory {
    /// Reads the row with this id, which for a download includes the tag. This blocks on the disk.
    fn find(connection: &Connection, stored_id: &str) -> rusqlite::Result<Option<Self>> {
        let sql = "SELECT n, modified, frame FROM advisories WHERE id = ?";
        let from_row = |row: &rusqlite::Row| {
            Ok(Self {
                number: row.get(0)?,
                modified: row.get(1)?,
                frame: row.get(2)?,
            })
        };
        connection
            .prepare_cached(sql)?
            .query_row([stored_id], from_row)
            .optional()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_is_the_start_of_the_sha_256_of_the_address() {
        // The digest of "abc" is the first example of FIPS 180.
        assert_eq!(address_tag("abc"), "\nba7816bf8f01cfea");
    }
}
