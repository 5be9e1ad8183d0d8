//! Finds the line of a lock file or an SBOM at which a finding is shown.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

/// How far after its name a package's version is looked for, if two lines do not end sooner.
const VERSION_WITHIN_BYTES: usize = 400;

/// A line of a file. The default is the start of the file.
#[derive(Clone, Copy)]
pub(super) struct Line {
    /// The first line has the number 1.
    pub number: usize,
    /// The length in the UTF-16 units that SARIF counts.
    pub length: usize,
}

impl Default for Line {
    fn default() -> Self {
        Self {
            number: 1,
            length: 0,
        }
    }
}

/// One version of a package, and a file that lists it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PackageInFile<'a> {
    pub file: &'a str,
    pub package: &'a str,
    pub version: &'a str,
}

/// Returns, for each package, the first line that names it with its version, or else the first
/// that names it. A package is left out if no line does, or if `read_file` has no text.
pub(super) fn find<'a>(
    packages: impl IntoIterator<Item = PackageInFile<'a>>,
    read_file: &dyn Fn(&str) -> Option<String>,
) -> HashMap<PackageInFile<'a>, Line> {
    let mut by_file: HashMap<&str, HashSet<PackageInFile>> = HashMap::default();
    for package in packages {
        by_file.entry(package.file).or_default().insert(package);
    }
    let mut lines = HashMap::default();
    for (file, packages) in by_file {
        if let Some(text) = read_file(file) {
            find_in_text(&text, packages, &mut lines);
        }
    }
    lines
}

/// Adds the lines of one file's packages to `lines`. It goes through the text once, however many
/// packages are looked for.
fn find_in_text<'a>(
    text: &str,
    packages: HashSet<PackageInFile<'a>>,
    lines: &mut HashMap<PackageInFile<'a>, Line>,
) {
    // A package leaves this map once it has been found with its version.
    let mut by_last_word: HashMap<&str, Vec<PackageInFile>> = HashMap::default();
    for wanted in packages {
        let last_word = wanted.package.rsplit(ends_word).next().unwrap_or_default();
        if !last_word.is_empty() {
            by_last_word.entry(last_word).or_default().push(wanted);
        }
    }

    let mut offset = 0;
    for (number, content) in (1..).zip(text.split_inclusive('\n')) {
        let line = LazyCell::new(|| Line {
            number,
            length: content.trim_end().encode_utf16().count(),
        });
        for word_and_separator in content.split_inclusive(ends_word) {
            let word = word_and_separator.trim_end_matches(ends_word);
            let (through_word, after_word) = text.split_at(offset + word.len());
            offset += word_and_separator.len();
            let Some(candidates) = by_last_word.get_mut(word) else {
                continue;
            };
            candidates.retain(|wanted| {
                if !ends_with_name(through_word, wanted.package) {
                    return true;
                }
                let has_version = has_version_nearby(after_word, wanted.version);
                if has_version || !lines.contains_key(wanted) {
                    lines.insert(*wanted, *line);
                }
                !has_version
            });
        }
    }
}

fn ends_word(character: char) -> bool {
    !character.is_alphanumeric() && !"-_.".contains(character)
}

/// Returns whether the text ends with the package's name.
/// Maven's group is not required, as it may stand on another line than the artifact.
fn ends_with_name(text: &str, package: &str) -> bool {
    text.ends_with(package.rsplit(':').next().unwrap_or(package))
}

/// Whether the version is on the rest of the name's line, or on the next line.
fn has_version_nearby(after_name: &str, version: &str) -> bool {
    let nearby = &after_name[..after_name.floor_char_boundary(VERSION_WITHIN_BYTES)];
    nearby.lines().take(2).any(|line| line.contains(version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: Option<&str>, package: &str, version: &str, expected: Option<usize>) {
        let wanted = PackageInFile {
            file: "lock",
            package,
            version,
        };
        let lines = find([wanted], &|_| text.map(str::to_owned));
        assert_eq!(lines.get(&wanted).map(|line| line.number), expected);
    }

    #[test]
    fn the_line_with_the_version_wins_over_an_earlier_one_with_only_the_name() {
        let text = "needs leaf\n\n\nname = leaf\nversion = 2.0.0\n";
        check(Some(text), "leaf", "2.0.0", Some(4));
        check(Some(text), "leaf", "3.0.0", Some(1));
    }

    #[test]
    fn only_the_whole_name_matches_but_maven_needs_no_group() {
        check(Some("tea-leaf 1.0\nleaf 1.0"), "leaf", "1.0", Some(2));
        check(Some("@a/leaf 1.0\n@b/leaf 1.0"), "@b/leaf", "1.0", Some(2));
        check(Some("org.tree\nleaf\n1.0"), "org.tree:leaf", "1.0", Some(2));
    }

    #[test]
    fn a_file_that_cannot_be_read_again_has_no_lines() {
        check(None, "leaf", "1.0", None);
    }
}
