//! Hands the data of a bundle to the mirror.

use std::io::{self, Read};

use serde::{Deserialize, de::IgnoredAny};

use super::{ADVISORIES_MEMBER, FORMAT, HEADER_MEMBER, Header, LINES_ENDING};
use crate::{
    feeds::import::Unpacker,
    mirror::{Intake, LoadError, MAX_RECORD_BYTES, Table},
};

/// NVD's match criteria, which are by far the most, are 4 GB.
const MAX_UNPACKED_BYTES: u64 = 32 << 30;
const MAX_MEMBER_BYTES: u64 = 2 * MAX_RECORD_BYTES as u64;

/// Reads a bundle to its end, and returns its header. Fails unless it is whole and has its checksum.
pub fn load(input: impl Read, intake: &mut Intake) -> Result<Header, LoadError> {
    let unpacked = zstd::Decoder::new(input)?.take(MAX_UNPACKED_BYTES);
    let mut archive = tar::Archive::new(unpacked);
    let mut header = None;
    // Raw members are not held in memory for their long names, which a bundle does not have.
    for member in archive.entries().map_err(damaged)?.raw(true) {
        let mut member = member.map_err(damaged)?;
        if member.size() > MAX_MEMBER_BYTES {
            return Err(damaged("a member is too large"));
        }
        let name = String::from_utf8_lossy(&member.path_bytes()).into_owned();
        let mut text = String::new();
        member.read_to_string(&mut text).map_err(damaged)?;
        match header {
            None if name == HEADER_MEMBER => header = Some(parse_header(&text)?),
            None => break,
            Some(_) => load_member(&name, &text, intake)?,
        }
    }
    // The checksum comes last, and is verified only when it is reached.
    let mut rest = archive.into_inner();
    io::copy(&mut rest, &mut io::sink()).map_err(damaged)?;
    if rest.limit() == 0 {
        return Err(damaged("it unpacks to more than 32 GiB"));
    }
    header.ok_or_else(|| damaged("it has no header"))
}

fn parse_header(json: &str) -> Result<Header, LoadError> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let Versioned { format } = serde_json::from_str(json).map_err(damaged)?;
    if format != FORMAT {
        return Err(LoadError::Refused(format!(
            "its data has format {format}, and this release reads {FORMAT}. Use the same release of \
             nvd-mcp as the server"
        )));
    }
    serde_json::from_str(json).map_err(damaged)
}

fn load_member(name: &str, text: &str, intake: &mut Intake) -> Result<(), LoadError> {
    let stem = name.strip_suffix(LINES_ENDING);
    let table = Table::ALL
        .into_iter()
        .find(|table| stem == Some(table.name()));
    if table.is_none() && name != ADVISORIES_MEMBER {
        Unpacker::without_checksum(intake).read(name, text.as_bytes())?;
        return Ok(());
    }
    for line in text.lines() {
        serde_json::from_str::<IgnoredAny>(line).map_err(damaged)?;
        match table {
            Some(table) => intake.record(table, line)?,
            None => intake.advisory(line)?,
        }
    }
    match intake.advisory_tally.describe_unreadable() {
        Some(reason) => Err(damaged(reason)),
        None => Ok(()),
    }
}

fn damaged(cause: impl ToString) -> LoadError {
    LoadError::Refused(format!(
        "what it sent is cut short, damaged or no mirror's data ({}). Check the address, and sync \
         again",
        cause.to_string()
    ))
}
