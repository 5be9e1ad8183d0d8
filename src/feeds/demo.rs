//! The sample that `--demo` answers from. It goes through `import` like any other data.

use nvd_mcp_arguments::Moment;

use crate::{
    feeds::import::{Contents, Unpacker},
    mirror::{Load, Problem, Writer},
    model::Ecosystem,
};

const FILES: [&str; 5] = [
    include_str!("demo/cves.jsonl"),
    include_str!("demo/products.jsonl"),
    include_str!("demo/history.jsonl"),
    include_str!("demo/kev.json"),
    include_str!("demo/epss.csv"),
];

const ADVISORIES: &str = include_str!("demo/advisories.jsonl");

/// The end of 22 August 2026. `days` counts back from it, so that answers never drift.
pub fn today() -> Moment {
    Moment::from_millis(1_787_443_199_999)
}

pub fn fill(writer: &mut Writer) -> Result<(), Problem> {
    let read = |intake: &mut _| {
        FILES.iter().try_for_each(|text| {
            Unpacker::new(intake, false)
                .read("", text.as_bytes())
                .map(drop)
        })
    };
    writer.load(read, |_, ()| Ok(()))?;
    let settle = |load: &mut Load, contents: Contents| {
        contents.advisories.settle(load, Ecosystem::Maven, None)
    };
    writer
        .load(
            |intake| Unpacker::new(intake, false).read("", ADVISORIES.as_bytes()),
            settle,
        )
        .map(drop)
}
