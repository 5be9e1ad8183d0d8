//! Goes through the members of a zip archive.
//!
//! OSV's archives have some hundred thousand small members. So the directory is read as a stream,
//! and one decompressor serves them all.

use std::{
    fs::File,
    io::{self, Read},
    rc::Rc,
};

use flate2::read::DeflateDecoder;
use indicatif::ProgressBar;
use rawzip::{CompressionMethod, RECOMMENDED_BUFFER_SIZE, ZipArchive};

use super::{ImportError, limits::Budget};
use crate::mirror::LoadError;

/// Calls `visit` with the path and the unpacked content of each file in the archive. Reading a
/// member to its end verifies its checksum. `bar` follows the position in `file`.
pub fn for_each_member(
    file: File,
    budget: &Rc<Budget>,
    bar: &ProgressBar,
    mut visit: impl FnMut(&str, &mut dyn Read) -> Result<(), LoadError>,
) -> Result<(), LoadError> {
    let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
    let archive = ZipArchive::from_file(file, &mut buffer).map_err(damaged)?;
    let mut directory = archive.entries(&mut buffer);
    let mut inflater: Option<DeflateDecoder<_>> = None;
    let mut member_count = 0;
    while let Some(member) = directory.next_entry().map_err(damaged)? {
        member_count += 1;
        budget.count_members(1).map_err(ImportError::Damaged)?;
        if member.is_dir() || member.mode().is_symlink() {
            continue;
        }
        if member.flags().is_encrypted() {
            return Err(ImportError::UnsupportedZip.into());
        }
        bar.set_position(member.local_header_offset());
        budget
            .check_sizes(
                member.uncompressed_size_hint(),
                member.compressed_size_hint(),
            )
            .map_err(ImportError::Damaged)?;
        let entry = archive.get_entry(member.wayfinder()).map_err(damaged)?;
        let content: &mut dyn Read = match (member.compression_method(), &mut inflater) {
            (CompressionMethod::STORE, _) => &mut entry.reader(),
            (CompressionMethod::DEFLATE, Some(inflater)) => {
                inflater.reset(entry.reader());
                inflater
            }
            (CompressionMethod::DEFLATE, unset) => {
                unset.insert(DeflateDecoder::new(entry.reader()))
            }
            _ => return Err(ImportError::UnsupportedZip.into()),
        };
        let path = String::from_utf8_lossy(member.file_path().as_bytes());
        visit(
            &path,
            &mut budget.count_unpacked(entry.verifying_reader(content)),
        )?;
    }
    // A damaged directory can end early without an error, which would pass for a smaller archive.
    if member_count < archive.entries_hint() {
        let cause = io::Error::other("its directory lacks some members");
        return Err(ImportError::Damaged(cause).into());
    }
    Ok(())
}

fn damaged(error: rawzip::Error) -> ImportError {
    ImportError::Damaged(io::Error::other(error))
}
