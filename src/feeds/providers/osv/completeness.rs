//! Decides whether an imported file is all of an ecosystem's advisories, or only an extract.

use std::path::Path;

use thiserror::Error;

use super::label;
use crate::{
    feeds::import::Contents,
    mirror::{Load, LoadError, State},
    model::Ecosystem,
};

/// Why the advisories of an imported file are not all that an ecosystem has.
#[derive(Debug, Error)]
enum NotWholeArchive {
    #[error("it is no archive; import OSV's all.zip")]
    NoArchive,
    #[error("its advisories are not those of one ecosystem that can be matched")]
    NoSingleEcosystem,
    #[error("it may be an extract; if it is OSV's whole archive, name it all.zip")]
    MayBeExtract,
    /// Advisories are unreadable or missing, as the text says.
    #[error("{0}")]
    Incomplete(String),
}

/// Marks an ecosystem as whole if the file imported from `path` is its archive. Returns a note that
/// says whether it was, or `None` if the file has no advisories.
pub fn mark_whole_archive(
    contents: &Contents,
    path: &Path,
    load: &mut Load,
) -> Result<Option<String>, LoadError> {
    if contents.advisories.count == 0 {
        return Ok(None);
    }
    let note = match whole_ecosystem(contents, path, load.state) {
        Ok(ecosystem) => {
            contents
                .advisories
                .record_whole_archive(load, ecosystem, None)?;
            format!("It counts as all of {}", label(ecosystem.name()))
        }
        Err(reason) => format!("It does not count as all of an ecosystem: {reason}"),
    };
    Ok(Some(note))
}

/// Returns the ecosystem whose whole archive was imported from `path`.
fn whole_ecosystem(
    contents: &Contents,
    path: &Path,
    state: &State,
) -> Result<Ecosystem, NotWholeArchive> {
    if !contents.is_archive {
        return Err(NotWholeArchive::NoArchive);
    }
    let advisories = &contents.advisories;
    // The dot would split this ecosystem's name into two words.
    let path = path.to_string_lossy().replace("crates.io", "cargo");
    let named_in_path = path.rsplit(is_word_break).find_map(Ecosystem::named);
    let ecosystem = advisories
        .ecosystem(named_in_path)
        .ok_or(NotWholeArchive::NoSingleEcosystem)?;
    // With no earlier archive to compare it to, only the name tells a whole one from an extract.
    if !is_named_as_whole(&path) && !state.archives.contains_key(ecosystem.name()) {
        return Err(NotWholeArchive::MayBeExtract);
    }
    match advisories
        .describe_unreadable()
        .or(advisories.reason_it_is_an_extract(state, ecosystem))
    {
        Some(reason) => Err(NotWholeArchive::Incomplete(reason)),
        None => Ok(ecosystem),
    }
}

/// Whether a file is named as OSV (`all.zip`) or `export` (`osv-npm.zip`) names a whole archive.
fn is_named_as_whole(path: &str) -> bool {
    let name = path
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or_default()
        .to_lowercase();
    name.starts_with("osv-") || name.split(is_word_break).any(|word| word == "all")
}

fn is_word_break(character: char) -> bool {
    !character.is_alphanumeric()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_files_own_name_says_that_an_archive_is_whole() {
        for (path, expected) in [
            ("npm/all.zip", true),
            (r"C:\Downloads\All (1).zip", true),
            ("out/osv-PyPI.zip", true),
            ("small.zip", false),
            ("all/npm.zip", false),
        ] {
            assert_eq!(is_named_as_whole(path), expected, "{path}");
        }
    }
}
