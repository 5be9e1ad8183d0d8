//! Writes a bundle from a snapshot of the mirror. This blocks on the disk.

use std::{
    cell::RefCell,
    io::{self, Write},
};

use super::{
    ADVISORIES_MEMBER, BundleRequest, FORMAT, HEADER_MEMBER, Header, LINES_ENDING, cursor::Cursor,
};
use crate::{
    feeds::{
        export::{Destination, Exporter},
        providers::PROVIDERS,
    },
    host::store::StoreError,
    mirror::{LastNumbers, Manifest, Snapshot, Table},
};

const COMPRESSION_LEVEL: i32 = 3;
/// Records repeat each other over megabytes, so the compressor looks 8 MiB back.
const WINDOW_LOG: u32 = 23;
/// A tar member's size comes before it, so lines are collected in members of about this size.
const MEMBER_BYTES: usize = 4 << 20;

type AddMember<'a> = &'a dyn Fn(&str, &[u8]) -> io::Result<()>;

/// Writes what has changed since the request's cursor, or everything if the mirror does not know
/// that cursor. If this fails, what was written is not a whole frame.
pub fn write(
    snapshot: &Snapshot,
    request: &BundleRequest,
    output: impl Write,
) -> Result<(), StoreError> {
    let state = &snapshot.state;
    let cursor = Cursor::of(state, request.with_matches);
    let earlier = request.since.as_deref().and_then(Cursor::parse);
    let earlier = earlier.filter(|earlier| earlier.view == cursor.view);
    let last_numbers = match &earlier {
        Some(earlier) => snapshot.last_numbers_at(earlier.generation)?,
        None => None,
    };
    let earlier = earlier.filter(|_| last_numbers.is_some());
    let mut tables = Table::ALL.to_vec();
    tables.retain(|&table| table != Table::Matches || request.with_matches);
    let header = Header {
        format: FORMAT,
        since: earlier.as_ref().map(Cursor::to_string),
        cursor: cursor.to_string(),
        manifest: Manifest::of(state, &tables),
    };

    let mut encoder = zstd::Encoder::new(output, COMPRESSION_LEVEL)?;
    encoder.include_checksum(true)?;
    encoder.window_log(WINDOW_LOG)?;
    let archive = RefCell::new(tar::Builder::new(encoder));
    let add_member = |name: &str, content: &[u8]| {
        let mut member = tar::Header::new_gnu();
        member.set_size(content.len() as u64);
        member.set_mode(0o644);
        let mut archive = archive.borrow_mut();
        archive.append_data(&mut member, name, content)?;
        // The client is waiting for these bytes, and gives up on a server that stays silent.
        archive.get_mut().flush()
    };
    add_member(
        HEADER_MEMBER,
        &serde_json::to_vec(&header).map_err(io::Error::from)?,
    )?;
    add_rows(
        snapshot,
        &tables,
        &last_numbers.unwrap_or_default(),
        &add_member,
    )?;
    let exporter = Exporter {
        snapshot,
        destination: Destination::Bundle(&add_member),
    };
    for provider in PROVIDERS
        .iter()
        .filter(|provider| provider.is_bundled_whole)
    {
        let was_sent = earlier
            .as_ref()
            .is_some_and(|earlier| earlier.has_edition(provider, state));
        if !was_sent {
            (provider.export)(&exporter)?;
        }
    }
    archive.into_inner().into_inner()?.finish()?;
    Ok(())
}

/// Adds the records of `tables` and the advisories that have come or changed `since`.
fn add_rows(
    snapshot: &Snapshot,
    tables: &[Table],
    since: &LastNumbers,
    add_member: AddMember,
) -> Result<(), StoreError> {
    for &table in tables {
        let name = format!("{}{LINES_ENDING}", table.name());
        add_lines(&name, snapshot.records_since(table, since)?, add_member)?;
    }
    let numbers = snapshot.advisory_numbers_since(since)?;
    let advisories = numbers.into_iter().map(|number| snapshot.advisory(number));
    add_lines(ADVISORIES_MEMBER, advisories, add_member)
}

fn add_lines(
    name: &str,
    lines: impl Iterator<Item = Result<String, StoreError>>,
    add_member: AddMember,
) -> Result<(), StoreError> {
    let mut content = Vec::new();
    for line in lines {
        writeln!(content, "{}", line?)?;
        if content.len() >= MEMBER_BYTES {
            add_member(name, &content)?;
            content.clear();
        }
    }
    if !content.is_empty() {
        add_member(name, &content)?;
    }
    Ok(())
}
