//! Property tests of the parsers, on the seeds of their fuzz target. Each seed has the file's name on its
//! first line, and lists the package `leaf` 1.0.0.

use std::{fs, path::Path};

use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};

use super::describe;
use crate::inventory::{
    Item,
    detection::{Extracted, extract},
    error::ReadError,
    neighbours::Neighbours,
    pattern::FileName,
};

/// Nothing marks the end of these, so one that is cut between entries is a valid, shorter file.
const WITHOUT_END: [&str; 6] = [
    "pdm.lock",
    "pylock.toml",
    "environment.yml",
    "dependency-tree.txt",
    "cabal.project.freeze",
    ".github/workflows/*.yml",
];

fn seeded() -> Config {
    Config {
        cases: 40,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 5,
        ..Config::default()
    }
}

/// Returns the name and the text of each seed.
fn seeds() -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/seeds/lock_file");
    let read_seed = |entry: std::io::Result<fs::DirEntry>| {
        let seed = fs::read_to_string(entry.unwrap().path()).unwrap();
        let (name, text) = seed.split_once('\n').unwrap();
        (name.to_owned(), text.to_owned())
    };
    fs::read_dir(folder).unwrap().map(read_seed).collect()
}

fn read(name: &str, bytes: Vec<u8>) -> Result<Extracted, ReadError> {
    extract(
        &FileName::of(Path::new(name)),
        bytes,
        &mut Neighbours::default(),
    )
}

/// Saves a text in one of the ways in which editors and shells do.
fn saved(text: &str, way: usize) -> Vec<u8> {
    let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    match way {
        0 => text.into(),
        1 => from_windows.into(),
        2 => from_windows
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        3 => text.trim_end().into(),
        _ => format!("\n{}\n\n", text.replace('\n', "  \n")).into(),
    }
}

#[test]
fn any_package_is_read_however_its_file_is_saved_or_called() {
    for (file_name, seed) in seeds() {
        proptest!(seeded(), |(name in "p[a-z]{2,8}(-[a-z]{1,4}[0-9]?)?", version in "[1-9][0-9]{0,2}(\\.[0-9]{1,2}){2}", way in 0..5_usize, is_renamed: bool)| {
            let text = seed.replace("leaf", &name).replace("1.0.0", &version);
            let extracted = read(if is_renamed { "stdin" } else { &file_name }, saved(&text, way));
            let inventory = extracted.unwrap_or_else(|error| panic!("{file_name}: {error}")).inventory;
            let described: Vec<String> = inventory.items.iter().map(describe).collect();
            let expected = format!("{name} {version}");
            prop_assert_eq!(described.iter().filter(|item| item.ends_with(&expected)).count(), 1, "{}: {:?}", file_name, described);
        });
    }
}

#[test]
fn a_file_that_is_cut_anywhere_keeps_its_package_or_is_refused_or_has_a_gap() {
    for (file_name, seed) in seeds()
        .into_iter()
        .filter(|(name, _)| !WITHOUT_END.contains(&name.as_str()))
    {
        proptest!(seeded(), |(end: Index)| {
            let text = &seed[..end.index(seed.len())];
            if let Ok(Extracted { inventory, .. }) = read(&file_name, text.into()) {
                let is_noticed = |item: &Item| matches!(item, Item::Gap(_)) || describe(item).ends_with("leaf 1.0.0");
                prop_assert!(inventory.items.iter().any(is_noticed), "{}: {}", file_name, text);
            }
        });
    }
}
