//! Loads the sample that `--demo` answers from. It goes through `import` like any other data.

use nvd_mcp_arguments::Moment;

use crate::{
    feeds::import::Unpacker,
    host::config::Mode,
    mirror::{LoadError, Writer},
    model::Ecosystem,
};

const FILES: [&str; 9] = [
    include_str!("demo/cves.jsonl"),
    include_str!("demo/products.jsonl"),
    include_str!("demo/history.jsonl"),
    include_str!("demo/kev.json"),
    include_str!("demo/epss.csv"),
    include_str!("demo/exploitdb.csv"),
    include_str!("demo/metasploit.json"),
    include_str!("demo/nuclei.jsonl"),
    include_str!("demo/eol.json"),
];

/// These stand for OSV's whole Maven archive.
const ADVISORIES: &str = include_str!("demo/advisories.jsonl");

/// Returns the present time. For the demo that is the end of 22 August 2026, so that its answers
/// never drift.
pub fn now_in(mode: Mode) -> Moment {
    match mode {
        Mode::Demo => Moment::from_millis(1_787_443_199_999),
        Mode::Online | Mode::Offline => Moment::now(),
    }
}

/// Loads the sample into an empty mirror.
pub fn fill(writer: &mut Writer) -> Result<(), LoadError> {
    writer.load(
        |intake| {
            for text in FILES {
                Unpacker::without_checksum(intake).read("", text.as_bytes())?;
            }
            Ok(())
        },
        |_, ()| Ok(()),
    )?;
    writer.load(
        |intake| Unpacker::without_checksum(intake).read("", ADVISORIES.as_bytes()),
        |load, contents| {
            contents
                .advisories
                .record_whole_archive(load, Ecosystem::Maven, None)
        },
    )?;
    Ok(())
}
