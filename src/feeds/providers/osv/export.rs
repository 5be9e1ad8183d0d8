//! Writes the advisories as OSV publishes them.

use std::{
    collections::BTreeSet,
    io::{self, BufWriter, Write},
};

use flate2::{Compression, write::DeflateEncoder};
use rawzip::{CompressionMethod, ZipArchiveWriter};

use crate::{feeds::export::Exporter, host::store::StoreError, model::Ecosystem};

/// Writes an archive for each whole ecosystem, and the remaining advisories as JSON Lines.
pub fn write_advisories(exporter: &Exporter) -> Result<(), StoreError> {
    let snapshot = exporter.snapshot;
    let mut remaining = BTreeSet::from_iter(snapshot.advisory_numbers(None)?);
    let names = snapshot.state.archives.keys();
    for ecosystem in names.filter_map(|name| Ecosystem::named(name)) {
        let numbers = snapshot.advisory_numbers(Some(ecosystem))?;
        let file_name = format!("osv-{}.zip", ecosystem.name());
        exporter.write_file(&file_name, numbers.len(), |file| {
            let mut archive = ZipArchiveWriter::new(BufWriter::new(file));
            for &number in &numbers {
                remaining.remove(&number);
                let name = format!("{number}.json");
                add_member(&mut archive, &name, &snapshot.advisory(number)?)?;
            }
            archive.finish().map_err(io::Error::other)?.flush()?;
            Ok(())
        })?;
    }
    if remaining.is_empty() {
        return Ok(());
    }
    exporter.write_text("advisories.jsonl", remaining.len(), |out| {
        for &number in &remaining {
            writeln!(out, "{}", snapshot.advisory(number)?)?;
        }
        Ok(())
    })
}

fn add_member(
    archive: &mut ZipArchiveWriter<impl Write>,
    name: &str,
    json: &str,
) -> io::Result<()> {
    let (mut member, checksum) = archive
        .new_file(name)
        .compression_method(CompressionMethod::DEFLATE)
        .start()
        .map_err(io::Error::other)?;
    let mut content = checksum.wrap(DeflateEncoder::new(&mut member, Compression::default()));
    content.write_all(json.as_bytes())?;
    let (encoder, descriptor) = content.finish().map_err(io::Error::other)?;
    encoder.finish()?;
    member.finish(descriptor).map_err(io::Error::other)?;
    Ok(())
}
